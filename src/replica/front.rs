//! This server's clients: attaching their sessions, taking their requests and keeping them alive.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use ahash::HashMap;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::client::{Channel, Client, Stage, Waits};
use super::forward::{self, Author, Intent, Outbox};
use super::probes::Probes;
use super::shared::{Shared, State};
use super::{Departure, Grant, Options, Sink};
use crate::model::{
    Attachment, Body, Connect, Credentials, ErrorCode, Query, Read, Request, SessionId, Tick, Zxid,
};
use crate::watch::ClientId;
use crate::zab::Zab;

/// A client's further requests wait while its unanswered ones, and their replies, weigh this much.
const CLIENT_WEIGHT: usize = 4 << 20;
/// While the server holds this much in unanswered writes, each client gets one request at a time.
const OUTBOX_BYTES: usize = 32 << 20;

pub(super) struct Front<T> {
    pub clients: HashMap<ClientId, Client<T>>,
    /// Every transaction by one of these sessions answers the oldest write of that client.
    pub attached: HashMap<SessionId, ClientId>,
    attaching: BTreeMap<(SessionId, Attachment), ClientId>,
    /// Those of them that the leader has not been told of.
    unsent_attachments: Vec<ClientId>,
    pub outbox: Outbox,
    pub probes: Probes,
    timers: BinaryHeap<Reverse<(Tick, ClientId)>>,
    pub now: Tick,
    /// The last transaction that watchers were told of.
    pub told: Zxid,
    leaderless_since: Option<Tick>,
    /// How long a new connection waits for an election before it is sent elsewhere.
    patience: Duration,
    session_timeouts: (Duration, Duration),
    super_digest: Option<String>,
    random: ChaCha20Rng,
}

impl<T> Front<T> {
    /// Session passwords are as hard to guess as `seed`.
    pub fn new(options: &Options, seed: [u8; 32], now: Tick) -> Self {
        Self {
            clients: HashMap::default(),
            attached: HashMap::default(),
            attaching: BTreeMap::new(),
            unsent_attachments: Vec::new(),
            outbox: Outbox::default(),
            probes: Probes::default(),
            timers: BinaryHeap::new(),
            now,
            told: Zxid::ZERO,
            leaderless_since: Some(now),
            patience: options.zab.tuning.election_timeout * 2,
            session_timeouts: (options.min_session_timeout, options.max_session_timeout),
            super_digest: options.super_digest.clone(),
            random: ChaCha20Rng::from_seed(seed),
        }
    }

    // Attaching.

    pub fn connect(
        &mut self,
        id: ClientId,
        channel: Channel,
        mut connect: Connect,
        credentials: Credentials,
        state: &State,
    ) {
        let (least, most) = self.session_timeouts;

        if connect.session == SessionId::NONE {
            self.random.fill_bytes(&mut connect.password.0);
        }
        let mut client = Client::new(id, channel, connect, credentials);
        client.connect.timeout = connect.timeout.clamp(least, most);
        self.clients.insert(id, client);
        self.begin_attaching(id, state);
    }

    fn begin_attaching(&mut self, id: ClientId, state: &State) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        client.waiting_since = self.now;
        if refusal(&client.connect, state).is_none() {
            // The client may be relying on what another server granted, as a lock's holder is.
            if let Some(record) = state.tree.session(client.connect.session) {
                let kept = record.timeout.min(client.asked_timeout);
                client.connect.timeout = client.connect.timeout.max(kept);
            }
            client.stage = Stage::Attaching;
            client.attachment = Attachment(self.random.next_u64());
            self.attaching.insert((client.connect.session, client.attachment), id);
            self.unsent_attachments.push(id);
        } else {
            // The probe names no session: a stranger must not keep another's alive.
            (client.stage, client.probe) = (Stage::Checking, self.probes.next());
            self.probes.enlist(id, SessionId::NONE);
        }
        self.schedule(id);
    }

    /// `attachment` is now the current one of `session`, which was asked for as `asked`.
    pub fn on_attached(
        &mut self,
        asked: SessionId,
        session: SessionId,
        attachment: Attachment,
        state: &State,
        sink: &mut impl Sink<T>,
    ) {
        let former = self.attached.get(&session).and_then(|id| self.clients.get(id));
        if let Some(id) =
            former.filter(|client| client.attachment != attachment).map(|client| client.id)
        {
            self.dismiss(id, Departure::Moved, state, sink);
        }
        let Some(id) = self.attaching.remove(&(asked, attachment)) else { return };
        let Some(client) = self.clients.get_mut(&id) else { return };
        (client.connect.session, client.confirmed) = (session, client.waiting_since);
        // The client counts its timeout from the grant, and the leader from the request.
        if client.channel == Channel::Network && self.now >= client.fresh_until() {
            return self.begin_attaching(id, state);
        }
        self.attached.insert(session, id);
        (client.stage, client.writes_sent, client.probe) = (Stage::Attached, 0, 0);
        if client.channel == Channel::Embedded {
            sink.lease(id, client.lease_until());
        }
        // Last, since the program may go on as soon as it hears this.
        sink.attached(
            id,
            Grant { session, password: client.connect.password, timeout: client.connect.timeout },
        );
        self.schedule(id);
    }

    pub fn on_ended(
        &mut self,
        session: SessionId,
        why: Departure,
        state: &State,
        sink: &mut impl Sink<T>,
    ) {
        if let Some(&id) = self.attached.get(&session) {
            self.dismiss(id, why, state, sink);
        }
        let attaching =
            self.attaching.range((session, Attachment(0))..=(session, Attachment(u64::MAX)));
        for id in attaching.map(|(_, &id)| id).collect::<Vec<_>>() {
            self.dismiss(id, Departure::Expired, state, sink);
        }
    }

    // Leaving.

    /// Stops serving `id`. An embedded client is only suspended, if its session may live on.
    pub fn dismiss(
        &mut self,
        id: ClientId,
        why: Departure,
        state: &State,
        sink: &mut impl Sink<T>,
    ) {
        let Some(client) = self.clients.get(&id) else { return };
        let is_embedded = client.channel == Channel::Embedded;
        let comes_back = matches!(why, Departure::NoLeader | Departure::StateReplaced)
            && client.stage != Stage::Closing;
        // A session's writes are all applied before its end, so those left never happened.
        let code = match why {
            Departure::Expired | Departure::Closed => ErrorCode::SessionExpired,
            _ => ErrorCode::ConnectionLoss,
        };
        if is_embedded && comes_back {
            sink.suspended(id, self.told);
            state.watches.lock().remove_client(id);
        }
        self.detach(id, |tag| {
            if is_embedded {
                sink.reply(id, tag, state.tree.zxid(), Err(code));
            }
        });
        if is_embedded && comes_back {
            self.begin_attaching(id, state);
        } else {
            self.forget(id, state);
            sink.departed(id, why);
        }
    }

    /// Drops all trace of `id`. Its session lives on until it expires.
    pub fn forget(&mut self, id: ClientId, state: &State) {
        self.detach(id, drop);
        self.clients.remove(&id);
        state.watches.lock().remove_client(id);
        // Without this, connections that come and go while there is no leader would pile up.
        let most = 2 * self.clients.len() + 64;
        if self.probes.gathered() > most || self.unsent_attachments.len() > most {
            self.probes.retain(|client| self.clients.contains_key(&client));
            self.unsent_attachments.retain(|client| self.clients.contains_key(client));
        }
    }

    fn detach(&mut self, id: ClientId, mut abandon: impl FnMut(T)) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        let session = client.connect.session;
        self.attaching.remove(&(session, client.attachment));
        if self.attached.get(&session) == Some(&id) {
            self.attached.remove(&session);
        }
        while let Some(pending) = client.dequeue_if(|_| true) {
            if let Waits::Write(chunk) = pending.waits {
                self.outbox.release(chunk);
            }
            abandon(pending.tag);
        }
    }

    /// The tree has jumped, so nobody knows what became of writes or which changes watches missed.
    pub fn on_state_replaced(&mut self, state: &State, sink: &mut impl Sink<T>) {
        let mut ids: Vec<_> = self.clients.keys().copied().collect();
        ids.sort_unstable();
        for id in ids {
            self.dismiss(id, Departure::StateReplaced, state, sink);
        }
    }

    // Requests.

    #[inline]
    pub fn accepts(&self, id: ClientId) -> bool {
        self.clients.get(&id).is_some_and(|client| {
            let has_room =
                client.queued_weight < CLIENT_WEIGHT && self.outbox.size() < OUTBOX_BYTES;
            client.stage == Stage::Attached && (has_room || client.queue.is_empty())
        })
    }

    #[inline]
    pub fn submit(
        &mut self,
        id: ClientId,
        tag: T,
        request: Request<'_>,
        shared: &Shared,
        sink: &mut impl Sink<T>,
    ) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        let is_sync = matches!(request, Request::Read(Read { query: Query::Sync, .. }));
        let asks_leader =
            is_sync || self.probes.is_done(client.probe) && self.now >= client.report_due();
        if asks_leader {
            client.join_next_probe(&mut self.probes, self.now);
        }
        let probe = if is_sync || self.now >= client.fresh_until() { client.probe } else { 0 };
        match route(client, request, self.super_digest.as_deref()) {
            Route::Leader(intent) => {
                let (session, credentials) = (client.connect.session, client.credentials.view());
                let author = Author {
                    session,
                    attachment: client.attachment,
                    number: client.writes_sent,
                    credentials,
                };
                let (chunk, size) = self.outbox.push(author, &intent);
                client.writes_sent += 1;
                client.enqueue(tag, size, Waits::Write(chunk));
            }
            Route::Here(read) => {
                let state = shared.inspect();
                if client.queue.is_empty() && self.probes.is_done(probe) {
                    client.answer(&state, tag, &read, sink);
                } else {
                    let size = read.path.len() + state.answer_size(&read).max(client.largest_write);
                    client.enqueue(tag, size, Waits::Read { read: read.into_owned(), probe });
                }
            }
        }
        if asks_leader {
            self.schedule(id);
        }
    }

    // The leader.

    /// Whatever the former leader was sent is lost.
    pub fn on_leader_changed(&mut self, has_leader: bool) {
        self.leaderless_since = (!has_leader).then_some(self.now);
        self.unsent_attachments = self.attaching.values().copied().collect();
        self.outbox.send_again();
        self.probes.send_again();
    }

    pub fn has_unsent(&self) -> bool {
        self.probes.gathered() > 0
            || !self.unsent_attachments.is_empty()
            || self.outbox.has_unsent()
    }

    /// Call only while there is a leader.
    pub fn send(&mut self, zab: &mut Zab) {
        if let Some((number, note)) = self.probes.send(self.now) {
            zab.confirm(number, note);
        }
        let mut requests = Vec::new();
        for id in self.unsent_attachments.drain(..) {
            let Some(client) =
                self.clients.get(&id).filter(|client| client.stage == Stage::Attaching)
            else {
                continue;
            };
            let (Connect { session, password, timeout, .. }, attachment) =
                (client.connect, client.attachment);
            let body = match session {
                SessionId::NONE => Body::OpenSession { attachment, timeout, password },
                _ => Body::Attach { session, attachment, timeout },
            };
            forward::encode(Author::default(), &Intent::Body(body), &mut requests);
        }
        if !requests.is_empty() {
            zab.forward(requests.into());
        }
        while let Some(chunk) = self.outbox.next_unsent() {
            zab.forward(chunk);
        }
    }

    pub fn finish_probes(&mut self, state: &State, sink: &mut impl Sink<T>) {
        while let Some(probe) = self.probes.next_done(state.tree.zxid()) {
            for (id, session) in probe.clients {
                let Some(client) = self.clients.get_mut(&id) else { continue };
                match client.stage {
                    Stage::Checking if self.probes.is_done(client.probe) => {
                        match refusal(&client.connect, state) {
                            Some(why) => self.dismiss(id, why, state, sink),
                            None => self.begin_attaching(id, state),
                        }
                    }
                    Stage::Attached | Stage::Closing if session == client.connect.session => {
                        client.confirmed = client.confirmed.max(probe.sent);
                        client.waiting_since = client.confirmed;
                        if client.channel == Channel::Embedded {
                            sink.lease(id, client.lease_until());
                        }
                        client.answer_reads(state, sink, |number| self.probes.is_done(number));
                        self.schedule(id);
                    }
                    _ => {}
                }
            }
        }
    }

    // Timers.

    pub fn deadline(&self) -> Tick {
        self.timers.peek().map_or(Tick::NEVER, |&Reverse((due, _))| due)
    }

    fn due(&self, client: &Client<T>) -> Tick {
        match (client.stage, client.channel) {
            (Stage::Checking | Stage::Attaching, Channel::Embedded) => Tick::NEVER,
            (Stage::Checking | Stage::Attaching, Channel::Network) => match self.leaderless_since {
                Some(since) => since + self.patience,
                None => client.waiting_since + client.connect.timeout,
            },
            _ if !self.probes.is_done(client.probe) => client.gives_up_at(),
            (_, Channel::Embedded) => client.report_due(),
            (_, Channel::Network) => Tick::NEVER,
        }
    }

    fn schedule(&mut self, id: ClientId) {
        let due = self.clients.get(&id).map_or(Tick::NEVER, |client| self.due(client));
        if let Some(client) = self.clients.get_mut(&id).filter(|client| due < client.timer) {
            client.timer = due;
            self.timers.push(Reverse((due, id)));
        }
    }

    pub fn run_timers(&mut self, shared: &Shared, sink: &mut impl Sink<T>) {
        while self.deadline() <= self.now {
            let Some(Reverse((at, id))) = self.timers.pop() else { break };
            let is_due = self.clients.get(&id).is_some_and(|client| self.due(client) <= self.now);
            let Some(client) = self.clients.get_mut(&id).filter(|client| client.timer == at) else {
                continue;
            };
            client.timer = Tick::NEVER;
            let is_attached = matches!(client.stage, Stage::Attached | Stage::Closing);
            if is_due && is_attached && self.probes.is_done(client.probe) {
                client.join_next_probe(&mut self.probes, self.now);
            } else if is_due {
                self.dismiss(id, Departure::NoLeader, &shared.inspect(), sink);
            }
            self.schedule(id);
        }
    }
}

/// Why `connect` cannot be granted, going by this server's tree.
fn refusal(connect: &Connect, state: &State) -> Option<Departure> {
    if state.withdrawn || connect.last_seen > state.tree.zxid() {
        return Some(Departure::AheadOfServer);
    }
    let is_known = state
        .tree
        .session(connect.session)
        .is_some_and(|record| record.password == connect.password);
    (connect.session != SessionId::NONE && !is_known).then_some(Departure::Expired)
}

enum Route<'a> {
    Here(Read<'a>),
    Leader(Intent<'a>),
}

#[inline]
fn route<'a, T>(
    client: &mut Client<T>,
    request: Request<'a>,
    super_digest: Option<&str>,
) -> Route<'a> {
    match request {
        Request::Read(read) => Route::Here(read),
        Request::Write(write) => Route::Leader(Intent::Body(Body::Write(write))),
        Request::Multi(writes) => Route::Leader(Intent::Body(Body::Multi(writes))),
        Request::Reconfig(change) => Route::Leader(Intent::Reconfig(change)),
        Request::Close => {
            client.stage = Stage::Closing;
            Route::Leader(Intent::Body(Body::EndSession(client.connect.session)))
        }
        Request::Expire(session) => Route::Leader(Intent::Body(Body::EndSession(session))),
        Request::Auth { scheme, secret } => {
            let outcome = client.credentials.authenticate(&scheme, &secret, super_digest);
            Route::Here(Read {
                path: "".into(),
                query: outcome.map_or_else(Query::Refused, |()| Query::Ping),
            })
        }
    }
}
