//! Writes on their way to the leader. They are kept until answered, and all sent again to each new
//! leader, which takes only the next number of a session's current attachment: so an election
//! neither loses, repeats nor reorders one.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::model::codec::{Decoded, Encode, Reader};
use crate::model::{Attachment, Body, CredentialsRef, Reconfig, SessionId, Zxid};

/// A chunk is closed at about this size, so that no message is very large.
const CHUNK_BYTES: usize = 256 << 10;

/// Whose write it is, and which. Requests to open or attach a session have none.
#[derive(Clone, Copy, Default)]
pub(super) struct Author<'a> {
    pub session: SessionId,
    pub attachment: Attachment,
    pub number: u64,
    pub credentials: CredentialsRef<'a>,
}

pub(super) enum Intent<'a> {
    /// As the client asked for it, still unchecked.
    Body(Body<'a>),
    Reconfig(Box<Reconfig>),
}

#[inline]
pub(super) fn encode(author: Author<'_>, intent: &Intent<'_>, out: &mut Vec<u8>) {
    out.varint(author.session.0);
    out.fixed(author.attachment.0);
    out.varint(author.number);
    out.bytes(author.credentials.0);
    out.push(matches!(intent, Intent::Reconfig(_)).into());
    match intent {
        Intent::Body(body) => body.encode(out),
        Intent::Reconfig(change) => {
            for list in [&change.joining, &change.leaving, &change.members] {
                out.nullable(list.as_deref().map(str::as_bytes));
            }
            out.varint(change.from_version.map_or(u64::MAX, |version| version.0));
        }
    }
}

#[inline]
pub(super) fn decode<'a>(r: &mut Reader<'a>) -> Decoded<(Author<'a>, Intent<'a>)> {
    let author = Author {
        session: SessionId(r.varint()?),
        attachment: Attachment(r.fixed()?),
        number: r.varint()?,
        credentials: CredentialsRef(r.bytes()?),
    };
    if !r.flag()? {
        return Ok((author, Intent::Body(Body::decode(r)?)));
    }
    let mut list = || Ok(r.nullable()?.map(|text| String::from_utf8_lossy(text).into_owned()));
    let (joining, leaving, members) = (list()?, list()?, list()?);
    let from_version = Some(r.varint()?).filter(|&version| version != u64::MAX).map(Zxid);
    Ok((author, Intent::Reconfig(Box::new(Reconfig { joining, leaving, members, from_version }))))
}

/// Where a write is kept.
#[derive(Clone, Copy)]
pub(super) struct ChunkId(usize);

struct Chunk {
    bytes: Bytes,
    unanswered: usize,
}

#[derive(Default)]
pub(super) struct Outbox {
    closed: VecDeque<Chunk>,
    /// The id of the oldest closed chunk, and of the first that the leader has not been sent.
    first: usize,
    unsent: usize,
    closed_bytes: usize,
    open: Vec<u8>,
    open_unanswered: usize,
    /// The next chunk will probably be as large as the last.
    last_size: usize,
}

impl Outbox {
    /// The bytes held.
    pub fn size(&self) -> usize {
        self.closed_bytes + self.open.len()
    }

    /// Also gives the write's encoded size.
    #[inline]
    pub fn push(&mut self, author: Author<'_>, intent: &Intent<'_>) -> (ChunkId, usize) {
        let (id, start) = (ChunkId(self.first + self.closed.len()), self.open.len());
        if start == 0 {
            self.open.reserve(self.last_size + self.last_size / 8);
        }
        encode(author, intent, &mut self.open);
        self.open_unanswered += 1;
        let size = self.open.len() - start;
        if self.open.len() >= CHUNK_BYTES {
            self.close_chunk();
        }
        (id, size)
    }

    /// The write was answered, or its client has gone.
    #[inline]
    pub fn release(&mut self, ChunkId(id): ChunkId) {
        match self.closed.get_mut(id - self.first) {
            Some(chunk) => chunk.unanswered -= 1,
            None => self.open_unanswered -= 1,
        }
        while let Some(chunk) = self.closed.pop_front_if(|chunk| chunk.unanswered == 0) {
            self.closed_bytes -= chunk.bytes.len();
            self.first += 1;
        }
    }

    fn close_chunk(&mut self) {
        let (bytes, unanswered) =
            (std::mem::take(&mut self.open), std::mem::take(&mut self.open_unanswered));
        self.last_size = bytes.len().min(CHUNK_BYTES);
        if unanswered > 0 {
            self.closed_bytes += bytes.len();
            self.closed.push_back(Chunk { bytes: bytes.into(), unanswered });
        }
    }

    pub fn has_unsent(&self) -> bool {
        !self.open.is_empty() || self.unsent.max(self.first) < self.first + self.closed.len()
    }

    pub fn next_unsent(&mut self) -> Option<Bytes> {
        if !self.open.is_empty() {
            self.close_chunk();
        }
        let id = self.unsent.max(self.first);
        let chunk = self.closed.get(id - self.first)?;
        self.unsent = id + 1;
        Some(chunk.bytes.clone())
    }

    pub fn send_again(&mut self) {
        self.unsent = self.first;
    }
}
