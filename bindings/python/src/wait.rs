//! Waiting without the GIL, and without ignoring Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use zoolet::{Call, ErrorCode};

use crate::callback;
use crate::package::OrRaise;

/// How long a signal may go unheeded.
const SLICE: Duration = Duration::from_millis(50);

/// A call's result. A local read is done already, so it keeps the GIL.
#[inline]
pub fn result<T: Send>(py: Python<'_>, call: Call<T>) -> PyResult<zoolet::Result<T>> {
    if call.is_immediate() { Ok(call.wait()) } else { in_slices(py, call) }
}

#[inline(never)]
fn in_slices<T: Send>(py: Python<'_>, mut call: Call<T>) -> PyResult<zoolet::Result<T>> {
    loop {
        if let Some(result) = py.detach(|| call.wait_for(SLICE)) {
            return Ok(result);
        }
        py.check_signals()?;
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
    if callback::is_running_here() {
        return Ok(Some(py.detach(work)));
    }
    let (sender, mut receiver) = mpsc::channel();
    std::thread::Builder::new()
        .name("zoolet-wait".into())
        .spawn(move || drop(sender.send(work())))?;
    let began = Instant::now();
    while began.elapsed() < patience {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SLICE)) {
            Ok(result) => return Ok(Some(result)),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(_) => return Err(PyRuntimeError::new_err("internal error: a thread panicked")),
        }
    }
    Ok(None)
}

/// The result of work that runs [`aside`], for as long as it takes.
pub fn result_aside<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> zoolet::Result<T> + Send + 'static,
) -> PyResult<T> {
    aside(py, Duration::MAX, work)?
        .unwrap_or_else(|| Err(ErrorCode::OperationTimeout.into()))
        .or_raise(py)
}
