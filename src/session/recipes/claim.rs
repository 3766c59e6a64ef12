//! A place in a queue: an ephemeral, sequential znode. Its name holds a random id, by which it is
//! found again when the outcome of creating it is unknown.

use std::sync::Arc;

use crate::model::ErrorCode::{self, NoNode};
use crate::model::{CreateMode, Error, Query, Result, Stat};
use crate::runtime::{sys, system_error};
use crate::session::{
    Session, Subscription, check_path, child_of, is_passing, picking, reads, unless,
};

/// The znode under which claims queue, and how to make one there.
#[derive(Clone, Debug)]
pub(super) struct Queue {
    pub zk: Session,
    pub path: Arc<str>,
    pub data: Arc<[u8]>,
    /// Of the znode and its parents, should they be missing.
    pub mode: CreateMode,
}

/// A claim's name: what comes before its number, and that.
pub(super) fn split(name: &str) -> Option<(&str, i32)> {
    // After 2^31 the counter goes on from -2147483648, so the sign may make an eleventh character.
    let number_from = |width| {
        let (label, number) = name.split_at_checked(name.len().checked_sub(width)?)?;
        Some((label, number.parse().ok()?))
    };
    number_from(11).filter(|(label, _)| label.ends_with(['-', '_'])).or_else(|| number_from(10))
}

/// Those of `names` that are claims, oldest first.
pub(super) fn in_order(mut names: Vec<String>, is_claim: impl Fn(&str) -> bool) -> Vec<String> {
    let number = |name: &str| split(name).filter(|(label, _)| is_claim(label)).map(|found| found.1);
    names.retain(|name| number(name).is_some());
    let origin = names.first().and_then(|name| number(name)).unwrap_or(0);
    names.sort_by_cached_key(|name| number(name).map(|number| number.wrapping_sub(origin)));
    names
}

impl Queue {
    pub fn new(zk: &Session, path: &str) -> Self {
        Self {
            zk: zk.clone(),
            path: path.into(),
            data: Arc::default(),
            mode: CreateMode::Persistent,
        }
    }

    pub fn child(&self, name: &str) -> String {
        child_of(&self.path, name)
    }

    pub async fn names(&self) -> Result<Vec<String>> {
        let listed = self.zk.insist(|| self.zk.children(&self.path)).await;
        unless(NoNode, listed).map(Option::unwrap_or_default)
    }

    /// Also gives a watch that fires when they change.
    pub async fn watch_names(&self) -> Result<(Vec<String>, Subscription)> {
        let Self { zk, path, .. } = self;
        loop {
            let query = Query::Children { watch: true };
            let list = || zk.read_and_subscribe(path, query.clone(), picking(reads::children));
            if let Some(((names, _), change)) = unless(NoNode, zk.insist(list).await)? {
                return Ok((names, change));
            }
            if let (None, creation) = watch_existence(zk, path).await? {
                return Ok((Vec::new(), creation));
            }
        }
    }

    /// Joins the end. `label` goes before the number, and tells others what kind of claim it is.
    pub async fn stake(&self, label: &str) -> Result<Claim> {
        let Self { zk, path, data, mode } = self;
        check_path(path)?;
        // The form that Curator gives its names.
        let id = format!("{:032x}", u128::from_le_bytes(sys::random().map_err(system_error)?));
        let groups = [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]].join("-");
        let prefix = format!("_c_{groups}-{label}");
        let stem = self.child(&prefix);
        let mut claim = Claim { queue: self.clone(), prefix, found: None, is_withdrawn: false };
        while claim.found.is_none() {
            let kind = CreateMode::EphemeralSequential;
            match zk.create_with(&stem, &**data, kind, zk.default_acl()).await {
                Ok(created) => claim.found = Some(created),
                Err(error) if is_passing(&error) => claim.found = claim.search().await?,
                Err(error) if error.code() == NoNode => {
                    match zk.make_path(path, *mode, zk.default_acl()).await {
                        // A container above may just have been reaped.
                        Err(error) if error.code() == NoNode && zk.has_root().await? => {}
                        Err(error) if is_passing(&error) => zk.core.recover().await?,
                        made => made?,
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(claim)
    }
}

impl Session {
    /// Under a chroot it may not have.
    async fn has_root(&self) -> Result<bool> {
        Ok(self.insist(|| self.exists("/")).await?.is_some())
    }
}

pub(super) async fn watch_existence(
    zk: &Session,
    path: &str,
) -> Result<(Option<Stat>, Subscription)> {
    zk.insist(|| zk.read_and_subscribe(path, Query::Exists { watch: true }, reads::existence)).await
}

/// Waits for a one-shot watch. Whatever it says, the caller must look again.
pub(super) async fn fired(watch: Subscription) -> Result<()> {
    watch.receive().await.map(drop)
}

/// It is withdrawn when it is dropped, however far it had got.
#[derive(Debug)]
pub(super) struct Claim {
    pub queue: Queue,
    prefix: String,
    found: Option<(String, Stat)>,
    is_withdrawn: bool,
}

impl Claim {
    pub fn path(&self) -> &str {
        self.found.as_ref().map_or("", |(path, _)| path)
    }

    pub fn stat(&self) -> Stat {
        self.found.as_ref().map(|&(_, stat)| stat).unwrap_or_default()
    }

    /// The claims there are, oldest first, and the place of this one.
    pub fn place_among(
        &self,
        names: Vec<String>,
        is_claim: impl Fn(&str) -> bool,
    ) -> Result<(Vec<String>, usize)> {
        let names = in_order(names, is_claim);
        let place =
            names.iter().position(|name| name.starts_with(&self.prefix)).ok_or_else(|| {
                Error::new(
                    ErrorCode::NoNode,
                    format!("someone deleted the claim {:?}", self.path()),
                )
            })?;
        Ok((names, place))
    }

    async fn search(&self) -> Result<Option<(String, Stat)>> {
        let zk = &self.queue.zk;
        // Another server may not have the create yet.
        zk.insist(|| zk.sync()).await?;
        let names = self.queue.names().await?;
        let Some(name) = names.iter().find(|name| name.starts_with(&self.prefix)) else {
            return Ok(None);
        };
        let path = self.queue.child(name);
        Ok(zk.insist(|| zk.exists(&path)).await?.map(|stat| (path, stat)))
    }

    /// For one that is known to be gone.
    pub fn forget(mut self) {
        self.is_withdrawn = true;
    }

    /// Starts at once, and goes on in the background until it is done or the session is over.
    pub fn withdraw(&mut self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (report, outcome) = tokio::sync::oneshot::channel();
        let zk = &self.queue.zk;
        let mut first = self.found.as_ref().map(|(path, _)| zk.delete(path));
        self.is_withdrawn = true;
        zk.in_background(|zk| {
            let queue = Queue { zk, ..self.queue.clone() };
            let (prefix, found) = (self.prefix.clone(), self.found.clone());
            let claim = Self { queue, prefix, found, is_withdrawn: true };
            async move {
                let delete = async {
                    let found = match claim.found.clone() {
                        None => claim.search().await?,
                        found => found,
                    };
                    let (Some((path, _)), zk) = (found, &claim.queue.zk) else { return Ok(()) };
                    zk.insist(|| first.take().unwrap_or_else(|| zk.delete(&path))).await
                };
                let _ = report.send(delete.await);
            }
        });
        async move {
            use ErrorCode::{Closed, SessionExpired};
            match outcome.await {
                Ok(Err(error)) if !matches!(error.code(), NoNode | Closed | SessionExpired) => {
                    Err(error)
                }
                _ => Ok(()),
            }
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if !self.is_withdrawn {
            drop(self.withdraw());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_keep_their_order_when_the_counter_overflows() {
        let sorted = [
            "c-lock-2147483646",
            "b__lock__2147483647",
            "z-lock--2147483648",
            "a__lock__-2147483647",
        ];
        let mut names: Vec<_> = sorted.iter().rev().map(|&name| name.to_owned()).collect();
        names.extend(["stranger".to_owned(), "é".repeat(9)]);
        assert_eq!(in_order(names, |_| true), sorted);
        assert_eq!(split("x-lock-0000000012"), Some(("x-lock-", 12)));
        assert_eq!(split("x-lock--000000001"), Some(("x-lock-", -1)));
    }
}
