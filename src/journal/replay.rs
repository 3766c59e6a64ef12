//! One pass over the log after a snapshot, replaying what the watermarks show to be committed.

use super::manifest::Manifest;
use super::reads::{Batches, Index};
use super::segment::{End, Entry, Segment, SegmentReader};
use super::store::{Store, catch_damage};
use super::{Disk, FileName, Restore};
use crate::model::{Error, Result, Zxid};

pub struct Replay {
    /// How far the snapshot and the replay have come.
    pub applied: Zxid,
    pub committed: Zxid,
    /// The last record that a mark or the manifest shows to have been synced.
    pub synced: Zxid,
    /// The records after `applied`.
    pub pending: Batches,
    pub index: Index,
    /// The last segment read, and the offset at which its entries end.
    pub end: Option<(FileName, u64)>,
    pub damage: Option<Damage>,
}

pub struct Damage {
    pub error: Error,
    pub file: FileName,
    /// The log is usable through this record.
    pub sound_through: Zxid,
}

/// Why a segment was not read to its end.
enum Stop {
    Failed(Error),
    Refused(Zxid, String),
}

impl Replay {
    /// Also corrects the manifest's segments to what they were found to hold. If `sealed`, the
    /// manifest says exactly where the log ends.
    pub fn run<D: Disk>(
        store: &Store<D>,
        manifest: &mut Manifest,
        snapshot: Zxid,
        sealed: bool,
        restore: &mut impl Restore,
    ) -> Result<Self> {
        let mut replay = Self {
            applied: snapshot,
            committed: manifest.committed.max(snapshot),
            synced: manifest.last().max(snapshot),
            pending: Batches::default(),
            index: Index::default(),
            end: None,
            damage: None,
        };
        let count = manifest.segments.len();
        for index in manifest.segment_after(snapshot)..count {
            let segment = &mut manifest.segments[index];
            let torn = index + 1 == count && !sealed;
            let end = if torn { End::TornAfter } else { End::Exactly }(segment.last());
            segment.epoch_ends.clear();
            replay.damage = match replay.read_segment(store, segment, end, restore) {
                Ok(()) => continue,
                Err(Stop::Failed(error)) => catch_damage::<()>(Err(error))?.err().map(|error| {
                    Damage { error, file: segment.name(), sound_through: segment.last() }
                }),
                Err(Stop::Refused(zxid, why)) => {
                    let holder = manifest.segments[..=index].iter().rfind(|s| s.base < zxid);
                    let holder = holder.unwrap_or(&manifest.segments[index]);
                    Some(replay.refusal(store, holder, zxid, &why)?)
                }
            };
            return Ok(replay);
        }
        if manifest.last() < snapshot {
            let file = FileName::Snapshot(snapshot);
            let error = store.damage(file, 0, "the journal ends before this snapshot");
            replay.damage = Some(Damage { error, file, sound_through: manifest.last() });
        }
        Ok(replay)
    }

    fn read_segment<D: Disk>(
        &mut self,
        store: &Store<D>,
        segment: &mut Segment,
        end: End,
        restore: &mut impl Restore,
    ) -> Result<(), Stop> {
        let mut reader = SegmentReader::open(store, segment, end).map_err(Stop::Failed)?;
        let mut previous = segment.base;
        while let Some(entry) = reader.next().map_err(Stop::Failed)? {
            match entry {
                Entry::Record { zxid, offset, after_sync, payload } => {
                    if previous < self.applied && self.applied < zxid {
                        let why = format!("it passes over the snapshot of zxid {}", self.applied);
                        return Err(Stop::Failed(store.damage(segment.name(), offset, why)));
                    }
                    if after_sync {
                        self.synced = self.synced.max(previous);
                    }
                    segment.extend_to(zxid);
                    previous = zxid;
                    if zxid > self.committed {
                        self.pending.push(zxid, payload);
                    } else if zxid > self.applied {
                        self.apply(zxid, payload, restore)?;
                    }
                }
                Entry::Mark { committed } => {
                    self.synced = self.synced.max(previous);
                    if committed > self.committed {
                        self.committed = committed;
                        self.apply_pending(restore)?;
                    }
                }
            }
            self.index.note(segment.number, reader.position());
        }
        self.end = Some((segment.name(), reader.position().offset));
        Ok(())
    }

    #[inline]
    fn apply(
        &mut self,
        zxid: Zxid,
        payload: &[u8],
        restore: &mut impl Restore,
    ) -> Result<(), Stop> {
        restore.replay(zxid, payload).map_err(|why| Stop::Refused(zxid, why))?;
        self.applied = zxid;
        Ok(())
    }

    fn apply_pending(&mut self, restore: &mut impl Restore) -> Result<(), Stop> {
        let committed = self.committed;
        while let Some(batch) = self.pending.close().pop_front_if(|b| b.first() <= committed) {
            for (zxid, payload) in batch.iter().take_while(|(zxid, _)| *zxid <= committed) {
                self.apply(zxid, payload, restore)?;
            }
            if let Some(rest) = batch.between(committed, batch.last()) {
                self.pending.close().push_front(rest);
            }
        }
        Ok(())
    }

    /// Finds the refused record again, since pending ones do not carry their offsets.
    fn refusal<D: Disk>(
        &self,
        store: &Store<D>,
        segment: &Segment,
        refused: Zxid,
        why: &str,
    ) -> Result<Damage> {
        let mut reader = SegmentReader::open(store, segment, End::Exactly(refused))?;
        let mut last_offset = 0;
        while let Some(entry) = reader.next()? {
            if let Entry::Record { offset, .. } = entry {
                last_offset = offset;
            }
        }
        let what = format_args!("the record of zxid {refused} is refused: {why}");
        let error = store.damage(segment.name(), last_offset, what);
        Ok(Damage { error, file: segment.name(), sound_through: self.applied })
    }
}
