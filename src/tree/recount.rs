//! The digest from scratch. The running one sees only what is written, so only this finds a bit
//! that has flipped in a znode at rest.

use ahash::HashMap;

use super::Tree;
use super::access::SharedAcl;
use super::chunk::Node;
use super::meta::{Members, Meta, SessionRecord, content_hash};
use crate::digest::{Digest, Hasher};
use crate::model::{DigestSettings, SessionId};

pub(super) struct Recount {
    hasher: Hasher,
    pub digest: Digest,
    /// By address: its number, its hash, and a hold that keeps the address its own.
    acls: HashMap<usize, (u64, u64, SharedAcl)>,
}

impl Recount {
    /// Starts with all but the sessions and the znodes.
    pub fn new(settings: DigestSettings, members: &Members) -> Self {
        let (hasher, mut encoded) = (Hasher::of(settings), Vec::new());
        settings.encode(&mut encoded);
        let digest = Digest(members.hash(hasher).wrapping_add(hasher.bytes(&encoded)));
        Self { hasher, digest, acls: HashMap::default() }
    }

    pub fn add_session(&mut self, id: SessionId, record: &SessionRecord) {
        self.digest.add(record.hash(self.hasher, id));
    }

    /// How many distinct ACLs it has met.
    pub fn acl_count(&self) -> u64 {
        self.acls.len() as u64
    }

    /// Gives the znode with its hashes computed afresh, and the number of its ACL in order of meeting.
    pub fn add_node(&mut self, node: Node<'_>) -> (Meta, u64) {
        let (acl, next_number, hasher) = (node.acl(), self.acl_count(), self.hasher);
        let known = self.acls.entry(acl.heap_ptr().addr());
        let &mut (number, acl_hash, _) =
            known.or_insert_with(|| (next_number, acl.hash_afresh(hasher), acl.clone()));
        let meta = Meta {
            content_hash: content_hash(hasher, node.path(), node.data()),
            acl_hash,
            ..node.meta(hasher)
        };
        self.digest.add(meta.hash());
        (meta, number)
    }
}

impl Tree {
    /// Takes on `settings`, which rehashes everything. Whatever was wrong with
    /// the digest before stays wrong by as much, so that corruption is not hashed into truth.
    pub(super) fn change_digest_settings(&mut self, settings: DigestSettings) {
        let former = std::mem::replace(&mut self.digest_settings, settings);
        let [mut old, mut new] = [former, settings].map(|each| Recount::new(each, &self.members));
        for (&id, record) in &self.sessions {
            old.add_session(id, record);
            new.add_session(id, record);
        }
        self.nodes.set_each_meta(|node| {
            old.add_node(node);
            new.add_node(node).0
        });
        self.digest.replace(old.digest.0, new.digest.0);
    }
}
