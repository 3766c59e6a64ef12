use std::sync::mpsc::{Receiver, channel};

use zoolet::tree::Sabotage;
use zoolet::{
    DigestHash, DigestMode, DigestSettings, ErrorCode, EventKind, Role, Server, ServerEvent,
};

use crate::harness::{Cluster, code, data, lone, next, record, until};

fn incidents(server: &Server) -> Receiver<ServerEvent> {
    let (sender, events) = channel();
    let is_incident = |event: &ServerEvent| !matches!(event, ServerEvent::RoleChanged { .. });
    server.on_event(move |event| drop(is_incident(&event).then(|| sender.send(event)))).unwrap();
    events
}

#[track_caller]
fn assert_repaired(events: &Receiver<ServerEvent>, cause: &str) {
    let diverged = next(events);
    assert!(
        matches!(&diverged, ServerEvent::Diverged { description, .. } if description.contains(cause)),
        "{diverged:?}"
    );
    while !matches!(next(events), ServerEvent::Repaired { .. }) {}
}

#[test]
fn a_scrub_finds_a_flipped_bit_and_the_evidence_names_its_znode() {
    let cluster = Cluster::start(3, &[("digest.scrubIntervalMs", "20")]);
    let follower = cluster.with_role(Role::Follower);
    let (server, zk) = (cluster.server(follower), cluster.session(follower));
    zk.create("/a", "right").wait().unwrap();
    let (events, (_watch, feed)) = (incidents(server), record(&zk, "/a"));
    server.sabotage(Sabotage::Data("/a")).unwrap();
    assert_repaired(&events, "hashes to");
    assert_eq!(data(&zk, "/a"), "right");
    // The feed goes on from the history that was rebuilt with the tree.
    zk.set("/a", "next").wait().unwrap();
    let event = next(&feed);
    assert_eq!((event.kind, &event.data[..]), (EventKind::Changed, &b"next"[..]));
    assert_eq!((server.status().divergences, server.status().repairs), (1, 1));
    let report =
        std::fs::read_to_string(cluster.directory(follower).join("evidence/000001.txt")).unwrap();
    assert!(report.contains(r#"znode "/a" differs in data"#), "{report}");
}

#[test]
fn a_follower_that_drops_a_transaction_shows_nobody_and_troubles_no_peer() {
    let cluster = Cluster::start(3, &[]);
    let (leader, follower) = (cluster.with_role(Role::Leader), cluster.with_role(Role::Follower));
    let (writer, reader) = (cluster.session(leader), cluster.session(follower));
    let events = incidents(cluster.server(follower));
    cluster.server(follower).sabotage(Sabotage::DropNextApply).unwrap();
    writer.create("/a", "there").wait().unwrap();
    assert_repaired(&events, "the leader predicted");
    assert_eq!(data(&reader, "/a"), "there");
    assert_eq!(cluster.server(leader).status().divergences, 0);
    cluster.assert_agreement();
}

#[test]
fn a_leader_that_predicts_from_a_corrupt_tree_is_outvoted_and_restarts_raise_no_alarm() {
    for size in [3, 5] {
        let mut cluster = Cluster::start(size, &[]);
        let leader = cluster.with_role(Role::Leader);
        let (zk, events) = (cluster.session(leader), incidents(cluster.server(leader)));
        zk.create("/a", "").wait().unwrap();
        // Two rounds of proposals, so that the leader no longer has the znode at hand.
        (0..2).for_each(|_| _ = zk.set("/", "").wait().unwrap());
        cluster.server(leader).sabotage(Sabotage::Version("/a")).unwrap();
        zk.set("/a", "acknowledged").wait().unwrap();
        assert_repaired(&events, "");
        let (value, stat) = until(|| zk.get("/a").wait().ok());
        assert_eq!((&value[..], stat.version), (&b"acknowledged"[..], 1));
        drop(zk);

        (1..=size).for_each(|id| cluster.close(id));
        (1..=size).for_each(|id| cluster.open(id));
        (1..=size).for_each(|id| assert_eq!(data(&cluster.session(id), "/a"), "acknowledged"));
        assert!((1..=size).all(|id| cluster.server(id).status().divergences == 0));
        cluster.assert_agreement();
    }
}

#[test]
fn a_lone_server_voids_its_own_wrong_predictions() {
    let mut cluster = Cluster::start(1, &[("digest.scrubIntervalMs", "200")]);
    let (zk, events) = (cluster.session(1), incidents(cluster.server(1)));
    for path in ["/a", "/b", "/c"] {
        zk.create(path, "").wait().unwrap();
    }
    cluster.server(1).sabotage(Sabotage::Version("/a")).unwrap();
    until(|| zk.set_if("/a", "new", -1).wait().ok());
    assert_repaired(&events, "hashes to");
    assert!(zk.get("/a").wait().unwrap().1.version < 3);
    cluster.close(1);
    cluster.open(1);
    assert_eq!(
        (data(&cluster.session(1), "/a"), cluster.server(1).status().divergences),
        ("new".into(), 0)
    );
}

#[test]
fn digest_settings_change_when_a_majority_is_configured_so_and_not_before() {
    let mut cluster = Cluster::start(3, &[]);
    cluster.session(1).create("/a", "kept").wait().unwrap();
    let mut present = DigestSettings::default();
    for (mode, hash) in [
        (DigestMode::Realtime, DigestHash::Sha256),
        (DigestMode::Off, DigestHash::Xxh3),
        (DigestMode::Online, DigestHash::Crc32),
        (DigestMode::Realtime, DigestHash::Crc32),
    ] {
        for id in [3, 2, 1] {
            cluster.close(id);
            cluster.open_with(
                id,
                &cluster.config(id).with("digest.mode", mode).with("digest.hash", hash),
            );
            let zk = cluster.session(id);
            zk.set("/", id.to_string()).wait().unwrap();
            present = if id == 3 { present } else { DigestSettings { mode, hash } };
            until(|| (cluster.server(id).status().digest_settings == present).then_some(()));
            assert_eq!(data(&zk, "/a"), "kept");
            cluster.assert_agreement();
            assert!((1..=3).all(|id| cluster.server(id).status().divergences == 0));
        }
    }
}

#[test]
fn a_server_in_memory_that_diverges_stops_for_good() {
    let (server, zk) = lone();
    let (events, (_watch, feed)) = (incidents(&server), record(&zk, "/"));
    server.sabotage(Sabotage::DropNextApply).unwrap();
    assert_eq!(code(zk.create("/a", "")), ErrorCode::ConnectionLoss);
    assert!(matches!(next(&events), ServerEvent::Diverged { .. }));
    assert!(matches!(next(&events), ServerEvent::GaveUp(_)));
    assert_eq!(next(&feed).kind, EventKind::Ended);
    assert_eq!(
        (code(zk.get("/")), server.status().role),
        (ErrorCode::DataInconsistency, Role::Stopped)
    );
}
