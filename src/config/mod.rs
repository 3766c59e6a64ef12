//! Settings, their checks, and `zoo.cfg`.

mod check;
mod file;
mod http;
mod keys;
mod properties;
pub mod security;
mod settings;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use http::{Http, HttpPort};
pub use settings::{Dirs, Secret, Settings, WordWhitelist};

use crate::model::{Address, DigestHash, DigestMode, Error, ErrorCode, Member, Result, ServerId};

/// How a server is set up: in code, from a `zoo.cfg`, or first the one and then the other.
///
/// ```
/// let config = zoolet::Config::new("data")
///     .id(1)
///     .member(1, "a:2888")
///     .member(2, "b:2888")
///     .member(3, "c:2888")
///     .secret("the same on all three")
///     .listen("127.0.0.1:2181");
/// # config.check().unwrap();
/// ```
///
/// The chainable methods never fail. A mistake in one is reported, as [`ErrorCode::BadConfig`],
/// when the server is opened. The last value given for a setting wins.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    /// The `zoo.cfg` this began as.
    file: Option<PathBuf>,
    in_memory: bool,
    given: Given,
    /// By key, so that a later value replaces the verdict on an earlier one.
    mistakes: BTreeMap<String, Error>,
    warnings: BTreeMap<String, String>,
}

/// Each setting as it was given, valid in itself but not yet compared with the others.
#[derive(Clone, Debug, Default)]
struct Given {
    data_dir: Option<PathBuf>,
    log_dir: Option<PathBuf>,
    id: Option<ServerId>,
    members: BTreeMap<ServerId, Member>,
    members_file: Option<PathBuf>,
    observer: Option<bool>,
    standalone: Option<bool>,
    peers_on_all_interfaces: Option<bool>,
    join: Option<bool>,
    secret: Option<Secret>,
    secret_file: Option<PathBuf>,
    client_host: Option<String>,
    client_port: Option<u16>,
    election_timeout: Option<Duration>,
    tick: Option<Duration>,
    min_session_timeout: Option<Duration>,
    max_session_timeout: Option<Duration>,
    max_request_bytes: Option<usize>,
    max_connections_per_address: Option<usize>,
    max_connections: Option<usize>,
    max_watches_per_client: Option<usize>,
    history_bytes: Option<usize>,
    snapshot_after_bytes: Option<u64>,
    retain_snapshots: Option<usize>,
    reconfig_enabled: Option<bool>,
    super_digest: Option<Secret>,
    security: security::SecurityKeys,
    http: http::HttpKeys,
    word_whitelist: Option<WordWhitelist>,
    reap_interval: Option<Duration>,
    read_only_mode: Option<bool>,
    enforce_quota: Option<bool>,
    digest_mode: Option<DigestMode>,
    digest_hash: Option<DigestHash>,
    scrub_interval: Option<Duration>,
}

impl Config {
    /// A lone server that keeps its data in `dir` and opens no socket.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let mut config = Self::empty();
        config.given.data_dir = Some(dir.into());
        config
    }

    /// A lone server that writes nothing to disk, and loses everything when it closes.
    pub fn in_memory() -> Self {
        Self { in_memory: true, ..Self::empty() }
    }

    /// Reads a `zoo.cfg`. The file is never written.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut config = Self { file: Some(path.to_owned()), ..Self::empty() };
        config.load(path, file::read_properties(path)?)?;
        Ok(config)
    }

    /// This server's id, in place of a `myid` file in the data directory.
    pub fn id(self, id: u64) -> Self {
        self.with("myid", id)
    }

    /// Names a server of the ensemble. Every server lists all of them, itself included.
    /// `address` is `host:port`, or anything else that a `server.N` line may hold.
    pub fn member(self, id: u64, address: impl fmt::Display) -> Self {
        self.with(&format!("server.{id}"), address)
    }

    /// What the servers of an ensemble prove to each other that they know.
    pub fn secret(mut self, secret: impl AsRef<[u8]>) -> Self {
        let outcome = value::secret(secret.as_ref()).map(|secret| self.given.secret = Some(secret));
        self.remember("peerSecret", outcome.map_err(|why| bad(format!("peerSecret: {why}"))));
        self
    }

    /// Opens a port for ZooKeeper clients at `host:port`. Port 0 means any free one.
    pub fn listen(mut self, address: impl fmt::Display) -> Self {
        let text = address.to_string();
        let outcome = text.parse().map(|Address { host, port }| {
            (self.given.client_host, self.given.client_port) = (Some(host), Some(port));
        });
        self.remember("listen", outcome.map_err(|why| bad_value("listen", &text, &why)));
        self
    }

    /// Keeps the journal in `dir`, perhaps on a disk of its own, and not in the data directory.
    pub fn log_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.given.log_dir = Some(dir.into());
        self
    }

    /// How long a silent peer is waited for. The default is 600 ms.
    pub fn election_timeout(self, timeout: Duration) -> Self {
        self.with("electionTimeoutMs", timeout.as_millis())
    }

    /// The least and the most that a session's timeout may be. The default is 6 s to 60 s.
    pub fn session_timeouts(self, min: Duration, max: Duration) -> Self {
        self.with("minSessionTimeout", min.as_millis()).with("maxSessionTimeout", max.as_millis())
    }

    /// Says that this server is new to a running ensemble, and must never found one.
    pub fn join(self, join: bool) -> Self {
        self.with("join", join)
    }

    /// The chainable form of [`set`](Self::set).
    pub fn with(mut self, key: &str, value: impl fmt::Display) -> Self {
        if let Err(mistake) = self.set(key, &value.to_string()) {
            self.remember(keys::bare(key), Err(mistake));
        }
        self
    }

    /// Sets any `zoo.cfg` key. A bad value is refused and changes nothing. An unknown key is a
    /// warning, logged when the server opens.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let key = keys::bare(key);
        match keys::apply(&mut self.given, key, value)? {
            Some(warning) => self.warnings.insert(key.to_owned(), warning),
            None => self.warnings.remove(key),
        };
        self.mistakes.remove(key);
        Ok(())
    }

    fn empty() -> Self {
        Self {
            file: None,
            in_memory: false,
            given: Given::default(),
            mistakes: BTreeMap::new(),
            warnings: BTreeMap::new(),
        }
    }

    fn remember(&mut self, key: &str, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.mistakes.remove(key),
            Err(mistake) => self.mistakes.insert(key.to_owned(), mistake),
        };
    }
}

fn bad(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::BadConfig, message)
}

fn bad_value(key: &str, value: &str, why: &str) -> Error {
    bad(format!("{}=\"{}\": {why}", shown(key), shown(value)))
}

/// A user's text, made fit for a log or a terminal.
fn shown(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((cut, _)) => format!("{}...", text[..cut].escape_debug()),
        None => text.escape_debug().to_string(),
    }
}
