//! [`Server`], which wires the layers together.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

#[cfg(feature = "http")]
use crate::admin::Admin;
use crate::config::Config;
use crate::model::{Credentials, Error, ErrorCode, Reconfig, Result, SessionId, Zxid};
use crate::replica::members_after;
use crate::runtime::{self, ServerEvent, Status};
use crate::session::{Audience, Call, Dispatcher, Link, Listener, Roster, Session, Venue};

/// One replica of a znode tree, running in this process.
///
/// It runs on threads of its own, so it needs no async runtime and works inside any. It closes when
/// it is dropped.
pub struct Server {
    engine: Arc<runtime::Handle>,
    venue: Arc<Venue>,
    dispatcher: Mutex<Dispatcher>,
    audience: Arc<Mutex<Audience<ServerEvent>>>,
    warnings: Vec<String>,
    skips_acls: bool,
    engine_thread: Mutex<Option<JoinHandle<()>>>,
    is_closing: AtomicBool,
    #[cfg(feature = "http")]
    admin: Admin,
}

impl Server {
    /// Opens a lone server on a directory, which is created if need be. It opens no socket.
    pub fn open(directory: impl AsRef<std::path::Path>) -> Result<Self> {
        Self::start(&Config::new(directory.as_ref()))
    }

    /// Opens the server that a `zoo.cfg` file describes.
    pub fn from_config(file: impl AsRef<std::path::Path>) -> Result<Self> {
        Self::start(&Config::from_file(file)?)
    }

    /// Opens a lone server that stores nothing.
    pub fn in_memory() -> Result<Self> {
        Self::start(&Config::in_memory())
    }

    /// Returns once the directory and the ports are this server's and its state is loaded. It does
    /// not wait for a leader; [`Server::session`] does.
    pub fn start(config: &Config) -> Result<Self> {
        let settings = config.check()?;
        settings.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let (max_request_bytes, super_digest) =
            (settings.max_request_bytes, settings.super_digest.clone());
        let (warnings, audience) =
            (settings.warnings.clone(), Arc::<Mutex<Audience<_>>>::default());
        let skips_acls = settings.security.skips_acls;
        let hearers = audience.clone();
        #[cfg(feature = "http")]
        let (admin, chronicle) = Admin::new(&settings);
        let (engine, thread) = runtime::start(settings, move |event| {
            #[cfg(feature = "http")]
            chronicle.note(&event);
            hearers.lock().tell(&event)
        })?;
        let venue =
            Venue::new(Link::Local { engine: engine.clone(), max_request_bytes, super_digest });
        let (dispatcher, engine_thread) =
            (Mutex::new(venue.dispatcher.clone()), Mutex::new(Some(thread)));
        let server = Self {
            engine,
            venue,
            dispatcher,
            audience,
            warnings,
            skips_acls,
            engine_thread,
            is_closing: AtomicBool::new(false),
            #[cfg(feature = "http")]
            admin,
        };
        #[cfg(feature = "http")]
        let server = server.with_http()?;
        Ok(server)
    }

    /// After the other ports, so that a default port never takes the place of one that was given.
    #[cfg(feature = "http")]
    fn with_http(mut self) -> Result<Self> {
        self.admin.open(&self.engine, &mut self.warnings).map(|()| self)
    }

    /// The last resort, for a stopped server whose ensemble has lost a majority of its voters' data,
    /// or that is alone and damaged. It keeps what is sound and gives the last zxid of that; the
    /// server then founds a new ensemble with the members of its [`Config`], which must start empty and
    /// with [`Config::join`].
    ///
    /// Writes that only the lost servers held are gone, even if they were acknowledged.
    pub fn recover(config: &Config) -> Result<Zxid> {
        runtime::offline::recover(config)
    }

    /// Makes the directory of a new ensemble's first server, and gives the zxid of the state in it.
    /// `source` is a file from [`Session::backup`], or a stopped server's directory, which can be
    /// taken back `to` any zxid that its journal still holds. It is only read.
    ///
    /// All sessions end, so their ephemeral znodes go and their clients are told that they have
    /// expired. The other members of `config` must start empty and with [`Config::join`].
    pub fn restore(
        config: &Config,
        source: impl AsRef<std::path::Path>,
        to: Option<Zxid>,
    ) -> Result<Zxid> {
        let origin = runtime::offline::Origin { path: source.as_ref(), log_dir: None, to };
        runtime::offline::restore(config, &origin, || true).map(|found| found.zxid)
    }

    /// Opens a session, waiting up to [`Session::DEFAULT_TIMEOUT`] for a leader.
    pub fn session(&self) -> Result<Session> {
        self.open_session(Session::DEFAULT_TIMEOUT, Session::DEFAULT_TIMEOUT).wait()
    }

    /// Opens a session that expires if this server is cut off for `timeout`, which is brought within
    /// the configured limits. With no leader in `patience`, it fails with [`ErrorCode::NoLeader`].
    pub fn open_session(&self, timeout: Duration, patience: Duration) -> Call<Session> {
        self.open_as(Credentials::default().skipping_acls(self.skips_acls), timeout, patience)
    }

    fn open_as(&self, who: Credentials, timeout: Duration, patience: Duration) -> Call<Session> {
        let engine = self.engine.clone();
        let no_leader = move || {
            let id = engine.id;
            let message = format!(
                "server {id} found no leader in {patience:?}: a majority of the voters must be \
                 running, reach each other and have the same secret or trusted certificates"
            );
            engine.failure().unwrap_or(Error::new(ErrorCode::NoLeader, message))
        };
        Session::open(&self.venue, self.dispatcher(), timeout, who).or_after(patience, no_leader)
    }

    fn super_session(&self) -> Result<Session> {
        let timeout = Session::DEFAULT_TIMEOUT;
        self.open_as(Credentials::of_super_user(), timeout, timeout).wait()
    }

    /// The settings that were not understood or not honoured. They are also logged.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn status(&self) -> Status {
        self.engine.status()
    }

    /// Calls `listener` with each [`ServerEvent`] from now until the server closes, under the same
    /// rules as a watch's callback.
    pub fn on_event(&self, listener: impl FnMut(ServerEvent) + Send + 'static) -> Result<Listener> {
        let callback = self.venue.roster.enrol(Roster::NOBODY, &self.dispatcher(), listener)?;
        self.audience.lock().add(callback.clone());
        if self.engine_thread.lock().is_none() {
            callback.listener().cancel();
            return Err(ErrorCode::Closed.into());
        }
        Ok(callback.listener())
    }

    /// Where it listens for clients, if it does. This tells the port chosen for port 0.
    pub fn client_address(&self) -> Option<SocketAddr> {
        self.engine.client_address
    }

    /// As [`Server::client_address`], for `secureClientPort`.
    pub fn secure_client_address(&self) -> Option<SocketAddr> {
        self.engine.secure_client_address
    }

    /// Where it serves metrics and the console, if it does: see `admin.serverPort`.
    #[cfg(feature = "http")]
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.admin.address()
    }

    /// Changes the ensemble's members in one step, and blocks until that is committed.
    ///
    /// Each of `joining` is an id with `host:port[:observer]`, and adds that member or replaces it.
    /// A new voter should be running already, with [`Config::join`]. This is the program's own
    /// server, so it needs neither `reconfigEnabled` nor a password.
    pub fn reconfigure(&self, joining: &[(u64, &str)], leaving: &[u64]) -> Result<()> {
        let (change, session) = (Reconfig::of(joining, leaving), self.super_session()?);
        // The leader checks again, but can only answer with a code.
        let members = self.status().members;
        if members.members().is_empty() {
            let message =
                "a lone server has no peer port: start it with a member line of its own first";
            return Err(Error::new(ErrorCode::Unimplemented, message));
        }
        members_after(&members, &change).map_err(|why| Error::new(ErrorCode::BadArguments, why))?;
        session.reconfigure(joining, leaving, None).wait().map(drop)
    }

    /// Ends a session as its timeout would, whichever server it is with. That frees its locks, so
    /// unless its writes are fenced, be sure that its program has stopped.
    pub fn expire_session(&self, session: SessionId) -> Result<()> {
        let own = self.super_session()?;
        if self.engine.shared.inspect().tree.session(session).is_none() {
            return Err(Error::new(
                ErrorCode::UnknownSession,
                format!("there is no session {session}"),
            ));
        }
        own.expire(session).wait()
    }

    #[cfg(feature = "testing")]
    pub(crate) fn cut_off(&self, unreachable: Vec<crate::model::ServerId>) {
        self.engine.cut_off(unreachable);
    }

    /// For a forked child that will never use or drop this server: lets go of the directories and
    /// ports, which would otherwise stay taken if the parent were killed. It takes no lock.
    #[doc(hidden)]
    pub fn close_copies_after_fork(&self) {
        // Once it is closing, their numbers may be someone else's.
        if !self.is_closing.swap(true, Ordering::SeqCst) {
            self.engine.lasting.iter().for_each(|descriptor| descriptor.close_copy());
            #[cfg(feature = "http")]
            self.admin.lasting.iter().for_each(|descriptor| descriptor.close_copy());
        }
    }

    pub(crate) fn begin_closing(&self) {
        self.is_closing.store(true, Ordering::SeqCst);
        self.engine.stop();
    }

    #[cfg(feature = "sabotage")]
    #[doc(hidden)]
    pub fn sabotage(&self, sabotage: crate::tree::Sabotage<'_>) -> Option<()> {
        self.engine.shared.write().tree.sabotage(sabotage)
    }

    /// What runs the callbacks of its listeners and sessions.
    pub fn dispatcher(&self) -> Dispatcher {
        self.dispatcher.lock().clone()
    }

    /// Has `dispatcher` run the callbacks of listeners added, and of sessions opened, from now on.
    /// The server does not close it.
    pub fn use_dispatcher(&self, dispatcher: &Dispatcher) {
        *self.dispatcher.lock() = dispatcher.clone();
    }

    /// Closes its sessions, then its ports and its directory, which can be opened again as soon as
    /// this returns. Calls that are still waiting fail, and no callback runs afterwards.
    ///
    /// Closing again is harmless, and so is closing from a callback.
    pub fn close(&self) {
        self.begin_closing();
        #[cfg(feature = "http")]
        self.admin.close();
        // The lock makes a second caller wait too. The engine never waits for a callback.
        let mut thread = self.engine_thread.lock();
        thread.take().map(JoinHandle::join);
        drop(thread);
        self.venue.end_callbacks();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status();
        f.debug_struct("Server")
            .field("id", &status.id.0)
            .field("role", &status.role)
            .finish_non_exhaustive()
    }
}
