//! Gathers what a server can tell of itself. How that is shown is for the asker.

use sha2::{Digest as _, Sha256};

use super::client_port::ClientPort;
use super::counters::{Activity, Counters};
use super::status::Role;
use super::sys;
use crate::model::{Member, Membership, SessionId, Tick, Zxid};
use crate::replica::Gauge;
use crate::tree::SessionRecord;
use crate::wire::report::{
    ConnectedSession, ConnectionReport, DiskUsage, Leadership, Load, READ_ONLY, SessionReport,
    Setup, Spread, StatusSource, Summary, Traffic, WatchCounts,
};

fn spread(gauge: Gauge) -> Spread {
    Spread { last: gauge.last, least: gauge.least, greatest: gauge.greatest, mean: gauge.mean() }
}

fn traffic(Counters { received, sent, latency }: Counters) -> Traffic {
    Traffic { received, sent, latency: spread(latency) }
}

pub(crate) fn open_files() -> Option<u64> {
    std::fs::read_dir("/dev/fd").ok().map(|all| all.count() as u64)
}

impl ClientPort<'_> {
    fn members(&self) -> Membership {
        self.replica.shared().inspect().tree.members().configuration.members.clone()
    }

    pub(super) fn load_without_files(&self) -> Load {
        let voters = self.members().voters().len() as u64;
        let watches = self.replica.shared().inspect().watches.lock().total() as u64;
        let guests = self.outlets.connections.iter().filter(|(_, it)| it.guest.is_some());
        let tree = &self.replica.shared().inspect().tree;
        Load {
            uptime: self.clock.tick().since(Tick(1)),
            sessions: tree.sessions().count() as u64,
            read_only_sessions: guests.count() as u64,
            ephemerals: tree.ephemeral_count() as u64,
            watches,
            data_bytes: tree.content_bytes() as u64,
            voters: (voters > 0).then_some(voters),
            open_files: None,
            max_open_files: sys::max_open_files(),
        }
    }

    /// Digests add up, so from two of them a stranger could test guesses at what was written in
    /// between. Hashed with something that only the ensemble knows, they can only be compared.
    pub(super) fn veil(&self, digest: u64) -> u64 {
        let key = self.replica.zab().status().promises.ensemble.map_or(0, |ensemble| ensemble.0);
        let hash = Sha256::digest([key, digest].map(u64::to_le_bytes).as_flattened());
        u64::from_le_bytes(*hash.first_chunk().expect("SHA-256 gives 32 bytes"))
    }

    fn leadership(&self) -> Option<Leadership> {
        let (since, proposal_size) = self.replica.leadership()?;
        let is_in_step = |member: &&Member| {
            let alone = Membership::new(vec![Member { observer: false, ..(*member).clone() }]);
            member.id != self.settings.id && self.replica.zab().could_commit_with(&alone)
        };
        let members = self.members();
        let count = |observer| {
            members.members().iter().filter(is_in_step).filter(|it| it.observer == observer).count()
        };
        (!members.members().is_empty()).then(|| Leadership {
            uptime: self.clock.tick().since(since),
            followers: count(false) as u64,
            observers: count(true) as u64,
            proposal_size: spread(proposal_size),
        })
    }
}

impl StatusSource for ClientPort<'_> {
    fn mode(&self) -> Option<&'static str> {
        let role = Some(Role::of(self.replica, self.settings.id)).filter(|role| role.is_serving());
        role.map(Role::name).or(self.state.read_only.is_on().then_some(READ_ONLY))
    }

    fn summary(&self) -> Summary {
        let leadership = self.leadership();
        let (state, connections) = (self.replica.shared().inspect(), &self.outlets.connections);
        Summary {
            zxid: state.tree.zxid(),
            node_count: state.tree.node_count() as u64 + 1,
            connections: connections.len() as u64,
            outstanding: self.replica.outstanding() as u64,
            traffic: traffic(connections.counters),
            leadership,
        }
    }

    fn load(&self) -> Load {
        Load { open_files: open_files(), ..self.load_without_files() }
    }

    fn setup(&self) -> Setup {
        let settings = self.settings;
        Setup {
            id: settings.id,
            client_port: self.address.map(|address| address.port()),
            secure_client_port: self.secure_address.map(|address| address.port()),
            dirs: settings.dirs.clone().map(|dirs| (dirs.data, dirs.log)),
            tick: settings.tick,
            max_connections_per_address: settings.max_connections_per_address,
            min_session_timeout: settings.min_session_timeout,
            max_session_timeout: settings.max_session_timeout,
            election_timeout: settings.election_timeout,
            configuration: self.replica.shared().inspect().tree.members().configuration.clone(),
        }
    }

    fn disk_usage(&mut self) -> DiskUsage {
        self.settings.dirs.as_ref().map(|dirs| self.state.disk.read(dirs)).unwrap_or_default()
    }

    fn connections(&self) -> Vec<ConnectionReport> {
        let now = self.clock.now();
        let wall = |tick| now.wall - now.tick.since(tick).as_millis() as i64;
        let session = |activity: Activity| ConnectedSession {
            id: activity.session,
            timeout: activity.timeout,
            established: wall(activity.established),
            last_opcode: activity.last_opcode,
            last_xid: activity.last_xid,
            last_zxid: activity.last_zxid,
            last_reply: wall(activity.last_reply),
        };
        let mut open: Vec<_> = self.outlets.connections.iter().collect();
        open.sort_unstable_by_key(|&(id, _)| id);
        let reports = open.into_iter().map(|(id, connection)| ConnectionReport {
            address: connection.address,
            outstanding: self.replica.outstanding_of(id) as u64,
            traffic: traffic(connection.counters),
            session: connection.activity.map(session),
        });
        reports.collect()
    }

    fn sessions(&self) -> Vec<SessionReport> {
        let tree = &self.replica.shared().inspect().tree;
        let report = |(id, record): (SessionId, &SessionRecord)| {
            let mut ephemerals: Vec<_> = tree.ephemerals(id).map(|it| it.path().into()).collect();
            ephemerals.sort_unstable();
            SessionReport { id, timeout: record.timeout, ephemerals }
        };
        let mut sessions: Vec<_> = tree.sessions().map(report).collect();
        sessions.sort_unstable_by_key(|session| session.id);
        sessions
    }

    fn watch_counts(&self) -> WatchCounts {
        let [clients, paths, watches] = self.replica.shared().inspect().watches.lock().counts();
        WatchCounts { clients: clients as u64, paths: paths as u64, watches: watches as u64 }
    }

    fn watches(&self) -> Vec<(SessionId, String)> {
        let session = |client| {
            let connected = self.outlets.connections.get(client).and_then(|it| it.activity);
            connected.map(|it| it.session).or_else(|| self.replica.session_of(client))
        };
        let state = self.replica.shared().inspect();
        let watches = state.watches.lock();
        watches.iter().filter_map(|(client, path)| Some((session(client)?, path.into()))).collect()
    }

    fn digests(&self) -> Vec<(Zxid, u64)> {
        let log = self.replica.digest_log().into_iter();
        log.map(|(zxid, digest)| (zxid, self.veil(digest.0))).collect()
    }

    fn reset_summary(&mut self) {
        self.outlets.connections.counters = Counters::default();
        self.replica.reset_proposal_sizes();
    }

    fn reset_connections(&mut self) {
        self.outlets.connections.reset_counters();
    }
}
