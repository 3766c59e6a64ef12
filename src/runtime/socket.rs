//! Sockets that the engine reads and writes in its own turn, with no task of their own.

use std::io::{self, IoSlice};
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::BufMut;
use rustls::pki_types::CertificateDer;
use socket2::{Domain, SockRef, Type};
use tokio::io::AsyncWrite;
use tokio::net::{TcpListener, TcpStream};

use super::stream::Stream;
use crate::model::{Address, Error, ErrorCode, Result};

const LISTEN_BACKLOG: i32 = 4096;
/// How long to leave a failing `accept` alone, as when descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Socket {
    stream: Stream,
    waker: Waker,
}

/// A forked child has a copy of the descriptor, so closing alone would not tell the other side.
impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.finish_writing();
    }
}

impl Socket {
    /// `waker` is woken at once, and whenever there is more to read or room to write.
    pub fn new(stream: Stream, waker: Waker) -> Self {
        // Failing only costs latency, and means that the socket is dead anyway.
        let _ = stream.tcp.set_nodelay(true);
        waker.wake_by_ref();
        Self { stream, waker }
    }

    /// One read, which may give nothing. The end of the stream is an error.
    pub fn read(&mut self, buffer: &mut impl BufMut) -> io::Result<usize> {
        let context = &mut Context::from_waker(&self.waker);
        match tokio_util::io::poll_read_buf(Pin::new(&mut self.stream), context, buffer)? {
            Poll::Pending => Ok(0),
            Poll::Ready(0) => {
                Err(io::Error::new(io::ErrorKind::UnexpectedEof, "closed by the other side"))
            }
            Poll::Ready(count) => {
                // This makes no system call, but leaves the waker for the next arrival.
                if self.stream.tcp.poll_read_ready(context).is_ready() || self.stream.holds_input()
                {
                    self.waker.wake_by_ref();
                }
                Ok(count)
            }
        }
    }

    /// One write, which takes nothing if the socket is full. The next must then begin the same.
    pub fn write(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let context = &mut Context::from_waker(&self.waker);
        match Pin::new(&mut self.stream).poll_write_vectored(context, slices)? {
            Poll::Pending => Ok(0),
            Poll::Ready(count) => Ok(count),
        }
    }

    pub fn finish_writing(&mut self) -> io::Result<()> {
        self.stream.finish_writing()
    }

    pub fn certificate(&self) -> Option<&CertificateDer<'static>> {
        self.stream.certificate()
    }

    /// Asks for another turn.
    pub fn wake(&self) {
        self.waker.wake_by_ref();
    }
}

/// `purpose` names the port in an error.
pub(crate) fn resolve(address: &Address, purpose: &str) -> Result<SocketAddr> {
    let found = (address.host.as_str(), address.port).to_socket_addrs().and_then(|found| {
        // As Java does, so that `localhost` is 127.0.0.1 to both.
        found.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound.into())
    });
    found.map_err(|error| cannot_listen(address, purpose, &error))
}

/// A free port on the loopback interface. Until this is dropped the system gives it to nobody
/// else, but [`listen`] can have it, again and again.
#[cfg(feature = "testing")]
pub(crate) fn reserve_port() -> io::Result<(socket2::Socket, SocketAddr)> {
    let socket = socket2::Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())?;
    let address = socket.local_addr()?.as_socket().ok_or(io::ErrorKind::AddrNotAvailable)?;
    Ok((socket, address))
}

pub(crate) fn listen(address: SocketAddr, purpose: &str) -> Result<std::net::TcpListener> {
    let open = || {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(LISTEN_BACKLOG)?;
        Ok(socket.into())
    };
    open().map_err(|error| cannot_listen(&address, purpose, &error))
}

fn cannot_listen(address: &dyn std::fmt::Display, purpose: &str, error: &io::Error) -> Error {
    Error::new(
        ErrorCode::CannotListen,
        format!("cannot listen for {purpose} on {address}: {error}"),
    )
}

/// Frees its port when it is dropped, even if a forked child has a copy of the socket.
pub(crate) struct Listener(TcpListener);

impl TryFrom<std::net::TcpListener> for Listener {
    type Error = io::Error;

    fn try_from(listener: std::net::TcpListener) -> io::Result<Self> {
        listener.try_into().map(Self)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // Closing acts on one descriptor, but this on the socket. Only Linux allows it of a listener.
        let _ = SockRef::from(&self.0).shutdown(std::net::Shutdown::Both);
    }
}

pub(crate) async fn accept(listener: &Listener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.0.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}
