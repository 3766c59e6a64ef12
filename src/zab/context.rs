//! What outlives a role: the promises, the log, the peers, and the queues to the outside.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::log::Log;
use super::quorum::{Configurations, majority_value};
use super::{
    Configuration, DiskOp, Event, MembershipOf, Message, Options, Output, Promises, ReadId, Stance,
    Status, Stored, Tuning, WriteId,
};
use crate::model::{Batch, Membership, ServerId, Tick, Zxid};

/// A disk that finishes nothing for this many election timeouts is stalled.
const STALL_TIMEOUTS: u32 = 5;
/// Patience with discovery and sync doubles after each failure, at most this often.
const MAX_BACKOFF: u32 = 5;

/// A server that this one has a link to.
pub(super) struct Peer {
    pub status: Option<Status>,
    pub last_heard: Tick,
    reported_foreign: bool,
}

impl Peer {
    pub fn new(now: Tick) -> Self {
        Self { status: None, last_heard: now, reported_foreign: false }
    }
}

pub(super) struct Context {
    pub id: ServerId,
    pub tuning: Tuning,
    pub now: Tick,
    pub started: Tick,
    /// Until then it leaves the lead to others.
    pub stands_back_until: Tick,
    pub log: Log,
    pub configurations: Configurations,
    pub peers: BTreeMap<ServerId, Peer>,
    pub outputs: Vec<Output>,
    pub events: VecDeque<Event>,
    founders: Membership,
    /// As last sent to the disk. Whoever relies on one waits for its [`WriteId`].
    promises: Promises,
    /// The write that ended its forgetfulness. Nobody may count on it before that is durable.
    reinstatement: WriteId,
    needs_sync: bool,
    backoff: u32,
    reads: u64,
    random: ChaCha8Rng,
}

impl Context {
    pub fn new(
        options: Options,
        stored: Stored,
        committed: Configuration,
        membership_of: MembershipOf,
        seed: u64,
        now: Tick,
    ) -> Self {
        let mut configurations = Configurations::new(committed, membership_of);
        stored.uncommitted.iter().for_each(|batch| configurations.append(batch));
        let mut context = Self {
            id: options.id,
            tuning: options.tuning,
            now,
            started: now,
            stands_back_until: now,
            log: Log::new(stored.history, stored.snapshot, stored.committed, stored.uncommitted),
            configurations,
            peers: BTreeMap::new(),
            outputs: Vec::new(),
            events: VecDeque::new(),
            founders: options.founders,
            promises: stored.promises,
            reinstatement: WriteId::default(),
            needs_sync: false,
            backoff: 0,
            reads: 0,
            random: ChaCha8Rng::seed_from_u64(seed),
        };
        // Even if damage took the promises, the records show an epoch that was accepted.
        let logged = context.log.last().epoch();
        if context.promises.forgetful && context.promises.accepted_epoch < logged {
            context.promise(|promises| promises.accepted_epoch = logged);
        }
        if options.join && context.log.last() == Zxid::ZERO {
            context.promise(|promises| promises.forgetful = true);
        }
        context
    }

    pub fn random(&mut self) -> u64 {
        self.random.next_u64()
    }

    pub fn promises(&self) -> Promises {
        self.promises
    }

    pub fn status(&self, stance: Stance, could_lead: bool) -> Status {
        let (last, committed) = (self.log.last(), self.log.committed());
        Status {
            stance,
            promises: Promises { forgetful: self.is_forgetful(), ..self.promises },
            last,
            committed,
            could_lead,
            stalled: self.is_stalled(),
        }
    }

    /// This server's status, for comparing histories.
    pub fn own_status(&self) -> Status {
        self.status(Stance::Looking, false)
    }

    fn is_forgetful(&self) -> bool {
        self.promises.forgetful || !self.log.is_durable(self.reinstatement)
    }

    pub fn reinstate(&mut self) {
        if self.promises.forgetful {
            self.reinstatement = self.promise(|promises| promises.forgetful = false);
        }
    }

    pub fn is_bound(&self) -> bool {
        self.own_status().is_bound()
    }

    pub fn is_stalled(&self) -> bool {
        self.log.disk_wait(self.now) > self.tuning.election_timeout * STALL_TIMEOUTS
    }

    /// Whether discovery or sync, which last moved at `progress`, should be given up.
    pub fn has_lost_patience(&mut self, progress: Tick) -> bool {
        let patience: Duration = self.tuning.election_timeout * (2 << self.backoff);
        let lost = self.now.since(progress) > patience;
        self.backoff = MAX_BACKOFF.min(self.backoff + u32::from(lost));
        lost
    }

    pub fn reset_patience(&mut self) {
        self.backoff = 0;
    }

    // Quorums.

    /// Each of these must give a majority. There is always at least one.
    pub fn memberships(&self) -> impl Iterator<Item = &Membership> {
        let mut stored = self.configurations.in_force(self.promises.ensemble);
        [stored.next().unwrap_or(&self.founders)].into_iter().chain(stored)
    }

    pub fn is_voter(&self) -> bool {
        self.memberships().any(|members| {
            members.members().is_empty() || members.get(self.id).is_some_and(|own| !own.observer)
        })
    }

    /// Whether `server` vouches for all that it ever acknowledged.
    pub fn counts(&self, server: ServerId) -> bool {
        match server == self.id {
            true => !self.is_forgetful(),
            false => self.peer_status(server).is_some_and(|status| !status.promises.forgetful),
        }
    }

    /// The greatest value that a quorum has reached.
    pub fn quorum_value<T: Ord + Copy + Default>(&self, value_of: impl Fn(ServerId) -> T) -> T {
        let counted = |server| if self.counts(server) { value_of(server) } else { T::default() };
        let values = self.memberships().map(|members| majority_value(members, self.id, counted));
        values.min().unwrap_or_default()
    }

    /// Whether this server and the peers that satisfy `agrees` are a quorum.
    pub fn has_quorum(&self, agrees: impl Fn(ServerId) -> bool) -> bool {
        self.quorum_value(|server| server == self.id || agrees(server))
    }

    // Peers.

    pub fn peer_status(&self, peer: ServerId) -> Option<&Status> {
        self.peers.get(&peer)?.status.as_ref()
    }

    pub fn peer_statuses(&self) -> impl Iterator<Item = (ServerId, &Status)> {
        self.peers.iter().filter_map(|(&id, peer)| Some((id, peer.status.as_ref()?)))
    }

    pub fn note_status(&mut self, from: ServerId, status: Status) {
        let (id, own) = (self.id, self.own_status());
        let Some(peer) = self.peers.get_mut(&from) else { return };
        peer.status = Some(status);
        let is_foreign = !own.may_follow(&status) && !status.may_follow(&own);
        if is_foreign && !std::mem::replace(&mut peer.reported_foreign, true) {
            tracing::error!(
                %id,
                "server {from} holds the data of another ensemble, so neither will follow the \
                 other; check the member list, or empty the directory whose data is not wanted"
            );
        }
        // An empty directory beside a founded ensemble may be one that was wiped.
        let joined = own.promises.ensemble == status.promises.ensemble;
        if status.is_bound() && own.last == Zxid::ZERO && !joined && !own.promises.forgetful {
            tracing::info!(%id, "empty beside a running ensemble: no vote until caught up");
            self.promise(|promises| promises.forgetful = true);
        }
        // The operator has given up whatever an empty server may have forgotten.
        let is_alone_with_seed =
            status.is_seed() && !self.peer_statuses().any(|(_, peer)| peer.is_bound());
        if is_alone_with_seed && own.last == Zxid::ZERO && own.promises.forgetful {
            tracing::info!(%id, "founding a new ensemble with the data of server {from}");
            self.promise(|promises| (promises.forgetful, promises.ensemble) = (false, None));
        }
    }

    /// Why there may be no leader, for the log.
    pub fn describe_voters(&self) -> String {
        let voters = self.memberships().next().map(Membership::voters).unwrap_or_default();
        let is_linked = |&&id: &&ServerId| id == self.id || self.peer_status(id).is_some();
        let (linked, out_of_reach): (Vec<ServerId>, Vec<_>) = voters.iter().partition(is_linked);
        let forgetful: Vec<_> =
            linked.into_iter().filter(|&id| !self.counts(id)).map(|id| id.0).collect();
        let (count, out_of_reach) =
            (voters.len(), out_of_reach.iter().map(|id| id.0).collect::<Vec<_>>());
        let troubles = [
            (&out_of_reach, "are out of reach"),
            (&forgetful, "have no vote, being new or having lost data"),
        ];
        let troubles = troubles.into_iter().filter(|(ids, _)| !ids.is_empty());
        let troubles: Vec<_> = troubles.map(|(ids, what)| format!("{ids:?} {what}")).collect();
        let troubles =
            if troubles.is_empty() { "all are in reach".into() } else { troubles.join(" and ") };
        let text = format!("of {count} voters, {troubles}");
        if 2 * forgetful.len() >= count {
            text + "; if a majority's data is gone, see `zoolet recover --help`"
        } else {
            text
        }
    }

    /// What any server knows to be committed is so. Without this, a server that missed the commit
    /// of a membership change would wait for members that have since been retired.
    pub fn adopt_peer_commits(&mut self) {
        let ours = |status: &&Status| status.promises.ensemble == self.promises.ensemble;
        let known =
            self.peer_statuses().map(|(_, status)| status).filter(ours).map(|s| s.committed);
        let known = known.chain(self.configurations.proven());
        if let Some(zxid) = known.filter(|&zxid| self.log.history().contains(zxid)).max()
            && self.is_bound()
        {
            self.commit(zxid);
        }
    }

    pub fn send(&mut self, to: ServerId, message: Message) {
        self.outputs.push(Output::Send { to, message });
    }

    pub fn disconnect(&mut self, peer: ServerId) {
        if self.peers.remove(&peer).is_some() {
            self.outputs.push(Output::Disconnect(peer));
        }
    }

    pub fn reject(&mut self, peer: ServerId, what: &'static str) {
        self.events.push_back(Event::Violation { peer, what });
        self.disconnect(peer);
    }

    pub fn next_silence(&self) -> Tick {
        let earliest = self.peers.values().map(|peer| peer.last_heard).min();
        earliest.map_or(Tick::NEVER, |heard| heard + self.tuning.election_timeout)
    }

    pub fn drop_silent_peers(&mut self) {
        let (now, timeout) = (self.now, self.tuning.election_timeout);
        while let Some((&silent, _)) =
            self.peers.iter().find(|(_, p)| now >= p.last_heard + timeout)
        {
            tracing::warn!(id = %self.id, "server {silent} has been silent for {timeout:?}");
            self.disconnect(silent);
        }
    }

    // The disk.

    /// Queues `op`. It is durable when the returned write is.
    pub fn write(&mut self, op: DiskOp) -> WriteId {
        self.outputs.push(Output::Disk(op));
        self.barrier()
    }

    /// A write that is durable once all earlier ones are.
    pub fn barrier(&mut self) -> WriteId {
        self.needs_sync = true;
        self.log.next_sync()
    }

    pub fn request_sync(&mut self) {
        if std::mem::take(&mut self.needs_sync) {
            let write = self.log.begin_sync(self.now);
            self.outputs.push(Output::Disk(DiskOp::Sync(write)));
        }
    }

    pub fn read(&mut self, op: impl FnOnce(ReadId) -> DiskOp) -> ReadId {
        self.reads += 1;
        self.outputs.push(Output::Disk(op(ReadId(self.reads))));
        ReadId(self.reads)
    }

    pub fn promise(&mut self, change: impl FnOnce(&mut Promises)) -> WriteId {
        let before = self.promises;
        change(&mut self.promises);
        if self.promises == before {
            self.barrier()
        } else {
            self.write(DiskOp::Promise(self.promises))
        }
    }

    pub fn append(&mut self, batch: Batch) {
        self.configurations.append(&batch);
        self.log.append(batch.clone());
        self.write(DiskOp::Append(batch));
    }

    pub fn truncate(&mut self, last: Zxid) {
        self.configurations.truncate(last);
        self.log.truncate(last);
        self.write(DiskOp::Truncate(last));
    }

    pub fn commit(&mut self, through: Zxid) {
        if through > self.log.committed() {
            let was_changing = self.configurations.is_changing();
            self.configurations.commit(through);
            self.log.commit(through);
            self.outputs.push(Output::Disk(DiskOp::Commit(through)));
            // Until this is on disk, a restart needs the former members, who may now be retired.
            if was_changing && !self.configurations.is_changing() {
                self.write(DiskOp::StoreCommit);
            }
        }
    }
}
