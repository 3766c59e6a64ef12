//! Several writes in one transaction.

use std::ffi::{CString, c_char, c_void};

use zoolet::{Op, OpResult, Result};

use crate::acl::{self, zoolet_acl};
use crate::data::zoolet_stat;
use crate::ffi::{self, Out};
use crate::session::{create_mode, zoolet_create_mode, zoolet_session};
use crate::status::zoolet_status;

/// The parts of a transaction, in order. Threads may share it while none adds to it.
pub struct zoolet_multi(Vec<Op>);

/// What each part of a multi did. It never changes.
pub struct zoolet_results(Vec<(Option<CString>, Option<zoolet_stat>)>);

/// Makes a multi with no parts. The caller releases `*out` with `zoolet_multi_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_new(out: *mut *mut zoolet_multi) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        unsafe { Out::required(out, "out") }.map(|out| out.give(zoolet_multi(Vec::new())))
    })
}

/// The conventions hold for the pointers, and no other thread uses `multi`.
unsafe fn add(
    multi: *mut zoolet_multi,
    path: *const c_char,
    part: impl FnOnce(&str) -> Result<Op>,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: as required above.
        let (multi, path) = unsafe { (ffi::borrow_mut(multi, "multi")?, ffi::utf8(path, "path")?) };
        multi.0.push(part(path)?);
        Ok(())
    })
}

/// Adds a part that does as `zoolet_session_create_with`. All is copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_create(
    multi: *mut zoolet_multi,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    mode: zoolet_create_mode,
    ttl_ms: u64,
    acl: *const zoolet_acl,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        add(multi, path, |path| {
            let (data, mode) = (ffi::bytes(data, length)?, create_mode(mode, ttl_ms)?);
            Ok(Op::create_with(path, data, mode, &acl::or_open(acl)))
        })
    }
}

/// Adds a part that does as `zoolet_session_set`. All is copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_set(
    multi: *mut zoolet_multi,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    version: i32,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { add(multi, path, |path| Ok(Op::set_if(path, ffi::bytes(data, length)?, version))) }
}

/// Adds a part that does as `zoolet_session_delete`. `path` is copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_delete(
    multi: *mut zoolet_multi,
    path: *const c_char,
    version: i32,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { add(multi, path, |path| Ok(Op::delete_if(path, version))) }
}

/// Adds a part that fails the multi unless the znode exists and is at `version`. `path` is copied.
/// One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_check(
    multi: *mut zoolet_multi,
    path: *const c_char,
    version: i32,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { add(multi, path, |path| Ok(Op::check(path, version))) }
}

/// Releases the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_free(multi: *mut zoolet_multi) {
    // SAFETY: the conventions.
    unsafe { ffi::free(multi) }
}

/// Does all the parts in one transaction, or none; the status is then that of the first to fail.
/// Blocks until a quorum has it on disk. `multi` is not retained, and can be used again. Unless
/// `results` is NULL, the caller releases `*results` with `zoolet_results_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_multi(
    session: *const zoolet_session,
    multi: *const zoolet_multi,
    results: *mut *mut zoolet_results,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (session, multi, results) = unsafe {
            (ffi::borrow(session, "session")?, ffi::borrow(multi, "multi")?, Out::optional(results))
        };
        let done = session.0.multi(multi.0.iter().cloned()).wait()?;
        let parts = done.into_iter().map(|part| match part {
            OpResult::Created { path, stat } => (Some(ffi::c_string(&path)), Some(stat.into())),
            OpResult::Set(stat) => (None, Some(stat.into())),
            OpResult::Deleted | OpResult::Checked => (None, None),
        });
        results.give(zoolet_results(parts.collect()));
        Ok(())
    })
}

/// How many parts there were; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_results_count(results: *const zoolet_results) -> usize {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(results, "results") }.map_or(0, |results| results.0.len())
}

/// The path that part `index`, from 0, created, with any sequence number; NULL unless there is such
/// a part and it was a create. It is lent until `results` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_results_path(
    results: *const zoolet_results,
    index: usize,
) -> *const c_char {
    // SAFETY: the conventions.
    let results = unsafe { ffi::borrow(results, "results") }.ok();
    ffi::lend(results.and_then(|results| results.0.get(index)?.0.as_ref()))
}

/// The stat that part `index` left; NULL unless there is such a part and it was a create or a set.
/// It is lent until `results` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_results_stat(
    results: *const zoolet_results,
    index: usize,
) -> *const zoolet_stat {
    // SAFETY: the conventions.
    let results = unsafe { ffi::borrow(results, "results") }.ok();
    let stat = results.and_then(|results| results.0.get(index)?.1.as_ref());
    stat.map_or(std::ptr::null(), std::ptr::from_ref)
}

/// Releases the handle, its paths and its stats. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_results_free(results: *mut zoolet_results) {
    // SAFETY: the conventions.
    unsafe { ffi::free(results) }
}
