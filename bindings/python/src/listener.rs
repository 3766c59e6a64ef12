//! `zoolet.Listener` and `zoolet.Watch`.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::fork::ProcessLocal;
use crate::package::quoted;
use crate::style::{Answer, Style};
use crate::view::View;

/// The means to end a callback. Leaving a with block does so; dropping this does not.
#[pyclass(module = "zoolet", frozen, subclass)]
pub struct Listener {
    cancel: ProcessLocal<Arc<dyn Fn() + Send + Sync>>,
    style: Style,
    /// Keeps the session open.
    _view: Option<View>,
}

impl Listener {
    pub fn new(listener: zoolet::Listener, style: Style, view: Option<View>) -> Self {
        Self { cancel: ProcessLocal::new(Arc::new(move || listener.cancel())), style, _view: view }
    }
}

#[pymethods]
impl Listener {
    /// Ends it. Afterwards its callback is not running, unless that is the caller.
    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        let Some(cancel) = self.cancel.here().cloned() else { return Ok(()) };
        self.style.end_callback(py, move || cancel())
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.cancel(py)
    }

    fn __aenter__(this: Py<Self>, py: Python<'_>) -> Answer {
        Style::Asyncio.ready(py, Ok(this.into_any()))
    }

    #[pyo3(signature = (*_exception))]
    fn __aexit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> Answer {
        Style::Asyncio.ready(py, self.cancel(py).map(|()| py.None()))
    }

    fn __repr__(&self) -> &'static str {
        "<Listener>"
    }
}

/// The means to cancel a watch. Leaving a with block does so; dropping this does not.
#[pyclass(module = "zoolet", frozen, extends = Listener)]
pub struct Watch {
    /// The znode that is watched.
    #[pyo3(get)]
    path: String,
}

impl Watch {
    pub fn wrap(py: Python<'_>, watch: zoolet::Watch, view: View) -> Answer {
        let path = watch.path().to_owned();
        let cancel: Arc<dyn Fn() + Send + Sync> = Arc::new(move || watch.cancel());
        let base =
            Listener { cancel: ProcessLocal::new(cancel), style: view.style, _view: Some(view) };
        Ok(Py::new(py, PyClassInitializer::from(base).add_subclass(Self { path }))?.into_any())
    }
}

#[pymethods]
impl Watch {
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Watch {}>", quoted(py, &self.path)?))
    }
}
