//! Making a journal that starts from a snapshot, all at once or not at all.

use super::manifest::Manifest;
use super::reads::Index;
use super::store::Store;
use super::{Area, Disk, FileName, Journal, Options, survey};
use crate::model::{Error, ErrorCode, Result, Zxid};
use crate::zab::Promises;

/// Directories that hold no journal yet. Saving the first manifest is the instant at which they do;
/// recovery refuses whatever a crash leaves before that, so it is never taken for an empty server.
/// Dropped unfinished, this removes what it wrote.
pub struct NewJournal<D: Disk> {
    store: Store<D>,
    options: Options,
    finished: bool,
}

impl<D: Disk> NewJournal<D> {
    /// Refuses any file of the journal's, but for an unfinished snapshot from an earlier attempt.
    pub fn claim(disk: D, options: Options) -> Result<Self> {
        let store = Store(disk);
        for area in [Area::Data, Area::Log] {
            let names = store.list_area(area)?;
            if let Some(name) = names.iter().find(|n| !matches!(n, FileName::NewSnapshot(_))) {
                let directory = store.0.describe(area, "");
                let message = format!(
                    "directory {directory} already holds data of Zoolet's, such as {name}: \
                     choose another directory, or move that data aside"
                );
                return Err(Error::new(ErrorCode::BadConfig, message));
            }
        }
        let journal = Self { store, options, finished: false };
        journal.clear()?;
        Ok(journal)
    }

    /// For the [`SnapshotWriter`](super::SnapshotWriter).
    pub fn disk(&self) -> D {
        self.store.0.clone()
    }

    /// Starts the journal after the snapshot of `zxid`, which a writer has finished.
    pub fn finish(mut self, zxid: Zxid, promises: Promises) -> Result<()> {
        self.store.rename(FileName::NewSnapshot(zxid), FileName::Snapshot(zxid))?;
        self.store.sync_dir(Area::Data)?;
        let mut manifest = Manifest { promises, ..Manifest::new(survey::new_owner(&self.options)) };
        manifest.start_over(Some(zxid));
        Journal::resume(self.store.clone(), self.options, manifest, Index::default(), &[])?
            .close()?;
        self.finished = true;
        Ok(())
    }

    /// The manifest is first in the list, so it never outlives a file that it names.
    fn clear(&self) -> Result<()> {
        self.store.list()?.into_iter().try_for_each(|name| self.store.remove(name))
    }
}

impl<D: Disk> Drop for NewJournal<D> {
    fn drop(&mut self) {
        if !self.finished
            && let Err(error) = self.clear()
        {
            tracing::warn!("cannot remove an unfinished journal: {error}");
        }
    }
}
