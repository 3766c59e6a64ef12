//! What Apache ZooKeeper does in particular cases.

use zoolet::ErrorCode::*;
use zoolet::model::CreateMode::*;
use zoolet::model::{Acl, Body, Credentials, Perms, SessionId, Write};

use crate::harness::{Pipeline, create, create_with, delete, set};

#[test]
fn the_first_failing_check_wins() {
    let mut zk = Pipeline::new();
    zk.write(create("/a", Persistent)).unwrap();
    zk.write(create("/a/child", Persistent)).unwrap();
    zk.write(create_with("/shut", Persistent, &[Acl::anyone(Perms(0))])).unwrap();
    let set_acl = |path: &'static str, acl: &[Acl]| Write::SetAcl {
        path: path.into(),
        acl: acl.into(),
        version: 9,
    };
    for (write, code) in [
        (create("/", Persistent), NodeExists),
        (create("/a/", Persistent), BadArguments),
        (create("/a//b", Persistent), NoNode),
        (create("//b", Persistent), BadArguments),
        (create("/missing/.", Persistent), NoNode),
        (create("/shut/.", Persistent), NoAuth),
        (create("/😀", Persistent), BadArguments),
        (create_with("/missing/b", Persistent, &[]), InvalidAcl),
        (create_with("relative", Persistent, &[]), BadArguments),
        (delete("/a/", -1), NoNode),
        (delete("/shut/missing", -1), NoAuth),
        (delete("/a", 9), BadVersion),
        (delete("/a", 0), NotEmpty),
        (set("/missing/", ""), BadArguments),
        (set_acl("/missing/", &[]), BadArguments),
        (set_acl("/missing", &[]), InvalidAcl),
        (set_acl("/shut", &[Acl::anyone(Perms::ALL)]), NoAuth),
    ] {
        assert_eq!(zk.write(write.clone()), Err(code), "{write:?}");
    }
    assert!(zk.write(delete("/shut", -1)).is_ok(), "a znode's own ACL does not guard it");
}

#[test]
fn sequence_numbers_count_creations_and_cversion_counts_deletions_too() {
    let mut zk = Pipeline::new();
    for write in [create("/a", Persistent), create("/a/b", Persistent), delete("/a/b", -1)] {
        zk.write(write).unwrap();
    }
    assert_eq!(zk.write(create("/a/", PersistentSequential)).unwrap(), "/a/0000000001");
    assert_eq!(zk.tree.get("/a").unwrap().stat().cversion, 3);
    assert_eq!(zk.write(create("/a/.", PersistentSequential)).unwrap(), "/a/.0000000002");

    let failing = Body::Multi(vec![create("/a/", PersistentSequential), delete("/missing", -1)]);
    assert_eq!(zk.run(SessionId::NONE, &Credentials::default(), failing), Err((1, NoNode)));
    zk.write(create("/a/0000000004", Persistent)).unwrap();
    for _ in 0..2 {
        assert_eq!(zk.write(create("/a/", PersistentSequential)), Err(NodeExists));
    }
}

#[test]
fn built_in_znodes_start_as_zookeepers_do_and_stay() {
    let mut zk = Pipeline::new();
    for (path, cversion, aversion) in [
        ("/", -1, 0),
        ("/zookeeper", -2, 0),
        ("/zookeeper/quota", 0, 0),
        ("/zookeeper/config", 0, -1),
    ] {
        assert_eq!(zk.write(delete(path, -1)), Err(BadArguments));
        let (znode, stat) = zk.tree.get(path).map(|znode| (znode, znode.stat())).unwrap();
        assert_eq!(
            (stat.cversion, stat.aversion, znode.data()),
            (cversion, aversion, Some(&[][..]))
        );
        assert_eq!(zk.write(set(path, "x")).err(), (aversion == -1).then_some(NoAuth));
    }
}

#[test]
fn duplicates_are_dropped_before_auth_is_expanded_and_not_after() {
    let (mut zk, mut ann) = (Pipeline::new(), Credentials::default());
    ann.authenticate("digest", b"ann:secret", None).unwrap();
    let (auth, own) = (Acl::new(Perms::ALL, "auth", ""), Acl::digest(Perms::ALL, "ann", "secret"));
    let write = create_with("/a", Persistent, &[auth.clone(), own.clone(), auth]);
    assert_eq!(zk.write(write.clone()), Err(InvalidAcl));
    zk.run(SessionId::NONE, &ann, Body::Write(write)).unwrap();
    let acl = zk.tree.get("/a").unwrap().acl();
    assert_eq!(acl.entries(), [own.clone(), own]);
    assert_eq!(acl.masked()[0], Acl::new(Perms::ALL, "digest", "ann:x"));
}

#[test]
fn networks_of_both_families_match_in_short_and_long_lists() {
    for padding in [0, 20] {
        let mut acl =
            ["2001:db8::1/32", "10.0.0.0/8"].map(|id| Acl::new(Perms::ALL, "ip", id)).to_vec();
        acl.extend((0..padding).map(|bits| Acl::new(Perms::READ, "ip", &format!("::/{bits}"))));
        let mut zk = Pipeline::new();
        zk.write(create_with("/a", Persistent, &acl)).unwrap();
        for (address, may_write) in [
            ("2001:db8::9", true),
            ("2001:db9::", false),
            ("::ffff:10.1.1.1", true),
            ("a00::", false),
        ] {
            let who = Credentials::of_address(address.parse().unwrap());
            let outcome = zk.run(SessionId::NONE, &who, Body::Write(set("/a", "")));
            assert_eq!(outcome.is_ok(), may_write, "{address}");
        }
    }
}
