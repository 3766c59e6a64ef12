//! Work on the directory of a server that is not running.

use super::open_storage;
use crate::config::Config;
use crate::journal::{Area, Disk, FileName};
use crate::model::{Error, ErrorCode, Result, Zxid};
use crate::replica::{self, OnDamage};

use super::disk::Storage;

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
