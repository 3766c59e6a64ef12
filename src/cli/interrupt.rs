//! Ctrl-C and its kin, for a command that has something to tidy up.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

#[derive(Default)]
pub struct Interrupt {
    is_raised: Arc<AtomicBool>,
    is_caught: Cell<bool>,
}

impl Interrupt {
    /// From now on the first signal only raises this. A second ends the process, in case it is stuck.
    pub fn catch(&self) -> io::Result<()> {
        if !self.is_caught.replace(true) {
            for signal in [SIGINT, SIGTERM, SIGHUP] {
                flag::register_conditional_default(signal, self.is_raised.clone())?;
                flag::register(signal, self.is_raised.clone())?;
            }
        }
        Ok(())
    }

    /// For a shell, which Ctrl-C must never end and the other signals must.
    pub fn catch_only_ctrl_c(&self) -> io::Result<()> {
        self.is_caught.set(true);
        flag::register(SIGINT, self.is_raised.clone()).map(drop)
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed)
    }

    pub fn lower(&self) {
        self.is_raised.store(false, Ordering::Relaxed);
    }
}
