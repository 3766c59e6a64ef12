//! Clients. One on the network behaves as ZooKeeper's Java client does: it pings after a third of
//! its timeout, gives up after two thirds of silence, and restores its watches when it reconnects.

use std::collections::VecDeque;
use std::time::Duration;

use zoolet::model::{Connect, ErrorCode, Query, Read, Request, SessionId, Zxid};
use zoolet::replica::{Channel, Departure, Grant, Reader};
use zoolet::watch::ClientId;

use super::feeds::Feed;
use super::notice::{Answer, Notice, Told};
use super::server::{Crash, Letter};
use super::{Id, MS, NEVER, Sim, Time};
use crate::oracle::{Corruption, Mark, Setting, User, Watcher};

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
    pub user: User,
    pub timeout: Time,
    pub grant: Option<Grant>,
    pub last_seen: Zxid,
    pub connection: Option<Connection>,
    pub watcher: Watcher,
    pub told: Vec<Told>,
    pub departures: Vec<Departure>,
    pub feeds: Vec<Feed>,
    /// Until then its program takes nothing from its feeds.
    pub no_room_until: Time,
    /// Until then its server finds that too much is waiting to reach it.
    pub backed_up_until: Time,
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

    /// Whether it may make requests. An embedded client's wait while it is suspended.
    pub(super) fn is_ready(&self) -> bool {
        let is_embedded = self.channel == Channel::Embedded;
        self.is_attached() || is_embedded && self.connection.is_some() && self.grant.is_some()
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
            user: User::Super,
            feeds: Vec::new(),
            no_room_until: 0,
            backed_up_until: 0,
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
        let letter = Letter::Connect(id, client.channel, connect, client.user);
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
        client.interrupt_feeds(client.last_seen);
        for call in connection.pending {
            client.fail_feed(&self.calls[call].request);
            self.calls[call].answer = Some(Answer::new(Zxid::ZERO, Err(ErrorCode::ConnectionLoss)));
        }
        if client.channel == Channel::Embedded {
            client.forget_session();
            client.last_seen = Zxid::ZERO;
        }
        self.collect_feed_marks(index);
        self.schedule_client(index);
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

    fn note_call(&mut self, index: usize, request: Request<'static>) -> usize {
        let (call, committed_before) = (self.calls.len(), self.ledger.last());
        self.trace(format_args!("client {index} makes call {call}: {request:?}"));
        self.calls.push(Call { request, committed_before, answer: None });
        call
    }

    /// Sends `request` on the client's connection, and gives its place in [`Sim::calls`].
    pub fn call(&mut self, index: usize, request: Request<'static>) -> usize {
        let call = self.note_call(index, request);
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
            && !matches!(read.query, Query::Sync | Query::Feed(_));
        let process = self.servers[connection.server].process.as_ref().filter(|_| may_read)?;
        let state = process.replica.shared().read()?;
        let credentials = client.user.credentials();
        let (session, credentials) = (client.session(), credentials.view());
        let reader = Reader { client: connection.id, session, credentials };
        let result = state.answer(reader, read, &mut |_, _| {});
        self.coverage.reach(Mark::LocalRead);
        Some(Answer::new(state.tree.zxid(), result.as_ref().map_err(|&code| code)))
    }

    pub fn schedule_client(&mut self, index: usize) {
        let client = &mut self.clients[index];
        let timers = client.connection.as_ref().map(|c| c.gives_up_at.min(c.pings_at));
        client.due = client.acts_at.min(timers.unwrap_or(NEVER)).min(client.asks_at());
    }

    pub(super) fn step_client(&mut self, index: usize) {
        match &self.clients[index].connection {
            Some(connection) if connection.gives_up_at <= self.now => self.disconnect(index),
            Some(connection) if connection.pings_at <= self.now => {
                self.call(index, Request::Read(Read { path: "".into(), query: Query::Ping }));
            }
            _ if self.clients[index].asks_at() <= self.now => self.ask_for_feeds(index),
            _ if self.clients[index].acts_at <= self.now => self.act(index),
            _ => {}
        }
        self.schedule_client(index);
    }

    /// A client that has a connection, and what it is judged against.
    pub(super) fn judging(&mut self, index: usize) -> (&mut Client, Setting<'_>, &[Call]) {
        let client = &mut self.clients[index];
        let server = client.connection.as_ref().expect("it heard over one").server;
        let setting = Setting {
            ledger: &self.ledger,
            user: client.user,
            witness: &self.servers[server].witness,
            history_bytes: self.params.history_bytes,
        };
        (client, setting, &self.calls)
    }

    /// Gives a call that must go before all those that are waiting at the server.
    pub(super) fn hear(&mut self, id: ClientId, notice: Notice) -> Option<usize> {
        let index = (id.0 % (1 << CLIENT_BITS)) as usize;
        self.trace(format_args!("client {index} on {:#x} hears {notice:?}", id.0));
        let client = &mut self.clients[index];
        let connection = client.connection.as_mut().filter(|c| c.id == id)?;
        let is_remote = client.channel == Channel::Network;
        if is_remote {
            connection.gives_up_at = self.now + client.timeout * 2 / 3;
            connection.trusts_until = connection.gives_up_at;
        }
        let is_disturbed = matches!(notice, Notice::Suspended(_) | Notice::Departed(_));
        let is_closing = |&call: &usize| self.calls[call].request == Request::Close;
        let is_leaving = connection.pending.iter().any(is_closing) || !connection.is_attached;
        assert!(
            !self.params.is_gentle || !is_disturbed || is_leaving,
            "invisible elections: client {index} heard {notice:?}"
        );
        let mut first = None;
        match notice {
            Notice::Attached(grant) => first = self.take_grant(index, grant),
            Notice::Reply(call, answer) => self.take_answer(index, call, answer),
            Notice::Told(told) => {
                self.coverage.reach(match told {
                    Told { zxid: None, .. } => Mark::RestoredWatchFired,
                    _ => Mark::WatchFired,
                });
                let (client, setting, _) = self.judging(index);
                client.watcher.hear(setting, &told);
                client.told.push(told);
            }
            Notice::Page(feed, page) => self.take_push(index, feed, &page),
            Notice::Lease(until) => connection.trusts_until = until.0 * MS,
            Notice::Suspended(seen) => {
                connection.trusts_until = 0;
                if std::mem::take(&mut connection.is_attached) {
                    let (client, setting, _) = self.judging(index);
                    client.watcher.suspend(setting, seen);
                    client.note_seen(setting, seen);
                    client.interrupt_feeds(seen);
                }
            }
            Notice::Departed(why) => self.take_departure(index, why),
        }
        self.collect_feed_marks(index);
        self.schedule_client(index);
        first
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

    fn take_grant(&mut self, index: usize, grant: Grant) -> Option<usize> {
        let client = &mut self.clients[index];
        let former = client.grant.replace(grant).map(|former| former.session);
        assert!(
            former.is_none_or(|former| former == grant.session),
            "invariant 12: client {index} was silently given another session"
        );
        let connection = client.connection.as_mut().expect("it heard over one");
        connection.is_attached = true;
        if former.is_some() {
            self.coverage.reach(Mark::SessionResumed);
        }
        let restore = |held| {
            Request::Read(Read { path: "".into(), query: Query::SetWatches(Box::new(held)) })
        };
        if client.channel == Channel::Network {
            connection.pings_at = self.now + client.timeout / 3;
            let held = client.watcher.begin_restoring(client.last_seen)?;
            self.call(index, restore(held));
            return None;
        }
        let request = restore(client.watcher.begin_restoring(client.watcher.suspended_at)?);
        // It may have been suspended again before the last such request was taken.
        if connection.pending.front().is_some_and(|&call| self.calls[call].request == request) {
            return None;
        }
        connection.pending.push_front(self.calls.len());
        self.coverage.reach(Mark::EmbeddedWatchesRestored);
        Some(self.note_call(index, request))
    }

    fn take_answer(&mut self, index: usize, number: usize, answer: Answer) {
        let (client, setting, calls) = self.judging(index);
        let (session, call, ledger) = (client.session(), &calls[number], setting.ledger);
        let connection = client.connection.as_mut().expect("it heard over one");
        let corruption = setting.witness.corruption.as_ref();
        let oldest = connection.pending.pop_front();
        assert_eq!(oldest, Some(number), "invariant 12: client {index} got a reply out of order");
        match answer.result {
            Err(ErrorCode::ConnectionLoss) => client.fail_feed(&call.request),
            Err(ErrorCode::SessionExpired) => {
                ledger.check_undone(session, &call.request);
                client.fail_feed(&call.request);
            }
            _ => {
                let (seen, zxid) = (client.last_seen, answer.zxid);
                assert!(zxid >= seen, "invariant 12: client {index} saw {seen}, and then {zxid}");
                ledger.check_answer(
                    (session, client.user),
                    seen,
                    call,
                    &answer,
                    corruption.and_then(Corruption::znode),
                );
                client.watcher.take_answer(setting, &call.request, &answer);
                client.last_seen = zxid;
                connection.is_attached &= call.request != Request::Close;
                client.answer_feed(setting, &call.request, &answer);
                client.note_seen(setting, zxid);
            }
        }
        if client.watcher.has_hidden_any() {
            self.coverage.reach(Mark::EventHidden);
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
