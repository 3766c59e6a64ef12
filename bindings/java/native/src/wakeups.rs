//! The numbers of the virtual threads whose calls can go on, for Java's `Sleeper` to wake.
//!
//! No dispatcher carries these, since a listener that is busy must hold up no blocking call.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

static DUE: Mutex<Vec<i64>> = Mutex::new(Vec::new());
static ARRIVED: Condvar = Condvar::new();

struct Sleeper(i64);

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        DUE.lock().push(self.0);
        ARRIVED.notify_one();
    }
}

pub fn waker(sleeper: i64) -> Waker {
    Arc::new(Sleeper(sleeper)).into()
}

/// All that are due; none if there were none within `patience`.
pub fn take(patience: Duration) -> Vec<i64> {
    let mut due = DUE.lock();
    ARRIVED.wait_while_for(&mut due, |due| due.is_empty(), patience);
    std::mem::take(&mut due)
}
