//! An ensemble for programs' own tests.

use std::ffi::{CString, c_char};

use zoolet::testing::Ensemble;
use zoolet::{Logger, Result, SessionId};

use crate::ffi::{self, Out};
use crate::logger::{logging_to, zoolet_logger};
use crate::server::zoolet_server;
use crate::status::zoolet_status;

/// Servers in this process, with ids from 1, temporary directories and client ports on loopback.
pub struct zoolet_ensemble {
    ensemble: Ensemble,
    logger: Option<Logger>,
    hosts: CString,
    addresses: Vec<CString>,
}

/// A zoo.cfg key and its value.
#[repr(C)]
pub struct zoolet_setting {
    pub key: *const c_char,
    pub value: *const c_char,
}

/// `ensemble` keeps the conventions.
unsafe fn with(
    ensemble: *const zoolet_ensemble,
    act: impl FnOnce(&Ensemble) -> Result<()>,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: as required above.
        let this = unsafe { ffi::borrow(ensemble, "ensemble") }?;
        logging_to(&this.logger, || act(&this.ensemble))
    })
}

/// # An ensemble for tests
///
/// Starts `size` servers, each with `settings`, and blocks until all serve. `logger` may be NULL.
/// The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_start(
    size: usize,
    settings: *const zoolet_setting,
    settings_count: usize,
    logger: *const zoolet_logger,
    out: *mut *mut zoolet_ensemble,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let setting = |it: &zoolet_setting| {
                Ok((ffi::utf8(it.key, "settings[].key")?, ffi::utf8(it.value, "settings[].value")?))
            };
            let settings = ffi::array(settings, settings_count, "settings")?.iter().map(setting);
            let settings: Vec<_> = settings.collect::<Result<_>>()?;
            let logger = logger.as_ref().map(zoolet_logger::share);
            let ensemble = logging_to(&logger, || Ensemble::start_with(size, &settings))?;
            let address = |id| Ok(ffi::c_string(ensemble.address(id)?.to_string()));
            let addresses = ensemble.ids().map(address).collect::<Result<_>>()?;
            let hosts = ffi::c_string(ensemble.hosts());
            Ok(zoolet_ensemble { ensemble, logger, hosts, addresses })
        })
    }
}

/// The connection string for all its servers. It is lent until `ensemble` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_hosts(ensemble: *const zoolet_ensemble) -> *const c_char {
    // SAFETY: the conventions.
    unsafe { ensemble.as_ref() }.map_or(std::ptr::null(), |ensemble| ensemble.hosts.as_ptr())
}

/// One server's client port, as "host:port"; NULL if there is no such server. It is lent until
/// `ensemble` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_address(
    ensemble: *const zoolet_ensemble,
    id: u64,
) -> *const c_char {
    // SAFETY: the conventions.
    let addresses =
        unsafe { ensemble.as_ref() }.into_iter().flat_map(|it| (1..).zip(&it.addresses));
    { addresses }.find(|&(known, _)| known == id).map_or(std::ptr::null(), |(_, at)| at.as_ptr())
}

/// Gives a running server. The caller frees `*out`, which does not close that server. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_server(
    ensemble: *const zoolet_ensemble,
    id: u64,
    out: *mut *mut zoolet_server,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || Ok(ffi::borrow(ensemble, "ensemble")?.ensemble.server(id)?.into()))
    }
}

/// Blocks until a server leads that a majority follows, and gives its id. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_leader(
    ensemble: *const zoolet_ensemble,
    id: *mut u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { with(ensemble, |it| it.leader().map(|leader| Out::optional(id).put(leader))) }
}

/// Closes a server. Its local sessions end; its network clients move to another. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_stop(
    ensemble: *const zoolet_ensemble,
    id: u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { with(ensemble, |it| it.stop(id)) }
}

/// Stops a server if it is running, and starts it with the data that it had. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_restart(
    ensemble: *const zoolet_ensemble,
    id: u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { with(ensemble, |it| it.restart(id)) }
}

/// Cuts the servers `apart` off from the others, in place of any earlier partition. Clients can
/// still reach them all. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_partition(
    ensemble: *const zoolet_ensemble,
    apart: *const u64,
    count: usize,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { with(ensemble, |it| it.partition(ffi::array(apart, count, "apart")?)) }
}

/// Ends the partition. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_heal(ensemble: *const zoolet_ensemble) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { with(ensemble, Ensemble::heal) }
}

/// Ends a session as its timeout would, whichever client has it. Blocks. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_expire_session(
    ensemble: *const zoolet_ensemble,
    session_id: u64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { with(ensemble, |it| it.expire_session(SessionId(session_id))) }
}

/// Stops every server, deletes the data and releases the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_ensemble_free(ensemble: *mut zoolet_ensemble) {
    // SAFETY: the conventions.
    unsafe { ffi::free(ensemble) }
}
