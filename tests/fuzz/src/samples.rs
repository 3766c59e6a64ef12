//! Valid input to start from.

use std::time::Duration;

use zoolet::model::{
    Acl, Connect, CreateMode, FeedId, FeedQuery, FeedStep, Perms, Query, Read, Reconfig, Request,
    SetWatches, WatchKinds, Write, Zxid,
};
use zoolet::watch::ClientId;
use zoolet::wire;

use crate::node::Node;

pub fn connect() -> Connect {
    Connect { timeout: Duration::from_secs(10), ..Default::default() }
}

/// The bodies of requests of every kind, most of which succeed in this order.
pub fn requests() -> Vec<Vec<u8>> {
    let create = |path: &'static str, mode| Write::Create {
        path: path.into(),
        data: Some(b"data"[..].into()),
        acl: [Acl::anyone(Perms::ALL)].into(),
        mode,
    };
    let read = |path: &'static str, query| Read { path: path.into(), query };
    let feed = |id, step| {
        let query = FeedQuery { id: FeedId(id), recursive: true, step };
        Request::Read(read("/", Query::Feed(query.into())))
    };
    let acl = [("auth", ""), ("ip", "127.0.0.0/8"), ("digest", "u:p")]
        .map(|(scheme, id)| Acl::new(Perms::ALL, scheme, id));
    let held = SetWatches {
        data: vec!["/a".into()],
        exist: vec!["/b".into()],
        children: vec!["/".into()],
        recursive: vec!["/c".into()],
        ..Default::default()
    };
    let change = Reconfig { joining: Some("server.4=d:1:2;3".into()), ..Default::default() };
    let requests = [
        Request::Auth { scheme: "digest".into(), secret: b"super:test"[..].into() },
        Request::Read(read("/", Query::AddWatch(WatchKinds::RECURSIVE))),
        feed(1, FeedStep::Now),
        Request::Read(read("/a", Query::Exists { watch: true })),
        Request::Write(create("/a", CreateMode::Persistent)),
        Request::Write(create("/a/", CreateMode::EphemeralSequential)),
        feed(2, FeedStep::After(Zxid::ZERO)),
        Request::Write(create("/c", CreateMode::Container)),
        Request::Write(create("/t", CreateMode::Ttl(Duration::from_millis(5)))),
        Request::Read(read("/a", Query::Data { watch: true })),
        Request::Read(read("/c", Query::Children { watch: true })),
        feed(2, FeedStep::Listing),
        Request::Multi(vec![
            Write::Check { path: "/a".into(), version: 0 },
            create("/c/d", CreateMode::Ephemeral),
            Write::SetData { path: "/a".into(), data: None, version: 0 },
            Write::Delete { path: "/c/d".into(), version: -1 },
        ]),
        Request::Write(Write::SetAcl { path: "/a".into(), acl: acl[..].into(), version: 0 }),
        feed(2, FeedStep::Pause),
        feed(2, FeedStep::RestOfListing),
        feed(2, FeedStep::End),
        Request::Read(read("/a", Query::Acl)),
        Request::Read(read("/a", Query::DescendantCount)),
        Request::Read(read("/a", Query::Ephemerals)),
        Request::Read(read("/a", Query::Sync)),
        Request::Read(read("", Query::WhoAmI)),
        Request::Read(read("", Query::SetWatches(held.into()))),
        Request::Read(read("", Query::Multi(vec![read("/a", Query::Data { watch: false })]))),
        Request::Read(read("/", Query::RemoveWatches(WatchKinds::ANY))),
        Request::Reconfig(change.into()),
    ];
    let body = |request| {
        let mut frame = Vec::new();
        wire::encode_request(&mut frame, 1, &request).unwrap();
        frame.split_off(4)
    };
    requests.map(body).into()
}

/// A lone server to which one client has sent all of [`requests`], `rounds` times.
pub fn used_node(rounds: usize) -> Node {
    let mut node = Node::lone();
    node.connect(ClientId(1), connect());
    node.settle();
    for body in std::iter::repeat_n(requests(), rounds).flatten() {
        node.submit(ClientId(1), &body);
        node.settle();
    }
    assert!(node.replica.shared().inspect().tree.get("/a/0000000000").is_some());
    assert!(!node.clients.pushes.is_empty());
    node
}
