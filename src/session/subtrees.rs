//! What takes several requests: creating parents, and walking or deleting a subtree.

use std::collections::VecDeque;

use super::{Call, Session, check_path, child_of, unless};
use crate::model::ErrorCode::{self, NoAuth, NoNode, NodeExists, NotEmpty};
use crate::model::{Acl, CreateMode, Error, Result, Stat, path};

/// How many requests are in flight at once.
const WINDOW: usize = 2048;
/// How often to start again because others are creating or deleting in the same place.
const ATTEMPTS: usize = 16;

fn with_parents(were_made: bool, error: Error) -> Error {
    if were_made { error.after("creating parents") } else { error }
}

impl Session {
    /// As [`Session::create_with`], first creating any missing parent: empty, persistent and with
    /// the same ACL.
    pub fn create_all(
        &self,
        path: &str,
        data: impl Into<Vec<u8>>,
        mode: CreateMode,
        acl: &[Acl],
    ) -> Call<(String, Stat)> {
        let (path, data, acl) = (path.to_owned(), data.into(), acl.to_vec());
        self.steps(async move |zk| {
            let create = || zk.create_with(&path, data.clone(), mode, &acl);
            for attempt in 1..ATTEMPTS {
                let made = unless(NoNode, create().await);
                if let Some(created) = made.map_err(|error| with_parents(attempt > 1, error))? {
                    return Ok(created);
                }
                let parent = path::parent(&path).unwrap_or("/");
                unless(NoNode, zk.make_path(parent, CreateMode::Persistent, &acl).await)?;
            }
            create().await
        })
    }

    /// Creates whichever of `path` and its parents are missing, empty and with the default ACL.
    pub fn ensure_path(&self, path: &str) -> Call<()> {
        let path = path.to_owned();
        self.steps(async move |zk| {
            zk.make_path(&path, CreateMode::Persistent, zk.default_acl()).await
        })
    }

    /// Only what is missing is created, since that needs no right to the parents that exist.
    pub(super) async fn make_path(&self, path: &str, mode: CreateMode, acl: &[Acl]) -> Result<()> {
        check_path(path)?;
        let mut missing = Vec::new();
        for above in path::lineage(path) {
            match unless(NoAuth, self.exists(above).await)? {
                Some(None) => missing.push(above),
                _ => break,
            }
        }
        let create = |path: &&str| self.create_with(path, [], mode, acl);
        let mut is_begun = false;
        for call in missing.iter().rev().map(create).collect::<Vec<_>>() {
            let made = unless(NodeExists, call.await);
            is_begun |= made.map_err(|error| with_parents(is_begun, error))?.is_some();
        }
        Ok(())
    }

    /// The path and Stat of the znode at `path` and of all below it: level by level, and siblings in
    /// order. Others may write meanwhile; for one state of the tree, use a [`Feed`](crate::Feed).
    ///
    /// ```
    /// # let server = zoolet::Server::in_memory()?;
    /// # let zk = server.session()?;
    /// zk.ensure_path("/a/b/c").wait()?;
    /// let paths: Vec<_> = zk.walk("/a").wait()?.into_iter().map(|(path, _)| path).collect();
    /// assert_eq!(paths, ["/a", "/a/b", "/a/b/c"]);
    /// assert_eq!(zk.delete_all("/a").wait()?, 3);
    /// # Ok::<(), zoolet::Error>(())
    /// ```
    pub fn walk(&self, path: &str) -> Call<Vec<(String, Stat)>> {
        let path = path.to_owned();
        self.steps(async move |zk| zk.survey(path, Err).await)
    }

    /// `unreadable` says what to make of a znode that the session may not list.
    async fn survey(
        &self,
        root: String,
        unreadable: fn(Error) -> Result<(Vec<String>, Stat)>,
    ) -> Result<Vec<(String, Stat)>> {
        let (mut unasked, mut asked) = (VecDeque::from([root]), VecDeque::new());
        let mut found = Vec::new();
        loop {
            while let Some(path) = unasked.pop_front_if(|_| asked.len() < WINDOW) {
                asked.push_back((self.children_and_stat(&path), path));
            }
            let Some((call, path)) = asked.pop_front() else { return Ok(found) };
            let (mut names, stat) = match call.await {
                Err(error) if error.code() == NoNode && !found.is_empty() => continue,
                Err(error) if error.code() == NoAuth => unreadable(error)?,
                result => result?,
            };
            names.sort_unstable();
            unasked.extend(names.iter().map(|name| child_of(&path, name)));
            found.push((path, stat));
            // Local reads never wait, but a timeout and other tasks must get their turn.
            if found.len().is_multiple_of(WINDOW) {
                futures_lite::future::yield_now().await;
            }
        }
    }

    /// Deletes the znode at `path`, if there is one, and all below it, and says how many that was.
    /// It is not one transaction: after an error, part may be gone.
    pub fn delete_all(&self, path: &str) -> Call<usize> {
        if path == "/" || path == "/zookeeper" && self.core.venue.chroot_bytes() == 0 {
            let message = format!("{path:?} cannot be deleted, so nothing below it was");
            return Call::done(Err(Error::new(ErrorCode::BadArguments, message)));
        }
        let path = path.to_owned();
        self.steps(async move |zk| {
            let (mut count, mut attempts) = (0, 1..ATTEMPTS);
            loop {
                match zk.delete_present(&path, &mut count).await {
                    Ok(()) => return Ok(count),
                    Err(error) if error.code() == NotEmpty && attempts.next().is_some() => {}
                    Err(error) if count == 0 => return Err(error),
                    Err(error) => return Err(error.after(&format!("deleting {count} znodes"))),
                }
            }
        })
    }

    async fn delete_present(&self, root: &str, count: &mut usize) -> Result<()> {
        // Deleting a leaf takes no right to read it.
        let surveyed = self.survey(root.to_owned(), |_| Ok(Default::default())).await;
        let mut left = unless(NoNode, surveyed)?.unwrap_or_default();
        let (mut asked, mut outcome) = (VecDeque::new(), Ok(()));
        loop {
            while let Some((path, _)) = left.pop_if(|_| asked.len() < WINDOW && outcome.is_ok()) {
                asked.push_back(self.delete(&path));
            }
            let Some(call) = asked.pop_front() else { return outcome };
            match unless(NoNode, call.await) {
                Ok(deleted) => *count += usize::from(deleted.is_some()),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
    }
}
