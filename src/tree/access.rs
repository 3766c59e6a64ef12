//! Who may do what: checking, completing and sharing ACLs.

use std::net::IpAddr;

use ahash::{HashSet, RandomState};
use hashbrown::HashTable;
use ipnet::IpNet;
use triomphe::Arc;

use crate::digest::hash_bytes;
use crate::model::{Acl, AclList, CredentialsRef, ErrorCode, Perms};

pub(super) type SharedAcl = Arc<AccessList>;

/// A znode's ACL. Znodes with equal ones share it.
#[derive(Debug)]
pub struct AccessList {
    entries: AclList,
    /// What it grants to everybody, which settles most checks.
    open: Perms,
    hash: u64,
}

impl AccessList {
    fn new(entries: &[Acl]) -> Self {
        let for_anyone = entries.iter().filter(|entry| entry.is_for_anyone());
        let open = for_anyone.fold(Perms::default(), |open, entry| open | entry.perms());
        Self { entries: entries.into(), open, hash: Self::hash_of(entries) }
    }

    pub(super) fn hash_of(entries: &[Acl]) -> u64 {
        let mut encoded = Vec::new();
        Acl::encode_list(entries, &mut encoded);
        hash_bytes(&encoded)
    }

    pub(super) fn hash(&self) -> u64 {
        self.hash
    }

    pub fn entries(&self) -> &[Acl] {
        &self.entries
    }

    /// Passes if any of `perms` is granted to any of `who`.
    #[inline]
    pub fn check(&self, perms: Perms, who: CredentialsRef<'_>) -> Result<(), ErrorCode> {
        if self.open.intersects(perms) || self.grants(perms, who) {
            Ok(())
        } else {
            Err(ErrorCode::NoAuth)
        }
    }

    fn grants(&self, perms: Perms, who: CredentialsRef<'_>) -> bool {
        let names = |entry: &Acl, (scheme, id): (&str, &str)| match entry.scheme() {
            other if other != scheme => false,
            "ip" => network(entry.id())
                .zip(id.parse::<IpAddr>().ok())
                .is_some_and(|(net, ip)| net.contains(&ip)),
            _ => entry.id() == id,
        };
        let mut granting = self.entries.iter().filter(|entry| entry.perms().intersects(perms));
        granting.any(|entry| who.iter().any(|identity| names(entry, identity)))
            || who.is_super_user()
    }

    /// The entries as shown to someone without ADMIN, who must not see password hashes.
    pub fn masked(&self) -> Vec<Acl> {
        let mask = |entry: &Acl| match (entry.scheme(), entry.id().split_once(':')) {
            ("digest", Some((user, _))) => Acl::new(entry.perms(), "digest", &format!("{user}:x")),
            _ => entry.clone(),
        };
        self.entries.iter().map(mask).collect()
    }
}

fn network(id: &str) -> Option<IpNet> {
    id.parse().ok().or_else(|| id.parse::<IpAddr>().ok().map(IpNet::from))
}

/// Checks an ACL that a client gave, drops its duplicates and puts `who` in place of `auth`.
/// That can multiply its size, so the bytes added are taken from `budget`.
pub(super) fn complete(
    entries: &mut AclList,
    who: CredentialsRef<'_>,
    budget: &mut usize,
) -> Result<(), ErrorCode> {
    if matches!(&entries[..], [only] if only.is_for_anyone()) {
        return Ok(());
    }
    let mut seen = HashSet::default();
    let mut completed = AclList::new();
    for entry in entries.iter().filter(|&entry| seen.insert(entry)) {
        let before = completed.len();
        let is_valid = match entry.scheme() {
            "world" => entry.is_for_anyone(),
            "digest" => entry.id().trim_end_matches(':').split(':').count() == 2,
            "ip" => network(entry.id()).is_some(),
            "auth" => {
                for (scheme, id) in who.iter().filter(|&(scheme, _)| scheme == "digest") {
                    *budget = budget
                        .checked_sub(size_of::<Acl>() + id.len())
                        .ok_or(ErrorCode::InvalidAcl)?;
                    completed.push(Acl::new(entry.perms(), scheme, id));
                }
                false
            }
            _ => false,
        };
        if is_valid {
            completed.push(entry.clone());
        } else if completed.len() == before {
            return Err(ErrorCode::InvalidAcl);
        }
    }
    drop(seen);
    *entries = completed;
    if entries.is_empty() { Err(ErrorCode::InvalidAcl) } else { Ok(()) }
}

/// The distinct ACLs in use.
#[derive(Default)]
pub(super) struct AclTable {
    lists: HashTable<SharedAcl>,
    hasher: RandomState,
    sweep_at: usize,
}

impl AclTable {
    pub fn intern(&mut self, entries: &[Acl]) -> SharedAcl {
        // Sweeping at each doubling costs constant time per list.
        if self.lists.len() >= self.sweep_at {
            self.lists.retain(|list| !list.is_unique());
            self.sweep_at = 2 * self.lists.len() + 64;
        }
        let hash = self.hasher.hash_one(entries);
        let entry = self.lists.entry(
            hash,
            |list| list.entries() == entries,
            |list| self.hasher.hash_one(list.entries()),
        );
        entry.or_insert_with(|| Arc::new(AccessList::new(entries))).get().clone()
    }
}
