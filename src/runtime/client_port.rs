//! What arrives on the client port: new connections, status words and requests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::Clock;
use super::connections::Stage;
use super::disk_gauge::DiskGauge;
use super::mailbox::{Mailbox, SocketId};
use super::outlets::{Outlets, Replica, Tag};
use super::read_only::ReadOnly;
use super::socket::Socket;
use super::stream::Stream;
use super::timings::Histogram;
use crate::config::Settings;
use crate::model::{ErrorCode, Query, Read, Request, Tick};
use crate::replica::Channel;
use crate::watch::ClientId;
use crate::wire::{self, Word};

/// No connect request is longer, so a stranger cannot make the server hold more.
const MAX_CONNECT_BYTES: usize = 1024;
/// How long one client is served while others wait. A short request can be costly to answer.
const TIME_SLICE: Duration = Duration::from_millis(2);
/// Of those that take little time whatever the tree holds.
const REQUESTS_PER_LOOK_AT_CLOCK: usize = 16;

/// What the client port keeps from turn to turn, apart from its connections.
#[derive(Default)]
pub(super) struct PortState {
    pub read_only: ReadOnly,
    pub disk: DiskGauge,
    pub syncs: Histogram,
}

/// One turn's view of the client port.
pub(super) struct ClientPort<'a> {
    pub settings: &'a Settings,
    pub replica: &'a mut Replica,
    pub outlets: &'a mut Outlets,
    pub clock: Clock,
    pub address: Option<SocketAddr>,
    pub secure_address: Option<SocketAddr>,
    pub state: &'a mut PortState,
}

impl ClientPort<'_> {
    pub fn admit(
        &mut self,
        id: ClientId,
        stream: Stream,
        address: SocketAddr,
        mailbox: &Arc<Mailbox>,
    ) {
        let connections = &mut self.outlets.connections;
        let limits = [
            ("maxCnxns", self.settings.max_connections, connections.len()),
            (
                "maxClientCnxns",
                self.settings.max_connections_per_address,
                connections.count_from(address.ip()),
            ),
        ];
        match limits.into_iter().find(|&(_, limit, count)| limit != 0 && count >= limit) {
            Some((setting, limit, _)) => {
                tracing::warn!("refused client {address}: {setting} is {limit}")
            }
            None => connections.add(
                id,
                Socket::new(stream, mailbox.waker(SocketId::Client(id))),
                address,
            ),
        }
    }

    /// One read, then every request that there is room and time for, then one write.
    pub fn serve(&mut self, id: ClientId, now: Tick) {
        let Ok(input) = self.outlets.connections.take_input(id) else {
            // A client that has only stopped sending may still be waiting for its last words.
            self.outlets.connections.flush(id, self.replica);
            if !self.outlets.connections.get(id).is_some_and(|it| it.stage == Stage::Draining) {
                self.outlets.connections.remove(id, self.replica);
            }
            return;
        };
        let (mut rest, mut taken) = (&input[..], 0);
        let must_wait = self
            .take_frames(id, &mut rest, &mut taken, now + TIME_SLICE)
            .unwrap_or_else(|problem| {
                if let Some(connection) = self.outlets.connections.get_mut(id) {
                    tracing::warn!("dropping client {}: {problem}", connection.address);
                }
                self.outlets.connections.drain(id);
                false
            });
        self.outlets.connections.count_received(id, taken);
        let used = input.len() - rest.len();
        self.outlets.connections.return_input(id, input, used, must_wait);
        // At once, while the replies are in the cache, so that the next connection gets the buffer.
        self.outlets.connections.flush(id, self.replica);
    }

    /// Whether it stopped at a request that has to wait. It counts the requests in `taken`.
    fn take_frames(
        &mut self,
        id: ClientId,
        input: &mut &[u8],
        taken: &mut u64,
        until: Tick,
    ) -> Result<bool, String> {
        let stage = |port: &mut Self| {
            port.outlets.connections.get_mut(id).map(|connection| connection.stage)
        };
        if stage(self) == Some(Stage::Opening) {
            self.open(id, input)?;
        }
        if !matches!(stage(self), Some(Stage::InSession { .. })) {
            return Ok(false);
        }
        let (received, max) =
            (self.outlets.connections.timings.turn, self.settings.max_request_bytes);
        let is_guest = self.outlets.connections.get(id).is_some_and(|it| it.guest.is_some());
        let was_stranger = self.is_stranger(id);
        let mut cheap_left = REQUESTS_PER_LOOK_AT_CLOCK;
        while let Some((body, size)) =
            wire::split_frame(input, max).map_err(|error| error.to_string())?
        {
            let is_late = cheap_left == 0 && self.clock.tick() >= until;
            if is_late || !self.outlets.connections.has_room(id, self.replica) {
                return Ok(true);
            }
            *input = &input[size..];
            let (tag, mut request) = wire::decode_request(body)
                .map_err(|error| format!("a request's header is {error}"))?;
            *taken += 1;
            if was_stranger || tag.authenticates() {
                let Some(passed) = self.screen(id, &tag, request, body) else { continue };
                request = passed;
            }
            if matches!(request, Request::Reconfig(_)) && !self.settings.reconfig_enabled {
                request = Request::Read(Read {
                    path: "".into(),
                    query: Query::Refused(ErrorCode::ReconfigDisabled),
                });
            }
            cheap_left = match &request {
                Request::Write(_)
                | Request::Read(Read {
                    query: Query::Data { .. } | Query::Exists { .. }, ..
                }) => cheap_left.checked_sub(1).unwrap_or(REQUESTS_PER_LOOK_AT_CLOCK),
                _ => 0,
            };
            match is_guest {
                true => self.answer_guest(id, &tag, request),
                false => {
                    self.replica.submit(id, Tag::Network { tag, received }, request, self.outlets)
                }
            }
        }
        Ok(false)
    }

    fn open(&mut self, id: ClientId, input: &mut &[u8]) -> Result<(), String> {
        if let Some(word) = input.first_chunk().copied().and_then(Word::parse) {
            let answer = match self.settings.word_whitelist.allows(word.name()) {
                true => word.answer(self),
                false => word.refusal(),
            };
            self.outlets
                .connections
                .output(id)
                .into_iter()
                .for_each(|out| out.extend(answer.bytes()));
            self.outlets.connections.drain(id);
            return Ok(());
        }
        let not_a_client = |_| {
            let start = input[..4].escape_ascii();
            format!(
                "it began with \"{start}\", which is neither a connect request nor a status word"
            )
        };
        let Some((body, size)) =
            wire::split_frame(input, MAX_CONNECT_BYTES).map_err(not_a_client)?
        else {
            return Ok(());
        };
        *input = &input[size..];
        let request = wire::decode_connect(body)
            .map_err(|error| format!("its connect request is {error}"))?;
        if let Some(connection) = self.outlets.connections.get_mut(id) {
            let extended = request.is_extended.then_some(self.settings.max_request_bytes);
            connection.stage = Stage::InSession { read_only: request.read_only, extended };
            let credentials = self.first_credentials(id)?;
            self.outlets.connections.count_received(id, 1);
            match self.state.read_only.is_on() {
                true => self.admit_guest(id, request, credentials),
                false => self.replica.connect(id, Channel::Network, request.connect, credentials),
            }
        }
        Ok(())
    }
}
