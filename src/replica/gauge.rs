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
        self.least = if self.count == 0 { value } else { self.least.min(value) };
        (self.last, self.greatest) = (value, self.greatest.max(value));
        (self.count, self.total) = (self.count + 1, self.total + value);
    }

    pub fn mean(&self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }
}
