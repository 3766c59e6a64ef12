//! One connection to a peer. A frame is its length, its CRC-32 (both `u32`, little-endian) and a
//! message. Bulk is neither copied on the way out nor on the way in.

use std::collections::VecDeque;
use std::io::{self, IoSlice};

use bytes::{Buf, Bytes, BytesMut};
use smallvec::SmallVec;

use super::socket::Socket;
use crate::model::codec::{Decoded, Malformed, Reader};
use crate::zab::Message;

const HEADER_BYTES: usize = 8;
/// Well above a full batch that ends with the largest request.
const MAX_FRAME_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 1 << 20;
/// Smaller bulk is cheaper to copy than to send as a slice of its own.
const COPIED_BYTES: usize = 2 << 10;
const SLICES_PER_WRITE: usize = 32;

/// The size of the frame at the start of `input`, once its header is there.
fn frame_size(input: &[u8]) -> Decoded<Option<usize>> {
    match Reader(input).array().map(|length| u32::from_le_bytes(length) as usize) {
        Ok(length) if length > MAX_FRAME_BYTES => Err(Malformed("frame too large")),
        length => Ok(length.ok().map(|length| HEADER_BYTES + length)),
    }
}

/// Takes the first message out of `input`, if all of it is there.
pub fn take_frame(input: &mut BytesMut) -> Decoded<Option<Message>> {
    let Some(size) = frame_size(input)?.filter(|&size| size <= input.len()) else {
        return Ok(None);
    };
    let mut frame = input.split_to(size).freeze();
    frame.advance(4);
    if frame.get_u32_le() != crc32fast::hash(&frame) {
        return Err(Malformed("wrong checksum"));
    }
    Message::decode(&frame).map(Some)
}

/// Appends a frame's start to `out`, and gives the bulk that must follow it.
pub fn put_frame<'a>(message: &'a Message, out: &mut Vec<u8>) -> Option<&'a Bytes> {
    let start = out.len();
    out.extend([0; HEADER_BYTES]);
    let bulk = message.encode(out);
    let (header, head) = out[start..].split_at_mut(HEADER_BYTES);
    let tail = bulk.map_or(&[][..], |bulk| bulk);
    let mut crc = crc32fast::Hasher::new();
    crc.update(head);
    crc.update(tail);
    header[..4].copy_from_slice(&((head.len() + tail.len()) as u32).to_le_bytes());
    header[4..].copy_from_slice(&crc.finalize().to_le_bytes());
    bulk
}

pub(super) struct Link {
    socket: Socket,
    input: BytesMut,
    /// To be written in this order: `queued`, then `tail`.
    queued: VecDeque<Bytes>,
    tail: Vec<u8>,
}

impl Link {
    pub fn new(socket: Socket) -> Self {
        Self { socket, input: BytesMut::new(), queued: VecDeque::new(), tail: Vec::new() }
    }

    /// Whether anything arrived.
    pub fn read(&mut self) -> io::Result<bool> {
        let missing = frame_size(&self.input)
            .ok()
            .flatten()
            .map_or(0, |size| size.saturating_sub(self.input.len()));
        // Going back to the start of the buffer, when nothing points into it, keeps it in the cache.
        let is_reclaimed = self.input.is_empty() && self.input.try_reclaim(READ_BYTES);
        if !is_reclaimed && self.input.capacity() - self.input.len() < missing.max(READ_BYTES / 16)
        {
            self.input.reserve(missing.max(READ_BYTES));
        }
        Ok(self.socket.read(&mut self.input)? > 0)
    }

    pub fn next_message(&mut self) -> io::Result<Option<Message>> {
        take_frame(&mut self.input)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }

    pub fn send(&mut self, message: &Message) {
        match put_frame(message, &mut self.tail) {
            Some(bulk) if bulk.len() <= COPIED_BYTES => self.tail.extend_from_slice(bulk),
            Some(bulk) => self.queued.extend([std::mem::take(&mut self.tail).into(), bulk.clone()]),
            None => {}
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        while !self.queued.is_empty() || !self.tail.is_empty() {
            let parts = self.queued.iter().map(|part| &part[..]).chain([&self.tail[..]]);
            let slices: SmallVec<[_; SLICES_PER_WRITE]> =
                parts.take(SLICES_PER_WRITE).map(IoSlice::new).collect();
            let mut written = self.socket.write(&slices)?;
            drop(slices);
            if written == 0 {
                break;
            }
            while let Some(part) = self.queued.pop_front_if(|part| part.len() <= written) {
                written -= part.len();
            }
            match self.queued.front_mut() {
                Some(part) => part.advance(written),
                None => drop(self.tail.drain(..written)),
            }
        }
        Ok(())
    }
}
