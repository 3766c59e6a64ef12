//! The packets that carry a SASL exchange. They belong to the connection, and reach no replica.

use super::frame::framed;
use super::jute::{Put, Reader};
use super::opcode;
use crate::model::codec::Decoded;

pub fn encode_request(out: &mut Vec<u8>, xid: i32, token: &[u8]) {
    framed(out, |out| {
        out.int(xid);
        out.int(opcode::SASL);
        out.bytes(token);
    });
}

/// Takes the whole body of the frame, and gives its token.
pub fn decode_request(body: &[u8]) -> Decoded<&[u8]> {
    let mut reader = Reader::new(body);
    let (_xid, _opcode) = (reader.int()?, reader.int()?);
    Ok(reader.nullable()?.unwrap_or_default())
}

/// No token means that the exchange has led nowhere, but that the client may stay.
pub fn encode_reply(out: &mut Vec<u8>, xid: i32, token: Option<&[u8]>) {
    framed(out, |out| {
        out.int(xid);
        out.long(0);
        out.int(0);
        out.nullable(token);
    });
}

/// Takes what follows a header with no error.
pub fn decode_reply(body: &[u8]) -> Decoded<Option<&[u8]>> {
    Reader::new(body).nullable()
}
