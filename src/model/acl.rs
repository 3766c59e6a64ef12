use std::ops::BitOr;

use compact_str::CompactString;
use smallvec::SmallVec;

use super::codec::{Decoded, Encode, Reader};

/// A set of ZooKeeper's permission bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Perms(pub i32);

impl Perms {
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const CREATE: Self = Self(4);
    pub const DELETE: Self = Self(8);
    pub const ADMIN: Self = Self(16);
    pub const ALL: Self = Self(31);

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Perms {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One entry of a znode's access control list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Acl {
    perms: Perms,
    scheme: CompactString,
    id: CompactString,
}

/// Nearly every list has one entry, which then needs no allocation.
pub type AclList = SmallVec<[Acl; 1]>;

impl Acl {
    /// Grants `perms` to `id` in `scheme`: `world`, `auth`, `digest`, `ip`, `sasl` or `x509`.
    pub fn new(perms: Perms, scheme: &str, id: &str) -> Self {
        Self { perms, scheme: scheme.into(), id: id.into() }
    }

    /// Grants `perms` to everybody.
    pub fn anyone(perms: Perms) -> Self {
        Self::new(perms, "world", "anyone")
    }

    /// Grants `perms` to whoever authenticates in the `digest` scheme as `user:password`.
    pub fn digest(perms: Perms, user: &str, password: &str) -> Self {
        let id = super::credentials::digest_id(format!("{user}:{password}").as_bytes());
        Self::new(perms, "digest", &id)
    }

    /// Without the hash of a password.
    pub(crate) fn masked(&self) -> Self {
        match (self.scheme(), self.id().split_once(':')) {
            ("digest", Some((user, _))) => Self::new(self.perms(), "digest", &format!("{user}:x")),
            _ => self.clone(),
        }
    }

    pub fn perms(&self) -> Perms {
        self.perms
    }

    pub fn scheme(&self) -> &str {
        &self.scheme
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn is_for_anyone(&self) -> bool {
        self.scheme == "world" && self.id == "anyone"
    }

    pub(crate) fn encode_list(list: &[Self], out: &mut Vec<u8>) {
        out.varint(list.len() as u64);
        for entry in list {
            out.int(entry.perms.0);
            out.push(entry.is_for_anyone().into());
            if !entry.is_for_anyone() {
                out.text(&entry.scheme);
                out.text(&entry.id);
            }
        }
    }

    pub(crate) fn decode_list(reader: &mut Reader<'_>) -> Decoded<AclList> {
        reader.list(|reader| {
            let perms = Perms(reader.int()?);
            Ok(match reader.flag()? {
                true => Self::anyone(perms),
                false => Self::new(perms, reader.text()?, reader.text()?),
            })
        })
    }
}
