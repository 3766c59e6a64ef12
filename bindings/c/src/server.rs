//! A replica.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use zoolet::{Result, Server, Session, SessionId, Zxid};

use crate::answer::Answer;
use crate::call::{Handle, operation, zoolet_how};
use crate::config::zoolet_config;
use crate::dispatcher::zoolet_dispatcher;
use crate::ffi::{self, Out};
use crate::logger::logging_to;
use crate::session::zoolet_session;
use crate::status::zoolet_status;

/// One replica of a znode tree, on threads of its own.
pub struct zoolet_server {
    pub(crate) server: Arc<Server>,
    client_address: Option<CString>,
    secure_client_address: Option<CString>,
    warnings: Option<CString>,
}

impl From<Arc<Server>> for zoolet_server {
    fn from(server: Arc<Server>) -> Self {
        let [client_address, secure_client_address] =
            [server.client_address(), server.secure_client_address()]
                .map(|address| address.map(|at| ffi::c_string(at.to_string())));
        let warnings = Some(server.warnings().join("\n")).filter(|text| !text.is_empty());
        Self {
            server,
            client_address,
            secure_client_address,
            warnings: warnings.map(ffi::c_string),
        }
    }
}

/// A member to add or replace.
#[repr(C)]
pub struct zoolet_joiner {
    pub id: u64,
    /// The value of its `server.N` line, such as "host:port" or "host:port:observer".
    pub address: *const c_char,
}

/// `joining` is NULL, or `count` joiners that are valid for `'a`.
pub(crate) unsafe fn joiners<'a>(
    joining: *const zoolet_joiner,
    count: usize,
) -> Result<Vec<(u64, &'a str)>> {
    // SAFETY: as required above.
    unsafe {
        let joiner = |it: &zoolet_joiner| Ok((it.id, ffi::utf8(it.address, "joining[].address")?));
        ffi::array(joining, count, "joining")?.iter().map(joiner).collect()
    }
}

/// Starts a server. Blocks until its directory and ports are its own, but not for a leader. The
/// caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_open(
    config: *const zoolet_config,
    out: *mut *mut zoolet_server,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let zoolet_config { config, logger } = ffi::borrow(config, "config")?;
            Ok(Arc::new(logging_to(logger, || Server::start(config))?).into())
        })
    }
}

/// Opens a session, once there is a leader. It expires if this server is cut off for
/// `session_timeout_ms` (0 for 10 s). With no leader in the timeout of `how` (0 for 10 s), this
/// gives `ZOOLET_NO_LEADER`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_session(
    server: *const zoolet_server,
    session_timeout_ms: u64,
    how: *const zoolet_how,
    out: *mut *mut zoolet_session,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |mut plan| {
            let (server, patience) = (&ffi::borrow(server, "server")?.server, plan.take_patience());
            let timeout = ffi::millis(session_timeout_ms).unwrap_or(Session::DEFAULT_TIMEOUT);
            let wrap = |session| Answer::of_handle(zoolet_session::owning(session));
            plan.run_as(&server.dispatcher(), || server.open_session(timeout, patience), wrap)
        })
    }
}

/// Where it listens for ZooKeeper clients, as "host:port"; NULL if it does not. The string is lent
/// until `server` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_client_address(
    server: *const zoolet_server,
) -> *const c_char {
    // SAFETY: the conventions.
    let address = unsafe { server.as_ref() }.and_then(|server| server.client_address.as_ref());
    address.map_or(std::ptr::null(), |text| text.as_ptr())
}

/// Likewise for clients that use TLS. The string is lent until `server` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_secure_client_address(
    server: *const zoolet_server,
) -> *const c_char {
    // SAFETY: the conventions.
    let address = unsafe { server.as_ref() }.and_then(|it| it.secure_client_address.as_ref());
    address.map_or(std::ptr::null(), |text| text.as_ptr())
}

/// The settings that were not understood or not honoured, a line each; NULL if there are none. The
/// string is lent until `server` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_warnings(server: *const zoolet_server) -> *const c_char {
    // SAFETY: the conventions.
    let warnings = unsafe { server.as_ref() }.and_then(|server| server.warnings.as_ref());
    warnings.map_or(std::ptr::null(), |text| text.as_ptr())
}

/// Has `dispatcher` run the callbacks of the sessions opened, and the event callbacks set, from now
/// on. The server does not close it. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_use_dispatcher(
    server: *const zoolet_server,
    dispatcher: *const zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let server = &ffi::borrow(server, "server")?.server;
            server.use_dispatcher(&ffi::borrow(dispatcher, "dispatcher")?.0);
            Ok(())
        })
    }
}

/// Changes the ensemble's members in one step, and blocks until that is committed. A new voter
/// should be running already, with "join" set to "true". `leaving` holds ids. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_reconfigure(
    server: *const zoolet_server,
    joining: *const zoolet_joiner,
    joining_count: usize,
    leaving: *const u64,
    leaving_count: usize,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let server = &ffi::borrow(server, "server")?.server;
            let leaving = ffi::array(leaving, leaving_count, "leaving")?;
            server.reconfigure(&joiners(joining, joining_count)?, leaving)
        })
    }
}

/// Ends a session as its timeout would, whichever server it is with. Blocks. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_expire_session(
    server: *const zoolet_server,
    session_id: u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| ffi::borrow(server, "server")?.server.expire_session(SessionId(session_id)))
    }
}

/// The last resort, for a stopped server whose ensemble has lost a majority of its voters' data, or
/// that is alone and damaged. It keeps what is sound, up to `*zxid`. When next opened, the server
/// founds a new ensemble with the members of `config`, which must start empty and with "join".
/// Writes that only the lost servers held are gone, even if acknowledged. Blocks. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_recover(
    config: *const zoolet_config,
    zxid: *mut u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let zoolet_config { config, logger } = ffi::borrow(config, "config")?;
            Out::optional(zxid).put(logging_to(logger, || Server::recover(config))?.0);
            Ok(())
        })
    }
}

/// Makes the directory of `config`, a new ensemble's first server, with the state at `*zxid`.
/// `source` is a backup, or a stopped server's directory, which is taken back `to` a zxid in its
/// journal unless that is 0. All sessions end, with their ephemeral znodes. The other members must
/// start empty and with "join". Blocks. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_restore(
    config: *const zoolet_config,
    source: *const c_char,
    to: u64,
    zxid: *mut u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let zoolet_config { config, logger } = ffi::borrow(config, "config")?;
            let (source, to) = (ffi::utf8(source, "source")?, (to != 0).then_some(Zxid(to)));
            Out::optional(zxid).put(logging_to(logger, || Server::restore(config, source, to))?.0);
            Ok(())
        })
    }
}

/// Closes its sessions, its ports and its directory. Waiting operations fail. Once it returns no
/// watch is called, nor any completion, except on a dispatcher of the program's. The handle stays
/// valid. Any thread, even a callback's, any number of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_close(server: *const zoolet_server) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::guard(|| ffi::borrow(server, "server").map(|server| server.server.close())) }
}

/// Closes the server and releases the handle. Its sessions' handles stay valid, and their operations
/// give `ZOOLET_CLOSED`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_free(server: *mut zoolet_server) {
    // SAFETY: the conventions.
    unsafe { ffi::free(server) }
}
