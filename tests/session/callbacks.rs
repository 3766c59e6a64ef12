//! The dispatcher's rules.

use std::sync::mpsc::TryRecvError::{Disconnected, Empty};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use zoolet::ErrorCode::{Cancelled, Closed};
use zoolet::recipes::Lock;
use zoolet::{Config, Dispatcher, Event, EventKind, LogLevel, Logger, Server, WatchMode};

use crate::venue::{Outcome, Venue, next, recorder, until};

at_each!([local, remote]: [
    a_descriptor_is_readable_exactly_while_callbacks_are_due,
    every_submission_completes_once_however_it_ends,
    a_callback_may_close_its_own_session_and_dispatcher,
    a_persistent_watch_that_falls_far_behind_is_told_so,
]);

fn a_descriptor_is_readable_exactly_while_callbacks_are_due(at: &Venue) {
    let (dispatcher, (callback, events)) = (Dispatcher::manual(), recorder());
    let zk = at.session().with_dispatcher(&dispatcher);
    let descriptor = dispatcher.descriptor().unwrap();
    let is_readable = || {
        poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], Some(&Timespec::default())).unwrap()
            == 1
    };
    zk.watch(&at.root, callback).get();
    for _ in 0..2 {
        assert!(!is_readable());
        (0..3).for_each(|_| _ = zk.set(&at.root, "").get());
        assert!(is_readable() && events.try_recv().unwrap_err() == Empty);
        assert_eq!((dispatcher.run_pending(), events.try_iter().count()), (3, 3));
    }
}

fn every_submission_completes_once_however_it_ends(at: &Venue) {
    let (dispatcher, zk, (note, notes)) = (Dispatcher::new(), at.session(), recorder());
    let lock = Lock::new(&zk, &at.root);
    let submit = || {
        let mut note = note.clone();
        let done = move |result: zoolet::Result<_>| note(result.map_err(|error| error.code()));
        dispatcher.submit(|| lock.acquire(), done)
    };
    let claims = |count| until(|| zk.children(&at.root).get().len() == count);
    let first = submit().unwrap();
    let held = next(&notes).unwrap();
    let (second, _third) = (submit().unwrap(), submit().unwrap());
    claims(3);
    first.cancel();
    second.cancel();
    assert_eq!(next(&notes).unwrap_err(), Cancelled);
    claims(2);
    dispatcher.close();
    assert_eq!(notes.try_recv().unwrap().unwrap_err(), Cancelled);
    claims(1);
    assert!(held.is_held() && submit().unwrap_err().code() == Closed);
    drop(note);
    assert_eq!(notes.try_recv().unwrap_err(), Disconnected);
}

fn a_callback_may_close_its_own_session_and_dispatcher(at: &Venue) {
    let (zk, (mut note, notes)) = (at.session(), recorder());
    let own = zk.clone();
    let callback = move |_| {
        let mut pending = note.clone();
        own.dispatcher().submit(|| own.sync(), move |_| pending("completed")).unwrap();
        own.close();
        own.dispatcher().close();
        note("closed");
    };
    zk.watch(&at.root, callback).get();
    drop(zk.multi([0, 1].map(|_| zoolet::Op::set(&at.root, ""))));
    assert_eq!(notes.iter().collect::<Vec<_>>(), ["closed", "completed"]);
}

fn a_persistent_watch_that_falls_far_behind_is_told_so(at: &Venue) {
    let (dispatcher, (callback, events)) = (Dispatcher::manual(), recorder::<Event>());
    let (zk, path) = (at.session().with_dispatcher(&dispatcher), at.path(&"x".repeat(30_000)));
    zk.create(&path, "").get();
    zk.add_watch(&path, WatchMode::Persistent, callback).get();
    (0..2500).map(|_| zk.set(&path, "")).collect::<Vec<_>>().pop().unwrap().get();
    dispatcher.run_pending();
    zk.delete(&path).get();
    dispatcher.run_pending();
    let kinds: Vec<_> = events.try_iter().map(|event| event.kind).collect();
    assert!(
        kinds.len() < 2500
            && kinds.ends_with(&[EventKind::Changed, EventKind::Missed, EventKind::Deleted])
    );
}

#[test]
fn a_logger_hears_its_own_servers_threads_and_is_dropped_after_them() {
    let ((callback, lines), scratch) = (recorder(), tempfile::tempdir().unwrap());
    let logger = Logger::new(&Dispatcher::new(), LogLevel::Info, callback).unwrap();
    let config = Config::new(scratch.path()).with("tikcTime", 1).listen("127.0.0.1:0");
    let server = logger.scope(|| Server::start(&config)).unwrap();
    let _other = Server::start(&Config::in_memory().with("unheard", 1)).unwrap();
    let mut stranger = std::net::TcpStream::connect(server.client_address().unwrap()).unwrap();
    std::io::Write::write_all(&mut stranger, b"GET / HTTP/1.1\r\n").unwrap();
    let _ = std::io::Read::read(&mut stranger, &mut [0]);
    drop((logger, server));
    let lines: Vec<_> = lines.iter().collect();
    let count = |word| lines.iter().filter(|line| line.message.contains(word)).count();
    assert_eq!(
        (count("tikcTime"), count("dropping client"), count("unheard")),
        (1, 1, 0),
        "{lines:?}"
    );
    assert!(lines.iter().all(|line| line.level >= LogLevel::Info));
}

#[test]
fn a_dispatcher_that_closes_drops_its_callbacks_itself() {
    let (at, dispatcher, (callback, events)) = (Venue::local(), Dispatcher::manual(), recorder());
    let zk = at.session().with_dispatcher(&dispatcher);
    zk.watch(&at.root, callback).get();
    dispatcher.close();
    assert_eq!(events.try_recv().unwrap_err(), Disconnected);
}

#[test]
fn a_quiet_feed_that_finds_the_queue_full_loses_nothing() {
    let (at, dispatcher) = (Venue::local(), Dispatcher::manual());
    let (zk, (callback, events)) = (at.session().with_dispatcher(&dispatcher), recorder::<Event>());
    let [busy, quiet] = ["busy", "quiet"].map(|name| at.path(name));
    zk.create(&busy, "").get();
    zk.watch(&busy, drop).get();
    zk.watch(&quiet, callback).get();
    (0..70).for_each(|_| _ = zk.set(&busy, vec![0; 1_000_000]).get());
    zk.create(&quiet, "").get();
    dispatcher.run_pending();
    zk.sync().get();
    dispatcher.run_pending();
    assert_eq!(events.try_recv().unwrap().kind, EventKind::Created);
}

#[test]
fn a_submission_completes_even_if_the_programs_step_panics() {
    let (at, (done, results)) = (Venue::local(), recorder());
    let zk = at.session();
    let update = || zk.update(&at.root, |_| std::panic::resume_unwind(Box::new(())));
    zk.dispatcher().submit(update, done).unwrap();
    assert_eq!(next(&results).unwrap_err().code(), zoolet::ErrorCode::SystemError);
}

#[test]
fn callbacks_on_two_dispatchers_may_close_each_others_sessions() {
    let (at, (note, notes)) = (Venue::remote(), recorder());
    let (sessions, both) =
        ([at.session(), at.session()], std::sync::Arc::new(std::sync::Barrier::new(2)));
    for zk in &sessions {
        let (sessions, both, mut note) = (sessions.clone(), both.clone(), note.clone());
        let shut_down = move |_| {
            both.wait();
            sessions.iter().for_each(zoolet::Session::close);
            note(());
        };
        zk.watch(&at.root, shut_down).get();
    }
    at.session().set(&at.root, "").get();
    drop(note);
    assert_eq!([next(&notes), next(&notes)], [(); 2]);
    until(|| notes.try_recv() == Err(Disconnected));
}
