//! Results and callbacks for asyncio. Each loop has a dispatcher, whose descriptor it polls, so a
//! burst of results is one wake-up and no other thread ever needs the GIL.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use zoolet::{Call, Dispatcher};

use crate::callback;
use crate::fork::ProcessLocal;
use crate::package::{Import, OrRaise, invoke};
use crate::style::{Answer, Convert};

static RUNNING_LOOP: Import = Import::new("asyncio", "get_running_loop");

/// By the address of the loop. It is never locked while Python code runs.
static PORTALS: Mutex<BTreeMap<usize, Arc<Portal>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// A KeyboardInterrupt or SystemExit, on its way past the dispatcher to the loop.
    static INTERRUPTION: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

pub struct Portal {
    dispatcher: ProcessLocal<Dispatcher>,
    is_closed: AtomicBool,
}

impl Portal {
    pub fn of_running_loop(py: Python<'_>) -> PyResult<Arc<Self>> {
        let running = RUNNING_LOOP.call(py, ())?;
        let address = running.as_ptr().addr();
        let known = PORTALS.lock().get(&address).cloned();
        if let Some(portal) = known.filter(|portal| portal.is_open()) {
            return Ok(portal);
        }
        let dispatcher = Dispatcher::manual();
        let descriptor = dispatcher.descriptor().or_raise(py)?.as_raw_fd();
        let dispatcher = ProcessLocal::new(dispatcher);
        let portal = Arc::new(Self { dispatcher, is_closed: AtomicBool::new(false) });
        let reader = Reader { portal: portal.clone(), address };
        invoke(&running.getattr("add_reader")?, (descriptor, reader))?;
        PORTALS.lock().insert(address, portal.clone());
        Ok(portal)
    }

    pub fn dispatcher(&self) -> PyResult<&Dispatcher> {
        self.dispatcher.get()
    }

    pub fn is_open(&self) -> bool {
        !self.is_closed.load(Relaxed) && self.dispatcher.here().is_some()
    }
}

/// Only the loop refers to this, so it is dropped when the loop closes.
#[pyclass(module = "zoolet._native", frozen)]
struct Reader {
    portal: Arc<Portal>,
    address: usize,
}

#[pymethods]
impl Reader {
    fn __call__(&self) -> PyResult<()> {
        self.portal.dispatcher.here().map(callback::run_pending);
        INTERRUPTION.take().map_or(Ok(()), Err)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.portal.is_closed.store(true, Relaxed);
        let is_other = |address: &usize, portal: &mut Arc<Portal>| {
            *address != self.address || !Arc::ptr_eq(portal, &self.portal)
        };
        PORTALS.lock().retain(is_other);
        self.portal.dispatcher.here().map(Dispatcher::close);
    }
}

/// Has the loop raise `error` if that is what it would do for its own callbacks, or else gives it
/// back.
pub fn pass_on_interruption(py: Python<'_>, error: PyErr) -> Option<PyErr> {
    use pyo3::exceptions::{PyKeyboardInterrupt, PySystemExit};
    if error.is_instance_of::<PyKeyboardInterrupt>(py) || error.is_instance_of::<PySystemExit>(py) {
        INTERRUPTION.set(Some(error));
        return None;
    }
    Some(error)
}

/// The futures in `zoolet._calls`.
pub enum Awaitable {
    Call,
    Opening,
    /// With the stream or lock, which takes back a result whose task was cancelled.
    Receipt(Py<PyAny>),
}

impl Awaitable {
    fn make(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        static CALL: Import = Import::new("zoolet._calls", "Call");
        static OPENING: Import = Import::new("zoolet._calls", "Opening");
        static RECEIPT: Import = Import::new("zoolet._calls", "Receipt");
        match self {
            Self::Call => CALL.call(py, ()),
            Self::Opening => OPENING.call(py, ()),
            Self::Receipt(giver) => {
                let receipt = RECEIPT.call(py, ())?;
                receipt.setattr(intern!(py, "_giver"), giver).map(|()| receipt)
            }
        }
    }
}

#[pyclass(module = "zoolet._native", frozen)]
struct Submission(ProcessLocal<zoolet::Submission>);

#[pymethods]
impl Submission {
    fn cancel(&self) {
        self.0.here().map(zoolet::Submission::cancel);
    }
}

fn resolve(future: &Bound<'_, PyAny>, answer: Answer) -> PyResult<()> {
    let py = future.py();
    let (method, outcome) = match answer {
        Ok(value) => (intern!(py, "set_result"), value),
        Err(error) if error.is_instance_of::<PyException>(py) => {
            (intern!(py, "_fail"), error.into_value(py).into_any())
        }
        Err(interruption) => {
            invoke(&future.getattr("cancel")?, ())?;
            return Err(interruption);
        }
    };
    invoke(&future.getattr(method)?, (outcome,)).map(drop)
}

#[inline(never)]
pub fn ready(py: Python<'_>, awaitable: Awaitable, answer: Answer) -> Answer {
    RUNNING_LOOP.call(py, ())?;
    let future = awaitable.make(py)?;
    resolve(&future, answer).map(|()| future.unbind())
}

#[inline(never)]
pub fn submit<T: Send + 'static>(
    py: Python<'_>,
    awaitable: Awaitable,
    start: impl FnOnce() -> Call<T>,
    convert: impl Convert<zoolet::Result<T>>,
) -> Answer {
    let portal = Portal::of_running_loop(py)?;
    let future = awaitable.make(py)?;
    let (waiting, open) = (future.clone().unbind(), portal.clone());
    let done = move |result| {
        if open.is_open() {
            Python::attach(|py| deliver(waiting.into_bound(py), Box::new(|| convert(py, result))));
        }
    };
    let submission = portal.dispatcher()?.submit(start, done).or_raise(py)?;
    future.setattr(intern!(py, "_submission"), Submission(ProcessLocal::new(submission)))?;
    Ok(future.unbind())
}

fn deliver(future: Bound<'_, PyAny>, answer: Box<dyn FnOnce() -> Answer + '_>) {
    let py = future.py();
    let is_done = future.call_method0(intern!(py, "done")).and_then(|done| done.is_truthy());
    let delivered = is_done.and_then(|done| if done { Ok(()) } else { resolve(&future, answer()) });
    if let Some(error) = delivered.err().and_then(|error| pass_on_interruption(py, error)) {
        error.write_unraisable(py, Some(&future));
    }
}

type Work = Box<dyn FnOnce() -> zoolet::Result<()> + Send>;

#[pyclass(module = "zoolet._native", frozen)]
struct Job(Mutex<Option<Work>>);

#[pymethods]
impl Job {
    fn __call__(&self, py: Python<'_>) -> PyResult<()> {
        let work = self.0.lock().take();
        work.map_or(Ok(()), |work| py.detach(work).or_raise(py))
    }
}

pub fn in_thread(py: Python<'_>, work: Work) -> Answer {
    static IN_THREAD: Import = Import::new("zoolet._calls", "in_thread");
    IN_THREAD.call(py, (Job(Mutex::new(Some(work))),)).map(Bound::unbind)
}
