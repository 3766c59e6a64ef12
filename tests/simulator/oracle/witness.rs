//! What one server has given its disk, and how much of that the disk has confirmed.

use std::collections::VecDeque;

use zoolet::journal::Area;
use zoolet::model::{Epoch, Error, ErrorCode, Zxid};
use zoolet::zab::{DiskOp, Promises};

use super::Corruption;
use crate::fake_disk::FakeDisk;
use crate::world::{Id, MAX_SERVERS};

/// A journal, as far as the protocol cares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outline {
    pub promises: Promises,
    pub last: Zxid,
    pub committed: Zxid,
    receiving: Zxid,
}

impl Outline {
    pub(super) fn new(promises: Promises, last: Zxid, committed: Zxid) -> Self {
        Self { promises, last, committed, receiving: Zxid::ZERO }
    }

    pub(super) fn recency(&self) -> (Epoch, Zxid) {
        (self.promises.current_epoch, self.last)
    }

    pub(super) fn apply(&mut self, op: &DiskOp) {
        match *op {
            DiskOp::Append(ref batch) => self.last = batch.last(),
            DiskOp::Truncate(last) => self.last = last,
            DiskOp::Promise(promises) => self.promises = promises,
            DiskOp::Commit(zxid) => self.committed = zxid,
            DiskOp::ReceiveSnapshot(zxid) => self.receiving = zxid,
            DiskOp::InstallSnapshot => {
                (self.last, self.committed) = (self.receiving, self.receiving)
            }
            _ => {}
        }
    }
}

struct Flip {
    area: Area,
    name: String,
    offset: usize,
    byte: u8,
}

#[derive(Default)]
pub struct Witness {
    pub asked: Outline,
    pub durable: Outline,
    /// How far each operation that is asked for but not durable may shorten the log.
    pub(super) cuts: VecDeque<Zxid>,
    /// It has lost data, and has not been reinstated since.
    pub(super) has_forgotten: bool,
    /// A leader has sent it word that it counts again.
    pub(super) is_forgiven: bool,
    /// For each leader: the latest proposal anywhere when this server, forgetful, asked to follow.
    pub(super) probation: [Option<Zxid>; MAX_SERVERS],
    /// What is wrong in its memory, until that is rebuilt or seen to be right again.
    pub corruption: Option<Corruption>,
    /// Its disk gives a wrong state, which is consistent in itself, from this zxid on.
    pub forged_at: Option<Zxid>,
    /// The znodes that were corrupt since it last read its disk. Its history may keep their traces.
    pub spoilt: Vec<String>,
    /// No snapshot that it has is later than this.
    pub latest_snapshot: Zxid,
    /// The snapshot that its tree came from is no later than this.
    pub history_start: Zxid,
    pub alarms: usize,
    /// It has raised an alarm with good reason, and is about to stop.
    pub(super) is_alarmed: bool,
    /// A recovery that failed half-way may have set the damaged file aside already.
    pub is_salvaging: bool,
    has_lost_file: bool,
    flips: Vec<Flip>,
}

impl Witness {
    pub fn note_wipe(&mut self) {
        *self = Self { has_forgotten: true, ..Self::default() };
    }

    pub fn note_lost_file(&mut self) {
        (self.has_lost_file, self.has_forgotten, self.is_forgiven) = (true, true, false);
    }

    pub fn note_flip(&mut self, disk: &FakeDisk, area: Area, name: &str, bit: u64) {
        let offset = bit as usize / 8;
        let byte = disk.contents(area, name)[offset];
        // A snapshot keeps its flipped bit when it gets its final name.
        let published = name.strip_suffix(".new").or(name.strip_suffix(".received"));
        self.flips.extend([name].into_iter().chain(published).map(|name| Flip {
            area,
            name: name.into(),
            offset,
            byte,
        }));
    }

    pub(super) fn was_damaged(&self) -> bool {
        self.has_lost_file || !self.flips.is_empty()
    }

    pub fn has_spoilt(&self, path: &str) -> bool {
        self.spoilt.iter().any(|spoilt| spoilt == path)
    }

    pub fn is_faulty(&self) -> bool {
        self.corruption.is_some() || self.forged_at.is_some()
    }

    /// Also if a flipped bit or a forged snapshot has yet to be found.
    pub fn may_have_lost_data(&self, disk: &FakeDisk) -> bool {
        // A segment may look mended and not be, when only the page cache has the rewritten block.
        let is_there = |flip: &Flip| {
            disk.files().contains(&(flip.area, flip.name.clone()))
                && (flip.area == Area::Log
                    || disk.contents(flip.area, &flip.name).get(flip.offset) == Some(&flip.byte))
        };
        self.has_forgotten
            || self.is_salvaging
            || self.forged_at.is_some()
            || self.flips.iter().any(is_there)
    }

    /// Whether its disk holds a record of the ensemble, and all that it ever vouched for.
    pub fn remembers(&self, disk: &FakeDisk) -> bool {
        let is_sound =
            |outline: &Outline| !outline.promises.forgetful && outline.committed > Zxid::ZERO;
        is_sound(&self.durable) && is_sound(&self.asked) && !self.may_have_lost_data(disk)
    }

    /// A server stops only for a fault that it was really given.
    pub fn note_failure(&mut self, id: Id, error: &Error) {
        let is_real = match error.code() {
            ErrorCode::Storage => true,
            ErrorCode::Corrupt => self.was_damaged(),
            ErrorCode::DataInconsistency => std::mem::take(&mut self.is_alarmed),
            _ => false,
        };
        assert!(is_real, "invariant 8: server {id} raised a false alarm: {error}");
    }
}
