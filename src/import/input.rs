//! One of ZooKeeper's files as a stream of bytes, with errors that name the place.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};

use flate2::read::GzDecoder;
use simd_adler32::Adler32;

use super::meter::Meter;
use super::snappy::SnappyReader;
use super::source::{Compression, SourceFile, unreadable};
use crate::model::{Error, Result};

const CHUNK_BYTES: usize = 256 << 10;
/// A magic, the format's version and a number that is never used.
pub const HEADER_BYTES: usize = 16;
const FORMAT_VERSION: [u8; 4] = 2i32.to_be_bytes();

pub struct Input<'a> {
    file: &'a SourceFile,
    meter: &'a Meter<'a>,
    stream: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    /// The offset of the buffer's first byte.
    base: u64,
    /// How much of the buffer has been taken.
    taken: usize,
    /// Of everything before the buffer.
    checksum: Adler32,
}

impl<'a> Input<'a> {
    pub fn open(file: &'a SourceFile, meter: &'a Meter<'a>) -> Result<Self> {
        let opened = File::open(&file.path).map_err(|cause| unreadable(&file.path, &cause))?;
        let raw = Metered { file: opened, meter };
        let stream: Box<dyn Read> = match file.compression {
            Compression::None => Box::new(raw),
            Compression::Gzip => Box::new(GzDecoder::new(raw)),
            Compression::Snappy => Box::new(SnappyReader::new(raw)),
        };
        let (buffer, checksum) = (Vec::new(), Adler32::new());
        Ok(Self { file, meter, stream, buffer, base: 0, taken: 0, checksum })
    }

    pub fn offset(&self) -> u64 {
        self.base + self.taken as u64
    }

    /// The Adler-32 of all that has been taken.
    pub fn checksum(&self) -> u32 {
        let mut checksum = self.checksum.clone();
        checksum.write(&self.buffer[..self.taken]);
        checksum.finish()
    }

    pub fn damage(&self, what: impl Display) -> Error {
        self.file.damage(self.offset(), what)
    }

    /// The next `count` bytes, or fewer if the file ends, without taking them.
    #[inline]
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.taken < count {
            self.fill(count)?;
        }
        let ahead = &self.buffer[self.taken..];
        Ok(&ahead[..count.min(ahead.len())])
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&[u8]> {
        self.require(count)?;
        self.taken += count;
        Ok(&self.buffer[self.taken - count..self.taken])
    }

    /// The length or count that lies `distance` bytes ahead. Null counts as none.
    #[inline]
    pub fn length_at(&mut self, distance: usize) -> Result<usize> {
        let bytes = self.require(distance + 4)?[distance..].as_chunks().0[0];
        match i32::from_be_bytes(bytes) {
            length @ -1.. => Ok(length.max(0) as usize),
            _ => Err(self.damage("a length is negative")),
        }
    }

    pub fn take_header(&mut self, magic: &[u8; 4]) -> Result<()> {
        let header = self.require(HEADER_BYTES)?;
        if header[..4] != *magic || header[4..8] != FORMAT_VERSION {
            return Err(self.damage("it does not start as such a file of ZooKeeper's does"));
        }
        self.take(HEADER_BYTES).map(drop)
    }

    /// Takes all that is left, as far as a stretch that holds more than zeros.
    pub fn only_zeros_follow(&mut self) -> Result<bool> {
        loop {
            match self.peek(CHUNK_BYTES)? {
                [] => return Ok(true),
                // Without an early exit, this is vectorised.
                bytes if bytes.iter().fold(0, |all, byte| all | byte) != 0 => return Ok(false),
                bytes => self.taken += bytes.len(),
            }
        }
    }

    #[inline]
    fn require(&mut self, count: usize) -> Result<&[u8]> {
        if self.peek(count)?.len() < count {
            let end = self.base + self.buffer.len() as u64;
            return Err(self.damage(format_args!("the file ends too soon, at offset {end}")));
        }
        self.peek(count)
    }

    /// Memory grows with the bytes that are there, not with a length that damage may have made up.
    #[cold]
    fn fill(&mut self, count: usize) -> Result<()> {
        self.checksum.write(&self.buffer[..self.taken]);
        self.buffer.drain(..self.taken);
        self.base += std::mem::take(&mut self.taken) as u64;
        while self.buffer.len() < count {
            self.meter.report_bytes()?;
            match self.stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.buffer) {
                Ok(0) => break,
                Ok(_) => {}
                Err(cause) if cause.raw_os_error().is_some() => {
                    return Err(unreadable(&self.file.path, &cause));
                }
                Err(cause) => {
                    let reached = self.base + self.buffer.len() as u64;
                    return Err(self
                        .file
                        .damage(reached, format_args!("cannot decompress: {cause}")));
                }
            }
        }
        Ok(())
    }
}

struct Metered<'a> {
    file: File,
    meter: &'a Meter<'a>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.meter.count_bytes(count))
    }
}
