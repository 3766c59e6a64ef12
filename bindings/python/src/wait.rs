//! Waiting without the GIL, and without ignoring Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use zoolet::{Call, ErrorCode};

use crate::{callback, convert};

/// How long a signal may go unheeded.
const SLICE: Duration = Duration::from_millis(50);

/// Repeats `attempt`, which may block for the time it is given, until it has a result or `patience`
/// runs out.
pub fn until<T: Send>(
    py: Python<'_>,
    patience: Duration,
    mut attempt: impl FnMut(Duration) -> Option<T> + Send,
) -> PyResult<Option<T>> {
    let began = Instant::now();
    loop {
        let slice = patience.saturating_sub(began.elapsed()).min(SLICE);
        let result = py.detach(|| attempt(slice));
        if result.is_some() || slice.is_zero() {
            return Ok(result);
        }
        py.check_signals()?;
    }
}

/// A call's result. A local read is done already, so it keeps the GIL.
#[inline]
pub fn result<T: Send>(py: Python<'_>, mut call: Call<T>) -> PyResult<T> {
    let mut result = call.wait_for(Duration::ZERO);
    loop {
        match result {
            Some(result) => return result.map_err(|error| convert::exception(py, &error)),
            None => result = until(py, Duration::MAX, |slice| call.wait_for(slice))?,
        }
    }
}

/// Runs work that cannot be interrupted on a thread of its own, where it finishes even if the
/// caller stops waiting.
pub fn aside<T: Send + 'static>(
    py: Python<'_>,
    patience: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<Option<T>> {
    // Closing waits for a running callback, unless it sees that it is on that callback's thread.
    if callback::is_dispatcher_thread() {
        return Ok(Some(py.detach(work)));
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .name("zoolet-wait".into())
        .spawn(move || drop(sender.send(work())))?;
    let outcome = until(py, patience, move |slice| match receiver.recv_timeout(slice) {
        Err(RecvTimeoutError::Timeout) => None,
        outcome => Some(outcome),
    })?;
    outcome.transpose().map_err(|_| PyRuntimeError::new_err("internal error: a thread panicked"))
}

/// The result of work that runs [`aside`], for as long as it takes.
pub fn result_aside<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> zoolet::Result<T> + Send + 'static,
) -> PyResult<T> {
    aside(py, Duration::MAX, work)?
        .unwrap_or_else(|| Err(ErrorCode::OperationTimeout.into()))
        .map_err(|error| convert::exception(py, &error))
}
