//! One session's watches. It works out from the committed history exactly what the
//! session must be told, and in what order.

use std::collections::{BTreeSet, VecDeque};

use zoolet::model::EventKind::{self, *};
use zoolet::model::{ChangeKind, ErrorCode, Query, Request, SetWatches, WatchKinds, Zxid, path};

use super::access::Readers;
use super::{Ledger, Setting};
use crate::world::{Answer, Told};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Data,
    /// On a znode that was not there.
    Exist,
    Children,
    Persistent,
    Recursive,
}

#[derive(Default)]
pub struct Watcher {
    armed: BTreeSet<(Kind, String)>,
    /// All that is owed up to here is in `owed`, or was heard.
    position: Zxid,
    owed: VecDeque<Told>,
    /// What fired, but is not for this user to hear.
    hidden: Vec<Told>,
    pub suspended_at: Zxid,
    /// While the server has yet to take the watches back: what has fired so far.
    restored: Option<Vec<Told>>,
}

impl Kind {
    fn is_fired_by(self, watched: &str, kind: EventKind, path: &str) -> bool {
        match self {
            Self::Data | Self::Exist => watched == path && kind != ChildrenChanged,
            Self::Children => watched == path && matches!(kind, ChildrenChanged | Deleted),
            Self::Persistent => watched == path,
            Self::Recursive => {
                kind != ChildrenChanged && path::lineage(path).any(|above| above == watched)
            }
        }
    }
}

/// Every event between two zxids, and who may hear it.
fn events(
    ledger: &Ledger,
    after: Zxid,
    through: Zxid,
) -> impl Iterator<Item = (Zxid, EventKind, &str, Readers)> {
    ledger.between(after, through).iter().flat_map(|entry| {
        entry.changes.iter().flat_map(|step| {
            let kind = match step.kind {
                ChangeKind::Created => Some(Created),
                ChangeKind::Deleted => Some(Deleted),
                ChangeKind::DataChanged => Some(DataChanged),
                _ => None,
            };
            let own = kind.map(|kind| (entry.zxid, kind, &*step.path, step.readers));
            let parent = path::parent(&step.path).zip(step.parent_readers);
            own.into_iter()
                .chain(parent.map(|(path, who)| (entry.zxid, ChildrenChanged, path, who)))
        })
    })
}

impl Watcher {
    fn advance(&mut self, setting: Setting<'_>, through: Zxid) {
        let after = self.position;
        self.position = after.max(through);
        if self.armed.is_empty() || self.restored.is_some() {
            return;
        }
        for (zxid, kind, path, readers) in events(setting.ledger, after, through) {
            let mut has_fired = false;
            // As in ZooKeeper, an event that may not be heard still uses up a one-shot watch.
            self.armed.retain(|(watch, watched)| {
                let fires = watch.is_fired_by(watched, kind, path);
                has_fired |= fires;
                !fires || *watch > Kind::Children
            });
            let told = has_fired.then(|| Told { zxid: Some(zxid), kind, path: path.into() });
            if readers.include(setting.user) {
                self.owed.extend(told);
            } else {
                self.hidden.extend(told);
            }
        }
    }

    pub fn hear(&mut self, setting: Setting<'_>, told: &Told) {
        if let (None, Some(restored)) = (told.zxid, &mut self.restored) {
            return restored.push(told.clone());
        }
        self.advance(setting, told.zxid.unwrap_or_default());
        if self.owed.front() != Some(told) && self.hidden.contains(told) {
            // A spoilt ACL opens its znode to all.
            let (user, is_opened) = (setting.user, setting.witness.has_spoilt(&told.path));
            return assert!(is_opened, "permission: {user:?} hears {told:?}");
        }
        assert_eq!(Some(told), self.owed.pop_front().as_ref(), "invariant 12: wrong event");
    }

    pub fn has_hidden_any(&self) -> bool {
        !self.hidden.is_empty()
    }

    /// An embedded client has lost its watches, after hearing of all up to `seen`.
    pub fn suspend(&mut self, setting: Setting<'_>, seen: Zxid) {
        if self.restored.is_none() {
            self.advance(setting, seen);
            assert_eq!(self.owed.front(), None, "invariant 12: suspended at {seen}, but not told");
            self.suspended_at = seen;
        }
    }

    /// What a new connection must be told first.
    pub fn begin_restoring(&mut self, since: Zxid) -> Option<SetWatches> {
        self.owed.clear();
        self.restored = (!self.armed.is_empty()).then(Vec::new);
        let paths = |kind| self.armed.iter().filter(move |w| w.0 == kind).map(|w| w.1.clone());
        self.restored.as_ref().map(|_| SetWatches {
            since,
            data: paths(Kind::Data).collect(),
            exist: paths(Kind::Exist).collect(),
            children: paths(Kind::Children).collect(),
            persistent: paths(Kind::Persistent).collect(),
            recursive: paths(Kind::Recursive).collect(),
        })
    }

    pub fn take_answer(&mut self, setting: Setting<'_>, request: &Request<'_>, answer: &Answer) {
        self.advance(setting, answer.zxid);
        assert_eq!(self.owed.front(), None, "invariant 12: a reply overtook an event");
        let Request::Read(read) = request else { return };
        let kind = match (&read.query, answer.result.as_ref().err()) {
            (Query::Exists { watch: true }, Some(ErrorCode::NoNode)) => Kind::Exist,
            (_, Some(_)) => return,
            (Query::Exists { watch: true } | Query::Data { watch: true }, _) => Kind::Data,
            (Query::Children { watch: true }, _) => Kind::Children,
            (Query::AddWatch(WatchKinds::PERSISTENT), _) => Kind::Persistent,
            (Query::AddWatch(_), _) => Kind::Recursive,
            (Query::RemoveWatches(kinds), _) => return self.remove(&read.path, *kinds),
            (Query::SetWatches(held), _) => return self.restore(setting, held.since, answer.zxid),
            _ => return,
        };
        self.armed.insert((kind, read.path.to_string()));
    }

    fn remove(&mut self, path: &str, kinds: WatchKinds) {
        self.armed.retain(|(kind, watched)| {
            let own = match kind {
                Kind::Data | Kind::Exist => WatchKinds::DATA,
                Kind::Children => WatchKinds::CHILDREN,
                Kind::Persistent => WatchKinds::PERSISTENT,
                Kind::Recursive => WatchKinds::RECURSIVE,
            };
            watched != path || !own.intersects(kinds)
        });
    }

    /// A one-shot watch fires if it missed a change. As in ZooKeeper, one that waits for a znode
    /// misses it if it came and went.
    fn restore(&mut self, setting: Setting<'_>, since: Zxid, zxid: Zxid) {
        let Setting { ledger, user, witness, .. } = setting;
        let (fired, mut expected) = (self.restored.take().unwrap_or_default(), Vec::new());
        self.armed.retain(|(watch, watched)| {
            let fires = |(_, kind, path, _)| watch.is_fired_by(watched, kind, path);
            let has_missed = || events(ledger, since, zxid).any(fires);
            let is_opened = witness.has_spoilt(watched) && fired.iter().any(|t| t.path == *watched);
            let version = ledger.version(watched, zxid);
            let kind = match (watch, version) {
                (Kind::Exist, Some(_)) => Created,
                (Kind::Data | Kind::Children, None) => Deleted,
                (Kind::Data, _) if has_missed() => DataChanged,
                (Kind::Children, _) if has_missed() => ChildrenChanged,
                _ => return true,
            };
            if is_opened || version.is_none_or(|version| version.readers.include(user)) {
                expected.push(Told { zxid: None, kind, path: watched.clone() });
            }
            false
        });
        assert_eq!(fired, expected, "invariant 12: the watches that fired as they were restored");
    }
}
