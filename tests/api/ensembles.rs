use std::time::Duration;

use zoolet::{Acl, Config, CreateMode, ErrorCode, EventKind, Perms, Role, Server};

use crate::harness::{Cluster, code, data, free_address, next, record, until};
use crate::lifecycle::flip_a_bit_in;

#[test]
fn writes_in_flight_pass_through_an_election_once_and_in_order() {
    let mut cluster = Cluster::start(3, &[]);
    let (leader, follower) = (cluster.with_role(Role::Leader), cluster.with_role(Role::Follower));
    let zk = cluster.session(follower);
    zk.create("/a", "").wait().unwrap();
    let (_watch, events) = record(&zk, "/a");
    let mut sets: Vec<_> = (0..10_000).map(|n| zk.set_if("/a", n.to_string(), n)).collect();
    cluster.close(leader);
    sets.extend((10_000..11_000).map(|n| zk.set_if("/a", n.to_string(), n)));
    for (n, set) in (1..).zip(sets) {
        assert_eq!(set.wait().unwrap().version, n);
        assert_eq!(next(&events).stat.unwrap().version, n);
    }
    cluster.open(leader);
    assert_eq!(data(&cluster.session(leader), "/a"), "10999");
    cluster.assert_agreement();
}

#[test]
fn a_session_without_a_quorum_stops_answering_and_carries_on_when_it_returns() {
    let mut cluster = Cluster::start(3, &[("minSessionTimeout", "100")]);
    let zk = cluster.brief_session(1);
    zk.create_with("/lock", "", CreateMode::Ephemeral, &[Acl::anyone(Perms::ALL)]).wait().unwrap();
    assert!(zk.is_connected());
    cluster.close(2);
    cluster.close(3);
    let stopped = until(|| zk.get("/lock").wait().err());
    assert!(matches!(stopped.code(), ErrorCode::ConnectionLoss | ErrorCode::NoLeader), "{stopped}");
    until(|| (!zk.is_connected()).then_some(()));
    assert_eq!(code(zk.create("/never", "")), ErrorCode::NoLeader);
    cluster.open(2);
    // A new leader grants every session its timeout afresh.
    assert_eq!(until(|| zk.get("/lock").wait().ok()).1.ephemeral_owner, zk.id());
    assert_eq!(zk.exists("/never").wait().unwrap(), None);
}

#[test]
fn a_reset_that_comes_due_while_the_session_is_suspended_is_given_afterwards() {
    let mut cluster = Cluster::start(2, &[("minSessionTimeout", "100")]);
    let dispatcher = zoolet::Dispatcher::manual();
    cluster.server(1).use_dispatcher(&dispatcher);
    let (zk, writer) = (cluster.brief_session(1), cluster.session(1));
    writer.create("/a", "").wait().unwrap();
    let (_watch, events) = record(&zk, "/a");
    (0..100).for_each(|n| _ = writer.set("/a", vec![n; 1_000_000]).wait().unwrap());
    cluster.close(2);
    until(|| zk.get("/a").wait().err());
    dispatcher.run_pending();
    assert!(events.try_iter().all(|event| event.kind == EventKind::Changed));
    cluster.open(2);
    // The feed asks again once the session is back, so its events come a little later.
    let dispatched = || {
        until(|| {
            dispatcher.run_pending();
            events.try_recv().ok()
        })
    };
    assert_eq!((dispatched().kind, dispatched().data[0]), (EventKind::Reset, 99));
}

#[test]
fn a_member_is_never_opened_as_a_lone_server() {
    let mut cluster = Cluster::start(3, &[]);
    cluster.session(1).create("/a", "").wait().unwrap();
    cluster.close(1);
    let error = Server::start(&Config::new(cluster.directory(1)).id(1)).unwrap_err();
    assert!(error.to_string().contains("an ensemble of servers [1, 2, 3]"), "{error}");
}

#[test]
fn a_wiped_or_damaged_follower_is_made_whole_by_its_peers() {
    let mut cluster = Cluster::start(3, &[]);
    let (zk, follower) =
        (cluster.session(cluster.with_role(Role::Leader)), cluster.with_role(Role::Follower));
    zk.create("/precious", "value").wait().unwrap();
    cluster.assert_agreement();
    cluster.close(follower);
    flip_a_bit_in(&cluster.directory(follower), b"/precious");
    for _ in 0..2 {
        cluster.open(follower);
        assert_eq!(data(&cluster.session(follower), "/precious"), "value");
        cluster.await_voters();
        cluster.assert_agreement();
        cluster.wipe(follower);
    }
}

#[test]
fn one_server_grows_to_three_and_then_retires() {
    let mut cluster = Cluster::start(1, &[]);
    let zk = cluster.session(1);
    zk.create("/a", "from the first").wait().unwrap();
    let (_watch, events) = record(&zk, "/zookeeper/config");
    let ids = [cluster.reserve(), cluster.reserve()];
    let addresses = cluster.addresses.clone();
    let joining = [(2, &*addresses[1]), (3, &*addresses[2])];
    let refused = cluster.server(1).reconfigure(&joining, &[]).unwrap_err();
    assert_eq!(refused.code(), ErrorCode::NewConfigNoQuorum);
    assert!(cluster.server(1).reconfigure(&[], &[1]).unwrap_err().to_string().contains("voter"));

    for id in ids {
        cluster.open_with(id, &cluster.config(id).join(true));
        assert_eq!(data(&cluster.session(id), "/a"), "from the first");
        assert_eq!(cluster.server(id).status().role, Role::Observer);
    }
    cluster.server(1).reconfigure(&joining, &[]).unwrap();
    cluster.await_voters();
    let config = next(&events);
    assert_eq!(config.kind, EventKind::Changed);
    assert_eq!(String::from_utf8(config.data).unwrap().matches(":participant").count(), 3);

    cluster.server(2).reconfigure(&[], &[1]).unwrap();
    cluster.close(1);
    cluster.session(3).set("/a", "without it").wait().unwrap();
    assert_eq!(cluster.server(3).status().members.members().len(), 2);
    cluster.assert_agreement();
}

#[test]
fn a_lost_majority_serves_nothing_until_the_operator_recovers_a_survivor() {
    let mut cluster = Cluster::start(3, &[]);
    cluster.session(1).create("/a", "survives").wait().unwrap();
    cluster.wipe(2);
    cluster.wipe(3);
    until(|| (cluster.server(1).status().role == Role::Looking).then_some(()));
    cluster.open(2);
    cluster.open(3);
    assert!(cluster.server(2).open_session(Duration::ZERO, Duration::from_secs(2)).wait().is_err());

    // One has seen the old ensemble and is still empty; the other is told only to join.
    cluster.close(1);
    cluster.wipe(3);
    cluster.open_with(3, &cluster.config(3).join(true));
    Server::recover(&cluster.config(1)).unwrap();
    cluster.open(1);
    assert_eq!(data(&cluster.session(3), "/a"), "survives");
    cluster.await_voters();
    cluster.close(1);
    cluster.session(2).set("/a", "and goes on").wait().unwrap();
    cluster.assert_agreement();
}

#[test]
fn a_second_server_with_a_members_id_is_kept_out() {
    let cluster = Cluster::start(3, &[("electionTimeoutMs", "5000")]);
    let (zk, scratch) = (cluster.session(2), tempfile::tempdir().unwrap());
    let config =
        cluster.config(2).with("dataDir", scratch.path().display()).member(2, free_address());
    let impostor = Server::start(&config).unwrap();
    assert!(impostor.open_session(Duration::ZERO, Duration::from_secs(2)).wait().is_err());
    assert_eq!(impostor.status().zxid, zoolet::Zxid::ZERO);
    zk.create("/a", "").wait().unwrap();
}

#[test]
fn calls_that_pile_up_unanswered_are_refused() {
    let mut cluster = Cluster::start(2, &[]);
    let zk = cluster.session(1);
    cluster.close(2);
    let mut calls = (0..300).map(|_| zk.set("/", vec![0; 1_000_000]).wait_for(Duration::ZERO));
    assert_eq!(calls.by_ref().take_while(Option::is_none).count(), 269);
    assert_eq!(calls.next().flatten().unwrap().unwrap_err().code(), ErrorCode::Throttled);
}
