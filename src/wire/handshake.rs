//! The first frame in each direction, which opens or resumes a session.

use std::time::Duration;

use super::frame::framed;
use super::jute::{Put, Reader};
use crate::model::codec::Decoded;
use crate::model::{Connect, Password, SessionId, Zxid};

const PROTOCOL_VERSION: i32 = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ConnectRequest {
    pub connect: Connect,
    /// Whether the client would accept a read-only server. Old clients do not say, and their reply
    /// must not say either.
    pub read_only: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConnectReply {
    /// The session with its password and timeout, or `None` if it has expired.
    pub granted: Option<(SessionId, Password, Duration)>,
    /// Whether the server is read-only.
    pub read_only: Option<bool>,
}

pub fn encode_connect(out: &mut Vec<u8>, request: &ConnectRequest) {
    let Connect { session, password, timeout, last_seen } = request.connect;
    framed(out, |out| {
        out.int(PROTOCOL_VERSION);
        out.long(last_seen.0);
        put_session(out, (session, password, timeout), request.read_only);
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
    Ok(ConnectRequest { connect, read_only: reader.flag().ok() })
}

/// Without `granted`, tells the client that its session has expired. `read_only` is whether this
/// server is, and must be `None` if the request's was.
pub fn encode_connect_reply(
    out: &mut Vec<u8>,
    granted: Option<(SessionId, Password, Duration)>,
    read_only: Option<bool>,
) {
    framed(out, |out| {
        out.int(PROTOCOL_VERSION);
        put_session(out, granted.unwrap_or_default(), read_only);
    });
}

pub fn decode_connect_reply(body: &[u8]) -> Decoded<ConnectReply> {
    let mut reader = Reader::new(body);
    let _protocol_version = reader.int()?;
    let granted = Some(take_session(&mut reader)?).filter(|(_, _, timeout)| !timeout.is_zero());
    Ok(ConnectReply { granted, read_only: reader.flag().ok() })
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
