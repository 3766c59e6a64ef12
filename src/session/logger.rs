//! Zoolet's log, for a callback.

use std::sync::Arc;

use tracing::Dispatch;

use super::callback::{Listener, Roster};
use super::dispatch::Dispatcher;
use crate::model::Result;
use crate::runtime::log::{Collector, LogLevel, LogRecord};

/// Sends the log of chosen servers and remote sessions to a callback. Without one they log through
/// [`tracing`], as Rust programs expect.
///
/// ```
/// use zoolet::{Dispatcher, LogLevel, Logger, Server};
///
/// let logger = Logger::new(&Dispatcher::new(), LogLevel::Info, |line| eprintln!("{}", line.message))?;
/// let server = logger.scope(Server::in_memory)?;
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Logger {
    collector: Dispatch,
    listener: Listener,
}

impl Logger {
    /// Lines are dropped while the dispatcher is far behind.
    pub fn new(
        dispatcher: &Dispatcher,
        least: LogLevel,
        callback: impl FnMut(LogRecord) + Send + 'static,
    ) -> Result<Self> {
        let callback = Arc::<Roster>::default().enrol(Roster::NOBODY, dispatcher, callback)?;
        let farewell = Farewell(callback.clone());
        let queue = move |record: LogRecord| {
            let Farewell(callback) = &farewell;
            if callback.has_room() && !callback.is_cancelled() {
                callback.tell(record.message.len(), record);
            }
        };
        Ok(Self {
            collector: Dispatch::new(Collector { least, queue }),
            listener: callback.listener(),
        })
    }

    /// Whatever `open` opens logs here for as long as it runs.
    pub fn scope<T>(&self, open: impl FnOnce() -> T) -> T {
        tracing::dispatcher::with_default(&self.collector, open)
    }

    /// As [`Listener::cancel`].
    pub fn cancel(&self) {
        self.listener.cancel();
    }
}

/// The last to log may be an engine's thread, which must not drop the callback itself.
struct Farewell(Arc<super::callback::Callback<LogRecord>>);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.end();
    }
}
