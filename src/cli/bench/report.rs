//! The result of a run, for people and for programs.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde_json::{Map, json};

use super::options::{Options, Workload};
use crate::Outcome;

pub struct Report<'a> {
    options: &'a Options,
    /// In nanoseconds, one for each request measured.
    latencies: Histogram<u64>,
}

impl<'a> Report<'a> {
    pub fn new(options: &'a Options, latencies: Histogram<u64>) -> Outcome<Self> {
        if latencies.is_empty() {
            return Err("no request was answered in the time measured; raise --seconds".into());
        }
        Ok(Self { options, latencies })
    }

    fn workload(&self) -> String {
        format!("{:?}", self.options.workload).to_lowercase()
    }

    fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.options.seconds.as_secs_f64()
    }

    fn nanoseconds(&self) -> [(&'static str, u64); 6] {
        let quantile = |quantile| self.latencies.value_at_quantile(quantile);
        [
            ("mean", self.latencies.mean() as u64),
            ("p50", quantile(0.5)),
            ("p90", quantile(0.9)),
            ("p99", quantile(0.99)),
            ("p99.9", quantile(0.999)),
            ("max", self.latencies.max()),
        ]
    }

    pub fn to_json(&self) -> String {
        let micros = |(name, nanos): (&str, u64)| (name.into(), json!(nanos as f64 / 1e3));
        let latency = Map::from_iter(self.nanoseconds().map(micros));
        json!({
            "workload": self.workload(),
            "servers": self.options.servers,
            "connections": self.options.connections,
            "outstanding": self.options.outstanding,
            "size": self.options.size,
            "keys": self.options.keys,
            "seconds": self.options.seconds.as_secs_f64(),
            "requests": self.latencies.len(),
            "per_second": self.per_second(),
            "latency_us": latency,
        })
        .to_string()
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options { connections, outstanding, size, seconds, .. } = *self.options;
        write!(f, "workload    {}, values of {size} bytes, ", self.workload())?;
        let unit = if self.options.workload == Workload::Watch {
            writeln!(f, "{connections} watchers")?;
            "changes"
        } else {
            writeln!(f, "{connections} connections × {outstanding} outstanding")?;
            "requests"
        };
        let (rate, count) = (self.per_second(), self.latencies.len());
        writeln!(f, "throughput  {rate:.0} {unit}/s ({count} in {seconds:?})")?;
        let show = |(name, nanos)| format!("{name} {:.1?}", Duration::from_nanos(nanos));
        write!(f, "latency     {}", self.nanoseconds().map(show).join("  "))
    }
}
