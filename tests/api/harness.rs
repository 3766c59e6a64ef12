use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use zoolet::{Call, Config, ErrorCode, Event, Feed, Role, Server, Session, Watch};

/// Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn lone() -> (Server, Session) {
    let server = Server::in_memory().unwrap();
    let session = server.session().unwrap();
    (server, session)
}

pub fn code<T: std::fmt::Debug>(call: Call<T>) -> ErrorCode {
    call.wait().unwrap_err().code()
}

pub fn data(session: &Session, path: &str) -> String {
    String::from_utf8(session.get(path).wait().unwrap().0).unwrap()
}

pub fn record(session: &Session, path: &str) -> (Watch, Receiver<Event>) {
    let (sender, events) = channel();
    (session.watch(Feed::tree(path), move |event| drop(sender.send(event))).wait().unwrap(), events)
}

pub fn next<T>(events: &Receiver<T>) -> T {
    events.recv_timeout(PATIENCE).unwrap()
}

#[track_caller]
pub fn until<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Below the ports that outgoing connections get, which could take one while its server is down.
pub fn free_address() -> String {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 4000 + (std::process::id() % 25) as u16 * 200;
    until(|| {
        let address = format!("127.0.0.1:{}", first + NEXT.fetch_add(1, Ordering::Relaxed));
        TcpListener::bind(&address).ok().map(|_| address)
    })
}

/// Servers in this process, with ids from 1.
pub struct Cluster {
    servers: Vec<Option<Server>>,
    pub addresses: Vec<String>,
    settings: Vec<(&'static str, &'static str)>,
    scratch: TempDir,
}

impl Cluster {
    pub fn start(size: u64, settings: &[(&'static str, &'static str)]) -> Self {
        let mut cluster = Self {
            servers: Vec::new(),
            addresses: Vec::new(),
            settings: settings.to_vec(),
            scratch: TempDir::new().unwrap(),
        };
        (0..size).for_each(|_| _ = cluster.reserve());
        (1..=size).for_each(|id| cluster.open(id));
        cluster.await_voters();
        cluster
    }

    /// Names one more member in the settings of servers opened from now on.
    pub fn reserve(&mut self) -> u64 {
        self.servers.push(None);
        self.addresses.push(free_address());
        self.addresses.len() as u64
    }

    pub fn directory(&self, id: u64) -> PathBuf {
        self.scratch.path().join(id.to_string())
    }

    pub fn config(&self, id: u64) -> Config {
        let config = Config::new(self.directory(id)).id(id).secret("shared");
        let config = (1..)
            .zip(&self.addresses)
            .fold(config, |config, (id, address)| config.member(id, address));
        self.settings.iter().fold(config, |config, (key, value)| config.with(key, value))
    }

    pub fn open(&mut self, id: u64) {
        self.open_with(id, &self.config(id));
    }

    pub fn open_with(&mut self, id: u64, config: &Config) {
        self.servers[id as usize - 1] = Some(Server::start(config).unwrap());
    }

    pub fn close(&mut self, id: u64) {
        self.servers[id as usize - 1] = None;
    }

    pub fn wipe(&mut self, id: u64) {
        self.close(id);
        std::fs::remove_dir_all(self.directory(id)).unwrap();
    }

    pub fn server(&self, id: u64) -> &Server {
        self.servers[id as usize - 1].as_ref().unwrap()
    }

    pub fn session(&self, id: u64) -> Session {
        self.server(id).open_session(Duration::from_secs(30), PATIENCE).wait().unwrap()
    }

    pub fn brief_session(&self, id: u64) -> Session {
        self.server(id).open_session(Duration::from_secs(3), PATIENCE).wait().unwrap()
    }

    fn running(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter().flatten()
    }

    pub fn with_role(&self, role: Role) -> u64 {
        until(|| self.running().map(Server::status).find(|status| status.role == role)).id.0
    }

    pub fn await_voters(&self) {
        until(|| self.running().all(|server| server.status().votes).then_some(()));
    }

    /// Waits until every running server is at the same zxid, and checks their digests there.
    pub fn assert_agreement(&self) {
        let statuses = until(|| {
            let statuses: Vec<_> = self.running().map(Server::status).collect();
            statuses.iter().all(|status| status.zxid == statuses[0].zxid).then_some(statuses)
        });
        assert!(statuses.iter().all(|status| status.digest == statuses[0].digest), "{statuses:?}");
    }
}
