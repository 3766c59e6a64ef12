use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use zoolet::ErrorCode::*;
use zoolet::recipes::{Barrier, Counter, Election, Group, Held, Lock, Rendezvous, Semaphore};
use zoolet::{Call, CreateMode, Op, Session};

use crate::venue::{Outcome, Venue, next, recorder, until};

at_each!([local, remote, apache]: [
    a_lock_has_one_holder_at_a_time_with_rising_tokens,
    a_release_wakes_only_the_next_in_line,
    a_wait_that_is_given_up_leaves_no_claim,
    a_holder_hears_of_its_loss,
    readers_share_and_never_overtake_a_writer,
    a_lock_waits_for_curators_and_kazoos_claims,
    a_semaphore_admits_exactly_its_number,
    an_election_has_one_leader_whom_all_can_see,
    barriers_hold_until_they_should_open,
    a_counter_loses_no_addition,
    a_group_follows_its_members,
]);

/// Runs `work` in `count` sessions at once.
fn together(at: &Venue, count: usize, work: impl Fn(Session) + Sync) {
    thread::scope(|scope| (0..count).for_each(|_| drop(scope.spawn(|| work(at.session())))));
}

/// Runs `call` until it has joined the queue at `path`, as the `place`th.
fn queued<T: std::fmt::Debug>(
    mut call: Call<T>,
    zk: &Session,
    path: &str,
    place: usize,
) -> Call<T> {
    until(|| {
        assert!(call.wait_for(Duration::from_millis(5)).is_none());
        zk.children(path).get().len() == place
    });
    call.stuck()
}

fn a_lock_has_one_holder_at_a_time_with_rising_tokens(at: &Venue) {
    let (path, holders, last) = (at.path("locks/a"), AtomicUsize::new(0), AtomicU64::new(0));
    together(at, 4, |zk| {
        for _ in 0..25 {
            let held = Lock::new(&zk, &path).temporary().acquire().get();
            assert_eq!(holders.fetch_add(1, SeqCst), 0);
            assert!(last.swap(held.token(), SeqCst) < held.token());
            zk.multi([held.check(), Op::set(&at.root, "")]).get();
            holders.fetch_sub(1, SeqCst);
        }
    });
    let zk = at.session();
    until(|| zk.children(&at.root).get().is_empty());
    assert_eq!(zk.get(&at.root).get().1.version, 100);
}

fn a_release_wakes_only_the_next_in_line(at: &Venue) {
    use std::task::{Context, Wake, Waker};

    struct Count(AtomicUsize);
    impl Wake for Count {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }

    let zk = at.session();
    let (lock, semaphore) = (Lock::new(&zk, &at.root), Semaphore::new(&zk, &at.root, 1));
    let kinds: [&dyn Fn() -> Call<Held>; 2] = [&|| lock.acquire(), &|| semaphore.acquire()];
    for acquire in kinds {
        let held = acquire().get();
        let mut waiters: Vec<_> =
            (2..=4).map(|place| queued(acquire(), &zk, &at.root, place)).collect();
        // The semaphore's first waiter has to see those who came after it.
        let first = waiters.remove(0).stuck();
        let counts = [(); 2].map(|()| std::sync::Arc::new(Count(0.into())));
        until(|| {
            for (waiter, count) in waiters.iter_mut().zip(&counts) {
                count.0.store(0, SeqCst);
                let waker = Waker::from(count.clone());
                assert!(
                    std::pin::Pin::new(waiter).poll(&mut Context::from_waker(&waker)).is_pending()
                );
            }
            zk.sync().get();
            counts.iter().all(|count| count.0.load(SeqCst) == 0)
        });
        held.release().get();
        zk.sync().get();
        assert_eq!(counts.map(|count| count.0.load(SeqCst)), [0, 0]);
        drop((first.get(), waiters));
        until(|| zk.children(&at.root).get().is_empty());
    }
}

fn a_wait_that_is_given_up_leaves_no_claim(at: &Venue) {
    let zk = at.session();
    let lock = Lock::new(&zk, &at.root).with_data("me");
    let held = lock.try_acquire().get().unwrap();
    assert_eq!(zk.get(held.path()).get().0, b"me");
    assert!(lock.try_acquire().get().is_none());
    assert_eq!(zk.children(&at.root).get().len(), 1);
    for micros in [0, 100, 1000, 50_000] {
        let error = lock.acquire().wait_timeout(Duration::from_micros(micros)).unwrap_err();
        assert_eq!(error.code(), OperationTimeout);
    }
    drop(held);
    lock.acquire().get().release().get();
    until(|| zk.children(&at.root).get().is_empty());
    assert_eq!(Lock::new(&zk, "lock").acquire().code(), BadArguments);
}

fn a_holder_hears_of_its_loss(at: &Venue) {
    let (zk, other, (mut note, notes)) = (at.session(), at.session(), recorder());
    // A callback may wait for a lock, though it holds up every other callback.
    let (lock, blocker) = (Lock::new(&zk, &at.root), Lock::new(&other, &at.root).acquire().get());
    let waiter = lock.clone();
    zk.dispatcher().submit(|| zk.sync(), move |_| note(waiter.acquire().get())).unwrap();
    until(|| other.children(&at.root).get().len() == 2);
    drop(blocker);
    let held = next(&notes);
    other.set(held.path(), "touched").get();
    let lost = held.lost().stuck();
    assert!(held.is_held());
    other.delete(held.path()).get();
    lost.get();
    assert_eq!((held.is_held(), zk.multi([held.check()]).code()), (false, NoNode));
    held.release().get();

    let (held, waiting) = (lock.acquire().get(), lock.acquire().stuck());
    zk.close();
    held.lost().get();
    assert_eq!((held.is_held(), waiting.code()), (false, Closed));
}

fn readers_share_and_never_overtake_a_writer(at: &Venue) {
    let zk = at.session();
    let (read, write) = (Lock::for_reading(&zk, &at.root), Lock::for_writing(&zk, &at.root));
    let (first, second) = (read.acquire().get(), read.acquire().get());
    let writer = queued(write.acquire(), &zk, &at.root, 3);
    let late = [4, 5].map(|place| queued(read.acquire(), &zk, &at.root, place));
    second.release().get();
    let writer = writer.stuck();
    drop(first);
    let (writer, late) = (writer.get(), late.map(Outcome::stuck));
    drop(writer);
    assert!(late.map(Outcome::get).iter().all(Held::is_held));
}

fn a_lock_waits_for_curators_and_kazoos_claims(at: &Venue) {
    let zk = at.session();
    zk.create(&at.path("stranger"), "").get();
    for name in ["_c_0d3a1a46-9a5e-4b1e-8d3f-3f1c2b7a9e10-lock-", "5f2b0c1d__lock__", "9e__rlock__"]
    {
        let foreign = zk.create_as(&at.path(name), "", CreateMode::EphemeralSequential).get();
        let waiting = queued(Lock::new(&zk, &at.root).acquire(), &zk, &at.root, 3);
        zk.delete(&foreign).get();
        waiting.get().release().get();
    }
}

fn a_semaphore_admits_exactly_its_number(at: &Venue) {
    let zk = at.session();
    let semaphore = Semaphore::new(&zk, &at.root, 2);
    let (first, second) = (semaphore.acquire().get(), semaphore.acquire().get());
    assert!(semaphore.try_acquire().get().is_none());
    assert_eq!(Semaphore::new(&zk, &at.root, 12).acquire().code(), BadArguments);
    assert_eq!(Semaphore::new(&zk, &at.root, 0).acquire().code(), BadArguments);
    until(|| zk.children(&at.root).get().len() == 2);
    // Whichever holder leaves, and whether or not the waiter ahead is still there.
    let [third, fourth, fifth] = [3, 4, 5].map(|n| queued(semaphore.acquire(), &zk, &at.root, n));
    drop(first);
    let (third, fourth) = (third.get(), fourth.stuck());
    drop((fourth, second));
    drop((fifth.get(), third));

    let holders = AtomicUsize::new(0);
    together(at, 6, |zk| {
        for _ in 0..15 {
            let _permit = Semaphore::new(&zk, &at.root, 2).acquire().get();
            assert!(holders.fetch_add(1, SeqCst) < 2);
            zk.sync().get();
            holders.fetch_sub(1, SeqCst);
        }
    });
}

fn an_election_has_one_leader_whom_all_can_see(at: &Venue) {
    let ([a, b, zk], path) = ([(); 3].map(|()| at.session()), at.path("election"));
    let observer = Election::new(&zk, &path);
    assert_eq!(observer.changed().get(), None);
    let change = observer.changed().stuck();
    let first = Election::new(&a, &path).campaign("a").get();
    assert_eq!(
        change.get().map(|leader| (leader.data, leader.token)),
        Some((b"a".into(), first.token()))
    );
    let second = queued(Election::new(&b, &path).campaign("b"), &zk, &path, 2);
    let change = observer.changed().stuck();
    a.close();
    let (second, leader) = (second.get(), change.get());
    assert_eq!(
        (&leader.as_ref().unwrap().data[..], &leader),
        (&b"b"[..], &observer.leader().get())
    );
    drop(second);
    assert_eq!(observer.changed().get(), None);
}

fn barriers_hold_until_they_should_open(at: &Venue) {
    let zk = at.session();
    let barrier = Barrier::new(&zk, &at.path("gates/a"));
    barrier.pass().get();
    barrier.raise().get();
    let waiting = barrier.pass().stuck();
    barrier.lower().get();
    // Even if it is raised again before the waiter looks.
    barrier.raise().get();
    waiting.get();

    let (path, arrived) = (at.path("meeting"), AtomicUsize::new(0));
    drop(Rendezvous::new(&zk, &path, 4).meet().stuck());
    until(|| zk.children(&path).wait().unwrap_or_default().is_empty());
    together(at, 4, |zk| {
        for round in 1..=5 {
            arrived.fetch_add(1, SeqCst);
            Rendezvous::new(&zk, &path, 4).meet().get();
            assert!(arrived.load(SeqCst) >= 4 * round);
        }
    });
}

fn a_counter_loses_no_addition(at: &Venue) {
    let (zk, path) = (at.session(), at.path("counters/a"));
    let counter = Counter::new(&zk, &path);
    assert_eq!(counter.get().get(), 0);
    together(at, 4, |zk| (0..20).for_each(|_| _ = Counter::new(&zk, &path).add(3).get()));
    assert_eq!((counter.add(-250).get(), zk.get(&path).get().0), (-10, b"-10".into()));
    assert_eq!(counter.add(i64::MIN).code(), BadArguments);
    zk.set(&path, "ten").get();
    assert_eq!((counter.get().code(), counter.add(1).code()), (BadArguments, BadArguments));
}

fn a_group_follows_its_members(at: &Venue) {
    let ([a, zk], path) = ([(); 2].map(|()| at.session()), at.path("group"));
    let group = Group::new(&zk, &path);
    let data = |call: Call<Vec<zoolet::recipes::Participant>>| -> Vec<_> {
        call.get().into_iter().map(|member| String::from_utf8(member.data).unwrap()).collect()
    };
    assert_eq!(data(group.changed()), [""; 0]);
    let change = group.changed().stuck();
    let _first = Group::new(&a, &path).join("a").get();
    assert_eq!(data(change), ["a"]);
    let _second = group.join("b").get();
    assert_eq!([data(group.members()), data(group.changed())], [["a", "b"]; 2]);
    let changes = [group.changed().stuck(), group.clone().changed().stuck()];
    a.close();
    assert_eq!(changes.map(data), [["b"]; 2]);
}

#[test]
fn a_holder_that_can_have_no_more_watches_keeps_its_lock_and_hears_of_its_loss() {
    let ensemble =
        zoolet::testing::Ensemble::start_with(1, &[("maxWatchesPerClient", "1")]).unwrap();
    let zk = ensemble.server(1).unwrap().session().unwrap();
    zk.watch("/other", drop).get();
    let held = Lock::new(&zk, "/lock").acquire().get();
    let lost = held.lost().stuck();
    zk.delete(held.path()).get();
    lost.get();
}

#[test]
fn lowering_a_barrier_whose_reply_is_lost_leaves_the_next_one_alone() {
    let at = Venue::remote();
    let ((proxy, zk), other, path) =
        (at.through_proxy(crate::venue::LONG), at.session(), at.path("a"));
    Barrier::new(&other, &path).raise().get();
    let mut lowering = Barrier::new(&zk, &path).lower();
    // One step at a time, so that only the reply to the delete is lost.
    for _ in 0..2 {
        proxy.set(crate::proxy::Mode::Frozen);
        assert!(lowering.wait_for(Duration::ZERO).is_none());
        proxy.set(crate::proxy::Mode::Open);
        zk.sync().get();
    }
    proxy.set(crate::proxy::Mode::LosesReplies);
    let lowering = lowering.stuck();
    until(|| other.exists(&path).get().is_none());
    Barrier::new(&other, &path).raise().get();
    proxy.cut(crate::proxy::Mode::Open);
    lowering.get();
    assert!(other.exists(&path).get().is_some());
}
