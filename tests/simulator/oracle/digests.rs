//! Alarms come only with cause, and nothing is shown after a mismatch.

use zoolet::model::{SessionId, Zxid};
use zoolet::replica::{Cause, Finding, Incident, OnDamage, Replica};
use zoolet::tree::{Tree, View};

use super::Mark;
use crate::world::{Id, Sim};

/// What was spoilt in a server's memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Corruption {
    Znode(String),
    Session(SessionId),
    DroppedAfter(Zxid),
}

impl Corruption {
    pub fn znode(&self) -> Option<&str> {
        if let Self::Znode(path) = self { Some(path) } else { None }
    }
}

impl Sim {
    /// A tree that clients can read is right, or else has met no mismatch yet.
    pub(super) fn inspect_shown_tree(&self, id: Id, tree: &Tree) {
        let (witness, zxid) = (&self.servers[id].witness, tree.zxid());
        let is_right = self.ledger.is_replay(tree);
        assert!(
            is_right || witness.is_faulty(),
            "invariant 11: the tree of {id} is wrong at {zxid}"
        );
        let prediction = self.ledger.entry(zxid).and_then(|entry| entry.prediction);
        assert!(
            prediction.is_none_or(|digest| digest == tree.digest().0)
                || witness.forged_at == Some(zxid),
            "digest: {id} shows a tree that is not as predicted at {zxid}"
        );
    }

    /// After each turn, in which the server gave away states up to `shown`.
    pub fn inspect_health(&mut self, id: Id, replica: &mut Replica<usize>, shown: Option<Zxid>) {
        while let Some(incident) = replica.next_incident() {
            let Incident::Diverged(finding) = incident else { continue };
            let is_settled = self.is_mended && self.member_ids().contains(&id);
            assert!(!is_settled, "digest: {id} raises an alarm after all was repaired: {finding}");
            self.inspect_finding(id, finding);
            let witness = &mut self.servers[id].witness;
            (witness.is_alarmed, witness.alarms) = (true, witness.alarms + 1);
            self.coverage.reach(Mark::Rebuild);
        }
        let Some(finding) = replica.finding() else { return };
        if replica.failure().is_none() {
            self.inspect_finding(id, finding);
        }
        let is_mismatch =
            matches!(finding.cause, Cause::Prediction | Cause::Outvoted | Cause::SettingsNotTaken);
        let is_silent = replica.shared().read().is_none()
            && replica.leader().is_none()
            && (!is_mismatch || shown < Some(finding.zxid));
        assert!(is_silent, "digest: {id} goes on answering, though {finding}");
    }

    fn inspect_finding(&mut self, id: Id, finding: Finding) {
        let is_faulty = self.servers[id].witness.is_faulty();
        let (has_cause, mark) = match finding.cause {
            Cause::Prediction => {
                let is_void = self.ledger.entry(finding.zxid).is_some_and(|e| e.is_mispredicted);
                (is_faulty || is_void, None)
            }
            Cause::SettingsNotTaken => (is_faulty, None),
            Cause::SoleWitness => (self.coverage.has_reached(Mark::Dispute), None),
            Cause::Scrub => (is_faulty, Some(Mark::ScrubAlarm)),
            Cause::Outvoted => (is_faulty, Some(Mark::Outvoted)),
            Cause::NoMajority => (self.coverage.has_reached(Mark::Dispute), Some(Mark::NoMajority)),
        };
        assert!(has_cause, "invariant 8: {id} is healthy, but finds that {finding}");
        mark.into_iter().for_each(|mark| self.coverage.reach(mark));
    }

    /// Only a server whose disk is wrong gives up its files.
    pub fn inspect_remedy(&mut self, id: Id, on_damage: OnDamage) {
        if on_damage == OnDamage::Discard {
            assert!(
                self.servers[id].witness.forged_at.is_some(),
                "digest: {id} discards sound files"
            );
            self.coverage.reach(Mark::Refetch);
        }
    }

    /// It is gone once the tree hashes afresh to the history's digest, as after it was overwritten.
    pub fn see_if_corruption_is_gone(&mut self, id: Id, replica: &Replica<usize>) {
        let (witness, tree) = (&mut self.servers[id].witness, &replica.shared().inspect().tree);
        let is_gone = |corruption: &mut Corruption| {
            *corruption != Corruption::DroppedAfter(tree.zxid())
                && replica.finding().is_none()
                && self.ledger.is_replay(tree)
                && View::of(tree).verify(|| true).is_ok()
        };
        if witness.corruption.take_if(is_gone).is_some() {
            self.coverage.reach(Mark::CorruptionGone);
        }
    }
}
