//! Damaged, missing and mismatched files.

use zoolet::journal::{Area, Disk, FileName, Journal, Options, RecordInfo, SnapshotWriter};
use zoolet::zab::{DiskOp, Promises, ReadId};
use zoolet::{Error, ErrorCode, Result, ServerId, Zxid};

use crate::crashes::{Case, Model, seeds};
use crate::fake_disk::FakeDisk;
use crate::harness::*;

fn flip(disk: &FakeDisk, name: FileName, offset: u64) {
    disk.flip_bit(name.area(), &name.to_string(), offset * 8);
}

fn delete(disk: &FakeDisk, name: FileName) {
    disk.delete(name.area(), &name.to_string());
}

fn place(disk: &FakeDisk, zxid: Zxid) -> RecordInfo {
    records(disk).into_iter().find(|record| record.zxid == zxid).unwrap()
}

fn evidence(disk: &FakeDisk) -> Vec<String> {
    disk.files().into_iter().map(|file| file.1).filter(|name| name.ends_with(".damaged")).collect()
}

/// Checks that `attempt` fails with this code and text, and changes nothing.
fn refused<T>(disk: &FakeDisk, code: ErrorCode, text: &str, attempt: impl Fn() -> Result<T>) {
    let before = disk.counts().operations;
    let error: Error = attempt().err().expect("not refused");
    assert!(error.code() == code && error.to_string().contains(text), "{error:?}");
    assert_eq!(disk.counts().operations, before);
}

fn corrupt(disk: &FakeDisk, file: FileName, offset: u64) {
    let text = format!("{file} is damaged at offset {offset}:");
    refused(disk, ErrorCode::Corrupt, &text, || open(disk));
}

#[test]
fn every_flipped_bit_is_refused_or_harmless() {
    let (mut refusals, mut harmless) = (0, 0);
    for seed in seeds(1) {
        let (sound, mut model) = (FakeDisk::new(seed), Model::new(seed));
        model.work(&sound, 8).unwrap().journal.idle().unwrap();
        for (area, name) in sound.files() {
            let used = sound.contents(area, &name).iter().rposition(|&byte| byte != 0).unwrap();
            for bit in 0..(used as u64 + 1) * 8 {
                let _case = Case(format!("seed {seed}, bit {bit} of {name}"));
                let disk = sound.copy(0);
                disk.flip_bit(area, &name, bit);
                match open(&disk) {
                    Ok(opened) => {
                        assert_eq!(
                            (&opened.log, opened.stored.promises),
                            (&model.log, model.promises)
                        );
                        harmless += 1;
                    }
                    Err(error) => {
                        assert!(
                            error.code() == ErrorCode::Corrupt && error.to_string().contains(&name)
                        );
                        assert_eq!(disk.counts().operations, 0);
                        refusals += 1;
                    }
                }
            }
        }
    }
    assert!(refusals > 1000 && harmless > 1000);
}

#[test]
fn a_later_group_shows_up_damage_to_any_header_with_no_idle_mark() {
    // Followed by a flagged record, by one too long for a flag, and by marks that are far away.
    for (lost, next) in [(20, 20), (20, 20_000), (400_000, 20)] {
        let sound = FakeDisk::new(0);
        let options = Options { segment_bytes: 1 << 20, ..OPTIONS };
        let (mut journal, _) =
            Journal::open(sound.clone(), options, &mut Applied::default()).unwrap();
        for (zxid, length) in span(1, 3).into_iter().zip([20, lost, next]) {
            let append = DiskOp::Append(batch_of(&[zxid], |_| vec![0xa0; length]));
            journal.run([append], &mut Vec::new()).unwrap();
        }
        let RecordInfo { file, offset, .. } = place(&sound, zxid(1, 2));
        for bit in 0..8 * 8 {
            let disk = sound.copy(0);
            disk.flip_bit(Area::Log, &file.to_string(), offset * 8 + bit);
            corrupt(&disk, file, offset);
        }
    }
}

#[test]
fn a_torn_group_is_cut_and_its_later_sectors_never_come_back() {
    let disk = FakeDisk::new(0);
    let log = span(1, 12);
    let mut opened = open(&disk).unwrap();
    opened.run([append(&log[..2])]).unwrap();
    opened.run([append(&log[2..])]).unwrap();
    let torn = place(&disk, log[4]);
    flip(&disk, torn.file, torn.offset);
    let mut opened = open(&disk).unwrap();
    assert_eq!((&opened.log[..], opened.stored.promises.forgetful), (&log[..4], false));
    opened.run([append(&log[4..5])]).unwrap();
    assert_eq!(open(&disk).unwrap().log, log[..5]);
}

#[test]
fn what_only_the_page_cache_held_is_durable_once_open_returns() {
    for seed in 0..20 {
        let disk = FakeDisk::new(seed);
        let mut opened = open(&disk).unwrap();
        disk.fail_sync_after(0);
        assert_eq!(opened.run([append(&span(1, 20))]).unwrap_err().code(), ErrorCode::Storage);
        let before = disk.counts().operations;
        assert!(opened.run([]).is_err() && opened.journal.idle().is_err());
        assert!(opened.journal.close().is_err());
        assert_eq!(disk.counts().operations, before);
        assert_eq!(open(&disk).unwrap().log, span(1, 20));
        disk.power_loss();
        assert_eq!(open(&disk).unwrap().log, span(1, 20));
    }
}

#[test]
fn a_full_disk_leaves_no_partial_snapshot_and_temporary_files_go_first() {
    let disk = FakeDisk::new(0);
    let (opened, log) = history(&disk);
    opened.journal.close().unwrap();
    let files = disk.files();
    disk.set_free_space(Some(100));
    let error = snapshot(&disk, &log, None).unwrap_err();
    assert!(error.code() == ErrorCode::Storage && error.to_string().contains("data/snapshot-"));
    assert_eq!(disk.files(), files);
    assert_eq!(open(&disk).err().unwrap().code(), ErrorCode::Storage);
    disk.put(Area::Data, &FileName::NewSnapshot(log[99]).to_string(), &[0; 5000]);
    disk.set_free_space(Some(0));
    assert_eq!(open(&disk).unwrap().log, log);
}

#[test]
fn a_snapshot_that_does_not_read_back_is_never_finished() {
    let disk = FakeDisk::new(0);
    let mut writer = SnapshotWriter::create(disk.clone(), Zxid(1)).unwrap();
    writer.write_block(&[1; 100]).unwrap();
    flip(&disk, FileName::NewSnapshot(Zxid(1)), 90);
    assert_eq!(writer.finish().unwrap_err().code(), ErrorCode::Corrupt);
    assert!(disk.files().is_empty());
}

#[test]
fn missing_files_are_never_a_shorter_history() {
    let sound = FakeDisk::new(0);
    let (opened, log) = history(&sound);
    opened.journal.close().unwrap();
    let newest = place(&sound, log[99]).file;
    let middle = place(&sound, log[80]).file;
    assert_ne!(newest, middle);
    for name in [newest, middle, FileName::Manifest] {
        let disk = sound.copy(0);
        delete(&disk, name);
        corrupt(&disk, name, 0);
        disk.put(name.area(), &name.to_string(), &[]);
        corrupt(&disk, name, 0);
    }
    let snapshots = [log[39], log[79]].map(FileName::Snapshot);
    type Loss<'a> = &'a dyn Fn(&FakeDisk);
    let losses: [(Loss, usize); 4] = [
        (&|disk| disk.wipe_area(Area::Log), 80),
        (&|disk| disk.wipe_area(Area::Data), 0),
        (&|disk| delete(disk, FileName::Manifest), 100),
        (&|disk| snapshots.iter().for_each(|&name| delete(disk, name)), 0),
    ];
    for (lose, kept) in losses {
        let disk = sound.copy(0);
        lose(&disk);
        refused(&disk, ErrorCode::Corrupt, "missing", || open(&disk));
        assert_eq!(salvage(&disk).unwrap().log, log[..kept]);
        assert!(open(&disk).unwrap().stored.promises.forgetful);
    }
}

#[test]
fn a_closed_journal_knows_where_it_ended() {
    let disk = FakeDisk::new(0);
    let (opened, log) = history(&disk);
    opened.journal.close().unwrap();
    let RecordInfo { file, offset, .. } = place(&disk, log[99]);
    let name = file.to_string();
    disk.put(Area::Log, &name, &disk.contents(Area::Log, &name)[..offset as usize]);
    corrupt(&disk, file, offset);
}

#[test]
fn a_bad_snapshot_is_passed_over_for_an_older_one_or_the_whole_log() {
    for refuse in [false, true] {
        let disk = FakeDisk::new(0);
        let (_, log) = history(&disk);
        if !refuse {
            flip(&disk, FileName::Snapshot(log[79]), 400);
        }
        let applied = Applied { refused_snapshot: refuse.then_some(log[79]), ..Applied::default() };
        let Opened { stored, log: found, .. } = recover(&disk, Journal::open, applied).unwrap();
        assert_eq!((stored.snapshot, stored.promises.forgetful), (Some(log[39]), false));
        assert_eq!(evidence(&disk), [FileName::DamagedSnapshot(log[79]).to_string()]);
        assert_eq!(found, log);
    }
    let (disk, log) = (FakeDisk::new(0), span(1, 50));
    let mut opened = open(&disk).unwrap();
    opened.run(log.chunks(5).map(append).chain(snapshot(&disk, &log, None))).unwrap();
    flip(&disk, FileName::Snapshot(log[49]), 400);
    let opened = open(&disk).unwrap();
    assert_eq!((opened.stored.snapshot, opened.stored.committed), (None, log[49]));
}

#[test]
fn salvage_keeps_promises_the_prefix_and_only_the_latest_evidence() {
    let disk = FakeDisk::new(0);
    let (_, log) = history(&disk);
    let earlier = FileName::DamagedSnapshot(log[39]).to_string();
    flip(&disk, FileName::Snapshot(log[39]), 50);
    for kept in [97, 82] {
        let RecordInfo { file, offset, .. } = place(&disk, log[kept]);
        flip(&disk, file, offset + 4);
        let damaged = disk.contents(Area::Log, &file.to_string());
        corrupt(&disk, file, offset);
        let mut opened = salvage(&disk).unwrap();
        assert_eq!(opened.log, log[..kept]);
        assert_eq!(opened.stored.promises, Promises { forgetful: true, ..PROMISES });
        opened.verify_reads().unwrap();
        assert_eq!(disk.contents(Area::Log, &format!("{file}.damaged")), damaged);
        assert_eq!(evidence(&disk).contains(&earlier), kept == 97);
    }
}

#[test]
fn a_record_that_replay_refuses_is_damage_at_that_record() {
    for index in 80..100 {
        let disk = FakeDisk::new(0);
        let (_, log) = history(&disk);
        let RecordInfo { file, offset, zxid, .. } = place(&disk, log[index]);
        let picky = || Applied { refused_record: Some(zxid), ..Applied::default() };
        let text = format!("{file} is damaged at offset {offset}: the record of zxid {zxid}");
        refused(&disk, ErrorCode::Corrupt, &text, || recover(&disk, Journal::open, picky()));
        assert_eq!(recover(&disk, Journal::salvage, picky()).unwrap().log, log[..index]);
    }
}

#[test]
fn reopening_gets_rid_of_damage_that_a_read_found_in_old_files() {
    let disk = FakeDisk::new(0);
    let (mut opened, log) = history(&disk);
    flip(&disk, FileName::Snapshot(log[39]), 50);
    let read = DiskOp::ReadSnapshot { id: ReadId(1), zxid: log[39], position: 0 };
    assert_eq!(opened.run([read.clone()]).unwrap_err().code(), ErrorCode::Corrupt);
    let mut opened = open(&disk).unwrap();
    assert!(matches!(opened.run([read]).unwrap()[..], [zoolet::zab::DiskEvent::Gone(_)]));

    let old = place(&disk, log[50]);
    flip(&disk, old.file, old.offset);
    let error = opened.verify_reads().unwrap_err().to_string();
    assert!(error.contains(&format!("{} is damaged at offset {}", old.file, old.offset)));
    let mut opened = open(&disk).unwrap();
    opened.verify_reads().unwrap();
    assert!(opened.stored.history.base() >= log[50]);
    assert_eq!((opened.log, opened.stored.promises), (log, PROMISES));
}

#[test]
fn damage_that_a_read_found_past_the_last_mark_is_not_then_cut_as_torn() {
    let disk = FakeDisk::new(0);
    let mut opened = open(&disk).unwrap();
    opened.run([append(&span(1, 3))]).unwrap();
    let last = place(&disk, zxid(1, 3));
    flip(&disk, last.file, last.offset);
    assert_eq!(opened.read_log(Zxid::ZERO, 9999).unwrap_err().code(), ErrorCode::Corrupt);
    corrupt(&disk, last.file, last.offset);
}

#[test]
fn a_newer_format_is_refused_by_name_even_by_salvage() {
    let sound = FakeDisk::new(0);
    let (_, log) = history(&sound);
    for file in [FileName::Manifest, FileName::Snapshot(log[79]), place(&sound, log[99]).file] {
        let (disk, name) = (sound.copy(0), file.to_string());
        let mut bytes = disk.contents(file.area(), &name);
        bytes[8] = 2;
        let checksum = crc32fast::hash(&bytes[..12]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        disk.put(file.area(), &name, &bytes);
        let text = format!("{name} has format version 2");
        refused(&disk, ErrorCode::BadConfig, &text, || open(&disk));
        refused(&disk, ErrorCode::BadConfig, &text, || salvage(&disk));
    }
}

#[test]
fn directories_of_another_server_or_another_time_are_refused() {
    let ours = FakeDisk::new(0);
    history(&ours);
    let with =
        |disk: &FakeDisk, options| Journal::open(disk.clone(), options, &mut Applied::default());
    let other_id = Options { server: ServerId(2), ..OPTIONS };
    refused(&ours, ErrorCode::BadConfig, "belongs to server 1", || with(&ours, other_id));

    let (stranger, later) = (FakeDisk::new(0), ours.copy(0));
    with(&stranger, Options { salt_seed: 8, ..OPTIONS }).unwrap();
    open(&later).unwrap().run([append(&[zxid(2, 1)])]).unwrap();
    // The last case is a log directory newly set apart from a data directory that holds the log.
    for (source, area) in [(&stranger, Area::Log), (&later, Area::Log), (&ours, Area::Data)] {
        let disk = ours.copy(0);
        disk.wipe_area(Area::Log);
        for name in source.list(Area::Log).unwrap() {
            disk.put(area, &name, &source.contents(Area::Log, &name));
        }
        refused(&disk, ErrorCode::BadConfig, "do not belong together", || open(&disk));
        refused(&disk, ErrorCode::BadConfig, "do not belong together", || salvage(&disk));
    }
}
