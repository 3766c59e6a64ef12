//! The queue between the engine and the program's callbacks, and all its rules. The engine only
//! ever appends to it, so no callback, however slow, can hold up replication.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::feed::{Event, EventKind, Feed, Flow};
use super::local::Local;
use crate::model::{ErrorCode, FeedId, Result, Zxid};
use crate::runtime::{ServerEvent, sys};
use crate::tree::Effect;

/// Beyond this much in undelivered events, a feed gets a reset instead of more.
const QUEUE_BYTES: usize = 64 << 20;
/// Beyond this many undelivered server events, further ones are dropped; `status` has their sum.
const QUEUED_SERVER_EVENTS: usize = 4096;
/// How long closing waits for events that are already queued to be delivered.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

type Listener = Box<dyn FnMut(ServerEvent) + Send>;

enum Delivery {
    ToFeed(Arc<Feed>, Item),
    ToListeners(ServerEvent),
}

enum Item {
    Event(Event),
    Reset,
    /// Drops the callback, after telling it if the flag is set.
    End {
        announces: bool,
    },
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Delivery>,
    bytes: usize,
    server_events: usize,
    /// The runner takes them out while it calls them.
    listeners: Vec<Listener>,
    has_listeners: bool,
    /// How many items were ever queued, and how many of them are dealt with.
    queued: u64,
    finished: u64,
    /// The thread that is running callbacks.
    runner: Option<ThreadId>,
    /// The feed whose item it has in hand.
    running: Option<(Weak<Local>, FeedId)>,
    is_claimed: bool,
    is_closed: bool,
    thread: Option<JoinHandle<()>>,
}

/// Runs a server's callbacks, one at a time and in order.
///
/// A server starts a thread for this when the first watch is set. A program that wants callbacks on
/// a thread of its own takes this from [`Server::take_dispatcher`](crate::Server::take_dispatcher).
#[derive(Clone)]
pub struct Dispatcher(Arc<Inner>);

#[derive(Default)]
struct Inner {
    queue: Mutex<Queue>,
    arrived: Condvar,
    progressed: Condvar,
}

impl Dispatcher {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Blocks until a callback is due. False once the server has closed.
    pub fn wait(&self) -> bool {
        let mut queue = self.0.queue.lock();
        self.0.arrived.wait_while(&mut queue, |queue| queue.items.is_empty() && !queue.is_closed);
        !queue.is_closed
    }

    /// Runs the callbacks that are due now, on this thread. From within one it does nothing.
    pub fn run_pending(&self) {
        let mut queue = self.0.queue.lock();
        if queue.runner.is_some() {
            return;
        }
        queue.runner = Some(thread::current().id());
        for _ in 0..queue.items.len() {
            match queue.items.pop_front() {
                Some(Delivery::ToFeed(feed, item)) => {
                    if let Item::Event(event) = &item {
                        queue.bytes -= event.size();
                    }
                    queue.running = Some((feed.session.clone(), feed.id));
                    MutexGuard::unlocked(&mut queue, || deliver(feed, item));
                    queue.running = None;
                }
                Some(Delivery::ToListeners(event)) => announce(&mut queue, &event),
                None => break,
            }
            queue.finished += 1;
            self.0.progressed.notify_all();
        }
        queue.runner = None;
        self.0.progressed.notify_all();
    }

    /// True for the first caller only, who must then run the callbacks.
    pub(crate) fn claim(&self) -> bool {
        !std::mem::replace(&mut self.0.queue.lock().is_claimed, true)
    }

    pub(super) fn ensure_running(&self) -> Result<()> {
        let mut queue = self.0.queue.lock();
        if !queue.is_claimed && !queue.is_closed {
            let dispatcher = self.clone();
            queue.thread = Some(sys::spawn("zoolet-callbacks", move || {
                while dispatcher.wait() {
                    dispatcher.run_pending();
                }
            })?);
            queue.is_claimed = true;
        }
        Ok(())
    }

    pub(crate) fn add_listener(&self, listener: Listener) -> Result<()> {
        self.ensure_running()?;
        let mut queue = self.0.queue.lock();
        if queue.is_closed {
            drop(queue);
            return Err(ErrorCode::Closed.into());
        }
        queue.listeners.push(listener);
        queue.has_listeners = true;
        Ok(())
    }

    // The engine's side.

    pub(crate) fn push_server_event(&self, event: ServerEvent) {
        let mut queue = self.0.queue.lock();
        if queue.has_listeners && queue.server_events < QUEUED_SERVER_EVENTS {
            queue.server_events += 1;
            self.enqueue(&mut queue, Delivery::ToListeners(event));
        }
    }

    pub(super) fn push_change(&self, feed: &Arc<Feed>, zxid: Zxid, effect: &Effect<'_>) {
        let mut flow = feed.flow.lock();
        let Flow::Live { last } = *flow else { return };
        let event = Event::of(zxid, effect);
        let mut queue = self.0.queue.lock();
        if queue.bytes > QUEUE_BYTES && zxid != last {
            *flow = Flow::ResetQueued;
            self.push(&mut queue, feed, Item::Reset);
        } else {
            *flow = Flow::Live { last: zxid };
            queue.bytes += event.size();
            self.push(&mut queue, feed, Item::Event(event));
        }
    }

    pub(super) fn push_reset(&self, feed: &Arc<Feed>) {
        if std::mem::replace(&mut *feed.flow.lock(), Flow::ResetQueued) != Flow::ResetQueued {
            self.push(&mut self.0.queue.lock(), feed, Item::Reset);
        }
    }

    pub(super) fn push_end(&self, feed: &Arc<Feed>, announces: bool) {
        self.push(&mut self.0.queue.lock(), feed, Item::End { announces });
    }

    fn push(&self, queue: &mut Queue, feed: &Arc<Feed>, item: Item) {
        self.enqueue(queue, Delivery::ToFeed(feed.clone(), item));
    }

    fn enqueue(&self, queue: &mut Queue, delivery: Delivery) {
        queue.items.push_back(delivery);
        queue.queued += 1;
        self.0.arrived.notify_one();
    }

    // The program's side.

    fn is_in_callback(&self) -> bool {
        self.0.queue.lock().runner == Some(thread::current().id())
    }

    /// Once this returns, the callback has been dropped and is not running, unless it is the caller.
    pub(super) fn cancel(&self, feed: &Feed) {
        feed.is_cancelled.store(true, Ordering::Release);
        let held = if self.is_in_callback() {
            feed.callback.try_lock()
        } else {
            Some(feed.callback.lock())
        };
        // Its destructor is the program's code too, so it runs with nothing locked.
        let callback = held.and_then(|mut callback| callback.take());
        drop(callback);
        self.outwait(|session, id| session.ptr_eq(&feed.session) && id == feed.id);
    }

    /// Waits for the callback or destructor that is running, if `concerns` it and it is not the
    /// caller. One that has cancelled or closed itself is no longer listed anywhere else.
    pub(super) fn outwait(&self, concerns: impl FnOnce(&Weak<Local>, FeedId) -> bool) {
        let mut queue = self.0.queue.lock();
        if queue.runner != Some(thread::current().id())
            && queue.running.as_ref().is_some_and(|(session, id)| concerns(session, *id))
        {
            let before = queue.finished;
            self.0.progressed.wait_while(&mut queue, |queue| queue.finished == before);
        }
    }

    /// Gives the events queued so far a moment to be delivered.
    pub(super) fn flush(&self) {
        if !self.is_in_callback() {
            let mut queue = self.0.queue.lock();
            let goal = queue.queued;
            self.0.progressed.wait_while_for(
                &mut queue,
                |queue| queue.finished < goal && !queue.is_closed,
                FLUSH_PATIENCE,
            );
        }
    }

    /// Call once the engine has stopped, when every feed's end is queued.
    pub(crate) fn close(&self) {
        self.flush();
        let mut queue = self.0.queue.lock();
        queue.is_closed = true;
        let (items, thread) = (std::mem::take(&mut queue.items), queue.thread.take());
        drop(queue);
        self.0.arrived.notify_all();
        self.0.progressed.notify_all();
        for delivery in items {
            if let Delivery::ToFeed(feed, _) = delivery {
                self.cancel(&feed);
            }
        }
        let mut queue = self.0.queue.lock();
        let own = thread::current().id();
        self.0
            .progressed
            .wait_while(&mut queue, |queue| queue.runner.is_some_and(|runner| runner != own));
        let listeners = std::mem::take(&mut queue.listeners);
        drop(queue);
        drop(listeners);
        if let Some(thread) = thread.filter(|thread| thread.thread().id() != thread::current().id())
        {
            let _ = thread.join();
        }
    }
}

impl std::fmt::Debug for Dispatcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dispatcher").finish_non_exhaustive()
    }
}

fn announce(queue: &mut MutexGuard<'_, Queue>, event: &ServerEvent) {
    queue.server_events -= 1;
    let mut listeners = std::mem::take(&mut queue.listeners);
    MutexGuard::unlocked(queue, || {
        for listener in &mut listeners {
            if catch_unwind(AssertUnwindSafe(|| listener(event.clone()))).is_err() {
                tracing::error!("a listener for server events panicked");
            }
        }
    });
    if queue.is_closed {
        MutexGuard::unlocked(queue, || drop(listeners));
    } else {
        queue.listeners.splice(..0, listeners);
    }
}

fn deliver(feed: Arc<Feed>, item: Item) {
    let mut callback = feed.callback.lock();
    let mut run = |event| {
        if let Some(callback) = callback.as_mut().filter(|_| !feed.is_cancelled())
            && catch_unwind(AssertUnwindSafe(|| callback(event))).is_err()
        {
            tracing::error!("the callback that watches {:?} panicked", feed.path);
        }
    };
    match item {
        Item::Event(event) => run(event),
        Item::Reset if feed.is_cancelled() => {}
        Item::Reset => feed.start_over(run),
        Item::End { announces } => {
            if announces {
                run(feed.notice(EventKind::Ended, Zxid::ZERO));
            }
            feed.is_cancelled.store(true, Ordering::Release);
        }
    }
    let finished = callback.take_if(|_| feed.is_cancelled());
    drop(callback);
    drop(finished);
}
