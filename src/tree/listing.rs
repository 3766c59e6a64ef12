//! A subtree as it was at one zxid, to be read a little at a time while writes go on.

use ahash::HashMap;
use triomphe::Arc;

use super::access::AccessList;
use super::chunk::Chunk;
use super::nodes::{self, NodeId};
use super::{Tree, Znode};
use crate::model::{Change, ChangeKind, Zxid};

pub struct Listing {
    zxid: Zxid,
    /// Parents first.
    ids: std::vec::IntoIter<NodeId>,
    /// Only those that hold its znodes, so that a small listing is cheap in a large tree.
    chunks: HashMap<usize, Arc<Chunk>>,
}

impl Listing {
    /// The znode at `path`, if there is one, and the children of each that `opens` allows.
    pub fn of(tree: &Tree, path: &str, opens: impl Fn(Znode<'_>) -> bool) -> Self {
        let mut ids = Vec::from_iter(tree.nodes.find(path));
        let (mut chunks, mut next) = (HashMap::default(), 0);
        while let Some(&id) = ids.get(next) {
            let (chunk, _) = nodes::locate(id);
            chunks.entry(chunk).or_insert_with(|| tree.nodes.chunks()[chunk].clone());
            let children = tree.nodes.children(id);
            if !children.is_empty() && opens(Znode::new(&tree.nodes, id)) {
                ids.extend(children);
            }
            next += 1;
        }
        Self { zxid: tree.zxid, ids: ids.into_iter(), chunks }
    }

    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    /// How many znodes have yet to be given.
    pub fn left(&self) -> usize {
        self.ids.len()
    }

    pub fn next_znode(&mut self) -> Option<(Change<'_>, &AccessList)> {
        let (chunk, place) = nodes::locate(self.ids.next()?);
        let node = self.chunks[&chunk].node(place);
        let (path, data, stat) = (node.path(), node.data().unwrap_or_default(), node.stat());
        Some((Change { kind: ChangeKind::Present, zxid: self.zxid, path, data, stat }, node.acl()))
    }
}
