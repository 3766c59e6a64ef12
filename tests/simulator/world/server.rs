//! One machine, and the turn of its engine, in the order of `runtime::engine`.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use zoolet::model::{Connect, Membership, Now, ServerId, Tick};
use zoolet::replica::{self, Channel, OnDamage, Recovered, Replica};
use zoolet::watch::ClientId;
use zoolet::zab::{self, Output, Status};

use super::corruption::{STRAY_PATH, write_astray};
use super::network::{Link, Peer};
use super::notice::{Notice, Notices};
use super::storage::{DiskNews, Storage};
use super::{Id, MAX_SERVERS, MS, NEVER, Sim, Time};
use crate::fake_disk::FakeDisk;
use crate::oracle::{Corruption, Mark, User, Witness};

/// More turns than this in a row, with nothing arriving and no time passing, are spinning.
const MOST_IDLE_TURNS: u32 = 8;

pub struct Server {
    pub disk: FakeDisk,
    /// Its settings.
    pub configured: Membership,
    pub joins: bool,
    pub process: Option<Box<Process>>,
    pub witness: Witness,
    /// Of its next turn; or of its start, while it is down.
    pub due: Time,
    pub paused_until: Time,
    pub stalled_until: Time,
    pub wall_offset: i64,
    /// Its tree goes wrong in the next transaction that it applies as a follower.
    pub misapplies: bool,
    pub(super) storage: Storage,
    /// In order of arrival.
    inbox: VecDeque<(Time, Letter)>,
}

pub struct Process {
    /// A request's tag is its place in [`Sim::calls`].
    pub replica: Replica<usize>,
    pub(super) notices: Notices,
    pub(super) peers: [Peer; MAX_SERVERS],
    /// Requests that the replica has yet to take.
    backlogs: BTreeMap<ClientId, VecDeque<usize>>,
    is_reopening: bool,
    idle_turns: u32,
    last_turn: Tick,
}

pub(super) enum Letter {
    Linked(Id, Link),
    DialFailed(Id),
    Disk(DiskNews),
    Connect(ClientId, Channel, Connect, User),
    /// A backlog may go on.
    Resumed,
    Request(ClientId, usize),
    Disconnect(ClientId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    /// The page cache stays, and its sockets are closed.
    Kill,
    /// Unsynced writes may go, and nobody is told.
    PowerLoss,
}

impl Server {
    pub(super) fn new(seed: u64, configured: Membership, joins: bool, starts_at: Time) -> Self {
        Self {
            disk: FakeDisk::new(seed),
            configured,
            joins,
            process: None,
            witness: Witness::default(),
            due: starts_at,
            paused_until: 0,
            stalled_until: 0,
            wall_offset: 0,
            misapplies: false,
            storage: Storage::default(),
            inbox: VecDeque::new(),
        }
    }

    /// Unless it is down or has failed.
    pub fn replica(&self) -> Option<&Replica<usize>> {
        self.process.as_ref().map(|process| &process.replica).filter(|r| r.failure().is_none())
    }

    pub fn status(&self) -> Option<Status> {
        self.replica().map(|replica| replica.zab().status())
    }

    pub fn wake(&mut self, at: Time) {
        if self.process.is_some() {
            self.due = self.due.min(at);
        }
    }

    pub(super) fn post(&mut self, at: Time, letter: Letter) {
        self.inbox.insert(self.inbox.partition_point(|&(other, _)| other <= at), (at, letter));
        self.wake(at);
    }
}

impl Sim {
    fn clock(&self, id: Id) -> Now {
        let tick = Tick(self.now / MS);
        Now { tick, wall: 1_800_000_000_000 + tick.0 as i64 + self.servers[id].wall_offset }
    }

    pub(super) fn step_engine(&mut self, id: Id) {
        let Some(mut process) = self.servers[id].process.take() else { return self.boot(id) };
        let (has_input, _) = self.turn(id, &mut process);
        let tick = self.clock(id).tick;
        let is_idle = std::mem::replace(&mut process.last_turn, tick) == tick && !has_input;
        process.idle_turns = if is_idle { process.idle_turns + 1 } else { 0 };
        if process.replica.deadline() <= tick {
            assert!(process.idle_turns < MOST_IDLE_TURNS, "deadline: server {id} spins");
        } else if self.servers[id].due > self.now && self.one_in(16) {
            let (_, has_acted) = self.turn(id, &mut process);
            assert!(!has_acted, "deadline: server {id} had work to do, and asked for no turn");
        }
        self.servers[id].process = Some(process);
    }

    /// Says whether anything came in, and whether anything went out.
    fn turn(&mut self, id: Id, process: &mut Process) -> (bool, bool) {
        process.replica.set_time(self.clock(id));
        let (now, mut has_input) = (self.now, false);
        let slow = self.clients.iter().filter(|client| client.backed_up_until > now);
        process.notices.backed_up = slow.filter_map(|c| Some(c.connection.as_ref()?.id)).collect();
        while let Some((_, letter)) = self.servers[id].inbox.pop_front_if(|(at, _)| *at <= now) {
            has_input = true;
            self.read_letter(id, process, letter);
        }
        has_input |= self.read_links(id, process);
        self.submit_backlogs(process);
        process.replica.advance_protocol(&mut process.notices);
        let has_outputs = self.carry_out(id, process);
        self.apply(id, process);
        self.submit_backlogs(process);

        self.inspect_replica(id, &process.replica);
        let shown = process.notices.queue.iter().map(|(_, notice)| notice.shows()).max();
        self.inspect_health(id, &mut process.replica, shown);
        let has_news = !process.notices.queue.is_empty();
        self.hand_out_notices(id, process);
        if has_news {
            self.inspect_trust();
        }
        let network_due = self.tend_links(id, process);
        self.tend_storage(id, process);
        let server = &mut self.servers[id];
        let deadline = process.replica.deadline().0.saturating_mul(MS);
        server.due = deadline.min(network_due).min(server.inbox.front().map_or(NEVER, |l| l.0));
        (has_input, has_outputs || has_news)
    }

    fn hand_out_notices(&mut self, id: Id, process: &mut Process) {
        let Process { notices: Notices { queue, suspended, .. }, backlogs, .. } = process;
        for (client, notice) in queue.drain(..) {
            match notice {
                Notice::Departed(_) => drop(backlogs.remove(&client)),
                Notice::Suspended(_) => drop(suspended.insert(client)),
                Notice::Attached(_) if suspended.remove(&client) => {
                    self.servers[id].post(self.now, Letter::Resumed);
                }
                _ => {}
            }
            if let Some(first) = self.hear(client, notice) {
                backlogs.entry(client).and_modify(|backlog| backlog.push_front(first));
            }
        }
    }

    fn read_letter(&mut self, id: Id, process: &mut Process, letter: Letter) {
        let Process { replica, notices, backlogs, .. } = process;
        match letter {
            Letter::Linked(peer, link) => {
                self.carry_out(id, process);
                self.on_linked(id, process, peer, link);
            }
            Letter::DialFailed(peer) => self.on_dial_failed(&mut process.peers[peer]),
            Letter::Disk(DiskNews::Reopened(recovered)) => {
                self.coverage.reach(Mark::Reopen);
                process.is_reopening = false;
                replica.restart(*recovered);
                self.servers[id].witness.corruption = None;
            }
            Letter::Disk(_) if replica.failure().is_some() => {}
            Letter::Disk(DiskNews::Event(event)) => replica.handle_disk(event),
            Letter::Disk(DiskNews::Snapshot(written)) => replica.handle_snapshot(written, notices),
            Letter::Disk(DiskNews::Scrubbed(outcome)) => replica.handle_scrub(outcome, notices),
            Letter::Disk(DiskNews::Failed(error)) => replica.fail(error, notices),
            Letter::Resumed => {}
            Letter::Connect(client, channel, connect, user) => {
                backlogs.insert(client, VecDeque::new());
                replica.connect(client, channel, connect, user.credentials());
            }
            Letter::Request(client, call) => {
                backlogs.entry(client).and_modify(|backlog| backlog.push_back(call));
                self.submit_backlogs(process);
            }
            Letter::Disconnect(client) => {
                backlogs.remove(&client);
                replica.disconnect(client);
            }
        }
    }

    fn submit_backlogs(&mut self, process: &mut Process) {
        let Process { replica, notices, backlogs, .. } = process;
        for (&client, backlog) in backlogs {
            while !notices.suspended.contains(&client)
                && let Some(call) = backlog.pop_front_if(|_| replica.accepts(client))
            {
                replica.submit(client, call, self.calls[call].request.clone(), notices);
            }
        }
    }

    fn carry_out(&mut self, id: Id, process: &mut Process) -> bool {
        let outputs: Vec<_> = process.replica.outputs().collect();
        let has_outputs = !outputs.is_empty();
        for output in outputs {
            if self.is_tracing {
                self.trace_output(id, &output);
            }
            self.inspect_output(id, &process.replica, &output);
            self.lie_in_wait(id, &output);
            match output {
                Output::Send { to, message } => self.send(id, process, to.0 as Id, message),
                Output::Disconnect(peer) => self.close_link(process, peer.0 as Id),
                Output::Disk(op) => self.submit_to_disk(id, op),
            }
        }
        has_outputs
    }

    fn trace_output(&self, id: Id, output: &Output) {
        let text = format!("{output:?}");
        // Payloads would drown the rest.
        let text = text.split("b\"").next().unwrap_or_default();
        self.trace(format_args!("{id} {text}"));
    }

    fn apply(&mut self, id: Id, process: &mut Process) {
        let Process { replica, notices, .. } = process;
        let follows = replica.leader().is_some_and(|leader| leader.0 != id as u64);
        if self.servers[id].misapplies
            && follows
            && replica.zab().status().committed > replica.shared().inspect().tree.zxid()
        {
            self.servers[id].misapplies = false;
            self.note_corruption(id, Corruption::Znode(STRAY_PATH.into()));
            write_astray(&mut replica.shared().write().tree);
        }
        replica.apply(notices);
    }

    fn tend_storage(&mut self, id: Id, process: &mut Process) {
        match process.replica.failure().cloned() {
            Some(_) if process.is_reopening => {}
            Some(error) => {
                self.trace(format_args!("{id} fails: {error}"));
                self.servers[id].witness.note_failure(id, &error);
                process.is_reopening = true;
                (0..self.servers.len()).for_each(|peer| self.close_link(process, peer));
                self.inspect_remedy(id, process.replica.on_damage());
                self.reopen(id, process.replica.on_damage());
            }
            None => {
                if let Some(view) = process.replica.next_snapshot() {
                    self.begin_snapshot(id, view);
                } else if let Some(view) = process.replica.next_scrub() {
                    self.see_if_corruption_is_gone(id, &process.replica);
                    self.begin_scrub(id, view);
                }
            }
        }
    }

    fn boot(&mut self, id: Id) {
        self.servers[id].due = self.now + 100 * MS;
        self.servers[id].inbox.clear();
        let on_damage = OnDamage::among(&self.servers[id].configured, ServerId(id as u64));
        let Some(recovered) = self.open_journal(id, on_damage) else { return };
        let replica = self.new_replica(id, recovered);
        self.servers[id].due = self.now;
        self.servers[id].process = Some(Box::new(Process {
            replica,
            notices: Notices::default(),
            peers: Default::default(),
            backlogs: BTreeMap::new(),
            is_reopening: false,
            idle_turns: 0,
            last_turn: Tick::NEVER,
        }));
    }

    fn new_replica(&mut self, id: Id, recovered: Recovered) -> Replica<usize> {
        let mut seed = [0; 32];
        self.rng.fill(&mut seed);
        let options = replica::Options {
            zab: zab::Options {
                id: ServerId(id as u64),
                founders: self.servers[id].configured.clone(),
                join: self.servers[id].joins,
                tuning: self.params.tuning.clone(),
            },
            min_session_timeout: Duration::from_secs(1),
            max_session_timeout: Duration::from_secs(60),
            max_watches_per_client: 1 << 20,
            snapshot_after_bytes: self.params.snapshot_after_bytes,
            reap_interval: Duration::from_millis(300),
            super_digest: None,
            digest: self.params.digests[seed[0] as usize % self.params.digests.len()],
            scrub_interval: self.params.scrub_interval.map(Duration::from_micros),
        };
        Replica::new(options, recovered, seed, self.clock(id))
    }

    /// The server stays down until `starts_at`.
    pub fn crash(&mut self, id: Id, how: Crash, starts_at: Time) {
        self.trace(format_args!("{id} crashes: {how:?}"));
        let server = &mut self.servers[id];
        let (process, inbox) = (server.process.take(), std::mem::take(&mut server.inbox));
        (server.due, server.paused_until, server.misapplies) = (starts_at, 0, false);
        server.storage.stop();
        server.witness.corruption = None;
        match how {
            Crash::Kill => server.disk.kill(),
            Crash::PowerLoss => server.disk.power_loss(),
        }
        if let Some(mut process) = process.filter(|_| how == Crash::Kill) {
            (0..self.servers.len()).for_each(|peer| self.close_link(&mut process, peer));
            for (_, letter) in inbox {
                if let Letter::Linked(peer, link) = letter {
                    self.hang_up(&link, peer);
                }
            }
        }
        self.drop_clients_of(id, how);
    }
}
