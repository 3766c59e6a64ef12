//! A server's half of a change feed: answering a client that asks, and pushing what follows.

use super::Sink;
use super::shared::{Reader, State};
use crate::model::{
    Change, ChangeKind, ErrorCode, FeedQuery, FeedStep, Page, Perms, Sequel, WatchKinds, Zxid, path,
};
use crate::tree::{AccessList, Effect, Listing};
use crate::watch::Watcher;

/// So that a page takes little time even if its reader may see nothing.
const LISTED_PER_PAGE: usize = 1 << 15;

impl State {
    pub(super) fn answer_feed(
        &self,
        who: Reader<'_>,
        root: &str,
        FeedQuery { id, recursive, step }: FeedQuery,
    ) -> Result<Page<'static>, ErrorCode> {
        path::check(root).map_err(|_| ErrorCode::BadArguments)?;
        let (watcher, now) = (Watcher { client: who.client, feed: Some(id) }, self.tree.zxid());
        let may_read = |acl: &AccessList| acl.check(Perms::READ, who.credentials).is_ok();
        let start_pushing = || {
            let kinds = if recursive { WatchKinds::RECURSIVE } else { WatchKinds::PERSISTENT };
            self.watch(who, Some(id), root, kinds)
        };
        let mut changes = Vec::new();
        let mut watches = self.watches.lock();
        let parked = if step == FeedStep::Pause { None } else { watches.take_listing(watcher) };
        if step != FeedStep::RestOfListing {
            watches.remove_feed(watcher);
        }
        drop(watches);
        let mut listing = match step {
            FeedStep::Pause | FeedStep::End => return Ok(Page::empty(now, Sequel::Paused)),
            FeedStep::Now => return start_pushing().map(|()| Page::empty(now, Sequel::Pushed)),
            FeedStep::After(zxid) if self.history.reaches(zxid) && zxid <= now => {
                let wanted = |path: &[u8]| match path.strip_prefix(root.as_bytes()) {
                    Some([]) => true,
                    Some([next, ..]) => recursive && (*next == b'/' || root == "/"),
                    None => false,
                };
                let (through, sequel) =
                    match self.history.replay(zxid, wanted, who.credentials, &mut changes) {
                        Some(through) => (through, Sequel::Paused),
                        None => start_pushing().map(|()| (now, Sequel::Pushed))?,
                    };
                return Ok(Page { through, sequel, changes: changes.into() });
            }
            FeedStep::After(_) | FeedStep::Listing => {
                start_pushing()?;
                Change::mark(ChangeKind::Reset, now, root).encode(&mut changes);
                // Without READ on a znode, nobody may learn the names of its children.
                Listing::of(&self.tree, root, |znode| recursive && may_read(znode.acl()))
            }
            FeedStep::RestOfListing => parked.ok_or(ErrorCode::NoWatcher)?,
        };
        for _ in 0..LISTED_PER_PAGE {
            match listing.next_znode() {
                Some((znode, acl)) if may_read(acl) => znode.encode(&mut changes),
                Some(_) => {}
                None => break,
            }
            if changes.len() >= self.history.page_bytes {
                break;
            }
        }
        let through = listing.zxid();
        let sequel = if listing.left() == 0 {
            Change::mark(ChangeKind::Listed, through, root).encode(&mut changes);
            Sequel::Pushed
        } else {
            self.watches.lock().park_listing(watcher, listing);
            Sequel::Listing
        };
        Ok(Page { through, sequel, changes: changes.into() })
    }
}

/// Gives each feed, as one page, those of a transaction's `effects` whose places it is `owed`.
pub(super) fn push<T>(
    state: &mut State,
    effects: &[Effect<'_>],
    owed: &mut [(Watcher, usize)],
    sink: &mut impl Sink<T>,
) {
    owed.sort_unstable();
    let (zxid, mut changes) = (state.tree.zxid(), Vec::new());
    for share in owed.chunk_by(|one, other| one.0 == other.0) {
        let watcher @ Watcher { client, feed: Some(feed) } = share[0].0 else { continue };
        if sink.is_backed_up(client) {
            state.watches.get_mut().remove_feed(watcher);
            sink.page(client, feed, &Page::empty(Zxid(zxid.0 - 1), Sequel::Paused));
            continue;
        }
        changes.clear();
        share.iter().for_each(|&(_, at)| effects[at].as_change(&state.tree).encode(&mut changes));
        let page = Page { through: zxid, sequel: Sequel::Pushed, changes: (&changes).into() };
        sink.page(client, feed, &page);
    }
}
