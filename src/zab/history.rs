use crate::model::Zxid;
use crate::model::codec::{Decoded, Encode, Malformed, Reader};

/// Which zxids a journal holds. Counters have no gaps, so the last zxid of each epoch says it all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    base: Zxid,
    epoch_ends: Vec<Zxid>,
}

impl History {
    /// A journal with no record after `base`, which is committed.
    pub fn starting_after(base: Zxid) -> Self {
        Self { base, epoch_ends: Vec::new() }
    }

    /// The zxid before the first record. What led up to it is only in snapshots.
    pub fn base(&self) -> Zxid {
        self.base
    }

    pub fn last(&self) -> Zxid {
        self.epoch_ends.last().copied().unwrap_or(self.base)
    }

    /// Records that the journal now ends at `last`, and holds all of that epoch up to it.
    pub fn extend_to(&mut self, last: Zxid) {
        debug_assert!(last > self.last());
        self.epoch_ends.pop_if(|end| end.epoch() == last.epoch());
        self.epoch_ends.push(last);
    }

    /// Drops the records after `last`, which this history contains.
    pub fn truncate(&mut self, last: Zxid) {
        self.epoch_ends.retain(|end| end.epoch() < last.epoch());
        if last > self.base {
            self.epoch_ends.push(last);
        }
    }

    /// Drops the records up to `base`, which this history contains.
    pub fn purge_through(&mut self, base: Zxid) {
        self.base = self.base.max(base);
        self.epoch_ends.retain(|&end| end > self.base);
    }

    /// Whether `zxid` is a record or the base.
    pub fn contains(&self, zxid: Zxid) -> bool {
        let held = |end: &Zxid| end.epoch() == zxid.epoch() && zxid <= *end && zxid.counter() > 0;
        zxid == self.base || zxid > self.base && self.epoch_ends.iter().any(held)
    }

    /// The latest zxid that both contain. A zxid fixes all that came before it, so the two
    /// histories are the same up to there.
    pub fn common_point(&self, other: &Self) -> Option<Zxid> {
        let corners = [self, other].into_iter().flat_map(|h| h.epoch_ends.iter().chain([&h.base]));
        corners.copied().filter(|&zxid| self.contains(zxid) && other.contains(zxid)).max()
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.varint(self.base.0);
        out.varint(self.epoch_ends.len() as u64);
        self.epoch_ends.iter().for_each(|end| out.varint(end.0));
    }

    pub(super) fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        let base = Zxid(reader.varint()?);
        let epoch_ends: Vec<_> = reader.list(|reader| reader.varint().map(Zxid))?;
        let ordered = epoch_ends.is_sorted_by(|a, b| a.epoch() < b.epoch())
            && epoch_ends.first().is_none_or(|&end| end > base);
        if ordered { Ok(Self { base, epoch_ends }) } else { Err(Malformed("history out of order")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Epoch;

    fn zxid((epoch, counter): (u32, u32)) -> Zxid {
        Zxid::new(Epoch(epoch), counter)
    }

    fn history(base: (u32, u32), ends: &[(u32, u32)]) -> History {
        let mut history = History::starting_after(zxid(base));
        ends.iter().for_each(|&end| history.extend_to(zxid(end)));
        history
    }

    #[test]
    fn the_common_point_is_where_two_histories_part() {
        let leader = history((1, 2), &[(1, 4), (3, 9)]);
        let common = |base, ends| leader.common_point(&history(base, ends));
        assert_eq!(common((0, 0), &[(1, 5)]), Some(zxid((1, 4))));
        assert_eq!(common((0, 0), &[(1, 3), (2, 7)]), Some(zxid((1, 3))));
        assert_eq!(common((3, 5), &[]), Some(zxid((3, 5))));
        assert_eq!(common((0, 0), &[(1, 2)]), Some(zxid((1, 2))));
        assert_eq!(common((0, 0), &[(1, 1)]), None, "needs a snapshot");
    }

    #[test]
    fn cutting_either_end_keeps_the_rest() {
        let mut cut = history((0, 0), &[(1, 4), (3, 9), (4, 2)]);
        cut.truncate(zxid((3, 5)));
        cut.purge_through(zxid((1, 4)));
        assert_eq!(cut, history((1, 4), &[(3, 5)]));
        cut.truncate(zxid((1, 4)));
        assert_eq!(cut, history((1, 4), &[]));
    }
}
