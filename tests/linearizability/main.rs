//! Real servers under SIGKILL, SIGSTOP and partitions: their clients' history judged by Porcupine,
//! a change feed, and a fenced lock.
//!
//! Three servers and then five each meet every kind of fault at least once. For a soak:
//!
//!     ZOOLET_TORTURE_SECONDS=1200 cargo test --release --test linearizability -- --nocapture
//!
//! `ZOOLET_TORTURE_SEED` repeats a run's choices, though not its timing.

mod client;
mod ensemble;
mod fault;
mod feed;
mod fencing;
mod history;
#[path = "../support/proxy.rs"]
mod proxy;
mod relay;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use porcupine_rs::CheckResult;

use self::client::{Connection, Workload};
use self::ensemble::{Ensemble, until};
use self::fault::Fault;
use self::history::{Call, Entry};

/// For each server. One only reads, so that it is not stuck in a write when its server is cut off.
const CLIENTS_WRITE: [bool; 3] = [true, true, false];

#[derive(Default)]
struct Totals {
    operations: usize,
    unknown: usize,
    faults: BTreeMap<Fault, usize>,
    /// Those in which a write was acknowledged.
    epochs: BTreeSet<u64>,
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

#[test]
fn histories_under_faults_are_linearizable() {
    let seed = setting("ZOOLET_TORTURE_SEED").unwrap_or_else(|| fastrand::u64(..));
    let length = Duration::from_secs(setting("ZOOLET_TORTURE_SECONDS").unwrap_or(0));
    println!("ZOOLET_TORTURE_SEED={seed}");
    let mut random = Rng::with_seed(seed);
    for size in [3, 5] {
        let Totals { operations, unknown, faults, epochs } = torture(size, length / 2, &mut random);
        let changes = epochs.len() - 1;
        println!(
            "{size} servers: {operations} operations, {unknown} unknown outcomes, {changes} leader \
             changes, no violation\n  faults: {faults:?}"
        );
        assert!(changes >= 3, "the faults did not unseat the leader");
    }
}

fn torture(size: usize, length: Duration, random: &mut Rng) -> Totals {
    let (mut ensemble, mut totals) = (Ensemble::start(size), Totals::default());
    let (started, mut round) = (Instant::now(), 0);
    while round == 0 || started.elapsed() < length {
        let mut faults = Fault::ALL;
        random.shuffle(&mut faults);
        for fault in faults {
            round += 1;
            // Each round has fresh registers, which no earlier write of unknown outcome can reach.
            let workload = Workload::new(round);
            let history = run_round(&mut ensemble, &workload, fault, &mut totals, random);
            let verdict = history::judge(&history);
            if verdict != CheckResult::Ok {
                let file = ensemble.directory().join("history.txt");
                let lines: Vec<_> = history.iter().map(|entry| format!("{entry:?}\n")).collect();
                std::fs::write(&file, lines.concat()).unwrap();
                panic!("round {round}, {fault:?}: the verdict is {verdict:?} on {file:?}");
            }
            let calls = || history.iter().map(|entry| &entry.op.1);
            totals.operations += history.len();
            totals.unknown += calls().filter(|call| matches!(call, Call::Unknown { .. })).count();
            totals.epochs.extend(workload.epochs());
        }
    }
    ensemble.check_logs();
    totals
}

/// Ends the clients, even if the round panics.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn run_round(
    ensemble: &mut Ensemble,
    workload: &Workload,
    fault: Fault,
    totals: &mut Totals,
    random: &mut Rng,
) -> Vec<Entry> {
    let (addresses, is_over) = (ensemble.client_addresses(), AtomicBool::new(false));
    workload.create_registers(addresses[0]);
    let await_writes = |when| {
        let goal = workload.acknowledged() + 5;
        until(when, || (workload.acknowledged() >= goal).then_some(()));
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&is_over);
        for (&address, writes) in addresses.iter().flat_map(|at| CLIENTS_WRITE.map(|w| (at, w))) {
            let (random, is_over) = (random.fork(), &is_over);
            scope.spawn(move || workload.run_client(address, writes, random, is_over));
        }
        await_writes("writes before the fault");
        let mut inflict = |fault: Fault, random: &mut Rng| {
            *totals.faults.entry(fault).or_default() += 1;
            fault.inflict(ensemble, random);
        };
        inflict(fault, random);
        if fault != Fault::KillAll {
            await_writes("the majority to go on writing");
            // A second fault on top, which may well cost the quorum.
            if random.u8(..3) == 0 {
                inflict(Fault::KillOne, random);
            }
        }
        thread::sleep(Duration::from_millis(random.u64(..200)));
        ensemble.heal();
        await_writes("writes after the fault");
    });
    // Whatever was acknowledged must now be on every server.
    for &address in &addresses {
        until("the last reads", || workload.read_all(&mut Connection::open(address).ok()?).ok());
    }
    workload.delete_registers(addresses[0]);
    workload.take_history()
}
