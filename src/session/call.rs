//! One type for blocking and asynchronous callers alike.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_lite::future;
use parking_lot::Mutex;
use tokio::runtime;
use tokio_util::task::AbortOnDropHandle;

use crate::model::{Error, ErrorCode, Result};

/// An operation that is under way, or done: `.await` it, on any executor, or [`Call::wait`] for it.
///
/// One of ZooKeeper's own operations starts when the call is made, so a session's calls take effect
/// in the order in which they were made, and many can be in flight. Dropping it does not cancel it,
/// though a watch that it was to set is taken off again.
///
/// One of several steps, such as a recursive delete or a recipe's, runs only while it is waited
/// for, on the waiting thread. Dropping it cancels the steps that are left, and takes it out of any
/// lock's queue.
#[must_use = "use `.wait()` or `.await`"]
pub struct Call<T>(Progress<T>);

enum Progress<T> {
    Done(Option<Result<T>>),
    Pending(Arc<Slot<T>>, Option<Box<Extras>>),
    Steps(Pin<Box<dyn Future<Output = Result<T>> + Send>>, Timers),
}

#[derive(Default)]
struct Extras {
    timer: Option<AbortOnDropHandle<()>>,
    /// For when the caller gives up before it has had the result.
    undo: Option<Box<dyn FnOnce() + Send>>,
}

impl Drop for Extras {
    fn drop(&mut self) {
        self.undo.take().into_iter().for_each(|undo| undo());
    }
}

struct Slot<T> {
    state: Mutex<(Option<Result<T>>, Option<Waker>)>,
    is_filled: AtomicBool,
    timers: Timers,
}

impl<T> Slot<T> {
    /// Only the first result counts.
    fn fill(&self, result: Result<T>) {
        if !self.is_filled.swap(true, Ordering::Relaxed) {
            let (_, waker) = std::mem::replace(&mut *self.state.lock(), (Some(result), None));
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

/// Timers that work on any executor, or none: they run on the thread that carries the session.
#[derive(Clone)]
pub(crate) struct Timers(pub runtime::Handle);

impl Timers {
    /// Never ends if that thread does first, since every call then fails by itself.
    pub async fn sleep(self, span: Duration) {
        let sleep = self.0.spawn(async move { tokio::time::sleep(span).await });
        if AbortOnDropHandle::new(sleep).await.is_err() {
            future::pending().await
        }
    }

    /// Boxed, or each type of result would have its own copy of tokio's code for tasks.
    fn after(&self, span: Duration, then: Box<dyn FnOnce() + Send>) -> AbortOnDropHandle<()> {
        AbortOnDropHandle::new(self.0.spawn(async move {
            tokio::time::sleep(span).await;
            then();
        }))
    }
}

/// The other end of a [`Call`].
pub(super) struct Promise<T>(Arc<Slot<T>>);

impl<T> Promise<T> {
    pub fn new(timers: Timers) -> (Self, Call<T>) {
        let slot =
            Arc::new(Slot { state: Mutex::new((None, None)), is_filled: false.into(), timers });
        (Self(slot.clone()), Call(Progress::Pending(slot, None)))
    }

    pub fn keep(self, result: Result<T>) {
        self.0.fill(result);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl<T> Call<T> {
    #[inline]
    pub(crate) fn done(result: Result<T>) -> Self {
        Self(Progress::Done(Some(result)))
    }

    pub(crate) fn of_steps(
        timers: Timers,
        steps: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        Self(Progress::Steps(Box::pin(steps), timers))
    }

    /// Whether it was answered at once, as a read from this process's memory is. Waiting for it
    /// then takes no time.
    #[inline]
    pub fn is_immediate(&self) -> bool {
        matches!(self.0, Progress::Done(_))
    }

    /// Blocks until the result is there. A callback may do so.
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
    #[inline]
    pub fn wait_timeout(mut self, timeout: Duration) -> Result<T> {
        self.wait_for(timeout).unwrap_or_else(|| Err(timed_out(timeout, self.goes_on())))
    }

    /// The result, if it comes within `timeout`; if not, the call can be waited for again.
    #[inline]
    pub fn wait_for(&mut self, timeout: Duration) -> Option<Result<T>> {
        if self.is_immediate() { Some(self.take()) } else { self.block(timeout) }
    }

    fn block(&mut self, timeout: Duration) -> Option<Result<T>> {
        let (waker, start) = (Waker::from(Arc::new(Unpark(thread::current()))), Instant::now());
        loop {
            if let Poll::Ready(result) = Pin::new(&mut *self).poll(&mut Context::from_waker(&waker))
            {
                return Some(result);
            }
            thread::park_timeout(timeout.checked_sub(start.elapsed())?);
        }
    }

    /// The same call, but failing as [`Call::wait_timeout`] does, however it is waited for.
    pub fn timeout(self, timeout: Duration) -> Self
    where
        T: Send + 'static,
    {
        let goes_on = self.goes_on();
        self.or_after(timeout, move || timed_out(timeout, goes_on))
    }

    pub(crate) fn or_after(
        mut self,
        timeout: Duration,
        error: impl FnOnce() -> Error + Send + 'static,
    ) -> Self
    where
        T: Send + 'static,
    {
        let timers = match &mut self.0 {
            Progress::Done(_) => return self,
            // It stays what it is, so that a dispatcher still gives results in their order.
            Progress::Pending(slot, extras)
                if extras.as_ref().is_none_or(|it| it.timer.is_none()) =>
            {
                let waiting = slot.clone();
                let fail = Box::new(move || waiting.fill(Err(error())));
                extras.get_or_insert_default().timer = Some(slot.timers.after(timeout, fail));
                return self;
            }
            Progress::Pending(slot, _) => slot.timers.clone(),
            Progress::Steps(_, timers) => timers.clone(),
        };
        let start = Instant::now();
        Self::of_steps(
            timers.clone(),
            future::or(self, async move {
                timers.sleep(timeout.saturating_sub(start.elapsed())).await;
                Err(error())
            }),
        )
    }

    /// Whether it is with the ensemble, and goes on whatever the caller does.
    fn goes_on(&self) -> bool {
        matches!(self.0, Progress::Pending(..))
    }

    /// Has `undo` called if this is dropped, or times out, while it is under way.
    pub(super) fn undone_by(mut self, undo: impl FnOnce() + Send + 'static) -> Self {
        if let Progress::Pending(_, extras) = &mut self.0 {
            extras.get_or_insert_default().undo = Some(Box::new(undo));
        }
        self
    }

    /// Arranges for `waker` to be woken by the result. False if it must be polled first.
    pub(super) fn will_wake(&self, waker: Waker) -> bool {
        if let Progress::Pending(slot, _) = &self.0
            && let (None, waiting) = &mut *slot.state.lock()
        {
            *waiting = Some(waker);
            return true;
        }
        false
    }

    #[inline]
    fn take(&mut self) -> Result<T> {
        match std::mem::replace(&mut self.0, Progress::Done(None)) {
            Progress::Done(Some(result)) => result,
            _ => Err(Error::new(ErrorCode::BadArguments, "this call's result was already taken")),
        }
    }
}

#[cold]
fn timed_out(timeout: Duration, goes_on: bool) -> Error {
    let sequel = if goes_on { "; if it was a write, that may yet happen" } else { "" };
    let message = format!("no result in {timeout:?}{sequel}");
    Error::new(ErrorCode::OperationTimeout, message)
}

impl<T> Unpin for Call<T> {}

impl<T> Future for Call<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let result = match &mut self.0 {
            Progress::Done(_) => return Poll::Ready(self.take()),
            Progress::Steps(steps, _) => std::task::ready!(steps.as_mut().poll(context)),
            Progress::Pending(slot, extras) => match &mut *slot.state.lock() {
                (result @ Some(_), _) => {
                    if let (Some(Ok(_)), Some(extras)) = (&result, extras) {
                        extras.undo = None;
                    }
                    result.take().expect("it is there")
                }
                (None, waiting) => {
                    *waiting = Some(context.waker().clone());
                    return Poll::Pending;
                }
            },
        };
        self.0 = Progress::Done(None);
        Poll::Ready(result)
    }
}

impl<T> std::fmt::Debug for Call<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
