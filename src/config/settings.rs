//! What a checked configuration comes to.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::security::Security;
use crate::model::{Address, DigestSettings, Membership, ServerId};

/// Every setting, checked, with defaults filled in.
#[derive(Clone)]
pub struct Settings {
    /// `None` for a server in memory.
    pub dirs: Option<Dirs>,
    pub id: ServerId,
    /// Empty for a lone server; otherwise it holds `id`.
    pub membership: Membership,
    /// `None` exactly when `membership` is empty.
    pub peer_listen: Option<Address>,
    pub secret: Option<Secret>,
    /// Port 0 means any free port.
    pub client_listen: Option<Address>,
    /// This server is new to a running ensemble, and must never found one.
    pub join: bool,
    pub election_timeout: Duration,
    /// Only reported: the session timeouts have their defaults from it already.
    pub tick: Duration,
    /// In milliseconds, this and the maximum fit an `i32`.
    pub min_session_timeout: Duration,
    pub max_session_timeout: Duration,
    pub max_request_bytes: usize,
    /// 0 means unlimited.
    pub max_connections_per_address: usize,
    /// 0 means unlimited.
    pub max_connections: usize,
    pub max_watches_per_client: usize,
    /// How much of the latest changes is kept for feeds to catch up from.
    pub history_bytes: usize,
    /// The least that the journal grows between snapshots.
    pub snapshot_after_bytes: u64,
    pub retain_snapshots: usize,
    pub reconfig_enabled: bool,
    /// The `digest` identity that passes every ACL.
    pub super_digest: Option<String>,
    pub security: Security,
    pub http: super::Http,
    pub word_whitelist: WordWhitelist,
    /// How often empty containers and expired TTL znodes are looked for.
    pub reap_interval: Duration,
    /// Without a quorum, it still serves reads to the clients that accept that.
    pub read_only_mode: bool,
    /// As leader, it refuses writes beyond a quota's hard limit.
    pub enforce_quota: bool,
    /// What this server would like; the ensemble goes by the majority.
    pub digest: DigestSettings,
    pub scrub_interval: Duration,
    /// To be logged when the server opens. Users' text in them is already escaped.
    pub warnings: Vec<String>,
}

/// Not derived, since `super_digest` must stay out of logs.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("dirs", &self.dirs)
            .field("id", &self.id)
            .field("membership", &self.membership)
            .field("peer_listen", &self.peer_listen)
            .field("client_listen", &self.client_listen)
            .field("warnings", &self.warnings)
            .finish_non_exhaustive()
    }
}

/// Absolute paths, so that the host program may change its working directory. They may be equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dirs {
    pub data: PathBuf,
    pub log: PathBuf,
}

/// Bytes that are never shown.
#[derive(Clone)]
pub struct Secret(pub(super) Vec<u8>);

impl Secret {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// For one that was given as text.
    pub fn as_text(&self) -> &str {
        str::from_utf8(&self.0).expect("passwords are made from text")
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// The four-letter words that the client port answers.
#[derive(Clone, Debug)]
pub struct WordWhitelist(Vec<String>);

impl WordWhitelist {
    pub(super) fn new(list: &str) -> Self {
        Self(list.split(',').map(|word| word.trim().to_owned()).collect())
    }

    pub(super) fn with(mut self, word: Option<&str>) -> Self {
        self.0.extend(word.map(String::from));
        self
    }

    pub fn allows(&self, word: &str) -> bool {
        word == "srvr" || self.0.iter().any(|listed| listed == word || listed == "*")
    }
}

/// `srvr`, ZooKeeper's default, and the words that tell a stranger no more than it does.
impl Default for WordWhitelist {
    fn default() -> Self {
        Self::new("ruok, envi, isro, hash")
    }
}
