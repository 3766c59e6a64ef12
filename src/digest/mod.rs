//! The replica digest, an AdHASH (Bellare and Micciancio): the wrapping sum of one hash per item,
//! so that a change costs the same however large the tree is.

use std::fmt;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Stored in snapshots. A build that hashes differently must take a new number.
pub const SCHEME: u64 = 1;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Digest(pub u64);

impl Digest {
    pub fn add(&mut self, item: u64) {
        self.0 = self.0.wrapping_add(item);
    }

    pub fn remove(&mut self, item: u64) {
        self.0 = self.0.wrapping_sub(item);
    }

    pub fn replace(&mut self, old: u64, new: u64) {
        self.remove(old);
        self.add(new);
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub fn hash_bytes(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// Hashes fixed-width fields, which therefore need no framing.
#[inline]
pub fn hash_fields<const N: usize>(fields: [u64; N]) -> u64 {
    xxh3_64(fields.map(u64::to_le_bytes).as_flattened())
}

/// Hashes a znode's path and data apart, so that moving the boundary between them shows.
/// It is kept with the znode: a write never rehashes data that it does not change.
#[inline]
pub fn hash_content(path: &[u8], data: Option<&[u8]>) -> u64 {
    xxh3_64_with_seed(path, data.map_or(0, xxh3_64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_that_differs_only_in_framing_hashes_differently() {
        assert_ne!(hash_content(b"/ab", Some(b"c")), hash_content(b"/a", Some(b"bc")));
        assert_ne!(hash_content(b"/a", Some(b"")), hash_content(b"/a", None));
    }
}
