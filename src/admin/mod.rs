//! HTTP: metrics, health checks, ZooKeeper's commands and the console. All of it only reads.
//!
//! It has a thread of its own, which waits for clients and formats their answers. The engine only
//! gathers figures, when [`engine::Lane`] lets it be asked.

mod browse;
mod chronicle;
mod commands;
mod disk;
mod engine;
mod guard;
mod metrics;
mod overview;
mod site;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::chronicle::Chronicle;
use self::site::{Port, Site};
use crate::config::{HttpPort, Settings};
use crate::model::Result;
use crate::runtime::socket::{self, Listener};
use crate::runtime::{Handle, sys, system_error};

/// On each port. One more closes the oldest, so idle clients cannot keep a health check out.
const MAX_CONNECTIONS: usize = 128;
/// Holds the longest path, with every byte escaped.
const MAX_HEAD_BYTES: usize = 128 << 10;
/// How long a client may take to send a request, or stay idle after one.
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
/// How long closing waits for a look at a disk that has stalled.
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);

/// A server's HTTP ports. With none, it has no thread either.
pub(crate) struct Admin {
    /// Until it is opened.
    settings: Option<Settings>,
    chronicle: Arc<Chronicle>,
    address: Option<SocketAddr>,
    pub lasting: Vec<sys::Lasting>,
    /// Dropping the sender ends the thread.
    running: Mutex<Option<(oneshot::Sender<Infallible>, JoinHandle<()>)>>,
}

impl Admin {
    /// The chronicle must hear of each of the server's events.
    pub fn new(settings: &Settings) -> (Self, Arc<Chronicle>) {
        let has_port = settings.http.admin.is_some() || settings.http.metrics.is_some();
        let (settings, chronicle) = (has_port.then(|| settings.clone()), Arc::default());
        let running = Mutex::default();
        (
            Self {
                settings,
                chronicle: Arc::clone(&chronicle),
                address: None,
                lasting: Vec::new(),
                running,
            },
            chronicle,
        )
    }

    pub fn open(&mut self, engine: &Arc<Handle>, warnings: &mut Vec<String>) -> Result<()> {
        let Some(settings) = self.settings.take() else { return Ok(()) };
        let mut listeners = Vec::new();
        for (port, wanted, key) in [
            (Port::Admin, &settings.http.admin, "admin.serverPort"),
            (Port::Metrics, &settings.http.metrics, "metricsProvider.httpPort"),
        ] {
            let Some(HttpPort { address, is_required }) = wanted else { continue };
            match socket::resolve(address, "HTTP").and_then(|it| socket::listen(it, "HTTP")) {
                Ok(listener) => {
                    let address = listener.local_addr().map_err(system_error)?;
                    tracing::info!(id = %engine.id, "{}", port.announcement(address));
                    self.address = self.address.or((port == Port::Admin).then_some(address));
                    self.lasting.push(sys::Lasting::of(&listener));
                    listeners.push((port, listener));
                }
                Err(error) if *is_required => return Err(error),
                Err(error) => {
                    let warning = format!("{key}: {error}; going on without it");
                    tracing::warn!("{warning}");
                    warnings.push(warning);
                }
            }
        }
        if !listeners.is_empty() {
            let site = Site::new(settings, engine.clone(), self.chronicle.clone());
            let (stop, stopped) = oneshot::channel();
            let thread = sys::spawn("zoolet-http", move || {
                if let Err(error) = run(site.into(), listeners, stopped) {
                    tracing::error!("cannot serve HTTP: {error}");
                }
            })?;
            *self.running.get_mut() = Some((stop, thread));
        }
        Ok(())
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// The ports are free when this returns, for a second caller too.
    pub fn close(&self) {
        let mut running = self.running.lock();
        if let Some((stop, thread)) = running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn run(
    site: Arc<Site>,
    listeners: Vec<(Port, std::net::TcpListener)>,
    stopped: oneshot::Receiver<Infallible>,
) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_name("zoolet-http")
        .build()?;
    let entered = runtime.enter();
    for (port, listener) in listeners {
        tokio::spawn(accept(site.clone(), port, listener.try_into()?));
    }
    drop(entered);
    let _ = runtime.block_on(stopped);
    runtime.shutdown_timeout(CLOSING_PATIENCE);
    Ok(())
}

async fn accept(site: Arc<Site>, port: Port, listener: Listener) {
    let mut open = VecDeque::<tokio::task::JoinHandle<_>>::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    // `printf ... | nc` stops sending before it has its answer.
    http.half_close(true);
    loop {
        let (stream, _) = socket::accept(&listener).await;
        open.retain(|connection| !connection.is_finished());
        if open.len() == MAX_CONNECTIONS {
            open.pop_front().inspect(|oldest| oldest.abort());
        }
        let site = site.clone();
        let service = service_fn(move |request: hyper::Request<_>| {
            let (site, head) = (site.clone(), request.into_parts().0);
            async move { Ok::<_, Infallible>(site.answer(port, &head).await) }
        });
        open.push_back(tokio::spawn(http.serve_connection(TokioIo::new(stream), service)));
    }
}
