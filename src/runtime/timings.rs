//! How long requests and syncs take. Requests that are read in one turn and answered in one turn
//! took the same time, so each costs an increment, and the clock is read only for the turn.

use std::time::Duration;

use crate::model::Tick;
use crate::replica::Gauge;
use crate::wire::opcode::*;

/// The upper bounds of a histogram's buckets, in microseconds. One more bucket takes the rest.
pub const BOUNDS: [u64; 18] = [
    25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000,
    1_000_000, 2_500_000, 5_000_000, 10_000_000,
];

#[derive(Clone, Copy, Default)]
pub struct Histogram {
    pub counts: [u64; BOUNDS.len() + 1],
    pub total_micros: u64,
}

impl Histogram {
    pub(super) fn add(&mut self, time: Duration, count: u64) {
        let micros = time.as_micros() as u64;
        self.counts[BOUNDS.partition_point(|&bound| bound < micros)] += count;
        self.total_micros += micros * count;
    }
}

/// A [`Tick`] in microseconds.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Moment(pub u64);

/// What a request is counted as.
#[derive(Clone, Copy)]
pub enum Kind {
    Read,
    Write,
    /// From a session in this process. Its reads seldom reach the engine.
    Local,
}

impl Kind {
    #[inline]
    pub(super) fn of(opcode: i32) -> Self {
        const WRITES: u64 = 1 << CREATE
            | 1 << CREATE2
            | 1 << CREATE_CONTAINER
            | 1 << CREATE_TTL
            | 1 << DELETE
            | 1 << SET_DATA
            | 1 << SET_ACL
            | 1 << CHECK
            | 1 << MULTI
            | 1 << RECONFIG
            | 1 << (CLOSE_SESSION & 63);
        // No other opcode has the low six bits of one of these.
        if WRITES.wrapping_shr(opcode as u32) & 1 == 1 { Self::Write } else { Self::Read }
    }
}

/// Consecutive answers to requests that were read in the same turn.
#[derive(Clone, Copy, Default)]
struct Streak {
    received: Moment,
    millis: u64,
    counts: [u64; 3],
}

#[derive(Default)]
pub(super) struct Timings {
    /// When this turn began.
    pub turn: Moment,
    /// By [`Kind`].
    pub latency: [Histogram; 3],
    current: Streak,
    earlier: Vec<Streak>,
}

impl Timings {
    /// Counts an answer. Gives the ticks since its request came.
    #[inline]
    pub fn note(&mut self, kind: Kind, received: Moment) -> u64 {
        if received != self.current.received {
            self.begin_streak(received);
        }
        self.current.counts[kind as usize] += 1;
        self.current.millis
    }

    #[cold]
    fn begin_streak(&mut self, received: Moment) {
        let millis = self.turn.tick().0 - received.tick().0;
        let next = Streak { received, millis, counts: [0; 3] };
        let ended = std::mem::replace(&mut self.current, next);
        if ended.received != Moment::default() {
            self.earlier.push(ended);
        }
    }

    /// Call once the turn's answers are written. `network` sums up the client port's.
    pub fn settle(&mut self, now: impl FnOnce() -> Moment, network: &mut Gauge) {
        if self.current.received == Moment::default() {
            return;
        }
        let (now, last) = (now(), std::mem::take(&mut self.current));
        for Streak { received, millis, counts } in self.earlier.drain(..).chain([last]) {
            let time = Duration::from_micros(now.0 - received.0);
            for (histogram, count) in self.latency.iter_mut().zip(counts).filter(|it| it.1 > 0) {
                histogram.add(time, count);
            }
            network.add_many(millis, counts[Kind::Read as usize] + counts[Kind::Write as usize]);
        }
    }
}

impl Moment {
    pub fn tick(self) -> Tick {
        Tick(self.0 / 1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_answer_is_timed_from_the_turn_that_read_its_request() {
        let (mut timings, mut gauge) = (Timings::default(), Gauge::default());
        timings.turn = Moment(9_000);
        for (opcode, received) in [(SET_DATA, 1_000), (GET_DATA, 9_000), (CLOSE_SESSION, 1_000)] {
            timings.note(Kind::of(opcode), Moment(received));
        }
        timings.note(Kind::of(FEED), Moment(9_000));
        timings.settle(|| Moment(9_050), &mut gauge);
        timings.settle(|| unreachable!("nothing was answered"), &mut gauge);
        let [reads, writes, local] = timings.latency;
        assert_eq!((reads.counts[1], reads.total_micros), (2, 100), "a bound is in its bucket");
        assert_eq!((writes.counts[8], writes.total_micros), (2, 16_100));
        assert_eq!((local.total_micros, gauge.least, gauge.greatest, gauge.mean()), (0, 0, 8, 4.0));
    }
}
