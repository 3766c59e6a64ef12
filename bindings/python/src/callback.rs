//! Running Python's callbacks, on a thread or in a loop that Python owns.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use zoolet::Dispatcher;

use crate::event_loop::{self, Portal};
use crate::package::{Import, invoke};
use crate::style::{Answer, Style};

static CHECK: Import = Import::new("zoolet._host", "check_blocking_callback");
static REPORT: Import = Import::new("zoolet._host", "report");
static FOR_LOOP: Import = Import::new("zoolet._calls", "for_loop");

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether the caller is a callback.
pub fn is_running_here() -> bool {
    IS_RUNNING.get()
}

/// The GIL is kept for a whole batch, since winning it back from a busy thread takes 5 ms. That
/// cannot deadlock: whoever waits for a callback has released it.
pub fn run_pending(dispatcher: &Dispatcher) {
    let before = IS_RUNNING.replace(true);
    dispatcher.run_pending();
    IS_RUNNING.set(before);
}

/// A Python callable that is to hear of events.
pub struct Recipient {
    callable: Py<PyAny>,
    /// The loop that runs it, under asyncio.
    portal: Option<Arc<Portal>>,
    is_silenced: Arc<AtomicBool>,
}

/// Silences a callback when dropped, since the call that set it was interrupted or cancelled and
/// nobody will have the means to cancel it.
pub struct Provisional(Option<Arc<AtomicBool>>);

impl Provisional {
    pub fn confirm(mut self) {
        self.0 = None;
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        self.0.iter().for_each(|is_silenced| is_silenced.store(true, Relaxed));
    }
}

impl Recipient {
    pub fn new(py: Python<'_>, style: Style, callable: Py<PyAny>) -> PyResult<Self> {
        let (portal, callable) = match style {
            Style::Blocking => CHECK.call(py, (&callable,)).map(|_| (None, callable))?,
            Style::Asyncio => {
                (Some(Portal::of_running_loop(py)?), FOR_LOOP.call(py, (callable,))?.unbind())
            }
        };
        Ok(Self { callable, portal, is_silenced: Arc::default() })
    }

    /// The loop's, under asyncio.
    pub fn dispatcher(&self) -> PyResult<Option<&Dispatcher>> {
        self.portal.as_ref().map(|portal| portal.dispatcher()).transpose()
    }

    pub fn provisional(&self) -> Provisional {
        Provisional(Some(self.is_silenced.clone()))
    }

    pub fn hearing<E>(self, convert: fn(Python<'_>, E) -> Answer) -> impl Fn(E) + Send + use<E> {
        move |event| {
            let has_loop = self.portal.as_ref().is_none_or(|portal| portal.is_open());
            if has_loop && !self.is_silenced.load(Relaxed) {
                Python::try_attach(|py| {
                    if let Err(error) = convert(py, event).and_then(|event| self.tell(py, event)) {
                        error.write_unraisable(py, Some(self.callable.bind(py)));
                    }
                });
            }
        }
    }

    fn tell(&self, py: Python<'_>, event: Py<PyAny>) -> PyResult<()> {
        let (event, in_loop) = (event.into_bound(py), self.portal.is_some());
        let error = match invoke(self.callable.bind(py), (&event,)).err() {
            Some(error) if in_loop => event_loop::pass_on_interruption(py, error),
            error => error,
        };
        error.map_or(Ok(()), |error| REPORT.call(py, (error.into_value(py), event)).map(drop))
    }
}
