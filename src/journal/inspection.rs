//! Reading a journal as recovery would, but all of it, and without changing anything.

use super::listing::Records;
use super::manifest::Manifest;
use super::replay::Replay;
use super::segment::{End, SegmentReader};
use super::snapshot::SnapshotReader;
use super::store::Store;
use super::survey::Survey;
use super::{Disk, FileName, Options, Restore};
use crate::model::{EnsembleId, Epoch, Error, ErrorCode, Result, ServerId, Zxid};
use crate::zab::History;

pub struct Inspection<D> {
    store: Store<D>,
    /// As it is on disk.
    saved: Manifest,
    /// With what was appended since it was saved.
    found: Manifest,
    log_damage: Option<Error>,
}

impl<D: Disk> Inspection<D> {
    /// Reads the whole log, to learn where it ends and what is committed.
    pub fn open(disk: D) -> Result<Self> {
        let store = Store(disk);
        let survey = Survey::take(&store)?;
        if survey.files.is_empty() {
            let directory = store.0.describe(super::Area::Data, "");
            let message = format!("directory {directory} holds no data of Zoolet's");
            return Err(Error::new(ErrorCode::BadConfig, message));
        }
        let server = Manifest::load(&store)?.owner.server;
        let options = Options { server, segment_bytes: 0, retain_snapshots: 1, salt_seed: 0 };
        let saved = survey.manifest(&store, &options, false)?;
        let mut found = saved.clone();
        let replay = Replay::run(&store, &mut found, saved.base, false, &mut Ignore)?;
        found.committed = saved.snapshots.iter().fold(replay.committed, |a, &b| a.max(b));
        Ok(Self { store, saved, found, log_damage: replay.damage.map(|damage| damage.error) })
    }

    /// What fails its checksum in the manifest, the log and each snapshot.
    pub fn damage(&self) -> Vec<Error> {
        let Self { store, found, .. } = self;
        let unread = found.segments[..found.segment_after(found.base)].iter();
        let headers = unread.map(|s| SegmentReader::open(store, s, End::Exactly(s.base)).map(drop));
        let snapshots = found.snapshots.iter().map(|&zxid| {
            SnapshotReader::open(store, zxid)?.read_all(|_| Ok(()))?;
            if self.log_damage.is_none() && zxid > found.last() {
                return Err(store.damage(
                    FileName::Snapshot(zxid),
                    0,
                    "the journal ends before it",
                ));
            }
            Ok(())
        });
        let checks = [self.check_manifest()].into_iter().chain(headers).chain(snapshots);
        checks.filter_map(Result::err).chain(self.log_damage.clone()).collect()
    }

    /// A server makes do with one sound copy.
    fn check_manifest(&self) -> Result<()> {
        let file = self.store.open(FileName::Manifest)?;
        let bytes = file.read_start(usize::MAX)?;
        let (first, second) = bytes.split_at(bytes.len() / 2);
        if first == second { Ok(()) } else { Err(file.damage(0, "its two copies differ")) }
    }

    pub fn server(&self) -> ServerId {
        self.found.owner.server
    }

    pub fn ensemble(&self) -> Option<EnsembleId> {
        self.found.promises.ensemble
    }

    /// The latest epoch that this server has heard of.
    pub fn accepted_epoch(&self) -> Epoch {
        self.found.promises.accepted_epoch
    }

    /// What cut the log short, if anything did.
    pub fn log_damage(&self) -> Option<&Error> {
        self.log_damage.as_ref()
    }

    /// The last transaction that this server's files show to be committed.
    pub fn committed(&self) -> Zxid {
        self.found.committed
    }

    pub fn history(&self) -> History {
        self.found.history()
    }

    /// The zxids that a replay can start from, oldest first: the snapshots that the log continues,
    /// and zero if the log is whole.
    pub fn starts(&self) -> Vec<Zxid> {
        let all = [Zxid::ZERO].into_iter().chain(self.found.snapshots.iter().copied());
        all.filter(|&start| start >= self.found.base).collect()
    }

    pub fn records(&self) -> Records<'_, D> {
        Records::new(&self.store, &self.saved)
    }

    /// Restores the state at one of [`Inspection::starts`].
    pub fn load(&self, start: Zxid, restore: &mut impl Restore) -> Result<()> {
        if start == Zxid::ZERO {
            restore.reset();
            return Ok(());
        }
        restore.begin_snapshot(start);
        SnapshotReader::open(&self.store, start)?.read_all(|block| match block {
            Some(block) => restore.snapshot_block(block),
            None => restore.end_snapshot(),
        })
    }

    /// Takes a state from `after` to `through`, both in the history.
    pub fn replay(&self, after: Zxid, through: Zxid, restore: &mut impl Restore) -> Result<()> {
        if after == through {
            return Ok(());
        }
        let mut part = self.found.clone();
        part.cut_after(through);
        part.committed = through;
        let replay = Replay::run(&self.store, &mut part, after, true, restore)?;
        replay.damage.map_or(Ok(()), |damage| Err(damage.error))
    }
}

struct Ignore;

impl Restore for Ignore {
    fn begin_snapshot(&mut self, _: Zxid) {}

    fn snapshot_block(&mut self, _: &[u8]) -> Result<(), String> {
        Ok(())
    }

    fn end_snapshot(&mut self) -> Result<(), String> {
        Ok(())
    }

    fn replay(&mut self, _: Zxid, _: &[u8]) -> Result<(), String> {
        Ok(())
    }

    fn reset(&mut self) {}
}
