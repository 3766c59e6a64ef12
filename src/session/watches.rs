//! Setting watches: Zoolet's change feed, and ZooKeeper's own two kinds.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::armed::Standing;
use super::core::{Core, Finish};
use super::feed::{Follower, refusal};
use super::outlet::{Outlet, Stream};
use super::{Call, Event, Session, UNEXPECTED, check_path, picking, reads};
use crate::model::{ErrorCode, FeedId, FeedStep, Query, Reply, Result, Stat, WatchKinds, Zxid};

/// Which changes [`Session::watch`] or [`Session::subscribe`] is to give. A path alone stands for
/// [`Feed::znode`].
///
/// A feed gives every change, once and in order, with the data and Stat that it left. It goes on by
/// itself across elections, reconnections and changes of server. One that falls behind what the
/// servers remember (`changeHistoryBytes`) gets an [`EventKind::Reset`](crate::EventKind::Reset) and
/// the present state. Znodes that the session may not read are left out.
///
/// ```
/// use zoolet::{EventKind::*, Feed, Server};
///
/// let server = Server::in_memory()?;
/// let zk = server.session()?;
/// zk.create("/app", "v1").wait()?;
/// let events = zk.subscribe(Feed::tree("/app").with_state()).wait()?;
/// let stat = zk.set("/app", "v2").wait()?;
/// zk.create("/app/child", "").wait()?;
/// let kinds: Vec<_> = events.take(5).map(|event| event.kind).collect();
/// assert_eq!(kinds, [Reset, Present, Listed, Changed, Created]);
///
/// // Later, perhaps in another process and through another server:
/// let mut events = zk.subscribe(Feed::tree("/app").after(stat.mzxid)).wait()?;
/// assert_eq!(events.next().unwrap().path, "/app/child");
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Feed {
    path: String,
    recursive: bool,
    start: FeedStep,
}

impl Feed {
    /// The changes to one znode, which need not exist, from now on.
    pub fn znode(path: &str) -> Self {
        Self { path: path.to_owned(), recursive: false, start: FeedStep::Now }
    }

    /// The changes to a znode and to all below it, from now on.
    pub fn tree(path: &str) -> Self {
        Self { recursive: true, ..Self::znode(path) }
    }

    /// Starts with the first change after `zxid`.
    pub fn after(self, zxid: Zxid) -> Self {
        Self { start: FeedStep::After(zxid), ..self }
    }

    /// Starts with a listing of one state of the tree, which the changes then follow on from.
    pub fn with_state(self) -> Self {
        Self { start: FeedStep::Listing, ..self }
    }
}

impl<S: AsRef<str> + ?Sized> From<&S> for Feed {
    fn from(path: &S) -> Self {
        Self::znode(path.as_ref())
    }
}

/// The two kinds of ZooKeeper's persistent watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchMode {
    /// One znode, and the comings and goings of its children.
    Persistent,
    /// A znode and all below it.
    Recursive,
}

/// A watch with a callback. It stays armed until it is cancelled or its session ends, even if this
/// handle is dropped.
#[derive(Clone)]
pub struct Watch {
    core: Arc<Core>,
    id: FeedId,
    path: Arc<str>,
    outlet: Outlet,
}

impl Watch {
    /// Once this returns, the callback is not running and has been dropped. From within any
    /// callback it returns at once, and one that is running is dropped when it ends.
    pub fn cancel(&self) {
        self.core.forget_watch(self.id, &self.path);
        self.outlet.cancel();
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// As [`Watch::cancel`], but without waiting for the callback.
    fn take_off(&self) {
        self.core.forget_watch(self.id, &self.path);
        self.outlet.end(&self.path, ErrorCode::Closed.into());
    }
}

/// A feed to read from: as a blocking [`Iterator`], as an asynchronous
/// [`Stream`](futures_core::Stream), or by [`Subscription::receive`]. Dropping it cancels it.
pub struct Subscription {
    watch: Watch,
    stream: Arc<Stream>,
    waiting: Option<Waker>,
    _session: Session,
}

impl Subscription {
    /// The next event; once there can be no more, an error that says why. Dropping the call, or a
    /// timeout, loses no event.
    pub fn receive(&self) -> Call<Event> {
        Call::of_steps(self.watch.core.venue.timers.clone(), self.stream.clone().next())
    }

    /// Ends it, for readers on other threads too.
    pub fn cancel(&self) {
        self.watch.cancel();
    }

    pub fn path(&self) -> &str {
        self.watch.path()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Iterator for Subscription {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.receive().wait().ok()
    }
}

impl futures_core::Stream for Subscription {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        let Self { stream, waiting, .. } = self.get_mut();
        stream.poll(context, waiting).map(Result::ok)
    }
}

impl Session {
    /// Calls `callback` with each event of a [`Feed`]. Apache ZooKeeper has none: see
    /// [`Session::add_watch`].
    ///
    /// Callbacks run one at a time, on a thread that does nothing else, and may make any call.
    pub fn watch(
        &self,
        feed: impl Into<Feed>,
        callback: impl FnMut(Event) + Send + 'static,
    ) -> Call<Watch> {
        let feed = feed.into();
        match check_path(&feed.path).and_then(|()| self.outlet_to(callback)) {
            Ok(outlet) => self.follow(feed, outlet, |watch| watch),
            Err(error) => Call::done(Err(error)),
        }
    }

    /// As [`Session::watch`], but the program reads the events when it likes.
    pub fn subscribe(&self, feed: impl Into<Feed>) -> Call<Subscription> {
        let feed = feed.into();
        if let Err(error) = check_path(&feed.path) {
            return Call::done(Err(error));
        }
        let (outlet, subscription) = self.outlet_to_stream();
        self.follow(feed, outlet, subscription)
    }

    /// As [`Session::get`], and sets ZooKeeper's one-shot watch: `callback` hears, with no data, of
    /// the next change to the znode's data or of its deletion.
    pub fn get_and_watch(
        &self,
        path: &str,
        callback: impl FnOnce(Event) + Send + 'static,
    ) -> Call<((Vec<u8>, Stat), Watch)> {
        self.arm_callback(path, Query::Data { watch: true }, once(callback), picking(reads::data))
    }

    /// As [`Session::exists`], with a one-shot watch that also hears of the znode's creation.
    pub fn exists_and_watch(
        &self,
        path: &str,
        callback: impl FnOnce(Event) + Send + 'static,
    ) -> Call<(Option<Stat>, Watch)> {
        self.arm_callback(path, Query::Exists { watch: true }, once(callback), reads::existence)
    }

    /// As [`Session::children_and_stat`], with a one-shot watch that hears of the next child to come
    /// or go, or of the znode's deletion.
    pub fn children_and_watch(
        &self,
        path: &str,
        callback: impl FnOnce(Event) + Send + 'static,
    ) -> Call<((Vec<String>, Stat), Watch)> {
        let query = Query::Children { watch: true };
        self.arm_callback(path, query, once(callback), picking(reads::children))
    }

    /// Sets ZooKeeper's persistent watch. Its events have no data, and those that happen while the
    /// session is suspended or the callback far behind are replaced by one
    /// [`EventKind::Missed`](crate::EventKind::Missed).
    pub fn add_watch(
        &self,
        path: &str,
        mode: WatchMode,
        callback: impl FnMut(Event) + Send + 'static,
    ) -> Call<Watch> {
        let query = Query::AddWatch(match mode {
            WatchMode::Persistent => WatchKinds::PERSISTENT,
            WatchMode::Recursive => WatchKinds::RECURSIVE,
        });
        match check_path(path).and_then(|()| self.outlet_to(callback)) {
            Ok(outlet) => self.arm(path, query, outlet, picking(|_| Some(())), |(), watch| watch),
            Err(error) => Call::done(Err(error)),
        }
    }

    /// A read with a one-shot watch that needs no dispatcher, so that a callback may wait for it.
    pub(super) fn read_and_subscribe<T: Send + 'static>(
        &self,
        path: &str,
        query: Query,
        finish: impl Finish<T>,
    ) -> Call<(T, Subscription)> {
        if let Err(error) = check_path(path) {
            return Call::done(Err(error));
        }
        let (outlet, subscription) = self.outlet_to_stream();
        self.arm(path, query, outlet, finish, |found, watch| (found, subscription(watch)))
    }

    fn outlet_to(&self, callback: impl FnMut(Event) + Send + 'static) -> Result<Outlet> {
        self.core.check_alive()?;
        let Core { venue, client, .. } = &*self.core;
        venue.roster.enrol(client.0, self.dispatcher(), callback).map(Outlet::Callback)
    }

    fn outlet_to_stream(&self) -> (Outlet, impl FnOnce(Watch) -> Subscription + Send + use<>) {
        let (stream, _session) = (Arc::<Stream>::default(), self.clone());
        let outlet = Outlet::Stream(stream.clone());
        (outlet, move |watch| Subscription { watch, stream, waiting: None, _session })
    }

    fn follow<W: Send + 'static>(
        &self,
        Feed { path, recursive, start }: Feed,
        outlet: Outlet,
        wrap: impl FnOnce(Watch) -> W + Send + 'static,
    ) -> Call<W> {
        if let FeedStep::After(_) = start {
            // This server may lag behind the one that gave that zxid.
            drop(self.sync());
        }
        let core = self.core.clone();
        let (feed, query) = Follower::new(&core, path.clone(), recursive, start, outlet.clone());
        core.feeds.lock().insert(feed.id, feed.clone());
        let watch = Watch { core: core.clone(), id: feed.id, path: path.as_str().into(), outlet };
        let unwanted = watch.clone();
        let finish = move |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
            if let Ok(Reply::Page(page)) = answer {
                feed.take_answer(page);
                return Ok(wrap(watch));
            }
            core.feeds.lock().remove(&feed.id);
            feed.outlet.end(path, ErrorCode::Closed.into());
            Err(refusal(answer.err().unwrap_or(UNEXPECTED), path))
        };
        self.core.read(&path, query, finish).undone_by(move || unwanted.take_off())
    }

    fn arm_callback<T: Send + 'static>(
        &self,
        path: &str,
        query: Query,
        callback: impl FnMut(Event) + Send + 'static,
        finish: impl Finish<T>,
    ) -> Call<(T, Watch)> {
        match check_path(path).and_then(|()| self.outlet_to(callback)) {
            Ok(outlet) => self.arm(path, query, outlet, finish, |found, watch| (found, watch)),
            Err(error) => Call::done(Err(error)),
        }
    }

    fn arm<T, W: Send + 'static>(
        &self,
        path: &str,
        query: Query,
        outlet: Outlet,
        finish: impl Finish<T>,
        wrap: impl FnOnce(T, Watch) -> W + Send + 'static,
    ) -> Call<W> {
        let kind = match query {
            Query::AddWatch(kind) => kind,
            Query::Children { .. } => WatchKinds::CHILDREN,
            _ => WatchKinds::DATA,
        };
        let (core, id) = (self.core.clone(), self.core.new_watch_id());
        core.armed.lock().add(id, path, kind, outlet.clone());
        let watch = Watch { core: core.clone(), id, path: path.into(), outlet };
        let unwanted = watch.clone();
        let finish = move |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
            let standing = if answer.is_ok() { Standing::Armed } else { Standing::Absent };
            match finish(answer, path) {
                Ok(found) => {
                    core.armed.lock().confirm(id, path, standing);
                    Ok(wrap(found, watch))
                }
                Err(error) => {
                    core.armed.lock().remove(id, path);
                    watch.outlet.end(path, ErrorCode::Closed.into());
                    Err(answer.err().map_or(error, |code| refusal(code, path)))
                }
            }
        };
        self.core.read(path, query, finish).undone_by(move || unwanted.take_off())
    }
}

fn once(callback: impl FnOnce(Event) + Send) -> impl FnMut(Event) + Send {
    let mut callback = Some(callback);
    move |event| callback.take().into_iter().zip([event]).for_each(|(callback, e)| callback(e))
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watch").field(&self.path()).finish()
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscription").field(&self.path()).finish()
    }
}
