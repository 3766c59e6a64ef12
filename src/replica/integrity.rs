//! What a replica does about its own state: scrub it, and when it is in doubt, find out who is right.
//!
//! A doubt stops the answers at once, but raises no alarm until the replica has all that the leader
//! has, since a verdict may be among that. Then it rebuilds its tree from its own disk. If the doubt
//! comes back, it disputes the prediction; if it is outvoted, it takes the majority's state.

use std::collections::VecDeque;
use std::time::Duration;

use super::court::Report;
use super::ledger::{Cause, Finding, Trial};
use super::{OnDamage, Replica, Sink};
use crate::digest::Digest;
use crate::model::{DigestMode, Error, ErrorCode, Tick, Zxid};
use crate::tree::{SnapshotError, Tree, View};

/// The number of the probe that a doubt sends. Clients' probes count from 1.
pub(super) const DOUBT_PROBE: u64 = 0;
/// Incidents that nobody has taken are kept up to this many.
const KEPT_INCIDENTS: usize = 64;

/// News of this replica's health.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incident {
    Diverged(Finding),
    /// It serves again, with a state that agrees as of this zxid.
    Repaired(Zxid),
}

/// How a replica that has stopped over its digest gets a sound state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remedy {
    /// From its own disk.
    Rebuild,
    /// From the majority.
    Refetch,
}

/// How far a doubt has been pursued under the present leader.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pursuit {
    #[default]
    NotBegun,
    Probing,
    /// All that the leader had proposed is applied at this zxid.
    CatchingUp(Zxid),
    /// The field is the last verdict seen.
    Disputed(Zxid),
}

#[derive(Default)]
pub(super) struct Integrity {
    /// What happened up to here is in the tree by way of the disk, and rebuilding would not change it.
    rebuilt_through: Zxid,
    pursuit: Pursuit,
    has_reported_settings: bool,
    testified: Zxid,
    /// The challenge under way, and when this replica stops waiting for its verdict.
    patience: Option<(Zxid, Tick)>,
    alarm: Option<(Finding, Remedy)>,
    /// An alarm has been raised, and the replica has not served since.
    is_unwell: bool,
    incidents: VecDeque<Incident>,
    last_scrub: Tick,
    scrub_pause: Duration,
}

impl Integrity {
    pub fn note_rebuilt(&mut self, through: Zxid, now: Tick) {
        // The record that raised the alarm may not be known as committed yet. It is applied again.
        // Files are given up only over a verdict that recovery itself has failed.
        let retried = self.alarm.filter(|(finding, remedy)| {
            *remedy == Remedy::Rebuild && finding.cause != Cause::Outvoted
        });
        let through = retried.map_or(through, |(finding, _)| through.max(finding.zxid));
        (self.rebuilt_through, self.alarm, self.last_scrub) = (through, None, now);
    }

    /// Whatever the former leader was told is lost.
    pub fn note_new_leader(&mut self) {
        (self.pursuit, self.has_reported_settings, self.testified) =
            (Pursuit::NotBegun, false, Zxid::ZERO);
    }

    pub fn note_confirmed(&mut self, zxid: Zxid) {
        if self.pursuit == Pursuit::Probing {
            self.pursuit = Pursuit::CatchingUp(zxid);
        }
    }

    /// A pass over `tree` starts now. The next waits so that scrubbing takes about 1% of a core.
    fn note_scrub(&mut self, tree: &Tree, now: Tick) {
        let nanos = 100 * tree.node_count() + tree.size() / 4;
        (self.last_scrub, self.scrub_pause) = (now, Duration::from_nanos(100 * nanos as u64));
    }

    fn record(&mut self, incident: Incident) {
        if self.incidents.len() == KEPT_INCIDENTS {
            self.incidents.pop_front();
        }
        self.incidents.push_back(incident);
    }
}

impl<T> Replica<T> {
    /// Why it is not trusted with clients, if that is because of its digest.
    pub fn finding(&self) -> Option<Finding> {
        self.integrity.alarm.map(|(finding, _)| finding).or(self.ledger.finding())
    }

    /// How to recover from its [`Replica::failure`].
    pub fn on_damage(&self) -> OnDamage {
        match (self.integrity.alarm, self.zab.memberships().next()) {
            (Some((_, Remedy::Refetch)), _) => OnDamage::Discard,
            (_, members) => members
                .map_or(OnDamage::Refuse, |members| OnDamage::among(members, self.options.zab.id)),
        }
    }

    pub fn next_incident(&mut self) -> Option<Incident> {
        self.integrity.incidents.pop_front()
    }

    /// Its digest at earlier zxids, oldest first, and then at the present one.
    pub fn digest_log(&self) -> Vec<(Zxid, Digest)> {
        let tree = &self.shared.inspect().tree;
        let earlier = self.ledger.log.entries().filter(|&(zxid, _)| zxid < tree.zxid());
        let is_kept = tree.digest_settings().mode != DigestMode::Off;
        earlier.chain([(tree.zxid(), tree.digest())]).filter(|_| is_kept).collect()
    }

    /// A view to [`View::verify`], when a scrub is due. Report back to [`Replica::handle_scrub`].
    pub fn next_scrub(&mut self) -> Option<View> {
        if self.now.tick < self.scrub_deadline() {
            return None;
        }
        let view = self.take_view();
        self.has_view_out = self.shared.inspect().tree.digest_settings().mode != DigestMode::Off;
        self.has_view_out.then_some(view)
    }

    /// Writing a snapshot checks all that a scrub does, so either counts as one.
    pub(super) fn take_view(&mut self) -> View {
        let tree = &mut self.shared.write().tree;
        self.integrity.note_scrub(tree, self.now.tick);
        // No digest covers them, so they must not outlive a scrub.
        tree.drop_listings();
        self.has_view_out = true;
        View::of(tree)
    }

    pub fn handle_scrub(&mut self, outcome: Result<(), SnapshotError>, sink: &mut impl Sink<T>) {
        self.has_view_out = false;
        self.tally.scrubs += u64::from(outcome.is_ok());
        if let Err(SnapshotError::Digest { zxid, expected, actual }) = outcome {
            self.raise_alarm(
                Finding { zxid, actual, expected, cause: Cause::Scrub },
                Remedy::Rebuild,
                sink,
            );
        }
    }

    fn scrub_deadline(&self) -> Tick {
        let Integrity { last_scrub, scrub_pause, .. } = self.integrity;
        let interval =
            self.options.scrub_interval.filter(|_| !self.has_view_out && self.failure.is_none());
        interval.map_or(Tick::NEVER, |interval| last_scrub + interval.max(scrub_pause))
    }

    pub(super) fn integrity_deadline(&self) -> Tick {
        if self.service.is_some() && self.next_step().is_some() {
            return Tick(0);
        }
        self.scrub_deadline().min(self.integrity.patience.map_or(Tick::NEVER, |(_, due)| due))
    }

    fn next_step(&self) -> Option<Step> {
        let Self { integrity, ledger, .. } = self;
        if !integrity.has_reported_settings {
            return Some(Step::Tell(Report::Configured(self.options.digest)));
        }
        if let Some(Trial { challenge, disputed, digest }) =
            ledger.trial.filter(|trial| trial.challenge != integrity.testified)
        {
            // Nobody can outvote a sole voter, so it must not testify from the tree in question.
            if disputed > integrity.rebuilt_through
                && self.zab.is_quorum(|server| server == self.options.zab.id)
            {
                let cause = Cause::SoleWitness;
                let finding = Finding { zxid: disputed, actual: digest, expected: digest, cause };
                return Some(Step::Alarm(finding, Remedy::Rebuild));
            }
            return Some(Step::Tell(Report::Testimony { challenge, digest }));
        }
        let doubt = ledger.doubt?;
        match integrity.pursuit {
            Pursuit::NotBegun => Some(Step::Probe),
            Pursuit::Probing => None,
            Pursuit::CatchingUp(zxid) if self.shared.inspect().tree.zxid() < zxid => None,
            _ if doubt.since > integrity.rebuilt_through => {
                Some(Step::Alarm(doubt.finding, Remedy::Rebuild))
            }
            _ if ledger.trial.is_some() => None,
            // Its own copy goes only while the others can do without it. Where they never
            // could, as beside a lone server, a new trial settles the matter instead.
            _ if doubt.finding.cause == Cause::Outvoted
                && self.on_damage() == OnDamage::Salvage =>
            {
                let can_be_spared = self.zab.is_quorum(|server| server != self.options.zab.id);
                if can_be_spared {
                    return Some(Step::Alarm(doubt.finding, Remedy::Refetch));
                }
                // It can still acknowledge, but as leader it would order no writes.
                self.proposer.is_some().then_some(Step::HandOver)
            }
            Pursuit::Disputed(verdict) if verdict == ledger.last_verdict => None,
            _ => Some(Step::Tell(Report::Dispute {
                since: doubt.since,
                as_of: self.shared.inspect().tree.zxid(),
            })),
        }
    }

    /// Takes the steps that the ledger calls for.
    pub(super) fn pursue_doubts(&mut self, sink: &mut impl Sink<T>) {
        if self.integrity.patience.is_some_and(|(_, due)| due <= self.now.tick) {
            self.integrity.patience =
                self.integrity.patience.map(|(challenge, _)| (challenge, Tick::NEVER));
            self.ledger.doubt_for_lack_of_verdict();
            self.ledger.finding().inspect(
                |finding| tracing::error!(id = %self.options.zab.id, "not serving: {finding}"),
            );
            self.follow_ledger(sink);
        }
        while self.service.is_some()
            && let Some(step) = self.next_step()
        {
            match step {
                Step::Probe => {
                    self.integrity.pursuit = Pursuit::Probing;
                    self.zab.confirm(DOUBT_PROBE, Default::default());
                }
                Step::Tell(report) => {
                    match report {
                        Report::Configured(ours) => {
                            self.integrity.has_reported_settings = true;
                            let theirs = self.shared.inspect().tree.digest_settings();
                            if ours != theirs {
                                tracing::info!(id = %self.options.zab.id, "configured with {ours}, which takes effect once a majority of the voters is; until then it is {theirs}");
                            }
                        }
                        Report::Testimony { challenge, .. } => self.integrity.testified = challenge,
                        Report::Dispute { since, .. } => {
                            tracing::warn!(id = %self.options.zab.id, "disputing the leader's digest at zxid {since}");
                            self.integrity.pursuit = Pursuit::Disputed(self.ledger.last_verdict);
                        }
                    }
                    self.zab.report(report.encode());
                }
                Step::HandOver => {
                    self.zab.hand_over("this leader's state was outvoted");
                    self.follow_service(sink);
                }
                Step::Alarm(finding, remedy) => self.raise_alarm(finding, remedy, sink),
            }
        }
    }

    /// Brings the clients and the timers into line with the ledger and the leader.
    pub(super) fn follow_ledger(&mut self, sink: &mut impl Sink<T>) {
        let challenge = self.ledger.trial.map(|trial| trial.challenge);
        if challenge != self.integrity.patience.map(|(challenge, _)| challenge) {
            let due = self.now.tick + self.options.zab.tuning.election_timeout;
            self.integrity.patience = challenge.map(|challenge| (challenge, due));
        }
        let is_trusted = self.ledger.doubt.is_none() && self.failure.is_none();
        if is_trusted {
            self.integrity.pursuit = Pursuit::NotBegun;
        }
        if is_trusted != self.is_trusted {
            let mut state = self.shared.write();
            (self.is_trusted, state.withdrawn) = (is_trusted, !is_trusted);
            if !is_trusted {
                self.front.on_state_replaced(&state, sink);
            }
        }
        let serving = self.service.filter(|_| is_trusted);
        if serving != self.serving {
            self.serving = serving;
            self.front.on_leader_changed(serving.is_some());
        }
        if serving.is_some() && challenge.is_none() && std::mem::take(&mut self.integrity.is_unwell)
        {
            let zxid = self.shared.inspect().tree.zxid();
            tracing::warn!(id = %self.options.zab.id, "repaired, and serving again from zxid {zxid}");
            self.integrity.record(Incident::Repaired(zxid));
        }
    }

    pub(super) fn raise_alarm(
        &mut self,
        finding: Finding,
        remedy: Remedy,
        sink: &mut impl Sink<T>,
    ) {
        if self.failure.is_some() {
            return;
        }
        self.integrity.alarm = Some((finding, remedy));
        self.integrity.is_unwell = true;
        self.integrity.record(Incident::Diverged(finding));
        let plan = match remedy {
            Remedy::Rebuild => "rebuilding it from disk",
            Remedy::Refetch => "fetching the majority's state",
        };
        self.fail(
            Error::new(
                ErrorCode::DataInconsistency,
                format!("this replica has diverged: {finding}; {plan}"),
            ),
            sink,
        );
    }
}

enum Step {
    Probe,
    Tell(Report),
    HandOver,
    Alarm(Finding, Remedy),
}
