//! What `zoolet.Server`, which is written in Python, is made of.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::arguments::{
    Callback, Id, Joining, Leaving, Listen, Members, NewAcl, OtherSession, Secret, Timeout, Wait,
    wrong_type,
};
use crate::callback::Recipient;
use crate::fork::ProcessLocal;
use crate::host::Keeper;
use crate::listener::Listener;
use crate::package::OrRaise;
use crate::status::{ServerEvent, Status};
use crate::style::{Answer, Style};
use crate::view::View;
use crate::wait;

/// Held while a server's dispatcher is changed for one listener, and by whatever reads it.
static DISPATCHER_IN_USE: Mutex<()> = Mutex::new(());

#[pyclass(module = "zoolet._native", frozen)]
pub struct Config(pub zoolet::Config);

pub fn file_path(value: &Bound<'_, PyAny>, name: &str) -> PyResult<PathBuf> {
    value.extract().map_err(|_| wrong_type(value, name, "str or os.PathLike"))
}

#[pymethods]
impl Config {
    #[new]
    fn new(
        directory: &Bound<'_, PyAny>,
        id: Option<Id>,
        members: Option<Members>,
        secret: Option<Secret>,
    ) -> PyResult<Self> {
        let config = zoolet::Config::new(file_path(directory, "directory")?);
        let config = id.into_iter().fold(config, |config, id| config.id(id.0));
        let config = secret.into_iter().fold(config, |config, secret| config.secret(secret.0));
        let members = members.into_iter().flat_map(|members| members.0);
        Ok(Self(members.fold(config, |config, (id, address)| config.member(id, address))))
    }

    #[staticmethod]
    fn in_memory() -> Self {
        Self(zoolet::Config::in_memory())
    }

    #[staticmethod]
    fn from_file(py: Python<'_>, file: &Bound<'_, PyAny>) -> PyResult<Self> {
        let file = file_path(file, "file")?;
        py.detach(|| zoolet::Config::from_file(file)).map(Self).or_raise(py)
    }

    fn amended(&self, listen: Option<Listen>, settings: Vec<(String, String)>) -> Self {
        let config = listen.into_iter().fold(self.0.clone(), |config, at| config.listen(at.0));
        Self(settings.iter().fold(config, |config, (key, value)| config.with(key, value)))
    }
}

#[pyclass(module = "zoolet._native", frozen)]
pub struct Server {
    inner: ProcessLocal<(Arc<zoolet::Server>, Keeper)>,
    style: Style,
    /// False in an ensemble, whose servers share one.
    owns_host: bool,
    /// Kept here, since they are how a forked child reaches its parent's server.
    #[pyo3(get)]
    client_address: Option<String>,
    #[pyo3(get)]
    secure_client_address: Option<String>,
    #[pyo3(get)]
    http_address: Option<String>,
}

impl Server {
    pub fn of_ensemble(server: Arc<zoolet::Server>, keeper: Keeper) -> Self {
        server.use_dispatcher(&keeper.services.dispatcher);
        Self {
            client_address: server.client_address().map(|address| address.to_string()),
            secure_client_address: server
                .secure_client_address()
                .map(|address| address.to_string()),
            http_address: server.http_address().map(|address| address.to_string()),
            inner: ProcessLocal::new((server, keeper)),
            style: Style::Blocking,
            owns_host: false,
        }
    }

    fn server(&self) -> PyResult<&Arc<zoolet::Server>> {
        Ok(&self.inner.get()?.0)
    }
}

#[pymethods]
impl Server {
    #[new]
    fn new(py: Python<'_>, keeper: Keeper, is_async: bool, config: &Config) -> PyResult<Self> {
        let (config, services) = (config.0.clone(), keeper.services.clone());
        let start = move || services.logger.scope(|| zoolet::Server::start(&config));
        let server = Arc::new(wait::result_aside(py, start)?);
        crate::fork::note_server(py, &server);
        let guest = server.clone();
        keeper.services.when_closing(move || guest.close());
        Ok(Self {
            style: Style::of(is_async),
            owns_host: true,
            ..Self::of_ensemble(server, keeper)
        })
    }

    #[staticmethod]
    fn recover(py: Python<'_>, keeper: Keeper, config: &Config) -> PyResult<u64> {
        let (config, services) = (config.0.clone(), keeper.services.clone());
        let recover = move || services.logger.scope(|| zoolet::Server::recover(&config));
        Ok(wait::result_aside(py, recover)?.0)
    }

    #[staticmethod]
    fn restore(
        py: Python<'_>,
        keeper: Keeper,
        config: &Config,
        source: &Bound<'_, PyAny>,
        to: Option<u64>,
    ) -> PyResult<u64> {
        let (config, services) = (config.0.clone(), keeper.services.clone());
        let (source, to) = (file_path(source, "source")?, to.map(zoolet::Zxid));
        let restore =
            move || services.logger.scope(|| zoolet::Server::restore(&config, source, to));
        Ok(wait::result_aside(py, restore)?.0)
    }

    fn session(
        &self,
        py: Python<'_>,
        timeout: Timeout,
        wait: Wait,
        default_acl: Option<NewAcl>,
    ) -> Answer {
        let ((server, keeper), style) = (self.inner.get()?.clone(), self.style);
        let start = || {
            let _steady = DISPATCHER_IN_USE.lock();
            server.open_session(timeout.0, wait.0)
        };
        style.open(py, start, move |py, zk| View::local(zk, keeper, style).opened(py, default_acl))
    }

    fn status(&self) -> PyResult<Status> {
        Ok(Status(self.server()?.status()))
    }

    fn add_listener(&self, py: Python<'_>, callback: Callback) -> PyResult<Listener> {
        let (server, keeper) = self.inner.get()?;
        let (recipient, own) =
            (Recipient::new(py, self.style, callback.0)?, &keeper.services.dispatcher);
        let dispatcher = recipient.dispatcher()?.unwrap_or(own).clone();
        // Shared, so that a failure does not drop the callable while the lock is held.
        let hear = Arc::new(recipient.hearing(|py, event| ServerEvent::of(event).into_py_any(py)));
        let (hearer, steady) = (hear.clone(), DISPATCHER_IN_USE.lock());
        server.use_dispatcher(&dispatcher);
        let added = server.on_event(move |event| hearer(event));
        server.use_dispatcher(own);
        drop(steady);
        Ok(Listener::new(added.or_raise(py)?, self.style, None))
    }

    fn reconfigure(&self, py: Python<'_>, joining: Joining, leaving: Leaving) -> Answer {
        let server = self.server()?.clone();
        self.style.aside(py, move || server.reconfigure(&joining.borrowed(), &leaving.0))
    }

    fn expire_session(&self, py: Python<'_>, session_id: OtherSession) -> Answer {
        let server = self.server()?.clone();
        self.style.aside(py, move || server.expire_session(session_id.0))
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.server()?.warnings().to_vec())
    }

    fn close(&self, py: Python<'_>) -> Answer {
        let Some((server, keeper)) = self.inner.here() else {
            return self.style.ready(py, Ok(py.None()));
        };
        let (server, services) = (server.clone(), self.owns_host.then(|| keeper.services.clone()));
        self.style.aside(py, move || {
            server.close();
            services.inspect(|services| services.close());
            Ok(())
        })
    }
}
