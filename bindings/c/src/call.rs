//! How an operation runs: blocking or with a completion, and for how long. Each operation says only
//! which call to make; this is the rest of all of them.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use zoolet::{Call, Dispatcher, Result, Session, Submission};

use crate::answer::Answer;
use crate::ffi::{self, Growing, Out};
use crate::host::UserData;
use crate::result::{zoolet_result, zoolet_stat};
use crate::status::zoolet_status;

/// Lets go of a `user_data`.
pub type zoolet_destructor = Option<unsafe extern "C" fn(user_data: *mut c_void)>;

/// Hears how an operation ended. `result` is lent until it returns.
pub type zoolet_completion =
    Option<unsafe extern "C" fn(user_data: *mut c_void, result: *mut zoolet_result)>;

/// An operation that was given a completion.
pub struct zoolet_submission(Arc<OnceLock<Submission>>);

/// How an operation is to run. NULL, like all zeroes, blocks with no limit. See `ZOOLET_HOW`.
#[repr(C)]
pub struct zoolet_how {
    pub size: usize,
    /// Unless 0, it fails with `ZOOLET_OPERATION_TIMEOUT` after this long. A write may still happen.
    pub timeout_ms: u64,
    /// Unless NULL, the function returns at once and writes no output. If it returns `ZOOLET_OK`,
    /// this is called exactly once, even on closing, with the outputs in its result. If not, never.
    pub done: zoolet_completion,
    pub user_data: *mut c_void,
    pub destructor: zoolet_destructor,
    /// Unless NULL, an operation with `done` puts a handle here, for the caller to free. It is there
    /// before `done` is called.
    pub submission: *mut *mut zoolet_submission,
}

// SAFETY: all its fields are of the size of a pointer or twice that, and may be zero.
unsafe impl Growing for zoolet_how {
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, submission) + size_of::<usize>();
}

/// The outputs of a blocking operation.
pub(crate) trait Outputs {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Each pointer is NULL or writable.
    unsafe fn fill(self, answer: impl FnOnce() -> Answer);
}

impl Outputs for () {
    #[inline(always)]
    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        drop(answer());
    }
}

impl Outputs for *mut *mut zoolet_result {
    #[inline(always)]
    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        if self.is_null() {
            return drop(answer());
        }
        // Allocated first, so that the answer is made in place rather than copied there.
        let answer = Box::write(Box::new_uninit(), answer());
        // SAFETY: the caller's promise.
        unsafe { self.write(Box::into_raw(answer).cast()) }
    }
}

impl Outputs for *mut zoolet_stat {
    #[inline(always)]
    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        // SAFETY: the caller's promise.
        unsafe { Out::optional(self) }.put(answer().into_plain().stat);
    }
}

impl Outputs for *mut i64 {
    #[inline(always)]
    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        // SAFETY: the caller's promise.
        unsafe { Out::optional(self) }.put(answer().into_plain().number);
    }
}

impl Outputs for *mut u64 {
    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        // SAFETY: the caller's promise.
        unsafe { Out::optional(self) }.put(answer().into_plain().number.cast_unsigned());
    }
}

impl Outputs for (*mut bool, *mut zoolet_stat) {
    #[inline(always)]
    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        let zoolet_result { found, stat, .. } = answer().into_plain();
        // SAFETY: the caller's promise.
        unsafe {
            Out::optional(self.0).put(found);
            Out::optional(self.1).put(stat);
        }
    }
}

/// Where a new handle goes.
pub(crate) enum Handle<H> {
    /// Dropping it would undo the operation.
    Required(*mut *mut H),
    Optional(*mut *mut H),
}

impl<H: 'static> Outputs for Handle<H> {
    fn check(&self) -> Result<()> {
        match self {
            Self::Required(out) if out.is_null() => Err(ffi::bad_argument("out", "is NULL")),
            _ => Ok(()),
        }
    }

    unsafe fn fill(self, answer: impl FnOnce() -> Answer) {
        let mut answer = answer();
        let (Self::Required(out) | Self::Optional(out)) = self;
        if !out.is_null() {
            // SAFETY: the caller's promise.
            unsafe { out.write(answer.take()) }
        }
    }
}

/// A `zoolet_how` that has been read, and the outputs.
pub(crate) struct Plan<O> {
    timeout: Option<Duration>,
    completion: Option<Completion>,
    outputs: O,
}

struct Completion {
    done: unsafe extern "C" fn(*mut c_void, *mut zoolet_result),
    user_data: UserData,
    submission: Out<*mut zoolet_submission>,
}

/// The whole of an operation. `body` converts its arguments and runs the plan. `how` and `outputs`
/// keep the conventions.
#[inline(always)]
pub(crate) unsafe fn operation<O: Outputs>(
    how: *const zoolet_how,
    outputs: O,
    body: impl FnOnce(Plan<O>) -> Result<()>,
) -> zoolet_status {
    ffi::guard(|| {
        let mut plan = Plan { timeout: None, completion: None, outputs };
        let mut _unused = None;
        if !how.is_null() {
            // SAFETY: as required above.
            let (how, is_understood) = unsafe { ffi::known_part(how, "how") }?;
            let user_data = UserData::new(how.user_data, how.destructor);
            is_understood?;
            // SAFETY: as required above.
            let submission = unsafe { Out::optional(how.submission) };
            plan.timeout = ffi::millis(how.timeout_ms);
            match how.done {
                Some(done) => plan.completion = Some(Completion { done, user_data, submission }),
                None => _unused = Some(user_data),
            }
        }
        body(plan)
    })
}

impl<O: Outputs> Plan<O> {
    /// For a call that keeps its own time, and has more to say when that is up.
    pub fn take_patience(&mut self) -> Duration {
        self.timeout.take().unwrap_or(Session::DEFAULT_TIMEOUT)
    }

    #[inline(always)]
    pub fn run<T: Into<Answer> + Send + 'static>(
        self,
        dispatcher: &Dispatcher,
        start: impl FnOnce() -> Call<T>,
    ) -> Result<()> {
        self.run_as(dispatcher, start, T::into)
    }

    /// If the call fails, `convert` is dropped before the program hears of that.
    #[inline(always)]
    pub fn run_as<T: Send + 'static>(
        self,
        dispatcher: &Dispatcher,
        start: impl FnOnce() -> Call<T>,
        convert: impl FnOnce(T) -> Answer + Send + 'static,
    ) -> Result<()> {
        let Self { timeout, completion, outputs } = self;
        if let Some(completion) = completion {
            return completion.submit(dispatcher, timeout, start, convert);
        }
        outputs.check()?;
        let value = start().wait_timeout(timeout.unwrap_or(Duration::MAX))?;
        // SAFETY: `operation` was promised that.
        unsafe { outputs.fill(|| convert(value)) };
        Ok(())
    }
}

impl Completion {
    #[inline(never)]
    fn submit<T: Send + 'static>(
        self,
        dispatcher: &Dispatcher,
        timeout: Option<Duration>,
        start: impl FnOnce() -> Call<T>,
        convert: impl FnOnce(T) -> Answer + Send + 'static,
    ) -> Result<()> {
        let mut start = Some(start);
        let start = &mut || start.take().expect("an operation starts once")();
        self.submit_erased(dispatcher, timeout, start, Box::new(convert))
    }

    /// One copy for each type of result, and not for each operation.
    #[inline(never)]
    fn submit_erased<T: Send + 'static>(
        self,
        dispatcher: &Dispatcher,
        timeout: Option<Duration>,
        start: &mut dyn FnMut() -> Call<T>,
        convert: Box<dyn FnOnce(T) -> Answer + Send>,
    ) -> Result<()> {
        let Self { done, user_data, submission } = self;
        let mut awaited: Option<Arc<OnceLock<_>>> = None;
        let start = || {
            // Not once it is submitted: by then the completion may have read the place, or freed it.
            if submission.is_wanted() {
                submission.give(zoolet_submission(awaited.insert(Arc::default()).clone()));
            }
            match timeout {
                Some(timeout) => start().timeout(timeout),
                None => start(),
            }
        };
        let finish = move |result: Result<T>| {
            let mut answer = Answer::from(result.map(convert));
            // SAFETY: the caller gave both for this, and the answer outlives the call.
            unsafe { done(user_data.pointer(), (&raw mut answer).cast()) }
        };
        let submitted = dispatcher.submit(start, finish)?;
        if let Some(awaited) = awaited {
            awaited.get_or_init(|| submitted);
        }
        Ok(())
    }
}

/// Gives up on an operation. Unless it has run or is about to, its completion gets
/// `ZOOLET_CANCELLED`; a write may still happen, but a lock is not taken. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_submission_cancel(
    submission: *const zoolet_submission,
) -> zoolet_status {
    // SAFETY: the conventions.
    ffi::guard(|| unsafe { ffi::borrow(submission, "submission") }.map(|it| it.0.wait().cancel()))
}

/// Releases the handle. The operation goes on. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_submission_free(submission: *mut zoolet_submission) {
    // SAFETY: the conventions.
    unsafe { ffi::free(submission) }
}
