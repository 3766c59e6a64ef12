use std::fmt;
use std::str::FromStr;

use super::codec::{Decoded, Malformed, Reader};

macro_rules! named_choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// A choice is stored as its place here.
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// As it is written in `zoo.cfg`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
                let stored = Self::ALL.get(usize::from(reader.byte()?));
                stored.copied().ok_or(Malformed("unknown digest setting"))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let named = Self::ALL.iter().find(|choice| choice.name().eq_ignore_ascii_case(text));
                named.copied().ok_or_else(|| format!("must be one of {}", [$($text),*].join(", ")))
            }
        }
    };
}

named_choices! {
    /// How replicas check their state against each other.
    DigestMode {
        /// Every transaction is checked against the leader's prediction, and faults are repaired.
        #[default]
        Realtime = "realtime",
        /// Each replica keeps and scrubs its digest, and logs it for `zoolet audit` to compare.
        Online = "online",
        /// Nothing is hashed.
        Off = "off",
    }
}

named_choices! {
    /// The hash that digests are made of.
    DigestHash {
        #[default]
        Xxh3 = "xxh3",
        Crc32 = "crc32",
        /// Cut to 64 bits.
        Sha256 = "sha256",
    }
}

/// These are the ensemble's, and stored in its journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DigestSettings {
    pub mode: DigestMode,
    pub hash: DigestHash,
}

impl DigestSettings {
    #[doc(hidden)]
    pub fn encode(self, out: &mut Vec<u8>) {
        out.extend([self.mode as u8, self.hash as u8]);
    }

    #[doc(hidden)]
    pub fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        Ok(Self { mode: DigestMode::decode(reader)?, hash: DigestHash::decode(reader)? })
    }
}

impl fmt::Display for DigestSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "digest.mode={}, digest.hash={}", self.mode, self.hash)
    }
}
