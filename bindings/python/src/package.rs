//! Calling Python, and the parts of the package that are written in it.

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use zoolet::Acl;

/// An attribute of a module, which is imported on first use.
pub struct Import(&'static str, &'static str, PyOnceLock<Py<PyAny>>);

impl Import {
    pub const fn new(module: &'static str, name: &'static str) -> Self {
        Self(module, name, PyOnceLock::new())
    }

    #[inline]
    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        self.2.import(py, self.0, self.1)
    }

    pub fn call<'py>(
        &self,
        py: Python<'py>,
        arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        invoke(self.get(py)?, arguments)
    }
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

/// The way to call anything that may run Python code.
pub fn invoke<'py>(
    callable: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = callable.py();
    let arguments = arguments.into_pyobject(py).map_err(Into::into)?;
    let if_unwound = ParkForGood;
    // SAFETY: the thread is attached, and `arguments` is a tuple.
    let result = unsafe { PyObject_CallObject(callable.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(if_unwound);
    // SAFETY: the result is a new reference, or NULL with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }
}

/// The exception that `zoolet.exceptions` has for the error's code.
#[cold]
pub fn exception(py: Python<'_>, error: &zoolet::Error) -> PyErr {
    static MAKE: Import = Import::new("zoolet.exceptions", "_make");
    let details =
        (error.code().number(), error.to_string(), error.is_outcome_unknown(), error.failed_part());
    MAKE.call(py, details).map_or_else(|failure| failure, PyErr::from_value)
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for zoolet::Result<T> {
    #[inline]
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error))
    }
}

/// A `zoolet.ACL` for each entry.
pub fn acl_objects(py: Python<'_>, acl: &[Acl]) -> PyResult<Vec<Py<PyAny>>> {
    static ENTRY: Import = Import::new("zoolet.security", "_entry");
    let make = |entry: &Acl| ENTRY.call(py, (entry.perms().0, entry.scheme(), entry.id()));
    acl.iter().map(|entry| make(entry).map(Bound::unbind)).collect()
}

/// A member of one of the enumerations in `zoolet._words`.
pub fn word<'py>(py: Python<'py>, enumeration: &str, name: &str) -> PyResult<Bound<'py, PyAny>> {
    static BY_NAME: Import = Import::new("zoolet._words", "BY_NAME");
    BY_NAME.get(py)?.get_item(enumeration)?.get_item(name)
}

pub fn event_kind(py: Python<'_>, kind: zoolet::EventKind) -> PyResult<Bound<'_, PyAny>> {
    static KINDS: Import = Import::new("zoolet._words", "EVENT_KINDS");
    KINDS.get(py)?.get_item(kind as usize)
}

pub fn session_state(py: Python<'_>, state: zoolet::SessionState) -> PyResult<Bound<'_, PyAny>> {
    static STATES: Import = Import::new("zoolet._words", "SESSION_STATES");
    STATES.get(py)?.get_item(state as usize)
}

/// Text as Python would show it, so with control characters escaped.
pub fn quoted(py: Python<'_>, text: &str) -> PyResult<String> {
    Ok(text.into_pyobject(py)?.repr()?.to_string())
}
