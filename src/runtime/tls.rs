//! TLS handshakes. Their arithmetic takes milliseconds each, so it is done on another thread, one
//! at a time: however many clients arrive at once, the engine keeps its heartbeats.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{AlertDescription, ClientConnection, Connection, Error, ServerConnection};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use super::stream::{Stream, Unblocked, poll_send};
use crate::config::security::Tls;

/// The first byte of TLS, and of none of the other protocols that a port may take.
const HANDSHAKE_RECORD: u8 = 0x16;
/// How long the other side gets to read why it was refused.
const LINGER: Duration = Duration::from_millis(250);

/// Clones share one queue, so peers and clients each have their own.
#[derive(Clone)]
pub(super) struct Handshaker {
    pub tls: Arc<Tls>,
    turns: Arc<Semaphore>,
}

/// Waits for the first byte, and leaves it there.
pub(super) async fn is_offered(tcp: &TcpStream) -> io::Result<bool> {
    let mut first = [0];
    match tcp.peek(&mut first).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(first == [HANDSHAKE_RECORD]),
    }
}

/// Of the kind that is worth a warning, unlike a connection that merely ends.
pub(super) fn refusal(why: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("TLS: {why}"))
}

/// As [`refusal`]. For the side that dialled, it also tells whether [`is_verdict`] holds.
pub(super) fn failure(connection: &Connection, error: Error) -> io::Error {
    use AlertDescription::{CloseNotify, InternalError, UserCanceled};
    let is_verdict = match error {
        // A server that is stopping or overloaded may say these.
        Error::AlertReceived(CloseNotify | InternalError | UserCanceled) => false,
        Error::AlertReceived(_) | Error::InvalidCertificate(_) | Error::PeerIncompatible(_) => true,
        _ => false,
    };
    match connection {
        Connection::Client(_) if is_verdict => {
            io::Error::new(io::ErrorKind::PermissionDenied, format!("TLS: {error}"))
        }
        _ => refusal(error),
    }
}

/// Whether one side rejected the other's certificate or terms, so that it would do so again.
pub(super) fn is_verdict(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

impl Handshaker {
    pub fn new(tls: Arc<Tls>) -> Self {
        Self { tls, turns: Arc::new(Semaphore::new(1)) }
    }

    /// With `accepts_plain`, a connection that does not begin as TLS is given back as it is.
    pub async fn accept(&self, tcp: TcpStream, accepts_plain: bool) -> io::Result<Stream> {
        match is_offered(&tcp).await? {
            true => self.reload().await?,
            false if accepts_plain => return Ok(tcp.into()),
            false => {
                return Err(refusal("this port requires it, and the other side does not use it"));
            }
        }
        let config = self.tls.configs().server.ok_or(io::ErrorKind::Unsupported)?;
        self.shake_hands(tcp, ServerConnection::new(config).map_err(refusal)?.into()).await
    }

    /// `host` is whom the server's certificate must name.
    pub async fn connect(&self, tcp: TcpStream, host: &str) -> io::Result<Stream> {
        self.reload().await?;
        let config = self.tls.configs().client.ok_or(io::ErrorKind::Unsupported)?;
        let name = ServerName::try_from(host.to_owned()).map_err(refusal)?;
        let connection = ClientConnection::new(config, name).map_err(refusal)?;
        self.shake_hands(tcp, connection.into()).await.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => {
                refusal("it hung up in the handshake, as a port without TLS does")
            }
            _ => error,
        })
    }

    async fn reload(&self) -> io::Result<()> {
        if self.tls.reloads {
            let tls = self.tls.clone();
            match self.in_turn(move || tls.reload()).await? {
                Ok(false) => {}
                Ok(true) => tracing::info!("read the changed key store and trust store"),
                Err(why) => tracing::warn!("keeping the former key store and trust store: {why}"),
            }
        }
        Ok(())
    }

    async fn shake_hands(
        &self,
        mut tcp: TcpStream,
        mut connection: Connection,
    ) -> io::Result<Stream> {
        tcp.set_nodelay(true)?;
        loop {
            poll_fn(|context| poll_send(&mut connection, &tcp, context)).await?;
            if !connection.is_handshaking() {
                return Ok(Stream::encrypted(tcp, connection));
            }
            tcp.readable().await?;
            match connection.read_tls(&mut Unblocked(&tcp)) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                read => read?,
            };
            let outcome;
            (outcome, connection) =
                self.in_turn(move || (connection.process_new_packets(), connection)).await?;
            if let Err(error) = outcome {
                // Closing on unread input would reset the connection, and the alert could be lost.
                let explain = async {
                    poll_fn(|context| poll_send(&mut connection, &tcp, context)).await?;
                    tcp.shutdown().await?;
                    tokio::io::copy(&mut tcp, &mut tokio::io::sink()).await
                };
                let _ = tokio::time::timeout(LINGER, explain).await;
                return Err(failure(&connection, error));
            }
        }
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        // The turn goes with the work, which is not stopped when a handshake is given up.
        let turn = self.turns.clone().acquire_owned().await;
        Ok(tokio::task::spawn_blocking(move || (work(), drop(turn)).0).await?)
    }
}
