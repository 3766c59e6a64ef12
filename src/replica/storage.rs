//! The tree's way to and from the journal's files. The driver runs these off the replica's thread.

use super::RECORD_WEIGHT;
use super::commit::decode;
use super::ledger::Ledger;
use crate::journal::{self, Disk, Journal, Restore, SnapshotWriter};
use crate::model::{Error, ErrorCode, Membership, Result, ServerId, Zxid};
use crate::tree::{Effects, Loader, SnapshotError, Tree, View};
use crate::watch::History;
use crate::zab::Stored;

/// What a replica starts from. The default is an empty directory's.
#[derive(Default)]
pub struct Recovered {
    pub stored: Stored,
    /// As of `stored.committed`.
    pub tree: Tree,
    pub history: History,
    pub ledger: Ledger,
    pub journal_growth: u64,
}

/// What to do about damage to synced data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDamage {
    /// Name the file and offset, and change nothing.
    Refuse,
    /// Keep what is usable, and count in no quorum until peers have supplied the rest.
    Salvage,
    /// The files are sound but their contents were outvoted: set them all aside, as if damaged.
    Discard,
}

impl OnDamage {
    /// Damage is set aside only where the other voters can make a quorum that supplies the rest.
    pub fn among(members: &Membership, id: ServerId) -> Self {
        let voters = members.voters();
        let others = voters.iter().filter(|&&voter| voter != id).count();
        if 2 * others > voters.len() { Self::Salvage } else { Self::Refuse }
    }
}

/// Opens the journal and rebuilds the tree from it, checking the digest after every transaction.
pub fn recover<D: Disk>(
    disk: &D,
    options: &journal::Options,
    on_damage: OnDamage,
) -> Result<(Journal<D>, Recovered)> {
    recover_with_history(disk, options, on_damage, 0)
}

/// As [`recover`], keeping that much of the latest changes for feeds.
pub fn recover_with_history<D: Disk>(
    disk: &D,
    options: &journal::Options,
    on_damage: OnDamage,
    history_bytes: usize,
) -> Result<(Journal<D>, Recovered)> {
    let mut rebuild = Rebuild {
        refuses_all: on_damage == OnDamage::Discard,
        history: History::new(history_bytes),
        ..Rebuild::default()
    };
    let salvage = |rebuild: &mut Rebuild| Journal::salvage(disk.clone(), *options, rebuild);
    let opened = match on_damage {
        OnDamage::Discard => salvage(&mut rebuild),
        _ => Journal::open(disk.clone(), *options, &mut rebuild),
    };
    let (journal, stored) = match opened {
        Err(damage) if damage.code() == ErrorCode::Corrupt && on_damage == OnDamage::Salvage => {
            tracing::error!("{damage}; keeping what is sound, and fetching the rest from a peer");
            rebuild.reset();
            salvage(&mut rebuild)?
        }
        opened => opened?,
    };
    let Rebuild { tree, history, ledger, journal_growth, .. } = rebuild;
    Ok((journal, Recovered { stored, tree, history, ledger, journal_growth }))
}

#[derive(Default)]
pub(super) struct Rebuild {
    pub tree: Tree,
    history: History,
    loader: Option<Loader>,
    journal_growth: u64,
    pub ledger: Ledger,
    refuses_all: bool,
}

impl Rebuild {
    fn check_wanted(&self) -> Result<(), String> {
        if self.refuses_all { Err("the majority has another state".into()) } else { Ok(()) }
    }
}

impl Restore for Rebuild {
    fn reset(&mut self) {
        let history = self.history.empty_after(Zxid::ZERO);
        *self = Self { refuses_all: self.refuses_all, history, ..Self::default() };
    }

    fn begin_snapshot(&mut self, zxid: Zxid) {
        self.reset();
        (self.loader, self.history) = (Some(Loader::new(zxid)), self.history.empty_after(zxid));
    }

    fn snapshot_block(&mut self, block: &[u8]) -> Result<(), String> {
        self.check_wanted()?;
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
        self.check_wanted()?;
        self.journal_growth += (payload.len() + RECORD_WEIGHT) as u64;
        let transaction = decode(zxid, payload).map_err(|error| error.to_string())?;
        let mut effects = Effects::new();
        if self.ledger.apply(&mut self.tree, zxid, &transaction, &mut effects) {
            self.history.record(&self.tree, &effects);
        } else {
            self.history = self.history.empty_after(zxid);
        }
        Ok(())
    }
}

/// Why a snapshot was not written.
#[derive(Debug, thiserror::Error)]
pub enum NoSnapshot {
    /// Bad state is never saved.
    #[error(transparent)]
    WrongDigest(#[from] SnapshotError),
    #[error(transparent)]
    Failed(#[from] Error),
}

/// Writes `view` for the journal to publish, asking `goes_on` before each block.
pub fn write_snapshot<D: Disk>(
    disk: D,
    mut view: View,
    block_bytes: usize,
    goes_on: impl Fn() -> bool,
) -> Result<Zxid, NoSnapshot> {
    let mut writer = SnapshotWriter::create(disk, view.zxid())?;
    let mut block = Vec::new();
    while view.next_block(&mut block, block_bytes)? {
        if !goes_on() {
            return Err(Error::from(ErrorCode::Closed).into());
        }
        writer.write_block(&block)?;
    }
    writer.finish()?;
    Ok(view.zxid())
}
