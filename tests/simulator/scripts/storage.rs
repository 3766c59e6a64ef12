//! Disks that fail, fill, stall and forget.

use zoolet::journal::Area;
use zoolet::model::{ANY_VERSION, Acl, CreateMode, Perms, Request, Write};
use zoolet::zab::Message;

use super::stage::{at_every_disk_operation, create, create_as, delete, quick_to_purge};
use crate::oracle::Mark;
use crate::world::{Id, MS, NEVER, SECOND, Sim};

/// Flips a bit in the file of `id` that holds `text`, where that text is.
fn damage(sim: &mut Sim, id: Id, text: &str) {
    let server = &mut sim.servers[id];
    let find = |(area, name): (Area, String)| {
        let bytes = server.disk.contents(area, &name);
        let offset = bytes.windows(text.len()).position(|window| window == text.as_bytes())?;
        Some((area, name, 8 * offset as u64))
    };
    let (area, name, bit) = server.disk.files().into_iter().find_map(find).expect("it is on disk");
    server.disk.flip_bit(area, &name, bit);
    server.witness.note_flip(&server.disk, area, &name, bit);
}

/// ZOOKEEPER-4882, and Rebello et al., "Can Applications Recover from fsync Failures?"
#[test]
fn after_a_failed_fsync_nothing_is_acknowledged_until_the_disk_is_read_again() {
    let (mut sim, [leader, failing, absent]) = Sim::elected();
    let client = sim.session(leader);
    sim.kill(absent);
    sim.breathe();
    sim.servers[failing].disk.fail_sync_after(0);
    let write = sim.call(client, create("/doubtful"));
    sim.until(|sim| sim.servers[failing].replica().is_none());
    assert!(!sim.is_answered(write));
    sim.wait(write).unwrap();
    assert!(sim.coverage.has_reached(Mark::Reopen));
    sim.power_off(&[leader, failing]);
    sim.start(&[failing, absent]);
    let next = sim.elect(&[failing, absent]);
    assert!(sim.has(next, "/doubtful"));
}

/// ZOOKEEPER-3701, ZOOKEEPER-3082
#[test]
fn after_a_full_disk_freeing_space_is_enough() {
    for room in (0..600).step_by(100) {
        let (mut sim, [leader, full, _]) = Sim::elected_with(quick_to_purge(3));
        sim.servers[full].disk.set_free_space(Some(room));
        sim.write_many(leader);
        sim.run_for(SECOND);
        assert!(!sim.has(full, "/n39"));
        sim.settle();
        assert!(sim.all_have("/n39"));
    }
}

/// Alagappan et al., "Protocol-Aware Recovery for Consensus-Based Storage"
#[test]
fn a_server_that_lost_a_write_does_not_vote_it_away() {
    for harm in
        [|sim: &mut Sim, id| damage(sim, id, "/precious"), |sim: &mut Sim, id| sim.wipe(id, NEVER)]
    {
        let (mut sim, [holder, harmed, ignorant]) = Sim::elected();
        sim.kill(ignorant);
        sim.write(holder, "/precious");
        sim.run_for(300 * MS);
        sim.power_off(&[holder, harmed]);
        harm(&mut sim, harmed);
        sim.start(&[harmed, ignorant]);
        sim.run_for(5 * SECOND);
        sim.power_off(&[harmed]);
        sim.start(&[harmed]);
        sim.run_for(5 * SECOND);
        assert_eq!(sim.leader(), None);
        sim.settle();
        assert!(sim.all_have("/precious"));
    }
}

#[test]
fn a_server_that_lost_its_manifest_is_healed_by_its_peers() {
    let (mut sim, [leader, harmed, _]) = Sim::elected();
    sim.write(leader, "/kept");
    sim.run_for(300 * MS);
    sim.lose_manifest(harmed, sim.now);
    sim.until(|sim| sim.servers[harmed].process.is_some());
    let promises = sim.status(harmed).promises;
    assert!(promises.forgetful && promises.accepted_epoch.0 == 1, "it follows no older leader");
    sim.settle();
    assert!(sim.all_have("/kept") && sim.epoch(leader) == 1);
}

/// ZOOKEEPER-3127, and etcd's v3.5 postmortem
#[test]
fn a_multi_is_whole_or_absent_wherever_the_server_crashes() {
    at_every_disk_operation(|operations| {
        let (mut sim, [lone]) = Sim::elected_with(quick_to_purge(1));
        let client = sim.session(lone);
        let paths: Vec<_> = (0..60).map(|number| format!("/part-{number:0>40}")).collect();
        let creates = paths.iter().map(|path| create_as(path, CreateMode::Persistent));
        sim.call(client, Request::Multi(creates.collect()));
        sim.call(client, create("/behind-it"));
        let end = sim.now + 300 * MS;
        let has_crashed = sim.crashes_before(lone, operations, |sim| sim.now > end);
        sim.power_off(&[lone]);
        sim.settle();
        assert!(paths.iter().all(|path| sim.has(lone, path) == sim.has(lone, &paths[0])));
        has_crashed
    });
}

/// ZOOKEEPER-4846, ZOOKEEPER-4689
#[test]
fn acls_that_come_and_go_during_a_snapshot_are_restored() {
    let (mut sim, [leader, slow, other]) = Sim::elected_with(quick_to_purge(3));
    let acl = |number: u32| Acl::digest(Perms::ALL, &format!("user{number}"), "secret");
    sim.stall_disk(slow);
    sim.write_many(leader);
    let client = sim.session(leader);
    for number in 0..40 {
        let (path, acl) = (format!("/n{number}"), [acl(number)].into());
        let set_acl = Write::SetAcl { path: path.clone().into(), acl, version: ANY_VERSION };
        sim.ask(client, Request::Write(set_acl)).unwrap();
        if number % 2 == 1 {
            sim.ask(client, delete(&path)).unwrap();
        }
    }
    sim.settle();
    sim.power_off(&[leader, slow, other]);
    sim.settle();
    let state = sim.servers[slow].replica().unwrap().shared().inspect();
    for number in (0..40).step_by(2) {
        assert_eq!(state.tree.get(&format!("/n{number}")).unwrap().acl().entries(), [acl(number)]);
    }
}

#[test]
fn a_short_stall_of_the_leaders_disk_causes_no_election_and_a_long_one_does() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    sim.stall_disk(leader);
    sim.write(a, "/without-the-leaders-disk");
    sim.run_for(2 * SECOND);
    sim.resume_disk(leader);
    sim.breathe();
    assert_eq!(sim.epoch(a), 1);
    sim.stall_disk(leader);
    sim.write(a, "/again");
    sim.elect(&[a, b]);
    sim.write(a, "/under-another-leader");
}

/// ZOOKEEPER-3512
#[test]
fn a_follower_with_a_corrupt_tree_stops_before_it_shows_and_is_rebuilt() {
    let (mut sim, [leader, corrupt, _]) = Sim::elected();
    let client = sim.session(corrupt);
    sim.breathe();
    sim.servers[corrupt].misapplies = true;
    assert!(sim.ask(client, create("/unseen")).is_err(), "it answered from a corrupt tree");
    sim.settle();
    assert!(sim.all_have("/unseen") && sim.epoch(leader) == 1);
}

#[test]
fn a_server_elected_with_a_doubted_tree_predicts_nothing_from_it() {
    let (mut sim, [leader, corrupt, other]) = Sim::elected();
    sim.hold(corrupt, leader, |message| matches!(message, Message::Confirm { probe: 0, .. }));
    sim.servers[corrupt].misapplies = true;
    sim.write(leader, "/misapplied");
    sim.breathe();
    // It leads a quorum, and is still in doubt, when a newcomer wants a record.
    sim.hold(other, corrupt, |message| matches!(message, Message::Pong(_)));
    sim.kill(leader);
    let newcomer = sim.provide_server();
    sim.until(|sim| sim.has_sent(corrupt, newcomer, |message| *message == Message::UpToDate));
    sim.breathe();
    assert!(sim.status(corrupt).stance.is_settled() && !sim.serves(corrupt));
    sim.settle();
    sim.write(newcomer, "/later");
}

#[test]
fn a_first_mismatch_in_a_record_from_before_the_restart_costs_no_journal() {
    let (mut sim, [leader, corrupt, other]) = Sim::elected();
    let client = sim.session(leader);
    sim.breathe();
    sim.stall_disk(leader);
    sim.stall_disk(other);
    let write = sim.call(client, create("/logged"));
    sim.breathe();
    sim.kill(corrupt);
    sim.start(&[corrupt]);
    sim.until(|sim| sim.serves(corrupt));
    sim.breathe();
    sim.servers[corrupt].misapplies = true;
    sim.resume_disk(leader);
    sim.wait(write).unwrap();
    sim.breathe();
    assert!(sim.coverage.has_reached(Mark::CorruptTree));
    sim.settle();
    assert!(sim.all_have("/logged") && !sim.coverage.has_reached(Mark::Reinstate));
}
