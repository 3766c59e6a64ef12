//! Backups: a server's half of taking one, and getting a state back from one or from a journal.

use std::path::Path;

use super::shared::{Reader, State};
use super::storage::Rebuild;
use crate::journal::{BackupReader, Disk, Inspection};
use crate::model::{
    BackupQuery, BackupStep, Body, Epoch, Error, ErrorCode, Membership, Reply, Result, SessionId,
    Transaction, Write, Zxid,
};
use crate::tree::{CONFIG_PATH, Effects, Loader, Summary, Tree, View};

/// Other requests wait while a block is encoded, so it is small.
pub const BACKUP_BLOCK_BYTES: usize = 64 << 10;

/// The old ensemble went on after the state that is restored, through elections that left no trace
/// in it. Going well past them keeps zxids, and so fencing tokens, rising.
const SKIPPED_EPOCHS: u32 = 1000;

impl State {
    /// The view stays with the client's watches, so that it goes when the connection does.
    pub(super) fn answer_backup(
        &self,
        who: Reader<'_>,
        BackupQuery { id, step }: BackupQuery,
    ) -> Result<Reply<'static>, ErrorCode> {
        if !who.credentials.is_super_user() {
            return Err(ErrorCode::NoAuth);
        }
        let parked = self.watches.lock().take_backup(who.client, id);
        let mut view = match step {
            BackupStep::Begin => View::of(&self.tree),
            BackupStep::Next => parked.ok_or(ErrorCode::NoWatcher)?,
            BackupStep::End => return Ok(Reply::Block(Zxid::ZERO, Vec::new().into())),
        };
        let (zxid, mut block) = (view.zxid(), Vec::new());
        let goes_on = view.next_block(&mut block, BACKUP_BLOCK_BYTES).map_err(|error| {
            tracing::error!("a backup is refused: {error}");
            ErrorCode::DataInconsistency
        })?;
        if goes_on && !self.watches.lock().park_backup(who.client, id, view) {
            return Err(ErrorCode::QuotaExceeded);
        }
        Ok(Reply::Block(zxid, block.into()))
    }
}

/// Checks every checksum of a backup and recomputes its digest, without holding its znodes.
pub fn check_backup(file: &Path, goes_on: impl Fn() -> bool) -> Result<Summary> {
    let mut reader = BackupReader::open(file)?;
    let mut loader = Loader::checking(reader.zxid());
    feed(&mut reader, &mut loader, goes_on)?;
    loader.summary().map_err(|why| reader.damage(why))
}

pub fn load_backup(file: &Path, goes_on: impl Fn() -> bool) -> Result<Tree> {
    let mut reader = BackupReader::open(file)?;
    let mut loader = Loader::new(reader.zxid());
    feed(&mut reader, &mut loader, goes_on)?;
    loader.finish().map_err(|why| reader.damage(why))
}

fn feed(reader: &mut BackupReader, loader: &mut Loader, goes_on: impl Fn() -> bool) -> Result<()> {
    let mut block = Vec::new();
    while reader.next_block(&mut block)? {
        if !goes_on() {
            return Err(ErrorCode::Closed.into());
        }
        loader.feed(&block).map_err(|why| reader.damage(why))?;
    }
    Ok(())
}

/// The state after the transaction `to`, or after the last in the journal. That may be past the
/// commit watermark, which a crash leaves behind writes that were acknowledged.
pub fn state_at<D: Disk>(journal: &Inspection<D>, to: Option<Zxid>) -> Result<Tree> {
    let (history, starts) = (journal.history(), journal.starts());
    let last = history.last();
    if let Some(damage) = journal.log_damage().filter(|_| to.is_none_or(|to| to > last)) {
        let message = format!("{damage}; the journal is sound up to zxid {last}");
        return Err(Error::new(damage.code(), message));
    }
    let to = to.unwrap_or(last);
    let no_start = || Error::new(ErrorCode::Corrupt, "no snapshot leads up to the journal");
    let first = *starts.first().ok_or_else(no_start)?;
    if to < first || !history.contains(to) {
        let message = format!(
            "the journal has no transaction {to} to restore to; it reaches from {first} to {last}"
        );
        return Err(Error::new(ErrorCode::BadArguments, message));
    }
    let mut failure = None;
    // An older snapshot may stand in for a damaged one.
    for start in starts.into_iter().rev().filter(|&start| start <= to) {
        match rebuild(journal, start, to) {
            Ok(tree) => return Ok(tree),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or_else(no_start))
}

fn rebuild<D: Disk>(journal: &Inspection<D>, start: Zxid, to: Zxid) -> Result<Tree> {
    let mut state = Rebuild::default();
    journal.load(start, &mut state)?;
    journal.replay(start, to, &mut state)?;
    if let Some(finding) = state.ledger.finding() {
        let message = format!("this server's state cannot be trusted: {finding}");
        return Err(Error::new(ErrorCode::DataInconsistency, message));
    }
    Ok(state.tree)
}

/// Cuts a restored tree's ties to its old ensemble, which is known to have reached `known_epoch`.
///
/// Its sessions end, so that no client goes back in time within one. Its members are forgotten, so
/// that nobody is sent to them. Its zxid leaves the old history behind, so that a feed that resumes
/// from any point of that gets a reset.
pub fn disown(tree: &mut Tree, known_epoch: Epoch, time: i64) {
    let epoch = known_epoch.max(tree.zxid().epoch()).0.saturating_add(SKIPPED_EPOCHS);
    let zxid = Zxid::new(Epoch(epoch), 1);
    let mut sessions: Vec<_> = tree.sessions().map(|(id, _)| id).collect();
    sessions.sort_unstable();
    let config = tree.get(CONFIG_PATH).and_then(|znode| znode.data()).unwrap_or_default();
    let no_config = (!config.is_empty()).then(|| {
        let data = Some(Vec::new().into());
        Body::Write(Write::SetData { path: CONFIG_PATH.into(), data, version: -1 })
    });
    let no_members = Body::Members { members: Membership::default(), requested: false };
    for body in sessions.into_iter().map(Body::EndSession).chain(no_config).chain([no_members]) {
        let transaction = Transaction { body, author: SessionId::NONE, time, digest: 0 };
        tree.apply(zxid, &transaction, &mut Effects::new());
    }
}
