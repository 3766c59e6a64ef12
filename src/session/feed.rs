//! A change feed: what `watch` delivers, and how it starts over when it has missed something.

use std::sync::Weak;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::local::Local;
use crate::model::{FeedId, Perms, Stat, Zxid};

use crate::tree::{Effect, EffectKind, View};

/// What an [`Event`] says. The numbers are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    Created = 1,
    Deleted = 2,
    /// The data was set.
    Changed = 3,
    /// Changes were missed, because the callback fell far behind or the replica was rebuilt. Forget
    /// what you knew: a [`EventKind::Present`] follows for each znode there is at this zxid.
    Reset = 4,
    /// After a reset: this znode exists.
    Present = 5,
    /// The session has expired, or its server has failed for good. No event follows.
    Ended = 6,
}

/// One change, with all that it left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    pub kind: EventKind,
    pub path: String,
    /// The transaction. All the events of a multi have the same.
    pub zxid: Zxid,
    /// Empty unless the kind is `Created`, `Changed` or `Present`.
    pub data: Vec<u8>,
    /// `None` unless the kind is `Created`, `Changed` or `Present`.
    pub stat: Option<Stat>,
}

impl Event {
    pub(super) fn of(zxid: Zxid, effect: &Effect<'_>) -> Self {
        let (kind, stat) = match effect.kind {
            EffectKind::Created => (EventKind::Created, Some(effect.stat)),
            EffectKind::Deleted => (EventKind::Deleted, None),
            EffectKind::DataChanged | EffectKind::AclChanged => {
                (EventKind::Changed, Some(effect.stat))
            }
        };
        let data = effect.data.as_deref().unwrap_or_default().to_vec();
        Self { kind, path: effect.path.to_string(), zxid, data, stat }
    }

    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.path.len() + self.data.len()
    }
}

pub(super) type Callback = Box<dyn FnMut(Event) + Send>;

pub(super) struct Feed {
    pub id: FeedId,
    pub path: String,
    pub recursive: bool,
    pub session: Weak<Local>,
    /// Locked while it runs. It is only ever run and dropped on the program's side of the queue.
    pub callback: Mutex<Option<Callback>>,
    pub is_cancelled: AtomicBool,
    pub flow: Mutex<Flow>,
}

/// Whether events reach the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    /// `last` is the latest transaction queued, whose other events are never dropped.
    Live { last: Zxid },
    /// They are dropped until the reset that is queued is delivered.
    ResetQueued,
    /// They are dropped until the session is attached again.
    Interrupted,
}

impl Feed {
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Acquire)
    }

    pub fn notice(&self, kind: EventKind, zxid: Zxid) -> Event {
        Event { kind, path: self.path.clone(), zxid, data: Vec::new(), stat: None }
    }

    /// Delivers a reset and the present state. Changes flow again from exactly that state on.
    pub fn start_over(&self, mut deliver: impl FnMut(Event)) {
        let Some(session) = self.session.upgrade() else { return };
        let state = session.engine.shared.inspect();
        if !session.follows_tree(&state) {
            *self.flow.lock() = Flow::Interrupted;
            return;
        }
        // A subtree may be large, so it is listed from a view, with the tree unlocked.
        let (zxid, view) = (state.tree.zxid(), View::of(&state.tree));
        *self.flow.lock() = Flow::Live { last: zxid };
        drop(state);
        deliver(self.notice(EventKind::Reset, zxid));
        let credentials = session.credentials.load_full();
        for (path, data, stat, acl) in view.list(&self.path, self.recursive) {
            if acl.check(Perms::READ, credentials.view()).is_ok() {
                let (path, data) = (path.to_owned(), data.to_vec());
                deliver(Event { kind: EventKind::Present, path, zxid, data, stat: Some(stat) });
            }
        }
    }
}
