//! Quotas, which clients set by writing znodes: for `/p`, `zookeeper_limits` and `zookeeper_stats`
//! under `/zookeeper/quota/p`.
//!
//! The data of a stats znode is the subtree's usage. It is derived from the rest of the tree and
//! changes in place, with no transaction, so the digest leaves it out.

use ahash::{HashMap, HashSet};

use super::nodes::NodeId;
use super::{Tree, Znode};
use crate::model::{ErrorCode, path};

const HOME: &str = "/zookeeper/quota";
const LIMITS: &str = "/zookeeper_limits";
const STATS: &str = "/zookeeper_stats";
const WARNING_INTERVAL_MILLIS: u64 = 10_000;

#[inline]
pub(super) fn is_stats_path(path: &[u8]) -> bool {
    let below = path.strip_prefix(HOME.as_bytes());
    below.and_then(|rest| rest.strip_suffix(STATS.as_bytes())).is_some_and(|p| p.starts_with(b"/"))
}

/// The subtree that `path` is the stats znode of.
#[inline]
fn subject_of(path: &str) -> Option<&str> {
    is_stats_path(path.as_bytes()).then(|| &path[HOME.len()..path.len() - STATS.len()])
}

/// Znodes and bytes of data, or a change in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub count: i64,
    pub bytes: i64,
}

impl Usage {
    /// A stats znode's data counts for nothing, or a quota on `/zookeeper` would measure itself.
    fn of(znode: Znode<'_>) -> Self {
        let data = znode.data().filter(|_| subject_of(znode.path()).is_none());
        Self { count: 1, bytes: data.map_or(0, |data| data.len() as i64) }
    }

    fn plus(self, times: i64, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(times * other.count),
            bytes: self.bytes.saturating_add(times * other.bytes),
        }
    }
}

/// The number after `name=` in a quota znode. What is negative or cannot be read is not set.
fn field(text: &[u8], name: &str) -> Option<i64> {
    let mut pairs = str::from_utf8(text).ok()?.rsplit([',', ';']).map(|pair| pair.split('='));
    let value = pairs.find_map(|mut pair| (pair.next() == Some(name)).then(|| pair.next()))??;
    value.parse().ok().filter(|&number| number >= 0)
}

struct Meter {
    stats: NodeId,
    usage: Usage,
}

/// The subtrees that have a stats znode.
#[derive(Default)]
pub(super) struct Quotas {
    meters: HashMap<Box<str>, Meter>,
    /// Those whose stats znode is new, by a transaction or by loading, and has yet to be filled in.
    uncounted: HashSet<Box<str>>,
    /// The stats znodes whose data is out of date.
    changed: HashSet<NodeId>,
}

impl Quotas {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.meters.is_empty()
    }

    /// Takes note of any znode that is added.
    #[inline]
    pub fn note_added(&mut self, id: NodeId, path: &str, data: Option<&[u8]>) {
        if let Some(subject) = subject_of(path) {
            let claimed = |name| field(data.unwrap_or_default(), name).unwrap_or(0);
            let usage = Usage { count: claimed("count"), bytes: claimed("bytes") };
            self.meters.insert(subject.into(), Meter { stats: id, usage });
            self.uncounted.insert(subject.into());
        }
    }
}

impl Tree {
    /// Adds a znode, `times` over, to the usage of every quota at or above it.
    #[inline]
    pub(super) fn meter(&mut self, id: NodeId, times: i64) {
        if !self.quotas.is_empty() {
            self.meter_among_quotas(id, times);
        }
    }

    fn meter_among_quotas(&mut self, id: NodeId, times: i64) {
        let znode = Znode::new(&self.nodes, id);
        let Quotas { meters, changed, .. } = &mut self.quotas;
        for above in path::lineage(znode.path()) {
            if let Some(meter) = meters.get_mut(above) {
                meter.usage = meter.usage.plus(times, Usage::of(znode));
                changed.insert(meter.stats);
            }
        }
        // What a client writes there is replaced.
        changed.extend(subject_of(znode.path()).map(|_| id));
    }

    /// Call before a znode is removed.
    #[inline]
    pub(super) fn unmeter(&mut self, id: NodeId) {
        if !self.quotas.is_empty() {
            self.meter_among_quotas(id, -1);
            if let Some(subject) = subject_of(Znode::new(&self.nodes, id).path()) {
                self.quotas.meters.remove(subject);
                self.quotas.uncounted.remove(subject);
                self.quotas.changed.remove(&id);
            }
        }
    }

    /// Brings the stats znodes up to date. Every transaction ends with this.
    #[inline]
    pub fn settle_quotas(&mut self) {
        if !self.quotas.is_empty() {
            self.write_stats();
        }
    }

    fn write_stats(&mut self) {
        for subject in std::mem::take(&mut self.quotas.uncounted) {
            let subtree = self.get(&subject).into_iter().flat_map(Znode::subtree);
            let usage = subtree.fold(Usage::default(), |sum, znode| sum.plus(1, Usage::of(znode)));
            if let Some(meter) = self.quotas.meters.get_mut(&subject) {
                meter.usage = usage;
                self.quotas.changed.insert(meter.stats);
            }
        }
        for id in std::mem::take(&mut self.quotas.changed) {
            let subject = subject_of(Znode::new(&self.nodes, id).path());
            if let Some(meter) = subject.and_then(|subject| self.quotas.meters.get(subject)) {
                let Usage { count, bytes } = meter.usage;
                self.nodes.set_data(id, Some(format!("count={count},bytes={bytes}").as_bytes()));
            }
        }
    }
}

/// The leader's check of writes against limits.
#[derive(Default)]
pub(super) struct Enforcer {
    pub is_on: bool,
    warned_at: i64,
}

impl Enforcer {
    /// As in ZooKeeper, only the nearest quota counts, and with the usage that has been applied.
    #[inline]
    pub fn check(
        &mut self,
        tree: &Tree,
        path: &str,
        growth: Usage,
        time: i64,
    ) -> Result<(), ErrorCode> {
        if !self.is_on || tree.quotas.is_empty() {
            return Ok(());
        }
        let quota = path::lineage(path).find_map(|above| {
            let usage = tree.quotas.meters.get(above)?.usage;
            Some((above, usage, tree.get(&format!("{HOME}{above}{LIMITS}"))?.data()?))
        });
        let Some((subject, usage, limits)) = quota else { return Ok(()) };
        let after = usage.plus(1, growth);
        for (soft, hard, growth, after) in [
            ("count", "countHardLimit", growth.count, after.count),
            ("bytes", "byteHardLimit", growth.bytes, after.bytes),
        ] {
            let set = [hard, soft].into_iter().find_map(|name| Some((name, field(limits, name)?)));
            let Some((name, limit)) = set.filter(|&(_, limit)| growth != 0 && after > limit) else {
                continue;
            };
            if time.abs_diff(self.warned_at) >= WARNING_INTERVAL_MILLIS {
                self.warned_at = time;
                tracing::warn!("quota exceeded on {subject:?}: {after} is over {name}={limit}");
            }
            if name == hard {
                return Err(ErrorCode::QuotaExceeded);
            }
        }
        Ok(())
    }
}
