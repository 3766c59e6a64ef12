use std::time::{Duration, Instant, SystemTime};

use crate::model::{Now, Tick};

/// A server's time. Ticks start at 1, so that `Tick(0)` is always past.
#[derive(Clone, Copy)]
pub struct Clock(Instant);

impl Clock {
    pub(super) fn start() -> Self {
        Self(Instant::now())
    }

    #[inline]
    pub fn tick(self) -> Tick {
        Tick(1) + self.0.elapsed()
    }

    pub(super) fn now(self) -> Now {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Now { tick: self.tick(), wall: since_1970.as_millis() as i64 }
    }

    pub(super) fn instant(self, tick: Tick) -> Instant {
        self.0 + Duration::from_millis(tick.0.saturating_sub(1))
    }
}
