//! Calls whose result goes to a callback.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;

use super::call::Call;
use super::dispatch::{Dispatcher, Job, shielded};
use crate::model::{Error, ErrorCode, Result};

/// A program that submits faster than its callbacks run is refused beyond this.
const MAX_SUBMISSIONS: usize = 1 << 20;

/// A call that was given to [`Dispatcher::submit`]. Dropping this does not cancel it.
#[derive(Clone)]
pub struct Submission(Arc<Task>);

impl Submission {
    /// As dropping the call. Unless it has run or is about to, the callback gets
    /// [`ErrorCode::Cancelled`].
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Release);
        self.0.wake_by_ref();
    }
}

/// Without a context it gives up. True once the callback has had its result.
type Work = Box<dyn FnMut(Option<&mut Context<'_>>) -> bool + Send>;

pub(super) struct Task {
    dispatcher: Dispatcher,
    place: usize,
    is_cancelled: AtomicBool,
    work: Mutex<Option<Work>>,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.dispatcher.clone().push(Job::Poll(self));
    }
}

impl Task {
    pub fn run(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        let is_wanted = !self.is_cancelled.load(Ordering::Acquire);
        self.advance(is_wanted.then_some(&mut Context::from_waker(&waker)));
    }

    pub fn give_up(self: Arc<Self>) {
        self.clone().run();
        self.advance(None);
    }

    fn advance(&self, context: Option<&mut Context<'_>>) {
        let mut held = self.work.lock();
        let Some(work) = held.as_mut() else { return };
        let mut is_over = true;
        shielded(|| is_over = work(context));
        if is_over {
            shielded(|| drop(held.take()));
            let listed = self.dispatcher.queue().tasks.remove(self.place);
            drop(listed);
        }
    }
}

impl Dispatcher {
    /// Makes the call that `start` gives, and has `done` called with its result, exactly once. The
    /// results of a session's own operations come in order, among its events.
    ///
    /// If this fails, neither has been called.
    pub fn submit<T: Send + 'static>(
        &self,
        start: impl FnOnce() -> Call<T>,
        done: impl FnOnce(Result<T>) + Send + 'static,
    ) -> Result<Submission> {
        let mut queue = self.ready()?;
        if queue.tasks.len() >= MAX_SUBMISSIONS {
            let message = format!("{MAX_SUBMISSIONS} calls await their callbacks: let some run");
            return Err(Error::new(ErrorCode::QuotaExceeded, message));
        }
        let task = Arc::new(Task {
            dispatcher: self.clone(),
            place: queue.tasks.vacant_key(),
            is_cancelled: AtomicBool::new(false),
            work: Mutex::new(None),
        });
        // Held until it is filled, so that a dispatcher that closes meanwhile waits for that.
        let mut work = task.work.lock();
        queue.tasks.insert(task.clone());
        drop(queue);
        let mut call = None;
        shielded(|| call = Some(start()));
        let call = call.unwrap_or_else(|| Call::done(Err(ErrorCode::SystemError.into())));
        let is_ready = !call.will_wake(Waker::from(task.clone()));
        let mut parts = Some((call, done));
        *work = Some(Box::new(move |context| {
            let Some((call, _)) = &mut parts else { return true };
            let poll = |context| {
                // The steps may include the program's code, as an update's do.
                let mut outcome = Poll::Ready(Err(ErrorCode::SystemError.into()));
                shielded(|| outcome = Pin::new(call).poll(context));
                outcome
            };
            let result = match context.map(poll) {
                Some(Poll::Pending) => return false,
                Some(Poll::Ready(result)) => result,
                None => Err(ErrorCode::Cancelled.into()),
            };
            if let Some((call, done)) = parts.take() {
                drop(call);
                done(result);
            }
            true
        }));
        drop(work);
        if is_ready {
            task.wake_by_ref();
        }
        Ok(Submission(task))
    }
}

impl std::fmt::Debug for Submission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Submission").finish_non_exhaustive()
    }
}
