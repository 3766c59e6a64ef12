//! A condition variable for threads that sleep long.
//!
//! parking_lot's own lists each sleeper in a table of the whole process, by an address on its
//! stack. A forked child inherits the table but not the threads, and reuses their stacks, so a
//! server that it opens would hang or crash. The standard library's keeps nothing outside itself.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{self, PoisonError};
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

#[derive(Default)]
pub(crate) struct Condvar {
    /// Taken before a sleeper lets go of its own lock, so that no notice falls between the two.
    gate: sync::Mutex<()>,
    bell: sync::Condvar,
    /// Changed under the sleepers' lock. It makes a notice to nobody free.
    sleepers: AtomicUsize,
}

impl Condvar {
    pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, holds: impl FnMut(&mut T) -> bool) {
        self.wait_while_for(guard, holds, Duration::MAX);
    }

    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut holds: impl FnMut(&mut T) -> bool,
        patience: Duration,
    ) {
        let start = Instant::now();
        while holds(guard)
            && let Some(left) = patience.checked_sub(start.elapsed())
        {
            self.sleepers.fetch_add(1, Relaxed);
            let gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
            MutexGuard::unlocked(guard, || drop(self.bell.wait_timeout(gate, left)));
            self.sleepers.fetch_sub(1, Relaxed);
        }
    }

    pub fn notify_one(&self) {
        self.notify(sync::Condvar::notify_one);
    }

    pub fn notify_all(&self) {
        self.notify(sync::Condvar::notify_all);
    }

    #[inline]
    fn notify(&self, ring: fn(&sync::Condvar)) {
        if self.sleepers.load(Relaxed) > 0 {
            drop(self.gate.lock());
            ring(&self.bell);
        }
    }
}
