//! A forked child inherits handles but not the threads behind them, and perhaps locks that are held.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How many forks lie between the import and this process. Asking for the pid would cost more than
/// a read does.
static FORKS: AtomicU64 = AtomicU64::new(0);

/// Locked only with the GIL, and so never across a fork.
static SERVERS: Mutex<Vec<Weak<zoolet::Server>>> = Mutex::new(Vec::new());

pub fn note_server(_: Python<'_>, server: &Arc<zoolet::Server>) {
    let mut servers = SERVERS.lock().unwrap_or_else(PoisonError::into_inner);
    servers.retain(|known| known.strong_count() > 0);
    servers.push(Arc::downgrade(server));
}

/// Must be called in the child of every fork.
#[pyfunction]
pub fn note_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
    let servers = std::mem::take(&mut *SERVERS.lock().unwrap_or_else(PoisonError::into_inner));
    for server in servers.iter().filter_map(Weak::upgrade) {
        server.close_copies_after_fork();
        std::mem::forget(server);
    }
}

/// A value that only the process that made it may use or drop.
pub struct ProcessLocal<T> {
    value: Option<T>,
    forks: u64,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), forks: FORKS.load(Ordering::Relaxed) }
    }

    /// `None` in a forked child.
    #[inline]
    pub fn here(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.forks == FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn get(&self) -> PyResult<&T> {
        self.here().ok_or_else(|| {
            PyRuntimeError::new_err(
                "this handle belongs to the process that forked this one: open the Server or \
                 connect after forking; the parent's server can be reached by its client port",
            )
        })
    }
}

impl<T: Clone> Clone for ProcessLocal<T> {
    fn clone(&self) -> Self {
        Self { value: self.here().cloned(), forks: self.forks }
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.here().is_none() {
            std::mem::forget(self.value.take());
        }
    }
}
