//! A blocking session, for the work before and after the load.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Read as _, Write as _};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use zoolet::config::security::Login;
use zoolet::model::{Connect, ErrorCode, Query, Read, Reply, Request};
use zoolet::wire::digest_md5::Response;
use zoolet::wire::{self, ConnectRequest, Tag};

use super::tls::Cipher;
use super::{MAX_REPLY, Options};
use crate::Outcome;

/// Servers clamp this to their own limits. Nothing pings: connections are busy or short-lived.
const SESSION_TIMEOUT: Duration = Duration::from_secs(40);
/// How many bytes of requests [`Client::call_all`] sends before it takes their replies.
const BATCH_BYTES: usize = 32 << 10;

pub const CLOSED: &str = "the server closed the connection (it may have lost its quorum, or a \
                          request may exceed its jute.maxbuffer)";
const REFUSED: &str = "the server gave no session (it may have no leader, have reached \
                       maxClientCnxns, or want TLS)";

pub struct Client {
    pub server: String,
    pub stream: TcpStream,
    pub cipher: Cipher,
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
    pub fn connect(server: &str, options: &Options) -> Outcome<Self> {
        let stream = dial(server, options.timeout)
            .map_err(|error| blame(server, format_args!("cannot connect: {error}")))?;
        let mut client = Self {
            server: server.into(),
            stream,
            cipher: Cipher::default(),
            input: vec![],
            taken: 0,
            xid: 0,
        };
        client.handshake(options).map_err(|error| blame(server, error))?;
        Ok(client)
    }

    /// Connects to the first server that will have it.
    pub fn connect_any(options: &Options) -> Outcome<Self> {
        let mut errors = Vec::new();
        for server in &options.servers {
            match Self::connect(server, options) {
                Ok(client) => return Ok(client),
                Err(error) => errors.push(error.to_string()),
            }
        }
        Err(errors.join("; ").into())
    }

    fn handshake(&mut self, Options { security, .. }: &Options) -> Outcome {
        if let Some(tls) = &security.tls {
            self.cipher = Cipher::shake_hands(tls, &self.server, &mut self.stream)?;
        }
        let connect = Connect { timeout: SESSION_TIMEOUT, ..Connect::default() };
        let mut out = Vec::new();
        wire::encode_connect(
            &mut out,
            &ConnectRequest { connect, read_only: Some(false), is_extended: false },
        );
        self.send(&out, REFUSED)?;
        wire::decode_connect_reply(self.next_frame(REFUSED)?)?.granted.ok_or(REFUSED)?;
        security.login.as_ref().map_or(Ok(()), |login| self.log_in(login))
    }

    fn log_in(&mut self, Login { user, password }: &Login) -> Outcome {
        let mut nonce = [0; _];
        getrandom::fill(&mut nonce).map_err(|error| error.to_string())?;
        let response = Response::new(&self.sasl(&[])?, user, password.as_text(), &nonce)?;
        Ok(response.check_confirmation(&self.sasl(response.token.as_bytes())?)?)
    }

    fn sasl(&mut self, token: &[u8]) -> Outcome<Vec<u8>> {
        let mut out = Vec::new();
        wire::sasl::encode_request(&mut out, 0, token);
        self.send(&out, CLOSED)?;
        let (_, body) = wire::decode_reply_header(self.next_frame(CLOSED)?)?;
        Ok(wire::sasl::decode_reply(body)?.ok_or("the server refused the SASL login")?.to_vec())
    }

    fn send(&mut self, bytes: &[u8], closed: &str) -> Outcome {
        self.stream.write_all(self.cipher.seal(bytes)?).map_err(|error| explain(error, closed))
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
        self.send(&out, CLOSED)?;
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
                Ok(count) => {
                    self.cipher.open(&chunk[..count], |text| Ok(self.input.write_all(text)?))?
                }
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
