//! All the znodes, by path and by parent. A snapshot holds on to their chunks, and a write copies
//! only the one it touches.

use ahash::{HashMap, RandomState};
use hashbrown::HashTable;
use once_cell::sync::OnceCell;
use triomphe::Arc;

use super::access::SharedAcl;
use super::chunk::{CHUNK_NODES, Chunk, Node};
use super::meta::Meta;
use crate::model::Names;

/// The index is split so that growing it never pauses the server for long.
const INDEX_SHARDS: usize = 256;

pub(super) type NodeId = u32;

#[derive(Default)]
struct Children {
    ids: Vec<NodeId>,
    /// Made by the first reader after a change.
    names: OnceCell<Names<'static>>,
}

pub(super) struct Nodes {
    chunks: Vec<Arc<Chunk>>,
    /// What takes the place of those that deletions have emptied, but for the latest of them.
    empty_chunk: Arc<Chunk>,
    last_emptied: usize,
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
            empty_chunk: Arc::new(Chunk::new(0)),
            last_emptied: 0,
            free: Vec::new(),
            index: Box::new(std::array::from_fn(|_| HashTable::new())),
            hasher: RandomState::new(),
            children: HashMap::default(),
            positions: Vec::new(),
            content_bytes: 0,
        }
    }
}

/// Its chunk, and its place there.
#[inline]
pub(super) fn locate(id: NodeId) -> (usize, usize) {
    (id as usize / CHUNK_NODES, id as usize % CHUNK_NODES)
}

#[inline]
fn node_in(chunks: &[Arc<Chunk>], id: NodeId) -> Node<'_> {
    let (chunk, place) = locate(id);
    chunks[chunk].node(place)
}

/// The table itself uses the lowest bits and the highest seven.
#[inline]
fn shard(hash: u64) -> usize {
    (hash >> 48) as usize % INDEX_SHARDS
}

/// Whether a collection has so much room to spare that it should give half of it back.
fn is_sparse(length: usize, capacity: usize) -> bool {
    capacity > 64 && length < capacity / 8
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.positions.len() - self.free.len()
    }

    pub fn content_bytes(&self) -> usize {
        self.content_bytes
    }

    pub fn chunks(&self) -> &[Arc<Chunk>] {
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
    pub fn get(&self, id: NodeId) -> Node<'_> {
        node_in(&self.chunks, id)
    }

    #[inline]
    fn locate_mut(&mut self, id: NodeId) -> (&mut Chunk, usize) {
        let (chunk, place) = locate(id);
        (Arc::make_mut(&mut self.chunks[chunk]), place)
    }

    #[inline]
    pub fn set_meta(&mut self, id: NodeId, meta: &Meta) {
        let (chunk, place) = self.locate_mut(id);
        chunk.set_meta(place, meta);
    }

    pub fn set_acl(&mut self, id: NodeId, acl: SharedAcl) {
        let (chunk, place) = self.locate_mut(id);
        chunk.set_acl(place, acl);
    }

    pub fn set_each_meta(&mut self, mut meta_of: impl FnMut(Node<'_>) -> Meta) {
        for chunk in &mut self.chunks {
            for place in 0..CHUNK_NODES {
                if let Some(meta) = chunk.get(place).map(&mut meta_of) {
                    Arc::make_mut(chunk).set_meta(place, &meta);
                }
            }
        }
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
        let (chunk, place) = self.locate_mut(id);
        let old_size = chunk.node(place).data().map_or(0, <[u8]>::len);
        chunk.set_data(place, data);
        self.content_bytes = self.content_bytes + data.map_or(0, <[u8]>::len) - old_size;
    }

    /// Adds a znode that is not there yet. It has no parent until [`Nodes::link`].
    pub fn insert(
        &mut self,
        path: &str,
        data: Option<&[u8]>,
        acl: SharedAcl,
        meta: &Meta,
    ) -> NodeId {
        let size = path.len() + data.map_or(0, <[u8]>::len);
        let id = self.free.pop().unwrap_or_else(|| {
            if self.positions.len().is_multiple_of(CHUNK_NODES) {
                self.chunks.last_mut().and_then(Arc::get_mut).into_iter().for_each(Chunk::trim);
                self.chunks.push(Arc::new(Chunk::new(size)));
            }
            self.positions.push(0);
            NodeId::try_from(self.positions.len() - 1).expect("memory runs out before ids do")
        });
        self.content_bytes += size;
        let (chunk, place) = self.locate_mut(id);
        chunk.insert(place, path.as_bytes(), data, acl, meta);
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
        let hash = self.hasher.hash_one(self.get(id).path());
        self.content_bytes -= self.get(id).size();
        self.free.push(id);
        let index = &mut self.index[shard(hash)];
        if let Ok(entry) = index.find_entry(hash, |&other| other == id) {
            entry.remove();
        }
        if is_sparse(index.len(), index.capacity()) {
            let rehash = |&id: &NodeId| self.hasher.hash_one(node_in(&self.chunks, id).path());
            index.shrink_to(2 * index.len(), rehash);
        }
        let (chunk, place) = self.locate_mut(id);
        chunk.remove(place);
        if chunk.is_empty() {
            self.note_emptied(locate(id).0);
        }
        self.unlink(id, parent);
    }

    /// The latest is kept, so that one znode that comes and goes costs no chunk each time.
    fn note_emptied(&mut self, chunk: usize) {
        let former = std::mem::replace(&mut self.last_emptied, chunk);
        if former != chunk && self.chunks[former].is_empty() {
            self.chunks[former] = self.empty_chunk.clone();
        }
    }

    fn unlink(&mut self, id: NodeId, parent: NodeId) {
        let Children { ids: siblings, names } =
            self.children.get_mut(&parent).expect("a child is in its parent's list");
        names.take();
        let position = self.positions[id as usize];
        siblings.swap_remove(position as usize);
        if let Some(&moved) = siblings.get(position as usize) {
            self.positions[moved as usize] = position;
        }
        if siblings.is_empty() {
            self.children.remove(&parent);
        } else if is_sparse(siblings.len(), siblings.capacity()) {
            siblings.shrink_to(2 * siblings.len());
        }
    }
}
