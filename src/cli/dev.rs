//! `zoolet dev`: a whole ensemble in this process, on the loopback interface.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tracing::Level;
use zoolet::testing::Ensemble;
use zoolet::{ErrorCode, ServerId};

use crate::Outcome;
use crate::report::print;

const DEFAULT_PORT: u16 = 2181;
/// As from ZooKeeper's usual client port to its usual peer port.
const TO_PEER_PORT: u16 = 2888 - DEFAULT_PORT;
/// The members know each other by their ports, so those are kept with the data.
const PORTS_FILE: &str = "dev-ports.json";

/// Each server's client port and peer port.
type Ports = Vec<(u16, u16)>;

#[derive(clap::Args)]
#[command(after_help = "\
The servers are real, with fsync and digests, but share one process and listen only on 127.0.0.1.
Their client ports count up from --port, and their peer ports are 707 higher. Ctrl-C stops them.

Examples:
  zoolet dev
  zoolet dev --servers 3 --data ./dev-data
  zoolet dev --port 0 --with reconfigEnabled=true")]
pub struct Options {
    /// How many servers [default: 1, or as many as --data has]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    servers: Option<u16>,
    /// The first server's client port, or 0 for any free ports [default: 2181, or what --data had]
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(..=64000))]
    port: Option<u16>,
    /// Keep the data here, for the next run. Without this it is deleted at the end
    #[arg(short, long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A zoo.cfg setting for every server
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    with: Vec<(String, String)>,
    /// The least severe messages to log: error, warn, info or debug
    #[arg(long, default_value = "warn")]
    log_level: Level,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("expected KEY=VALUE")
}

pub fn run(options: &Options) -> Outcome {
    crate::serve::prepare_process(options.log_level);
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let data = options.data.as_deref();
    let ports = match data.map(kept_ports).transpose()?.flatten() {
        Some(kept) => options.check_against(kept)?,
        None => options.new_ports(),
    };
    let settings: Vec<_> = options.with.iter().map(|(key, value)| (&**key, &**value)).collect();
    let ensemble = Ensemble::start_at(data, &ports, &settings).map_err(|e| match e.code() {
        ErrorCode::CannotListen => format!("{e}; --port chooses other ports"),
        _ => e.to_string(),
    })?;
    data.map_or(Ok(()), |data| keep_ports(data, &ensemble))?;
    let leader = ensemble.leader()?;
    for id in ensemble.ids() {
        let role = if id == leader { "leader" } else { "follower" };
        print(&format!("server {id}  {}  {role}", ensemble.address(id)?));
    }
    print(&format!("export ZOOLET_SERVER={}", ensemble.hosts()));
    print(&match data {
        Some(data) => format!("Ready. The data is kept in {data:?}. Ctrl-C stops."),
        None => "Ready. Ctrl-C stops, and deletes the data; --data DIR would keep it.".into(),
    });
    signals.forever().next();
    Ok(())
}

impl Options {
    fn new_ports(&self) -> Ports {
        let both = |number| match self.port.unwrap_or(DEFAULT_PORT) {
            0 => (0, 0),
            first => (first + number, first + number + TO_PEER_PORT),
        };
        (0..self.servers.unwrap_or(1)).map(both).collect()
    }

    fn check_against(&self, kept: Ports) -> Outcome<Ports> {
        let (count, first) = (kept.len(), kept.first().map_or(0, |both| both.0));
        if self.servers.is_some_and(|servers| usize::from(servers) != count)
            || self.port.is_some_and(|port| port != first && port != 0)
        {
            let message = format!(
                "that data is of --servers {count} --port {first}: use those, or another directory"
            );
            return Err(message.into());
        }
        Ok(kept)
    }
}

fn kept_ports(data: &Path) -> Outcome<Option<Ports>> {
    let file = data.join(PORTS_FILE);
    let ports = match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    Ok(Some(ports.map_err(|why| format!("cannot read {file:?}: {why}"))?))
}

fn keep_ports(data: &Path, ensemble: &Ensemble) -> Outcome {
    let (file, members) = (data.join(PORTS_FILE), ensemble.server(1)?.status().members);
    let both = |id| {
        let peer_port = members.get(ServerId(id)).map_or(0, |member| member.peer.port);
        ensemble.address(id).map(|client| (client.port(), peer_port))
    };
    let ports = ensemble.ids().map(both).collect::<Result<Ports, _>>()?;
    let written = fs::write(&file, serde_json::to_string(&ports)?);
    Ok(written.map_err(|why| format!("cannot write {file:?}: {why}"))?)
}
