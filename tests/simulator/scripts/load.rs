//! Large requests, slow followers and crowds. Time here is simulated, so these show what waits for
//! what and what stays bounded, not what it costs.

use zoolet::model::{CreateMode, Query, Request, SetWatches, Zxid};
use zoolet::replica::Channel;
use zoolet::zab::Message;

use super::stage::{create, create_as, quick_to_purge, read, set};
use crate::oracle::Mark;
use crate::world::{Id, MS, Params, SECOND, Sim};

fn blocks_sent(sim: &Sim, to: Id) -> usize {
    let sent = sim.network.sent.iter().flatten().filter(|(_, receiver, _)| *receiver == to);
    sent.filter(|(.., message)| matches!(message, Message::SnapshotBlock { .. })).count()
}

/// ZOOKEEPER-2201
#[test]
fn a_follower_stuck_in_a_snapshot_holds_up_no_write_and_is_sent_no_more() {
    let (mut sim, [leader, _, stuck]) = Sim::elected_with(quick_to_purge(3));
    sim.kill(stuck);
    sim.write_many(leader);
    let client = sim.session(leader);
    (0..40).for_each(|_| _ = sim.ask(client, set("/n0", [7; 100])));
    sim.start(&[stuck]);
    sim.until(|sim| sim.coverage.has_reached(Mark::Snap));
    sim.stall_disk(stuck);
    sim.write(leader, "/meanwhile");
    sim.run_for(SECOND);
    assert_eq!(blocks_sent(&sim, stuck), 16);
    sim.settle();
    assert!(blocks_sent(&sim, stuck) > 16, "the snapshot was larger than the window");
    assert!(sim.all_have("/meanwhile"));
}

/// ZOOKEEPER-1697
#[test]
fn a_slow_snapshot_that_makes_progress_is_not_started_again() {
    let (mut sim, [leader, _, stale]) = Sim::elected_with(quick_to_purge(3));
    sim.kill(stale);
    sim.write_many(leader);
    sim.params.disk_delay = 400 * MS;
    let started = sim.now;
    sim.start(&[stale]);
    sim.until(|sim| sim.serves(stale));
    let mut sent = sim.network.sent.iter().flatten();
    let mut next_start = || sent.any(|(.., message)| matches!(message, Message::Snapshot { .. }));
    assert!(sim.now > started + 5 * SECOND && next_start() && !next_start());
}

/// ZOOKEEPER-2678
#[test]
fn failover_neither_reloads_nor_sends_the_tree() {
    let (mut sim, [leader, a, b]) = Sim::elected_with(quick_to_purge(3));
    sim.write_many(leader);
    let bytes_read = |sim: &Sim| [a, b].map(|id| sim.servers[id].disk.counts().bytes_read);
    let before = bytes_read(&sim);
    sim.kill(leader);
    sim.until(|sim| sim.epoch(a) == 2 && sim.serves(a) && sim.serves(b));
    assert!(bytes_read(&sim) == before && !sim.coverage.has_reached(Mark::Snap));
}

/// ZOOKEEPER-3496
#[test]
fn a_write_that_grows_when_its_acl_is_resolved_is_replicated_and_reloaded() {
    use zoolet::model::{Acl, Perms, Write};
    let (mut sim, all @ [_, follower, _]) =
        Sim::elected_with(Params { is_framed: true, ..Params::calm(3) });
    let client = sim.session(follower);
    for user in 0..100 {
        let secret = format!("user{user}:secret").into_bytes().into();
        sim.ask(client, Request::Auth { scheme: "digest".into(), secret }).unwrap();
    }
    let (data, acl) = (Some(vec![7; (1 << 20) - 100].into()), [Acl::new(Perms::ALL, "auth", "")]);
    let mode = CreateMode::Persistent;
    let large = Write::Create { path: "/large".into(), data, acl: acl.into(), mode };
    sim.ask(client, Request::Write(large)).unwrap();
    sim.power_off(&all);
    sim.settle();
    assert!(sim.all_have("/large"));
    assert_eq!(sim.ledger.tree().get("/large").unwrap().acl().entries().len(), 100);
}

/// ZOOKEEPER-4306
#[test]
fn closing_a_session_is_a_small_record_however_much_it_owns() {
    let (mut sim, [leader, _, _]) = Sim::elected();
    let client = sim.session(leader);
    let path = |number: u32| format!("/{number:0>1000}");
    let creates = (0..1100).map(|number| create_as(&path(number), CreateMode::Ephemeral));
    creates.for_each(|write| _ = sim.call(client, Request::Write(write)));
    sim.ask(client, Request::Close).unwrap();
    let close = sim.ledger.entry(sim.ledger.last()).unwrap();
    assert!(close.changes.len() == 1100 && close.payload.len() < 40);
    sim.settle();
    assert!(sim.none_has(&path(0)));
}

/// ZOOKEEPER-706
#[test]
fn watches_restored_in_several_packets_add_up() {
    let (mut sim, [lone]) = Sim::elected();
    let client = sim.session(lone);
    for packet in 0..10 {
        let exist = (0..120).map(|number| format!("/{packet}-{number:0>1000}")).collect();
        let held = SetWatches { since: Zxid::ZERO, exist, ..SetWatches::default() };
        sim.ask(client, read("", Query::SetWatches(Box::new(held)))).unwrap();
    }
    let id = sim.clients[client].connection.as_ref().unwrap().id;
    let state = sim.servers[lone].replica().unwrap().shared().inspect();
    assert_eq!(state.watches.lock().weight(id), 1200 * 8);
}

/// ZOOKEEPER-1669
#[test]
fn a_crowd_that_moves_and_then_expires_together_disturbs_nobody_else() {
    let params = Params { session_timeout: 4 * SECOND, ..Params::calm(3) };
    let (mut sim, [leader, a, b]) = Sim::elected_with(params);
    let bystander = sim.session(a);
    let crowd: Vec<_> = (0..1000).map(|_| sim.add_client(Channel::Network, SECOND)).collect();
    for server in [a, b] {
        crowd.iter().for_each(|&client| sim.connect(client, server));
        sim.breathe();
        assert!(crowd.iter().all(|&client| sim.clients[client].is_attached()));
    }
    crowd.iter().for_each(|&client| sim.disconnect(client));
    sim.run_for(2 * SECOND);
    assert_eq!(sim.ledger.tree().sessions().count(), 1);
    assert_eq!(sim.ledger.last().counter(), 2 + 3 * 1000, "one record for each step of each");
    assert!(sim.clients[bystander].departures.is_empty() && sim.epoch(leader) == 1);
}

#[test]
fn disk_use_stays_bounded_with_no_operator() {
    let (mut sim, [lone]) = Sim::elected_with(quick_to_purge(1));
    let client = sim.session(lone);
    sim.ask(client, create("/busy")).unwrap();
    for _ in 0..2000 {
        sim.ask(client, set("/busy", [7; 100])).unwrap();
        assert!(sim.servers[lone].disk.bytes_used() < 20_000, "a tenth of what is written");
    }
}
