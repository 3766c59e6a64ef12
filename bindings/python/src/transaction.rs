//! `zoolet.Transaction`.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use zoolet::{Op, OpResult};

use crate::arguments::{self, Container, Ephemeral, NewAcl, Path, Sequence, Ttl, Value, Version};
use crate::held::BaseHeld;
use crate::records::Stat;
use crate::style::{Answer, context_managers, twins};
use crate::view::View;

/// The methods of Transaction and AsyncTransaction.
#[pyclass(module = "zoolet._native", frozen, subclass)]
pub struct BaseTransaction {
    view: View,
    /// `None` once committed.
    parts: Mutex<Option<Vec<Op>>>,
    results: Arc<OnceLock<Vec<OpResult>>>,
}

twins! {
    /// Writes that happen together or not at all, from a session's transaction().
    ///
    /// Nothing is sent until commit(). A with block commits on leaving, unless it raised.
    BaseTransaction::wrap => Transaction, AsyncTransaction
}

context_managers!(Transaction, AsyncTransaction, enter, exit);

impl BaseTransaction {
    pub fn new(view: View) -> Self {
        Self { view, parts: Mutex::new(Some(Vec::new())), results: Arc::default() }
    }

    fn add(&self, part: Op) -> PyResult<()> {
        self.parts.lock().as_mut().map(|parts| parts.push(part)).ok_or_else(already_committed)
    }

    fn send(&self, py: Python<'_>, convert: fn(Python<'_>, &[OpResult]) -> Answer) -> Answer {
        let parts = self.parts.lock().take().ok_or_else(already_committed)?;
        let kept = self.results.clone();
        self.view.call(
            py,
            |zk| zk.multi(parts),
            move |py, all| convert(py, kept.get_or_init(|| all)),
        )
    }

    fn enter(&self, this: &Bound<'_, PyAny>) -> Answer {
        self.view.style.ready(this.py(), Ok(this.clone().unbind()))
    }

    fn exit(&self, py: Python<'_>, raised: bool) -> Answer {
        if raised || self.parts.lock().is_none() {
            return self.view.style.ready(py, Ok(py.None()));
        }
        self.send(py, |py, _| Ok(py.None()))
    }
}

fn already_committed() -> PyErr {
    PyValueError::new_err("commit() has been called on this transaction already")
}

fn results(py: Python<'_>, results: &[OpResult]) -> Answer {
    let translate = |result: &OpResult| match result {
        OpResult::Created { path, .. } => path.into_py_any(py),
        OpResult::Set(stat) => Stat(*stat).into_py_any(py),
        OpResult::Deleted | OpResult::Checked => true.into_py_any(py),
    };
    results.iter().map(translate).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
}

#[pymethods]
impl BaseTransaction {
    /// Adds a part that does as the session's create. Its result is the new path.
    #[pyo3(
        signature = (
            path, value = Value(Vec::new()), acl = None, ephemeral = Ephemeral(false),
            sequence = Sequence(false), *,
            container = Container(false), ttl = None
        ),
        text_signature = "($self, path, value=b'', acl=None, ephemeral=False, sequence=False, *, container=False, ttl=None)"
    )]
    #[expect(clippy::too_many_arguments, reason = "most are keywords in Python")]
    fn create(
        &self,
        path: Path<'_>,
        value: Value,
        acl: Option<NewAcl>,
        ephemeral: Ephemeral,
        sequence: Sequence,
        container: Container,
        ttl: Option<Ttl>,
    ) -> PyResult<()> {
        let mode = arguments::create_mode(ephemeral, sequence, container, ttl)?;
        self.add(match acl {
            Some(NewAcl(acl)) => Op::create_with(path.0, value.0, mode, &acl),
            None => Op::create_as(path.0, value.0, mode),
        })
    }

    /// Adds a part that does as the session's set. Its result is the new Stat.
    #[pyo3(signature = (path, value, version = Version(-1)), text_signature = "($self, path, value, version=-1)")]
    fn set_data(&self, path: Path<'_>, value: Value, version: Version) -> PyResult<()> {
        self.add(Op::set_if(path.0, value.0, version.0))
    }

    /// Adds a part that does as the session's delete. Its result is True.
    #[pyo3(signature = (path, version = Version(-1)), text_signature = "($self, path, version=-1)")]
    fn delete(&self, path: Path<'_>, version: Version) -> PyResult<()> {
        self.add(Op::delete_if(path.0, version.0))
    }

    /// Adds a part that fails unless the znode exists and is at this version. Its result is True.
    fn check(&self, path: Path<'_>, version: Version) -> PyResult<()> {
        self.add(Op::check(path.0, version.0))
    }

    /// Adds a part that fails with NoNodeError unless held is still held. Its result is True.
    fn check_held(&self, held: &Bound<'_, PyAny>) -> PyResult<()> {
        let held =
            held.cast::<BaseHeld>().map_err(|_| arguments::wrong_type(held, "held", "a Held"));
        self.add(held?.get().held.get()?.check())
    }

    /// Does all the parts and returns their results, or does none and raises the first one's error,
    /// whose failed_part says which that was.
    fn commit(&self, py: Python<'_>) -> Answer {
        self.send(py, results)
    }

    /// What commit() returned, or None until it has succeeded.
    #[getter(results)]
    fn kept_results(&self, py: Python<'_>) -> Answer {
        self.results.get().map_or_else(|| Ok(py.None()), |kept| results(py, kept))
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let count = this.get().parts.lock().as_ref().map(Vec::len);
        let state = count.map_or("sent".into(), |count| format!("parts={count}"));
        Ok(format!("<{} {state}>", this.get_type().name()?))
    }
}
