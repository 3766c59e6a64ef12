//! The disk thread, which runs the journal so that a slow sync never holds up the engine, and the
//! thread that writes a snapshot beside it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::mailbox::{Letter, Mailbox};
use super::sys;
use crate::journal::{self, FileDisk, Journal};
use crate::model::{Error, ErrorCode, Result, Zxid};
use crate::replica::{self, OnDamage, Recovered};
use crate::tree::View;
use crate::zab::{DiskEvent, DiskOp};

/// After this long without a write, the journal marks how far it is synced and committed.
const IDLE_AFTER: Duration = Duration::from_millis(200);
const SNAPSHOT_BLOCK_BYTES: usize = 256 << 10;
/// The pause before reopening doubles while failures keep coming.
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LAST_RETRY: Duration = Duration::from_secs(2);
const HEALTHY_AFTER: Duration = Duration::from_secs(30);

pub(super) enum DiskNews {
    Event(DiskEvent),
    Snapshot(Result<Zxid>),
    Failed(Error),
    Reopened(Box<Recovered>),
    /// Reopening failed in a way that trying again cannot mend.
    GaveUp(Error),
}

/// All that it takes to open the journal, again and again.
pub(super) struct Storage {
    pub disk: FileDisk,
    pub options: journal::Options,
    pub on_damage: OnDamage,
}

impl Storage {
    pub fn open(&mut self) -> Result<(Journal<FileDisk>, Recovered)> {
        self.draw_salt()?;
        replica::recover(&self.disk, &self.options, self.on_damage)
    }

    /// Before each opening, so that no salt comes back with a recycled file.
    pub fn draw_salt(&mut self) -> Result<()> {
        self.options.salt_seed = u64::from_le_bytes(sys::random().map_err(super::system_error)?);
        Ok(())
    }
}

#[derive(Default)]
struct Work {
    ops: Vec<DiskOp>,
    snapshot: Option<View>,
    reopen: Option<OnDamage>,
    stop: bool,
    /// Something here is waited for. A commit alone can sit until the thread next looks.
    is_urgent: bool,
    /// The thread will not look again unless it is woken.
    is_asleep: bool,
}

#[derive(Default)]
struct Desk {
    work: Mutex<Work>,
    bell: Condvar,
}

/// The engine's end. Dropping it lets the thread finish what it has, and waits for it.
pub(super) struct DiskThread {
    desk: Arc<Desk>,
    thread: Option<JoinHandle<()>>,
}

impl DiskThread {
    pub fn start(
        storage: Storage,
        journal: Journal<FileDisk>,
        mailbox: Arc<Mailbox>,
    ) -> Result<Self> {
        let desk = Arc::<Desk>::default();
        let worker =
            Worker { desk: desk.clone(), mailbox: mailbox.clone(), storage, snapshot: None };
        let thread = sys::spawn("zoolet-disk", move || {
            if catch_unwind(AssertUnwindSafe(|| worker.run(journal))).is_err() {
                let error = Error::new(ErrorCode::SystemError, "the disk thread panicked");
                mailbox.post(Letter::Disk(DiskNews::GaveUp(error)));
            }
        })?;
        Ok(Self { desk, thread: Some(thread) })
    }

    fn request(&self, is_urgent: bool, change: impl FnOnce(&mut Work)) {
        let mut work = self.desk.work.lock();
        change(&mut work);
        work.is_urgent |= is_urgent;
        let wakes = work.is_urgent || work.is_asleep;
        drop(work);
        if wakes {
            self.desk.bell.notify_one();
        }
    }

    pub fn submit(&self, ops: &mut Vec<DiskOp>) {
        self.request(ops.iter().any(|op| !matches!(op, DiskOp::Commit(_))), |work| {
            work.ops.append(ops)
        });
    }

    pub fn write_snapshot(&self, view: View) {
        self.request(true, |work| work.snapshot = Some(view));
    }

    /// Answered by [`DiskNews::Reopened`] or [`DiskNews::GaveUp`]. Any news before that is stale.
    pub fn reopen(&self, on_damage: OnDamage) {
        self.request(true, |work| work.reopen = Some(on_damage));
    }
}

impl Drop for DiskThread {
    fn drop(&mut self) {
        self.request(true, |work| work.stop = true);
        self.thread.take().map(JoinHandle::join);
    }
}

/// Dropping it cancels the snapshot and waits for its thread.
struct SnapshotThread {
    is_wanted: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for SnapshotThread {
    fn drop(&mut self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

struct Worker {
    // First, so that it ends before the directory is unlocked.
    snapshot: Option<SnapshotThread>,
    desk: Arc<Desk>,
    mailbox: Arc<Mailbox>,
    storage: Storage,
}

impl Worker {
    fn run(mut self, journal: Journal<FileDisk>) {
        let (mut journal, mut ops, mut events) = (Some(journal), Vec::new(), Vec::new());
        let (mut retry, mut opened) = (FIRST_RETRY, Instant::now());
        loop {
            let Work { snapshot, reopen, stop, is_urgent, .. } =
                self.take_work(&mut ops, journal.as_ref().is_some_and(Journal::owes_mark));
            if let Some(open) = &mut journal {
                let mut result = open.run(ops.drain(..), &mut events);
                events.drain(..).for_each(|event| self.tell(DiskNews::Event(event)));
                if reopen.is_some() || !is_urgent {
                    result = result.and_then(|()| open.idle());
                }
                if let Err(error) = result {
                    journal = None;
                    self.tell(DiskNews::Failed(error));
                }
            }
            ops.clear();
            if stop {
                self.snapshot = None;
                if let Some(Err(error)) = journal.map(Journal::close) {
                    tracing::warn!("the journal was not closed tidily: {error}");
                }
                return;
            }
            if let Some(on_damage) = reopen {
                drop((self.snapshot.take(), journal.take()));
                self.storage.on_damage = on_damage;
                retry = if opened.elapsed() > HEALTHY_AFTER { FIRST_RETRY } else { retry };
                (journal, opened) = (self.reopen(&mut retry), Instant::now());
            } else if let Some(view) = snapshot {
                self.start_snapshot(view);
            }
        }
    }

    fn take_work(&self, ops: &mut Vec<DiskOp>, owes_mark: bool) -> Work {
        let mut work = self.desk.work.lock();
        work.is_asleep = !owes_mark;
        self.desk
            .bell
            .wait_while(&mut work, |work| work.is_asleep && !work.is_urgent && work.ops.is_empty());
        work.is_asleep = false;
        self.desk.bell.wait_while_for(&mut work, |work| !work.is_urgent, IDLE_AFTER);
        let mut taken = std::mem::take(&mut *work);
        // The two lists take turns, so that neither is allocated again.
        work.ops = std::mem::replace(ops, std::mem::take(&mut taken.ops));
        taken
    }

    fn reopen(&mut self, retry: &mut Duration) -> Option<Journal<FileDisk>> {
        loop {
            let mut work = self.desk.work.lock();
            self.desk.bell.wait_while_for(&mut work, |work| !work.stop, *retry);
            *retry = LAST_RETRY.min(*retry * 2);
            if work.stop {
                return None;
            }
            drop(work);
            match self.storage.open() {
                Ok((journal, recovered)) => {
                    self.tell(DiskNews::Reopened(Box::new(recovered)));
                    return Some(journal);
                }
                Err(error) if error.code() == ErrorCode::Storage => {
                    tracing::debug!("still stopped: {error}")
                }
                Err(error) => {
                    self.tell(DiskNews::GaveUp(error));
                    return None;
                }
            }
        }
    }

    fn start_snapshot(&mut self, view: View) {
        let is_wanted = Arc::new(AtomicBool::new(true));
        let (disk, mailbox, wanted) =
            (self.storage.disk.clone(), self.mailbox.clone(), is_wanted.clone());
        let thread = sys::spawn("zoolet-snapshot", move || {
            let write = || {
                replica::write_snapshot(disk, view, SNAPSHOT_BLOCK_BYTES, || {
                    wanted.load(Ordering::Relaxed)
                })
            };
            let panicked =
                |_| Err(Error::new(ErrorCode::SystemError, "the snapshot thread panicked"));
            mailbox.post(Letter::Disk(DiskNews::Snapshot(
                catch_unwind(AssertUnwindSafe(write)).unwrap_or_else(panicked),
            )));
        });
        match thread {
            Ok(thread) => self.snapshot = Some(SnapshotThread { is_wanted, thread: Some(thread) }),
            Err(error) => self.tell(DiskNews::Snapshot(Err(error))),
        }
    }

    fn tell(&self, news: DiskNews) {
        self.mailbox.post(Letter::Disk(news));
    }
}
