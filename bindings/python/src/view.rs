//! A session as one Python object sees it, for that object and for those made from it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use zoolet::{Call, Session};

use crate::arguments::{NewAcl, Timeout};
use crate::callback::Recipient;
use crate::fork::ProcessLocal;
use crate::host::Keeper;
use crate::one_shots::OneShots;
use crate::session::BaseSession;
use crate::style::{Answer, Convert, Style, within};

#[derive(Clone)]
pub struct View {
    pub session: ProcessLocal<Session>,
    pub style: Style,
    pub call_timeout: Option<Duration>,
    pub shared: ProcessLocal<Arc<Shared>>,
}

/// What all the views of one session have in common.
pub struct Shared {
    keeper: Keeper,
    /// Whether the host is there for this session alone.
    is_remote: bool,
    /// By path. Python lets go of objects too readily for that to release a lock.
    pub holdings: Mutex<HashMap<String, Arc<zoolet::recipes::Held>>>,
    pub one_shots: Arc<OneShots>,
}

impl View {
    pub fn local(session: Session, keeper: Keeper, style: Style) -> Self {
        Self::new(session, keeper, style, false)
    }

    pub fn remote(session: Session, keeper: Keeper, style: Style) -> Self {
        Self::new(session, keeper, style, true)
    }

    fn new(session: Session, keeper: Keeper, style: Style, is_remote: bool) -> Self {
        let (holdings, one_shots) = Default::default();
        let shared = Arc::new(Shared { keeper, is_remote, holdings, one_shots });
        let (session, shared) = (ProcessLocal::new(session), ProcessLocal::new(shared));
        Self { session, style, call_timeout: None, shared }
    }

    /// A `Session` or an `AsyncSession`.
    pub fn opened(mut self, py: Python<'_>, default_acl: Option<NewAcl>) -> Answer {
        if let Some(NewAcl(acl)) = default_acl {
            self.session = ProcessLocal::new(self.session.get()?.with_default_acl(&acl));
        }
        let style = self.style;
        BaseSession(self).wrap(py, style)
    }

    #[inline]
    pub fn limited<T: Send + 'static>(&self, call: Call<T>) -> Call<T> {
        within(self.call_timeout.map(Timeout), call)
    }

    pub fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        start: impl FnOnce(&Session) -> Call<T>,
        convert: impl Convert<T>,
    ) -> Answer {
        let session = self.session.get()?;
        self.style.call(py, || self.limited(start(session)), convert)
    }

    #[inline]
    pub fn read<T: Send + 'static>(
        &self,
        py: Python<'_>,
        start: impl FnOnce(&Session) -> Call<T>,
        convert: impl Convert<T>,
    ) -> Answer {
        let call = start(self.session.get()?);
        match self.call_timeout {
            None => self.style.read(py, call, convert),
            Some(_) => self.call(py, |_| call, convert),
        }
    }

    /// A recipe's call, which has a timeout of its own.
    pub fn step<T: Send + 'static>(
        &self,
        py: Python<'_>,
        timeout: Option<Timeout>,
        start: impl FnOnce() -> Call<T>,
        convert: impl Convert<T>,
    ) -> Answer {
        self.style.call(py, || within(timeout, start()), convert)
    }

    /// The callback, and the session through which to set it so that it runs in the right place.
    pub fn recipient(&self, py: Python<'_>, callable: Py<PyAny>) -> PyResult<(Session, Recipient)> {
        let session = self.session.get()?;
        let recipient = Recipient::new(py, self.style, callable)?;
        let dispatcher = recipient.dispatcher()?.unwrap_or(session.dispatcher());
        Ok((session.with_dispatcher(dispatcher), recipient))
    }

    pub fn close(&self, py: Python<'_>) -> Answer {
        let (Some(session), Some(shared)) = (self.session.here(), self.shared.here()) else {
            return self.style.ready(py, Ok(py.None()));
        };
        let session = session.clone();
        let services = shared.is_remote.then(|| shared.keeper.services.clone());
        self.style.aside(py, move || {
            session.close();
            services.inspect(|services| services.close());
            Ok(())
        })
    }
}
