//! ZooKeeper's atomic broadcast, over opaque payloads.

mod history;
mod storage;

pub use history::History;
pub use storage::{DiskEvent, DiskOp, Promises, ReadId, Stored, WriteId};
