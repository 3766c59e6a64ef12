//! Locks and semaphores, and what they and their kin grant.

use std::ffi::{CString, c_char, c_void};

use zoolet::recipes::{Held, Lock, Semaphore};
use zoolet::{Dispatcher, Result, Session};

use crate::answer::Answer;
use crate::call::{Handle, operation, zoolet_how};
use crate::ffi;
use crate::session::{target, zoolet_session};
use crate::status::zoolet_status;

/// A set of `ZOOLET_LOCK_` bits; 0 for an exclusive lock.
pub type zoolet_lock_flags = u32;
/// # Kinds of lock: zoolet_lock_flags
///
/// The shared half of a read-write lock, and its exclusive half.
pub const ZOOLET_LOCK_READ: zoolet_lock_flags = 1;
pub const ZOOLET_LOCK_WRITE: zoolet_lock_flags = 2;
/// Its znode, and the parents made for it, go whenever nobody holds or wants the lock.
pub const ZOOLET_LOCK_TEMPORARY: zoolet_lock_flags = 4;

/// A lock, a leadership, a semaphore's permit or a place in a group.
pub struct zoolet_held {
    held: Held,
    path: CString,
    dispatcher: Dispatcher,
}

pub(crate) fn holding(dispatcher: &Dispatcher) -> impl FnOnce(Held) -> Answer + Send + use<> {
    let dispatcher = dispatcher.clone();
    |held| Answer::of_handle(zoolet_held { path: ffi::c_string(held.path()), held, dispatcher })
}

fn perhaps_holding(zk: &Session) -> impl FnOnce(Option<Held>) -> Answer + Send + use<> {
    let holding = holding(zk.dispatcher());
    |held| held.map(holding).into()
}

fn lock_of(zk: &Session, path: &str, flags: zoolet_lock_flags, data: &[u8]) -> Result<Lock> {
    let lock = match flags & !ZOOLET_LOCK_TEMPORARY {
        0 => Lock::new(zk, path),
        ZOOLET_LOCK_READ => Lock::for_reading(zk, path),
        ZOOLET_LOCK_WRITE => Lock::for_writing(zk, path),
        _ => return Err(ffi::bad_argument("flags", "has an unknown bit, or both READ and WRITE")),
    };
    Ok(if flags & ZOOLET_LOCK_TEMPORARY == 0 { lock } else { lock.temporary() }.with_data(data))
}

/// # Recipes
///
/// Waits for a lock, which is granted in the order of asking and is not reentrant. `data` tells
/// others who wants it. Like all recipes, it creates its znodes, rides out elections, and leaves no
/// claim behind if it times out or is cancelled. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_lock_acquire(
    session: *const zoolet_session,
    path: *const c_char,
    flags: zoolet_lock_flags,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_held,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let (zk, path) = target(session, path)?;
            let lock = lock_of(zk, path, flags, ffi::bytes(data, length)?)?;
            plan.run_as(zk.dispatcher(), || lock.acquire(), holding(zk.dispatcher()))
        })
    }
}

/// As `zoolet_lock_acquire`, but `*out` is NULL if it would have to wait for someone. The caller
/// frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_lock_try_acquire(
    session: *const zoolet_session,
    path: *const c_char,
    flags: zoolet_lock_flags,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_held,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let (zk, path) = target(session, path)?;
            let lock = lock_of(zk, path, flags, ffi::bytes(data, length)?)?;
            plan.run_as(zk.dispatcher(), || lock.try_acquire(), perhaps_holding(zk))
        })
    }
}

/// Waits for one of `permits`, on which all who use `path` must agree. The caller frees `*out`. Any
/// thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_semaphore_acquire(
    session: *const zoolet_session,
    path: *const c_char,
    permits: usize,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_held,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let (zk, path) = target(session, path)?;
            let semaphore = Semaphore::new(zk, path, permits).with_data(ffi::bytes(data, length)?);
            plan.run_as(zk.dispatcher(), || semaphore.acquire(), holding(zk.dispatcher()))
        })
    }
}

/// As `zoolet_semaphore_acquire`, but `*out` is NULL if it would have to wait for someone. The
/// caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_semaphore_try_acquire(
    session: *const zoolet_session,
    path: *const c_char,
    permits: usize,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_held,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let (zk, path) = target(session, path)?;
            let semaphore = Semaphore::new(zk, path, permits).with_data(ffi::bytes(data, length)?);
            plan.run_as(zk.dispatcher(), || semaphore.try_acquire(), perhaps_holding(zk))
        })
    }
}

/// Its znode, for `zoolet_multi_check`. The string is lent until `held` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_held_path(held: *const zoolet_held) -> *const c_char {
    // SAFETY: the conventions.
    unsafe { held.as_ref() }.map_or(std::ptr::null(), |held| held.path.as_ptr())
}

/// The fencing token, which is higher for each holder of an exclusive lock; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_held_token(held: *const zoolet_held) -> u64 {
    // SAFETY: the conventions.
    unsafe { held.as_ref() }.map_or(0, |held| held.held.token())
}

/// False from the moment that it is released or lost, which is before anyone else can get it, even
/// if the process was paused. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_held_is_held(held: *const zoolet_held) -> bool {
    // SAFETY: the conventions.
    unsafe { held.as_ref() }.is_some_and(|held| held.held.is_held())
}

/// Completes when it is lost or released. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_held_lost(
    held: *const zoolet_held,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, (), |plan| {
            let zoolet_held { held, dispatcher, .. } = ffi::borrow(held, "held")?;
            plan.run(dispatcher, || held.lost())
        })
    }
}

/// Gives it up, and completes once the ensemble knows. The handle stays valid. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_held_release(
    held: *const zoolet_held,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, (), |plan| {
            let zoolet_held { held, dispatcher, .. } = ffi::borrow(held, "held")?;
            plan.run(dispatcher, || held.release())
        })
    }
}

/// Gives it up, without waiting, and releases the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_held_free(held: *mut zoolet_held) {
    // SAFETY: the conventions.
    unsafe { ffi::free(held) }
}
