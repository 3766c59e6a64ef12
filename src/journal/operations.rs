//! An open journal, carrying out the protocol's [`DiskOp`]s.

use super::appender::Appender;
use super::garbage::{self, Garbage};
use super::manifest::Manifest;
use super::reads::Index;
use super::snapshot::SnapshotReader;
use super::store::{Store, catch_damage};
use super::{Area, Disk, FileName, Options, SnapshotWriter};
use crate::model::{Batch, Error, ErrorCode, Result, Zxid};
use crate::zab::{DiskEvent, DiskOp, ReadId, WriteId};

/// After any error it refuses all work; drop it and open the disk again.
pub struct Journal<D: Disk> {
    store: Store<D>,
    options: Options,
    /// Ahead of the saved one by the appends and commits since.
    manifest: Manifest,
    appender: Appender<D>,
    synced: Zxid,
    /// The last record and the watermark, as of the last time that both were noted on disk.
    marked: (Zxid, Zxid),
    unanswered: Option<WriteId>,
    receiving: Option<SnapshotWriter<D>>,
    index: Index,
    garbage: Garbage,
    failure: Option<Error>,
}

impl<D: Disk> Journal<D> {
    /// Continues a recovered log in a new segment that starts with `tail`.
    pub(super) fn resume(
        store: Store<D>,
        options: Options,
        mut manifest: Manifest,
        index: Index,
        tail: &[Batch],
    ) -> Result<Self> {
        let mut garbage = Garbage::default();
        let appender = start_segment(&store, &options, &mut manifest, &mut garbage, tail)?;
        Ok(Self {
            synced: manifest.last(),
            marked: (manifest.last(), manifest.committed),
            store,
            options,
            manifest,
            appender,
            unanswered: None,
            receiving: None,
            index,
            garbage,
            failure: None,
        })
    }

    pub(super) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Carries out a group in order, with one write and one sync for each run of appends. Events
    /// pushed before an error are true all the same.
    pub fn run(
        &mut self,
        ops: impl IntoIterator<Item = DiskOp>,
        events: &mut Vec<DiskEvent>,
    ) -> Result<()> {
        self.guarded(|journal| {
            let mut appended = 0;
            for op in ops {
                if let DiskOp::Append(batch) = &op {
                    appended += batch.bytes().len() as u64;
                }
                journal.execute(op, events)?;
            }
            journal.sync()?;
            events.extend(journal.unanswered.take().map(DiskEvent::Durable));
            journal.garbage.collect(&journal.store, garbage::STEP + 2 * appended)
        })
    }

    /// Whether [`Journal::idle`] has anything to do.
    pub fn owes_mark(&self) -> bool {
        self.failure.is_none() && (self.is_unmarked() || self.garbage.is_pending())
    }

    /// Notes how far the log is synced and committed, and finishes removing purged files.
    pub fn idle(&mut self) -> Result<()> {
        self.guarded(|journal| {
            if journal.is_unmarked() {
                journal.appender.mark(journal.manifest.committed);
                journal.appender.sync()?;
                journal.marked = (journal.synced, journal.manifest.committed);
            }
            journal.appender.shrink();
            journal.garbage.collect(&journal.store, u64::MAX)
        })
    }

    /// Leaves the directories tidy, with the log's end recorded in both.
    pub fn close(mut self) -> Result<()> {
        self.garbage.doom_spares();
        self.idle()?;
        self.appender.trim()?;
        self.save()
    }

    fn is_unmarked(&self) -> bool {
        self.marked != (self.synced, self.manifest.committed)
    }

    fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        work(self).inspect_err(|error| {
            self.failure = Some(error.clone());
            self.receiving = None;
        })
    }

    fn execute(&mut self, op: DiskOp, events: &mut Vec<DiskEvent>) -> Result<()> {
        match op {
            DiskOp::Append(batch) => self.append(&batch)?,
            DiskOp::Commit(zxid) => {
                require(zxid <= self.manifest.last(), "commit", zxid)?;
                self.manifest.committed = self.manifest.committed.max(zxid);
            }
            DiskOp::StoreCommit => self.save()?,
            DiskOp::Sync(id) => self.unanswered = Some(id),
            DiskOp::Truncate(last) => self.truncate(last)?,
            DiskOp::Promise(promises) => {
                if promises != self.manifest.promises {
                    self.manifest.promises = promises;
                    self.save()?;
                }
            }
            DiskOp::ReadLog { id, after, max_bytes } => {
                let read = self.read_log(id, after, max_bytes);
                events.push(self.note_damage(read)?);
            }
            DiskOp::ReadSnapshot { id, zxid, position } => {
                let read = self.read_snapshot(id, zxid, position);
                events.push(self.note_damage(read)?);
            }
            DiskOp::ReceiveSnapshot(zxid) => {
                // First, because it may have the same name.
                self.receiving = None;
                let name = FileName::ReceivedSnapshot(zxid);
                self.receiving = Some(SnapshotWriter::create_as(self.store.clone(), name, zxid)?);
            }
            DiskOp::ReceiveBlock(block) => {
                self.receiving.as_mut().ok_or_else(not_receiving)?.write_block(&block)?;
            }
            DiskOp::InstallSnapshot => self.install()?,
            DiskOp::PublishSnapshot { zxid, keep_after } => {
                events.extend(self.publish(zxid, keep_after)?);
            }
        }
        Ok(())
    }

    fn append(&mut self, batch: &Batch) -> Result<()> {
        let (first, last) = (batch.first(), self.manifest.last());
        require(last.next_in(first.epoch()) == Some(first), "append", first)?;
        let has_records = self.manifest.segments.last().is_some_and(|newest| newest.base < last);
        if has_records && self.appender.position().offset >= self.options.segment_bytes {
            self.roll()?;
        }
        self.index.note(self.manifest.last_number, self.appender.position());
        self.appender.append(batch, self.manifest.committed)?;
        if let Some(newest) = self.manifest.segments.last_mut() {
            newest.extend_to(batch.last());
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.appender.sync()?;
        self.synced = self.manifest.last();
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.sync()?;
        self.manifest.save(&self.store)?;
        self.marked = (self.synced, self.manifest.committed);
        Ok(())
    }

    /// Saves the manifest, with a new segment at its end.
    fn roll(&mut self) -> Result<()> {
        self.sync()?;
        let Self { store, options, manifest, garbage, .. } = self;
        let next = start_segment(store, options, manifest, garbage, &[])?;
        let previous = std::mem::replace(&mut self.appender, next);
        self.appender.inherit_buffer(previous);
        self.marked = (self.synced, self.manifest.committed);
        Ok(())
    }

    /// Ends the log elsewhere. The new segment's salt keeps the bytes left behind from counting.
    fn rewrite(&mut self, change: impl FnOnce(&mut Manifest)) -> Result<()> {
        self.sync()?;
        self.appender.trim()?;
        let before: Vec<_> = self.manifest.files().collect();
        change(&mut self.manifest);
        self.roll()?;
        let mut dropped = before.into_iter().filter(|&name| !self.manifest.names(name));
        dropped.try_for_each(|name| self.store.remove(name))
    }

    fn truncate(&mut self, last: Zxid) -> Result<()> {
        if last == self.manifest.last() {
            return Ok(());
        }
        let possible = last >= self.manifest.committed && self.manifest.history().contains(last);
        require(possible, "truncate to", last)?;
        self.rewrite(|manifest| manifest.cut_after(last))
    }

    fn install(&mut self) -> Result<()> {
        let writer = self.receiving.take().ok_or_else(not_receiving)?;
        let zxid = writer.zxid();
        writer.finish()?;
        self.name_snapshot(FileName::ReceivedSnapshot(zxid), zxid)?;
        self.rewrite(|manifest| manifest.start_over(Some(zxid)))?;
        self.index = Index::default();
        // A snapshot that is being written shows the state just replaced, whatever its zxid.
        let names = self.store.list_area(Area::Data)?;
        let mut overtaken = names.into_iter().filter(|n| matches!(n, FileName::NewSnapshot(_)));
        overtaken.try_for_each(|name| self.store.remove(name))
    }

    fn name_snapshot(&mut self, temporary: FileName, zxid: Zxid) -> Result<()> {
        self.garbage.reprieve(FileName::Snapshot(zxid));
        self.store.rename(temporary, FileName::Snapshot(zxid))?;
        self.store.sync_dir(Area::Data)
    }

    fn publish(&mut self, zxid: Zxid, keep_after: Option<Zxid>) -> Result<Option<DiskEvent>> {
        let temporary = FileName::NewSnapshot(zxid);
        let newest = self.manifest.snapshots.last().copied();
        if newest > Some(zxid)
            || !self.manifest.history().contains(zxid)
            || self.store.open_writable(temporary)?.is_none()
        {
            return self.store.remove(temporary).map(|()| None);
        }
        if newest == Some(zxid) {
            // A peer may be part of the way through the one there is.
            self.store.remove(temporary)?;
        } else {
            self.name_snapshot(temporary, zxid)?;
            self.manifest.snapshots.push(zxid);
            self.manifest.committed = self.manifest.committed.max(zxid);
            self.purge(keep_after.unwrap_or(zxid))?;
        }
        Ok(Some(DiskEvent::Published { snapshot: zxid, base: self.manifest.base }))
    }

    fn purge(&mut self, keep_after: Zxid) -> Result<()> {
        let before: Vec<_> = self.manifest.files().collect();
        // Until there are enough snapshots, the start of the log stands in for the missing ones.
        let retain = self.options.retain_snapshots.max(1);
        if let Some(&oldest) = self.manifest.snapshots.iter().nth_back(retain - 1) {
            let needed = oldest.min(keep_after);
            self.manifest.snapshots.retain(|&snapshot| snapshot >= needed);
            self.manifest.start_at_segment(self.manifest.segment_after(needed));
            self.index.forget_before(self.manifest.segments[0].number);
        }
        self.save()?;
        let dropped = before.into_iter().filter(|&name| !self.manifest.names(name));
        dropped.for_each(|name| self.garbage.add(name));
        Ok(())
    }

    fn read_log(&mut self, id: ReadId, after: Zxid, max_bytes: usize) -> Result<DiskEvent> {
        if after >= self.manifest.last() || !self.manifest.history().contains(after) {
            return Ok(DiskEvent::Gone(id));
        }
        if after >= self.synced {
            self.sync()?;
        }
        let batches =
            self.index.read(&self.store, &self.manifest, (after, self.synced), max_bytes)?;
        Ok(DiskEvent::Log { id, batches })
    }

    fn read_snapshot(&self, id: ReadId, zxid: Zxid, position: u64) -> Result<DiskEvent> {
        if !self.manifest.snapshots.contains(&zxid) {
            return Ok(DiskEvent::Gone(id));
        }
        let mut block = Vec::new();
        let next = SnapshotReader::open(&self.store, zxid)?.read_block(position, &mut block)?;
        Ok(DiskEvent::SnapshotBlock { id, block: block.into(), next })
    }

    /// Makes sure that the next recovery meets any damage that a read has found, and does not take
    /// it for a torn tail.
    fn note_damage(&mut self, read: Result<DiskEvent>) -> Result<DiskEvent> {
        let read = catch_damage(read)?;
        if read.is_err() {
            self.manifest.suspect = true;
            if let Err(error) = self.save() {
                tracing::warn!("cannot record that damage was found: {error}");
            }
        }
        read
    }
}

/// Makes a new segment durable, and then a manifest that ends with it.
fn start_segment<D: Disk>(
    store: &Store<D>,
    options: &Options,
    manifest: &mut Manifest,
    garbage: &mut Garbage,
    records: &[Batch],
) -> Result<Appender<D>> {
    let owner = manifest.owner;
    let segment = manifest.add_segment(options.salt_seed);
    let file = garbage.segment_file(store, segment.name())?;
    let mut appender = Appender::new(file, owner, segment, options.segment_bytes)?;
    for batch in records {
        appender.append(batch, Zxid::ZERO)?;
        segment.extend_to(batch.last());
    }
    appender.sync()?;
    store.sync_dir(Area::Log)?;
    manifest.save(store)?;
    Ok(appender)
}

/// Refuses an operation that the protocol should never ask for.
fn require(possible: bool, action: &str, zxid: Zxid) -> Result<()> {
    let message =
        || format!("the journal was asked to {action} zxid {zxid}, which does not fit it");
    if possible { Ok(()) } else { Err(Error::new(ErrorCode::SystemError, message())) }
}

fn not_receiving() -> Error {
    Error::new(ErrorCode::SystemError, "the journal is not receiving a snapshot")
}
