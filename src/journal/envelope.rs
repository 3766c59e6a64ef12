//! How every file starts: its kind, its format version and a checksummed body.

use super::Disk;
use super::store::{self, Handle};
use crate::model::codec::{Decoded, Malformed, Reader};
use crate::model::{Error, ErrorCode, Result};

const VERSION: u32 = 1;

/// The bytes that an envelope adds to its body.
pub const OVERHEAD: usize = 24;

pub type Magic = [u8; 8];

pub fn seal(magic: &Magic, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(OVERHEAD + body.len());
    out.extend(magic);
    out.extend(VERSION.to_le_bytes());
    // The version has a checksum of its own, so that a flipped bit never looks like a new format.
    out.extend(crc32fast::hash(&out).to_le_bytes());
    out.extend((body.len() as u32).to_le_bytes());
    out.extend(body);
    out.extend(crc32fast::hash(body).to_le_bytes());
    out
}

/// Decodes the envelope at the start of `bytes`, which came from `file`.
pub fn unseal<D: Disk, T>(
    file: &Handle<D>,
    magic: &Magic,
    bytes: &[u8],
    decode: impl FnOnce(&mut Reader<'_>) -> Decoded<T>,
) -> Result<T> {
    unseal_named(|| file.describe(), magic, bytes, decode)
}

pub fn unseal_named<T>(
    name: impl Fn() -> String,
    magic: &Magic,
    bytes: &[u8],
    decode: impl FnOnce(&mut Reader<'_>) -> Decoded<T>,
) -> Result<T> {
    let mut reader = Reader(bytes);
    let damage = |Malformed(what)| store::damage(&name(), 0, format_args!("bad header ({what})"));
    let version = read_version(&mut reader, magic).map_err(damage)?;
    if version != VERSION {
        let message = format!(
            "{} has format version {version}, and this release of Zoolet reads version {VERSION}",
            name()
        );
        return Err(Error::new(ErrorCode::BadConfig, message));
    }
    let length = reader.array().map(u32::from_le_bytes).map_err(damage)?;
    checked(&mut reader, length.into()).and_then(|mut body| decode(&mut body)).map_err(damage)
}

fn read_version(reader: &mut Reader<'_>, magic: &Magic) -> Decoded<u32> {
    let mut start = checked(reader, 12)?;
    if start.array()? != *magic {
        return Err(Malformed("another kind of file"));
    }
    start.array().map(u32::from_le_bytes)
}

/// Takes `length` bytes and the checksum that follows them.
fn checked<'a>(reader: &mut Reader<'a>, length: u64) -> Decoded<Reader<'a>> {
    let bytes = reader.take(length)?;
    let sound = reader.array()? == crc32fast::hash(bytes).to_le_bytes();
    if sound { Ok(Reader(bytes)) } else { Err(Malformed("wrong checksum")) }
}
