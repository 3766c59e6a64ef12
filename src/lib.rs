//! ZooKeeper as a library: a durable, replicated znode tree in your own process.
//!
//! ```
//! # let scratch = tempfile::tempdir()?;
//! # let directory = scratch.path();
//! use zoolet::Server;
//!
//! let server = Server::open(directory)?;
//! let zk = server.session()?;
//! zk.watch("/config", |event| println!("{:?} at {}", event.kind, event.zxid)).wait()?;
//! if zk.exists("/config").wait()?.is_none() {
//!     zk.create("/config", "v1").wait()?;
//! }
//! zk.set("/config", "v2").wait()?; // or `.await`
//! let (data, _stat) = zk.get("/config").wait()?;
//! assert_eq!(data, b"v2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Server`] is one replica, described by a [`Config`]; a [`Session`] reads and writes it, or an
//! ensemble elsewhere by [`connect`]. A [`Feed`] tells of every change, [`recipes`] has locks and
//! their kin, and [`testing`] an ensemble for your own tests.

#![deny(unsafe_code)]

// The layers; each uses only those that docs/architecture.md lists before it. They are public for
// the simulator and the `zoolet` command, and are not part of the API.
#[cfg(feature = "http")]
mod admin;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod digest;
#[cfg(feature = "import")]
mod import;
#[doc(hidden)]
pub mod journal;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod replica;
#[doc(hidden)]
pub mod runtime;
mod server;
mod session;
#[cfg(feature = "testing")]
pub mod testing;
#[doc(hidden)]
pub mod tree;
#[doc(hidden)]
pub mod watch;
#[doc(hidden)]
pub mod wire;
#[doc(hidden)]
pub mod zab;

pub use config::Config;
#[cfg(feature = "import")]
#[doc(hidden)]
pub use import::{Import, ImportProgress, Imported};
pub use model::{
    Acl, Address, CreateMode, DigestHash, DigestMode, DigestSettings, Error, ErrorCode, Member,
    Membership, Perms, Result, ServerId, SessionId, Stat, Value, Zxid,
};
pub use runtime::log::{LogLevel, LogRecord};
pub use runtime::{Role, ServerEvent, Status};
pub use server::Server;
pub use session::{
    Call, Client, Dispatcher, Event, EventKind, Feed, Listener, Logger, Op, OpResult, ReadOp,
    ReadResult, Session, SessionState, Submission, Subscription, Transaction, Watch, WatchMode,
    connect, recipes,
};
