//! The items of the replicated state, apart from how they are stored, and what each adds to the digest.

use std::time::Duration;

use super::access::AccessList;
use super::{Stamp, quota};
use crate::digest::Hasher;
use crate::model::codec::{Decoded, Encode, Malformed, Reader};
use crate::model::{Attachment, CreateMode, Membership, Password, SessionId, Stat, Zxid};
use crate::zab::Configuration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Persistent,
    Ephemeral(SessionId),
    Container,
    Ttl { millis: u64 },
}

impl Lifetime {
    pub fn of(mode: CreateMode, creator: SessionId) -> Self {
        match mode {
            CreateMode::Persistent | CreateMode::PersistentSequential => Self::Persistent,
            CreateMode::Ephemeral | CreateMode::EphemeralSequential => Self::Ephemeral(creator),
            CreateMode::Container => Self::Container,
            CreateMode::Ttl(ttl) | CreateMode::TtlSequential(ttl) => {
                Self::Ttl { millis: ttl.as_millis() as u64 }
            }
        }
    }

    #[inline]
    pub fn to_numbers(self) -> (u8, u64) {
        match self {
            Self::Persistent => (0, 0),
            Self::Ephemeral(owner) => (1, owner.0),
            Self::Container => (2, 0),
            Self::Ttl { millis } => (3, millis),
        }
    }

    pub fn from_numbers(kind: u8, number: u64) -> Decoded<Self> {
        Ok(match kind {
            0 => Self::Persistent,
            1 => Self::Ephemeral(SessionId(number)),
            2 => Self::Container,
            3 => Self::Ttl { millis: number },
            _ => return Err(Malformed("unknown kind of znode")),
        })
    }
}

/// All of a znode but its path, data and ACL, for which their hashes stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Meta {
    pub czxid: Zxid,
    pub mzxid: Zxid,
    pub pzxid: Zxid,
    pub ctime: i64,
    pub mtime: i64,
    pub version: i32,
    pub aversion: i32,
    /// ZooKeeper's stored cversion, which is also the next sequence number.
    pub children_created: i32,
    pub num_children: i32,
    pub lifetime: Lifetime,
    pub hasher: Hasher,
    pub content_hash: u64,
    pub acl_hash: u64,
}

/// Versions wrap, but skip -1, which would match any (ZOOKEEPER-4743).
fn next_version(version: i32) -> i32 {
    if version == -2 { 0 } else { version.wrapping_add(1) }
}

/// What a znode's path and data add to its hash.
#[inline]
pub(super) fn content_hash(hasher: Hasher, path: &[u8], data: Option<&[u8]>) -> u64 {
    hasher.content(path, data.filter(|_| !quota::is_stats_path(path)))
}

impl Meta {
    pub fn created(
        hasher: Hasher,
        stamp: Stamp,
        lifetime: Lifetime,
        path: &str,
        data: Option<&[u8]>,
        acl: &AccessList,
    ) -> Self {
        Self {
            czxid: stamp.zxid,
            mzxid: stamp.zxid,
            pzxid: stamp.zxid,
            ctime: stamp.time,
            mtime: stamp.time,
            version: 0,
            aversion: 0,
            children_created: 0,
            num_children: 0,
            lifetime,
            hasher,
            content_hash: content_hash(hasher, path.as_bytes(), data),
            acl_hash: acl.hash(hasher),
        }
    }

    #[inline]
    pub fn with_data(&self, stamp: Stamp, path: &str, data: Option<&[u8]>) -> Self {
        let (version, content_hash) =
            (next_version(self.version), content_hash(self.hasher, path.as_bytes(), data));
        Self { mzxid: stamp.zxid, mtime: stamp.time, version, content_hash, ..*self }
    }

    pub fn with_acl(&self, acl: &AccessList) -> Self {
        Self { aversion: next_version(self.aversion), acl_hash: acl.hash(self.hasher), ..*self }
    }

    pub fn with_child_added(&self, pzxid: Zxid) -> Self {
        let children_created = self.children_created.wrapping_add(1);
        Self { pzxid, children_created, num_children: self.num_children.wrapping_add(1), ..*self }
    }

    pub fn with_child_removed(&self, pzxid: Zxid) -> Self {
        Self { pzxid, num_children: self.num_children.wrapping_sub(1), ..*self }
    }

    /// The time after which the leader deletes it, as things stand.
    #[inline]
    pub fn reap_after(&self) -> Option<i64> {
        match self.lifetime {
            _ if self.num_children > 0 => None,
            Lifetime::Container if self.children_created != 0 => Some(i64::MIN),
            Lifetime::Ttl { millis } => Some(self.mtime.saturating_add_unsigned(millis)),
            _ => None,
        }
    }

    #[inline]
    pub fn stat(&self, data: Option<&[u8]>) -> Stat {
        Stat {
            czxid: self.czxid,
            mzxid: self.mzxid,
            pzxid: self.pzxid,
            ctime: self.ctime,
            mtime: self.mtime,
            version: self.version,
            // Creations plus deletions.
            cversion: self.children_created.wrapping_mul(2).wrapping_sub(self.num_children),
            aversion: self.aversion,
            ephemeral_owner: match self.lifetime {
                Lifetime::Ephemeral(owner) => owner,
                _ => SessionId::NONE,
            },
            data_length: data.map_or(0, |data| data.len() as i32),
            num_children: self.num_children,
        }
    }

    #[inline]
    pub fn hash(&self) -> u64 {
        let pair = |high: i32, low: i32| {
            u64::from(high.cast_unsigned()) << 32 | u64::from(low.cast_unsigned())
        };
        let (kind, number) = self.lifetime.to_numbers();
        self.hasher.fields([
            self.czxid.0,
            self.mzxid.0,
            self.pzxid.0,
            self.ctime.cast_unsigned(),
            self.mtime.cast_unsigned(),
            pair(self.version, self.aversion),
            pair(self.children_created, self.num_children),
            kind.into(),
            number,
            self.content_hash,
            self.acl_hash,
        ])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionRecord {
    pub timeout: Duration,
    pub password: Password,
    pub attachment: Attachment,
    /// How many writes that attachment has made, which is the number that its next must carry.
    pub writes: u64,
}

impl SessionRecord {
    /// What each write adds to the session's hash, which spares hashing the session every time.
    #[inline]
    pub(super) fn hash_per_write(hasher: Hasher) -> u64 {
        if hasher == Hasher::Off { 0 } else { 0x9e37_79b9_7f4a_7c15 }
    }

    pub(super) fn hash(&self, hasher: Hasher, id: SessionId) -> u64 {
        let password = u128::from_le_bytes(self.password.0);
        let (low, high) = (password as u64, (password >> 64) as u64);
        hasher
            .fields([id.0, self.timeout.as_millis() as u64, low, high, self.attachment.0])
            .wrapping_add(self.writes.wrapping_mul(Self::hash_per_write(hasher)))
    }
}

/// The membership as of some transaction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    pub configuration: Configuration,
    /// Someone asked for it, so it no longer follows the servers' settings.
    pub requested: bool,
}

impl Members {
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.varint(self.configuration.version.0);
        self.configuration.members.encode(out);
        out.push(self.requested.into());
    }

    pub(super) fn decode(r: &mut Reader<'_>) -> Decoded<Self> {
        let configuration =
            Configuration { version: Zxid(r.varint()?), members: Membership::decode(r)? };
        Ok(Self { configuration, requested: r.flag()? })
    }

    pub(super) fn hash(&self, hasher: Hasher) -> u64 {
        let mut encoded = Vec::new();
        self.encode(&mut encoded);
        hasher.bytes(&encoded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_wrap_and_skip_the_wildcard() {
        assert_eq!([0, i32::MAX, -2].map(next_version), [1, i32::MIN, 0]);
    }
}
