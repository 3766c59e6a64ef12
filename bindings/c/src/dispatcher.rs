//! Where callbacks run.

use std::ffi::c_int;
use std::os::fd::AsRawFd;

use zoolet::Dispatcher;

use crate::ffi::{self, Out};
use crate::status::zoolet_status;

/// Runs callbacks, one at a time and in order. Each server and remote session has its own, with a
/// thread that starts with the first callback, unless it is given one of these.
pub struct zoolet_dispatcher(pub(crate) Dispatcher);

impl Drop for zoolet_dispatcher {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// # Dispatchers
///
/// Makes one with a thread of its own. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_new(out: *mut *mut zoolet_dispatcher) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::construct(out, || Ok(zoolet_dispatcher(Dispatcher::new()))) }
}

/// Makes one for the program's own loop. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_manual(
    out: *mut *mut zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::construct(out, || Ok(zoolet_dispatcher(Dispatcher::manual()))) }
}

/// Gives a descriptor for `poll` and its kin, which is readable while callbacks are due. It is lent
/// until `dispatcher` is freed: never read it or close it. On the loop's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_descriptor(
    dispatcher: *const zoolet_dispatcher,
    out: *mut c_int,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let dispatcher = &ffi::borrow(dispatcher, "dispatcher")?.0;
            Out::required(out, "out")?.put(dispatcher.descriptor()?.as_raw_fd());
            Ok(())
        })
    }
}

/// Blocks until a callback is due; `ZOOLET_CLOSED` once it is closed. On the loop's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_wait(
    dispatcher: *const zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let is_open = ffi::borrow(dispatcher, "dispatcher")?.0.wait();
            is_open.then_some(()).ok_or_else(|| zoolet::ErrorCode::Closed.into())
        })
    }
}

/// Runs the callbacks that are due now, on this thread, without waiting for more. From a callback,
/// or while another thread is at it, it does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_run_pending(
    dispatcher: *const zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            ffi::borrow(dispatcher, "dispatcher").map(|it| _ = it.0.clone().run_pending())
        })
    }
}

/// Whether the caller is one of its callbacks. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_is_current(
    dispatcher: *const zoolet_dispatcher,
) -> bool {
    // SAFETY: the conventions.
    unsafe { dispatcher.as_ref() }.is_some_and(|dispatcher| dispatcher.0.is_current())
}

/// Returns once the callbacks that are due now have run: here, if this is the loop's thread. From a
/// callback it does nothing. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_flush(
    dispatcher: *const zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::guard(|| ffi::borrow(dispatcher, "dispatcher").map(|it| it.0.clone().flush())) }
}

/// Runs what is due, and completes unfinished operations with `ZOOLET_CANCELLED`. No callback runs
/// after that. From a callback it returns at once, and this follows. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_close(
    dispatcher: *const zoolet_dispatcher,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { ffi::guard(|| ffi::borrow(dispatcher, "dispatcher").map(|it| it.0.clone().close())) }
}

/// Closes it and releases the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_dispatcher_free(dispatcher: *mut zoolet_dispatcher) {
    // SAFETY: the conventions.
    unsafe { ffi::free(dispatcher) }
}
