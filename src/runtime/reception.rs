//! Accepting clients. The engine hears of one that uses TLS only once its handshake is over.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use ahash::HashMap;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use super::mailbox::{Letter, Mailbox};
use super::socket::{self, Listener};
use super::stream::Stream;
use super::tls::{Handshaker, refusal};
use crate::config::Settings;
use crate::config::security::is_for_host;
use crate::model::{Address, Result};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);

/// The client ports, taken but not yet served.
pub(super) struct Ports {
    plain: Option<TcpListener>,
    secure: Option<TcpListener>,
}

impl Ports {
    pub fn open(settings: &Settings) -> Result<Self> {
        let open = |address: &Option<Address>, purpose| {
            let listen = |address| socket::listen(socket::resolve(address, purpose)?, purpose);
            address.as_ref().map(listen).transpose()
        };
        Ok(Self {
            plain: open(&settings.client_listen, "clients")?,
            secure: open(&settings.security.secure_listen, "TLS clients")?,
        })
    }

    pub fn listeners(&self) -> impl Iterator<Item = &TcpListener> {
        self.plain.iter().chain(&self.secure)
    }

    /// Of the plain port, and of the secure one.
    pub fn addresses(&self) -> io::Result<(Option<SocketAddr>, Option<SocketAddr>)> {
        let address =
            |port: &Option<TcpListener>| port.as_ref().map(TcpListener::local_addr).transpose();
        Ok((address(&self.plain)?, address(&self.secure)?))
    }

    pub fn serve(self, settings: &Settings, mailbox: &Arc<Mailbox>) -> io::Result<()> {
        let lobby = settings.security.client_tls.clone().map(|tls| {
            Arc::new(Lobby {
                handshaker: Handshaker::new(tls),
                mailbox: mailbox.clone(),
                limits: [settings.max_connections, settings.max_connections_per_address],
                waiting: Mutex::default(),
            })
        });
        match (self.plain, lobby.clone().filter(|_| settings.security.unifies_client_port)) {
            (Some(port), Some(lobby)) => drop(tokio::spawn(lobby.accept(port.try_into()?, true))),
            (Some(port), None) => {
                drop(tokio::spawn(accept_plain(port.try_into()?, mailbox.clone())))
            }
            (None, _) => {}
        }
        if let Some((port, lobby)) = self.secure.zip(lobby) {
            tokio::spawn(lobby.accept(port.try_into()?, false));
        }
        Ok(())
    }
}

async fn accept_plain(listener: Listener, mailbox: Arc<Mailbox>) {
    loop {
        let (tcp, address) = socket::accept(&listener).await;
        mailbox.post(Letter::Accepted(tcp.into(), address));
    }
}

/// Where connections are during their handshakes.
struct Lobby {
    handshaker: Handshaker,
    mailbox: Arc<Mailbox>,
    /// In all and from one address, as for connections that are open; 0 means unlimited.
    limits: [usize; 2],
    waiting: Mutex<(usize, HashMap<IpAddr, usize>)>,
}

impl Lobby {
    async fn accept(self: Arc<Self>, listener: Listener, accepts_plain: bool) {
        loop {
            let (tcp, address) = socket::accept(&listener).await;
            if self.enter(address.ip()) {
                tokio::spawn(self.clone().receive(tcp, address, accepts_plain));
            } else {
                tracing::warn!(
                    "refused client {address}: too many handshakes for maxCnxns or maxClientCnxns"
                );
            }
            // A flood of connections must leave the engine its turns.
            tokio::task::yield_now().await;
        }
    }

    async fn receive(self: Arc<Self>, tcp: TcpStream, address: SocketAddr, accepts_plain: bool) {
        let handshake = self.shake_hands(tcp, address.ip(), accepts_plain);
        let outcome = tokio::time::timeout(HANDSHAKE_PATIENCE, handshake).await;
        self.leave(address.ip());
        match outcome.unwrap_or_else(|late| Err(late.into())) {
            Ok(stream) => drop(self.mailbox.post(Letter::Accepted(stream, address))),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                tracing::warn!("refused client {address}: {error}");
            }
            Err(error) => tracing::debug!("no handshake with client {address}: {error}"),
        }
    }

    async fn shake_hands(
        &self,
        tcp: TcpStream,
        from: IpAddr,
        accepts_plain: bool,
    ) -> io::Result<Stream> {
        let stream = self.handshaker.accept(tcp, accepts_plain).await?;
        let checked = stream.certificate().filter(|_| self.handshaker.tls.checks_client_names);
        if checked.is_some_and(|it| !is_for_host(it, &from.to_canonical().to_string())) {
            return Err(refusal("its certificate is not for its address"));
        }
        Ok(stream)
    }

    fn enter(&self, from: IpAddr) -> bool {
        let (all, by_address) = &mut *self.waiting.lock();
        let counts = [*all, by_address.get(&from).copied().unwrap_or(0)];
        let has_room =
            self.limits.iter().zip(counts).all(|(&limit, count)| limit == 0 || count < limit);
        if has_room {
            *all += 1;
            *by_address.entry(from).or_default() += 1;
        }
        has_room
    }

    fn leave(&self, from: IpAddr) {
        let (all, by_address) = &mut *self.waiting.lock();
        *all -= 1;
        if let Some(count @ 2..) = by_address.remove(&from) {
            by_address.insert(from, count - 1);
        }
    }
}
