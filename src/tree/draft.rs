//! The leader's step from operation to transaction: ZooKeeper's checks, in ZooKeeper's order.

use std::fmt::Write as _;
use std::ops::RangeInclusive;

use super::apply::{self, Stamp, Store};
use super::meta::{Lifetime, Members, SessionRecord};
use super::overlay::{Future, Overlay, length_of};
use super::quota::{Enforcer, Usage};
use super::{BUILT_IN, CONFIG_PATH, Tree, access};
use crate::digest::Digest;
use crate::model::ErrorCode::{self, *};
use crate::model::{
    ANY_VERSION, Body, CreateMode, CredentialsRef, Perms, SessionId, Transaction, Write, Zxid, path,
};

/// How much the `auth` scheme may add to the ACLs of one transaction.
const ACL_GROWTH_BYTES: usize = 4 << 20;
const TTL_MILLIS: RangeInclusive<u128> = 1..=(1 << 40) - 1;

/// Turns operations into transactions, each against the tree plus all those before it.
pub struct Draft {
    overlay: Overlay,
    proposed: Zxid,
    quotas: Enforcer,
}

impl Draft {
    /// `tree` must hold all that will ever commit from earlier epochs.
    pub fn new(tree: &Tree) -> Self {
        Self { overlay: Overlay::new(tree), proposed: tree.zxid(), quotas: Enforcer::default() }
    }

    /// Whether writes beyond a quota's hard limit are refused. They are not, unless this says so.
    pub fn enforcing_quotas(mut self, is_on: bool) -> Self {
        self.quotas.is_on = is_on;
        self
    }

    /// Forgets what `tree` has caught up with.
    pub fn retire(&mut self, tree: &Tree) {
        self.overlay.retire(tree.zxid(), self.proposed);
    }

    /// The next transaction carries `digest`, whatever this leader would have predicted.
    pub fn accept_verdict(&mut self, digest: Digest) {
        self.overlay.digest = digest;
    }

    pub fn session(&self, id: SessionId) -> Option<&SessionRecord> {
        self.overlay.sessions.get(&id)
    }

    pub fn members(&self) -> &Members {
        &self.overlay.members
    }

    pub fn check_reconfig_right(
        &mut self,
        tree: &Tree,
        who: CredentialsRef<'_>,
    ) -> Result<(), ErrorCode> {
        let mut future = Future { overlay: &mut self.overlay, tree };
        let config = future.find(CONFIG_PATH).ok_or(NoNode)?;
        future.acl(config).check(Perms::WRITE, who)
    }

    /// Whether `path` is a container or TTL znode that is over, even after the proposals under way.
    pub fn is_reapable(&mut self, tree: &Tree, path: &str, time: i64) -> bool {
        let mut future = Future { overlay: &mut self.overlay, tree };
        future
            .find(path)
            .and_then(|key| future.meta(key).reap_after())
            .is_some_and(|due| due < time)
    }

    /// The transaction for `body`, which must now be proposed at `stamp`. Writes are checked and
    /// completed, and become a failure if they are refused.
    #[inline]
    pub fn prepare<'a>(
        &mut self,
        tree: &Tree,
        stamp: Stamp,
        author: SessionId,
        who: CredentialsRef<'_>,
        mut body: Body<'a>,
    ) -> Transaction<'a> {
        self.proposed = stamp.zxid;
        let future = &mut Future { overlay: &mut self.overlay, tree };
        let mut acl_budget = ACL_GROWTH_BYTES;
        let mut step = |future: &mut Future<'_>, write: &mut Write<'_>| {
            let check_quota =
                |path: &str, growth| self.quotas.check(tree, path, growth, stamp.time);
            resolve(future, write, who, &mut acl_budget, check_quota)?;
            apply::write(future, stamp, author, write, &mut ());
            Ok(())
        };
        match &mut body {
            Body::Write(write) => {
                if let Err(code) = step(future, write) {
                    body = Body::Failed(code);
                }
            }
            Body::Multi(writes) => {
                future.overlay.begin_trial();
                let parts = writes.len();
                let mut steps = writes.iter_mut().enumerate();
                let failure =
                    steps.find_map(|(index, write)| Some((index, step(future, write).err()?)));
                future.overlay.end_trial(failure.is_none());
                if let Some((failed, code)) = failure {
                    body = Body::MultiFailed { parts, failed, code };
                }
            }
            other => apply::body(future, stamp, author, other, &mut ()),
        }
        apply::count_write(future, author);
        Transaction { body, author, time: stamp.time, digest: self.overlay.digest.0 }
    }
}

/// Checks `write`, and leaves in it only what applying needs.
#[inline]
fn resolve(
    future: &mut Future<'_>,
    write: &mut Write<'_>,
    who: CredentialsRef<'_>,
    acl_budget: &mut usize,
    check_quota: impl FnOnce(&str, Usage) -> Result<(), ErrorCode>,
) -> Result<(), ErrorCode> {
    match write {
        Write::Create { path, data, acl, mode } => {
            if mode.to_flags().1.is_some_and(|ttl| !TTL_MILLIS.contains(&ttl.as_millis())) {
                return Err(BadArguments);
            }
            let parent = parent_of(path)?;
            access::complete(acl, who, acl_budget)?;
            let parent = permitted(future, parent, Perms::CREATE, who)?;
            let parent = future.meta(parent);
            if mode.is_sequential() {
                let _ = write!(path.to_mut(), "{:010}", parent.children_created);
                *mode = without_sequence(*mode);
            }
            check_path(path)?;
            if future.find(path).is_some() {
                return Err(NodeExists);
            }
            if matches!(parent.lifetime, Lifetime::Ephemeral(_)) {
                return Err(NoChildrenForEphemerals);
            }
            check_quota(path, Usage { count: 1, bytes: length_of(data.as_deref()) as i64 })?;
        }
        Write::Delete { path, version } => {
            if BUILT_IN.contains(&&**path) {
                return Err(BadArguments);
            }
            permitted(future, parent_of(path)?, Perms::DELETE, who)?;
            let key = future.find(path).ok_or(NoNode)?;
            take_version(version, future.meta(key).version)?;
            if future.meta(key).num_children != 0 {
                return Err(NotEmpty);
            }
        }
        Write::SetData { path, data, version } => {
            let key = named(future, path, Perms::WRITE, who)?;
            let bytes = length_of(data.as_deref()) as i64 - future.data_length(key) as i64;
            check_quota(path, Usage { count: 0, bytes })?;
            take_version(version, future.meta(key).version)?;
        }
        Write::SetAcl { path, acl, version } => {
            check_path(path)?;
            access::complete(acl, who, acl_budget)?;
            let key = permitted(future, path, Perms::ADMIN, who)?;
            take_version(version, future.meta(key).aversion)?;
        }
        Write::Check { path, version } => {
            let key = named(future, path, Perms::READ, who)?;
            take_version(version, future.meta(key).version)?;
            *path = "".into();
        }
    }
    Ok(())
}

fn check_path(path: &str) -> Result<(), ErrorCode> {
    path::check(path).map_err(|_| BadArguments)
}

fn parent_of(path: &str) -> Result<&str, ErrorCode> {
    path::parent(path).filter(|_| !path.contains('\0')).ok_or(BadArguments)
}

#[inline]
fn permitted(
    future: &mut Future<'_>,
    path: &str,
    perms: Perms,
    who: CredentialsRef<'_>,
) -> Result<usize, ErrorCode> {
    let key = future.find(path).ok_or(NoNode)?;
    future.acl(key).check(perms, who)?;
    Ok(key)
}

/// As [`permitted`], but a bad path is told from a missing one. One that exists needs no check.
#[inline]
fn named(
    future: &mut Future<'_>,
    path: &str,
    perms: Perms,
    who: CredentialsRef<'_>,
) -> Result<usize, ErrorCode> {
    permitted(future, path, perms, who).map_err(|code| check_path(path).err().unwrap_or(code))
}

#[inline]
fn take_version(expected: &mut i32, actual: i32) -> Result<(), ErrorCode> {
    match std::mem::replace(expected, ANY_VERSION) {
        version if version == ANY_VERSION || version == actual => Ok(()),
        _ => Err(BadVersion),
    }
}

fn without_sequence(mode: CreateMode) -> CreateMode {
    match mode {
        CreateMode::PersistentSequential => CreateMode::Persistent,
        CreateMode::EphemeralSequential => CreateMode::Ephemeral,
        CreateMode::TtlSequential(ttl) => CreateMode::Ttl(ttl),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Acl;

    #[test]
    fn a_sequence_number_wraps_as_in_zookeeper() {
        let mut tree = Tree::default();
        let root = tree.find("/").unwrap();
        let fresh = tree.meta(root);
        tree.set_meta(root, &fresh, &super::super::Meta { children_created: i32::MAX, ..fresh });
        let mut draft = Draft::new(&tree);
        for expected in ["/n2147483647", "/n-2147483648"] {
            let (acl, mode) = ([Acl::anyone(Perms::ALL)].into(), CreateMode::PersistentSequential);
            let body = Body::Write(Write::Create { path: "/n".into(), data: None, acl, mode });
            let made =
                draft.prepare(&tree, Stamp::default(), SessionId::NONE, Default::default(), body);
            assert!(matches!(made.body, Body::Write(write) if write.path() == expected));
        }
    }
}
