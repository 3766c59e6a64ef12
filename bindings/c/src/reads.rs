//! Reads.

use std::ffi::c_char;

use zoolet::Session;

use crate::answer::Answer;
use crate::call::{operation, zoolet_how};
use crate::result::{zoolet_result, zoolet_stat};
use crate::session::{on_path, on_session, target, zoolet_session};
use crate::status::zoolet_status;

/// # Reads
///
/// Gives a znode's `data`, `length` and `stat`. A local session reads this process's memory, on the
/// calling thread, unless it has writes in flight. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_get(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, out, Session::get) }
}

/// As `zoolet_session_get`, but a local session lends a large value's own bytes, which later writes
/// and closing leave as they are, and copies none of them. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_get_shared(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, out, Session::get_shared) }
}

/// Gives whether a znode was `found`, and its `stat`, which is all zeroes if not. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_exists(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    found: *mut bool,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (found, stat), Session::exists) }
}

/// Gives the `names` of a znode's children, in no order, and its `stat`. The caller frees `*out`.
/// Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_children(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, out, Session::children_and_stat) }
}

/// Gives the `number` of znodes below `path`, at any depth. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_count_descendants(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    number: *mut i64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, number, Session::count_descendants) }
}

/// Gives as `names` the paths of this session's ephemeral znodes that begin with `prefix`, in
/// order. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_ephemerals(
    session: *const zoolet_session,
    prefix: *const c_char,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, prefix, how, out, Session::ephemerals) }
}

/// Gives `items` with the `path` and `stat` of a znode and of all below it, level by level. Others
/// may write meanwhile. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_walk(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let (zk, path) = target(session, path)?;
            plan.run_as(zk.dispatcher(), || zk.walk(path), Answer::of_items)
        })
    }
}

/// Makes the reads that follow see every write that any client had completed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_sync(
    session: *const zoolet_session,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_session(session, how, Session::sync) }
}

/// Saves the whole tree to `file`, verified and owner-only, for `zoolet_server_restore`. Gives the
/// `zxid` of the state in it, which a completion finds in `number`. Writes go on meanwhile. It
/// replaces an earlier backup, but no other kind of file. A remote session must be the super
/// user's, and with Zoolet. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_backup(
    session: *const zoolet_session,
    file: *const c_char,
    how: *const zoolet_how,
    zxid: *mut u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, file, how, zxid, |zk, file| zk.backup(file)) }
}
