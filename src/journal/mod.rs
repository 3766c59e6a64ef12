//! Stable storage: the log of transactions, snapshots and promises. See `docs/file-formats.md`.
//!
//! One small file, the manifest, names the segments and snapshots that count. New files are made
//! durable first, then the manifest is replaced, then old files go; so every change but an append
//! happens at one instant. There is no clock, thread or hidden randomness here.

mod appender;
mod backup;
mod disk;
mod envelope;
mod file_disk;
mod garbage;
mod inspection;
mod listing;
mod manifest;
mod operations;
mod read_only;
mod reads;
mod record;
mod recovery;
mod replay;
mod seed;
mod segment;
mod snapshot;
mod store;
mod survey;

pub use backup::{BackupReader, UnfinishedBackup};
pub use disk::{Area, Disk, DiskFile};
pub use file_disk::FileDisk;
pub use inspection::Inspection;
pub use listing::{RecordInfo, Records, list_records};
pub use operations::Journal;
pub use read_only::ReadOnlyDisk;
pub use seed::NewJournal;
pub use snapshot::SnapshotWriter;
pub use store::FileName;

use crate::model::{ServerId, Zxid};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Recorded in a new directory, which is refused under any other id from then on.
    pub server: ServerId,
    /// A segment that has reached this size takes no further batch.
    pub segment_bytes: u64,
    /// Purging keeps this many snapshots, at least one, and the log back to the oldest of them.
    pub retain_snapshots: usize,
    /// Random and secret: a client that knew it could forge a mark inside a value.
    pub salt_seed: u64,
}

/// Rebuilds state from what recovery reads. An `Err` says why the input cannot be right.
pub trait Restore {
    /// Discards whatever was restored so far.
    fn begin_snapshot(&mut self, zxid: Zxid);
    fn snapshot_block(&mut self, block: &[u8]) -> Result<(), String>;
    fn end_snapshot(&mut self) -> Result<(), String>;
    /// The committed records after the snapshot, in order.
    fn replay(&mut self, zxid: Zxid, payload: &[u8]) -> Result<(), String>;
    /// Discards whatever was restored so far; replay starts from the first record ever.
    fn reset(&mut self);
}
