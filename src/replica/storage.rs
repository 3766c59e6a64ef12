//! The tree's way to and from the journal's files. The driver runs these off the replica's thread.

use super::RECORD_WEIGHT;
use super::commit::{apply_checked, decode};
use crate::journal::{self, Disk, Journal, Restore, SnapshotWriter};
use crate::model::{Error, ErrorCode, Result, Zxid};
use crate::tree::{Effects, Loader, Tree, View};
use crate::zab::Stored;

/// What a replica starts from. The default is an empty directory's.
#[derive(Default)]
pub struct Recovered {
    pub stored: Stored,
    /// As of `stored.committed`.
    pub tree: Tree,
    pub journal_growth: u64,
}

/// What to do about damage to synced data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDamage {
    /// Name the file and offset, and change nothing.
    Refuse,
    /// Keep what is usable, and count in no quorum until peers have supplied the rest.
    Salvage,
}

/// Opens the journal and rebuilds the tree from it, checking the digest after every transaction.
pub fn recover<D: Disk>(
    disk: &D,
    options: &journal::Options,
    on_damage: OnDamage,
) -> Result<(Journal<D>, Recovered)> {
    let mut rebuild = Rebuild::default();
    let (journal, stored) =
        match (Journal::open(disk.clone(), *options, &mut rebuild), rebuild.divergence.take()) {
            (Ok(opened), _) => opened,
            // The bytes are as they were written, so no peer is known to have better ones.
            (Err(_), Some(divergence)) => return Err(divergence),
            (Err(damage), None)
                if damage.code() == ErrorCode::Corrupt && on_damage == OnDamage::Salvage =>
            {
                tracing::error!(
                    "{damage}; keeping what is sound, and fetching the rest from a peer"
                );
                rebuild.reset();
                Journal::salvage(disk.clone(), *options, &mut rebuild)?
            }
            (Err(error), None) => return Err(error),
        };
    Ok((journal, Recovered { stored, tree: rebuild.tree, journal_growth: rebuild.journal_growth }))
}

#[derive(Default)]
struct Rebuild {
    tree: Tree,
    loader: Option<Loader>,
    journal_growth: u64,
    divergence: Option<Error>,
}

impl Restore for Rebuild {
    fn reset(&mut self) {
        *self = Self::default();
    }

    fn begin_snapshot(&mut self, zxid: Zxid) {
        self.reset();
        self.loader = Some(Loader::new(zxid));
    }

    fn snapshot_block(&mut self, block: &[u8]) -> Result<(), String> {
        self.loader
            .as_mut()
            .ok_or("no snapshot was begun")?
            .feed(block)
            .map_err(|error| error.to_string())
    }

    fn end_snapshot(&mut self) -> Result<(), String> {
        self.tree = self
            .loader
            .take()
            .ok_or("no snapshot was begun")?
            .finish()
            .map_err(|error| error.to_string())?;
        Ok(())
    }

    fn replay(&mut self, zxid: Zxid, payload: &[u8]) -> Result<(), String> {
        self.journal_growth += (payload.len() + RECORD_WEIGHT) as u64;
        let transaction = decode(zxid, payload).map_err(|error| error.to_string())?;
        let applied = apply_checked(&mut self.tree, zxid, &transaction, &mut Effects::new());
        applied.map_err(|divergence| self.divergence.insert(divergence).to_string())
    }
}

/// Writes `view` for the journal to publish, asking `goes_on` before each block. A view whose digest
/// is wrong is never saved.
pub fn write_snapshot<D: Disk>(
    disk: D,
    mut view: View,
    block_bytes: usize,
    goes_on: impl Fn() -> bool,
) -> Result<Zxid> {
    let mut writer = SnapshotWriter::create(disk, view.zxid())?;
    let mut block = Vec::new();
    let diverged = |error| {
        Error::new(ErrorCode::DataInconsistency, format!("this replica is corrupt: {error}"))
    };
    while view.next_block(&mut block, block_bytes).map_err(diverged)? {
        if !goes_on() {
            return Err(ErrorCode::Closed.into());
        }
        writer.write_block(&block)?;
    }
    writer.finish()?;
    Ok(view.zxid())
}
