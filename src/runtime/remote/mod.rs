//! The thread that carries one session to a server across the network: Zoolet, or Apache ZooKeeper.

mod conversation;
mod dial;
mod options;
mod sasl;
mod target;

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;

use self::conversation::Conversation;
use self::dial::{Dialler, Greeted};
pub use self::options::Options;
use super::stream::Stream;
use super::{Clock, Command, Errand, Host, LOOKUP_PATIENCE, Unheeded, sys, system_error};
use crate::model::{Connect, ErrorCode, Request, Result, Tick};
use crate::replica::Grant;
use crate::wire;

/// Requests beyond this much unsent stay where they are known not to have happened.
const OUTPUT_BYTES: usize = 256 << 10;
const READ_BYTES: usize = 64 << 10;
/// The longest reply. Memory grows with what arrives, not with the length claimed.
const MAX_REPLY_BYTES: usize = 1 << 30;
/// After so many connections in a row that lasted no longer, what was under way is not sent again:
/// it may be the reason.
const BRIEF_CONNECTIONS: u32 = 5;
const BRIEF: Duration = Duration::from_millis(500);
/// How long a session that is closing looks for a server to tell.
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);

/// The way to that thread, from any other.
pub struct Handle {
    pub clock: Clock,
    pub runtime: tokio::runtime::Handle,
    /// What the chroot adds to each path.
    pub chroot_bytes: usize,
    commands: mpsc::UnboundedSender<Command>,
    findings: Arc<Findings>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct Findings {
    /// Held to send and to close the inbox, so that no command slips in unanswered.
    gate: Mutex<()>,
    max_request_bytes: AtomicUsize,
    troubles: Mutex<Vec<String>>,
}

impl Handle {
    /// The thread waits for a [`Command::Connect`], and ends with that session.
    pub fn start(options: Options) -> Result<Self> {
        let (clock, (commands, inbox)) = (Clock::start(), mpsc::unbounded_channel());
        let (max_request_bytes, chroot_bytes) =
            (options.max_request_bytes.into(), options.target.chroot.bytes());
        let findings = Arc::new(Findings {
            gate: Mutex::default(),
            max_request_bytes,
            troubles: Mutex::default(),
        });
        let carry = carry(options, Requests::new(inbox), findings.clone(), clock);
        let (report, started) = std::sync::mpsc::channel();
        let thread =
            sys::spawn(
                "zoolet-client",
                move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                    Ok(runtime) => {
                        let _ = report.send(Ok(runtime.handle().clone()));
                        let _ = runtime.block_on(runtime.spawn(carry));
                        runtime.shutdown_timeout(LOOKUP_PATIENCE);
                    }
                    Err(error) => drop(report.send(Err(system_error(error)))),
                },
            )?;
        let runtime = started.recv().unwrap_or(Err(ErrorCode::SystemError.into()))?;
        Ok(Self {
            clock,
            runtime,
            chroot_bytes,
            commands,
            findings,
            thread: Mutex::new(Some(thread)),
        })
    }

    pub fn send(&self, command: Command) {
        let gate = self.findings.gate.lock();
        let sent = self.commands.send(command);
        drop(gate);
        if let Err(refused) = sent {
            refused.0.refuse(ErrorCode::Closed);
        }
    }

    pub fn max_request_bytes(&self) -> usize {
        self.findings.max_request_bytes.load(Ordering::Relaxed)
    }

    /// What last went wrong with each host.
    pub fn troubles(&self) -> String {
        let troubles = self.findings.troubles.lock();
        let known: Vec<_> = troubles.iter().filter(|text| !text.is_empty()).cloned().collect();
        if known.is_empty() { "no host has answered".into() } else { known.join("; ") }
    }

    /// Call once the session has ended.
    pub fn join(&self) {
        self.thread.lock().take().map(JoinHandle::join);
    }
}

/// What the program has asked for, and no server has been sent.
struct Requests {
    inbox: mpsc::UnboundedReceiver<Command>,
    backlog: VecDeque<Errand>,
    is_closing: bool,
}

impl Requests {
    fn new(inbox: mpsc::UnboundedReceiver<Command>) -> Self {
        Self { inbox, backlog: VecDeque::new(), is_closing: false }
    }

    async fn arrive(&mut self) {
        match self.inbox.recv().await {
            None if self.is_closing => std::future::pending().await,
            command => self.take(command.unwrap_or(Command::Close)),
        }
        self.take_arrived();
    }

    fn take_arrived(&mut self) {
        while let Ok(command) = self.inbox.try_recv() {
            self.take(command);
        }
    }

    fn take(&mut self, command: Command) {
        match command {
            Command::Submit(request, completion) if !self.is_closing => {
                self.backlog.push_back((request, completion));
            }
            Command::Close if !self.is_closing => {
                self.backlog.push_back((Request::Close, Box::new(Unheeded)));
                self.is_closing = true;
            }
            command => command.refuse(ErrorCode::Closed),
        }
    }

    fn put_first(&mut self, errands: Vec<Errand>) {
        errands.into_iter().rev().for_each(|errand| self.backlog.push_front(errand));
    }

    fn fail(&mut self, code: ErrorCode) {
        self.backlog.drain(..).for_each(|(_, completion)| completion.complete(Err(code)));
    }
}

struct Carrier {
    options: Options,
    requests: Requests,
    findings: Arc<Findings>,
    clock: Clock,
    host: Arc<dyn Host>,
    connect: Connect,
    /// The [`Request::Auth`]s that have succeeded, for every connection to begin with.
    credentials: Vec<Request<'static>>,
    /// While there is no connection, calls wait until then and no longer.
    lease: Tick,
    /// How many in a row have been short-lived.
    brief_connections: u32,
    end: ErrorCode,
}

async fn carry(options: Options, mut requests: Requests, findings: Arc<Findings>, clock: Clock) {
    let Some(Command::Connect { timeout, host, .. }) = requests.inbox.recv().await else { return };
    let mut dialler = Dialler::new(options.target.hosts.clone(), options.security.clone(), clock);
    let (connect, end) = (Connect { timeout, ..Connect::default() }, ErrorCode::SystemError);
    let mut carrier = Carrier {
        options,
        requests,
        findings,
        clock,
        host,
        connect,
        credentials: Vec::new(),
        lease: Tick(0),
        brief_connections: 0,
        end,
    };
    carrier.end = loop {
        let greeted = match carrier.find_server(&mut dialler).await {
            Ok(greeted) => greeted,
            Err(end) => break end,
        };
        if let Some(end) = carrier.use_connection(greeted).await {
            break if carrier.requests.is_closing { ErrorCode::Closed } else { end };
        }
    };
}

impl Carrier {
    fn sleep_until(&self, tick: Tick) -> tokio::time::Sleep {
        tokio::time::sleep_until(self.clock.instant(tick).into())
    }

    /// Fails if the session is closed first, or its login or certificate is refused.
    async fn find_server(&mut self, dialler: &mut Dialler) -> Result<Greeted, ErrorCode> {
        let findings = self.findings.clone();
        let mut dialling = pin!(dialler.dial(self.connect, &findings.troubles));
        loop {
            let now = self.clock.tick();
            if self.requests.is_closing {
                self.lease = self.lease.min(now + CLOSING_PATIENCE);
            }
            if now >= self.lease {
                self.requests.fail(ErrorCode::NoLeader);
                if self.requests.is_closing {
                    return Err(ErrorCode::Closed);
                }
            }
            let lease_ends = self.sleep_until(self.lease);
            tokio::select! {
                greeted = &mut dialling => return greeted,
                () = self.requests.arrive() => {}
                () = lease_ends, if now < self.lease => {}
            }
        }
    }

    /// Until it is lost. Gives the reason, if the session is over too.
    async fn use_connection(&mut self, greeted: Greeted) -> Option<ErrorCode> {
        let Greeted { stream, address, reply, asked_at } = greeted;
        let Some((session, password, timeout)) = reply.granted else {
            return Some(ErrorCode::SessionExpired);
        };
        tracing::debug!("session {session} is connected to {address}");
        self.connect = Connect { session, password, timeout, ..self.connect };
        let limit = reply.extended.unwrap_or(self.options.max_request_bytes);
        self.findings.max_request_bytes.store(limit, Ordering::Relaxed);
        let mut talk = Conversation::new(reply.extended.is_some(), asked_at);
        // The host has dropped its lease, though this may be the same one.
        self.lease = Tick(0);
        self.renew_lease(&talk);
        for auth in &self.credentials {
            talk.send((auth.clone(), Box::new(Unheeded)), &self.options.target.chroot, asked_at);
        }
        self.requests.put_first(self.host.clone().attached(Grant { session, password, timeout }));

        let outcome = self.converse(stream, &mut talk).await;
        self.connect.last_seen = self.connect.last_seen.max(talk.seen);
        for auth in std::mem::take(&mut talk.proved) {
            if !self.credentials.contains(&auth) {
                self.credentials.push(auth);
            }
        }
        let end = talk.end;
        if let Err(error) = outcome {
            tracing::info!("session {session} lost its connection to {address}: {error}");
            self.host.suspended(talk.replied);
        }
        let was_brief = self.clock.tick().since(asked_at) < BRIEF;
        self.brief_connections = if was_brief { self.brief_connections + 1 } else { 0 };
        let is_hopeless = self.brief_connections >= BRIEF_CONNECTIONS;
        self.requests.put_first(talk.abandon(!is_hopeless));
        end.or((is_hopeless && self.requests.is_closing).then_some(ErrorCode::Closed))
    }

    fn renew_lease(&mut self, talk: &Conversation) {
        let lease = talk.confirmed + self.connect.timeout * 2 / 3;
        if std::mem::replace(&mut self.lease, lease) != lease {
            self.host.lease(lease);
        }
    }

    /// Ends without an error only when the session does.
    async fn converse(&mut self, stream: Stream, talk: &mut Conversation) -> io::Result<()> {
        // A silent server is left while there is still time to keep the lease through another.
        let (ping_interval, patience) = (self.connect.timeout / 8, self.connect.timeout / 2);
        let (mut reader, mut writer) = tokio::io::split(stream);
        let (mut input, mut written, mut last_heard) = (Vec::new(), 0, self.clock.tick());
        let mut alarm = pin!(self.sleep_until(Tick(0)));
        while talk.end.is_none() {
            let (now, chroot) = (self.clock.tick(), &self.options.target.chroot);
            if written == talk.output.len() {
                talk.output.clear();
                written = 0;
            }
            // Done in every round, so that a flood of events starves neither requests nor pings.
            self.requests.take_arrived();
            while let Some(errand) =
                self.requests.backlog.pop_front_if(|_| talk.output.len() < OUTPUT_BYTES)
            {
                talk.send(errand, chroot, now);
            }
            if now >= talk.last_proof_sent + ping_interval {
                talk.ping(chroot, now);
            }
            if alarm.is_elapsed() {
                let due = (talk.last_proof_sent + ping_interval).min(last_heard + patience);
                alarm.as_mut().reset(self.clock.instant(due).into());
            }
            input.reserve(READ_BYTES);
            tokio::select! {
                biased;
                count = writer.write(&talk.output[written..]), if written < talk.output.len() => {
                    written += count?;
                }
                count = reader.read_buf(&mut input) => {
                    if count? == 0 {
                        return Err(io::Error::other("closed by the server"));
                    }
                    last_heard = self.clock.tick();
                    self.take_frames(&mut input, talk)?;
                }
                () = self.requests.arrive() => {}
                () = &mut alarm => {
                    if self.clock.tick() >= last_heard + patience {
                        return Err(io::Error::other(format!("no answer in {patience:?}")));
                    }
                }
            }
        }
        Ok(())
    }

    fn take_frames(&mut self, input: &mut Vec<u8>, talk: &mut Conversation) -> io::Result<()> {
        let mut rest = &input[..];
        while let Some((frame, size)) =
            wire::split_frame(rest, MAX_REPLY_BYTES).map_err(io::Error::other)?
        {
            talk.receive(frame, &self.options.target.chroot, &*self.host)
                .map_err(io::Error::other)?;
            rest = &rest[size..];
        }
        let used = input.len() - rest.len();
        input.drain(..used);
        if used > 0 {
            input.shrink_to(16 * READ_BYTES);
        }
        self.renew_lease(talk);
        Ok(())
    }
}

/// Also runs after a panic, so that no caller is left waiting.
impl Drop for Carrier {
    fn drop(&mut self) {
        let gate = self.findings.gate.lock();
        self.requests.inbox.close();
        drop(gate);
        self.requests.take_arrived();
        self.requests.fail(self.end);
        self.host.ended(self.end);
    }
}
