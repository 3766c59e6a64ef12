//! The protocol's invariants, checked on every message, disk operation, turn and recovery.

use zoolet::model::Zxid;
use zoolet::replica::{Recovered, Replica};
use zoolet::zab::{DiskEvent, DiskOp, Message, Output, Stance};

use super::Mark;
use super::witness::Outline;
use crate::world::{Id, Sim};

impl Sim {
    pub fn inspect_output(&mut self, id: Id, replica: &Replica<usize>, output: &Output) {
        match output {
            Output::Send { to, message } => self.inspect_message(id, to.0 as Id, message),
            Output::Disk(op) => self.inspect_op(id, replica, op),
            Output::Disconnect(_) => {}
        }
    }

    fn inspect_message(&mut self, id: Id, to: Id, message: &Message) {
        let witness = &self.servers[id].witness;
        let (asked, durable) = (witness.asked, witness.durable);
        let is_kept = match *message {
            Message::NewEpoch { epoch, .. } => {
                self.ledger.note_vote(epoch, id, id, asked.recency());
                durable.promises.accepted_epoch >= epoch
            }
            Message::AckEpoch { promised, ref history, .. } => {
                if asked.promises.forgetful {
                    self.ledger.forget_votes_after(asked.promises.accepted_epoch, id);
                } else {
                    self.ledger.note_vote(asked.promises.accepted_epoch, id, to, asked.recency());
                }
                if !promised {
                    self.coverage.reach(Mark::EpochAcceptedTwice);
                }
                durable.promises.accepted_epoch == asked.promises.accepted_epoch
                    && durable.last == history.last()
            }
            Message::AckNewLeader => {
                durable.promises.current_epoch == asked.promises.accepted_epoch
            }
            Message::Ack(zxid) => self.ledger.descends(durable.last, zxid),
            Message::Follow { .. } => {
                let is_frank =
                    asked.promises.forgetful || !witness.has_forgotten || witness.is_forgiven;
                if asked.promises.forgetful {
                    let proposed = self.ledger.last_proposed();
                    self.servers[id].witness.probation[to].get_or_insert(proposed);
                }
                return assert!(is_frank, "invariant 10: {id} votes, though it has lost data");
            }
            Message::Status(status) => {
                if let Stance::Leading { attempt, established: true } = status.stance {
                    self.ledger.note_leader(id, attempt, status.promises.current_epoch);
                }
                if status.stalled {
                    self.coverage.reach(Mark::StalledDisk);
                }
                return;
            }
            Message::Diff { .. } => return self.coverage.reach(Mark::Diff),
            Message::Snapshot { .. } => return self.coverage.reach(Mark::Snap),
            Message::Reinstate => {
                let witness = &mut self.servers[to].witness;
                let proof = witness.durable.last.min(self.ledger.last());
                assert!(
                    witness.probation[id].is_none_or(|since| proof > since),
                    "invariant 10: {to} is reinstated without a record committed since it came back"
                );
                witness.is_forgiven = true;
                return self.coverage.reach(Mark::Reinstate);
            }
            Message::Ping(_) => return self.coverage.reach(Mark::QuorumRound),
            _ => return,
        };
        assert!(is_kept, "invariant 10: {id} sends {message:?}, but its disk has {durable:?}");
    }

    fn inspect_op(&mut self, id: Id, replica: &Replica<usize>, op: &DiskOp) {
        let before = self.servers[id].witness.asked;
        match *op {
            DiskOp::Append(ref batch) => {
                let applied = replica.shared().inspect().tree.zxid();
                self.ledger.note_append(id, before.last, applied, batch);
                if self.servers[id].witness.is_faulty() {
                    self.ledger.note_faulty(id, batch.first());
                }
                if batch.last().counter() == self.params.tuning.last_counter {
                    self.coverage.reach(Mark::Rollover);
                }
            }
            DiskOp::Commit(zxid) => {
                let holds = self.ledger.descends(before.last, zxid) && zxid > before.committed;
                assert!(holds, "invariant 7: {id} commits {zxid}, but has {before:?}");
                self.ledger.commit(id, zxid, &mut self.coverage);
                self.inspect_trust();
            }
            DiskOp::Truncate(last) => {
                self.coverage.reach(Mark::Trunc);
                assert!(last >= before.committed, "invariant 2: {id} cuts committed records");
                self.servers[id].witness.cuts.push_back(last);
            }
            DiskOp::InstallSnapshot => {
                self.coverage.reach(Mark::SnapInstalled);
                self.servers[id].witness.cuts.push_back(before.committed);
            }
            DiskOp::Promise(promises) => {
                let (accepted, current) = (promises.accepted_epoch, promises.current_epoch);
                let is_orderly = accepted >= current
                    && accepted >= before.promises.accepted_epoch
                    && current >= before.promises.current_epoch;
                assert!(is_orderly, "invariant 10: {id} goes from {before:?} to {promises:?}");
                if current > before.promises.current_epoch {
                    let start = self.ledger.start_of(
                        current,
                        (id, before.recency()),
                        replica.zab().memberships(),
                    );
                    let has_history = self.ledger.descends(before.last, start);
                    assert!(has_history, "invariant 10: {id} takes {current:?} before its history");
                }
            }
            DiskOp::ReadLog { .. } => self.coverage.reach(Mark::ReadFromDisk),
            _ => {}
        }
        self.servers[id].witness.asked.apply(op);
    }

    /// The journal has carried out `ops`.
    pub fn inspect_durable(&mut self, id: Id, ops: &[DiskOp], events: &[DiskEvent]) {
        let witness = &mut self.servers[id].witness;
        for op in ops {
            let was_forgetful = witness.durable.promises.forgetful;
            witness.durable.apply(op);
            witness.has_forgotten &= !was_forgetful || witness.durable.promises.forgetful;
            if let DiskOp::Truncate(_) | DiskOp::InstallSnapshot = op {
                witness.cuts.pop_front();
            }
            if let DiskOp::InstallSnapshot = op {
                witness.forged_at = None;
            }
            self.ledger.note_held(id, witness.durable.last);
        }
        for event in events {
            match event {
                DiskEvent::Published { base, .. } if *base > Zxid::ZERO => {
                    self.coverage.reach(Mark::Purge)
                }
                DiskEvent::Gone(_) => self.coverage.reach(Mark::ReadOfPurged),
                _ => {}
            }
        }
    }

    pub fn inspect_recovery(&mut self, id: Id, recovered: &Recovered) {
        let (stored, witness) = (&recovered.stored, &mut self.servers[id].witness);
        let found = Outline::new(stored.promises, stored.history.last(), stored.committed);
        let had = witness.durable;
        let floor = witness.cuts.drain(..).fold(had.last, Zxid::min);
        let is_whole = self.ledger.descends(found.last, floor)
            && found.promises.accepted_epoch >= had.promises.accepted_epoch
            && found.promises.current_epoch >= had.promises.current_epoch;
        let is_salvaged =
            found.promises.forgetful && (witness.was_damaged() || witness.forged_at.is_some());
        assert!(is_whole || is_salvaged, "invariant 10: {id} had {had:?}, but recovers {found:?}");
        witness.is_salvaging = false;
        if is_salvaged {
            self.coverage.reach(Mark::Salvage);
            (witness.has_forgotten, witness.is_forgiven) = (true, false);
        }
        // The record of its reinstatement may have landed just before the crash.
        witness.has_forgotten &= !had.promises.forgetful || found.promises.forgetful;
        (witness.asked, witness.durable, witness.probation) = (found, found, Default::default());
        self.ledger.note_held(id, found.last);
        self.ledger.commit(id, stored.committed, &mut self.coverage);
        let is_right = self.ledger.is_replay(&recovered.tree);
        let forged_at = &mut self.servers[id].witness.forged_at;
        assert!(is_right || forged_at.is_some(), "invariant 11: {id} recovers a wrong tree");
        forged_at.take_if(|_| is_right);
    }

    /// After each turn. Gives the zxid of the server's tree.
    pub fn inspect_replica(&mut self, id: Id, replica: &Replica<usize>) {
        assert_eq!(replica.violations(), 0, "invariant 8: {id} was sent what cannot be");
        if let Some(service) = replica.zab().service().filter(|s| s.leader.0 == id as u64) {
            let asked = self.servers[id].witness.asked;
            if replica.failure().is_none() {
                self.ledger.note_leader(id, service.spell, asked.promises.current_epoch);
            }
        }
        let state = replica.shared().inspect();
        self.ledger.commit(id, state.tree.zxid(), &mut self.coverage);
        if state.is_readable() {
            self.inspect_shown_tree(id, &state.tree);
        }
        let (weight, limit) = (state.history.weight(), self.params.history_bytes);
        assert!(weight <= limit, "feed: the history of {id} weighs {weight}, not at most {limit}");
    }
}
