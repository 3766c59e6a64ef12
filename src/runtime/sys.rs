//! The system calls that the standard library lacks. This is the crate's only `unsafe`.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::thread::{Builder, JoinHandle};
use std::{io, ptr};

use tracing::Dispatch;
use tracing::subscriber::NoSubscriber;

use crate::model::{Error, ErrorCode, Result};

/// Starts a thread that takes none of the host's signals. That includes SIGPIPE, which a vectored
/// write to a dead socket raises, and which would end a C host.
pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let (mut blocked, mut former) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // A thread inherits its creator's mask, so it is never exposed, even for a moment.
    // SAFETY: `sigfillset` initialises `blocked` before it is read; `former` is only written.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), former.as_mut_ptr());
    }
    // A server's threads log to wherever the thread that opened it did.
    let log = tracing::dispatcher::get_default(Dispatch::clone);
    let spawned = Builder::new().name(name.into()).spawn(move || {
        let _scope = (!log.is::<NoSubscriber>()).then(|| tracing::dispatcher::set_default(&log));
        work()
    });
    // SAFETY: the call above filled `former`; it can fail only for a bad first argument.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, former.as_ptr(), ptr::null_mut()) };
    spawned.map_err(|error| {
        Error::new(ErrorCode::SystemError, format!("cannot start a thread: {error}"))
    })
}

/// Unlike `Instant`, this counts the time that the machine was suspended, as other servers will.
#[inline]
pub fn millis_since_boot() -> u64 {
    let time = time_since_boot();
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

#[inline]
pub fn micros_since_boot() -> u64 {
    let time = time_since_boot();
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}

#[inline]
fn time_since_boot() -> libc::timespec {
    #[cfg(target_os = "linux")]
    const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
    read_clock(CLOCK)
}

/// How many files and sockets the process may have open.
pub fn max_open_files() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    let status = unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) };
    // The type is narrower on some systems.
    (status == 0).then_some(limit.rlim_cur as _)
}

/// A number that changes every few milliseconds, and whenever the machine was suspended. It is
/// several times quicker to read than a clock.
#[inline]
pub fn moment() -> u64 {
    #[cfg(target_os = "linux")]
    const CLOCK: libc::clockid_t = libc::CLOCK_REALTIME_COARSE;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_REALTIME;
    let time = read_clock(CLOCK);
    (time.tv_sec as u64) << 30 | time.tv_nsec as u64
}

#[inline]
fn read_clock(clock: libc::clockid_t) -> libc::timespec {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable, and the clock exists.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time
}

/// A descriptor that a server has for as long as it runs: a directory's lock, or a port.
#[derive(Clone, Copy)]
pub struct Lasting {
    number: RawFd,
    identity: Option<(libc::dev_t, libc::ino_t)>,
}

impl Lasting {
    pub fn of(descriptor: &impl AsRawFd) -> Self {
        Self::numbered(descriptor.as_raw_fd())
    }

    fn numbered(number: RawFd) -> Self {
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: `status` is writable, and is read only if the call has filled it.
        let status = unsafe {
            (libc::fstat(number, status.as_mut_ptr()) == 0).then(|| status.assume_init())
        };
        Self { number, identity: status.map(|status| (status.st_dev, status.st_ino)) }
    }

    /// For a forked child, in which whatever owns the descriptor never runs again.
    pub fn close_copy(self) {
        if self.identity.is_some() && Self::numbered(self.number).identity == self.identity {
            // SAFETY: it is still the file that the server opened, and nothing here will use it.
            unsafe { libc::close(self.number) };
        }
    }
}

/// Bytes that nobody can guess.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| io::Error::other(format!("no random bytes: {error}")))?;
    Ok(bytes)
}
