//! One session's watches and feeds. It works out from the committed history exactly what the
//! session must be told, and in what order.

use std::collections::{BTreeSet, VecDeque};

use zoolet::model::EventKind::{self, *};
use zoolet::model::{ErrorCode, FeedId, Query, Request, SetWatches, WatchKinds, Zxid, path};

use super::Ledger;
use crate::world::{Answer, Told};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Data,
    /// On a znode that was not there.
    Exist,
    Children,
    Persistent,
    Recursive,
    Feed(FeedId),
    RecursiveFeed(FeedId),
}

#[derive(Default)]
pub struct Watcher {
    armed: BTreeSet<(Kind, String)>,
    /// All that is owed up to here is in `owed`, or was heard.
    position: Zxid,
    owed: VecDeque<Told>,
    /// While the server has yet to take the watches back: what has fired so far.
    restored: Option<Vec<Told>>,
}

impl Kind {
    fn is_fired_by(self, watched: &str, kind: EventKind, path: &str) -> bool {
        match self {
            Self::Data | Self::Exist | Self::Feed(_) => watched == path && kind != ChildrenChanged,
            Self::Children => watched == path && matches!(kind, ChildrenChanged | Deleted),
            Self::Persistent => watched == path,
            Self::Recursive | Self::RecursiveFeed(_) => {
                kind != ChildrenChanged && path::lineage(path).any(|above| above == watched)
            }
        }
    }

    fn feed(self) -> Option<FeedId> {
        if let Self::Feed(id) | Self::RecursiveFeed(id) = self { Some(id) } else { None }
    }
}

/// Every event between two zxids.
fn events(
    ledger: &Ledger,
    after: Zxid,
    through: Zxid,
) -> impl Iterator<Item = (Zxid, EventKind, &str)> {
    ledger.between(after, through).iter().flat_map(|entry| {
        entry.changes.iter().flat_map(|(kind, path)| {
            let parent = path::parent(path).filter(|_| *kind != DataChanged);
            let in_parent = parent.map(|parent| (entry.zxid, ChildrenChanged, parent));
            [(entry.zxid, *kind, &**path)].into_iter().chain(in_parent)
        })
    })
}

impl Watcher {
    fn advance(&mut self, ledger: &Ledger, through: Zxid) {
        let after = self.position;
        self.position = after.max(through);
        if self.armed.is_empty() || self.restored.is_some() {
            return;
        }
        for (zxid, kind, path) in events(ledger, after, through) {
            let mut hearers = BTreeSet::new();
            self.armed.retain(|(watch, watched)| {
                let fires = watch.is_fired_by(watched, kind, path);
                hearers.extend(fires.then_some(watch.feed()));
                !fires || *watch > Kind::Children
            });
            let tell = |feed| Told { feed, zxid: Some(zxid), kind, path: path.into() };
            self.owed.extend(hearers.into_iter().map(tell));
        }
    }

    pub fn hear(&mut self, ledger: &Ledger, told: &Told) {
        match (told.zxid, &mut self.restored) {
            (None, Some(restored)) => restored.push(told.clone()),
            (zxid, _) => {
                self.advance(ledger, zxid.unwrap_or_default());
                assert_eq!(Some(told), self.owed.pop_front().as_ref(), "invariant 12: wrong event");
            }
        }
    }

    /// Feeds were reset, and go on after `zxid`.
    pub fn skip_to(&mut self, zxid: Zxid) {
        self.position = zxid;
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

    pub fn take_answer(&mut self, ledger: &Ledger, request: &Request<'_>, answer: &Answer) {
        self.advance(ledger, answer.zxid);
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
            (Query::SetWatches(held), _) => return self.restore(ledger, held.since, answer.zxid),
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
                Kind::Feed(_) | Kind::RecursiveFeed(_) => WatchKinds::NONE,
            };
            watched != path || !own.intersects(kinds)
        });
    }

    /// A one-shot watch fires if it missed a change. As in ZooKeeper, one that waits for a znode
    /// misses it if it came and went.
    fn restore(&mut self, ledger: &Ledger, since: Zxid, zxid: Zxid) {
        let mut expected = Vec::new();
        self.armed.retain(|(watch, watched)| {
            let fires = |(_, kind, path)| watch.is_fired_by(watched, kind, path);
            let has_missed = || events(ledger, since, zxid).any(fires);
            let kind = match (watch, ledger.version(watched, zxid)) {
                (Kind::Exist, Some(_)) => Created,
                (Kind::Data | Kind::Children, None) => Deleted,
                (Kind::Data, _) if has_missed() => DataChanged,
                (Kind::Children, _) if has_missed() => ChildrenChanged,
                _ => return true,
            };
            expected.push(Told { feed: None, zxid: None, kind, path: watched.clone() });
            false
        });
        let fired = self.restored.take().unwrap_or_default();
        assert_eq!(fired, expected, "invariant 12: the watches that fired as they were restored");
    }
}
