//! `zoolet bench`: a load generator that takes as little of the machine as it can.

mod client;
mod fan_out;
mod meter;
mod options;
mod pipeline;
mod pool;
mod report;
mod scratch;
mod script;
mod tls;

use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use self::client::Client;
use self::meter::Meter;
pub use self::options::Options;
use self::options::Workload;
use self::pool::Pool;
use self::report::Report;
use self::scratch::Scratch;
use self::script::Script;
use crate::Outcome;

/// Longer replies are taken for a fault. A million children fit.
const MAX_REPLY: usize = 64 << 20;

pub fn run(mut options: Options) -> Outcome {
    options.check()?;
    options.load_security()?;
    let options = &options;
    let interrupted = catch_interrupts()?;
    let scratch = Scratch::create(options)?;
    let measured = measure(options, &scratch, interrupted);
    if options.workload == Workload::Fill && measured.is_ok() {
        return Ok(());
    }
    let removed = scratch.remove(options);
    if let (Err(_), Err(also)) = (&measured, &removed) {
        eprintln!("error: {also}");
    }
    measured.and(removed)
}

/// The first signal ends the load, so that the znodes are removed. A second ends the process.
fn catch_interrupts() -> Outcome<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, interrupted.clone())?;
        flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

/// Does the work and prints its result.
fn measure(options: &Options, scratch: &Scratch, interrupted: Arc<AtomicBool>) -> Outcome {
    scratch.fill(options)?;
    if options.workload == Workload::Fill {
        let path = scratch.path();
        return if options.json { print(json!({ "parent": path })) } else { print(path) };
    }
    let scripts = script::for_connections(options, scratch)?;
    let mut pool = Pool::new(options.timeout)?;
    let mut load = || {
        for server in options.servers.iter().cycle().take(scripts.len()) {
            let mut client = Client::connect(server, options)?;
            client.sync(scratch.path())?;
            pool.add(client)?;
        }
        if options.bursts {
            return bursts(options, &mut pool, &scripts, &interrupted).map(|()| None);
        }
        let mut meter = Meter::start(options.warmup, options.seconds, interrupted.clone());
        match options.workload {
            Workload::Watch => fan_out::run(&mut pool, &scripts, &scratch.key(0), &mut meter)?,
            _ => pipeline::run(&mut pool, &scripts, options.outstanding, &mut meter)?,
        }
        Report::new(options, meter.finish()?).map(Some)
    };
    let report = load();
    let closed = pool.close();
    match report.and_then(|report| closed.map(|()| report))? {
        Some(report) if options.json => print(report.to_json()),
        Some(report) => print(report),
        None => Ok(()),
    }
}

/// A burst begins and ends with nothing in flight, so that its caller can charge all that the
/// servers did in between to its requests.
fn bursts(
    options: &Options,
    pool: &mut Pool,
    scripts: &[Script],
    interrupted: &Arc<AtomicBool>,
) -> Outcome {
    for line in std::io::stdin().lines() {
        line?;
        let mut meter = Meter::start(Duration::ZERO, options.seconds, interrupted.clone());
        pipeline::run(pool, scripts, options.outstanding, &mut meter)?;
        let (requests, time) = meter.totals();
        meter.finish()?;
        print(json!({ "requests": requests, "seconds": time.as_secs_f64() }))?;
    }
    Ok(())
}

fn print(line: impl Display) -> Outcome {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
