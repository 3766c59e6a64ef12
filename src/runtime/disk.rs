//! The disk thread, which runs the journal so that a slow sync never holds up the engine, and the
//! thread beside it that writes a snapshot or scrubs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::condvar::Condvar;
use super::evidence::Evidence;
use super::mailbox::{Letter, Mailbox};
use super::sys;
use crate::journal::{self, FileDisk, Journal};
use crate::model::{Error, ErrorCode, Result, Zxid};
use crate::replica::{self, NoSnapshot, OnDamage, Recovered};
use crate::tree::{SnapshotError, View};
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
    /// A write is durable, and this is how long its group took to write and sync.
    Synced(DiskEvent, Duration),
    Snapshot(Result<Zxid, NoSnapshot>),
    Scrubbed(Result<(), SnapshotError>),
    Failed(Error),
    Reopened(Box<Recovered>),
    /// Reopening failed in a way that trying again cannot mend.
    GaveUp(Error),
}

/// Work on a view of the tree, which gets a thread of its own.
pub(super) enum Chore {
    Snapshot(View),
    Scrub(View),
}

/// All that it takes to open the journal, again and again.
pub(super) struct Storage {
    pub disk: FileDisk,
    pub data_directory: PathBuf,
    pub options: journal::Options,
    pub on_damage: OnDamage,
    pub history_bytes: usize,
}

impl Storage {
    pub fn open(&mut self) -> Result<(Journal<FileDisk>, Recovered)> {
        self.draw_salt()?;
        replica::recover_with_history(&self.disk, &self.options, self.on_damage, self.history_bytes)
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
    chore: Option<Chore>,
    /// The state that a replica was outvoted in, and the one that it then fetched.
    outvoted: Option<(Evidence, View)>,
    reopen: Option<(OnDamage, Option<Evidence>)>,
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
        let worker = Worker { desk: desk.clone(), mailbox: mailbox.clone(), storage, chore: None };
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

    pub fn begin(&self, chore: Chore) {
        self.request(true, |work| work.chore = Some(chore));
    }

    pub fn keep_evidence(&self, evidence: Evidence, fetched: View) {
        self.request(true, |work| work.outvoted = Some((evidence, fetched)));
    }

    /// Answered by [`DiskNews::Reopened`] or [`DiskNews::GaveUp`]. Any news before that is stale.
    pub fn reopen(&self, on_damage: OnDamage, evidence: Option<Evidence>) {
        self.request(true, |work| work.reopen = Some((on_damage, evidence)));
    }
}

impl Drop for DiskThread {
    fn drop(&mut self) {
        self.request(true, |work| work.stop = true);
        self.thread.take().map(JoinHandle::join);
    }
}

/// Dropping it cancels the chore and waits for its thread.
struct ChoreThread {
    is_wanted: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for ChoreThread {
    fn drop(&mut self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

struct Worker {
    // First, so that it ends before the directory is unlocked.
    chore: Option<ChoreThread>,
    desk: Arc<Desk>,
    mailbox: Arc<Mailbox>,
    storage: Storage,
}

impl Worker {
    fn run(mut self, journal: Journal<FileDisk>) {
        let (mut journal, mut ops, mut events) = (Some(journal), Vec::new(), Vec::new());
        let (mut retry, mut opened) = (FIRST_RETRY, Instant::now());
        loop {
            let Work { chore, outvoted, reopen, stop, is_urgent, .. } =
                self.take_work(&mut ops, journal.as_ref().is_some_and(Journal::owes_mark));
            if let Some(open) = &mut journal {
                let began = Instant::now();
                let mut result = open.run(ops.drain(..), &mut events);
                for event in events.drain(..) {
                    self.tell(match event {
                        DiskEvent::Durable(_) => DiskNews::Synced(event, began.elapsed()),
                        _ => DiskNews::Event(event),
                    });
                }
                if reopen.is_some() || !is_urgent {
                    result = result.and_then(|()| open.idle());
                }
                if let Err(error) = result {
                    journal = None;
                    self.tell(DiskNews::Failed(error));
                }
            }
            ops.clear();
            if let Some((evidence, fetched)) = outvoted {
                evidence.keep(&self.storage.data_directory, &fetched, "the majority's state");
            }
            if stop {
                self.chore = None;
                if let Some(Err(error)) = journal.map(Journal::close) {
                    tracing::warn!("the journal was not closed tidily: {error}");
                }
                return;
            }
            if let Some((on_damage, evidence)) = reopen {
                drop((self.chore.take(), journal.take()));
                self.storage.on_damage = on_damage;
                retry = if opened.elapsed() > HEALTHY_AFTER { FIRST_RETRY } else { retry };
                (journal, opened) = (self.reopen(&mut retry, evidence), Instant::now());
            } else if let Some(chore) = chore {
                self.begin(chore);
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

    fn reopen(
        &mut self,
        retry: &mut Duration,
        evidence: Option<Evidence>,
    ) -> Option<Journal<FileDisk>> {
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
                    evidence.into_iter().for_each(|evidence| {
                        evidence.keep(
                            &self.storage.data_directory,
                            &View::of(&recovered.tree),
                            "its disk",
                        )
                    });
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

    fn begin(&mut self, chore: Chore) {
        let is_wanted = Arc::new(AtomicBool::new(true));
        let (disk, mailbox, wanted) =
            (self.storage.disk.clone(), self.mailbox.clone(), is_wanted.clone());
        let goes_on = move || wanted.load(Ordering::Relaxed);
        let work = move || match chore {
            Chore::Snapshot(view) => DiskNews::Snapshot(replica::write_snapshot(
                disk,
                view,
                SNAPSHOT_BLOCK_BYTES,
                goes_on,
            )),
            Chore::Scrub(view) => DiskNews::Scrubbed(view.verify(goes_on)),
        };
        let thread = sys::spawn("zoolet-snapshot", move || {
            // Only a tree that is not what it should be can do that, and reopening replaces it.
            let panicked = |_| {
                DiskNews::Failed(Error::new(ErrorCode::SystemError, "reading the tree panicked"))
            };
            mailbox
                .post(Letter::Disk(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)));
        });
        match thread {
            Ok(thread) => self.chore = Some(ChoreThread { is_wanted, thread: Some(thread) }),
            Err(error) => self.tell(DiskNews::Snapshot(Err(error.into()))),
        }
    }

    fn tell(&self, news: DiskNews) {
        self.mailbox.post(Letter::Disk(news));
    }
}
