//! Who is told of which change.

use std::collections::BTreeMap;

use ahash::{HashMap, HashSet};
use triomphe::Arc;

use crate::model::{EventKind, FeedId, WatchKinds, path};

/// One connection, or one session in this process. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub u64);

/// However many of its watches match a change, a watcher hears of it once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Watcher {
    pub client: ClientId,
    /// A feed is told the data and Stat. Without one, these are ZooKeeper's watches.
    pub feed: Option<FeedId>,
}

type Path = Arc<str>;

#[derive(Default)]
pub struct Watches {
    by_path: HashMap<Path, BTreeMap<Watcher, WatchKinds>>,
    by_client: HashMap<ClientId, HashSet<(Path, Option<FeedId>)>>,
    /// Apart from the rest, since each change looks here once for every ancestor.
    recursive: HashMap<Path, Vec<Watcher>>,
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        self.by_path.is_empty()
    }

    /// How many paths `client` watches.
    pub fn count(&self, client: ClientId) -> usize {
        self.by_client.get(&client).map_or(0, HashSet::len)
    }

    pub fn kinds(&self, watcher: Watcher, path: &str) -> WatchKinds {
        self.by_path
            .get(path)
            .and_then(|watchers| watchers.get(&watcher))
            .copied()
            .unwrap_or_default()
    }

    pub fn add(&mut self, watcher: Watcher, path: &str, kinds: WatchKinds) {
        let path = self
            .by_path
            .get_key_value(path)
            .map_or_else(|| path.into(), |(known, _)| known.clone());
        let held = self.by_path.entry(path.clone()).or_default().entry(watcher).or_default();
        let before = std::mem::replace(held, *held | kinds);
        if kinds.without(before).intersects(WatchKinds::RECURSIVE) {
            self.recursive.entry(path.clone()).or_default().push(watcher);
        }
        if before == WatchKinds::NONE {
            self.by_client.entry(watcher.client).or_default().insert((path, watcher.feed));
        }
    }

    pub fn remove(&mut self, watcher: Watcher, path: &str, kinds: WatchKinds) {
        let Some((key, _)) = self.by_path.get_key_value(path) else { return };
        let key = key.clone();
        let Some(watchers) = self.by_path.get_mut(path) else { return };
        let Some(held) = watchers.get_mut(&watcher) else { return };
        let before = std::mem::replace(held, held.without(kinds));
        if *held == WatchKinds::NONE {
            watchers.remove(&watcher);
            if watchers.is_empty() {
                self.by_path.remove(path);
            }
            if let Some(paths) = self.by_client.get_mut(&watcher.client) {
                paths.remove(&(key, watcher.feed));
            }
        }
        if before.intersects(WatchKinds::RECURSIVE)
            && kinds.intersects(WatchKinds::RECURSIVE)
            && let Some(watchers) = self.recursive.get_mut(path)
        {
            watchers.retain(|&other| other != watcher);
            if watchers.is_empty() {
                self.recursive.remove(path);
            }
        }
    }

    pub fn remove_client(&mut self, client: ClientId) {
        for (path, feed) in self.by_client.remove(&client).into_iter().flatten() {
            self.remove(Watcher { client, feed }, &path, WatchKinds::ANY);
        }
    }

    /// Replaces `told` by those who hear of `kind` at `path`, and uses up their one-shot watches.
    pub fn trigger(&mut self, kind: EventKind, path: &str, told: &mut Vec<Watcher>) {
        let one_shot = match kind {
            EventKind::Created | EventKind::DataChanged => WatchKinds::DATA,
            EventKind::Deleted => WatchKinds::DATA | WatchKinds::CHILDREN,
            EventKind::ChildrenChanged => WatchKinds::CHILDREN,
        };
        told.clear();
        let mut used_up = Vec::new();
        for (&watcher, held) in self.by_path.get(path).into_iter().flatten() {
            if held.intersects(one_shot | WatchKinds::PERSISTENT) {
                told.push(watcher);
            }
            if held.intersects(one_shot) {
                used_up.push(watcher);
            }
        }
        used_up.into_iter().for_each(|watcher| self.remove(watcher, path, one_shot));
        if kind != EventKind::ChildrenChanged && !self.recursive.is_empty() {
            told.extend(
                path::lineage(path).filter_map(|above| self.recursive.get(above)).flatten(),
            );
            told.sort_unstable();
            told.dedup();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WATCHER: Watcher = Watcher { client: ClientId(1), feed: None };

    fn hears(watches: &mut Watches, kind: EventKind, path: &str) -> usize {
        let mut told = Vec::new();
        watches.trigger(kind, path, &mut told);
        told.len()
    }

    #[test]
    fn a_one_shot_watch_fires_once_for_its_own_kind() {
        let mut watches = Watches::default();
        watches.add(WATCHER, "/a", WatchKinds::DATA | WatchKinds::CHILDREN);
        assert_eq!(hears(&mut watches, EventKind::DataChanged, "/a/b"), 0);
        assert_eq!(hears(&mut watches, EventKind::DataChanged, "/a"), 1);
        assert_eq!(hears(&mut watches, EventKind::DataChanged, "/a"), 0);
        assert_eq!(hears(&mut watches, EventKind::Deleted, "/a"), 1);
        assert!(watches.is_empty());
        assert_eq!(watches.count(WATCHER.client), 0);
    }

    #[test]
    fn kinds_on_one_path_are_independent_and_heard_once() {
        let mut watches = Watches::default();
        watches.add(WATCHER, "/a", WatchKinds::ANY);
        watches.add(WATCHER, "/", WatchKinds::RECURSIVE);
        assert_eq!(hears(&mut watches, EventKind::Deleted, "/a"), 1);
        watches.remove(WATCHER, "/", WatchKinds::RECURSIVE);
        watches.remove(WATCHER, "/a", WatchKinds::PERSISTENT);
        assert_eq!(hears(&mut watches, EventKind::ChildrenChanged, "/a"), 0);
        assert_eq!(hears(&mut watches, EventKind::Created, "/a/b/c"), 1);
        watches.remove_client(WATCHER.client);
        assert_eq!(hears(&mut watches, EventKind::Created, "/a/b/c"), 0);
        assert!(watches.is_empty());
    }
}
