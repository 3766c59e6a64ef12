//! The simulated world. Each server, disk and client has a time at which it is next due; a step
//! runs the earliest. All chance comes from one generator, so a seed replays exactly.

mod client;
mod corruption;
mod faults;
mod feeds;
mod network;
mod notice;
mod operator;
mod params;
mod run;
mod server;
mod storage;
mod workload;

use std::fmt;

use fastrand::Rng;

pub use self::client::{Call, Client};
use self::faults::Nemesis;
use self::network::Network;
pub use self::notice::{Answer, Outcome, Told};
use self::operator::Operator;
pub use self::operator::member_line;
pub use self::params::Params;
pub use self::server::{Crash, Server};
use crate::oracle::{Coverage, Ledger};

/// Microseconds since the run began.
pub type Time = u64;
pub const MS: Time = 1000;
pub const SECOND: Time = 1000 * MS;
pub const NEVER: Time = Time::MAX;

/// A server's id, which is also its place in [`Sim::servers`].
pub type Id = usize;
pub const MAX_SERVERS: usize = 10;

pub struct Sim {
    pub params: Params,
    pub rng: Rng,
    pub now: Time,
    pub servers: Vec<Server>,
    pub clients: Vec<Client>,
    pub calls: Vec<Call>,
    pub network: Network,
    pub ledger: Ledger,
    pub coverage: Coverage,
    /// Sums up all that has happened, to compare two runs.
    pub fingerprint: u64,
    pub is_tracing: bool,
    /// All is repaired, so that nothing is left to raise an alarm over.
    pub is_mended: bool,
    feeds_made: u64,
    nemesis: Nemesis,
    operator: Operator,
}

enum Actor {
    Engine(Id),
    Disk(Id),
    Client(usize),
    Nemesis,
}

impl Sim {
    /// The founders start when it first runs. It has no clients or faults yet.
    pub fn new(params: Params) -> Self {
        let mut sim = Self {
            rng: Rng::with_seed(!params.seed),
            now: 0,
            servers: Vec::new(),
            clients: Vec::new(),
            calls: Vec::new(),
            network: Network::default(),
            ledger: Ledger::default(),
            coverage: Coverage::default(),
            fingerprint: 0,
            is_tracing: std::env::var_os("SIM_TRACE").is_some(),
            is_mended: false,
            feeds_made: 0,
            nemesis: Nemesis::default(),
            operator: Operator::default(),
            params,
        };
        sim.provide_founders();
        sim
    }

    /// Runs whoever is due next. If that is after `limit`, the clock stops there and this is false.
    pub fn step(&mut self, limit: Time) -> bool {
        let mut next = (self.nemesis.due, Actor::Nemesis);
        let mut consider = |due, actor| {
            if due < next.0 {
                next = (due, actor);
            }
        };
        for (id, server) in self.servers.iter().enumerate() {
            consider(server.due.max(server.paused_until), Actor::Engine(id));
            let free = server.paused_until.max(server.stalled_until);
            consider(server.storage.due().max(free), Actor::Disk(id));
        }
        for (index, client) in self.clients.iter().enumerate() {
            consider(client.due, Actor::Client(index));
        }
        let (due, actor) = next;
        self.now = self.now.max(due.min(limit));
        if due > limit {
            return false;
        }
        match actor {
            Actor::Engine(id) => self.step_engine(id),
            Actor::Disk(id) => self.step_disk(id),
            Actor::Client(index) => self.step_client(index),
            Actor::Nemesis => self.strike(),
        }
        self.fingerprint = (self.fingerprint.rotate_left(7) ^ self.now ^ self.rng.get_seed())
            .wrapping_add(self.ledger.digest());
        true
    }

    pub fn run_for(&mut self, span: Time) {
        let limit = self.now + span;
        while self.step(limit) {}
    }

    /// Whether `is_reached` came true within `span`.
    pub fn reaches(&mut self, span: Time, mut is_reached: impl FnMut(&Self) -> bool) -> bool {
        let limit = self.now + span;
        while !is_reached(self) {
            if !self.step(limit) {
                return false;
            }
        }
        true
    }

    /// Usually about `typical`, and now and then many times that.
    fn delay(&mut self, typical: Time) -> Time {
        let is_slow = self.params.has_jitter && self.rng.u8(..32) == 0;
        1 + self.rng.u64(typical / 2..=if is_slow { 20 * typical } else { typical })
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn trace(&self, what: fmt::Arguments<'_>) {
        if self.is_tracing {
            println!("{:>10.3} ms  {what}", self.now as f64 / MS as f64);
        }
    }
}
