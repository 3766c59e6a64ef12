//! The four-letter words, which a client may send in place of its first frame.

pub mod report;
mod text;

use report::StatusSource;
pub use text::abbreviation;

pub const NOT_SERVING: &str = "This ZooKeeper instance is not currently serving requests\n";

const WORDS: [&str; 18] = [
    "conf", "cons", "crst", "dirs", "dump", "envi", "gtmk", "hash", "isro", "mntr", "ruok", "srst",
    "srvr", "stat", "stmk", "wchc", "wchp", "wchs",
];

/// A word that ZooKeeper knows. The server sends its answer and closes the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(&'static str);

impl Word {
    /// Takes the first four bytes of a connection.
    pub fn parse(bytes: [u8; 4]) -> Option<Self> {
        WORDS.into_iter().find(|word| word.as_bytes() == bytes).map(Self)
    }

    /// Asks `server` only for what this word shows.
    pub fn answer(self, server: &mut impl StatusSource) -> String {
        match (self.0, server.mode()) {
            ("ruok", _) => "imok".into(),
            ("isro", None) => "null".into(),
            ("isro", Some(report::READ_ONLY)) => "ro".into(),
            ("isro", Some(_)) => "rw".into(),
            ("envi", _) => text::environment(),
            // There is no trace log, so its mask is empty and stays so.
            ("gtmk" | "stmk", _) => "0".into(),
            // An audit is most wanted of a server that has stopped serving.
            ("hash", _) => text::digests(&server.digests()),
            (_, None) => NOT_SERVING.into(),
            ("srvr", Some(mode)) => text::summary(mode, &server.summary(), None),
            ("stat", Some(mode)) => {
                text::summary(mode, &server.summary(), Some(&server.connections()))
            }
            ("mntr", Some(mode)) => text::metrics(mode, &server.summary(), &server.load()),
            ("cons", _) => text::connections(&server.connections(), true),
            ("conf", _) => text::setup(&server.setup(), server.disk_usage()),
            ("dirs", _) => text::disk_usage(server.disk_usage()),
            ("dump", _) => text::dump(&server.sessions(), &server.connections()),
            ("wchs", _) => text::watch_counts(server.watch_counts()),
            ("wchc", _) => text::watches_by_session(server.watches()),
            ("wchp", _) => text::watches_by_path(server.watches()),
            ("srst", _) => {
                server.reset_summary();
                "Server stats reset.\n".into()
            }
            ("crst", _) => {
                server.reset_connections();
                "Connection stats reset.\n".into()
            }
            (other, _) => unreachable!("{other} is not among the words"),
        }
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn refusal(self) -> String {
        format!("{} is not executed because it is not in the whitelist.\n", self.0)
    }
}
