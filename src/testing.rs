//! For programs' own tests: a real ensemble in this process, and things to do to it.
//!
//! ```
//! use zoolet::testing::Ensemble;
//!
//! let ensemble = Ensemble::start(3)?;
//! let zk = zoolet::connect(&ensemble.hosts())?; // or any other ZooKeeper client
//! zk.create("/a", "").wait()?;
//!
//! let leader = ensemble.leader()?;
//! ensemble.stop(leader)?;
//! assert_ne!(ensemble.leader()?, leader);
//! assert!(zk.exists("/a").wait()?.is_some());
//! ensemble.restart(leader)?;
//! # Ok::<(), zoolet::Error>(())
//! ```

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::model::{Error, ErrorCode, Result, ServerId, SessionId};
use crate::runtime::{Role, reserve_port, sys, system_error};
use crate::{Config, Server};

/// How long to wait for a leader; only a machine that is very busy ever takes long.
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_SERVERS: usize = 64;

/// Servers with ids from 1, each with a temporary directory and a client port on the loopback
/// interface. Dropping it stops them and deletes their data.
///
/// Sessions may have timeouts from 100 ms, and one address may connect any number of times.
pub struct Ensemble {
    seats: Vec<Seat>,
    state: Mutex<State>,
}

struct Seat {
    config: Config,
    client_address: SocketAddr,
}

struct State {
    running: Vec<Option<Arc<Server>>>,
    /// The servers on one side of the partition.
    apart: Vec<u64>,
    /// Until it is closed. The ports stay reserved while their servers are stopped.
    home: Option<(Option<TempDir>, Vec<socket2::Socket>)>,
}

impl Ensemble {
    /// Starts `size` servers, and returns once all of them serve.
    pub fn start(size: usize) -> Result<Self> {
        Self::start_with(size, &[])
    }

    /// As [`Ensemble::start`], with `zoo.cfg` keys and their values for every server.
    pub fn start_with(size: usize, settings: &[(&str, &str)]) -> Result<Self> {
        check_size(size)?;
        Self::start_at(None, &vec![(0, 0); size], settings)
    }

    /// For `zoolet dev`. The data is kept in `directory`, if there is one. `ports` has each server's
    /// client port and peer port, where 0 is any that is free.
    #[doc(hidden)]
    pub fn start_at(
        directory: Option<&Path>,
        ports: &[(u16, u16)],
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let size = ports.len();
        check_size(size)?;
        let (directory, temporary) = match directory {
            Some(directory) => (directory.to_owned(), None),
            None => {
                let temporary = TempDir::with_prefix("zoolet-").map_err(system_error)?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        let mut reserved = Vec::new();
        let mut address = |port| match port {
            0 => reserve_port().map_err(system_error).map(|(socket, address)| {
                reserved.push(socket);
                address
            }),
            _ => Ok(SocketAddr::from(([127, 0, 0, 1], port))),
        };
        let for_clients = &ports.iter().map(|both| address(both.0)).collect::<Result<Vec<_>>>()?;
        let for_peers = ports.iter().map(|both| address(both.1)).collect::<Result<Vec<_>>>()?;
        let secret = u128::from_le_bytes(sys::random().map_err(system_error)?).to_string();
        let seat = |(id, &client_address): (u64, _)| {
            let mut config = Config::new(directory.join(id.to_string()))
                .id(id)
                .secret(&secret)
                .listen(client_address)
                .with("minSessionTimeout", 100)
                .with("maxClientCnxns", 0);
            for (member, (peer, client)) in (1..).zip(for_peers.iter().zip(for_clients)) {
                config = config.member(member, format!("{peer};{client}"));
            }
            let config =
                settings.iter().fold(config, |config, (key, value)| config.with(key, value));
            Seat { config, client_address }
        };
        let seats = (1..).zip(for_clients).map(seat).collect();
        let state = State {
            running: vec![None; size],
            apart: Vec::new(),
            home: Some((temporary, reserved)),
        };
        let this = Self { seats, state: Mutex::new(state) };
        this.ids().try_for_each(|id| this.restart(id))?;
        let is_ready = |server: &Arc<Server>| {
            let status = server.status();
            status.votes && status.role.is_serving() && !status.members.members().is_empty()
        };
        this.until(|running| running.iter().all(is_ready).then_some(()))?;
        Ok(this)
    }

    pub fn ids(&self) -> std::ops::RangeInclusive<u64> {
        1..=self.seats.len() as u64
    }

    /// The connection string for all its servers.
    pub fn hosts(&self) -> String {
        self.seats.iter().map(|seat| seat.client_address.to_string()).collect::<Vec<_>>().join(",")
    }

    /// One server's client port, which stays the same when it restarts.
    pub fn address(&self, id: u64) -> Result<SocketAddr> {
        Ok(self.seats[self.place(id)?].client_address)
    }

    /// A running server, for local sessions and its status. It is closed when it is stopped.
    pub fn server(&self, id: u64) -> Result<Arc<Server>> {
        let server = self.state.lock().running[self.place(id)?].clone();
        server.ok_or_else(|| Error::new(ErrorCode::Closed, format!("server {id} is stopped")))
    }

    /// Waits until a server leads that a majority follows, and gives its id.
    pub fn leader(&self) -> Result<u64> {
        self.until(|running| {
            let statuses: Vec<_> = running.iter().map(|server| server.status()).collect();
            let apart = self.state.lock().apart.clone();
            let is_followed = |id: ServerId| {
                let is_near = |other: ServerId| apart.contains(&other.0) == apart.contains(&id.0);
                let following = statuses.iter().filter(|s| s.leader == Some(id) && is_near(s.id));
                2 * following.count() > self.seats.len()
            };
            let leaders = statuses.iter().filter(|status| status.role == Role::Leader);
            leaders.map(|status| status.id).find(|&id| is_followed(id)).map(|id| id.0)
        })
    }

    /// Closes a server. Its local sessions end; its network clients move to another.
    pub fn stop(&self, id: u64) -> Result<()> {
        let server = self.state.lock().running[self.place(id)?].take();
        server.inspect(|server| server.close());
        Ok(())
    }

    /// Stops a server if it is running, and starts it with the data that it had.
    pub fn restart(&self, id: u64) -> Result<()> {
        self.stop(id)?;
        let (place, mut state) = (self.place(id)?, self.state.lock());
        if state.home.is_none() {
            return Err(Error::new(ErrorCode::Closed, "the ensemble is closed"));
        }
        state.running[place] = Some(Arc::new(Server::start(&self.seats[place].config)?));
        self.apply_partition(&state);
        Ok(())
    }

    /// Cuts the servers `apart` off from the others, in place of any earlier partition. Clients can
    /// still reach them all.
    pub fn partition(&self, apart: &[u64]) -> Result<()> {
        apart.iter().try_for_each(|&id| self.place(id).map(drop))?;
        let mut state = self.state.lock();
        state.apart = apart.to_vec();
        self.apply_partition(&state);
        Ok(())
    }

    /// Ends the partition.
    pub fn heal(&self) -> Result<()> {
        self.partition(&[])
    }

    /// Ends a session as its timeout would, whichever client has it.
    pub fn expire_session(&self, session: SessionId) -> Result<()> {
        self.server(self.leader()?)?.expire_session(session)
    }

    /// Stops every server and deletes the data. Closing again is harmless.
    pub fn close(&self) {
        let home = self.state.lock().home.take();
        // All at once, while there is still a quorum to close their sessions.
        self.running().iter().for_each(|server| server.begin_closing());
        self.ids().for_each(|id| drop(self.stop(id)));
        drop(home);
    }

    fn place(&self, id: u64) -> Result<usize> {
        self.ids().position(|known| known == id).ok_or_else(|| {
            let message = format!("no server {id}: the ids are from 1 to {}", self.seats.len());
            Error::new(ErrorCode::BadArguments, message)
        })
    }

    fn running(&self) -> Vec<Arc<Server>> {
        self.state.lock().running.iter().flatten().cloned().collect()
    }

    fn apply_partition(&self, State { running, apart, .. }: &State) {
        for (id, server) in self.ids().zip(running) {
            let far = self.ids().filter(|other| apart.contains(other) != apart.contains(&id));
            server
                .iter()
                .zip([far])
                .for_each(|(server, far)| server.cut_off(far.map(ServerId).collect()));
        }
    }

    fn until<T>(&self, found: impl Fn(&[Arc<Server>]) -> Option<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            let running = self.running();
            if let Some(value) = found(&running) {
                return Ok(value);
            }
            if 2 * running.len() <= self.seats.len() || start.elapsed() > PATIENCE {
                let message = "the ensemble has no leader: a majority must be running and together";
                return Err(Error::new(ErrorCode::NoLeader, message));
            }
            std::thread::sleep(Duration::from_micros(250).max(start.elapsed() / 16));
        }
    }
}

fn check_size(size: usize) -> Result<()> {
    if !(1..=MAX_SERVERS).contains(&size) {
        let message = format!("an ensemble has from 1 to {MAX_SERVERS} servers, not {size}");
        return Err(Error::new(ErrorCode::BadArguments, message));
    }
    Ok(())
}

impl Drop for Ensemble {
    fn drop(&mut self) {
        self.close();
    }
}

impl std::fmt::Debug for Ensemble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Ensemble").field(&self.hosts()).finish()
    }
}
