//! ZooKeeper's watches. Beside what a story asserts, each event is compared with the history.

use zoolet::model::EventKind::{self, *};
use zoolet::model::{Query, Request, WatchKinds};

use super::stage::{create, delete, ephemeral, quick_to_purge, read, set};
use crate::world::Sim;

/// What `client` has been told since this was last asked.
fn events(sim: &mut Sim, client: usize) -> Vec<(EventKind, String)> {
    sim.breathe();
    sim.clients[client].told.drain(..).map(|told| (told.kind, told.path)).collect()
}

/// ZOOKEEPER-3145
#[test]
fn a_child_watch_restored_after_a_restart_sees_a_close_made_during_a_snapshot() {
    let (mut sim, [leader, slow, other]) = Sim::elected_with(quick_to_purge(3));
    let (owner, watcher) = (sim.session(leader), sim.session(leader));
    sim.ask(owner, create("/group")).unwrap();
    sim.ask(owner, ephemeral("/group/member")).unwrap();
    sim.ask(watcher, read("/group", Query::Children { watch: true })).unwrap();
    sim.disconnect(watcher);
    sim.stall_disk(slow);
    sim.write_many(leader);
    sim.ask(owner, Request::Close).unwrap();
    sim.settle();
    sim.power_off(&[leader, slow, other]);
    sim.settle();
    sim.attach(watcher, slow);
    assert_eq!(events(&mut sim, watcher), [(ChildrenChanged, "/group".into())]);
}

/// ZOOKEEPER-1412, ZOOKEEPER-1667
#[test]
fn a_restored_watch_fires_once_if_it_missed_a_change_and_otherwise_not() {
    for (path, query, change, kind) in [
        ("/a", Query::Data { watch: true }, set("/a", "new"), DataChanged),
        ("/a", Query::Data { watch: true }, delete("/a"), Deleted),
        ("/b", Query::Exists { watch: true }, create("/b"), Created),
        ("/a", Query::Children { watch: true }, create("/a/child"), ChildrenChanged),
    ] {
        let (mut sim, [leader, a, b]) = Sim::elected();
        let (writer, watcher) = (sim.session(leader), sim.session(a));
        sim.ask(writer, create("/a")).unwrap();
        sim.call(watcher, read("/", Query::Sync));
        let look = sim.call(watcher, read(path, query));
        sim.until(|sim| sim.is_answered(look));
        sim.attach(watcher, b);
        assert_eq!(events(&mut sim, watcher), []);
        sim.disconnect(watcher);
        sim.ask(writer, change).unwrap();
        sim.attach(watcher, a);
        assert_eq!(events(&mut sim, watcher), [(kind, path.into())]);
        sim.attach(watcher, b);
        assert_eq!(events(&mut sim, watcher), []);
    }
}

/// ZOOKEEPER-4471, ZOOKEEPER-4472, ZOOKEEPER-4475
#[test]
fn removing_one_kind_of_watch_leaves_the_others() {
    let (mut sim, [lone]) = Sim::elected();
    let client = sim.session(lone);
    sim.ask(client, create("/a")).unwrap();
    sim.ask(client, read("/a", Query::Data { watch: true })).unwrap();
    sim.ask(client, read("/a", Query::AddWatch(WatchKinds::PERSISTENT))).unwrap();
    sim.ask(client, read("/a", Query::AddWatch(WatchKinds::RECURSIVE))).unwrap();
    sim.ask(client, read("/a", Query::RemoveWatches(WatchKinds::PERSISTENT))).unwrap();
    sim.ask(client, create("/a/child")).unwrap();
    assert_eq!(events(&mut sim, client), [(Created, "/a/child".into())]);
    sim.ask(client, read("/a", Query::RemoveWatches(WatchKinds::RECURSIVE))).unwrap();
    sim.ask(client, set("/a", "once")).unwrap();
    sim.ask(client, set("/a", "twice")).unwrap();
    assert_eq!(events(&mut sim, client), [(DataChanged, "/a".into())]);
}
