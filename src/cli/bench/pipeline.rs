//! The load that keeps a fixed number of requests outstanding on every connection.
//!
//! One reading of the clock ends the requests that a read answers and begins those that replace
//! them. No time falls between the two, so throughput × mean latency = requests outstanding.

use std::collections::VecDeque;

use super::meter::{Meter, Time};
use super::pool::Pool;
use super::script::Script;
use crate::Outcome;

/// One connection's requests in flight.
struct Flight {
    script: Script,
    /// When each batch was sent and how much of it is unanswered, oldest first.
    batches: VecDeque<(Time, usize)>,
}

impl Flight {
    fn send(&mut self, requests: usize, now: Time, out: &mut Vec<u8>) {
        out.clear();
        (0..requests).for_each(|_| self.script.send(out));
        self.batches.push_back((now, requests));
    }

    fn settle(&mut self, mut answered: usize, now: Time, meter: &mut Meter) -> Outcome {
        while answered > 0
            && let Some((sent, unanswered)) = self.batches.front_mut()
        {
            let requests = answered.min(*unanswered);
            meter.record(*sent, now, requests)?;
            answered -= requests;
            *unanswered -= requests;
            if *unanswered == 0 {
                self.batches.pop_front();
            }
        }
        Ok(())
    }
}

/// Returns once the time is up and every request has been answered.
pub fn run(pool: &mut Pool, scripts: &[Script], outstanding: usize, meter: &mut Meter) -> Outcome {
    let (mut flights, mut ready, mut out) = (Vec::new(), Vec::new(), Vec::new());
    for (link, script) in scripts.iter().enumerate() {
        let mut flight = Flight { script: script.clone(), batches: VecDeque::new() };
        flight.send(outstanding, meter.read_clock(), &mut out);
        pool.send(link, &out)?;
        flights.push(flight);
    }
    let mut in_flight = scripts.len() * outstanding;
    while in_flight > 0 {
        pool.wait(&mut ready)?;
        for &link in &ready {
            let (flight, mut answered) = (&mut flights[link], 0);
            pool.receive(link, |frame| {
                answered += 1;
                flight.script.receive(frame)
            })?;
            if answered == 0 {
                continue;
            }
            let now = meter.read_clock();
            flight.settle(answered, now, meter)?;
            if meter.is_running() {
                flight.send(answered, now, &mut out);
                pool.send(link, &out)?;
            } else {
                in_flight -= answered;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use zoolet::model::{Reply, Request};

    use super::super::script::Step;
    use super::*;

    #[test]
    fn each_request_answered_in_the_window_is_timed_from_its_own_sending() {
        let step = Step::new("close", &Request::Close, &Reply::Done).unwrap();
        let mut flight = Flight { script: Script::new([step].into(), 0), batches: VecDeque::new() };
        let [warmup, measured] = [100, 400].map(Duration::from_nanos);
        let mut meter = Meter::start(warmup, measured, Default::default());
        flight.send(3, 0, &mut Vec::new());
        for (now, answered) in [(50, 1), (200, 1), (300, 3), (500, 3)] {
            flight.settle(answered, now, &mut meter).unwrap();
            flight.send(answered, now, &mut Vec::new());
        }
        let latencies = meter.finish().unwrap();
        let recorded = latencies.iter_recorded().map(|each| each.value_iterated_to());
        assert_eq!((recorded.collect::<Vec<_>>(), latencies.len()), (vec![100, 200, 250, 300], 4));
    }
}
