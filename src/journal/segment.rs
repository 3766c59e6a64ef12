//! One file of the log: its header, and reading it in order.

use super::record::{self, Header, Salt};
use super::store::{Handle, Store};
use super::{Disk, FileName, envelope};
use crate::model::codec::{Decoded, Encode, Reader};
use crate::model::{Result, ServerId, Zxid};

const MAGIC: &envelope::Magic = b"ZooletJL";
pub const HEADER_BYTES: usize = envelope::OVERHEAD + 5 * 8;

/// How much is read at once, unless the caller wants less.
pub const READ_AHEAD: usize = 256 << 10;

/// Ties a log directory to its data directory, and both to one server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub server: ServerId,
    pub directory: u64,
}

impl Owner {
    pub fn encode(self, out: &mut Vec<u8>) {
        out.fixed(self.server.0);
        out.fixed(self.directory);
    }

    pub fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        Ok(Self { server: ServerId(reader.fixed()?), directory: reader.fixed()? })
    }
}

/// What the manifest says of a segment. Bytes past [`Segment::last`] count only in the newest.
#[derive(Clone, Debug)]
pub struct Segment {
    pub number: u64,
    pub salt: Salt,
    /// The zxid before its first record.
    pub base: Zxid,
    /// Its last record of each epoch.
    pub epoch_ends: Vec<Zxid>,
}

impl Segment {
    pub fn name(&self) -> FileName {
        FileName::Segment(self.number)
    }

    pub fn last(&self) -> Zxid {
        self.epoch_ends.last().copied().unwrap_or(self.base)
    }

    #[inline]
    pub fn extend_to(&mut self, last: Zxid) {
        match self.epoch_ends.last_mut() {
            Some(end) if end.epoch() == last.epoch() => *end = last,
            _ => self.epoch_ends.push(last),
        }
    }

    pub fn encode_identity(&self, out: &mut Vec<u8>) {
        [self.number, self.salt.0, self.base.0].into_iter().for_each(|field| out.fixed(field));
    }

    pub fn decode_identity(reader: &mut Reader<'_>) -> Decoded<Self> {
        let (number, salt, base) = (reader.fixed()?, Salt(reader.fixed()?), Zxid(reader.fixed()?));
        Ok(Self { number, salt, base, epoch_ends: Vec::new() })
    }

    pub fn header(&self, owner: Owner) -> Vec<u8> {
        let mut body = Vec::new();
        owner.encode(&mut body);
        self.encode_identity(&mut body);
        envelope::seal(MAGIC, &body)
    }

    pub fn read_header<D: Disk>(file: &Handle<D>) -> Result<(Owner, Self)> {
        envelope::unseal(file, MAGIC, &file.read_start(HEADER_BYTES)?, |reader| {
            Ok((Owner::decode(reader)?, Self::decode_identity(reader)?))
        })
    }

    pub fn has_identity_of(&self, other: &Self) -> bool {
        (self.number, self.salt, self.base) == (other.number, other.salt, other.base)
    }
}

/// A boundary between entries, and the last record before it.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub after: Zxid,
    pub offset: u64,
}

pub enum Entry<'a> {
    Record { zxid: Zxid, offset: u64, after_sync: bool, payload: &'a [u8] },
    Mark { committed: Zxid },
}

/// Where a segment's records stop.
#[derive(Clone, Copy)]
pub enum End {
    Exactly(Zxid),
    /// At the first bad bytes after this record, provided that no mark follows them.
    TornAfter(Zxid),
}

pub struct SegmentReader<D: Disk> {
    file: Handle<D>,
    size: u64,
    salt: Salt,
    end: End,
    position: Position,
    pub read_ahead: usize,
    /// `buffer[taken..filled]` is the file from `position` on.
    buffer: Vec<u8>,
    taken: usize,
    filled: usize,
}

impl<D: Disk> SegmentReader<D> {
    pub fn open(store: &Store<D>, segment: &Segment, end: End) -> Result<Self> {
        let file = store.open(segment.name())?;
        if !Segment::read_header(&file)?.1.has_identity_of(segment) {
            return Err(file.damage(0, "it is not the segment that the manifest names"));
        }
        Ok(Self {
            size: file.size()?,
            file,
            salt: segment.salt,
            end,
            position: Position { after: segment.base, offset: HEADER_BYTES as u64 },
            read_ahead: READ_AHEAD,
            buffer: Vec::new(),
            taken: 0,
            filled: 0,
        })
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn seek(&mut self, position: Position) {
        (self.position, self.taken, self.filled) = (position, 0, 0);
    }

    /// The next entry whose checksum holds; `None` at the end.
    #[inline]
    pub fn next(&mut self) -> Result<Option<Entry<'_>>> {
        let Position { after, offset } = self.position;
        let limit = match self.end {
            End::Exactly(last) if after == last => return Ok(None),
            End::Exactly(last) => last,
            End::TornAfter(_) => Zxid(u64::MAX),
        };
        let salt = self.salt;
        let start = self.peek(record::MARK_BYTES)?;
        if let Some((header, header_size)) = Header::decode(start) {
            let size = header_size + header.length as usize;
            if let Some(zxid) = header.zxid_after(after).filter(|&zxid| zxid <= limit)
                && size as u64 <= self.size - offset
                && header.verifies(salt, zxid, offset, self.peek(size)?)
            {
                self.position.after = zxid;
                let payload = &self.take(size)[header_size..];
                let after_sync = header.after_sync;
                return Ok(Some(Entry::Record { zxid, offset, after_sync, payload }));
            }
        } else if let Some(committed) = record::read_mark(salt, offset, start) {
            self.take(record::MARK_BYTES);
            return Ok(Some(Entry::Mark { committed: committed.min(after) }));
        }
        if matches!(self.end, End::TornAfter(synced) if after >= synced) && !self.mark_follows()? {
            return Ok(None);
        }
        Err(self.file.damage(offset, format_args!("what was synced after zxid {after} is lost")))
    }

    /// Whether any mark lies ahead. It trusts no length, since that may be what is damaged.
    #[cold]
    pub fn mark_follows(&mut self) -> Result<bool> {
        const WINDOW: usize = 2 * (record::FLAGGED_REACH as usize + record::FLAGGED_LENGTH);
        let (salt, start) = (self.salt, self.position);
        let mut found = record::holds_flagged_record(salt, start.offset, self.peek(WINDOW)?);
        while !found {
            let offset = self.position.offset;
            let window = self.peek(WINDOW)?;
            found = record::holds_full_mark(salt, offset, window);
            if window.len() < WINDOW {
                break;
            }
            self.take(WINDOW - record::MARK_BYTES);
        }
        self.seek(start);
        Ok(found)
    }

    /// The next `wanted` bytes, or all that are left.
    #[inline]
    fn peek(&mut self, wanted: usize) -> Result<&[u8]> {
        if self.filled - self.taken < wanted {
            self.refill(wanted)?;
        }
        Ok(&self.buffer[self.taken..self.filled.min(self.taken + wanted)])
    }

    fn refill(&mut self, wanted: usize) -> Result<()> {
        let held = self.filled - self.taken;
        let left = self.size.saturating_sub(self.position.offset);
        let target = left.min(wanted.max(self.read_ahead) as u64) as usize;
        if target > held {
            self.buffer.copy_within(self.taken..self.filled, 0);
            self.buffer.resize(target.max(self.buffer.len()), 0);
            (self.taken, self.filled) = (0, held);
            self.file
                .read_at(self.position.offset + held as u64, &mut self.buffer[held..target])?;
            self.filled = target;
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, size: usize) -> &[u8] {
        self.position.offset += size as u64;
        self.taken += size;
        &self.buffer[self.taken - size..self.taken]
    }
}
