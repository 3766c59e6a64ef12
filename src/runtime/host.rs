//! How a session talks to the thread that carries its requests: the engine's, or a connection's.

use std::sync::Arc;
use std::time::Duration;

use crate::model::{Credentials, ErrorCode, EventKind, FeedId, Page, Reply, Request, Tick, Zxid};
use crate::replica::Grant;

/// The session's end. It is called on that thread, perhaps with the tree locked, so it must only
/// store and queue: never block, and never run the program's code.
pub trait Host: Send + Sync {
    /// Gives the requests that must go before any other.
    fn attached(self: Arc<Self>, grant: Grant) -> Vec<Errand>;
    /// The session cannot expire before then.
    fn lease(&self, until: Tick);
    /// The server has forgotten its watches and feeds, after telling them all up to `seen`.
    fn suspended(&self, seen: Zxid);
    fn event(&self, zxid: Option<Zxid>, kind: EventKind, path: &str);
    fn page(&self, feed: FeedId, page: &Page<'_>);
    /// Nothing follows this. `code` is what further calls should fail with.
    fn ended(&self, code: ErrorCode);
}

/// Takes a request's result, under the same rules as a [`Host`]. If the thread stops with the
/// outcome unknown, it is dropped instead.
pub trait Completion: Send {
    fn complete(self: Box<Self>, result: Result<&Reply<'_>, ErrorCode>);
}

pub type Errand = (Request<'static>, Box<dyn Completion>);

/// For a request whose result does not matter.
pub struct Unheeded;

impl Completion for Unheeded {
    fn complete(self: Box<Self>, _: Result<&Reply<'_>, ErrorCode>) {}
}

pub enum Command {
    Connect {
        timeout: Duration,
        credentials: Credentials,
        host: Arc<dyn Host>,
    },
    Submit(Request<'static>, Box<dyn Completion>),
    /// Ends the session after the requests before this. With no leader, it is left to expire.
    Close,
}

impl Command {
    /// The thread will never see it.
    pub(super) fn refuse(self, code: ErrorCode) {
        match self {
            Self::Connect { host, .. } => host.ended(code),
            Self::Submit(_, completion) => completion.complete(Err(code)),
            Self::Close => {}
        }
    }
}
