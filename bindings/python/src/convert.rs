//! Arguments and errors, between the two languages.

use std::time::Duration;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView, PyString};

/// The exception that `zoolet.exceptions` has for the error's code.
pub fn exception(py: Python<'_>, error: &zoolet::Error) -> PyErr {
    let made = py.import("zoolet.exceptions").and_then(|module| {
        module.getattr("_BY_CODE")?.get_item(error.code().number())?.call1((error.to_string(),))
    });
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// A copy of any bytes-like argument.
#[derive(Default)]
pub struct Bytes(pub Vec<u8>);

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = value.cast::<PyBytes>() {
            return Ok(Self(bytes.as_bytes().to_vec()));
        }
        if value.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err("bytes are needed, not str: use its .encode()"));
        }
        PyMemoryView::from(&value)?.call_method0("tobytes")?.extract()
    }
}

/// Infinity is as long as can be.
pub fn seconds(value: f64, name: &str) -> PyResult<Duration> {
    if value >= 0.0 {
        Ok(Duration::try_from_secs_f64(value).unwrap_or(Duration::MAX))
    } else {
        Err(PyValueError::new_err(format!("{name} must be 0 or more seconds, not {value}")))
    }
}
