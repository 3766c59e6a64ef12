//! ZooKeeper's own watches.

use std::sync::mpsc::{Receiver, TryRecvError::Disconnected};

use zoolet::EventKind::{self, *};
use zoolet::{ErrorCode, Event, WatchMode};

use crate::venue::{Outcome, Venue, next, recorder};

at_each!([local, remote, apache]: [
    a_one_shot_watch_fires_once_for_its_own_kind,
    persistent_watches_last_until_they_are_cancelled,
    cancelling_one_watch_leaves_another_on_the_same_path,
    an_event_comes_before_the_result_that_shows_its_change,
]);

/// Everything, up to the end of the watch.
pub fn heard(events: &Receiver<Event>) -> Vec<(EventKind, String)> {
    let next = || match events.recv_timeout(crate::venue::PATIENCE) {
        Err(std::sync::mpsc::RecvTimeoutError::Timeout) => panic!("the watch did not end"),
        result => result.ok().map(|event| (event.kind, event.path)),
    };
    std::iter::from_fn(next).collect()
}

fn a_one_shot_watch_fires_once_for_its_own_kind(at: &Venue) {
    let (zk, [a, child]) = (at.session(), ["a", "a/child"].map(|name| at.path(name)));
    let [(on_none, none), (on_birth, birth), (on_data, data), (on_names, names), (on_end, end)] =
        [(); 5].map(|()| recorder());
    assert_eq!(zk.get_and_watch(&a, on_none).code(), ErrorCode::NoNode);
    assert_eq!(zk.exists_and_watch(&a, on_birth).get().0, None);
    zk.create(&a, "1").get();
    assert_eq!(zk.get_and_watch(&a, on_data).get().0.0, b"1");
    assert_eq!(zk.children_and_watch(&a, on_names).get().0.0, [""; 0]);
    zk.create(&child, "").get();
    zk.delete(&child).get();
    zk.children_and_watch(&a, on_end).get();
    zk.set(&a, "2").get();
    zk.delete(&a).get();
    assert_eq!(heard(&none), []);
    for (events, kind) in
        [(birth, Created), (data, Changed), (names, ChildrenChanged), (end, Deleted)]
    {
        assert_eq!(heard(&events), [(kind, a.clone())]);
    }
}

fn persistent_watches_last_until_they_are_cancelled(at: &Venue) {
    let (zk, [a, child]) = (at.session(), ["a", "a/child"].map(|name| at.path(name)));
    let [(on_one, one), (on_all, all)] = [(); 2].map(|()| recorder::<Event>());
    let persistent = zk.add_watch(&a, WatchMode::Persistent, on_one).get();
    zk.add_watch(&a, WatchMode::Recursive, on_all).get();
    zk.create(&a, "").get();
    zk.create(&child, "").get();
    zk.set(&a, "").get();
    assert_eq!([(); 3].map(|()| next(&one).kind), [Created, ChildrenChanged, Changed]);
    persistent.cancel();
    assert_eq!(one.try_recv().unwrap_err(), Disconnected);
    zk.delete(&child).get();
    let expected = [(Created, &a), (Created, &child), (Changed, &a), (Deleted, &child)];
    for (kind, path) in expected {
        let event = next(&all);
        assert_eq!((event.kind, &event.path, event.stat), (kind, path, None));
    }
    zk.close();
    assert_eq!(all.try_recv().unwrap_err(), Disconnected);
}

fn cancelling_one_watch_leaves_another_on_the_same_path(at: &Venue) {
    let (zk, writer) = (at.session(), at.session());
    for _ in 0..20 {
        let [(on_first, first), (on_second, second), (on_third, third)] =
            [(); 3].map(|()| recorder());
        let (_, cancelled) = zk.get_and_watch(&at.root, on_first).get();
        let in_flight = zk.get_and_watch(&at.root, on_second);
        cancelled.cancel();
        in_flight.get();
        writer.set(&at.root, "").get();
        assert_eq!((heard(&first).len(), heard(&second).len()), (0, 1));
        // The server's watch is taken away, and set again right behind that.
        zk.get_and_watch(&at.root, drop).get().1.cancel();
        zk.get_and_watch(&at.root, on_third).get();
        writer.set(&at.root, "").get();
        assert_eq!(heard(&third).len(), 1);
    }
}

fn an_event_comes_before_the_result_that_shows_its_change(at: &Venue) {
    let (zk, (note, notes)) = (at.session(), recorder());
    let mut on_event = note.clone();
    zk.add_watch(&at.root, WatchMode::Persistent, move |_| on_event(None)).get();
    for _ in 0..200 {
        let mut note = note.clone();
        let done = move |stat: zoolet::Result<zoolet::Stat>| note(Some(stat.unwrap().version));
        zk.dispatcher()
            .submit(|| zk.set(&at.root, "").timeout(crate::venue::PATIENCE), done)
            .unwrap();
    }
    let mut events = 0;
    for version in 1..=200 {
        let result =
            std::iter::repeat_with(|| next(&notes)).inspect(|n| events += i32::from(n.is_none()));
        assert_eq!({ result }.find_map(|note| note), Some(version));
        assert!(events >= version);
    }
}
