//! Requests: an xid, an opcode and a body.

mod decode;
mod encode;

pub use decode::decode_request;
pub use encode::{encode_request, set_xid};
