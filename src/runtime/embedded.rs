//! The engine's side of the sessions in this process.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::host::{Command, Completion, Errand, Host, Unheeded};
use super::outlets::{Outlets, Replica, Tag};
use crate::model::{Connect, ErrorCode, Request, Tick, Zxid};
use crate::replica::{Channel, Departure, Grant};

use crate::watch::ClientId;

struct Hosted {
    host: Arc<dyn Host>,
    /// The end of its latest lease. While it is suspended, calls wait until then and no longer.
    patient_until: Tick,
    is_suspended: bool,
    is_closing: bool,
    /// Requests that the replica has yet to take.
    backlog: VecDeque<Errand>,
}

impl Hosted {
    fn end(self, code: ErrorCode) {
        self.backlog.into_iter().for_each(|(_, completion)| completion.complete(Err(code)));
        self.host.ended(code);
    }

    fn gives_up_at(&self) -> Tick {
        if self.is_suspended && !self.backlog.is_empty() { self.patient_until } else { Tick::NEVER }
    }
}

#[derive(Default)]
pub(super) struct Embedded {
    sessions: BTreeMap<ClientId, Hosted>,
    /// Those with a backlog.
    waiting: BTreeSet<ClientId>,
}

impl Embedded {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty()
    }

    pub fn host(&self, client: ClientId) -> Option<&dyn Host> {
        self.sessions.get(&client).map(|session| &*session.host)
    }

    pub fn attached(&mut self, client: ClientId, grant: Grant) {
        if let Some(session) = self.sessions.get_mut(&client) {
            session.is_suspended = false;
            let first = session.host.clone().attached(grant);
            first.into_iter().rev().for_each(|errand| session.backlog.push_front(errand));
            self.waiting.insert(client);
        }
    }

    pub fn lease(&mut self, client: ClientId, until: Tick) {
        if let Some(session) = self.sessions.get_mut(&client) {
            session.patient_until = session.patient_until.max(until);
            session.host.lease(until);
        }
    }

    pub fn suspended(&mut self, client: ClientId, seen: Zxid) {
        if let Some(session) = self.sessions.get_mut(&client) {
            session.is_suspended = true;
            session.host.suspended(seen);
            self.waiting.insert(client);
        }
    }

    pub fn departed(&mut self, client: ClientId, why: Departure) {
        if let Some(session) = self.sessions.remove(&client) {
            let was_closed = session.is_closing || why == Departure::Closed;
            session.end(if was_closed { ErrorCode::Closed } else { ErrorCode::SessionExpired });
        }
    }

    pub fn end_all(&mut self, code: ErrorCode, replica: &mut Replica) {
        for (client, session) in std::mem::take(&mut self.sessions) {
            replica.disconnect(client);
            session.end(code);
        }
    }

    pub fn close_all(&mut self) {
        let clients: Vec<_> = self.sessions.keys().copied().collect();
        clients.into_iter().for_each(|client| self.close(client));
    }

    fn close(&mut self, client: ClientId) {
        self.enqueue(client, Request::Close, Box::new(Unheeded));
        self.sessions.entry(client).and_modify(|session| session.is_closing = true);
    }

    fn enqueue(
        &mut self,
        client: ClientId,
        request: Request<'static>,
        completion: Box<dyn Completion>,
    ) {
        match self.sessions.get_mut(&client).filter(|session| !session.is_closing) {
            Some(session) => {
                session.backlog.push_back((request, completion));
                self.waiting.insert(client);
            }
            None => completion.complete(Err(ErrorCode::Closed)),
        }
    }

    pub fn handle(&mut self, client: ClientId, command: Command, replica: &mut Replica) {
        match command {
            Command::Connect { timeout, credentials, host } => {
                let hosted = Hosted {
                    host,
                    patient_until: Tick(0),
                    is_suspended: true,
                    is_closing: false,
                    backlog: VecDeque::new(),
                };
                self.sessions.insert(client, hosted);
                replica.connect(
                    client,
                    Channel::Embedded,
                    Connect { timeout, ..Connect::default() },
                    credentials,
                );
            }
            Command::Submit(request, completion) => self.enqueue(client, request, completion),
            Command::Close => self.close(client),
        }
    }

    pub fn deadline(&self) -> Tick {
        let waiting = self.waiting.iter().filter_map(|client| self.sessions.get(client));
        waiting.map(Hosted::gives_up_at).min().unwrap_or(Tick::NEVER)
    }
}

/// Submits what the replica will take, and fails what has waited too long for a leader.
pub(super) fn submit_backlogs(outlets: &mut Outlets, replica: &mut Replica, now: Tick) {
    for client in std::mem::take(&mut outlets.embedded.waiting) {
        while let Some(session) = outlets.embedded.sessions.get_mut(&client) {
            if session.is_closing && session.is_suspended {
                replica.disconnect(client);
                outlets.embedded.departed(client, Departure::Closed);
                break;
            }
            let (is_accepted, is_overdue) = (replica.accepts(client), session.gives_up_at() <= now);
            match session.backlog.pop_front_if(|_| is_accepted || is_overdue) {
                Some((request, completion)) if is_accepted => {
                    let tag = Tag::Embedded(completion, outlets.connections.timings.turn);
                    replica.submit(client, tag, request, outlets);
                }
                Some((_, completion)) => completion.complete(Err(ErrorCode::NoLeader)),
                None => {
                    outlets.embedded.waiting.extend(session.backlog.front().map(|_| client));
                    break;
                }
            }
        }
    }
}
