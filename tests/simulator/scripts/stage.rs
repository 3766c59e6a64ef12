//! The words that scripts are written in.

use zoolet::model::{
    ANY_VERSION, Acl, CreateMode, ErrorCode, Perms, Query, Read, Request, Write, Zxid,
};
use zoolet::replica::Channel;
use zoolet::zab::{Message, Status};

use crate::world::{Crash, Id, MS, NEVER, Outcome, Params, SECOND, Sim};

pub fn create_as(path: &str, mode: CreateMode) -> Write<'static> {
    let acl = [Acl::anyone(Perms::ALL)].into();
    Write::Create { path: path.to_owned().into(), data: None, acl, mode }
}

pub fn create(path: &str) -> Request<'static> {
    Request::Write(create_as(path, CreateMode::Persistent))
}

pub fn ephemeral(path: &str) -> Request<'static> {
    Request::Write(create_as(path, CreateMode::Ephemeral))
}

pub fn delete(path: &str) -> Request<'static> {
    Request::Write(Write::Delete { path: path.to_owned().into(), version: ANY_VERSION })
}

pub fn set(path: &str, data: impl Into<Vec<u8>>) -> Request<'static> {
    let data = Some(data.into().into());
    Request::Write(Write::SetData { path: path.to_owned().into(), data, version: ANY_VERSION })
}

pub fn read(path: &str, query: Query) -> Request<'static> {
    Request::Read(Read { path: path.to_owned().into(), query })
}

/// Snapshots come every few writes, in many blocks, and the journal behind them is purged.
pub fn quick_to_purge(voters: usize) -> Params {
    Params {
        segment_bytes: 512,
        snapshot_after_bytes: 1000,
        snapshot_block_bytes: 40,
        retain_snapshots: 1,
        ..Params::calm(voters)
    }
}

/// Tells a story again for each disk operation at which it could be cut short. The story says
/// whether it met the crash that it set for after that many.
pub fn at_every_disk_operation(story: impl Fn(u64) -> bool) {
    let steps = (0..1000).take_while(|&operations| story(operations)).count();
    assert!((5..1000).contains(&steps), "the story has {steps} disk operations");
}

impl Sim {
    /// A founded ensemble at rest, and its `N` servers: the leader, then the others by falling id,
    /// which is the order in which they win a tie.
    pub fn elected<const N: usize>() -> (Self, [Id; N]) {
        Self::elected_with(Params::calm(N))
    }

    pub fn elected_with<const N: usize>(params: Params) -> (Self, [Id; N]) {
        let mut sim = Self::new(params);
        sim.network.sent = Some(Vec::new());
        sim.expect("a founding", |sim| sim.ledger.last() > Zxid::ZERO);
        sim.settle();
        let leader = sim.leader().expect("a leader");
        let others = (0..N).rev().filter(|&id| id != leader);
        let ids: Vec<_> = [leader].into_iter().chain(others).collect();
        (sim, ids.try_into().expect("as many servers as names"))
    }

    /// Runs until `is_reached`, stopping at that very step.
    #[track_caller]
    pub fn until(&mut self, is_reached: impl FnMut(&Self) -> bool) {
        assert!(self.reaches(30 * SECOND, is_reached), "the story never got this far");
    }

    /// Long enough for all that needs no timeout.
    pub fn breathe(&mut self) {
        self.run_for(50 * MS);
    }

    /// Ends every fault, and waits until every member serves the same state.
    pub fn settle(&mut self) {
        self.heal();
        self.breathe();
        self.expect("calm", |sim| sim.is_served_everywhere() && sim.has_converged());
    }

    /// Waits until one of `candidates` leads.
    #[track_caller]
    pub fn elect(&mut self, candidates: &[Id]) -> Id {
        self.until(|sim| sim.leader().is_some_and(|leader| candidates.contains(&leader)));
        self.leader().expect("just seen")
    }

    // Faults. Each lasts until it is undone, or until `heal` or `settle`.

    pub fn kill(&mut self, id: Id) {
        self.crash(id, Crash::Kill, NEVER);
    }

    pub fn power_off(&mut self, ids: &[Id]) {
        ids.iter().for_each(|&id| self.crash(id, Crash::PowerLoss, NEVER));
    }

    pub fn start(&mut self, ids: &[Id]) {
        ids.iter().for_each(|&id| self.servers[id].due = self.now);
    }

    pub fn isolate(&mut self, id: Id) {
        self.block(NEVER, |from, to| from == id || to == id);
    }

    pub fn cut(&mut self, a: Id, b: Id) {
        self.block(NEVER, |from, to| [from, to] == [a, b] || [from, to] == [b, a]);
    }

    /// The next message that `matches` stays on the wire, with all that follow it.
    pub fn hold(&mut self, from: Id, to: Id, matches: fn(&Message) -> bool) {
        self.network.holds[from][to] = Some(matches);
    }

    pub fn release(&mut self, from: Id, to: Id) {
        self.network.holds[from][to] = None;
        self.servers[to].wake(self.now);
    }

    pub fn stall_disk(&mut self, id: Id) {
        self.servers[id].stalled_until = NEVER;
    }

    pub fn resume_disk(&mut self, id: Id) {
        self.servers[id].stalled_until = 0;
    }

    /// Lets `id` crash after so many disk operations. False if `is_past` came true first.
    pub fn crashes_before(
        &mut self,
        id: Id,
        operations: u64,
        is_past: impl Fn(&Self) -> bool,
    ) -> bool {
        self.servers[id].disk.crash_after(operations);
        self.until(|sim| sim.servers[id].process.is_none() || is_past(sim));
        self.servers[id].process.is_none()
    }

    // Clients.

    /// Creates a znode through `server`, in a session that is closed again.
    #[track_caller]
    pub fn write(&mut self, server: Id, path: &str) {
        let client = self.session(server);
        self.ask(client, create(path)).unwrap();
        self.ask(client, Request::Close).unwrap();
    }

    /// Creates `/n0` to `/n39`: enough, if it is [`quick_to_purge`], to leave an absent server
    /// in need of a snapshot.
    pub fn write_many(&mut self, server: Id) {
        let client = self.session(server);
        for number in 0..40 {
            self.ask(client, create(&format!("/n{number}"))).unwrap();
        }
        self.ask(client, Request::Close).unwrap();
        self.breathe();
    }

    /// Cuts `leader` off, and has it log a create that nobody else sees and no client still wants.
    pub fn log_alone(&mut self, leader: Id, path: &str) {
        let client = self.session(leader);
        self.breathe();
        self.isolate(leader);
        self.call(client, create(path));
        self.breathe();
        self.disconnect(client);
        assert!(self.servers[leader].witness.durable.last > self.ledger.last());
    }

    /// A client on the network, with a new session attached to `server`.
    #[track_caller]
    pub fn session(&mut self, server: Id) -> usize {
        let client = self.add_client(Channel::Network, self.params.session_timeout);
        self.attach(client, server);
        client
    }

    #[track_caller]
    pub fn attach(&mut self, client: usize, server: Id) {
        self.until(|sim| sim.serves(server));
        self.connect(client, server);
        self.until(|sim| sim.clients[client].is_attached());
    }

    pub fn embedded_session(&mut self, server: Id) -> usize {
        let client = self.add_client(Channel::Embedded, self.params.session_timeout);
        self.attach(client, server);
        client
    }

    /// The client goes away without a word, and its session expires.
    pub fn expire(&mut self, client: usize) {
        let session = self.clients[client].session();
        self.disconnect(client);
        self.until(|sim| sim.ledger.has_expired(session));
        self.breathe();
    }

    /// Waits for the answer to a [`Sim::call`].
    #[track_caller]
    pub fn wait(&mut self, call: usize) -> Result<Outcome, ErrorCode> {
        self.until(|sim| sim.is_answered(call));
        self.calls[call].answer.clone().expect("just seen").result
    }

    #[track_caller]
    pub fn ask(&mut self, client: usize, request: Request<'static>) -> Result<Outcome, ErrorCode> {
        let call = self.call(client, request);
        self.wait(call)
    }

    pub fn is_answered(&self, call: usize) -> bool {
        self.calls[call].answer.is_some()
    }

    // Looking.

    #[track_caller]
    pub fn status(&self, id: Id) -> Status {
        self.servers[id].status().expect("the server is running")
    }

    pub fn epoch(&self, id: Id) -> u32 {
        self.status(id).promises.current_epoch.0
    }

    pub fn serves(&self, id: Id) -> bool {
        self.servers[id].replica().is_some_and(|replica| replica.leader().is_some())
    }

    /// Whether the server is running, and its tree has this znode.
    pub fn has(&self, id: Id, path: &str) -> bool {
        self.servers[id].replica().is_some_and(|r| r.shared().inspect().tree.get(path).is_some())
    }

    pub fn all_have(&self, path: &str) -> bool {
        (0..self.servers.len()).all(|id| self.has(id, path))
    }

    pub fn none_has(&self, path: &str) -> bool {
        !(0..self.servers.len()).any(|id| self.has(id, path))
    }

    /// Whether such a message was sent since the last [`Sim::forget_messages`].
    pub fn has_sent(&self, from: Id, to: Id, matches: impl Fn(&Message) -> bool) -> bool {
        let mut sent = self.network.sent.iter().flatten();
        sent.any(|(sender, receiver, message)| {
            (*sender, *receiver) == (from, to) && matches(message)
        })
    }

    pub fn forget_messages(&mut self) {
        self.network.sent = Some(Vec::new());
    }
}
