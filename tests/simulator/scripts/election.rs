//! Who leads, and when.

use zoolet::model::Query;
use zoolet::zab::{Message, Stance, Tuning};

use super::stage::{create, read, set};
use crate::world::{MS, NEVER, Params, SECOND, Sim};

#[test]
fn commit_waits_for_a_durable_quorum() {
    let (mut sim, [leader, slow, lost]) = Sim::elected();
    let client = sim.session(leader);
    sim.isolate(lost);
    sim.stall_disk(slow);
    let write = sim.call(client, create("/lock"));
    sim.breathe();
    assert!(!sim.is_answered(write), "only one of three disks holds it");
    sim.resume_disk(slow);
    sim.wait(write).unwrap();
}

/// ZOOKEEPER-1343
#[test]
fn a_new_epoch_exceeds_all_that_its_quorum_accepted() {
    let (mut sim, [first, second, voter]) = Sim::elected();
    sim.hold(voter, second, |message| matches!(message, Message::AckEpoch { .. }));
    sim.kill(first);
    sim.until(|sim| sim.servers[voter].witness.durable.promises.accepted_epoch.0 == 2);
    sim.kill(second);
    sim.start(&[first]);
    let leader = sim.elect(&[first, voter]);
    assert_eq!(sim.epoch(leader), 3, "epoch 2 was promised, though never established");
}

/// ZOOKEEPER-2959
#[test]
fn observers_never_make_a_quorum() {
    let params = Params { observers: 2, ..Params::calm(3) };
    let (mut sim, [leader, _, _, a, b]) = Sim::elected_with(params);
    sim.power_off(&[a, b]);
    sim.run_for(5 * SECOND);
    assert_eq!(sim.leader(), None);
    assert_eq!(sim.status(leader).promises.accepted_epoch.0, 1);
}

/// ZOOKEEPER-1419
#[test]
fn a_later_epoch_beats_a_higher_zxid() {
    let (mut sim, [old, a, b, c, d]) = Sim::elected();
    sim.log_alone(old, "/never");
    sim.kill(old);
    sim.elect(&[a, b, c, d]);
    sim.breathe();
    sim.power_off(&[a, b, c, d]);
    sim.block(0, |_, _| true);
    sim.start(&[old, c, d]);
    sim.until(|sim| [old, d].iter().all(|&id| sim.servers[id].process.is_some()));
    assert!(sim.status(old).last > sim.status(d).last && sim.epoch(old) < sim.epoch(d));
    assert_ne!(sim.elect(&[old, c, d]), old);
    sim.settle();
    assert!(sim.none_has("/never"));
}

/// ZOOKEEPER-3109
#[test]
fn a_candidate_gives_up_as_soon_as_its_voter_leaves() {
    let (mut sim, [old, candidate, voter]) = Sim::elected();
    sim.hold(voter, candidate, |message| matches!(message, Message::AckEpoch { .. }));
    sim.kill(old);
    sim.breathe();
    assert!(matches!(sim.status(candidate).stance, Stance::Leading { established: false, .. }));
    sim.cut(candidate, voter);
    sim.start(&[old]);
    sim.cut(candidate, old);
    sim.run_for(SECOND);
    assert_eq!(sim.status(candidate).stance, Stance::Looking);
    assert!(sim.serves(old) && sim.serves(voter));
}

/// ZOOKEEPER-2930
#[test]
fn dials_that_hang_delay_no_election() {
    let (mut sim, [old, a, b]) = Sim::elected();
    sim.isolate(old);
    sim.run_for(650 * MS);
    assert!(sim.serves(a) && sim.serves(b) && sim.epoch(a) == 2);
}

/// ZOOKEEPER-3769
#[test]
fn a_vote_cut_short_costs_only_its_link() {
    let (mut sim, [old, a, b]) = Sim::elected();
    let mut vote = Vec::new();
    Message::Status(sim.status(a)).encode(&mut vote);
    for length in 0..vote.len() {
        assert!(Message::decode(&vote[..length].to_vec().into()).is_err());
    }
    sim.kill(old);
    sim.sever([a, b], [sim.now, NEVER]);
    sim.write(b, "/later");
}

#[test]
fn two_servers_that_reach_only_the_third_do_not_take_turns() {
    let (mut sim, [leader, cut_off, middle]) = Sim::elected();
    sim.cut(leader, cut_off);
    sim.run_for(10 * SECOND);
    sim.write(middle, "/progress");
    assert_eq!((sim.leader(), sim.epoch(leader)), (Some(leader), 1));
}

#[test]
fn a_hub_that_alone_reaches_the_rest_takes_over() {
    let (mut sim, [_, _, spoke, _, hub]) = Sim::elected();
    sim.block(NEVER, |from, to| from != hub && to != hub);
    sim.elect(&[hub]);
    sim.run_for(10 * SECOND);
    sim.write(spoke, "/progress");
    assert_eq!((sim.leader(), sim.epoch(hub)), (Some(hub), 2));
}

/// A known limit: a candidate never fetches history from its voters.
#[test]
fn a_stale_hub_waits_safely_until_a_current_server_reaches_a_quorum() {
    let (mut sim, [leader, a, b, _, hub]) = Sim::elected();
    sim.kill(hub);
    sim.write(leader, "/missed");
    sim.breathe();
    sim.block(NEVER, |from, to| from != hub && to != hub);
    sim.run_for(SECOND);
    sim.start(&[hub]);
    sim.run_for(10 * SECOND);
    assert_eq!(sim.leader(), None);
    assert_eq!(sim.status(hub).promises.accepted_epoch.0, 1, "no epochs are burnt");
    sim.block(0, |from, to| [from, to] == [a, b] || [from, to] == [b, a]);
    sim.write(hub, "/progress");
    assert!(sim.has(hub, "/missed"));
}

/// ZOOKEEPER-1675
#[test]
fn sync_on_a_deposed_leader_never_shows_the_past() {
    let (mut sim, [old, a, b]) = Sim::elected();
    let reader = sim.session(old);
    sim.breathe();
    sim.block(NEVER, |_, to| to == old);
    [a, b].into_iter().for_each(|follower| sim.sever([follower, old], [sim.now, NEVER]));
    sim.elect(&[a, b]);
    sim.write(a, "/news");
    assert!(sim.serves(old), "it still thinks that it leads");
    let sync = sim.call(reader, read("/", Query::Sync));
    let look = sim.call(reader, read("/news", Query::Exists { watch: false }));
    sim.breathe();
    assert!(!sim.is_answered(sync));
    sim.heal();
    sim.wait(look).unwrap();
}

/// ZOOKEEPER-1277, ZOOKEEPER-4883
#[test]
fn a_used_up_counter_starts_a_new_epoch_unseen_by_clients() {
    let tuning = Tuning { last_counter: 15, ..Tuning::default() };
    let (mut sim, [_, follower, _]) = Sim::elected_with(Params { tuning, ..Params::calm(3) });
    let client = sim.session(follower);
    sim.ask(client, create("/count")).unwrap();
    let writes: Vec<_> = (0..100).map(|_| sim.call(client, set("/count", "more"))).collect();
    for (version, write) in (1..).zip(writes) {
        let stat = sim.wait(write).unwrap().stat.unwrap();
        assert!(stat.version == version && stat.mzxid.counter() <= 15);
    }
    assert!(sim.epoch(follower) >= 7 && sim.clients[client].departures.is_empty());
}

#[test]
fn the_slowest_to_restart_cannot_win_with_its_old_log() {
    let (mut sim, [slow, a, b]) = Sim::elected();
    sim.power_off(&[slow, a, b]);
    sim.start(&[a, b]);
    sim.write(a, "/meanwhile");
    sim.power_off(&[a, b]);
    sim.start(&[slow, b]);
    assert_eq!(sim.elect(&[slow, b]), b);
    sim.settle();
    assert!(sim.all_have("/meanwhile"));
}

#[test]
fn a_candidate_that_has_begun_to_sync_is_not_overtaken() {
    let (mut sim, [old, candidate, voter]) = Sim::elected();
    sim.kill(old);
    // The voter has the new epoch before it hears that the candidate has.
    sim.hold(candidate, voter, |message| {
        matches!(message, Message::Status(status) if status.promises.current_epoch.0 == 2)
    });
    sim.breathe();
    sim.release(candidate, voter);
    sim.breathe();
    assert_eq!((sim.leader(), sim.epoch(voter)), (Some(candidate), 2));
}

#[test]
fn writes_in_flight_cross_an_election_once_and_in_order() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    let client = sim.session(a);
    sim.ask(client, create("/count")).unwrap();
    sim.hold(leader, a, |message| matches!(message, Message::Commit(_)));
    let mut writes = vec![sim.call(client, set("/count", "logged"))];
    sim.breathe();
    sim.hold(a, leader, |message| matches!(message, Message::Forward(_)));
    writes.push(sim.call(client, set("/count", "on its way")));
    sim.breathe();
    sim.power_off(&[leader]);
    sim.elect(&[a, b]);
    let versions = writes.into_iter().map(|write| sim.wait(write).unwrap().stat.unwrap().version);
    assert_eq!(versions.collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn an_epoch_promised_to_one_candidate_is_no_vote_for_another() {
    let (mut sim, [old, rival, slow, a, b]) = Sim::elected();
    sim.cut(rival, slow);
    // So that only those two can stand, whoever hears of the vacancy first.
    sim.cut(a, b);
    sim.stall_disk(slow);
    [old, rival].into_iter().for_each(|id| sim.kill(id));
    sim.breathe();
    for voter in [a, b] {
        sim.hold(voter, rival, |message| matches!(message, Message::AckEpoch { .. }));
    }
    sim.start(&[rival]);
    sim.breathe();
    assert!([rival, slow, a, b].iter().all(|&id| sim.status(id).promises.accepted_epoch.0 == 2));
    sim.kill(rival);
    sim.resume_disk(slow);
    let leader = sim.elect(&[slow, a, b]);
    assert_eq!(sim.epoch(leader), 3);
}

#[test]
fn a_sync_is_answered_when_the_follower_pinged_dies_after_another_has_synced() {
    let (mut sim, [leader, _, pinged, late, absent]) = Sim::elected();
    let client = sim.session(leader);
    sim.kill(late);
    sim.kill(absent);
    sim.breathe();
    sim.hold(pinged, leader, |message| matches!(message, Message::Pong(_)));
    let sync = sim.call(client, read("/", Query::Sync));
    sim.breathe();
    assert!(!sim.is_answered(sync));
    sim.start(&[late]);
    sim.until(|sim| sim.serves(late));
    sim.kill(pinged);
    sim.breathe();
    assert!(sim.is_answered(sync) && sim.wait(sync).is_ok() && sim.epoch(leader) == 1);
}

#[test]
fn empty_servers_that_see_a_reseeded_survivor_do_not_found_without_it() {
    let (mut sim, [a, b, survivor]) = Sim::elected();
    sim.write(survivor, "/kept");
    sim.run_for(300 * MS);
    sim.power_off(&[a, b, survivor]);
    let options = sim.journal_options(survivor);
    zoolet::replica::reseed(&sim.servers[survivor].disk, &options).unwrap();
    for empty in [a, b] {
        // They are new servers, which have promised nothing.
        sim.servers[empty].disk.wipe();
        sim.servers[empty].witness = Default::default();
        sim.hold(empty, survivor, |_| true);
    }
    sim.start(&[survivor, a, b]);
    sim.run_for(400 * MS);
    assert_eq!((sim.epoch(a), sim.epoch(b)), (0, 0));
    sim.settle();
    assert!(sim.all_have("/kept"));
}
