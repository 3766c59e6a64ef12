//! Who may do what: checking, completing and sharing ACLs.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ahash::{HashMap, HashSet, RandomState};
use compact_str::CompactString;
use hashbrown::HashTable;
use ipnet::IpNet;
use triomphe::Arc;

use crate::digest::Hasher;
use crate::model::{Acl, AclList, CredentialsRef, ErrorCode, Perms};

pub type SharedAcl = Arc<AccessList>;

/// A znode's ACL. Znodes with equal ones share it.
#[derive(Debug)]
pub struct AccessList {
    entries: AclList,
    /// What it grants to everybody, which settles most checks.
    open: Perms,
    hashes: [u64; Hasher::ALL.len()],
    /// So that checking a long list costs little more than checking a short one.
    index: Option<Box<Index>>,
}

/// Lists up to this long are searched entry by entry.
const SHORT_LIST: usize = 8;
/// As in ZooKeeper, every `sasl` entry is for this user too.
const ANY_SASL_USER: &str = "super";

/// All that a list grants to each identity and network.
#[derive(Debug, Default)]
struct Index {
    by_scheme: HashMap<CompactString, HashMap<CompactString, Perms>>,
    networks: HashMap<IpNet, Perms>,
    prefix_lengths: BTreeSet<u8>,
}

impl Index {
    fn of(entries: &[Acl]) -> Self {
        let mut index = Self::default();
        for entry in entries {
            let granted = if entry.scheme() == "ip" {
                let Some(network) = network(entry.id()) else { continue };
                index.prefix_lengths.insert(network.prefix_len());
                index.networks.entry(network.trunc()).or_default()
            } else {
                let ids = index.by_scheme.entry(entry.scheme().into()).or_default();
                ids.entry(entry.id().into()).or_default()
            };
            *granted = *granted | entry.perms();
            if let Some(users) =
                index.by_scheme.get_mut("sasl").filter(|_| entry.scheme() == "sasl")
            {
                let granted = users.entry(ANY_SASL_USER.into()).or_default();
                *granted = *granted | entry.perms();
            }
        }
        index
    }

    fn grants(&self, perms: Perms, (scheme, id): (&str, &str)) -> bool {
        let suffices = |granted: Option<&Perms>| granted.is_some_and(|all| all.intersects(perms));
        if scheme != "ip" {
            return suffices(self.by_scheme.get(scheme).and_then(|ids| ids.get(id)));
        }
        let Ok(address) = id.parse() else { return false };
        let mut networks = self.prefix_lengths.iter().flat_map(|&bits| IpNet::new(address, bits));
        networks.any(|network| suffices(self.networks.get(&network.trunc())))
    }
}

impl AccessList {
    fn new(entries: &[Acl]) -> Self {
        let index = (entries.len() > SHORT_LIST).then(|| Box::new(Index::of(entries)));
        let (open, encoded) = (Self::open_perms(entries), Self::encoded(entries));
        Self {
            entries: entries.into(),
            open,
            hashes: Hasher::ALL.map(|hasher| hasher.bytes(&encoded)),
            index,
        }
    }

    fn open_perms(entries: &[Acl]) -> Perms {
        let for_anyone = entries.iter().filter(|entry| entry.is_for_anyone());
        for_anyone.fold(Perms::default(), |open, entry| open | entry.perms())
    }

    /// Roughly the memory it holds.
    pub fn weight(&self) -> usize {
        self.entries.iter().map(|entry| size_of::<Acl>() + entry.id().len()).sum()
    }

    fn encoded(entries: &[Acl]) -> Vec<u8> {
        let mut encoded = Vec::new();
        Acl::encode_list(entries, &mut encoded);
        encoded
    }

    #[inline]
    pub(super) fn hash(&self, hasher: Hasher) -> u64 {
        self.hashes[hasher as usize]
    }

    /// Equal to [`AccessList::hash`], unless the entries or what they are taken to grant have changed.
    pub(super) fn hash_afresh(&self, hasher: Hasher) -> u64 {
        hasher.bytes(&Self::encoded(&self.entries))
            ^ u64::from(self.open != Self::open_perms(&self.entries))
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
        if let Some(index) = &self.index {
            return who.iter().any(|identity| index.grants(perms, identity)) || who.is_super_user();
        }
        let names = |entry: &Acl, (scheme, id): (&str, &str)| match entry.scheme() {
            other if other != scheme => false,
            "ip" => network(entry.id())
                .zip(id.parse::<IpAddr>().ok())
                .is_some_and(|(net, ip)| net.contains(&ip)),
            "sasl" if id == ANY_SASL_USER => true,
            _ => entry.id() == id,
        };
        let mut granting = self.entries.iter().filter(|entry| entry.perms().intersects(perms));
        granting.any(|entry| who.iter().any(|identity| names(entry, identity)))
            || who.is_super_user()
    }

    /// The entries as shown to someone without ADMIN, who must not see password hashes.
    pub fn masked(&self) -> Vec<Acl> {
        self.entries.iter().map(Acl::masked).collect()
    }
}

/// Numbers are read as ZooKeeper reads them: `010` is ten.
fn network(id: &str) -> Option<IpNet> {
    let (host, bits) = id.split_once('/').map_or((id, None), |(host, bits)| (host, Some(bits)));
    let address = if host.contains(':') {
        IpAddr::V6(host.parse().ok()?)
    } else {
        let mut parts = host.split('.').map(|part| part.parse::<u8>().ok());
        let octets = [parts.next()??, parts.next()??, parts.next()??, parts.next()??];
        parts.next().is_none().then_some(octets)?.into()
    };
    bits.map_or(Some(address.into()), |bits| IpNet::new(address, bits.parse().ok()?).ok())
}

/// Any name without a realm, or `name[/host]@realm`.
fn is_principal(id: &str) -> bool {
    id.split_once('@')
        .is_none_or(|(name, realm)| name.split('/').count() <= 2 && !realm.contains(['/', '@']))
}

/// Only its start is examined, which tells it from a bare name given by mistake.
fn is_distinguished_name(id: &str) -> bool {
    let is_type = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '.')
    };
    id.split_once('=').is_some_and(|(name, _)| is_type(name.trim()))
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
            "sasl" => is_principal(entry.id()),
            "x509" => is_distinguished_name(entry.id()),
            "auth" => {
                for (scheme, id) in
                    who.iter().filter(|it| matches!(it.0, "digest" | "sasl" | "x509"))
                {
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
    /// Of all the lists, whether still in use or not.
    weight: usize,
    sweep_at: usize,
}

impl AclTable {
    pub fn intern(&mut self, entries: &[Acl]) -> SharedAcl {
        // Sweeping at each doubling costs constant time per byte. Going by count instead would let
        // many short lists in use keep as many long, unused ones.
        if self.weight >= self.sweep_at {
            self.lists.retain(|list| !list.is_unique());
            self.weight = self.lists.iter().map(|list| list.weight()).sum();
            self.sweep_at = 2 * self.weight + 4096;
        }
        let hash = self.hasher.hash_one(entries);
        let entry = self.lists.entry(
            hash,
            |list| list.entries() == entries,
            |list| self.hasher.hash_one(list.entries()),
        );
        let add = || {
            let list = AccessList::new(entries);
            self.weight += list.weight();
            Arc::new(list)
        };
        entry.or_insert_with(add).get().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_that_are_no_longer_used_do_not_pile_up() {
        let mut table = AclTable::default();
        let entry = |number| Acl::anyone(Perms(number));
        let in_use: Vec<_> = (0..1000).map(|number| table.intern(&[entry(number)])).collect();
        for number in 0..50 {
            table.intern(&vec![entry(number); 1000]);
            assert!(table.lists.len() <= in_use.len() + 4);
        }
    }
}
