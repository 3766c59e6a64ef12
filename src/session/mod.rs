//! [`Session`]: ZooKeeper's operations, here or across the network, and the delivery of callbacks.

mod armed;
mod backup;
mod call;
mod callback;
mod client;
mod core;
mod dispatch;
mod event;
mod feed;
mod logger;
mod op;
mod outlet;
mod reads;
pub mod recipes;
mod submission;
mod subtrees;
mod venue;
mod watches;
mod writes;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use self::call::Call;
pub use self::callback::Listener;
pub(crate) use self::callback::{Audience, Roster};
pub use self::client::{Client, connect};
pub use self::core::SessionState;
use self::core::{Core, Finish};
pub use self::dispatch::Dispatcher;
pub use self::event::{Event, EventKind};
pub use self::logger::Logger;
pub use self::op::{Op, OpResult, ReadOp, ReadResult, Transaction};
pub use self::submission::Submission;
pub(crate) use self::venue::{Link, Venue};
pub use self::watches::{Feed, Subscription, Watch, WatchMode};
use crate::model::{
    Acl, Credentials, Error, ErrorCode, Perms, Reply, Request, Result, SessionId, Stat, path,
};

/// A ZooKeeper session: with the [`Server`](crate::Server) in this process, or across the network
/// by [`connect`].
///
/// Every operation gives a [`Call`], to `.wait()` for or to `.await`. Operations take effect in the
/// order in which they were called. A local session's read is answered from this process's memory,
/// on the calling thread, unless the session has writes in flight, which it must see. Any read may
/// lag behind writes made through other servers; [`Session::sync`] first where that matters.
///
/// The session keeps itself alive, through elections and changes of server. It expires only if it is
/// cut off from the ensemble for its timeout, and it stops answering well before that.
///
/// Clones are the same session, and can be used from any thread. It closes when the last is dropped.
///
/// ```
/// use zoolet::{CreateMode, ErrorCode, Server};
///
/// let server = Server::in_memory()?;
/// let zk = server.session()?;
/// zk.ensure_path("/jobs").wait()?;
/// let job = zk.create_as("/jobs/job-", "todo", CreateMode::PersistentSequential).wait()?;
/// let (data, stat) = zk.get(&job).wait()?;
/// assert_eq!((&job[..], &data[..]), ("/jobs/job-0000000000", &b"todo"[..]));
///
/// zk.set_if(&job, "done", stat.version).wait()?;
/// let error = zk.delete_if(&job, stat.version).wait().unwrap_err();
/// assert_eq!((error.code(), error.is_outcome_unknown()), (ErrorCode::BadVersion, false));
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone)]
pub struct Session {
    core: Arc<Core>,
    defaults: Arc<Defaults>,
    /// None for work in the background, which must not keep the session open.
    _owner: Option<Arc<Owner>>,
}

#[derive(Clone)]
struct Defaults {
    dispatcher: Dispatcher,
    acl: Vec<Acl>,
}

struct Owner(Arc<Core>);

impl Drop for Owner {
    fn drop(&mut self) {
        drop(self.0.close());
    }
}

impl Session {
    /// The session timeout that is asked for by default, and how long opening waits by default.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

    pub(crate) fn open(
        venue: &Arc<Venue>,
        dispatcher: Dispatcher,
        timeout: Duration,
        credentials: Credentials,
    ) -> Call<Self> {
        let core = Core::open(venue.clone(), timeout, credentials);
        let defaults = Arc::new(Defaults { dispatcher, acl: vec![Acl::anyone(Perms::ALL)] });
        let session = Self { _owner: Some(Arc::new(Owner(core.clone()))), core, defaults };
        Call::of_steps(venue.timers.clone(), async move {
            session.core.connected().await.map(|()| session)
        })
    }

    /// A call of several steps.
    fn steps<T, F>(&self, steps: impl FnOnce(Self) -> F) -> Call<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        Call::of_steps(self.core.venue.timers.clone(), steps(self.clone()))
    }

    /// Runs `task` on the thread that carries the session, so it must be brief between its waits.
    fn in_background<F: Future<Output = ()> + Send + 'static>(&self, task: impl FnOnce(Self) -> F) {
        let this = Self { core: self.core.clone(), defaults: self.defaults.clone(), _owner: None };
        self.core.venue.timers.0.spawn(task(this));
    }

    /// Makes a call that is safe to repeat, again and again until the ensemble answers it.
    async fn insist<T>(&self, mut call: impl FnMut() -> Call<T>) -> Result<T> {
        loop {
            match call().await {
                Err(error) if is_passing(&error) => self.core.recover().await?,
                result => return result,
            }
        }
    }

    /// What its ephemeral znodes show as their owner.
    pub fn id(&self) -> SessionId {
        self.core.grant.get().map_or(SessionId::NONE, |grant| grant.session)
    }

    /// As granted: within the server's limits.
    pub fn timeout(&self) -> Duration {
        self.core.timeout()
    }

    pub fn state(&self) -> SessionState {
        match self.core.state() {
            SessionState::Connected if !self.is_connected() => SessionState::Suspended,
            state => state,
        }
    }

    /// Whether it is in touch with the ensemble, which has heard from it so recently that it cannot
    /// have expired. This turns false by two thirds of the timeout, even if the process was paused.
    pub fn is_connected(&self) -> bool {
        self.core.is_leased()
    }

    /// Calls `callback` with the present state and then with each new one, under the same rules as
    /// a watch's callback.
    pub fn on_state(
        &self,
        callback: impl FnMut(SessionState) + Send + 'static,
    ) -> Result<Listener> {
        let callback =
            self.core.venue.roster.enrol(self.core.client.0, self.dispatcher(), callback)?;
        self.core.add_listener(callback.clone());
        Ok(callback.listener())
    }

    /// Completes once the session is connected, which it usually is.
    pub fn connected(&self) -> Call<()> {
        self.steps(async move |zk| zk.core.until(|| zk.is_connected().then_some(())).await)
    }

    /// What runs its callbacks.
    pub fn dispatcher(&self) -> &Dispatcher {
        &self.defaults.dispatcher
    }

    /// The same session, but callbacks set through the result are run by `dispatcher`.
    #[must_use]
    pub fn with_dispatcher(&self, dispatcher: &Dispatcher) -> Self {
        self.with(Defaults { dispatcher: dispatcher.clone(), acl: self.defaults.acl.clone() })
    }

    /// What znodes get where no ACL is given, those of recipes too. At first it lets anyone do
    /// anything, as in ZooKeeper.
    pub fn default_acl(&self) -> &[Acl] {
        &self.defaults.acl
    }

    /// The same session, but znodes created through the result get `acl` by default.
    #[must_use]
    pub fn with_default_acl(&self, acl: &[Acl]) -> Self {
        self.with(Defaults { dispatcher: self.dispatcher().clone(), acl: acl.to_vec() })
    }

    fn with(&self, defaults: Defaults) -> Self {
        Self { defaults: Arc::new(defaults), ..self.clone() }
    }

    /// Adds an identity for ACLs to match: in the `digest` scheme, `secret` is `user:password`. It
    /// holds for every later connection too.
    pub fn add_auth(&self, scheme: &str, secret: impl Into<Vec<u8>>) -> Call<()> {
        let (core, secret) = (self.core.clone(), secret.into());
        if let Err(error) = self.core.venue.check_size(scheme.len() + secret.len()) {
            return Call::done(Err(error));
        }
        let request =
            Request::Auth { scheme: scheme.to_owned().into(), secret: secret.clone().into() };
        let finish = move |answer: Result<&Reply<'_>, ErrorCode>, scheme: &str| {
            let mut added = answer.map(drop);
            if let Link::Local { super_digest, .. } = &core.venue.link {
                let mut credentials = Credentials::clone(&core.credentials.load());
                added = added.and_then(|()| {
                    credentials.authenticate(scheme, &secret, super_digest.as_deref())
                });
                core.credentials.store(credentials.into());
            }
            added.map_err(|code| Error::new(code, format!("{code}: scheme {scheme:?}")))
        };
        self.core.submit(scheme.to_owned(), request, finish)
    }

    /// Ends the session after the calls already made, which deletes its ephemeral znodes. With no
    /// leader to tell, it is left to expire. Events already queued get up to a second to be
    /// delivered; once this returns, no callback of its watches or listeners is running or will run.
    ///
    /// Closing again is harmless, and so is closing from a callback.
    pub fn close(&self) {
        let _ = self.core.close().wait();
        let venue = &self.core.venue;
        match &venue.link {
            Link::Local { .. } => venue.roster.dismiss(Some(self.core.client.0)),
            Link::Remote(remote) => {
                remote.join();
                venue.end_callbacks();
            }
        }
    }

    /// As [`Session::close`], but without waiting for callbacks.
    pub fn close_async(&self) -> Call<()> {
        self.core.close()
    }
}

/// Whether the same call may well succeed once the session is connected.
fn is_passing(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(error.code(), ConnectionLoss | NoLeader | SessionMoved | Throttled)
}

const UNEXPECTED: ErrorCode = ErrorCode::MarshallingError;

#[inline]
fn picking<T>(pick: impl FnOnce(&Reply<'_>) -> Option<T> + Send + 'static) -> impl Finish<T> {
    |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
        answer.and_then(|reply| pick(reply).ok_or(UNEXPECTED)).map_err(|code| error_at(code, path))
    }
}

fn stat(reply: &Reply<'_>) -> Option<Stat> {
    if let Reply::Stat(stat) = *reply { Some(stat) } else { None }
}

fn check_path(path: &str) -> Result<()> {
    path::check(path).map_err(|why| {
        let shown: String = path.chars().take(200).collect();
        Error::new(ErrorCode::BadArguments, format!("invalid path {shown:?}: {why}"))
    })
}

fn child_of(parent: &str, name: &str) -> String {
    [parent.strip_suffix('/').unwrap_or(parent), "/", name].concat()
}

/// `None` for the failure `code`, which the caller expects.
fn unless<T>(code: ErrorCode, result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.code() == code { Ok(None) } else { Err(error) })
}

#[cold]
fn error_at(code: ErrorCode, path: &str) -> Error {
    if path.is_empty() { code.into() } else { Error::new(code, format!("{code}: {path:?}")) }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.id()).finish()
    }
}
