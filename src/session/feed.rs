//! A client's half of a change feed: it asks whenever its cursor must and its outlet has room.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::core::Core;
use super::error_at;
use super::outlet::{Outlet, Parcel};
use crate::model::{
    Error, ErrorCode, FeedId, FeedQuery, FeedStep, Page, Query, Read, Reply, Request,
};
use crate::runtime::{Completion, Unheeded};
use crate::watch::{Cursor, Push};

pub(super) struct Follower {
    pub id: FeedId,
    pub path: String,
    pub outlet: Outlet,
    recursive: bool,
    core: Weak<Core>,
    /// Requests are sent with this locked, so that they leave in the order decided.
    place: Mutex<Place>,
}

struct Place {
    cursor: Cursor,
    awaits_room: bool,
    is_over: bool,
}

impl Follower {
    /// Also gives the first request, whose answer goes to [`Follower::take_answer`].
    pub fn new(
        core: &Arc<Core>,
        path: String,
        recursive: bool,
        start: FeedStep,
        outlet: Outlet,
    ) -> (Arc<Self>, Query) {
        let mut cursor = Cursor::new(start);
        cursor.ask();
        let place = Mutex::new(Place { cursor, awaits_room: false, is_over: false });
        let (id, core) = (core.new_watch_id(), Arc::downgrade(core));
        let this = Arc::new(Self { id, path, outlet, recursive, core, place });
        let query = this.query(start);
        (this, query)
    }

    fn query(&self, step: FeedStep) -> Query {
        Query::Feed(Box::new(FeedQuery { id: self.id, recursive: self.recursive, step }))
    }

    fn send(&self, step: FeedStep, completion: Box<dyn Completion>) {
        let read = Read { path: self.path.clone().into(), query: self.query(step) };
        if let Some(core) = self.core.upgrade() {
            core.send_aside(Request::Read(read), completion);
        }
    }

    pub fn take_answer(self: &Arc<Self>, page: &Page<'_>) {
        let mut place = self.place.lock();
        let changes = place.cursor.take_answer(page);
        if !changes.is_empty() {
            self.outlet.send(Parcel::Changes(changes));
        }
        self.go_on(&mut place, self.outlet.has_room());
    }

    pub fn take_push(self: &Arc<Self>, page: &Page<'_>) {
        let (mut place, has_room) = (self.place.lock(), self.outlet.has_room());
        match place.cursor.take_push(page, has_room) {
            Push::Deliver if page.changes.is_empty() => {}
            Push::Deliver => self.outlet.send(Parcel::Changes(page.changes.to_vec())),
            Push::Ignore => return,
            Push::Refuse => self.send(FeedStep::Pause, Box::new(Unheeded)),
        }
        self.go_on(&mut place, has_room);
    }

    pub fn interrupt(&self, seen: crate::model::Zxid) {
        self.place.lock().cursor.interrupt(seen);
    }

    pub fn resume(self: &Arc<Self>) {
        self.go_on(&mut self.place.lock(), self.outlet.has_room());
    }

    fn go_on(self: &Arc<Self>, place: &mut Place, has_room: bool) {
        if place.is_over || !place.cursor.must_ask() {
            return;
        }
        if has_room {
            let answer = || Box::new(Answer(self.clone()));
            place.cursor.ask().into_iter().for_each(|step| self.send(step, answer()));
        } else if !std::mem::replace(&mut place.awaits_room, true) {
            let this = Arc::downgrade(self);
            self.outlet.send(Parcel::Reached(Box::new(move || {
                if let Some(this) = this.upgrade() {
                    let mut place = this.place.lock();
                    place.awaits_room = false;
                    // It has had its turn in the queue, however full others keep that.
                    this.go_on(&mut place, true);
                }
            })));
        }
    }

    /// Tells the server that it is over.
    pub fn stop(&self) {
        let mut place = self.place.lock();
        place.is_over = true;
        self.send(FeedStep::End, Box::new(Unheeded));
    }
}

/// Why a watch or feed could not be set.
pub(super) fn refusal(code: ErrorCode, path: &str) -> Error {
    let why = match code {
        ErrorCode::Unimplemented => {
            "a change feed needs Zoolet, but this server is Apache ZooKeeper, which keeps no \
             history: use a one-shot or persistent watch"
        }
        ErrorCode::QuotaExceeded => "the session has too many watches (maxWatchesPerClient)",
        _ => return error_at(code, path),
    };
    Error::new(code, format!("cannot watch {path:?}: {why}"))
}

struct Answer(Arc<Follower>);

impl Completion for Answer {
    fn complete(self: Box<Self>, result: Result<&Reply<'_>, ErrorCode>) {
        use ErrorCode::*;
        let Self(feed) = *self;
        let code = match result {
            Ok(Reply::Page(page)) => return feed.take_answer(page),
            Ok(_) => MarshallingError,
            Err(code) => code,
        };
        match code {
            // The session's end reaches the feed by itself. This may be within `send`.
            Closed | SessionExpired => {}
            // It resumes when the session does.
            ConnectionLoss | NoLeader => feed.place.lock().cursor.take_failure(),
            // Its listing was on a former connection.
            NoWatcher => {
                feed.place.lock().cursor.take_failure();
                feed.resume();
            }
            _ => {
                let error = refusal(code, &feed.path);
                tracing::warn!("{error}");
                feed.core.upgrade().inspect(|core| core.forget_watch(feed.id, &feed.path));
                feed.outlet.end(&feed.path, error);
            }
        }
    }
}
