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

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use self::client::Client;
use self::meter::Meter;
pub use self::options::Options;
use self::options::Workload;
use self::pool::Pool;
use self::report::Report;
use self::scratch::Scratch;
use crate::Outcome;

/// Longer replies are taken for a fault. A million children fit.
const MAX_REPLY: usize = 64 << 20;

pub fn run(options: &Options) -> Outcome {
    options.check()?;
    let interrupted = catch_interrupts()?;
    let scratch = Scratch::create(options)?;
    let measured = measure(options, &scratch, interrupted);
    let removed = scratch.remove(options);
    if let (Err(_), Err(also)) = (&measured, &removed) {
        eprintln!("error: {also}");
    }
    let report = measured?;
    let text = if options.json { report.to_json() } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}")?;
    removed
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

fn measure<'a>(
    options: &'a Options,
    scratch: &Scratch,
    interrupted: Arc<AtomicBool>,
) -> Outcome<Report<'a>> {
    scratch.fill(options)?;
    let scripts = script::for_connections(options, scratch)?;
    let mut pool = Pool::new(options.timeout)?;
    let mut load = || {
        for server in options.servers.iter().cycle().take(scripts.len()) {
            let mut client = Client::connect(server, options.timeout)?;
            client.sync(scratch.path())?;
            pool.add(client)?;
        }
        let mut meter = Meter::start(options.warmup, options.seconds, interrupted.clone());
        match options.workload {
            Workload::Watch => fan_out::run(&mut pool, &scripts, &scratch.key(0), &mut meter)?,
            _ => pipeline::run(&mut pool, &scripts, options.outstanding, &mut meter)?,
        }
        Report::new(options, meter.finish()?)
    };
    let report = load();
    let closed = pool.close();
    report.and_then(|report| closed.map(|()| report))
}
