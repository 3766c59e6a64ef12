//! A callback that is called again and again, and the rules for ending it. It is only ever run and
//! dropped on the program's side of the queue.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

use super::dispatch::{Dispatcher, Job, is_in_callback, shielded};
use crate::model::Result;

/// What a queued job holds beyond its events, roughly.
const JOB_BYTES: usize = 96;

type Code<E> = Box<dyn FnMut(E) + Send>;

pub(crate) struct Callback<E> {
    dispatcher: Dispatcher,
    this: Weak<Self>,
    roster: Weak<Roster>,
    key: Key,
    /// Among its dispatcher's.
    place: usize,
    is_cancelled: AtomicBool,
    /// Locked while it runs or is dropped, either of which may cancel it.
    code: ReentrantMutex<RefCell<Option<Code<E>>>>,
}

trait Cancel: Send + Sync {
    /// Unless it `waits`, this leaves it to whoever is already cancelling.
    fn retire(&self, waits: bool);
    fn dispatcher(&self) -> &Dispatcher;
}

/// The means to end a callback. Dropping this does not.
#[derive(Clone)]
pub struct Listener(Arc<dyn Cancel>);

impl Listener {
    /// Once this returns, the callback is not running and has been dropped. From within any
    /// callback it returns at once, and one that is running is dropped when it ends.
    pub fn cancel(&self) {
        self.0.retire(!is_in_callback());
    }

    pub(super) fn dismiss(&self) {
        self.0.retire(false);
    }
}

/// Whose it is, and which.
type Key = (u64, u64);

/// Every callback that has yet to be dropped, so that closing can wait for that.
#[derive(Default)]
pub(crate) struct Roster(Mutex<(u64, BTreeMap<Key, Listener>)>);

impl Roster {
    /// The owner of those that belong to no session.
    pub const NOBODY: u64 = u64::MAX;

    pub fn enrol<E: 'static>(
        self: &Arc<Self>,
        owner: u64,
        dispatcher: &Dispatcher,
        code: impl FnMut(E) + Send + 'static,
    ) -> Result<Arc<Callback<E>>> {
        let mut queue = dispatcher.ready()?;
        let (count, listed) = &mut *self.0.lock();
        *count += 1;
        let callback = Arc::new_cyclic(|this| Callback {
            this: this.clone(),
            dispatcher: dispatcher.clone(),
            roster: Arc::downgrade(self),
            key: (owner, *count),
            place: queue.listeners.vacant_key(),
            is_cancelled: AtomicBool::new(false),
            code: ReentrantMutex::new(RefCell::new(Some(Box::new(code)))),
        });
        listed.insert(callback.key, callback.listener());
        queue.listeners.insert(callback.listener());
        Ok(callback)
    }

    /// Ends those of `owner`, or all, after a moment for what is queued to be delivered.
    pub fn dismiss(&self, owner: Option<u64>) {
        let keys = (owner.unwrap_or(0), 0)..=(owner.unwrap_or(u64::MAX), u64::MAX);
        let listed: Vec<_> = self.0.lock().1.range(keys).map(|(_, each)| each.0.clone()).collect();
        let mut settled: Vec<&Dispatcher> = Vec::new();
        for dispatcher in listed.iter().map(|callback| callback.dispatcher()) {
            if !settled.contains(&dispatcher) {
                dispatcher.settle();
                settled.push(dispatcher);
            }
        }
        listed.iter().for_each(|callback| callback.retire(!is_in_callback()));
    }
}

impl<E: 'static> Callback<E> {
    pub fn listener(self: &Arc<Self>) -> Listener {
        Listener(self.clone())
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Acquire)
    }

    pub fn has_room(&self) -> bool {
        self.dispatcher.has_room()
    }

    /// Queues `job`, which holds about `weight` bytes.
    pub fn queue(self: &Arc<Self>, weight: usize, job: impl FnOnce(&Self) + Send + 'static) {
        let this = self.clone();
        let run = Box::new(move || job(&this));
        self.dispatcher.push(Job::Deliver { weight: weight + JOB_BYTES, run });
    }

    pub fn tell(self: &Arc<Self>, weight: usize, event: E)
    where
        E: Send,
    {
        self.queue(weight, |callback| callback.run([event]));
    }

    /// Has it dropped after what is queued.
    pub fn end(self: &Arc<Self>) {
        self.queue(0, |callback| callback.drop_code(callback.code.try_lock()));
    }

    /// Call only from a queued job.
    pub fn run(&self, events: impl IntoIterator<Item = E>) {
        // Whoever else holds the lock is cancelling, and may be waiting for this very thread.
        let Some(held) = self.code.try_lock() else { return };
        for event in events.into_iter().take_while(|_| !self.is_cancelled()) {
            shielded(|| held.borrow_mut().iter_mut().zip([event]).for_each(|(code, e)| code(e)));
        }
        if self.is_cancelled() {
            self.drop_code(Some(held));
        }
    }

    /// Without the lock, or while it runs on this very thread, that is left to whoever has it.
    fn drop_code(&self, held: Option<ReentrantMutexGuard<'_, RefCell<Option<Code<E>>>>>) {
        self.is_cancelled.store(true, Ordering::Release);
        let code = held.as_ref().and_then(|held| held.try_borrow_mut().ok()?.take());
        if code.is_some() {
            shielded(|| drop(code));
            let listed = self.roster.upgrade().map(|roster| roster.0.lock().1.remove(&self.key));
            let queued = self.dispatcher.queue().listeners.try_remove(self.place);
            drop((listed, queued));
        }
    }
}

impl<E: 'static> Cancel for Callback<E> {
    fn retire(&self, waits: bool) {
        self.is_cancelled.store(true, Ordering::Release);
        let held = if waits { Some(self.code.lock()) } else { self.code.try_lock() };
        if held.is_none() {
            // It may be running, and have looked for the last time just before this.
            self.this.upgrade().inspect(Self::end);
        }
        self.drop_code(held);
    }

    fn dispatcher(&self) -> &Dispatcher {
        &self.dispatcher
    }
}

/// Those who hear of one kind of news.
pub(crate) struct Audience<E>(Vec<Arc<Callback<E>>>);

impl<E> Default for Audience<E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<E: Clone + Send + 'static> Audience<E> {
    pub fn add(&mut self, callback: Arc<Callback<E>>) {
        self.0.retain(|callback| !callback.is_cancelled());
        self.0.push(callback);
    }

    /// News is rare, and the last of it matters most, so none is dropped.
    pub fn tell(&self, news: &E) {
        let listening = self.0.iter().filter(|callback| !callback.is_cancelled());
        listening.for_each(|callback| callback.tell(size_of::<E>(), news.clone()));
    }

    pub fn end(&mut self) {
        self.0.drain(..).for_each(|callback| callback.end());
    }
}

impl std::fmt::Debug for Listener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Listener").finish_non_exhaustive()
    }
}
