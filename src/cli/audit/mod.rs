//! `zoolet audit`: the online check of running servers, by their `hash` word.

pub mod ask;
mod round;

use std::io;
use std::num::NonZeroU64;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use zoolet::Address;
use zoolet::digest::Verdict;

use self::round::{Round, latest};
use crate::report::{self, EXIT_CODES, Names};

/// Between questions, while a server catches up.
const PAUSE: Duration = Duration::from_millis(100);
const MAX_SECONDS: f64 = 1e6;

#[derive(clap::Args)]
#[command(after_help = format!("\
The servers must be of one ensemble. Apache ZooKeeper needs hash in 4lw.commands.whitelist.

Examples:
  zoolet audit zk1:2181 zk2:2181 zk3:2181
  zoolet audit --interval 10 --json zk1:2181,zk2:2181,zk3:2181

{EXIT_CODES}
After several rounds it is that of the worst, and diverged is worst."))]
pub struct Options {
    /// Each server's client port
    #[arg(required = true, value_name = "HOST:PORT", value_delimiter = ',')]
    servers: Vec<Address>,
    /// Audit again after each such pause, until Ctrl-C
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    interval: Option<Duration>,
    /// Stop after this many rounds
    #[arg(long, value_name = "N", requires = "interval")]
    rounds: Option<NonZeroU64>,
    /// How long a server may take to answer, and to catch up with the others
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    timeout: Duration,
    /// Print one line of JSON for each round
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=MAX_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or(format!("expected 0.001 to {MAX_SECONDS} seconds"))
}

pub fn run(options: &Options) -> ExitCode {
    if options.servers.len() < 2 {
        report::misuse("an audit compares servers, so give at least two");
    }
    audit(options).map_or_else(report::give_up, report::exit_code)
}

fn audit(options: &Options) -> io::Result<Verdict> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let names = Names(options.servers.iter().map(Address::to_string).collect());
    let repeat = options.interval.map(|pause| Ok::<_, io::Error>((pause, interruptions()?)));
    let (repeat, mut worst) = (repeat.transpose()?, Verdict::Agree);
    for done in 1.. {
        let round = runtime.block_on(settled_round(options));
        worst = worst.max(round.verdict());
        let is_heard = report::print(&match options.json {
            true => report::safe_json(&round.as_json(&names)),
            false => round.as_lines(&names).join("\n"),
        });
        let is_last = !is_heard || options.rounds == NonZeroU64::new(done);
        if is_last || repeat.as_ref().is_none_or(|(pause, stop)| stop.recv_timeout(*pause).is_ok())
        {
            break;
        }
    }
    // A name may still be resolving.
    runtime.shutdown_background();
    Ok(worst)
}

fn interruptions() -> io::Result<Receiver<i32>> {
    let (mut signals, (sender, receiver)) = (Signals::new([SIGINT, SIGTERM])?, mpsc::channel());
    std::thread::spawn(move || signals.forever().try_for_each(|signal| sender.send(signal)));
    Ok(receiver)
}

/// Busy servers are never at one zxid, so each gets time to reach the furthest one's first answer.
async fn settled_round(Options { servers, timeout, .. }: &Options) -> Round {
    let start = Instant::now();
    let mut answers = ask::ask_all(servers, *timeout).await;
    let goal = answers.iter().filter_map(latest).max().unwrap_or_default();
    loop {
        let round = Round::judge(&answers, goal);
        if !round.is_early || start.elapsed() >= *timeout {
            return round;
        }
        tokio::time::sleep(PAUSE).await;
        answers = ask::ask_all(servers, *timeout).await;
    }
}
