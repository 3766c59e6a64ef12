//! How znodes lie in memory: 80 bytes each in copy-on-write chunks, plus one allocation for path
//! and data. A snapshot holds on to the chunks, and a write copies only the one it touches.

use ahash::{HashMap, RandomState};
use hashbrown::HashTable;
use once_cell::sync::OnceCell;
use triomphe::Arc;

use super::access::SharedAcl;
use super::meta::{Lifetime, Meta};
use crate::digest::Hasher;
use crate::model::{Names, Stat, Value, Zxid};

const CHUNK_NODES: usize = 128;
/// The index is split so that growing it never pauses the server for long.
const INDEX_SHARDS: usize = 256;
/// In `path_length`, marks data that is null rather than empty.
const NULL_DATA: u32 = 1 << 31;

pub(super) type NodeId = u32;
pub(super) type Chunk = Arc<[Option<Node>; CHUNK_NODES]>;

#[derive(Clone)]
pub(super) struct Node {
    /// The path, then the data.
    content: Arc<[u8]>,
    path_length: u32,
    version: i32,
    czxid: Zxid,
    mzxid: Zxid,
    ctime: i64,
    mtime: i64,
    content_hash: u64,
    acl: SharedAcl,
    rare: Option<Box<Rare>>,
}

/// What a persistent leaf with its first ACL has no need of.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Rare {
    pzxid: Zxid,
    aversion: i32,
    children_created: i32,
    num_children: i32,
    lifetime: Lifetime,
}

impl Node {
    #[inline]
    pub fn path(&self) -> &[u8] {
        &self.content[..(self.path_length & !NULL_DATA) as usize]
    }

    pub fn path_text(&self) -> &str {
        // Only corrupted memory could fail this, and the digest is there to notice that.
        str::from_utf8(self.path()).unwrap_or_default()
    }

    #[inline]
    pub fn stat(&self) -> Stat {
        self.meta(Hasher::Off).stat(self.data())
    }

    #[inline]
    pub fn data(&self) -> Option<&[u8]> {
        self.content.get(self.path_length as usize..)
    }

    #[inline]
    pub fn value(&self) -> Value {
        Value::tail_of(self.content.clone(), self.path_length as usize)
    }

    #[inline]
    pub fn acl(&self) -> &SharedAcl {
        &self.acl
    }

    pub fn set_acl(&mut self, acl: SharedAcl) {
        self.acl = acl;
    }

    #[inline]
    fn usual(&self) -> Rare {
        Rare {
            pzxid: self.czxid,
            aversion: 0,
            children_created: 0,
            num_children: 0,
            lifetime: Lifetime::Persistent,
        }
    }

    #[inline]
    pub fn meta(&self, hasher: Hasher) -> Meta {
        let Rare { pzxid, aversion, children_created, num_children, lifetime } =
            self.rare.as_deref().copied().unwrap_or_else(|| self.usual());
        let Self { czxid, mzxid, ctime, mtime, version, content_hash, .. } = *self;
        let acl_hash = self.acl.hash(hasher);
        Meta {
            czxid,
            mzxid,
            pzxid,
            ctime,
            mtime,
            version,
            aversion,
            children_created,
            num_children,
            lifetime,
            hasher,
            content_hash,
            acl_hash,
        }
    }

    #[inline]
    pub fn set_meta(&mut self, meta: &Meta) {
        let Meta { pzxid, aversion, children_created, num_children, lifetime, .. } = *meta;
        (self.mzxid, self.mtime, self.version) = (meta.mzxid, meta.mtime, meta.version);
        self.content_hash = meta.content_hash;
        let (rare, usual) =
            (Rare { pzxid, aversion, children_created, num_children, lifetime }, self.usual());
        match &mut self.rare {
            Some(stored) => **stored = rare,
            None if rare == usual => {}
            None => self.rare = Some(Box::new(rare)),
        }
    }
}

fn join(path: &[u8], data: Option<&[u8]>) -> (Arc<[u8]>, u32) {
    let bytes = data.unwrap_or_default();
    let mut content: Arc<[u8]> = std::iter::repeat_n(0, path.len() + bytes.len()).collect();
    let (head, tail) = Arc::get_mut(&mut content).expect("just made").split_at_mut(path.len());
    head.copy_from_slice(path);
    tail.copy_from_slice(bytes);
    (content, path.len() as u32 | if data.is_none() { NULL_DATA } else { 0 })
}

#[derive(Default)]
struct Children {
    ids: Vec<NodeId>,
    /// Made by the first reader after a change.
    names: OnceCell<Names<'static>>,
}

pub(super) struct Nodes {
    chunks: Vec<Chunk>,
    free: Vec<NodeId>,
    index: Box<[HashTable<NodeId>; INDEX_SHARDS]>,
    /// Randomly keyed, since clients choose the paths.
    hasher: RandomState,
    children: HashMap<NodeId, Children>,
    /// Where each znode is in its parent's list.
    positions: Vec<u32>,
    content_bytes: usize,
}

impl Default for Nodes {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            free: Vec::new(),
            index: Box::new(std::array::from_fn(|_| HashTable::new())),
            hasher: RandomState::new(),
            children: HashMap::default(),
            positions: Vec::new(),
            content_bytes: 0,
        }
    }
}

#[inline]
pub(super) fn chunk_of(id: NodeId) -> usize {
    id as usize / CHUNK_NODES
}

#[inline]
pub(super) fn node_of(chunk: &Chunk, id: NodeId) -> &Node {
    chunk[id as usize % CHUNK_NODES].as_ref().expect("ids in use name znodes")
}

#[inline]
fn node_in(chunks: &[Chunk], id: NodeId) -> &Node {
    node_of(&chunks[chunk_of(id)], id)
}

/// The table itself uses the lowest bits and the highest seven.
#[inline]
fn shard(hash: u64) -> usize {
    (hash >> 48) as usize % INDEX_SHARDS
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.positions.len() - self.free.len()
    }

    pub fn content_bytes(&self) -> usize {
        self.content_bytes
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// Makes room in an empty index.
    pub fn reserve(&mut self, count: usize) {
        let per_shard = count / INDEX_SHARDS;
        self.index.fill_with(|| HashTable::with_capacity(per_shard + per_shard / 16));
    }

    #[inline]
    pub fn find(&self, path: &str) -> Option<NodeId> {
        let hash = self.hasher.hash_one(path.as_bytes());
        self.index[shard(hash)].find(hash, |&id| self.get(id).path() == path.as_bytes()).copied()
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> &Node {
        node_in(&self.chunks, id)
    }

    #[inline]
    fn slot(&mut self, id: NodeId) -> &mut Option<Node> {
        &mut Arc::make_mut(&mut self.chunks[id as usize / CHUNK_NODES])[id as usize % CHUNK_NODES]
    }

    #[inline]
    pub fn get_mut(&mut self, id: NodeId) -> &mut Node {
        self.slot(id).as_mut().expect("ids in use name znodes")
    }

    pub fn for_each_mut(&mut self, change: impl FnMut(&mut Node)) {
        self.chunks.iter_mut().flat_map(Arc::make_mut).flatten().for_each(change);
    }

    pub fn children(&self, id: NodeId) -> &[NodeId] {
        self.children.get(&id).map_or(&[], |children| &children.ids)
    }

    pub fn drop_listings(&mut self) {
        self.children.values_mut().for_each(|children| drop(children.names.take()));
    }

    pub fn child_names(&self, id: NodeId) -> Names<'_> {
        let Some(Children { ids, names }) = self.children.get(&id) else { return Names::default() };
        let parent = self.get(id).path();
        let start = if parent == b"/" { 1 } else { parent.len() + 1 };
        names
            .get_or_init(|| ids.iter().map(|&child| &self.get(child).path()[start..]).collect())
            .borrowed()
    }

    #[inline]
    pub fn set_data(&mut self, id: NodeId, data: Option<&[u8]>) {
        let node = self.get_mut(id);
        let old_size = node.content.len();
        let room = Arc::get_mut(&mut node.content)
            .and_then(|content| content.get_mut(node.path_length as usize..));
        match (room, data) {
            (Some(room), Some(data)) if room.len() == data.len() => room.copy_from_slice(data),
            _ => {
                (node.content, node.path_length) = join(node.path(), data);
                let new_size = node.content.len();
                self.content_bytes = self.content_bytes + new_size - old_size;
            }
        }
    }

    /// Adds a znode that is not there yet. It has no parent until [`Nodes::link`].
    pub fn insert(
        &mut self,
        path: &str,
        data: Option<&[u8]>,
        acl: SharedAcl,
        meta: &Meta,
    ) -> NodeId {
        let id = self.free.pop().unwrap_or_else(|| {
            if self.positions.len().is_multiple_of(CHUNK_NODES) {
                self.chunks.push(Arc::new([const { None }; CHUNK_NODES]));
            }
            self.positions.push(0);
            NodeId::try_from(self.positions.len() - 1).expect("memory runs out before ids do")
        });
        let (content, path_length) = join(path.as_bytes(), data);
        self.content_bytes += content.len();
        let Meta { czxid, mzxid, ctime, mtime, version, content_hash, .. } = *meta;
        let node = Node {
            content,
            path_length,
            version,
            czxid,
            mzxid,
            ctime,
            mtime,
            content_hash,
            acl,
            rare: None,
        };
        self.slot(id).insert(node).set_meta(meta);
        let hash = self.hasher.hash_one(path.as_bytes());
        let rehash = |&id: &NodeId| self.hasher.hash_one(node_in(&self.chunks, id).path());
        self.index[shard(hash)].insert_unique(hash, id, rehash);
        id
    }

    pub fn link(&mut self, id: NodeId, parent: NodeId) {
        let Children { ids: siblings, names } = self.children.entry(parent).or_default();
        names.take();
        self.positions[id as usize] = siblings.len() as u32;
        siblings.push(id);
    }

    pub fn remove(&mut self, id: NodeId, parent: NodeId) {
        let node = self.slot(id).take().expect("ids in use name znodes");
        self.content_bytes -= node.content.len();
        self.free.push(id);
        let hash = self.hasher.hash_one(node.path());
        if let Ok(entry) = self.index[shard(hash)].find_entry(hash, |&other| other == id) {
            entry.remove();
        }
        let Children { ids: siblings, names } =
            self.children.get_mut(&parent).expect("a child is in its parent's list");
        names.take();
        let position = self.positions[id as usize];
        siblings.swap_remove(position as usize);
        if let Some(&moved) = siblings.get(position as usize) {
            self.positions[moved as usize] = position;
        } else if siblings.is_empty() {
            self.children.remove(&parent);
        }
    }
}

const _: () = assert!(size_of::<Option<Node>>() <= 80);
