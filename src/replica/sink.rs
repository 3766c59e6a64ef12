//! Where the replica puts what it has to tell clients.

use std::time::Duration;

use crate::model::{ErrorCode, EventKind, FeedId, Page, Password, Reply, SessionId, Tick, Zxid};

use crate::watch::ClientId;

/// A session, attached to this server.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub session: SessionId,
    pub password: Password,
    pub timeout: Duration,
}

/// Why a client is no longer served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Departure {
    #[error("it closed its session")]
    Closed,
    #[error("its session has expired, or its password is wrong")]
    Expired,
    #[error("its session moved to another connection")]
    Moved,
    #[error("no leader with a quorum could be reached in time")]
    NoLeader,
    #[error("it has seen a later zxid than this ensemble has")]
    AheadOfServer,
    #[error("this server's state is being replaced")]
    StateReplaced,
}

/// Called while the tree is locked, so it must only encode or queue. `T` is whatever the driver
/// needs to answer a request.
pub trait Sink<T> {
    fn attached(&mut self, client: ClientId, grant: Grant);

    /// Replies come in the order of the client's requests.
    fn reply(
        &mut self,
        client: ClientId,
        tag: T,
        zxid: Zxid,
        result: Result<&Reply<'_>, ErrorCode>,
    );

    /// One of ZooKeeper's watches fired. `zxid` is unknown for one that fires as it is restored.
    fn event(&mut self, client: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str);

    fn page(&mut self, client: ClientId, feed: FeedId, page: &Page<'_>);

    /// Whether so much is waiting to reach `client` that its feeds should pause.
    fn is_backed_up(&self, client: ClientId) -> bool;

    /// The replica has forgotten `client`.
    fn departed(&mut self, client: ClientId, why: Departure);

    /// An embedded client may read the tree by itself until then: its session cannot have expired.
    fn lease(&mut self, client: ClientId, until: Tick);

    /// An embedded client's lease is over until it is attached again. Its watches and feeds are
    /// forgotten, as a lost connection's are, having heard of all up to `seen`.
    fn suspended(&mut self, client: ClientId, seen: Zxid);
}
