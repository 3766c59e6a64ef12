//! The operator's way on when too few servers remember: one directory founds the ensemble anew.

use super::storage::{OnDamage, recover};
use crate::journal::{self, Disk};
use crate::model::{Epoch, Result, Zxid};
use crate::zab::{DiskOp, Promises};

/// The lost servers may have gone through epochs that this one never heard of. Skipping well past
/// them keeps zxids, and so session ids and fencing tokens, from being used twice.
const SKIPPED_EPOCHS: u32 = 100;

/// Keeps all that is sound, committed or not, and leaves the ensemble. Such data is later than any
/// empty directory, so it leads the next founding; servers of the old ensemble will never mix with
/// it. Gives the last zxid kept.
pub fn reseed<D: Disk>(disk: &D, options: &journal::Options) -> Result<Zxid> {
    let (mut journal, recovered) = recover(disk, options, OnDamage::Salvage)?;
    let (before, last) = (recovered.stored.promises, recovered.stored.history.last());
    let epoch = Epoch(before.accepted_epoch.max(last.epoch()).0.saturating_add(SKIPPED_EPOCHS));
    let promises =
        Promises { accepted_epoch: epoch, current_epoch: epoch, ensemble: None, forgetful: false };
    journal.run([DiskOp::Promise(promises)], &mut Vec::new())?;
    journal.close().map(|()| last)
}
