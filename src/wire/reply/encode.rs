use std::cmp::Ordering;

use crate::model::{ErrorCode, Reply, Zxid};
use crate::wire::frame::framed;
use crate::wire::jute::{self, NO_ZXID, Put, end_parts, start_part};
use crate::wire::{Tag, backup, feed, opcode};

pub const PING_XID: i32 = -2;

/// `zxid` is the last that the server has applied; for a write, its own.
#[inline]
pub fn encode_reply(
    out: &mut Vec<u8>,
    tag: &Tag,
    zxid: Zxid,
    result: Result<&Reply<'_>, ErrorCode>,
) {
    let (xid, zxid) = match tag.opcode {
        opcode::PING => (PING_XID, zxid),
        opcode::AUTH | opcode::SASL => (tag.xid, Zxid::ZERO),
        other if !opcode::is_known(other) => (tag.xid, NO_ZXID),
        _ => (tag.xid, zxid),
    };
    framed(out, |out| {
        out.int(xid);
        out.long(zxid.0);
        out.int(result.err().map_or(0, error_number));
        match result {
            Ok(reply) => put_body(out, tag, tag.opcode, reply),
            // Clients read a SASL token whatever the error.
            Err(_) if tag.opcode == opcode::SASL => out.nullable(None),
            Err(_) => {}
        }
    });
}

/// Stock clients do not know Zoolet's own codes, so they get the nearest of ZooKeeper's.
fn error_number(code: ErrorCode) -> i32 {
    match code {
        ErrorCode::NoLeader | ErrorCode::Closed => ErrorCode::ConnectionLoss,
        _ if code.number() < -1000 => ErrorCode::SystemError,
        _ => code,
    }
    .number()
}

/// `opcode` is the tag's, or that of a part of the tag's multi.
fn put_body(out: &mut Vec<u8>, tag: &Tag, opcode: i32, reply: &Reply<'_>) {
    match reply {
        Reply::Done if opcode == opcode::ADD_WATCH => out.int(0),
        Reply::Done | Reply::Deleted | Reply::Checked => {}
        Reply::Stat(stat) => out.stat(stat),
        Reply::Data(data, stat) => {
            out.nullable(*data);
            out.stat(stat);
        }
        Reply::Children(names, stat) => {
            out.int(jute::length(names.count()));
            out.extend_from_slice(names.packed());
            if opcode != opcode::GET_CHILDREN {
                out.stat(stat);
            }
        }
        Reply::Acl(acl, stat) => {
            out.acl(acl);
            out.stat(stat);
        }
        Reply::Count(count) => out.int(*count),
        Reply::Paths(paths) => out.list(paths, |out, path| out.bytes(path)),
        Reply::Identities(identities) => out.list(identities, |out, (scheme, user)| {
            out.text(scheme);
            out.text(user);
        }),
        Reply::Block(zxid, block) => backup::put_block(out, *zxid, block),
        Reply::Page(page) => feed::put_page(out, page),
        Reply::Synced(path) => out.text(path),
        Reply::Created(path, stat) => {
            out.text(path);
            if opcode != opcode::CREATE {
                out.stat(stat);
            }
        }
        Reply::Multi(parts) => put_parts(out, tag, parts.iter().map(Ok)),
        Reply::MultiRead(parts) => {
            put_parts(out, tag, parts.iter().map(|part| part.as_ref().map_err(|code| *code)));
        }
        Reply::MultiFailed { parts, failed, code } => {
            for part in 0..*parts {
                let error = match part.cmp(failed) {
                    Ordering::Less => 0,
                    Ordering::Equal => error_number(*code),
                    Ordering::Greater => ErrorCode::RuntimeInconsistency.number(),
                };
                put_error_part(out, error);
            }
            end_parts(out);
        }
    }
}

fn put_parts<'a>(
    out: &mut Vec<u8>,
    tag: &Tag,
    parts: impl Iterator<Item = Result<&'a Reply<'a>, ErrorCode>>,
) {
    for (index, part) in parts.enumerate() {
        match part.and_then(|reply| Ok((part_opcode(tag, index, reply)?, reply))) {
            Ok((opcode, reply)) => {
                start_part(out, opcode, 0);
                put_body(out, tag, opcode, reply);
            }
            Err(code) => put_error_part(out, error_number(code)),
        }
    }
    end_parts(out);
}

fn part_opcode(tag: &Tag, index: usize, reply: &Reply<'_>) -> Result<i32, ErrorCode> {
    Ok(match reply {
        Reply::Created(..) if tag.plain_creates.contains(index) => opcode::CREATE,
        Reply::Created(..) => opcode::CREATE2,
        Reply::Deleted => opcode::DELETE,
        Reply::Stat(_) => opcode::SET_DATA,
        Reply::Checked => opcode::CHECK,
        Reply::Data(..) => opcode::GET_DATA,
        Reply::Children(..) => opcode::GET_CHILDREN,
        _ => return Err(ErrorCode::SystemError),
    })
}

fn put_error_part(out: &mut Vec<u8>, error: i32) {
    start_part(out, opcode::ERROR, error);
    out.int(error);
}
