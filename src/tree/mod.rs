//! The replicated state: znodes, sessions and membership. It holds committed transactions only.

mod access;
mod apply;
mod builder;
mod chunk;
mod compare;
mod draft;
mod listing;
mod meta;
mod nodes;
mod overlay;
mod quota;
mod recount;
#[cfg(feature = "sabotage")]
mod sabotage;
mod snapshot;

use std::collections::BTreeSet;

use ahash::{HashMap, HashSet};

use self::access::AclTable;
pub use self::access::{AccessList, SharedAcl};
use self::apply::Store;
pub use self::apply::{Effect, EffectKind, Effects, Stamp};
pub use self::builder::{AclNumber, Builder, GivenZnode};
use self::chunk::Node;
pub use self::compare::{Difference, How, Item, differences};
pub use self::draft::Draft;
pub use self::listing::Listing;
use self::meta::Meta;
pub use self::meta::{Lifetime, Members, SessionRecord};
use self::nodes::{NodeId, Nodes};
use self::quota::Quotas;
use self::recount::Recount;
#[cfg(feature = "sabotage")]
pub use self::sabotage::Sabotage;
pub use self::snapshot::{Loader, SnapshotError, Summary, View};
use crate::digest::{Digest, Hasher};
use crate::model::{
    Acl, Body, DigestSettings, Names, Perms, SessionId, Stat, Transaction, Value, Zxid, path,
};

/// Where clients read the membership.
pub const CONFIG_PATH: &str = "/zookeeper/config";
/// These exist from the start and cannot be deleted.
const BUILT_IN: [&str; 4] = ["/", "/zookeeper", "/zookeeper/quota", CONFIG_PATH];

pub struct Tree {
    zxid: Zxid,
    digest: Digest,
    digest_settings: DigestSettings,
    nodes: Nodes,
    acls: AclTable,
    sessions: HashMap<SessionId, SessionRecord>,
    members: Members,
    ephemerals: HashMap<SessionId, HashSet<NodeId>>,
    /// Childless containers and TTL znodes, by the time after which they go.
    reapable: BTreeSet<(i64, NodeId)>,
    quotas: Quotas,
    #[cfg(feature = "sabotage")]
    drops_next_apply: bool,
}

/// A znode, lent for reading.
#[derive(Clone, Copy)]
pub struct Znode<'a> {
    nodes: &'a Nodes,
    id: NodeId,
    node: Node<'a>,
}

impl Default for Tree {
    /// The tree before the first transaction, with the Stat values that ZooKeeper's has.
    fn default() -> Self {
        let mut tree = Self::bare();
        for (path, num_children) in BUILT_IN.into_iter().zip([1, 2, 0, 0]) {
            let (perms, aversion) =
                if path == CONFIG_PATH { (Perms::READ, -1) } else { (Perms::ALL, 0) };
            let acl = tree.acls.intern(&[Acl::anyone(perms)]);
            let fresh = Meta::created(
                tree.hasher(),
                Stamp::default(),
                Lifetime::Persistent,
                path,
                Some(b""),
                &acl,
            );
            let meta = Meta { num_children, aversion, ..fresh };
            let parent = path::parent(path).and_then(|parent| tree.nodes.find(parent));
            let id = tree.add_node(path, Some(b""), acl, &meta);
            parent.inspect(|&parent| tree.nodes.link(id, parent));
            tree.digest.add(meta.hash());
        }
        tree.digest.add(Recount::new(tree.digest_settings, &tree.members).digest.0);
        tree
    }
}

impl Tree {
    fn bare() -> Self {
        Self {
            zxid: Zxid::ZERO,
            digest: Digest::default(),
            digest_settings: DigestSettings::default(),
            nodes: Nodes::default(),
            acls: AclTable::default(),
            sessions: HashMap::default(),
            members: Members::default(),
            ephemerals: HashMap::default(),
            reapable: BTreeSet::new(),
            quotas: Quotas::default(),
            #[cfg(feature = "sabotage")]
            drops_next_apply: false,
        }
    }

    /// The last transaction applied.
    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    #[inline]
    pub fn digest_settings(&self) -> DigestSettings {
        self.digest_settings
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Roughly the size of a snapshot.
    pub fn size(&self) -> usize {
        self.nodes.content_bytes() + 40 * (self.nodes.len() + self.sessions.len())
    }

    /// The bytes of all paths and data.
    pub fn content_bytes(&self) -> usize {
        self.nodes.content_bytes()
    }

    pub fn ephemeral_count(&self) -> usize {
        self.ephemerals.values().map(|owned| owned.len()).sum()
    }

    pub fn members(&self) -> &Members {
        &self.members
    }

    pub fn session(&self, id: SessionId) -> Option<&SessionRecord> {
        self.sessions.get(&id)
    }

    /// In no particular order.
    pub fn sessions(&self) -> impl Iterator<Item = (SessionId, &SessionRecord)> {
        self.sessions.iter().map(|(&id, record)| (id, record))
    }

    #[inline]
    pub fn get(&self, path: &str) -> Option<Znode<'_>> {
        self.nodes.find(path).map(|id| Znode::new(&self.nodes, id))
    }

    /// In no particular order.
    pub fn ephemerals(&self, session: SessionId) -> impl Iterator<Item = Znode<'_>> {
        self.ephemerals.get(&session).into_iter().flatten().map(|&id| Znode::new(&self.nodes, id))
    }

    /// The containers and TTL znodes that are over by `time`.
    pub fn reapable(&self, time: i64) -> impl Iterator<Item = Znode<'_>> {
        let due = self.reapable.iter().take_while(move |(due, _)| *due < time);
        due.map(|&(_, id)| Znode::new(&self.nodes, id))
    }

    /// Applies a committed transaction and lists what it did. The caller compares the digest before
    /// it lets anyone see the result.
    #[inline]
    pub fn apply<'a>(
        &mut self,
        zxid: Zxid,
        transaction: &'a Transaction<'_>,
        effects: &mut Effects<'a>,
    ) {
        self.zxid = zxid;
        #[cfg(feature = "sabotage")]
        if std::mem::take(&mut self.drops_next_apply) {
            return;
        }
        if let Body::Digests(settings) = transaction.body {
            self.change_digest_settings(settings);
        }
        let stamp = Stamp { zxid, time: transaction.time };
        apply::body(self, stamp, transaction.author, &transaction.body, effects);
        apply::count_write(self, transaction.author);
        self.settle_quotas();
    }

    /// Forgets the listings of children that were kept for readers.
    pub fn drop_listings(&mut self) {
        self.nodes.drop_listings();
    }

    fn add_node(&mut self, path: &str, data: Option<&[u8]>, acl: SharedAcl, meta: &Meta) -> NodeId {
        let id = self.nodes.insert(path, data, acl, meta);
        if let Lifetime::Ephemeral(owner) = meta.lifetime {
            self.ephemerals.entry(owner).or_default().insert(id);
        }
        self.reapable.extend(meta.reap_after().map(|due| (due, id)));
        self.quotas.note_added(id, path, data);
        id
    }
}

impl Store for Tree {
    type Key = NodeId;

    #[inline]
    fn find(&mut self, path: &str) -> Option<NodeId> {
        self.nodes.find(path)
    }

    #[inline]
    fn meta(&self, id: NodeId) -> Meta {
        self.nodes.get(id).meta(self.hasher())
    }

    #[inline]
    fn acl(&self, id: NodeId) -> &SharedAcl {
        self.nodes.get(id).acl()
    }

    #[inline]
    fn set_meta(&mut self, id: NodeId, old: &Meta, new: &Meta) {
        if let Some(due) = old.reap_after() {
            self.reapable.remove(&(due, id));
        }
        self.reapable.extend(new.reap_after().map(|due| (due, id)));
        self.nodes.set_meta(id, new);
    }

    #[inline]
    fn set_data(&mut self, id: NodeId, data: Option<&[u8]>) {
        self.meter(id, -1);
        self.nodes.set_data(id, data);
        self.meter(id, 1);
    }

    fn set_acl(&mut self, id: NodeId, acl: SharedAcl) {
        self.nodes.set_acl(id, acl);
    }

    fn insert(
        &mut self,
        parent: NodeId,
        path: &str,
        data: Option<&[u8]>,
        acl: SharedAcl,
        meta: &Meta,
    ) {
        let id = self.add_node(path, data, acl, meta);
        self.nodes.link(id, parent);
        self.meter(id, 1);
    }

    fn remove(&mut self, parent: NodeId, id: NodeId, meta: &Meta) {
        if let Lifetime::Ephemeral(owner) = meta.lifetime
            && let Some(owned) = self.ephemerals.get_mut(&owner)
        {
            owned.remove(&id);
        }
        if let Some(due) = meta.reap_after() {
            self.reapable.remove(&(due, id));
        }
        self.unmeter(id);
        self.nodes.remove(id, parent);
    }

    fn intern(&mut self, entries: &[Acl]) -> SharedAcl {
        self.acls.intern(entries)
    }

    fn session_mut(&mut self, id: SessionId) -> Option<&mut SessionRecord> {
        self.sessions.get_mut(&id)
    }

    fn insert_session(&mut self, id: SessionId, record: SessionRecord) {
        self.sessions.insert(id, record);
    }

    fn remove_session(&mut self, id: SessionId) -> Option<(SessionRecord, Vec<String>)> {
        let owned = self.ephemerals(id).map(|znode| znode.path().to_owned()).collect();
        self.ephemerals.remove(&id);
        Some((self.sessions.remove(&id)?, owned))
    }

    fn members_mut(&mut self) -> &mut Members {
        &mut self.members
    }

    #[inline]
    fn hasher(&self) -> Hasher {
        Hasher::of(self.digest_settings)
    }

    #[inline]
    fn digest_mut(&mut self) -> &mut Digest {
        &mut self.digest
    }
}

impl<'a> Znode<'a> {
    #[inline]
    fn new(nodes: &'a Nodes, id: NodeId) -> Self {
        Self { nodes, id, node: nodes.get(id) }
    }

    pub fn path(self) -> &'a str {
        self.node.path_text()
    }

    #[inline]
    pub fn data(self) -> Option<&'a [u8]> {
        self.node.data()
    }

    #[inline]
    pub fn value(self) -> Value {
        self.node.value()
    }

    #[inline]
    pub fn stat(self) -> Stat {
        self.node.stat()
    }

    #[inline]
    pub fn acl(self) -> &'a AccessList {
        self.node.acl()
    }

    /// In no particular order.
    pub fn children(self) -> impl ExactSizeIterator<Item = Self> {
        self.nodes.children(self.id).iter().map(move |&id| Self::new(self.nodes, id))
    }

    /// By its place in [`Znode::children`]. A deletion moves the last child into the gap.
    pub fn child(self, place: usize) -> Option<Self> {
        self.nodes.children(self.id).get(place).map(|&id| Self::new(self.nodes, id))
    }

    pub fn child_names(self) -> Names<'a> {
        self.nodes.child_names(self.id)
    }

    /// This znode and all below it, parents first.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|znode| pending.extend(znode.children())))
    }
}
