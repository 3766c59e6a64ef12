//! Building a tree from znodes and sessions that no transaction of ours made.

use super::access::SharedAcl;
use super::apply::Store;
use super::meta::{Lifetime, Meta, SessionRecord};
use super::nodes::NodeId;
use super::recount::Recount;
use super::{BUILT_IN, Stamp, Tree};
use crate::model::{Acl, SessionId, Zxid, path};

/// Stands for an ACL that a [`Builder`] has been given.
#[derive(Clone, Copy, Debug)]
pub struct AclNumber(usize);

/// A znode, but for its children, which the builder counts.
pub struct GivenZnode<'a> {
    pub path: &'a str,
    pub data: Option<&'a [u8]>,
    pub acl: AclNumber,
    pub lifetime: Lifetime,
    pub created: Stamp,
    pub modified: Stamp,
    pub pzxid: Zxid,
    pub version: i32,
    pub aversion: i32,
    /// The next sequence number.
    pub children_created: i32,
}

/// Takes the items in any order. An `Err` says why they are no tree.
pub struct Builder {
    tree: Tree,
    acls: Vec<SharedAcl>,
    added: Vec<NodeId>,
}

impl Builder {
    /// For the state at `zxid`, with room for about this many znodes.
    pub fn new(zxid: Zxid, znodes: usize) -> Self {
        let mut tree = Tree { zxid, ..Tree::bare() };
        tree.digest = Recount::new(tree.digest_settings, &tree.members).digest;
        tree.nodes.reserve(znodes);
        Self { tree, acls: Vec::new(), added: Vec::with_capacity(znodes) }
    }

    pub fn add_acl(&mut self, entries: &[Acl]) -> AclNumber {
        self.acls.push(self.tree.acls.intern(entries));
        AclNumber(self.acls.len() - 1)
    }

    pub fn add_session(&mut self, id: SessionId, record: SessionRecord) -> Result<(), String> {
        self.tree.digest.add(record.hash(self.tree.hasher(), id));
        let former = self.tree.sessions.insert(id, record);
        former.map_or(Ok(()), |_| Err(format!("session {id} is given twice")))
    }

    pub fn add_znode(&mut self, znode: &GivenZnode<'_>) -> Result<(), String> {
        let &GivenZnode { path, data, lifetime, created, modified, .. } = znode;
        if !path.starts_with('/') || self.tree.nodes.find(path).is_some() {
            return Err(format!("the path {path:?} is relative, or is given twice"));
        }
        let acl = self.acls[znode.acl.0].clone();
        let meta = Meta {
            mzxid: modified.zxid,
            mtime: modified.time,
            pzxid: znode.pzxid,
            version: znode.version,
            aversion: znode.aversion,
            children_created: znode.children_created,
            ..Meta::created(self.tree.hasher(), created, lifetime, path, data, &acl)
        };
        self.tree.digest.add(meta.hash());
        self.added.push(self.tree.add_node(path, data, acl, &meta));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Tree, String> {
        if let Some(path) = BUILT_IN.into_iter().find(|path| self.tree.get(path).is_none()) {
            return Err(format!("the znode {path:?} is missing"));
        }
        if let Some(owner) = self.tree.ephemerals.keys().find(|&&o| self.tree.session(o).is_none())
        {
            return Err(format!("there is no session {owner}, which owns an ephemeral znode"));
        }
        for parent in self.link()? {
            let old = self.tree.meta(parent);
            let new = Meta { num_children: self.tree.nodes.children(parent).len() as i32, ..old };
            self.tree.digest.replace(old.hash(), new.hash());
            self.tree.set_meta(parent, &old, &new);
        }
        self.tree.settle_quotas();
        Ok(self.tree)
    }

    /// Puts each znode under its parent, and gives those that have children.
    fn link(&mut self) -> Result<Vec<NodeId>, String> {
        let nodes = &mut self.tree.nodes;
        let (mut parents, mut last_parent) = (Vec::new(), None);
        for &id in &self.added {
            let child = nodes.get(id).path_text();
            let Some(wanted) = path::parent(child).filter(|_| child != "/") else { continue };
            // Siblings tend to come together.
            let known = last_parent.filter(|&last| nodes.get(last).path() == wanted.as_bytes());
            last_parent = known.or_else(|| nodes.find(wanted));
            let parent = last_parent.ok_or_else(|| format!("the znode {child:?} has no parent"))?;
            if known.is_none() && nodes.children(parent).is_empty() {
                parents.push(parent);
            }
            nodes.link(id, parent);
        }
        Ok(parents)
    }
}
