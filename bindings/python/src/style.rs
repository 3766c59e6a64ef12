//! The one place where blocking and asyncio part ways.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use zoolet::Call;

use crate::arguments::Timeout;
use crate::event_loop::{self, Awaitable};
use crate::package::OrRaise;
use crate::wait;

/// What an operation returns: its result, or under asyncio an awaitable of that.
pub type Answer = PyResult<Py<PyAny>>;

/// Makes a Python object of a result.
pub trait Convert<T>: FnOnce(Python<'_>, T) -> Answer + Send + 'static {}

impl<T, F: FnOnce(Python<'_>, T) -> Answer + Send + 'static> Convert<T> for F {}

pub fn as_it_is<T: for<'py> IntoPyObject<'py>>(py: Python<'_>, value: T) -> Answer {
    value.into_py_any(py)
}

pub fn nothing(py: Python<'_>, (): ()) -> Answer {
    Ok(py.None())
}

pub fn within<T: Send + 'static>(timeout: Option<Timeout>, call: Call<T>) -> Call<T> {
    match timeout {
        Some(Timeout(timeout)) => call.timeout(timeout),
        None => call,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Blocking,
    Asyncio,
}

impl Style {
    pub fn of(is_async: bool) -> Self {
        if is_async { Self::Asyncio } else { Self::Blocking }
    }

    /// The general form of those below, in which `convert` also sees errors.
    #[inline]
    pub fn settle<T: Send + 'static>(
        self,
        py: Python<'_>,
        awaitable: Awaitable,
        start: impl FnOnce() -> Call<T>,
        convert: impl Convert<zoolet::Result<T>>,
    ) -> Answer {
        match self {
            Self::Blocking => convert(py, wait::result(py, start())?),
            Self::Asyncio => event_loop::submit(py, awaitable, start, convert),
        }
    }

    pub fn call<T: Send + 'static>(
        self,
        py: Python<'_>,
        start: impl FnOnce() -> Call<T>,
        convert: impl Convert<T>,
    ) -> Answer {
        self.settle(py, Awaitable::Call, start, |py, result| convert(py, result.or_raise(py)?))
    }

    /// For a result that is a context manager.
    pub fn open<T: Send + 'static>(
        self,
        py: Python<'_>,
        start: impl FnOnce() -> Call<T>,
        convert: impl Convert<T>,
    ) -> Answer {
        self.settle(py, Awaitable::Opening, start, move |py, result| {
            // Ctrl-C during the last of the wait would else be raised with the lock held, say.
            self.heed_signals(py)?;
            convert(py, result.or_raise(py)?)
        })
    }

    /// Under asyncio, that is the loop's business.
    pub fn heed_signals(self, py: Python<'_>) -> PyResult<()> {
        if self == Self::Blocking { py.check_signals() } else { Ok(()) }
    }

    /// For a call that changes nothing, and may have its result already.
    #[inline]
    pub fn read<T: Send + 'static>(
        self,
        py: Python<'_>,
        call: Call<T>,
        convert: impl Convert<T>,
    ) -> Answer {
        if !call.is_immediate() {
            return self.call(py, || call, convert);
        }
        self.ready(py, call.wait().or_raise(py).and_then(|value| convert(py, value)))
    }

    #[inline]
    pub fn ready(self, py: Python<'_>, answer: Answer) -> Answer {
        match self {
            Self::Blocking => answer,
            Self::Asyncio => event_loop::ready(py, Awaitable::Call, answer),
        }
    }

    /// For work that Rust only does by blocking. It finishes even if the caller stops waiting.
    pub fn aside(
        self,
        py: Python<'_>,
        work: impl FnOnce() -> zoolet::Result<()> + Send + 'static,
    ) -> Answer {
        match self {
            Self::Blocking => wait::result_aside(py, work).map(|()| py.None()),
            Self::Asyncio => event_loop::in_thread(py, Box::new(work)),
        }
    }

    /// For ending a callback, which waits for it to return.
    pub fn end_callback(self, py: Python<'_>, end: impl FnOnce() + Send + 'static) -> PyResult<()> {
        match self {
            Self::Blocking => wait::aside(py, Duration::MAX, end).map(drop),
            // The loop is not running it, or else it is the caller.
            Self::Asyncio => {
                py.detach(end);
                Ok(())
            }
        }
    }
}

/// Declares the two classes that users see of `$base`, and `$base::$wrap`, which makes either.
macro_rules! twins {
    ($(#[$doc:meta])* $base:ident::$wrap:ident => $blocking:ident, $asyncio:ident $(, $option:ident)?) => {
        $(#[$doc])*
        #[pyclass(module = "zoolet", frozen, extends = $base $(, $option)?)]
        pub struct $blocking;

        $(#[$doc])*
        ///
        /// This is the asyncio form: whatever could wait returns a Call, to be awaited.
        #[pyclass(module = "zoolet", frozen, extends = $base $(, $option)?)]
        pub struct $asyncio;

        impl $base {
            pub fn $wrap(self, py: Python<'_>, style: $crate::style::Style) -> $crate::style::Answer {
                let base = pyo3::PyClassInitializer::from(self);
                Ok(match style {
                    $crate::style::Style::Blocking => Py::new(py, base.add_subclass($blocking))?.into_any(),
                    $crate::style::Style::Asyncio => Py::new(py, base.add_subclass($asyncio))?.into_any(),
                })
            }
        }
    };
}

/// Gives twins `with` and `async with`, by two methods of their base. `$enter` takes the object,
/// and `$exit` whether the block raised.
macro_rules! context_managers {
    ($blocking:ident, $asyncio:ident, $enter:ident, $exit:ident) => {
        #[pymethods]
        impl $blocking {
            fn __enter__(this: &Bound<'_, Self>) -> $crate::style::Answer {
                this.as_super().get().$enter(this.as_any())
            }

            #[pyo3(signature = (kind, _error, _traceback, /))]
            fn __exit__(
                this: &Bound<'_, Self>,
                kind: Option<Py<PyAny>>,
                _error: Py<PyAny>,
                _traceback: Py<PyAny>,
            ) -> PyResult<()> {
                this.as_super().get().$exit(this.py(), kind.is_some()).map(drop)
            }
        }

        #[pymethods]
        impl $asyncio {
            fn __aenter__(this: &Bound<'_, Self>) -> $crate::style::Answer {
                this.as_super().get().$enter(this.as_any())
            }

            #[pyo3(signature = (kind, _error, _traceback, /))]
            fn __aexit__(
                this: &Bound<'_, Self>,
                kind: Option<Py<PyAny>>,
                _error: Py<PyAny>,
                _traceback: Py<PyAny>,
            ) -> $crate::style::Answer {
                this.as_super().get().$exit(this.py(), kind.is_some())
            }
        }
    };
}

pub(crate) use {context_managers, twins};
