//! The latest changes, up to a number of bytes, so that a feed can go on from where it was.

use std::collections::VecDeque;

use ahash::HashMap;

use crate::model::codec::{Encode, Reader};
use crate::model::{Change, CredentialsRef, Perms, Zxid};
use crate::tree::{Effect, EffectKind, SharedAcl, Tree};

/// Changes are forgotten a segment at a time; a small history has smaller ones.
const SEGMENT_BYTES: usize = 256 << 10;
/// One replay looks at no more than about this, and gives no more than about that.
const SCAN_BYTES: usize = 4 << 20;
pub const PAGE_BYTES: usize = 512 << 10;

/// A znode, as distinct from others that had its path.
type Incarnation = (Zxid, Box<[u8]>);

/// Whole transactions.
#[derive(Default)]
struct Segment {
    last: Zxid,
    /// Each change follows the place of its ACL in `acls`.
    bytes: Vec<u8>,
    acls: Vec<SharedAcl>,
    acl_changes: Vec<Incarnation>,
    weight: usize,
}

/// The default keeps nothing.
pub struct History {
    limit: usize,
    /// A page of a replay or a listing ends once it is this long. A simulator makes it small.
    pub page_bytes: usize,
    weight: usize,
    /// Every change after this one is here.
    floor: Zxid,
    closed: VecDeque<Segment>,
    open: Segment,
    /// The latest ACL of each znode whose ACL was set. It guards the znode's past as well.
    later_acls: HashMap<Incarnation, (Zxid, SharedAcl)>,
}

impl Default for History {
    fn default() -> Self {
        Self::new(0)
    }
}

impl History {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            page_bytes: PAGE_BYTES,
            weight: 0,
            floor: Zxid::ZERO,
            closed: VecDeque::new(),
            open: Segment::default(),
            later_acls: HashMap::default(),
        }
    }

    /// One of the same size, whose first transaction will be the one after `zxid`.
    pub fn empty_after(&self, zxid: Zxid) -> Self {
        Self { floor: zxid, page_bytes: self.page_bytes, ..Self::new(self.limit) }
    }

    /// About the memory that it holds, which is never more than its limit.
    pub fn weight(&self) -> usize {
        self.weight + self.open.weight
    }

    fn segment_bytes(&self) -> usize {
        SEGMENT_BYTES.min(self.limit / 8)
    }

    /// Call with each transaction, once `tree` has it.
    #[inline]
    pub fn record(&mut self, tree: &Tree, effects: &[Effect<'_>]) {
        let (open, zxid) = (&mut self.open, tree.zxid());
        let before = open.bytes.len();
        for effect in effects {
            if !open.acls.last().is_some_and(|acl| SharedAcl::ptr_eq(acl, effect.acl())) {
                open.weight += effect.acl().weight();
                open.acls.push(effect.acl().clone());
            }
            open.bytes.varint(open.acls.len() as u64 - 1);
            effect.as_change(tree).encode(&mut open.bytes);
            if effect.kind == EffectKind::AclChanged {
                let znode: Incarnation = (effect.stat.czxid, effect.path.as_bytes().into());
                open.weight += 2 * (size_of::<Incarnation>() + effect.path.len());
                self.later_acls.insert(znode.clone(), (zxid, effect.acl().clone()));
                open.acl_changes.push(znode);
            }
        }
        open.weight += open.bytes.len() - before;
        open.last = zxid;
        if self.open.weight >= self.segment_bytes() {
            self.close_segment();
        }
    }

    #[cold]
    fn close_segment(&mut self) {
        let mut full = std::mem::take(&mut self.open);
        let usual = self.segment_bytes() * 9 / 8;
        full.bytes.shrink_to(usual);
        full.weight = full.weight.max(full.bytes.capacity());
        self.weight += full.weight;
        self.closed.push_back(full);
        // The open segment needs its room too.
        let room = self.limit - self.segment_bytes();
        while let Some(mut oldest) = self.closed.pop_front_if(|_| self.weight >= room) {
            (self.weight, self.floor) = (self.weight - oldest.weight, oldest.last);
            for znode in oldest.acl_changes {
                if self.later_acls.get(&znode).is_some_and(|&(set, _)| set <= self.floor) {
                    self.later_acls.remove(&znode);
                }
            }
            oldest.bytes.clear();
            self.open.bytes = oldest.bytes;
        }
        self.open.bytes.reserve_exact(usual);
    }

    /// Whether it has every change after `zxid`.
    pub fn reaches(&self, zxid: Zxid) -> bool {
        zxid >= self.floor
    }

    /// Appends the changes after `zxid` that are `wanted` and that `who` may read. If it stops
    /// short of the latest, it says after which transaction.
    pub fn replay(
        &self,
        zxid: Zxid,
        wanted: impl Fn(&[u8]) -> bool,
        who: CredentialsRef<'_>,
        out: &mut Vec<u8>,
    ) -> Option<Zxid> {
        let first = self.closed.partition_point(|segment| segment.last <= zxid);
        let mut scanned = 0;
        for segment in self.closed.range(first..) {
            self.replay_segment(segment, zxid, &wanted, who, out);
            scanned += segment.bytes.len();
            if scanned >= SCAN_BYTES || out.len() >= self.page_bytes {
                return Some(segment.last);
            }
        }
        if self.open.last > zxid {
            self.replay_segment(&self.open, zxid, &wanted, who, out);
        }
        None
    }

    fn replay_segment(
        &self,
        segment: &Segment,
        after: Zxid,
        wanted: impl Fn(&[u8]) -> bool,
        who: CredentialsRef<'_>,
        out: &mut Vec<u8>,
    ) {
        let may_read = |acl: &SharedAcl| acl.check(Perms::READ, who).is_ok();
        let is_still_readable = |change: &Change<'_>| {
            self.later_acls.is_empty()
                || (self.later_acls.get(&(change.stat.czxid, change.path.into())))
                    .is_none_or(|(_, acl)| may_read(acl))
        };
        let mut reader = Reader(&segment.bytes);
        while let Ok(acl) = reader.number::<usize>()
            && let Ok(change) = Change::decode(&mut reader)
        {
            if change.zxid > after
                && wanted(change.path)
                && may_read(&segment.acls[acl])
                && is_still_readable(&change)
            {
                change.encode(out);
            }
        }
    }
}
