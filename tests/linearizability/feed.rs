//! A change feed, while the servers under it are killed.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use zoolet::{Client, EventKind, Session};

use crate::ensemble::Ensemble;

const WRITES: i32 = 100_000;
const PATIENCE: Duration = Duration::from_secs(120);

pub fn connect(hosts: &str, timeout: Duration) -> Session {
    Client::new(hosts).session_timeout(timeout).patience(PATIENCE).connect().wait().unwrap()
}

fn hosts(addresses: &[SocketAddr]) -> String {
    addresses.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(",")
}

#[test]
fn a_watcher_whose_server_is_killed_twice_sees_each_value_once_and_in_order() {
    // Snapshots as rare as by default: a server that is sent one has no history before it.
    let mut ensemble = Ensemble::start_with(3, "snapSizeLimitInKb=1000000\n");
    let addresses = ensemble.client_addresses();
    let writer = connect(&hosts(&addresses[2..]), PATIENCE);
    writer.create("/a", "").wait().unwrap();
    // Of its two servers only the first is up, so that is the one that it has.
    ensemble.kill(&[1]);
    let watcher = connect(&hosts(&addresses[..2]), PATIENCE);
    let (sender, states) = std::sync::mpsc::channel();
    watcher.on_state(move |state| _ = sender.send(state)).unwrap();
    let events = watcher.subscribe("/a").wait().unwrap();
    ensemble.heal();

    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut calls = VecDeque::new();
            for value in 1..=WRITES {
                calls.push_back(writer.set("/a", value.to_string()));
                calls.pop_front_if(|_| value > 500).map(|call| call.wait().unwrap());
                if value == WRITES / 4 {
                    ensemble.kill(&[0]);
                } else if value == WRITES / 2 {
                    watcher.sync().wait().unwrap();
                    ensemble.heal();
                } else if value == WRITES * 3 / 4 {
                    ensemble.kill(&[1]);
                }
            }
        });
        for value in 1..=WRITES {
            let event = events.receive().wait_timeout(PATIENCE).unwrap();
            assert_eq!(
                (event.kind, event.data),
                (EventKind::Changed, value.to_string().into_bytes())
            );
            assert_eq!(event.stat.unwrap().version, value);
        }
    });
    let last = writer.set("/a", "last").wait().unwrap();
    assert_eq!(events.receive().wait_timeout(PATIENCE).unwrap().zxid, last.mzxid);
    watcher.close();
    assert!(states.iter().filter(|&state| state == zoolet::SessionState::Suspended).count() >= 2);
}

#[test]
fn a_watcher_that_stops_reading_costs_its_server_little_memory() {
    let ensemble = Ensemble::start_with(1, "snapSizeLimitInKb=1000000\n");
    let addresses = ensemble.client_addresses();
    let (proxy, writer) =
        (crate::proxy::Proxy::to(&addresses), connect(&hosts(&addresses), PATIENCE));
    writer.create("/a", "").wait().unwrap();
    let events = connect(&proxy.hosts, PATIENCE).subscribe("/a").wait().unwrap();
    proxy.set(crate::proxy::Mode::Frozen);
    let flood = || {
        (0..200)
            .map(|_| writer.set("/a", vec![0; 500_000]).wait().unwrap())
            .max_by_key(|stat| stat.mzxid)
            .unwrap()
    };
    flood();
    let (before, last) = (ensemble.resident_bytes(0), flood());
    let after = ensemble.resident_bytes(0);
    assert!(after < before + 40_000_000, "100 MB more took it from {before} to {after} bytes");

    proxy.set(crate::proxy::Mode::Open);
    let mut events = events.skip_while(|event| event.kind == EventKind::Changed);
    assert_eq!(events.next().unwrap().kind, EventKind::Reset);
    assert_eq!(events.next().unwrap().stat, Some(last));
}
