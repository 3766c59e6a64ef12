//! A leader's draft and a replica's tree, joined as they are in a server: by encoded transactions.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use zoolet::ErrorCode;
use zoolet::model::{
    Acl, Attachment, Body, CreateMode, Credentials, Password, Perms, SessionId, Transaction, Write,
    Zxid,
};
use zoolet::tree::{Draft, Effects, Loader, SnapshotError, Stamp, Tree, View, Znode};

use crate::model::{Change, Outcome, Seen};

pub struct Pipeline {
    pub tree: Tree,
    pub draft: Draft,
    /// Of the next proposal.
    pub stamp: Stamp,
    pub unapplied: VecDeque<(Zxid, Vec<u8>)>,
}

impl Pipeline {
    pub fn new() -> Self {
        let (tree, stamp) = (Tree::default(), Stamp { zxid: Zxid(0x1_0000_0001), time: 1000 });
        Self { draft: Draft::new(&tree), tree, stamp, unapplied: VecDeque::new() }
    }

    pub fn propose(&mut self, author: SessionId, who: &Credentials, body: Body<'_>) {
        let mut payload = Vec::new();
        self.draft.prepare(&self.tree, self.stamp, author, who.view(), body).encode(&mut payload);
        self.unapplied.push_back((self.stamp.zxid, payload));
        self.stamp.zxid.0 += 1;
    }

    pub fn propose_session(&mut self) -> SessionId {
        let id = self.stamp.zxid.0;
        let (timeout, password) = (Duration::from_secs(4), Password([id as u8; 16]));
        let body = Body::OpenSession { attachment: Attachment(id), timeout, password };
        self.propose(SessionId::NONE, &Credentials::default(), body);
        SessionId(id)
    }

    /// Applies the oldest proposal, whose digest must be the one predicted.
    pub fn apply(&mut self) -> Outcome {
        let (zxid, payload) = self.unapplied.pop_front().unwrap();
        let (transaction, mut effects) = (Transaction::decode(&payload).unwrap(), Effects::new());
        self.tree.apply(zxid, &transaction, &mut effects);
        assert_eq!(self.tree.digest().0, transaction.digest, "{transaction:?}");
        let changes = effects.iter().map(|effect| Change {
            kind: effect.kind,
            path: effect.path.to_string(),
            data: effect.data.as_deref().map(<[u8]>::to_vec),
            stat: effect.stat,
            acl: effect.acl().entries().into(),
            parent_acl: effect.parent_acl().map(|acl| acl.entries().into()),
        });
        match transaction.body {
            Body::Failed(code) => Err((0, code)),
            Body::MultiFailed { failed, code, .. } => Err((failed, code)),
            _ => Ok(changes.collect()),
        }
    }

    pub fn run(&mut self, author: SessionId, who: &Credentials, body: Body<'_>) -> Outcome {
        while !self.unapplied.is_empty() {
            self.apply().unwrap();
        }
        self.draft.retire(&self.tree);
        self.propose(author, who, body);
        self.apply()
    }

    /// Writes as nobody in particular, and gives the path that was changed.
    pub fn write(&mut self, write: Write<'_>) -> Result<String, ErrorCode> {
        let outcome = self.run(SessionId::NONE, &Credentials::default(), Body::Write(write));
        outcome.map(|mut changes| changes.remove(0).path).map_err(|(_, code)| code)
    }
}

pub fn create_with(path: &str, mode: CreateMode, acl: &[Acl]) -> Write<'static> {
    Write::Create { path: path.to_owned().into(), data: None, acl: acl.into(), mode }
}

pub fn create(path: &str, mode: CreateMode) -> Write<'static> {
    create_with(path, mode, &[Acl::anyone(Perms::ALL)])
}

pub fn delete(path: &str, version: i32) -> Write<'static> {
    Write::Delete { path: path.to_owned().into(), version }
}

pub fn set<'a>(path: &'a str, data: &'a str) -> Write<'a> {
    Write::SetData { path: path.into(), data: Some(data.as_bytes().into()), version: -1 }
}

pub fn sorted_paths<'a>(znodes: impl Iterator<Item = Znode<'a>>) -> Vec<String> {
    let mut paths: Vec<_> = znodes.map(|znode| znode.path().to_owned()).collect();
    paths.sort();
    paths
}

pub fn contents(tree: &Tree) -> BTreeMap<String, Seen> {
    let see = |path: String| {
        let znode = tree.get(&path).unwrap();
        let name = |name: &[u8]| String::from_utf8(name.into()).unwrap();
        let mut children: Vec<_> = znode.child_names().iter().map(name).collect();
        children.sort();
        let (data, acl) = (znode.data().map(<[u8]>::to_vec), znode.acl().entries().into());
        (path, Seen { data, stat: znode.stat(), acl, children })
    };
    let paths = sorted_paths(tree.get("/").unwrap().subtree());
    assert_eq!(paths.len(), tree.node_count());
    paths.into_iter().map(see).collect()
}

/// A snapshot on its way from one tree to another.
pub struct Transfer(View, Loader);

impl Transfer {
    pub fn of(tree: &Tree) -> Self {
        Self(View::of(tree), Loader::new(tree.zxid()))
    }

    /// False once there is no more.
    pub fn step(&mut self, size: usize) -> bool {
        let mut block = Vec::new();
        let goes_on = self.0.next_block(&mut block, size).unwrap();
        self.1.feed(&block).unwrap();
        goes_on
    }

    pub fn finish(mut self) -> Result<Tree, SnapshotError> {
        while self.step(4096) {}
        self.1.finish()
    }
}
