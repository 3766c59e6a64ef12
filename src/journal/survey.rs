//! The first look at two directories: whose they are, and whether they belong together.

use twox_hash::XxHash3_64;

use super::manifest::Manifest;
use super::segment::{End, HEADER_BYTES, Owner, Segment, SegmentReader};
use super::store::{Store, catch_damage};
use super::{Area, Disk, FileName, Options};
use crate::model::{Error, ErrorCode, Result, Zxid};

pub struct Survey {
    pub files: Vec<FileName>,
    /// The segments whose headers are sound, oldest first.
    headers: Vec<(Owner, Segment)>,
}

impl Survey {
    pub fn take<D: Disk>(store: &Store<D>) -> Result<Self> {
        let files = store.list()?;
        let mut headers = Vec::new();
        for &name in files.iter().filter(|name| matches!(name, FileName::Segment(_))) {
            let header = catch_damage(Segment::read_header(&store.open(name)?))?;
            headers.extend(header.ok().filter(|(_, segment)| segment.name() == name));
        }
        Ok(Self { files, headers })
    }

    /// The saved manifest, or a new one for new directories. If it is lost, `rebuild` makes one
    /// from the files that are left.
    pub fn manifest<D: Disk>(
        &self,
        store: &Store<D>,
        options: &Options,
        rebuild: bool,
    ) -> Result<Manifest> {
        let new_owner = new_owner(options);
        self.check_placement(store)?;
        let mut manifest = match catch_damage(Manifest::load(store))? {
            Ok(manifest) => manifest,
            Err(damage) => {
                self.headers.iter().try_for_each(|(owner, segment)| {
                    check_server(store, segment.name(), *owner, options)
                })?;
                if !rebuild && self.is_unused(store)? {
                    return Ok(Manifest::new(new_owner));
                }
                rebuild.then(|| self.rebuild(new_owner)).ok_or(damage)?
            }
        };
        check_server(store, FileName::Manifest, manifest.owner, options)?;
        self.check_pairing(store, &manifest)?;
        if !manifest.files().all(|name| self.looks_sound(name)) {
            manifest.suspect = true;
        }
        Ok(manifest)
    }

    fn looks_sound(&self, name: FileName) -> bool {
        match name {
            FileName::Segment(n) => self.headers.binary_search_by_key(&n, |h| h.1.number).is_ok(),
            _ => self.files.contains(&name),
        }
    }

    /// Whether there is at most what an interrupted first start leaves.
    fn is_unused<D: Disk>(&self, store: &Store<D>) -> Result<bool> {
        for &name in &self.files {
            let blank = match name {
                FileName::Segment(_) => {
                    let bytes = store.open(name)?.read_start(D::BLOCK + 1)?;
                    bytes.len() <= D::BLOCK && bytes.iter().skip(HEADER_BYTES).all(|&b| b == 0)
                }
                _ => name == FileName::NewManifest,
            };
            if !blank {
                return Ok(false);
            }
        }
        Ok(self.headers.iter().all(|(_, segment)| segment.base == Zxid::ZERO))
    }

    /// A changed setting is no damage, and must not be repaired as such.
    fn check_placement<D: Disk>(&self, store: &Store<D>) -> Result<()> {
        let is_segment = |name: &FileName| matches!(name, FileName::Segment(_));
        if !self.files.iter().any(is_segment) && store.list_area(Area::Data)?.iter().any(is_segment)
        {
            return Err(mismatch(store, "the journal's segments are in the data directory"));
        }
        if !self.files.contains(&FileName::Manifest)
            && store.list_area(Area::Log)?.contains(&FileName::Manifest)
        {
            return Err(mismatch(store, "the manifest is in the log directory"));
        }
        Ok(())
    }

    fn check_pairing<D: Disk>(&self, store: &Store<D>, manifest: &Manifest) -> Result<()> {
        for (owner, segment) in &self.headers {
            if *owner != manifest.owner {
                let why = format!("{} was written beside another data directory", segment.name());
                return Err(mismatch(store, &why));
            }
            // A crash can leave a segment that no manifest names, but nothing is appended to one.
            if segment.number > manifest.last_number
                && SegmentReader::open(store, segment, End::Exactly(segment.base))?
                    .mark_follows()?
            {
                return Err(mismatch(
                    store,
                    &format!("{} is newer than the manifest", segment.name()),
                ));
            }
        }
        Ok(())
    }

    /// Each segment ends where the next one starts. Recovery then reads them all to see if it does.
    fn rebuild(&self, new_owner: Owner) -> Manifest {
        let mut manifest = Manifest::new(self.headers.last().map_or(new_owner, |header| header.0));
        for (_, segment) in &self.headers {
            manifest.cut_after(segment.base);
            manifest.segments.push(segment.clone());
        }
        manifest.base = manifest.segments.first().map_or(Zxid::ZERO, |first| first.base);
        for &name in &self.files {
            match name {
                FileName::Segment(number) | FileName::DamagedSegment(number) => {
                    manifest.last_number = manifest.last_number.max(number);
                }
                FileName::Snapshot(zxid) => manifest.snapshots.push(zxid),
                _ => {}
            }
        }
        manifest
    }
}

/// The identity of directories that are used for the first time.
pub fn new_owner(options: &Options) -> Owner {
    let directory =
        XxHash3_64::oneshot_with_seed(options.salt_seed, &options.server.0.to_le_bytes());
    Owner { server: options.server, directory }
}

fn check_server<D: Disk>(
    store: &Store<D>,
    name: FileName,
    owner: Owner,
    options: &Options,
) -> Result<()> {
    if owner.server == options.server {
        return Ok(());
    }
    let (file, theirs, ours) = (store.describe(name), owner.server, options.server);
    let message = format!("{file} belongs to server {theirs}, and this is server {ours}");
    Err(Error::new(ErrorCode::BadConfig, message))
}

fn mismatch<D: Disk>(store: &Store<D>, why: &str) -> Error {
    let [data, log] = [Area::Data, Area::Log].map(|area| store.0.describe(area, ""));
    let message =
        format!("data directory {data} and log directory {log} do not belong together: {why}");
    Error::new(ErrorCode::BadConfig, message)
}
