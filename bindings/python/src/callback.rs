//! Running Python's callbacks, on a thread that Python owns.

use std::cell::Cell;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use zoolet::Dispatcher;

use crate::fork::ProcessLocal;
use crate::records::Event;
use crate::status::ServerEvent;

thread_local! {
    static IS_DISPATCHER: Cell<bool> = const { Cell::new(false) };
}

pub fn is_dispatcher_thread() -> bool {
    IS_DISPATCHER.get()
}

/// Runs callbacks until the server closes.
pub fn dispatch(py: Python<'_>, dispatcher: &ProcessLocal<Dispatcher>) {
    IS_DISPATCHER.set(true);
    // The GIL is kept for a whole batch, since winning it back from a busy thread takes 5 ms. That
    // cannot deadlock: whoever waits for a callback has released it.
    while let Some(dispatcher) = dispatcher.here()
        && py.detach(|| dispatcher.wait())
    {
        dispatcher.run_pending();
    }
}

/// A Python callable, as a watch's callback.
pub fn for_watch(callback: Bound<'_, PyAny>) -> PyResult<impl FnMut(zoolet::Event) + Send + use<>> {
    let tell = adapt(callback)?;
    Ok(move |event| tell(Event(event)))
}

/// A Python callable, as a listener for a server's events.
pub fn for_server(
    callback: Bound<'_, PyAny>,
) -> PyResult<impl FnMut(zoolet::ServerEvent) + Send + use<>> {
    let tell = adapt(callback)?;
    Ok(move |event| ServerEvent::of(event).into_iter().for_each(&tell))
}

fn adapt<E: for<'py> IntoPyObject<'py>>(
    callback: Bound<'_, PyAny>,
) -> PyResult<impl Fn(E) + Send + use<E>> {
    if !callback.is_callable() {
        let kind = callback.get_type().name()?;
        return Err(PyTypeError::new_err(format!("the callback must be callable, not {kind}")));
    }
    let deliver = callback.py().import("zoolet._server")?.getattr("_deliver")?.unbind();
    let callback = callback.unbind();
    Ok(move |event| {
        Python::attach(|py| {
            if let Err(error) = call(deliver.bind(py), &callback, event) {
                error.write_unraisable(py, Some(callback.bind(py)));
            }
        })
    })
}

// Before 3.14, an interpreter that is exiting ends a daemon thread by unwinding its stack, which
// aborts the process on reaching Rust. Declared thus, the call lets us stop the thread short of that.
unsafe extern "C-unwind" {
    fn PyObject_CallObject(callable: *mut PyObject, arguments: *mut PyObject) -> *mut PyObject;
}

struct ParkForGood;

impl Drop for ParkForGood {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

fn call<'py>(
    deliver: &Bound<'py, PyAny>,
    callback: &Py<PyAny>,
    event: impl IntoPyObject<'py>,
) -> PyResult<()> {
    let py = deliver.py();
    let arguments = (callback, event).into_pyobject(py)?;
    let if_unwound = ParkForGood;
    // SAFETY: the thread is attached, and `arguments` is a tuple.
    let result = unsafe { PyObject_CallObject(deliver.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(if_unwound);
    // SAFETY: the result is a new reference, or NULL with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }.map(drop)
}
