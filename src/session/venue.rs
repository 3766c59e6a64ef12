//! What carries a session, and what it shares with the others that are carried there.

use std::sync::Arc;

use super::call::Timers;
use super::callback::Roster;
use super::dispatch::Dispatcher;
use crate::model::{Error, ErrorCode, Result, Write};
use crate::runtime::{self, Clock, Command, remote};
use crate::watch::ClientId;

/// A request's header and the end of a multi; the head of each of its parts.
const FRAMING_BYTES: usize = 17;
const PART_BYTES: usize = 9;

pub(crate) enum Link {
    Local { engine: Arc<runtime::Handle>, max_request_bytes: usize, super_digest: Option<String> },
    Remote(remote::Handle),
}

pub(crate) struct Venue {
    pub link: Link,
    pub clock: Clock,
    pub timers: Timers,
    /// Its own, which closes with it.
    pub dispatcher: Dispatcher,
    pub roster: Arc<Roster>,
}

impl Venue {
    pub fn new(link: Link) -> Arc<Self> {
        let (clock, runtime) = match &link {
            Link::Local { engine, .. } => (engine.clock, engine.runtime()),
            Link::Remote(remote) => (remote.clock, &remote.runtime),
        };
        let (timers, dispatcher) = (Timers(runtime.clone()), Dispatcher::new());
        Arc::new(Self { link, clock, timers, dispatcher, roster: Arc::default() })
    }

    #[inline]
    pub(super) fn engine(&self) -> Option<&runtime::Handle> {
        if let Link::Local { engine, .. } = &self.link { Some(engine) } else { None }
    }

    pub(super) fn send(&self, client: ClientId, command: Command) {
        match &self.link {
            Link::Local { engine, .. } => engine.send(client, command),
            Link::Remote(remote) => remote.send(command),
        }
    }

    pub(super) fn max_request_bytes(&self) -> usize {
        match &self.link {
            Link::Local { max_request_bytes, .. } => *max_request_bytes,
            Link::Remote(remote) => remote.max_request_bytes(),
        }
    }

    pub(super) fn check_size(&self, size: usize) -> Result<()> {
        let limit = self.max_request_bytes();
        if size > limit {
            let message =
                format!("the request is {size} bytes, but the limit is {limit} (jute.maxbuffer)");
            return Err(Error::new(ErrorCode::BadArguments, message));
        }
        Ok(())
    }

    pub(super) fn chroot_bytes(&self) -> usize {
        if let Link::Remote(remote) = &self.link { remote.chroot_bytes } else { 0 }
    }

    /// The most that a request for `writes` takes on the wire.
    pub(super) fn request_bytes(&self, writes: &[Write<'_>]) -> usize {
        let chroot = self.chroot_bytes();
        FRAMING_BYTES + writes.iter().map(|write| PART_BYTES + chroot + write.size()).sum::<usize>()
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.engine()?.failure()
    }

    /// Call once its thread has ended. No callback of its sessions runs afterwards.
    pub fn end_callbacks(&self) {
        self.roster.dismiss(None);
        self.dispatcher.close();
    }
}
