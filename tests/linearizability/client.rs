//! Clients that write, compare-and-set and read after a sync, and record what they saw.

use std::collections::BTreeSet;
use std::io::{self, Read as _, Write as _};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use zoolet::model::{
    ANY_VERSION, Acl, Connect, CreateMode, ErrorCode, Perms, Query, Read, Reconfig, Reply, Request,
    Write,
};
use zoolet::wire::{self, ConnectRequest};

use crate::ensemble::until;
use crate::history::{self, Call, Content, Entry};

const REGISTERS: usize = 3;
/// Values are padded, so that snapshots and purges come often.
const VALUE_BYTES: usize = 4000;
const PATIENCE: Duration = Duration::from_secs(2);
/// Clients pause for up to this long, which keeps a soak light.
const PAUSE_MS: u64 = 50;

/// A session of its own, which is left to expire.
pub struct Connection(TcpStream);

impl Connection {
    pub fn open(address: SocketAddr) -> io::Result<Self> {
        let mut connection = Self(TcpStream::connect(address)?);
        connection.0.set_nodelay(true)?;
        connection.0.set_read_timeout(Some(PATIENCE))?;
        let connect = Connect { timeout: Duration::from_secs(6), ..Connect::default() };
        let mut out = Vec::new();
        wire::encode_connect(
            &mut out,
            &ConnectRequest { is_extended: false, connect, read_only: None },
        );
        let reply = wire::decode_connect_reply(&connection.exchange(&out)?).unwrap();
        reply.granted.map(|_| connection).ok_or(io::ErrorKind::ConnectionAborted.into())
    }

    pub fn reconfig(&mut self, members: String) -> io::Result<Result<(), ErrorCode>> {
        let secret = b"super:secret".into();
        self.call(Request::Auth { scheme: "digest".into(), secret }, |_| ())?;
        let change = Reconfig { members: Some(members), ..Reconfig::default() };
        self.call(Request::Reconfig(change.into()), |result| result.map(drop))
    }

    fn exchange(&mut self, frame: &[u8]) -> io::Result<Vec<u8>> {
        self.0.write_all(frame)?;
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut body)?;
        Ok(body)
    }

    /// An `Err` leaves the outcome unknown, and the connection useless.
    fn call<T>(
        &mut self,
        request: Request<'_>,
        take: impl FnOnce(Result<Reply<'_>, ErrorCode>) -> T,
    ) -> io::Result<T> {
        let mut out = Vec::new();
        let tag = wire::encode_request(&mut out, 1, &request).unwrap();
        let frame = self.exchange(&out)?;
        let (header, body) = wire::decode_reply_header(&frame).unwrap();
        match header.result() {
            Err(ErrorCode::SessionExpired) => Err(io::ErrorKind::ConnectionAborted.into()),
            result => Ok(take(result.map(|()| wire::decode_reply(&tag, body).unwrap()))),
        }
    }
}

/// One round's registers, and all that is done with them.
pub struct Workload {
    paths: [String; REGISTERS],
    began: Instant,
    last_value: AtomicU64,
    acknowledged: AtomicUsize,
    epochs: Mutex<BTreeSet<u64>>,
    history: Mutex<Vec<Entry>>,
}

fn padded(value: u64) -> Vec<u8> {
    value.to_le_bytes().repeat(VALUE_BYTES / 8)
}

impl Workload {
    pub fn new(round: u32) -> Self {
        Self {
            paths: std::array::from_fn(|register| format!("/{round}-{register}")),
            began: Instant::now(),
            last_value: AtomicU64::default(),
            acknowledged: AtomicUsize::default(),
            epochs: Mutex::default(),
            history: Mutex::default(),
        }
    }

    pub fn acknowledged(&self) -> usize {
        self.acknowledged.load(Ordering::Relaxed)
    }

    pub fn epochs(&self) -> BTreeSet<u64> {
        self.epochs.lock().clone()
    }

    pub fn take_history(&self) -> Vec<Entry> {
        std::mem::take(&mut self.history.lock())
    }

    pub fn create_registers(&self, address: SocketAddr) {
        self.for_each_register(address, ErrorCode::NodeExists, |path| Write::Create {
            path: path.into(),
            data: Some(padded(0).into()),
            acl: [Acl::anyone(Perms::ALL)].into(),
            mode: CreateMode::Persistent,
        });
    }

    pub fn delete_registers(&self, address: SocketAddr) {
        self.for_each_register(address, ErrorCode::NoNode, |path| Write::Delete {
            path: path.into(),
            version: ANY_VERSION,
        });
    }

    /// Tries until it is done. `if_repeated` is the answer if an earlier try did it.
    fn for_each_register(
        &self,
        address: SocketAddr,
        if_repeated: ErrorCode,
        write: impl Fn(&str) -> Write<'_>,
    ) {
        let check = |result: Result<Reply<'_>, ErrorCode>| {
            assert_eq!(result.err().unwrap_or(if_repeated), if_repeated);
        };
        until("the registers to be created or deleted", || {
            let mut connection = Connection::open(address).ok()?;
            let mut writes = self.paths.iter().map(|path| Request::Write(write(path)));
            writes.try_for_each(|request| connection.call(request, check)).ok()
        });
    }

    pub fn run_client(
        &self,
        address: SocketAddr,
        writes: bool,
        mut random: Rng,
        is_over: &AtomicBool,
    ) {
        let mut held = None;
        while !is_over.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(random.u64(..PAUSE_MS)));
            let Some(mut connection) = held.take().or_else(|| Connection::open(address).ok())
            else {
                continue;
            };
            let register = random.usize(..REGISTERS);
            let outcome = match (writes, random.bool()) {
                (false, _) => self.read(&mut connection, register).map(drop),
                (true, false) => self.write(&mut connection, register, ANY_VERSION),
                (true, true) => (self.read(&mut connection, register))
                    .and_then(|seen| self.write(&mut connection, register, seen.version)),
            };
            held = outcome.is_ok().then_some(connection);
        }
    }

    pub fn read_all(&self, connection: &mut Connection) -> io::Result<()> {
        (0..REGISTERS).try_for_each(|register| self.read(connection, register).map(drop))
    }

    fn now(&self) -> i64 {
        self.began.elapsed().as_nanos() as i64
    }

    fn record(&self, register: usize, call: Call, began: i64) {
        let entry = history::entry(register, call, began, self.now());
        self.history.lock().push(entry);
    }

    /// A read that fails says nothing, and is not recorded.
    fn read(&self, connection: &mut Connection, register: usize) -> io::Result<Content> {
        let ask = |query| Request::Read(Read { path: self.paths[register].as_str().into(), query });
        let began = self.now();
        connection.call(ask(Query::Sync), |result| assert!(result.is_ok(), "{result:?}"))?;
        let seen = connection.call(ask(Query::Data { watch: false }), |result| {
            let Ok(Reply::Data(Some(data), stat)) = result else { panic!("read {result:?}") };
            let value = u64::from_le_bytes(*data.first_chunk().unwrap());
            assert_eq!(data, padded(value));
            Content { value, version: stat.version }
        })?;
        self.record(register, Call::Read(seen), began);
        Ok(seen)
    }

    fn write(&self, connection: &mut Connection, register: usize, expected: i32) -> io::Result<()> {
        let value = self.last_value.fetch_add(1, Ordering::Relaxed) + 1;
        let (path, data) = (self.paths[register].as_str().into(), Some(padded(value).into()));
        let request = Request::Write(Write::SetData { path, data, version: expected });
        let began = self.now();
        let outcome = connection.call(request, |result| match result {
            Ok(Reply::Stat(stat)) => {
                self.acknowledged.fetch_add(1, Ordering::Relaxed);
                self.epochs.lock().insert(stat.mzxid.0 >> 32);
                Call::Wrote { expected, result: Content { value, version: stat.version } }
            }
            Err(ErrorCode::BadVersion) => Call::Refused { expected },
            other => panic!("a write gave {other:?}"),
        });
        let call = *outcome.as_ref().unwrap_or(&Call::Unknown { expected, value });
        self.record(register, call, began);
        outcome.map(drop)
    }
}
