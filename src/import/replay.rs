//! ZooKeeper's last state, from its newest sound snapshot and the logs after it. Unlike ZooKeeper,
//! this refuses a history with anything missing, and a result that differs from the stored digest.

use super::log::{self, End};
use super::meter::Meter;
use super::snapshot::{self, Snapshot, StoredDigest};
use super::source::{Source, SourceFile};
use super::state::State;
use super::transaction::Transaction;
use super::{Import, Imported};
use crate::model::{Error, ErrorCode, Result, Zxid};

pub fn run(source: &Source, options: &Import, meter: &Meter<'_>) -> Result<(State, Imported)> {
    let mut passed_over = Vec::new();
    let (file, snapshot) = newest_sound_snapshot(source, meter, &mut passed_over)?;
    let mut replay = Replay::new(options, file, snapshot, &passed_over);
    let outcome = replay.read_logs(source, meter).and_then(|()| replay.check_result(source));
    match (outcome, passed_over.first()) {
        (Ok(()), _) => Ok((replay.state, Imported { zxid: replay.last, ..replay.imported })),
        (Err(error), Some((_, damage))) if error.code() != ErrorCode::Closed => {
            let message = format!("{damage}; and the other files cannot stand in for it: {error}");
            Err(Error::new(damage.code(), message))
        }
        (Err(error), _) => Err(error),
    }
}

/// A kill can leave a snapshot unfinished. With none at all, the log has to start at the beginning.
fn newest_sound_snapshot<'a>(
    source: &'a Source,
    meter: &Meter<'_>,
    passed_over: &mut Vec<(Zxid, Error)>,
) -> Result<(Option<&'a SourceFile>, Snapshot)> {
    let log_bytes = |zxid| source.logs_from(zxid).iter().map(|log| log.size).sum::<u64>();
    for file in source.snapshots.iter().rev() {
        meter.expect_bytes(file.size + log_bytes(file.zxid));
        match snapshot::read(file, meter) {
            Err(damage) if damage.code() == ErrorCode::Corrupt => {
                passed_over.push((file.zxid, damage));
            }
            read => return Ok((Some(file), read?)),
        }
    }
    meter.expect_bytes(log_bytes(Zxid::ZERO));
    let mut empty = Snapshot::default();
    empty.state.add_built_ins();
    Ok((None, empty))
}

struct Replay<'a> {
    options: &'a Import,
    snapshot: Option<&'a SourceFile>,
    state: State,
    imported: Imported,
    /// The snapshot's own zxid.
    start: Zxid,
    horizon: Zxid,
    snapshot_digest: Option<StoredDigest>,
    last: Zxid,
    /// How far the logs are known to go, be that before the snapshot or after.
    logged: Zxid,
    /// The zxids of the snapshots passed over, each of which the logs must hold.
    awaited: Vec<Zxid>,
    /// A log that was cut short, unless the next transaction has shown that it lost nothing.
    cut: Option<Error>,
    /// Where the last log read ended.
    log_end: Option<String>,
    /// Where the digests have differed since. A fuzzy snapshot can make them differ for a while.
    disagreement: Option<(Zxid, String)>,
}

impl<'a> Replay<'a> {
    fn new(
        options: &'a Import,
        file: Option<&'a SourceFile>,
        Snapshot { state, horizon, digest }: Snapshot,
        passed_over: &[(Zxid, Error)],
    ) -> Self {
        let start = file.map(|file| file.zxid).unwrap_or_default();
        let warning = |(_, damage): &(_, Error)| {
            format!("an unfinished or damaged snapshot was passed over for older files: {damage}")
        };
        let imported = Imported {
            zxid: start,
            znodes: 0,
            sessions: 0,
            snapshot: file.map(|file| file.path.clone()),
            transactions: 0,
            digest_agrees_at: None,
            warnings: passed_over.iter().map(warning).collect(),
        };
        // Counter 0 names the start of an epoch, and no transaction.
        let named = passed_over.iter().map(|&(zxid, _)| zxid);
        let awaited = named.filter(|&zxid| zxid > start && zxid.counter() != 0).collect();
        let mut replay = Self {
            options,
            snapshot: file,
            state,
            imported,
            start,
            horizon,
            snapshot_digest: digest,
            last: start,
            logged: Zxid::ZERO,
            awaited,
            cut: None,
            log_end: None,
            disagreement: None,
        };
        replay.compare_with_snapshot();
        replay
    }

    fn read_logs(&mut self, source: &Source, meter: &Meter<'_>) -> Result<()> {
        let logs = source.logs_from(self.start);
        for file in logs {
            self.logged = self.logged.max(Zxid(file.zxid.0.saturating_sub(1)));
            let (end, offset) = log::read(file, meter, |txn, offset| self.take(txn, file, offset))?;
            let place = file.place(offset);
            match end {
                End::CutShort => {
                    let cut = file.damage(offset, "the file ends in the middle of a record");
                    self.cut.get_or_insert(cut);
                }
                _ if Some(file) != logs.last() => {}
                End::Zeros => {}
                End::Torn => self.imported.warnings.push(format!(
                    "the last write, in {place}, was never finished and is left out"
                )),
                End::Bare => self.imported.warnings.push(format!(
                    "the log ends in {place} without the zeros that ZooKeeper preallocates: make \
                     sure that it was copied whole"
                )),
            }
            self.log_end = Some(place);
        }
        meter.report_bytes()
    }

    fn take(
        &mut self,
        transaction: &Transaction<'_>,
        file: &SourceFile,
        offset: u64,
    ) -> Result<()> {
        let (zxid, last) = (transaction.stamp.zxid, self.last);
        self.logged = self.logged.max(zxid);
        if Some(zxid.0) == last.0.checked_add(1) {
            self.cut = None;
        } else if zxid.epoch() > last.epoch() && zxid.counter() == 1 {
            self.refuse_cut()?;
        } else if zxid > last {
            self.refuse_cut()?;
            let what = format_args!("the transactions between zxids {last} and {zxid} are missing");
            return Err(file.damage(offset, what));
        } else if zxid == self.start && zxid == last {
            // It is replayed: in 3.4, a snapshot can be named for a multi that is half done.
        } else if zxid <= self.start || zxid.epoch() == last.epoch() {
            // The snapshot has it, or a follower has logged it twice.
            return Ok(());
        } else {
            return Err(file.damage(offset, format_args!("zxid {zxid} comes after {last}")));
        }
        if !self.state.apply(transaction.stamp, &transaction.change) && self.snapshot.is_none() {
            let what = "a transaction does not fit those before it, so a snapshot is missing";
            return Err(file.damage(offset, what));
        }
        self.imported.transactions += u64::from(zxid > last);
        self.last = zxid;
        self.awaited.retain(|&awaited| awaited != zxid);
        self.compare_with_snapshot();
        if let Some(sum) = transaction.digest {
            self.compare(sum, file, offset);
        }
        Ok(())
    }

    fn compare_with_snapshot(&mut self) {
        if let (Some(file), Some(stored)) = (self.snapshot, self.snapshot_digest)
            && stored.zxid == self.last
        {
            self.compare(stored.sum, file, stored.offset);
        }
    }

    fn compare(&mut self, stored: u64, file: &SourceFile, offset: u64) {
        if self.state.digest.agrees_with(stored) {
            (self.imported.digest_agrees_at, self.disagreement) = (Some(self.last), None);
        } else if self.last >= self.horizon {
            self.imported.digest_agrees_at = None;
            self.disagreement.get_or_insert_with(|| (self.last, file.place(offset)));
        }
    }

    fn check_result(&mut self, source: &Source) -> Result<()> {
        self.refuse_cut()?;
        let last = self.last;
        if source.logs.is_empty() && last != Zxid::ZERO {
            let message = format!(
                "directory {:?} holds no transaction log, so any write after the snapshot would be \
                 lost: name ZooKeeper's dataLogDir with --log-dir",
                source.log_dir
            );
            self.refuse_incomplete(Error::new(ErrorCode::BadConfig, message))?;
        }
        if let Some(needed) = self.awaited.pop().or(Some(self.horizon).filter(|&zxid| zxid > last))
        {
            let end = self.log_end.as_ref().map(|end| format!(", in {end}")).unwrap_or_default();
            let message = format!(
                "a snapshot shows zxid {needed}, which the log lacks: it ends after {last}{end}"
            );
            return Err(Error::new(ErrorCode::Corrupt, message));
        }
        // The start of an epoch is in no log.
        let reached = if self.start.counter() == 0 { self.horizon } else { self.start };
        if !source.logs.is_empty() && self.logged < reached {
            let message = format!(
                "the logs in {:?} end at zxid {}, before the snapshot's {reached}, so any write after \
                 it would be lost: name ZooKeeper's present dataLogDir with --log-dir",
                source.log_dir, self.logged
            );
            self.refuse_incomplete(Error::new(ErrorCode::BadConfig, message))?;
        }
        if last == Zxid::ZERO {
            let message = format!(
                "directory {:?} holds no transaction, so there is nothing to import; if ZooKeeper \
                 had a dataLogDir, name it with --log-dir",
                source.log_dir
            );
            return Err(Error::new(ErrorCode::BadConfig, message));
        }
        let Some((zxid, place)) = self.disagreement.take() else { return Ok(()) };
        let message = format!(
            "from zxid {zxid} on, the znodes differ from the digest that ZooKeeper stored in {place}"
        );
        let refusal = Error::new(ErrorCode::DataInconsistency, message);
        self.refuse_unless(self.options.accept_wrong_digest, "--accept-wrong-digest", &refusal)
    }

    fn refuse_cut(&mut self) -> Result<()> {
        self.cut.take().map_or(Ok(()), |cut| self.refuse_incomplete(cut))
    }

    fn refuse_incomplete(&mut self, refusal: Error) -> Result<()> {
        self.refuse_unless(self.options.accept_incomplete_log, "--accept-incomplete-log", &refusal)
    }

    fn refuse_unless(&mut self, is_accepted: bool, option: &str, refusal: &Error) -> Result<()> {
        if !is_accepted {
            let message = format!("{refusal} (as a last resort, {option} goes on regardless)");
            return Err(Error::new(refusal.code(), message));
        }
        self.imported.warnings.push(refusal.to_string());
        Ok(())
    }
}
