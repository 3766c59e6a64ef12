//! Iterators: over a feed's events, an election's leaders or a group's members.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use pyo3::exceptions::{PyStopAsyncIteration, PyStopIteration};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use zoolet::{Call, ErrorCode, recipes};

use crate::arguments::Timeout;
use crate::event_loop::{self, Awaitable};
use crate::fork::ProcessLocal;
use crate::package::{OrRaise, quoted};
use crate::recipes::{leader, members};
use crate::session::event;
use crate::style::{Answer, Style, twins, within};
use crate::view::View;

pub enum Source {
    Feed(zoolet::Subscription),
    Leaders(recipes::Election),
    Members(recipes::Group),
}

/// What Subscription and Changes have in common.
#[pyclass(module = "zoolet._native", frozen, subclass)]
pub struct BaseStream {
    source: ProcessLocal<Source>,
    /// The znode that is followed.
    #[pyo3(get)]
    path: String,
    view: View,
    /// Items whose readers were cancelled just as they came.
    returned: Mutex<VecDeque<Py<PyAny>>>,
    /// Wraps round, and then an asyncio reader lets other tasks run, however much there is to read.
    turns: AtomicU8,
}

twins! {
    /// A change feed to iterate over, from subscribe(). It ends when it is cancelled or dropped, or
    /// its session is closed; if the session expires, it gives an ENDED event and then raises.
    BaseStream::wrap_subscription => Subscription, AsyncSubscription
}

twins! {
    /// An iterator that gives the present state, and then waits for each different one. States that
    /// come and go between two reads are skipped. It ends when its session is closed.
    BaseStream::wrap_changes => Changes, AsyncChanges, generic
}

impl BaseStream {
    pub fn new(source: Source, path: &str, view: View) -> Self {
        let (source, path) = (ProcessLocal::new(source), path.to_owned());
        Self { source, path, view, returned: Mutex::default(), turns: AtomicU8::new(0) }
    }

    /// With `stop`, that is raised in place of the error that says it was closed.
    fn next(this: &Bound<'_, Self>, timeout: Option<Timeout>, stop: Option<Stop>) -> Answer {
        let returned = this.get().returned.lock().pop_front();
        if let Some(item) = returned {
            return Self::give(this, Ok(item));
        }
        match this.get().source.get()? {
            Source::Feed(feed) => Self::take(this, feed.receive(), timeout, stop, event),
            Source::Leaders(of) => Self::take(this, of.changed(), timeout, stop, leader),
            Source::Members(of) => Self::take(this, of.changed(), timeout, stop, members),
        }
    }

    fn give(this: &Bound<'_, Self>, answer: Answer) -> Answer {
        match this.get().view.style {
            Style::Blocking => answer,
            Style::Asyncio => event_loop::ready(this.py(), Self::receipt(this), answer),
        }
    }

    fn receipt(this: &Bound<'_, Self>) -> Awaitable {
        Awaitable::Receipt(this.clone().into_any().unbind())
    }

    fn take<T: Send + 'static>(
        this: &Bound<'_, Self>,
        mut call: Call<T>,
        timeout: Option<Timeout>,
        stop: Option<Stop>,
        convert: fn(Python<'_>, T) -> Answer,
    ) -> Answer {
        let (py, style) = (this.py(), this.get().view.style);
        let convert = move |py: Python<'_>, result: zoolet::Result<T>| match (result, stop) {
            (Err(error), Some(stop)) if error.code() == ErrorCode::Closed => Err(stop()),
            (result, _) => convert(py, result.or_raise(py)?),
        };
        // An item that is there already needs neither the GIL released nor a turn of the loop.
        if this.get().turns.fetch_add(1, Relaxed) == u8::MAX {
            py.check_signals()?;
        } else if let Poll::Ready(result) =
            Pin::new(&mut call).poll(&mut Context::from_waker(Waker::noop()))
        {
            return Self::give(this, convert(py, result));
        }
        let item = style.settle(py, Self::receipt(this), || within(timeout, call), convert)?;
        // Ctrl-C during the last of the wait would else be raised in place of the item.
        if let Err(interruption) = style.heed_signals(py) {
            this.get()._take_back(item);
            return Err(interruption);
        }
        Ok(item)
    }

    fn cancel(&self) {
        if let Some(Source::Feed(feed)) = self.source.here() {
            feed.cancel();
            let returned = std::mem::take(&mut *self.returned.lock());
            drop(returned);
        }
    }
}

type Stop = fn() -> PyErr;

const STOP: Option<Stop> = Some(|| PyStopIteration::new_err(()));
const STOP_ASYNC: Option<Stop> = Some(|| PyStopAsyncIteration::new_err(()));

#[pymethods]
impl BaseStream {
    /// Returns the next item, or raises OperationTimeoutError after timeout seconds, or
    /// ConnectionClosedError once there can be no more. A timeout or a cancellation loses none.
    #[pyo3(signature = (timeout = None))]
    fn receive(this: &Bound<'_, Self>, timeout: Option<Timeout>) -> Answer {
        Self::next(this, timeout, None)
    }

    fn _take_back(&self, item: Py<PyAny>) {
        self.returned.lock().push_back(item);
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        Ok(format!("<{} {}>", this.get_type().name()?, quoted(this.py(), &this.get().path)?))
    }
}

#[pymethods]
impl Subscription {
    /// Ends it, for readers on other threads too.
    fn cancel(this: &Bound<'_, Self>) {
        this.as_super().get().cancel();
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(this: &Bound<'_, Self>) -> Answer {
        BaseStream::next(this.as_super(), None, STOP)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(this: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) {
        Self::cancel(this);
    }
}

#[pymethods]
impl AsyncSubscription {
    /// Ends it, for readers in other tasks too.
    fn cancel(this: &Bound<'_, Self>) {
        this.as_super().get().cancel();
    }

    fn __aiter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __anext__(this: &Bound<'_, Self>) -> Answer {
        BaseStream::next(this.as_super(), None, STOP_ASYNC)
    }

    fn __aenter__(this: Py<Self>, py: Python<'_>) -> Answer {
        Style::Asyncio.ready(py, Ok(this.into_any()))
    }

    #[pyo3(signature = (*_exception))]
    fn __aexit__(this: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) -> Answer {
        Self::cancel(this);
        Style::Asyncio.ready(this.py(), Ok(this.py().None()))
    }
}

#[pymethods]
impl Changes {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(this: &Bound<'_, Self>) -> Answer {
        BaseStream::next(this.as_super(), None, STOP)
    }
}

#[pymethods]
impl AsyncChanges {
    fn __aiter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __anext__(this: &Bound<'_, Self>) -> Answer {
        BaseStream::next(this.as_super(), None, STOP_ASYNC)
    }
}
