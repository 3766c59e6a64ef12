//! What `zoolet.Server`, which is written in Python, is made of.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use zoolet::Dispatcher;

use crate::convert::{TextOrBytes, exception, seconds};
use crate::fork::ProcessLocal;
use crate::session::Session;
use crate::status::Status;
use crate::{callback, wait};

#[pyclass(module = "zoolet._native", frozen)]
pub struct Config(zoolet::Config);

#[pymethods]
impl Config {
    #[new]
    fn new(directory: PathBuf) -> Self {
        Self(zoolet::Config::new(directory))
    }

    #[staticmethod]
    fn in_memory() -> Self {
        Self(zoolet::Config::in_memory())
    }

    #[staticmethod]
    fn from_file(py: Python<'_>, file: PathBuf) -> PyResult<Self> {
        let read = py.detach(|| zoolet::Config::from_file(file));
        read.map(Self).map_err(|error| exception(py, &error))
    }

    fn with_setting(&self, key: &str, value: &str) -> Self {
        Self(self.0.clone().with(key, value))
    }

    fn with_secret(&self, secret: TextOrBytes) -> Self {
        Self(self.0.clone().secret(secret.0))
    }

    fn with_listen(&self, address: &str) -> Self {
        Self(self.0.clone().listen(address))
    }
}

/// Its owner must run `dispatch` on a thread, and `close` it before dropping it.
#[pyclass(module = "zoolet._native", frozen)]
pub struct Server {
    server: ProcessLocal<Arc<zoolet::Server>>,
    dispatcher: ProcessLocal<Dispatcher>,
}

#[pymethods]
impl Server {
    #[new]
    fn new(py: Python<'_>, config: &Config) -> PyResult<Self> {
        let config = config.0.clone();
        let start = move || {
            let server = zoolet::Server::start(&config)?;
            let dispatcher = Dispatcher::manual();
            server.use_dispatcher(&dispatcher);
            let server = ProcessLocal::new(Arc::new(server));
            Ok(Self { server, dispatcher: ProcessLocal::new(dispatcher) })
        };
        wait::result_aside(py, start)
    }

    #[staticmethod]
    fn recover(py: Python<'_>, config: &Config) -> PyResult<u64> {
        let config = config.0.clone();
        Ok(wait::result_aside(py, move || zoolet::Server::recover(&config))?.0)
    }

    fn dispatch(&self, py: Python<'_>) {
        callback::dispatch(py, &self.dispatcher);
    }

    fn session(
        &self,
        py: Python<'_>,
        owner: Py<PyAny>,
        timeout: f64,
        wait: f64,
    ) -> PyResult<Session> {
        let (server, wait) = (self.server.get()?, seconds(wait, "wait")?);
        let opening = server.open_session(seconds(timeout, "timeout")?, wait);
        Ok(Session::new(wait::result(py, opening)?, owner))
    }

    fn status(&self) -> PyResult<Status> {
        Ok(Status(self.server.get()?.status()))
    }

    fn on_event(&self, py: Python<'_>, callback: Bound<'_, PyAny>) -> PyResult<()> {
        let added = self.server.get()?.on_event(callback::for_server(callback)?);
        added.map(drop).map_err(|error| exception(py, &error))
    }

    fn reconfigure(
        &self,
        py: Python<'_>,
        joining: Vec<(u64, String)>,
        leaving: Vec<u64>,
    ) -> PyResult<()> {
        let server = self.server.get()?.clone();
        wait::result_aside(py, move || {
            let joining: Vec<_> = joining.iter().map(|(id, spec)| (*id, spec.as_str())).collect();
            server.reconfigure(&joining, &leaving)
        })
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.server.get()?.warnings().to_vec())
    }

    fn client_address(&self) -> PyResult<Option<String>> {
        Ok(self.server.get()?.client_address().map(|address| address.to_string()))
    }

    fn close(&self, py: Python<'_>, patience: f64) -> PyResult<()> {
        let Some(server) = self.server.here().cloned() else { return Ok(()) };
        wait::aside(py, seconds(patience, "patience")?, move || {
            server.close();
            server.dispatcher().close();
        })
        .map(drop)
    }
}
