//! What connects a replica to the world: sockets, timers and threads, on tokio.

mod client_port;
mod clock;
pub(crate) mod condvar;
mod connections;
mod counters;
mod disk;
pub(crate) mod disk_gauge;
mod embedded;
mod engine;
pub(crate) mod evidence;
pub(crate) mod figures;
mod gate;
mod handshake;
mod host;
pub mod link;
pub mod log;
mod mailbox;
pub mod offline;
mod outlets;
mod peers;
mod read_only;
mod reception;
pub mod remote;
pub(crate) mod socket;
mod status;
mod stream;
pub(crate) mod sys;
pub mod timings;
mod tls;
pub mod vitals;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

pub use self::clock::Clock;
use self::disk::{DiskThread, Storage};
use self::engine::Engine;
use self::handshake::Identity;
pub use self::host::{Command, Completion, Errand, Host, Unheeded};
use self::mailbox::{Letter, Mailbox};
use self::outlets::{Outlets, Replica};
use self::peers::Peers;
use self::reception::Ports;
#[cfg(feature = "testing")]
pub(crate) use self::socket::reserve_port;
use self::status::Standing;
pub use self::status::{Role, ServerEvent, Status};
use self::tls::Handshaker;
use crate::config::Settings;
use crate::journal::{self, FileDisk};
use crate::model::{Error, ErrorCode, Membership, Result, ServerId, Zxid};
use crate::replica::{self, OnDamage, Recovered, Shared};
use crate::watch::{ClientId, History};
use crate::zab;

/// How long stopping waits for a name look-up that hangs.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(1);

/// The way to a running engine, from any thread.
pub struct Handle {
    pub id: ServerId,
    pub clock: Clock,
    pub shared: Arc<Shared>,
    pub client_address: Option<SocketAddr>,
    pub secure_client_address: Option<SocketAddr>,
    pub lasting: Vec<sys::Lasting>,
    mailbox: Arc<Mailbox>,
    runtime: OnceCell<tokio::runtime::Handle>,
    standing: Mutex<Standing>,
    clients: AtomicU64,
}

impl Handle {
    pub fn new_client_id(&self) -> ClientId {
        ClientId(self.clients.fetch_add(1, Ordering::Relaxed))
    }

    pub fn send(&self, client: ClientId, command: Command) {
        if let Some(Letter::Command(_, command)) =
            self.mailbox.post(Letter::Command(client, command))
        {
            command.refuse(ErrorCode::Closed);
        }
    }

    /// The engine's thread ends once it has closed its sessions, its ports and its directory.
    pub fn stop(&self) {
        self.mailbox.post(Letter::Stop);
    }

    /// Runs small tasks between the engine's turns, until it stops.
    pub fn runtime(&self) -> &tokio::runtime::Handle {
        self.runtime.get().expect("set before `start` returns")
    }

    pub fn cut_off(&self, unreachable: Vec<ServerId>) {
        self.mailbox.post(Letter::CutOff(unreachable));
    }

    pub fn failure(&self) -> Option<Error> {
        self.standing.lock().failure.clone()
    }

    pub fn status(&self) -> Status {
        let Standing { role, leader, votes, failure, divergences, repairs, .. } =
            self.standing.lock().clone();
        let tree = &self.shared.inspect().tree;
        let members = tree.members().configuration.members.clone();
        Status {
            id: self.id,
            role,
            leader,
            votes,
            members,
            zxid: tree.zxid(),
            digest: tree.digest().0,
            digest_settings: tree.digest_settings(),
            divergences,
            repairs,
            failure,
        }
    }
}

/// Takes the directory and the ports, recovers the state, and starts the engine's thread.
/// `announce` is called there, so it must only queue.
pub fn start(
    settings: Settings,
    announce: impl Fn(ServerEvent) + Send + 'static,
) -> Result<(Arc<Handle>, JoinHandle<()>)> {
    let peer_address = peer_address(&settings)?;
    let mut storage = open_storage(&settings)?;
    let peer_listener = peer_address.map(|address| socket::listen(address, "peers")).transpose()?;
    let client_ports = Ports::open(&settings)?;
    let (client_address, secure_client_address) = client_ports.addresses().map_err(system_error)?;
    let (journal, recovered) =
        storage.as_mut().map(Storage::open).transpose().map_err(with_remedy)?.unzip();
    let recovered = recovered.unwrap_or_else(|| Recovered {
        history: History::new(settings.history_bytes),
        ..Recovered::default()
    });
    if let Some(dirs) = &settings.dirs {
        match recovered.stored.history.last() {
            Zxid::ZERO => {
                tracing::info!(id = %settings.id, "starting with no data, in {:?}", dirs.data)
            }
            last => {
                tracing::info!(id = %settings.id, "loaded the data up to zxid {last} from {:?}", dirs.data)
            }
        }
    }
    check_members(&settings, &recovered)?;

    let locks = storage.iter().flat_map(|storage| storage.disk.locks()).map(sys::Lasting::of);
    let ports = peer_listener.iter().chain(client_ports.listeners()).map(sys::Lasting::of);
    let lasting = locks.chain(ports).collect();
    let (clock, mailbox) = (Clock::start(), Arc::<Mailbox>::default());
    let seed = sys::random().map_err(system_error)?;
    let replica = Replica::new(replica_options(&settings), recovered, seed, clock.now())
        .enforcing_quotas(settings.enforce_quota);
    let handle = Arc::new(Handle {
        id: settings.id,
        clock,
        shared: replica.shared().clone(),
        client_address,
        secure_client_address,
        lasting,
        mailbox: mailbox.clone(),
        runtime: OnceCell::new(),
        standing: Mutex::default(),
        clients: AtomicU64::default(),
    });
    let disk = storage
        .zip(journal)
        .map(|(storage, journal)| DiskThread::start(storage, journal, mailbox.clone()));
    let timeout = (settings.election_timeout * 2).max(Duration::from_secs(1));
    let identity = Identity {
        id: settings.id,
        instance: u64::from_le_bytes(sys::random().map_err(system_error)?),
        secret: settings.secret.clone(),
        timeout,
        tls: settings
            .security
            .peer_tls
            .clone()
            .map(|rules| (Handshaker::new(rules.tls.clone()), rules)),
    };
    let engine = Engine {
        peers: Peers::new(identity, founders(&settings), mailbox),
        outlets: Outlets { connections: Default::default(), embedded: Default::default() },
        disk: disk.transpose()?,
        handle: handle.clone(),
        run: Default::default(),
        announce: Box::new(announce),
        replica,
        settings,
    };
    // The runtime is made and dropped on its own thread, as the caller may be inside another.
    let (report, started) = std::sync::mpsc::channel();
    let thread =
        sys::spawn("zoolet-engine", move || match launch(engine, peer_listener, client_ports) {
            Ok((runtime, task)) => {
                let _ = report.send(Ok(()));
                let _ = runtime.block_on(task);
                runtime.shutdown_timeout(LOOKUP_PATIENCE);
            }
            Err(error) => drop(report.send(Err(system_error(error)))),
        })?;
    started.recv().unwrap_or(Err(ErrorCode::SystemError.into()))?;
    Ok((handle, thread))
}

fn launch(
    engine: Engine,
    peers: Option<TcpListener>,
    clients: Ports,
) -> std::io::Result<(tokio::runtime::Runtime, tokio::task::JoinHandle<()>)> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_name("zoolet-lookup")
        .build()?;
    let entered = runtime.enter();
    engine.handle.runtime.get_or_init(|| runtime.handle().clone());
    if let Some(listener) = peers {
        engine.peers.listen(listener.try_into()?);
    }
    clients.serve(&engine.settings, &engine.handle.mailbox)?;
    // The engine polls every socket itself, and limits its own turns.
    let task = tokio::spawn(tokio::task::unconstrained(engine.run()));
    drop(entered);
    Ok((runtime, task))
}

fn with_remedy(error: Error) -> Error {
    match error.code() {
        ErrorCode::Corrupt => Error::new(
            error.code(),
            format!("{error}; restore a backup, or see `zoolet recover --help`"),
        ),
        _ => error,
    }
}

pub(crate) fn system_error(error: std::io::Error) -> Error {
    Error::new(ErrorCode::SystemError, error.to_string())
}

/// A server in memory forgets everything when it stops, so it has no peers.
fn founders(settings: &Settings) -> Membership {
    settings.dirs.as_ref().map(|_| settings.membership.clone()).unwrap_or_default()
}

fn peer_address(settings: &Settings) -> Result<Option<SocketAddr>> {
    let Some(named) = settings.dirs.as_ref().and(settings.peer_listen.as_ref()) else {
        return Ok(None);
    };
    let address = socket::resolve(named, "peers")?;
    let has_mutual_tls = settings.security.peer_tls.as_ref().is_some_and(|tls| tls.is_mutual);
    if settings.secret.is_none() && !has_mutual_tls && !address.ip().is_loopback() {
        let message = format!(
            "the peer port {named} is not on the loopback interface, and whoever reaches it would \
             own the data: give every member the same secret (peerSecret or peerSecretFile), or \
             require certificates (sslQuorum=true, with ssl.quorum.clientAuth=need and no \
             portUnification)"
        );
        return Err(Error::new(ErrorCode::BadConfig, message));
    }
    Ok(Some(address))
}

fn open_storage(settings: &Settings) -> Result<Option<Storage>> {
    let Some(dirs) = &settings.dirs else { return Ok(None) };
    Ok(Some(Storage {
        disk: FileDisk::open(&dirs.data, &dirs.log)?,
        data_directory: dirs.data.clone(),
        options: journal_options(settings),
        on_damage: OnDamage::among(&settings.membership, settings.id),
        history_bytes: settings.history_bytes,
    }))
}

fn journal_options(settings: &Settings) -> journal::Options {
    journal::Options {
        server: settings.id,
        segment_bytes: (settings.snapshot_after_bytes / 4).clamp(64 << 10, 64 << 20),
        retain_snapshots: settings.retain_snapshots,
        salt_seed: 0,
    }
}

/// The journal says who the members are. Settings that disagree are refused where going on would
/// split the ensemble, or leave data on one disk that seems to be on several.
fn check_members(settings: &Settings, recovered: &Recovered) -> Result<()> {
    let (stored, configured) = (&recovered.tree.members().configuration, &settings.membership);
    let is_founded = recovered
        .stored
        .promises
        .ensemble
        .is_some_and(|ensemble| ensemble.proposed(stored.version));
    let list = |members: &Membership| {
        members.members().iter().map(|member| member.id.0).collect::<Vec<_>>()
    };
    let (had, has) = (list(&stored.members), list(configured));
    let message = match (had.len(), has.len()) {
        _ if !is_founded || had == has => return Ok(()),
        (2.., 0) => format!(
            "the directory belongs to an ensemble of servers {had:?}, but no members are configured"
        ),
        (0, 2..) => {
            "the directory belongs to a lone server; to grow it, start it with its own member line \
                     alone, start the others with join=true, and add them by reconfig"
                .to_owned()
        }
        (0 | 1, 0 | 1) => return Ok(()),
        _ => {
            tracing::warn!(
                "the members are {had:?}, not {has:?} as configured: only reconfig changes them"
            );
            return Ok(());
        }
    };
    Err(Error::new(ErrorCode::BadConfig, message))
}

fn replica_options(settings: &Settings) -> replica::Options {
    let tuning = zab::Tuning { election_timeout: settings.election_timeout, ..Default::default() };
    replica::Options {
        zab: zab::Options {
            id: settings.id,
            founders: founders(settings),
            join: settings.join,
            tuning,
        },
        min_session_timeout: settings.min_session_timeout,
        max_session_timeout: settings.max_session_timeout,
        max_watches_per_client: settings.max_watches_per_client,
        snapshot_after_bytes: settings.snapshot_after_bytes,
        reap_interval: settings.reap_interval,
        super_digest: settings.super_digest.clone(),
        digest: settings.digest,
        // A server in memory has no second copy to be repaired from.
        scrub_interval: settings.dirs.as_ref().map(|_| settings.scrub_interval),
    }
}
