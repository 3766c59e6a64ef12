//! What a server, an ensemble or a remote session needs from the interpreter: a thread for its
//! callbacks, a log, and closing at exit.

use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use zoolet::{Client, Dispatcher, LogLevel, LogRecord, Logger};

use crate::arguments::{AuthData, Hosts, NewAcl, Timeout, Wait};
use crate::fork::ProcessLocal;
use crate::package::{Import, OrRaise};
use crate::style::{Answer, Style};
use crate::view::View;
use crate::{callback, wait};

/// With the numbers that `logging` gives them.
const LEVELS: [(LogLevel, u8); 4] =
    [(LogLevel::Debug, 10), (LogLevel::Info, 20), (LogLevel::Warning, 30), (LogLevel::Error, 40)];

pub struct Services {
    pub dispatcher: Dispatcher,
    pub logger: Logger,
    close_guest: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl Services {
    pub fn when_closing(&self, close_guest: impl Fn() + Send + Sync + 'static) {
        self.close_guest.get_or_init(|| Box::new(close_guest));
    }

    pub fn close(&self) {
        self.close_guest.get().inspect(|close| close());
        // So that the last lines of the log are handled by Python's thread, and not by this one.
        self.dispatcher.flush();
        self.dispatcher.close();
    }
}

/// Its owner must run `dispatch` on a thread, and `close` it.
#[pyclass(module = "zoolet._native", frozen)]
pub struct Host(ProcessLocal<Arc<Services>>);

fn log(record: LogRecord) {
    static LOG: Import = Import::new("zoolet._host", "log");
    let level = LEVELS.iter().find(|(level, _)| *level == record.level).map(|(_, number)| number);
    Python::try_attach(|py| {
        if let Err(error) = LOG.call(py, (level, record.message)) {
            error.write_unraisable(py, None);
        }
    });
}

#[pymethods]
impl Host {
    #[new]
    fn new(py: Python<'_>, debug: bool) -> PyResult<Self> {
        let least = if debug { LogLevel::Debug } else { LogLevel::Info };
        let dispatcher = Dispatcher::manual();
        let logger = Logger::new(&dispatcher, least, log).or_raise(py)?;
        let services = Services { dispatcher, logger, close_guest: OnceLock::new() };
        Ok(Self(ProcessLocal::new(Arc::new(services))))
    }

    fn dispatch(&self, py: Python<'_>) {
        while let Some(services) = self.0.here()
            && py.detach(|| services.dispatcher.wait())
        {
            callback::run_pending(&services.dispatcher);
        }
    }

    fn close(&self, py: Python<'_>, patience: Wait) -> PyResult<()> {
        let Some(services) = self.0.here().cloned() else { return Ok(()) };
        wait::aside(py, patience.0, move || services.close()).map(drop)
    }
}

/// A `zoolet._host.Keeper`, which closes its host once nothing refers to it.
#[derive(Clone)]
pub struct Keeper {
    pub services: Arc<Services>,
    _object: Arc<Py<PyAny>>,
}

impl FromPyObject<'_, '_> for Keeper {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let services = object.getattr("host")?.cast::<Host>()?.get().0.get()?.clone();
        Ok(Self { services, _object: Arc::new(object.to_owned().unbind()) })
    }
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are keywords of zoolet.connect")]
pub fn connect(
    py: Python<'_>,
    keeper: Keeper,
    is_async: bool,
    hosts: Hosts,
    timeout: Timeout,
    wait: Wait,
    auth_data: AuthData,
    default_acl: Option<NewAcl>,
    settings: Vec<(String, String)>,
) -> Answer {
    let client = Client::new(&hosts.0).session_timeout(timeout.0).patience(wait.0);
    let client = settings.iter().fold(client, |client, (key, value)| client.with(key, value));
    let client = auth_data.0.into_iter().fold(client, |client, (s, c)| client.auth(&s, c));
    let (style, services) = (Style::of(is_async), keeper.services.clone());
    let start = || services.logger.scope(|| client.connect());
    style.open(py, start, move |py, session: zoolet::Session| {
        let session = session.with_dispatcher(&keeper.services.dispatcher);
        let guest = session.clone();
        keeper.services.when_closing(move || guest.close());
        View::remote(session, keeper, style).opened(py, default_acl)
    })
}
