//! The clock of a run: its warm-up, the time that is measured, and the progress bar.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Outcome;

/// Nanoseconds since the load began.
pub type Time = u64;

const REDRAW: Time = 200_000_000;
const SIGNIFICANT_DIGITS: u8 = 3;

pub struct Meter {
    origin: Instant,
    /// The last reading of the clock.
    now: Time,
    /// A request counts if it is answered in this time.
    window: Range<Time>,
    latencies: Histogram<u64>,
    answered: usize,
    interrupted: Arc<AtomicBool>,
    /// Draws on standard error, and only if that is a terminal.
    bar: ProgressBar,
    next_redraw: Time,
}

impl Meter {
    pub fn start(warmup: Duration, measured: Duration, interrupted: Arc<AtomicBool>) -> Self {
        let window = warmup.as_nanos() as Time..(warmup + measured).as_nanos() as Time;
        let style = ProgressStyle::with_template("{bar:40} {percent:>3}%  {msg}")
            .expect("the template is valid");
        Self {
            bar: ProgressBar::new(window.end)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
            latencies: Histogram::new(SIGNIFICANT_DIGITS).expect("the precision is in range"),
            answered: 0,
            window,
            interrupted,
            next_redraw: 0,
            now: 0,
            origin: Instant::now(),
        }
    }

    pub fn read_clock(&mut self) -> Time {
        self.now = self.origin.elapsed().as_nanos() as Time;
        if self.now >= self.next_redraw {
            self.redraw();
        }
        self.now
    }

    /// Whether to send more, as of the last reading of the clock.
    pub fn is_running(&self) -> bool {
        self.now < self.window.end && !self.interrupted.load(Ordering::Relaxed)
    }

    pub fn record(&mut self, sent: Time, answered: Time, requests: usize) -> Outcome {
        self.answered += requests;
        if self.window.contains(&answered) {
            self.latencies.record_n(answered - sent, requests as u64)?;
        }
        Ok(())
    }

    /// Every request answered, in the window or not, and the time up to the last of them.
    pub fn totals(&self) -> (usize, Duration) {
        (self.answered, Duration::from_nanos(self.now))
    }

    /// The latency of every request that counts, in nanoseconds.
    pub fn finish(self) -> Outcome<Histogram<u64>> {
        match self.interrupted.load(Ordering::Relaxed) {
            true => Err("interrupted".into()),
            false => Ok(self.latencies),
        }
    }

    fn redraw(&mut self) {
        self.next_redraw = self.now + REDRAW;
        let now = self.now.min(self.window.end);
        self.bar.set_position(now);
        self.bar.set_message(match now.saturating_sub(self.window.start) {
            0 => "warming up".into(),
            measured => format!("{:.0}/s", self.latencies.len() as f64 * 1e9 / measured as f64),
        });
    }
}
