//! The ZooKeeper watches that a session holds: who hears of an event, and what a new connection
//! must be told. The server has one watch of each kind on a path, however many share it here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::event::{Event, EventKind};
use super::outlet::{Outlet, Parcel};
use crate::model::{self, Error, ErrorCode, FeedId, SetWatches, WatchKinds, Zxid, path};

/// A request to restore watches is closed at this size, or short of the server's limit.
const RESTORE_BYTES: usize = 64 << 10;
/// What one takes on the wire beyond its paths, and each path beyond its bytes.
const HEAD_BYTES: usize = 36;
const LENGTH_BYTES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// The server has yet to answer.
    Asked,
    Armed,
    /// Armed on a znode that is not there.
    Absent,
}

struct Entry {
    kind: WatchKinds,
    standing: Standing,
    outlet: Outlet,
    /// A `Missed` has yet to be delivered, and covers whatever is dropped until then.
    is_missing: Arc<AtomicBool>,
}

impl Entry {
    fn hear(&self, watched: &str, event: Event) {
        if self.is_missing.load(Ordering::Acquire) {
            return;
        }
        if self.outlet.has_room() {
            self.outlet.send(Parcel::Event(event));
        } else {
            let is_missing = self.is_missing.clone();
            is_missing.store(true, Ordering::Release);
            self.outlet.send(Parcel::Reached(Box::new(move || {
                is_missing.store(false, Ordering::Release)
            })));
            self.outlet.send(missed(watched));
        }
    }
}

#[derive(Default)]
pub(super) struct Armed {
    by_path: BTreeMap<String, BTreeMap<FeedId, Entry>>,
    /// The watches have heard of all up to here, unless they are restored already.
    since: Zxid,
    /// How many requests to restore them are unanswered, or were lost.
    unrestored: usize,
}

const LASTING: WatchKinds = WatchKinds(WatchKinds::PERSISTENT.0 | WatchKinds::RECURSIVE.0);

impl Armed {
    pub fn add(&mut self, id: FeedId, path: &str, kind: WatchKinds, outlet: Outlet) {
        let entry = Entry { kind, standing: Standing::Asked, outlet, is_missing: Arc::default() };
        self.by_path.entry(path.to_owned()).or_default().insert(id, entry);
    }

    pub fn confirm(&mut self, id: FeedId, path: &str, standing: Standing) {
        if let Some(entry) = self.by_path.get_mut(path).and_then(|entries| entries.get_mut(&id)) {
            entry.standing = standing;
        }
    }

    /// Gives the kind of watch that the server need no longer keep on `path`, if there is one.
    pub fn remove(&mut self, id: FeedId, path: &str) -> Option<WatchKinds> {
        let entries = self.by_path.get_mut(path)?;
        let kind = entries.remove(&id)?.kind;
        let is_shared = entries.values().any(|entry| entry.kind == kind);
        if entries.is_empty() {
            self.by_path.remove(path);
            // Before 3.9, Apache ZooKeeper removes a persistent watch only by this name.
            return Some(WatchKinds::ANY);
        }
        (!is_shared).then_some(kind)
    }

    pub fn trigger(&mut self, zxid: Option<Zxid>, kind: model::EventKind, path: &str) {
        let one_shot = WatchKinds::used_up_by(kind);
        let in_trees = match kind {
            model::EventKind::ChildrenChanged => WatchKinds::NONE,
            _ => WatchKinds::RECURSIVE,
        };
        let here = one_shot | WatchKinds::PERSISTENT | in_trees;
        for (height, watched) in path::lineage(path).enumerate() {
            let Some(entries) = self.by_path.get_mut(watched) else { continue };
            let hearing = if height == 0 { here } else { in_trees };
            entries.retain(|_, entry| {
                if entry.standing == Standing::Asked || !entry.kind.intersects(hearing) {
                    return true;
                }
                let event = Event::of_watch(kind, path, zxid);
                if entry.kind.intersects(LASTING) {
                    entry.hear(watched, event);
                    return true;
                }
                entry.outlet.send(Parcel::Event(event));
                entry.outlet.end(watched, ErrorCode::Closed.into());
                false
            });
            if entries.is_empty() {
                self.by_path.remove(watched);
            }
        }
    }

    pub fn interrupt(&mut self, seen: Zxid) {
        if self.unrestored == 0 {
            self.since = seen;
        }
    }

    /// What a new connection must be told first. Report each answer to [`Armed::note_restored`].
    pub fn restore(&mut self, limit: usize, chroot_bytes: usize) -> Vec<SetWatches> {
        let (mut requests, mut size) = (Vec::new(), RESTORE_BYTES);
        for (path, entries) in &self.by_path {
            for entry in entries.values().filter(|entry| entry.standing != Standing::Asked) {
                let more = LENGTH_BYTES + chroot_bytes + path.len();
                if size + more > RESTORE_BYTES.min(limit) {
                    requests.push(SetWatches { since: self.since, ..SetWatches::default() });
                    size = HEAD_BYTES;
                }
                let Some(held) = requests.last_mut() else { continue };
                let paths = match (entry.kind, entry.standing) {
                    (WatchKinds::DATA, Standing::Absent) => &mut held.exist,
                    (WatchKinds::DATA, _) => &mut held.data,
                    (WatchKinds::CHILDREN, _) => &mut held.children,
                    (WatchKinds::PERSISTENT, _) => &mut held.persistent,
                    _ => &mut held.recursive,
                };
                if paths.last() != Some(path) {
                    paths.push(path.clone());
                    size += more;
                }
                // Whatever the callback reads then is read after the watch is back.
                if entry.kind.intersects(LASTING) {
                    entry.outlet.send(missed(path));
                }
            }
        }
        self.unrestored = requests.len();
        requests
    }

    pub fn note_restored(&mut self) {
        self.unrestored = self.unrestored.saturating_sub(1);
    }

    pub fn end_all(&mut self, why: &Error) {
        for (path, entries) in std::mem::take(&mut self.by_path) {
            entries.values().for_each(|entry| entry.outlet.end(&path, why.clone()));
        }
        self.unrestored = 0;
    }
}

fn missed(path: &str) -> Parcel {
    Parcel::Event(Event::bare(EventKind::Missed, path, Zxid::ZERO))
}
