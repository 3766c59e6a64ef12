//! Seeds: directories whose data founds a new ensemble. Such data is later than any empty
//! directory, so it leads the next founding; servers of another ensemble will never mix with it.

use super::storage::{NoSnapshot, OnDamage, recover, write_snapshot};
use crate::journal::{self, Disk, NewJournal};
use crate::model::{Epoch, Error, ErrorCode, Result, SessionId, Zxid};
use crate::tree::{Tree, View};
use crate::zab::{DiskOp, Promises};

/// The lost servers may have gone through epochs that this one never heard of. Skipping well past
/// them keeps zxids, and so session ids and fencing tokens, from being used twice.
const SKIPPED_EPOCHS: u32 = 100;

/// A session's id is the zxid that opened it, but one that came from ZooKeeper may read as a zxid
/// still to come. It would have to outlive this many elections to meet its twin. Going above all
/// such ids instead would give zxids of 57 bits or more, which JSON and Prometheus cannot hold.
const EPOCHS_CLEAR_OF_SESSIONS: u32 = 1 << 23;

/// Clients take a zxid for a signed number.
const LAST_EPOCH: u32 = i32::MAX as u32;

const SNAPSHOT_BLOCK_BYTES: usize = 256 << 10;

/// The operator's way on when too few servers remember. Keeps all that is sound, committed or not,
/// and leaves the ensemble. Gives the last zxid kept.
pub fn reseed<D: Disk>(disk: &D, options: &journal::Options) -> Result<Zxid> {
    let (mut journal, recovered) = recover(disk, options, OnDamage::Salvage)?;
    let (before, last) = (recovered.stored.promises, recovered.stored.history.last());
    let epoch = skip(before.accepted_epoch.max(last.epoch()));
    let promises =
        Promises { accepted_epoch: epoch, current_epoch: epoch, ensemble: None, forgetful: false };
    journal.run([DiskOp::Promise(promises)], &mut Vec::new())?;
    journal.close().map(|()| last)
}

/// Makes a seed of a tree from elsewhere, whose ensemble is known to have reached `known_epoch`.
pub fn write_seed<D: Disk>(
    journal: NewJournal<D>,
    tree: &Tree,
    known_epoch: Epoch,
    goes_on: impl Fn() -> bool,
) -> Result<()> {
    // It goes by the data alone, so that of several seeds the longest leads.
    let current_epoch = skip(tree.zxid().epoch());
    let sessions = tree.sessions().map(|(id, _)| id);
    let accepted_epoch = clear_of(sessions, current_epoch.max(skip(known_epoch)));
    if accepted_epoch.0 >= LAST_EPOCH {
        let message = format!("the data leaves no epoch to go on in, after {}", accepted_epoch.0);
        return Err(Error::new(ErrorCode::BadArguments, message));
    }
    let written = write_snapshot(journal.disk(), View::of(tree), SNAPSHOT_BLOCK_BYTES, goes_on);
    let zxid = written.map_err(|failure| match failure {
        NoSnapshot::Failed(error) => error,
        NoSnapshot::WrongDigest(why) => Error::new(ErrorCode::DataInconsistency, why.to_string()),
    })?;
    let promises = Promises { accepted_epoch, current_epoch, ensemble: None, forgetful: false };
    journal.finish(zxid, promises)
}

fn skip(epoch: Epoch) -> Epoch {
    Epoch(epoch.0.saturating_add(SKIPPED_EPOCHS))
}

/// The first epoch from `least` on that has no session's id in the epochs soon after it.
fn clear_of(sessions: impl Iterator<Item = SessionId>, least: Epoch) -> Epoch {
    let mut taken: Vec<_> = sessions.map(|id| Zxid(id.0).epoch()).collect();
    taken.sort_unstable();
    taken.into_iter().fold(least, |epoch, taken| {
        let is_near = taken > epoch && taken.0 - epoch.0 <= EPOCHS_CLEAR_OF_SESSIONS;
        if is_near { taken } else { epoch }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_epoch_moves_past_session_ids_only_if_they_are_near() {
        let after = |epochs: &[u32]| {
            let ids = epochs.iter().map(|&epoch| SessionId(Zxid::new(Epoch(epoch), 7).0));
            clear_of(ids, Epoch(100)).0
        };
        assert_eq!(after(&[]), 100);
        assert_eq!(after(&[3, 100, 0x0100_a2f1, 0xfe00_a2f1]), 100);
        assert_eq!(after(&[101]), 101);
        assert_eq!(after(&[0x00f0_0000, 0x0080_0000, 0x0300_0000]), 0x00f0_0000);
    }
}
