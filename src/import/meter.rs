//! Telling the caller how far an import has got, and hearing whether it should go on.

use std::cell::Cell;
use std::ops::ControlFlow;

use crate::model::{Error, ErrorCode, Result};

/// How far an [`Import`](super::Import) has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImportProgress {
    /// In bytes of ZooKeeper's files. It starts again if an older snapshot must be used.
    Reading {
        done: u64,
        total: u64,
    },
    /// In znodes.
    Converting {
        done: u64,
        total: u64,
    },
    Writing,
}

pub struct Meter<'a> {
    report: &'a dyn Fn(ImportProgress) -> ControlFlow<()>,
    done: Cell<u64>,
    total: Cell<u64>,
}

impl<'a> Meter<'a> {
    pub fn new(report: &'a dyn Fn(ImportProgress) -> ControlFlow<()>) -> Self {
        Self { report, done: Cell::new(0), total: Cell::new(0) }
    }

    pub fn expect_bytes(&self, total: u64) {
        self.done.set(0);
        self.total.set(total);
    }

    pub fn count_bytes(&self, count: usize) {
        self.done.set(self.done.get() + count as u64);
    }

    pub fn report_bytes(&self) -> Result<()> {
        self.report(ImportProgress::Reading { done: self.done.get(), total: self.total.get() })
    }

    pub fn report(&self, progress: ImportProgress) -> Result<()> {
        let stopped = || Error::new(ErrorCode::Closed, "the import was stopped");
        (self.report)(progress).continue_value().ok_or_else(stopped)
    }
}
