//! All that the journal asks of a file system.

use std::io;

/// The two directories, which may be one and the same, or on separate disks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// The manifest and the snapshots.
    Data,
    /// The segments.
    Log,
}

/// Changes to a directory may be lost, each on its own, until [`Disk::sync_dir`].
pub trait Disk: Clone {
    type File: DiskFile;

    /// Segments are written in whole blocks of this size, from memory aligned to it.
    const BLOCK: usize;

    fn list(&self, area: Area) -> io::Result<Vec<String>>;
    /// A new, empty file, in place of any that has the name.
    fn create(&self, area: Area, name: &str) -> io::Result<Self::File>;
    fn open(&self, area: Area, name: &str, writable: bool) -> io::Result<Self::File>;
    /// Replaces `to` atomically.
    fn rename(&self, area: Area, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, area: Area, name: &str) -> io::Result<()>;
    fn sync_dir(&self, area: Area) -> io::Result<()>;
    /// How a message names the file, or the directory if `name` is empty.
    fn describe(&self, area: Area, name: &str) -> String;
}

/// Until [`DiskFile::sync`], each sector written may be old or new after a power loss.
pub trait DiskFile {
    fn size(&self) -> io::Result<u64>;
    /// Fills all of `buffer`, or fails.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn set_len(&mut self, size: u64) -> io::Result<()>;
    /// Makes the contents and the size durable.
    fn sync(&mut self) -> io::Result<()>;
}
