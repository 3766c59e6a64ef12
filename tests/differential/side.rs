//! The connections of one program to one server.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use crate::jute::{Body, Reader, body, op};
use crate::servers::PATIENCE;
use crate::transcript::{EVENT_XID, Names};

/// Changes or drops a frame on its way from the server.
pub type Tamper = fn(Vec<u8>) -> Option<Vec<u8>>;

#[derive(Clone)]
pub struct Request {
    pub opcode: i32,
    pub body: Body,
    /// The body is preceded by the zxid of the write this many before the latest.
    pub since: Option<usize>,
}

impl From<(i32, Body)> for Request {
    fn from((opcode, body): (i32, Body)) -> Self {
        Self { opcode, body, since: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    NewSession,
    SameSession,
    WrongPassword,
    /// It has seen a zxid that the server has not.
    Future,
}

#[derive(Clone, Copy, Debug)]
pub struct Greeting {
    pub claim: Claim,
    pub timeout: i32,
    pub read_only: Option<bool>,
}

#[derive(Default)]
struct Client {
    stream: Option<BufReader<TcpStream>>,
    session: i64,
    password: Vec<u8>,
    xid: i32,
}

pub struct Side {
    address: SocketAddr,
    tamper: Tamper,
    clients: HashMap<usize, Client>,
    names: Names,
    /// The zxids at which sessions ended.
    closes: HashSet<i64>,
}

impl Side {
    pub fn new(address: SocketAddr, tamper: Tamper) -> Self {
        let (clients, names, closes) = Default::default();
        Self { address, tamper, clients, names, closes }
    }

    /// Drops the client's connection, if it has one, and makes another.
    pub fn connect(&mut self, client: usize, greeting: Greeting) -> String {
        let client = self.clients.entry(client).or_default();
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (session, password) = match greeting.claim {
            Claim::NewSession => (0, &[0; 16][..]),
            Claim::WrongPassword => (client.session, &[7; 16][..]),
            Claim::SameSession | Claim::Future => (client.session, &client.password[..]),
        };
        let seen =
            if greeting.claim == Claim::Future { 1 << 60 } else { self.names.recent_zxid(0) };
        let mut request = body().int(0).long(seen).int(greeting.timeout).long(session);
        request = request.bytes(password);
        request.0.extend(greeting.read_only.map(u8::from));
        (&stream).write_all(&body().bytes(request.0).0).unwrap();
        let stream = client.stream.insert(BufReader::new(stream));
        let Some(frame) = read_frame(stream) else { return "closed".into() };
        let mut r = Reader(&frame);
        let (version, timeout, id) = (r.int().unwrap(), r.int().unwrap(), r.long().unwrap());
        let given = r.nullable().flatten().unwrap();
        let grant = match id {
            0 => format!("expired {given:?}"),
            _ if id == session => format!("granted again, same password: {}", given == password),
            _ => {
                self.names.sessions.push(id);
                (client.session, client.password) = (id, given.to_vec());
                format!("granted, with a password of {}", given.len())
            }
        };
        format!("{grant}, version {version}, timeout {timeout}, then {:?}", r.0)
    }

    /// Sends all of `requests` at once.
    pub fn send(&mut self, client: usize, requests: &[Request]) {
        let client = self.clients.get_mut(&client).unwrap();
        let frames = requests.iter().fold(body(), |frames, request| {
            client.xid += 1;
            let xid = match request.opcode {
                op::PING => -2,
                op::AUTH => -4,
                op::SET_WATCHES | op::SET_WATCHES2 => -8,
                _ => client.xid,
            };
            let since = request.since.map(|back| body().long(self.names.recent_zxid(back)));
            let header = body().int(xid).int(request.opcode).then(since.unwrap_or_default());
            frames.bytes(header.raw(&request.body.0).0)
        });
        client.stream.as_mut().unwrap().get_ref().write_all(&frames.0).unwrap();
    }

    /// A line for each frame up to the last reply, with the opcode it answers. With `until_closed`
    /// it reads on to the end of the stream.
    pub fn receive(
        &mut self,
        client: usize,
        requests: &[Request],
        until_closed: bool,
    ) -> Vec<(i32, String)> {
        let stream = self.clients.get_mut(&client).unwrap().stream.as_mut().unwrap();
        let mut opcodes = requests.iter().map(|request| request.opcode).peekable();
        let mut frames = Vec::new();
        while until_closed || opcodes.peek().is_some() {
            let Some(frame) = read_frame(stream) else { break };
            let mut header = Reader(&frame);
            let (is_event, zxid) = (header.int() == Some(EVENT_XID), header.long().unwrap_or(0));
            let opcode = if is_event { None } else { opcodes.next() };
            opcode.inspect(|&opcode| _ = self.names.learn(opcode, &frame));
            self.closes.extend((opcode == Some(op::CLOSE)).then_some(zxid));
            frames.extend((self.tamper)(frame).map(|frame| (opcode.unwrap_or(0), zxid, frame)));
        }
        let mut lines = Vec::new();
        for group in frames.chunk_by(|a, b| (a.0, b.0, a.1) == (0, 0, b.1)) {
            let start = lines.len();
            for (opcode, _, frame) in group {
                lines.push((*opcode, self.names.describe(*opcode, frame)));
            }
            // A session's ephemerals go in no promised order.
            if self.closes.contains(&group[0].1) {
                lines[start..].sort();
            }
        }
        lines.extend(opcodes.map(|opcode| (opcode, "closed".into())));
        lines
    }
}

/// `None` once the server has hung up.
fn read_frame(stream: &mut impl Read) -> Option<Vec<u8>> {
    let mut fill = |buffer: &mut [u8]| match stream.read_exact(buffer).map_err(|e| e.kind()) {
        Ok(()) => Some(()),
        Err(ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => None,
        Err(other) => panic!("a server neither answers nor hangs up: {other}"),
    };
    let mut length = [0; 4];
    fill(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    fill(&mut frame).map(|()| frame)
}
