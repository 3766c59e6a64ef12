//! Backup files: a snapshot's blocks in a file of the user's, written and read as a stream.

use std::fmt;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::envelope;
use super::snapshot::{END_MARK, FRAME_BYTES, HEADER_BYTES, SYNC_INTERVAL, frame, unframe};
use crate::model::{Error, ErrorCode, Result, Zxid};

const MAGIC: &envelope::Magic = b"ZooletBK";

fn failure(action: &str, file: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorCode::Storage, format!("cannot {action} {file:?}: {cause}"))
}

/// A backup under a temporary name beside its own. Dropping this removes whatever has that name.
pub struct UnfinishedBackup {
    temporary: PathBuf,
    destination: PathBuf,
}

impl UnfinishedBackup {
    /// `random` keeps two that are bound for one place apart.
    pub fn create(destination: &Path, random: u64) -> Result<Self> {
        let cannot = |cause| failure("write a backup to", destination, &cause);
        // Absolute, since the host may change its working directory.
        let destination = std::path::absolute(destination).map_err(cannot)?;
        if !is_replaceable(&destination).map_err(cannot)? {
            let message = format!("{destination:?} exists and is not a backup, so it is kept");
            return Err(Error::new(ErrorCode::BadArguments, message));
        }
        let temporary = destination.with_file_name(format!(".zoolet-backup-{random:016x}.new"));
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(0o600).open(&temporary).map_err(cannot)?;
        Ok(Self { temporary, destination })
    }

    /// Where it is for now.
    pub fn path(&self) -> &Path {
        &self.temporary
    }

    /// Starts the file afresh, for the state at `zxid`.
    pub fn writer(&self, zxid: Zxid) -> Result<BackupWriter<'_>> {
        let start = || {
            let mut file = OpenOptions::new().write(true).truncate(true).open(&self.temporary)?;
            file.write_all(&envelope::seal(MAGIC, &zxid.0.to_le_bytes())).map(|()| file)
        };
        let file = start().map_err(|cause| failure("write", &self.destination, &cause))?;
        Ok(BackupWriter { file, name: &self.destination, zxid, position: 0, synced_to: 0 })
    }

    /// Gives it its name, durably.
    pub fn publish(&self) -> Result<()> {
        let directory = self.destination.parent().unwrap_or(Path::new("/"));
        let renamed = fs::rename(&self.temporary, &self.destination);
        let synced = renamed.and_then(|()| File::open(directory)?.sync_all());
        synced.map_err(|cause| failure("write", &self.destination, &cause))
    }

    /// After this it cannot be published.
    pub fn abandon(&self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

impl Drop for UnfinishedBackup {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// A mistyped name must not cost anyone a file, a link or a device.
fn is_replaceable(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(true),
        Ok(found) if !found.is_file() => return Ok(false),
        found => _ = found?,
    }
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == MAGIC)
}

pub struct BackupWriter<'a> {
    file: File,
    name: &'a Path,
    zxid: Zxid,
    position: u64,
    synced_to: u64,
}

impl BackupWriter<'_> {
    pub fn write_block(&mut self, block: &[u8]) -> Result<()> {
        let length = u32::try_from(block.len()).ok().filter(|&length| length != END_MARK);
        let too_long = || Error::new(ErrorCode::BadArguments, "a backup's block is over 4 GiB");
        self.write_framed(length.ok_or_else(too_long)?, block)
    }

    /// Ends the file and syncs it.
    pub fn finish(mut self) -> Result<()> {
        self.write_framed(END_MARK, &[])
    }

    fn write_framed(&mut self, length: u32, block: &[u8]) -> Result<()> {
        let frame = frame(self.zxid, self.position, length, crc32fast::hash(block));
        self.position += (FRAME_BYTES + block.len()) as u64;
        let mut write = || {
            self.file.write_all(&frame)?;
            self.file.write_all(block)?;
            // A journal may share the disk.
            if length == END_MARK || self.position - self.synced_to >= SYNC_INTERVAL {
                self.synced_to = self.position;
                self.file.sync_data()?;
            }
            Ok(())
        };
        write().map_err(|cause| failure("write", self.name, &cause))
    }
}

/// It never seeks, so the file may be a pipe.
pub struct BackupReader {
    file: BufReader<File>,
    name: PathBuf,
    zxid: Zxid,
    /// Of the part last read, and of the next.
    offset: u64,
    next_offset: u64,
}

impl BackupReader {
    pub fn open(name: &Path) -> Result<Self> {
        let file = BufReader::new(File::open(name).map_err(|cause| failure("read", name, &cause))?);
        let mut this =
            Self { file, name: name.into(), zxid: Zxid::ZERO, offset: 0, next_offset: 0 };
        let mut header = Vec::new();
        this.read_up_to(HEADER_BYTES, &mut header)?;
        if !header.starts_with(MAGIC) {
            let message = format!("{name:?} is not a backup of Zoolet's");
            return Err(Error::new(ErrorCode::Corrupt, message));
        }
        let describe = || format!("{name:?}");
        this.zxid = envelope::unseal_named(describe, MAGIC, &header, |r| r.fixed().map(Zxid))?;
        Ok(this)
    }

    pub fn zxid(&self) -> Zxid {
        self.zxid
    }

    /// Replaces `block` by the next one. False at the end mark.
    pub fn next_block(&mut self, block: &mut Vec<u8>) -> Result<bool> {
        self.offset = self.next_offset;
        self.read_up_to(FRAME_BYTES as u64, block)?;
        let frame = block[..].try_into().map_err(|_| self.damage("the file is cut short"))?;
        let (length, checksum) = unframe(self.zxid, self.offset - HEADER_BYTES, frame)
            .ok_or_else(|| self.damage("a block's frame has the wrong checksum"))?;
        let is_last = length == END_MARK;
        self.read_up_to(if is_last { 1 } else { length.into() }, block)?;
        match is_last {
            true if block.is_empty() => Ok(false),
            true => Err(self.damage("something follows the end mark")),
            _ if block.len() < length as usize => Err(self.damage("the file is cut short")),
            _ if crc32fast::hash(block) == checksum => Ok(true),
            _ => Err(self.damage("a block has the wrong checksum")),
        }
    }

    /// Memory grows with what is there, not with the length claimed.
    fn read_up_to(&mut self, length: u64, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        let read = self.file.by_ref().take(length).read_to_end(bytes);
        self.next_offset += read.map_err(|cause| failure("read", &self.name, &cause))? as u64;
        Ok(())
    }

    /// In the block last read.
    pub fn damage(&self, what: impl fmt::Display) -> Error {
        super::store::damage(&format!("{:?}", self.name), self.offset, what)
    }
}
