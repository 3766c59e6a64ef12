//! One server as a state machine: ZAB, the tree, digests and watches joined together.
//!
//! It has no I/O, clock or thread. In each turn the driver calls [`Replica::set_time`], hands over
//! whatever has arrived, calls [`Replica::advance_protocol`], carries out [`Replica::outputs`] in
//! order, and calls [`Replica::apply`].

mod backup;
mod client;
mod commit;
mod court;
mod expiry;
mod feed;
mod forward;
mod front;
mod gauge;
mod integrity;
mod ledger;
mod probes;
mod proposer;
mod reconfig;
mod reseed;
mod shared;
mod sink;
mod storage;
pub mod verify;

use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

pub use self::backup::{BACKUP_BLOCK_BYTES, check_backup, disown, load_backup, state_at};
pub use self::client::Channel;
use self::court::Report;
use self::front::Front;
pub use self::gauge::{Gauge, Tally};
pub use self::integrity::Incident;
use self::integrity::{DOUBT_PROBE, Integrity};
pub use self::ledger::{Cause, Finding, Ledger};
use self::proposer::Proposer;
pub use self::reconfig::members_after;
pub use self::reseed::{reseed, write_seed};
pub use self::shared::{Reader, Shared, State};
pub use self::sink::{Departure, Grant, Sink};
pub use self::storage::{
    NoSnapshot, OnDamage, Recovered, recover, recover_with_history, write_snapshot,
};
use crate::model::{
    Connect, Credentials, DigestMode, DigestSettings, Error, ErrorCode, Now, Request, ServerId,
    SessionId, Tick, Transaction, Zxid,
};
use crate::tree::{Loader, Tree, View};
use crate::watch::{ClientId, History};
use crate::zab::{self, DiskEvent, Event, Message, Output, Service, Stored, Zab};

/// What a record costs to replay beyond its bytes, in bytes, when deciding on a snapshot.
const RECORD_WEIGHT: usize = 64;

#[derive(Clone, Debug)]
pub struct Options {
    pub zab: zab::Options,
    pub min_session_timeout: Duration,
    pub max_session_timeout: Duration,
    pub max_watches_per_client: usize,
    /// The least growth of the journal between snapshots; a larger tree waits for its own size.
    pub snapshot_after_bytes: u64,
    pub reap_interval: Duration,
    pub super_digest: Option<String>,
    /// As configured here. The ensemble takes them on once a majority of the voters has them.
    pub digest: DigestSettings,
    pub scrub_interval: Option<Duration>,
}

/// `T` is whatever the driver needs to answer a request; see [`Sink`].
pub struct Replica<T> {
    options: Options,
    now: Now,
    random: ChaCha20Rng,
    zab: Zab,
    shared: Arc<Shared>,
    front: Front<T>,
    service: Option<Service>,
    ledger: Ledger,
    integrity: Integrity,
    /// Whether the tree may be shown, and `service` if so, as the clients were last told.
    is_trusted: bool,
    serving: Option<Service>,
    proposer: Option<Proposer>,
    loader: Option<Loader>,
    /// Since the last snapshot was started.
    journal_growth: u64,
    /// One view at a time is with the driver, for a snapshot or a scrub.
    has_view_out: bool,
    failure: Option<Error>,
    violations: u64,
    tally: Tally,
    enforces_quotas: bool,
}

impl<T> Replica<T> {
    /// `seed` must be unguessable: session passwords come from it.
    pub fn new(options: Options, recovered: Recovered, seed: [u8; 32], now: Now) -> Self {
        let mut random = ChaCha20Rng::from_seed(seed);
        let mut front_seed = [0; 32];
        random.fill_bytes(&mut front_seed);
        let committed = recovered.stored.committed;
        let mut replica = Self {
            zab: start_zab(&options, recovered.stored, &recovered.tree, &mut random, now),
            shared: Arc::new(Shared::new(
                recovered.tree,
                recovered.history,
                options.max_watches_per_client,
            )),
            front: Front::new(&options, front_seed, now.tick),
            service: None,
            ledger: Ledger::default(),
            integrity: Integrity::default(),
            is_trusted: true,
            serving: None,
            proposer: None,
            loader: None,
            journal_growth: recovered.journal_growth,
            has_view_out: false,
            failure: None,
            violations: 0,
            tally: Tally::default(),
            enforces_quotas: false,
            options,
            now,
            random,
        };
        replica.take_ledger(recovered.ledger, committed);
        replica
    }

    /// Whether, as leader, it refuses writes beyond a quota's hard limit. By default it does not.
    pub fn enforcing_quotas(self, enforces_quotas: bool) -> Self {
        Self { enforces_quotas, ..self }
    }

    pub fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    /// For its status and membership.
    pub fn zab(&self) -> &Zab {
        &self.zab
    }

    /// The leader, while this server is in step with one and fit to serve.
    pub fn leader(&self) -> Option<ServerId> {
        self.serving.map(|service| service.leader)
    }

    /// How often a peer has sent what the protocol rules out.
    pub fn violations(&self) -> u64 {
        self.violations
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    pub fn set_time(&mut self, now: Now) {
        self.now = now;
        self.front.now = now.tick;
        self.zab.set_time(now.tick);
    }

    /// When the next turn is due, if nothing arrives before.
    pub fn deadline(&self) -> Tick {
        if self.failure.is_some() {
            return self.front.deadline();
        }
        let proposer = self.proposer.as_ref().filter(|_| self.zab.proposal_room().is_some());
        let to_propose = proposer.map_or(Tick::NEVER, |proposer| {
            proposer.deadline(&self.shared.inspect().tree, &self.zab, self.is_trusted)
        });
        let to_send =
            if self.serving.is_some() && self.front.has_unsent() { Tick(0) } else { Tick::NEVER };
        self.zab
            .deadline()
            .min(self.front.deadline())
            .min(to_propose)
            .min(to_send)
            .min(self.integrity_deadline())
    }

    // Failure.

    /// Why this replica has stopped. The driver must then close every link, drop all disk work and
    /// hand over nothing from either, until it has recovered from disk for [`Replica::restart`].
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// Stops answering, as after a failed write: what is in memory no longer matches the disk.
    pub fn fail(&mut self, error: Error, sink: &mut impl Sink<T>) {
        if self.failure.is_some() {
            return;
        }
        tracing::error!(id = %self.options.zab.id, "stopped serving: {error}");
        self.failure = Some(error);
        (self.service, self.proposer, self.loader) = (None, None, None);
        self.follow_ledger(sink);
    }

    /// Carries on after a failure. Embedded sessions attach again, if they have not expired.
    pub fn restart(&mut self, recovered: Recovered) {
        let committed = recovered.stored.committed;
        self.zab =
            start_zab(&self.options, recovered.stored, &recovered.tree, &mut self.random, self.now);
        (self.journal_growth, self.has_view_out, self.failure) =
            (recovered.journal_growth, false, None);
        self.replace_tree(recovered.tree, recovered.history);
        self.take_ledger(recovered.ledger, committed);
    }

    /// `ledger` goes with a tree that has not been shown yet, made from the disk up to `through`.
    fn take_ledger(&mut self, mut ledger: Ledger, through: Zxid) {
        ledger.doubt_for_lack_of_verdict();
        self.is_trusted = ledger.doubt.is_none();
        self.shared.write().withdrawn = !self.is_trusted;
        self.ledger = ledger;
        self.integrity.note_rebuilt(through, self.now.tick);
    }

    fn replace_tree(&mut self, tree: Tree, history: History) {
        let mut state = self.shared.write();
        let former = (replace(&mut state.tree, tree), replace(&mut state.history, history));
        drop(state);
        // Freeing a large tree is no reason to hold the lock.
        drop(former);
    }

    // Peers and the disk.

    /// Carry out all outputs first: none meant for a former link may go out on this one.
    pub fn handle_link_opened(&mut self, peer: ServerId, sink: &mut impl Sink<T>) {
        self.zab.handle_link_opened(peer);
        self.take_events(sink);
    }

    pub fn handle_link_closed(&mut self, peer: ServerId, sink: &mut impl Sink<T>) {
        self.zab.handle_link_closed(peer);
        self.take_events(sink);
    }

    /// Part of a message has arrived.
    pub fn handle_traffic(&mut self, from: ServerId) {
        self.zab.handle_traffic(from);
    }

    pub fn handle_message(&mut self, from: ServerId, message: Message, sink: &mut impl Sink<T>) {
        self.zab.handle_message(from, message);
        self.take_events(sink);
    }

    pub fn handle_disk(&mut self, event: DiskEvent) {
        self.zab.handle_disk(event);
    }

    /// Nothing comes out of a replica that has failed.
    pub fn outputs(&mut self) -> impl Iterator<Item = Output> {
        let is_working = self.failure.is_none();
        self.zab.outputs().filter(move |_| is_working)
    }

    /// A view for [`write_snapshot`], when one is due. Report back to [`Replica::handle_snapshot`].
    pub fn next_snapshot(&mut self) -> Option<View> {
        // A snapshot cannot say that a trial is under way.
        if self.has_view_out
            || self.ledger.trial.is_some()
            || self.journal_growth < self.options.snapshot_after_bytes
        {
            return None;
        }
        let size = self.shared.read()?.tree.size();
        if self.journal_growth < size as u64 {
            return None;
        }
        // A head start by chance keeps the servers from all writing snapshots at the same time.
        self.journal_growth = self.random.next_u64() % (self.options.snapshot_after_bytes / 4 + 1);
        Some(self.take_view())
    }

    pub fn handle_snapshot(&mut self, written: Result<Zxid, NoSnapshot>, sink: &mut impl Sink<T>) {
        self.has_view_out = false;
        match written {
            Ok(zxid) => {
                self.tally.snapshots += 1;
                self.tally.last_snapshot = Some((zxid, self.now.wall));
                self.handle_scrub(Ok(()), sink);
                self.zab.publish_snapshot(zxid);
            }
            // The journal still holds everything, so only the purge is put off.
            Err(NoSnapshot::Failed(error)) => {
                self.tally.failed_snapshots += 1;
                tracing::error!("no snapshot: {error}");
            }
            Err(NoSnapshot::WrongDigest(error)) => self.handle_scrub(Err(error), sink),
        }
    }

    // Clients.

    /// Answered by [`Sink::attached`] or [`Sink::departed`].
    pub fn connect(
        &mut self,
        client: ClientId,
        channel: Channel,
        connect: Connect,
        credentials: Credentials,
    ) {
        self.front.connect(client, channel, connect, credentials, &self.shared.inspect());
    }

    /// The client has gone, without closing its session.
    pub fn disconnect(&mut self, client: ClientId) {
        self.front.forget(client, &self.shared.inspect());
    }

    /// For adding an identity that the client has proved to the driver.
    pub fn credentials_mut(&mut self, client: ClientId) -> Option<&mut Credentials> {
        self.front.clients.get_mut(&client).map(|client| &mut client.credentials)
    }

    /// Whether the client is attached and within its limits.
    #[inline]
    pub fn accepts(&self, client: ClientId) -> bool {
        self.front.accepts(client)
    }

    /// Call only if [`Replica::accepts`] says so.
    #[inline]
    pub fn submit(
        &mut self,
        client: ClientId,
        tag: T,
        request: Request<'_>,
        sink: &mut impl Sink<T>,
    ) {
        self.front.submit(client, tag, request, &self.shared, sink);
    }

    /// How many requests await an answer.
    pub fn outstanding(&self) -> usize {
        self.front.clients.values().map(|client| client.queue.len()).sum()
    }

    pub fn outstanding_of(&self, client: ClientId) -> usize {
        self.front.clients.get(&client).map_or(0, |client| client.queue.len())
    }

    pub fn session_of(&self, client: ClientId) -> Option<SessionId> {
        self.front.clients.get(&client).map(|client| client.connect.session)
    }

    /// On the leader: since when it leads, and the sizes of its proposals.
    pub fn leadership(&self) -> Option<(Tick, Gauge)> {
        self.proposer.as_ref().map(|proposer| (proposer.since, proposer.sizes))
    }

    pub fn reset_proposal_sizes(&mut self) {
        self.proposer.iter_mut().for_each(|proposer| proposer.sizes = Gauge::default());
    }

    // The turn.

    /// Acts on what has arrived and on the time: all that produces outputs.
    pub fn advance_protocol(&mut self, sink: &mut impl Sink<T>) {
        self.front.run_timers(&self.shared, sink);
        if self.failure.is_some() {
            return;
        }
        self.pursue_doubts(sink);
        if self.serving.is_some() {
            self.front.send(&mut self.zab);
        }
        self.take_events(sink);
        if let Some(proposer) = &mut self.proposer {
            proposer.propose(&self.shared.inspect().tree, &mut self.zab, self.is_trusted, self.now);
        }
        self.zab.advance();
        self.take_events(sink);
    }

    /// Applies what is committed, and answers whoever was waiting for it.
    pub fn apply(&mut self, sink: &mut impl Sink<T>) {
        self.apply_committed(sink);
        if let Some(state) = self.shared.read() {
            self.front.finish_probes(&state, sink);
        }
    }

    fn apply_committed(&mut self, sink: &mut impl Sink<T>) {
        while self.failure.is_none()
            && let Some(batch) = self.zab.next_committed()
        {
            let mut state = self.shared.write();
            // Should applying fail or panic, no reader sees what it left.
            state.withdrawn = true;
            let last_verdict = self.ledger.last_verdict;
            let applied = batch.iter().try_for_each(|(zxid, payload)| {
                self.journal_growth += (payload.len() + RECORD_WEIGHT) as u64;
                let is_trusted = commit::commit(
                    &mut state,
                    &mut self.ledger,
                    &mut self.front,
                    zxid,
                    payload,
                    sink,
                )?;
                if !is_trusted && std::mem::take(&mut self.is_trusted) {
                    self.front.on_state_replaced(&state, sink);
                }
                Ok(())
            });
            state.withdrawn = applied.is_err() || !self.is_trusted;
            let count = batch.last().0 - batch.first().0 + 1;
            self.tally.transactions += count;
            if state.tree.digest_settings().mode == DigestMode::Realtime {
                self.tally.digest_checks += count;
            }
            self.proposer
                .iter_mut()
                .for_each(|proposer| proposer.note_applied(&state.tree, self.now.tick));
            if self.ledger.last_verdict != last_verdict {
                // Whoever was outvoted should get the agreed state, not the history that misled it.
                self.journal_growth =
                    self.options.snapshot_after_bytes.max(state.tree.size() as u64);
            }
            drop(state);
            applied.unwrap_or_else(|error| self.fail(error, sink));
            self.follow_ledger(sink);
        }
    }

    fn take_events(&mut self, sink: &mut impl Sink<T>) {
        self.follow_service(sink);
        while self.failure.is_none()
            && let Some(event) = self.zab.next_event()
        {
            match (event, &mut self.proposer) {
                (Event::Forwarded(requests), Some(proposer)) => proposer.receive(requests),
                (Event::Note(note), Some(proposer)) => proposer.keep_alive(&note, self.now.tick),
                (Event::RecordWanted, Some(proposer)) => proposer.propose_any_record(),
                (Event::Reported { from, report }, Some(proposer)) => match Report::decode(&report)
                {
                    Ok(report) => proposer.hear(from, report),
                    Err(error) => tracing::error!("dropped a report from server {from}: {error}"),
                },
                (
                    Event::Forwarded(_)
                    | Event::Note(_)
                    | Event::Reported { .. }
                    | Event::RecordWanted,
                    None,
                ) => {}
                (Event::Confirmed { probe: DOUBT_PROBE, zxid }, _) => {
                    self.integrity.note_confirmed(zxid)
                }
                (Event::Confirmed { probe, zxid }, _) => self.front.probes.confirm(probe, zxid),
                (Event::SnapshotBegins(zxid), _) => self.loader = Some(Loader::new(zxid)),
                (Event::SnapshotBlock { block, last }, _) => self.load_block(&block, last, sink),
                (Event::Violation { peer, what }, _) => {
                    self.violations += 1;
                    tracing::error!(id = %self.options.zab.id, "dropped the link to server {peer}, which sent {what}");
                }
                (Event::HistoryConflict { leader, committed }, _) => {
                    let message = format!(
                        "the leader, server {leader}, lacks transactions up to {committed} that were \
                         committed here; this server keeps them and will not follow it"
                    );
                    self.fail(Error::new(ErrorCode::DataInconsistency, message), sink);
                }
            }
        }
    }

    fn follow_service(&mut self, sink: &mut impl Sink<T>) {
        let service = self.zab.service();
        if service == self.service || self.failure.is_some() {
            return;
        }
        // What is already committed is answered first, and so is not sent to the next leader.
        self.apply_committed(sink);
        if self.failure.is_some() {
            return;
        }
        self.service = service;
        self.integrity.note_new_leader();
        self.follow_ledger(sink);
        let leads = service.is_some_and(|service| service.leader == self.options.zab.id);
        self.proposer = leads.then(|| {
            Proposer::new(
                &self.shared.inspect().tree,
                &self.ledger,
                &self.options,
                self.zab.is_founded(),
                self.enforces_quotas,
                self.now.tick,
            )
        });
        if service.is_some() {
            self.loader = None;
        }
    }

    fn load_block(&mut self, block: &[u8], last: bool, sink: &mut impl Sink<T>) {
        let Some(mut loader) = self.loader.take() else { return };
        let loaded = loader.feed(block).and_then(|()| {
            if !last {
                self.loader = Some(loader);
                return Ok(None);
            }
            loader.finish().map(Some)
        });
        match loaded {
            Ok(None) => {}
            Ok(Some(tree)) => {
                self.zab.install_snapshot(tree.members().configuration.clone());
                self.journal_growth = 0;
                // Clients go first: none may read the new tree as if it had missed nothing.
                self.shared.write().withdrawn = true;
                self.front.on_state_replaced(&self.shared.inspect(), sink);
                let zxid = tree.zxid();
                let history = self.shared.inspect().history.empty_after(zxid);
                self.replace_tree(tree, history);
                self.take_ledger(Ledger::default(), zxid);
                self.follow_ledger(sink);
            }
            Err(error) => {
                tracing::error!(id = %self.options.zab.id, "refused the leader's snapshot: {error}");
                self.zab.abandon_leader("its snapshot was refused");
            }
        }
    }
}

fn start_zab(
    options: &Options,
    stored: Stored,
    tree: &Tree,
    random: &mut ChaCha20Rng,
    now: Now,
) -> Zab {
    let members = tree.members().configuration.clone();
    Zab::new(
        options.zab.clone(),
        stored,
        members,
        Transaction::membership_of,
        random.next_u64(),
        now.tick,
    )
}
