//! Routes what the replica has to say to the connection or the embedded session it is meant for.

use super::connections::Connections;
use super::embedded::{Completion, Embedded};
use crate::model::{ErrorCode, EventKind, FeedId, Reply, Tick, Zxid};
use crate::replica::{Departure, Grant, Sink};
use crate::tree::Effect;
use crate::watch::ClientId;
use crate::wire;

pub(super) type Replica = crate::replica::Replica<Tag>;

/// What it takes to answer a request.
pub(super) enum Tag {
    Network { tag: wire::Tag, received: Tick },
    Embedded(Box<dyn Completion>),
}

pub(super) struct Outlets {
    pub connections: Connections,
    pub embedded: Embedded,
}

impl Sink<Tag> for Outlets {
    fn attached(&mut self, client: ClientId, grant: Grant) {
        self.connections.attached(client, grant);
        self.embedded.host(client).inspect(|host| host.attached(grant));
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
            Tag::Embedded(completion) => completion.complete(result),
        }
    }

    fn event(&mut self, client: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        self.connections.event(client, zxid, kind, path);
    }

    fn change(&mut self, client: ClientId, feed: FeedId, zxid: Zxid, effect: &Effect<'_>) {
        self.embedded.host(client).inspect(|host| host.change(feed, zxid, effect));
    }

    fn departed(&mut self, client: ClientId, why: Departure) {
        self.connections.departed(client, why);
        self.embedded.departed(client, why);
    }

    fn lease(&mut self, client: ClientId, until: Tick) {
        self.embedded.lease(client, until);
    }

    fn feeds_interrupted(&mut self, client: ClientId) {
        self.embedded.host(client).inspect(|host| host.feeds_interrupted());
    }
}
