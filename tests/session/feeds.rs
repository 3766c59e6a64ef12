use std::collections::BTreeMap;
use std::time::Duration;

use zoolet::EventKind::*;
use zoolet::{Acl, CreateMode, ErrorCode, Event, Feed, Op, Perms, Subscription, Zxid};

use crate::venue::{Outcome, Venue, next, recorder};

at_each!([local, remote]: [
    every_change_comes_with_its_data_and_stat,
    a_feed_goes_on_from_any_zxid_that_is_remembered,
    a_listing_and_the_changes_after_it_make_a_true_copy,
    a_reader_that_sleeps_past_the_history_is_reset_and_converges,
    nothing_is_given_without_the_right_to_read_it,
    a_subscription_ends_when_it_is_cancelled_or_its_session_is_over,
]);

/// What a reader knows of the tree, going by its events alone.
#[derive(Default)]
pub struct Mirror {
    pub znodes: BTreeMap<String, (Vec<u8>, i32)>,
    pub resets: usize,
}

impl Mirror {
    pub fn take(&mut self, event: Event) {
        let version = event.stat.map_or(0, |stat| stat.version);
        let known = self.znodes.get(&event.path).map(|&(_, version)| version);
        match event.kind {
            Reset => (self.znodes, self.resets) = (BTreeMap::new(), self.resets + 1),
            Listed => {}
            Deleted => drop(self.znodes.remove(&event.path).unwrap()),
            kind => {
                assert_eq!(
                    known,
                    (kind == Changed).then(|| version - 1),
                    "{kind:?} {}",
                    event.path
                );
                self.znodes.insert(event.path, (event.data, version));
            }
        }
    }

    pub fn catch_up(&mut self, events: &Subscription, zxid: Zxid) {
        loop {
            let event = events.receive().get();
            let is_there = event.is_checkpoint && event.zxid >= zxid;
            self.take(event);
            if is_there {
                return;
            }
        }
    }

    fn assert_mirrors(&self, at: &Venue) {
        let zk = at.session();
        let read = |(path, _): (String, _)| {
            let (data, stat) = zk.get(&path).get();
            (path, (data, stat.version))
        };
        assert!(self.znodes == zk.walk(&at.root).get().into_iter().map(read).collect());
    }
}

fn every_change_comes_with_its_data_and_stat(at: &Venue) {
    let (zk, [a, b]) = (at.session(), ["a", "a/b"].map(|name| at.path(name)));
    let (callback, alone) = recorder::<Event>();
    zk.watch(&a, callback).get();
    let all = zk.subscribe(Feed::tree(&a)).get();
    zk.create(&at.path("a-sibling"), "").get();
    zk.multi([Op::create(&a, "1"), Op::create(&b, "2"), Op::set(&a, "3")]).get();
    let stat = zk.set_acl(&b, &[Acl::anyone(Perms::READ)], -1).get();
    zk.delete(&b).get();
    let events = [(); 5].map(|()| all.receive().get());
    let told = events.each_ref().map(|e| (e.kind, &e.path, &e.data[..], e.is_checkpoint));
    let expected = [
        (Created, &a, &b"1"[..], false),
        (Created, &b, b"2", false),
        (Changed, &a, b"3", true),
        (AclChanged, &b, b"2", true),
        (Deleted, &b, b"", true),
    ];
    assert_eq!(told, expected);
    assert_eq!((events[0].zxid, events[3].stat, events[4].stat), (stat.czxid, Some(stat), None));
    assert_eq!([next(&alone), next(&alone)], [events[0].clone(), events[2].clone()]);
}

fn a_feed_goes_on_from_any_zxid_that_is_remembered(at: &Venue) {
    let zk = at.session();
    let sets: Vec<_> = (0..3000).map(|n| zk.set(&at.root, format!("{n:500}"))).collect();
    let zxids: Vec<_> = sets.into_iter().map(|set| set.get().mzxid).collect();
    for start in [0, 1234, 2999] {
        let events = zk.subscribe(Feed::znode(&at.root).after(zxids[start])).get();
        for &zxid in &zxids[start + 1..] {
            assert_eq!(events.receive().get().zxid, zxid);
        }
        drop(events.receive().stuck());
    }
    // One that no server has reached cannot be from this history.
    let events = zk.subscribe(Feed::znode(&at.root).after(Zxid(u64::MAX >> 1))).get();
    assert_eq!(
        events.take(3).map(|event| event.kind).collect::<Vec<_>>(),
        [Reset, Present, Listed]
    );
}

fn a_listing_and_the_changes_after_it_make_a_true_copy(at: &Venue) {
    let (zk, writer) = (at.session(), at.session());
    let path = |n: usize| at.path(&(n % 300).to_string());
    (0..300)
        .map(|n| writer.create(&path(n), vec![0; 20_000]))
        .collect::<Vec<_>>()
        .pop()
        .unwrap()
        .get();
    let write = |n| {
        writer.multi([
            Op::delete(&path(n)),
            Op::create(&path(n), "new"),
            Op::set(&path(n + 99), ""),
        ])
    };
    let early: Vec<_> = (0..100).map(write).collect();
    let events = zk.subscribe(Feed::tree(&at.root).with_state()).get();
    early.into_iter().chain((100..200).map(write)).for_each(|call| drop(call.get()));
    let mut mirror = Mirror::default();
    mirror.catch_up(&events, writer.set(&at.root, "end").get().mzxid);
    assert_eq!(mirror.resets, 1);
    mirror.assert_mirrors(at);
}

fn a_reader_that_sleeps_past_the_history_is_reset_and_converges(at: &Venue) {
    let (zk, writer, big) = (at.session(), at.session(), at.path("big"));
    let events = zk.subscribe(Feed::tree(&at.root).with_state()).get();
    writer.create(&big, "").get();
    // Within its queue and the history, it misses nothing.
    let mut mirror = Mirror::default();
    let mut flood = |count| {
        let last = (0..count).map(|n| writer.set(&big, vec![n; 500_000]).get().mzxid).max();
        mirror.catch_up(&events, last.unwrap());
        mirror.assert_mirrors(at);
        mirror.resets
    };
    assert_eq!((flood(37), flood(80), flood(3)), (1, 2, 2));
}

fn nothing_is_given_without_the_right_to_read_it(at: &Venue) {
    let (stranger, owner) = (at.session(), at.session());
    owner.add_auth("digest", "ann:secret").get();
    let private = [Acl::digest(Perms::ALL, "ann", "secret")];
    let [sealed, inside, retracted, plain] =
        ["sealed", "sealed/in", "retracted", "plain"].map(|p| at.path(p));
    let start = owner.set(&at.root, "").get().mzxid;
    owner.create(&retracted, "oops").get();
    owner.set_acl(&retracted, &private, -1).get();
    let live = stranger.subscribe(Feed::tree(&at.root)).get();
    owner.create_with(&sealed, "x", CreateMode::Persistent, &private).get();
    owner.set(&sealed, "y").get();
    owner.delete(&retracted).get();
    owner.create(&plain, "").get();
    let replayed = stranger.subscribe(Feed::tree(&at.root).after(start)).get();
    assert_eq!(
        (live.receive().get().path, replayed.receive().get().path),
        (plain.clone(), plain.clone())
    );

    owner.create(&inside, "").get();
    let listed = |zk: &zoolet::Session| {
        let events = zk.subscribe(Feed::tree(&at.root).with_state()).get().skip(1);
        events.take_while(|event| event.kind == Present).map(|event| event.path).collect::<Vec<_>>()
    };
    assert_eq!((listed(&stranger), listed(&owner).len()), (vec![at.root.clone(), plain], 4));
}

fn a_subscription_ends_when_it_is_cancelled_or_its_session_is_over(at: &Venue) {
    let zk = at.session();
    let [cancelled, expired] = [(); 2].map(|()| zk.subscribe(&at.root).get());
    assert_eq!(
        expired.receive().wait_timeout(Duration::ZERO).unwrap_err().code(),
        ErrorCode::OperationTimeout
    );
    let waiting = cancelled.receive().stuck();
    cancelled.cancel();
    assert_eq!(waiting.code(), ErrorCode::Closed);
    zk.set(&at.root, "").get();
    at.ensemble.as_ref().unwrap().expire_session(zk.id()).unwrap();
    assert_eq!([(); 2].map(|()| expired.receive().get().kind), [Changed, Ended]);
    assert_eq!(expired.receive().code(), ErrorCode::SessionExpired);
    assert_eq!(zk.subscribe(&at.root).code(), ErrorCode::SessionExpired);
}

#[test]
fn apache_zookeeper_is_asked_for_no_feed() {
    let at = Venue::apache();
    let zk = at.session();
    let (write, error) = (zk.set(&at.root, ""), zk.subscribe(&at.root).wait().unwrap_err());
    assert!(error.code() == ErrorCode::Unimplemented && error.to_string().contains("needs Zoolet"));
    assert_eq!(write.get().version, 1);
}
