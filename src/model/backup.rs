//! How a client fetches a backup: one state of the tree, as the blocks of a snapshot.

use super::FeedId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BackupQuery {
    /// Tells one client's backups apart.
    pub id: FeedId,
    pub step: BackupStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackupStep {
    /// Fixes the state, and gives its first block.
    Begin = 0,
    /// Gives the next block. An empty one is the last, and says that the digest was right.
    Next = 1,
    /// Gives up.
    End = 2,
}
