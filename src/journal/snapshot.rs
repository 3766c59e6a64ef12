//! Snapshot files: a header, opaque checksummed blocks and an end mark.

use super::store::{Handle, Store};
use super::{Disk, FileName, envelope};
use crate::model::{Error, ErrorCode, Result, Zxid};

const MAGIC: &envelope::Magic = b"ZooletSN";
pub(super) const HEADER_BYTES: u64 = envelope::OVERHEAD as u64 + 8;

/// A block's length, its checksum, and a checksum of those two, the zxid and the position.
pub(super) const FRAME_BYTES: usize = 12;
pub(super) const END_MARK: u32 = u32::MAX;

/// Little is left dirty at any time, since the journal's syncs may have to wait behind it.
pub(super) const SYNC_INTERVAL: u64 = 4 << 20;

pub(super) fn frame(zxid: Zxid, position: u64, length: u32, checksum: u32) -> [u8; FRAME_BYTES] {
    let mut hasher = crc32fast::Hasher::new();
    let fields = u64::from(checksum) << 32 | u64::from(length);
    [zxid.0, position, fields].iter().for_each(|field| hasher.update(&field.to_le_bytes()));
    let mut frame = [0; FRAME_BYTES];
    frame[..8].copy_from_slice(&fields.to_le_bytes());
    frame[8..].copy_from_slice(&hasher.finalize().to_le_bytes());
    frame
}

/// The length and checksum in a frame, if it is sound and in its place.
pub(super) fn unframe(zxid: Zxid, position: u64, bytes: [u8; FRAME_BYTES]) -> Option<(u32, u32)> {
    let field = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
    (bytes == frame(zxid, position, field(0), field(1))).then(|| (field(0), field(1)))
}

/// Writes a snapshot under a temporary name, on any thread; one at a time for each journal.
/// Dropped unfinished, it removes its file.
pub struct SnapshotWriter<D: Disk> {
    store: Store<D>,
    name: FileName,
    reader: SnapshotReader<D>,
    position: u64,
    synced_to: u64,
    /// A sync that follows a failed one proves nothing.
    failure: Option<Error>,
    finished: bool,
}

impl<D: Disk> SnapshotWriter<D> {
    pub fn create(disk: D, zxid: Zxid) -> Result<Self> {
        Self::create_as(Store(disk), FileName::NewSnapshot(zxid), zxid)
    }

    pub(super) fn create_as(store: Store<D>, name: FileName, zxid: Zxid) -> Result<Self> {
        let reader = SnapshotReader { file: store.create(name)?, zxid };
        let mut writer =
            Self { store, name, reader, position: 0, synced_to: 0, failure: None, finished: false };
        writer.reader.file.write_at(0, &envelope::seal(MAGIC, &zxid.0.to_le_bytes()))?;
        Ok(writer)
    }

    pub fn zxid(&self) -> Zxid {
        self.reader.zxid
    }

    pub fn write_block(&mut self, block: &[u8]) -> Result<()> {
        let length = u32::try_from(block.len()).ok().filter(|&length| length != END_MARK);
        let too_long = || Error::new(ErrorCode::BadArguments, "a snapshot block is over 4 GiB");
        self.write_framed(length.ok_or_else(too_long)?, block)
    }

    /// Syncs the file and verifies it by reading it back. It is then ready to be published.
    pub fn finish(mut self) -> Result<()> {
        if self.position == 0 {
            self.write_block(&[])?;
        }
        self.write_framed(END_MARK, &[])?;
        self.reader.check_header()?;
        self.reader.read_all(|_| Ok(()))?;
        self.finished = true;
        Ok(())
    }

    fn write_framed(&mut self, length: u32, block: &[u8]) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.try_write(length, block).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn try_write(&mut self, length: u32, block: &[u8]) -> Result<()> {
        let SnapshotReader { file, zxid } = &mut self.reader;
        let offset = HEADER_BYTES + self.position;
        file.write_at(offset, &frame(*zxid, self.position, length, crc32fast::hash(block)))?;
        file.write_at(offset + FRAME_BYTES as u64, block)?;
        self.position += (FRAME_BYTES + block.len()) as u64;
        if length == END_MARK || self.position - self.synced_to >= SYNC_INTERVAL {
            file.sync()?;
            self.synced_to = self.position;
        }
        Ok(())
    }
}

impl<D: Disk> Drop for SnapshotWriter<D> {
    fn drop(&mut self) {
        if !self.finished {
            // Should this fail, the next recovery removes it.
            let _ = self.store.remove(self.name);
        }
    }
}

pub struct SnapshotReader<D: Disk> {
    file: Handle<D>,
    zxid: Zxid,
}

impl<D: Disk> SnapshotReader<D> {
    pub fn open(store: &Store<D>, zxid: Zxid) -> Result<Self> {
        let reader = Self { file: store.open(FileName::Snapshot(zxid))?, zxid };
        reader.check_header()?;
        Ok(reader)
    }

    fn check_header(&self) -> Result<()> {
        let header = self.file.read_start(HEADER_BYTES as usize)?;
        match envelope::unseal(&self.file, MAGIC, &header, |reader| reader.fixed().map(Zxid))? {
            zxid if zxid == self.zxid => Ok(()),
            zxid => Err(self.file.damage(0, format_args!("it is a snapshot of zxid {zxid}"))),
        }
    }

    /// Reads the block at `position`, and says where the next one is, if there is one.
    pub fn read_block(&self, position: u64, block: &mut Vec<u8>) -> Result<Option<u64>> {
        let (length, checksum) = self.read_frame(position)?;
        let next = position + FRAME_BYTES as u64 + u64::from(length);
        let is_last = self.read_frame(next)?.0 == END_MARK;
        block.resize(length as usize, 0);
        self.file.read_at(HEADER_BYTES + position + FRAME_BYTES as u64, block)?;
        if crc32fast::hash(block) != checksum {
            return Err(self.damage(position, "a block has the wrong checksum"));
        }
        Ok((!is_last).then_some(next))
    }

    /// Hands over each block, and then `None`. A refusal is damage at that place.
    pub fn read_all(
        &self,
        mut take: impl FnMut(Option<&[u8]>) -> Result<(), String>,
    ) -> Result<()> {
        let (mut block, mut position) = (Vec::new(), 0);
        loop {
            let next = self.read_block(position, &mut block)?;
            take(Some(&block)).map_err(|why| self.damage(position, &why))?;
            match next {
                Some(next) => position = next,
                None => return take(None).map_err(|why| self.damage(position, &why)),
            }
        }
    }

    fn read_frame(&self, position: u64) -> Result<(u32, u32)> {
        let mut bytes = [0; FRAME_BYTES];
        self.file.read_at(HEADER_BYTES + position, &mut bytes)?;
        unframe(self.zxid, position, bytes)
            .ok_or_else(|| self.damage(position, "a block's frame has the wrong checksum"))
    }

    fn damage(&self, position: u64, what: &str) -> Error {
        self.file.damage(HEADER_BYTES + position, what)
    }
}
