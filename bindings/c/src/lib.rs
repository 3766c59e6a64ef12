//! Zoolet's C ABI. It only translates; `include/zoolet.h` is generated from it.
//!
//! What every function asks of its caller is stated once, at the top of the header (see
//! `cbindgen.toml`). The `SAFETY` comments call that "the conventions".

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod answer;
mod ffi;
mod host;

// The header follows the order of these, which the blank lines keep rustfmt from sorting.

pub mod status;

pub mod result;

pub mod call;

pub mod config;

pub mod server;

pub mod server_state;

pub mod server_event;

pub mod client;

pub mod session;

pub mod reads;

pub mod writes;

pub mod multi;

pub mod acl;

pub mod watch;

pub mod held;

pub mod recipes;

pub mod dispatcher;

pub mod logger;

pub mod testing;
