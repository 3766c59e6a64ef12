//! What has happened to a server since it was opened: its elections, failures and repairs.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::runtime::ServerEvent;

/// Of changes of role, and apart from those, of all else: elections must not crowd out a repair.
const KEPT: usize = 32;

pub(super) type Entries = VecDeque<(SystemTime, ServerEvent)>;

#[derive(Default)]
pub(crate) struct Chronicle(Mutex<Annals>);

#[derive(Clone)]
pub(super) struct Annals {
    /// Each oldest first.
    pub roles: Entries,
    pub incidents: Entries,
    /// How often it has begun to serve under a leader.
    pub elections: u64,
    pub failures: u64,
    past_outages: Duration,
    not_serving_since: Option<Instant>,
}

impl Default for Annals {
    fn default() -> Self {
        Self {
            roles: Entries::new(),
            incidents: Entries::new(),
            elections: 0,
            failures: 0,
            past_outages: Duration::ZERO,
            not_serving_since: Some(Instant::now()),
        }
    }
}

impl Annals {
    pub fn time_not_serving(&self) -> Duration {
        self.past_outages + self.not_serving_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Chronicle {
    pub fn note(&self, event: &ServerEvent) {
        let annals = &mut *self.0.lock();
        let entries = match event {
            ServerEvent::RoleChanged { role, leader } => {
                let before = annals.roles.back().and_then(|(_, event)| match event {
                    ServerEvent::RoleChanged { leader, .. } => *leader,
                    _ => None,
                });
                annals.elections += u64::from(leader.is_some() && *leader != before);
                annals.past_outages = annals.time_not_serving();
                annals.not_serving_since = (!role.is_serving()).then(Instant::now);
                &mut annals.roles
            }
            ServerEvent::Failed(_) | ServerEvent::GaveUp(_) => {
                annals.failures += 1;
                &mut annals.incidents
            }
            ServerEvent::Diverged { .. } | ServerEvent::Repaired { .. } => &mut annals.incidents,
        };
        if entries.len() == KEPT {
            entries.pop_front();
        }
        entries.push_back((SystemTime::now(), event.clone()));
    }

    pub(super) fn read(&self) -> Annals {
        self.0.lock().clone()
    }
}
