//! ZooKeeper's digest: the sum of a CRC-32 for each znode outside `/zookeeper/`.
//!
//! It hashes a path in its JVM's default charset, which is recorded nowhere and, before Java 18,
//! follows the locale. So a sum is kept for each of UTF-8, Latin-1 and ASCII.

use bytes::BufMut;

use super::state::StoredStat;

/// The only one that a release has written.
pub const VERSION: i32 = 2;

/// A CRC-32 in each charset.
#[derive(Clone, Copy)]
pub struct Hashes([u32; 3]);

impl Hashes {
    /// The part of a znode's hash that a change among its children leaves alone. `None` for a znode
    /// that does not count.
    pub fn of_content(path: &str, data: Option<&[u8]>) -> Option<Self> {
        if path.starts_with("/zookeeper/") {
            return None;
        }
        let path = if path == "/" { "" } else { path };
        let utf8 = crc32fast::hash(path.as_bytes());
        let narrowed = |last: char| {
            let bytes = path.chars().map(|c| if c <= last { c as u8 } else { b'?' });
            crc32fast::hash(&bytes.collect::<Vec<_>>())
        };
        let hashes =
            if path.is_ascii() { [utf8; 3] } else { [utf8, narrowed('\u{ff}'), narrowed('\x7f')] };
        Some(Self(hashes).followed_by(data.unwrap_or_default()))
    }

    pub fn with_stat(self, stat: &StoredStat) -> Self {
        let mut bytes = [0; 60];
        let mut out = &mut bytes[..];
        out.put_u64(stat.czxid.0);
        out.put_u64(stat.mzxid.0);
        out.put_u64(stat.pzxid.0);
        out.put_i64(stat.ctime);
        out.put_i64(stat.mtime);
        out.put_i32(stat.version);
        out.put_i32(stat.cversion);
        out.put_i32(stat.aversion);
        out.put_u64(stat.owner);
        self.followed_by(&bytes)
    }

    fn followed_by(self, bytes: &[u8]) -> Self {
        let extend = |so_far| {
            let mut hasher = crc32fast::Hasher::new_with_initial(so_far);
            hasher.update(bytes);
            hasher.finalize()
        };
        let [first, ..] = self.0;
        Self(if self.0 == [first; 3] { [extend(first); 3] } else { self.0.map(extend) })
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Digest([u64; 3]);

impl Digest {
    pub fn add(&mut self, hashes: Hashes) {
        self.0.iter_mut().zip(hashes.0).for_each(|(sum, h)| *sum = sum.wrapping_add(h.into()));
    }

    pub fn remove(&mut self, hashes: Hashes) {
        self.0.iter_mut().zip(hashes.0).for_each(|(sum, h)| *sum = sum.wrapping_sub(h.into()));
    }

    pub fn agrees_with(&self, stored: u64) -> bool {
        self.0.contains(&stored)
    }
}
