//! Arguments and errors, between the two languages.

use std::time::Duration;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView, PyString};
use zoolet::{Acl, CreateMode, Perms};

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

/// A secret, which may also be a `str`.
pub struct TextOrBytes(pub Vec<u8>);

impl FromPyObject<'_, '_> for TextOrBytes {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            return Ok(Self(value.extract::<String>()?.into_bytes()));
        }
        value.extract().map(|Bytes(bytes)| Self(bytes))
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

pub fn create_mode(
    ephemeral: bool,
    sequence: bool,
    container: bool,
    ttl: Option<f64>,
) -> PyResult<CreateMode> {
    let ttl = ttl.map(|ttl| seconds(ttl, "ttl")).transpose()?;
    Ok(match (ephemeral, container, ttl, sequence) {
        (false, false, None, false) => CreateMode::Persistent,
        (false, false, None, true) => CreateMode::PersistentSequential,
        (true, false, None, false) => CreateMode::Ephemeral,
        (true, false, None, true) => CreateMode::EphemeralSequential,
        (false, false, Some(ttl), false) => CreateMode::Ttl(ttl),
        (false, false, Some(ttl), true) => CreateMode::TtlSequential(ttl),
        (false, true, None, false) => CreateMode::Container,
        (false, true, None, true) => {
            return Err(PyValueError::new_err("a container cannot have a sequence number"));
        }
        _ => return Err(PyValueError::new_err("give only one of ephemeral, container and ttl")),
    })
}

/// `(perms, (scheme, id))`, which both `zoolet.ACL` and kazoo's are.
pub type AclEntry = (i32, (String, String));

/// With none given, anyone may do anything.
pub fn acl(entries: Option<Vec<AclEntry>>) -> Vec<Acl> {
    let entry = |(perms, (scheme, id)): AclEntry| Acl::new(Perms(perms), &scheme, &id);
    entries
        .map_or_else(|| vec![Acl::anyone(Perms::ALL)], |all| all.into_iter().map(entry).collect())
}

/// A `zoolet.ACL` for each entry.
pub fn acl_objects<'py>(py: Python<'py>, acl: &[Acl]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let make = py.import("zoolet.security")?.getattr("_entry")?;
    acl.iter().map(|entry| make.call1((entry.perms().0, entry.scheme(), entry.id()))).collect()
}

/// Returns the id that the digest scheme gives this user: the name, and a hash with the password.
#[pyfunction]
pub fn make_digest_acl_credential(username: &str, password: &str) -> String {
    Acl::digest(Perms::ALL, username, password).id().to_owned()
}
