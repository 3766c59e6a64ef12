//! Writing the newest segment: records gather in an aligned buffer and leave in whole blocks.

use super::Disk;
use super::record::{self, Header, Salt};
use super::segment::{Owner, Position, Segment};
use super::store::Handle;
use crate::model::{Batch, Result, Zxid};

/// A group larger than this is written in parts, still with one sync.
const WRITE_LIMIT: usize = 4 << 20;

/// A sync that changes a file's size must commit file-system metadata too. So a small write past
/// the end brings zeros with it, for the next ones to overwrite. For large ones it would not pay.
const SMALL_WRITE: usize = 64 << 10;
const GROWTH_STEP: u64 = 256 << 10;

pub struct Appender<D: Disk> {
    file: Handle<D>,
    file_size: u64,
    segment_bytes: u64,
    salt: Salt,
    last: Zxid,
    /// `buffer[skew..]` is aligned, and holds the file's contents from `buffer_offset` on.
    buffer: Vec<u8>,
    skew: usize,
    buffer_offset: u64,
    synced_to: u64,
    /// A group that starts here or later needs a full mark.
    full_mark_due: u64,
}

impl<D: Disk> Appender<D> {
    /// Starts `segment` in `file`, over whatever that holds.
    pub fn new(
        file: Handle<D>,
        owner: Owner,
        segment: &Segment,
        segment_bytes: u64,
    ) -> Result<Self> {
        Ok(Self {
            file_size: file.size()?,
            file,
            segment_bytes,
            salt: segment.salt,
            last: segment.base,
            buffer: segment.header(owner),
            skew: 0,
            buffer_offset: 0,
            synced_to: 0,
            full_mark_due: 0,
        })
    }

    pub fn position(&self) -> Position {
        Position { after: self.last, offset: self.end() }
    }

    #[inline]
    fn end(&self) -> u64 {
        self.buffer_offset + (self.buffer.len() - self.skew) as u64
    }

    pub fn is_synced(&self) -> bool {
        self.end() == self.synced_to
    }

    /// Adds a batch that continues the log. `committed` is no later than what came before it.
    pub fn append(&mut self, batch: &Batch, committed: Zxid) -> Result<()> {
        let count = (batch.last().0 - batch.first().0 + 1) as usize;
        self.reserve(batch.bytes().len() + count * record::MAX_HEADER + record::MARK_BYTES);
        let mut after_sync = self.is_synced();
        let mut epoch_increment = batch.first().epoch().0 - self.last.epoch().0;
        for (zxid, payload) in batch.iter() {
            if after_sync
                && (self.end() >= self.full_mark_due || payload.len() >= record::FLAGGED_LENGTH)
            {
                self.mark(committed);
                after_sync = false;
            }
            let header = Header { after_sync, epoch_increment, length: payload.len() as u32 };
            header.write(self.salt, zxid, self.end(), payload, &mut self.buffer);
            (after_sync, epoch_increment) = (false, 0);
        }
        self.last = batch.last();
        if self.buffer.len() >= WRITE_LIMIT { self.write() } else { Ok(()) }
    }

    /// Adds a full mark.
    pub fn mark(&mut self, committed: Zxid) {
        debug_assert!(self.is_synced() && committed <= self.last);
        self.full_mark_due = self.end() + record::FLAGGED_REACH;
        record::write_mark(self.salt, self.end(), committed, &mut self.buffer);
    }

    pub fn sync(&mut self) -> Result<()> {
        if !self.is_synced() {
            self.write()?;
            self.file.sync()?;
            self.synced_to = self.end();
        }
        Ok(())
    }

    /// Gives back the room beyond the last entry.
    pub fn trim(&mut self) -> Result<()> {
        self.file_size = self.end();
        self.file.set_len(self.file_size)
    }

    /// Gives back the memory that a burst took.
    pub fn shrink(&mut self) {
        self.buffer = self.buffer[self.skew..].to_vec();
        self.skew = 0;
    }

    /// Takes over the buffer of the segment before, which has grown to suit the load.
    pub fn inherit_buffer(&mut self, mut previous: Self) {
        previous.buffer.truncate(previous.skew);
        previous.buffer.extend_from_slice(&self.buffer[self.skew..]);
        (self.buffer, self.skew) = (previous.buffer, previous.skew);
    }

    fn write(&mut self) -> Result<()> {
        let (end, held) = (self.end(), self.buffer.len() - self.skew);
        let grows = end > self.file_size && held < SMALL_WRITE && self.synced_to > 0;
        let room = if grows { self.segment_bytes.min(end + end.min(GROWTH_STEP)) } else { 0 };
        let padded_end = end.max(room).next_multiple_of(D::BLOCK as u64);
        let padding = (padded_end - end) as usize;
        self.reserve(padding);
        self.buffer.resize(self.buffer.len() + padding, 0);
        self.file.write_at(self.buffer_offset, &self.buffer[self.skew..])?;
        self.file_size = self.file_size.max(padded_end);

        // The last, partial block stays, to be written again with what follows it.
        let partial = held % D::BLOCK;
        self.buffer.copy_within(self.skew + held - partial..self.skew + held, self.skew);
        self.buffer.truncate(self.skew + partial);
        self.buffer_offset = end - partial as u64;
        Ok(())
    }

    /// Leaves the buffer aligned, with room for `extra` bytes.
    fn reserve(&mut self, extra: usize) {
        let held = &self.buffer[self.skew..];
        let aligned = held.as_ptr().addr().is_multiple_of(D::BLOCK);
        if !aligned || self.buffer.capacity() - self.buffer.len() < extra {
            let mut buffer = Vec::<u8>::with_capacity(2 * (held.len() + D::BLOCK) + extra);
            self.skew = buffer.as_ptr().addr().wrapping_neg() % D::BLOCK;
            buffer.resize(self.skew, 0);
            buffer.extend_from_slice(held);
            self.buffer = buffer;
        }
    }
}
