//! The watches and feeds that this server's clients hold.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use ahash::HashMap;
use triomphe::Arc;

use crate::model::{EventKind, FeedId, WatchKinds, path};
use crate::tree::{Listing, View};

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

const KINDS: [WatchKinds; 4] =
    [WatchKinds::DATA, WatchKinds::CHILDREN, WatchKinds::PERSISTENT, WatchKinds::RECURSIVE];

#[derive(Default)]
pub struct Watches {
    /// A table for each of [`KINDS`], so that a change never visits a watcher it does not concern.
    by_path: [HashMap<Path, BTreeSet<Watcher>>; KINDS.len()],
    by_client: HashMap<ClientId, Held>,
}

#[derive(Default)]
struct Held {
    paths: HashMap<(Path, Option<FeedId>), WatchKinds>,
    feeds: HashMap<FeedId, Path>,
    /// Those under way, with what each counts for.
    listings: HashMap<FeedId, (Listing, usize)>,
    /// The states that it is fetching.
    backups: Vec<(FeedId, View)>,
    weight: usize,
}

/// Each may come to hold a copy of the tree.
const BACKUPS_PER_CLIENT: usize = 4;

/// A long path counts as several, so that a limit on watches is one on memory.
fn weight_of(path: &str) -> usize {
    1 + path.len() / 128
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        self.by_path.iter().all(HashMap::is_empty)
    }

    /// How many clients have watches, on how many paths, and how many pairs of the two there are.
    pub fn counts(&self) -> [usize; 3] {
        let held = || self.by_client.values().map(|held| held.paths.len());
        // The largest table is not gone through: a monitor may ask every few seconds.
        let mut tables = self.by_path.each_ref();
        tables.sort_by_key(|table| std::cmp::Reverse(table.len()));
        let only_in = |index: usize| {
            let is_new = |path: &&Path| !tables[..index].iter().any(|it| it.contains_key(*path));
            tables[index].keys().filter(is_new).count()
        };
        let paths = tables[0].len() + (1..tables.len()).map(only_in).sum::<usize>();
        [held().filter(|&count| count > 0).count(), paths, self.total()]
    }

    /// The last of [`Watches::counts`], without going through any path.
    pub fn total(&self) -> usize {
        self.by_client.values().map(|held| held.paths.len()).sum()
    }

    /// Each client with each path that it watches, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &str)> {
        let all = self.by_client.iter();
        all.flat_map(|(&client, held)| held.paths.keys().map(move |(path, _)| (client, &**path)))
    }

    /// What the paths that `client` watches count for against its limit.
    pub fn weight(&self, client: ClientId) -> usize {
        self.by_client.get(&client).map_or(0, |held| held.weight)
    }

    pub fn kinds(&self, watcher: Watcher, path: &str) -> WatchKinds {
        let held =
            |path| self.by_client.get(&watcher.client)?.paths.get(&(path, watcher.feed)).copied();
        self.known(path).and_then(held).unwrap_or_default()
    }

    /// The copy of `path` that its watchers share.
    fn known(&self, path: &str) -> Option<Path> {
        self.by_path.iter().find_map(|table| table.get_key_value(path)).map(|(key, _)| key.clone())
    }

    fn tables(
        &mut self,
        kinds: WatchKinds,
    ) -> impl Iterator<Item = &mut HashMap<Path, BTreeSet<Watcher>>> {
        let tables = self.by_path.iter_mut().zip(KINDS);
        tables.filter(move |(_, kind)| kinds.intersects(*kind)).map(|(table, _)| table)
    }

    pub fn add(&mut self, watcher: Watcher, path: &str, kinds: WatchKinds) {
        if kinds == WatchKinds::NONE {
            return;
        }
        let path = self.known(path).unwrap_or_else(|| path.into());
        for table in self.tables(kinds) {
            table.entry(path.clone()).or_default().insert(watcher);
        }
        let Held { paths, weight, feeds, .. } = self.by_client.entry(watcher.client).or_default();
        feeds.extend(watcher.feed.map(|feed| (feed, path.clone())));
        let held = paths.entry((path, watcher.feed)).or_insert_with_key(|(path, _)| {
            *weight += weight_of(path);
            WatchKinds::NONE
        });
        *held = *held | kinds;
    }

    pub fn remove(&mut self, watcher: Watcher, path: &str, kinds: WatchKinds) {
        if let Some(path) = self.known(path) {
            self.unlist(watcher, &path, kinds);
            self.release(watcher, path, kinds);
        }
    }

    pub fn remove_feed(&mut self, watcher: Watcher) {
        let held = self.by_client.get_mut(&watcher.client).zip(watcher.feed);
        if let Some(path) = held.and_then(|(held, feed)| held.feeds.remove(&feed)) {
            self.remove(watcher, &path, WatchKinds::ANY);
        }
    }

    /// Keeps a feed's listing until the client asks for more of it.
    pub fn park_listing(&mut self, watcher: Watcher, listing: Listing) {
        let (held, weight) =
            (self.by_client.entry(watcher.client).or_default(), 1 + listing.left() / 8);
        held.weight += weight;
        held.listings.extend(watcher.feed.map(|feed| (feed, (listing, weight))));
    }

    pub fn take_listing(&mut self, watcher: Watcher) -> Option<Listing> {
        let held = self.by_client.get_mut(&watcher.client)?;
        let (listing, weight) = held.listings.remove(&watcher.feed?)?;
        held.weight -= weight;
        Some(listing)
    }

    /// Keeps a backup's state until the client asks for more of it. False if it has too many.
    pub fn park_backup(&mut self, client: ClientId, id: FeedId, view: View) -> bool {
        let backups = &mut self.by_client.entry(client).or_default().backups;
        let has_room = backups.len() < BACKUPS_PER_CLIENT;
        backups.extend(has_room.then_some((id, view)));
        has_room
    }

    pub fn take_backup(&mut self, client: ClientId, id: FeedId) -> Option<View> {
        let backups = &mut self.by_client.get_mut(&client)?.backups;
        let place = backups.iter().position(|(parked, _)| *parked == id)?;
        Some(backups.swap_remove(place).1)
    }

    pub fn remove_client(&mut self, client: ClientId) {
        for ((path, feed), kinds) in
            self.by_client.remove(&client).into_iter().flat_map(|held| held.paths)
        {
            self.unlist(Watcher { client, feed }, &path, kinds);
        }
    }

    /// The half of a removal that concerns `by_path`.
    fn unlist(&mut self, watcher: Watcher, path: &str, kinds: WatchKinds) {
        for table in self.tables(kinds) {
            if table.get_mut(path).is_some_and(|set| set.remove(&watcher) && set.is_empty()) {
                table.remove(path);
            }
        }
    }

    /// The half of a removal that concerns `by_client`.
    fn release(&mut self, watcher: Watcher, path: Path, kinds: WatchKinds) {
        if let Some(Held { paths, weight, .. }) = self.by_client.get_mut(&watcher.client)
            && let Entry::Occupied(mut held) = paths.entry((path, watcher.feed))
        {
            match held.get().without(kinds) {
                WatchKinds::NONE => *weight -= weight_of(&held.remove_entry().0.0),
                left => *held.get_mut() = left,
            }
        }
    }

    /// Replaces `told` by those who hear of `kind` at `path`, and uses up their one-shot watches.
    pub fn trigger(&mut self, kind: EventKind, path: &str, told: &mut Vec<Watcher>) {
        let one_shot = WatchKinds::used_up_by(kind);
        told.clear();
        let mut shared_path = None;
        for table in self.tables(one_shot).filter(|table| !table.is_empty()) {
            if let Some((path, watchers)) = table.remove_entry(path) {
                shared_path = Some(path);
                told.extend(watchers);
            }
        }
        if let Some(path) = shared_path {
            told.iter().for_each(|&watcher| self.release(watcher, path.clone(), one_shot));
        }
        self.add_lasting(path, kind != EventKind::ChildrenChanged, told);
    }

    /// Adds to `told` whoever has a lasting watch on `path`, or one on a tree that it is in.
    pub fn add_lasting(&self, path: &str, includes_trees: bool, told: &mut Vec<Watcher>) {
        let [_, _, persistent, recursive] = &self.by_path;
        told.extend(persistent.get(path).into_iter().flatten());
        if includes_trees && !recursive.is_empty() {
            told.extend(path::lineage(path).filter_map(|above| recursive.get(above)).flatten());
        }
        told.sort_unstable();
        told.dedup();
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
        assert_eq!(watches.weight(WATCHER.client), 0);
        watches.add(WATCHER, &"/long".repeat(100), WatchKinds::ANY);
        assert_eq!(watches.weight(WATCHER.client), 4);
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
