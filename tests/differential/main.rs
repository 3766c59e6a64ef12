//! Seeded random programs against Zoolet and Apache ZooKeeper, comparing every reply and event.
//!
//! `DIFFERENTIAL_REQUESTS` sets how many requests are compared, and `DIFFERENTIAL_SEED` the first
//! program's seed.

mod jute;
mod program;
mod requests;
mod servers;
mod side;
mod transcript;

use jute::op;
use program::{Program, Tally};
use servers::ZooKeeper;
use side::Tamper;

/// By opcode, the errors that even a short run must meet. Under 0 are the types of event.
const REQUIRED: &[(i32, &[i32])] = &[
    (0, &[1, 2, 3, 4]),
    (op::CREATE, &[0, -5, -8, -101, -102, -108, -110, -114, -125]),
    (op::CREATE2, &[0]),
    (op::CREATE_CONTAINER, &[0]),
    (op::CREATE_TTL, &[0, -8]),
    (op::DELETE, &[0, -8, -101, -102, -103, -111]),
    (op::SET_DATA, &[0, -8, -101, -102, -103, -125]),
    (op::SET_ACL, &[0, -8, -101, -102, -103, -114]),
    (op::EXISTS, &[0, -8, -101, -102]),
    (op::GET_DATA, &[0, -101, -102]),
    (op::GET_ACL, &[0, -101, -102]),
    (op::CHILDREN, &[0, -101, -102]),
    (op::CHILDREN2, &[0]),
    (op::DESCENDANTS, &[0, -101, -102]),
    (op::MULTI, &[0, -5]),
    (op::MULTI_READ, &[0, -5]),
    (op::ADD_WATCH, &[0, -5]),
    (op::CHECK_WATCHES, &[0, -121]),
    (op::REMOVE_WATCHES, &[0, -121]),
    (op::SET_WATCHES, &[0]),
    (op::SET_WATCHES2, &[0]),
    (op::AUTH, &[0, -115]),
    (op::CHECK, &[-6]),
    (op::RECONFIG, &[-123]),
    (op::EPHEMERALS, &[0]),
    (op::WHO_AM_I, &[0]),
    (op::SYNC, &[0]),
    (op::PING, &[0]),
    (op::CLOSE, &[0]),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn zoolet_answers_as_zookeeper_does() {
    let (zookeeper, zoolet) = (ZooKeeper::start(), servers::zoolet());
    let servers = [zookeeper.address, zoolet.client_address().unwrap()];
    let (first, mut tally) = (setting("DIFFERENTIAL_SEED", 0), Tally::default());
    let mut seed = first;
    while tally.requests < setting("DIFFERENTIAL_REQUESTS", 30_000) {
        if let Err(story) = Program::run(seed, servers, Some, &mut tally) {
            panic!("the servers differ with DIFFERENTIAL_SEED={seed}:\n{story}");
        }
        seed += 1;
    }
    let Tally { requests, events, outcomes } = tally;
    println!("{} programs, {requests} requests, {events} events: no difference", seed - first);
    for &(opcode, errors) in REQUIRED {
        for &error in errors {
            assert!(outcomes.contains_key(&(opcode, error)), "opcode {opcode} never gave {error}");
        }
    }
    assert_eq!(zoolet.status().divergences, 0);
}

/// Adds one to the byte this far from the end of each reply that is long enough to end in a Stat.
fn skew<const FROM_END: usize>(mut frame: Vec<u8>) -> Option<Vec<u8>> {
    if frame.len() == 16 + 68 && frame[0] != 0xff {
        let at = frame.len() - FROM_END;
        frame[at] = frame[at].wrapping_add(1);
    }
    Some(frame)
}

#[test]
fn a_server_that_answers_otherwise_is_caught() {
    let faults: [(&str, Tamper); 10] = [
        ("lost event", |frame| (frame[..4] != [0xff; 4]).then_some(frame)),
        ("wrong error", |mut frame| {
            frame[15] -= u8::from(frame[12..16] == (-110i32).to_be_bytes());
            Some(frame)
        }),
        ("spare byte", |frame| Some([frame, vec![0]].concat())),
        ("pzxid", skew::<1>),
        ("numChildren", skew::<9>),
        ("ephemeralOwner", skew::<17>),
        ("cversion", skew::<29>),
        ("mtime", skew::<37>),
        ("mzxid", skew::<53>),
        ("czxid", skew::<61>),
    ];
    let (zookeeper, zoolet) = (ZooKeeper::start(), servers::zoolet());
    let servers = [zookeeper.address, zoolet.client_address().unwrap()];
    let run = |seed, tamper| Program::run(seed, servers, tamper, &mut Tally::default());
    for (seed, (fault, tamper)) in (0..).zip(faults) {
        assert!(run(seed, tamper).is_err(), "not noticed: {fault}");
    }
    // So it was the faults that were noticed, and not something that the first one left behind.
    run(100, Some).unwrap();
}
