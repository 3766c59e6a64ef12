use std::ops::Add;
use std::time::Duration;

/// A reading of a monotonic clock, in milliseconds. The core is told the time; it never asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    pub const NEVER: Self = Self(u64::MAX);

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Tick {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

/// The time of one turn. Timers use `tick` alone, so the wall clock may jump.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    pub tick: Tick,
    /// Milliseconds since 1970.
    pub wall: i64,
}
