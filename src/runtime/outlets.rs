//! Routes what the replica has to say to the connection or the embedded session it is meant for.

use super::connections::Connections;
use super::embedded::Embedded;
use super::host::Completion;
use super::timings::{Kind, Moment};
use crate::model::{ErrorCode, EventKind, FeedId, Page, Reply, Tick, Zxid};
use crate::replica::{Departure, Grant, Sink};

use crate::watch::ClientId;
use crate::wire;

pub(super) type Replica = crate::replica::Replica<Tag>;

/// What it takes to answer a request.
pub(super) enum Tag {
    Network { tag: wire::Tag, received: Moment },
    Embedded(Box<dyn Completion>, Moment),
}

pub(super) struct Outlets {
    pub connections: Connections,
    pub embedded: Embedded,
}

impl Sink<Tag> for Outlets {
    fn attached(&mut self, client: ClientId, grant: Grant) {
        self.connections.attached(client, grant);
        self.embedded.attached(client, grant);
    }

    #[inline]
    fn reply(
        &mut self,
        client: ClientId,
        tag: Tag,
        zxid: Zxid,
        result: Result<&Reply<'_>, ErrorCode>,
    ) {
        match tag {
            Tag::Network { tag, received } => {
                self.connections.reply(client, &tag, received, zxid, result)
            }
            Tag::Embedded(completion, received) => {
                self.connections.timings.note(Kind::Local, received);
                completion.complete(result)
            }
        }
    }

    fn event(&mut self, client: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        match self.embedded.host(client) {
            Some(host) => host.event(zxid, kind, path),
            None => self.connections.event(client, zxid, kind, path),
        }
    }

    fn page(&mut self, client: ClientId, feed: FeedId, page: &Page<'_>) {
        match self.embedded.host(client) {
            Some(host) => host.page(feed, page),
            None => self.connections.page(client, feed, page),
        }
    }

    fn is_backed_up(&self, client: ClientId) -> bool {
        self.connections.is_backed_up(client)
    }

    fn departed(&mut self, client: ClientId, why: Departure) {
        self.connections.departed(client, why);
        self.embedded.departed(client, why);
    }

    fn lease(&mut self, client: ClientId, until: Tick) {
        self.embedded.lease(client, until);
    }

    fn suspended(&mut self, client: ClientId, seen: Zxid) {
        self.embedded.suspended(client, seen);
    }
}
