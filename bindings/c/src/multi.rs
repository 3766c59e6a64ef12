//! Several writes, or several reads, in one request.

use std::ffi::{c_char, c_void};

use zoolet::{Op, ReadOp, Result};

use crate::answer::Answer;
use crate::call::{operation, zoolet_how};
use crate::ffi;
use crate::result::zoolet_result;
use crate::session::{self, zoolet_session};
use crate::status::zoolet_status;
use crate::writes::{Creation, zoolet_create};

/// Writes that are to happen together or not at all.
pub struct zoolet_multi(Vec<Op>);

/// A `ZOOLET_READ_` constant.
pub type zoolet_read_kind = i32;
/// # What to read of a znode: zoolet_read_kind
pub const ZOOLET_READ_DATA: zoolet_read_kind = 1;
pub const ZOOLET_READ_CHILDREN: zoolet_read_kind = 2;

/// One part of a multi-read.
#[repr(C)]
pub struct zoolet_read {
    pub kind: zoolet_read_kind,
    pub path: *const c_char,
}

/// The whole of a function that adds a part. Both keep the conventions.
unsafe fn add(
    multi: *mut zoolet_multi,
    path: *const c_char,
    part: impl FnOnce(&str) -> Result<Op>,
) -> zoolet_status {
    // SAFETY: as required above.
    unsafe {
        ffi::guard(|| {
            ffi::borrow_mut(multi, "multi")?.0.push(part(ffi::utf8(path, "path")?)?);
            Ok(())
        })
    }
}

/// # Multi
///
/// Makes one with no parts. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_new(out: *mut *mut zoolet_multi) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::construct(out, || Ok(zoolet_multi(Vec::new()))) }
}

/// Adds a create, which cannot have `parents`. All is copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_create(
    multi: *mut zoolet_multi,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    create: *const zoolet_create,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        add(multi, path, |path| match (ffi::bytes(data, length)?, Creation::read(create)?) {
            (_, Creation { parents: true, .. }) => {
                Err(ffi::bad_argument("create", "cannot have `parents` in a multi"))
            }
            (data, Creation { mode, acl: None, .. }) => Ok(Op::create_as(path, data, mode)),
            (data, Creation { mode, acl: Some(acl), .. }) => {
                Ok(Op::create_with(path, data, mode, &acl))
            }
        })
    }
}

/// Adds a set. All is copied. One thread at a time.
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

/// Adds a delete. `path` is copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_multi_delete(
    multi: *mut zoolet_multi,
    path: *const c_char,
    version: i32,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { add(multi, path, |path| Ok(Op::delete_if(path, version))) }
}

/// Adds a part that fails unless the znode is there, at `version`. With the path of a `zoolet_held`,
/// it fences the multi. `path` is copied. One thread at a time.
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

/// Does all the parts in one transaction, or none. Gives `items`, one for each: a create's has its
/// `path` and `stat`, a set's its `stat`. An error is that of the first part to fail. `multi` is
/// copied, and can be used again. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_multi(
    session: *const zoolet_session,
    multi: *const zoolet_multi,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let (zk, multi) = (session::borrow(session)?, ffi::borrow(multi, "multi")?);
            plan.run_as(zk.dispatcher(), || zk.multi(multi.0.iter().cloned()), Answer::of_items)
        })
    }
}

/// Reads several znodes from one state of the tree. Gives `items`, each with its own `status`, and
/// with `data`, `length` and `stat`, or with `names`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_multi_read(
    session: *const zoolet_session,
    reads: *const zoolet_read,
    count: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let (zk, reads) = (session::borrow(session)?, ffi::array(reads, count, "reads")?);
            let part = |read: &zoolet_read| match (read.kind, ffi::utf8(read.path, "reads[].path")?)
            {
                (ZOOLET_READ_DATA, path) => Ok(ReadOp::get(path)),
                (ZOOLET_READ_CHILDREN, path) => Ok(ReadOp::children(path)),
                _ => Err(ffi::bad_argument("reads[].kind", "is unknown")),
            };
            let reads: Vec<_> = reads.iter().map(part).collect::<Result<_>>()?;
            plan.run_as(zk.dispatcher(), || zk.multi_read(reads), Answer::of_items)
        })
    }
}
