//! How znodes lie in memory: 128 to a chunk, at 56 bytes each plus path and data. Small znodes have
//! no allocation of their own, so a chunk is copied, for a snapshot's sake, with two `memcpy`s.

use slab::Slab;
use smallvec::SmallVec;
use triomphe::Arc;

use super::access::SharedAcl;
use super::meta::{Lifetime, Meta};
use crate::digest::Hasher;
use crate::model::{Stat, Value, Zxid};

pub(super) const CHUNK_NODES: usize = 128;
/// A path and data of up to this much lie in the chunk's own bytes.
const SMALL_BYTES: usize = 256;
/// Room to spare is not worth giving back below this.
const SLACK_BYTES: usize = 1024;

/// In `path_length`, marks data that is null rather than empty.
const NULL_DATA: u32 = 1 << 31;
/// In `length`. No znode's is zero, since it has a path.
const VACANT: u16 = 0;
const LARGE: u16 = u16::MAX;
/// In `rare`.
const USUAL: u8 = u8::MAX;

#[derive(Clone, Copy, Default)]
struct Slot {
    czxid: Zxid,
    mzxid: Zxid,
    ctime: i64,
    mtime: i64,
    content_hash: u64,
    version: i32,
    path_length: u32,
    /// Where the path, and then the data, are in `small`; or their place in `large`.
    at: u16,
    length: u16,
    acl: u8,
    rare: u8,
}

const _: () = assert!(size_of::<Slot>() <= 56 && CHUNK_NODES * SMALL_BYTES * 3 / 2 < 1 << 16);

/// What a persistent leaf with its first ACL has no need of.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Rare {
    pzxid: Zxid,
    aversion: i32,
    children_created: i32,
    num_children: i32,
    lifetime: Lifetime,
}

impl Rare {
    #[inline]
    fn usual(czxid: Zxid) -> Self {
        let lifetime = Lifetime::Persistent;
        Self { pzxid: czxid, aversion: 0, children_created: 0, num_children: 0, lifetime }
    }
}

#[derive(Clone)]
pub(super) struct Chunk {
    small: Vec<u8>,
    /// How much of `small` belongs to znodes.
    small_in_use: usize,
    /// Each with the number of znodes that have it.
    acls: SmallVec<[Option<(SharedAcl, u8)>; 1]>,
    large: Slab<Arc<[u8]>>,
    rare: Slab<Rare>,
    count: usize,
    slots: [Slot; CHUNK_NODES],
}

/// A znode in a chunk.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    chunk: &'a Chunk,
    slot: &'a Slot,
}

impl<'a> Node<'a> {
    #[inline]
    fn content(self) -> &'a [u8] {
        let (at, length) = (usize::from(self.slot.at), self.slot.length);
        match length {
            LARGE => &self.chunk.large[at],
            _ => &self.chunk.small[at..at + usize::from(length)],
        }
    }

    /// Of its path and data.
    pub fn size(self) -> usize {
        self.content().len()
    }

    #[inline]
    pub fn path(self) -> &'a [u8] {
        &self.content()[..(self.slot.path_length & !NULL_DATA) as usize]
    }

    pub fn path_text(self) -> &'a str {
        // Only corrupted memory could fail this, and the digest is there to notice that.
        str::from_utf8(self.path()).unwrap_or_default()
    }

    #[inline]
    pub fn data(self) -> Option<&'a [u8]> {
        self.content().get(self.slot.path_length as usize..)
    }

    #[inline]
    pub fn value(self) -> Value {
        match self.slot.length {
            LARGE => {
                let content = self.chunk.large[self.slot.at.into()].clone();
                Value::tail_of(content, self.slot.path_length as usize)
            }
            _ => self.data().unwrap_or_default().into(),
        }
    }

    #[inline]
    pub fn stat(self) -> Stat {
        self.meta(Hasher::Off).stat(self.data())
    }

    #[inline]
    pub fn acl(self) -> &'a SharedAcl {
        &self.chunk.acls[usize::from(self.slot.acl)].as_ref().expect("it is in use").0
    }

    #[inline]
    pub fn meta(self, hasher: Hasher) -> Meta {
        let Slot { czxid, mzxid, ctime, mtime, version, content_hash, rare, .. } = *self.slot;
        let Rare { pzxid, aversion, children_created, num_children, lifetime } =
            if rare == USUAL { Rare::usual(czxid) } else { self.chunk.rare[rare.into()] };
        Meta {
            czxid,
            mzxid,
            pzxid,
            ctime,
            mtime,
            version,
            aversion,
            children_created,
            num_children,
            lifetime,
            hasher,
            content_hash,
            acl_hash: self.acl().hash(hasher),
        }
    }
}

impl Chunk {
    /// With room for znodes whose path and data take `likely_size`.
    pub fn new(likely_size: usize) -> Self {
        let room = if likely_size > SMALL_BYTES { 0 } else { likely_size * CHUNK_NODES };
        Self {
            small: Vec::with_capacity(room),
            small_in_use: 0,
            acls: SmallVec::new(),
            large: Slab::new(),
            rare: Slab::new(),
            count: 0,
            slots: [Slot::default(); CHUNK_NODES],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// `place` must hold one.
    #[inline]
    pub fn node(&self, place: usize) -> Node<'_> {
        Node { chunk: self, slot: &self.slots[place] }
    }

    pub fn get(&self, place: usize) -> Option<Node<'_>> {
        Some(self.node(place)).filter(|node| node.slot.length != VACANT)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..CHUNK_NODES).filter_map(|place| self.get(place))
    }

    /// `place` must be vacant.
    pub fn insert(
        &mut self,
        place: usize,
        path: &[u8],
        data: Option<&[u8]>,
        acl: SharedAcl,
        meta: &Meta,
    ) {
        let (czxid, ctime, acl) = (meta.czxid, meta.ctime, self.hold_acl(acl));
        self.slots[place] = Slot { czxid, ctime, acl, rare: USUAL, ..Slot::default() };
        self.store_content(place, path, data);
        self.set_meta(place, meta);
        self.count += 1;
    }

    pub fn remove(&mut self, place: usize) {
        let Slot { acl, rare, .. } = self.slots[place];
        self.release_content(place);
        self.release_acl(acl);
        self.rare.try_remove(rare.into());
        self.count -= 1;
        if self.small.capacity() > 4 * (self.small_in_use + SLACK_BYTES) {
            self.repack(self.small_in_use);
        }
    }

    #[inline]
    pub fn set_meta(&mut self, place: usize, meta: &Meta) {
        let slot = &mut self.slots[place];
        (slot.mzxid, slot.mtime, slot.version) = (meta.mzxid, meta.mtime, meta.version);
        slot.content_hash = meta.content_hash;
        let Meta { pzxid, aversion, children_created, num_children, lifetime, .. } = *meta;
        let rare = Rare { pzxid, aversion, children_created, num_children, lifetime };
        if slot.rare != USUAL {
            self.rare[slot.rare.into()] = rare;
        } else if rare != Rare::usual(slot.czxid) {
            slot.rare = self.rare.insert(rare) as u8;
        }
    }

    pub fn set_acl(&mut self, place: usize, acl: SharedAcl) {
        self.release_acl(self.slots[place].acl);
        self.slots[place].acl = self.hold_acl(acl);
    }

    #[inline]
    pub fn set_data(&mut self, place: usize, data: Option<&[u8]>) {
        let Slot { at, length, path_length, .. } = self.slots[place];
        let content = match length {
            LARGE => Arc::get_mut(&mut self.large[at.into()]),
            _ => Some(&mut self.small[at.into()..usize::from(at) + usize::from(length)]),
        };
        match (content.and_then(|content| content.get_mut(path_length as usize..)), data) {
            (Some(room), Some(data)) if room.len() == data.len() => room.copy_from_slice(data),
            _ => {
                let path = SmallVec::<[u8; SMALL_BYTES]>::from_slice(self.node(place).path());
                self.release_content(place);
                self.store_content(place, &path, data);
            }
        }
    }

    /// Gives back the room that was kept for more znodes.
    pub fn trim(&mut self) {
        if self.small.capacity() > self.small_in_use + SLACK_BYTES / 4 {
            self.repack(0);
        }
        self.large.shrink_to_fit();
        self.rare.shrink_to_fit();
    }

    fn store_content(&mut self, place: usize, path: &[u8], data: Option<&[u8]>) {
        let bytes = data.unwrap_or_default();
        let size = path.len() + bytes.len();
        let (at, length) = if size > SMALL_BYTES {
            let mut content: Arc<[u8]> = std::iter::repeat_n(0, size).collect();
            let (head, tail) =
                Arc::get_mut(&mut content).expect("just made").split_at_mut(path.len());
            head.copy_from_slice(path);
            tail.copy_from_slice(bytes);
            (self.large.insert(content), LARGE)
        } else {
            if self.small.capacity() - self.small.len() < size {
                // So much room that packing costs a constant for each byte stored.
                self.repack(SLACK_BYTES.max(self.small_in_use / 4));
            }
            self.small.extend_from_slice(path);
            self.small.extend_from_slice(bytes);
            self.small_in_use += size;
            (self.small.len() - size, size as u16)
        };
        let slot = &mut self.slots[place];
        (slot.at, slot.length) = (at as u16, length);
        slot.path_length = path.len() as u32 | if data.is_none() { NULL_DATA } else { 0 };
    }

    fn release_content(&mut self, place: usize) {
        let slot = &mut self.slots[place];
        match (usize::from(slot.at), std::mem::replace(&mut slot.length, VACANT)) {
            (at, LARGE) => drop(self.large.remove(at)),
            (at, length) => {
                self.small_in_use -= usize::from(length);
                if at + usize::from(length) == self.small.len() {
                    self.small.truncate(at);
                }
            }
        }
    }

    /// Closes the gaps in `small`, and leaves `room` after it.
    #[cold]
    fn repack(&mut self, room: usize) {
        let mut packed = Vec::with_capacity(self.small_in_use + room);
        for slot in self.slots.iter_mut().filter(|slot| !matches!(slot.length, VACANT | LARGE)) {
            let at = usize::from(std::mem::replace(&mut slot.at, packed.len() as u16));
            packed.extend_from_slice(&self.small[at..at + usize::from(slot.length)]);
        }
        self.small = packed;
    }

    fn hold_acl(&mut self, acl: SharedAcl) -> u8 {
        let is_same = |held: &Option<(SharedAcl, u8)>| {
            held.as_ref().is_some_and(|(other, _)| SharedAcl::ptr_eq(other, &acl))
        };
        let known = self.acls.iter().position(is_same);
        let place =
            known.or_else(|| self.acls.iter().position(Option::is_none)).unwrap_or_else(|| {
                self.acls.push(None);
                self.acls.len() - 1
            });
        self.acls[place].get_or_insert((acl, 0)).1 += 1;
        place as u8
    }

    fn release_acl(&mut self, place: u8) {
        self.acls[usize::from(place)].take_if(|(_, count)| {
            *count -= 1;
            *count == 0
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::Stamp;
    use super::super::access::AclTable;
    use super::*;
    use crate::model::{Acl, Perms, SessionId};

    #[test]
    fn a_chunk_holds_what_a_plain_list_would_and_gives_its_memory_back() {
        let (mut random, mut table) = (fastrand::Rng::with_seed(1), AclTable::default());
        let (mut chunk, mut plain) = (Chunk::new(SMALL_BYTES), vec![None; CHUNK_NODES]);
        for round in 0..60_000 {
            let place = random.usize(..CHUNK_NODES);
            let (path, is_shrinking) = (format!("/{place}"), round % 10_000 > 8000);
            let sizes = [0..4, 240..253, 0..300][round / 10_000 % 3].clone();
            let data = (random.u8(..20) > 0).then(|| vec![round as u8; random.usize(sizes)]);
            let acl = table.intern(&[Acl::anyone(Perms(random.i32(0..=round as i32 / 100)))]);
            let lifetime = [Lifetime::Persistent, Lifetime::Ephemeral(SessionId(7))][round % 2];
            match (&mut plain[place], random.u8(..8)) {
                (None, _) if is_shrinking => {}
                (vacant @ None, _) => {
                    let meta =
                        Meta::created(Hasher::Off, Stamp::default(), lifetime, &path, None, &acl);
                    chunk.insert(place, path.as_bytes(), data.as_deref(), acl.clone(), &meta);
                    *vacant = Some((data, acl, lifetime));
                }
                (held, choice) if choice == 0 || is_shrinking => {
                    chunk.remove(place);
                    *held = None;
                }
                (Some(held), 1) => {
                    chunk.set_acl(place, acl.clone());
                    held.1 = acl;
                }
                // As a snapshot makes a writer do.
                (_, 2) => chunk = chunk.clone(),
                (Some(held), _) => {
                    chunk.set_data(place, data.as_deref());
                    held.0 = data;
                }
            }
            let place = random.usize(..CHUNK_NODES);
            let found = chunk.get(place).map(|node| {
                assert_eq!(node.path_text(), format!("/{place}"));
                assert_eq!(*node.value(), *node.data().unwrap_or_default());
                (node.data(), node.acl().entries(), node.meta(Hasher::Off).lifetime)
            });
            let expected = plain[place]
                .as_ref()
                .map(|(data, acl, life)| (data.as_deref(), acl.entries(), *life));
            assert_eq!(found, expected);
        }
        assert!(chunk.is_empty() && chunk.small.capacity() <= 4 * SLACK_BYTES);
        assert!(
            chunk.large.is_empty()
                && chunk.rare.is_empty()
                && chunk.acls.iter().all(Option::is_none)
        );
    }
}
