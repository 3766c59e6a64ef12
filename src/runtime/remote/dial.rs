//! Finding a server that will take the session.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::sasl;
use crate::config::security::{Login, SessionSecurity};
use crate::model::{Address, Connect, ErrorCode, Tick};
use crate::runtime::stream::Stream;
use crate::runtime::tls::{Handshaker, is_verdict};
use crate::runtime::{Clock, sys};
use crate::wire::{self, ConnectReply, ConnectRequest};

/// The pause after each round of the hosts doubles.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LAST_PAUSE: Duration = Duration::from_millis(500);
/// However many hosts share the session's timeout, each gets this long.
const LEAST_PATIENCE: Duration = Duration::from_millis(1500);
/// To a connect request, or in SASL.
const MAX_REPLY_BYTES: u32 = 4096;

pub(super) struct Dialler {
    /// In random order, so that clients spread over the servers.
    hosts: Vec<Address>,
    next: usize,
    /// Since a connection last lasted.
    attempts: usize,
    clock: Clock,
    linked_at: Option<Tick>,
    tls: Option<Handshaker>,
    login: Option<Login>,
}

pub(super) struct Greeted {
    pub stream: Stream,
    pub address: SocketAddr,
    pub reply: ConnectReply,
    pub asked_at: Tick,
}

pub(super) enum Failure {
    /// Another host, or another time, may do better.
    Passing(io::Error),
    /// By TLS, at every address of the host.
    Rejected(io::Error),
    Login(&'static str),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Passing(error)
    }
}

fn random() -> u32 {
    sys::random().map_or(0, u32::from_le_bytes)
}

/// Sorting by random keys would add two whole sorts to the library.
fn shuffle<T>(items: &mut [T]) {
    (1..items.len()).for_each(|place| items.swap(place, random() as usize % (place + 1)));
}

impl Dialler {
    pub fn new(mut hosts: Vec<Address>, security: SessionSecurity, clock: Clock) -> Self {
        shuffle(&mut hosts);
        let (tls, login) = (security.tls.map(Handshaker::new), security.login);
        Self { hosts, next: 0, attempts: 0, clock, linked_at: None, tls, login }
    }

    /// Goes round the hosts until one answers, keeping each one's latest failure in `troubles`.
    ///
    /// It gives up if the login is refused: each try would renew the session, which would keep its
    /// locks though nobody can use it. It also does if TLS is rejected with every host in turn,
    /// unless it has a session, which may outlast a change of certificates.
    pub async fn dial(
        &mut self,
        connect: Connect,
        troubles: &Mutex<Vec<String>>,
    ) -> Result<Greeted, ErrorCode> {
        if self.linked_at.take().is_some_and(|at| self.clock.tick().since(at) > LAST_PAUSE) {
            self.attempts = 0;
        }
        let count = self.hosts.len();
        let patience = (connect.timeout / count.max(3) as u32).max(LEAST_PATIENCE);
        let mut rejections = 0;
        loop {
            if self.attempts > 0 && self.attempts.is_multiple_of(count) {
                let pause = LAST_PAUSE.min(FIRST_PAUSE * (1 << (self.attempts / count - 1).min(8)));
                tokio::time::sleep(pause / 2 + pause * (random() % 256) / 512).await;
            }
            let (place, host) = (self.next, &self.hosts[self.next]);
            (self.next, self.attempts) = ((place + 1) % count, self.attempts + 1);
            let (why, is_final) = match self.try_host(host, connect, patience).await {
                Ok(greeted) => {
                    self.linked_at = Some(self.clock.tick());
                    return Ok(greeted);
                }
                Err(Failure::Login(error)) => (format!("{host}: SASL failed: {error}"), true),
                Err(Failure::Rejected(error)) => {
                    rejections += 1;
                    let is_new = connect.session == Default::default();
                    (format!("{host}: {error}"), is_new && rejections == count)
                }
                Err(Failure::Passing(error)) => {
                    rejections = 0;
                    (format!("{host}: {error}"), false)
                }
            };
            // An open session has no other way to say why it cannot come back.
            match is_final || rejections == count {
                true => tracing::warn!("no session through {why}"),
                false => tracing::debug!("no session through {why}"),
            }
            let mut troubles = troubles.lock();
            troubles.resize(count, String::new());
            troubles[place] = why;
            if is_final {
                return Err(ErrorCode::AuthFailed);
            }
        }
    }

    /// A name may stand for a whole ensemble, so each of its addresses is tried.
    async fn try_host(
        &self,
        host: &Address,
        connect: Connect,
        patience: Duration,
    ) -> Result<Greeted, Failure> {
        let lookup = tokio::net::lookup_host((host.host.as_str(), host.port));
        let found = tokio::time::timeout(patience, lookup).await.map_err(io::Error::from)??;
        let mut addresses: Vec<_> = found.collect();
        shuffle(&mut addresses);
        let (mut addresses, ipv6): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(SocketAddr::is_ipv4);
        addresses.extend(ipv6);
        let mut failure = io::ErrorKind::NotFound.into();
        // A server often listens by IPv4 alone, so the family that is tried first decides.
        let (first, mut is_rejected) = (addresses.first().map(SocketAddr::is_ipv4), true);
        for address in addresses {
            let error = match tokio::time::timeout(patience, self.greet(host, address, connect))
                .await
            {
                Ok(Ok(greeted)) => return Ok(greeted),
                Ok(Err(refused @ Failure::Login(_))) => return Err(refused),
                Ok(Err(Failure::Passing(error))) if is_hang_up(&error) => io::Error::other(
                    "it hung up, as one does with no leader or too many clients, or if it wants TLS",
                ),
                Ok(Err(Failure::Passing(error) | Failure::Rejected(error))) => error,
                Err(_) => io::Error::other(format!("no answer in {patience:?}")),
            };
            is_rejected &= is_verdict(&error) || first != Some(address.is_ipv4());
            if !is_verdict(&failure) {
                failure = error;
            }
        }
        Err(match is_rejected && is_verdict(&failure) {
            true => Failure::Rejected(failure),
            false => Failure::Passing(failure),
        })
    }

    async fn greet(
        &self,
        host: &Address,
        address: SocketAddr,
        connect: Connect,
    ) -> Result<Greeted, Failure> {
        let tcp = TcpStream::connect(address).await?;
        tcp.set_nodelay(true)?;
        let mut stream = match &self.tls {
            Some(tls) => tls.connect(tcp, &host.host).await?,
            None => tcp.into(),
        };
        let (mut frame, asked_at) = (Vec::new(), self.clock.tick());
        let request = ConnectRequest { connect, read_only: Some(false), is_extended: true };
        wire::encode_connect(&mut frame, &request);
        stream.write_all(&frame).await?;
        let reply =
            wire::decode_connect_reply(&read_frame(&mut stream).await?).map_err(|_| foreign())?;
        if reply.granted.is_none() && connect.session == Default::default() {
            return Err(io::Error::other("it refused to open a session").into());
        }
        if let Some(login) = self.login.as_ref().filter(|_| reply.granted.is_some()) {
            sasl::log_in(&mut stream, login).await?;
        }
        Ok(Greeted { stream, address, reply, asked_at })
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset)
}

fn foreign() -> io::Error {
    io::Error::other("it does not speak ZooKeeper's protocol")
}

pub(super) async fn read_frame(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let length = Some(stream.read_u32().await?).filter(|&length| length <= MAX_REPLY_BYTES);
    let mut frame = vec![0; length.ok_or_else(foreign)? as usize];
    stream.read_exact(&mut frame).await?;
    Ok(frame)
}
