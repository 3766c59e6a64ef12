//! Running many seeds. `SIM_SEEDS` (`7`, or `0..1000`) and `SIM_THREADS` choose which, and how.
//! `SIM_CORRUPTION` (`on` or `off`) overrides each seed's choice of whether trees are corrupted.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::oracle::{Coverage, Mark};
use crate::world::{Params, Sim};

const QUICK_SEEDS: Range<u64> = 0..400;
/// A run stops after this many failures, as more would say nothing new.
const MOST_FAILURES: usize = 10;

fn setting<T>(name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var(name).ok()?;
    Some(parse(&text).unwrap_or_else(|| panic!("{name} cannot be {text:?}")))
}

fn parse_seeds(text: &str) -> Option<Range<u64>> {
    match text.split_once("..") {
        Some((first, end)) => Some(first.parse().ok()?..end.parse().ok()?),
        None => text.parse().ok().map(|seed| seed..seed + 1),
    }
}

fn forced_corruption() -> Option<bool> {
    setting("SIM_CORRUPTION", |text| match text {
        "on" => Some(true),
        "off" => Some(false),
        _ => None,
    })
}

fn run(seed: u64) -> Result<Sim, String> {
    let mut sim = Sim::new(Params::from_seed(seed, forced_corruption()));
    let _logging = sim.is_tracing.then(|| {
        let logs = tracing_subscriber::fmt().without_time().with_max_level(tracing::Level::DEBUG);
        tracing::subscriber::set_default(logs.finish())
    });
    let Err(panic) = catch_unwind(AssertUnwindSafe(|| sim.run())) else { return Ok(sim) };
    let message = panic.downcast_ref().map(String::as_str).or(panic.downcast_ref().copied());
    let corruption = if sim.params.corrupts { "on" } else { "off" };
    Err(format!(
        "seed {seed} fails after {} ms: {}\nreplay it: SIM_SEEDS={seed} SIM_TRACE=1 \
         SIM_CORRUPTION={corruption} cargo test --test simulator every_seed -- --nocapture",
        sim.now / 1000,
        message.unwrap_or("a panic"),
    ))
}

#[test]
fn every_seed_keeps_every_invariant() {
    let seeds = setting("SIM_SEEDS", parse_seeds).unwrap_or(QUICK_SEEDS);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = setting("SIM_THREADS", |text| text.parse().ok()).unwrap_or(cores);
    let (next, started) = (AtomicU64::new(seeds.start), Instant::now());
    let results = Mutex::new((Coverage::default(), 0, Vec::new()));
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|s| *s < seeds.end)
        {
            let outcome = run(seed);
            let (coverage, transactions, failures) = &mut *results.lock().unwrap();
            match outcome {
                Ok(sim) => {
                    coverage.add(&sim.coverage);
                    *transactions +=
                        sim.ledger.between(zoolet::Zxid::ZERO, sim.ledger.last()).len();
                }
                Err(failure) => failures.push((seed, failure)),
            }
            if failures.len() >= MOST_FAILURES {
                return;
            }
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let (coverage, transactions, mut failures) = results.into_inner().unwrap();
    failures.sort();
    let report: Vec<_> = failures.into_iter().map(|(_, failure)| failure).collect();
    assert!(report.is_empty(), "\n{}", report.join("\n\n"));
    let seconds = started.elapsed().as_secs_f64();
    println!("seeds {seeds:?}: {transactions} transactions, no violation, {seconds:.1} s");
    println!("runs that reached each rare branch:\n{coverage}");
    if seeds.start == QUICK_SEEDS.start && seeds.end >= QUICK_SEEDS.end {
        // Only about one seed in 200 reads what has just been purged.
        let mut missed = coverage.missed();
        missed.retain(|&mark| mark != Mark::ReadOfPurged || seeds.end >= 5000);
        missed.retain(|mark| forced_corruption().is_none_or(|corrupts| mark.is_possible(corrupts)));
        assert_eq!(missed, [], "these branches were never reached");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let fingerprints = || (0..20).map(|seed| run(seed).unwrap().fingerprint).collect::<Vec<_>>();
    let first = fingerprints();
    assert_eq!(first, fingerprints());
    assert!(first.windows(2).all(|pair| pair[0] != pair[1]), "the seed makes no difference");
}
