use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use zoolet::config::security::{SessionKeys, SessionSecurity};
use zoolet::model::path;

use crate::Outcome;

const EXAMPLES: &str = "\
Examples:
  zoolet bench                                   30% writes, against 127.0.0.1:2181
  zoolet bench set --size 100 --servers a:2181,b:2181,c:2181
  zoolet bench get --connections 1 --outstanding 1   the latency of one reader
  zoolet bench children --keys 1000 --connections 6 --outstanding 8
  zoolet bench watch --connections 1000 --json
  zoolet bench -s a:2281 --with client.secure=true --with ssl.trustStore.location=ca.pem

It works under a new znode of its own, which it removes afterwards, except for fill. Any error,
and any reply that is out of order or of the wrong size, fails the run.";

/// The most that the prepared requests, or those outstanding, may take up.
const MAX_BYTES: u128 = 1 << 30;
/// About what a request for one znode takes up beyond its path and value.
const REQUEST_OVERHEAD: usize = 64;
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// setData
    Set,
    /// getData
    Get,
    /// setData and getData, in the ratio given by --writes
    Mixed,
    /// Create an ephemeral znode, then delete it; each counts as a request
    Ephemeral,
    /// A multi of --parts setData, which counts as one request
    Multi,
    /// getChildren of a znode with --keys children
    Children,
    /// Time one setData until it has reached a watcher on every connection
    Watch,
    /// Measure nothing: create --keys znodes, leave them there, and print their parent
    Fill,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// What to ask of the servers
    #[arg(value_enum, default_value = "mixed")]
    pub workload: Workload,
    /// The servers, separated by commas; connections go to each in turn
    #[arg(long, short, value_name = "HOST:PORT", value_delimiter = ',')]
    #[arg(default_value = "127.0.0.1:2181")]
    pub servers: Vec<String>,
    /// Connections, each with its own session
    #[arg(long, short, value_name = "N", default_value_t = 30, value_parser = within(1, 50_000))]
    pub connections: usize,
    /// Requests kept outstanding on each connection
    #[arg(long, short, value_name = "N", default_value_t = 100, value_parser = within(1, 100_000))]
    pub outstanding: usize,
    /// Bytes in each value, which are random
    #[arg(long, value_name = "BYTES", default_value_t = 1024, value_parser = within(0, 16 << 20))]
    pub size: usize,
    /// Znodes to spread the requests over
    #[arg(long, short, value_name = "N", default_value_t = 100, value_parser = within(1, 1_000_000))]
    pub keys: usize,
    /// The share of setData in the mixed workload
    #[arg(long, value_name = "PERCENT", default_value_t = 30, value_parser = within(0, 100))]
    pub writes: usize,
    /// setData in each multi
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = within(1, 10_000))]
    pub parts: usize,
    /// How long to measure
    #[arg(long, short = 't', default_value = "10", value_parser = positive_seconds)]
    pub seconds: Duration,
    /// How long to apply the load before measuring
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = seconds)]
    pub warmup: Duration,
    /// How long to wait for a silent server
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = positive_seconds)]
    pub timeout: Duration,
    /// An existing znode to work under
    #[arg(long, value_name = "PATH", default_value = "/", value_parser = znode)]
    pub under: String,
    /// Print the result as one line of JSON
    #[arg(long)]
    pub json: bool,
    /// Stay connected, and for each line of input apply the load for --seconds, wait for every
    /// reply, and print their number and the time taken as JSON
    #[arg(long, conflicts_with = "warmup")]
    pub bursts: bool,
    /// A remote session's setting for TLS or SASL; repeat it for each
    #[arg(long, value_name = "KEY=VALUE")]
    with: Vec<String>,
    #[arg(skip)]
    pub security: SessionSecurity,
}

impl Options {
    /// Reads the files that `--with` names.
    pub fn load_security(&mut self) -> Outcome {
        let mut keys = SessionKeys::default();
        for setting in &self.with {
            let (key, value) = setting.split_once('=').ok_or("--with takes KEY=VALUE")?;
            let is_known = keys.set(key, value).map_err(|why| format!("--with {key:?}: {why}"))?;
            is_known.then_some(()).ok_or(format!("--with {key:?}: there is no such setting"))?;
        }
        self.security = keys.check()?;
        Ok(())
    }

    /// Refuses options that are each in range, but together would exhaust memory.
    pub fn check(&self) -> Outcome {
        if self.bursts && matches!(self.workload, Workload::Watch | Workload::Fill) {
            return Err("--bursts does not apply to watch or fill".into());
        }
        let parts = if self.workload == Workload::Multi { self.parts } else { 1 };
        let request = parts as u128 * (self.size + self.under.len() + REQUEST_OVERHEAD) as u128;
        let outstanding = if self.workload == Workload::Watch { 1 } else { self.outstanding };
        for (count, flags) in [
            (self.keys as u128, "--keys"),
            (self.connections as u128 * outstanding as u128, "--connections, --outstanding"),
        ] {
            if count * request > MAX_BYTES {
                return Err(format!(
                    "{count} requests of about {request} bytes exceed the limit of 1 GiB; \
                     lower {flags} or --size"
                )
                .into());
            }
        }
        Ok(())
    }
}

fn within(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
    let expected = || format!("expected a number of seconds, up to {MAX_SECONDS}");
    seconds.map(Duration::from_secs_f64).ok_or_else(expected)
}

fn positive_seconds(text: &str) -> Result<Duration, String> {
    Some(seconds(text)?).filter(|time| !time.is_zero()).ok_or("must be above 0".into())
}

fn znode(text: &str) -> Result<String, &'static str> {
    path::check(text).map(|()| text.into())
}
