//! The state as it will be once every proposal has committed: the tree, and on top of it the znodes
//! that proposals have touched. It holds no data, only hashes of it.
//!
//! Entries live in two generations. One that matches the tree is harmless, so nothing is removed
//! singly: the older generation is dropped whole once the tree has caught up with it.

use std::ops::Range;

use ahash::{HashMap, RandomState};
use hashbrown::HashTable;

use super::Tree;
use super::access::{AclTable, SharedAcl};
use super::apply::Store;
use super::meta::{Lifetime, Members, Meta, SessionRecord};
use crate::digest::{Digest, Hasher};
use crate::model::{Acl, DigestMode, SessionId, Zxid};

/// Room for this many entries is kept when a generation is reused.
const KEPT_ENTRIES: usize = 4096;

#[derive(Clone)]
struct Outline {
    meta: Meta,
    acl: SharedAcl,
    data_length: usize,
}

/// `None` where there is no such znode.
type Pending = Option<Outline>;

struct Entry {
    hash: u64,
    path: Range<usize>,
    znode: Pending,
}

#[derive(Default)]
struct Generation {
    paths: String,
    entries: Vec<Entry>,
    index: HashTable<usize>,
    /// The entries that each session created as ephemerals; some may have changed hands since.
    ephemerals: HashMap<SessionId, Vec<usize>>,
}

impl Generation {
    #[inline]
    fn path(&self, entry: usize) -> &str {
        &self.paths[self.entries[entry].path.clone()]
    }

    #[inline]
    fn find(&self, hash: u64, path: &str) -> Option<usize> {
        self.index.find(hash, |&entry| self.path(entry) == path).copied()
    }

    #[inline]
    fn insert(&mut self, hash: u64, path: &str, znode: Pending) -> usize {
        let (entry, start) = (self.entries.len(), self.paths.len());
        self.paths.push_str(path);
        self.entries.push(Entry { hash, path: start..self.paths.len(), znode });
        self.index.insert_unique(hash, entry, |&entry| self.entries[entry].hash);
        entry
    }

    fn clear(&mut self) {
        if self.entries.capacity() > KEPT_ENTRIES || self.paths.capacity() > 256 * KEPT_ENTRIES {
            *self = Self::default();
        }
        self.paths.clear();
        self.entries.clear();
        self.index.clear();
        self.ephemerals.clear();
    }
}

pub(super) struct Overlay {
    newer: Generation,
    older: Generation,
    /// The last proposal that can have touched the older generation.
    older_through: Zxid,
    path_hasher: RandomState,
    /// Off unless digests are predicted.
    hasher: Hasher,
    acls: AclTable,
    pub sessions: HashMap<SessionId, SessionRecord>,
    pub members: Members,
    pub digest: Digest,
    /// While a multi is tried: the digest before it, and the former value of each entry changed.
    undo: Option<(Digest, Vec<(usize, Pending)>)>,
}

impl Overlay {
    pub fn new(tree: &Tree) -> Self {
        let predicts = tree.digest_settings.mode == DigestMode::Realtime;
        Self {
            newer: Generation::default(),
            older: Generation::default(),
            older_through: Zxid::ZERO,
            path_hasher: RandomState::new(),
            hasher: if predicts { Store::hasher(tree) } else { Hasher::Off },
            acls: AclTable::default(),
            sessions: tree.sessions.clone(),
            members: tree.members.clone(),
            digest: if predicts { tree.digest } else { Digest::default() },
            undo: None,
        }
    }

    pub fn retire(&mut self, applied: Zxid, proposed: Zxid) {
        if applied >= self.older_through {
            self.older.clear();
            std::mem::swap(&mut self.older, &mut self.newer);
            self.older_through = proposed;
        }
    }

    pub fn begin_trial(&mut self) {
        self.undo = Some((self.digest, Vec::new()));
    }

    pub fn end_trial(&mut self, keep: bool) {
        if let Some((digest, changes)) = self.undo.take().filter(|_| !keep) {
            self.digest = digest;
            changes
                .into_iter()
                .rev()
                .for_each(|(entry, former)| self.newer.entries[entry].znode = former);
        }
    }

    #[inline]
    fn change(&mut self, entry: usize) -> &mut Pending {
        let znode = &mut self.newer.entries[entry].znode;
        if let Some((_, changes)) = &mut self.undo {
            changes.push((entry, znode.clone()));
        }
        znode
    }
}

/// The overlay together with the tree beneath it.
pub(super) struct Future<'a> {
    pub overlay: &'a mut Overlay,
    pub tree: &'a Tree,
}

impl Future<'_> {
    /// The entry for `path` in the newer generation, copied there if need be.
    #[inline]
    fn entry(&mut self, path: &str) -> usize {
        let Overlay { newer, older, path_hasher, hasher, .. } = self.overlay;
        let hash = path_hasher.hash_one(path);
        newer.find(hash, path).unwrap_or_else(|| {
            let znode = match older.find(hash, path) {
                Some(entry) => older.entries[entry].znode.clone(),
                None => self.tree.get(path).map(|znode| Outline {
                    meta: znode.node.meta(*hasher),
                    acl: znode.node.acl().clone(),
                    data_length: length_of(znode.data()),
                }),
            };
            newer.insert(hash, path, znode)
        })
    }

    #[inline]
    fn znode(&self, entry: usize) -> &Outline {
        self.overlay.newer.entries[entry].znode.as_ref().expect("keys name znodes that exist")
    }

    #[inline]
    pub fn data_length(&self, entry: usize) -> usize {
        self.znode(entry).data_length
    }
}

#[inline]
pub(super) fn length_of(data: Option<&[u8]>) -> usize {
    data.map_or(0, <[u8]>::len)
}

impl Store for Future<'_> {
    type Key = usize;

    #[inline]
    fn find(&mut self, path: &str) -> Option<usize> {
        let entry = self.entry(path);
        self.overlay.newer.entries[entry].znode.is_some().then_some(entry)
    }

    #[inline]
    fn meta(&self, entry: usize) -> Meta {
        self.znode(entry).meta
    }

    #[inline]
    fn acl(&self, entry: usize) -> &SharedAcl {
        &self.znode(entry).acl
    }

    #[inline]
    fn set_meta(&mut self, entry: usize, _: &Meta, new: &Meta) {
        if let Some(Outline { meta, .. }) = self.overlay.change(entry) {
            *meta = *new;
        }
    }

    #[inline]
    fn set_data(&mut self, entry: usize, data: Option<&[u8]>) {
        if let Some(Outline { data_length, .. }) = self.overlay.change(entry) {
            *data_length = length_of(data);
        }
    }

    fn set_acl(&mut self, entry: usize, new: SharedAcl) {
        if let Some(Outline { acl, .. }) = self.overlay.change(entry) {
            *acl = new;
        }
    }

    fn insert(&mut self, _: usize, path: &str, data: Option<&[u8]>, acl: SharedAcl, meta: &Meta) {
        let entry = self.entry(path);
        *self.overlay.change(entry) =
            Some(Outline { meta: *meta, acl, data_length: length_of(data) });
        if let Lifetime::Ephemeral(owner) = meta.lifetime {
            self.overlay.newer.ephemerals.entry(owner).or_default().push(entry);
        }
    }

    fn remove(&mut self, _: usize, entry: usize, _: &Meta) {
        *self.overlay.change(entry) = None;
    }

    fn intern(&mut self, entries: &[Acl]) -> SharedAcl {
        self.overlay.acls.intern(entries)
    }

    #[inline]
    fn session_mut(&mut self, id: SessionId) -> Option<&mut SessionRecord> {
        self.overlay.sessions.get_mut(&id)
    }

    fn insert_session(&mut self, id: SessionId, record: SessionRecord) {
        self.overlay.sessions.insert(id, record);
    }

    fn remove_session(&mut self, id: SessionId) -> Option<(SessionRecord, Vec<String>)> {
        let record = self.overlay.sessions.remove(&id)?;
        let mut paths: Vec<_> =
            self.tree.ephemerals(id).map(|znode| znode.path().to_owned()).collect();
        for generation in [&self.overlay.older, &self.overlay.newer] {
            let entries = generation.ephemerals.get(&id).into_iter().flatten();
            paths.extend(entries.map(|&entry| generation.path(entry).to_owned()));
        }
        // A path listed twice is gone by its second deletion, which then does nothing.
        paths.retain(|path| {
            self.find(path)
                .is_some_and(|entry| self.meta(entry).lifetime == Lifetime::Ephemeral(id))
        });
        Some((record, paths))
    }

    fn members_mut(&mut self) -> &mut Members {
        &mut self.overlay.members
    }

    #[inline]
    fn hasher(&self) -> Hasher {
        self.overlay.hasher
    }

    #[inline]
    fn digest_mut(&mut self) -> &mut Digest {
        &mut self.overlay.digest
    }
}
