//! What the digest must notice, what it must not, and what a snapshot must refuse.

use std::collections::HashSet;

use zoolet::model::CreateMode::*;
use zoolet::model::codec::Malformed;
use zoolet::model::{
    Acl, Body, Credentials, Member, Membership, Perms, ServerId, SessionId, Transaction, Write,
    Zxid,
};
use zoolet::tree::{Effects, Loader, SnapshotError, Tree, View};

use crate::harness::{Pipeline, Transfer, contents, create, create_with, delete, set};

fn encoded(tree: &Tree) -> Vec<u8> {
    let mut block = Vec::new();
    View::of(tree).next_block(&mut block, usize::MAX).unwrap();
    block
}

fn load(block: &[u8]) -> Result<Tree, SnapshotError> {
    let mut loader = Loader::new(Zxid(1));
    loader.feed(block)?;
    loader.finish()
}

#[test]
fn replicas_that_differ_in_one_detail_have_different_digests() {
    let with_data = |path: &'static str, data: &'static str| Write::Create {
        path: path.into(),
        data: Some(data.as_bytes().into()),
        acl: [Acl::anyone(Perms::ALL)].into(),
        mode: Persistent,
    };
    let writes = [
        with_data("/ab", "c"),
        with_data("/a", "bc"),
        with_data("/a", ""),
        create("/a", Persistent),
        create("/a", Container),
        create("/a", Ttl(std::time::Duration::from_secs(1))),
        create("/a", Ttl(std::time::Duration::from_secs(2))),
        create("/é", Persistent),
        create("/è", Persistent),
        create_with("/a", Persistent, &[Acl::anyone(Perms::READ)]),
        create_with("/a", Persistent, &[Acl::new(Perms::ALL, "digest", "a:b")]),
        create_with("/a", Persistent, &[Acl::new(Perms::ALL, "digest", "a:c")]),
    ];
    let mut digests = HashSet::new();
    for write in writes {
        let mut zk = Pipeline::new();
        zk.write(write.clone()).unwrap();
        assert!(digests.insert(zk.tree.digest().0), "{write:?}");
    }
}

#[test]
fn the_root_acls_rollbacks_and_members_raise_no_false_alarm() {
    let (mut zk, mut ann) = (Pipeline::new(), Credentials::default());
    ann.authenticate("digest", b"ann:secret", None).unwrap();
    let acl = [Acl::new(Perms::ALL, "auth", "")];
    let set_acl = Write::SetAcl { path: "/".into(), acl: acl[..].into(), version: -1 };
    let member = Member::parse(ServerId(1), "a:1").unwrap();
    let members = Membership::new(vec![Member { election_port: Some(0), ..member }]);
    for (body, succeeds) in [
        (Body::Write(set("/", "data")), true),
        (Body::Write(create_with("/名", Persistent, &acl)), true),
        (Body::Write(create("/zookeeper/quota/名", Persistent)), true),
        (Body::Write(set_acl), true),
        (Body::Multi(vec![set("/", ""), delete("/名", -1), delete("/名", -1)]), false),
        (Body::Members { members, requested: true }, true),
    ] {
        assert_eq!(zk.run(SessionId::NONE, &ann, body).is_ok(), succeeds);
        assert_eq!(Transfer::of(&zk.tree).finish().unwrap().digest(), zk.tree.digest());
    }
}

#[test]
fn a_transaction_that_does_not_fit_changes_nothing() {
    let mut tree = Tree::default();
    let built_in = ["/zookeeper/config", "/zookeeper/quota", "/zookeeper", "/"];
    let mut writes = built_in.map(|path| delete(path, -1)).to_vec();
    writes.extend([create("/", Persistent), create("/a/b", Persistent), set("/a", "")]);
    let transaction =
        Transaction { body: Body::Multi(writes), author: SessionId(7), time: 1, digest: 0 };
    tree.apply(Zxid(1), &transaction, &mut Effects::new());
    assert_eq!(contents(&tree), contents(&Tree::default()));
    assert_eq!(tree.digest(), Tree::default().digest());
}

#[test]
fn no_flipped_bit_in_a_snapshot_changes_the_state_unnoticed() {
    let mut zk = Pipeline::new();
    let session = zk.propose_session();
    zk.run(session, &Credentials::default(), Body::Write(create("/a", Ephemeral))).unwrap();
    let block = encoded(&zk.tree);
    for bit in 0..8 * block.len() {
        let mut damaged = block.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        if let Ok(tree) = load(&damaged) {
            assert_eq!(encoded(&tree), block, "bit {bit}");
        }
    }
}

#[test]
fn a_snapshot_of_another_digest_scheme_is_refused_as_such() {
    let mut block = encoded(&Tree::default());
    block[1] += 1;
    assert_eq!(load(&block).err(), Some(Malformed("unknown digest scheme").into()));
}

#[test]
fn a_snapshot_that_is_no_tree_is_refused_even_with_the_right_digest() {
    let block = encoded(&Tree::default());
    let last = block.windows(17).position(|path| path == b"/zookeeper/config").unwrap() - 2;
    let twice = [&block[..], &block[last..]].concat();
    for mut forged in [twice, block[..last].to_vec()] {
        if let Err(SnapshotError::Digest { actual, .. }) = load(&forged) {
            forged[2..10].copy_from_slice(&actual.0.to_le_bytes());
        }
        assert!(matches!(load(&forged), Err(SnapshotError::Malformed(_))));
    }
}
