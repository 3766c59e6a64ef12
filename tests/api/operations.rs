use std::time::Duration;

use zoolet::{Acl, CreateMode, ErrorCode, Op, OpResult, Perms, Server};

use crate::harness::{code, data, lone, until};

fn open() -> [Acl; 1] {
    [Acl::anyone(Perms::ALL)]
}

#[test]
fn a_znode_is_created_read_changed_and_deleted() {
    let (_server, zk) = lone();
    assert_eq!(zk.create("/a", "one").wait().unwrap(), "/a");
    assert_eq!(code(zk.create("/a", "")), ErrorCode::NodeExists);
    assert_eq!(code(zk.set_if("/a", "two", 7)), ErrorCode::BadVersion);
    let stat = zk.set_if("/a", "two", 0).wait().unwrap();
    assert_eq!((stat.version, stat.data_length), (1, 3));
    assert_eq!(zk.get("/a").wait().unwrap(), (b"two".to_vec(), stat));
    zk.create("/a/b", "").wait().unwrap();
    assert_eq!(zk.children("/a").wait().unwrap(), ["b"]);
    assert_eq!(code(zk.delete("/a")), ErrorCode::NotEmpty);
    zk.delete_if("/a/b", 0).wait().unwrap();
    assert_eq!(zk.exists("/a/b").wait().unwrap(), None);
    assert_eq!(zk.exists("/a").wait().unwrap().unwrap().cversion, 2);
}

#[test]
fn pipelined_calls_take_effect_in_the_order_made() {
    let (_server, zk) = lone();
    let created = zk.create("/a", "");
    let calls: Vec<_> = (0..5000).map(|n| (zk.set("/a", n.to_string()), zk.get("/a"))).collect();
    created.wait().unwrap();
    for (n, (set, get)) in calls.into_iter().enumerate() {
        assert_eq!(get.wait().unwrap(), (n.to_string().into_bytes(), set.wait().unwrap()));
    }
}

#[test]
fn calls_are_awaited_and_a_server_lives_inside_an_async_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let server = Server::in_memory().unwrap();
        let zk = server.open_session(Duration::from_secs(20), Duration::MAX).await.unwrap();
        assert_eq!(zk.timeout(), Duration::from_secs(20));
        let task = tokio::spawn(zk.create("/a", "x"));
        zk.sync().await.unwrap();
        assert_eq!(zk.get("/a").await.unwrap().0, b"x");
        assert_eq!(task.await.unwrap().unwrap(), "/a");
        zk.close_async().await.unwrap();
    });
}

#[test]
fn a_multi_is_all_or_nothing() {
    let (_server, zk) = lone();
    let sequential = || Op::create_with("/n", "", CreateMode::PersistentSequential, &open());
    let error = zk.multi([sequential(), Op::check("/missing", 0)]).wait().unwrap_err();
    assert_eq!(error.to_string(), r#"no such znode: "/missing" (part 1 of the multi, from 0)"#);
    let results =
        zk.multi([sequential(), Op::check("/", 0), Op::set("/", "x"), Op::delete("/n0000000000")]);
    let results = results.wait().unwrap();
    assert!(
        matches!(&results[..], [OpResult::Created { path, .. }, OpResult::Checked, OpResult::Set(_), OpResult::Deleted]
            if path == "/n0000000000"),
        "{results:?}"
    );
}

#[test]
fn ephemerals_containers_and_ttl_znodes_go_by_themselves() {
    let (server, zk) = lone();
    let owner = server.session().unwrap();
    zk.create_with("/box", "", CreateMode::Container, &open()).wait().unwrap();
    zk.create_with("/brief", "", CreateMode::Ttl(Duration::from_millis(1)), &open())
        .wait()
        .unwrap();
    zk.create_with("/lasting", "", CreateMode::Ttl(Duration::from_secs(9999)), &open())
        .wait()
        .unwrap();
    let (path, _) =
        owner.create_with("/box/", "", CreateMode::EphemeralSequential, &open()).wait().unwrap();
    assert_eq!(zk.exists(&path).wait().unwrap().unwrap().ephemeral_owner, owner.id());
    drop(owner);
    until(|| (zk.children("/").wait().unwrap().len() == 2).then_some(()));
    assert!(zk.exists("/lasting").wait().unwrap().is_some());
}

#[test]
fn acls_bind_local_sessions_too() {
    let (server, alice) = lone();
    let stranger = server.session().unwrap();
    alice.add_auth("digest", "alice:secret").wait().unwrap();
    alice
        .create_with("/a", "hers", CreateMode::Persistent, &[Acl::new(Perms::ALL, "auth", "")])
        .wait()
        .unwrap();
    assert_eq!(alice.get_acl("/a").wait().unwrap().0, [Acl::digest(Perms::ALL, "alice", "secret")]);
    assert_eq!(data(&alice, "/a"), "hers");
    stranger.add_auth("digest", "alice:guess").wait().unwrap();
    assert_eq!(code(stranger.get("/a")), ErrorCode::NoAuth);
    assert_eq!(code(stranger.set("/a", "")), ErrorCode::NoAuth);
    assert_eq!(code(stranger.add_auth("super", "")), ErrorCode::AuthFailed);
    let stat = alice.set_acl("/a", &[Acl::anyone(Perms::READ)], 0).wait().unwrap();
    assert_eq!(stranger.get("/a").wait().unwrap(), (b"hers".to_vec(), stat));
}

#[test]
fn bad_input_is_named_and_harms_nothing() {
    let (_server, zk) = lone();
    let message = |error: zoolet::Error| error.to_string();
    assert_eq!(
        message(zk.get("a").wait().unwrap_err()),
        r#"invalid path "a": it must start with /"#
    );
    assert_eq!(message(zk.get("/a").wait().unwrap_err()), r#"no such znode: "/a""#);
    assert!(
        message(zk.create("/\x1b[2J", "").wait().unwrap_err())
            .contains(r#""/\u{1b}[2J": it has a control"#)
    );
    assert_eq!(message(zk.create("/a/b", "").wait().unwrap_err()), r#"no such znode: "/a""#);
    assert_eq!(code(zk.exists("/a/")), ErrorCode::BadArguments);
    assert_eq!(code(zk.watch("a", drop)), ErrorCode::BadArguments);
    assert!(
        message(zk.create("/a", vec![0; 1 << 20]).wait().unwrap_err())
            .contains("1048575 (jute.maxbuffer)")
    );
    zk.create("/a", vec![7; 1_000_000]).wait().unwrap();
    assert_eq!(zk.get("/a").wait().unwrap().0, vec![7; 1_000_000]);
}

#[test]
fn identities_and_what_they_add_to_an_acl_are_limited() {
    let (_server, zk) = lone();
    let added = (0..100).map(|n| zk.add_auth("digest", format!("{n:0>1000}:x")).wait());
    assert_eq!(added.take_while(Result::is_ok).count(), 15);
    let acl: Vec<_> = (0..300).map(|perms| Acl::new(Perms(perms), "auth", "")).collect();
    assert_eq!(code(zk.create_with("/a", "", CreateMode::Persistent, &acl)), ErrorCode::InvalidAcl);
    zk.create_with("/a", "", CreateMode::Persistent, &acl[..32]).wait().unwrap();
}
