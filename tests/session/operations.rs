use std::time::Duration;

use zoolet::ErrorCode::*;
use zoolet::{Acl, CreateMode, Error, Op, OpResult, Perms, ReadOp, ReadResult, SessionState};

use crate::venue::{Outcome, Venue, sorted, until};

at_each!([local, remote, apache]: [
    a_znode_is_created_set_and_deleted,
    errors_have_zookeepers_codes_and_name_the_path,
    the_largest_request_that_is_accepted_works,
    pipelined_calls_take_effect_in_order,
    every_mode_of_znode_lives_as_long_as_it_should,
    a_transaction_happens_whole_or_not_at_all,
    several_reads_each_have_their_own_result,
    acls_bind_until_the_session_authenticates,
    subtrees_are_made_walked_and_deleted,
    updates_from_many_sessions_all_count,
    calls_can_be_awaited_and_timed_out,
]);

fn a_znode_is_created_set_and_deleted(at: &Venue) {
    let (zk, path) = (at.session(), at.path("é"));
    assert_eq!(zk.exists(&path).get(), None);
    let (created, born) =
        zk.create_with(&path, "one", CreateMode::Persistent, zk.default_acl()).get();
    assert_eq!((created, zk.get(&path).get()), (path.clone(), (b"one".to_vec(), born)));
    let (shared, _) = zk.get_shared(&path).get();
    let stat = zk.set_if(&path, "two", 0).get();
    assert_eq!((stat.version, stat.czxid, &*shared), (1, born.czxid, &b"one"[..]));
    assert_eq!(zk.exists(&path).get(), Some(stat));
    let (names, parent) = zk.children_and_stat(&at.root).get();
    assert_eq!((names, parent.pzxid), (vec!["é".to_owned()], born.czxid));
    zk.delete_if(&path, 1).get();
    zk.sync().get();
    assert_eq!(zk.children(&at.root).get(), [""; 0]);
}

fn errors_have_zookeepers_codes_and_name_the_path(at: &Venue) {
    let (zk, [a, b, orphan]) = (at.session(), ["a", "a/b", "none/c"].map(|name| at.path(name)));
    zk.create(&a, "").get();
    zk.create_as(&b, "", CreateMode::Ephemeral).get();
    let check = |error: Error, code, named: &str| {
        assert_eq!(error.code(), code, "{error}");
        assert!(error.to_string().contains(named) && !error.is_outcome_unknown(), "{error}");
    };
    check(zk.create(&a, "").wait().unwrap_err(), NodeExists, &a);
    check(zk.create(&orphan, "").wait().unwrap_err(), NoNode, "/none\"");
    check(zk.create(&format!("{b}/c"), "").wait().unwrap_err(), NoChildrenForEphemerals, &b);
    check(zk.set_if(&a, "", 5).wait().unwrap_err(), BadVersion, &a);
    check(zk.delete(&a).wait().unwrap_err(), NotEmpty, &a);
    check(zk.get(&orphan).wait().unwrap_err(), NoNode, &orphan);
    check(zk.get_shared(&orphan).wait().unwrap_err(), NoNode, &orphan);
    check(zk.set_acl(&a, &[], -1).wait().unwrap_err(), InvalidAcl, &a);
    check(zk.set(&a, vec![0; 2 << 20]).wait().unwrap_err(), BadArguments, "jute.maxbuffer");
    let no_time = CreateMode::Ttl(Duration::ZERO);
    check(zk.create_as(&orphan, "", no_time).wait().unwrap_err(), BadArguments, "TTL");
    for bad in ["", "a", "/a/", "/a//b", "/\0"] {
        check(zk.exists(bad).wait().unwrap_err(), BadArguments, "invalid path");
        check(zk.children(bad).wait().unwrap_err(), BadArguments, "invalid path");
        check(zk.ensure_path(bad).wait().unwrap_err(), BadArguments, "invalid path");
    }
    zk.close();
    assert_eq!((zk.get(&a).code(), zk.set(&a, "").code()), (Closed, Closed));
    assert_eq!(zk.state(), SessionState::Closed);
}

fn the_largest_request_that_is_accepted_works(at: &Venue) {
    let (zk, path) = (at.session(), at.path("a"));
    let create = |size| {
        let op = Op::create_as(&path, vec![7; size], CreateMode::Ttl(Duration::from_secs(999)));
        zk.multi([op])
            .wait()
            .map(|_| size)
            .inspect_err(|error| assert_eq!(error.code(), BadArguments))
    };
    let size = (0..1 << 20).rev().find_map(|size| create(size).ok()).unwrap();
    assert!(size > (1 << 20) - 200, "{size}");
    assert_eq!(zk.get(&path).get().0, vec![7; size]);
}

fn pipelined_calls_take_effect_in_order(at: &Venue) {
    let (zk, path) = (at.session(), at.path("a"));
    let created = zk.create(&path, "");
    let calls: Vec<_> =
        (0..2000).map(|n| (zk.set_if(&path, n.to_string(), n), zk.get(&path))).collect();
    created.get();
    for (n, (set, get)) in calls.into_iter().enumerate() {
        assert_eq!(get.get(), (n.to_string().into_bytes(), set.get()));
    }
}

fn every_mode_of_znode_lives_as_long_as_it_should(at: &Venue) {
    let (zk, owner) = (at.session(), at.session());
    let [container, brief, lasting] = ["box", "brief", "lasting"].map(|name| at.path(name));
    zk.create_as(&container, "", CreateMode::Container).get();
    zk.create_as(&brief, "", CreateMode::Ttl(Duration::from_millis(1))).get();
    zk.create_as(&lasting, "", CreateMode::Ttl(Duration::from_secs(9999))).get();
    let owned = owner.create_as(&at.path("box/"), "", CreateMode::EphemeralSequential).get();
    assert_eq!(owned, at.path("box/0000000000"));
    assert_eq!(zk.exists(&owned).get().unwrap().ephemeral_owner, owner.id());
    assert_eq!(owner.ephemerals(&at.path("bo")).get(), [owned]);
    assert_eq!(owner.ephemerals(&at.path("x")).get(), [""; 0]);
    drop(owner);
    until(|| zk.children(&at.root).get() == ["lasting"]);
}

fn a_transaction_happens_whole_or_not_at_all(at: &Venue) {
    let (zk, [a, b]) = (at.session(), ["a", "b"].map(|name| at.path(name)));
    let done = zk.transaction().create(&a, "1").set(&a, "2").check(&a, 1).create(&b, "").delete(&b);
    let done = done.commit().get();
    assert!(
        matches!(&done[0], OpResult::Created { path, stat } if *path == a && stat.version == 0)
    );
    assert_eq!(done[1], OpResult::Set(zk.get(&a).get().1));
    assert_eq!((&done[2], &done[4]), (&OpResult::Checked, &OpResult::Deleted));

    let error =
        zk.transaction().create(&b, "").delete_if(&a, 0).set(&a, "").commit().wait().unwrap_err();
    assert_eq!((error.code(), error.failed_part()), (BadVersion, Some(1)));
    assert!(error.to_string().contains(&a), "{error}");
    let error = zk.multi([Op::create(&b, ""), Op::delete("b")]).wait().unwrap_err();
    assert_eq!((error.code(), error.failed_part()), (BadArguments, Some(1)));
    assert_eq!(zk.children(&at.root).get(), ["a"]);
    assert_eq!(zk.multi([]).get(), []);
}

fn several_reads_each_have_their_own_result(at: &Venue) {
    let (zk, [a, none]) = (at.session(), ["a", "none"].map(|name| at.path(name)));
    zk.create(&a, "1").get();
    let found =
        zk.multi_read([ReadOp::get(&a), ReadOp::get(&none), ReadOp::children(&at.root)]).get();
    assert_eq!(found[0], Ok(ReadResult::Data(b"1".into(), zk.get(&a).get().1)));
    assert_eq!(found[1], zk.get(&none).wait().map(|_| unreachable!()));
    assert_eq!(found[2], Ok(ReadResult::Children(vec!["a".into()])));
    assert_eq!(zk.multi_read([]).get(), []);
}

fn acls_bind_until_the_session_authenticates(at: &Venue) {
    let acl = [Acl::digest(Perms::ALL, "ann", "secret")];
    let (zk, path) = (at.session().with_default_acl(&acl), at.path("a"));
    zk.transaction().create(&path, "hidden").commit().get();
    assert_eq!((zk.get(&path).code(), zk.get_shared(&path).code()), (NoAuth, NoAuth));
    zk.add_auth("digest", "ann:wrong").get();
    assert_eq!(zk.set(&path, "").code(), NoAuth);
    assert_eq!(zk.add_auth("unknown", "x").code(), AuthFailed);
    zk.add_auth("digest", "ann:secret").get();
    assert!(zk.who_am_i().get().contains(&("digest".into(), "ann".into())));
    assert_eq!((zk.get(&path).get().0, zk.get_acl(&path).get().0), (b"hidden".into(), acl.into()));
    assert_eq!(zk.set_acl(&path, &[Acl::anyone(Perms::READ)], 0).get().aversion, 1);
    assert_eq!(at.session().get(&path).get().0, b"hidden");
}

fn subtrees_are_made_walked_and_deleted(at: &Venue) {
    let (zk, top) = (at.session(), at.path("top"));
    let mode = CreateMode::PersistentSequential;
    let (made, _) = zk.create_all(&at.path("top/b/n-"), "x", mode, zk.default_acl()).get();
    assert_eq!(made, at.path("top/b/n-0000000000"));
    (0..2).for_each(|_| zk.ensure_path(&at.path("top/a/deep")).get());
    let walked: Vec<_> = zk.walk(&top).get().into_iter().map(|(path, _)| path).collect();
    assert_eq!(
        walked,
        ["top", "top/a", "top/b", "top/a/deep", "top/b/n-0000000000"].map(|p| at.path(p))
    );

    let many: Vec<_> = (0..5000).map(|n| zk.create(&format!("{top}/a/{n}"), "")).collect();
    many.into_iter().for_each(|call| drop(call.get()));
    let unreadable = [Acl::anyone(Perms::CREATE)];
    zk.create_with(&at.path("top/sealed"), "", CreateMode::Persistent, &unreadable).get();
    // No right to the parents that exist is needed.
    zk.set_acl(&at.root, &[Acl::anyone(Perms::READ | Perms::DELETE)], -1).get();
    zk.ensure_path(&at.path("top/c")).get();
    assert_eq!((zk.count_descendants(&top).get(), zk.walk(&top).code()), (5006, NoAuth));
    zk.set_acl(&at.path("top/b"), &[Acl::anyone(Perms::READ | Perms::ADMIN)], -1).get();
    let error = zk.delete_all(&top).wait().unwrap_err();
    assert!(error.is_outcome_unknown() && error.to_string().contains("after deleting"), "{error}");
    zk.set_acl(&at.path("top/b"), zk.default_acl(), -1).get();
    let left = zk.count_descendants(&top).get() + 1;
    assert_eq!((zk.delete_all(&top).get(), zk.delete_all(&top).get()), (left, 0));
    assert_eq!((zk.walk(&top).code(), zk.delete_all("/").code()), (NoNode, BadArguments));
    assert_eq!(sorted(zk.children(&at.root).get()), [""; 0]);
}

fn updates_from_many_sessions_all_count(at: &Venue) {
    let (zk, path) = (at.session(), at.path("a"));
    assert_eq!(zk.update(&path, |_| unreachable!()).code(), NoNode);
    zk.create(&path, "").get();
    std::thread::scope(|scope| {
        for letter in *b"abcd" {
            let (zk, path) = (at.session(), &path);
            let append = move |old: &[u8]| Ok([old, &[letter]].concat());
            scope.spawn(move || (0..25).for_each(|_| drop(zk.update(path, append).get())));
        }
    });
    assert_eq!(zk.update(&path, |_| Err(Cancelled.into())).code(), Cancelled);
    let (data, stat) = zk.get(&path).get();
    assert_eq!((data.len(), stat.version), (100, 100));
}

fn calls_can_be_awaited_and_timed_out(at: &Venue) {
    let (zk, path) = (at.session(), at.path("a/b"));
    // With no runtime at all.
    futures_lite::future::block_on(async {
        zk.ensure_path(&path).timeout(Duration::MAX).await.unwrap();
        let barrier = zoolet::recipes::Barrier::new(&zk, &path);
        let error = barrier.pass().timeout(Duration::from_millis(20)).await.unwrap_err();
        assert_eq!((error.code(), error.is_outcome_unknown()), (OperationTimeout, true));
        zk.close_async().await.unwrap();
    });
}
