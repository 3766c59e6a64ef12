//! Reading the files of Apache ZooKeeper 3.4 to 3.9 into a new server. See `docs/migrating.md`.

mod convert;
mod digest;
mod input;
mod log;
mod meter;
mod replay;
mod snappy;
mod snapshot;
mod source;
mod state;
#[cfg(test)]
mod tests;
mod transaction;

use std::ops::ControlFlow;
use std::path::PathBuf;

pub use self::meter::ImportProgress;
use self::meter::Meter;
use self::source::Source;
use crate::config::Config;
use crate::model::{ErrorCode, Result, Zxid};
use crate::runtime::offline::NewServer;

/// Makes a new server's directory from that of a stopped Apache ZooKeeper server, with every znode,
/// Stat, ACL and session.
///
/// ```no_run
/// use zoolet::{Config, Import, Server};
///
/// let imported = Import::new("/var/lib/zookeeper").run(&Config::new("data"))?;
/// println!("{} znodes, up to zxid {}", imported.znodes, imported.zxid);
/// let server = Server::open("data")?;
/// # Ok::<(), zoolet::Error>(())
/// ```
///
/// The new server founds an ensemble with the members of its [`Config`], which must start empty and
/// with [`Config::join`].
#[derive(Clone, Debug)]
pub struct Import {
    data_dir: PathBuf,
    log_dir: Option<PathBuf>,
    accept_incomplete_log: bool,
    accept_wrong_digest: bool,
}

/// What an [`Import`] brought over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// ZooKeeper's last transaction.
    pub zxid: Zxid,
    pub znodes: usize,
    pub sessions: usize,
    /// The snapshot that was read. ZooKeeper 3.4 may have none.
    pub snapshot: Option<PathBuf>,
    /// How many transactions were replayed over it.
    pub transactions: u64,
    /// The last zxid at which ZooKeeper had stored a digest, if the znodes agreed with it there.
    pub digest_agrees_at: Option<Zxid>,
    /// What the operator should read before going on. Users' text in them is escaped.
    pub warnings: Vec<String>,
}

impl Import {
    /// From ZooKeeper's `dataDir`, or the `version-2` in it.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            log_dir: None,
            accept_incomplete_log: false,
            accept_wrong_digest: false,
        }
    }

    /// ZooKeeper's `dataLogDir`, if it had one.
    pub fn log_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { log_dir: Some(dir.into()), ..self }
    }

    /// Goes on although there is no transaction log, or one is cut short. Writes may be lost.
    pub fn accept_incomplete_log(self, accept: bool) -> Self {
        Self { accept_incomplete_log: accept, ..self }
    }

    /// Goes on although the znodes differ from ZooKeeper's own digest of them.
    pub fn accept_wrong_digest(self, accept: bool) -> Self {
        Self { accept_wrong_digest: accept, ..self }
    }

    /// Writes the directories of `destination`, which must hold no data yet, and syncs them.
    /// ZooKeeper's files are only read, and a failure leaves the destination as it was.
    ///
    /// Damage is `Corrupt`, with the file and offset; a wrong digest is `DataInconsistency`.
    pub fn run(&self, destination: &Config) -> Result<Imported> {
        self.run_with_progress(destination, |_| ControlFlow::Continue(()))
    }

    /// Like [`Import::run`], and calls `report` often, on this thread. If that breaks, the import
    /// fails with `Closed`.
    pub fn run_with_progress(
        &self,
        destination: &Config,
        report: impl Fn(ImportProgress) -> ControlFlow<()>,
    ) -> Result<Imported> {
        let source = Source::find(&self.data_dir, self.log_dir.as_deref())?;
        destination.check()?.dirs.iter().try_for_each(|dirs| source.check_apart_from(dirs))?;
        let server = NewServer::claim(destination)?;
        let meter = Meter::new(&report);
        let replayed = replay::run(&source, self, &meter);
        // Files that changed explain any damage that was seen in them.
        if !replayed.as_ref().is_err_and(|error| error.code() == ErrorCode::Closed) {
            source.check_unchanged()?;
        }
        let (state, mut imported) = replayed?;
        let known_epoch = source.known_epoch()?.max(state.latest_epoch());
        let tree = convert::into_tree(state, imported.zxid, &mut imported.warnings, &meter)?;
        server.write(&tree, known_epoch, || meter.report(ImportProgress::Writing).is_ok())?;
        Ok(Imported { znodes: tree.node_count(), sessions: tree.sessions().count(), ..imported })
    }
}
