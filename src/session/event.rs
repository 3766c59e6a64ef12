//! What watches and feeds deliver.

use crate::model::{self, Change, ChangeKind, Stat, Zxid};

/// What an [`Event`] says. The numbers are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    Created = 1,
    Deleted = 2,
    /// The data was set.
    Changed = 3,
    /// A child was added or removed. Only ZooKeeper's watches say this.
    ChildrenChanged = 4,
    /// The ACL was set. Only feeds say this. The znode may be new to a reader who could not see it.
    AclChanged = 5,
    /// A feed starts afresh, because it was asked to or has fallen behind the history. Forget what
    /// you knew: a `Present` follows for each znode there is at this zxid, and then `Listed`.
    Reset = 6,
    Present = 7,
    Listed = 8,
    /// One of ZooKeeper's persistent watches may have missed events: read what you need again.
    Missed = 9,
    /// The session has expired, or the watch cannot go on. No event follows.
    Ended = 10,
}

/// One change, with all that it left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    pub kind: EventKind,
    pub path: String,
    /// The transaction; all the events of a multi have the same. Zero where it is not known.
    pub zxid: Zxid,
    /// Empty unless there is a `stat`.
    pub data: Vec<u8>,
    /// From a feed, with `Created`, `Changed`, `AclChanged` and `Present`.
    pub stat: Option<Stat>,
    /// This is a feed's last event of `zxid`, so [`Feed::after`](crate::Feed::after) that misses
    /// nothing, and what you have built from the events is a state that the tree really had.
    pub is_checkpoint: bool,
}

impl Event {
    pub(super) fn bare(kind: EventKind, path: &str, zxid: Zxid) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            zxid,
            data: Vec::new(),
            stat: None,
            is_checkpoint: false,
        }
    }

    pub(super) fn of_watch(kind: model::EventKind, path: &str, zxid: Option<Zxid>) -> Self {
        let kind = match kind {
            model::EventKind::Created => EventKind::Created,
            model::EventKind::Deleted => EventKind::Deleted,
            model::EventKind::DataChanged => EventKind::Changed,
            model::EventKind::ChildrenChanged => EventKind::ChildrenChanged,
        };
        Self::bare(kind, path, zxid.unwrap_or_default())
    }

    /// `changes` ends with a whole transaction, or within a listing.
    pub(super) fn each_in(changes: &[u8]) -> impl Iterator<Item = Self> {
        let mut changes = Change::each_in(changes).peekable();
        std::iter::from_fn(move || {
            let Change { kind, zxid, path, data, stat } = changes.next()?;
            let is_listing = matches!(kind, ChangeKind::Reset | ChangeKind::Present);
            Some(Self {
                kind: match kind {
                    ChangeKind::Created => EventKind::Created,
                    ChangeKind::Deleted => EventKind::Deleted,
                    ChangeKind::DataChanged => EventKind::Changed,
                    ChangeKind::AclChanged => EventKind::AclChanged,
                    ChangeKind::Reset => EventKind::Reset,
                    ChangeKind::Present => EventKind::Present,
                    ChangeKind::Listed => EventKind::Listed,
                },
                path: String::from_utf8_lossy(path).into_owned(),
                zxid,
                data: data.to_vec(),
                stat: kind.has_znode().then_some(stat),
                is_checkpoint: !is_listing && changes.peek().is_none_or(|next| next.zxid != zxid),
            })
        })
    }
}
