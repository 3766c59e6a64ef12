//! Replies: the request's xid, a zxid, an error and, if that is 0, a body.

mod decode;
mod encode;

pub use decode::{ReplyHeader, decode_reply, decode_reply_header};
pub use encode::{PING_XID, encode_reply};
