use crate::model::{CreateMode, ErrorCode, Query, Read, Request, SetWatches, WatchKinds, Write};
use crate::wire::frame::framed;
use crate::wire::jute::{NO_ZXID, Put, end_parts, start_part};
use crate::wire::{Tag, backup, feed, opcode};

/// Returns what [`decode_reply`](crate::wire::decode_reply) needs. A request that the protocol
/// cannot express is an error, and appends nothing.
pub fn encode_request(
    out: &mut Vec<u8>,
    xid: i32,
    request: &Request<'_>,
) -> Result<Tag, ErrorCode> {
    let start = out.len();
    let opcode = framed(out, |out| {
        out.int(xid);
        let opcode_at = out.len();
        out.int(0);
        let opcode = put_request(out, request)?;
        out[opcode_at..opcode_at + 4].copy_from_slice(&opcode.to_be_bytes());
        Ok(opcode)
    });
    opcode.map(|opcode| Tag::new(xid, opcode)).inspect_err(|_| out.truncate(start))
}

/// Changes the xid of a frame from [`encode_request`], so that it can be sent again.
#[inline]
pub fn set_xid(frame: &mut [u8], xid: i32) {
    frame[4..8].copy_from_slice(&xid.to_be_bytes());
}

/// Appends the body and returns its opcode.
fn put_request(out: &mut Vec<u8>, request: &Request<'_>) -> Result<i32, ErrorCode> {
    Ok(match request {
        Request::Read(read) => put_read(out, read)?,
        Request::Write(write) => {
            put_write(out, write);
            write_opcode(write)
        }
        Request::Multi(parts) => {
            for part in parts {
                start_part(out, write_opcode(part), -1);
                put_write(out, part);
            }
            end_parts(out);
            opcode::MULTI
        }
        Request::Auth { scheme, secret } => {
            out.int(0);
            out.text(scheme);
            out.bytes(secret);
            opcode::AUTH
        }
        Request::Reconfig(change) => {
            for list in [&change.joining, &change.leaving, &change.members] {
                out.nullable(list.as_deref().map(str::as_bytes));
            }
            out.long(change.from_version.unwrap_or(NO_ZXID).0);
            opcode::RECONFIG
        }
        Request::Close => opcode::CLOSE_SESSION,
        Request::Expire(_) => return Err(ErrorCode::Unimplemented),
    })
}

/// Apache ZooKeeper takes the kind of znode from the opcode, so it must agree with the flags.
fn write_opcode(write: &Write<'_>) -> i32 {
    match write {
        Write::Create { mode, .. } => match mode {
            CreateMode::Container => opcode::CREATE_CONTAINER,
            CreateMode::Ttl(_) | CreateMode::TtlSequential(_) => opcode::CREATE_TTL,
            _ => opcode::CREATE2,
        },
        Write::Delete { .. } => opcode::DELETE,
        Write::SetData { .. } => opcode::SET_DATA,
        Write::SetAcl { .. } => opcode::SET_ACL,
        Write::Check { .. } => opcode::CHECK,
    }
}

fn put_write(out: &mut Vec<u8>, write: &Write<'_>) {
    out.text(write.path());
    match write {
        Write::Create { data, acl, mode, .. } => {
            let (flags, ttl) = mode.to_flags();
            out.nullable(data.as_deref());
            out.acl(acl);
            out.int(flags);
            if let Some(ttl) = ttl {
                out.long(i64::try_from(ttl.as_millis()).unwrap_or(i64::MAX).cast_unsigned());
            }
        }
        Write::Delete { version, .. } | Write::Check { version, .. } => out.int(*version),
        Write::SetData { data, version, .. } => {
            out.nullable(data.as_deref());
            out.int(*version);
        }
        Write::SetAcl { acl, version, .. } => {
            out.acl(acl);
            out.int(*version);
        }
    }
}

fn put_read(out: &mut Vec<u8>, Read { path, query }: &Read<'_>) -> Result<i32, ErrorCode> {
    let opcode = match query {
        Query::Exists { .. } => opcode::EXISTS,
        Query::Data { .. } => opcode::GET_DATA,
        Query::Children { .. } => opcode::GET_CHILDREN2,
        Query::Acl => opcode::GET_ACL,
        Query::DescendantCount => opcode::GET_ALL_CHILDREN_NUMBER,
        Query::Ephemerals => opcode::GET_EPHEMERALS,
        Query::AddWatch(_) => opcode::ADD_WATCH,
        Query::CheckWatches(_) => opcode::CHECK_WATCHES,
        Query::RemoveWatches(_) => opcode::REMOVE_WATCHES,
        Query::Sync => opcode::SYNC,
        Query::Backup(_) => opcode::BACKUP,
        Query::Feed(_) => opcode::FEED,
        // The rest take no path.
        Query::WhoAmI => return Ok(opcode::WHO_AM_I),
        Query::Ping => return Ok(opcode::PING),
        Query::SetWatches(watches) => return Ok(put_set_watches(out, watches)),
        Query::Multi(parts) => return put_multi_read(out, parts),
        Query::Refused(code) => return Err(*code),
    };
    out.text(path);
    match *query {
        Query::Exists { watch } | Query::Data { watch } | Query::Children { watch } => {
            out.flag(watch);
        }
        Query::Backup(query) => backup::put_query(out, query),
        Query::Feed(ref query) => feed::put_query(out, query),
        Query::AddWatch(kinds) => out.int(watch_number(kinds, opcode::WATCH_MODES)?),
        Query::CheckWatches(kinds) | Query::RemoveWatches(kinds) => {
            out.int(watch_number(kinds, opcode::WATCH_TYPES)?);
        }
        _ => {}
    }
    Ok(opcode)
}

fn watch_number(kinds: WatchKinds, table: &[(i32, WatchKinds)]) -> Result<i32, ErrorCode> {
    let entry = table.iter().find(|entry| entry.1 == kinds);
    entry.map(|entry| entry.0).ok_or(ErrorCode::BadArguments)
}

fn put_set_watches(out: &mut Vec<u8>, watches: &SetWatches) -> i32 {
    let SetWatches { since, data, exist, children, persistent, recursive } = watches;
    let lists = [data, exist, children, persistent, recursive];
    // Servers before 3.6 know only the shorter form.
    let (opcode, lists) = match persistent.is_empty() && recursive.is_empty() {
        true => (opcode::SET_WATCHES, &lists[..3]),
        false => (opcode::SET_WATCHES2, &lists[..]),
    };
    out.long(since.0);
    for paths in lists {
        out.list(paths, |out, path| out.text(path));
    }
    opcode
}

fn put_multi_read(out: &mut Vec<u8>, parts: &[Read<'_>]) -> Result<i32, ErrorCode> {
    for Read { path, query } in parts {
        let opcode = match query {
            Query::Data { watch: false } => opcode::GET_DATA,
            Query::Children { watch: false } => opcode::GET_CHILDREN,
            _ => return Err(ErrorCode::BadArguments),
        };
        start_part(out, opcode, -1);
        out.text(path);
        out.flag(false);
    }
    end_parts(out);
    Ok(opcode::MULTI_READ)
}
