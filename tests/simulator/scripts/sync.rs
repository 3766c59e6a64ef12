//! Bringing a follower to the leader's history.

use zoolet::zab::Message;

use super::stage::{at_every_disk_operation, create, quick_to_purge};
use crate::oracle::Mark;
use crate::world::Sim;

/// ZOOKEEPER-4643, ZOOKEEPER-4785, ZOOKEEPER-1653
#[test]
fn a_crash_in_sync_never_leaves_the_epoch_ahead_of_the_history() {
    at_every_disk_operation(|operations| {
        let (mut sim, [leader, full, lagging]) = Sim::elected();
        sim.kill(lagging);
        sim.write(leader, "/committed");
        sim.kill(full);
        sim.start(&[lagging]);
        sim.until(|sim| sim.servers[lagging].process.is_some());
        let has_crashed = sim.crashes_before(lagging, operations, |sim| sim.serves(lagging));
        sim.power_off(&[leader, lagging]);
        sim.servers[lagging].disk.heal();
        sim.start(&[full, lagging]);
        let next = sim.elect(&[full, lagging]);
        assert!(sim.has(next, "/committed"));
        has_crashed
    });
}

/// ZOOKEEPER-3911, ZOOKEEPER-4646
#[test]
fn an_inherited_write_is_not_shown_until_a_quorum_has_it_on_disk() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    sim.log_alone(leader, "/inherited");
    sim.power_off(&[a, b]);
    sim.block(0, |_, _| true);
    sim.sever([leader, a], [sim.now; 2]);
    sim.sever([leader, b], [sim.now; 2]);
    sim.forget_messages();
    sim.start(&[a]);
    sim.until(|sim| sim.has_sent(leader, a, |message| *message == Message::NewLeader));
    sim.stall_disk(a);
    sim.breathe();
    assert!(!sim.has(leader, "/inherited"));
    sim.resume_disk(a);
    sim.until(|sim| sim.has(leader, "/inherited"));
    sim.power_off(&[leader, a]);
    sim.start(&[a, b]);
    let next = sim.elect(&[a, b]);
    assert!(sim.has(next, "/inherited"));
}

/// ZOOKEEPER-4394, ZOOKEEPER-4685
#[test]
fn writes_on_both_sides_of_new_leader_reach_a_joining_follower_once() {
    let (mut sim, [leader, _, joining]) = Sim::elected();
    let client = sim.session(leader);
    sim.kill(joining);
    sim.forget_messages();
    sim.hold(joining, leader, |message| *message == Message::AckNewLeader);
    sim.start(&[joining]);
    sim.until(|sim| sim.has_sent(joining, leader, |m| matches!(m, Message::AckEpoch { .. })));
    let before = sim.call(client, create("/before"));
    sim.until(|sim| sim.has_sent(leader, joining, |message| *message == Message::NewLeader));
    sim.ask(client, create("/after")).unwrap();
    sim.wait(before).unwrap();
    assert!(!sim.serves(joining));
    sim.settle();
    assert!(sim.all_have("/before") && sim.all_have("/after") && sim.epoch(leader) == 1);
}

/// ZOOKEEPER-4712
#[test]
fn queued_appends_are_drained_before_a_follower_states_its_history() {
    let (mut sim, [leader, next, slow]) = Sim::elected();
    sim.stall_disk(slow);
    sim.write(leader, "/queued");
    sim.breathe();
    sim.forget_messages();
    sim.kill(leader);
    sim.breathe();
    let is_history = |message: &Message| matches!(message, Message::AckEpoch { .. });
    assert!(sim.has_sent(next, slow, |message| matches!(message, Message::NewEpoch { .. })));
    assert!(!sim.has_sent(slow, next, is_history));
    sim.resume_disk(slow);
    sim.write(slow, "/later");
    assert!(sim.has(slow, "/queued"));
}

/// ZOOKEEPER-2845, ZOOKEEPER-1489
#[test]
fn what_a_leader_logged_alone_is_cut_and_stays_gone() {
    let (mut sim, [old, a, b]) = Sim::elected();
    sim.log_alone(old, "/never");
    let next = sim.elect(&[a, b]);
    sim.settle();
    assert!(sim.coverage.has_reached(Mark::Trunc));
    sim.write(next, "/after-the-cut");
    sim.breathe();
    sim.power_off(&[old, a, b]);
    sim.settle();
    assert!(sim.none_has("/never") && sim.all_have("/after-the-cut"));
}

/// ZOOKEEPER-1154
#[test]
fn a_returning_server_is_cut_exactly_to_the_common_point() {
    let (mut sim, [old, a, b]) = Sim::elected();
    sim.log_alone(old, "/never");
    let common = sim.ledger.last();
    sim.kill(old);
    let next = sim.elect(&[a, b]);
    sim.write(next, "/second-epoch");
    sim.settle();
    assert!(sim.has_sent(
        next,
        old,
        |m| matches!(*m, Message::Diff { after, .. } if after == common)
    ));
    assert!(sim.none_has("/never") && sim.all_have("/second-epoch"));
}

/// ZOOKEEPER-1558
#[test]
fn a_snapshot_never_holds_an_uncommitted_tail() {
    let (mut sim, [old, a, b]) = Sim::elected_with(quick_to_purge(3));
    let client = sim.session(old);
    sim.stall_disk(old);
    sim.write_many(a);
    sim.isolate(old);
    sim.call(client, create("/never"));
    sim.breathe();
    sim.disconnect(client);
    sim.resume_disk(old);
    sim.breathe();
    assert!(sim.servers[old].disk.files().iter().any(|(_, name)| name.starts_with("snapshot")));
    assert!(sim.servers[old].witness.durable.last > sim.ledger.last());
    sim.power_off(&[old]);
    sim.elect(&[a, b]);
    sim.settle();
    assert!(sim.none_has("/never"));
}

/// ZOOKEEPER-3642, ZOOKEEPER-5094
#[test]
fn a_snapshot_from_a_leader_that_dies_leaves_no_hole() {
    let last_block = |m: &Message| matches!(m, Message::SnapshotBlock { last: true, .. });
    for withheld in [last_block, |message: &Message| *message == Message::NewLeader] {
        let (mut sim, [leader, next, stale]) = Sim::elected_with(quick_to_purge(3));
        sim.kill(stale);
        sim.write_many(leader);
        sim.forget_messages();
        sim.hold(leader, stale, withheld);
        sim.start(&[stale]);
        sim.until(|sim| sim.has_sent(leader, stale, withheld));
        sim.breathe();
        sim.power_off(&[leader]);
        sim.elect(&[next, stale]);
        sim.write(stale, "/later");
        sim.power_off(&[stale]);
        sim.settle();
        assert!(sim.all_have("/n0") && sim.all_have("/n39") && sim.all_have("/later"));
    }
}

/// ZOOKEEPER-3104, ZOOKEEPER-2872, ZOOKEEPER-2310. Each recovery is compared with the history.
#[test]
fn power_may_fail_at_any_step_of_taking_a_snapshot_under_load() {
    at_every_disk_operation(|operations| {
        let (mut sim, [leader, _, stale]) = Sim::elected_with(quick_to_purge(3));
        sim.kill(stale);
        sim.write_many(leader);
        let client = sim.session(leader);
        sim.start(&[stale]);
        sim.until(|sim| sim.coverage.has_reached(Mark::Snap));
        sim.call(client, create("/meanwhile"));
        let has_crashed = sim.crashes_before(stale, operations, |sim| sim.serves(stale));
        sim.power_off(&[stale]);
        sim.settle();
        assert!(sim.all_have("/n0") && sim.all_have("/meanwhile"));
        has_crashed
    });
}

/// ZOOKEEPER-4925, ZOOKEEPER-2418
#[test]
fn a_server_that_caught_up_by_diff_passes_all_of_it_on() {
    let (mut sim, [leader, a, b, first, second]) = Sim::elected();
    sim.power_off(&[first, second]);
    sim.write_many(leader);
    sim.start(&[first]);
    sim.until(|sim| sim.serves(first));
    sim.power_off(&[b]);
    sim.write(leader, "/unknown-to-b");
    sim.power_off(&[leader, a]);
    sim.start(&[b, second]);
    sim.elect(&[first]);
    sim.until(|sim| sim.serves(second));
    assert!(["/n0", "/n39", "/unknown-to-b"].iter().all(|path| sim.has(second, path)));
}
