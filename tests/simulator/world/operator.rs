//! The ensemble's operator: provides machines, changes the membership, and knows how much loss of
//! data the ensemble can be expected to survive.

use zoolet::model::{Member, Membership, Reconfig, Request, ServerId, Zxid};

use super::faults::Fault;
use super::{Id, MAX_SERVERS, MS, Server, Sim};
use crate::oracle::User;

#[derive(Default)]
pub(super) struct Operator {
    /// Each membership asked for, and the version that it would replace.
    requested: Vec<(Zxid, Membership)>,
    /// Each membership that it asked to replace, and its version.
    replaced: Vec<(Zxid, Membership)>,
}

/// A `server.N` line, for a reconfig request.
pub fn member_line(id: Id, is_observer: bool) -> String {
    format!("server.{id}={}", spec(id, is_observer))
}

fn spec(id: Id, is_observer: bool) -> String {
    format!("host{id}:2888:{}", if is_observer { "observer" } else { "participant" })
}

fn member(id: Id, is_observer: bool) -> Member {
    Member::parse(ServerId(id as u64), &spec(id, is_observer)).expect("a sound line")
}

impl Sim {
    fn founders(&self) -> Membership {
        let ids = 0..self.params.voters + self.params.observers;
        Membership::new(ids.map(|id| member(id, id >= self.params.voters)).collect())
    }

    pub(super) fn provide_founders(&mut self) {
        let founders = self.founders();
        for _ in founders.members() {
            let starts_at = self.rng.u64(..20 * MS);
            self.servers.push(Server::new(self.rng.u64(..), founders.clone(), false, starts_at));
        }
    }

    /// The committed membership.
    pub fn members(&self) -> Membership {
        let stored = &self.ledger.tree().members().configuration.members;
        if stored.members().is_empty() { self.founders() } else { stored.clone() }
    }

    fn members_with(&self, id: Id) -> Membership {
        let mut members = self.members().members().to_vec();
        if !members.iter().any(|member| member.id.0 == id as u64) {
            members.push(member(id, true));
        }
        Membership::new(members)
    }

    /// Starts an empty server with `join`, to be added by a reconfig.
    pub fn provide_server(&mut self) -> Id {
        let id = self.servers.len();
        let server = Server::new(self.rng.u64(..), self.members_with(id), true, self.now);
        self.servers.push(server);
        id
    }

    /// Settings older than a membership change are brought up to date before they would matter.
    pub(super) fn update_settings(&mut self, id: Id) {
        if self.ledger.tree().members().requested {
            (self.servers[id].configured, self.servers[id].joins) = (self.members_with(id), true);
        }
    }

    /// Whether each membership that is or may come into force would keep a majority of voters that
    /// hold the ensemble's data and have lost none of it, if `victim` forgot everything.
    pub(super) fn can_spare(&self, victim: Id) -> bool {
        let present = &self.ledger.tree().members().configuration;
        let requested = self.operator.requested.iter().filter(|(from, _)| *from == present.version);
        // Until its voters note on disk that a change is committed, a crash revives the former one.
        let has_noted = |id: &ServerId| {
            let server = &self.servers[id.0 as Id];
            server.storage.is_marked() && server.witness.durable.committed >= present.version
        };
        let former = self.operator.replaced.iter().rfind(|(version, _)| *version < present.version);
        let former = former.filter(|_| !present.members.voters().iter().all(has_noted));
        let mut memberships =
            requested.chain(former).map(|(_, members)| members).chain([&present.members]);
        memberships.all(|members| self.is_remembered_by_majority(members, Some(victim)))
    }

    fn is_remembered_by_majority(&self, members: &Membership, without: Option<Id>) -> bool {
        let voters = members.voters();
        let others = voters.iter().map(|id| id.0 as Id).filter(|&id| Some(id) != without);
        let remembers = |&id: &Id| self.servers[id].witness.remembers(&self.servers[id].disk);
        2 * others.filter(remembers).count() > voters.len()
    }

    /// Adds, removes, promotes, demotes or replaces one or two servers, the leader like any other.
    pub(super) fn reconfigure_by_chance(&mut self, client: usize, is_ready: bool) {
        let may_ask = is_ready && self.clients[client].user == User::Super;
        if !may_ask || !self.params.faults.contains(&Fault::Reconfigure) {
            return;
        }
        let mut members = self.members().members().to_vec();
        for _ in 0..self.rng.u8(1..=2) {
            let id = self.rng.usize(..self.servers.len());
            match members.iter().position(|member| member.id.0 == id as u64) {
                None => members.push(member(id, self.one_in(4))),
                Some(place) if self.rng.bool() => members[place].observer ^= true,
                Some(place) => drop(members.remove(place)),
            }
        }
        let members = Membership::new(members);
        let is_harmed = |server: &Server| server.witness.may_have_lost_data(&server.disk);
        if members.voters().is_empty() || self.servers.iter().any(is_harmed) {
            return;
        }
        let version = self.ledger.tree().members().configuration.version;
        let lines = members.members().iter().map(|m| member_line(m.id.0 as Id, m.observer));
        let change = Reconfig {
            members: Some(lines.collect::<Vec<_>>().join(",")),
            from_version: Some(version),
            ..Reconfig::default()
        };
        self.operator.replaced.push((version, self.members()));
        self.operator.requested.push((version, members));
        self.call(client, Request::Reconfig(Box::new(change)));
    }

    /// Starts a spare server, or has some client ask for a change.
    pub(super) fn operate(&mut self) {
        let most = MAX_SERVERS.min(self.params.voters + self.params.observers + 2);
        if self.servers.len() < most && self.ledger.last() > Zxid::ZERO {
            self.provide_server();
        } else if let Some(client) =
            self.clients.iter().position(|c| c.is_attached() && c.user == User::Super)
        {
            self.reconfigure_by_chance(client, true);
        }
    }
}
