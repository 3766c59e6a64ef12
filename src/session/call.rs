//! One type for blocking and asynchronous callers alike.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::model::{Error, ErrorCode, Result};

/// An operation that is under way, or done: `.await` it, on any executor, or [`Call::wait`] for it.
///
/// The operation starts when the call is made, so a session's calls take effect in the order in
/// which they were made, and many can be in flight. Dropping a call does not cancel it.
#[must_use = "the operation goes ahead, but its result is lost; use `.wait()` or `.await`"]
pub struct Call<T>(Progress<T>);

enum Progress<T> {
    Done(Option<Result<T>>),
    Pending(Arc<Slot<T>>),
}

struct Slot<T> {
    state: Mutex<(Option<Result<T>>, Option<Waker>)>,
    filled: Condvar,
}

/// The other end of a [`Call`].
pub(super) struct Promise<T>(Arc<Slot<T>>);

impl<T> Promise<T> {
    pub fn new() -> (Self, Call<T>) {
        let slot = Arc::new(Slot { state: Mutex::new((None, None)), filled: Condvar::new() });
        (Self(slot.clone()), Call(Progress::Pending(slot)))
    }

    pub fn keep(self, result: Result<T>) {
        let (_, waker) = std::mem::replace(&mut *self.0.state.lock(), (Some(result), None));
        self.0.filled.notify_one();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<T> Call<T> {
    #[inline]
    pub(super) fn done(result: Result<T>) -> Self {
        Self(Progress::Done(Some(result)))
    }

    /// Blocks until the result is there. A watch's callback may do so.
    #[inline]
    pub fn wait(mut self) -> Result<T> {
        loop {
            if let Some(result) = self.wait_for(Duration::MAX) {
                return result;
            }
        }
    }

    /// As [`Call::wait`], but gives [`ErrorCode::OperationTimeout`] after `timeout`. A write may
    /// still happen after that.
    pub fn wait_timeout(mut self, timeout: Duration) -> Result<T> {
        self.wait_for(timeout).unwrap_or_else(|| Err(ErrorCode::OperationTimeout.into()))
    }

    /// The result, if it comes within `timeout`; if not, the call can be waited for again.
    #[inline]
    pub fn wait_for(&mut self, timeout: Duration) -> Option<Result<T>> {
        if let Progress::Pending(slot) = &self.0 {
            let mut state = slot.state.lock();
            slot.filled.wait_while_for(&mut state, |(result, _)| result.is_none(), timeout);
            let result = state.0.take()?;
            drop(state);
            self.0 = Progress::Done(Some(result));
        }
        Some(self.take())
    }

    #[inline]
    fn take(&mut self) -> Result<T> {
        match std::mem::replace(&mut self.0, Progress::Done(None)) {
            Progress::Done(Some(result)) => result,
            _ => Err(Error::new(ErrorCode::BadArguments, "this call's result was already taken")),
        }
    }
}

impl<T> Unpin for Call<T> {}

impl<T> Future for Call<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        if let Progress::Pending(slot) = &self.0 {
            let mut state = slot.state.lock();
            if state.0.is_none() {
                state.1 = Some(context.waker().clone());
                return Poll::Pending;
            }
        }
        self.wait_for(Duration::ZERO).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> std::fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
