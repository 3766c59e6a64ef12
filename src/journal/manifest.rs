//! The one file that says which other files count, and what this server has promised.

use twox_hash::XxHash3_64;

use super::record::Salt;
use super::segment::{Owner, Segment};
use super::store::{Store, catch_damage};
use super::{Area, Disk, FileName, envelope};
use crate::model::codec::{Decoded, Encode, Malformed, Reader};
use crate::model::{EnsembleId, Epoch, Result, Zxid};
use crate::zab::{History, Promises};

const MAGIC: &envelope::Magic = b"ZooletMF";

/// Saved only when all the records that it describes are synced.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub owner: Owner,
    pub promises: Promises,
    pub committed: Zxid,
    /// Damage has been seen, so the next recovery reads every file.
    pub suspect: bool,
    /// The zxid before the first segment's records.
    pub base: Zxid,
    /// The highest segment number ever used.
    pub last_number: u64,
    /// Oldest first, each starting where the one before ends.
    pub segments: Vec<Segment>,
    /// Oldest first.
    pub snapshots: Vec<Zxid>,
    /// The files that the latest repair kept as evidence.
    pub set_aside: Vec<FileName>,
}

impl Manifest {
    pub fn new(owner: Owner) -> Self {
        Self {
            owner,
            promises: Promises::default(),
            committed: Zxid::ZERO,
            suspect: false,
            base: Zxid::ZERO,
            last_number: 0,
            segments: Vec::new(),
            snapshots: Vec::new(),
            set_aside: Vec::new(),
        }
    }

    pub fn last(&self) -> Zxid {
        self.segments.last().map_or(self.base, Segment::last)
    }

    pub fn history(&self) -> History {
        let mut history = History::starting_after(self.base);
        let ends = self.segments.iter().flat_map(|segment| &segment.epoch_ends);
        ends.for_each(|&end| history.extend_to(end));
        history
    }

    pub fn files(&self) -> impl Iterator<Item = FileName> {
        let snapshots = self.snapshots.iter().copied().map(FileName::Snapshot);
        self.segments.iter().map(Segment::name).chain(snapshots)
    }

    /// Whether this is one of [`Manifest::files`].
    pub fn names(&self, name: FileName) -> bool {
        match name {
            FileName::Segment(n) => self.segments.binary_search_by_key(&n, |s| s.number).is_ok(),
            FileName::Snapshot(zxid) => self.snapshots.contains(&zxid),
            _ => false,
        }
    }

    /// The index of the segment in which the record after `zxid` is, or would be.
    pub fn segment_after(&self, zxid: Zxid) -> usize {
        self.segments.partition_point(|segment| segment.base <= zxid).saturating_sub(1)
    }

    /// Adds an empty segment to the end.
    pub fn add_segment(&mut self, salt_seed: u64) -> &mut Segment {
        let base = self.last();
        self.last_number += 1;
        let mut unique = self.owner.directory.to_le_bytes().to_vec();
        unique.fixed(self.last_number);
        let salt = Salt(XxHash3_64::oneshot_with_seed(salt_seed, &unique));
        self.segments.push_mut(Segment { number: self.last_number, salt, base, epoch_ends: vec![] })
    }

    /// Forgets the records after `last`, and any segment left with none.
    pub fn cut_after(&mut self, last: Zxid) {
        self.segments.retain(|segment| segment.base < last);
        if let Some(segment) = self.segments.last_mut() {
            segment.epoch_ends.retain(|end| end.epoch() < last.epoch());
            segment.extend_to(last);
        }
        self.committed = self.committed.min(last);
    }

    /// Forgets the segments before `index`, and the snapshots that only they continued.
    pub fn start_at_segment(&mut self, index: usize) {
        self.base = self.segments[index].base;
        self.segments.drain(..index);
        self.snapshots.retain(|&snapshot| snapshot >= self.base);
    }

    /// Forgets every record, and every snapshot but this one.
    pub fn start_over(&mut self, snapshot: Option<Zxid>) {
        self.base = snapshot.unwrap_or_default();
        self.committed = self.base;
        self.segments.clear();
        self.snapshots = Vec::from_iter(snapshot);
    }

    pub fn save<D: Disk>(&self, store: &Store<D>) -> Result<()> {
        let mut file = store.create(FileName::NewManifest)?;
        // Twice, since all else hangs on it.
        file.write_at(0, &envelope::seal(MAGIC, &self.encode()).repeat(2))?;
        file.sync()?;
        store.rename(FileName::NewManifest, FileName::Manifest)?;
        store.sync_dir(Area::Data)
    }

    pub fn load<D: Disk>(store: &Store<D>) -> Result<Self> {
        let file = store.open(FileName::Manifest)?;
        let bytes = file.read_start(usize::MAX)?;
        let copy =
            |start| catch_damage(envelope::unseal(&file, MAGIC, &bytes[start..], Self::decode));
        match (copy(0)?, copy(bytes.len() / 2)?) {
            (Ok(manifest), Ok(_)) => Ok(manifest),
            (Ok(manifest), Err(_)) | (Err(_), Ok(manifest)) => {
                tracing::warn!("one of the two copies in {} is damaged", file.describe());
                Ok(manifest)
            }
            (Err(damage), Err(_)) => Err(damage),
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.owner.encode(&mut out);
        let Promises { accepted_epoch, current_epoch, ensemble, forgetful } = self.promises;
        out.varint(accepted_epoch.0.into());
        out.varint(current_epoch.0.into());
        out.extend([forgetful, self.suspect, ensemble.is_some()].map(u8::from));
        out.fixed(ensemble.map_or(0, |id| id.0));
        [self.committed.0, self.base.0, self.last_number].into_iter().for_each(|n| out.varint(n));
        let zxids = |out: &mut Vec<u8>, zxids: &[Zxid]| {
            out.varint(zxids.len() as u64);
            zxids.iter().for_each(|zxid| out.varint(zxid.0));
        };
        out.varint(self.segments.len() as u64);
        for segment in &self.segments {
            segment.encode_identity(&mut out);
            zxids(&mut out, &segment.epoch_ends);
        }
        zxids(&mut out, &self.snapshots);
        out.varint(self.set_aside.len() as u64);
        self.set_aside.iter().for_each(|name| out.text(&name.to_string()));
        out
    }

    fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        let owner = Owner::decode(reader)?;
        let (accepted_epoch, current_epoch) = (Epoch(reader.number()?), Epoch(reader.number()?));
        let (forgetful, suspect) = (reader.flag()?, reader.flag()?);
        let ensemble = reader.flag()?.then_some(EnsembleId(reader.fixed()?));
        let zxid = |reader: &mut Reader<'_>| reader.varint().map(Zxid);
        let manifest = Self {
            owner,
            promises: Promises { accepted_epoch, current_epoch, ensemble, forgetful },
            suspect,
            committed: zxid(reader)?,
            base: zxid(reader)?,
            last_number: reader.varint()?,
            segments: reader.list(|reader| {
                let identity = Segment::decode_identity(reader)?;
                Ok(Segment { epoch_ends: reader.list(zxid)?, ..identity })
            })?,
            snapshots: reader.list(zxid)?,
            set_aside: reader
                .list(|reader| FileName::parse(reader.text()?).ok_or(Malformed("unknown file")))?,
        };
        if manifest.is_ordered() { Ok(manifest) } else { Err(Malformed("out of order")) }
    }

    fn is_ordered(&self) -> bool {
        let mut last = self.base;
        let follows = |segment: &Segment| {
            let rising = segment.epoch_ends.is_sorted_by(|a, b| a.epoch() < b.epoch())
                && segment.epoch_ends.first().is_none_or(|&end| end > segment.base);
            std::mem::replace(&mut last, segment.last()) == segment.base && rising
        };
        self.segments.iter().all(follows) && self.committed <= last && self.snapshots.is_sorted()
    }
}
