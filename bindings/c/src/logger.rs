//! The log.

use std::ffi::{c_char, c_void};

use zoolet::{Dispatcher, LogLevel, LogRecord, Logger};

use crate::call::zoolet_destructor;
use crate::dispatcher::zoolet_dispatcher;
use crate::ffi;
use crate::host::{self, UserData};
use crate::status::zoolet_status;

/// A `ZOOLET_LOG_` constant.
pub type zoolet_log_level = i32;
/// # How much a line of the log matters: zoolet_log_level
pub const ZOOLET_LOG_DEBUG: zoolet_log_level = 1;
pub const ZOOLET_LOG_INFO: zoolet_log_level = 2;
pub const ZOOLET_LOG_WARNING: zoolet_log_level = 3;
pub const ZOOLET_LOG_ERROR: zoolet_log_level = 4;

/// `message` is one line, with users' text escaped. It is lent until this returns.
pub type zoolet_log_callback = Option<
    unsafe extern "C" fn(user_data: *mut c_void, level: zoolet_log_level, message: *const c_char),
>;

/// Sends the log of chosen servers and remote sessions to a callback. Without one they are silent.
pub struct zoolet_logger {
    logger: Logger,
    own_dispatcher: Option<Dispatcher>,
}

impl zoolet_logger {
    pub(crate) fn share(&self) -> Logger {
        self.logger.clone()
    }
}

impl Drop for zoolet_logger {
    fn drop(&mut self) {
        self.own_dispatcher.iter().for_each(Dispatcher::close);
        self.logger.cancel();
    }
}

pub(crate) fn logging_to<T>(logger: &Option<Logger>, open: impl FnOnce() -> T) -> T {
    match logger {
        Some(logger) => logger.scope(open),
        None => open(),
    }
}

/// # Logging
///
/// Has `callback` hear the lines from `least` up, through `dispatcher` or, for NULL, on a thread of
/// its own. Lines are dropped while that is far behind. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_logger_new(
    dispatcher: *const zoolet_dispatcher,
    least: zoolet_log_level,
    callback: zoolet_log_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    out: *mut *mut zoolet_logger,
) -> zoolet_status {
    use LogLevel::*;
    let user_data = UserData::new(user_data, destructor);
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let least = [Debug, Info, Warning, Error].into_iter().find(|&it| it as i32 == least);
            let least = least.ok_or_else(|| ffi::bad_argument("least", "is not a level"))?;
            let callback = host::required(callback)?;
            let hear = move |line: LogRecord| {
                let message = ffi::c_string(line.message);
                callback(user_data.pointer(), line.level as i32, message.as_ptr());
            };
            let chosen = dispatcher.as_ref().map(|it| it.0.clone()).unwrap_or_default();
            let logger = Logger::new(&chosen, least, hear)?;
            Ok(zoolet_logger { logger, own_dispatcher: dispatcher.is_null().then_some(chosen) })
        })
    }
}

/// Ends the logging, as `zoolet_watch_cancel` ends a watch, and releases the handle. A thread of its
/// own delivers the lines that it has first. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_logger_free(logger: *mut zoolet_logger) {
    // SAFETY: the conventions.
    unsafe { ffi::free(logger) }
}
