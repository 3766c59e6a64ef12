//! Jobs that take a second or two, and would take many minutes if their cost were quadratic.

use zoolet::ErrorCode;
use zoolet::model::CreateMode::*;
use zoolet::model::{Acl, Body, Credentials, EventKind, Perms, SessionId, WatchKinds};
use zoolet::watch::{ClientId, Watcher, Watches};

use crate::harness::{Pipeline, Transfer, create, create_with, delete, set};

fn fill_and_empty_one_parent(count: usize) {
    let mut zk = Pipeline::new();
    let make = |_| zk.write(create("/", PersistentSequential)).unwrap();
    let paths: Vec<_> = (0..count).map(make).collect();
    let loaded = Transfer::of(&zk.tree).finish().unwrap();
    assert_eq!(loaded.get("/").unwrap().child_names().iter().count(), count + 1);
    for path in paths {
        zk.write(delete(&path, 0)).unwrap();
    }
    assert_eq!(zk.tree.node_count(), 4);
}

#[test]
fn many_children_of_one_parent() {
    fill_and_empty_one_parent(50_000);
}

#[test]
#[ignore = "too slow for every run"]
fn a_million_children_of_one_parent() {
    fill_and_empty_one_parent(1_000_000);
}

#[test]
fn a_session_ends_with_100_000_ephemerals() {
    let (mut zk, who) = (Pipeline::new(), Credentials::default());
    let session = zk.propose_session();
    let half = Body::Multi(vec![create("/", EphemeralSequential); 50_000]);
    zk.run(session, &who, half.clone()).unwrap();
    zk.propose(session, &who, half);
    zk.propose(session, &who, Body::EndSession(session));
    assert_eq!(zk.apply().unwrap().len(), 50_000);
    assert_eq!(zk.apply().unwrap().len(), 100_000);
    assert_eq!(zk.tree.node_count(), 4);
}

#[test]
fn many_watchers_on_one_path() {
    let (mut watches, mut told) = (Watches::default(), Vec::new());
    let watchers = (0..100_000).map(|id| Watcher { client: ClientId(id), feed: None });
    for watcher in watchers.clone() {
        watches.add(watcher, "/a", WatchKinds::DATA | WatchKinds::RECURSIVE);
        watches.trigger(EventKind::ChildrenChanged, "/a", &mut told);
        assert_eq!(told, []);
    }
    watches.trigger(EventKind::DataChanged, "/a", &mut told);
    assert_eq!(told.len(), 100_000);
    watchers.for_each(|watcher| watches.remove_client(watcher.client));
    assert!(watches.is_empty());
}

#[test]
fn many_checks_of_a_long_acl() {
    let entry = |number: u32| match number % 2 {
        0 => Acl::new(Perms::ALL, "digest", &format!("user{number}:hash")),
        _ => Acl::new(Perms::ALL, "ip", &std::net::Ipv4Addr::from(number).to_string()),
    };
    let mut zk = Pipeline::new();
    zk.write(create_with("/a", Persistent, &Vec::from_iter((0..40_000).map(entry)))).unwrap();
    let stranger = Credentials::of_address([10, 0, 0, 1].into());
    for _ in 0..40_000 {
        let outcome = zk.run(SessionId::NONE, &stranger, Body::Write(set("/a", "")));
        assert_eq!(outcome, Err((0, ErrorCode::NoAuth)));
    }
    let last = Credentials::of_address(std::net::Ipv4Addr::from(39_999).into());
    assert!(zk.run(SessionId::NONE, &last, Body::Write(set("/a", ""))).is_ok());
}
