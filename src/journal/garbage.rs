//! Purged files: reused as new segments, or removed a little at a time.

use std::collections::VecDeque;

use super::store::{Handle, Store};
use super::{Disk, FileName};
use crate::model::Result;

/// Overwriting a spare segment allocates nothing, so syncing it commits no metadata.
const MAX_SPARES: usize = 8;

/// Freeing a large file at once would hold up appends. This much goes with each group.
pub const STEP: u64 = 8 << 20;

/// Only files that no durable manifest names.
#[derive(Default)]
pub struct Garbage {
    spares: Vec<FileName>,
    doomed: VecDeque<FileName>,
}

impl Garbage {
    pub fn add(&mut self, name: FileName) {
        if matches!(name, FileName::Segment(_)) && self.spares.len() < MAX_SPARES {
            self.spares.push(name);
        } else {
            self.doomed.push_back(name);
        }
    }

    /// Called before `name` is given to a new file.
    pub fn reprieve(&mut self, name: FileName) {
        self.doomed.retain(|&doomed| doomed != name);
    }

    pub fn doom_spares(&mut self) {
        self.doomed.extend(self.spares.drain(..));
    }

    pub fn is_pending(&self) -> bool {
        !self.doomed.is_empty()
    }

    /// A file for a new segment: a spare one if there is any.
    pub fn segment_file<D: Disk>(&mut self, store: &Store<D>, name: FileName) -> Result<Handle<D>> {
        if let Some(spare) = self.spares.pop()
            // Someone short of space may have deleted it.
            && store.rename(spare, name).is_ok()
            && let Some(file) = store.open_writable(name)?
        {
            return Ok(file);
        }
        store.create(name)
    }

    /// Frees up to `budget` bytes.
    pub fn collect<D: Disk>(&mut self, store: &Store<D>, mut budget: u64) -> Result<()> {
        while let Some(&name) = self.doomed.front() {
            if let Some(mut file) = store.open_writable(name)? {
                let size = file.size()?;
                if size > budget {
                    return file.set_len(size - budget);
                }
                budget -= size;
                store.remove(name)?;
            }
            self.doomed.pop_front();
        }
        Ok(())
    }
}
