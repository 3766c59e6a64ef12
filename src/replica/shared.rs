//! The state that any thread may read, and the reads.

use std::borrow::Cow;

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard, ShardedLockWriteGuard};
use parking_lot::Mutex;

use crate::model::ErrorCode::{self, *};
use crate::model::{
    CredentialsRef, EventKind, FeedId, Perms, Query, Read, Reply, SessionId, SetWatches,
    WatchKinds, path,
};
use crate::tree::{Tree, Znode};
use crate::watch::{ClientId, History, PAGE_BYTES, Watcher, Watches};

/// The most that one multiRead may be answered with.
const MULTI_READ_BYTES: usize = 32 << 20;

/// Readers on different threads take different shards of the lock, so that they share no cache
/// line. The replica takes all shards once for each batch of transactions.
pub struct Shared(ShardedLock<State>);

pub struct State {
    pub tree: Tree,
    pub history: History,
    pub watches: Mutex<Watches>,
    /// Nothing may be read: the tree is wrong, or behind what clients have seen.
    pub(super) withdrawn: bool,
    max_watches_per_client: usize,
}

/// Who is reading.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub client: ClientId,
    pub session: SessionId,
    pub credentials: CredentialsRef<'a>,
}

impl Shared {
    pub(super) fn new(tree: Tree, history: History, max_watches_per_client: usize) -> Self {
        Self(ShardedLock::new(State {
            tree,
            history,
            watches: Mutex::default(),
            withdrawn: false,
            max_watches_per_client,
        }))
    }

    /// `None` while the state is not fit to be read.
    #[inline]
    pub fn read(&self) -> Option<ShardedLockReadGuard<'_, State>> {
        self.0.read().ok().filter(|state| !state.withdrawn)
    }

    /// The state, fit or not.
    #[inline]
    pub fn inspect(&self) -> ShardedLockReadGuard<'_, State> {
        self.0.read().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Only the replica writes; a simulator may, to corrupt it.
    pub fn write(&self) -> ShardedLockWriteGuard<'_, State> {
        self.0.write().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl State {
    pub fn is_readable(&self) -> bool {
        !self.withdrawn
    }

    /// Answers `read` and sets its watch, as one step with respect to writes. Restored watches that
    /// are already due go to `fire`.
    #[inline]
    pub fn answer<'a>(
        &'a self,
        who: Reader<'a>,
        read: &'a Read<'_>,
        fire: &mut dyn FnMut(EventKind, &str),
    ) -> Result<Reply<'a>, ErrorCode> {
        let path = &*read.path;
        let watch_if =
            |watch: bool, kinds| if watch { self.watch(who, None, path, kinds) } else { Ok(()) };
        Ok(match read.query {
            Query::Data { watch } => {
                let znode = self.readable(path, who)?;
                watch_if(watch, WatchKinds::DATA)?;
                Reply::Data(znode.data(), znode.stat())
            }
            Query::Exists { .. } if path.contains('\0') => return Err(BadArguments),
            Query::Exists { watch } => {
                let znode = self.readable(path, who);
                watch_if(watch && !matches!(znode, Err(NoAuth)), WatchKinds::DATA)?;
                Reply::Stat(znode?.stat())
            }
            Query::Children { watch } => {
                let znode = self.readable(path, who)?;
                watch_if(watch, WatchKinds::CHILDREN)?;
                Reply::Children(znode.child_names(), znode.stat())
            }
            Query::Acl => {
                let znode = self.tree.get(path).ok_or(NoNode)?;
                let acl = znode.acl();
                acl.check(Perms::READ | Perms::ADMIN, who.credentials)?;
                let is_admin = acl.check(Perms::ADMIN, who.credentials).is_ok();
                Reply::Acl(
                    if is_admin { Cow::Borrowed(acl.entries()) } else { acl.masked().into() },
                    znode.stat(),
                )
            }
            Query::DescendantCount => {
                let znode = self.readable(path, who)?;
                let count =
                    if path == "/" { self.tree.node_count() } else { znode.subtree().count() };
                Reply::Count((count - 1).try_into().unwrap_or(i32::MAX))
            }
            Query::Ephemerals => {
                let prefix = if path.trim().is_empty() { "" } else { path };
                let owned = self.tree.ephemerals(who.session).map(Znode::path);
                let mut paths: Vec<_> =
                    owned.filter(|path| path.starts_with(prefix)).map(str::as_bytes).collect();
                paths.sort_unstable();
                Reply::Paths(paths)
            }
            Query::WhoAmI => {
                let user = |(scheme, id): (&'a str, &'a str)| match id.split_once(':') {
                    Some((user, _hash)) if scheme == "digest" => (scheme, user),
                    _ => (scheme, id),
                };
                Reply::Identities(who.credentials.iter().map(user).collect())
            }
            Query::AddWatch(kinds) => self.watch(who, None, path, kinds).map(|()| Reply::Done)?,
            Query::Backup(query) => self.answer_backup(who, query)?,
            Query::Feed(ref query) => Reply::Page(self.answer_feed(who, path, **query)?),
            Query::CheckWatches(kinds) | Query::RemoveWatches(kinds) => {
                let (mut watches, watcher) =
                    (self.watches.lock(), Watcher { client: who.client, feed: None });
                if !watches.kinds(watcher, path).intersects(kinds) {
                    return Err(NoWatcher);
                }
                if matches!(read.query, Query::RemoveWatches(_)) {
                    watches.remove(watcher, path, kinds);
                }
                Reply::Done
            }
            Query::SetWatches(ref held) => {
                self.restore_watches(who, held, fire).map(|()| Reply::Done)?
            }
            Query::Multi(ref parts) => {
                let mut budget = MULTI_READ_BYTES;
                let answer_part = |part| {
                    let answer = self.answer(who, part, fire);
                    let size = match &answer {
                        Ok(Reply::Data(data, _)) => data.map_or(0, <[u8]>::len),
                        Ok(Reply::Children(names, _)) => names.packed().len(),
                        _ => 0,
                    };
                    budget = budget.checked_sub(size).ok_or(QuotaExceeded)?;
                    Ok(answer)
                };
                Reply::MultiRead(parts.iter().map(answer_part).collect::<Result<_, _>>()?)
            }
            Query::Sync => Reply::Synced(path),
            Query::Ping => Reply::Done,
            Query::Refused(code) => return Err(code),
        })
    }

    /// About how large the answer to `read` would be now.
    pub(super) fn answer_size(&self, read: &Read<'_>) -> usize {
        let znode = || self.tree.get(&read.path);
        match &read.query {
            Query::Data { .. } => znode().and_then(Znode::data).map_or(0, <[u8]>::len),
            // The writes ahead of it may add many children.
            Query::Children { .. } => {
                (16 << 10) + znode().map_or(0, |znode| 32 * znode.children().len())
            }
            Query::Acl => znode().map_or(0, |znode| 64 * znode.acl().entries().len()),
            Query::Multi(parts) => parts.iter().map(|part| 128 + self.answer_size(part)).sum(),
            // Counting is costly too, so only a few of these may be answered in one go.
            Query::SetWatches(_) | Query::Ephemerals | Query::DescendantCount => 128 << 10,
            Query::Feed(_) | Query::Backup(_) => PAGE_BYTES,
            _ => 0,
        }
    }

    #[inline]
    pub fn readable(&self, path: &str, who: Reader<'_>) -> Result<Znode<'_>, ErrorCode> {
        let znode = self.tree.get(path).ok_or(NoNode)?;
        znode.acl().check(Perms::READ, who.credentials).map(|()| znode)
    }

    pub(super) fn watch(
        &self,
        who: Reader<'_>,
        feed: Option<FeedId>,
        path: &str,
        kinds: WatchKinds,
    ) -> Result<(), ErrorCode> {
        let (mut watches, watcher) = (self.watches.lock(), Watcher { client: who.client, feed });
        let is_full = watches.weight(who.client) >= self.max_watches_per_client;
        if is_full && watches.kinds(watcher, path) == WatchKinds::NONE {
            return Err(QuotaExceeded);
        }
        // No znode can have such a path, so the watch could never fire.
        if path.len() <= path::MAX_BYTES {
            watches.add(watcher, path, kinds);
        }
        Ok(())
    }

    fn restore_watches(
        &self,
        who: Reader<'_>,
        held: &SetWatches,
        fire: &mut dyn FnMut(EventKind, &str),
    ) -> Result<(), ErrorCode> {
        use EventKind::*;
        let missed = |on_change: EventKind, path: &str| match (on_change, self.tree.get(path)) {
            (Created, znode) => znode.map(|_| Created),
            (_, None) => Some(Deleted),
            (DataChanged, Some(znode)) => (znode.stat().mzxid > held.since).then_some(DataChanged),
            (_, Some(znode)) => (znode.stat().pzxid > held.since).then_some(ChildrenChanged),
        };
        for (paths, kinds, on_change) in [
            (&held.data, WatchKinds::DATA, Some(DataChanged)),
            (&held.exist, WatchKinds::DATA, Some(Created)),
            (&held.children, WatchKinds::CHILDREN, Some(ChildrenChanged)),
            (&held.persistent, WatchKinds::PERSISTENT, None),
            (&held.recursive, WatchKinds::RECURSIVE, None),
        ] {
            for path in paths {
                match on_change.and_then(|on_change| missed(on_change, path)) {
                    // As with any event, one that may not be seen uses up its watch all the same.
                    Some(_) if matches!(self.readable(path, who), Err(NoAuth)) => {}
                    Some(kind) => fire(kind, path),
                    None => self.watch(who, None, path, kinds)?,
                }
            }
        }
        Ok(())
    }
}
