//! One change feed. It works out from the committed history what the program must be given, and
//! keeps a place of its own, so that the client's cursor is judged along with the servers.

use std::collections::BTreeSet;

use zoolet::digest::Hasher;
use zoolet::model::ChangeKind::{self, *};
use zoolet::model::{Change, FeedStep, Page, Sequel, Stat, Zxid, path};
use zoolet::watch::Push;

use super::{Ledger, Mark, User, Witness};

/// More than a history spends on a change, beside its path and data.
const CHANGE_OVERHEAD: usize = 400;

/// What a feed and a watch are judged against.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub ledger: &'a Ledger,
    pub user: User,
    /// Of the server that the client is on.
    pub witness: &'a Witness,
    pub history_bytes: usize,
}

/// A change, with a hash for its data.
#[derive(Debug, PartialEq)]
struct Shown<'a> {
    zxid: Zxid,
    kind: ChangeKind,
    path: &'a str,
    znode: Option<(Stat, u64)>,
}

impl<'a> Shown<'a> {
    fn of(change: Change<'a>) -> Self {
        let Change { kind, zxid, path, data, stat } = change;
        let znode = (kind != Deleted).then(|| (stat, Hasher::Xxh3.bytes(data)));
        Self { zxid, kind, path: str::from_utf8(path).expect("feed: a path is text"), znode }
    }
}

pub struct FeedJudge {
    pub root: &'static str,
    pub recursive: bool,
    /// The program has had all up to here. `None` before it starts, and until a listing is whole.
    position: Option<Zxid>,
    is_owed_listing: bool,
    /// The state that is being listed, and its znodes that have yet to come.
    listing: Option<(Zxid, BTreeSet<String>)>,
    /// The server pushes, and the client has turned nothing away.
    is_live: bool,
    /// Rare branches, for the caller to collect.
    pub marks: Vec<Mark>,
}

impl FeedJudge {
    pub fn new(root: &'static str, recursive: bool, start: FeedStep) -> Self {
        Self {
            root,
            recursive,
            position: if let FeedStep::After(zxid) = start { Some(zxid) } else { None },
            is_owed_listing: start == FeedStep::Listing,
            listing: None,
            is_live: false,
            marks: Vec::new(),
        }
    }

    pub fn is_current(&self, zxid: Zxid) -> bool {
        self.is_live && self.position >= Some(zxid)
    }

    pub fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    fn covers(&self, path: &str) -> bool {
        path == self.root || self.recursive && path::lineage(path).any(|above| above == self.root)
    }

    /// `given` must be all that the user may read between two zxids. If it was replayed, that goes
    /// by each znode's ACL at the time of the replay as well.
    fn compare(
        &mut self,
        setting: Setting<'_>,
        (after, through): (Zxid, Zxid),
        replayed_at: Option<Zxid>,
        mut given: Vec<Shown<'_>>,
    ) {
        let Setting { ledger, user, witness, .. } = setting;
        let mut owed = Vec::new();
        for entry in ledger.between(after, through) {
            for step in &entry.changes {
                let latest = |now| ledger.latest_readers(step, entry.zxid, now);
                if !self.covers(&step.path) || witness.has_spoilt(&step.path) {
                    continue;
                } else if !step.readers.include(user) {
                    self.marks.push(Mark::ChangeHidden);
                } else if replayed_at.is_some_and(|now| !latest(now).include(user)) {
                    self.marks.push(Mark::HiddenByLaterAcl);
                } else {
                    let znode = (step.kind != Deleted).then_some((step.stat, step.data));
                    owed.push(Shown { zxid: entry.zxid, kind: step.kind, path: &step.path, znode });
                }
            }
        }
        given.retain(|change| !witness.has_spoilt(change.path));
        let root = self.root;
        assert_eq!(given, owed, "feed: {user:?} on {root}, after {after} and through {through}");
    }

    fn advance(
        &mut self,
        setting: Setting<'_>,
        through: Zxid,
        replayed_at: Option<Zxid>,
        given: Vec<Shown<'_>>,
    ) {
        let after = self.position.expect("feed: changes come before its start, or in a listing");
        self.compare(setting, (after, through), replayed_at, given);
        self.position = Some(after.max(through));
    }

    /// The client has been shown the state at `zxid`, which no change that is pushed comes after.
    pub fn note_seen(&mut self, setting: Setting<'_>, zxid: Zxid) {
        if self.is_live && self.position.is_some_and(|position| position < zxid) {
            self.advance(setting, zxid, None, Vec::new());
        }
    }

    /// The server has forgotten the feed.
    pub fn interrupt(&mut self) {
        if self.listing.take().is_some() {
            self.marks.push(Mark::ListingInterrupted);
        }
        self.is_live = false;
    }

    pub fn take_push(&mut self, setting: Setting<'_>, page: &Page<'_>, verdict: Push) {
        let shown = || Change::each_in(&page.changes).map(Shown::of).collect();
        let before = Zxid(page.through.0 - u64::from(page.sequel == Sequel::Pushed));
        // Even a page that the client drops has left the server.
        self.compare(setting, (before, page.through), None, shown());
        self.note_seen(setting, before);
        match verdict {
            Push::Deliver => {
                self.marks.push(Mark::FeedChange);
                self.advance(setting, page.through, None, shown());
            }
            Push::Refuse => self.marks.push(Mark::PushRefused),
            Push::Ignore => {}
        }
        if page.sequel == Sequel::Paused {
            self.marks.push(Mark::FeedBackedUp);
        }
        self.is_live &= verdict != Push::Refuse && page.sequel == Sequel::Pushed;
    }

    /// The server answered with `page` at `now`, and the cursor made `given` of it.
    pub fn take_answer(&mut self, setting: Setting<'_>, now: Zxid, page: &Page<'_>, given: &[u8]) {
        let mut given = Change::each_in(given).map(Shown::of).peekable();
        if let Some(reset) = given.next_if(|change| change.kind == Reset) {
            assert_eq!((reset.zxid, reset.path), (now, self.root), "feed: the start of a listing");
            self.begin_listing(setting, now);
        } else if self.listing.is_some() {
            self.marks.push(Mark::ListingOfPages);
        } else {
            assert!(!self.is_owed_listing, "feed: it goes on without its listing");
            self.position.get_or_insert(now);
            self.is_live = page.sequel == Sequel::Pushed;
            assert!(!self.is_live || page.through == now, "feed: pushes start from the past");
            self.marks.extend(given.peek().map(|_| Mark::FeedReplayed));
            self.marks.extend((!self.is_live).then_some(Mark::ReplayOfPages));
            return self.advance(setting, page.through, Some(now), given.collect());
        }
        while let Some(znode) = given.next_if(|change| change.kind == Present) {
            self.check_present(setting, &znode);
        }
        let Some(end) = given.next() else { return };
        let (zxid, left) = self.listing.take().expect("just begun, or seen");
        assert_eq!((end.kind, end.zxid), (Listed, zxid), "feed: the end of a listing");
        assert!(left.is_empty(), "feed: the listing at {zxid} leaves out {left:?}");
        (self.position, self.is_owed_listing) = (Some(zxid), false);
        let held: Vec<_> = given.collect();
        if let Some(through) = held.last().map(|change| change.zxid) {
            self.marks.push(Mark::HeldBehindListing);
            self.advance(setting, through, None, held);
        }
    }

    fn begin_listing(&mut self, setting: Setting<'_>, now: Zxid) {
        if !self.is_owed_listing {
            let after = self.position.expect("feed: one from now starts with a reset");
            let is_needless = after <= now && surely_reaches(setting, after, now);
            assert!(!is_needless, "feed: reset at {now}, though the history reaches {after}");
            self.marks.push(Mark::FeedReset);
        }
        let Setting { ledger, user, .. } = setting;
        let is_readable = |path| ledger.version(path, now).is_some_and(|v| v.readers.include(user));
        let mut owed = BTreeSet::new();
        for path in ledger.paths() {
            if self.covers(path) && is_readable(path) {
                if self.way_to(path).all(is_readable) {
                    owed.insert(path.to_owned());
                } else {
                    self.marks.push(Mark::SubtreeHidden);
                }
            }
        }
        (self.position, self.listing) = (None, Some((now, owed)));
        (self.is_owed_listing, self.is_live) = (true, true);
    }

    /// `path`, and the znodes above it as far as the root of the feed.
    fn way_to<'a>(&self, path: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let root = self.root;
        path::lineage(path).filter(move |above| above.len() >= root.len())
    }

    fn check_present(&mut self, setting: Setting<'_>, given: &Shown<'_>) {
        let (Setting { ledger, witness, user, .. }, path) = (setting, given.path);
        // A spoilt ACL opens its znode to all.
        let is_opened = self.covers(path) && self.way_to(path).any(|p| witness.has_spoilt(p));
        let (zxid, left) = self.listing.as_mut().expect("a listing");
        assert!(left.remove(path) || is_opened, "feed: {user:?} is listed {path} at {zxid}");
        let is_early = path::parent(path).is_some_and(|parent| left.contains(parent));
        assert!(!is_early, "feed: {path} is listed before its parent");
        if !witness.has_spoilt(path) {
            let znode = ledger.version(path, *zxid).map(|v| (v.stat, v.data_or_empty()));
            assert_eq!((given.zxid, given.znode), (*zxid, znode), "feed: {path} as listed");
        }
    }
}

/// A history starts at the snapshot that its tree came from, keeps nothing while in doubt, and
/// otherwise holds at least half of its limit.
fn surely_reaches(setting: Setting<'_>, after: Zxid, now: Zxid) -> bool {
    let entries = setting.ledger.between(after, now);
    let steps = entries.iter().flat_map(|entry| &entry.changes);
    let weights = steps.map(|s| CHANGE_OVERHEAD + 3 * s.path.len() + s.stat.data_length as usize);
    after >= setting.witness.history_start
        && !entries.iter().any(|entry| entry.is_disputed)
        && 2 * weights.sum::<usize>() < setting.history_bytes
}
