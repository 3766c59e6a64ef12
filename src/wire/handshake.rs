//! The first frame in each direction, which opens or resumes a session.

use std::time::Duration;

use super::frame::framed;
use super::jute::{Put, Reader};
use crate::model::codec::Decoded;
use crate::model::{Connect, Password, SessionId, Zxid};

const PROTOCOL_VERSION: i32 = 0;
/// After the last field, where Apache ZooKeeper ignores it: the sender has Zoolet's extensions.
const EXTENDED: u64 = u64::from_be_bytes(*b"Zoolet\0\x01");

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ConnectRequest {
    pub connect: Connect,
    /// Whether the client would accept a read-only server. Old clients do not say, and their reply
    /// must not say either.
    pub read_only: Option<bool>,
    /// Whether it offers Zoolet's extensions, which it can only if it gives `read_only`.
    pub is_extended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConnectReply {
    /// The session with its password and timeout, or `None` if it has expired.
    pub granted: Option<(SessionId, Password, Duration)>,
    /// Whether the server is read-only.
    pub read_only: Option<bool>,
    /// The longest request that it takes, if it accepts Zoolet's extensions.
    pub extended: Option<usize>,
}

pub fn encode_connect(out: &mut Vec<u8>, request: &ConnectRequest) {
    let Connect { session, password, timeout, last_seen } = request.connect;
    framed(out, |out| {
        out.int(PROTOCOL_VERSION);
        out.long(last_seen.0);
        put_session(out, (session, password, timeout), request.read_only);
        if request.is_extended {
            out.long(EXTENDED);
        }
    });
}

/// A password of the wrong length becomes zeros, which match no password drawn at random.
pub fn decode_connect(body: &[u8]) -> Decoded<ConnectRequest> {
    let mut reader = Reader::new(body);
    let _protocol_version = reader.int()?;
    // Compared as a signed number, a negative zxid is older than any.
    let last_seen = Zxid(reader.long()?.cast_signed().try_into().unwrap_or(0));
    let (session, password, timeout) = take_session(&mut reader)?;
    let connect = Connect { session, password, timeout, last_seen };
    let read_only = reader.flag().ok();
    Ok(ConnectRequest { connect, read_only, is_extended: reader.long() == Ok(EXTENDED) })
}

/// `read_only` must be `None` if the request's was.
pub fn encode_connect_reply(out: &mut Vec<u8>, reply: &ConnectReply) {
    framed(out, |out| {
        out.int(PROTOCOL_VERSION);
        put_session(out, reply.granted.unwrap_or_default(), reply.read_only);
        if let Some(max_request_bytes) = reply.extended {
            out.long(EXTENDED);
            out.long(max_request_bytes as u64);
        }
    });
}

pub fn decode_connect_reply(body: &[u8]) -> Decoded<ConnectReply> {
    let mut reader = Reader::new(body);
    let _protocol_version = reader.int()?;
    let granted = Some(take_session(&mut reader)?).filter(|(_, _, timeout)| !timeout.is_zero());
    let read_only = reader.flag().ok();
    let extended = (reader.long() == Ok(EXTENDED)).then(|| reader.long()).transpose()?;
    Ok(ConnectReply { granted, read_only, extended: extended.map(|bytes| bytes as usize) })
}

fn put_session(
    out: &mut Vec<u8>,
    (session, password, timeout): (SessionId, Password, Duration),
    read_only: Option<bool>,
) {
    out.int(timeout.as_millis().try_into().unwrap_or(i32::MAX));
    out.long(session.0);
    out.bytes(&password.0);
    if let Some(read_only) = read_only {
        out.flag(read_only);
    }
}

fn take_session(reader: &mut Reader<'_>) -> Decoded<(SessionId, Password, Duration)> {
    let timeout = Duration::from_millis(reader.int()?.try_into().unwrap_or(0));
    let session = SessionId(reader.long()?);
    let password = reader.nullable()?.unwrap_or_default().try_into().unwrap_or_default();
    Ok((session, Password(password), timeout))
}
