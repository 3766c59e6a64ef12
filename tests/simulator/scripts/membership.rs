//! Changing the membership while serving.

use zoolet::model::{ErrorCode, Reconfig, Request, ServerId};
use zoolet::zab::Message;

use super::stage::create;
use crate::world::{Id, SECOND, Sim, member_line};

fn reconfig(voters: &[Id], observers: &[Id]) -> Request<'static> {
    let lines = voters.iter().chain(observers).map(|id| member_line(*id, observers.contains(id)));
    let members = Some(lines.collect::<Vec<_>>().join(","));
    Request::Reconfig(Box::new(Reconfig { members, ..Reconfig::default() }))
}

fn spare_servers<const N: usize>(sim: &mut Sim) -> [Id; N] {
    let spares = [(); N].map(|()| sim.provide_server());
    sim.until(|sim| spares.iter().all(|&id| sim.serves(id) && !sim.status(id).promises.forgetful));
    sim.breathe();
    spares
}

#[test]
fn a_new_member_is_remembered_from_the_log_alone() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    let [new] = spare_servers(&mut sim);
    let client = sim.session(leader);
    sim.ask(client, reconfig(&[leader, a, b, new], &[])).unwrap();
    sim.breathe();
    sim.power_off(&[leader, a, b, new]);
    sim.start(&[a, b]);
    sim.run_for(5 * SECOND);
    assert_eq!(sim.leader(), None, "two of four are no quorum");
    sim.start(&[new]);
    sim.write(new, "/three-of-four");
}

#[test]
fn one_server_grows_to_three_and_then_leaves() {
    let (mut sim, [lone]) = Sim::elected();
    sim.write(lone, "/from-the-start");
    let [a, b] = spare_servers(&mut sim);
    let client = sim.session(a);
    sim.ask(client, reconfig(&[lone, a, b], &[])).unwrap();
    sim.ask(client, reconfig(&[a, b], &[])).unwrap();
    sim.elect(&[a, b]);
    sim.kill(lone);
    sim.ask(client, create("/without-it")).unwrap();
    assert!(sim.has(a, "/from-the-start") && sim.clients[client].departures.is_empty());
}

#[test]
fn a_change_needs_a_majority_of_the_old_members_and_of_the_new() {
    for old_are_slow in [true, false] {
        let (mut sim, [leader, a, b]) = Sim::elected();
        let [c, d] = spare_servers(&mut sim);
        let client = sim.session(leader);
        let slow = if old_are_slow { [a, b] } else { [c, d] };
        slow.into_iter().for_each(|id| sim.stall_disk(id));
        let change = sim.call(client, reconfig(&[leader, c, d], &[]));
        sim.run_for(SECOND);
        assert!(!sim.is_answered(change));
        sim.resume_disk(slow[0]);
        sim.wait(change).unwrap();
        assert_eq!(sim.members().voters(), [leader, c, d].map(|id| ServerId(id as u64)));
    }
}

#[test]
fn what_the_new_members_hold_commits_together_with_the_change() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    let client = sim.session(leader);
    sim.kill(b);
    sim.breathe();
    sim.hold(a, leader, |message| matches!(message, Message::Ack(_)));
    let change = sim.call(client, reconfig(&[leader], &[a]));
    sim.breathe();
    sim.stall_disk(a);
    let write = sim.call(client, create("/behind-the-change"));
    sim.breathe();
    sim.release(a, leader);
    sim.wait(change).unwrap();
    assert!(sim.is_answered(write));
}

#[test]
fn a_later_change_proves_that_the_one_before_was_committed() {
    let (mut sim, [leader, former, other]) = Sim::elected();
    let client = sim.session(leader);
    sim.kill(other);
    sim.ask(client, reconfig(&[leader], &[former])).unwrap();
    // The second change reaches only the disk of a server without a vote, and nobody has yet
    // noted on disk that the first was committed.
    sim.stall_disk(leader);
    sim.call(client, reconfig(&[leader], &[former, other]));
    sim.until(|sim| sim.servers[former].witness.durable.last > sim.ledger.last());
    sim.power_off(&[leader, former]);
    sim.resume_disk(leader);
    sim.start(&[leader, former]);
    sim.write(leader, "/progress");
}

#[test]
fn a_newcomer_gets_no_vote_until_its_disk_says_that_it_may_count() {
    let (mut sim, [lone]) = Sim::elected();
    let client = sim.session(lone);
    let new = sim.provide_server();
    sim.until(|sim| sim.has_sent(lone, new, |message| *message == Message::Reinstate));
    sim.stall_disk(new);
    sim.breathe();
    assert_eq!(sim.ask(client, reconfig(&[lone, new], &[])), Err(ErrorCode::NewConfigNoQuorum));
    sim.power_off(&[new]);
    sim.write(lone, "/progress");
}

#[test]
fn a_change_is_known_to_be_committed_after_a_power_loss_just_after_it() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    let client = sim.session(leader);
    sim.ask(client, reconfig(&[leader], &[])).unwrap();
    sim.breathe();
    sim.power_off(&[leader, a, b]);
    sim.start(&[leader]);
    sim.write(leader, "/without-the-retired");
}
