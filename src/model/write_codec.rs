//! How a [`Write`] is encoded, both on its way to the leader and in the journal.

use std::borrow::Cow;

use super::codec::{Decoded, Encode, Malformed, Reader};
use super::{ANY_VERSION, Acl, CreateMode, Write};

const CREATE: u8 = 1;
const DELETE: u8 = 2;
const SET_DATA: u8 = 3;
const SET_ACL: u8 = 4;
const CHECK: u8 = 5;
/// Set in the tag when an expected version follows. In the journal none does.
const VERSIONED: u8 = 8;

impl<'a> Write<'a> {
    /// Tags from here on are free for whatever may stand in a write's place.
    pub const FIRST_FREE_TAG: u8 = 16;

    pub fn encode(&self, out: &mut Vec<u8>) {
        let (tag, version) = match *self {
            Self::Create { .. } => (CREATE, ANY_VERSION),
            Self::Delete { version, .. } => (DELETE, version),
            Self::SetData { version, .. } => (SET_DATA, version),
            Self::SetAcl { version, .. } => (SET_ACL, version),
            Self::Check { version, .. } => (CHECK, version),
        };
        if version == ANY_VERSION {
            out.push(tag);
        } else {
            out.push(tag | VERSIONED);
            out.int(version);
        }
        out.text(self.path());
        match self {
            Self::Create { data, acl, mode, .. } => {
                out.nullable(data.as_deref());
                Acl::encode_list(acl, out);
                let (flags, ttl) = mode.to_flags();
                out.int(flags);
                out.push(ttl.is_some().into());
                if let Some(ttl) = ttl {
                    out.millis(ttl);
                }
            }
            Self::SetData { data, .. } => out.nullable(data.as_deref()),
            Self::SetAcl { acl, .. } => Acl::encode_list(acl, out),
            Self::Delete { .. } | Self::Check { .. } => {}
        }
    }

    #[inline]
    pub fn decode(r: &mut Reader<'a>) -> Decoded<Self> {
        let tag = r.byte()?;
        let version = if tag & VERSIONED == 0 { ANY_VERSION } else { r.int()? };
        let path = Cow::Borrowed(r.text()?);
        Ok(match tag & !VERSIONED {
            CREATE => Self::Create {
                path,
                data: r.nullable()?.map(Cow::Borrowed),
                acl: Acl::decode_list(r)?,
                mode: decode_mode(r)?,
            },
            DELETE => Self::Delete { path, version },
            SET_DATA => Self::SetData { path, data: r.nullable()?.map(Cow::Borrowed), version },
            SET_ACL => Self::SetAcl { path, acl: Acl::decode_list(r)?, version },
            CHECK => Self::Check { path, version },
            _ => return Err(Malformed("unknown write")),
        })
    }

    pub fn encode_list(writes: &[Self], out: &mut Vec<u8>) {
        out.varint(writes.len() as u64);
        writes.iter().for_each(|write| write.encode(out));
    }
}

fn decode_mode(r: &mut Reader<'_>) -> Decoded<CreateMode> {
    let flags = r.int()?;
    let ttl = r.flag()?.then(|| r.millis()).transpose()?;
    CreateMode::from_flags(flags, ttl).map_err(|_| Malformed("unknown create mode"))
}
