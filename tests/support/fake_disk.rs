//! A seeded disk in memory that tells what was written from what was synced.

// Each test program uses a different part of it.
#![allow(dead_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::rc::Rc;

use zoolet::journal::{Area, Disk, DiskFile};

const SECTOR: usize = 512;

#[derive(Clone, Default)]
struct Contents {
    /// What reads see.
    cached: Vec<u8>,
    /// What a power loss leaves for certain.
    durable: Vec<u8>,
    /// Sector numbers.
    dirty: Vec<Range<usize>>,
}

impl Contents {
    fn touch(&mut self, bytes: Range<usize>) {
        self.dirty.push(bytes.start / SECTOR..bytes.end.div_ceil(SECTOR));
    }

    /// Writes back the dirty sectors that `lands` picks, and calls them all clean.
    fn write_back(&mut self, size: usize, mut lands: impl FnMut() -> bool) {
        self.durable.resize(size, 0);
        let shared = size.min(self.cached.len());
        for sector in self.dirty.drain(..).flatten().filter(|_| lands()) {
            let bytes = (sector * SECTOR).min(shared)..((sector + 1) * SECTOR).min(shared);
            self.durable[bytes.clone()].copy_from_slice(&self.cached[bytes]);
        }
    }

    fn write_back_some(&mut self, rng: &mut fastrand::Rng) {
        let (old, new) = (self.durable.len(), self.cached.len());
        let size = [old, new, new, rng.usize(old.min(new)..=old.max(new))][rng.usize(..4)];
        let odds = rng.u8(0..=4);
        self.write_back(size, || rng.u8(..4) < odds);
    }
}

type Inode = Rc<RefCell<Contents>>;

/// One atomic change to a directory: a removal, a creation, or both for a rename.
struct Change {
    remove: Option<String>,
    insert: Option<(String, Inode)>,
}

impl Change {
    fn apply(&self, entries: &mut BTreeMap<String, Inode>) {
        self.remove.as_ref().and_then(|name| entries.remove(name));
        entries.extend(self.insert.clone());
    }
}

#[derive(Default)]
struct Directory {
    cached: BTreeMap<String, Inode>,
    durable: BTreeMap<String, Inode>,
    unsynced: Vec<Change>,
}

impl Directory {
    fn find(&self, name: &str) -> io::Result<Inode> {
        self.cached.get(name).cloned().ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn change(&mut self, remove: Option<&str>, insert: Option<(&str, Inode)>) {
        let insert = insert.map(|(name, inode)| (name.to_owned(), inode));
        let change = Change { remove: remove.map(str::to_owned), insert };
        change.apply(&mut self.cached);
        self.unsynced.push(change);
    }
}

/// How much has been asked of a disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Every call that changes something, syncs included.
    pub operations: u64,
    pub writes: u64,
    /// Of files and of directories.
    pub syncs: u64,
    pub bytes_read: u64,
}

struct State {
    rng: fastrand::Rng,
    directories: [Directory; 2],
    counts: Counts,
    /// Files opened by an earlier process are dead.
    process: u64,
    halt_at: Option<u64>,
    halted: bool,
    fail_sync_at: Option<u64>,
    capacity: Option<u64>,
}

impl State {
    fn directory(&mut self, area: Area) -> &mut Directory {
        &mut self.directories[area as usize]
    }

    fn alive(&self) -> io::Result<()> {
        if self.halted { Err(io::Error::other("the machine has stopped")) } else { Ok(()) }
    }

    fn operate(&mut self) -> io::Result<()> {
        self.halted |= self.halt_at == Some(self.counts.operations);
        self.alive()?;
        self.counts.operations += 1;
        Ok(())
    }

    fn count_sync(&mut self) -> io::Result<()> {
        self.counts.syncs += 1;
        let fails = self.fail_sync_at == Some(self.counts.syncs - 1);
        if fails { Err(io::Error::other("input/output error")) } else { Ok(()) }
    }

    fn used(&self) -> u64 {
        let files = self.directories.iter().flat_map(|directory| directory.cached.values());
        files.map(|inode| inode.borrow().cached.len() as u64).sum()
    }
}

/// Clones share one disk. Its two areas are separate directories.
#[derive(Clone)]
pub struct FakeDisk(Rc<RefCell<State>>);

impl FakeDisk {
    pub fn new(seed: u64) -> Self {
        Self(Rc::new(RefCell::new(State {
            rng: fastrand::Rng::with_seed(seed),
            directories: Default::default(),
            counts: Counts::default(),
            process: 0,
            halt_at: None,
            halted: false,
            fail_sync_at: None,
            capacity: None,
        })))
    }

    /// An independent disk on which all that this one shows is durable.
    pub fn copy(&self, seed: u64) -> Self {
        let copy = Self::new(seed);
        for (area, name) in self.files() {
            copy.put(area, &name, &self.contents(area, &name));
        }
        copy
    }

    /// The process dies and the page cache stays. Lifts [`FakeDisk::crash_after`].
    pub fn kill(&self) {
        let state = &mut *self.0.borrow_mut();
        state.process += 1;
        (state.halt_at, state.halted) = (None, false);
    }

    /// Also, each unsynced sector, size and directory change is kept or lost on its own.
    pub fn power_loss(&self) {
        self.kill();
        let State { rng, directories, .. } = &mut *self.0.borrow_mut();
        for directory in directories {
            for change in directory.unsynced.drain(..).filter(|_| rng.bool()) {
                change.apply(&mut directory.durable);
            }
            for inode in directory.durable.values_mut() {
                // A new inode, since half-kept renames can leave two names for one.
                let mut contents = inode.borrow().clone();
                contents.write_back_some(rng);
                contents.cached.clone_from(&contents.durable);
                *inode = Rc::new(RefCell::new(contents));
            }
            directory.cached.clone_from(&directory.durable);
        }
    }

    /// After this many more operations every call fails, until a kill or a power loss.
    pub fn crash_after(&self, operations: u64) {
        let state = &mut *self.0.borrow_mut();
        state.halt_at = Some(state.counts.operations + operations);
    }

    pub fn has_crashed(&self) -> bool {
        self.0.borrow().halted
    }

    /// After this many more syncs, one fails. A file's dirty sectors then count as clean and stay
    /// in the cache, though only some have reached the disk.
    pub fn fail_sync_after(&self, syncs: u64) {
        let state = &mut *self.0.borrow_mut();
        state.fail_sync_at = Some(state.counts.syncs + syncs);
    }

    /// Files can grow by this much in all, plus what is freed. `None` lifts the limit.
    pub fn set_free_space(&self, bytes: Option<u64>) {
        let state = &mut *self.0.borrow_mut();
        state.capacity = bytes.map(|bytes| state.used() + bytes);
    }

    /// Calls off every fault that is still to come.
    pub fn heal(&self) {
        let state = &mut *self.0.borrow_mut();
        (state.halt_at, state.fail_sync_at, state.capacity) = (None, None, None);
    }

    pub fn flip_bit(&self, area: Area, name: &str, bit: u64) {
        let inode = self.0.borrow_mut().directory(area).find(name).expect("no such file");
        let Contents { cached, durable, .. } = &mut *inode.borrow_mut();
        for byte in [cached, durable].into_iter().filter_map(|b| b.get_mut(bit as usize / 8)) {
            *byte ^= 1 << (bit % 8);
        }
    }

    /// Flips one bit of one file, and says which, unless the file picked is empty.
    pub fn flip_random_bit(&self) -> Option<(Area, String, u64)> {
        let files = self.files();
        let (area, name) = self.0.borrow_mut().rng.choice(files)?;
        let bits = self.open(area, &name, false).ok()?.size().ok()? * 8;
        let bit = self.0.borrow_mut().rng.choice(0..bits as usize)? as u64;
        self.flip_bit(area, &name, bit);
        Some((area, name, bit))
    }

    pub fn wipe(&self) {
        self.0.borrow_mut().directories = Default::default();
    }

    pub fn wipe_area(&self, area: Area) {
        *self.0.borrow_mut().directory(area) = Directory::default();
    }

    /// Writes a file durably, from outside.
    pub fn put(&self, area: Area, name: &str, bytes: &[u8]) {
        let contents = Contents { cached: bytes.to_vec(), durable: bytes.to_vec(), dirty: vec![] };
        self.change_durably(area, None, Some((name, Rc::new(RefCell::new(contents)))));
    }

    /// Removes a file durably, from outside.
    pub fn delete(&self, area: Area, name: &str) {
        self.change_durably(area, Some(name), None);
    }

    fn change_durably(&self, area: Area, remove: Option<&str>, insert: Option<(&str, Inode)>) {
        let state = &mut *self.0.borrow_mut();
        let directory = state.directory(area);
        directory.change(remove, insert);
        directory.unsynced.last().expect("just pushed").apply(&mut directory.durable);
    }

    pub fn files(&self) -> Vec<(Area, String)> {
        let state = self.0.borrow();
        let names = |area: Area| state.directories[area as usize].cached.keys().cloned();
        [Area::Data, Area::Log].into_iter().flat_map(|a| names(a).map(move |n| (a, n))).collect()
    }

    pub fn contents(&self, area: Area, name: &str) -> Vec<u8> {
        let inode = self.0.borrow_mut().directory(area).find(name).expect("no such file");
        inode.borrow().cached.clone()
    }

    pub fn bytes_used(&self) -> u64 {
        self.0.borrow().used()
    }

    pub fn counts(&self) -> Counts {
        self.0.borrow().counts
    }

    fn handle(&self, inode: Inode, writable: bool) -> FakeFile {
        FakeFile { disk: self.clone(), process: self.0.borrow().process, inode, writable }
    }

    fn operate<T>(
        &self,
        area: Area,
        work: impl FnOnce(&mut Directory) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = &mut *self.0.borrow_mut();
        state.operate()?;
        work(state.directory(area))
    }
}

impl Disk for FakeDisk {
    type File = FakeFile;

    const BLOCK: usize = SECTOR;

    fn list(&self, area: Area) -> io::Result<Vec<String>> {
        let state = &mut *self.0.borrow_mut();
        state.alive()?;
        Ok(state.directory(area).cached.keys().cloned().collect())
    }

    fn create(&self, area: Area, name: &str) -> io::Result<FakeFile> {
        let inode = Inode::default();
        self.0.borrow_mut().operate()?;
        self.0.borrow_mut().directory(area).change(None, Some((name, inode.clone())));
        Ok(self.handle(inode, true))
    }

    fn open(&self, area: Area, name: &str, writable: bool) -> io::Result<FakeFile> {
        self.0.borrow().alive()?;
        let inode = self.0.borrow_mut().directory(area).find(name)?;
        Ok(self.handle(inode, writable))
    }

    fn rename(&self, area: Area, from: &str, to: &str) -> io::Result<()> {
        self.operate(area, |dir| {
            dir.find(from).map(|inode| dir.change(Some(from), Some((to, inode))))
        })
    }

    fn remove(&self, area: Area, name: &str) -> io::Result<()> {
        self.operate(area, |dir| dir.find(name).map(|_| dir.change(Some(name), None)))
    }

    fn sync_dir(&self, area: Area) -> io::Result<()> {
        let state = &mut *self.0.borrow_mut();
        state.operate()?;
        state.count_sync()?;
        let Directory { durable, unsynced, .. } = state.directory(area);
        unsynced.drain(..).for_each(|change| change.apply(durable));
        Ok(())
    }

    fn describe(&self, area: Area, name: &str) -> String {
        format!("{}/{name}", if area == Area::Data { "data" } else { "log" })
    }
}

pub struct FakeFile {
    disk: FakeDisk,
    process: u64,
    inode: Inode,
    writable: bool,
}

impl FakeFile {
    fn state(&self, to_change: bool) -> io::Result<std::cell::RefMut<'_, State>> {
        let mut state = self.disk.0.borrow_mut();
        if state.process != self.process {
            return Err(io::Error::other("opened by a process that has died"));
        }
        assert!(self.writable || !to_change, "changing a file opened for reading");
        if to_change { state.operate() } else { state.alive() }?;
        Ok(state)
    }
}

impl DiskFile for FakeFile {
    fn size(&self) -> io::Result<u64> {
        self.state(false).map(|_| self.inode.borrow().cached.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.state(false)?.counts.bytes_read += buffer.len() as u64;
        let contents = self.inode.borrow();
        let bytes = contents.cached.get(offset as usize..offset as usize + buffer.len());
        buffer.copy_from_slice(bytes.ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.state(true)?;
        state.counts.writes += 1;
        let free = state.capacity.map_or(u64::MAX, |total| total.saturating_sub(state.used()));
        let contents = &mut *self.inode.borrow_mut();
        let (start, size) = (offset as usize, contents.cached.len());
        let end = (start + bytes.len()).min(size.saturating_add(free as usize));
        if end > start {
            contents.cached.resize(size.max(end), 0);
            contents.cached[start..end].copy_from_slice(&bytes[..end - start]);
            contents.touch(start.min(size)..end);
        }
        if end < start + bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn set_len(&mut self, size: u64) -> io::Result<()> {
        self.state(true)?;
        let contents = &mut *self.inode.borrow_mut();
        contents.touch(contents.cached.len().min(size as usize)..size as usize);
        contents.cached.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut state = self.state(true)?;
        let contents = &mut *self.inode.borrow_mut();
        state.count_sync().inspect_err(|_| contents.write_back_some(&mut state.rng))?;
        contents.write_back(contents.cached.len(), || true);
        Ok(())
    }
}
