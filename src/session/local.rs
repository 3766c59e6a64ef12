//! A session with the server in this process: reads on the caller's thread, the rest by the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use arc_swap::ArcSwap;
use crossbeam_utils::CachePadded;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::call::{Call, Promise};
use super::dispatch::Dispatcher;
use super::feed::{Callback, Feed, Flow};
use crate::model::{
    Credentials, Error, ErrorCode, FeedId, Query, Read, Reply, Request, Result, Tick, WatchKinds,
    Write, Zxid,
};
use crate::replica::{Grant, Reader, State};
use crate::runtime::{Command, Completion, Handle, Host};
use crate::tree::Effect;
use crate::watch::{ClientId, Watcher};

/// A program that calls faster than it waits is refused beyond this.
const IN_FLIGHT_BYTES: usize = 256 << 20;
/// Roughly what a call holds, beyond its arguments.
const CALL_BYTES: usize = 256;

/// What all the sessions of one server share.
pub(crate) struct Venue {
    pub engine: Arc<Handle>,
    pub dispatcher: Dispatcher,
    pub max_request_bytes: usize,
    pub super_digest: Option<String>,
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

#[derive(Default)]
struct Life {
    feeds: BTreeMap<FeedId, Arc<Feed>>,
    feeds_started: u64,
    /// Who waits for the session to open, or to end.
    opening: Option<Box<dyn FnOnce(Result<()>) + Send>>,
    closing: Vec<Promise<()>>,
}

pub(super) struct Local {
    pub venue: Arc<Venue>,
    pub engine: Arc<Handle>,
    client: ClientId,
    pub grant: OnceCell<Grant>,
    pub credentials: ArcSwap<Credentials>,
    lease: AtomicU64,
    /// The weight of the requests with the engine. While there are any, a read must queue behind them.
    in_flight: CachePadded<AtomicUsize>,
    /// What calls fail with, once it is over.
    end: OnceCell<ErrorCode>,
    life: Mutex<Life>,
}

impl Local {
    pub fn new(venue: Arc<Venue>, credentials: Credentials) -> Arc<Self> {
        Arc::new(Self {
            engine: venue.engine.clone(),
            client: venue.engine.new_client_id(),
            venue,
            grant: OnceCell::new(),
            credentials: ArcSwap::from_pointee(credentials),
            lease: AtomicU64::new(0),
            in_flight: CachePadded::default(),
            end: OnceCell::new(),
            life: Mutex::default(),
        })
    }

    /// `opened` is called once the session is attached, or cannot be.
    pub fn open(
        self: &Arc<Self>,
        timeout: Duration,
        opened: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        self.life.lock().opening = Some(Box::new(opened));
        let credentials = Credentials::clone(&self.credentials.load());
        self.engine
            .send(self.client, Command::Connect { timeout, credentials, host: self.clone() });
    }

    #[inline]
    pub fn is_leased(&self) -> bool {
        self.engine.clock.tick().0 < self.lease.load(Acquire)
    }

    /// Whether the engine keeps this session's feeds in step with `state`.
    pub fn follows_tree(&self, state: &State) -> bool {
        state.is_readable() && self.lease.load(Acquire) != 0
    }

    #[inline]
    pub fn read<T: Send + 'static>(
        self: &Arc<Self>,
        path: &str,
        query: Query,
        finish: impl Finish<T>,
    ) -> Call<T> {
        let read = Read { path: path.into(), query };
        // The lease is checked here, not left to the engine: the whole process may have been paused.
        if self.in_flight.load(Acquire) == 0
            && read.query != Query::Sync
            && let Some(state) = self.engine.shared.read()
            && self.is_leased()
            && let Some(grant) = self.grant.get()
        {
            let credentials = self.credentials.load();
            let who = Reader {
                client: self.client,
                session: grant.session,
                credentials: credentials.view(),
            };
            let answer = state.answer(who, &read, &mut |_, _| {});
            return Call::done(finish(answer.as_ref().map_err(|&code| code), path));
        }
        self.submit(path.to_owned(), Request::Read(read.into_owned()), finish)
    }

    pub fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        path: String,
        request: Request<'static>,
        finish: impl Finish<T>,
    ) -> Call<T> {
        if let Some(&code) = self.end.get() {
            return Call::done(Err(self.ending(code)));
        }
        if self.in_flight.load(Acquire) > IN_FLIGHT_BYTES {
            let message = format!(
                "this session's unanswered calls exceed {IN_FLIGHT_BYTES} bytes: wait for some"
            );
            return Call::done(Err(Error::new(ErrorCode::QuotaExceeded, message)));
        }
        let (promise, call) = Promise::new();
        let weight =
            CALL_BYTES + path.len() + request.writes().iter().map(Write::size).sum::<usize>();
        self.in_flight.fetch_add(weight, AcqRel);
        let waiting =
            Waiting { session: self.clone(), weight, path, rest: Some((promise, finish)) };
        self.engine.send(self.client, Command::Submit(request, Box::new(waiting)));
        call
    }

    /// A server's failure says more than its code does.
    fn ending(&self, code: ErrorCode) -> Error {
        self.engine
            .failure()
            .filter(|failure| failure.code() == code)
            .unwrap_or_else(|| code.into())
    }

    // Feeds.

    pub fn add_feed(
        self: &Arc<Self>,
        path: &str,
        recursive: bool,
        callback: Callback,
    ) -> Result<Arc<Feed>> {
        self.venue.dispatcher.ensure_running()?;
        let mut life = self.life.lock();
        if let Some(&code) = self.end.get() {
            drop(life);
            return Err(self.ending(code));
        }
        life.feeds_started += 1;
        let feed = Arc::new(Feed {
            id: FeedId(life.feeds_started),
            path: path.to_owned(),
            recursive,
            session: Arc::downgrade(self),
            callback: Mutex::new(Some(callback)),
            is_cancelled: AtomicBool::new(false),
            flow: Mutex::new(Flow::Live { last: Zxid::ZERO }),
        });
        life.feeds.insert(feed.id, feed.clone());
        Ok(feed)
    }

    /// Forgets a feed that could not be started. This may be the engine's thread, so its callback is
    /// left to the dispatcher.
    pub fn abandon_feed(&self, feed: &Arc<Feed>) {
        feed.is_cancelled.store(true, Relaxed);
        self.life.lock().feeds.remove(&feed.id);
        self.venue.dispatcher.push_end(feed, false);
    }

    pub fn cancel_feed(&self, feed: &Feed) {
        self.life.lock().feeds.remove(&feed.id);
        let watcher = Watcher { client: self.client, feed: Some(feed.id) };
        self.engine.shared.inspect().watches.lock().remove(watcher, &feed.path, WatchKinds::ANY);
        self.venue.dispatcher.cancel(feed);
    }

    pub fn feeds(&self) -> Vec<Arc<Feed>> {
        self.life.lock().feeds.values().cloned().collect()
    }

    pub fn close(&self) -> Call<()> {
        let mut life = self.life.lock();
        if self.end.get().is_some() {
            return Call::done(Ok(()));
        }
        let (promise, call) = Promise::new();
        life.closing.push(promise);
        drop(life);
        // It stays counted, so that no later read overtakes it.
        self.in_flight.fetch_add(1, AcqRel);
        self.engine.send(self.client, Command::Close);
        call
    }
}

impl Host for Local {
    fn attached(&self, grant: Grant) {
        let _ = self.grant.set(grant);
        let mut life = self.life.lock();
        // A reset that came due while the session was suspended could not be given then.
        let interrupted = life.feeds.values().filter(|feed| *feed.flow.lock() == Flow::Interrupted);
        interrupted.for_each(|feed| self.venue.dispatcher.push_reset(feed));
        let opening = life.opening.take();
        drop(life);
        opening.into_iter().for_each(|opened| opened(Ok(())));
    }

    fn lease(&self, until: Tick) {
        self.lease.store(until.0, Release);
    }

    fn change(&self, feed: FeedId, zxid: Zxid, effect: &Effect<'_>) {
        if let Some(feed) = self.life.lock().feeds.get(&feed) {
            self.venue.dispatcher.push_change(feed, zxid, effect);
        }
    }

    fn feeds_interrupted(&self) {
        self.life.lock().feeds.values().for_each(|feed| self.venue.dispatcher.push_reset(feed));
    }

    fn ended(&self, code: ErrorCode) {
        let mut held = self.life.lock();
        let _ = self.end.set(code);
        let life = std::mem::take(&mut *held);
        life.feeds
            .values()
            .for_each(|feed| self.venue.dispatcher.push_end(feed, code != ErrorCode::Closed));
        // They stay listed, so that closing can wait for their callbacks.
        held.feeds = life.feeds;
        drop(held);
        life.opening.into_iter().for_each(|opened| opened(Err(self.ending(code))));
        life.closing.into_iter().for_each(|promise| promise.keep(Ok(())));
    }
}

/// A request that is with the engine.
struct Waiting<T, F: Finish<T>> {
    session: Arc<Local>,
    weight: usize,
    path: String,
    rest: Option<(Promise<T>, F)>,
}

impl<T, F: Finish<T>> Waiting<T, F> {
    fn finish(&mut self, answer: Result<&Reply<'_>, ErrorCode>) {
        if let Some((promise, finish)) = self.rest.take() {
            // A request that crossed the session's end hears of its real cause.
            let answer = answer.map_err(|code| match code {
                ErrorCode::Closed => self.session.end.get().copied().unwrap_or(code),
                _ => code,
            });
            let result = finish(answer, &self.path);
            self.session.in_flight.fetch_sub(self.weight, AcqRel);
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
