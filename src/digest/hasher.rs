use sha2::{Digest, Sha256};
use twox_hash::XxHash3_64;

use crate::model::{DigestHash, DigestMode, DigestSettings};

/// Hashes the items of the state. With digests off, everything hashes to zero, at no cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hasher {
    Off,
    Xxh3,
    Crc32,
    Sha256,
}

impl Hasher {
    pub const ALL: [Self; 4] = [Self::Off, Self::Xxh3, Self::Crc32, Self::Sha256];

    #[inline]
    pub fn of(settings: DigestSettings) -> Self {
        match (settings.mode, settings.hash) {
            (DigestMode::Off, _) => Self::Off,
            (_, DigestHash::Xxh3) => Self::Xxh3,
            (_, DigestHash::Crc32) => Self::Crc32,
            (_, DigestHash::Sha256) => Self::Sha256,
        }
    }

    #[inline]
    pub fn bytes(self, bytes: &[u8]) -> u64 {
        match self {
            Self::Off => 0,
            Self::Xxh3 => XxHash3_64::oneshot(bytes),
            Self::Crc32 | Self::Sha256 => self.joined(&[bytes]),
        }
    }

    /// Fixed-width fields need no framing.
    #[inline]
    pub fn fields<const N: usize>(self, fields: [u64; N]) -> u64 {
        let mut bytes = [[0; 8]; N];
        for (bytes, field) in bytes.iter_mut().zip(&fields) {
            *bytes = field.to_le_bytes();
        }
        self.bytes(bytes.as_flattened())
    }

    /// A znode's path and data, framed so that moving the boundary between them shows. The result
    /// is kept with the znode: a write never rehashes data that it does not change.
    #[inline]
    pub fn content(self, path: &[u8], data: Option<&[u8]>) -> u64 {
        match self {
            Self::Off => 0,
            Self::Xxh3 => XxHash3_64::oneshot_with_seed(data.map_or(0, XxHash3_64::oneshot), path),
            Self::Crc32 | Self::Sha256 => {
                let frame = (path.len() as u64) << 1 | u64::from(data.is_some());
                self.joined(&[&frame.to_le_bytes(), path, data.unwrap_or_default()])
            }
        }
    }

    fn joined(self, parts: &[&[u8]]) -> u64 {
        if self == Self::Crc32 {
            let mut crc = crc32fast::Hasher::new();
            parts.iter().for_each(|part| crc.update(part));
            return crc.finalize().into();
        }
        let sha = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
        sha.first_chunk().map_or(0, |&start| u64::from_be_bytes(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hash_gives_its_published_value() {
        assert_eq!(Hasher::Xxh3.bytes(b""), 0x2d06_8005_38d3_94c2);
        assert_eq!(Hasher::Crc32.bytes(b"123456789"), 0xcbf4_3926);
        assert_eq!(Hasher::Sha256.bytes(b"abc"), 0xba78_16bf_8f01_cfea);
    }

    #[test]
    fn content_that_differs_only_in_framing_hashes_differently() {
        for hasher in [Hasher::Xxh3, Hasher::Crc32, Hasher::Sha256] {
            assert_ne!(hasher.content(b"/ab", Some(b"c")), hasher.content(b"/a", Some(b"bc")));
            assert_ne!(hasher.content(b"/a", Some(b"")), hasher.content(b"/a", None));
        }
    }
}
