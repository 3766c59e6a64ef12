//! What programs build on ZooKeeper, ready made. All of it works on local and remote sessions, with
//! Zoolet or Apache ZooKeeper, and from within a callback.
//!
//! A recipe creates its znode and that one's parents when it first needs them, with the session's
//! [default ACL](crate::Session::default_acl). Its calls ride out elections and lost connections,
//! so they wait until the session ends unless given a timeout. A call that times out or is dropped
//! leaves no claim behind.
//!
//! ```
//! use std::time::Duration;
//! use zoolet::recipes::Lock;
//! use zoolet::{Op, Server};
//!
//! let server = Server::in_memory()?;
//! let zk = server.session()?;
//! let held = Lock::new(&zk, "/locks/report").acquire().wait_timeout(Duration::from_secs(5))?;
//! // This takes effect only if the lock is still held at that moment.
//! zk.multi([held.check(), Op::create("/report", "done")]).wait()?;
//! // A resource elsewhere should refuse any token lower than the highest that it has seen.
//! println!("fencing token {}", held.token());
//! held.release().wait()?;
//! # Ok::<(), zoolet::Error>(())
//! ```

mod barrier;
mod claim;
mod counter;
mod election;
mod group;
mod held;
mod lock;
mod semaphore;

pub use self::barrier::{Barrier, Rendezvous};
pub use self::counter::Counter;
pub use self::election::Election;
pub use self::group::{Group, Participant};
pub use self::held::Held;
pub use self::lock::Lock;
pub use self::semaphore::Semaphore;
