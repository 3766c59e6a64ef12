//! Which of ZooKeeper's files there are.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, str};

use crate::config::Dirs;
use crate::model::{Epoch, Error, ErrorCode, Result, Zxid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Snappy,
}

/// A snapshot, named for the last zxid applied when it was begun; or a log, named for its first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: PathBuf,
    pub zxid: Zxid,
    pub size: u64,
    pub compression: Compression,
    modified: SystemTime,
}

impl SourceFile {
    pub fn place(&self, offset: u64) -> String {
        let unit = if self.compression == Compression::None { "" } else { " once decompressed" };
        format!("{:?} at offset {offset}{unit}", self.path)
    }

    pub fn damage(&self, offset: u64, what: impl Display) -> Error {
        Error::new(ErrorCode::Corrupt, format!("damage in {}: {what}", self.place(offset)))
    }
}

#[derive(PartialEq, Eq)]
pub struct Source {
    pub data_dir: PathBuf,
    pub log_dir: PathBuf,
    /// Oldest first.
    pub snapshots: Vec<SourceFile>,
    /// Oldest first.
    pub logs: Vec<SourceFile>,
}

impl Source {
    pub fn find(data_dir: &Path, log_dir: Option<&Path>) -> Result<Self> {
        let source = Self::list(locate(data_dir)?, locate(log_dir.unwrap_or(data_dir))?)?;
        if source.snapshots.is_empty() && source.logs.is_empty() {
            let message = format!("directory {data_dir:?} holds no data of ZooKeeper's");
            return Err(Error::new(ErrorCode::BadConfig, message));
        }
        Ok(source)
    }

    fn list(data_dir: PathBuf, log_dir: PathBuf) -> Result<Self> {
        let snapshots = files_in(&data_dir, "snapshot.").map_err(|e| unreadable(&data_dir, &e))?;
        let logs = files_in(&log_dir, "log.").map_err(|e| unreadable(&log_dir, &e))?;
        Ok(Self { data_dir, log_dir, snapshots, logs })
    }

    /// The logs that may hold `zxid` or anything later.
    pub fn logs_from(&self, zxid: Zxid) -> &[SourceFile] {
        &self.logs[self.logs.partition_point(|log| log.zxid <= zxid).saturating_sub(1)..]
    }

    pub fn check_unchanged(&self) -> Result<()> {
        if *self == Self::list(self.data_dir.clone(), self.log_dir.clone())? {
            return Ok(());
        }
        let message = format!(
            "the files of {:?} changed while they were read: stop ZooKeeper first",
            self.data_dir
        );
        Err(Error::new(ErrorCode::DirectoryLocked, message))
    }

    /// The way back to ZooKeeper depends on its directories staying as they are.
    pub fn check_apart_from(&self, destination: &Dirs) -> Result<()> {
        let is_theirs = |ours: &&PathBuf| {
            let existing = ours.ancestors().find_map(|dir| dir.canonicalize().ok());
            let own_version_2 = ours.join("version-2").canonicalize().ok();
            [&self.data_dir, &self.log_dir].into_iter().any(|theirs| {
                existing.as_ref().is_some_and(|dir| dir.starts_with(theirs))
                    || own_version_2.as_ref() == Some(theirs)
            })
        };
        let Some(shared) = [&destination.data, &destination.log].into_iter().find(is_theirs) else {
            return Ok(());
        };
        let message = format!(
            "directory {shared:?} is ZooKeeper's, which an import never writes to: give the new \
             server a dataDir and a dataLogDir of its own"
        );
        Err(Error::new(ErrorCode::BadConfig, message))
    }

    /// The latest epoch that the server had heard of. Only a member of an ensemble notes any.
    pub fn known_epoch(&self) -> Result<Epoch> {
        let mut known = Epoch::default();
        for path in ["acceptedEpoch", "currentEpoch"].map(|name| self.data_dir.join(name)) {
            let text = match fs::read(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                read => read.map_err(|cause| unreadable(&path, &cause))?,
            };
            let number = str::from_utf8(&text).ok().and_then(|text| text.trim().parse().ok());
            let message = || format!("damage in {path:?} at offset 0: it holds no epoch");
            let number = number.ok_or_else(|| Error::new(ErrorCode::Corrupt, message()))?;
            known = known.max(Epoch(number));
        }
        Ok(known)
    }
}

pub fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorCode::Storage, format!("cannot read {path:?}: {cause}"))
}

/// The `version-2` in `directory`, or else the directory itself.
fn locate(directory: &Path) -> Result<PathBuf> {
    let inner = directory.join("version-2");
    let found = if inner.is_dir() { &inner } else { directory };
    found.canonicalize().map_err(|cause| unreadable(directory, &cause))
}

fn files_in(directory: &Path, prefix: &str) -> io::Result<Vec<SourceFile>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix(prefix));
        let Some((zxid, compression)) = name.and_then(parse_name) else { continue };
        let metadata = fs::metadata(&path)?;
        let (size, modified) = (metadata.len(), metadata.modified()?);
        files.push(SourceFile { path, zxid, size, compression, modified });
    }
    files.sort_unstable_by(|a, b| (a.zxid, &a.path).cmp(&(b.zxid, &b.path)));
    Ok(files)
}

/// Any other ending, such as `.tmp` or `.fixed`, marks a file that is not in use.
fn parse_name(name: &str) -> Option<(Zxid, Compression)> {
    let (digits, compression) = match name.split_once('.') {
        None => (name, Compression::None),
        Some((digits, "gz")) => (digits, Compression::Gzip),
        Some((digits, "snappy")) => (digits, Compression::Snappy),
        Some(_) => return None,
    };
    // ZooKeeper's zxids are signed, and it passes over a name that does not fit.
    let zxid = u64::try_from(i64::from_str_radix(digits, 16).ok()?).ok()?;
    Some((Zxid(zxid), compression))
}
