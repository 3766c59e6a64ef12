//! The bytes of records and marks.
//!
//! A record is `CRC-32 | sizes | epoch increment | length | payload`. A mark says that all before
//! it had been synced when it was written: either a flag in a record's `sizes`, which is free, or a
//! full mark, which also carries the commit watermark.

use crc32fast::Hasher;

use crate::model::{Epoch, Zxid};

const CHECKSUM: usize = 4;
const AFTER_SYNC: u8 = 0x80;
const FULL_MARK: u8 = 0xff;

pub const MAX_HEADER: usize = CHECKSUM + 1 + 4 + 4;
pub const MARK_BYTES: usize = CHECKSUM + 1 + 4 + 8;

/// A flagged record starts less than this far after a full mark, and is shorter than
/// [`FLAGGED_LENGTH`]. Together they bound the work of searching damaged bytes for one.
pub const FLAGGED_REACH: u64 = 64 << 10;
pub const FLAGGED_LENGTH: usize = 16 << 10;

/// A segment's random number, which keeps bytes from anywhere else from passing its checksums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Salt(pub u64);

impl Salt {
    #[inline]
    fn mix(self, place: u64) -> u32 {
        let product = u128::from(self.0 ^ place) * 0x9e37_79b9_7f4a_7c15;
        let folded = (product >> 64) as u64 ^ product as u64;
        (folded >> 32) as u32 ^ folded as u32
    }

    #[inline]
    fn checksum(self, place: u64, bytes: &[u8]) -> [u8; CHECKSUM] {
        let mut hasher = Hasher::new_with_initial(self.mix(place));
        hasher.update(bytes);
        hasher.finalize().to_le_bytes()
    }

    #[inline]
    fn seal(self, place: u64, entry: &mut [u8]) {
        let (checksum, rest) = entry.split_at_mut(CHECKSUM);
        checksum.copy_from_slice(&self.checksum(place, rest));
    }

    #[inline]
    fn holds(self, place: u64, entry: &[u8]) -> bool {
        entry[..CHECKSUM] == self.checksum(place, &entry[CHECKSUM..])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub after_sync: bool,
    pub epoch_increment: u32,
    pub length: u32,
}

impl Header {
    #[inline]
    fn encode(self, out: &mut Vec<u8>) {
        let width = |number: u32| 4 - (number.leading_zeros() / 8) as usize;
        let (epoch_width, length_width) = (width(self.epoch_increment), width(self.length));
        let flag = if self.after_sync { AFTER_SYNC } else { 0 };
        out.extend_from_slice(&[0, 0, 0, 0, flag | (length_width << 4 | epoch_width) as u8]);
        for (number, width) in [(self.epoch_increment, epoch_width), (self.length, length_width)] {
            (0..width).rev().for_each(|byte| out.push((number >> (8 * byte)) as u8));
        }
    }

    /// The header that `bytes` start with and its size, still to be verified.
    #[inline]
    pub fn decode(bytes: &[u8]) -> Option<(Self, usize)> {
        let sizes = *bytes.get(CHECKSUM)?;
        let (epoch_width, length_width) = (usize::from(sizes & 0xf), usize::from(sizes >> 4 & 7));
        if epoch_width > 4 || length_width > 4 {
            return None;
        }
        let size = CHECKSUM + 1 + epoch_width + length_width;
        let (epoch, length) = bytes.get(CHECKSUM + 1..size)?.split_at(epoch_width);
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte));
        let after_sync = sizes & AFTER_SYNC != 0;
        Some((Self { after_sync, epoch_increment: number(epoch), length: number(length) }, size))
    }

    #[inline]
    pub fn zxid_after(self, previous: Zxid) -> Option<Zxid> {
        previous.next_in(Epoch(previous.epoch().0.checked_add(self.epoch_increment)?))
    }

    /// What seeds the checksum. Past damage zxids are unknown, so a flagged record, which must be
    /// recognised there, is tied to its offset instead.
    #[inline]
    fn place(self, zxid: Zxid, offset: u64) -> u64 {
        if self.after_sync { !offset } else { zxid.0 }
    }

    /// Appends a whole record that will lie at `offset`.
    #[inline]
    pub fn write(self, salt: Salt, zxid: Zxid, offset: u64, payload: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        self.encode(out);
        out.extend_from_slice(payload);
        salt.seal(self.place(zxid, offset), &mut out[start..]);
    }

    #[inline]
    pub fn verifies(self, salt: Salt, zxid: Zxid, offset: u64, record: &[u8]) -> bool {
        salt.holds(self.place(zxid, offset), record)
    }
}

pub fn write_mark(salt: Salt, offset: u64, committed: Zxid, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, FULL_MARK]);
    // A second check, because a search tries millions of offsets.
    out.extend_from_slice(&salt.mix(offset).to_le_bytes());
    out.extend_from_slice(&committed.0.to_le_bytes());
    salt.seal(!offset, &mut out[start..]);
}

/// The watermark, if `bytes` start with a sound full mark.
#[inline]
pub fn read_mark(salt: Salt, offset: u64, bytes: &[u8]) -> Option<Zxid> {
    let mark = bytes.first_chunk::<MARK_BYTES>()?;
    let sound = mark[CHECKSUM] == FULL_MARK
        && mark[CHECKSUM + 1..][..4] == salt.mix(offset).to_le_bytes()
        && salt.holds(!offset, mark);
    mark.last_chunk().filter(|_| sound).map(|bytes| Zxid(u64::from_le_bytes(*bytes)))
}

/// Whether a whole full mark lies in `bytes`, which start at `offset`.
pub fn holds_full_mark(salt: Salt, offset: u64, bytes: &[u8]) -> bool {
    const STRIDE: usize = 64;
    let kinds = bytes.get(CHECKSUM..).unwrap_or_default();
    let likely = kinds.chunks(STRIDE).enumerate().filter(|(_, kinds)| kinds.contains(&FULL_MARK));
    likely
        .flat_map(|(index, kinds)| index * STRIDE..index * STRIDE + kinds.len())
        .any(|at| read_mark(salt, offset + at as u64, &bytes[at..]).is_some())
}

/// Whether a whole flagged record starts within [`FLAGGED_REACH`] of `offset`.
pub fn holds_flagged_record(salt: Salt, offset: u64, bytes: &[u8]) -> bool {
    let sound_at = |at: usize| {
        let (header, size) = Header::decode(&bytes[at..])?;
        let length = Some(header.length as usize).filter(|&length| length < FLAGGED_LENGTH)?;
        let record = bytes[at..].get(..size + length)?;
        Some(header.verifies(salt, Zxid::ZERO, offset + at as u64, record))
    };
    let sizes = bytes.iter().skip(CHECKSUM).take(FLAGGED_REACH as usize + MARK_BYTES);
    sizes.enumerate().any(|(at, sizes)| sizes & AFTER_SYNC != 0 && sound_at(at) == Some(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_as_short_as_their_numbers() {
        let vectors: [(u32, u32, &[u8]); 6] = [
            (0, 0, &[0x00]),
            (0, 1, &[0x10, 0x01]),
            (0, 0x100, &[0x20, 0x01, 0x00]),
            (1, 0x1234, &[0x21, 0x01, 0x12, 0x34]),
            (0x100, 0, &[0x02, 0x01, 0x00]),
            (u32::MAX, u32::MAX, &[0x44, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff]),
        ];
        for (epoch_increment, length, expected) in vectors {
            let header = Header { after_sync: false, epoch_increment, length };
            let mut out = Vec::new();
            header.encode(&mut out);
            assert_eq!(&out[CHECKSUM..], expected);
            assert_eq!(Header::decode(&out), Some((header, out.len())));
            assert_eq!(Header::decode(&out[..out.len() - 1]), None);
        }
    }

    #[test]
    fn a_record_passes_only_in_its_own_place() {
        for after_sync in [false, true] {
            let header = Header { after_sync, epoch_increment: 0, length: 2 };
            let mut record = Vec::new();
            header.write(Salt(1), Zxid(7), 100, b"hi", &mut record);
            assert!(header.verifies(Salt(1), Zxid(7), 100, &record));
            assert!(!header.verifies(Salt(2), Zxid(7), 100, &record));
            assert!(!header.verifies(Salt(1), Zxid(8), 108, &record));
        }
    }

    #[test]
    fn a_full_mark_is_found_at_any_offset() {
        for gap in 0..200 {
            let mut bytes = vec![FULL_MARK; gap];
            write_mark(Salt(1), 64 + gap as u64, Zxid(9), &mut bytes);
            assert!(holds_full_mark(Salt(1), 64, &bytes));
            assert!(!holds_full_mark(Salt(1), 65, &bytes));
            assert!(!holds_full_mark(Salt(2), 64, &bytes));
        }
    }
}
