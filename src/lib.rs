//! ZooKeeper as a library.

#![deny(unsafe_code)]

// The layers, lowest first; each uses only those before it. They are public for the simulator and
// the `zoolet` command, and are not part of the API.
#[doc(hidden)]
pub mod model;

#[doc(hidden)]
pub mod zab;

#[doc(hidden)]
pub mod journal;

#[doc(hidden)]
pub mod wire;

#[doc(hidden)]
pub mod config;

pub use config::Config;
pub use model::{
    Acl, Address, CreateMode, Error, ErrorCode, Member, Membership, Perms, Result, ServerId,
    SessionId, Stat, Zxid,
};
#[doc(hidden)]
pub mod digest;
#[doc(hidden)]
pub mod tree;
#[doc(hidden)]
pub mod watch;
#[doc(hidden)]
pub mod replica;
