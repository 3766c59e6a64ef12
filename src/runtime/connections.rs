//! The client port's connections: their buffers, their limits and their way out.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ahash::HashMap;
use rustls::pki_types::CertificateDer;

use super::Clock;
use super::counters::{Activity, Counters};
use super::gate::Sasl;
use super::outlets::Replica;
use super::socket::Socket;
use super::timings::{Kind, Moment, Timings};
use crate::model::{Credentials, ErrorCode, EventKind, FeedId, Page, Reply, Tick, Zxid};
use crate::replica::{Departure, Grant};
use crate::watch::ClientId;
use crate::wire;

/// How long a connection may take to say what it wants, or to take its last words.
const GRACE: Duration = Duration::from_secs(10);
/// A client with this much unsent gets no further request read.
const PAUSE_OUTPUT_BYTES: usize = 1 << 20;
/// One with this much has its feeds paused; they catch up from the history.
const BACKED_UP_BYTES: usize = 4 << 20;
/// One with this much is dropped. Only events can pile up so far.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 256 << 10;
const POOLED_BUFFERS: usize = 32;
const POOLED_BUFFER_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Awaiting a connect request or a status word.
    Opening,
    /// The fields are for the reply to its connect request.
    InSession { read_only: Option<bool>, extended: Option<usize> },
    /// Sending what is left, and discarding input: closing on unread input would reset the
    /// connection, and the client could lose its last reply.
    Draining,
    /// Everything is sent. Waiting for the client to hang up.
    Drained,
}

pub(super) struct Connection {
    socket: Socket,
    pub address: SocketAddr,
    pub stage: Stage,
    /// The identities of a client that is served in read-only mode. The replica holds the others'.
    pub guest: Option<Credentials>,
    pub sasl: Sasl,
    pub counters: Counters,
    /// From when it has a session.
    pub activity: Option<Activity>,
    input: Vec<u8>,
    output: Vec<u8>,
    /// How much of `output` has been sent.
    sent: usize,
    is_listed_for_flush: bool,
    is_paused: bool,
    gives_up_at: Tick,
}

/// Idle connections hold no buffers; busy ones share a few that stay in the cache.
#[derive(Default)]
struct Pool(Vec<Vec<u8>>);

impl Pool {
    fn take(&mut self) -> Vec<u8> {
        self.0.pop().unwrap_or_default()
    }

    fn give(&mut self, mut buffer: Vec<u8>) {
        if self.0.len() < POOLED_BUFFERS && (1..=POOLED_BUFFER_BYTES).contains(&buffer.capacity()) {
            buffer.clear();
            self.0.push(buffer);
        }
    }
}

#[derive(Default)]
pub(super) struct Connections {
    pub now: Tick,
    pub counters: Counters,
    pub timings: Timings,
    all: HashMap<ClientId, Connection>,
    per_address: HashMap<IpAddr, usize>,
    to_flush: Vec<ClientId>,
    /// Those whose next request must wait, to be tried again in each turn.
    paused: Vec<ClientId>,
    graces: VecDeque<(Tick, ClientId)>,
    inputs: Pool,
    outputs: Pool,
}

impl Connections {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn count_from(&self, address: IpAddr) -> usize {
        self.per_address.get(&address).copied().unwrap_or(0)
    }

    /// Those that are not closing, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (ClientId, &Connection)> {
        self.all.iter().filter(|(_, it)| it.is_open()).map(|(&id, connection)| (id, connection))
    }

    pub fn count_received(&mut self, id: ClientId, frames: u64) {
        self.counters.received += frames;
        self.all.entry(id).and_modify(|connection| connection.counters.received += frames);
    }

    pub fn settle_timings(&mut self, clock: Clock) {
        self.timings.settle(|| clock.moment(), &mut self.counters.latency);
    }

    pub fn reset_counters(&mut self) {
        self.all.values_mut().for_each(|connection| connection.counters = Counters::default());
    }

    pub fn get(&self, id: ClientId) -> Option<&Connection> {
        self.all.get(&id)
    }

    pub fn get_mut(&mut self, id: ClientId) -> Option<&mut Connection> {
        self.all.get_mut(&id)
    }

    pub fn add(&mut self, id: ClientId, socket: Socket, address: SocketAddr) {
        let (input, output, gives_up_at) = (Vec::new(), Vec::new(), self.now + GRACE);
        let stage = Stage::Opening;
        let connection = Connection {
            socket,
            address,
            stage,
            guest: None,
            sasl: Sasl::default(),
            counters: Counters::default(),
            activity: None,
            input,
            output,
            sent: 0,
            is_listed_for_flush: false,
            is_paused: false,
            gives_up_at,
        };
        self.all.insert(id, connection);
        *self.per_address.entry(address.ip()).or_default() += 1;
        self.graces.push_back((gives_up_at, id));
    }

    pub fn remove(&mut self, id: ClientId, replica: &mut Replica) {
        let Some(connection) = self.all.remove(&id) else { return };
        replica.disconnect(id);
        let address = connection.address.ip();
        match self.count_from(address) {
            1 => self.per_address.remove(&address),
            count => self.per_address.insert(address, count - 1),
        };
    }

    /// Sends what it has been told so far, then closes.
    pub fn drain(&mut self, id: ClientId) {
        self.writable(id);
        if let Some(connection) = self.all.get_mut(&id).filter(|connection| connection.is_open()) {
            (connection.stage, connection.gives_up_at) = (Stage::Draining, self.now + GRACE);
            self.graces.push_back((connection.gives_up_at, id));
            connection.socket.wake();
        }
    }

    pub fn deadline(&self) -> Tick {
        self.graces.front().map_or(Tick::NEVER, |&(due, _)| due)
    }

    pub fn drop_overdue(&mut self, replica: &mut Replica) {
        while let Some((due, id)) = self.graces.pop_front_if(|(due, _)| *due <= self.now) {
            let is_overdue = |connection: &Connection| {
                connection.gives_up_at == due
                    && !matches!(connection.stage, Stage::InSession { .. })
            };
            if self.all.get(&id).is_some_and(is_overdue) {
                self.remove(id, replica);
            }
        }
    }

    // Input.

    /// Lends out what has arrived, after one more read unless requests are already waiting.
    pub fn take_input(&mut self, id: ClientId) -> io::Result<Vec<u8>> {
        let connection = self.all.get_mut(&id).ok_or(io::ErrorKind::NotConnected)?;
        let mut input = std::mem::take(&mut connection.input);
        if connection.is_paused && connection.is_open() {
            return Ok(input);
        }
        if input.capacity() < READ_BYTES {
            let rest = std::mem::replace(&mut input, self.inputs.take());
            input.reserve(READ_BYTES);
            input.extend(rest);
        }
        input.reserve(READ_BYTES / 4);
        match connection.socket.read(&mut input) {
            Ok(_) => Ok(input),
            Err(error) => {
                self.inputs.give(input);
                Err(error)
            }
        }
    }

    /// Takes back the input, of which `used` bytes were dealt with.
    pub fn return_input(&mut self, id: ClientId, mut input: Vec<u8>, used: usize, must_wait: bool) {
        let Some(connection) = self.all.get_mut(&id) else { return };
        let rest = if connection.is_open() { &input[used..] } else { &[] };
        if rest.len() < READ_BYTES / 8 && (used > 0 || input.capacity() >= READ_BYTES) {
            connection.input = rest.to_vec();
            self.inputs.give(input);
        } else {
            input.drain(..input.len() - rest.len());
            connection.input = input;
        }
        match (std::mem::replace(&mut connection.is_paused, must_wait), must_wait) {
            (false, true) => self.paused.push(id),
            // Its socket was left unread, so it will not announce itself.
            (true, false) => connection.socket.wake(),
            _ => {}
        }
    }

    /// Whether its next request may be taken now.
    #[inline]
    pub fn has_room(&self, id: ClientId, replica: &Replica) -> bool {
        self.all.get(&id).is_some_and(|connection| {
            let is_keeping_up = connection.is_open() && connection.unsent() < PAUSE_OUTPUT_BYTES;
            is_keeping_up && (connection.guest.is_some() || replica.accepts(id))
        })
    }

    /// Gives a turn to each paused connection that has room again.
    pub fn resume(&mut self, replica: &Replica) {
        let mut paused = std::mem::take(&mut self.paused);
        paused.retain(|&id| {
            let Some(connection) = self.all.get(&id).filter(|connection| connection.is_paused)
            else {
                return false;
            };
            if self.has_room(id, replica) {
                connection.socket.wake();
            }
            true
        });
        self.paused = paused;
    }

    // Output.

    /// The buffer to append one frame to, unless the connection is closing or hopelessly behind.
    #[inline]
    pub fn output(&mut self, id: ClientId) -> Option<&mut Vec<u8>> {
        let (connection, totals) = self.writable(id)?;
        connection.counters.sent += 1;
        totals.sent += 1;
        Some(&mut connection.output)
    }

    /// As [`Connections::output`], for the reply to a request that came at `received`.
    #[inline]
    fn reply_output(
        &mut self,
        id: ClientId,
        tag: &wire::Tag,
        received: Moment,
        zxid: Zxid,
    ) -> Option<&mut Vec<u8>> {
        let (now, millis) = (self.now, self.timings.note(Kind::of(tag.opcode), received));
        let (connection, totals) = self.writable(id)?;
        totals.sent += 1;
        connection.counters.sent += 1;
        connection.counters.latency.add(millis);
        if let Some(activity) = &mut connection.activity {
            (activity.last_opcode, activity.last_zxid) = (Some(tag.opcode), zxid);
            activity.last_reply = now;
            if tag.xid >= 0 {
                activity.last_xid = tag.xid;
            }
        }
        Some(&mut connection.output)
    }

    /// A connection that is ready for more output, and the server's counters.
    #[inline]
    fn writable(&mut self, id: ClientId) -> Option<(&mut Connection, &mut Counters)> {
        let connection = self.all.get_mut(&id).filter(|connection| connection.is_open())?;
        if !std::mem::replace(&mut connection.is_listed_for_flush, true) {
            self.to_flush.push(id);
        }
        if connection.output.capacity() == 0 {
            connection.output = self.outputs.take();
        }
        if connection.unsent() > MAX_OUTPUT_BYTES {
            let address = connection.address;
            tracing::warn!(
                "dropping client {address}: it has left {MAX_OUTPUT_BYTES} bytes unread"
            );
            (connection.output, connection.sent, connection.stage) =
                (Vec::new(), 0, Stage::Draining);
            connection.gives_up_at = self.now + GRACE;
            self.graces.push_back((connection.gives_up_at, id));
            return None;
        }
        Some((connection, &mut self.counters))
    }

    pub fn attached(&mut self, id: ClientId, grant: Grant) {
        self.answer_connect(id, Some(grant));
    }

    pub fn departed(&mut self, id: ClientId, why: Departure) {
        let Some(connection) = self.all.get(&id) else { return };
        tracing::debug!("closing the connection of client {}: {why}", connection.address);
        if why == Departure::Expired {
            self.answer_connect(id, None);
        }
        self.drain(id);
    }

    /// Only once: a session that expires later is just disconnected, as in ZooKeeper.
    fn answer_connect(&mut self, id: ClientId, grant: Option<Grant>) {
        let Some(connection) =
            self.all.get_mut(&id).filter(|connection| connection.gives_up_at != Tick::NEVER)
        else {
            return;
        };
        let Stage::InSession { read_only, extended } = connection.stage else { return };
        connection.gives_up_at = Tick::NEVER;
        connection.activity = grant.map(|it| Activity::new(it.session, it.timeout, self.now));
        let read_only = read_only.map(|_| connection.guest.is_some());
        if let Some(out) = self.output(id) {
            let granted = grant.map(|grant| (grant.session, grant.password, grant.timeout));
            wire::encode_connect_reply(out, &wire::ConnectReply { granted, read_only, extended });
        }
    }

    #[inline]
    pub fn reply(
        &mut self,
        id: ClientId,
        tag: &wire::Tag,
        received: Moment,
        zxid: Zxid,
        result: Result<&Reply<'_>, ErrorCode>,
    ) {
        let Some(out) = self.reply_output(id, tag, received, zxid) else { return };
        wire::encode_reply(out, tag, zxid, result);
        if tag.closes_connection(result) {
            self.drain(id);
        }
    }

    pub fn event(&mut self, id: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        if let Some(out) = self.output(id) {
            wire::encode_event(out, zxid, kind, path);
        }
    }

    pub fn page(&mut self, id: ClientId, feed: FeedId, page: &Page<'_>) {
        if let Some(out) = self.output(id) {
            wire::encode_push(out, feed, page);
        }
    }

    pub fn is_backed_up(&self, id: ClientId) -> bool {
        self.all.get(&id).is_some_and(|connection| connection.unsent() > BACKED_UP_BYTES)
    }

    pub fn flush_all(&mut self, replica: &mut Replica) {
        let mut to_flush = std::mem::take(&mut self.to_flush);
        for id in to_flush.drain(..) {
            self.all.entry(id).and_modify(|connection| connection.is_listed_for_flush = false);
            self.flush(id, replica);
        }
        self.to_flush = to_flush;
    }

    pub fn flush(&mut self, id: ClientId, replica: &mut Replica) {
        let Some(connection) = self.all.get_mut(&id) else { return };
        if connection.stage == Stage::Draining {
            replica.disconnect(id);
        }
        if connection.flush(&mut self.outputs).is_err() {
            self.remove(id, replica);
        }
    }
}

impl Connection {
    pub fn certificate(&self) -> Option<&CertificateDer<'static>> {
        self.socket.certificate()
    }

    #[inline]
    fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Opening | Stage::InSession { .. })
    }

    #[inline]
    fn unsent(&self) -> usize {
        self.output.len() - self.sent
    }

    fn flush(&mut self, pool: &mut Pool) -> io::Result<()> {
        while self.unsent() > 0 {
            match self.socket.write(&[IoSlice::new(&self.output[self.sent..])])? {
                0 if self.sent > self.unsent() => {
                    self.output.drain(..std::mem::take(&mut self.sent));
                    return Ok(());
                }
                0 => return Ok(()),
                written => self.sent += written,
            }
        }
        self.sent = 0;
        pool.give(std::mem::take(&mut self.output));
        if self.stage == Stage::Draining {
            self.stage = Stage::Drained;
            self.socket.finish_writing()?;
        }
        Ok(())
    }
}
