//! The four-letter words, which a client may send in place of its first frame.

use crate::model::Zxid;

/// Tools parse the release of ZooKeeper and a date of building out of this. The date is fixed, so
/// that builds are reproducible, and is in the form that go-zookeeper requires.
const VERSION: &str =
    concat!("3.9.6-zoolet-", env!("CARGO_PKG_VERSION"), ", built on 01/01/1970 00:00 GMT");

const NOT_SERVING: &str = "This ZooKeeper instance is not currently serving requests\n";

const WORDS: [&str; 18] = [
    "conf", "cons", "crst", "dirs", "dump", "envi", "gtmk", "hash", "isro", "mntr", "ruok", "srst",
    "srvr", "stat", "stmk", "wchc", "wchp", "wchs",
];

/// A word that ZooKeeper knows. The server sends its answer and closes the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(&'static str);

/// What the words tell of a server.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServerReport {
    /// `standalone`, `leader`, `follower`, `observer` or `read-only`; `None` while not serving.
    pub mode: Option<&'static str>,
    pub zxid: Zxid,
    pub node_count: u64,
    pub connections: u64,
    pub outstanding: u64,
    pub received: u64,
    pub sent: u64,
    /// The least, the mean and the greatest.
    pub latency_ms: (u64, f64, u64),
    /// The digest log, oldest first.
    pub digests: Vec<(Zxid, u64)>,
}

impl Word {
    /// Takes the first four bytes of a connection.
    pub fn parse(bytes: [u8; 4]) -> Option<Self> {
        WORDS.into_iter().find(|word| word.as_bytes() == bytes).map(Self)
    }

    pub fn answer(self, report: &ServerReport) -> String {
        match (self.0, report.mode) {
            ("ruok", _) => "imok".into(),
            ("isro", None) => "null".into(),
            ("isro", Some("read-only")) => "ro".into(),
            ("isro", Some(_)) => "rw".into(),
            ("hash", _) => report
                .digests
                .iter()
                .map(|(zxid, digest)| format!("{:x}: {}\n", zxid.0, digest.cast_signed()))
                .collect(),
            ("envi", _) => environment(),
            ("srvr", None) => NOT_SERVING.into(),
            ("srvr", Some(mode)) => summary(mode, report),
            (word, _) => format!("{word} is not supported by this server.\n"),
        }
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn refusal(self) -> String {
        format!("{} is not executed because it is not in the whitelist.\n", self.0)
    }
}

/// Anybody may ask, so this tells nothing of the host, the user or the process.
fn environment() -> String {
    let zoolet = env!("CARGO_PKG_VERSION");
    format!("Environment:\nzookeeper.version={VERSION}\nzoolet.version={zoolet}\n")
}

fn summary(mode: &str, report: &ServerReport) -> String {
    let ServerReport { zxid, node_count, connections, outstanding, received, sent, .. } = report;
    let (least, mean, greatest) = report.latency_ms;
    format!(
        "Zookeeper version: {VERSION}\n\
         Latency min/avg/max: {least}/{mean:.4}/{greatest}\n\
         Received: {received}\n\
         Sent: {sent}\n\
         Connections: {connections}\n\
         Outstanding: {outstanding}\n\
         Zxid: {zxid}\n\
         Mode: {mode}\n\
         Node count: {node_count}\n"
    )
}
