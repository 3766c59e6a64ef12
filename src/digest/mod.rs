//! The replica digest, an AdHASH (Bellare and Micciancio): the wrapping sum of one hash per item,
//! so that a change costs the same however large the tree is.

mod hasher;
mod log;
mod verdict;

use std::fmt;

pub use self::hasher::Hasher;
pub use self::log::DigestLog;
pub use self::verdict::{Camps, Verdict};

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
