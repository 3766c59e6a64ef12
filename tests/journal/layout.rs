//! What the journal costs in bytes, writes and reads, and what it keeps.

use zoolet::journal::{Area, Disk, FileName, Journal, Options, RecordInfo, SnapshotWriter};
use zoolet::zab::{DiskEvent, DiskOp, ReadId, WriteId};
use zoolet::{ErrorCode, Zxid};

use crate::fake_disk::FakeDisk;
use crate::harness::*;

fn large(disk: &FakeDisk) -> Opened<FakeDisk> {
    let options = Options { segment_bytes: 64 << 20, ..OPTIONS };
    recover(disk, |disk, _, to| Journal::open(disk, options, to), Applied::default()).unwrap()
}

#[test]
fn a_lone_writer_pays_a_short_header_one_write_and_one_sync() {
    for (length, header) in [(60, 6), (1024, 7)] {
        let disk = FakeDisk::new(0);
        let mut opened = large(&disk);
        let before = disk.counts();
        for next in span(1, 2000) {
            let append = DiskOp::Append(batch_of(&[next], |_| vec![1; length]));
            opened.run([append, DiskOp::Commit(next), DiskOp::Sync(WriteId(0))]).unwrap();
        }
        let after = disk.counts();
        assert_eq!(
            (after.operations - before.operations, after.syncs - before.syncs),
            (4000, 2000)
        );
        let offsets: Vec<_> = records(&disk).iter().map(|record| record.offset).collect();
        let overhead = (offsets[1999] - offsets[1]) as f64 / 1998.0 - length as f64;
        assert!((0.0..0.3).contains(&(overhead - f64::from(header))), "{overhead}");
    }
}

#[test]
fn a_group_shares_one_write_and_one_sync() {
    let disk = FakeDisk::new(0);
    let mut opened = large(&disk);
    let before = disk.counts().operations;
    let ops = span(1, 50).into_iter().flat_map(|z| [append(&[z]), DiskOp::Sync(WriteId(z.0))]);
    let events = opened.run(ops).unwrap();
    assert!(matches!(events[..], [DiskEvent::Durable(WriteId(last))] if last == zxid(1, 50).0));
    assert_eq!(disk.counts().operations - before, 2);
}

#[test]
fn a_group_larger_than_the_buffer_comes_back_whole() {
    let disk = FakeDisk::new(0);
    let value = |zxid: Zxid| vec![zxid.0 as u8; (3 << 20) + 1];
    let batches: Vec<_> = span(1, 4).iter().map(|&zxid| batch_of(&[zxid], value)).collect();
    large(&disk).run(batches.iter().cloned().map(DiskOp::Append)).unwrap();
    disk.power_loss();
    let (_, stored) = Journal::open(disk, OPTIONS, &mut Applied::default()).unwrap();
    assert!(stored.uncommitted == batches);
}

#[test]
fn the_watermark_advances_under_load_with_no_idle_moment() {
    let disk = FakeDisk::new(0);
    let mut opened = large(&disk);
    for group in span(1, 3000).chunks(10) {
        opened.run([append(group), DiskOp::Commit(group[9])]).unwrap();
    }
    disk.power_loss();
    let lag: usize = large(&disk).stored.uncommitted.iter().map(|batch| batch.bytes().len()).sum();
    assert!((1..80 << 10).contains(&lag), "{lag}");
}

#[test]
fn an_idle_journal_writes_once_and_then_rests() {
    let disk = FakeDisk::new(0);
    let mut opened = open(&disk).unwrap();
    assert!(!opened.journal.owes_mark());
    for op in [append(&span(1, 3)), DiskOp::Commit(zxid(1, 2))] {
        opened.run([op]).unwrap();
        assert!(opened.journal.owes_mark());
        let before = disk.counts().operations;
        (0..3).for_each(|_| opened.journal.idle().unwrap());
        assert_eq!(disk.counts().operations - before, 2);
    }
    disk.power_loss();
    assert_eq!(open(&disk).unwrap().stored.committed, zxid(1, 2));
}

#[test]
fn streaming_the_log_reads_it_a_bounded_number_of_times() {
    let disk = FakeDisk::new(0);
    let log = span(1, 20_000);
    let mut opened = large(&disk);
    opened.run(log.chunks(100).map(append)).unwrap();
    let size = disk.bytes_used();
    for (after, max_bytes, limit) in [(0, 2000, 3 * size), (19_990, 1, 300 << 10)] {
        let before = disk.counts().bytes_read;
        let start = if after == 0 { Zxid::ZERO } else { log[after - 1] };
        assert_eq!(opened.read_log(start, max_bytes).unwrap(), log[after..]);
        assert!(disk.counts().bytes_read - before < limit);
    }
}

#[test]
fn records_are_listed_with_their_places() {
    let disk = FakeDisk::new(0);
    let batches = [batch_of(&span(1, 2), |_| vec![1; 5]), batch_of(&span(3, 1), |_| vec![2; 300])];
    open(&disk).unwrap().run(batches.map(DiskOp::Append)).unwrap();
    let before = disk.counts().operations;
    let expected = [(zxid(1, 1), 5, 81), (zxid(1, 2), 5, 93), (zxid(3, 1), 300, 104)];
    let file = FileName::Segment(1);
    let expected = expected.map(|(zxid, length, offset)| RecordInfo { zxid, length, file, offset });
    assert_eq!(records(&disk), expected);
    assert_eq!(disk.counts().operations, before);
    assert_eq!(disk.contents(Area::Log, &file.to_string())[108..112], [0x21, 0x02, 0x01, 0x2c]);
}

#[test]
fn purging_bounds_the_disk_but_spares_what_a_peer_is_reading() {
    let disk = FakeDisk::new(0);
    let log = span(1, 3000);
    let mut opened = open(&disk).unwrap();
    for end in (30..=3000).step_by(30) {
        opened.run(log[end - 30..end].chunks(3).map(append)).unwrap();
        let keep_after = (end > 2850).then_some(log[2849]);
        let events = opened.run([snapshot(&disk, &log[..end], keep_after).unwrap()]).unwrap();
        let [DiskEvent::Published { snapshot, base }] = events[..] else { panic!("{events:?}") };
        assert_eq!(snapshot, log[end - 1]);
        assert_eq!(base == Zxid::ZERO, end == 30);
        assert!(end > 2850 || disk.list(Area::Log).unwrap().len() < 16);
        assert!(end > 2850 || disk.list(Area::Data).unwrap().len() <= 3);
    }
    assert_eq!(opened.read_log(log[2849], 500).unwrap(), log[2850..]);
    let read = |zxid| DiskOp::ReadSnapshot { id: ReadId(1), zxid, position: 0 };
    let old = DiskOp::ReadLog { id: ReadId(2), after: log[2000], max_bytes: 1 };
    let events = opened.run([read(log[2849]), read(log[2819]), old]).unwrap();
    use DiskEvent::{Gone, SnapshotBlock};
    assert!(matches!(events[..], [SnapshotBlock { .. }, Gone(ReadId(1)), Gone(ReadId(2))]));
    disk.power_loss();
    assert_eq!(open(&disk).unwrap().log, log);
}

#[test]
fn a_large_purged_file_goes_in_steps() {
    let disk = FakeDisk::new(0);
    let log = span(1, 3);
    let mut opened = open(&disk).unwrap();
    let mut writer = SnapshotWriter::create(disk.clone(), log[0]).unwrap();
    writer.write_block(&vec![0; 20 << 20]).unwrap();
    writer.finish().unwrap();
    opened.run([append(&log), DiskOp::PublishSnapshot { zxid: log[0], keep_after: None }]).unwrap();
    opened.run([2, 3].map(|end| snapshot(&disk, &log[..end], None).unwrap())).unwrap();
    assert!((8 << 20..16 << 20).contains(&disk.bytes_used()) && opened.journal.owes_mark());
    opened.journal.idle().unwrap();
    assert!(disk.bytes_used() < 1 << 20 && !opened.journal.owes_mark());
}

#[test]
fn a_snapshot_travels_to_a_peer_block_by_block() {
    let (source, target) = (FakeDisk::new(0), FakeDisk::new(1));
    let (mut leader, log) = history(&source);
    let zxid = log[79];
    let mut follower = open(&target).unwrap();
    // An attempt that is abandoned, then the real one.
    follower.run(install(&log[..80]).into_iter().take(2)).unwrap();
    follower.run([DiskOp::ReceiveSnapshot(zxid)]).unwrap();
    let mut at = Some(0);
    while let Some(position) = at {
        let event = leader.run([DiskOp::ReadSnapshot { id: ReadId(1), zxid, position }]).unwrap();
        let [DiskEvent::SnapshotBlock { block, next, .. }] = &event[..] else { panic!() };
        follower.run([DiskOp::ReceiveBlock(block.clone())]).unwrap();
        at = *next;
    }
    follower.run([DiskOp::InstallSnapshot, append(&log[80..])]).unwrap();
    target.power_loss();
    let reopened = open(&target).unwrap();
    assert_eq!((reopened.log, reopened.stored.history.base()), (log, zxid));
}

#[test]
fn a_snapshot_overtaken_by_an_install_is_discarded_whatever_its_zxid() {
    for installed in [90, 110] {
        let disk = FakeDisk::new(0);
        let (mut opened, log) = history(&disk);
        let publish = snapshot(&disk, &log, None).unwrap();
        let all = span(1, 120);
        opened.run(install(&all[..installed])).unwrap();
        assert!(opened.run([append(&all[installed..]), publish]).unwrap().is_empty());
        assert_eq!(disk.list(Area::Data).unwrap().len(), 2);
        assert_eq!(open(&disk).unwrap().stored.snapshot, Some(all[installed - 1]));
    }
}

#[test]
fn an_operation_that_does_not_fit_stops_the_journal_and_harms_nothing() {
    let misfits = [
        append(&[zxid(1, 102)]),
        append(&[zxid(1, 100)]),
        append(&[zxid(2, 2)]),
        DiskOp::Commit(zxid(1, 101)),
        DiskOp::Truncate(zxid(1, 50)),
        DiskOp::Truncate(zxid(2, 1)),
        DiskOp::InstallSnapshot,
    ];
    for op in misfits {
        let disk = FakeDisk::new(0);
        let (mut opened, log) = history(&disk);
        assert_eq!(opened.run([op]).unwrap_err().code(), ErrorCode::SystemError);
        assert!(opened.run([append(&[zxid(1, 101)])]).is_err());
        assert_eq!(open(&disk).unwrap().log, log);
    }
}
