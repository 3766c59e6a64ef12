//! Reading records back for a peer.

use std::collections::{BTreeMap, VecDeque};

use super::Disk;
use super::manifest::Manifest;
use super::segment::{self, End, Entry, Position, SegmentReader};
use super::store::Store;
use crate::model::{Batch, BatchBuilder, Result, Zxid};

/// The distance between index entries, and so the most that a read has to skip.
const SPACING: u64 = 256 << 10;

/// How many peers can each carry on exactly where their last read ended.
const CURSORS: usize = 16;

/// Gathers consecutive records into batches of moderate size.
#[derive(Default)]
pub struct Batches {
    done: VecDeque<Batch>,
    open: BatchBuilder,
}

impl Batches {
    #[inline]
    pub fn push(&mut self, zxid: Zxid, payload: &[u8]) {
        if zxid.counter() == 1 || self.open.size() >= 256 << 10 {
            self.close();
        }
        self.open.push(zxid, |out| out.extend_from_slice(payload));
    }

    /// All that has been pushed.
    pub fn close(&mut self) -> &mut VecDeque<Batch> {
        self.done.extend(self.open.finish());
        &mut self.done
    }

    pub fn into_vec(mut self) -> Vec<Batch> {
        std::mem::take(self.close()).into()
    }
}

/// Known positions in segments, noted by whoever passes them: appends, recovery and reads.
#[derive(Default)]
pub struct Index {
    sparse: BTreeMap<(u64, Zxid), u64>,
    latest: (u64, u64),
    cursors: VecDeque<(u64, Position)>,
}

impl Index {
    #[inline]
    pub fn note(&mut self, segment: u64, position: Position) {
        let stretch = (segment, position.offset / SPACING);
        if stretch != self.latest {
            self.latest = stretch;
            let known = self.nearest(segment, position.after);
            if known.is_none_or(|known| known.offset / SPACING < stretch.1) {
                self.sparse.insert((segment, position.after), position.offset);
            }
        }
    }

    pub fn forget_before(&mut self, segment: u64) {
        self.sparse = self.sparse.split_off(&(segment, Zxid::ZERO));
    }

    fn nearest(&self, segment: u64, after: Zxid) -> Option<Position> {
        let entry = self.sparse.range((segment, Zxid::ZERO)..=(segment, after)).next_back();
        entry.map(|(&(_, after), &offset)| Position { after, offset })
    }

    fn take_cursor(&mut self, segment: u64, after: Zxid) -> Option<Position> {
        let index = self.cursors.iter().position(|&(n, at)| (n, at.after) == (segment, after))?;
        self.cursors.remove(index).map(|(_, position)| position)
    }

    /// Reads from after `after`, which is in the log, and at most through `synced`, which is later.
    pub fn read<D: Disk>(
        &mut self,
        store: &Store<D>,
        manifest: &Manifest,
        (after, synced): (Zxid, Zxid),
        max_bytes: usize,
    ) -> Result<Vec<Batch>> {
        let (mut batches, mut room) = (Batches::default(), max_bytes.max(1));
        let segments = &manifest.segments[manifest.segment_after(after)..];
        for segment in segments.iter().take_while(|segment| segment.base < synced) {
            let number = segment.number;
            let end = End::Exactly(segment.last().min(synced));
            let mut reader = SegmentReader::open(store, segment, end)?;
            reader.read_ahead = room.clamp(D::BLOCK, segment::READ_AHEAD);
            if let Some(start) = self.take_cursor(number, after).or(self.nearest(number, after)) {
                reader.seek(start);
            }
            while let Some(entry) = reader.next()? {
                if let Entry::Record { zxid, payload, .. } = entry
                    && zxid > after
                {
                    batches.push(zxid, payload);
                    room = room.saturating_sub(size_of::<u32>() + payload.len());
                }
                self.note(number, reader.position());
                if room == 0 {
                    self.cursors.truncate(CURSORS - 1);
                    self.cursors.push_front((number, reader.position()));
                    return Ok(batches.into_vec());
                }
            }
        }
        Ok(batches.into_vec())
    }
}
