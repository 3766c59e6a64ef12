//! What is counted on the client port, for the server and for each connection.

use std::time::Duration;

use crate::model::{SessionId, Tick, Zxid};
use crate::replica::Gauge;

#[derive(Clone, Copy, Default)]
pub(super) struct Counters {
    pub received: u64,
    pub sent: u64,
    /// From request to reply, in milliseconds.
    pub latency: Gauge,
}

/// A connection's session, and its last reply.
#[derive(Clone, Copy)]
pub(super) struct Activity {
    pub session: SessionId,
    pub timeout: Duration,
    pub established: Tick,
    pub last_opcode: Option<i32>,
    pub last_xid: i32,
    pub last_zxid: Zxid,
    pub last_reply: Tick,
}

impl Activity {
    pub fn new(session: SessionId, timeout: Duration, now: Tick) -> Self {
        Self {
            session,
            timeout,
            established: now,
            last_opcode: None,
            last_xid: 0,
            last_zxid: Zxid::ZERO,
            last_reply: now,
        }
    }
}
