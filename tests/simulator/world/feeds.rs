//! A client's change feeds: the real cursor, driven as `session::feed` does. They outlive a
//! session, as they do for a program that goes on from the last zxid it was given.

use zoolet::model::{
    Change, ChangeKind, ErrorCode, FeedId, FeedQuery, FeedStep, Page, Query, Read, Request, Zxid,
};
use zoolet::watch::{Cursor, Push};

use super::{Answer, Client, NEVER, Sim, Time};
use crate::oracle::{FeedJudge, Mark, Setting};

pub struct Feed {
    pub id: FeedId,
    pub judge: FeedJudge,
    /// What the program was given.
    pub given: Vec<(ChangeKind, String)>,
    cursor: Cursor,
}

impl Feed {
    fn request(&self, step: FeedStep) -> Request<'static> {
        let query = FeedQuery { id: self.id, recursive: self.judge.recursive, step };
        Request::Read(Read { path: self.judge.root.into(), query: Query::Feed(Box::new(query)) })
    }

    fn give(&mut self, changes: &[u8]) {
        let brief = |change: Change<'_>| (change.kind, String::from_utf8_lossy(change.path).into());
        self.given.extend(Change::each_in(changes).map(brief));
    }
}

fn feed_query(request: &Request<'_>) -> Option<FeedQuery> {
    match request {
        Request::Read(Read { query: Query::Feed(query), .. }) => Some(**query),
        _ => None,
    }
}

impl Client {
    /// When one of its feeds next asks for more.
    pub(super) fn asks_at(&self) -> Time {
        let must_ask = self.feeds.iter().any(|feed| feed.cursor.must_ask());
        if must_ask && self.is_ready() { self.no_room_until } else { NEVER }
    }

    /// The server has forgotten its feeds, after pushing all up to `seen`.
    pub(super) fn interrupt_feeds(&mut self, seen: Zxid) {
        for feed in &mut self.feeds {
            feed.cursor.interrupt(seen);
            feed.judge.interrupt();
        }
    }

    /// `request` will get no page.
    pub(super) fn fail_feed(&mut self, request: &Request<'_>) {
        if let Some(feed) = self.asker(request) {
            feed.cursor.take_failure();
            feed.judge.interrupt();
        }
    }

    /// The feed that awaits the answer to `request`.
    fn asker(&mut self, request: &Request<'_>) -> Option<&mut Feed> {
        let query = feed_query(request).filter(|query| query.step != FeedStep::Pause)?;
        self.feeds.iter_mut().find(|feed| feed.id == query.id)
    }

    pub(super) fn note_seen(&mut self, setting: Setting<'_>, zxid: Zxid) {
        self.feeds.iter_mut().for_each(|feed| feed.judge.note_seen(setting, zxid));
    }

    pub(super) fn answer_feed(&mut self, setting: Setting<'_>, asked: &Request<'_>, got: &Answer) {
        let Some(feed) = self.asker(asked) else { return };
        match &got.result {
            Ok(outcome) => {
                let page = outcome.page.as_ref().expect("feed: the answer is a page");
                let changes = feed.cursor.take_answer(page);
                feed.judge.take_answer(setting, got.zxid, page, &changes);
                feed.give(&changes);
            }
            // It asked for the rest of a listing that an earlier attachment began.
            Err(ErrorCode::NoWatcher) if !feed.judge.is_listing() => self.fail_feed(asked),
            Err(code) => panic!("feed: {asked:?} is refused with {code:?}"),
        }
    }
}

impl Sim {
    /// Gives `client` a feed, which asks as soon as it can.
    pub fn follow(&mut self, client: usize, root: &'static str, recursive: bool, start: FeedStep) {
        self.feeds_made += 1;
        let (id, judge) = (FeedId(self.feeds_made), FeedJudge::new(root, recursive, start));
        self.trace(format_args!("client {client} follows {root} as {id:?}, from {start:?}"));
        let feed = Feed { id, judge, given: Vec::new(), cursor: Cursor::new(start) };
        self.clients[client].feeds.push(feed);
        self.schedule_client(client);
    }

    pub(super) fn end_oldest_feed(&mut self, index: usize) {
        let feed = self.clients[index].feeds.remove(0);
        self.call(index, feed.request(FeedStep::End));
    }

    pub(super) fn ask_for_feeds(&mut self, index: usize) {
        let ask = |feed: &mut Feed| feed.cursor.ask().map(|step| feed.request(step));
        for request in self.clients[index].feeds.iter_mut().filter_map(ask).collect::<Vec<_>>() {
            self.call(index, request);
        }
    }

    pub(super) fn take_push(&mut self, index: usize, id: FeedId, page: &Page<'_>) {
        let has_room = self.now >= self.clients[index].no_room_until;
        let (client, setting, calls) = self.judging(index);
        let Some(feed) = client.feeds.iter_mut().find(|feed| feed.id == id) else {
            let pending = client.connection.iter().flat_map(|connection| &connection.pending);
            let mut queries = pending.filter_map(|&call| feed_query(&calls[call].request));
            return assert!(queries.any(|query| query.id == id), "feed: {id:?} outlives its end");
        };
        let verdict = feed.cursor.take_push(page, has_room);
        feed.judge.take_push(setting, page, verdict);
        match verdict {
            Push::Deliver => feed.give(&page.changes),
            Push::Ignore => {}
            Push::Refuse => {
                let pause = feed.request(FeedStep::Pause);
                self.call(index, pause);
            }
        }
    }

    pub(super) fn collect_feed_marks(&mut self, index: usize) {
        let marks = self.clients[index].feeds.iter_mut().flat_map(|f| f.judge.marks.drain(..));
        marks.for_each(|mark: Mark| self.coverage.reach(mark));
    }

    /// Whether the feeds of `index` have had all up to `zxid`, and are being pushed the rest.
    pub fn has_current_feeds(&self, index: usize, zxid: Zxid) -> bool {
        self.clients[index].feeds.iter().all(|feed| feed.judge.is_current(zxid))
    }
}
