//! The engine's thread. Each turn hands the replica all that has arrived, then carries out what it
//! decided: one read and one write per socket, and one group of work for the disk.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::client_port::{ClientPort, PortState};
use super::disk::{Chore, DiskNews, DiskThread};
use super::evidence::Evidence;
use super::mailbox::{Letter, SocketId, SocketWaker};
use super::outlets::{Outlets, Replica};
use super::peers::Peers;
use super::status::{Role, ServerEvent, Standing};
use super::{Handle, embedded};
use crate::config::Settings;
use crate::model::{Error, ErrorCode, Tick};
use crate::replica::{Incident, OnDamage};
use crate::tree::View;
use crate::zab::{DiskEvent, DiskOp, Output};

/// The longest sleep, which keeps a deadline of "never" within what timers can hold.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);
/// How long a turn may spend on clients, however many there are, before peers are heard again.
const CLIENTS_TIME: Duration = Duration::from_millis(10);

pub(super) struct Engine {
    pub settings: Settings,
    pub handle: Arc<Handle>,
    pub replica: Replica,
    pub outlets: Outlets,
    pub peers: Peers,
    /// None for a server in memory.
    pub disk: Option<DiskThread>,
    pub announce: Box<dyn Fn(ServerEvent) + Send>,
    pub run: Run,
}

/// What the engine keeps from turn to turn.
#[derive(Default)]
pub(super) struct Run {
    now: Tick,
    letters: Vec<Letter>,
    /// Connections that wait to be served, each in its turn.
    ready_clients: VecDeque<Arc<SocketWaker>>,
    port: PortState,
    disk_ops: Vec<DiskOp>,
    is_reopening: bool,
    /// Held until the majority's state is here to compare it with.
    outvoted: Option<Evidence>,
    /// A failure that reopening did not mend.
    final_failure: Option<Error>,
    /// Embedded sessions have until then to close.
    stops_at: Option<Tick>,
    has_more_to_do: bool,
    published: Standing,
}

impl Engine {
    pub async fn run(mut self) {
        let clock = self.handle.clock;
        let mut alarm = Tick(0);
        let mut sleep = pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            self.turn();
            if self
                .run
                .stops_at
                .is_some_and(|limit| self.outlets.embedded.is_empty() || limit <= self.run.now)
            {
                return;
            }
            let deadline = self.deadline().min(self.run.now + LONGEST_SLEEP);
            // Moving a timer costs more than waking early now and then.
            if deadline > self.run.now && (deadline < alarm || sleep.is_elapsed()) {
                alarm = deadline;
                sleep.as_mut().reset(clock.instant(alarm).into());
            }
            let mut is_due =
                |context: &mut std::task::Context<'_>| match self.handle.mailbox.poll(context) {
                    Poll::Pending if deadline > self.run.now => sleep.as_mut().poll(context),
                    _ => Poll::Ready(()),
                };
            if poll_fn(|context| Poll::Ready(is_due(context).is_ready())).await {
                // However busy the engine is, tokio must get to look at the sockets.
                tokio::task::yield_now().await;
            } else {
                poll_fn(is_due).await;
            }
        }
    }

    fn deadline(&self) -> Tick {
        let Outlets { connections, embedded } = &self.outlets;
        let own = if self.run.has_more_to_do {
            Tick(0)
        } else {
            self.run.stops_at.unwrap_or(Tick::NEVER)
        };
        own.min(self.replica.deadline())
            .min(self.peers.deadline())
            .min(connections.deadline())
            .min(self.run.port.read_only.deadline())
            .min(embedded.deadline())
    }

    fn turn(&mut self) {
        let moment = self.handle.clock.moment();
        let now = self.handle.clock.at(moment);
        self.outlets.connections.timings.turn = moment;
        (self.run.now, self.outlets.connections.now, self.run.has_more_to_do) =
            (now.tick, now.tick, false);
        self.replica.set_time(now);
        let mut letters = std::mem::take(&mut self.run.letters);
        self.handle.mailbox.collect(&mut letters);
        letters.drain(..).for_each(|letter| self.read(letter));
        self.run.letters = letters;
        self.serve_clients();
        embedded::submit_backlogs(&mut self.outlets, &mut self.replica, now.tick);

        self.replica.advance_protocol(&mut self.outlets);
        // Peers and the disk start on their work while this thread applies what is committed.
        self.carry_out();
        self.replica.apply(&mut self.outlets);
        self.client_port().tend_read_only();
        self.outlets.connections.flush_all(&mut self.replica);

        embedded::submit_backlogs(&mut self.outlets, &mut self.replica, now.tick);
        self.outlets.connections.settle_timings(self.handle.clock);
        self.outlets.connections.resume(&self.replica);
        self.outlets.connections.drop_overdue(&mut self.replica);
        self.peers.dial(&self.replica, now.tick);
        self.tend_storage();
        self.publish_standing();
    }

    fn client_port(&mut self) -> ClientPort<'_> {
        let Self { settings, handle, replica, outlets, run, .. } = self;
        let (clock, address) = (handle.clock, handle.client_address);
        ClientPort {
            settings,
            replica,
            outlets,
            clock,
            address,
            secure_address: handle.secure_client_address,
            state: &mut run.port,
        }
    }

    fn serve_clients(&mut self) {
        self.client_port().tend_read_only();
        let mut limit = None;
        while let Some(ready) = self.run.ready_clients.pop_front() {
            let now = self.handle.clock.tick();
            if let SocketId::Client(id) = ready.take() {
                self.client_port().serve(id, now);
            }
            if now >= *limit.get_or_insert(now + CLIENTS_TIME) {
                self.run.has_more_to_do = true;
                return;
            }
        }
    }

    fn read(&mut self, letter: Letter) {
        let Self { settings, handle, replica, outlets, peers, run, .. } = self;
        match letter {
            Letter::Ready(ready) => match ready.socket {
                SocketId::Client(_) => run.ready_clients.push_back(ready),
                SocketId::Peer(peer) => {
                    ready.take();
                    peers.read(peer, replica, outlets);
                }
            },
            Letter::Accepted(stream, address) => {
                let (id, mailbox) = (handle.new_client_id(), handle.mailbox.clone());
                self.client_port().admit(id, stream, address, &mailbox);
            }
            Letter::Linked { peer, dialler, stream } => {
                // What is queued for a former link must not go out on the new one.
                self.carry_out();
                self.peers.on_linked(
                    peer,
                    dialler,
                    stream,
                    self.run.now,
                    &mut self.replica,
                    &mut self.outlets,
                );
            }
            Letter::DialFailed(peer, error) => peers.on_dial_failed(peer, &error, run.now),
            Letter::Disk(news) => self.hear_from_disk(news),
            Letter::Command(client, command) => match (&run.final_failure, run.stops_at) {
                (Some(failure), _) => command.refuse(failure.code()),
                (_, Some(_)) => command.refuse(ErrorCode::Closed),
                _ => outlets.embedded.handle(client, command, replica),
            },
            Letter::Inquiry(inquiry) => inquiry(&mut self.client_port()),
            Letter::CutOff(unreachable) => peers.cut_off(unreachable, replica, outlets),
            Letter::Stop => {
                run.stops_at = Some(run.now + settings.election_timeout * 2);
                outlets.embedded.close_all();
            }
        }
    }

    fn hear_from_disk(&mut self, news: DiskNews) {
        match news {
            DiskNews::Reopened(recovered) => {
                tracing::info!(id = %self.settings.id, "started again from disk");
                self.run.is_reopening = false;
                self.replica.restart(*recovered);
            }
            DiskNews::GaveUp(error) => {
                tracing::error!(id = %self.settings.id, "stopped for good: {error}");
                self.run.is_reopening = true;
                self.replica.fail(error.clone(), &mut self.outlets);
                self.peers.close_all();
                self.outlets.embedded.end_all(error.code(), &mut self.replica);
                self.run.final_failure = Some(error);
            }
            _ if self.replica.failure().is_some() => {}
            DiskNews::Synced(event, took) => {
                self.run.port.syncs.add(took, 1);
                self.replica.handle_disk(event);
            }
            DiskNews::Event(event) => self.replica.handle_disk(event),
            DiskNews::Snapshot(written) => self.replica.handle_snapshot(written, &mut self.outlets),
            DiskNews::Scrubbed(outcome) => self.replica.handle_scrub(outcome, &mut self.outlets),
            DiskNews::Failed(error) => self.replica.fail(error, &mut self.outlets),
        }
    }

    fn carry_out(&mut self) {
        for output in self.replica.outputs() {
            match output {
                Output::Send { to, message } => self.peers.send(to, &message),
                Output::Disconnect(peer) => self.peers.close(peer),
                Output::Disk(op) => self.run.disk_ops.push(op),
            }
        }
        self.run.has_more_to_do |= !self.peers.flush(&mut self.replica, &mut self.outlets);
        match &self.disk {
            _ if self.run.disk_ops.is_empty() => {}
            Some(disk) => disk.submit(&mut self.run.disk_ops),
            None => {
                for op in self.run.disk_ops.drain(..) {
                    if let DiskOp::Sync(write) = op {
                        self.replica.handle_disk(DiskEvent::Durable(write));
                        self.run.has_more_to_do = true;
                    }
                }
            }
        }
    }

    fn tend_storage(&mut self) {
        match (self.replica.failure(), &self.disk) {
            (Some(_), _) if self.run.is_reopening => {}
            (Some(_), Some(disk)) => {
                self.run.is_reopening = true;
                self.peers.close_all();
                let suspect = || View::of(&self.replica.shared().inspect().tree);
                let mut evidence =
                    self.replica.finding().map(|finding| Evidence { finding, suspect: suspect() });
                if self.replica.on_damage() == OnDamage::Discard {
                    self.run.outvoted = evidence.take();
                }
                disk.reopen(self.replica.on_damage(), evidence);
            }
            (Some(error), None) => self.hear_from_disk(DiskNews::GaveUp(error.clone())),
            (None, Some(disk)) => {
                if let Some(evidence) =
                    self.run.outvoted.take_if(|_| self.replica.leader().is_some())
                {
                    disk.keep_evidence(evidence, View::of(&self.replica.shared().inspect().tree));
                }
                let snapshot = self.replica.next_snapshot().map(Chore::Snapshot);
                snapshot
                    .or_else(|| self.replica.next_scrub().map(Chore::Scrub))
                    .into_iter()
                    .for_each(|chore| disk.begin(chore));
            }
            (None, None) => {}
        }
    }

    /// Events follow the status, so that a callback finds it no older than its event.
    fn publish_standing(&mut self) {
        let incidents: Vec<_> = std::iter::from_fn(|| self.replica.next_incident()).collect();
        let Self { replica, run, .. } = self;
        let repairs =
            incidents.iter().filter(|incident| matches!(incident, Incident::Repaired(_))).count();
        let role = if run.final_failure.is_some() {
            Role::Stopped
        } else {
            Role::of(replica, self.settings.id)
        };
        let is_voter = matches!(role, Role::Standalone | Role::Leader | Role::Follower);
        let doubt = || {
            replica
                .finding()
                .map(|finding| Error::new(ErrorCode::DataInconsistency, finding.to_string()))
        };
        let standing = Standing {
            role,
            leader: replica.leader(),
            votes: is_voter && !replica.zab().status().promises.forgetful,
            divergences: run.published.divergences + (incidents.len() - repairs) as u64,
            has_given_up: run.final_failure.is_some(),
            repairs: run.published.repairs + repairs as u64,
            failure: run.final_failure.as_ref().or(replica.failure()).cloned().or_else(doubt),
        };
        if standing == run.published {
            return;
        }
        *self.handle.standing.lock() = standing.clone();
        let before = std::mem::replace(&mut run.published, standing.clone());
        for incident in incidents {
            (self.announce)(match incident {
                Incident::Diverged(finding) => {
                    ServerEvent::Diverged { zxid: finding.zxid, description: finding.to_string() }
                }
                Incident::Repaired(zxid) => ServerEvent::Repaired { zxid },
            });
        }
        if let Some(failure) = standing.failure.filter(|failure| {
            role == Role::Stopped
                && (before.failure.as_ref() != Some(failure)
                    || before.has_given_up != standing.has_given_up)
        }) {
            (self.announce)(if standing.has_given_up {
                ServerEvent::GaveUp(failure)
            } else {
                ServerEvent::Failed(failure)
            });
        }
        if (role, standing.leader) != (before.role, before.leader) {
            (self.announce)(ServerEvent::RoleChanged { role, leader: standing.leader });
        }
    }
}

/// Also runs after a panic, so that no caller is left waiting.
impl Drop for Engine {
    fn drop(&mut self) {
        let has_panicked = self.run.stops_at.is_none();
        let code = if has_panicked { ErrorCode::SystemError } else { ErrorCode::Closed };
        let failure = has_panicked.then(|| Error::new(code, "the engine's thread panicked"));
        let last = self.run.published.clone();
        *self.handle.standing.lock() = Standing {
            role: Role::Stopped,
            leader: None,
            votes: false,
            failure: failure.clone(),
            ..last
        };
        failure.into_iter().for_each(|failure| (self.announce)(ServerEvent::GaveUp(failure)));
        for letter in self.handle.mailbox.close() {
            if let Letter::Command(_, command) = letter {
                command.refuse(code);
            }
        }
        self.outlets.embedded.end_all(code, &mut self.replica);
    }
}
