//! What a server can tell of itself, as plain figures with no format.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::{ServerId, SessionId, Zxid};
use crate::zab::Configuration;

/// Tools parse the release of ZooKeeper and a date of building out of this. The date is fixed, so
/// that builds are reproducible, and is in the form that go-zookeeper requires.
pub const VERSION: &str =
    concat!("3.9.6-zoolet-", env!("CARGO_PKG_VERSION"), ", built on 01/01/1970 00:00 GMT");

/// The mode of a server that has no quorum, and serves reads all the same.
pub const READ_ONLY: &str = "read-only";

/// What ZooKeeper calls a mode where it tells the phase of the protocol too.
pub fn peer_state(mode: &str) -> Option<&'static str> {
    match mode {
        "leader" => Some("leading - broadcast"),
        "follower" => Some("following - broadcast"),
        "observer" => Some("observing - broadcast"),
        _ => None,
    }
}

/// Gathers each group of figures when it is asked for, since some take long on a large server.
pub trait StatusSource {
    /// `standalone`, `leader`, `follower`, `observer` or [`READ_ONLY`]; `None` while not serving.
    fn mode(&self) -> Option<&'static str>;
    fn summary(&self) -> Summary;
    fn load(&self) -> Load;
    fn setup(&self) -> Setup;
    fn disk_usage(&mut self) -> DiskUsage;
    /// Oldest first.
    fn connections(&self) -> Vec<ConnectionReport>;
    /// Those of the whole ensemble, in order of id.
    fn sessions(&self) -> Vec<SessionReport>;
    fn watch_counts(&self) -> WatchCounts;
    /// Each path that a session of this server watches, in any way.
    fn watches(&self) -> Vec<(SessionId, String)>;
    /// The digest log, oldest first. Its values can be compared, but tell nothing of the data.
    fn digests(&self) -> Vec<(Zxid, u64)>;
    fn reset_summary(&mut self);
    fn reset_connections(&mut self);
}

/// The latest, least, greatest and mean of some measure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub last: u64,
    pub least: u64,
    pub greatest: u64,
    pub mean: f64,
}

/// Frames on the client port, since the start or the last reset.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub received: u64,
    pub sent: u64,
    /// From request to reply, in milliseconds.
    pub latency: Spread,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub zxid: Zxid,
    /// One more than there are, since ZooKeeper counts the root twice.
    pub node_count: u64,
    pub connections: u64,
    pub outstanding: u64,
    pub traffic: Traffic,
    /// On the leader of an ensemble.
    pub leadership: Option<Leadership>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Leadership {
    pub uptime: Duration,
    /// The members that are in step with it.
    pub followers: u64,
    pub observers: u64,
    /// In bytes.
    pub proposal_size: Spread,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    pub uptime: Duration,
    pub sessions: u64,
    pub read_only_sessions: u64,
    pub ephemerals: u64,
    pub watches: u64,
    /// Of all paths and data.
    pub data_bytes: u64,
    /// None on a lone server.
    pub voters: Option<u64>,
    /// The process's, where the system tells.
    pub open_files: Option<u64>,
    pub max_open_files: Option<u64>,
}

/// The whole numbers that monitors collect, under ZooKeeper's names for them.
pub fn counts(summary: &Summary, load: &Load) -> Vec<(&'static str, u64)> {
    let millis = |time: Duration| time.as_millis() as u64;
    let mut counts = vec![
        ("max_latency", summary.traffic.latency.greatest),
        ("min_latency", summary.traffic.latency.least),
        ("packets_received", summary.traffic.received),
        ("packets_sent", summary.traffic.sent),
        ("num_alive_connections", summary.connections),
        ("outstanding_requests", summary.outstanding),
        ("znode_count", summary.node_count),
        ("watch_count", load.watches),
        ("ephemerals_count", load.ephemerals),
        ("approximate_data_size", load.data_bytes),
        ("uptime", millis(load.uptime)),
        ("global_sessions", load.sessions),
        ("local_sessions", load.read_only_sessions),
    ];
    counts.extend(load.open_files.map(|count| ("open_file_descriptor_count", count)));
    counts.extend(load.max_open_files.map(|count| ("max_file_descriptor_count", count)));
    counts.extend(load.voters.map(|count| ("quorum_size", count)));
    if let Some(Leadership { uptime, followers, observers, proposal_size }) = summary.leadership {
        counts.extend([
            ("learners", followers + observers),
            // What `learners` was called before 3.6, which many monitors still look for.
            ("followers", followers + observers),
            ("synced_followers", followers),
            ("synced_observers", observers),
            ("leader_uptime", millis(uptime)),
            ("last_proposal_size", proposal_size.last),
            ("min_proposal_size", proposal_size.least),
            ("max_proposal_size", proposal_size.greatest),
        ]);
    }
    counts
}

/// The settings in force. None of them is secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub id: ServerId,
    pub client_port: Option<u16>,
    pub secure_client_port: Option<u16>,
    /// The data directory and the journal's; none for a server in memory.
    pub dirs: Option<(PathBuf, PathBuf)>,
    pub tick: Duration,
    pub max_connections_per_address: usize,
    pub min_session_timeout: Duration,
    pub max_session_timeout: Duration,
    pub election_timeout: Duration,
    /// Has no members on a lone server.
    pub configuration: Configuration,
}

/// The bytes in the files of the data directory and of the journal's, which may be the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiskUsage {
    pub data: u64,
    pub log: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConnectionReport {
    pub address: SocketAddr,
    pub outstanding: u64,
    pub traffic: Traffic,
    /// Once it has been granted one.
    pub session: Option<ConnectedSession>,
}

/// Times are in milliseconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct ConnectedSession {
    pub id: SessionId,
    pub timeout: Duration,
    pub established: i64,
    /// Of the last request answered; none if that was the handshake.
    pub last_opcode: Option<i32>,
    /// The last that the client numbered itself.
    pub last_xid: i32,
    pub last_zxid: Zxid,
    pub last_reply: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SessionReport {
    pub id: SessionId,
    pub timeout: Duration,
    pub ephemerals: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WatchCounts {
    pub clients: u64,
    pub paths: u64,
    pub watches: u64,
}
