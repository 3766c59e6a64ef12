//! Opening a journal. It is all read first, so that finding damage changes nothing.
//!
//! | Found | `open` | `salvage` |
//! |---|---|---|
//! | Bad bytes past the last mark | Cuts them: a torn write, never acknowledged | The same |
//! | A bad snapshot, with another way to the same state | Sets it aside | The same |
//! | A bad segment wholly before the snapshot | Sets it aside; the log starts after it | The same |
//! | Bad, missing or refused records after that | `Corrupt` | Keeps what is before them |
//! | No usable snapshot behind a purged log | `Corrupt` | Keeps nothing |
//! | No manifest beside other files | `Corrupt` | Rebuilds it, without the promises |

use super::manifest::Manifest;
use super::replay::Replay;
use super::segment::{End, Entry, READ_AHEAD, Segment, SegmentReader};
use super::snapshot::SnapshotReader;
use super::store::{Store, catch_damage};
use super::survey::Survey;
use super::{Area, Disk, FileName, Journal, Options, Restore};
use crate::model::{Error, Result, Zxid};
use crate::zab::Stored;

impl<D: Disk> Journal<D> {
    /// Restores the committed state and returns what is stored, all of it durable.
    ///
    /// Fails with `Corrupt`, having changed nothing, if something acknowledged may be lost.
    pub fn open(disk: D, options: Options, restore: &mut impl Restore) -> Result<(Self, Stored)> {
        Recovery::start(disk, options, false)?.finish(restore)
    }

    /// Like [`Journal::open`], but keeps the longest usable prefix and sets the rest aside.
    /// The server is durably marked forgetful before anything is given up.
    pub fn salvage(
        disk: D,
        options: Options,
        restore: &mut impl Restore,
    ) -> Result<(Self, Stored)> {
        let mut recovery = Recovery::start(disk, options, true)?;
        // A snapshot of a newer format must be refused before the server is called forgetful.
        for &zxid in &recovery.manifest.snapshots {
            let _sound_or_damaged = catch_damage(SnapshotReader::open(&recovery.store, zxid))?;
        }
        let mut temporary = recovery.files.iter().filter(|name| name.is_temporary());
        temporary.try_for_each(|&name| recovery.store.remove(name))?;
        recovery.manifest.promises.forgetful = true;
        recovery.manifest.suspect = true;
        recovery.manifest.save(&recovery.store)?;
        recovery.finish(restore)
    }
}

struct Recovery<D> {
    store: Store<D>,
    options: Options,
    salvaging: bool,
    files: Vec<FileName>,
    manifest: Manifest,
    damaged: Vec<FileName>,
}

impl<D: Disk> Recovery<D> {
    fn start(disk: D, options: Options, salvaging: bool) -> Result<Self> {
        let store = Store(disk);
        let survey = Survey::take(&store)?;
        let manifest = survey.manifest(&store, &options, salvaging)?;
        Ok(Self { store, options, salvaging, files: survey.files, manifest, damaged: Vec::new() })
    }

    fn finish(mut self, restore: &mut impl Restore) -> Result<(Journal<D>, Stored)> {
        let found = self.manifest.clone();
        let (snapshot, replay) = self.restore(restore)?;
        if std::mem::take(&mut self.manifest.suspect) {
            self.check_older_files(snapshot)?;
        }
        let history = self.manifest.history();
        self.manifest.snapshots.retain(|&snapshot| history.contains(snapshot));
        if self.salvaging {
            let given_up = self.files.iter().filter(|&&name| !self.manifest.names(name));
            self.damaged.extend(given_up.filter(|name| name.set_aside().is_some()));
        } else {
            self.remove_leftovers(&found)?;
        }
        self.damaged.retain(|name| self.files.contains(name));
        if !self.damaged.is_empty() {
            let mut earlier = self.manifest.set_aside.iter().filter_map(|name| name.set_aside());
            earlier.try_for_each(|name| self.store.remove(name))?;
            self.damaged.sort_unstable();
            self.damaged.dedup();
            self.manifest.set_aside = self.damaged.clone();
        }

        // What lies past the last mark may be in the page cache only, even if a sync now succeeds.
        // So it is written again, into the new segment.
        let uncommitted = replay.pending.into_vec();
        let unproven = uncommitted.iter().filter_map(|b| b.between(replay.synced, b.last()));
        let tail: Vec<_> = unproven.collect();
        self.manifest.committed = replay.applied;
        self.manifest.cut_after(replay.synced);
        let promises = self.manifest.promises;
        let Self { store, options, manifest, damaged, .. } = self;
        let journal = Journal::resume(store.clone(), options, manifest, replay.index, &tail)?;

        tidy(&store, journal.manifest())?;
        if let Some(&name) = damaged.iter().find(|&&name| journal.manifest().names(name)) {
            copy_aside(&store, name)?;
        }
        if let Some((name, end)) = replay.end
            && let Some(mut file) = store.open_writable(name)?
        {
            file.set_len(end)?;
        }
        Ok((
            journal,
            Stored { promises, history, snapshot, committed: replay.applied, uncommitted },
        ))
    }

    /// Each round of a salvage shortens the log, and starts again on what is left.
    fn restore(&mut self, restore: &mut impl Restore) -> Result<(Option<Zxid>, Replay)> {
        let mut sealed = false;
        loop {
            let snapshot = self.load_snapshot(restore)?;
            let start = snapshot.unwrap_or_default();
            let mut replay = Replay::run(&self.store, &mut self.manifest, start, sealed, restore)?;
            let Some(damage) = replay.damage.take() else { return Ok((snapshot, replay)) };
            if !self.salvaging {
                return Err(damage.error);
            }
            let kept = damage.sound_through.max(start);
            tracing::warn!("giving up the journal after zxid {kept}: {}", damage.error);
            self.damaged.extend(Some(damage.file).filter(|f| matches!(f, FileName::Segment(_))));
            if damage.sound_through < start {
                self.manifest.start_over(snapshot);
            } else {
                self.manifest.committed = replay.committed;
                self.manifest.cut_after(kept);
            }
            sealed = true;
        }
    }

    /// Loads the newest snapshot that will load, or none if the log is whole.
    fn load_snapshot(&mut self, restore: &mut impl Restore) -> Result<Option<Zxid>> {
        let mut first_damage = None;
        while let Some(&zxid) = self.manifest.snapshots.last().filter(|z| **z >= self.manifest.base)
        {
            let loaded = SnapshotReader::open(&self.store, zxid).and_then(|reader| {
                restore.begin_snapshot(zxid);
                reader.read_all(|block| match block {
                    Some(block) => restore.snapshot_block(block),
                    None => restore.end_snapshot(),
                })
            });
            let Err(damage) = catch_damage(loaded)? else { return Ok(Some(zxid)) };
            self.reject_snapshot(zxid, &damage);
            first_damage.get_or_insert(damage);
        }
        restore.reset();
        let base = self.manifest.base;
        if base != Zxid::ZERO {
            let missing = || self.store.damage(FileName::Snapshot(base), 0, "the file is missing");
            let damage = first_damage.unwrap_or_else(missing);
            if !self.salvaging {
                return Err(damage);
            }
            tracing::warn!("giving up the whole journal, as no snapshot leads up to it: {damage}");
            self.manifest.start_over(None);
        }
        Ok(None)
    }

    fn reject_snapshot(&mut self, zxid: Zxid, damage: &Error) {
        tracing::warn!("passing over a snapshot: {damage}");
        self.manifest.snapshots.retain(|&snapshot| snapshot != zxid);
        self.damaged.push(FileName::Snapshot(zxid));
    }

    /// Reads the files that restoring had no need of, and drops those that are damaged.
    fn check_older_files(&mut self, snapshot: Option<Zxid>) -> Result<()> {
        for index in (0..self.manifest.segment_after(snapshot.unwrap_or_default())).rev() {
            let segment = &mut self.manifest.segments[index];
            if let Err(damage) = catch_damage(reread(&self.store, segment))? {
                tracing::warn!(
                    "dropping the start of the journal, which a snapshot covers: {damage}"
                );
                self.damaged.push(segment.name());
                self.manifest.start_at_segment(index + 1);
                break;
            }
        }
        for zxid in self.manifest.snapshots.clone().into_iter().filter(|&z| Some(z) < snapshot) {
            let read = SnapshotReader::open(&self.store, zxid).and_then(|r| r.read_all(|_| Ok(())));
            if let Err(damage) = catch_damage(read)? {
                self.reject_snapshot(zxid, &damage);
            }
        }
        Ok(())
    }

    /// Frees what an earlier run left, before anything is written to a disk that may be full.
    fn remove_leftovers(&self, found: &Manifest) -> Result<()> {
        if self.files.iter().any(|&name| is_leftover(found, name)) {
            // The manifest that was read may not be durable yet, and the one before may name them.
            self.store.sync_dir(Area::Data)?;
            tidy(&self.store, found)?;
        }
        Ok(())
    }
}

/// Verifies a segment, and notes where its epochs end.
fn reread<D: Disk>(store: &Store<D>, segment: &mut Segment) -> Result<()> {
    let mut reader = SegmentReader::open(store, segment, End::Exactly(segment.last()))?;
    segment.epoch_ends.clear();
    while let Some(entry) = reader.next()? {
        if let Entry::Record { zxid, .. } = entry {
            segment.extend_to(zxid);
        }
    }
    Ok(())
}

fn is_leftover(manifest: &Manifest, name: FileName) -> bool {
    let is_evidence = || manifest.set_aside.iter().any(|kept| kept.set_aside() == Some(name));
    name != FileName::Manifest && !manifest.names(name) && !is_evidence()
}

/// Makes the directories match a durable manifest.
fn tidy<D: Disk>(store: &Store<D>, manifest: &Manifest) -> Result<()> {
    let files = store.list()?;
    for &name in files.iter().filter(|&&name| is_leftover(manifest, name)) {
        match name.set_aside() {
            Some(aside) if manifest.set_aside.contains(&name) && !files.contains(&aside) => {
                store.rename(name, aside)?;
            }
            _ => store.remove(name)?,
        }
    }
    Ok(())
}

/// Keeps the evidence of a segment whose first part is still in use.
fn copy_aside<D: Disk>(store: &Store<D>, name: FileName) -> Result<()> {
    let Some(aside) = name.set_aside() else { return Ok(()) };
    let (from, mut to) = (store.open(name)?, store.create(aside)?);
    let (size, mut chunk) = (from.size()?, Vec::new());
    for offset in (0..size).step_by(READ_AHEAD) {
        chunk.resize((size - offset).min(READ_AHEAD as u64) as usize, 0);
        from.read_at(offset, &mut chunk)?;
        to.write_at(offset, &chunk)?;
    }
    to.sync()
}
