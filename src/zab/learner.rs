//! The leader's side of one follower or observer. Catching up and keeping up are the same thing:
//! send the next records, from memory or from disk, as far as the window allows.

use std::collections::VecDeque;

use super::context::Context;
use super::{DiskEvent, DiskOp, Event, History, Message, ReadId};
use crate::model::{Batch, EnsembleId, Epoch, ServerId, Zxid};

/// Snapshot blocks that may be on their way at once.
const BLOCK_WINDOW: usize = 16;
/// A follower that is still served from disk after this many snapshots stops holding back the purge.
const MAX_PINNED_SNAPSHOTS: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Voted,
    EpochSent,
    /// `promised` says whether it took the epoch from this leader.
    EpochAcked {
        promised: bool,
        history: History,
    },
    SendingSnapshot {
        position: u64,
    },
    CatchingUp,
    NewLeaderSent,
    /// Its acknowledgements count. It may serve once the record named is committed.
    Synced {
        serve_after: Zxid,
    },
    Serving,
}

pub(super) struct Learner {
    id: ServerId,
    pub join: u64,
    pub accepted_epoch: Epoch,
    pub phase: Phase,
    pub pinged: u64,
    pub pong: u64,
    /// The last record sent, or the snapshot being sent.
    sent: Zxid,
    acked: Zxid,
    commit_sent: Zxid,
    /// The last zxid and the size of each batch sent and not acknowledged.
    in_flight: VecDeque<(Zxid, usize)>,
    in_flight_bytes: usize,
    blocks_in_flight: usize,
    read: Option<ReadId>,
    pinned_snapshots: u32,
    /// While it is forgetful: it must see a record later than this one committed.
    probation: Option<Zxid>,
    reinstated: bool,
}

impl Learner {
    pub fn new(id: ServerId, join: u64, accepted_epoch: Epoch) -> Self {
        Self {
            id,
            join,
            accepted_epoch,
            phase: Phase::Voted,
            pinged: 0,
            pong: 0,
            sent: Zxid::ZERO,
            acked: Zxid::ZERO,
            commit_sent: Zxid::ZERO,
            in_flight: VecDeque::new(),
            in_flight_bytes: 0,
            blocks_in_flight: 0,
            read: None,
            pinned_snapshots: 0,
            probation: None,
            reinstated: false,
        }
    }

    pub fn is_synced(&self) -> bool {
        matches!(self.phase, Phase::Synced { .. } | Phase::Serving)
    }

    fn takes_records(&self) -> bool {
        matches!(self.phase, Phase::CatchingUp | Phase::NewLeaderSent) || self.is_synced()
    }

    /// What it holds on disk under this leader's epoch.
    pub fn vouched(&self) -> Zxid {
        if self.is_synced() { self.acked } else { Zxid::ZERO }
    }

    pub fn sent(&self) -> Option<Zxid> {
        self.takes_records().then_some(self.sent)
    }

    /// The point after which it still needs the journal. Without that it would need a snapshot, and
    /// drop its clients.
    pub fn pin(&mut self) -> Option<Zxid> {
        let is_served = self.takes_records() || matches!(self.phase, Phase::SendingSnapshot { .. });
        self.pinned_snapshots += 1;
        (is_served && self.pinned_snapshots <= MAX_PINNED_SNAPSHOTS).then_some(self.sent)
    }

    /// Takes an acknowledgement. False if `message` is none, or is out of turn.
    pub fn acknowledge(&mut self, context: &Context, message: &Message) -> bool {
        match *message {
            Message::AckBlock if self.blocks_in_flight > 0 => self.blocks_in_flight -= 1,
            Message::Ack(zxid) if self.takes_records() && zxid <= self.sent => {
                self.acked = zxid;
                while let Some((_, size)) = self.in_flight.pop_front_if(|(last, _)| *last <= zxid) {
                    self.in_flight_bytes -= size;
                }
            }
            Message::AckNewLeader if self.phase == Phase::NewLeaderSent => {
                self.phase = Phase::Synced { serve_after: context.log.committed() };
            }
            _ => return false,
        }
        true
    }

    pub fn handle_read(&mut self, context: &mut Context, event: &DiskEvent) {
        match event {
            DiskEvent::Log { id, batches } if self.read == Some(*id) => {
                batches.iter().for_each(|batch| self.send_batch(context, batch.clone()));
            }
            DiskEvent::SnapshotBlock { id, block, next } if self.read == Some(*id) => {
                self.blocks_in_flight += 1;
                self.phase =
                    next.map_or(Phase::CatchingUp, |position| Phase::SendingSnapshot { position });
                context.send(
                    self.id,
                    Message::SnapshotBlock { block: block.clone(), last: next.is_none() },
                );
            }
            // It was purged. The follower will come back for a snapshot.
            DiskEvent::Gone(id) if self.read == Some(*id) => context.disconnect(self.id),
            _ => return,
        }
        self.read = None;
    }

    /// Sends whatever it may have next. Call only once discovery is complete.
    pub fn advance(&mut self, context: &mut Context, ensemble: EnsembleId, established: bool) {
        if let Phase::EpochAcked { history, .. } = &self.phase {
            let common_point = context.log.history().common_point(history);
            self.begin_sync(context, ensemble, common_point);
        }
        if let Phase::SendingSnapshot { position } = self.phase
            && self.read.is_none()
            && self.blocks_in_flight < BLOCK_WINDOW
        {
            let zxid = self.sent;
            self.read = Some(context.read(|id| DiskOp::ReadSnapshot { id, zxid, position }));
        }
        if !self.takes_records() {
            return;
        }
        self.send_records(context);
        let committed = context.log.committed();
        if committed.min(self.sent) > self.commit_sent {
            self.commit_sent = committed.min(self.sent);
            context.send(self.id, Message::Commit(self.commit_sent));
        }
        // Once established, all that the epoch started with is committed.
        let needed = if established { committed } else { context.log.last() };
        if self.phase == Phase::CatchingUp && self.sent >= needed {
            self.phase = Phase::NewLeaderSent;
            context.send(self.id, Message::NewLeader);
        }
        if established {
            if matches!(self.phase, Phase::Synced { serve_after } if self.commit_sent >= serve_after)
            {
                self.phase = Phase::Serving;
                context.send(self.id, Message::UpToDate);
            }
            self.review_probation(context);
        }
    }

    fn begin_sync(&mut self, context: &mut Context, ensemble: EnsembleId, common: Option<Zxid>) {
        // An empty follower is quicker served by a snapshot than by all of history.
        let snapshot = context.log.snapshot();
        match (common.filter(|&after| after != Zxid::ZERO || snapshot.is_none()), snapshot) {
            (Some(after), _) => {
                (self.sent, self.phase) = (after, Phase::CatchingUp);
                context.send(self.id, Message::Diff { ensemble, after });
            }
            (None, Some(zxid)) => {
                (self.sent, self.phase) = (zxid, Phase::SendingSnapshot { position: 0 });
                context.send(self.id, Message::Snapshot { ensemble, zxid });
            }
            // This journal reaches back to the start, and the follower's base is not in it.
            (None, None) => context.reject(self.id, "a history with nothing in common"),
        }
    }

    fn send_records(&mut self, context: &mut Context) {
        let window = context.tuning.window_bytes;
        while self.sent < context.log.last() && self.in_flight_bytes < window && self.read.is_none()
        {
            if let Some(batch) = context.log.cached_after(self.sent) {
                self.pinned_snapshots = 0;
                self.send_batch(context, batch);
            } else if self.in_flight_bytes > window / 2 {
                break;
            } else {
                // Reads take turns with appends, so only reads as large as those can ever catch up.
                let (after, max_bytes) = (self.sent, window - self.in_flight_bytes);
                self.read = Some(context.read(|id| DiskOp::ReadLog { id, after, max_bytes }));
            }
        }
    }

    fn send_batch(&mut self, context: &mut Context, batch: Batch) {
        let after = std::mem::replace(&mut self.sent, batch.last());
        self.in_flight.push_back((batch.last(), batch.bytes().len()));
        self.in_flight_bytes += batch.bytes().len();
        context.send(self.id, Message::Propose { after, batch });
    }

    /// A record proposed after a forgetful server connected, and committed without it, shows that
    /// this leader was not already deposed by a promise that the server has forgotten.
    fn review_probation(&mut self, context: &mut Context) {
        if self.reinstated || self.phase != Phase::Serving || context.counts(self.id) {
            return;
        }
        let since = *self.probation.get_or_insert_with(|| {
            context.events.push_back(Event::RecordWanted);
            context.log.last()
        });
        if context.log.committed().min(self.acked) > since {
            self.reinstated = true;
            context.send(self.id, Message::Reinstate);
        }
    }
}
