//! A session's life.

use std::ffi::{c_char, c_void};

use zoolet::{Call, Result, Session, SessionState};

use crate::answer::Answer;
use crate::call::{Outputs, operation, zoolet_destructor, zoolet_how};
use crate::dispatcher::zoolet_dispatcher;
use crate::ffi::{self, Out};
use crate::host::{self, UserData};
use crate::status::zoolet_status;
use crate::watch::zoolet_watch;

/// A ZooKeeper session, with a server in this process or across the network. Its operations take
/// effect in the order in which they were called.
pub struct zoolet_session {
    pub(crate) zk: Session,
    /// False for a second handle to a session.
    closes: bool,
}

impl zoolet_session {
    pub(crate) fn owning(zk: Session) -> Self {
        Self { zk, closes: true }
    }

    pub(crate) fn sharing(zk: Session) -> Self {
        Self { zk, closes: false }
    }

    fn close(&self) {
        self.zk.close();
        // The completions that closing has failed, whose `user_data` the program may free next.
        self.zk.dispatcher().catch_up();
    }
}

impl Drop for zoolet_session {
    fn drop(&mut self) {
        if self.closes {
            self.close();
        }
    }
}

/// `session` is NULL, or valid for `'a`.
#[inline]
pub(crate) unsafe fn borrow<'a>(session: *const zoolet_session) -> Result<&'a Session> {
    // SAFETY: as required above.
    Ok(&unsafe { ffi::borrow(session, "session") }?.zk)
}

/// Both are NULL, or valid for `'a`.
#[inline(always)]
pub(crate) unsafe fn target<'a>(
    session: *const zoolet_session,
    path: *const c_char,
) -> Result<(&'a Session, &'a str)> {
    // SAFETY: as required above.
    unsafe { Ok((borrow(session)?, ffi::utf8(path, "path")?)) }
}

/// The whole of an operation that has no other pointer to convert. All keep the conventions.
#[inline(always)]
pub(crate) unsafe fn on_path<T: Into<Answer> + Send + 'static>(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    outputs: impl Outputs,
    start: impl FnOnce(&Session, &str) -> Call<T>,
) -> zoolet_status {
    // SAFETY: as required above.
    unsafe {
        operation(how, outputs, |plan| {
            let (zk, path) = target(session, path)?;
            plan.run(zk.dispatcher(), || start(zk, path))
        })
    }
}

/// As [`on_path`], with no path.
pub(crate) unsafe fn on_session(
    session: *const zoolet_session,
    how: *const zoolet_how,
    start: impl FnOnce(&Session) -> Call<()>,
) -> zoolet_status {
    // SAFETY: as required above.
    unsafe { on_path(session, c"".as_ptr(), how, (), |zk, _| start(zk)) }
}

/// A `ZOOLET_STATE_` constant.
pub type zoolet_state = i32;
/// # Where a session stands: zoolet_state
pub const ZOOLET_STATE_CONNECTED: zoolet_state = 1;
/// Out of touch with the ensemble, and trying to get back.
pub const ZOOLET_STATE_SUSPENDED: zoolet_state = 2;
/// The ensemble has ended it. Its ephemeral znodes, watches and locks are gone: open another.
pub const ZOOLET_STATE_EXPIRED: zoolet_state = 3;
pub const ZOOLET_STATE_CLOSED: zoolet_state = 4;

pub type zoolet_state_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, state: zoolet_state)>;

/// # Sessions
///
/// What its ephemeral znodes show as their owner; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_id(session: *const zoolet_session) -> u64 {
    // SAFETY: the conventions.
    unsafe { session.as_ref() }.map_or(0, |session| session.zk.id().0)
}

/// Its timeout as granted, within the server's limits; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_timeout_ms(session: *const zoolet_session) -> u64 {
    // SAFETY: the conventions.
    unsafe { session.as_ref() }.map_or(0, |session| session.zk.timeout().as_millis() as u64)
}

/// Where it stands; closed for NULL. It stops being connected before it can have expired, even if
/// the process was paused. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_state(session: *const zoolet_session) -> zoolet_state {
    // SAFETY: the conventions.
    unsafe { session.as_ref() }.map_or(SessionState::Closed, |session| session.zk.state()) as i32
}

/// Calls `callback` with the present state, and then with each new one. The caller frees `*watch`.
/// Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_on_state(
    session: *const zoolet_session,
    callback: zoolet_state_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    watch: *mut *mut zoolet_watch,
) -> zoolet_status {
    let user_data = UserData::new(user_data, destructor);
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let (zk, callback) = (borrow(session)?, host::required(callback)?);
            let hear = move |state| callback(user_data.pointer(), state as i32);
            Out::optional(watch).give(zk.on_state(hear)?.into());
            Ok(())
        })
    }
}

/// Completes once the session is connected, which it usually is. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_connected(
    session: *const zoolet_session,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_session(session, how, Session::connected) }
}

/// Gives a second handle to the session, whose callbacks `dispatcher` runs. The caller frees `*out`,
/// which does not close the session. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_with_dispatcher(
    session: *const zoolet_session,
    dispatcher: *const zoolet_dispatcher,
    out: *mut *mut zoolet_session,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let (zk, dispatcher) = (borrow(session)?, ffi::borrow(dispatcher, "dispatcher")?);
            Ok(zoolet_session::sharing(zk.with_dispatcher(&dispatcher.0)))
        })
    }
}

/// Ends the session after the operations already made, which deletes its ephemeral znodes. Unlike
/// `zoolet_session_close`, it does not wait for callbacks. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_end(
    session: *const zoolet_session,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_session(session, how, Session::close_async) }
}

/// Ends the session, and blocks until its watches are cancelled and the completions due on this
/// handle's dispatcher have run; from a callback, those follow it. A manual dispatcher that another
/// thread runs gets a second for that, and keeps what is left. The handle stays valid. Any thread,
/// any number of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_close(session: *const zoolet_session) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::guard(|| ffi::borrow(session, "session").map(zoolet_session::close)) }
}

/// Closes the session, unless this is a second handle to it, and releases the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_free(session: *mut zoolet_session) {
    // SAFETY: the conventions.
    unsafe { ffi::free(session) }
}
