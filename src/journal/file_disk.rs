//! The real file system.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Area, Disk, DiskFile, FileName};
use crate::model::{Error, ErrorCode, Result};

/// A data directory and a log directory, locked until the last clone is dropped.
#[derive(Clone, Debug)]
pub struct FileDisk {
    data: Arc<Directory>,
    log: Arc<Directory>,
}

impl FileDisk {
    /// Creates the directories where they are missing. They may be the same.
    pub fn open(data_dir: &Path, log_dir: &Path) -> Result<Self> {
        let data = Arc::new(Directory::open(data_dir)?);
        data.lock()?;
        let log = Directory::open(log_dir)?;
        let log = if log.identity == data.identity {
            Arc::clone(&data)
        } else {
            log.lock()?;
            Arc::new(log)
        };
        data.refuse_zookeeper_data()?;
        log.refuse_zookeeper_data()?;
        Ok(Self { data, log })
    }

    /// The open directories, which hold the locks.
    pub fn locks(&self) -> [&File; 2] {
        [&self.data.handle, &self.log.handle]
    }

    fn directory(&self, area: Area) -> &Directory {
        match area {
            Area::Data => &self.data,
            Area::Log => &self.log,
        }
    }

    fn path(&self, area: Area, name: &str) -> PathBuf {
        self.directory(area).path.join(name)
    }
}

#[derive(Debug)]
struct Directory {
    /// Absolute, since the host may change its working directory.
    path: PathBuf,
    handle: File,
    identity: (u64, u64),
    owner: u32,
}

impl Directory {
    fn open(path: &Path) -> Result<Self> {
        let open = || {
            let path = std::path::absolute(path)?;
            create_durably(&path)?;
            let handle = File::open(&path)?;
            let metadata = handle.metadata()?;
            let identity = (metadata.dev(), metadata.ino());
            Ok(Self { path, handle, identity, owner: std::process::id() })
        };
        open().map_err(|cause| unusable(path, &cause))
    }

    fn lock(&self) -> Result<()> {
        self.handle.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::new(
                ErrorCode::DirectoryLocked,
                format!("directory {:?} is in use by another server", self.path),
            ),
            TryLockError::Error(cause) => unusable(&self.path, &cause),
        })
    }

    fn refuse_zookeeper_data(&self) -> Result<()> {
        // Its files lie in `version-2`, which may also be the very directory that was named.
        let is_inside = self.path.ends_with("version-2");
        let theirs = match names_in(&self.path.join(if is_inside { "." } else { "version-2" })) {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(());
            }
            listed => listed.map_err(|cause| unusable(&self.path.join("version-2"), &cause))?,
        };
        let names = names_in(&self.path).map_err(|cause| unusable(&self.path, &cause))?;
        if theirs.is_empty() || names.iter().any(|name| FileName::parse(name).is_some()) {
            return Ok(());
        }
        let message = format!(
            "directory {:?} holds Apache ZooKeeper's data (version-2), which Zoolet does not \
             serve in place: copy it to a new directory with `zoolet import`",
            self.path
        );
        Err(Error::new(ErrorCode::BadConfig, message))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // A forked child shares the lock: closing would not release it, and the child must not.
        if self.owner == std::process::id() {
            let _ = self.handle.unlock();
        }
    }
}

fn unusable(path: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorCode::Storage, format!("cannot use directory {path:?}: {cause}"))
}

fn create_durably(path: &Path) -> io::Result<()> {
    if path.exists() && !path.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    let missing: Vec<_> = path.ancestors().take_while(|dir| !dir.exists()).collect();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    missing.iter().filter_map(|dir| dir.parent()).try_for_each(|dir| File::open(dir)?.sync_all())
}

fn names_in(path: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
}

impl Disk for FileDisk {
    type File = RealFile;

    const BLOCK: usize = 4096;

    fn list(&self, area: Area) -> io::Result<Vec<String>> {
        names_in(&self.directory(area).path)
    }

    fn create(&self, area: Area, name: &str) -> io::Result<RealFile> {
        let path = self.path(area, name);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            _ => {}
        }
        let file =
            File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        Ok(RealFile { file, direct: (area == Area::Log).then(|| open_direct(&path)).flatten() })
    }

    fn open(&self, area: Area, name: &str, writable: bool) -> io::Result<RealFile> {
        let path = self.path(area, name);
        let file = File::options().read(true).write(writable).open(&path)?;
        let direct = (writable && area == Area::Log).then(|| open_direct(&path)).flatten();
        Ok(RealFile { file, direct })
    }

    fn rename(&self, area: Area, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path(area, from), self.path(area, to))
    }

    fn remove(&self, area: Area, name: &str) -> io::Result<()> {
        fs::remove_file(self.path(area, name))
    }

    fn sync_dir(&self, area: Area) -> io::Result<()> {
        self.directory(area).handle.sync_all()
    }

    fn describe(&self, area: Area, name: &str) -> String {
        format!("{:?}", self.path(area, name))
    }
}

/// A second descriptor that bypasses the page cache, if the file system has such a thing.
fn open_direct(path: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    const DIRECT: Option<i32> = Some(libc::O_DIRECT);
    #[cfg(not(target_os = "linux"))]
    const DIRECT: Option<i32> = None;
    OpenOptions::new().write(true).custom_flags(DIRECT?).open(path).ok()
}

#[derive(Debug)]
pub struct RealFile {
    file: File,
    direct: Option<File>,
}

impl DiskFile for RealFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if let Some(direct) = &self.direct {
            match direct.write_all_at(bytes, offset) {
                // Not a failure of the disk: it wants another alignment.
                Err(cause) if cause.kind() == ErrorKind::InvalidInput => self.direct = None,
                written => return written,
            }
        }
        self.file.write_all_at(bytes, offset)
    }

    fn set_len(&mut self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }
}
