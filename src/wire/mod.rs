//! ZooKeeper's client protocol, in both directions, with no I/O.
//!
//! An `encode_*` function appends one whole frame. A `decode_*` function takes the body of one, as
//! [`split_frame`] gives it, and borrows from it.

mod backup;
pub mod digest_md5;
mod event;
mod feed;
mod frame;
mod handshake;
pub(crate) mod jute;
pub(crate) mod opcode;
mod reply;
mod request;
pub mod sasl;
mod status;
mod tag;
#[cfg(test)]
mod tests;

pub use event::{EVENT_XID, decode_event, encode_event};
pub use feed::{PAGE_XID, decode_push, encode_push};
pub use frame::{FrameError, split_frame};
pub use handshake::{
    ConnectReply, ConnectRequest, decode_connect, decode_connect_reply, encode_connect,
    encode_connect_reply,
};
pub use reply::{PING_XID, ReplyHeader, decode_reply, decode_reply_header, encode_reply};
pub use request::{decode_request, encode_request, set_xid};
pub use status::{NOT_SERVING, Word, abbreviation, report};
pub use tag::Tag;
