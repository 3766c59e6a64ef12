//! Work on the directory of a server that is not running.

use std::fs;
use std::path::{Path, PathBuf};

use super::disk::Storage;
use super::open_storage;
use crate::config::Config;
use crate::journal::{Area, Disk, FileDisk, FileName, NewJournal};
use crate::model::{Epoch, Error, ErrorCode, Result, Zxid};
use crate::replica::{self, OnDamage};
use crate::tree::Tree;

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

/// A mistyped directory must not be taken for a server that holds nothing.
fn used_storage(config: &Config) -> Result<Storage> {
    let settings = config.check()?;
    let directory = settings.dirs.as_ref().map(|dirs| dirs.data.clone()).unwrap_or_default();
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
