//! Opening a session across the network.

use std::time::Duration;

use super::{Call, Link, Session, Venue};
use crate::model::{Credentials, Error, ErrorCode, Result};
use crate::runtime::remote;

/// Opens a session with Zoolet or Apache ZooKeeper, at `"a:2181,b:2181/chroot"`. For the settings,
/// and to do so asynchronously, see [`Client`].
///
/// ```
/// # let server = zoolet::Server::start(&zoolet::Config::in_memory().listen("127.0.0.1:0"))?;
/// # let hosts = server.client_address().unwrap().to_string();
/// let zk = zoolet::connect(&hosts)?;
/// zk.on_state(|state| println!("{state:?}"))?;
/// zk.create("/hello", "world").wait()?;
/// zk.close();
/// # Ok::<(), zoolet::Error>(())
/// ```
pub fn connect(hosts: &str) -> Result<Session> {
    Client::new(hosts).connect().wait()
}

/// How to open a session across the network.
#[derive(Clone)]
#[must_use]
pub struct Client {
    hosts: String,
    session_timeout: Duration,
    patience: Duration,
    settings: Vec<(String, String)>,
    credentials: Vec<(String, Vec<u8>)>,
}

impl Client {
    /// `hosts` is `host:port`s with commas between them; the port is 2181 unless given. If a path
    /// follows, the session sees that znode as its root.
    pub fn new(hosts: &str) -> Self {
        Self {
            hosts: hosts.to_owned(),
            session_timeout: Session::DEFAULT_TIMEOUT,
            patience: Session::DEFAULT_TIMEOUT,
            settings: Vec::new(),
            credentials: Vec::new(),
        }
    }

    /// How long the session outlives its last contact. The server brings it within its limits.
    pub fn session_timeout(self, session_timeout: Duration) -> Self {
        Self { session_timeout, ..self }
    }

    /// How long [`Client::connect`] looks for a server.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Sets one of the properties of ZooKeeper's Java client that `docs/sessions.md` lists, such as
    /// `jute.maxbuffer`. A mistake is reported, as [`ErrorCode::BadConfig`], on connecting.
    pub fn with(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.settings.push((key.to_owned(), value.to_string()));
        self
    }

    /// As [`Session::add_auth`], before anything else.
    pub fn auth(mut self, scheme: &str, secret: impl Into<Vec<u8>>) -> Self {
        self.credentials.push((scheme.to_owned(), secret.into()));
        self
    }

    /// Starts the session's thread, and completes once a server has granted it. If none does in
    /// time, the error is [`ErrorCode::NoLeader`] and says what each host did. If the login is
    /// refused, or a certificate with every host, it is [`ErrorCode::AuthFailed`], at once.
    pub fn connect(&self) -> Call<Session> {
        let Self { session_timeout, patience, .. } = *self;
        let venue = match self.start() {
            Ok(remote) => Venue::new(Link::Remote(remote)),
            Err(error) => return Call::done(Err(error)),
        };
        let (dispatcher, credentials) = (venue.dispatcher.clone(), self.credentials.clone());
        let opening = Session::open(&venue, dispatcher, session_timeout, Credentials::default());
        let asked = venue.clone();
        let steps = async move {
            let session = opening.await.map_err(|error| match (&asked.link, error.code()) {
                (Link::Remote(remote), code @ ErrorCode::AuthFailed) => {
                    Error::new(code, format!("no server gave a session: {}", remote.troubles()))
                }
                _ => error,
            })?;
            for (scheme, secret) in credentials {
                session.insist(|| session.add_auth(&scheme, secret.clone())).await?;
            }
            Ok(session)
        };
        Call::of_steps(venue.timers.clone(), steps).or_after(patience, move || {
            let Link::Remote(remote) = &venue.link else { return ErrorCode::NoLeader.into() };
            let message =
                format!("no server gave a session in {patience:?}: {}", remote.troubles());
            Error::new(ErrorCode::NoLeader, message)
        })
    }

    fn start(&self) -> Result<remote::Handle> {
        let target = self.hosts.parse().map_err(|why| {
            let shown: String = self.hosts.chars().take(200).collect();
            Error::new(ErrorCode::BadArguments, format!("connection string {shown:?}: {why}"))
        })?;
        remote::Handle::start(remote::Options::new(target, &self.settings)?)
    }
}

/// Not derived, since its secrets must stay out of logs.
impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("hosts", &self.hosts).finish_non_exhaustive()
    }
}
