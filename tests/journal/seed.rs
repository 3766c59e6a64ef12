//! A journal that is made from a snapshot is there whole, or is not there.

use zoolet::journal::{Journal, NewJournal, SnapshotWriter};
use zoolet::model::Epoch;
use zoolet::zab::Promises;
use zoolet::{ErrorCode, Result};

use crate::fake_disk::FakeDisk;
use crate::harness::{Applied, OPTIONS, zxid};

const PROMISES: Promises = Promises {
    accepted_epoch: Epoch(107),
    current_epoch: Epoch(103),
    ensemble: None,
    forgetful: false,
};

fn make(disk: &FakeDisk) -> Result<()> {
    let journal = NewJournal::claim(disk.clone(), OPTIONS)?;
    let mut writer = SnapshotWriter::create(journal.disk(), zxid(3, 9))?;
    writer.write_block(&zxid(3, 9).0.to_le_bytes())?;
    writer.finish()?;
    journal.finish(zxid(3, 9), PROMISES)
}

fn check_whole(disk: &FakeDisk) -> Result<()> {
    let mut applied = Applied::default();
    let (_, stored) = Journal::open(disk.clone(), OPTIONS, &mut applied)?;
    assert_eq!(applied.zxids, [zxid(3, 9)]);
    assert_eq!((stored.promises, stored.history.last()), (PROMISES, zxid(3, 9)));
    Ok(())
}

#[test]
fn a_power_loss_at_any_step_never_leaves_a_server_that_opens_with_less() {
    let mut refusals = 0;
    for seed in 0..20 {
        for steps in 0.. {
            let disk = FakeDisk::new(seed);
            disk.crash_after(steps);
            let is_made = make(&disk).is_ok();
            disk.power_loss();
            if is_made {
                check_whole(&disk).unwrap();
                break;
            }
            if !disk.files().is_empty()
                && let Err(error) = check_whole(&disk)
            {
                assert_eq!(error.code(), ErrorCode::Corrupt, "seed {seed}, step {steps}");
                refusals += 1;
            }
        }
    }
    assert!(refusals > 0);
}

#[test]
fn a_failed_sync_leaves_no_file() {
    for syncs in 0.. {
        let disk = FakeDisk::new(syncs);
        disk.fail_sync_after(syncs);
        if make(&disk).is_ok() {
            assert!(syncs > 3);
            break;
        }
        assert_eq!(disk.files(), []);
    }
}

#[test]
fn only_an_unfinished_snapshot_is_replaced() {
    let disk = FakeDisk::new(1);
    SnapshotWriter::create(disk.clone(), zxid(2, 2)).unwrap().finish().unwrap();
    make(&disk).unwrap();
    assert_eq!(make(&disk).unwrap_err().code(), ErrorCode::BadConfig);
    check_whole(&disk).unwrap();
}
