//! Watches and their callbacks.

use std::ffi::{c_char, c_void};

use zoolet::{Event, Watch};

use crate::data::{zoolet_data, zoolet_stat};
use crate::ffi::{self, Out};
use crate::session::{target, zoolet_session};
use crate::status::zoolet_status;

/// The means to cancel a watch. Any number of threads may use it at once.
pub struct zoolet_watch(Watch);

/// What an event says. Ignore a kind that you do not know.
pub type zoolet_event_kind = i32;
pub const ZOOLET_EVENT_CREATED: zoolet_event_kind = 1;
pub const ZOOLET_EVENT_DELETED: zoolet_event_kind = 2;
/// The data was set.
pub const ZOOLET_EVENT_CHANGED: zoolet_event_kind = 3;
/// Changes were missed. Forget what you knew: `ZOOLET_EVENT_PRESENT` follows for each znode there is.
pub const ZOOLET_EVENT_RESET: zoolet_event_kind = 6;
/// After a reset: this znode exists.
pub const ZOOLET_EVENT_PRESENT: zoolet_event_kind = 7;
/// The session has expired, or its server has failed for good. No event follows.
pub const ZOOLET_EVENT_ENDED: zoolet_event_kind = 10;

const _: () = {
    use zoolet::EventKind::*;
    assert!(ZOOLET_EVENT_CREATED == Created as i32 && ZOOLET_EVENT_DELETED == Deleted as i32);
    assert!(ZOOLET_EVENT_CHANGED == Changed as i32 && ZOOLET_EVENT_RESET == Reset as i32);
    assert!(ZOOLET_EVENT_PRESENT == Present as i32 && ZOOLET_EVENT_ENDED == Ended as i32);
};

/// One change, with all that it left behind. It and its pointers are lent until the callback returns.
#[repr(C)]
pub struct zoolet_event {
    /// The size of the struct, as the library knows it.
    pub size: usize,
    pub kind: zoolet_event_kind,
    /// The transaction.
    pub zxid: u64,
    pub path: *const c_char,
    /// Never NULL, and followed by a NUL that `length` does not count.
    pub data: *const c_char,
    pub length: usize,
    /// NULL unless the kind is created, changed or present.
    pub stat: *const zoolet_stat,
}

/// A server's callbacks run one at a time, in order, on a thread that does nothing else. They may
/// make any call, but must not throw or longjmp.
pub type zoolet_watch_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, event: *const zoolet_event)>;

/// Releases a callback's `user_data`. It may run on any thread.
pub type zoolet_destructor = Option<unsafe extern "C" fn(user_data: *mut c_void)>;

pub(crate) struct UserData {
    pointer: *mut c_void,
    destructor: zoolet_destructor,
}

// SAFETY: the header says that callbacks and destructors run on other threads.
unsafe impl Send for UserData {}

impl Drop for UserData {
    fn drop(&mut self) {
        if let Some(destructor) = self.destructor {
            // SAFETY: the caller gave both for this, and no callback follows.
            unsafe { destructor(self.pointer) };
        }
    }
}

impl UserData {
    pub(crate) fn new(pointer: *mut c_void, destructor: zoolet_destructor) -> Self {
        Self { pointer, destructor }
    }

    pub(crate) fn pointer(&self) -> *mut c_void {
        self.pointer
    }

    fn tell(&self, callback: unsafe extern "C" fn(*mut c_void, *const zoolet_event), event: Event) {
        let (path, data) = (zoolet_data::new(event.path), zoolet_data::new(event.data));
        let stat = event.stat.map(zoolet_stat::from);
        let lent = zoolet_event {
            size: size_of::<zoolet_event>(),
            kind: event.kind as i32,
            zxid: event.zxid.0,
            path: path.as_ptr(),
            data: data.as_ptr(),
            length: data.length(),
            stat: stat.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
        };
        // SAFETY: the caller gave both for this, and all that is lent outlives the call.
        unsafe { callback(self.pointer, &lent) };
    }
}

/// The conventions hold for the pointers.
unsafe fn start(
    session: *const zoolet_session,
    path: *const c_char,
    recursive: bool,
    callback: zoolet_watch_callback,
    user_data: UserData,
    out: *mut *mut zoolet_watch,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: as required above.
        let ((session, path), out) = unsafe { (target(session, path)?, Out::optional(out)) };
        let callback = callback.ok_or_else(|| ffi::bad_argument("callback", "is NULL"))?;
        let tell = move |event| user_data.tell(callback, event);
        let call = if recursive {
            session.watch(zoolet::Feed::tree(path), tell)
        } else {
            session.watch(path, tell)
        };
        out.give(zoolet_watch(call.wait()?));
        Ok(())
    })
}

/// Calls `callback` for every change to the znode at `path` from now on, until the watch is cancelled
/// or the session ends. The znode need not exist.
///
/// `user_data` is retained. Unless `destructor` is NULL, it is called exactly once, when no callback
/// can follow, even if this call fails. Unless `out` is NULL, the caller releases `*out` with
/// `zoolet_watch_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_watch(
    session: *const zoolet_session,
    path: *const c_char,
    callback: zoolet_watch_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    out: *mut *mut zoolet_watch,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { start(session, path, false, callback, UserData::new(user_data, destructor), out) }
}

/// As `zoolet_session_watch`, in ownership and threads too, for `path` and everything below it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_watch_tree(
    session: *const zoolet_session,
    path: *const c_char,
    callback: zoolet_watch_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    out: *mut *mut zoolet_watch,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { start(session, path, true, callback, UserData::new(user_data, destructor), out) }
}

/// Ends the watch. Once this returns, the callback is not running and never will; from within the
/// callback, the destructor runs when that returns. The handle stays valid. Any thread, any number
/// of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_watch_cancel(watch: *const zoolet_watch) -> zoolet_status {
    // SAFETY: the conventions.
    ffi::guard(|| unsafe { ffi::borrow(watch, "watch") }.map(|watch| watch.0.cancel()))
}

/// Releases the handle. The watch stays armed, unless it was cancelled. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_watch_free(watch: *mut zoolet_watch) {
    // SAFETY: the conventions.
    unsafe { ffi::free(watch) }
}
