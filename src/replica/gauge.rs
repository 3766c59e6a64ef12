use crate::model::Zxid;

/// What a replica has done since it was opened.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub transactions: u64,
    /// Those whose digest was compared with the leader's prediction.
    pub digest_checks: u64,
    /// Passes over the whole tree that found its digest right, a snapshot's included.
    pub scrubs: u64,
    pub snapshots: u64,
    pub failed_snapshots: u64,
    /// With when it was written, in milliseconds since 1970.
    pub last_snapshot: Option<(Zxid, i64)>,
}

/// Sums up a series of measurements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gauge {
    pub last: u64,
    pub least: u64,
    pub greatest: u64,
    count: u64,
    total: u64,
}

impl Gauge {
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.add_many(value, 1);
    }

    #[inline]
    pub fn add_many(&mut self, value: u64, times: u64) {
        if times == 0 {
            return;
        }
        self.least = if self.count == 0 { value } else { self.least.min(value) };
        (self.last, self.greatest) = (value, self.greatest.max(value));
        (self.count, self.total) = (self.count + times, self.total + value * times);
    }

    pub fn mean(&self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }
}
