//! The journal as the protocol sees it: what it holds, how much of that is durable, committed and
//! delivered, and its latest records, which are still in memory.

use std::collections::VecDeque;
use std::time::Duration;

use super::{History, WriteId};
use crate::model::{Batch, Tick, Zxid};

struct Cached {
    batch: Batch,
    /// How many bytes had been appended before it.
    offset: usize,
}

pub(super) struct Log {
    history: History,
    snapshot: Option<Zxid>,
    committed: Zxid,
    delivered: Zxid,
    durable: Zxid,
    /// Every record after `cache_base`.
    cache: VecDeque<Cached>,
    cache_base: Zxid,
    appended_bytes: usize,
    /// Each unanswered sync, with the last record that it covers.
    syncs: VecDeque<(WriteId, Zxid)>,
    last_sync: WriteId,
    durable_write: WriteId,
    disk_progress: Tick,
}

impl Log {
    pub fn new(
        history: History,
        snapshot: Option<Zxid>,
        committed: Zxid,
        tail: Vec<Batch>,
    ) -> Self {
        let mut log = Self {
            durable: history.last(),
            history,
            snapshot,
            committed,
            delivered: committed,
            cache: VecDeque::new(),
            cache_base: committed,
            appended_bytes: 0,
            syncs: VecDeque::new(),
            last_sync: WriteId::default(),
            durable_write: WriteId::default(),
            disk_progress: Tick::default(),
        };
        tail.into_iter().for_each(|batch| log.cache(batch));
        log
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn last(&self) -> Zxid {
        self.history.last()
    }

    pub fn snapshot(&self) -> Option<Zxid> {
        self.snapshot
    }

    pub fn committed(&self) -> Zxid {
        self.committed
    }

    pub fn durable(&self) -> Zxid {
        self.durable
    }

    pub fn append(&mut self, batch: Batch) {
        self.history.extend_to(batch.last());
        self.cache(batch);
    }

    fn cache(&mut self, batch: Batch) {
        let offset = self.appended_bytes;
        self.appended_bytes += batch.bytes().len();
        self.cache.push_back(Cached { batch, offset });
    }

    pub fn commit(&mut self, through: Zxid) {
        self.committed = through;
    }

    pub fn truncate(&mut self, last: Zxid) {
        self.history.truncate(last);
        while let Some(cut) = self.cache.pop_back_if(|cached| cached.batch.last() > last) {
            self.appended_bytes = cut.offset;
            if let Some(kept) = cut.batch.between(Zxid::ZERO, last) {
                self.cache(kept);
            }
        }
        self.limit_durable(last);
    }

    pub fn install_snapshot(&mut self, zxid: Zxid) {
        self.history = History::starting_after(zxid);
        self.snapshot = Some(zxid);
        (self.committed, self.delivered, self.cache_base) = (zxid, zxid, zxid);
        self.cache.clear();
        self.limit_durable(Zxid::ZERO);
    }

    /// A sync that was under way vouches for none of what replaces the records after `limit`.
    fn limit_durable(&mut self, limit: Zxid) {
        self.durable = self.durable.min(limit);
        self.syncs.iter_mut().for_each(|(_, last)| *last = limit.min(*last));
    }

    pub fn note_published(&mut self, snapshot: Zxid, base: Zxid) {
        self.snapshot = self.snapshot.max(Some(snapshot));
        self.history.purge_through(base);
    }

    /// The sync that will cover whatever is written now.
    pub fn next_sync(&self) -> WriteId {
        WriteId(self.last_sync.0 + 1)
    }

    pub fn begin_sync(&mut self, now: Tick) -> WriteId {
        if self.syncs.is_empty() {
            self.disk_progress = now;
        }
        self.last_sync = self.next_sync();
        self.syncs.push_back((self.last_sync, self.last()));
        self.last_sync
    }

    pub fn note_durable(&mut self, write: WriteId, now: Tick) {
        while let Some((_, last)) = self.syncs.pop_front_if(|(id, _)| *id <= write) {
            self.durable = last;
        }
        self.durable_write = write;
        self.disk_progress = now;
    }

    pub fn is_durable(&self, write: WriteId) -> bool {
        write <= self.durable_write
    }

    /// How long the disk has had work without finishing any.
    pub fn disk_wait(&self, now: Tick) -> Duration {
        if self.syncs.is_empty() { Duration::ZERO } else { now.since(self.disk_progress) }
    }

    fn first_cached_after(&self, after: Zxid) -> Option<&Cached> {
        self.cache.get(self.cache.partition_point(|cached| cached.batch.last() <= after))
    }

    /// The records that follow `after`, unless there are none or they are only on disk.
    pub fn cached_after(&self, after: Zxid) -> Option<Batch> {
        let cached = self.first_cached_after(after).filter(|_| after >= self.cache_base)?;
        cached.batch.between(after, cached.batch.last())
    }

    pub fn deliver(&mut self) -> Option<Batch> {
        let cached = self.first_cached_after(self.delivered)?;
        let batch = cached.batch.between(self.delivered, self.committed)?;
        self.delivered = batch.last();
        Some(batch)
    }

    /// The size of what still waits for the quorum or for this server's disk.
    pub fn backlog_bytes(&self) -> usize {
        let oldest = self.first_cached_after(self.committed.min(self.durable));
        oldest.map_or(0, |cached| self.appended_bytes - cached.offset)
    }

    /// Frees what is delivered and durable, but keeps up to `limit` bytes after `needed_after`.
    pub fn evict(&mut self, needed_after: Option<Zxid>, limit: usize) {
        let (done, end) = (self.delivered.min(self.durable), self.appended_bytes);
        let is_spare = |cached: &mut Cached| {
            let last = cached.batch.last();
            last <= done
                && (needed_after.is_none_or(|sent| last <= sent) || end - cached.offset > limit)
        };
        while let Some(evicted) = self.cache.pop_front_if(is_spare) {
            self.cache_base = evicted.batch.last();
        }
    }
}
