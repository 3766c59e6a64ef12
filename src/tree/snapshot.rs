//! The contents of a snapshot: a run of blocks, each holding whole items. Both directions
//! recompute the digest from scratch, so that bad state is neither saved nor loaded.

use std::collections::VecDeque;

use triomphe::Arc;

use super::access::SharedAcl;
use super::apply::Store;
use super::chunk::{CHUNK_NODES, Chunk, Node};
use super::meta::{Lifetime, Members, Meta, SessionRecord};
use super::nodes::NodeId;
use super::recount::Recount;
use super::{Stamp, Tree, Znode};
use crate::digest::{self, Digest};
use crate::model::codec::{Encode, Malformed, Reader};
use crate::model::{Acl, Attachment, DigestSettings, Password, SessionId, Zxid, path};

const HEADER: u8 = 1;
const SESSION: u8 = 2;
/// Znodes name an ACL by its place among these items.
const ACL: u8 = 3;
const ZNODE: u8 = 4;

/// The index is sized in advance for at most this many znodes, whatever a header claims.
const MAX_RESERVED_NODES: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnapshotError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the state at {zxid} hashes to {actual}, but its digest is {expected}")]
    Digest { zxid: Zxid, expected: Digest, actual: Digest },
}

/// The state at one zxid, unaffected by later writes, to be encoded or checked on any thread.
pub struct View {
    zxid: Zxid,
    expected: Digest,
    recount: Recount,
    header: Vec<u8>,
    pub(super) members: Members,
    /// In order of id.
    pub(super) sessions: Vec<(SessionId, SessionRecord)>,
    chunks: VecDeque<Arc<Chunk>>,
    next_in_chunk: usize,
}

impl View {
    pub fn of(tree: &Tree) -> Self {
        let mut header = vec![HEADER];
        header.varint(digest::SCHEME);
        tree.digest_settings.encode(&mut header);
        header.fixed(tree.digest.0);
        header.varint(tree.node_count() as u64);
        tree.members.encode(&mut header);
        let mut sessions: Vec<_> = tree.sessions().map(|(id, record)| (id, *record)).collect();
        sessions.sort_unstable_by_key(|&(id, _)| id);
        Self {
            zxid: tree.zxid,
            expected: tree.digest,
            recount: Recount::new(tree.digest_settings, &tree.members),
            header,
            members: tree.members.clone(),
            sessions,
            chunks: tree.nodes.chunks().iter().cloned().collect(),
            next_in_chunk: 0,
        }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.chunks.iter().flat_map(|chunk| chunk.nodes())
    }

    /// The scrub: checks the digest without encoding anything, for as long as `goes_on`.
    pub fn verify(mut self, goes_on: impl Fn() -> bool) -> Result<(), SnapshotError> {
        self.sessions.iter().for_each(|(id, record)| self.recount.add_session(*id, record));
        for chunk in self.chunks {
            if !goes_on() {
                return Ok(());
            }
            chunk.nodes().for_each(|node| _ = self.recount.add_node(node));
        }
        check_digest(self.zxid, self.expected, self.recount.digest)
    }

    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    /// Replaces `block` by the next one, of about `size` bytes. False once all have been given and
    /// their digest is right.
    pub fn next_block(&mut self, block: &mut Vec<u8>, size: usize) -> Result<bool, SnapshotError> {
        block.clear();
        block.append(&mut self.header);
        while block.len() < size {
            if let Some((id, record)) = self.sessions.pop() {
                self.encode_session(id, &record, block);
            } else if let Some(chunk) = self.chunks.pop_front() {
                while self.next_in_chunk < CHUNK_NODES && block.len() < size {
                    chunk
                        .get(self.next_in_chunk)
                        .into_iter()
                        .for_each(|node| self.encode_node(node, block));
                    self.next_in_chunk += 1;
                }
                // A finished chunk is let go, so that writers need not copy it.
                if self.next_in_chunk < CHUNK_NODES {
                    self.chunks.push_front(chunk);
                } else {
                    self.next_in_chunk = 0;
                }
            } else {
                check_digest(self.zxid, self.expected, self.recount.digest)?;
                break;
            }
        }
        Ok(!block.is_empty())
    }

    fn encode_session(&mut self, id: SessionId, record: &SessionRecord, out: &mut Vec<u8>) {
        self.recount.add_session(id, record);
        out.push(SESSION);
        out.varint(id.0);
        out.millis(record.timeout);
        out.extend(record.password.0);
        out.fixed(record.attachment.0);
        out.varint(record.writes);
    }

    fn encode_node(&mut self, node: Node<'_>, out: &mut Vec<u8>) {
        let new_acl_number = self.recount.acl_count();
        let (meta, acl_number) = self.recount.add_node(node);
        if acl_number == new_acl_number {
            out.push(ACL);
            Acl::encode_list(node.acl().entries(), out);
        }
        out.push(ZNODE);
        out.bytes(node.path());
        out.nullable(node.data());
        out.varint(acl_number);
        let (kind, number) = meta.lifetime.to_numbers();
        out.push(kind);
        out.varint(number);
        out.varint(meta.czxid.0);
        out.varint(meta.ctime.cast_unsigned());
        out.varint(meta.mzxid.0.wrapping_sub(meta.czxid.0));
        out.varint(meta.pzxid.0.wrapping_sub(meta.czxid.0));
        out.varint(meta.mtime.wrapping_sub(meta.ctime).cast_unsigned());
        for count in [meta.version, meta.aversion, meta.children_created, meta.num_children] {
            out.int(count);
        }
    }
}

fn check_digest(zxid: Zxid, expected: Digest, actual: Digest) -> Result<(), SnapshotError> {
    if expected == actual { Ok(()) } else { Err(SnapshotError::Digest { zxid, expected, actual }) }
}

/// What is told of a state that is saved or restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub zxid: Zxid,
    pub digest: Digest,
    pub znodes: usize,
    pub sessions: usize,
}

impl Summary {
    pub fn of(tree: &Tree) -> Self {
        let (znodes, sessions) = (tree.node_count(), tree.sessions.len());
        Self { zxid: tree.zxid, digest: tree.digest, znodes, sessions }
    }
}

/// Builds a tree from the blocks of a snapshot, as they come.
pub struct Loader {
    tree: Tree,
    expected: Option<Digest>,
    acls: Vec<SharedAcl>,
    /// Znodes that came before their parents.
    orphans: Vec<NodeId>,
    /// Siblings tend to come together.
    last_parent: Option<NodeId>,
    /// The number of znodes so far, if they are only hashed.
    unkept: Option<usize>,
}

impl Loader {
    pub fn new(zxid: Zxid) -> Self {
        Self {
            tree: Tree { zxid, ..Tree::bare() },
            expected: None,
            acls: Vec::new(),
            orphans: Vec::new(),
            last_parent: None,
            unkept: None,
        }
    }

    /// One that keeps no znode, and so can give only a [`Loader::summary`].
    pub fn checking(zxid: Zxid) -> Self {
        Self { unkept: Some(0), ..Self::new(zxid) }
    }

    /// Checks the digest of all that it was fed.
    pub fn summary(&self) -> Result<Summary, SnapshotError> {
        let expected = self.expected.ok_or(Malformed("empty snapshot"))?;
        check_digest(self.tree.zxid, expected, self.tree.digest)?;
        let kept = Summary::of(&self.tree);
        Ok(Summary { znodes: self.unkept.unwrap_or(kept.znodes), ..kept })
    }

    pub fn feed(&mut self, block: &[u8]) -> Result<(), SnapshotError> {
        let r = &mut Reader(block);
        while !r.is_empty() {
            match (r.byte()?, self.expected) {
                (HEADER, None) => self.load_header(r)?,
                (SESSION, Some(_)) => self.load_session(r)?,
                (ACL, Some(_)) => self.acls.push(self.tree.acls.intern(&Acl::decode_list(r)?)),
                (ZNODE, Some(_)) => self.load_node(r)?,
                _ => return Err(Malformed("unexpected item in a snapshot").into()),
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Tree, SnapshotError> {
        self.summary()?;
        for id in self.orphans {
            let parent = path::parent(Znode::new(&self.tree.nodes, id).path());
            let parent = parent.and_then(|parent| self.tree.nodes.find(parent));
            self.tree.nodes.link(id, parent.ok_or(Malformed("a znode has no parent"))?);
        }
        let counts_its_children =
            |znode: Znode<'_>| znode.stat().num_children as usize == znode.children().len();
        if !self.tree.get("/").is_some_and(|root| root.subtree().all(counts_its_children)) {
            return Err(Malformed("a znode is missing or miscounted").into());
        }
        self.tree.settle_quotas();
        Ok(self.tree)
    }

    fn load_header(&mut self, r: &mut Reader<'_>) -> Result<(), Malformed> {
        if r.varint()? != digest::SCHEME {
            return Err(Malformed("unknown digest scheme"));
        }
        self.tree.digest_settings = DigestSettings::decode(r)?;
        self.expected = Some(Digest(r.fixed()?));
        let count = MAX_RESERVED_NODES.min(r.number()?);
        self.tree.nodes.reserve(if self.unkept.is_some() { 0 } else { count });
        self.tree.members = Members::decode(r)?;
        self.tree.digest = Recount::new(self.tree.digest_settings, &self.tree.members).digest;
        Ok(())
    }

    fn load_session(&mut self, r: &mut Reader<'_>) -> Result<(), Malformed> {
        let id = SessionId(r.varint()?);
        let (timeout, password) = (r.millis()?, Password(r.array()?));
        let record = SessionRecord {
            timeout,
            password,
            attachment: Attachment(r.fixed()?),
            writes: r.varint()?,
        };
        self.tree.digest.add(record.hash(self.tree.hasher(), id));
        let former = self.tree.sessions.insert(id, record);
        former.map_or(Ok(()), |_| Err(Malformed("a session is listed twice")))
    }

    fn load_node(&mut self, r: &mut Reader<'_>) -> Result<(), Malformed> {
        let (path, data) = (r.text()?, r.nullable()?);
        if !path.starts_with('/') || self.tree.nodes.find(path).is_some() {
            return Err(Malformed("a znode's path is relative or listed twice"));
        }
        let acl =
            self.acls.get(r.number::<usize>()?).ok_or(Malformed("a znode has no ACL"))?.clone();
        let lifetime = Lifetime::from_numbers(r.byte()?, r.varint()?)?;
        let born = Stamp { zxid: Zxid(r.varint()?), time: r.varint()?.cast_signed() };
        let meta = Meta {
            mzxid: Zxid(born.zxid.0.wrapping_add(r.varint()?)),
            pzxid: Zxid(born.zxid.0.wrapping_add(r.varint()?)),
            mtime: born.time.wrapping_add(r.varint()?.cast_signed()),
            version: r.int()?,
            aversion: r.int()?,
            children_created: r.int()?,
            num_children: r.int()?,
            ..Meta::created(self.tree.hasher(), born, lifetime, path, data, &acl)
        };
        self.tree.digest.add(meta.hash());
        if let Some(count) = &mut self.unkept {
            *count += 1;
            return Ok(());
        }
        let id = self.tree.add_node(path, data, acl, &meta);
        if path != "/" {
            let (nodes, parent) = (&mut self.tree.nodes, path::parent(path).unwrap_or_default());
            let known =
                self.last_parent.filter(|&last| nodes.get(last).path() == parent.as_bytes());
            self.last_parent = known.or_else(|| nodes.find(parent));
            match self.last_parent {
                Some(parent) => nodes.link(id, parent),
                None => self.orphans.push(id),
            }
        }
        Ok(())
    }
}
