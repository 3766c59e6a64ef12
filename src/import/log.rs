//! ZooKeeper's transaction log: a header, records, and the zeros that it preallocates. A record is
//! an Adler-32 in 8 bytes, a length in 4, the transaction, and the letter B.
//!
//! | Where a record should be | It is |
//! |---|---|
//! | Zeros to the end of the file | The end |
//! | Part of a record, then zeros to the end | A write that a kill tore; never acknowledged |
//! | Part of a record, and no zeros | A file that was cut short |
//! | Anything else | Damage, although ZooKeeper may take it for the end |

use simd_adler32::Adler32;

use super::input::{HEADER_BYTES, Input};
use super::meter::Meter;
use super::source::SourceFile;
use super::transaction::Transaction;
use crate::model::Result;
use crate::model::codec::Malformed;

const MAGIC: &[u8; 4] = b"ZKLG";
const FRAME_BYTES: usize = 12;
const END_OF_RECORD: u8 = b'B';
/// Where a transaction has its zxid.
const ZXID_OFFSET: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Zeros,
    Torn,
    /// After a whole record, or none, but with no zeros. ZooKeeper seldom leaves a log so.
    Bare,
    CutShort,
}

/// Hands over each transaction with its offset, and gives how and where the log ends.
pub fn read(
    file: &SourceFile,
    meter: &Meter<'_>,
    mut take: impl FnMut(&Transaction<'_>, u64) -> Result<()>,
) -> Result<(End, u64)> {
    let mut input = Input::open(file, meter)?;
    match input.peek(HEADER_BYTES)?.len() {
        0 => return Ok((End::Bare, 0)),
        HEADER_BYTES => input.take_header(MAGIC)?,
        _ => return Ok((End::CutShort, 0)),
    }
    loop {
        let offset = input.offset();
        let frame = input.peek(FRAME_BYTES)?;
        let Some((checksum, length)) = frame.first_chunk().map(parse_frame) else {
            let is_blank = frame.iter().all(|&byte| byte == 0);
            return Ok((if is_blank { End::Bare } else { End::CutShort }, offset));
        };
        if checksum > u32::MAX.into() {
            return Err(file.damage(offset, "no record starts here"));
        }
        let size = FRAME_BYTES + length + 1;
        let body = &input.peek(size)?[FRAME_BYTES..];
        let end = match body.split_at_checked(length) {
            Some((payload, [END_OF_RECORD])) if checksum == adler32(payload) => {
                let decoded = Transaction::decode(payload);
                take(&decoded.map_err(|Malformed(why)| file.damage(offset, why))?, offset)?;
                input.take(size)?;
                continue;
            }
            Some((_, [1..=u8::MAX])) => {
                return Err(file.damage(offset, "a record has the wrong checksum"));
            }
            _ if holds_a_record_end(body, checksum) => {
                return Err(file.damage(offset, "a record has the wrong length"));
            }
            Some((_, [0])) if (checksum, length) == (0, 0) => End::Zeros,
            Some((_, [0])) => End::Torn,
            _ if (checksum, length) == (0, 0) => return Ok((End::Zeros, offset)),
            _ => return Ok((End::CutShort, offset)),
        };
        input.take(size)?;
        return match input.only_zeros_follow()? {
            true => Ok((end, offset)),
            false => {
                Err(file.damage(offset, "a record is missing or incomplete, and more follows"))
            }
        };
    }
}

fn parse_frame(frame: &[u8; FRAME_BYTES]) -> (u64, usize) {
    let [checksum @ .., a, b, c, d] = *frame;
    (u64::from_be_bytes(checksum), u32::from_be_bytes([a, b, c, d]) as usize)
}

fn adler32(bytes: &[u8]) -> u64 {
    simd_adler32::adler32(&bytes).into()
}

/// A damaged length can reach over good records into the zeros, and so pass for a torn write. The
/// true end then lies inside: where the checksum fits, or where the next zxid's record starts.
fn holds_a_record_end(body: &[u8], checksum: u64) -> bool {
    let zxid_at = |start: usize| {
        body.get(start + ZXID_OFFSET..)?.first_chunk().copied().map(u64::from_be_bytes)
    };
    let next_zxid = zxid_at(0).and_then(|zxid| zxid.checked_add(1));
    let (mut so_far, mut summed) = (Adler32::new(), 0);
    (0..body.len()).filter(|&end| body[end] == END_OF_RECORD).any(|end| {
        so_far.write(&body[std::mem::replace(&mut summed, end)..end]);
        checksum == u64::from(so_far.finish())
            || next_zxid.is_some() && zxid_at(end + 1 + FRAME_BYTES) == next_zxid
    })
}
