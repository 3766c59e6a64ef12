//! A session and its blocking operations.

use std::ffi::{c_char, c_void};
use std::time::Duration;

use zoolet::{CreateMode, Error, ErrorCode, Session};

use crate::acl::{self, zoolet_acl};
use crate::data::{zoolet_data, zoolet_names, zoolet_stat};
use crate::ffi::{self, Out};
use crate::server::zoolet_server;
use crate::status::zoolet_status;

/// A ZooKeeper session. Any number of threads may use it at once, and so may callbacks.
pub struct zoolet_session(pub(crate) Session);

/// How long a new znode lives, and whether a number is appended to its name.
pub type zoolet_create_mode = i32;
pub const ZOOLET_PERSISTENT: zoolet_create_mode = 0;
/// Deleted when its session ends.
pub const ZOOLET_EPHEMERAL: zoolet_create_mode = 1;
pub const ZOOLET_PERSISTENT_SEQUENTIAL: zoolet_create_mode = 2;
pub const ZOOLET_EPHEMERAL_SEQUENTIAL: zoolet_create_mode = 3;
/// Deleted once its last child is.
pub const ZOOLET_CONTAINER: zoolet_create_mode = 4;
/// Deleted once it has no children and its data has not been set for `ttl_ms`.
pub const ZOOLET_TTL: zoolet_create_mode = 5;
pub const ZOOLET_TTL_SEQUENTIAL: zoolet_create_mode = 6;

pub(crate) fn create_mode(mode: zoolet_create_mode, ttl_ms: u64) -> zoolet::Result<CreateMode> {
    let ttl = (ttl_ms != 0).then(|| Duration::from_millis(ttl_ms));
    CreateMode::from_flags(mode, ttl).map_err(|_| match mode {
        ZOOLET_TTL | ZOOLET_TTL_SEQUENTIAL => ffi::bad_argument("mode", "needs a `ttl_ms`"),
        ZOOLET_PERSISTENT..=ZOOLET_CONTAINER => {
            ffi::bad_argument("ttl_ms", "must be 0 unless the mode is a TTL mode")
        }
        _ => ffi::bad_argument("mode", "is not a zoolet_create_mode"),
    })
}

/// As an expected version, matches every version.
pub const ZOOLET_ANY_VERSION: i32 = -1;

/// Opens a session. Blocks up to `wait_ms` for a leader, then gives `ZOOLET_NO_LEADER`. The session
/// expires if the server is cut off from the ensemble for `timeout_ms`. For both, 0 means 10 s.
/// The caller releases `*out` with `zoolet_session_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_session(
    server: *const zoolet_server,
    timeout_ms: u32,
    wait_ms: u32,
    out: *mut *mut zoolet_session,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (server, out) = unsafe { (ffi::borrow(server, "server")?, Out::required(out, "out")?) };
        let [timeout, wait] = [timeout_ms, wait_ms].map(|ms| match ms {
            0 => Session::DEFAULT_TIMEOUT,
            _ => Duration::from_millis(ms.into()),
        });
        out.give(zoolet_session(server.server.open_session(timeout, wait).wait()?));
        Ok(())
    })
}

/// What its ephemeral znodes show as their owner; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_id(session: *const zoolet_session) -> u64 {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(session, "session") }.map_or(0, |session| session.0.id().0)
}

/// The session timeout that was granted, within the server's limits; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_timeout_ms(session: *const zoolet_session) -> u32 {
    // SAFETY: the conventions.
    let timeout = unsafe { ffi::borrow(session, "session") }.map(|session| session.0.timeout());
    timeout.map_or(0, |timeout| timeout.as_millis().try_into().unwrap_or(u32::MAX))
}

/// Whether the ensemble has heard from the session so recently that it cannot have expired. This
/// turns false by two thirds of its timeout, so a lock's holder can stop in time. False for NULL.
/// Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_is_connected(session: *const zoolet_session) -> bool {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(session, "session") }.is_ok_and(|session| session.0.is_connected())
}

/// The first two arguments of most operations. The conventions hold for both.
#[inline]
pub(crate) unsafe fn target<'a>(
    session: *const zoolet_session,
    path: *const c_char,
) -> zoolet::Result<(&'a Session, &'a str)> {
    // SAFETY: as required above.
    unsafe { Ok((&ffi::borrow(session, "session")?.0, ffi::utf8(path, "path")?)) }
}

/// Creates a znode that anyone may use. Blocks until a quorum has it on disk. `data` is copied, and
/// may be NULL if `length` is 0. Unless `created` is NULL, it gets the new path, with any sequence
/// number, which the caller releases with `zoolet_data_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_create(
    session: *const zoolet_session,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    mode: zoolet_create_mode,
    created: *mut *mut zoolet_data,
) -> zoolet_status {
    let acl = std::ptr::null();
    // SAFETY: the conventions.
    unsafe { zoolet_session_create_with(session, path, data, length, mode, 0, acl, created) }
}

/// As `zoolet_session_create`, in ownership and threads too. `ttl_ms` is 0 except in the TTL modes.
/// `acl` is copied; if it is NULL, anyone may use the znode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_create_with(
    session: *const zoolet_session,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    mode: zoolet_create_mode,
    ttl_ms: u64,
    acl: *const zoolet_acl,
    created: *mut *mut zoolet_data,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), data, created) =
            unsafe { (target(session, path)?, ffi::bytes(data, length)?, Out::optional(created)) };
        // SAFETY: the conventions.
        let acl = unsafe { acl::or_open(acl) };
        let (path, _) = session.create_with(path, data, create_mode(mode, ttl_ms)?, &acl).wait()?;
        created.give(zoolet_data::new(path));
        Ok(())
    })
}

/// Reads a znode from this process's memory, after the session's earlier writes. The caller releases
/// `*data` with `zoolet_data_free`. `stat` may be NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_get(
    session: *const zoolet_session,
    path: *const c_char,
    data: *mut *mut zoolet_data,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), data, stat) =
            unsafe { (target(session, path)?, Out::required(data, "data")?, Out::optional(stat)) };
        let found = session.get(path).wait()?;
        data.give(zoolet_data::new(found.0));
        stat.put(found.1.into());
        Ok(())
    })
}

/// Gives `ZOOLET_OK` if the znode exists, and `ZOOLET_NO_NODE` if not. `stat` may be NULL. Nothing is
/// retained. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_exists(
    session: *const zoolet_session,
    path: *const c_char,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), stat) = unsafe { (target(session, path)?, Out::optional(stat)) };
        let code = ErrorCode::NoNode;
        let found = session.exists(path).wait()?;
        stat.put(found.ok_or_else(|| Error::new(code, format!("{code}: {path:?}")))?.into());
        Ok(())
    })
}

/// Lists a znode's children, in no particular order. The caller releases `*names` with
/// `zoolet_names_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_children(
    session: *const zoolet_session,
    path: *const c_char,
    names: *mut *mut zoolet_names,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), names) =
            unsafe { (target(session, path)?, Out::required(names, "names")?) };
        let found = session.children(path).wait()?;
        names.give(zoolet_names(found.iter().map(|name| ffi::c_string(name)).collect()));
        Ok(())
    })
}

/// Sets a znode's data if it is at `version`, or that is `ZOOLET_ANY_VERSION`. Blocks until a quorum
/// has it on disk. `data` is copied, and may be NULL if `length` is 0. `stat` may be NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_set(
    session: *const zoolet_session,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    version: i32,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), data, stat) =
            unsafe { (target(session, path)?, ffi::bytes(data, length)?, Out::optional(stat)) };
        stat.put(session.set_if(path, data, version).wait()?.into());
        Ok(())
    })
}

/// Deletes a znode if it is at `version`, or that is `ZOOLET_ANY_VERSION`. Blocks until a quorum has
/// that on disk. Nothing is retained. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_delete(
    session: *const zoolet_session,
    path: *const c_char,
    version: i32,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (session, path) = unsafe { target(session, path) }?;
        session.delete_if(path, version).wait()
    })
}

/// Blocks until this server has every write that any client had completed before the call.
/// Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_sync(session: *const zoolet_session) -> zoolet_status {
    // SAFETY: the conventions.
    ffi::guard(|| unsafe { ffi::borrow(session, "session") }?.0.sync().wait())
}

/// Ends the session, which deletes its ephemeral znodes. Queued events get up to a second to be
/// delivered; once this returns, no other callback of the session is running or will run. The handle
/// stays valid. Any thread, even a callback's, any number of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_close(session: *const zoolet_session) -> zoolet_status {
    // SAFETY: the conventions.
    ffi::guard(|| unsafe { ffi::borrow(session, "session") }.map(|session| session.0.close()))
}

/// Closes the session and releases the handle. Its own callbacks may use the handle until this
/// returns. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_free(session: *mut zoolet_session) {
    // SAFETY: the conventions. Closing comes first, as it waits for the callbacks.
    unsafe {
        if !session.is_null() {
            zoolet_session_close(session);
        }
        ffi::free(session);
    }
}
