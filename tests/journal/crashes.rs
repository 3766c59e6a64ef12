//! Random work, cut short at every step by every kind of failure, against a list of zxids.

use fastrand::Rng;
use zoolet::journal::FileName;
use zoolet::model::{EnsembleId, Epoch};
use zoolet::zab::{DiskEvent, DiskOp, Promises, WriteId};
use zoolet::{ErrorCode, Result, Zxid};

use crate::fake_disk::FakeDisk;
use crate::harness::*;

/// `JOURNAL_SEEDS=100` runs a hundred times as many.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("JOURNAL_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

pub struct Model {
    rng: Rng,
    pub log: Vec<Zxid>,
    pub promises: Promises,
    committed: usize,
    /// The least that recovery may report as committed.
    marked: Zxid,
    epoch: u32,
    /// What a crash may leave: the last durable state, and each one since.
    possible: Vec<(Vec<Zxid>, Promises)>,
}

impl Model {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            log: Vec::new(),
            promises: Promises::default(),
            committed: 0,
            marked: Zxid::ZERO,
            epoch: 1,
            possible: vec![Default::default()],
        }
    }

    fn changed(&mut self) {
        self.possible.push((self.log.clone(), self.promises));
    }

    fn grow(&mut self) -> Zxid {
        let last = self.log.last().copied().unwrap_or_default();
        *self.log.push_mut(last.next_in(Epoch(self.epoch)).unwrap())
    }

    fn plan(&mut self, disk: &FakeDisk, ops: &mut Vec<DiskOp>) -> Result<()> {
        match self.rng.u8(..24) {
            0 => self.epoch += self.rng.u32(1..400),
            1 => {
                self.promises.accepted_epoch.0 += 1;
                self.promises.ensemble = Some(EnsembleId(self.rng.u64(..)));
                self.changed();
                ops.push(DiskOp::Promise(self.promises));
            }
            2 | 3 => {
                self.log.truncate(self.rng.usize(self.committed..=self.log.len()));
                self.epoch += 1;
                self.changed();
                ops.push(DiskOp::Truncate(self.log.last().copied().unwrap_or_default()));
            }
            4 if self.rng.bool() => {
                self.log.truncate(self.committed);
                self.epoch += 1;
                (0..self.rng.u8(1..30)).for_each(|_| _ = self.grow());
                self.committed = self.log.len();
                self.changed();
                ops.extend(install(&self.log));
            }
            5..=8 if self.committed > 0 && ops.is_empty() => {
                ops.push(snapshot(disk, &self.log[..self.committed], None)?);
            }
            9..=13 if self.committed < self.log.len() => {
                self.committed = self.rng.usize(self.committed + 1..=self.log.len());
                ops.push(DiskOp::Commit(self.log[self.committed - 1]));
            }
            _ => {
                let first = self.log.len();
                for _ in 0..self.rng.u8(1..7) {
                    self.grow();
                    self.changed();
                }
                ops.push(append(&self.log[first..]));
            }
        }
        Ok(())
    }

    /// Opens the journal, and checks that it holds what it must.
    pub fn reopen(&mut self, disk: &FakeDisk) -> Result<Opened<FakeDisk>> {
        let mut opened = open(disk)?;
        let found = (opened.log.clone(), opened.stored.promises);
        assert!(self.possible.contains(&found), "{found:?} is none of {:?}", self.possible);
        let committed = opened.log.partition_point(|&zxid| zxid <= opened.stored.committed);
        assert!(self.log[..self.committed].starts_with(&opened.log[..committed]));
        assert!(opened.stored.committed >= self.marked);
        (self.committed, self.marked) = (committed, opened.stored.committed);
        (self.log, self.promises) = found.clone();
        self.possible = vec![found];
        self.epoch += 1;
        opened.verify_reads()?;
        Ok(opened)
    }

    pub fn work(&mut self, disk: &FakeDisk, groups: u64) -> Result<Opened<FakeDisk>> {
        let mut opened = self.reopen(disk)?;
        for group in 0..groups {
            let mut ops = Vec::new();
            (0..self.rng.u8(1..4)).try_for_each(|_| self.plan(disk, &mut ops))?;
            ops.push(DiskOp::Sync(WriteId(group)));
            let events = opened.run(ops)?;
            assert!(matches!(events.last(), Some(DiskEvent::Durable(id)) if id.0 == group));
            self.possible.drain(..self.possible.len() - 1);
            if self.rng.u8(..6) == 0 {
                opened.journal.idle()?;
                assert!(!opened.journal.owes_mark());
                self.marked = self.log[..self.committed].last().copied().unwrap_or_default();
            }
        }
        Ok(opened)
    }

    /// Works until it is done or the disk fails, which must never look like damage.
    fn endure(&mut self, disk: &FakeDisk, groups: u64) {
        let closes = self.rng.bool();
        let done =
            self.work(disk, groups).and_then(|o| if closes { o.journal.close() } else { Ok(()) });
        if let Err(error) = done {
            assert_eq!(error.code(), ErrorCode::Storage, "{error}");
        }
    }
}

/// Prints what to rerun when a test fails.
pub struct Case(pub String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed at {}", self.0);
        }
    }
}

#[test]
fn power_loss_at_every_step_loses_nothing_acknowledged() {
    for seed in seeds(10) {
        for step in 0.. {
            let _case = Case(format!("seed {seed}, step {step}"));
            let (disk, mut model) = (FakeDisk::new(seed << 32 | step), Model::new(seed));
            disk.crash_after(step);
            model.endure(&disk, 25);
            let crashed = disk.has_crashed();
            disk.power_loss();
            model.reopen(&disk).unwrap();
            if !crashed {
                assert!(step > 50);
                break;
            }
        }
    }
}

#[test]
fn failures_of_every_kind_may_follow_each_other_also_in_recovery() {
    for seed in seeds(200) {
        let _case = Case(format!("seed {seed}"));
        let (disk, mut model, mut rng) =
            (FakeDisk::new(seed), Model::new(seed), Rng::with_seed(!seed));
        for _ in 0..15 {
            let soon = if rng.bool() { 1 } else { 5 };
            match rng.u8(..4) {
                0 => disk.fail_sync_after(rng.u64(..6 * soon)),
                1 => disk.set_free_space(Some(rng.u64(..1500 * soon))),
                _ => disk.crash_after(rng.u64(..16 * soon)),
            }
            model.endure(&disk, rng.u64(..10));
            disk.heal();
            if rng.bool() { disk.power_loss() } else { disk.kill() }
        }
        model.reopen(&disk).unwrap();
        let names = disk.files().into_iter().map(|(_, name)| FileName::parse(&name).unwrap());
        for name in names {
            assert!(matches!(
                name,
                FileName::Manifest | FileName::Segment(_) | FileName::Snapshot(_)
            ));
        }
    }
}

#[test]
fn salvage_cut_short_at_any_step_never_yields_less_without_saying_so() {
    let mut refusals = 0;
    for seed in seeds(120) {
        let (damaged, mut model) = (FakeDisk::new(seed), Model::new(seed));
        model.work(&damaged, 20).unwrap().journal.idle().unwrap();
        let mut rng = Rng::with_seed(seed);
        for _ in 0..rng.u8(1..4) {
            match rng.choice(damaged.files()).filter(|_| rng.u8(..3) == 0) {
                Some((area, name)) => damaged.delete(area, &name),
                None => _ = damaged.flip_random_bit(),
            }
        }
        let Err(error) = open(&damaged.copy(0)) else { continue };
        assert_eq!(error.code(), ErrorCode::Corrupt, "seed {seed}: {error}");
        refusals += 1;
        let kept = salvage(&damaged.copy(0)).unwrap().log;
        assert!(model.log.starts_with(&kept) || error.to_string().contains("manifest"), "{seed}");
        for step in 0.. {
            let _case = Case(format!("seed {seed}, step {step}"));
            let disk = damaged.copy(step);
            disk.crash_after(step);
            let finished = salvage(&disk).is_ok() && !disk.has_crashed();
            disk.power_loss();
            let reopened = open(&disk);
            assert!(reopened.is_ok() || !finished);
            let mut opened = reopened.or_else(|_| salvage(&disk)).unwrap();
            assert!(opened.stored.promises.forgetful);
            assert_eq!(opened.log, kept);
            opened.verify_reads().unwrap();
            if finished {
                break;
            }
        }
    }
    assert!(refusals > 20);
}
