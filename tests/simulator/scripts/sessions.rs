//! Sessions that move, close and expire.

use zoolet::model::{CreateMode, ErrorCode, Query, Request, Write};
use zoolet::replica::{Channel, Departure};
use zoolet::zab::Message;

use super::stage::{create, create_as, delete, ephemeral, read, set};
use crate::world::{MS, SECOND, Sim};

/// ZOOKEEPER-2355
#[test]
fn a_close_that_a_follower_missed_still_removes_the_ephemerals() {
    let (mut sim, [leader, follower, _]) = Sim::elected();
    let client = sim.session(leader);
    sim.ask(client, ephemeral("/mine")).unwrap();
    sim.breathe();
    sim.hold(leader, follower, |message| matches!(message, Message::Propose { .. }));
    sim.ask(client, Request::Close).unwrap();
    assert!(sim.has(follower, "/mine"));
    sim.sever([leader, follower], [sim.now; 2]);
    sim.settle();
    assert!(sim.none_has("/mine"));
}

/// ZOOKEEPER-5010
#[test]
fn an_ephemeral_made_as_the_leader_crashes_expires_everywhere() {
    let (mut sim, [leader, _, _]) = Sim::elected();
    let client = sim.session(leader);
    sim.ask(client, ephemeral("/mine")).unwrap();
    sim.power_off(&[leader]);
    sim.settle();
    assert!(sim.all_have("/mine"));
    sim.expire(client);
    assert!(sim.none_has("/mine"));
}

/// ZOOKEEPER-1208, ZOOKEEPER-1496
#[test]
fn no_ephemeral_is_made_behind_a_close() {
    let (mut sim, [_, follower, _]) = Sim::elected();
    let client = sim.session(follower);
    sim.call(client, Request::Close);
    assert!(sim.ask(client, ephemeral("/orphan")).is_err());
    sim.settle();
    assert!(sim.none_has("/orphan"));
}

#[test]
fn no_ephemeral_is_made_by_a_write_that_outlives_its_session() {
    let (mut sim, [leader, follower, _]) = Sim::elected();
    let client = sim.add_client(Channel::Embedded, SECOND);
    sim.attach(client, follower);
    let session = sim.clients[client].session();
    sim.servers[follower].paused_until = sim.now + 3 * SECOND;
    let write = sim.call(client, ephemeral("/orphan"));
    sim.until(|sim| sim.ledger.has_expired(session));
    assert!(sim.wait(write).is_err());
    sim.write(leader, "/later");
    sim.settle();
    assert!(sim.none_has("/orphan"));
}

/// ZOOKEEPER-1367, ZOOKEEPER-3144
#[test]
fn sessions_learnt_by_diff_are_kept_and_expired_like_any_other() {
    let (mut sim, [leader, other, late]) = Sim::elected();
    let closed = sim.session(leader);
    sim.ask(closed, ephemeral("/closed")).unwrap();
    sim.kill(late);
    let abandoned = sim.session(leader);
    sim.ask(abandoned, ephemeral("/abandoned")).unwrap();
    sim.ask(closed, Request::Close).unwrap();
    sim.settle();
    sim.kill(other);
    sim.write(leader, "/unknown-to-the-other");
    sim.power_off(&[leader, late]);
    sim.start(&[other, late]);
    sim.elect(&[late]);
    assert!(sim.has(late, "/abandoned") && !sim.has(late, "/closed"));
    sim.expire(abandoned);
    sim.settle();
    assert!(sim.none_has("/abandoned"));
}

/// ZOOKEEPER-2886
#[test]
fn a_stale_request_to_attach_costs_one_reconnection() {
    let (mut sim, [leader, slow, quick]) = Sim::elected();
    let client = sim.session(leader);
    sim.breathe();
    sim.hold(slow, leader, |message| matches!(message, Message::Forward(_)));
    sim.connect(client, slow);
    sim.breathe();
    sim.attach(client, quick);
    sim.release(slow, leader);
    sim.breathe();
    assert_eq!(sim.clients[client].departures, [Departure::Moved]);
    sim.attach(client, quick);
    sim.ask(client, Request::Multi(vec![create_as("/works", CreateMode::Persistent)])).unwrap();
}

#[test]
fn a_live_session_resumes_and_an_expired_one_is_told_so() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    let client = sim.session(leader);
    let session = sim.clients[client].session();
    sim.attach(client, a);
    assert_eq!(sim.clients[client].session(), session);
    sim.expire(client);
    sim.connect(client, b);
    sim.breathe();
    assert_eq!(sim.clients[client].departures, [Departure::Expired]);
}

#[test]
fn a_server_behind_the_client_serves_it_only_after_catching_up() {
    let (mut sim, [leader, behind, _]) = Sim::elected();
    sim.hold(leader, behind, |message| matches!(message, Message::Propose { .. }));
    let client = sim.session(leader);
    sim.ask(client, create("/seen")).unwrap();
    sim.connect(client, behind);
    sim.breathe();
    assert!(!sim.clients[client].is_attached() && sim.clients[client].departures.is_empty());
    sim.release(leader, behind);
    sim.until(|sim| sim.clients[client].is_attached());
    sim.ask(client, read("/seen", Query::Exists { watch: false })).unwrap();
}

/// ZOOKEEPER-1366
#[test]
fn no_timer_notices_the_wall_clock() {
    let (mut sim, [leader, follower, _]) = Sim::elected();
    let client = sim.session(follower);
    for jump in [3_600_000, -7_200_000] {
        sim.servers.iter_mut().for_each(|server| server.wall_offset += jump);
        sim.run_for(15 * SECOND);
    }
    assert!(sim.clients[client].departures.is_empty() && sim.epoch(leader) == 1);
    sim.expire(client);
}

#[test]
fn a_lock_holder_that_was_paused_is_fenced_off() {
    let (mut sim, [leader, paused, _]) = Sim::elected();
    let (holder, rival) = (sim.embedded_session(paused), sim.session(leader));
    sim.ask(rival, create("/fence")).unwrap();
    sim.ask(holder, ephemeral("/lock")).unwrap();
    let token = sim.ask(holder, set("/fence", "")).unwrap().stat.unwrap().version;
    sim.servers[paused].paused_until = sim.now + 20 * SECOND;
    sim.until(|sim| !sim.has(leader, "/lock"));
    sim.ask(rival, ephemeral("/lock")).unwrap();
    sim.ask(rival, set("/fence", "")).unwrap();
    let look = sim.call(holder, read("/lock", Query::Exists { watch: false }));
    assert!(sim.wait(look).is_err(), "it read its own stale copy");
    let retrying = sim.session(paused);
    let check = Write::Check { path: "/fence".into(), version: token };
    let fenced = Request::Multi(vec![check, create_as("/damage", CreateMode::Persistent)]);
    assert_eq!(sim.ask(retrying, fenced), Err(ErrorCode::BadVersion));
}

#[test]
fn a_session_granted_late_is_not_trusted_past_its_expiry() {
    let (mut sim, [lone]) = Sim::elected();
    let client = sim.add_client(Channel::Network, 1200 * MS);
    sim.servers[lone].stalled_until = sim.now + 1100 * MS;
    sim.connect(client, lone);
    sim.run_for(3 * SECOND);
    assert!(sim.clients[client].is_attached() && sim.clients[client].departures.is_empty());
}

/// ZOOKEEPER-1624
#[test]
fn a_failed_multi_uses_up_no_sequence_number() {
    let (mut sim, [_, follower, _]) = Sim::elected();
    let client = sim.session(follower);
    sim.ask(client, create("/queue")).unwrap();
    let next = || create_as("/queue/n-", CreateMode::PersistentSequential);
    let Request::Write(doomed) = delete("/absent") else { unreachable!() };
    let failed = sim.call(client, Request::Multi(vec![next(), doomed]));
    let created = sim.ask(client, Request::Write(next())).unwrap();
    assert_eq!(sim.wait(failed), Err(ErrorCode::NoNode));
    assert_eq!(created.path.unwrap(), "/queue/n-0000000000");
    let parent = sim.ask(client, read("/queue", Query::Exists { watch: false })).unwrap();
    assert_eq!(parent.stat.unwrap().cversion, 1);
}
