use super::claim::{Queue, fired, split, watch_existence};
use super::held::Held;
use crate::model::{CreateMode, Result};
use crate::session::{Call, Session};

/// How Curator's locks and kazoo's end their names, before the number.
const EXCLUSIVE: [&str; 3] = ["lock-", "__WRIT__", "__lock__"];
const SHARED: [&str; 2] = ["__READ__", "__rlock__"];

fn is_any(label: &str, kinds: &[&str]) -> bool {
    kinds.iter().any(|kind| label.ends_with(kind))
}

pub(super) fn is_contender(label: &str) -> bool {
    is_any(label, &EXCLUSIVE) || is_any(label, &SHARED)
}

/// A lock that is granted in the order of asking. A release wakes only the next in line, or the
/// readers next in line.
///
/// It is not reentrant: each [`Lock::acquire`] queues by itself, so threads can share one `Lock`. It
/// can share a path with Curator's `InterProcessMutex`, and with kazoo's `Lock` if that is given
/// `extra_lock_patterns=["-lock-"]`.
#[derive(Clone, Debug)]
pub struct Lock {
    pub(super) queue: Queue,
    label: &'static str,
}

impl Lock {
    /// An exclusive lock.
    pub fn new(session: &Session, path: &str) -> Self {
        Self { queue: Queue::new(session, path), label: EXCLUSIVE[0] }
    }

    /// The shared half of a read-write lock, named as Curator's `InterProcessReadWriteLock` does.
    ///
    /// ```
    /// # use zoolet::recipes::Lock;
    /// # let server = zoolet::Server::in_memory()?;
    /// # let zk = server.session()?;
    /// let (read, write) = (Lock::for_reading(&zk, "/table"), Lock::for_writing(&zk, "/table"));
    /// let readers = (read.acquire().wait()?, read.acquire().wait()?);
    /// assert!(write.try_acquire().wait()?.is_none());
    /// drop(readers);
    /// assert!(write.acquire().wait()?.is_held());
    /// # Ok::<(), zoolet::Error>(())
    /// ```
    pub fn for_reading(session: &Session, path: &str) -> Self {
        Self { label: SHARED[0], ..Self::new(session, path) }
    }

    /// The exclusive half of a read-write lock.
    pub fn for_writing(session: &Session, path: &str) -> Self {
        Self { label: EXCLUSIVE[1], ..Self::new(session, path) }
    }

    /// What its claims' znodes hold, to tell others who is waiting or holding.
    #[must_use]
    pub fn with_data(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.queue.data = data.into().into();
        self
    }

    /// Has the lock's znode, and the parents made for it, deleted whenever nobody holds or wants the
    /// lock. That suits a lock for each of many keys, but not one that is shared with kazoo.
    #[must_use]
    pub fn temporary(mut self) -> Self {
        self.queue.mode = CreateMode::Container;
        self
    }

    /// Waits for its turn.
    pub fn acquire(&self) -> Call<Held> {
        let this = self.clone();
        self.queue.zk.steps(async move |zk| {
            let claim = this.queue.stake(this.label).await?;
            while let Some(blocker) = this.blocker(&claim).await? {
                if let (Some(_), change) = watch_existence(&zk, &blocker).await? {
                    fired(change).await?;
                }
            }
            Held::of(claim).await
        })
    }

    /// `None` if it would have to wait for someone.
    pub fn try_acquire(&self) -> Call<Option<Held>> {
        let this = self.clone();
        self.queue.zk.steps(async move |_| {
            let mut claim = this.queue.stake(this.label).await?;
            match this.blocker(&claim).await? {
                None => Held::of(claim).await.map(Some),
                Some(_) => claim.withdraw().await.map(|()| None),
            }
        })
    }

    /// The nearest claim ahead that excludes `claim`.
    async fn blocker(&self, claim: &super::claim::Claim) -> Result<Option<String>> {
        let (names, place) = claim.place_among(self.queue.names().await?, is_contender)?;
        let excludes = |name: &&String| {
            !is_any(self.label, &SHARED)
                || split(name).is_some_and(|(label, _)| !is_any(label, &SHARED))
        };
        Ok(names[..place].iter().rfind(excludes).map(|name| self.queue.child(name)))
    }
}
