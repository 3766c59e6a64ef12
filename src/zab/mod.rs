//! ZooKeeper's atomic broadcast (Junqueira, Reed and Serafini, DSN 2011), over opaque payloads.
//!
//! The driver calls the `handle_*` methods with whatever has arrived, taking [`Event`]s after each,
//! then [`Zab::advance`], and then carries out the [`Output`]s in order. Links must deliver in order
//! and without loss until they are reported closed.

mod context;
mod election;
mod follower;
mod history;
mod leader;
mod learner;
mod log;
mod message;
mod quorum;
mod status;
mod storage;

use std::time::Duration;

use bytes::Bytes;

use self::context::{Context, Peer};
use self::election::Choice;
use self::follower::Follower;
pub use self::history::History;
use self::leader::Leader;
pub use self::message::Message;
pub use self::quorum::{Configuration, MembershipOf};
pub use self::status::{Stance, Status};
pub use self::storage::{DiskEvent, DiskOp, Promises, ReadId, Stored, WriteId};
use crate::model::{Batch, Membership, ServerId, Tick, Zxid};

const COMPLAINT_INTERVAL: Duration = Duration::from_secs(60);

/// How one server takes part.
#[derive(Clone, Debug)]
pub struct Options {
    pub id: ServerId,
    /// The members as configured. They decide only until the journal names the real ones.
    pub founders: Membership,
    /// This server is new to a running ensemble, and must never found one.
    pub join: bool,
    pub tuning: Tuning,
}

/// Times and sizes. The simulator shrinks them to reach rare paths often.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// How long a peer may be silent before it counts as gone.
    pub election_timeout: Duration,
    /// How much may be on its way to one follower's disk.
    pub window_bytes: usize,
    /// How much the leader may propose ahead of the quorum, or of its own disk. Four times as much
    /// is kept in memory for slow followers, which are otherwise served from disk.
    pub backlog_bytes: usize,
    /// The last counter of an epoch.
    pub last_counter: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            election_timeout: Duration::from_millis(600),
            window_bytes: 16 << 20,
            backlog_bytes: 8 << 20,
            last_counter: u32::MAX,
        }
    }
}

/// Work for the driver.
#[derive(Debug)]
pub enum Output {
    Send {
        to: ServerId,
        message: Message,
    },
    /// Close the link to this peer. It is already forgotten here.
    Disconnect(ServerId),
    Disk(DiskOp),
}

/// News for the state machine above.
#[derive(Debug)]
pub enum Event {
    /// On the leader: what some server passed to [`Zab::forward`].
    Forwarded(Bytes),
    /// On the leader: what a server passed to [`Zab::report`].
    Reported {
        from: ServerId,
        report: Bytes,
    },
    /// On the leader: the note of some server's [`Zab::confirm`].
    Note(Bytes),
    /// A quorum still backed the leader after `probe` was sent, and `zxid` was its latest proposal.
    Confirmed {
        probe: u64,
        zxid: Zxid,
    },
    /// On the leader: a forgetful server needs to see some new record committed.
    RecordWanted,
    SnapshotBegins(Zxid),
    /// After the last block, call [`Zab::install_snapshot`] or [`Zab::abandon_leader`].
    SnapshotBlock {
        block: Bytes,
        last: bool,
    },
    /// A peer sent what the protocol rules out, and was disconnected.
    Violation {
        peer: ServerId,
        what: &'static str,
    },
    /// Following this leader would undo a committed record. This server must stop.
    HistoryConflict {
        leader: ServerId,
        committed: Zxid,
    },
}

/// One unbroken spell of service under one leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Service {
    pub leader: ServerId,
    /// Differs from one spell to the next.
    pub spell: u64,
}

enum Role {
    Looking,
    Following(Follower),
    Leading(Box<Leader>),
}

/// Why a role ends.
struct Quit(&'static str);

pub struct Zab {
    context: Context,
    role: Role,
    announced: Option<Status>,
    next_heartbeat: Tick,
    /// While there is no leader: when to say so next.
    next_complaint: Tick,
}

impl Zab {
    /// `committed` is the membership as of `stored.committed`.
    pub fn new(
        options: Options,
        stored: Stored,
        committed: Configuration,
        membership_of: MembershipOf,
        seed: u64,
        now: Tick,
    ) -> Self {
        let context = Context::new(options, stored, committed, membership_of, seed, now);
        Self {
            context,
            role: Role::Looking,
            announced: None,
            next_heartbeat: now,
            next_complaint: Tick::NEVER,
        }
    }

    /// Call this first in each turn.
    pub fn set_time(&mut self, now: Tick) {
        self.context.now = now;
    }

    /// A new link, which replaces any earlier one to that peer.
    pub fn handle_link_opened(&mut self, peer: ServerId) {
        self.handle_link_closed(peer);
        self.context.peers.insert(peer, Peer::new(self.context.now));
        let status = self.status();
        self.context.send(peer, Message::Status(status));
    }

    pub fn handle_link_closed(&mut self, peer: ServerId) {
        self.context.peers.remove(&peer);
        self.check_links();
    }

    /// Part of a message has arrived, so the peer is alive however slow its link.
    pub fn handle_traffic(&mut self, from: ServerId) {
        if let Some(peer) = self.context.peers.get_mut(&from) {
            peer.last_heard = self.context.now;
        }
    }

    pub fn handle_message(&mut self, from: ServerId, message: Message) {
        if !self.context.peers.contains_key(&from) {
            return;
        }
        self.handle_traffic(from);
        let context = &mut self.context;
        let outcome = match (message, &mut self.role) {
            (Message::Status(status), _) => {
                context.note_status(from, status);
                Ok(())
            }
            (message, Role::Leading(leader)) => leader.handle(context, from, message),
            (message, Role::Following(follower)) if follower.leader() == from => {
                follower.handle(context, message)
            }
            // Sent to a role that this server has left; its status will tell the sender so.
            _ => Ok(()),
        };
        self.settle(outcome);
        self.check_links();
    }

    pub fn handle_disk(&mut self, event: DiskEvent) {
        match (event, &mut self.role) {
            (DiskEvent::Durable(write), _) => {
                self.context.log.note_durable(write, self.context.now)
            }
            (DiskEvent::Published { snapshot, base }, _) => {
                self.context.log.note_published(snapshot, base);
            }
            (read, Role::Leading(leader)) => leader.handle_read(&mut self.context, read),
            _ => {}
        }
    }

    /// Acts on all that has been handled or proposed, and on the time.
    pub fn advance(&mut self) {
        self.context.drop_silent_peers();
        self.check_links();
        self.advance_role();
        if !self.stance().is_settled() {
            self.elect();
            self.advance_role();
        }
        self.complain();
        self.context.request_sync();
        let needed_after = match &self.role {
            Role::Leading(leader) => leader.least_sent(),
            _ => None,
        };
        self.context.log.evict(needed_after, 4 * self.context.tuning.backlog_bytes);
        self.announce();
    }

    /// When [`Zab::advance`] must next be called, if nothing arrives before.
    pub fn deadline(&self) -> Tick {
        if self.context.peers.is_empty() && self.stance().is_settled() {
            return Tick::NEVER;
        }
        self.next_heartbeat.min(self.context.next_silence())
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.context.events.pop_front()
    }

    pub fn outputs(&mut self) -> impl Iterator<Item = Output> {
        self.context.outputs.drain(..)
    }

    /// The next committed records to apply.
    pub fn next_committed(&mut self) -> Option<Batch> {
        self.context.log.deliver()
    }

    /// Whether there is an established leader, with this server in step.
    pub fn service(&self) -> Option<Service> {
        match &self.role {
            Role::Looking => None,
            // A forgetful server may have found a deposed leader. And once a new one serves, whoever
            // is waiting to make it a voter can count on it.
            Role::Following(follower) => {
                follower.service().filter(|_| self.context.counts(self.context.id))
            }
            Role::Leading(leader) => leader.service(self.context.id),
        }
    }

    /// Passes `request` to the leader, which may be this server. It is lost if service ends.
    pub fn forward(&mut self, request: Bytes) {
        self.tell_leader(request, Message::Forward, Event::Forwarded);
    }

    /// As [`Zab::forward`], for what the leader must know the sender of.
    pub fn report(&mut self, report: Bytes) {
        let from = self.context.id;
        self.tell_leader(report, Message::Report, |report| Event::Reported { from, report });
    }

    fn tell_leader(
        &mut self,
        bytes: Bytes,
        message: fn(Bytes) -> Message,
        event: impl FnOnce(Bytes) -> Event,
    ) {
        match self.service().map(|service| service.leader) {
            Some(leader) if leader == self.context.id => {
                self.context.events.push_back(event(bytes))
            }
            Some(leader) => self.context.send(leader, message(bytes)),
            None => {}
        }
    }

    /// Whether the servers that satisfy `agrees`, this one not excepted, are a quorum.
    pub fn is_quorum(&self, agrees: impl Fn(ServerId) -> bool) -> bool {
        self.context.quorum_value(agrees)
    }

    /// Passes `note` to the leader and asks for [`Event::Confirmed`]. It is lost if service ends.
    pub fn confirm(&mut self, probe: u64, note: Bytes) {
        let (service, id) = (self.service(), self.context.id);
        match (service, &mut self.role) {
            (None, _) => {}
            (_, Role::Leading(leader)) => leader.confirm(&mut self.context, id, probe, note),
            (Some(Service { leader, .. }), _) => {
                self.context.send(leader, Message::Confirm { probe, note });
            }
        }
    }

    /// The zxids that the next batch may use, if this server leads and has room for one.
    pub fn proposal_room(&self) -> Option<std::ops::RangeInclusive<Zxid>> {
        match &self.role {
            Role::Leading(leader) => leader.proposal_room(&self.context),
            _ => None,
        }
    }

    /// `batch` starts at the start of [`Zab::proposal_room`].
    pub fn propose(&mut self, batch: Batch) {
        debug_assert_eq!(self.proposal_room().map(|room| *room.start()), Some(batch.first()));
        self.context.append(batch);
    }

    /// On the leader: whether enough of `members` are in step with it to commit.
    pub fn could_commit_with(&self, members: &Membership) -> bool {
        matches!(&self.role, Role::Leading(leader) if leader.could_commit_with(&self.context, members))
    }

    /// Replaces this server's history by the snapshot just received, which holds `committed`.
    pub fn install_snapshot(&mut self, committed: Configuration) {
        if let Role::Following(follower) = &mut self.role {
            follower.install_snapshot(&mut self.context, committed);
        }
    }

    /// Stops leading or following, and looks for a leader again.
    pub fn abandon_leader(&mut self, reason: &'static str) {
        self.settle(Err(Quit(reason)));
    }

    /// Stops leading, and stands in no election for long enough that another can win one.
    pub fn hand_over(&mut self, reason: &'static str) {
        self.context.stands_back_until =
            self.context.now + self.context.tuning.election_timeout * 2;
        self.abandon_leader(reason);
    }

    /// A snapshot of this server's own has been written.
    pub fn publish_snapshot(&mut self, zxid: Zxid) {
        let keep_after = match &mut self.role {
            Role::Leading(leader) => leader.pin_for_catch_up(),
            _ => None,
        };
        self.context.outputs.push(Output::Disk(DiskOp::PublishSnapshot { zxid, keep_after }));
    }

    /// Whether the journal holds a record that this ensemble proposed.
    pub fn is_founded(&self) -> bool {
        self.context.is_bound()
    }

    pub fn is_changing_membership(&self) -> bool {
        self.context.configurations.is_changing()
    }

    /// The memberships whose servers this one should have links to.
    pub fn memberships(&self) -> impl Iterator<Item = &Membership> {
        self.context.memberships()
    }

    /// What a linked peer last told this server.
    pub fn peer_status(&self, peer: ServerId) -> Option<Status> {
        self.context.peer_status(peer).copied()
    }

    /// On the leader: what a peer that is in step holds on disk.
    pub fn acknowledged_by(&self, peer: ServerId) -> Option<Zxid> {
        let Role::Leading(leader) = &self.role else { return None };
        leader.acknowledged_by(peer)
    }

    /// What this server tells its peers.
    pub fn status(&self) -> Status {
        let stance = self.stance();
        self.context.status(stance, !stance.is_settled() && election::could_lead(&self.context))
    }

    fn stance(&self) -> Stance {
        match &self.role {
            Role::Looking => Stance::Looking,
            Role::Following(follower) => follower.stance(&self.context),
            Role::Leading(leader) => leader.stance(),
        }
    }

    fn complain(&mut self) {
        let now = self.context.now;
        if self.stance().is_settled() {
            self.next_complaint = Tick::NEVER;
        } else if now >= self.next_complaint {
            tracing::warn!(id = %self.context.id, "there is no leader: {}", self.context.describe_voters());
            self.next_complaint = now + COMPLAINT_INTERVAL;
        } else if self.next_complaint == Tick::NEVER {
            self.next_complaint = now + self.context.tuning.election_timeout * 5;
        }
    }

    fn advance_role(&mut self) {
        let outcome = match &mut self.role {
            Role::Looking => Ok(()),
            Role::Following(follower) => follower.advance(&mut self.context),
            Role::Leading(leader) => leader.advance(&mut self.context),
        };
        self.settle(outcome);
    }

    fn check_links(&mut self) {
        let outcome = match &mut self.role {
            Role::Looking => Ok(()),
            Role::Following(follower) => follower.check_link(&self.context),
            Role::Leading(leader) => leader.check_links(&self.context),
        };
        self.settle(outcome);
    }

    fn elect(&mut self) {
        self.context.adopt_peer_commits();
        // Once a quorum has promised, the election is decided. Sync makes histories equal, so
        // comparing them again would only start another one.
        match &self.role {
            Role::Following(follower) if follower.is_syncing() => return,
            Role::Leading(leader) if leader.is_syncing() => return,
            _ => {}
        }
        let choice = election::choose(&self.context, self.stance());
        let unchanged = match (&self.role, choice) {
            (Role::Looking, Choice::Wait) | (Role::Leading(_), Choice::Lead) => true,
            (Role::Following(follower), Choice::Follow { leader, .. }) => {
                follower.leader() == leader
            }
            _ => false,
        };
        if unchanged {
            return;
        }
        self.settle(Err(Quit("the election moved on")));
        self.role = match choice {
            Choice::Wait => Role::Looking,
            Choice::Lead => Role::Leading(Box::new(Leader::new(&mut self.context))),
            Choice::Follow { leader, attempt } => {
                Role::Following(Follower::new(&mut self.context, leader, attempt))
            }
        };
        // The leader must hear of the new stance before the request to follow.
        self.announce();
        if let Role::Following(follower) = &self.role {
            follower.ask_to_follow(&mut self.context);
        }
    }

    fn settle(&mut self, outcome: Result<(), Quit>) {
        let Err(Quit(reason)) = outcome else { return };
        let id = self.context.id;
        match self.service() {
            Some(Service { leader, .. }) => {
                tracing::warn!(%id, %leader, "service paused: {reason}")
            }
            None => tracing::debug!(%id, "still looking for a leader: {reason}"),
        }
        self.role = Role::Looking;
        self.announce();
    }

    /// Tells every peer of a change at once, and otherwise at each heartbeat.
    fn announce(&mut self) {
        let status = self.status();
        let is_news = self.announced.is_none_or(|announced| status.is_news_after(&announced));
        if is_news || self.context.now >= self.next_heartbeat {
            self.announced = Some(status);
            self.next_heartbeat = self.context.now + self.context.tuning.election_timeout / 6;
            let message = Message::Status(status);
            let sends =
                self.context.peers.keys().map(|&to| Output::Send { to, message: message.clone() });
            self.context.outputs.extend(sends);
        }
    }
}
