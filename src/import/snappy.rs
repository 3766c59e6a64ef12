//! snappy-java's stream, which is not Snappy's own: a header, then raw blocks after their lengths.

use std::io::{self, Cursor, ErrorKind, Read};

const MAGIC: &[u8] = b"\x82SNAPPY\0";
/// The magic and two version numbers.
const HEADER_BYTES: u64 = 16;
/// Snappy's densest code makes 64 bytes of 3.
const MAX_EXPANSION: usize = 22;

pub struct SnappyReader<R> {
    source: R,
    is_started: bool,
    compressed: Vec<u8>,
    block: Cursor<Vec<u8>>,
}

impl<R: Read> SnappyReader<R> {
    pub fn new(source: R) -> Self {
        Self { source, is_started: false, compressed: Vec::new(), block: Cursor::default() }
    }

    /// Memory grows with the bytes that are there, not with the count claimed.
    fn take(&mut self, count: u64) -> io::Result<&[u8]> {
        self.compressed.clear();
        self.source.by_ref().take(count).read_to_end(&mut self.compressed)?;
        Ok(&self.compressed)
    }

    /// False at the end of the stream.
    fn next_block(&mut self) -> io::Result<bool> {
        let invalid = |what| io::Error::new(ErrorKind::InvalidData, what);
        if !std::mem::replace(&mut self.is_started, true)
            && !self.take(HEADER_BYTES)?.starts_with(MAGIC)
        {
            return Err(invalid("it does not start as a snappy stream does"));
        }
        let length = match *self.take(4)? {
            [] => return Ok(false),
            [a, b, c, d] => u32::from_be_bytes([a, b, c, d]),
            _ => return Err(ErrorKind::UnexpectedEof.into()),
        };
        if self.take(length.into())?.len() < length as usize {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let size = snap::raw::decompress_len(&self.compressed)?;
        if size > MAX_EXPANSION * self.compressed.len() {
            return Err(invalid("a snappy block claims an impossible size"));
        }
        self.block.get_mut().resize(size, 0);
        self.block.set_position(0);
        snap::raw::Decoder::new().decompress(&self.compressed, self.block.get_mut())?;
        Ok(true)
    }
}

impl<R: Read> Read for SnappyReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            if !self.next_block()? {
                return Ok(0);
            }
        }
        self.block.read(buffer)
    }
}
