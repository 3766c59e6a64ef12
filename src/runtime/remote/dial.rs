//! Finding a server that will take the session.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::model::{Address, Connect, Tick};
use crate::runtime::{Clock, sys};
use crate::wire::{self, ConnectReply, ConnectRequest};

/// The pause after each round of the hosts doubles.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LAST_PAUSE: Duration = Duration::from_millis(500);
/// However many hosts share the session's timeout, each gets this long.
const LEAST_PATIENCE: Duration = Duration::from_millis(1500);
const MAX_REPLY_BYTES: u32 = 1024;

pub(super) struct Dialler {
    /// In random order, so that clients spread over the servers.
    hosts: Vec<Address>,
    next: usize,
    /// Since a connection last lasted.
    attempts: usize,
    clock: Clock,
    linked_at: Option<Tick>,
}

pub(super) struct Greeted {
    pub stream: TcpStream,
    pub address: SocketAddr,
    pub reply: ConnectReply,
    pub asked_at: Tick,
}

fn random() -> u32 {
    sys::random().map_or(0, u32::from_le_bytes)
}

impl Dialler {
    pub fn new(mut hosts: Vec<Address>, clock: Clock) -> Self {
        hosts.sort_by_cached_key(|_| random());
        Self { hosts, next: 0, attempts: 0, clock, linked_at: None }
    }

    /// Goes round the hosts until one answers, keeping each one's latest failure in `troubles`.
    pub async fn dial(&mut self, connect: Connect, troubles: &Mutex<Vec<String>>) -> Greeted {
        if self.linked_at.take().is_some_and(|at| self.clock.tick().since(at) > LAST_PAUSE) {
            self.attempts = 0;
        }
        let count = self.hosts.len();
        let patience = (connect.timeout / count.max(3) as u32).max(LEAST_PATIENCE);
        loop {
            if self.attempts > 0 && self.attempts.is_multiple_of(count) {
                let pause = LAST_PAUSE.min(FIRST_PAUSE * (1 << (self.attempts / count - 1).min(8)));
                tokio::time::sleep(pause / 2 + pause * (random() % 256) / 512).await;
            }
            let (place, host) = (self.next, &self.hosts[self.next]);
            (self.next, self.attempts) = ((place + 1) % count, self.attempts + 1);
            match self.try_host(host, connect, patience).await {
                Ok(greeted) => {
                    self.linked_at = Some(self.clock.tick());
                    return greeted;
                }
                Err(error) => {
                    tracing::debug!("no session through {host}: {error}");
                    let mut troubles = troubles.lock();
                    troubles.resize(count, String::new());
                    troubles[place] = format!("{host}: {error}");
                }
            }
        }
    }

    /// A name may stand for a whole ensemble, so each of its addresses is tried.
    async fn try_host(
        &self,
        host: &Address,
        connect: Connect,
        patience: Duration,
    ) -> io::Result<Greeted> {
        let lookup = tokio::net::lookup_host((host.host.as_str(), host.port));
        let mut addresses: Vec<_> = tokio::time::timeout(patience, lookup).await??.collect();
        addresses.sort_by_cached_key(|address| (address.is_ipv6(), random()));
        let mut failure = io::ErrorKind::NotFound.into();
        for address in addresses {
            failure = match tokio::time::timeout(patience, self.greet(address, connect)).await {
                Ok(Ok(greeted)) => return Ok(greeted),
                Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    io::Error::other("it hung up, as one with no leader or too many clients does")
                }
                Ok(Err(error)) => error,
                Err(_) => io::Error::other(format!("no answer in {patience:?}")),
            };
        }
        Err(failure)
    }

    async fn greet(&self, address: SocketAddr, connect: Connect) -> io::Result<Greeted> {
        let mut stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (mut frame, asked_at) = (Vec::new(), self.clock.tick());
        let request = ConnectRequest { connect, read_only: Some(false), is_extended: true };
        wire::encode_connect(&mut frame, &request);
        stream.write_all(&frame).await?;
        let foreign = || io::Error::other("it does not speak ZooKeeper's protocol");
        let length = Some(stream.read_u32().await?).filter(|&length| length <= MAX_REPLY_BYTES);
        frame.resize(length.ok_or_else(foreign)? as usize, 0);
        stream.read_exact(&mut frame).await?;
        let reply = wire::decode_connect_reply(&frame).map_err(|_| foreign())?;
        if reply.granted.is_none() && connect.session == Default::default() {
            return Err(io::Error::other("it refused to open a session"));
        }
        Ok(Greeted { stream, address, reply, asked_at })
    }
}
