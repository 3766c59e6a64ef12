//! Sessions across the network.

use std::ffi::{c_char, c_void};

use zoolet::{Client, Dispatcher, Logger, Session};

use crate::answer::Answer;
use crate::call::{Handle, operation, zoolet_how};
use crate::dispatcher::zoolet_dispatcher;
use crate::ffi;
use crate::logger::{logging_to, zoolet_logger};
use crate::session::zoolet_session;
use crate::status::zoolet_status;

/// How to open a session across the network, with Zoolet or Apache ZooKeeper.
pub struct zoolet_client {
    client: Client,
    dispatcher: Option<Dispatcher>,
    logger: Option<Logger>,
}

/// # Sessions across the network
///
/// `hosts` is "a:2181,b:2181", with a path after it if the session is to see that znode as its
/// root. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_new(
    hosts: *const c_char,
    out: *mut *mut zoolet_client,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let client = Client::new(ffi::utf8(hosts, "hosts")?);
            Ok(zoolet_client { client, dispatcher: None, logger: None })
        })
    }
}

/// Sets a property of ZooKeeper's Java client, such as "jute.maxbuffer". A mistake gives
/// `ZOOLET_BAD_CONFIG` on connecting. Both strings are copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_set(
    client: *mut zoolet_client,
    key: *const c_char,
    value: *const c_char,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let client = &mut ffi::borrow_mut(client, "client")?.client;
            *client = client.clone().with(ffi::utf8(key, "key")?, ffi::utf8(value, "value")?);
            Ok(())
        })
    }
}

/// As `zoolet_session_add_auth`, before anything else. `data` is copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_add_auth(
    client: *mut zoolet_client,
    scheme: *const c_char,
    data: *const c_void,
    length: usize,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let client = &mut ffi::borrow_mut(client, "client")?.client;
            *client = client.clone().auth(ffi::utf8(scheme, "scheme")?, ffi::bytes(data, length)?);
            Ok(())
        })
    }
}

/// Has the sessions opened with it log to `logger`, until that is freed. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_set_logger(
    client: *mut zoolet_client,
    logger: *const zoolet_logger,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            ffi::borrow_mut(client, "client")?.logger =
                Some(ffi::borrow(logger, "logger")?.share());
            Ok(())
        })
    }
}

/// Has `dispatcher` run the callbacks of the sessions opened with it, and the completion of
/// connecting. They do not close it. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_use_dispatcher(
    client: *mut zoolet_client,
    dispatcher: *const zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let client = ffi::borrow_mut(client, "client")?;
            client.dispatcher = Some(ffi::borrow(dispatcher, "dispatcher")?.0.clone());
            Ok(())
        })
    }
}

/// Opens a session that outlives its last contact by `session_timeout_ms` (0 for 10 s). With no
/// server in the timeout of `how` (0 for 10 s), this gives `ZOOLET_NO_LEADER` and says what each
/// host did. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_connect(
    client: *const zoolet_client,
    session_timeout_ms: u64,
    how: *const zoolet_how,
    out: *mut *mut zoolet_session,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |mut plan| {
            let zoolet_client { client, dispatcher, logger } = ffi::borrow(client, "client")?;
            let timeout = ffi::millis(session_timeout_ms).unwrap_or(Session::DEFAULT_TIMEOUT);
            let client = client.clone().session_timeout(timeout).patience(plan.take_patience());
            let chosen = dispatcher.clone();
            let wrap = move |session: Session| {
                let session = chosen.map_or(session.clone(), |it| session.with_dispatcher(&it));
                Answer::of_handle(zoolet_session::owning(session))
            };
            let start = || logging_to(logger, || client.connect());
            plan.run_as(&dispatcher.clone().unwrap_or_default(), start, wrap)
        })
    }
}

/// Releases the handle. Sessions that were opened with it go on. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_client_free(client: *mut zoolet_client) {
    // SAFETY: the conventions.
    unsafe { ffi::free(client) }
}
