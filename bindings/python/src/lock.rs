//! `zoolet.Lock`, which is also the semaphore.

use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use zoolet::{Call, recipes};

use crate::arguments::{Blocking, Timeout};
use crate::event_loop::Awaitable;
use crate::fork::ProcessLocal;
use crate::held::BaseHeld;
use crate::package::{Import, OrRaise, quoted};
use crate::style::{Answer, Style, context_managers, twins, within};
use crate::view::View;

pub enum Kind {
    Lock(recipes::Lock),
    Semaphore(recipes::Semaphore),
}

impl Kind {
    fn acquire(&self) -> Call<recipes::Held> {
        match self {
            Self::Lock(lock) => lock.acquire(),
            Self::Semaphore(semaphore) => semaphore.acquire(),
        }
    }

    fn try_acquire(&self) -> Call<Option<recipes::Held>> {
        match self {
            Self::Lock(lock) => lock.try_acquire(),
            Self::Semaphore(semaphore) => semaphore.try_acquire(),
        }
    }
}

/// What was acquired through this object, so that `release` and leaving `with` can find it.
struct Grant {
    /// The thread or task.
    owner: usize,
    /// Then it stays listed until the block ends, which must not release another's in its place.
    is_for_block: bool,
    held: BaseHeld,
}

/// The methods of Lock and AsyncLock.
#[pyclass(module = "zoolet._native", frozen, subclass)]
pub struct BaseLock {
    kind: ProcessLocal<Kind>,
    /// The znode under which claims queue.
    #[pyo3(get)]
    path: String,
    view: View,
    grants: Arc<Mutex<Vec<Grant>>>,
}

twins! {
    /// A lock or a semaphore, granted in the order of asking. A with block holds it, and gives the
    /// Held. It is not reentrant: each acquire() queues by itself, so threads and tasks can share it.
    BaseLock::wrap => Lock, AsyncLock
}

context_managers!(Lock, AsyncLock, enter, exit);

impl BaseLock {
    pub fn make(py: Python<'_>, view: &View, path: &str, kind: Kind) -> Answer {
        let (kind, path) = (ProcessLocal::new(kind), path.to_owned());
        Self { kind, path, view: view.clone(), grants: Arc::default() }.wrap(py, view.style)
    }

    fn owner(&self, py: Python<'_>) -> PyResult<usize> {
        static THREAD: Import = Import::new("threading", "get_ident");
        static TASK: Import = Import::new("asyncio", "current_task");
        match self.view.style {
            Style::Blocking => THREAD.call(py, ())?.extract(),
            Style::Asyncio => Ok(TASK.call(py, ())?.as_ptr().addr()),
        }
    }

    fn recorder(
        &self,
        py: Python<'_>,
        is_for_block: bool,
    ) -> PyResult<impl FnOnce(Python<'_>, recipes::Held) -> Answer + Send + use<>> {
        let (owner, grants, view) = (self.owner(py)?, self.grants.clone(), self.view.clone());
        Ok(move |py: Python<'_>, held| {
            let held = BaseHeld::keep(held, view)?;
            let mut grants = grants.lock();
            grants.retain(|grant| grant.is_for_block || !grant.held.is_released());
            grants.push(Grant { owner, is_for_block, held: held.clone() });
            drop(grants);
            held.into_object(py)
        })
    }

    /// The caller's latest, or else the oldest: one thread or task may release for another.
    fn take(&self, py: Python<'_>, is_for_block: bool) -> PyResult<Option<BaseHeld>> {
        let owner = self.owner(py)?;
        let mut grants = self.grants.lock();
        let fits = |grant: &Grant| match is_for_block {
            true => grant.is_for_block,
            false => !grant.held.is_released(),
        };
        let own = grants.iter().rposition(|grant| fits(grant) && grant.owner == owner);
        Ok(own.or_else(|| grants.iter().position(fits)).map(|place| match is_for_block {
            true => grants.remove(place).held,
            false => grants[place].held.clone(),
        }))
    }

    fn enter(&self, this: &Bound<'_, PyAny>) -> Answer {
        let (py, kind) = (this.py(), self.kind.get()?);
        let (receipt, record) =
            (Awaitable::Receipt(this.clone().unbind()), self.recorder(py, true)?);
        self.view.style.settle(
            py,
            receipt,
            || kind.acquire(),
            |py, held| record(py, held.or_raise(py)?),
        )
    }

    fn exit(&self, py: Python<'_>, _raised: bool) -> Answer {
        self.take(py, true)?.ok_or_else(not_acquired)?.release(py)
    }
}

fn not_acquired() -> PyErr {
    PyRuntimeError::new_err("there is nothing to release: it was not acquired through this object")
}

#[pymethods]
impl BaseLock {
    /// Waits for its turn and returns a Held, or raises OperationTimeoutError after timeout seconds.
    ///
    /// The timeout covers the writes too, so 0 always fails: use blocking=False, which returns None if
    /// it would have to wait for someone. A wait that times out, is interrupted or is cancelled leaves
    /// no claim behind.
    #[pyo3(
        signature = (blocking = Blocking(true), timeout = None),
        text_signature = "($self, blocking=True, timeout=None)"
    )]
    fn acquire(&self, py: Python<'_>, blocking: Blocking, timeout: Option<Timeout>) -> Answer {
        let (kind, record) = (self.kind.get()?, self.recorder(py, false)?);
        if blocking.0 {
            return self.view.style.open(py, || within(timeout, kind.acquire()), record);
        }
        if timeout.is_some() {
            return Err(PyValueError::new_err("a timeout needs blocking=True"));
        }
        let record = |py: Python<'_>, held| match held {
            Some(held) => record(py, held),
            None => Ok(py.None()),
        };
        self.view.style.open(py, || kind.try_acquire(), record)
    }

    /// Releases what this thread or task last acquired through this object, or else the oldest.
    fn release(&self, py: Python<'_>) -> Answer {
        self.kind.get()?;
        self.take(py, false)?.ok_or_else(not_acquired)?.release(py)
    }

    /// For a block that was granted it but never began, and so will never end.
    fn _take_back(&self, py: Python<'_>, held: &BaseHeld) -> Answer {
        let unwanted = held.held.get()?;
        let is_it = |other: &Arc<_>| Arc::ptr_eq(other, unwanted);
        self.grants.lock().retain(|grant| !grant.held.held.here().is_some_and(is_it));
        held.release(py)
    }

    /// Whether anything that was acquired through this object is still held.
    #[getter]
    fn is_acquired(&self) -> bool {
        self.grants.lock().iter().any(|grant| grant.held.is_held())
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let state = if this.get().is_acquired() { " acquired" } else { "" };
        Ok(format!("<{} {}{state}>", this.get_type().name()?, quoted(this.py(), &this.get().path)?))
    }
}
