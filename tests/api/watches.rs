use std::sync::mpsc::{TryRecvError, channel};
use std::sync::{Arc, OnceLock};

use zoolet::{Acl, CreateMode, Dispatcher, ErrorCode, EventKind, Feed, Op, Perms, Watch};

use crate::harness::{code, data, lone, next, record};

#[test]
fn a_watch_sees_every_change_with_its_data_and_stat() {
    let (_server, zk) = lone();
    let (sender, events) = channel();
    drop(zk.watch("/a", move |event| sender.send(event).unwrap()).wait().unwrap());
    zk.create("/a", "first").wait().unwrap();
    zk.create("/a/child", "").wait().unwrap();
    let sets: Vec<_> = (0..200).map(|n| zk.set("/a", n.to_string())).collect();
    zk.multi([Op::delete("/a/child"), Op::delete("/a")]).wait().unwrap();
    let created = next(&events);
    assert_eq!((created.kind, &created.data[..]), (EventKind::Created, &b"first"[..]));
    for (n, set) in sets.into_iter().enumerate() {
        let (event, stat) = (next(&events), set.wait().unwrap());
        assert_eq!(
            (event.kind, event.zxid, event.stat),
            (EventKind::Changed, stat.mzxid, Some(stat))
        );
        assert_eq!(event.data, n.to_string().as_bytes());
    }
    let deleted = next(&events);
    assert_eq!((deleted.kind, &*deleted.path, deleted.stat), (EventKind::Deleted, "/a", None));
}

#[test]
fn a_watch_behind_writes_in_flight_starts_after_them_and_skips_what_it_may_not_read() {
    let (_server, zk) = lone();
    let earlier = zk.create("/earlier", "");
    let (_watch, events) = record(&zk, "/");
    zk.create_with("/secret", "x", CreateMode::Persistent, &[Acl::anyone(Perms::WRITE)])
        .wait()
        .unwrap();
    zk.set("/secret", "y").wait().unwrap();
    zk.create("/plain", "").wait().unwrap();
    earlier.wait().unwrap();
    assert_eq!(next(&events).path, "/plain");
}

#[test]
fn cancelling_drops_the_callback_even_from_within_it() {
    let (_server, zk) = lone();
    let (outer, outer_events) = record(&zk, "/");
    outer.cancel();
    assert_eq!(outer_events.try_recv().unwrap_err(), TryRecvError::Disconnected);

    let (sender, events) = channel();
    let handle = Arc::new(OnceLock::<Watch>::new());
    let own = handle.clone();
    let callback = move |event| {
        own.wait().cancel();
        sender.send(event).unwrap();
    };
    handle.set(zk.watch(Feed::tree("/"), callback).wait().unwrap()).unwrap();
    zk.multi([Op::create("/a", ""), Op::create("/b", "")]).wait().unwrap();
    assert_eq!(events.iter().map(|event| event.path).collect::<Vec<_>>(), ["/a"]);
}

#[test]
fn a_callback_may_block_on_calls_panic_and_close_the_server() {
    let (server, zk) = lone();
    let (server, session, (sender, done)) = (Arc::new(server), zk.clone(), channel());
    let callback = move |event: zoolet::Event| match &event.data[..] {
        b"panic" => std::panic::resume_unwind(Box::new(())),
        _ => {
            session.create("/echo", event.data).wait().unwrap();
            let echo = data(&session, "/echo");
            session.close();
            server.close();
            sender.send(echo).unwrap();
        }
    };
    zk.watch("/a", callback).wait().unwrap();
    let calls = (zk.create("/a", "panic"), zk.set("/a", "hello"));
    assert_eq!(next(&done), "hello");
    assert!(calls.0.wait().is_ok() && calls.1.wait().is_ok());
    assert_eq!(code(zk.get("/a")), ErrorCode::Closed);
}

#[test]
fn a_callback_that_falls_far_behind_gets_a_reset_and_the_present_state() {
    let ((_server, zk), dispatcher) = (lone(), Dispatcher::manual());
    let zk = zk.with_dispatcher(&dispatcher);
    zk.create("/a", "").wait().unwrap();
    let (_watch, events) = record(&zk, "/a");
    for n in 0..100 {
        zk.set("/a", vec![n; 1_000_000]).wait().unwrap();
    }
    assert_eq!(events.try_recv().unwrap_err(), TryRecvError::Empty);
    dispatcher.run_pending();
    zk.set("/a", [100]).wait().unwrap();
    dispatcher.run_pending();
    let seen: Vec<_> =
        events.try_iter().map(|event| (event.kind, event.data.first().copied())).collect();
    let (changes, rest) = seen.split_at(seen.len() - 4);
    assert!(
        changes.len() < 100
            && (0..).zip(changes).all(|(n, seen)| *seen == (EventKind::Changed, Some(n)))
    );
    assert_eq!(
        rest,
        [
            (EventKind::Reset, None),
            (EventKind::Present, Some(99)),
            (EventKind::Listed, None),
            (EventKind::Changed, Some(100))
        ]
    );
}

#[test]
fn closing_drops_every_callback() {
    let (server, first) = lone();
    let second = server.session().unwrap();
    let ((_, first_events), (_, second_events)) = (record(&first, "/"), record(&second, "/"));
    first.close();
    assert_eq!(first_events.try_recv().unwrap_err(), TryRecvError::Disconnected);
    assert_eq!(second_events.try_recv().unwrap_err(), TryRecvError::Empty);
    server.close();
    assert_eq!(second_events.try_recv().unwrap_err(), TryRecvError::Disconnected);
    assert_eq!(code(second.watch("/", drop)), ErrorCode::Closed);
}
