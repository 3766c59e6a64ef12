//! [`Server`], which wires the layers together.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use crate::config::Config;
use crate::model::{Credentials, Error, ErrorCode, Reconfig, Result, Zxid};
use crate::replica::members_after;
use crate::runtime::{self, ServerEvent, Status};
use crate::session::{Dispatcher, Opening, Session, Venue};

/// One replica of a znode tree, running in this process.
///
/// It runs on threads of its own, so it needs no async runtime and works inside any. It closes when
/// it is dropped.
pub struct Server {
    venue: Arc<Venue>,
    session_timeout: Duration,
    warnings: Vec<String>,
    engine_thread: Mutex<Option<JoinHandle<()>>>,
}

impl Server {
    /// The session timeout that [`Server::session`] asks for, and how long it waits for a leader.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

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
        let session_timeout =
            Self::DEFAULT_TIMEOUT.clamp(settings.min_session_timeout, settings.max_session_timeout);
        let (dispatcher, warnings) = (Dispatcher::new(), settings.warnings.clone());
        let queue = dispatcher.clone();
        let (engine, thread) =
            runtime::start(settings, move |event| queue.push_server_event(event))?;
        let venue = Arc::new(Venue { engine, dispatcher, max_request_bytes, super_digest });
        Ok(Self { venue, session_timeout, warnings, engine_thread: Mutex::new(Some(thread)) })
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

    /// Opens a session, waiting up to [`Server::DEFAULT_TIMEOUT`] for a leader.
    pub fn session(&self) -> Result<Session> {
        self.await_leader(self.open_session(self.session_timeout), Self::DEFAULT_TIMEOUT)
    }

    /// Starts to open a session, to be awaited for as long as the caller likes. The session expires
    /// if this server is cut off for `timeout`, which is brought within the configured limits.
    pub fn open_session(&self, timeout: Duration) -> Opening {
        Session::open(self.venue.clone(), timeout, Credentials::default())
    }

    fn await_leader(&self, mut opening: Opening, patience: Duration) -> Result<Session> {
        opening.wait_for(patience).unwrap_or_else(|| Err(self.no_leader(patience)))
    }

    /// The error for a session that has not opened after `waited`.
    pub fn no_leader(&self, waited: Duration) -> Error {
        self.venue.engine.failure().unwrap_or_else(|| {
            let id = self.venue.engine.id;
            let message = format!(
                "server {id} found no leader in {waited:?}: a majority of the voters must be running, \
                 reach each other and have the same secret"
            );
            Error::new(ErrorCode::NoLeader, message)
        })
    }

    /// The settings that were not understood or not honoured. They are also logged.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn status(&self) -> Status {
        self.venue.engine.status()
    }

    /// Calls `listener` with each [`ServerEvent`] from now until the server closes, under the same
    /// rules as a watch's callback.
    pub fn on_event(&self, listener: impl FnMut(ServerEvent) + Send + 'static) -> Result<()> {
        self.venue.dispatcher.add_listener(Box::new(listener))
    }

    /// Where it listens for clients, if it does. This tells the port chosen for port 0.
    pub fn client_address(&self) -> Option<SocketAddr> {
        self.venue.engine.client_address
    }

    /// Changes the ensemble's members in one step, and blocks until that is committed.
    ///
    /// Each of `joining` is an id with `host:port[:observer]`, and adds that member or replaces it.
    /// A new voter should be running already, with [`Config::join`]. This is the program's own
    /// server, so it needs neither `reconfigEnabled` nor a password.
    pub fn reconfigure(&self, joining: &[(u64, &str)], leaving: &[u64]) -> Result<()> {
        let joining: Vec<_> =
            joining.iter().map(|(id, spec)| format!("server.{id}={spec}")).collect();
        let leaving: Vec<_> = leaving.iter().map(u64::to_string).collect();
        let change = Reconfig {
            joining: Some(joining.join(",")),
            leaving: Some(leaving.join(",")),
            ..Reconfig::default()
        };
        let opening =
            Session::open(self.venue.clone(), self.session_timeout, Credentials::of_super_user());
        let session = self.await_leader(opening, Self::DEFAULT_TIMEOUT)?;
        // The leader checks again, but can only answer with a code.
        let members = self.status().members;
        if members.members().is_empty() {
            let message =
                "a lone server has no peer port: start it with a member line of its own first";
            return Err(Error::new(ErrorCode::Unimplemented, message));
        }
        members_after(&members, &change).map_err(|why| Error::new(ErrorCode::BadArguments, why))?;
        session.reconfigure(change).wait()
    }

    #[cfg(feature = "sabotage")]
    #[doc(hidden)]
    pub fn sabotage(&self, sabotage: crate::tree::Sabotage<'_>) -> Option<()> {
        self.venue.engine.shared.write().tree.sabotage(sabotage)
    }

    /// Takes over the running of callbacks, which then run only in [`Dispatcher::run_pending`].
    /// `None` if that has been done already, or a watch has started the server's own thread.
    pub fn take_dispatcher(&self) -> Option<Dispatcher> {
        self.venue.dispatcher.claim().then(|| self.venue.dispatcher.clone())
    }

    /// Closes its sessions, then its ports and its directory, which can be opened again as soon as
    /// this returns. Calls that are still waiting fail, and no callback runs afterwards.
    ///
    /// Closing again is harmless, and so is closing from a callback.
    pub fn close(&self) {
        self.venue.engine.stop();
        // The lock makes a second caller wait too. The engine never waits for a callback.
        let mut thread = self.engine_thread.lock();
        thread.take().map(JoinHandle::join);
        drop(thread);
        self.venue.dispatcher.close();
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
