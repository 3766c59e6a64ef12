//! Clients. One on the network behaves as ZooKeeper's Java client does: it pings after a third of
//! its timeout, gives up after two thirds of silence, and restores its watches when it reconnects.

use std::collections::VecDeque;
use std::time::Duration;

use zoolet::model::{Connect, Credentials, ErrorCode, Query, Read, Request, SessionId, Zxid};
use zoolet::replica::{Channel, Departure, Grant, Reader};
use zoolet::watch::ClientId;

use super::notice::{Answer, Notice, Told};
use super::server::{Crash, Letter};
use super::{Id, MS, NEVER, Sim, Time};
use crate::oracle::{Corruption, Mark, Watcher};

/// The low bits of a connection's id say whose it is.
const CLIENT_BITS: u32 = 20;

pub struct Call {
    pub request: Request<'static>,
    /// All that was committed, anywhere, when it was made.
    pub committed_before: Zxid,
    /// `ConnectionLoss` also if the client dropped its connection first.
    pub answer: Option<Answer>,
}

pub struct Client {
    pub channel: Channel,
    pub timeout: Time,
    pub grant: Option<Grant>,
    pub last_seen: Zxid,
    pub connection: Option<Connection>,
    pub watcher: Watcher,
    pub told: Vec<Told>,
    pub departures: Vec<Departure>,
    /// How often its feeds were reset.
    pub resets: usize,
    /// When it next makes requests of its own accord. Never, for a script's.
    pub acts_at: Time,
    pub due: Time,
    connections: u64,
}

pub struct Connection {
    pub id: ClientId,
    pub server: Id,
    pub is_attached: bool,
    /// Until then the client takes its session to be alive.
    pub trusts_until: Time,
    pub pending: VecDeque<usize>,
    gives_up_at: Time,
    pings_at: Time,
    /// Of the latest letter to the server, which the next must not overtake.
    arrival: Time,
}

impl Client {
    pub fn session(&self) -> SessionId {
        self.grant.map_or(SessionId::NONE, |grant| grant.session)
    }

    pub fn is_attached(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.is_attached)
    }

    /// Its next connection opens a new session.
    pub fn forget_session(&mut self) {
        (self.grant, self.watcher) = (None, Watcher::default());
    }
}

impl Sim {
    pub fn add_client(&mut self, channel: Channel, timeout: Time) -> usize {
        self.clients.push(Client {
            channel,
            timeout,
            grant: None,
            last_seen: Zxid::ZERO,
            connection: None,
            watcher: Watcher::default(),
            told: Vec::new(),
            departures: Vec::new(),
            resets: 0,
            acts_at: NEVER,
            due: NEVER,
            connections: 0,
        });
        self.clients.len() - 1
    }

    /// Drops the connection that it has, without a word to that server, and asks for another.
    pub fn connect(&mut self, index: usize, server: Id) {
        self.abandon(index);
        if self.servers[server].process.is_none() {
            return;
        }
        let client = &mut self.clients[index];
        client.connections += 1;
        let id = ClientId(client.connections << CLIENT_BITS | index as u64);
        let is_embedded = client.channel == Channel::Embedded;
        client.connection = Some(Connection {
            id,
            server,
            is_attached: false,
            trusts_until: 0,
            pending: VecDeque::new(),
            gives_up_at: if is_embedded { NEVER } else { self.now + client.timeout },
            pings_at: NEVER,
            arrival: 0,
        });
        let connect = Connect {
            session: client.session(),
            password: client.grant.map(|grant| grant.password).unwrap_or_default(),
            timeout: Duration::from_micros(client.timeout),
            last_seen: client.last_seen,
        };
        let letter = Letter::Connect(id, client.channel, connect);
        self.trace(format_args!("client {index} connects to {server}: {connect:?}"));
        self.post_from(index, letter);
    }

    /// Closes its connection, but not its session.
    pub fn disconnect(&mut self, index: usize) {
        if let Some(connection) = &self.clients[index].connection {
            self.post_from(index, Letter::Disconnect(connection.id));
        }
        self.abandon(index);
    }

    fn abandon(&mut self, index: usize) {
        let client = &mut self.clients[index];
        let Some(connection) = client.connection.take() else { return };
        for call in connection.pending {
            self.calls[call].answer = Some(Answer::new(Zxid::ZERO, Err(ErrorCode::ConnectionLoss)));
        }
        if client.channel == Channel::Embedded {
            client.forget_session();
            client.last_seen = Zxid::ZERO;
        }
    }

    pub(super) fn drop_clients_of(&mut self, server: Id, how: Crash) {
        for index in 0..self.clients.len() {
            let client = &self.clients[index];
            let notices = how == Crash::Kill || client.channel == Channel::Embedded;
            if notices && client.connection.as_ref().is_some_and(|c| c.server == server) {
                self.abandon(index);
            }
        }
    }

    fn post_from(&mut self, index: usize, letter: Letter) {
        let is_remote = self.clients[index].channel == Channel::Network;
        let arrival = self.now + if is_remote { self.delay(self.params.network_delay) } else { 0 };
        let connection = self.clients[index].connection.as_mut().expect("a connection");
        connection.arrival = connection.arrival.max(arrival);
        self.servers[connection.server].post(connection.arrival, letter);
        self.schedule_client(index);
    }

    /// Sends `request` on the client's connection, and gives its place in [`Sim::calls`].
    pub fn call(&mut self, index: usize, request: Request<'static>) -> usize {
        let (call, committed_before) = (self.calls.len(), self.ledger.last());
        self.trace(format_args!("client {index} makes call {call}: {request:?}"));
        self.calls.push(Call { request, committed_before, answer: None });
        let local = self.read_locally(index, call);
        let client = &mut self.clients[index];
        let connection = client.connection.as_mut().expect("the client has a connection");
        connection.pending.push_back(call);
        let id = connection.id;
        if client.channel == Channel::Network {
            connection.pings_at = self.now + client.timeout / 3;
        }
        match local {
            Some(answer) => self.take_answer(index, call, answer),
            None => self.post_from(index, Letter::Request(id, call)),
        }
        call
    }

    /// As `session::local` does, on the caller's thread.
    fn read_locally(&mut self, index: usize, call: usize) -> Option<Answer> {
        let client = &self.clients[index];
        let connection = client.connection.as_ref()?;
        let Request::Read(read) = &self.calls[call].request else { return None };
        let may_read = client.channel == Channel::Embedded
            && connection.pending.is_empty()
            && self.now < connection.trusts_until
            && read.query != Query::Sync;
        let process = self.servers[connection.server].process.as_ref().filter(|_| may_read)?;
        let state = process.replica.shared().read()?;
        let credentials = Credentials::of_super_user();
        let (session, credentials) = (client.session(), credentials.view());
        let reader = Reader { client: connection.id, session, credentials };
        let result = state.answer(reader, read, &mut |_, _| {});
        self.coverage.reach(Mark::LocalRead);
        Some(Answer::new(state.tree.zxid(), result.as_ref().map_err(|&code| code)))
    }

    pub fn schedule_client(&mut self, index: usize) {
        let client = &mut self.clients[index];
        let timers = client.connection.as_ref().map(|c| c.gives_up_at.min(c.pings_at));
        client.due = client.acts_at.min(timers.unwrap_or(NEVER));
    }

    pub(super) fn step_client(&mut self, index: usize) {
        match &self.clients[index].connection {
            Some(connection) if connection.gives_up_at <= self.now => self.disconnect(index),
            Some(connection) if connection.pings_at <= self.now => {
                self.call(index, Request::Read(Read { path: "".into(), query: Query::Ping }));
            }
            _ if self.clients[index].acts_at <= self.now => self.act(index),
            _ => {}
        }
        self.schedule_client(index);
    }

    /// `applied` is where the server's tree stood at the end of the turn.
    pub(super) fn hear(&mut self, id: ClientId, notice: Notice, applied: Zxid) {
        let index = (id.0 % (1 << CLIENT_BITS)) as usize;
        self.trace(format_args!("client {index} on {:#x} hears {notice:?}", id.0));
        let client = &mut self.clients[index];
        let Some(connection) = client.connection.as_mut().filter(|c| c.id == id) else { return };
        let is_remote = client.channel == Channel::Network;
        if is_remote {
            connection.gives_up_at = self.now + client.timeout * 2 / 3;
            connection.trusts_until = connection.gives_up_at;
        }
        let is_disturbed = matches!(notice, Notice::Lease(until) if until.0 == 0)
            || matches!(notice, Notice::Departed(_));
        let is_closing = |&call: &usize| self.calls[call].request == Request::Close;
        let is_leaving = connection.pending.iter().any(is_closing) || !connection.is_attached;
        assert!(
            !self.params.is_gentle || !is_disturbed || is_leaving,
            "invisible elections: client {index} heard {notice:?}"
        );
        match notice {
            Notice::Attached(grant) => self.take_grant(index, grant),
            Notice::Reply(call, answer) => self.take_answer(index, call, answer),
            Notice::Told(told) => {
                self.coverage.reach(match told {
                    Told { zxid: None, .. } => Mark::RestoredWatchFired,
                    _ => Mark::WatchFired,
                });
                client.watcher.hear(&self.ledger, &told);
                client.told.push(told);
            }
            Notice::Lease(until) => {
                (connection.trusts_until, connection.is_attached) = (until.0 * MS, until.0 > 0);
            }
            Notice::Departed(why) => self.take_departure(index, why),
        }
        self.schedule_client(index);
    }

    /// No session may have expired while its client still takes it to be alive.
    pub fn inspect_trust(&self) {
        for (index, client) in self.clients.iter().enumerate() {
            let until = client.connection.as_ref().map_or(0, |c| c.trusts_until);
            assert!(
                until <= self.now || !self.ledger.has_expired(client.session()),
                "leases: the session of client {index} ({:?}) has expired, but it trusts it for \
                 {} ms more",
                client.channel,
                (until - self.now) / MS
            );
        }
    }

    fn take_grant(&mut self, index: usize, grant: Grant) {
        let client = &mut self.clients[index];
        let former = client.grant.replace(grant).map(|former| former.session);
        assert!(
            former.is_none_or(|former| former == grant.session),
            "invariant 12: client {index} was silently given another session"
        );
        let connection = client.connection.as_mut().expect("it heard over one");
        connection.is_attached = true;
        if client.channel == Channel::Network {
            connection.pings_at = self.now + client.timeout / 3;
            if let Some(held) = client.watcher.begin_restoring(client.last_seen) {
                let query = Query::SetWatches(Box::new(held));
                self.call(index, Request::Read(Read { path: "".into(), query }));
            }
        }
        if former.is_some() {
            self.coverage.reach(Mark::SessionResumed);
        }
    }

    fn take_answer(&mut self, index: usize, number: usize, answer: Answer) {
        let (client, call) = (&mut self.clients[index], &self.calls[number]);
        let session = client.session();
        let connection = client.connection.as_mut().expect("it heard over one");
        let corruption = self.servers[connection.server].witness.corruption.as_ref();
        let oldest = connection.pending.pop_front();
        assert_eq!(oldest, Some(number), "invariant 12: client {index} got a reply out of order");
        match answer.result {
            Err(ErrorCode::ConnectionLoss) => {}
            Err(ErrorCode::SessionExpired) => self.ledger.check_undone(session, &call.request),
            _ => {
                let (seen, zxid) = (client.last_seen, answer.zxid);
                assert!(zxid >= seen, "invariant 12: client {index} saw {seen}, and then {zxid}");
                self.ledger.check_answer(
                    session,
                    seen,
                    call,
                    &answer,
                    corruption.and_then(Corruption::znode),
                );
                client.watcher.take_answer(&self.ledger, &call.request, &answer);
                client.last_seen = zxid;
                connection.is_attached &= call.request != Request::Close;
            }
        }
        self.calls[number].answer = Some(answer);
    }

    fn take_departure(&mut self, index: usize, why: Departure) {
        let client = &mut self.clients[index];
        client.departures.push(why);
        self.coverage.reach(match why {
            Departure::Closed => Mark::SessionClosed,
            Departure::Expired => Mark::SessionExpired,
            Departure::Moved => Mark::SessionMoved,
            Departure::StateReplaced => Mark::ClientLostToSnapshot,
            Departure::NoLeader | Departure::AheadOfServer => Mark::ClientLostToSilence,
        });
        assert!(why != Departure::AheadOfServer, "invariant 9: what client {index} saw is gone");
        if let Departure::Closed | Departure::Expired = why {
            let is_over = self.ledger.tree().session(client.session()).is_none();
            let server =
                &self.servers[client.connection.as_ref().expect("it heard over one").server];
            let is_excused =
                server.witness.corruption == Some(Corruption::Session(client.session()));
            assert!(
                is_over || is_excused,
                "invariant 12: client {index} was told that its live session is over"
            );
            client.forget_session();
        }
        self.abandon(index);
    }
}
