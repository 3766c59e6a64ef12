use std::collections::VecDeque;

use super::Digest;
use crate::model::Zxid;

/// ZooKeeper's spacing and length, so that one auditor serves both.
const SPACING: u64 = 128;
const ENTRIES: usize = 1024;
/// At full speed the first tier spans a fraction of a second, so a sparser one reaches further back.
const SPARSE_SPACING: u64 = SPACING * ENTRIES as u64;

/// The digest at zxids that every replica picks alike, for an auditor to compare.
#[derive(Clone, Debug, Default)]
pub struct DigestLog {
    sparse: VecDeque<(Zxid, Digest)>,
    recent: VecDeque<(Zxid, Digest)>,
}

impl DigestLog {
    #[inline]
    pub fn record(&mut self, zxid: Zxid, digest: Digest) {
        if zxid.0.is_multiple_of(SPACING) {
            let aged = push(&mut self.recent, (zxid, digest));
            if let Some(aged) = aged.filter(|(zxid, _)| zxid.0.is_multiple_of(SPARSE_SPACING)) {
                push(&mut self.sparse, aged);
            }
        }
    }

    /// Oldest first.
    pub fn entries(&self) -> impl Iterator<Item = (Zxid, Digest)> {
        self.sparse.iter().chain(&self.recent).copied()
    }
}

fn push<T>(tier: &mut VecDeque<T>, entry: T) -> Option<T> {
    let oldest = if tier.len() == ENTRIES { tier.pop_front() } else { None };
    tier.push_back(entry);
    oldest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_entries_are_thinned_not_lost() {
        let mut log = DigestLog::default();
        (1..=3 * SPARSE_SPACING + 5).for_each(|zxid| log.record(Zxid(zxid), Digest(zxid)));
        let zxids: Vec<_> = log.entries().map(|(zxid, _)| zxid.0).collect();
        assert_eq!(zxids[..3], [SPARSE_SPACING, 2 * SPARSE_SPACING, 2 * SPARSE_SPACING + SPACING]);
        assert_eq!((zxids.len(), zxids.last()), (ENTRIES + 2, Some(&(3 * SPARSE_SPACING))));
    }
}
