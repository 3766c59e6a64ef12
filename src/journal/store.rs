//! A [`Disk`] seen through the journal's own file names, with errors that name the file.

use std::fmt;
use std::io::{self, ErrorKind};

use super::{Area, Disk, DiskFile};
use crate::model::{Error, ErrorCode, Result, Zxid};

/// Every file that the journal makes. It touches no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileName {
    Manifest,
    NewManifest,
    Segment(u64),
    Snapshot(Zxid),
    NewSnapshot(Zxid),
    ReceivedSnapshot(Zxid),
    DamagedSegment(u64),
    DamagedSnapshot(Zxid),
}

impl FileName {
    pub fn parse(name: &str) -> Option<Self> {
        let digits = name.split(['-', '.']).nth(1).unwrap_or_default();
        let number = u64::from_str_radix(digits, 16).unwrap_or_default();
        let candidates = [
            Self::Segment(number),
            Self::Manifest,
            Self::Snapshot(Zxid(number)),
            Self::NewManifest,
            Self::NewSnapshot(Zxid(number)),
            Self::ReceivedSnapshot(Zxid(number)),
            Self::DamagedSegment(number),
            Self::DamagedSnapshot(Zxid(number)),
        ];
        candidates.into_iter().find(|candidate| candidate.to_string() == name)
    }

    pub fn area(self) -> Area {
        match self {
            Self::Segment(_) | Self::DamagedSegment(_) => Area::Log,
            _ => Area::Data,
        }
    }

    /// The name under which a segment or snapshot is kept as evidence.
    pub(super) fn set_aside(self) -> Option<Self> {
        match self {
            Self::Segment(number) => Some(Self::DamagedSegment(number)),
            Self::Snapshot(zxid) => Some(Self::DamagedSnapshot(zxid)),
            _ => None,
        }
    }

    pub(super) fn is_temporary(self) -> bool {
        matches!(self, Self::NewManifest | Self::NewSnapshot(_) | Self::ReceivedSnapshot(_))
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Manifest => f.write_str("zoolet.manifest"),
            Self::NewManifest => f.write_str("zoolet.manifest.new"),
            Self::Segment(number) => write!(f, "journal-{number:016x}"),
            Self::Snapshot(zxid) => write!(f, "snapshot-{:016x}", zxid.0),
            Self::NewSnapshot(zxid) => write!(f, "{}.new", Self::Snapshot(*zxid)),
            Self::ReceivedSnapshot(zxid) => write!(f, "{}.received", Self::Snapshot(*zxid)),
            Self::DamagedSegment(number) => write!(f, "{}.damaged", Self::Segment(*number)),
            Self::DamagedSnapshot(zxid) => write!(f, "{}.damaged", Self::Snapshot(*zxid)),
        }
    }
}

#[derive(Clone)]
pub struct Store<D>(pub D);

impl<D: Disk> Store<D> {
    /// The journal's files in one directory, wherever they belong.
    pub fn list_area(&self, area: Area) -> Result<Vec<FileName>> {
        let names = self.0.list(area).map_err(|cause| self.failure("list", area, "", &cause))?;
        Ok(names.iter().filter_map(|name| FileName::parse(name)).collect())
    }

    /// The journal's files, in order.
    pub fn list(&self) -> Result<Vec<FileName>> {
        let mut names = Vec::new();
        for area in [Area::Data, Area::Log] {
            names.extend(self.list_area(area)?.into_iter().filter(|name| name.area() == area));
        }
        names.sort_unstable();
        Ok(names)
    }

    pub fn create(&self, name: FileName) -> Result<Handle<D>> {
        let file = self.check("create", name, self.0.create(name.area(), &name.to_string()))?;
        Ok(Handle { store: self.clone(), name, file })
    }

    /// Opens a file that must be there, so that its absence is damage.
    pub fn open(&self, name: FileName) -> Result<Handle<D>> {
        self.open_as(name, false)?.ok_or_else(|| self.damage(name, 0, "the file is missing"))
    }

    /// `None` if there is no such file.
    pub fn open_writable(&self, name: FileName) -> Result<Option<Handle<D>>> {
        self.open_as(name, true)
    }

    fn open_as(&self, name: FileName, writable: bool) -> Result<Option<Handle<D>>> {
        match self.0.open(name.area(), &name.to_string(), writable) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            opened => {
                let file = self.check("open", name, opened)?;
                Ok(Some(Handle { store: self.clone(), name, file }))
            }
        }
    }

    pub fn rename(&self, from: FileName, to: FileName) -> Result<()> {
        self.check("rename", from, self.0.rename(from.area(), &from.to_string(), &to.to_string()))
    }

    /// Succeeds if the file is gone already.
    pub fn remove(&self, name: FileName) -> Result<()> {
        match self.0.remove(name.area(), &name.to_string()) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            removed => self.check("remove", name, removed),
        }
    }

    pub fn sync_dir(&self, area: Area) -> Result<()> {
        self.0.sync_dir(area).map_err(|cause| self.failure("sync", area, "", &cause))
    }

    pub fn describe(&self, name: FileName) -> String {
        self.0.describe(name.area(), &name.to_string())
    }

    pub fn damage(&self, name: FileName, offset: u64, what: impl fmt::Display) -> Error {
        damage(&self.describe(name), offset, what)
    }

    fn check<T>(&self, action: &str, name: FileName, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| self.failure(action, name.area(), &name.to_string(), &cause))
    }

    fn failure(&self, action: &str, area: Area, name: &str, cause: &io::Error) -> Error {
        let file = self.0.describe(area, name);
        Error::new(ErrorCode::Storage, format!("cannot {action} {file}: {cause}"))
    }
}

pub fn damage(file: &str, offset: u64, what: impl fmt::Display) -> Error {
    Error::new(ErrorCode::Corrupt, format!("{file} is damaged at offset {offset}: {what}"))
}

/// Sets damage, which recovery may get around, apart from the errors that end it.
pub fn catch_damage<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.code() != ErrorCode::Corrupt => Err(error),
        sound_or_damaged => Ok(sound_or_damaged),
    }
}

/// An open file.
pub struct Handle<D: Disk> {
    store: Store<D>,
    name: FileName,
    file: D::File,
}

impl<D: Disk> Handle<D> {
    pub fn size(&self) -> Result<u64> {
        self.store.check("measure", self.name, self.file.size())
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self.file.read_at(offset, buffer) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                Err(self.damage(offset, "the file is cut short"))
            }
            Err(cause) if cause.raw_os_error() == Some(libc::EIO) => {
                Err(self.damage(offset, "the disk cannot read what follows"))
            }
            read => self.store.check("read", self.name, read),
        }
    }

    /// The start of the file: `limit` bytes, or all that there are.
    pub fn read_start(&self, limit: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size()?.min(limit as u64) as usize];
        self.read_at(0, &mut bytes)?;
        Ok(bytes)
    }

    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.store.check("write", self.name, self.file.write_at(offset, bytes))
    }

    pub fn set_len(&mut self, size: u64) -> Result<()> {
        self.store.check("resize", self.name, self.file.set_len(size))
    }

    pub fn sync(&mut self) -> Result<()> {
        self.store.check("sync", self.name, self.file.sync())
    }

    pub fn describe(&self) -> String {
        self.store.describe(self.name)
    }

    pub fn damage(&self, offset: u64, what: impl fmt::Display) -> Error {
        self.store.damage(self.name, offset, what)
    }
}
