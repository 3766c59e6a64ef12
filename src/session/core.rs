//! One session, local or remote: its requests on their way, its state, and its watches.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_utils::CachePadded;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::armed::Armed;
use super::call::{Call, Promise};
use super::callback::{Audience, Callback};
use super::feed::Follower;
use super::venue::Venue;
use crate::model::{
    Credentials, Error, ErrorCode, EventKind, FeedId, Page, Query, Read, Reply, Request, Result,
    Tick, Write, Zxid,
};
use crate::replica::{Grant, Reader, State};
use crate::runtime::{Command, Completion, Errand, Host, sys};
use crate::watch::ClientId;

/// A program that calls faster than it waits is refused beyond this.
const IN_FLIGHT_BYTES: usize = 256 << 20;
/// Roughly what a call holds, beyond its arguments.
const CALL_BYTES: usize = 256;
/// Longer than any [`sys::moment`] lasts.
const LEASE_MARGIN: Duration = Duration::from_millis(50);
/// The most that a read takes on the wire, beyond its path.
const READ_BYTES: usize = 40;

/// Where a [`Session`](crate::Session) stands. The numbers are stable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SessionState {
    Connected = 1,
    /// Out of touch with the ensemble, and trying to get back. Calls wait until two thirds of the
    /// timeout have passed since it was last in touch, and then fail with [`ErrorCode::NoLeader`].
    #[default]
    Suspended = 2,
    /// The ensemble has ended it, or its server has failed for good. Its ephemeral znodes, watches
    /// and locks are gone: open another.
    Expired = 3,
    Closed = 4,
}

/// Turns the answer to a request about some path into the caller's result.
pub(super) trait Finish<T>:
    FnOnce(Result<&Reply<'_>, ErrorCode>, &str) -> Result<T> + Send + 'static
{
}

impl<T, F: FnOnce(Result<&Reply<'_>, ErrorCode>, &str) -> Result<T> + Send + 'static> Finish<T>
    for F
{
}

/// An unbroken stretch of time in which the session is known to be alive.
#[derive(Clone, Copy, Default)]
pub(super) struct Tenure {
    pub number: u64,
    pub until: Tick,
}

#[derive(Default)]
struct Life {
    state: SessionState,
    tenure: Tenure,
    timeout: Duration,
    audience: Audience<SessionState>,
    closing: Vec<Promise<()>>,
}

pub(super) struct Core {
    pub venue: Arc<Venue>,
    pub client: ClientId,
    pub grant: OnceCell<Grant>,
    /// For reads on the caller's thread.
    pub credentials: ArcSwap<Credentials>,
    /// Zero unless it is connected.
    lease: AtomicU64,
    /// The last [`sys::moment`] in which the lease was seen to have [`LEASE_MARGIN`] left.
    lease_seen_at: AtomicU64,
    /// The weight of the unanswered requests. While there are any, a read must queue behind them.
    in_flight: CachePadded<AtomicUsize>,
    /// What calls fail with, once it is over.
    end: OnceCell<ErrorCode>,
    life: Mutex<Life>,
    /// Told of each new state and each new tenure.
    pub news: Notify,
    watches_made: AtomicU64,
    pub feeds: Mutex<BTreeMap<FeedId, Arc<Follower>>>,
    pub armed: Mutex<Armed>,
}

impl Core {
    pub fn open(venue: Arc<Venue>, timeout: Duration, credentials: Credentials) -> Arc<Self> {
        let this = Arc::new(Self {
            client: venue.engine().map_or(ClientId(0), |engine| engine.new_client_id()),
            venue,
            grant: OnceCell::new(),
            credentials: ArcSwap::from_pointee(credentials.clone()),
            lease: AtomicU64::new(0),
            lease_seen_at: AtomicU64::new(u64::MAX),
            in_flight: CachePadded::default(),
            end: OnceCell::new(),
            life: Mutex::default(),
            news: Notify::new(),
            watches_made: AtomicU64::new(0),
            feeds: Mutex::default(),
            armed: Mutex::default(),
        });
        this.venue.send(this.client, Command::Connect { timeout, credentials, host: this.clone() });
        this
    }

    // Its state.

    /// The clock is read here, not left to another thread: the whole process may have been paused.
    #[inline]
    pub fn is_leased(&self) -> bool {
        let (moment, lease) = (sys::moment(), Tick(self.lease.load(Acquire)));
        if lease != Tick(0) && moment == self.lease_seen_at.load(Relaxed) {
            return true;
        }
        let now = self.venue.clock.tick();
        if now + LEASE_MARGIN < lease {
            self.lease_seen_at.store(moment, Relaxed);
        }
        now < lease
    }

    pub fn state(&self) -> SessionState {
        self.life.lock().state
    }

    pub fn timeout(&self) -> Duration {
        self.life.lock().timeout
    }

    /// `None` if it may have expired.
    pub fn tenure(&self) -> Option<Tenure> {
        let life = self.life.lock();
        Some(life.tenure).filter(|tenure| self.venue.clock.tick() < tenure.until)
    }

    /// What calls fail with, if it is over. A server's failure says more than its code does.
    pub fn check_alive(&self) -> Result<()> {
        let Some(&code) = self.end.get() else { return Ok(()) };
        Err(self.venue.failure().filter(|failure| failure.code() == code).unwrap_or(code.into()))
    }

    /// Waits until `found` gives something, unless the session ends first.
    pub async fn until<T>(&self, found: impl Fn() -> Option<T>) -> Result<T> {
        loop {
            let news = self.news.notified();
            self.check_alive()?;
            match found() {
                Some(value) => return Ok(value),
                None => news.await,
            }
        }
    }

    pub async fn connected(&self) -> Result<()> {
        self.until(|| (self.state() == SessionState::Connected).then_some(())).await
    }

    pub fn add_listener(&self, callback: Arc<Callback<SessionState>>) {
        let mut life = self.life.lock();
        callback.tell(0, life.state);
        life.audience.add(callback);
        if self.end.get().is_some() {
            life.audience.end();
        }
    }

    /// False if it was in that state already.
    fn enter(&self, state: SessionState) -> bool {
        let mut life = self.life.lock();
        let is_new = std::mem::replace(&mut life.state, state) != state;
        if is_new {
            life.audience.tell(&state);
        }
        drop(life);
        self.news.notify_waiters();
        is_new
    }

    pub fn close(&self) -> Call<()> {
        let mut life = self.life.lock();
        if self.end.get().is_some() {
            return Call::done(Ok(()));
        }
        let (promise, call) = Promise::new(self.venue.timers.clone());
        life.closing.push(promise);
        drop(life);
        // It stays counted, so that no later read overtakes it.
        self.in_flight.fetch_add(1, AcqRel);
        self.venue.send(self.client, Command::Close);
        call
    }

    // Requests.

    /// Runs `look` on this thread, if the tree is in this process and no request is ahead of it.
    #[inline]
    pub fn at_once<A, T>(
        &self,
        argument: A,
        look: impl FnOnce(&State, Reader<'_>, A) -> T,
    ) -> Result<T, A> {
        if let Some(engine) = self.venue.engine()
            && self.in_flight.load(Acquire) == 0
            && let Some(state) = engine.shared.read()
            && self.is_leased()
            && let Some(grant) = self.grant.get()
        {
            let credentials = self.credentials.load();
            let (client, credentials) = (self.client, credentials.view());
            return Ok(look(
                &state,
                Reader { client, session: grant.session, credentials },
                argument,
            ));
        }
        Err(argument)
    }

    /// On this thread, a path is checked only if the read fails, which costs the others no time.
    #[inline]
    pub fn read<T: Send + 'static>(
        self: &Arc<Self>,
        path: &str,
        query: Query,
        finish: impl Finish<T>,
    ) -> Call<T> {
        let read = Read { path: path.into(), query };
        let answered = self.at_once(finish, |state, who, finish| {
            let answer = state.answer(who, &read, &mut |_, _| {});
            finish(answer.as_ref().map_err(|&code| code), path)
        });
        match answered {
            Ok(result) => {
                Call::done(result.map_err(|error| super::check_path(path).err().unwrap_or(error)))
            }
            Err(finish) => match self.check_read(path) {
                Ok(()) => self.submit(path.to_owned(), Request::Read(read.into_owned()), finish),
                Err(error) => {
                    // It may have something to undo.
                    drop(finish(Err(error.code()), path));
                    Call::done(Err(error))
                }
            },
        }
    }

    pub fn check_read(&self, path: &str) -> Result<()> {
        super::check_path(path)?;
        self.venue.check_size(READ_BYTES + self.venue.chroot_bytes() + path.len())
    }

    /// Waits until a call that failed for a passing reason is worth making again.
    pub async fn recover(self: &Arc<Self>) -> Result<()> {
        self.connected().await?;
        // Behind all that is in flight, whatever the limit.
        let ping = Request::Read(Read { path: "/".into(), query: Query::Ping });
        let ((request, completion), call) = self.errand(String::new(), ping, ignore);
        self.send_aside(request, completion);
        call.await
    }

    pub fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        path: String,
        request: Request<'static>,
        finish: impl Finish<T>,
    ) -> Call<T> {
        let refusal = self.check_alive().err().or_else(|| {
            (self.in_flight.load(Acquire) > IN_FLIGHT_BYTES).then(|| {
                let message = format!(
                    "this session's unanswered calls exceed {IN_FLIGHT_BYTES} bytes: wait for some"
                );
                Error::new(ErrorCode::Throttled, message)
            })
        });
        if let Some(error) = refusal {
            // It may have something to undo.
            drop(finish(Err(error.code()), &path));
            return Call::done(Err(error));
        }
        let ((request, completion), call) = self.errand(path, request, finish);
        self.send_aside(request, completion);
        call
    }

    /// A request that reads wait for, from now until it is answered.
    pub fn errand<T: Send + 'static>(
        self: &Arc<Self>,
        path: String,
        request: Request<'static>,
        finish: impl Finish<T>,
    ) -> (Errand, Call<T>) {
        let (promise, call) = Promise::new(self.venue.timers.clone());
        let weight =
            CALL_BYTES + path.len() + request.writes().iter().map(Write::size).sum::<usize>();
        self.in_flight.fetch_add(weight, AcqRel);
        let waiting = Waiting { core: self.clone(), weight, path, rest: Some((promise, finish)) };
        ((request, Box::new(waiting)), call)
    }

    /// Sends a request, whatever the limit.
    pub fn send_aside(&self, request: Request<'static>, completion: Box<dyn Completion>) {
        self.venue.send(self.client, Command::Submit(request, completion));
    }

    // Watches.

    pub fn new_watch_id(&self) -> FeedId {
        FeedId(self.watches_made.fetch_add(1, Relaxed))
    }

    /// Takes a watch or feed out of the tables, here and on the server.
    pub fn forget_watch(self: &Arc<Self>, id: FeedId, path: &str) {
        let feed = self.feeds.lock().remove(&id);
        if let Some(feed) = feed {
            return feed.stop();
        }
        // Sent with the table locked, so that it cannot overtake a new watch of the same kind.
        let mut armed = self.armed.lock();
        if let Some(kind) = armed.remove(id, path) {
            let read = Read { path: path.to_owned().into(), query: Query::RemoveWatches(kind) };

            let ((request, completion), _) =
                self.errand(String::new(), Request::Read(read), ignore);
            self.send_aside(request, completion);
        }
    }

    fn followers(&self) -> Vec<Arc<Follower>> {
        self.feeds.lock().values().cloned().collect()
    }
}

impl Host for Core {
    fn attached(self: Arc<Self>, grant: Grant) -> Vec<Errand> {
        let _ = self.grant.set(grant);
        self.life.lock().timeout = grant.timeout;
        let restore = |held| {
            let core = self.clone();
            let read = Read { path: "/".into(), query: Query::SetWatches(Box::new(held)) };
            let finish = move |answer: Result<&Reply<'_>, ErrorCode>, _: &str| {
                use ErrorCode::*;
                match answer {
                    Ok(_) => core.armed.lock().note_restored(),
                    Err(ConnectionLoss | NoLeader | Closed | SessionExpired | SessionMoved) => {}
                    Err(code) => core.armed.lock().end_all(&code.into()),
                }
                Ok(())
            };
            self.errand(String::new(), Request::Read(read), finish).0
        };
        let held =
            self.armed.lock().restore(self.venue.max_request_bytes(), self.venue.chroot_bytes());
        let first = held.into_iter().map(restore).collect();
        self.followers().iter().for_each(Follower::resume);
        self.enter(SessionState::Connected);
        first
    }

    fn lease(&self, until: Tick) {
        let mut life = self.life.lock();
        let has_lapsed = self.venue.clock.tick() >= life.tenure.until;
        life.tenure.number += u64::from(has_lapsed);
        let has_shrunk = std::mem::replace(&mut life.tenure.until, until) > until;
        let was_suspended = self.lease.swap(until.0, AcqRel) == 0;
        drop(life);
        if has_lapsed || has_shrunk || was_suspended {
            self.news.notify_waiters();
        }
    }

    fn suspended(&self, seen: Zxid) {
        self.lease.store(0, Release);
        if self.enter(SessionState::Suspended) {
            self.armed.lock().interrupt(seen);
            self.followers().iter().for_each(|feed| feed.interrupt(seen));
        }
    }

    fn event(&self, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        self.armed.lock().trigger(zxid, kind, path);
    }

    fn page(&self, feed: FeedId, page: &Page<'_>) {
        let feed = self.feeds.lock().get(&feed).cloned();
        feed.inspect(|feed| feed.take_push(page));
    }

    fn ended(&self, code: ErrorCode) {
        self.lease.store(0, Release);
        let mut life = self.life.lock();
        let _ = self.end.set(code);
        life.state =
            if code == ErrorCode::Closed { SessionState::Closed } else { SessionState::Expired };
        life.tenure.until = Tick(0);
        life.audience.tell(&life.state);
        life.audience.end();
        let closing = std::mem::take(&mut life.closing);
        drop(life);
        let (why, feeds) = (Error::from(code), std::mem::take(&mut *self.feeds.lock()));
        feeds.values().for_each(|feed| feed.outlet.end(&feed.path, why.clone()));
        self.armed.lock().end_all(&why);
        self.news.notify_waiters();
        closing.into_iter().for_each(|promise| promise.keep(Ok(())));
    }
}

fn ignore(_: Result<&Reply<'_>, ErrorCode>, _: &str) -> Result<()> {
    Ok(())
}

/// A request that is on its way.
struct Waiting<T, F: Finish<T>> {
    core: Arc<Core>,
    weight: usize,
    path: String,
    rest: Option<(Promise<T>, F)>,
}

impl<T, F: Finish<T>> Waiting<T, F> {
    fn finish(&mut self, answer: Result<&Reply<'_>, ErrorCode>) {
        if let Some((promise, finish)) = self.rest.take() {
            // A request that crossed the session's end hears of its real cause.
            let answer = answer.map_err(|code| match code {
                ErrorCode::Closed => self.core.end.get().copied().unwrap_or(code),
                _ => code,
            });
            let result = finish(answer, &self.path);
            self.core.in_flight.fetch_sub(self.weight, AcqRel);
            promise.keep(result);
        }
    }
}

impl<T: Send, F: Finish<T>> Completion for Waiting<T, F> {
    fn complete(mut self: Box<Self>, answer: Result<&Reply<'_>, ErrorCode>) {
        self.finish(answer);
    }
}

impl<T, F: Finish<T>> Drop for Waiting<T, F> {
    fn drop(&mut self) {
        self.finish(Err(ErrorCode::ConnectionLoss));
    }
}
