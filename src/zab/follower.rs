//! Following: promise the leader's epoch, take on its history, then log what it proposes.

use std::collections::VecDeque;

use super::context::Context;
use super::{Configuration, DiskOp, Event, Message, Quit, Service, Stance, WriteId};
use crate::model::{EnsembleId, Epoch, ServerId, Tick, Zxid};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    AwaitingEpoch,
    AwaitingSync,
    ReceivingSnapshot(Zxid),
    CatchingUp,
    /// Holds the history that the epoch started with.
    Synced,
    Serving,
}

pub(super) struct Follower {
    leader: ServerId,
    attempt: u64,
    join: u64,
    phase: Phase,
    acked: Zxid,
    /// Answers that vouch for a write, held until it is durable.
    held: VecDeque<(WriteId, Message)>,
    progress: Tick,
}

impl Follower {
    pub fn new(context: &mut Context, leader: ServerId, attempt: u64) -> Self {
        Self {
            leader,
            attempt,
            join: context.random(),
            phase: Phase::AwaitingEpoch,
            acked: Zxid::ZERO,
            held: VecDeque::new(),
            progress: context.now,
        }
    }

    pub fn ask_to_follow(&self, context: &mut Context) {
        let accepted_epoch = context.promises().accepted_epoch;
        context.send(
            self.leader,
            Message::Follow { attempt: self.attempt, join: self.join, accepted_epoch },
        );
    }

    pub fn leader(&self) -> ServerId {
        self.leader
    }

    /// Whether the leader has begun to send its history.
    pub fn is_syncing(&self) -> bool {
        !matches!(self.phase, Phase::AwaitingEpoch | Phase::AwaitingSync)
    }

    pub fn stance(&self, context: &Context) -> Stance {
        let established = context.peer_status(self.leader).is_some_and(|s| s.stance.is_settled());
        Stance::Following { leader: self.leader, attempt: self.attempt, established }
    }

    pub fn service(&self) -> Option<Service> {
        (self.phase == Phase::Serving).then_some(Service { leader: self.leader, spell: self.join })
    }

    pub fn check_link(&self, context: &Context) -> Result<(), Quit> {
        match context.peer_status(self.leader).map(|status| status.stance) {
            Some(Stance::Leading { attempt, .. }) if attempt == self.attempt => Ok(()),
            Some(_) => Err(Quit("the leader stepped down")),
            None => Err(Quit("the link to the leader was lost")),
        }
    }

    pub fn handle(&mut self, context: &mut Context, message: Message) -> Result<(), Quit> {
        use Phase::*;
        match (self.phase, message) {
            (AwaitingEpoch, Message::NewEpoch { join, epoch }) if join == self.join => {
                self.accept_epoch(context, epoch)?;
            }
            // Meant for an earlier request to follow.
            (AwaitingEpoch, _) => return Ok(()),
            (AwaitingSync, Message::Diff { ensemble, after }) => {
                if !context.log.history().contains(after) && after >= context.log.committed() {
                    return self
                        .reject(context, "a diff that starts outside the follower's history");
                }
                self.begin_sync(context, ensemble, after)?;
                if after < context.log.last() {
                    tracing::info!(id = %context.id, "dropping uncommitted records after {after}");
                    context.truncate(after);
                }
                self.phase = CatchingUp;
            }
            (AwaitingSync, Message::Snapshot { ensemble, zxid }) => {
                self.begin_sync(context, ensemble, zxid)?;
                tracing::info!(id = %context.id, "receiving the leader's snapshot of {zxid}");
                context.write(DiskOp::ReceiveSnapshot(zxid));
                context.events.push_back(Event::SnapshotBegins(zxid));
                self.phase = ReceivingSnapshot(zxid);
            }
            (ReceivingSnapshot(_), Message::SnapshotBlock { block, last }) => {
                let write = context.write(DiskOp::ReceiveBlock(block.clone()));
                self.held.push_back((write, Message::AckBlock));
                context.events.push_back(Event::SnapshotBlock { block, last });
            }
            (CatchingUp | Synced | Serving, Message::Propose { after, batch }) => {
                let epoch = batch.first().epoch();
                let follows =
                    after == context.log.last() && after.next_in(epoch) == Some(batch.first());
                if !follows || epoch > context.promises().accepted_epoch {
                    return self.reject(context, "a proposal that does not follow the last");
                }
                context.append(batch);
            }
            (CatchingUp | Synced | Serving, Message::Commit(zxid)) => {
                if zxid > context.log.last() {
                    return self.reject(context, "a commit of what was never proposed");
                }
                context.commit(zxid);
            }
            (CatchingUp, Message::NewLeader) => {
                // History first, then the epoch, then the answer (ZOOKEEPER-4643, ZOOKEEPER-3911).
                let write =
                    context.promise(|promises| promises.current_epoch = promises.accepted_epoch);
                self.held.push_back((write, Message::AckNewLeader));
                self.phase = Synced;
            }
            (Synced, Message::UpToDate) => {
                tracing::info!(id = %context.id, "following server {}", self.leader);
                context.reset_patience();
                self.phase = Serving;
            }
            (Synced | Serving, Message::Reinstate) => {
                tracing::info!(id = %context.id, "caught up, and fit to be a voter");
                context.reinstate();
            }
            (Synced | Serving, Message::Ping(round)) => {
                context.send(self.leader, Message::Pong(round))
            }
            (Serving, Message::Confirmed { probe, zxid }) => {
                context.events.push_back(Event::Confirmed { probe, zxid });
            }
            _ => return self.reject(context, "a message out of turn"),
        }
        self.progress = context.now;
        Ok(())
    }

    fn accept_epoch(&mut self, context: &mut Context, epoch: Epoch) -> Result<(), Quit> {
        let before = context.promises();
        if epoch < before.accepted_epoch {
            return Err(Quit("the leader's epoch is out of date"));
        }
        // Waiting for this write also waits for every append still queued (ZOOKEEPER-4712).
        let write = context.promise(|promises| promises.accepted_epoch = epoch);
        let answer = Message::AckEpoch {
            promised: epoch > before.accepted_epoch,
            current_epoch: before.current_epoch,
            history: context.log.history().clone(),
        };
        self.held.push_back((write, answer));
        self.phase = Phase::AwaitingSync;
        Ok(())
    }

    /// Joins `ensemble`, if continuing from `from` would lose nothing.
    fn begin_sync(
        &self,
        context: &mut Context,
        ensemble: EnsembleId,
        from: Zxid,
    ) -> Result<(), Quit> {
        let own = context.own_status();
        if !context.peer_status(self.leader).is_some_and(|leader| own.may_follow(leader)) {
            return Err(Quit("the leader belongs to another ensemble"));
        }
        if from < own.committed {
            let conflict = Event::HistoryConflict { leader: self.leader, committed: own.committed };
            context.events.push_back(conflict);
            return Err(Quit("the leader lacks committed records"));
        }
        context.promise(|promises| promises.ensemble = Some(ensemble));
        Ok(())
    }

    pub fn install_snapshot(&mut self, context: &mut Context, committed: Configuration) {
        if let Phase::ReceivingSnapshot(zxid) = self.phase {
            context.write(DiskOp::InstallSnapshot);
            context.log.install_snapshot(zxid);
            context.configurations.reset(committed);
            self.phase = Phase::CatchingUp;
        }
    }

    fn reject(&self, context: &mut Context, what: &'static str) -> Result<(), Quit> {
        context.reject(self.leader, what);
        Err(Quit(what))
    }

    pub fn advance(&mut self, context: &mut Context) -> Result<(), Quit> {
        let shares_history =
            matches!(self.phase, Phase::CatchingUp | Phase::Synced | Phase::Serving);
        if shares_history && context.log.durable() > self.acked {
            self.acked = context.log.durable();
            self.progress = context.now;
            context.send(self.leader, Message::Ack(self.acked));
        }
        while let Some((_, answer)) =
            self.held.pop_front_if(|(write, _)| context.log.is_durable(*write))
        {
            self.progress = context.now;
            context.send(self.leader, answer);
        }
        if self.phase != Phase::Serving && context.has_lost_patience(self.progress) {
            return Err(Quit("synchronising made no progress"));
        }
        Ok(())
    }
}
