//! Zoolet's C ABI. It only translates; `include/zoolet.h` is generated from it.
//!
//! What every function asks of its caller is stated once, at the top of the header (see
//! `cbindgen.toml`). The `SAFETY` comments call that "the conventions".

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

pub mod acl;
pub mod config;
pub mod data;
mod ffi;
pub mod members;
pub mod multi;
pub mod server;
pub mod server_event;
pub mod session;
pub mod status;
pub mod watch;

use std::ffi::c_char;

/// The library's version, such as "1.2.3". The string is static. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
