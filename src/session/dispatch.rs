//! The queue between the engine and the program's callbacks. The engine only ever appends to it, so
//! no callback, however slow, can hold up replication.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

use once_cell::sync::OnceCell;
use parking_lot::{Mutex, MutexGuard};
use slab::Slab;

use super::callback::Listener;
use super::submission::Task;
use crate::model::{Error, ErrorCode, Result};
use crate::runtime::condvar::Condvar;
use crate::runtime::{sys, system_error};

/// Beyond this much in undelivered events, feeds pause and logs are dropped.
const QUEUE_BYTES: usize = 64 << 20;
/// How long closing waits for events that are already queued to be delivered.
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    /// Whether this thread is running callbacks, of any dispatcher.
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// A callback never waits long for another, which may be waiting for it.
pub(super) fn is_in_callback() -> bool {
    IS_IN_CALLBACK.get()
}

pub(super) enum Job {
    Deliver { weight: usize, run: Box<dyn FnOnce() + Send> },
    Poll(Arc<Task>),
}

#[derive(Default)]
pub(super) struct Queue {
    jobs: VecDeque<Job>,
    /// Every call whose completion has yet to run.
    pub tasks: Slab<Arc<Task>>,
    /// Every callback that has yet to be dropped.
    pub listeners: Slab<Listener>,
    /// How many jobs were ever queued, and how many of them are dealt with.
    queued: u64,
    finished: u64,
    /// The thread that is running callbacks, and the last that did or was about to.
    runner: Option<ThreadId>,
    host: Option<ThreadId>,
    is_signalled: bool,
    is_closed: bool,
    thread: Option<JoinHandle<()>>,
}

/// Runs callbacks, one at a time and in order.
///
/// Every server and every remote session has one, whose thread starts with the first callback. A
/// program that wants them on a thread or in a loop of its own makes a [`Dispatcher::manual`], for
/// [`Session::with_dispatcher`](crate::Session::with_dispatcher) or
/// [`Server::use_dispatcher`](crate::Server::use_dispatcher).
///
/// ```
/// use zoolet::{Dispatcher, Server};
///
/// let (server, dispatcher) = (Server::in_memory()?, Dispatcher::manual());
/// let zk = server.session()?.with_dispatcher(&dispatcher);
/// let (sender, created) = std::sync::mpsc::channel();
/// dispatcher.submit(|| zk.create("/a", ""), move |path| sender.send(path).unwrap())?;
/// dispatcher.wait(); // or poll `dispatcher.descriptor()`
/// dispatcher.run_pending();
/// assert_eq!(created.try_recv()??, "/a");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Dispatcher(Arc<Handle>);

/// Its own thread holds none, and so ends when the last is dropped.
struct Handle(Arc<Inner>);

#[derive(Default)]
struct Inner {
    is_manual: bool,
    queue: Mutex<Queue>,
    bytes: AtomicUsize,
    arrived: Condvar,
    progressed: Condvar,
    /// The end to poll, and the end to write to.
    bell: OnceCell<(UnixStream, UnixStream)>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.shut();
    }
}

impl PartialEq for Dispatcher {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Default for Dispatcher {
    fn default() -> Self {
        Self::new()
    }
}

impl Dispatcher {
    /// One with a thread of its own.
    pub fn new() -> Self {
        Self(Arc::new(Handle(Arc::default())))
    }

    /// One whose callbacks run only in [`Dispatcher::run_pending`].
    pub fn manual() -> Self {
        Self(Arc::new(Handle(Arc::new(Inner { is_manual: true, ..Inner::default() }))))
    }

    fn inner(&self) -> &Arc<Inner> {
        &self.0.0
    }

    /// Blocks until a callback is due. False once it is closed.
    pub fn wait(&self) -> bool {
        self.inner().wait()
    }

    /// Runs the callbacks that are due now, on this thread, and says how many jobs that took. From
    /// within one, or while another thread is at it, it does nothing.
    pub fn run_pending(&self) -> usize {
        self.inner().run_pending()
    }

    /// For `poll` and its kin: readable while callbacks are due. Never read it or close it.
    pub fn descriptor(&self) -> Result<BorrowedFd<'_>> {
        let open = || {
            let (ear, mouth) = UnixStream::pair()?;
            ear.set_nonblocking(true).map(|()| (ear, mouth))
        };
        let (ear, _) = self.inner().bell.get_or_try_init(open).map_err(system_error)?;
        let mut queue = self.queue();
        queue.host = Some(thread::current().id());
        self.inner().ring(&mut queue);
        Ok(ear.as_fd())
    }

    /// Whether the caller is one of its callbacks.
    pub fn is_current(&self) -> bool {
        self.queue().runner == Some(thread::current().id())
    }

    /// Returns once the callbacks that are due now have run, here if this is the thread that runs
    /// them. From within one it does nothing.
    pub fn flush(&self) {
        if self.is_hosted_here() {
            self.run_pending();
        } else {
            self.await_queued(if is_in_callback() { CLOSING_PATIENCE } else { Duration::MAX });
        }
    }

    /// Runs what is left, completes unfinished submissions with [`ErrorCode::Cancelled`] and drops all
    /// callbacks. From within any callback it returns at once, and this happens afterwards.
    pub fn close(&self) {
        self.inner().shut();
        let (mut queue, own) = (self.queue(), thread::current().id());
        while queue.runner.is_none() || !is_in_callback() {
            self.inner().progressed.wait_while(&mut queue, |queue| queue.runner.is_some());
            if queue.jobs.is_empty() && queue.tasks.is_empty() && queue.listeners.is_empty() {
                let thread = queue.thread.take().filter(|thread| thread.thread().id() != own);
                drop(queue);
                return drop(thread.map(JoinHandle::join));
            }
            MutexGuard::unlocked(&mut queue, || self.run_pending());
        }
    }

    fn is_hosted_here(&self) -> bool {
        self.inner().is_manual && self.queue().host.is_none_or(|id| id == thread::current().id())
    }

    /// Gives the callbacks that are due now up to a second to run, if another thread runs them.
    pub fn settle(&self) {
        if !self.is_hosted_here() {
            self.await_queued(CLOSING_PATIENCE);
        }
    }

    /// As [`Dispatcher::flush`], but a loop on another thread, which may have ended, gets only a second.
    pub fn catch_up(&self) {
        if self.inner().is_manual && !self.is_hosted_here() { self.settle() } else { self.flush() }
    }

    fn await_queued(&self, patience: Duration) {
        let mut queue = self.queue();
        let goal = queue.queued;
        if queue.runner != Some(thread::current().id()) {
            let is_behind = |queue: &mut Queue| queue.finished < goal;
            self.inner().progressed.wait_while_for(&mut queue, is_behind, patience);
        }
    }

    pub(super) fn queue(&self) -> MutexGuard<'_, Queue> {
        self.inner().queue.lock()
    }

    /// The queue, if it is open, with its thread running if it is to have one.
    pub(super) fn ready(&self) -> Result<MutexGuard<'_, Queue>> {
        let mut queue = self.queue();
        if queue.is_closed {
            return Err(Error::new(
                ErrorCode::Closed,
                "the dispatcher is closed; nothing was done",
            ));
        }
        if queue.thread.is_none() && !self.inner().is_manual {
            let inner = self.inner().clone();
            queue.thread = Some(sys::spawn("zoolet-callbacks", move || {
                while inner.wait() {
                    inner.run_pending();
                }
                inner.run_pending();
            })?);
        }
        Ok(queue)
    }

    pub(super) fn has_room(&self) -> bool {
        self.inner().bytes.load(Relaxed) < QUEUE_BYTES
    }

    pub(super) fn push(&self, job: Job) {
        let (inner, mut queue) = (self.inner(), self.queue());
        if queue.is_closed {
            drop(queue);
            return drop(job);
        }
        if let Job::Deliver { weight, .. } = job {
            inner.bytes.fetch_add(weight, Relaxed);
        }
        queue.jobs.push_back(job);
        queue.queued += 1;
        inner.ring(&mut queue);
        drop(queue);
        inner.arrived.notify_one();
    }
}

impl Inner {
    fn shut(&self) {
        self.queue.lock().is_closed = true;
        self.arrived.notify_all();
    }

    /// Keeps one byte in the bell exactly while there are jobs, so that a burst is one wake-up.
    fn ring(&self, queue: &mut Queue) {
        if let Some((ear, mouth)) = self.bell.get()
            && queue.is_signalled == queue.jobs.is_empty()
        {
            queue.is_signalled = !queue.is_signalled;
            // Both ends are ours, and there is room for one byte.
            let _ = if queue.is_signalled { { mouth }.write(&[1]) } else { { ear }.read(&mut [0]) };
        }
    }

    fn wait(&self) -> bool {
        let mut queue = self.queue.lock();
        queue.host = Some(thread::current().id());
        self.arrived.wait_while(&mut queue, |queue| queue.jobs.is_empty() && !queue.is_closed);
        !queue.is_closed
    }

    fn run_pending(&self) -> usize {
        let mut queue = self.queue.lock();
        if queue.runner.is_some() {
            return 0;
        }
        queue.runner = Some(thread::current().id());
        queue.host = queue.runner;
        let was_in_callback = IS_IN_CALLBACK.replace(true);
        let (due, mut done) = (queue.jobs.len(), 0);
        while (done < due || queue.is_closed)
            && let Some(job) = queue.jobs.pop_front()
        {
            MutexGuard::unlocked(&mut queue, || match job {
                Job::Deliver { weight, run } => {
                    self.bytes.fetch_sub(weight, Relaxed);
                    shielded(run);
                }
                Job::Poll(task) => task.run(),
            });
            (done, queue.finished) = (done + 1, queue.finished + 1);
            self.progressed.notify_all();
        }
        if queue.is_closed {
            let left: Vec<_> = queue.tasks.iter().map(|(_, task)| task.clone()).collect();
            let listeners = std::mem::take(&mut queue.listeners);
            MutexGuard::unlocked(&mut queue, || {
                left.into_iter().for_each(|task| task.give_up());
                listeners.into_iter().for_each(|(_, listener)| listener.dismiss());
            });
        }
        self.ring(&mut queue);
        queue.runner = None;
        IS_IN_CALLBACK.set(was_in_callback);
        self.progressed.notify_all();
        done
    }
}

/// Runs the program's code. A panic in it ends that call alone.
pub(super) fn shielded(code: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(code)).is_err() {
        tracing::error!("a callback panicked");
    }
}

impl std::fmt::Debug for Dispatcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dispatcher").finish_non_exhaustive()
    }
}
