//! ZooKeeper's znodes and sessions as it stores them, and how its transactions change them.
//!
//! A snapshot is fuzzy: it shows each znode at some moment after its own zxid. Transactions hold
//! results rather than differences, so replaying all of them from that zxid ends in the exact state.
//! On the way a znode may lack its parent or its ACL, which is why this is not a tree yet.

use std::collections::BTreeMap;

use ahash::{HashMap, HashSet, RandomState};
use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};

use super::digest::{Digest, Hashes};
use super::transaction::Change;
use crate::model::{Acl, AclList, Epoch, Perms, SessionId, Zxid, path};
use crate::tree::{CONFIG_PATH, Stamp};

/// What stands in place of a session as the owner of a container.
pub const CONTAINER_OWNER: u64 = 1 << 63;
/// The same for a TTL znode, with its milliseconds in the low 40 bits.
pub const TTL_OWNER: u64 = 0xff << 56;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoredStat {
    pub czxid: Zxid,
    pub mzxid: Zxid,
    pub pzxid: Zxid,
    pub ctime: i64,
    pub mtime: i64,
    pub version: i32,
    /// It counts creations only, unlike the one that clients see.
    pub cversion: i32,
    pub aversion: i32,
    pub owner: u64,
}

/// A place in [`State::acls`].
pub type AclIndex = u32;

pub struct Znode {
    pub data: Option<Box<[u8]>>,
    /// `None` if it was set after the snapshot had listed the ACLs, so that only the log has it.
    pub acl: Option<AclIndex>,
    pub stat: StoredStat,
    content_hashes: Option<Hashes>,
}

impl Znode {
    fn hashes(&self) -> Option<Hashes> {
        self.content_hashes.map(|content| content.with_stat(&self.stat))
    }
}

#[derive(Default)]
pub struct State {
    pub znodes: IndexMap<CompactString, Znode, RandomState>,
    pub acls: IndexSet<AclList, RandomState>,
    /// With their timeouts in milliseconds.
    pub sessions: BTreeMap<SessionId, i32>,
    pub digest: Digest,
    /// The paths of each owner other than 0, be it a session or not.
    owned: HashMap<u64, HashSet<CompactString>>,
}

impl State {
    /// Adds those of a new server's znodes that are missing, as 3.4 has no `/zookeeper/config`.
    pub fn add_built_ins(&mut self) {
        for path in ["/", "/zookeeper", "/zookeeper/quota", CONFIG_PATH] {
            if !self.znodes.contains_key(path) {
                let (perms, aversion) =
                    if path == CONFIG_PATH { (Perms::READ, -1) } else { (Perms::ALL, 0) };
                let acl = self.intern(&[Acl::anyone(perms)]);
                self.put(path, Some(b""), Some(acl), StoredStat { aversion, ..Default::default() });
            }
        }
    }

    pub fn intern(&mut self, entries: &[Acl]) -> AclIndex {
        let known = self.acls.get_index_of(entries);
        known.unwrap_or_else(|| self.acls.insert_full(entries.into()).0) as AclIndex
    }

    /// Adds a znode, or replaces the one at its path and gives false.
    pub fn put(
        &mut self,
        path: &str,
        data: Option<&[u8]>,
        acl: Option<AclIndex>,
        stat: StoredStat,
    ) -> bool {
        let content_hashes = Hashes::of_content(path, data);
        let znode = Znode { data: data.map(Box::from), acl, stat, content_hashes };
        znode.hashes().inspect(|&hashes| self.digest.add(hashes));
        let former = self.znodes.insert(path.into(), znode);
        former.as_ref().inspect(|former| self.forget(path, former));
        if stat.owner != 0 {
            self.owned.entry(stat.owner).or_default().insert(path.into());
        }
        former.is_none()
    }

    /// False if it does not fit the state, which only a fuzzy snapshot excuses.
    pub fn apply(&mut self, stamp: Stamp, change: &Change<'_>) -> bool {
        let Stamp { zxid, time } = stamp;
        match *change {
            Change::Create { path, data, ref acl, owner, parent_cversion } => {
                let has_parent = self.update(path::parent(path).unwrap_or_default(), |parent| {
                    // A parent that has counted this far has seen this creation, or later ones.
                    if parent_cversion > parent.stat.cversion {
                        parent.stat.cversion = parent_cversion;
                        parent.stat.pzxid = parent.stat.pzxid.max(zxid);
                    }
                });
                let born =
                    StoredStat { czxid: zxid, mzxid: zxid, pzxid: zxid, ..Default::default() };
                let stat = StoredStat { ctime: time, mtime: time, owner, ..born };
                let acl = self.intern(acl);
                // Any znode that is there is from later on, and replay will come to it again.
                has_parent && self.put(path, data, Some(acl), stat)
            }
            Change::Delete { path } => self.delete(path, zxid),
            Change::SetData { path, data, version } => self.update(path, |znode| {
                znode.stat = StoredStat { mzxid: zxid, mtime: time, version, ..znode.stat };
                znode.data = data.map(Box::from);
                znode.content_hashes = Hashes::of_content(path, data);
            }),
            Change::SetAcl { path, ref acl, aversion } => {
                let acl = Some(self.intern(acl));
                self.update(path, |znode| (znode.acl, znode.stat.aversion) = (acl, aversion))
            }
            Change::Multi(ref parts) => {
                parts.iter().filter(|part| !self.apply(stamp, part)).count() == 0
            }
            Change::OpenSession { id, timeout_ms } => {
                self.sessions.insert(id, timeout_ms);
                true
            }
            Change::CloseSession { id, ref ephemerals } => {
                ephemerals.iter().for_each(|path| _ = self.delete(path, zxid));
                self.close_session(id, zxid);
                true
            }
            Change::Nothing => true,
        }
    }

    /// Gives the number of ephemerals that went with it.
    pub fn close_session(&mut self, id: SessionId, zxid: Zxid) -> usize {
        self.sessions.remove(&id);
        let ephemerals = self.owned.remove(&id.0).unwrap_or_default();
        ephemerals.iter().filter(|path| self.delete(path, zxid)).count()
    }

    pub fn owners(&self) -> impl Iterator<Item = u64> {
        self.owned.keys().copied()
    }

    /// The latest that a client may have seen. The membership's version can be ahead of the log.
    pub fn latest_epoch(&self) -> Epoch {
        self.znodes.get(CONFIG_PATH).map(|config| config.stat.mzxid.epoch()).unwrap_or_default()
    }

    /// The parent is told even if the snapshot came too late to see the child.
    fn delete(&mut self, path: &str, zxid: Zxid) -> bool {
        let parent = path::parent(path).unwrap_or_default();
        self.update(parent, |parent| parent.stat.pzxid = parent.stat.pzxid.max(zxid));
        self.znodes.swap_remove(path).inspect(|znode| self.forget(path, znode)).is_some()
    }

    fn update(&mut self, path: &str, change: impl FnOnce(&mut Znode)) -> bool {
        let Some(znode) = self.znodes.get_mut(path) else { return false };
        znode.hashes().inspect(|&hashes| self.digest.remove(hashes));
        change(znode);
        znode.hashes().inspect(|&hashes| self.digest.add(hashes));
        true
    }

    fn forget(&mut self, path: &str, znode: &Znode) {
        znode.hashes().inspect(|&hashes| self.digest.remove(hashes));
        if let Some(paths) = self.owned.get_mut(&znode.stat.owner) {
            paths.remove(path);
        }
    }
}
