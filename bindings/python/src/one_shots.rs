//! The watches set by `watch=`. As in kazoo, those calls give no handle, so it is kept here.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::callback::Provisional;
use crate::package::Import;

/// The path, and which of those on it.
type Key = (String, u64);

struct Entry {
    callable: Arc<Py<PyAny>>,
    /// Dropping the entry silences the callback, even before there is a watch to cancel.
    _silencer: Provisional,
    watch: Option<zoolet::Watch>,
}

/// Those of one session that have yet to fire. No entry is dropped while they are locked, since
/// that may run Python code.
#[derive(Default)]
pub struct OneShots {
    count: AtomicU64,
    entries: Mutex<BTreeMap<Key, Entry>>,
}

/// An entry's place, which it keeps until the last reference to this is dropped.
pub struct Ticket(Weak<OneShots>, Key);

impl OneShots {
    pub fn list(
        self: &Arc<Self>,
        path: &str,
        callable: Py<PyAny>,
        silencer: Provisional,
    ) -> Ticket {
        let key = (path.to_owned(), self.count.fetch_add(1, Relaxed));
        let entry = Entry { callable: Arc::new(callable), _silencer: silencer, watch: None };
        self.entries.lock().insert(key.clone(), entry);
        Ticket(Arc::downgrade(self), key)
    }

    /// Silences those on `path` that call `only`, or all on it, and gives their watches.
    pub fn take(
        &self,
        path: &str,
        only: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Vec<zoolet::Watch>> {
        static EQUAL: Import = Import::new("operator", "eq");
        let keys = (path.to_owned(), 0)..=(path.to_owned(), u64::MAX);
        let copy = |(key, entry): (&Key, &Entry)| (key.clone(), entry.callable.clone());
        let listed: Vec<_> = self.entries.lock().range(keys).map(copy).collect();
        let mut chosen = Vec::new();
        for (key, callable) in listed {
            // Not by identity: each mention of a bound method makes a new object.
            let is_equal =
                |only: &Bound<'_, PyAny>| EQUAL.call(only.py(), (only, &*callable))?.is_truthy();
            if only.map_or(Ok(true), is_equal)? {
                chosen.push(key);
            }
        }
        Ok(chosen.iter().filter_map(|key| self.remove(key)?.watch).collect())
    }

    fn remove(&self, key: &Key) -> Option<Entry> {
        self.entries.lock().remove(key)
    }
}

impl Ticket {
    /// Keeps the watch, or cancels it if that was asked for while it was being set.
    pub fn keep(&self, py: Python<'_>, watch: zoolet::Watch) {
        let Some(owner) = self.0.upgrade() else { return };
        if let Some(entry) = owner.entries.lock().get_mut(&self.1) {
            entry.watch = Some(watch);
            return;
        }
        py.detach(|| watch.cancel());
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.upgrade().and_then(|owner| owner.remove(&self.1));
    }
}
