//! A server's settings.

use std::ffi::c_char;

use zoolet::{Config, Logger};

use crate::ffi;
use crate::logger::zoolet_logger;
use crate::status::zoolet_status;

/// How a server is set up.
pub struct zoolet_config {
    pub(crate) config: Config,
    pub(crate) logger: Option<Logger>,
}

impl From<Config> for zoolet_config {
    fn from(config: Config) -> Self {
        Self { config, logger: None }
    }
}

/// # Servers
///
/// Describes a lone server that keeps its data in `directory` and opens no socket. The caller frees
/// `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_new(
    directory: *const c_char,
    out: *mut *mut zoolet_config,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::construct(out, || Ok(Config::new(ffi::utf8(directory, "directory")?).into())) }
}

/// Describes a lone server that stores nothing. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_in_memory(out: *mut *mut zoolet_config) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::construct(out, || Ok(Config::in_memory().into())) }
}

/// Reads a zoo.cfg. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_from_file(
    file: *const c_char,
    out: *mut *mut zoolet_config,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::construct(out, || Ok(Config::from_file(ffi::utf8(file, "file")?)?.into())) }
}

/// Sets any zoo.cfg key, such as "myid", "server.1", "peerSecret" or "clientPort". A bad value
/// gives `ZOOLET_BAD_CONFIG` and changes nothing. Both strings are copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_set(
    config: *mut zoolet_config,
    key: *const c_char,
    value: *const c_char,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let config = &mut ffi::borrow_mut(config, "config")?.config;
            config.set(ffi::utf8(key, "key")?, ffi::utf8(value, "value")?)
        })
    }
}

/// Has the servers opened with it log to `logger`, until that is freed. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_set_logger(
    config: *mut zoolet_config,
    logger: *const zoolet_logger,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            ffi::borrow_mut(config, "config")?.logger =
                Some(ffi::borrow(logger, "logger")?.share());
            Ok(())
        })
    }
}

/// Releases the handle. Servers that were opened with it go on. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_free(config: *mut zoolet_config) {
    // SAFETY: the conventions.
    unsafe { ffi::free(config) }
}
