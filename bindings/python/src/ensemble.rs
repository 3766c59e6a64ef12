//! What `zoolet.testing.Ensemble`, which is written in Python, is made of.

use std::sync::Arc;

use pyo3::prelude::*;
use zoolet::testing;

use crate::arguments::{Apart, Id, OtherSession, Size};
use crate::fork::ProcessLocal;
use crate::host::Keeper;
use crate::package::OrRaise;
use crate::server::Server;
use crate::wait;

#[pyclass(module = "zoolet._native", frozen)]
pub struct Ensemble(ProcessLocal<(Arc<testing::Ensemble>, Keeper)>);

impl Ensemble {
    fn act<T: Send + 'static>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&testing::Ensemble) -> zoolet::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (ensemble, keeper) = self.0.get()?;
        let (ensemble, services) = (ensemble.clone(), keeper.services.clone());
        wait::result_aside(py, move || services.logger.scope(|| action(&ensemble)))
    }
}

#[pymethods]
impl Ensemble {
    #[new]
    fn new(
        py: Python<'_>,
        keeper: Keeper,
        size: Size,
        settings: Vec<(String, String)>,
    ) -> PyResult<Self> {
        let (size, services) = (size.0.try_into()?, keeper.services.clone());
        let ensemble = Arc::new(wait::result_aside(py, move || {
            let settings: Vec<_> = settings.iter().map(|(key, value)| (&**key, &**value)).collect();
            services.logger.scope(|| testing::Ensemble::start_with(size, &settings))
        })?);
        let guest = ensemble.clone();
        keeper.services.when_closing(move || guest.close());
        Ok(Self(ProcessLocal::new((ensemble, keeper))))
    }

    fn address(&self, py: Python<'_>, id: Id) -> PyResult<String> {
        Ok(self.0.get()?.0.address(id.0).or_raise(py)?.to_string())
    }

    fn hosts(&self) -> PyResult<String> {
        Ok(self.0.get()?.0.hosts())
    }

    fn server(&self, py: Python<'_>, id: Id) -> PyResult<Server> {
        let (ensemble, keeper) = self.0.get()?;
        let server = py.detach(|| ensemble.server(id.0)).or_raise(py)?;
        Ok(Server::of_ensemble(server, keeper.clone()))
    }

    fn leader(&self, py: Python<'_>) -> PyResult<u64> {
        self.act(py, testing::Ensemble::leader)
    }

    fn stop(&self, py: Python<'_>, id: Id) -> PyResult<()> {
        self.act(py, move |ensemble| ensemble.stop(id.0))
    }

    fn restart(&self, py: Python<'_>, id: Id) -> PyResult<()> {
        self.act(py, move |ensemble| ensemble.restart(id.0))
    }

    fn partition(&self, py: Python<'_>, apart: Apart) -> PyResult<()> {
        self.act(py, move |ensemble| ensemble.partition(&apart.0))
    }

    fn expire_session(&self, py: Python<'_>, session_id: OtherSession) -> PyResult<()> {
        self.act(py, move |ensemble| ensemble.expire_session(session_id.0))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let Some((_, keeper)) = self.0.here() else { return Ok(()) };
        let services = keeper.services.clone();
        wait::aside(py, std::time::Duration::MAX, move || services.close()).map(drop)
    }
}
