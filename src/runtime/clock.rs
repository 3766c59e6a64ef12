use std::time::{Duration, Instant, SystemTime};

use super::sys;
use crate::model::{Now, Tick};

/// A server's time. Ticks start at 1, so that `Tick(0)` is always past.
#[derive(Clone, Copy)]
pub struct Clock {
    started: u64,
}

impl Clock {
    pub(super) fn start() -> Self {
        Self { started: sys::millis_since_boot() }
    }

    #[inline]
    pub fn tick(self) -> Tick {
        Tick(1 + sys::millis_since_boot() - self.started)
    }

    pub(super) fn now(self) -> Now {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Now { tick: self.tick(), wall: since_1970.as_millis() as i64 }
    }

    /// No earlier than `tick`.
    pub(super) fn instant(self, tick: Tick) -> Instant {
        let left: Duration = tick.since(self.tick());
        Instant::now() + left
    }
}
