//! The course of one seed: a storm, then proof that the ensemble recovers and has lost nothing.

use zoolet::model::{Acl, CreateMode, Perms, Query, Read, Request, Write};
use zoolet::replica::Channel;
use zoolet::tree::{View, differences};

use super::{Crash, Id, MS, NEVER, SECOND, Sim, Time};
use crate::oracle::recompute_digest;

/// Once faults stop, each kind of progress must come within this time.
const PATIENCE: Time = 20 * SECOND;

impl Sim {
    pub fn run(&mut self) {
        self.trace(format_args!("{:#?}", self.params));
        self.start_workload();
        self.start_storm();
        self.run_for(self.params.storm);
        self.heal();
        if self.params.tuning.last_counter < u32::MAX || self.params.tuning.window_bytes < 1024 {
            // With such short epochs or narrow windows, the load may be more than a link can carry.
            self.stop_workload();
        }
        self.expect("every member to serve", Self::is_served_everywhere);
        self.prove_writable();
        self.wind_down();
        if self.params.corrupts {
            self.expect("every corruption to be caught or gone", Self::is_repaired);
        }
        if self.params.corrupts || self.one_in(2) {
            self.check_trees();
            self.restart_all();
        }
        self.check_trees();
    }

    pub fn is_repaired(&self) -> bool {
        self.member_ids().into_iter().all(|id| !self.servers[id].witness.is_faulty())
            && !self.ledger.is_disputed()
            && self.is_served_everywhere()
            && self.has_converged()
    }

    /// From here on, no member may raise an alarm.
    pub fn restart_all(&mut self) {
        self.is_mended = true;
        for id in 0..self.servers.len() {
            // Only a removed server can still be faulty, and its dispute would be a true alarm.
            let starts_at = if self.servers[id].witness.is_faulty() { NEVER } else { self.now };
            self.crash(id, Crash::PowerLoss, starts_at);
        }
        self.expect("every member to come back", Self::is_served_everywhere);
    }

    /// Invariant 11, by content, so that it holds with digests off too.
    pub fn check_trees(&mut self) {
        self.expect("every member to have the same state", Self::has_converged);
        let replay = View::of(self.ledger.tree());
        for (id, server) in self.servers.iter().enumerate() {
            let Some(replica) = server.replica().filter(|_| !server.witness.is_faulty()) else {
                continue;
            };
            let tree = &replica.shared().inspect().tree;
            recompute_digest(tree);
            if tree.zxid() == replay.zxid() {
                let found = differences(&View::of(tree), &replay);
                assert!(found.is_empty(), "invariant 11: the tree of {id} differs in {found:?}");
            }
        }
    }

    /// Invariant 13. Looking only now and then keeps a seed cheap.
    pub fn expect(&mut self, what: &str, is_reached: impl Fn(&Self) -> bool) {
        let limit = self.now + PATIENCE;
        while !is_reached(self) {
            assert!(self.now < limit, "invariant 13: waited in vain for {what}{}", self.describe());
            self.run_for(10 * MS);
        }
    }

    fn describe(&self) -> String {
        let statuses = self
            .servers
            .iter()
            .map(|server| (server.replica().and_then(|r| r.finding()), server.status()));
        let lines = statuses.enumerate().map(|(id, status)| format!("\n  {id}: {status:?}"));
        format!("; the voters are {:?}", self.members().voters()) + &lines.collect::<String>()
    }

    pub fn member_ids(&self) -> Vec<Id> {
        self.members().members().iter().map(|member| member.id.0 as Id).collect()
    }

    pub fn is_served_everywhere(&self) -> bool {
        self.member_ids().into_iter().all(|id| {
            let server = &self.servers[id];
            server.replica().is_some_and(|replica| replica.leader().is_some())
                && server.status().is_some_and(|status| !status.promises.forgetful)
        })
    }

    pub fn has_converged(&self) -> bool {
        self.member_ids().into_iter().all(|id| {
            let applied = self.servers[id].replica().map(|r| r.shared().inspect().tree.zxid());
            applied == Some(self.ledger.last())
        })
    }

    /// Damage that lay hidden may still cost a connection, so this tries more than once.
    fn prove_writable(&mut self) {
        let client = self.add_client(Channel::Embedded, self.params.session_timeout);
        let is_written = (0..5).any(|_| {
            let members = self.member_ids();
            let server = members[self.rng.usize(..members.len())];
            self.disconnect(client);
            self.connect(client, server);
            let (acl, mode) = ([Acl::anyone(Perms::ALL)].into(), CreateMode::EphemeralSequential);
            let create = Write::Create { path: "/proof".into(), data: None, acl, mode };
            let call = self.call(client, Request::Write(create));
            self.reaches(PATIENCE / 5, |sim| sim.calls[call].answer.is_some())
                && self.calls[call].answer.as_ref().is_some_and(|answer| answer.result.is_ok())
        });
        assert!(is_written, "invariant 13: no write commits{}", self.describe());
    }

    fn stop_workload(&mut self) {
        self.clients.iter_mut().for_each(|client| client.acts_at = NEVER);
    }

    /// Each reader gets room, and a member to read from.
    fn prove_feeds_converge(&mut self) {
        let (goal, limit) = (self.ledger.last(), self.now + PATIENCE);
        for client in &mut self.clients {
            (client.no_room_until, client.backed_up_until) = (0, 0);
        }
        loop {
            let mut behind: Vec<_> = (0..self.clients.len()).collect();
            behind.retain(|&index| !self.has_current_feeds(index, goal));
            if behind.is_empty() {
                return;
            }
            assert!(self.now < limit, "feed: clients {behind:?} stay behind{}", self.describe());
            let members = self.member_ids();
            for index in behind {
                let client = &self.clients[index];
                match client.connection.as_ref().filter(|c| members.contains(&c.server)) {
                    None => {
                        let server = members[self.rng.usize(..members.len())];
                        self.disconnect(index);
                        self.connect(index, server);
                    }
                    // The reply shows that nothing is owed up to its zxid.
                    Some(connection) if connection.is_attached && connection.pending.is_empty() => {
                        let ping = Read { path: "".into(), query: Query::Ping };
                        self.call(index, Request::Read(ping));
                    }
                    Some(_) => {}
                }
                self.schedule_client(index);
            }
            self.run_for(20 * MS);
        }
    }

    fn wind_down(&mut self) {
        self.stop_workload();
        self.prove_feeds_converge();
        let made = self.calls.len();
        // A server that was removed may never find the leader again.
        self.expect("every call to end", |sim| {
            let members = sim.member_ids();
            let connections = sim.clients.iter().filter_map(|client| client.connection.as_ref());
            let mut served = connections.filter(|connection| members.contains(&connection.server));
            served.all(|connection| connection.pending.iter().all(|&call| call >= made))
        });
        (0..self.clients.len()).for_each(|client| self.disconnect(client));
        if self.one_in(8) {
            // One at a time, since each rollover on the way starts every timeout afresh.
            let left = |sim: &Self| sim.ledger.tree().sessions().count();
            while let count @ 1.. = left(self) {
                self.expect("a session to expire", |sim| left(sim) < count);
            }
        }
    }
}
