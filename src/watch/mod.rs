//! Who is told of which change, and the history from which a feed catches up.

mod cursor;
mod history;
mod table;

pub use self::cursor::{Cursor, Push};
pub use self::history::{History, PAGE_BYTES};
pub use self::table::{ClientId, Watcher, Watches};
