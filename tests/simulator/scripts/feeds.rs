//! Change feeds. Beside what a story asserts, each change and listing is compared with the history.

use zoolet::model::ChangeKind::{self, *};
use zoolet::model::{ANY_VERSION, EventKind, FeedStep, Query, Request, WatchKinds, Write};
use zoolet::replica::Channel;

use super::stage::{create, delete, quick_to_purge, read, set};
use crate::oracle::{Mark, User};
use crate::world::{NEVER, Params, SECOND, Sim};

/// What the first feed of `client` has given since this was last asked.
#[track_caller]
fn assert_given(sim: &mut Sim, client: usize, expected: &[(ChangeKind, &str)]) {
    sim.breathe();
    let given = std::mem::take(&mut sim.clients[client].feeds[0].given);
    let given: Vec<_> = given.iter().map(|(kind, path)| (*kind, path.as_str())).collect();
    assert_eq!(given, expected);
}

fn follow(sim: &mut Sim, client: usize, root: &'static str, start: FeedStep) {
    sim.follow(client, root, true, start);
    sim.breathe();
}

fn make_room(sim: &mut Sim, client: usize) {
    sim.clients[client].no_room_until = 0;
    sim.schedule_client(client);
}

fn reserve(path: &'static str, user: User) -> Request<'static> {
    let acl = user.sole_reader();
    Request::Write(Write::SetAcl { path: path.into(), acl, version: ANY_VERSION })
}

#[test]
fn a_feed_delivers_what_it_missed_and_a_persistent_watch_does_not() {
    let (mut sim, [leader, a, b]) = Sim::elected();
    let (writer, client) = (sim.session(leader), sim.session(a));
    sim.ask(client, create("/a")).unwrap();
    sim.ask(client, read("/a", Query::AddWatch(WatchKinds::PERSISTENT))).unwrap();
    follow(&mut sim, client, "/a", FeedStep::Now);
    sim.disconnect(client);
    sim.ask(writer, set("/a", "missed")).unwrap();
    sim.breathe();
    // The history of the server that it moves to is the one rebuilt from the journal.
    sim.kill(b);
    sim.settle();
    sim.attach(client, b);
    assert_given(&mut sim, client, &[(DataChanged, "/a")]);
    assert_eq!(sim.clients[client].told, []);
    sim.ask(writer, delete("/a")).unwrap();
    assert_given(&mut sim, client, &[(Deleted, "/a")]);
    assert_eq!(sim.clients[client].told.len(), 1);
}

#[test]
fn a_snapshot_resets_an_embedded_feed_and_fires_the_watch_that_missed_a_change() {
    let (mut sim, [leader, follower, _]) = Sim::elected_with(quick_to_purge(3));
    let client = sim.embedded_session(follower);
    sim.ask(client, read("/n7", Query::Exists { watch: true })).unwrap_err();
    follow(&mut sim, client, "/n7", FeedStep::Now);
    sim.isolate(follower);
    sim.run_for(SECOND);
    sim.write_many(leader);
    sim.settle();
    assert_given(&mut sim, client, &[(Reset, "/n7"), (Present, "/n7"), (Listed, "/n7")]);
    let told = sim.clients[client].told.iter().map(|told| (told.kind, told.zxid));
    assert_eq!(told.collect::<Vec<_>>(), [(EventKind::Created, None)]);
    sim.write(leader, "/n7/later");
    assert_given(&mut sim, client, &[(Created, "/n7/later")]);
}

#[test]
fn a_reader_without_room_is_reset_only_if_what_it_missed_is_forgotten() {
    let (mut sim, [lone]) = Sim::elected_with(Params { history_bytes: 2000, ..Params::calm(1) });
    let client = sim.session(lone);
    follow(&mut sim, client, "/quiet", FeedStep::Now);
    // The history moves on, far past the last page that the feed had.
    sim.write_many(lone);
    sim.clients[client].no_room_until = NEVER;
    sim.write(lone, "/quiet");
    assert_given(&mut sim, client, &[]);
    make_room(&mut sim, client);
    assert_given(&mut sim, client, &[(Created, "/quiet")]);

    sim.clients[client].no_room_until = NEVER;
    for _ in 0..40 {
        sim.ask(client, set("/quiet", "busy")).unwrap();
    }
    make_room(&mut sim, client);
    assert_given(&mut sim, client, &[(Reset, "/quiet"), (Present, "/quiet"), (Listed, "/quiet")]);
}

#[test]
fn a_listing_of_large_values_shows_one_state_while_writes_go_on() {
    let (mut sim, [lone]) = Sim::elected();
    let (writer, client) = (sim.session(lone), sim.session(lone));
    let paths = ["/a", "/a/b", "/a/b/c", "/a/b/c/d"];
    for path in paths {
        sim.ask(writer, create(path)).unwrap();
        sim.ask(writer, set(path, vec![7; 300 << 10])).unwrap();
    }
    sim.follow(client, "/a", true, FeedStep::Listing);
    sim.until(|sim| !sim.clients[client].feeds[0].given.is_empty());
    sim.clients[client].no_room_until = NEVER;
    sim.ask(writer, set("/a/b/c", "small")).unwrap();
    sim.ask(writer, delete("/a/b/c/d")).unwrap();
    assert_given(&mut sim, client, &[(Reset, "/a"), (Present, "/a"), (Present, "/a/b")]);
    make_room(&mut sim, client);
    let rest = [(Present, paths[2]), (Present, paths[3]), (Listed, "/a")];
    let held = [(DataChanged, paths[2]), (Deleted, paths[3])];
    assert_given(&mut sim, client, &[&rest[..], &held].concat());
    assert!(sim.coverage.has_reached(Mark::HeldBehindListing));
}

#[test]
fn nothing_is_replayed_listed_or_pushed_without_read_permission() {
    let (mut sim, [lone]) = Sim::elected();
    let (writer, start) = (sim.session(lone), sim.ledger.last());
    for path in ["/a", "/a/secret", "/a/secret/open"] {
        sim.ask(writer, create(path)).unwrap();
    }
    sim.ask(writer, reserve("/a/secret", User::Ann)).unwrap();
    let [replayer, lister] = [FeedStep::After(start), FeedStep::Listing].map(|start| {
        let client = sim.add_client(Channel::Network, sim.params.session_timeout);
        sim.clients[client].user = User::Bob;
        sim.attach(client, lone);
        follow(&mut sim, client, "/a", start);
        client
    });
    assert_given(&mut sim, replayer, &[(Created, "/a"), (Created, "/a/secret/open")]);
    assert_given(&mut sim, lister, &[(Reset, "/a"), (Present, "/a"), (Listed, "/a")]);
    sim.ask(lister, read("/a", Query::AddWatch(WatchKinds::RECURSIVE))).unwrap();
    sim.ask(writer, set("/a/secret", "for Ann")).unwrap();
    assert_given(&mut sim, lister, &[]);
    assert_eq!(sim.clients[lister].told, []);
    sim.ask(writer, reserve("/a/secret", User::Bob)).unwrap();
    assert_given(&mut sim, lister, &[(AclChanged, "/a/secret")]);
}
