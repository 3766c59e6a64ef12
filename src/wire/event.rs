//! What a watch sends when it fires.

use super::frame::framed;
use super::jute::{NO_ZXID, Put, Reader};
use crate::model::codec::{Decoded, Malformed};
use crate::model::{EventKind, Zxid};

/// The xid that tells an event from a reply.
pub const EVENT_XID: i32 = -1;

/// The only state of a session that a server reports; clients make up the others.
const CONNECTED: i32 = 3;

/// `zxid` is that of the change, unless the event comes of restoring a watch.
pub fn encode_event(out: &mut Vec<u8>, zxid: Option<Zxid>, kind: EventKind, path: &str) {
    framed(out, |out| {
        out.int(EVENT_XID);
        out.long(zxid.unwrap_or(NO_ZXID).0);
        out.int(0);
        out.int(kind as i32);
        out.int(CONNECTED);
        out.text(path);
    });
}

/// Takes what follows a reply header whose xid is [`EVENT_XID`].
pub fn decode_event(body: &[u8]) -> Decoded<(EventKind, &str)> {
    let mut reader = Reader::new(body);
    let kind = match reader.int()? {
        1 => EventKind::Created,
        2 => EventKind::Deleted,
        3 => EventKind::DataChanged,
        4 => EventKind::ChildrenChanged,
        _ => return Err(Malformed("unknown type of event")),
    };
    let _state = reader.int()?;
    Ok((kind, reader.text()?))
}
