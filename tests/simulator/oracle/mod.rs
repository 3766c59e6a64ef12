//! The checks. They see what servers send, store and answer, and panic at the first thing wrong.
//! "Invariant N" is the number in `docs/testing.md`.

mod access;
mod answers;
mod coverage;
mod digests;
mod feed;
mod ledger;
mod protocol;
mod watcher;
mod witness;

pub use self::access::User;
pub use self::answers::numbered_data;
pub use self::coverage::{Coverage, Mark};
pub use self::digests::Corruption;
pub use self::feed::{FeedJudge, Setting};
pub use self::ledger::{Ledger, recompute_digest};
pub use self::watcher::Watcher;
pub use self::witness::Witness;
