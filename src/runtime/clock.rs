use std::time::{Duration, Instant, SystemTime};

use super::sys;
use super::timings::Moment;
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

    pub(super) fn moment(self) -> Moment {
        Moment(1000 + sys::micros_since_boot() - 1000 * self.started)
    }

    pub(super) fn now(self) -> Now {
        self.at(self.moment())
    }

    /// `moment` has only just been read.
    pub(super) fn at(self, moment: Moment) -> Now {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Now { tick: moment.tick(), wall: since_1970.as_millis() as i64 }
    }

    /// No earlier than `tick`.
    pub(super) fn instant(self, tick: Tick) -> Instant {
        let left: Duration = tick.since(self.tick());
        Instant::now() + left
    }
}
