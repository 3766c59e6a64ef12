//! Work on the directory of a server that is not running.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::disk::Storage;
use super::open_storage;
use crate::config::Config;
use crate::journal::{Area, Disk, FileDisk, FileName, Inspection, NewJournal, ReadOnlyDisk};
use crate::model::{Epoch, Error, ErrorCode, Result, Zxid};
use crate::replica::{self, OnDamage};
use crate::tree::{Summary, Tree};

/// The last transaction that a stopped server holds, or the damage that keeps it from opening.
pub fn last_zxid(config: &Config) -> Result<Zxid> {
    let (journal, recovered) =
        Storage { on_damage: OnDamage::Refuse, ..used_storage(config)? }.open()?;
    journal.close().map(|()| recovered.stored.history.last())
}

/// See [`Server::recover`](crate::Server::recover).
pub fn recover(config: &Config) -> Result<Zxid> {
    let mut storage = used_storage(config)?;
    storage.draw_salt()?;
    replica::reseed(&storage.disk, &storage.options)
}

/// What a new server is restored from.
pub struct Origin<'a> {
    /// A backup, or a stopped server's data directory.
    pub path: &'a Path,
    /// That server's log directory, if it is separate.
    pub log_dir: Option<&'a Path>,
    /// The last transaction to keep.
    pub to: Option<Zxid>,
}

/// See [`Server::restore`](crate::Server::restore). Tells of the state as it was found, before its
/// sessions were ended. It fails with `Closed` once `goes_on` is false.
pub fn restore(config: &Config, from: &Origin<'_>, goes_on: impl Fn() -> bool) -> Result<Summary> {
    let &Origin { path, log_dir, to } = from;
    let disk = ReadOnlyDisk { data: path.into(), log: log_dir.unwrap_or(path).into() };
    if path.is_dir() && disk.is_in_use() {
        let message = format!("a server has {path:?} open: stop it, or restore from a backup");
        return Err(Error::new(ErrorCode::DirectoryLocked, message));
    }
    let server = NewServer::claim(config)?;
    let (mut tree, known_epoch) = if path.is_dir() {
        let journal = Inspection::open(disk)?;
        (replica::state_at(&journal, to)?, journal.accepted_epoch())
    } else {
        (replica::load_backup(path, &goes_on)?, Epoch(0))
    };
    let found = Summary::of(&tree);
    if let Some(to) = to.filter(|&to| to != found.zxid) {
        let message = format!(
            "{path:?} holds only the state at zxid {}: going to {to} takes a server's directory",
            found.zxid
        );
        return Err(Error::new(ErrorCode::BadArguments, message));
    }
    let time = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64);
    replica::disown(&mut tree, known_epoch, time);
    server.write(&tree, known_epoch, goes_on).map(|()| found)
}

/// Whether it is a server's dataDir with no segment of the journal, as when those are in a dataLogDir.
pub fn lacks_its_journal(directory: &Path) -> bool {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let names: Vec<_> =
        entries.filter_map(|it| FileName::parse(it.file_name().to_str()?)).collect();
    let is_segment =
        |it: &FileName| matches!(it, FileName::Segment(_) | FileName::DamagedSegment(_));
    names.contains(&FileName::Manifest) && !names.iter().any(is_segment)
}

/// A mistyped directory must not be taken for a server that holds nothing.
fn used_storage(config: &Config) -> Result<Storage> {
    let settings = config.check()?;
    let directory = settings.dirs.as_ref().map(|dirs| dirs.data.clone()).unwrap_or_default();
    // Going on would take a sound journal for lost, and drop every write since the last snapshot.
    if settings.dirs.as_ref().is_some_and(|dirs| dirs.log == dirs.data)
        && lacks_its_journal(&directory)
    {
        let message = format!(
            "{directory:?} holds no journal: name the server's dataLogDir, as its zoo.cfg does; or, \
             if the journal is really lost, an empty one"
        );
        return Err(Error::new(ErrorCode::BadConfig, message));
    }
    let storage = if directory.is_dir() { open_storage(&settings)? } else { None };
    let has_data = |storage: &Storage| {
        let mut names =
            [Area::Data, Area::Log].into_iter().flat_map(|area| storage.disk.list(area)).flatten();
        names.any(|name| FileName::parse(&name).is_some())
    };
    let message = || format!("directory {directory:?} holds no data of Zoolet's");
    storage.filter(has_data).ok_or_else(|| Error::new(ErrorCode::BadConfig, message()))
}

/// The directories of a server that is yet to be made from a tree, locked and known to be unused.
/// Unless [`NewServer::write`] succeeds, they are left as they were found.
pub struct NewServer {
    journal: NewJournal<FileDisk>,
    made: MadeDirectories,
}

impl NewServer {
    /// Comes before the work of getting the tree, so that a bad destination is refused at once.
    pub fn claim(config: &Config) -> Result<Self> {
        let settings = config.check()?;
        let in_memory = || Error::new(ErrorCode::BadConfig, "a server in memory has no directory");
        let dirs = settings.dirs.as_ref().ok_or_else(in_memory)?;
        let made = MadeDirectories::missing([&dirs.data, &dirs.log]);
        let mut storage = open_storage(&settings)?.ok_or_else(in_memory)?;
        storage.draw_salt()?;
        Ok(Self { journal: NewJournal::claim(storage.disk, storage.options)?, made })
    }

    /// Makes a server that founds a new ensemble with `tree`, in epochs well after `known_epoch`,
    /// the latest that the tree's former ensemble is known to have reached. It fails with `Closed`
    /// once `goes_on` is false.
    pub fn write(self, tree: &Tree, known_epoch: Epoch, goes_on: impl Fn() -> bool) -> Result<()> {
        let Self { journal, mut made } = self;
        replica::write_seed(journal, tree, known_epoch, goes_on)?;
        made.0.clear();
        Ok(())
    }
}

/// Directories that did not exist before, deepest first. Dropping this removes the empty ones.
struct MadeDirectories(Vec<PathBuf>);

impl MadeDirectories {
    fn missing(wanted: [&Path; 2]) -> Self {
        let ancestors = wanted.into_iter().flat_map(Path::ancestors);
        let mut missing: Vec<_> =
            ancestors.filter(|dir| !dir.exists()).map(Path::to_owned).collect();
        missing.sort_unstable_by(|a, b| b.cmp(a));
        Self(missing)
    }
}

impl Drop for MadeDirectories {
    fn drop(&mut self) {
        self.0.iter().for_each(|directory| _ = fs::remove_dir(directory));
    }
}
