//! A server's disk and snapshot threads, with the policy of `runtime::disk`. Work reaches the fake
//! disk when its time is up, so a crash finds it not begun, done, or cut at any one operation.

use zoolet::journal::{self, Journal};
use zoolet::model::{Error, ErrorCode, Result, ServerId, Zxid};
use zoolet::replica::{self, NoSnapshot, OnDamage, Recovered};
use zoolet::tree::{SnapshotError, View};
use zoolet::zab::{DiskEvent, DiskOp};

use super::corruption::STRAY_PATH;
use super::server::Letter;
use super::{Id, MS, NEVER, SECOND, Sim, Time};
use crate::fake_disk::FakeDisk;
use crate::oracle::Mark;

const IDLE_AFTER: Time = 200 * MS;
const FIRST_RETRY: Time = 20 * MS;
const LAST_RETRY: Time = 2 * SECOND;

pub(super) enum DiskNews {
    Event(DiskEvent),
    Snapshot(Result<Zxid, NoSnapshot>),
    Scrubbed(Result<(), SnapshotError>),
    Failed(Error),
    Reopened(Box<Recovered>),
}

#[derive(Default)]
pub(super) struct Storage {
    journal: Option<Journal<FakeDisk>>,
    queued: Vec<DiskOp>,
    /// When the group in hand is done, and how many of the queued operations it has.
    group: Option<(Time, usize)>,
    idles_at: Option<Time>,
    snapshot: Option<(Time, View)>,
    scrub: Option<(Time, View)>,
    reopening: Option<(Time, OnDamage)>,
    retry: Time,
}

impl Storage {
    pub fn due(&self) -> Time {
        let work = self.group.map(|(at, _)| at).or(self.reopening.map(|(at, _)| at));
        let snapshot = self.snapshot.as_ref().or(self.scrub.as_ref()).map_or(NEVER, |&(at, _)| at);
        work.or(self.idles_at).unwrap_or(NEVER).min(snapshot)
    }

    /// Whether every record on disk is marked as synced, so that damage to it can be told.
    pub fn is_marked(&self) -> bool {
        self.journal.as_ref().is_some_and(|journal| !journal.owes_mark())
    }

    pub fn stop(&mut self) {
        *self = Self::default();
    }
}

impl Sim {
    pub(super) fn submit_to_disk(&mut self, id: Id, op: DiskOp) {
        if let DiskOp::ReceiveSnapshot(zxid) = op {
            let witness = &mut self.servers[id].witness;
            witness.latest_snapshot = witness.latest_snapshot.max(zxid);
            witness.history_start = witness.history_start.max(zxid);
        }
        let (now, is_urgent) = (self.now, !matches!(op, DiskOp::Commit(_)));
        let done = now + self.delay(self.params.disk_delay);
        let storage = &mut self.servers[id].storage;
        storage.queued.push(op);
        storage.idles_at.get_or_insert(now + IDLE_AFTER);
        match &mut storage.group {
            None if is_urgent => storage.group = Some((done, storage.queued.len())),
            // A turn's operations are handed over together, and end with their sync.
            Some((_, count)) if *count + 1 == storage.queued.len() => {
                let is_open = !matches!(storage.queued[*count - 1], DiskOp::Sync(_));
                *count += usize::from(is_open);
            }
            _ => {}
        }
    }

    pub(super) fn begin_snapshot(&mut self, id: Id, view: View) {
        let done = self.now + self.delay(4 * self.params.disk_delay);
        let witness = &mut self.servers[id].witness;
        witness.latest_snapshot = witness.latest_snapshot.max(view.zxid());
        self.servers[id].storage.snapshot = Some((done, view));
    }

    pub(super) fn begin_scrub(&mut self, id: Id, view: View) {
        self.coverage.reach(Mark::Scrub);
        let done = self.now + self.delay(4 * self.params.disk_delay);
        self.servers[id].storage.scrub = Some((done, view));
    }

    pub(super) fn reopen(&mut self, id: Id, on_damage: OnDamage) {
        let storage = &mut self.servers[id].storage;
        storage.retry = (2 * storage.retry).clamp(FIRST_RETRY, LAST_RETRY);
        storage.scrub = None;
        (storage.snapshot, storage.reopening) = (None, Some((self.now + storage.retry, on_damage)));
    }

    pub(super) fn step_disk(&mut self, id: Id) {
        let (now, storage) = (self.now, &mut self.servers[id].storage);
        if let Some((_, view)) = storage.snapshot.take_if(|(at, _)| *at <= now) {
            let (disk, block) = (self.servers[id].disk.clone(), self.params.snapshot_block_bytes);
            let written = replica::write_snapshot(disk, view, block, || true);
            if !self.has_halted(id, Mark::CrashInSnapshot) {
                self.tell(id, DiskNews::Snapshot(written));
            }
        } else if let Some((_, view)) = storage.scrub.take_if(|(at, _)| *at <= now) {
            self.tell(id, DiskNews::Scrubbed(view.verify(|| true)));
        } else if let Some((_, count)) = storage.group.take() {
            self.run_group(id, count, false);
        } else if storage.idles_at.is_some() {
            let count = storage.queued.len();
            self.run_group(id, count, true);
        } else if let Some((_, on_damage)) = storage.reopening.take() {
            storage.journal = None;
            match self.open_journal(id, on_damage) {
                Some(recovered) => self.tell(id, DiskNews::Reopened(Box::new(recovered))),
                None if self.servers[id].process.is_some() => self.reopen(id, on_damage),
                None => {}
            }
        }
    }

    fn run_group(&mut self, id: Id, count: usize, then_idles: bool) {
        let done = self.now + self.delay(self.params.disk_delay);
        let storage = &mut self.servers[id].storage;
        let ops: Vec<_> = storage.queued.drain(..count).collect();
        let is_urgent = storage.queued.iter().any(|op| !matches!(op, DiskOp::Commit(_)));
        storage.group = is_urgent.then_some((done, storage.queued.len()));
        storage.idles_at = (!then_idles).then_some(self.now + IDLE_AFTER);
        let Some(journal) = &mut storage.journal else { return };
        let mut events = Vec::new();
        let ran = journal.run(ops.iter().cloned(), &mut events);
        let result = ran.clone().and_then(|()| if then_idles { journal.idle() } else { Ok(()) });
        if ran.is_ok() {
            self.inspect_durable(id, &ops, &events);
        }
        let is_syncing = |op: &DiskOp| {
            matches!(op, DiskOp::Truncate(_) | DiskOp::InstallSnapshot | DiskOp::Promise(_))
        };
        let mark = if ops.iter().any(is_syncing) { Mark::CrashInSync } else { Mark::CrashInAppend };
        if self.has_halted(id, mark) {
            return;
        }
        events.into_iter().for_each(|event| self.tell(id, DiskNews::Event(event)));
        if let Err(error) = result {
            self.servers[id].storage.journal = None;
            self.servers[id].witness.note_failure(id, &error);
            self.tell(id, DiskNews::Failed(error));
        }
    }

    pub fn journal_options(&mut self, id: Id) -> journal::Options {
        journal::Options {
            server: ServerId(id as u64),
            segment_bytes: self.params.segment_bytes,
            retain_snapshots: self.params.retain_snapshots,
            salt_seed: self.rng.u64(..),
        }
    }

    /// `None` if the disk failed, which may pass.
    pub(super) fn open_journal(&mut self, id: Id, on_damage: OnDamage) -> Option<Recovered> {
        let options = self.journal_options(id);
        let server = &mut self.servers[id];
        server.witness.is_salvaging = server.witness.may_have_lost_data(&server.disk);
        let history_bytes = self.params.history_bytes;
        let opened =
            replica::recover_with_history(&server.disk, &options, on_damage, history_bytes);
        if self.has_halted(id, Mark::CrashInRecovery) {
            return None;
        }
        match opened {
            Ok((journal, mut recovered)) => {
                recovered.history.page_bytes = self.params.page_bytes;
                let stored = &recovered.stored;
                let (promises, history, committed) =
                    (stored.promises, &stored.history, stored.committed);
                self.trace(format_args!("{id} recovers {promises:?} {history:?} {committed}"));
                self.inspect_recovery(id, &recovered);
                let witness = &mut self.servers[id].witness;
                witness.history_start = witness.latest_snapshot.min(recovered.tree.zxid());
                witness.spoilt = Vec::from_iter(witness.forged_at.map(|_| STRAY_PATH.into()));
                self.servers[id].storage.journal = Some(journal);
                Some(recovered)
            }
            Err(error) => {
                let may_pass = error.code() == ErrorCode::Storage;
                assert!(may_pass, "invariant 13: server {id} cannot start: {error}");
                None
            }
        }
    }

    /// Carries out the crash that the disk was set to meet, if it has.
    fn has_halted(&mut self, id: Id, mark: Mark) -> bool {
        let has_halted = self.servers[id].disk.has_crashed();
        if has_halted {
            self.coverage.reach(mark);
            self.crash_by_chance(id);
        }
        has_halted
    }

    fn tell(&mut self, id: Id, news: DiskNews) {
        self.servers[id].post(self.now, Letter::Disk(news));
    }
}
