//! Holders of one lock that are paused and cut off, and then write all the same.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use zoolet::recipes::{Held, Lock};
use zoolet::{ErrorCode, EventKind, Feed, Op, Session};

use crate::ensemble::{Ensemble, until};
use crate::fault::Fault;
use crate::feed::connect;
use crate::proxy::{Mode, Proxy};
use crate::{StopOnDrop, setting};

const SESSION_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Default)]
struct Shared {
    /// Every hold that has not been let go, lost or not.
    holds: Mutex<Vec<Arc<Held>>>,
    /// A resource outside the ensemble: the highest token that it has seen.
    highest: Mutex<u64>,
    accepted: AtomicUsize,
    refused: AtomicUsize,
    pauses_due: AtomicUsize,
    is_over: AtomicBool,
}

/// `courier` carries its writes, so that the expiry of its own session does not stop them.
fn contend(shared: &Shared, proxy: &Proxy, courier: &Session) {
    while !shared.is_over.load(SeqCst) {
        let zk = connect(&proxy.hosts, SESSION_TIMEOUT);
        let lock = Lock::new(&zk, "/fenced/lock");
        while !shared.is_over.load(SeqCst)
            && let Ok(held) = lock.acquire().wait().map(Arc::new)
        {
            let mut holds = shared.holds.lock();
            holds.push(held.clone());
            assert!(
                holds.iter().filter(|one| one.is_held()).count() <= 1,
                "two hold it: {holds:?}"
            );
            drop(holds);
            let is_paused =
                shared.pauses_due.fetch_update(SeqCst, SeqCst, |due| due.checked_sub(1)).is_ok();
            if is_paused {
                proxy.set(Mode::Frozen);
                until("another holder", || (*shared.highest.lock() > held.token()).then_some(()));
            }
            let mut highest = shared.highest.lock();
            assert!(
                held.token() > *highest || !held.is_held(),
                "a rightful holder's token is too low"
            );
            *highest = held.token().max(*highest);
            drop(highest);
            match courier
                .multi([held.check(), Op::set("/fenced/resource", held.token().to_string())])
                .wait()
            {
                Ok(_) if is_paused => {
                    panic!("the write of {held:?} was accepted after its successor's")
                }
                Ok(_) => _ = shared.accepted.fetch_add(1, SeqCst),
                Err(error) if error.code() == ErrorCode::NoNode => {
                    _ = shared.refused.fetch_add(1, SeqCst)
                }
                Err(_) if is_paused => _ = shared.pauses_due.fetch_add(1, SeqCst),
                Err(_) => {}
            }
            proxy.set(Mode::Open);
            shared.holds.lock().retain(|one| !Arc::ptr_eq(one, &held));
            thread::sleep(Duration::from_millis(2));
        }
    }
}

#[test]
fn a_fenced_resource_never_accepts_a_stale_holder() {
    let mut random = Rng::with_seed(setting("ZOOLET_TORTURE_SEED").unwrap_or(1));
    let length = Duration::from_secs(setting("ZOOLET_TORTURE_SECONDS").unwrap_or(0) / 4);
    let mut ensemble =
        Ensemble::start_with(3, "minSessionTimeout=100\nsnapSizeLimitInKb=1000000\n");
    let (addresses, shared) = (ensemble.client_addresses(), Shared::default());
    let courier = connect(&Proxy::to(&addresses).hosts, Duration::from_secs(12));
    courier.ensure_path("/fenced/resource").wait().unwrap();
    let events = courier.subscribe(Feed::tree("/fenced")).wait().unwrap();

    let (started, mut faults) = (Instant::now(), 0);
    thread::scope(|scope| {
        let _stop = StopOnDrop(&shared.is_over);
        for proxy in [(); 3].map(|()| Proxy::to(&addresses)) {
            let (shared, courier) = (&shared, &courier);
            scope.spawn(move || contend(shared, &proxy, courier));
        }
        while faults < Fault::ALL.len() || started.elapsed() < length {
            let goal = shared.refused.load(SeqCst) + 1;
            shared.pauses_due.store(usize::from(faults % 2 == 0), SeqCst);
            Fault::ALL[faults % Fault::ALL.len()].inflict(&mut ensemble, &mut random);
            thread::sleep(Duration::from_millis(random.u64(..1500)));
            ensemble.heal();
            let more = shared.accepted.load(SeqCst) + 5;
            until("writes, and the stale one", || {
                let is_refused = faults % 2 == 1 || shared.refused.load(SeqCst) >= goal;
                (is_refused && shared.accepted.load(SeqCst) >= more).then_some(())
            });
            faults += 1;
        }
    });

    // The history is the judge: each write must be by the oldest claim there was at that moment.
    let end = until("the last write", || courier.set("/fenced", "").wait().ok()).mzxid;
    let (mut claims, mut writes) = (BTreeSet::new(), 0);
    for event in events.take_while(|event| event.zxid < end) {
        let number = || event.path.rsplit('-').next().unwrap().to_owned();
        match (event.kind, &*event.path) {
            (_, "/fenced/lock" | "/fenced") => assert_ne!(event.kind, EventKind::Reset),
            (EventKind::Created, _) => _ = claims.insert((number(), event.zxid.0)),
            (EventKind::Deleted, _) => claims.retain(|claim| claim.0 != number()),
            _ => {
                assert_eq!(event.data, claims.first().unwrap().1.to_string().as_bytes());
                writes += 1;
            }
        }
    }
    let (accepted, refused) = (shared.accepted.into_inner(), shared.refused.into_inner());
    println!("{faults} faults, {writes} fenced writes, {refused} stale ones refused");
    assert!(writes >= accepted && refused >= 4);
}
