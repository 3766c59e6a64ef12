//! Records whose contents follow from their zxid, and a state that is the list of those applied.

use zoolet::journal::{Disk, Journal, Options, RecordInfo, Restore, SnapshotWriter, list_records};
use zoolet::model::{Batch, BatchBuilder, EnsembleId, Epoch};
use zoolet::zab::{DiskEvent, DiskOp, Promises, ReadId, Stored};
use zoolet::{Result, ServerId, Zxid};

pub const OPTIONS: Options =
    Options { server: ServerId(1), segment_bytes: 1500, retain_snapshots: 2, salt_seed: 7 };

pub fn zxid(epoch: u32, counter: u32) -> Zxid {
    Zxid::new(Epoch(epoch), counter)
}

pub fn payload(zxid: Zxid) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(zxid.0);
    let mut bytes = vec![0; [0, 9, 30, 30, 60, 60, 300, 700][rng.usize(..8)]];
    rng.fill(&mut bytes);
    bytes
}

pub fn batch_of(zxids: &[Zxid], payload: impl Fn(Zxid) -> Vec<u8>) -> Batch {
    let mut builder = BatchBuilder::default();
    zxids.iter().for_each(|&zxid| builder.push(zxid, |out| out.extend(payload(zxid))));
    builder.finish().unwrap()
}

pub fn append(zxids: &[Zxid]) -> DiskOp {
    DiskOp::Append(batch_of(zxids, payload))
}

/// The zxids in these batches, whose payloads must be the right ones.
pub fn checked(batches: &[Batch]) -> Vec<Zxid> {
    let records = batches.iter().flat_map(Batch::iter);
    records.inspect(|&(zxid, bytes)| assert_eq!(bytes, payload(zxid))).map(|(z, _)| z).collect()
}

#[derive(Default)]
pub struct Applied {
    pub zxids: Vec<Zxid>,
    pub refused_record: Option<Zxid>,
    pub refused_snapshot: Option<Zxid>,
}

impl Restore for Applied {
    fn begin_snapshot(&mut self, _: Zxid) {
        self.reset();
    }

    fn snapshot_block(&mut self, block: &[u8]) -> Result<(), String> {
        self.zxids.extend(block.as_chunks().0.iter().map(|&bytes| Zxid(u64::from_le_bytes(bytes))));
        Ok(())
    }

    fn end_snapshot(&mut self) -> Result<(), String> {
        let refused = self.refused_snapshot.is_some_and(|zxid| self.zxids.last() == Some(&zxid));
        if refused { Err("wrong digest".into()) } else { Ok(()) }
    }

    fn replay(&mut self, zxid: Zxid, bytes: &[u8]) -> Result<(), String> {
        assert_eq!(bytes, payload(zxid));
        self.zxids.push(zxid);
        if self.refused_record == Some(zxid) { Err("wrong digest".into()) } else { Ok(()) }
    }

    fn reset(&mut self) {
        self.zxids.clear();
    }
}

fn blocks(state: &[Zxid]) -> impl Iterator<Item = Vec<u8>> {
    state.chunks(20).map(|zxids| zxids.iter().flat_map(|zxid| zxid.0.to_le_bytes()).collect())
}

/// Writes a snapshot of `state`, and returns the operation that publishes it.
pub fn snapshot<D: Disk>(disk: &D, state: &[Zxid], keep_after: Option<Zxid>) -> Result<DiskOp> {
    let zxid = *state.last().unwrap();
    let mut writer = SnapshotWriter::create(disk.clone(), zxid)?;
    blocks(state).try_for_each(|block| writer.write_block(&block))?;
    writer.finish()?;
    Ok(DiskOp::PublishSnapshot { zxid, keep_after })
}

pub fn install(state: &[Zxid]) -> Vec<DiskOp> {
    let mut ops = vec![DiskOp::ReceiveSnapshot(*state.last().unwrap())];
    ops.extend(blocks(state).map(|block| DiskOp::ReceiveBlock(block.into())));
    ops.push(DiskOp::InstallSnapshot);
    ops
}

pub struct Opened<D: Disk> {
    pub journal: Journal<D>,
    pub stored: Stored,
    /// Every zxid there has been, from the snapshot, the replay and the uncommitted records.
    pub log: Vec<Zxid>,
}

pub fn open<D: Disk>(disk: &D) -> Result<Opened<D>> {
    recover(disk, Journal::open, Applied::default())
}

pub fn salvage<D: Disk>(disk: &D) -> Result<Opened<D>> {
    recover(disk, Journal::salvage, Applied::default())
}

pub fn recover<D: Disk>(
    disk: &D,
    how: impl FnOnce(D, Options, &mut Applied) -> Result<(Journal<D>, Stored)>,
    mut applied: Applied,
) -> Result<Opened<D>> {
    let (journal, stored) = how(disk.clone(), OPTIONS, &mut applied)?;
    let mut log = applied.zxids;
    assert_eq!(log.last().copied().unwrap_or_default(), stored.committed);
    log.extend(checked(&stored.uncommitted));
    assert_eq!(log.last().copied().unwrap_or_default(), stored.history.last());
    let base = stored.history.base();
    assert!(log.iter().all(|&zxid| stored.history.contains(zxid) == (zxid >= base)));
    Ok(Opened { journal, stored, log })
}

impl<D: Disk> Opened<D> {
    pub fn run(&mut self, ops: impl IntoIterator<Item = DiskOp>) -> Result<Vec<DiskEvent>> {
        let mut events = Vec::new();
        self.journal.run(ops, &mut events).map(|()| events)
    }

    /// Streams the log as to a peer.
    pub fn read_log(&mut self, mut after: Zxid, max_bytes: usize) -> Result<Vec<Zxid>> {
        let mut read = Vec::new();
        while let [DiskEvent::Log { batches, .. }] =
            &self.run([DiskOp::ReadLog { id: ReadId(1), after, max_bytes }])?[..]
        {
            read.extend(checked(batches));
            after = batches.last().unwrap().last();
        }
        Ok(read)
    }

    /// Checks that all of the history can be read back.
    pub fn verify_reads(&mut self) -> Result<()> {
        let base = self.stored.history.base();
        let read = self.read_log(base, 900)?;
        assert_eq!(read, self.log[self.log.partition_point(|&zxid| zxid <= base)..]);
        Ok(())
    }
}

pub fn records<D: Disk>(disk: &D) -> Vec<RecordInfo> {
    let mut records = Vec::new();
    list_records(disk, |record| records.push(record)).unwrap();
    records
}

/// The first `count` zxids of an epoch.
pub fn span(epoch: u32, count: u32) -> Vec<Zxid> {
    (1..=count).map(|counter| zxid(epoch, counter)).collect()
}

pub const PROMISES: Promises = Promises {
    accepted_epoch: Epoch(2),
    current_epoch: Epoch(1),
    ensemble: Some(EnsembleId(9)),
    forgetful: false,
};

/// A hundred committed records in many segments, with snapshots of the 40th and the 80th.
pub fn history<D: Disk>(disk: &D) -> (Opened<D>, Vec<Zxid>) {
    let log = span(1, 100);
    let mut opened = open(disk).unwrap();
    opened.run([DiskOp::Promise(PROMISES)]).unwrap();
    for end in (4..=100).step_by(4) {
        opened.run([append(&log[end - 4..end]), DiskOp::Commit(log[end - 1])]).unwrap();
        if end % 40 == 0 {
            opened.run([snapshot(disk, &log[..end], None).unwrap()]).unwrap();
        }
    }
    opened.journal.idle().unwrap();
    (opened, log)
}
