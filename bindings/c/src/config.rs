//! Settings.

use std::ffi::c_char;

use zoolet::Config;

use crate::ffi::{self, Out};
use crate::status::zoolet_status;

/// How a server is set up. Only one thread at a time may use it.
pub struct zoolet_config(pub(crate) Config);

/// Describes a lone server that keeps its data in `directory` and opens no socket.
/// The caller releases `*out` with `zoolet_config_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_new(
    directory: *const c_char,
    out: *mut *mut zoolet_config,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (directory, out) =
            unsafe { (ffi::utf8(directory, "directory")?, Out::required(out, "out")?) };
        out.give(zoolet_config(Config::new(directory)));
        Ok(())
    })
}

/// Describes a lone server that stores nothing.
/// The caller releases `*out` with `zoolet_config_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_in_memory(out: *mut *mut zoolet_config) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        unsafe { Out::required(out, "out") }?.give(zoolet_config(Config::in_memory()));
        Ok(())
    })
}

/// Reads a zoo.cfg. The caller releases `*out` with `zoolet_config_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_from_file(
    file: *const c_char,
    out: *mut *mut zoolet_config,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (file, out) = unsafe { (ffi::utf8(file, "file")?, Out::required(out, "out")?) };
        out.give(zoolet_config(Config::from_file(file)?));
        Ok(())
    })
}

/// Sets any zoo.cfg key, such as "myid", "server.1", "peerSecret" or "clientPort". A bad value
/// gives `ZOOLET_BAD_CONFIG` and changes nothing. Both strings are copied. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_set(
    config: *mut zoolet_config,
    key: *const c_char,
    value: *const c_char,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions, and no other thread uses `config`.
        let (config, key, value) = unsafe {
            (ffi::borrow_mut(config, "config")?, ffi::utf8(key, "key")?, ffi::utf8(value, "value")?)
        };
        config.0.set(key, value)
    })
}

/// Releases the handle. Servers that were opened with it are not affected. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_config_free(config: *mut zoolet_config) {
    // SAFETY: the conventions.
    unsafe { ffi::free(config) }
}
