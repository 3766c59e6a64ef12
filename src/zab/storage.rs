//! What the protocol asks of stable storage, and what it hears back.

use bytes::Bytes;

use super::History;
use crate::model::{Batch, EnsembleId, Epoch, Zxid};

/// What a server has told others, and so must remember through any crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Promises {
    /// It follows no leader of an earlier epoch.
    pub accepted_epoch: Epoch,
    /// Its journal holds all that this epoch's leader started with.
    pub current_epoch: Epoch,
    /// The ensemble it joined. This binds once the journal holds a record that it proposed.
    pub ensemble: Option<EnsembleId>,
    /// It may have lost something it acknowledged, so it counts in no quorum.
    pub forgetful: bool,
}

/// What recovery found, all of it durable.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub promises: Promises,
    /// Every record that [`DiskOp::ReadLog`] can reach.
    pub history: History,
    /// The newest snapshot that loaded.
    pub snapshot: Option<Zxid>,
    /// Known to be committed; the snapshot and the replay reached exactly this far.
    pub committed: Zxid,
    /// The records after `committed`.
    pub uncommitted: Vec<Batch>,
}

/// Marks a place in the stream of [`DiskOp`]s. Not a zxid, since a cut may intervene.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteId(pub u64);

/// Ties an answer to its read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadId(pub u64);

/// Work for the journal. A crash may lose the latest operations, but never keeps one without all
/// that came before it; only a run of appends may be kept in part, from its start.
#[derive(Clone, Debug)]
pub enum DiskOp {
    /// Continues the journal: the next counter, or counter 1 of a later epoch.
    Append(Batch),
    /// Drops every record after this one, none of which is committed.
    Truncate(Zxid),
    Promise(Promises),
    /// Everything up to this record, which was appended earlier, is committed. Stored lazily.
    Commit(Zxid),
    /// Stores the latest commit now.
    StoreCommit,
    /// Answered by [`DiskEvent::Durable`]. Several in one group may share the last one's answer.
    Sync(WriteId),
    /// Answered by [`DiskEvent::Log`] with the durable records that follow `after`: at least one,
    /// and more up to about `max_bytes`.
    ReadLog {
        id: ReadId,
        after: Zxid,
        max_bytes: usize,
    },
    /// Answered by [`DiskEvent::SnapshotBlock`]. The first block is at `position` 0.
    ReadSnapshot {
        id: ReadId,
        zxid: Zxid,
        position: u64,
    },
    /// Starts taking in a peer's snapshot, and abandons any earlier attempt.
    ReceiveSnapshot(Zxid),
    ReceiveBlock(Bytes),
    /// Replaces all records and snapshots by the snapshot received, as one step.
    InstallSnapshot,
    /// A snapshot of this server's own has been written under a temporary name. Publishes it once
    /// the journal is durable up to `zxid`, purges what is no longer needed and answers with
    /// [`DiskEvent::Published`]. The records after `keep_after`, and any snapshot from there on,
    /// are being sent to a peer and must stay. A snapshot that an install has overtaken is
    /// discarded, with no answer.
    PublishSnapshot {
        zxid: Zxid,
        keep_after: Option<Zxid>,
    },
}

#[derive(Clone, Debug)]
pub enum DiskEvent {
    /// Every operation before this [`DiskOp::Sync`] survives a power loss.
    Durable(WriteId),
    Log {
        id: ReadId,
        batches: Vec<Batch>,
    },
    /// A block whose checksum holds, and where the next one is, unless this is the last.
    SnapshotBlock {
        id: ReadId,
        block: Bytes,
        next: Option<u64>,
    },
    /// What a read asked for is no longer there.
    Gone(ReadId),
    /// `snapshot` is durable under its own name, and the journal now starts after `base`.
    Published {
        snapshot: Zxid,
        base: Zxid,
    },
}
