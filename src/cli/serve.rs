//! `zoolet serve`: one server in the foreground.

use std::path::PathBuf;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tracing::Level;
use zoolet::{Config, Server, ServerEvent};

use crate::Outcome;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  zoolet serve
  zoolet serve /etc/zoolet/zoo.cfg --log-level warn")]
pub struct Options {
    /// A zoo.cfg file. Without one, a lone server on 127.0.0.1:2181 keeps its data in ./zoolet-data
    config: Option<PathBuf>,
    /// The least severe messages to log: error, warn, info or debug
    #[arg(long, default_value = "info")]
    log_level: Level,
}

/// For a process that runs servers.
pub fn prepare_process(log_level: Level) {
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
    // Reporting that the log cannot be written, as on a full disk, would panic.
    log.log_internal_errors(false).with_max_level(log_level).init();
    // Each client takes a descriptor, and the usual soft limit is 1024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

pub fn run(options: &Options) -> Outcome {
    prepare_process(options.log_level);
    // Before the server starts, so that a signal during recovery also ends in a clean exit.
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    let config = match &options.config {
        Some(file) => Config::from_file(file)?,
        None => Config::new("zoolet-data").listen("127.0.0.1:2181"),
    };
    let server = Server::start(&config.http_by_default())?;
    let (id, version) = (server.status().id, env!("CARGO_PKG_VERSION"));
    match server.client_address() {
        Some(address) => {
            tracing::info!(%id, "Zoolet {version} is listening for clients on {address}")
        }
        None if server.secure_client_address().is_some() => {}
        None => {
            tracing::warn!(%id, "Zoolet {version} has no client port: set clientPort to open one")
        }
    }
    if let Some(address) = server.secure_client_address() {
        tracing::info!(%id, "Zoolet {version} is listening for TLS clients on {address}");
    }
    // Exiting lets a supervisor see that the server needs help.
    let waiting = signals.handle();
    server.on_event(move |event| {
        if let ServerEvent::GaveUp(_) = event {
            waiting.close();
        }
    })?;
    signals.forever().next();
    let failure = server.status().failure;
    server.close();
    tracing::info!(%id, "closed");
    failure.map_or(Ok(()), |failure| Err(failure.into()))
}
