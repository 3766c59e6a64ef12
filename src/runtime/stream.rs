//! A connection, with or without TLS.

use std::io::{self, BufRead, IoSlice, Write};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustls::Connection;
use rustls::pki_types::CertificateDer;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Left to itself, rustls would make a system call for every 4 KiB.
const READ_BYTES: usize = 64 << 10;
/// How much is encrypted for one write.
const WRITE_BYTES: usize = 256 << 10;

/// Bytes count as written only once they are in the socket, so there is never anything to flush. In
/// return, a write that was not ready must be repeated with the same bytes at its start.
pub(super) struct Stream {
    pub tcp: TcpStream,
    tls: Option<Box<Encrypted>>,
}

struct Encrypted {
    connection: Connection,
    /// Taken from the socket, but beyond what the reader had room for.
    unopened: Vec<u8>,
    /// How many of the writer's bytes are encrypted, but not all in the socket yet.
    sealed: usize,
}

impl From<TcpStream> for Stream {
    fn from(tcp: TcpStream) -> Self {
        Self { tcp, tls: None }
    }
}

impl Stream {
    /// `connection` has finished its handshake.
    pub fn encrypted(tcp: TcpStream, mut connection: Connection) -> Self {
        connection.set_buffer_limit(Some(WRITE_BYTES));
        Self { tcp, tls: Some(Box::new(Encrypted { connection, unopened: Vec::new(), sealed: 0 })) }
    }

    /// The other side's, which the handshake found to be trusted.
    pub fn certificate(&self) -> Option<&CertificateDer<'static>> {
        self.tls.as_ref()?.connection.peer_certificates()?.first()
    }

    /// Whether a read would give something that the socket will not announce.
    #[inline]
    pub fn holds_input(&self) -> bool {
        self.tls
            .as_ref()
            .is_some_and(|tls| !tls.unopened.is_empty() || !tls.connection.wants_read())
    }

    /// TLS says goodbye only if the socket has room for that.
    pub fn finish_writing(&mut self) -> io::Result<()> {
        if let Some(tls) = &mut self.tls {
            tls.connection.send_close_notify();
            let _ = tls.connection.write_tls(&mut Unblocked(&self.tcp));
        }
        SockRef::from(&self.tcp).shutdown(std::net::Shutdown::Write)
    }
}

/// A socket as rustls takes it.
pub(super) struct Unblocked<'a>(pub &'a TcpStream);

impl io::Read for Unblocked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(buffer)
    }
}

impl Write for Unblocked<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.try_write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Puts all that `connection` has to send into the socket.
pub(super) fn poll_send(
    connection: &mut Connection,
    tcp: &TcpStream,
    context: &mut Context<'_>,
) -> Poll<io::Result<()>> {
    while connection.wants_write() {
        ready!(tcp.poll_write_ready(context))?;
        match connection.write_tls(&mut Unblocked(tcp)) {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                return Poll::Ready(Err(error));
            }
            _ => {}
        }
    }
    Poll::Ready(Ok(()))
}

impl Encrypted {
    /// At most one read of the socket. Not inlined, so that plain reads need no room for its buffer.
    #[inline(never)]
    fn poll_read(
        &mut self,
        tcp: &mut TcpStream,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (room, held) = (out.remaining(), std::mem::take(&mut self.unopened));
        if self.open(&held, out)? || out.remaining() < room || room == 0 {
            return Poll::Ready(Ok(()));
        }
        let mut space = [MaybeUninit::uninit(); READ_BYTES];
        let mut arrived = ReadBuf::uninit(&mut space);
        ready!(Pin::new(tcp).poll_read(context, &mut arrived))?;
        // Messages have their own frames, so an end without a goodbye cuts none short unnoticed.
        if arrived.filled().is_empty()
            || self.open(arrived.filled(), out)?
            || out.remaining() < room
        {
            return Poll::Ready(Ok(()));
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    /// Decrypts what `out` has room for, and keeps the rest. Says whether the stream has ended.
    fn open(&mut self, mut records: &[u8], out: &mut ReadBuf<'_>) -> io::Result<bool> {
        while out.remaining() > 0 {
            let mut reader = self.connection.reader();
            match reader.fill_buf() {
                Ok([]) => return Ok(true),
                Ok(text) => {
                    let count = text.len().min(out.remaining());
                    out.put_slice(&text[..count]);
                    reader.consume(count);
                }
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                Err(_) if records.is_empty() => break,
                Err(_) => {
                    self.connection.read_tls(&mut records)?;
                    let outcome = self.connection.process_new_packets();
                    outcome.map_err(|error| super::tls::failure(&self.connection, error))?;
                }
            }
        }
        self.unopened = records.to_vec();
        Ok(false)
    }

    #[inline(never)]
    fn poll_write(
        &mut self,
        tcp: &TcpStream,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.sealed == 0 {
            // Messages of TLS's own could otherwise leave no room.
            ready!(poll_send(&mut self.connection, tcp, context))?;
            self.sealed = self.connection.writer().write_vectored(slices)?;
        }
        ready!(poll_send(&mut self.connection, tcp, context))?;
        Poll::Ready(Ok(std::mem::take(&mut self.sealed)))
    }
}

impl AsyncRead for Stream {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match self.get_mut() {
            Self { tcp, tls: None } => Pin::new(tcp).poll_read(context, out),
            Self { tcp, tls: Some(tls) } => tls.poll_read(tcp, context, out),
        }
    }
}

impl AsyncWrite for Stream {
    #[inline]
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match self.get_mut() {
            Self { tcp, tls: None } => Pin::new(tcp).poll_write(context, bytes),
            Self { tcp, tls: Some(tls) } => tls.poll_write(tcp, context, &[IoSlice::new(bytes)]),
        }
    }

    #[inline]
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        match self.get_mut() {
            Self { tcp, tls: None } => Pin::new(tcp).poll_write_vectored(context, slices),
            Self { tcp, tls: Some(tls) } => tls.poll_write(tcp, context, slices),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.get_mut().finish_writing())
    }
}
