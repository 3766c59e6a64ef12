//! The leader's timers for sessions. They are not replicated: a new leader starts them all afresh.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use ahash::HashMap;

use super::probes::report_interval;
use crate::model::{SessionId, Tick};
use crate::tree::Tree;

pub(super) struct Expiry {
    deadlines: HashMap<SessionId, Tick>,
    /// Holds, for each session, an entry no later than its deadline. A keep-alive leaves it alone.
    queue: BinaryHeap<Reverse<(Tick, SessionId)>>,
}

impl Expiry {
    /// Every session gets its whole timeout.
    pub fn of(tree: &Tree, now: Tick) -> Self {
        let mut expiry = Self { deadlines: HashMap::default(), queue: BinaryHeap::new() };
        tree.sessions().for_each(|(id, record)| expiry.renew(id, record.timeout, now));
        expiry
    }

    pub fn renew(&mut self, session: SessionId, timeout: Duration, now: Tick) {
        let deadline = now + timeout + report_interval(timeout);
        // It never moves closer: a former connection may have been promised the longer one.
        let known = self.deadlines.entry(session).or_insert_with(|| {
            self.queue.push(Reverse((deadline, session)));
            deadline
        });
        *known = deadline.max(*known);
    }

    pub fn forget(&mut self, session: SessionId) {
        self.deadlines.remove(&session);
        if self.queue.len() > 2 * self.deadlines.len() + 64 {
            self.queue.retain(|Reverse((_, session))| self.deadlines.contains_key(session));
        }
    }

    pub fn deadline(&self) -> Tick {
        self.queue.peek().map_or(Tick::NEVER, |&Reverse((due, _))| due)
    }

    pub fn next_expired(&mut self, now: Tick) -> Option<SessionId> {
        while self.deadline() <= now {
            let Reverse((_, session)) = self.queue.pop()?;
            match self.deadlines.get(&session) {
                Some(&later) if later > now => self.queue.push(Reverse((later, session))),
                Some(_) => return Some(session),
                None => {}
            }
        }
        None
    }
}
