//! Usage is true after every transaction, and never disturbs the digest.

use zoolet::ErrorCode::QuotaExceeded;
use zoolet::model::{Acl, Body, CreateMode, Credentials, Perms, SessionId, Write};
use zoolet::tree::{Draft, Loader, Tree, View, Znode};

use crate::harness::{Pipeline, Transfer, contents, create, delete, set};

fn create_holding<'a>(path: &'a str, data: &'a str) -> Write<'a> {
    let (data, acl) = (Some(data.as_bytes().into()), [Acl::anyone(Perms::ALL)].into());
    Write::Create { path: path.into(), data, acl, mode: CreateMode::Persistent }
}

fn set_quota(zk: &mut Pipeline, subject: &str, limits: &str) {
    let mut home = String::from("/zookeeper/quota");
    for name in subject.split('/').skip(1) {
        home = format!("{home}/{name}");
        let _ = zk.write(create(&home, CreateMode::Persistent));
    }
    zk.write(create_holding(&format!("{home}/zookeeper_limits"), limits)).unwrap();
    zk.write(create_holding(&format!("{home}/zookeeper_stats"), "count=0,bytes=0")).unwrap();
}

fn usage<'a>(tree: &'a Tree, subject: &str) -> &'a str {
    let stats = tree.get(&format!("/zookeeper/quota{subject}/zookeeper_stats")).unwrap();
    str::from_utf8(stats.data().unwrap()).unwrap()
}

fn enforcing() -> Pipeline {
    let zk = Pipeline::new();
    Pipeline { draft: Draft::new(&zk.tree).enforcing_quotas(true), ..zk }
}

#[test]
fn usage_follows_random_writes_through_snapshots() {
    let (mut zk, mut rng) = (Pipeline::new(), fastrand::Rng::with_seed(1));
    let subjects = ["/a", "/a/b", "/b/a", "/zookeeper"];
    subjects.iter().for_each(|subject| set_quota(&mut zk, subject, "count=1,bytes=1"));
    let mut session = zk.propose_session();
    for _ in 0..3000 {
        let path: String = (0..rng.u8(1..4)).map(|_| ["/a", "/b", "/ab"][rng.usize(..3)]).collect();
        let data = "x".repeat(rng.usize(..20));
        let body = match rng.u8(..40) {
            0 => Body::EndSession(session),
            1 => Body::Write(set("/zookeeper/quota/a/zookeeper_stats", "count=9,bytes=9")),
            2..6 => Body::Write(create(&path, CreateMode::Ephemeral)),
            6..10 => Body::Multi(vec![create_holding(&path, &data), set(&path, "y")]),
            10..18 => Body::Write(create_holding(&path, &data)),
            18..28 => Body::Write(set(&path, &data)),
            _ => Body::Write(delete(&path, -1)),
        };
        let ends = matches!(body, Body::EndSession(_));
        let _ = zk.run(session, &Credentials::default(), body);
        for subject in subjects {
            let znodes = || zk.tree.get(subject).into_iter().flat_map(Znode::subtree);
            let counted = znodes().filter(|znode| !znode.path().ends_with("_stats"));
            let bytes: i32 = counted.map(|znode| znode.stat().data_length).sum();
            assert_eq!(
                usage(&zk.tree, subject),
                format!("count={},bytes={bytes}", znodes().count())
            );
        }
        if ends {
            View::of(&zk.tree).verify(|| true).unwrap();
            let loaded = Transfer::of(&zk.tree).finish().unwrap();
            assert_eq!(contents(&loaded), contents(&zk.tree));
            zk.tree = loaded;
            session = zk.propose_session();
        }
    }
}

/// ZooKeeper's snapshots are fuzzy, so the usage in one may be any near number.
#[test]
fn usage_that_was_stored_wrong_is_counted_again() {
    let mut zk = Pipeline::new();
    zk.write(create_holding("/a", "123")).unwrap();
    set_quota(&mut zk, "/a", "count=5,bytes=-1");
    let mut block = Vec::new();
    View::of(&zk.tree).next_block(&mut block, usize::MAX).unwrap();
    let at = block.windows(15).position(|text| text == b"count=1,bytes=3").unwrap();
    block[at + 6] = b'7';
    let mut loader = Loader::new(zk.tree.zxid());
    loader.feed(&block).unwrap();
    zk.tree = loader.finish().unwrap();
    zk.propose_session();
    zk.apply().unwrap();
    assert_eq!(usage(&zk.tree, "/a"), "count=1,bytes=3");
}

#[test]
fn only_hard_limits_refuse_and_only_if_enforced() {
    let hard = "count=-1,bytes=-1=;byteHardLimit=4;countHardLimit=2";
    for (mut zk, limits, refuses) in [
        (enforcing(), hard, true),
        (Pipeline::new(), hard, false),
        (enforcing(), "count=1,bytes=1", false),
        (enforcing(), "countHardLimit=,=;byteHardLimit=x", false),
    ] {
        zk.write(create_holding("/a", "12")).unwrap();
        set_quota(&mut zk, "/a", limits);
        zk.write(create_holding("/a/b", "34")).unwrap();
        zk.write(create_holding("/ab", "elsewhere")).unwrap();
        let expected = refuses.then_some(QuotaExceeded);
        assert_eq!(zk.write(create_holding("/a/c", "")).err(), expected);
        assert_eq!(zk.write(set("/a/b", "345")).err(), expected);
        // What one part of a multi has set is what the next replaces.
        let swap = Body::Multi(vec![set("/a", ""), set("/a", "1")]);
        let outcome = zk.run(SessionId::NONE, &Credentials::default(), swap);
        assert_eq!(outcome.err(), expected.map(|code| (1, code)));
        zk.write(delete("/zookeeper/quota/a/zookeeper_limits", -1)).unwrap();
        zk.write(create_holding("/a/d", "no limit is left")).unwrap();
    }
}
