//! Leading: agree a new epoch with a quorum, bring it to this server's history, then broadcast.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use bytes::Bytes;

use super::context::Context;
use super::learner::{Learner, Phase as LearnerPhase};
use super::quorum::majority_value;
use super::{DiskEvent, Event, Message, Quit, Service, Stance, WriteId, election};
use crate::model::{EnsembleId, Epoch, Membership, ServerId, Tick, Zxid};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    GatheringVotes,
    /// The write stores the new epoch as accepted.
    Discovering(WriteId),
    /// The write stores it as current.
    Synchronising(WriteId),
    Established,
}

/// A request for proof of a quorum, which ping `round` will give.
struct Confirmation {
    round: u64,
    asker: ServerId,
    probe: u64,
    zxid: Zxid,
}

pub(super) struct Leader {
    attempt: u64,
    phase: Phase,
    /// This server's current epoch and last zxid when it stood.
    recency: (Epoch, Zxid),
    learners: BTreeMap<ServerId, Learner>,
    round: u64,
    confirmations: VecDeque<Confirmation>,
    progress: Tick,
}

impl Leader {
    pub fn new(context: &mut Context) -> Self {
        Self {
            attempt: context.random(),
            phase: Phase::GatheringVotes,
            recency: context.own_status().recency(),
            learners: BTreeMap::new(),
            round: 0,
            confirmations: VecDeque::new(),
            progress: context.now,
        }
    }

    fn is_established(&self) -> bool {
        self.phase == Phase::Established
    }

    pub fn is_syncing(&self) -> bool {
        matches!(self.phase, Phase::Synchronising(_))
    }

    pub fn stance(&self) -> Stance {
        Stance::Leading { attempt: self.attempt, established: self.is_established() }
    }

    pub fn service(&self, leader: ServerId) -> Option<Service> {
        self.is_established().then_some(Service { leader, spell: self.attempt })
    }

    pub fn least_sent(&self) -> Option<Zxid> {
        self.learners.values().filter_map(Learner::sent).min()
    }

    pub fn pin_for_catch_up(&mut self) -> Option<Zxid> {
        self.learners.values_mut().filter_map(Learner::pin).min()
    }

    pub fn proposal_room(&self, context: &Context) -> Option<RangeInclusive<Zxid>> {
        let has_room = context.log.backlog_bytes() < context.tuning.backlog_bytes;
        unused_zxids(context).filter(|_| self.is_established() && has_room && context.is_voter())
    }

    pub fn could_commit_with(&self, context: &Context, members: &Membership) -> bool {
        let is_ready = |id| id == context.id || self.is_synced(id) && context.counts(id);
        majority_value(members, context.id, is_ready)
    }

    pub fn acknowledged_by(&self, id: ServerId) -> Option<Zxid> {
        self.learners.get(&id).filter(|learner| learner.is_synced()).map(Learner::vouched)
    }

    fn is_synced(&self, id: ServerId) -> bool {
        self.learners.get(&id).is_some_and(Learner::is_synced)
    }

    /// Forgets the learners that have gone, and says whether those left are enough.
    pub fn check_links(&mut self, context: &Context) -> Result<(), Quit> {
        self.learners.retain(|&id, _| {
            matches!(context.peer_status(id).map(|status| status.stance),
                Some(Stance::Following { attempt, .. }) if attempt == self.attempt)
        });
        let own = context.own_status();
        if self.phase != Phase::GatheringVotes
            && newest_epoch(context) > own.promises.accepted_epoch
        {
            return Err(Quit("a peer has accepted a later epoch"));
        }
        if self.is_established() && !context.has_quorum(|id| self.is_synced(id)) {
            return Err(Quit("too few followers are left for a quorum"));
        }
        Ok(())
    }

    pub fn handle(
        &mut self,
        context: &mut Context,
        from: ServerId,
        message: Message,
    ) -> Result<(), Quit> {
        if let Message::Follow { attempt, join, accepted_epoch } = message {
            if attempt == self.attempt {
                self.learners.insert(from, Learner::new(from, join, accepted_epoch));
                // It may have restarted, and then numbers its probes afresh.
                self.confirmations.retain(|request| request.asker != from);
            }
            return Ok(());
        }
        let established = self.is_established();
        // Anything else from a stranger was meant for an earlier attempt.
        let Some(learner) = self.learners.get_mut(&from) else { return Ok(()) };
        self.progress = context.now;
        match (message, &learner.phase) {
            (Message::AckEpoch { promised, current_epoch, history }, LearnerPhase::EpochSent) => {
                let is_ahead = (current_epoch, history.last()) > self.recency;
                if is_ahead && !established && context.counts(from) {
                    return Err(Quit("a follower has a later history"));
                }
                learner.phase = LearnerPhase::EpochAcked { promised, history };
            }
            (Message::Forward(request), LearnerPhase::Serving) => {
                context.events.push_back(Event::Forwarded(request));
            }
            (Message::Report(report), LearnerPhase::Serving) => {
                context.events.push_back(Event::Reported { from, report });
            }
            (Message::Confirm { probe, note }, LearnerPhase::Serving) => {
                self.confirm(context, from, probe, note);
            }
            (Message::Pong(round), _) if round <= self.round => learner.pong = round,
            (message, _) => {
                if !learner.acknowledge(context, &message) {
                    context.reject(from, "a message out of turn");
                }
            }
        }
        Ok(())
    }

    pub fn handle_read(&mut self, context: &mut Context, event: DiskEvent) {
        self.learners.values_mut().for_each(|learner| learner.handle_read(context, &event));
    }

    pub fn confirm(&mut self, context: &mut Context, asker: ServerId, probe: u64, note: Bytes) {
        context.events.push_back(Event::Note(note));
        let request =
            Confirmation { round: self.round + 1, asker, probe, zxid: context.log.last() };
        // By asking, a follower shows that it still follows. Of three servers, that is enough.
        if context.has_quorum(|id| id == asker) {
            self.answer(context, &request);
        } else {
            self.confirmations.push_back(request);
        }
    }

    fn answer(
        &self,
        context: &mut Context,
        &Confirmation { asker, probe, zxid, .. }: &Confirmation,
    ) {
        if asker == context.id {
            context.events.push_back(Event::Confirmed { probe, zxid });
        } else if self
            .learners
            .get(&asker)
            .is_some_and(|learner| learner.phase == LearnerPhase::Serving)
        {
            context.send(asker, Message::Confirmed { probe, zxid });
        }
    }

    pub fn advance(&mut self, context: &mut Context) -> Result<(), Quit> {
        self.discover(context)?;
        if let Phase::Synchronising(write) = self.phase
            && context.log.is_durable(write)
            && context.has_quorum(|id| self.is_synced(id))
        {
            let epoch = context.promises().current_epoch.0;
            tracing::info!(id = %context.id, "leading epoch {epoch} from {}", context.log.last());
            self.phase = Phase::Established;
            context.commit(context.log.last());
            context.reset_patience();
        }
        if self.is_established() {
            self.commit(context);
            self.run_confirmations(context);
        }
        if let (Phase::Synchronising(_) | Phase::Established, Some(ensemble)) =
            (self.phase, context.promises().ensemble)
        {
            let established = self.is_established();
            self.learners
                .values_mut()
                .for_each(|learner| learner.advance(context, ensemble, established));
        }
        self.check_fitness(context)
    }

    fn discover(&mut self, context: &mut Context) -> Result<(), Quit> {
        if self.phase == Phase::GatheringVotes {
            if !context.has_quorum(|id| self.learners.contains_key(&id)) {
                return Ok(());
            }
            let voted = self.learners.values().map(|learner| learner.accepted_epoch);
            let newest = voted.fold(newest_epoch(context), Epoch::max);
            let epoch = Epoch(newest.0.checked_add(1).ok_or(Quit("no epoch is left"))?);
            let new_ensemble = EnsembleId::new(epoch, context.random() as u32);
            self.progress = context.now;
            self.phase = Phase::Discovering(context.promise(|promises| {
                promises.accepted_epoch = epoch;
                promises.ensemble.get_or_insert(new_ensemble);
            }));
        }
        if matches!(self.phase, Phase::Discovering(write) if !context.log.is_durable(write)) {
            return Ok(());
        }
        let epoch = context.promises().accepted_epoch;
        for (&id, learner) in &mut self.learners {
            if learner.phase == LearnerPhase::Voted {
                learner.phase = LearnerPhase::EpochSent;
                context.send(id, Message::NewEpoch { join: learner.join, epoch });
            }
        }
        let has_promised = |id| {
            let phase = self.learners.get(&id).map(|learner| &learner.phase);
            matches!(phase, Some(LearnerPhase::EpochAcked { promised: true, .. }))
        };
        if matches!(self.phase, Phase::Discovering(_)) && context.has_quorum(has_promised) {
            self.progress = context.now;
            self.phase =
                Phase::Synchronising(context.promise(|promises| promises.current_epoch = epoch));
        }
        Ok(())
    }

    fn commit(&self, context: &mut Context) {
        let was_changing = context.configurations.is_changing();
        let held = context.quorum_value(|id| match self.learners.get(&id) {
            Some(learner) => learner.vouched(),
            None if id == context.id => context.log.durable(),
            None => Zxid::ZERO,
        });
        context.commit(held);
        // The new members alone may hold more than both memberships did.
        if was_changing && !context.configurations.is_changing() {
            self.commit(context);
        }
    }

    /// Answers what the last round proved, and starts the next if one is wanted.
    fn run_confirmations(&mut self, context: &mut Context) {
        let Some(newest) = self.confirmations.back().map(|request| request.round) else { return };
        self.round = self.round.max(newest);
        // One that has only just synced is asked too: those asked before may be gone.
        for (&id, learner) in self.learners.iter_mut().filter(|(_, learner)| learner.is_synced()) {
            if std::mem::replace(&mut learner.pinged, self.round) < self.round {
                context.send(id, Message::Ping(self.round));
            }
        }
        let proved = context.quorum_value(|id| match self.learners.get(&id) {
            Some(learner) => learner.pong,
            None if id == context.id => newest,
            None => 0,
        });
        while let Some(request) = self.confirmations.pop_front_if(|request| request.round <= proved)
        {
            self.answer(context, &request);
        }
    }

    fn check_fitness(&self, context: &mut Context) -> Result<(), Quit> {
        let log = &context.log;
        if !self.is_established() {
            if !election::could_lead(context) || context.has_lost_patience(self.progress) {
                return Err(Quit("no quorum joined"));
            }
        } else if !context.is_voter() {
            return Err(Quit("this server is no longer a voter"));
        } else if context.is_stalled() && log.committed() > log.durable() {
            return Err(Quit("this server's disk has stalled, while others work"));
        } else if unused_zxids(context).is_none() && log.committed() == log.last() {
            return Err(Quit("the epoch's zxids are used up"));
        }
        Ok(())
    }
}

fn unused_zxids(context: &Context) -> Option<RangeInclusive<Zxid>> {
    let epoch = context.promises().current_epoch;
    let room = context.log.last().next_in(epoch)?..=Zxid::new(epoch, context.tuning.last_counter);
    Some(room).filter(|room| !room.is_empty())
}

/// The latest epoch accepted by this server, or by any that might follow it.
fn newest_epoch(context: &Context) -> Epoch {
    let own = context.own_status();
    let peers =
        context.peer_statuses().map(|(_, status)| status).filter(|peer| peer.may_follow(&own));
    peers.map(|peer| peer.promises.accepted_epoch).fold(own.promises.accepted_epoch, Epoch::max)
}
