//! `zoolet.Transaction`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use zoolet::{Op, OpResult};

use crate::convert::{self, AclEntry, Bytes};
use crate::records::Stat;
use crate::session::Session;
use crate::wait;

/// Writes that happen together or not at all, from Session.transaction().
///
/// Nothing is sent until commit(). A with block commits on leaving, unless it raised.
#[pyclass(module = "zoolet", frozen)]
pub struct Transaction {
    session: Py<Session>,
    /// `None` once committed.
    parts: Mutex<Option<Vec<Op>>>,
}

impl Transaction {
    pub fn new(session: Py<Session>) -> Self {
        Self { session, parts: Mutex::new(Some(Vec::new())) }
    }

    fn parts(&self) -> MutexGuard<'_, Option<Vec<Op>>> {
        self.parts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, part: Op) -> PyResult<()> {
        self.parts().as_mut().map(|parts| parts.push(part)).ok_or_else(already_committed)
    }
}

fn already_committed() -> PyErr {
    PyValueError::new_err("commit() has been called on this transaction already")
}

#[pymethods]
impl Transaction {
    /// Adds a part that does as Session.create. Its result is the new path.
    #[pyo3(
        signature = (
            path, value = Bytes::default(), acl = None,
            *, ephemeral = false, sequence = false, container = false, ttl = None
        ),
        text_signature = "($self, path, value=b'', acl=None, *, ephemeral=False, sequence=False, container=False, ttl=None)"
    )]
    #[expect(clippy::too_many_arguments, reason = "most are keywords in Python")]
    fn create(
        &self,
        path: &str,
        value: Bytes,
        acl: Option<Vec<AclEntry>>,
        ephemeral: bool,
        sequence: bool,
        container: bool,
        ttl: Option<f64>,
    ) -> PyResult<()> {
        let mode = convert::create_mode(ephemeral, sequence, container, ttl)?;
        self.add(Op::create_with(path, value.0, mode, &convert::acl(acl)))
    }

    /// Adds a part that does as Session.set. Its result is the new Stat.
    #[pyo3(signature = (path, value, version = -1), text_signature = "($self, path, value, version=-1)")]
    fn set_data(&self, path: &str, value: Bytes, version: i32) -> PyResult<()> {
        self.add(Op::set_if(path, value.0, version))
    }

    /// Adds a part that does as Session.delete. Its result is True.
    #[pyo3(signature = (path, version = -1), text_signature = "($self, path, version=-1)")]
    fn delete(&self, path: &str, version: i32) -> PyResult<()> {
        self.add(Op::delete_if(path, version))
    }

    /// Adds a part that fails unless the znode exists and is at this version. Its result is True.
    fn check(&self, path: &str, version: i32) -> PyResult<()> {
        self.add(Op::check(path, version))
    }

    /// Does all the parts and returns their results, or does none and raises the first one's error.
    fn commit(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let session = self.session.get().inner()?;
        let parts = self.parts().take().ok_or_else(already_committed)?;
        let results = wait::result(py, session.multi(parts))?;
        let translate = |result| match result {
            OpResult::Created { path, .. } => path.into_py_any(py),
            OpResult::Set(stat) => Stat(stat).into_py_any(py),
            OpResult::Deleted | OpResult::Checked => true.into_py_any(py),
        };
        results.into_iter().map(translate).collect()
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(&self, py: Python<'_>, exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let is_due = exception.iter().all(|part| part.is_none()) && self.parts().is_some();
        if is_due { self.commit(py).map(drop) } else { Ok(()) }
    }

    fn __repr__(&self) -> String {
        match &*self.parts() {
            Some(parts) => format!("<Transaction parts={}>", parts.len()),
            None => "<Transaction sent>".into(),
        }
    }
}
