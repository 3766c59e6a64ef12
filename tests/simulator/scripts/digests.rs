//! Trees that go wrong, and their repair.

use zoolet::model::{DigestHash, DigestSettings, Query};
use zoolet::replica::Cause;
use zoolet::tree::Sabotage;
use zoolet::zab::Message;

use super::stage::{create, read, set};
use crate::oracle::Mark;
use crate::world::{Id, MS, NEVER, Params, SECOND, Sim};

impl Sim {
    fn cause_of_doubt(&self, id: Id) -> Option<Cause> {
        Some(self.servers[id].replica()?.finding()?.cause)
    }

    /// The end of each story: every tree is right, and is so after a restart with no alarm.
    fn prove_repaired(&mut self) {
        self.settle();
        self.expect("the repair", Self::is_repaired);
        self.check_trees();
        self.restart_all();
        self.write(0, "/afterwards");
        self.check_trees();
    }

    /// Has `leader` commit a prediction from a corrupt tree.
    fn mispredict(&mut self, leader: Id) {
        self.write(leader, "/a");
        let client = self.session(leader);
        self.corrupt(leader, Sabotage::Version("/a"));
        self.ask(client, set("/a", "acknowledged")).unwrap();
        self.disconnect(client);
        assert!(self.ledger.is_disputed());
    }

    /// Gives `id` a disk that reproduces a wrong state, and a later record to show that by.
    fn forge(&mut self, id: Id, leader: Id) {
        self.write(leader, "/before");
        self.run_for(300 * MS);
        self.forge_snapshot(id, NEVER);
        self.write(leader, "/after");
    }
}

#[test]
fn a_scrub_mends_a_value_that_nobody_writes() {
    for role in 0..2 {
        let params = Params { scrub_interval: Some(SECOND), ..Params::calm(3) };
        let (mut sim, ids) = Sim::elected_with::<3>(params);
        sim.write(ids[0], "/a");
        sim.breathe();
        sim.corrupt(ids[role], Sabotage::Data("/a"));
        sim.until(Sim::is_repaired);
        assert!(sim.coverage.has_reached(Mark::ScrubAlarm));
        let client = sim.session(ids[role]);
        assert_eq!(sim.ask(client, read("/a", Query::Data { watch: false })).unwrap().data, None);
        sim.prove_repaired();
    }
}

#[test]
fn a_faulty_leader_is_repaired_with_one_follower_down() {
    let (mut sim, [leader, follower, absent]) = Sim::elected();
    sim.kill(absent);
    sim.mispredict(leader);
    sim.until(|sim| !sim.ledger.is_disputed() && sim.serves(leader) && sim.serves(follower));
    let client = sim.session(leader);
    let outcome = sim.ask(client, read("/a", Query::Data { watch: false })).unwrap();
    assert_eq!(outcome.data.unwrap(), b"acknowledged");
    assert_eq!(outcome.stat.unwrap().version, 1);
    sim.prove_repaired();
}

#[test]
fn with_no_majority_it_stays_stopped_and_says_why_until_the_missing_voter_returns() {
    let (mut sim, [leader, forged, absent]) = Sim::elected();
    sim.forge(forged, leader);
    sim.kill(absent);
    sim.start(&[forged]);
    sim.run_for(5 * SECOND);
    let end = sim.now + 5 * SECOND;
    assert!(!sim.reaches(end - sim.now, |sim| sim.serves(leader) || sim.serves(forged)));
    for id in [leader, forged] {
        let why = sim.servers[id].replica().unwrap().finding().unwrap().to_string();
        assert!(why.contains("no majority"), "{why}");
    }
    assert!(!sim.coverage.has_reached(Mark::Verdict) && !sim.coverage.has_reached(Mark::Refetch));
    sim.prove_repaired();
    assert!(sim.coverage.has_reached(Mark::Refetch) && sim.all_have("/after"));
}

#[test]
fn a_follower_catches_up_across_a_void_prediction_and_its_verdict_with_no_alarm() {
    let mut params = Params::calm(3);
    params.tuning.window_bytes = 64;
    let (mut sim, [leader, follower, absent]) = Sim::elected_with(params);
    sim.kill(absent);
    sim.mispredict(leader);
    sim.until(|sim| !sim.ledger.is_disputed() && sim.serves(leader) && sim.serves(follower));
    sim.forget_messages();
    sim.settle();
    let leader = sim.leader().unwrap();
    assert!(sim.has_sent(leader, absent, |message| matches!(message, Message::Diff { .. })));
    assert_eq!(sim.servers[absent].witness.alarms, 0);
    sim.prove_repaired();
}

#[test]
fn an_outvoted_replica_keeps_its_files_while_another_voter_is_forgetful() {
    let (mut sim, [leader, forged, wiped]) = Sim::elected();
    sim.forge(forged, leader);
    sim.start(&[forged]);
    sim.until(|sim| sim.cause_of_doubt(forged) == Some(Cause::Outvoted));
    sim.kill(forged);
    sim.wipe(wiped, sim.now);
    for from in [leader, forged] {
        sim.hold(from, wiped, |message| matches!(message, Message::Reinstate));
    }
    sim.run_for(SECOND);
    sim.start(&[forged]);
    sim.run_for(5 * SECOND);
    assert!(sim.status(wiped).promises.forgetful);
    assert!(!sim.coverage.has_reached(Mark::Refetch) && !sim.serves(forged));
    sim.prove_repaired();
    assert!(sim.coverage.has_reached(Mark::Refetch) && sim.all_have("/after"));
}

#[test]
fn a_dropped_change_of_settings_is_caught_before_a_snapshot_keeps_it() {
    let (mut sim, [lone]) =
        Sim::elected_with(Params { snapshot_after_bytes: 1, ..Params::calm(1) });
    let client = sim.session(lone);
    sim.ask(client, create("/a")).unwrap();
    sim.run_for(300 * MS);
    let settings = DigestSettings { hash: DigestHash::Sha256, ..DigestSettings::default() };
    sim.params.digests = vec![settings];
    sim.kill(lone);
    sim.start(&[lone]);
    sim.until(|sim| sim.serves(lone));
    assert_ne!(sim.ledger.tree().digest_settings(), settings);
    sim.corrupt(lone, Sabotage::DropNextApply);
    sim.until(|sim| sim.ledger.tree().digest_settings() == settings);
    assert!(!sim.serves(lone));
    sim.prove_repaired();
}

#[test]
fn a_sole_voter_rebuilds_before_it_judges_an_observers_dispute() {
    let (mut sim, [voter, observer]) =
        Sim::elected_with(Params { observers: 1, ..Params::calm(1) });
    sim.mispredict(voter);
    sim.until(Sim::is_repaired);
    assert!(sim.has(observer, "/a") && !sim.coverage.has_reached(Mark::Outvoted));
    sim.prove_repaired();
}

#[test]
fn an_outvoted_leader_that_cannot_be_spared_hands_over_to_a_healthy_voter() {
    let (mut sim, _) = Sim::elected::<3>();
    // The highest id wins a tie.
    let [absent, healthy, forged] = [0, 1, 2];
    sim.forge(forged, healthy);
    sim.start(&[forged]);
    sim.until(|sim| sim.cause_of_doubt(forged) == Some(Cause::Outvoted));
    sim.power_off(&[absent, healthy, forged]);
    sim.start(&[healthy, forged]);
    sim.until(|sim| {
        sim.servers[forged]
            .replica()
            .and_then(|r| r.zab().service())
            .is_some_and(|service| service.leader.0 == forged as u64)
    });
    sim.elect(&[healthy]);
    sim.write(healthy, "/meanwhile");
    assert!(!sim.coverage.has_reached(Mark::Refetch));
    sim.prove_repaired();
}

#[test]
fn a_fault_in_memory_beside_a_void_prediction_costs_no_journal() {
    let (mut sim, [leader, late, ..]) = Sim::elected::<5>();
    sim.mispredict(leader);
    // It has rebuilt over the void prediction, and is away for the trial.
    sim.until(|sim| sim.servers[late].replica().is_none());
    sim.isolate(late);
    sim.until(|sim| sim.servers[late].replica().is_some());
    assert_eq!(sim.cause_of_doubt(late), Some(Cause::Prediction));
    sim.until(|sim| !sim.ledger.is_disputed());
    sim.misapply(late);
    sim.prove_repaired();
    assert_eq!(sim.servers[late].witness.alarms, 2);
    assert!(!sim.coverage.has_reached(Mark::Refetch));
}
