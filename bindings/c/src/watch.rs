//! Change feeds, and ZooKeeper's watches.

use std::ffi::{c_char, c_void};

use zoolet::{
    Call, Dispatcher, Event, Feed, Listener, Result, Session, Subscription, Watch, WatchMode, Zxid,
};

use crate::answer::Answer;
use crate::call::{Handle, Outputs, operation, zoolet_destructor, zoolet_how};
use crate::ffi::{self, Growing};
use crate::host::{self, Provisional, UserData};
use crate::result::{zoolet_result, zoolet_stat};
use crate::session::{target, zoolet_session};
use crate::status::zoolet_status;

/// A `ZOOLET_EVENT_` constant. Ignore one that you do not know.
pub type zoolet_event_kind = i32;
/// # What happened to a znode: zoolet_event_kind
pub const ZOOLET_EVENT_CREATED: zoolet_event_kind = 1;
pub const ZOOLET_EVENT_DELETED: zoolet_event_kind = 2;
pub const ZOOLET_EVENT_CHANGED: zoolet_event_kind = 3;
/// Only from ZooKeeper's watches.
pub const ZOOLET_EVENT_CHILDREN_CHANGED: zoolet_event_kind = 4;
/// Only from feeds.
pub const ZOOLET_EVENT_ACL_CHANGED: zoolet_event_kind = 5;
/// A feed starts afresh, because it was asked to or fell behind the history. Forget what you knew: a
/// PRESENT follows for each znode, and then LISTED.
pub const ZOOLET_EVENT_RESET: zoolet_event_kind = 6;
pub const ZOOLET_EVENT_PRESENT: zoolet_event_kind = 7;
pub const ZOOLET_EVENT_LISTED: zoolet_event_kind = 8;
/// One of ZooKeeper's persistent watches may have missed events: read what you need again.
pub const ZOOLET_EVENT_MISSED: zoolet_event_kind = 9;
/// The session has expired, or the watch cannot go on. No event follows.
pub const ZOOLET_EVENT_ENDED: zoolet_event_kind = 10;

/// A `ZOOLET_FROM_` constant.
pub type zoolet_feed_start = i32;
/// # Where a feed starts: zoolet_feed_start
pub const ZOOLET_FROM_NOW: zoolet_feed_start = 0;
/// With a listing of one state of the tree, which the changes then follow on from.
pub const ZOOLET_FROM_STATE: zoolet_feed_start = 1;
/// With the first change after `zxid`.
pub const ZOOLET_FROM_ZXID: zoolet_feed_start = 2;

/// A `ZOOLET_WATCH_` constant.
pub type zoolet_watch_mode = i32;
/// # ZooKeeper's persistent watches: zoolet_watch_mode
///
/// One znode, and the comings and goings of its children.
pub const ZOOLET_WATCH_PERSISTENT: zoolet_watch_mode = 0;
/// A znode and all below it.
pub const ZOOLET_WATCH_RECURSIVE: zoolet_watch_mode = 1;

/// Which changes a feed gives. NULL, like all zeroes, is those of one znode from now on. See
/// `ZOOLET_FEED`.
#[repr(C)]
pub struct zoolet_feed {
    pub size: usize,
    /// Unless 0, those of all the znodes below it too.
    pub recursive: i32,
    pub start: zoolet_feed_start,
    pub zxid: u64,
}

// SAFETY: its two small fields are together, and all may be zero.
unsafe impl Growing for zoolet_feed {
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, zxid) + size_of::<u64>();
}

/// `feed` keeps the conventions.
unsafe fn feed_of(path: &str, feed: *const zoolet_feed) -> Result<Feed> {
    // SAFETY: as required above.
    let zoolet_feed { recursive, start, zxid, .. } = unsafe { ffi::grown(feed, "feed") }?;
    let feed = if recursive == 0 { Feed::znode(path) } else { Feed::tree(path) };
    match (start, zxid) {
        (ZOOLET_FROM_NOW, 0) => Ok(feed),
        (ZOOLET_FROM_STATE, 0) => Ok(feed.with_state()),
        (ZOOLET_FROM_ZXID, _) => Ok(feed.after(Zxid(zxid))),
        _ => Err(ffi::bad_argument("feed", "needs a known `start`: ZOOLET_FROM_ZXID for a `zxid`")),
    }
}

/// One change, with all that it left behind.
#[repr(C)]
#[derive(Default)]
pub struct zoolet_event {
    pub size: usize,
    pub kind: zoolet_event_kind,
    /// This is a feed's last event of `zxid`, so a feed that starts from that misses nothing.
    pub is_checkpoint: bool,
    /// The transaction; 0 where it is not known.
    pub zxid: u64,
    pub path: *const c_char,
    /// `length` bytes, with no NUL after them. Only a feed has any, and not for a znode that is gone.
    pub data: *const c_void,
    pub length: usize,
    /// NULL where there is no data to give.
    pub stat: *const zoolet_stat,
}

impl zoolet_event {
    /// It points into both, which must then stay as they are.
    pub(crate) fn lent_by(event: &mut Event, stat: &mut zoolet_stat) -> Self {
        event.path.push('\0');
        *stat = event.stat.unwrap_or_default().into();
        Self {
            size: size_of::<Self>(),
            kind: event.kind as i32,
            is_checkpoint: event.is_checkpoint,
            zxid: event.zxid.0,
            path: event.path.as_ptr().cast(),
            data: ffi::lend(&event.data),
            length: event.data.len(),
            stat: if event.stat.is_some() { stat } else { std::ptr::null() },
        }
    }
}

/// `event` is lent until it returns.
pub type zoolet_event_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, event: *const zoolet_event)>;

/// The means to cancel a callback that is called again and again.
pub struct zoolet_watch(Armed);

enum Armed {
    Watch(Watch),
    Listener(Listener),
}

impl From<Listener> for zoolet_watch {
    fn from(listener: Listener) -> Self {
        Self(Armed::Listener(listener))
    }
}

/// A feed that the program reads when it likes.
pub struct zoolet_subscription(Subscription, Dispatcher);

type Hear = Box<dyn Fn(Event) + Send>;

/// What an operation that sets a watch gives.
trait Watching: Send + 'static {
    fn split(self) -> (Answer, Watch);
}

impl Watching for Watch {
    fn split(self) -> (Answer, Watch) {
        (().into(), self)
    }
}

impl<T: Into<Answer> + Send + 'static> Watching for (T, Watch) {
    fn split(self) -> (Answer, Watch) {
        (self.0.into(), self.1)
    }
}

/// The whole of an operation that sets a watch. All keep the conventions.
unsafe fn arm<A, T: Watching>(
    (session, path): (*const zoolet_session, *const c_char),
    (callback, user_data): (zoolet_event_callback, UserData),
    (how, outputs): (*const zoolet_how, impl Outputs),
    argument: impl FnOnce(&str) -> Result<A>,
    start: impl FnOnce(&Session, A, Hear) -> Call<T>,
) -> zoolet_status {
    // SAFETY: as required above; the event outlives each call of the callback.
    unsafe {
        operation(how, outputs, |plan| {
            let ((zk, path), callback) = (target(session, path)?, host::required(callback)?);
            let (argument, user_data) = (argument(path)?, Provisional::new(user_data));
            let hear = Box::new(user_data.gate(move |user_data, mut event| {
                let mut stat = zoolet_stat::default();
                callback(user_data, &zoolet_event::lent_by(&mut event, &mut stat));
            }));
            let wrap = |watching: T| {
                user_data.confirm();
                let (answer, watch) = watching.split();
                answer.with_handle(zoolet_watch(Armed::Watch(watch)))
            };
            plan.run_as(zk.dispatcher(), || start(zk, argument, hear), wrap)
        })
    }
}

fn owned(path: &str) -> Result<String> {
    Ok(path.to_owned())
}

/// # Feeds and watches
///
/// Calls `callback` with every change, once and in order, with the data that it left. The feed goes
/// on across elections and reconnections. Apache ZooKeeper has none. The caller frees `*watch`. Any
/// thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_watch(
    session: *const zoolet_session,
    path: *const c_char,
    feed: *const zoolet_feed,
    callback: zoolet_event_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    how: *const zoolet_how,
    watch: *mut *mut zoolet_watch,
) -> zoolet_status {
    let (hearer, ending) =
        ((callback, UserData::new(user_data, destructor)), (how, Handle::Optional(watch)));
    // SAFETY: the conventions.
    unsafe { arm((session, path), hearer, ending, |path| feed_of(path, feed), Session::watch) }
}

/// As `zoolet_session_watch`, but the program reads the events. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_subscribe(
    session: *const zoolet_session,
    path: *const c_char,
    feed: *const zoolet_feed,
    how: *const zoolet_how,
    out: *mut *mut zoolet_subscription,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let (zk, path) = target(session, path)?;
            let (feed, dispatcher) = (feed_of(path, feed)?, zk.dispatcher().clone());
            let wrap = |events| Answer::of_handle(zoolet_subscription(events, dispatcher));
            plan.run_as(zk.dispatcher(), || zk.subscribe(feed), wrap)
        })
    }
}

/// Gives the next `event`; once there can be no more, an error that says why. A timeout loses no
/// event. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_subscription_receive(
    subscription: *const zoolet_subscription,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let zoolet_subscription(events, dispatcher) =
                ffi::borrow(subscription, "subscription")?;
            plan.run(dispatcher, || events.receive())
        })
    }
}

/// Ends it, and wakes those who wait on it. The handle stays valid. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_subscription_cancel(
    subscription: *const zoolet_subscription,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::guard(|| ffi::borrow(subscription, "subscription").map(|it| it.0.cancel())) }
}

/// Cancels it and releases the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_subscription_free(subscription: *mut zoolet_subscription) {
    // SAFETY: the conventions.
    unsafe { ffi::free(subscription) }
}

/// As `zoolet_session_get`, and sets ZooKeeper's one-shot watch, which hears, with no data, of the
/// next change or the deletion. The result holds the watch. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_get_and_watch(
    session: *const zoolet_session,
    path: *const c_char,
    callback: zoolet_event_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    let hearer = (callback, UserData::new(user_data, destructor));
    let start = |zk: &Session, path: String, hear| zk.get_and_watch(&path, hear);
    // SAFETY: the conventions.
    unsafe { arm((session, path), hearer, (how, out), owned, start) }
}

/// Gives `found` and `stat`, and sets a one-shot watch that also hears of the znode's creation. The
/// result holds the watch. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_exists_and_watch(
    session: *const zoolet_session,
    path: *const c_char,
    callback: zoolet_event_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    let hearer = (callback, UserData::new(user_data, destructor));
    let start = |zk: &Session, path: String, hear| zk.exists_and_watch(&path, hear);
    // SAFETY: the conventions.
    unsafe { arm((session, path), hearer, (how, out), owned, start) }
}

/// As `zoolet_session_children`, and sets a one-shot watch that hears of the next child to come or
/// go, or of the deletion. The result holds the watch. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_children_and_watch(
    session: *const zoolet_session,
    path: *const c_char,
    callback: zoolet_event_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    let hearer = (callback, UserData::new(user_data, destructor));
    let start = |zk: &Session, path: String, hear| zk.children_and_watch(&path, hear);
    // SAFETY: the conventions.
    unsafe { arm((session, path), hearer, (how, out), owned, start) }
}

/// Sets ZooKeeper's persistent watch, whose events have no data. The caller frees `*watch`. Any
/// thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_add_watch(
    session: *const zoolet_session,
    path: *const c_char,
    mode: zoolet_watch_mode,
    callback: zoolet_event_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    how: *const zoolet_how,
    watch: *mut *mut zoolet_watch,
) -> zoolet_status {
    let hearer = (callback, UserData::new(user_data, destructor));
    let argument = |path: &str| match mode {
        ZOOLET_WATCH_PERSISTENT => Ok((path.to_owned(), WatchMode::Persistent)),
        ZOOLET_WATCH_RECURSIVE => Ok((path.to_owned(), WatchMode::Recursive)),
        _ => Err(ffi::bad_argument("mode", "is unknown")),
    };
    let start = |zk: &Session, (path, mode): (String, _), hear| zk.add_watch(&path, mode, hear);
    // SAFETY: the conventions.
    unsafe { arm((session, path), hearer, (how, Handle::Optional(watch)), argument, start) }
}

/// Once this returns, the callback is not running and its destructor has run. From the callback
/// itself it returns at once, and the destructor follows. The handle stays valid. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_watch_cancel(watch: *const zoolet_watch) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            match &ffi::borrow(watch, "watch")?.0 {
                Armed::Watch(watch) => watch.cancel(),
                Armed::Listener(listener) => listener.cancel(),
            }
            Ok(())
        })
    }
}

/// Releases the handle. Unless it was cancelled, the watch lasts as long as its session or server.
/// Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_watch_free(watch: *mut zoolet_watch) {
    // SAFETY: the conventions.
    unsafe { ffi::free(watch) }
}
