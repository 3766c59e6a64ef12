//! What only a remote session meets.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use zoolet::ErrorCode::*;
use zoolet::EventKind::*;
use zoolet::SessionState::{Connected, Expired, Suspended};
use zoolet::recipes::Lock;
use zoolet::{Acl, Client, CreateMode, Feed, Op, Perms, WatchMode};

use crate::proxy::Mode;
use crate::venue::{LONG, Outcome, Venue, connect, next, recorder, sorted, until};
use crate::watches::heard;

const BRIEF: Duration = Duration::from_secs(3);

at_each!([remote, apache]: [
    a_chroot_is_added_and_taken_off_everywhere,
    credentials_and_watches_come_back_with_the_connection,
    more_watches_are_restored_than_fit_one_request,
    only_a_write_under_way_has_an_unknown_outcome,
    an_idle_session_lives_and_a_silent_one_expires,
    a_lock_finds_the_claim_whose_reply_was_lost,
]);

fn a_chroot_is_added_and_taken_off_everywhere(at: &Venue) {
    let (outside, zk) = (at.session(), connect(&format!("{}{}/app", at.address, at.root), LONG));
    assert_eq!((zk.exists("/").get(), zk.exists("x").code()), (None, BadArguments));
    let (callback, events) = recorder();
    zk.add_watch("/", WatchMode::Recursive, callback).get();
    zk.ensure_path("/a").get();
    assert_eq!(zk.create_as("/", "", CreateMode::EphemeralSequential).get(), "/0000000001");
    assert!(format!("{:?}", zk.multi([Op::create("/b", "")]).get()).contains("\"/b\""));
    assert_eq!(zk.ephemerals("/").get(), ["/0000000001"]);
    assert_eq!(sorted(outside.children(&at.path("app")).get()), ["0000000001", "a", "b"]);
    assert_eq!([(); 4].map(|()| next(&events).path), ["/", "/a", "/0000000001", "/b"]);
    if at.ensemble.is_some() {
        let events = zk.subscribe(Feed::znode("/a").with_state()).get();
        zk.delete("/a").get();
        assert_eq!(events.take(4).filter(|event| event.path == "/a").count(), 4);
    }
}

fn credentials_and_watches_come_back_with_the_connection(at: &Venue) {
    let ((proxy, zk), other) = (at.through_proxy(LONG), at.session());
    let [secret, quiet, changed, born] = ["secret", "quiet", "changed", "born"].map(|p| at.path(p));
    zk.add_auth("digest", "ann:x").get();
    zk.create_with(&secret, "", CreateMode::Ephemeral, &[Acl::digest(Perms::ALL, "ann", "x")])
        .get();
    zk.transaction().create(&quiet, "").create(&changed, "").commit().get();
    let [
        (on_quiet, stillness),
        (on_change, change),
        (on_birth, birth),
        (on_names, names),
        (on_any, any),
    ] = [(); 5].map(|()| recorder());
    zk.get_and_watch(&quiet, on_quiet).get();
    zk.get_and_watch(&changed, on_change).get();
    zk.exists_and_watch(&born, on_birth).get();
    zk.children_and_watch(&at.root, on_names).get();
    zk.add_watch(&at.root, WatchMode::Recursive, on_any).get();
    let (on_state, states) = recorder();
    zk.on_state(on_state).unwrap();

    proxy.cut(Mode::Refuses);
    assert_eq!([next(&states), next(&states)], [Connected, Suspended]);
    other.transaction().set(&changed, "").create(&born, "").commit().get();
    let waiting = zk.get(&secret).stuck();
    proxy.set(Mode::Open);
    assert_eq!((waiting.get().1.ephemeral_owner, next(&states)), (zk.id(), Connected));
    assert_eq!(heard(&change), [(Changed, changed)]);
    assert_eq!(heard(&birth), [(Created, born)]);
    assert_eq!(heard(&names), [(ChildrenChanged, at.root.clone())]);
    assert_eq!(next(&any).kind, Missed);
    other.delete(&quiet).get();
    assert_eq!(heard(&stillness), [(Deleted, quiet.clone())]);
    while next(&any).path != quiet {}
}

fn more_watches_are_restored_than_fit_one_request(at: &Venue) {
    let ((proxy, zk), (callback, events)) = (at.through_proxy(LONG), recorder());
    let paths: Vec<_> = (0..1500).map(|n| at.path(&format!("{n:01000}"))).collect();
    let calls: Vec<_> =
        paths.iter().map(|path| zk.exists_and_watch(path, callback.clone())).collect();
    calls.into_iter().for_each(|call| drop(call.get()));
    proxy.cut(Mode::Open);
    let other = at.session();
    paths.iter().for_each(|path| drop(other.create(path, "")));
    drop(callback);
    assert_eq!(sorted(heard(&events).into_iter().map(|(_, path)| path).collect()), paths);
}

fn only_a_write_under_way_has_an_unknown_outcome(at: &Venue) {
    let ((proxy, zk), other) = (at.through_proxy(LONG), at.session());
    proxy.set(Mode::LosesReplies);
    let (write, read) = (zk.set(&at.root, "once"), zk.get(&at.root));
    until(|| other.get(&at.root).get().0 == b"once" && proxy.lost_bytes() > 0);
    proxy.cut(Mode::Open);
    let error = write.wait().unwrap_err();
    assert_eq!((error.code(), error.is_outcome_unknown()), (ConnectionLoss, true));
    assert_eq!(read.get().1.version, 1);
}

fn an_idle_session_lives_and_a_silent_one_expires(at: &Venue) {
    let ((proxy, zk), other) = (at.through_proxy(BRIEF), at.session());
    let (lock, (on_state, states), (on_event, events)) = (at.path("lock"), recorder(), recorder());
    let held = Lock::new(&zk, &lock).acquire().get();
    zk.exists_and_watch(&at.path("never"), on_event).get();
    std::thread::sleep(BRIEF * 5 / 4);
    assert_eq!(other.children(&lock).get().len(), 1);

    zk.on_state(on_state).unwrap();
    proxy.set(Mode::Frozen);
    let successor = Lock::new(&other, &lock).acquire().get();
    assert!(!held.is_held() && !zk.is_connected() && successor.token() > held.token());
    held.lost().get();
    assert_eq!(other.multi([held.check()]).code(), NoNode);
    let error = zk.set(&at.root, "").wait().unwrap_err();
    assert_eq!((error.code(), error.is_outcome_unknown()), (NoLeader, false));
    proxy.cut(Mode::Open);
    assert!(states.iter().collect::<Vec<_>>().ends_with(&[Suspended, Expired]));
    assert_eq!(heard(&events), [(Ended, at.path("never"))]);
    assert_eq!((zk.get(&at.root).code(), zk.connected().code()), (SessionExpired, SessionExpired));
    held.release().get();
}

fn a_lock_finds_the_claim_whose_reply_was_lost(at: &Venue) {
    let ((proxy, zk), other) = (at.through_proxy(LONG), at.session());
    let lock = Lock::new(&zk, &at.root);
    let claims = || other.children(&at.root).get().len();
    let lose_reply = || {
        proxy.set(Mode::LosesReplies);
        let call = lock.acquire().stuck();
        until(|| claims() == 1 && proxy.lost_bytes() > 0);
        proxy.cut(Mode::Open);
        call
    };
    let held = lose_reply().get();
    assert_eq!(claims(), 1);
    held.release().get();
    // One that is given up meanwhile leaves none behind either.
    drop(lose_reply());
    until(|| claims() == 0);
}

#[test]
fn a_failure_to_connect_says_what_each_host_did() {
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let stopped = zoolet::testing::Ensemble::start(1).unwrap();
    stopped.stop(1).unwrap();
    let hosts = format!("{},{}", stranger.local_addr().unwrap(), stopped.hosts());
    std::thread::spawn(move || {
        let answer =
            |mut one: std::net::TcpStream| one.write_all(b"HTTP/1.1 400\r\n").map(|()| one);
        stranger.incoming().flatten().map(answer).collect::<Vec<_>>()
    });
    let mut patience = Duration::from_millis(100);
    until(|| {
        patience *= 2;
        let error = Client::new(&hosts).patience(patience).connect().wait().unwrap_err();
        assert_eq!(error.code(), NoLeader);
        ["refused", "does not speak"].iter().all(|words| error.to_string().contains(words))
    });
    assert_eq!(Client::new("a:b").connect().code(), BadArguments);
    assert_eq!(Client::new(&hosts).with("jute.maxbufer", 1).connect().code(), BadConfig);
}

#[test]
fn credentials_given_beforehand_are_checked_and_kept_out_of_logs() {
    let at = Venue::remote();
    let client = Client::new(&at.address.to_string()).auth("digest", "ann:secret");
    assert!(client.connect().get().who_am_i().get().contains(&("digest".into(), "ann".into())));
    assert!(!format!("{client:?}").contains("secret"));
    assert_eq!(client.auth("unknown", "x").connect().code(), AuthFailed);
}

#[test]
fn a_server_with_a_small_limit_is_never_sent_more() {
    let ensemble =
        zoolet::testing::Ensemble::start_with(1, &[("jute.maxbuffer", "16384")]).unwrap();
    let proxy = crate::proxy::Proxy::to(&[ensemble.address(1).unwrap()]);
    let (zk, (callback, events)) = (connect(&proxy.hosts, LONG), recorder());
    assert_eq!(zk.get(&format!("/{:020000}", 0)).code(), BadArguments);
    let paths: Vec<_> = (0..500).map(|n| format!("/{n:050}")).collect();
    paths.iter().for_each(|path| drop(zk.exists_and_watch(path, callback.clone()).get()));
    for _ in 0..3 {
        proxy.cut(Mode::Open);
        zk.sync().get();
        zk.connected().get();
    }
    zk.create(&paths[499], "").get();
    assert_eq!(next(&events).path, paths[499]);
}

#[test]
fn a_lock_is_released_even_while_the_session_is_flooded() {
    let at = Venue::remote();
    let ((proxy, zk), other) = (at.through_proxy(LONG), at.session());
    let held = Lock::new(&zk, &at.path("lock")).acquire().get();
    proxy.set(Mode::Frozen);
    let flood = std::iter::repeat_with(|| zk.set("/none", vec![0; 1_000_000]));
    assert_eq!({ flood }.find(|call| call.is_immediate()).unwrap().code(), Throttled);
    drop(held);
    proxy.set(Mode::Open);
    until(|| other.children(&at.path("lock")).get().is_empty());
}

/// As a follower of Apache ZooKeeper does while it is cut off from its leader.
#[test]
fn a_server_that_answers_only_reads_and_pings_gives_no_lease() {
    use std::io::Read;
    use zoolet::model::{Password, Query, Request, SessionId, Zxid};
    use zoolet::wire;

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut stream, mut out) = (listener.accept().unwrap().0, Vec::new());
        let granted = Some((SessionId(1), Password::default(), BRIEF));
        let reply = wire::ConnectReply { granted, read_only: Some(false), extended: None };
        wire::encode_connect_reply(&mut out, &reply);
        let (mut length, mut is_first, mut is_stuck) = ([0; 4], true, false);
        while stream.read_exact(&mut length).is_ok() {
            let mut frame = vec![0; u32::from_be_bytes(length) as usize];
            stream.read_exact(&mut frame).unwrap();
            if !std::mem::take(&mut is_first) {
                let (tag, request) = wire::decode_request(&frame).unwrap();
                is_stuck |= !matches!(request, Request::Read(read) if read.query != Query::Sync);
                if !is_stuck {
                    wire::encode_reply(&mut out, &tag, Zxid::ZERO, Err(NoNode));
                }
            }
            stream.write_all(&std::mem::take(&mut out)).unwrap();
        }
    });
    let zk = connect(&hosts, BRIEF);
    until(|| zk.exists("/a").wait().is_err() && !zk.is_connected());
}

#[test]
fn a_watch_that_times_out_is_not_left_armed() {
    let at = Venue::remote();
    let ((proxy, zk), (callback, events)) = (at.through_proxy(LONG), recorder());
    proxy.set(Mode::Frozen);
    let moment = Duration::from_millis(1);
    assert_eq!(zk.watch(&at.root, callback.clone()).timeout(moment).code(), OperationTimeout);
    assert!(zk.get_and_watch(&at.root, callback).wait_timeout(moment).is_err());
    proxy.set(Mode::Open);
    zk.set(&at.root, "").get();
    assert_eq!(heard(&events), []);
}

#[test]
fn a_session_keeps_its_timeout_on_a_server_that_would_grant_less() {
    let scratch = tempfile::tempdir().unwrap();
    let ensemble = zoolet::testing::Ensemble::start(1).unwrap();
    // Only for a port that stays free.
    ensemble.stop(1).unwrap();
    let config = zoolet::Config::new(scratch.path()).listen(ensemble.hosts());
    let first = zoolet::Server::start(&config).unwrap();
    let zk = connect(&ensemble.hosts(), LONG);
    drop(first);
    let _second = zoolet::Server::start(&config.with("maxSessionTimeout", 7000)).unwrap();
    zk.sync().get();
    assert_eq!((zk.timeout(), connect(&ensemble.hosts(), LONG).timeout().as_secs()), (LONG, 7));
}
