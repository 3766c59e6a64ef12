use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::model::codec::{Decoded, Malformed};
use crate::model::{
    CreateMode, ErrorCode, Query, Read, Reconfig, Request, SetWatches, WatchKinds, Write, Zxid,
};
use crate::wire::jute::Reader;
use crate::wire::{Tag, backup, feed, opcode};

const CREATE_FLAGS: RangeInclusive<i32> = 0..=6;
/// Stands for every TTL that is wrong. The leader refuses it, which in a multi is one part's failure.
const BAD_TTL: CreateMode = CreateMode::Ttl(Duration::ZERO);

/// Why a request is answered without being attempted.
struct Refusal(ErrorCode);

const MALFORMED: Refusal = Refusal(ErrorCode::MarshallingError);

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        MALFORMED
    }
}

/// Fails only if the header is cut short, since there is then no xid to answer. Any other fault
/// gives a [`Query::Refused`]. Spare bytes after the body are ignored.
#[inline]
pub fn decode_request(body: &[u8]) -> Decoded<(Tag, Request<'_>)> {
    let mut reader = Reader::new(body);
    let mut tag = Tag::new(reader.int()?, reader.int()?);
    let request =
        request(&mut tag, &mut reader).unwrap_or_else(|Refusal(code)| bare(Query::Refused(code)));
    Ok((tag, request))
}

#[inline]
fn request<'a>(tag: &mut Tag, reader: &mut Reader<'a>) -> Result<Request<'a>, Refusal> {
    let read = |path, query| Request::Read(Read { path, query });
    Ok(match tag.opcode {
        opcode::GET_DATA => read(reader.path()?, Query::Data { watch: reader.flag()? }),
        opcode::EXISTS => read(reader.path()?, Query::Exists { watch: reader.flag()? }),
        opcode::GET_CHILDREN | opcode::GET_CHILDREN2 => {
            read(reader.path()?, Query::Children { watch: reader.flag()? })
        }
        opcode::GET_ACL => read(reader.path()?, Query::Acl),
        opcode::GET_ALL_CHILDREN_NUMBER => read(reader.path()?, Query::DescendantCount),
        opcode::GET_EPHEMERALS => {
            let prefix =
                reader.nullable_text()?.filter(|prefix| !matches!(prefix.trim(), "" | "/"));
            read(prefix.unwrap_or_default(), Query::Ephemerals)
        }
        opcode::SYNC => read(reader.path()?, Query::Sync),
        opcode::ADD_WATCH => {
            read(reader.path()?, Query::AddWatch(watch_kinds(reader, opcode::WATCH_MODES)?))
        }
        opcode::CHECK_WATCHES => {
            read(reader.path()?, Query::CheckWatches(watch_kinds(reader, opcode::WATCH_TYPES)?))
        }
        opcode::REMOVE_WATCHES => {
            read(reader.path()?, Query::RemoveWatches(watch_kinds(reader, opcode::WATCH_TYPES)?))
        }
        opcode::SET_WATCHES | opcode::SET_WATCHES2 => {
            bare(Query::SetWatches(Box::new(set_watches(tag.opcode, reader)?)))
        }
        opcode::BACKUP => read(reader.path()?, Query::Backup(backup::take_query(reader)?)),
        opcode::FEED => read(reader.path()?, Query::Feed(Box::new(feed::take_query(reader)?))),
        opcode::PING => bare(Query::Ping),
        opcode::WHO_AM_I => bare(Query::WhoAmI),
        opcode::MULTI_READ => bare(Query::Multi(multi_read(reader)?)),
        opcode::MULTI => Request::Multi(multi(tag, reader)?),
        opcode::AUTH => {
            let _type = reader.int()?;
            let scheme = reader.nullable_text()?.unwrap_or_default();
            Request::Auth { scheme, secret: reader.nullable()?.unwrap_or_default().into() }
        }
        opcode::SASL => return Err(Refusal(ErrorCode::AuthFailed)),
        opcode::RECONFIG => Request::Reconfig(Box::new(reconfig(reader)?)),
        opcode::CLOSE_SESSION => Request::Close,
        other if opcode::is_known(other) => {
            Request::Write(write(other, reader, ErrorCode::BadArguments)?)
        }
        _ => return Err(Refusal(ErrorCode::Unimplemented)),
    })
}

/// A query that takes no path.
fn bare(query: Query) -> Request<'static> {
    Request::Read(Read { path: Cow::Borrowed(""), query })
}

/// A create with flags that its opcode cannot have is refused with `unknown_flags`, which differs within a multi.
#[inline]
fn write<'a>(
    opcode: i32,
    reader: &mut Reader<'a>,
    unknown_flags: ErrorCode,
) -> Result<Write<'a>, Refusal> {
    let path = reader.path()?;
    Ok(match opcode {
        opcode::SET_DATA => {
            Write::SetData { path, data: reader.nullable()?.map(Cow::from), version: reader.int()? }
        }
        opcode::CREATE | opcode::CREATE2 | opcode::CREATE_CONTAINER | opcode::CREATE_TTL => {
            let (data, acl) = (reader.nullable()?.map(Cow::from), reader.acl()?);
            Write::Create { path, data, acl, mode: create_mode(opcode, reader, unknown_flags)? }
        }
        opcode::DELETE => Write::Delete { path, version: reader.int()? },
        opcode::CHECK => Write::Check { path, version: reader.int()? },
        opcode::SET_ACL => Write::SetAcl { path, acl: reader.acl()?, version: reader.int()? },
        _ => return Err(MALFORMED),
    })
}

/// The flags alone pick the kind of znode. A negative TTL stands for none.
fn create_mode(
    opcode: i32,
    reader: &mut Reader<'_>,
    unknown_flags: ErrorCode,
) -> Result<CreateMode, Refusal> {
    let flags = reader.int()?;
    let ttl = match opcode {
        opcode::CREATE_TTL => u64::try_from(reader.long()?.cast_signed()).ok(),
        _ => None,
    };
    if !CREATE_FLAGS.contains(&flags) {
        return Err(Refusal(unknown_flags));
    }
    match CreateMode::from_flags(flags, ttl.map(Duration::from_millis)) {
        Err(_) if opcode == opcode::CREATE_TTL => Ok(BAD_TTL),
        mode => mode.map_err(|_| Refusal(unknown_flags)),
    }
}

fn multi<'a>(tag: &mut Tag, reader: &mut Reader<'a>) -> Result<Vec<Write<'a>>, Refusal> {
    let mut parts = Vec::new();
    while let Some(opcode) = reader.part()? {
        let part = write(opcode, reader, ErrorCode::MarshallingError)?;
        match part {
            Write::SetAcl { .. } => return Err(MALFORMED),
            Write::Create { mode: CreateMode::Container, .. } => {}
            _ if opcode == opcode::CREATE => tag.plain_creates.insert(parts.len()),
            _ => {}
        }
        parts.push(part);
    }
    Ok(parts)
}

fn multi_read(reader: &mut Reader<'_>) -> Result<Vec<Read<'static>>, Refusal> {
    let mut parts = Vec::new();
    while let Some(opcode) = reader.part()? {
        let query = match opcode {
            opcode::GET_DATA => Query::Data { watch: false },
            opcode::GET_CHILDREN => Query::Children { watch: false },
            _ => return Err(MALFORMED),
        };
        let (path, _watch) = (reader.path()?, reader.flag()?);
        parts.push(Read { path, query }.into_owned());
    }
    Ok(parts)
}

fn watch_kinds(reader: &mut Reader<'_>, table: &[(i32, WatchKinds)]) -> Decoded<WatchKinds> {
    let number = reader.int()?;
    let entry = table.iter().find(|entry| entry.0 == number);
    entry.map(|entry| entry.1).ok_or(Malformed("unknown kind of watch"))
}

fn set_watches(opcode: i32, reader: &mut Reader<'_>) -> Decoded<SetWatches> {
    // Compared as a signed number, a negative zxid is older than any.
    let since = Zxid(reader.long()?.cast_signed().try_into().unwrap_or(0));
    let mut paths = || reader.list(|reader| reader.path().map(Cow::into_owned));
    let (data, exist, children) = (paths()?, paths()?, paths()?);
    let (persistent, recursive) = match opcode {
        opcode::SET_WATCHES2 => (paths()?, paths()?),
        _ => Default::default(),
    };
    Ok(SetWatches { since, data, exist, children, persistent, recursive })
}

fn reconfig(reader: &mut Reader<'_>) -> Decoded<Reconfig> {
    let mut text = || reader.nullable_text().map(|text| text.map(Cow::into_owned));
    let (joining, leaving, members) = (text()?, text()?, text()?);
    Ok(Reconfig { joining, leaving, members, from_version: reader.optional_zxid()? })
}
