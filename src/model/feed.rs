//! What a change feed is asked and what it gives. Changes are encoded once, and those bytes serve
//! the history, the client port and the queue to the program.

use std::borrow::Cow;

use super::codec::{Decoded, Malformed, Reader};
use super::{FeedId, SessionId, Stat, Zxid};

/// What a client wants of one of its feeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeedQuery {
    pub id: FeedId,
    pub recursive: bool,
    pub step: FeedStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedStep {
    /// The changes from now on.
    Now,
    /// The changes after this one; or, if they are not all known, as [`FeedStep::Listing`].
    After(Zxid),
    /// The present state. Later changes are pushed at once, even while the listing goes on.
    Listing,
    RestOfListing,
    /// Push no more.
    Pause,
    /// Push no more, and forget the listing.
    End,
}

/// Whole transactions, or part of a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Page<'a> {
    /// The feed has had all its changes up to here. For a listing, the state that it shows.
    pub through: Zxid,
    pub sequel: Sequel,
    /// For [`Change::decode`].
    pub changes: Cow<'a, [u8]>,
}

/// What follows a [`Page`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    /// Changes, as they happen.
    Pushed = 0,
    /// Nothing, until the client asks again.
    Paused = 1,
    /// More of the listing, when the client asks for it.
    Listing = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created = 1,
    Deleted = 2,
    DataChanged = 3,
    AclChanged = 4,
    /// A listing begins, has a znode, and ends.
    Reset = 5,
    Present = 6,
    Listed = 7,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change<'a> {
    pub kind: ChangeKind,
    pub zxid: Zxid,
    pub path: &'a [u8],
    pub data: &'a [u8],
    /// To be shown only if [`ChangeKind::has_znode`].
    pub stat: Stat,
}

/// Of fixed size, since every write is encoded, and most are never decoded.
const HEAD_BYTES: usize = 81;

impl ChangeKind {
    const ALL: [Self; 7] = [
        Self::Created,
        Self::Deleted,
        Self::DataChanged,
        Self::AclChanged,
        Self::Reset,
        Self::Present,
        Self::Listed,
    ];

    pub fn has_znode(self) -> bool {
        !matches!(self, Self::Deleted | Self::Reset | Self::Listed)
    }
}

impl<'a> Change<'a> {
    /// One that carries no znode.
    pub fn mark(kind: ChangeKind, zxid: Zxid, path: &'a str) -> Self {
        Self { kind, zxid, path: path.as_bytes(), data: &[], stat: Stat::default() }
    }

    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        let Self { kind, zxid, path, data, stat } = self;
        let Stat { czxid, mzxid, pzxid, ctime, mtime, ephemeral_owner, .. } = *stat;
        let (ctime, mtime) = (ctime.cast_unsigned(), mtime.cast_unsigned());
        let longs = [zxid.0, czxid.0, mzxid.0, pzxid.0, ctime, mtime, ephemeral_owner.0];
        let Stat { version, cversion, aversion, num_children, .. } = *stat;
        let ints =
            [version, cversion, aversion, num_children, path.len() as i32, data.len() as i32];
        let mut head = [*kind as u8; HEAD_BYTES];
        head[1..57].copy_from_slice(longs.map(u64::to_le_bytes).as_flattened());
        head[57..].copy_from_slice(ints.map(i32::to_le_bytes).as_flattened());
        out.reserve(HEAD_BYTES + path.len() + data.len());
        out.extend_from_slice(&head);
        out.extend_from_slice(path);
        out.extend_from_slice(data);
    }

    #[inline]
    pub fn decode(reader: &mut Reader<'a>) -> Decoded<Self> {
        let head = &mut Reader(reader.take(HEAD_BYTES as u64)?);
        let kind = ChangeKind::ALL.get(usize::from(head.byte()?).wrapping_sub(1));
        let kind = *kind.ok_or(Malformed("unknown kind of change"))?;
        let int = |head: &mut Reader<'_>| head.array().map(i32::from_le_bytes);
        let zxid = Zxid(head.fixed()?);
        let mut stat = Stat {
            czxid: Zxid(head.fixed()?),
            mzxid: Zxid(head.fixed()?),
            pzxid: Zxid(head.fixed()?),
            ctime: head.fixed()?.cast_signed(),
            mtime: head.fixed()?.cast_signed(),
            ephemeral_owner: SessionId(head.fixed()?),
            version: int(head)?,
            cversion: int(head)?,
            aversion: int(head)?,
            num_children: int(head)?,
            data_length: 0,
        };
        let path = reader.take(int(head)?.cast_unsigned().into())?;
        stat.data_length = int(head)?;
        let data = reader.take(stat.data_length.cast_unsigned().into())?;
        Ok(Self { kind, zxid, path, data, stat })
    }

    /// The changes of a page that was made here, or has passed [`Page::check`].
    pub fn each_in(encoded: &'a [u8]) -> impl Iterator<Item = Self> {
        let mut reader = Reader(encoded);
        std::iter::from_fn(move || Self::decode(&mut reader).ok())
    }
}

impl Page<'_> {
    pub fn empty(through: Zxid, sequel: Sequel) -> Self {
        Self { through, sequel, changes: Cow::default() }
    }

    pub fn check(&self) -> Decoded<()> {
        let mut reader = Reader(&self.changes);
        while !reader.is_empty() {
            Change::decode(&mut reader)?;
        }
        Ok(())
    }
}
