//! A transaction, as ZooKeeper logs it.

use super::digest;
use super::state::{CONTAINER_OWNER, TTL_OWNER};
use crate::model::codec::{Decoded, Malformed};
use crate::model::{AclList, SessionId, Zxid};
use crate::tree::Stamp;
use crate::wire::jute::Reader;

const CREATE: i32 = 1;
const DELETE: i32 = 2;
const SET_DATA: i32 = 5;
const SET_ACL: i32 = 7;
const CHECK: i32 = 13;
const MULTI: i32 = 14;
const CREATE2: i32 = 15;
const RECONFIG: i32 = 16;
const CREATE_CONTAINER: i32 = 19;
const DELETE_CONTAINER: i32 = 20;
const CREATE_TTL: i32 = 21;
const CREATE_SESSION: i32 = -10;
const CLOSE_SESSION: i32 = -11;
const ERROR: i32 = -1;

/// A version and a sum, which end each transaction since 3.6.
const DIGEST_BYTES: usize = 12;

pub struct Transaction<'a> {
    pub stamp: Stamp,
    pub change: Change<'a>,
    /// The leader's prediction of the digest afterwards.
    pub digest: Option<u64>,
}

pub enum Change<'a> {
    Create {
        path: &'a str,
        data: Option<&'a [u8]>,
        acl: AclList,
        owner: u64,
        parent_cversion: i32,
    },
    Delete {
        path: &'a str,
    },
    SetData {
        path: &'a str,
        data: Option<&'a [u8]>,
        version: i32,
    },
    SetAcl {
        path: &'a str,
        acl: AclList,
        aversion: i32,
    },
    Multi(Vec<Self>),
    OpenSession {
        id: SessionId,
        timeout_ms: i32,
    },
    /// Its ephemerals are listed since 3.6, unless that is turned off.
    CloseSession {
        id: SessionId,
        ephemerals: Vec<&'a str>,
    },
    Nothing,
}

impl<'a> Transaction<'a> {
    pub fn decode(payload: &'a [u8]) -> Decoded<Self> {
        let mut reader = Reader::new(payload);
        let (session, _client_xid) = (SessionId(reader.long()?), reader.int()?);
        let stamp = Stamp { zxid: Zxid(reader.long()?), time: reader.long()?.cast_signed() };
        let (change, rest) = match reader.int()? {
            CREATE_SESSION => {
                (Change::OpenSession { id: session, timeout_ms: reader.int()? }, reader.rest())
            }
            CLOSE_SESSION => {
                let (ephemerals, rest) = closed_ephemerals(reader.rest());
                (Change::CloseSession { id: session, ephemerals }, rest)
            }
            MULTI => (multi(session, &mut reader)?, reader.rest()),
            kind => (single(kind, session, &mut reader)?, reader.rest()),
        };
        let mut trailer = Reader::new(rest);
        let digest = match rest.len() {
            0 => None,
            DIGEST_BYTES => (trailer.int()? == digest::VERSION).then_some(trailer.long()?),
            _ => return Err(Malformed("a transaction has fields that no known release writes")),
        };
        Ok(Self { stamp, change, digest })
    }
}

/// The list and the digest are each optional, and nothing marks which is there.
fn closed_ephemerals(body: &[u8]) -> (Vec<&str>, &[u8]) {
    let mut reader = Reader::new(body);
    match reader.list(path) {
        Ok(paths) => (paths, reader.rest()),
        Err(_) => (Vec::new(), body),
    }
}

/// A failed multi is logged with the parts before its failure intact, but none of them happened.
fn multi<'a>(session: SessionId, reader: &mut Reader<'a>) -> Decoded<Change<'a>> {
    let parts =
        reader.list(|reader| Ok((reader.int()?, reader.nullable()?.unwrap_or_default())))?;
    if parts.iter().any(|&(kind, _)| kind == ERROR) {
        return Ok(Change::Nothing);
    }
    let changes =
        parts.into_iter().map(|(kind, body)| single(kind, session, &mut Reader::new(body)));
    changes.collect::<Decoded<_>>().map(Change::Multi)
}

fn single<'a>(kind: i32, session: SessionId, r: &mut Reader<'a>) -> Decoded<Change<'a>> {
    Ok(match kind {
        CREATE | CREATE2 | CREATE_CONTAINER | CREATE_TTL => {
            let (path, data, acl) = (path(r)?, r.nullable()?, r.acl()?);
            let is_ephemeral = matches!(kind, CREATE | CREATE2) && r.flag()?;
            let parent_cversion = r.int()?;
            let owner = match kind {
                CREATE_CONTAINER => CONTAINER_OWNER,
                CREATE_TTL => TTL_OWNER | r.long()?,
                _ if is_ephemeral => session.0,
                _ => 0,
            };
            Change::Create { path, data, acl, owner, parent_cversion }
        }
        DELETE | DELETE_CONTAINER => Change::Delete { path: path(r)? },
        SET_DATA | RECONFIG => {
            Change::SetData { path: path(r)?, data: r.nullable()?, version: r.int()? }
        }
        SET_ACL => Change::SetAcl { path: path(r)?, acl: r.acl()?, aversion: r.int()? },
        CHECK => r.nullable().and(r.int()).map(|_| Change::Nothing)?,
        ERROR => r.int().map(|_| Change::Nothing)?,
        _ => return Err(Malformed("a transaction is of a type that no known release writes")),
    })
}

fn path<'a>(reader: &mut Reader<'a>) -> Decoded<&'a str> {
    Some(reader.text()?).filter(|path| path.starts_with('/')).ok_or(Malformed("a path is relative"))
}
