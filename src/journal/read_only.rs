//! The real file system, for looking at a server's directories without any means to change them.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::{Area, Disk, DiskFile, FileDisk};

#[derive(Clone, Debug)]
pub struct ReadOnlyDisk {
    pub data: PathBuf,
    pub log: PathBuf,
}

impl ReadOnlyDisk {
    /// Whether a server has either directory open. No lock is kept, so that one can still start.
    pub fn is_in_use(&self) -> bool {
        let is_locked =
            |directory: File| matches!(directory.try_lock_shared(), Err(TryLockError::WouldBlock));
        [&self.data, &self.log].into_iter().any(|path| File::open(path).is_ok_and(is_locked))
    }

    fn directory(&self, area: Area) -> &Path {
        match area {
            Area::Data => &self.data,
            Area::Log => &self.log,
        }
    }
}

fn refuse<T>() -> io::Result<T> {
    Err(ErrorKind::ReadOnlyFilesystem.into())
}

impl Disk for ReadOnlyDisk {
    type File = ReadOnlyFile;

    const BLOCK: usize = FileDisk::BLOCK;

    fn list(&self, area: Area) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(self.directory(area))?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn open(&self, area: Area, name: &str, writable: bool) -> io::Result<ReadOnlyFile> {
        if writable {
            return refuse();
        }
        File::open(self.directory(area).join(name)).map(ReadOnlyFile)
    }

    fn describe(&self, area: Area, name: &str) -> String {
        format!("{:?}", self.directory(area).join(name))
    }

    fn create(&self, _: Area, _: &str) -> io::Result<ReadOnlyFile> {
        refuse()
    }

    fn rename(&self, _: Area, _: &str, _: &str) -> io::Result<()> {
        refuse()
    }

    fn remove(&self, _: Area, _: &str) -> io::Result<()> {
        refuse()
    }

    fn sync_dir(&self, _: Area) -> io::Result<()> {
        refuse()
    }
}

pub struct ReadOnlyFile(File);

impl DiskFile for ReadOnlyFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }

    fn write_at(&mut self, _: u64, _: &[u8]) -> io::Result<()> {
        refuse()
    }

    fn set_len(&mut self, _: u64) -> io::Result<()> {
        refuse()
    }

    fn sync(&mut self) -> io::Result<()> {
        refuse()
    }
}
