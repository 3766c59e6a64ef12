//! A blocking session, for the work before and after the load.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Read as _, Write as _};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use zoolet::model::{Connect, ErrorCode, Query, Read, Reply, Request};
use zoolet::wire::{self, ConnectRequest, Tag};

use super::MAX_REPLY;
use crate::Outcome;

/// Servers clamp this to their own limits. Nothing pings: connections are busy or short-lived.
const SESSION_TIMEOUT: Duration = Duration::from_secs(40);
/// How many bytes of requests [`Client::call_all`] sends before it takes their replies.
const BATCH_BYTES: usize = 32 << 10;

pub const CLOSED: &str = "the server closed the connection (it may have lost its quorum, or a \
                          request may exceed its jute.maxbuffer)";
const REFUSED: &str = "the server gave no session (it may have no leader, or have reached \
                       maxClientCnxns)";

pub struct Client {
    pub server: String,
    pub stream: TcpStream,
    input: Vec<u8>,
    /// How much of `input` has been handed out.
    taken: usize,
    xid: i32,
}

/// Names the server that `error` came from.
pub fn blame(server: &str, error: impl Display) -> Box<dyn Error> {
    format!("{}: {error}", server.escape_debug()).into()
}

/// Words a socket's error for the user; `closed` says what the end of the connection means.
pub fn explain(error: io::Error, closed: &str) -> Box<dyn Error> {
    match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
            closed.into()
        }
        ErrorKind::WouldBlock | ErrorKind::TimedOut => "no answer within --timeout".into(),
        _ => error.into(),
    }
}

impl Client {
    pub fn connect(server: &str, timeout: Duration) -> Outcome<Self> {
        let stream = dial(server, timeout)
            .map_err(|error| blame(server, format_args!("cannot connect: {error}")))?;
        let mut client = Self { server: server.into(), stream, input: vec![], taken: 0, xid: 0 };
        client.handshake().map_err(|error| blame(server, error))?;
        Ok(client)
    }

    /// Connects to the first server that will have it.
    pub fn connect_any(servers: &[String], timeout: Duration) -> Outcome<Self> {
        let mut errors = Vec::new();
        for server in servers {
            match Self::connect(server, timeout) {
                Ok(client) => return Ok(client),
                Err(error) => errors.push(error.to_string()),
            }
        }
        Err(errors.join("; ").into())
    }

    fn handshake(&mut self) -> Outcome {
        let connect = Connect { timeout: SESSION_TIMEOUT, ..Connect::default() };
        let mut out = Vec::new();
        wire::encode_connect(
            &mut out,
            &ConnectRequest { connect, read_only: Some(false), is_extended: false },
        );
        self.stream.write_all(&out).map_err(|error| explain(error, REFUSED))?;
        wire::decode_connect_reply(self.next_frame(REFUSED)?)?.granted.ok_or(REFUSED)?;
        Ok(())
    }

    /// Waits until this server has caught up with the leader.
    pub fn sync(&mut self, path: &str) -> Outcome {
        self.call(Request::Read(Read { path: path.into(), query: Query::Sync }))
    }

    pub fn close(mut self) -> Outcome {
        self.call(Request::Close)
    }

    /// Makes a request that must succeed.
    pub fn call(&mut self, request: Request<'_>) -> Outcome {
        self.call_all([request], |result| Ok(result.map(drop).map_err(zoolet::Error::from)?))
    }

    /// Pipelines the requests, and gives each one's result to `take`.
    pub fn call_all<'a>(
        &mut self,
        requests: impl IntoIterator<Item = Request<'a>>,
        mut take: impl FnMut(Result<Reply<'_>, ErrorCode>) -> Outcome,
    ) -> Outcome {
        let mut requests = requests.into_iter().peekable();
        while requests.peek().is_some() {
            self.call_batch(&mut requests, &mut take)
                .map_err(|error| blame(&self.server, error))?;
        }
        Ok(())
    }

    fn call_batch<'a>(
        &mut self,
        requests: &mut impl Iterator<Item = Request<'a>>,
        take: &mut impl FnMut(Result<Reply<'_>, ErrorCode>) -> Outcome,
    ) -> Outcome {
        let (mut out, mut tags) = (Vec::new(), Vec::<Tag>::new());
        while out.len() < BATCH_BYTES
            && let Some(request) = requests.next()
        {
            self.xid += 1;
            let tag = wire::encode_request(&mut out, self.xid, &request);
            tags.push(tag.map_err(zoolet::Error::from)?);
        }
        self.stream.write_all(&out).map_err(|error| explain(error, CLOSED))?;
        for tag in tags {
            let (header, body) = wire::decode_reply_header(self.next_frame(CLOSED)?)?;
            if header.xid != tag.xid {
                return Err(out_of_order(header.xid, tag.xid));
            }
            take(match header.result() {
                Ok(()) => Ok(wire::decode_reply(&tag, body)?),
                Err(code) => Err(code),
            })?;
        }
        Ok(())
    }

    fn next_frame(&mut self, closed: &str) -> Outcome<&[u8]> {
        loop {
            let frame = wire::split_frame(&self.input[self.taken..], MAX_REPLY)
                .map_err(|_| "the answer is not in ZooKeeper's protocol")?;
            if let Some((length, used)) = frame.map(|(body, used)| (body.len(), used)) {
                self.taken += used;
                return Ok(&self.input[self.taken - length..self.taken]);
            }
            self.input.drain(..std::mem::take(&mut self.taken));
            let mut chunk = [0; 16 << 10];
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(closed.into()),
                Ok(count) => self.input.extend_from_slice(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(explain(error, closed)),
            }
        }
    }
}

#[cold]
pub fn out_of_order(xid: i32, due: i32) -> Box<dyn Error> {
    format!("a reply has xid {xid} where {due} was due").into()
}

fn dial(server: &str, timeout: Duration) -> io::Result<TcpStream> {
    let mut result = Err(ErrorKind::AddrNotAvailable.into());
    for address in server.to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let stream = result?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    Ok(stream)
}
