//! `zoolet.Held`.

use std::sync::Arc;

use pyo3::prelude::*;
use zoolet::{ErrorCode, recipes};

use crate::arguments::Timeout;
use crate::event_loop::Awaitable;
use crate::fork::ProcessLocal;
use crate::package::{OrRaise, quoted};
use crate::style::{Answer, context_managers, nothing, twins, within};
use crate::view::View;

/// The methods of Held and AsyncHeld.
#[pyclass(module = "zoolet._native", frozen, subclass)]
#[derive(Clone)]
pub struct BaseHeld {
    pub held: ProcessLocal<Arc<recipes::Held>>,
    view: View,
}

twins! {
    /// A lock, a leadership, a semaphore's lease or a place in a group. It is held until it is
    /// released or the session ends, even if this object is dropped. A with block releases it.
    ///
    /// It is lost if its session is out of touch for two thirds of its timeout, which is before
    /// anyone else can get it, or if its znode is deleted. A process can be paused between looking
    /// and acting, so only a write that is fenced, by Transaction.check_held() or by the token, is
    /// certain never to come from a former holder.
    BaseHeld::wrap => Held, AsyncHeld
}

context_managers!(Held, AsyncHeld, enter, exit);

impl BaseHeld {
    pub fn keep(held: recipes::Held, view: View) -> PyResult<Self> {
        let held = Arc::new(held);
        view.shared.get()?.holdings.lock().insert(held.path().to_owned(), held.clone());
        Ok(Self { held: ProcessLocal::new(held), view })
    }

    pub fn into_object(self, py: Python<'_>) -> Answer {
        let style = self.view.style;
        self.wrap(py, style)
    }

    pub fn is_released(&self) -> bool {
        let both = self.held.here().zip(self.view.shared.here());
        both.is_none_or(|(held, shared)| !shared.holdings.lock().contains_key(held.path()))
    }

    fn enter(&self, this: &Bound<'_, PyAny>) -> Answer {
        self.view.style.ready(this.py(), Ok(this.clone().unbind()))
    }

    fn exit(&self, py: Python<'_>, _raised: bool) -> Answer {
        self.release(py)
    }
}

#[pymethods]
impl BaseHeld {
    /// Its znode.
    #[getter]
    fn path(&self) -> PyResult<&str> {
        Ok(self.held.get()?.path())
    }

    /// The fencing token. An exclusive lock's holder has a higher one than all who held it before.
    #[getter]
    fn token(&self) -> PyResult<u64> {
        Ok(self.held.get()?.token())
    }

    /// False from the moment that it is lost or released, even if the process was paused.
    #[getter]
    pub fn is_held(&self) -> bool {
        self.held.here().is_some_and(|held| held.is_held())
    }

    /// Waits until it is lost or released and returns True, or returns False after timeout seconds.
    #[pyo3(signature = (timeout = None))]
    fn wait_lost(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let held = self.held.get()?;
        self.view.style.settle(py, Awaitable::Call, || within(timeout, held.lost()), was_in_time)
    }

    /// Gives it up, and returns once the ensemble has taken note. Releasing again is harmless.
    pub fn release(&self, py: Python<'_>) -> Answer {
        let Some((held, shared)) = self.held.here().zip(self.view.shared.here()) else {
            return self.view.style.ready(py, Ok(py.None()));
        };
        let release = || {
            shared.holdings.lock().remove(held.path());
            held.release()
        };
        self.view.style.call(py, release, nothing)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let name = this.get_type().name()?;
        let Some(held) = this.get().held.here() else {
            return Ok(format!("<{name} of another process>"));
        };
        let state = if held.is_held() { "" } else { " no longer" };
        Ok(format!("<{name}{state} {} token={}>", quoted(this.py(), held.path())?, held.token()))
    }
}

/// As `threading.Event.wait` answers.
pub fn was_in_time(py: Python<'_>, result: zoolet::Result<()>) -> Answer {
    let is_late = result.as_ref().is_err_and(|error| error.code() == ErrorCode::OperationTimeout);
    if !is_late {
        result.or_raise(py)?;
    }
    crate::style::as_it_is(py, !is_late)
}
