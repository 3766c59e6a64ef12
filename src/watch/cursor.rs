//! A client's place in a change feed. The server keeps none, so any replica can take over.

use crate::model::{FeedStep, Page, Sequel, Zxid};

/// The most that is held back behind a listing; the rest is asked for afterwards.
const HELD_BYTES: usize = 16 << 20;

pub struct Cursor {
    /// What to ask for next.
    step: FeedStep,
    is_asking: bool,
    /// Whether pushed pages follow on from what it has. If not, they are ignored.
    is_pushed: bool,
    /// The changes since the state that is being listed.
    held: Vec<u8>,
    held_through: Zxid,
}

/// What to do with a page that was pushed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Push {
    Deliver,
    Ignore,
    /// Send [`FeedStep::Pause`], and ask again once there is room.
    Refuse,
}

impl Cursor {
    pub fn new(step: FeedStep) -> Self {
        Self {
            step,
            is_asking: false,
            is_pushed: false,
            held: Vec::new(),
            held_through: Zxid::ZERO,
        }
    }

    /// Whether nothing more will come until it asks.
    pub fn must_ask(&self) -> bool {
        !self.is_asking && (!self.is_pushed || self.step == FeedStep::RestOfListing)
    }

    /// The request to send, if one is due. Its answer goes to `take_answer` or `take_failure`.
    pub fn ask(&mut self) -> Option<FeedStep> {
        self.must_ask().then(|| {
            self.is_asking = true;
            self.step
        })
    }

    /// Gives the changes to deliver.
    pub fn take_answer(&mut self, page: &Page<'_>) -> Vec<u8> {
        self.is_asking = false;
        if self.step != FeedStep::RestOfListing {
            (self.is_pushed, self.held_through) = (page.sequel != Sequel::Paused, page.through);
        }
        let mut changes = page.changes.to_vec();
        if page.sequel == Sequel::Listing {
            self.step = FeedStep::RestOfListing;
        } else {
            changes.extend(std::mem::take(&mut self.held));
            self.step = FeedStep::After(self.held_through);
        }
        changes
    }

    pub fn take_failure(&mut self) {
        self.is_asking = false;
        self.interrupt(Zxid::ZERO);
    }

    pub fn take_push(&mut self, page: &Page<'_>, has_room: bool) -> Push {
        if !self.is_pushed {
            return Push::Ignore;
        }
        let is_listing = self.step == FeedStep::RestOfListing;
        let has_room = if is_listing { self.held.len() <= HELD_BYTES } else { has_room };
        if !has_room && !page.changes.is_empty() {
            // Nothing was missed before this one transaction. A quiet feed that asked from its
            // last page instead might find that the history no longer reaches so far.
            self.note_pushed_through(Zxid(page.through.0.saturating_sub(1)));
            self.is_pushed = false;
            return Push::Refuse;
        }
        self.is_pushed = page.sequel == Sequel::Pushed;
        self.note_pushed_through(page.through);
        if is_listing {
            self.held.extend_from_slice(&page.changes);
            return Push::Ignore;
        }
        Push::Deliver
    }

    fn note_pushed_through(&mut self, zxid: Zxid) {
        match self.step {
            FeedStep::RestOfListing => self.held_through = zxid,
            _ => self.step = FeedStep::After(zxid),
        }
    }

    /// The server has forgotten the feed, after pushing all that there was up to `seen`.
    pub fn interrupt(&mut self, seen: Zxid) {
        self.step = match self.step {
            FeedStep::After(zxid) if self.is_pushed => FeedStep::After(zxid.max(seen)),
            FeedStep::RestOfListing => FeedStep::Listing,
            step => step,
        };
        (self.is_pushed, self.held) = (false, Vec::new());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(through: u64, sequel: Sequel, bytes: usize) -> Page<'static> {
        Page { through: Zxid(through), sequel, changes: vec![0; bytes].into() }
    }

    #[test]
    fn what_does_not_fit_behind_a_listing_is_asked_for_afterwards() {
        let mut cursor = Cursor::new(FeedStep::Listing);
        assert_eq!(cursor.ask(), Some(FeedStep::Listing));
        cursor.take_answer(&page(5, Sequel::Listing, 1));
        assert_eq!(cursor.take_push(&page(6, Sequel::Pushed, HELD_BYTES + 1), true), Push::Ignore);
        assert_eq!(cursor.take_push(&page(9, Sequel::Pushed, 1), true), Push::Refuse);
        assert_eq!(cursor.take_push(&page(10, Sequel::Pushed, 1), true), Push::Ignore);
        assert_eq!(cursor.ask(), Some(FeedStep::RestOfListing));
        assert_eq!(cursor.take_answer(&page(5, Sequel::Pushed, 1)).len(), HELD_BYTES + 2);
        assert_eq!(cursor.ask(), Some(FeedStep::After(Zxid(8))));
    }
}
