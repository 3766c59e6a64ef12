//! `zoolet serve` processes that can reach each other only through the relay.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::client::Connection;
use crate::relay::Relay;

const LIMIT: Duration = Duration::from_secs(60);
const SETTINGS: &str = "dataDir=data
clientPortAddress=127.0.0.1
maxClientCnxns=0
electionTimeoutMs=300
snapSizeLimitInKb=32
peerSecret=for this test alone
reconfigEnabled=true
DigestAuthenticationProvider.superDigest=super:lK75jTNcA+U9vtVEw5vB51mj/w4=
";

pub fn until<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(started.elapsed() < LIMIT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Below the ports of outgoing connections, one of which could take it while its server is down.
fn free_port() -> TcpListener {
    until("a port", || TcpListener::bind((Ipv4Addr::LOCALHOST, fastrand::u16(10_000..32_000))).ok())
}

struct Server {
    directory: PathBuf,
    client: SocketAddr,
    /// Its peer port as the others know it.
    public: SocketAddr,
    /// Where it listens for peers once the relay has taken `public`.
    hidden: SocketAddr,
    process: Option<Child>,
}

pub struct Ensemble {
    pub relay: Arc<Relay>,
    servers: Vec<Server>,
    directory: TempDir,
    settings: &'static str,
}

impl Ensemble {
    pub fn start(size: usize) -> Self {
        Self::start_with(size, "")
    }

    /// Servers also dial the addresses in the journal, where a leader puts those of its own zoo.cfg
    /// unless a reconfig chose them. So a reconfig chooses the public ones, which the relay then
    /// takes over: no server ever learns another's hidden one.
    pub fn start_with(size: usize, settings: &'static str) -> Self {
        let directory = TempDir::with_prefix_in("torture-", env!("CARGO_TARGET_TMPDIR")).unwrap();
        let ports: Vec<[_; 3]> = (0..size).map(|_| std::array::from_fn(|_| free_port())).collect();
        let servers = ports.into_iter().enumerate().map(|(id, ports)| {
            let [client, public, hidden] = ports.map(|port| port.local_addr().unwrap());
            let directory = directory.path().join(id.to_string());
            fs::create_dir(&directory).unwrap();
            Server { directory, client, public, hidden, process: None }
        });
        let mut ensemble =
            Self { relay: Arc::default(), servers: servers.collect(), directory, settings };
        ensemble.configure(|server| server.public);
        ensemble.heal();
        let lines = ensemble.servers.iter().enumerate();
        let lines: Vec<_> = lines.map(|(id, at)| format!("server.{id}={}", at.public)).collect();
        until("the reconfig", || {
            Connection::open(ensemble.servers[0].client).ok()?.reconfig(lines.join(",")).ok()?.ok()
        });
        ensemble.kill(&ensemble.running());
        ensemble.configure(|server| server.hidden);
        for (id, server) in ensemble.servers.iter().enumerate() {
            ensemble.relay.stand_in(id, server.public, server.hidden);
        }
        ensemble.heal();
        ensemble
    }

    fn configure(&self, own_address: impl Fn(&Server) -> SocketAddr) {
        for (id, server) in self.servers.iter().enumerate() {
            let mut text = format!(
                "{SETTINGS}{}myid={id}\nclientPort={}\n",
                self.settings,
                server.client.port()
            );
            for (other_id, other) in self.servers.iter().enumerate() {
                let address = if other_id == id { own_address(server) } else { other.public };
                text += &format!("server.{other_id}={address}\n");
            }
            fs::write(server.directory.join("zoo.cfg"), text).unwrap();
        }
    }

    pub fn size(&self) -> usize {
        self.servers.len()
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn client_addresses(&self) -> Vec<SocketAddr> {
        self.servers.iter().map(|server| server.client).collect()
    }

    pub fn running(&self) -> Vec<usize> {
        (0..self.size()).filter(|&id| self.servers[id].process.is_some()).collect()
    }

    /// As `srvr` gives it; `None` while the server is not serving.
    pub fn mode(&self, id: usize) -> Option<String> {
        let (mut stream, mut answer) =
            (TcpStream::connect(self.servers[id].client).ok()?, String::new());
        stream.set_read_timeout(Some(LIMIT)).ok()?;
        stream.write_all(b"srvr").and_then(|()| stream.read_to_string(&mut answer)).ok()?;
        answer.lines().find_map(|line| line.strip_prefix("Mode: ")).map(str::to_owned)
    }

    /// Waits until all are serving, and just one of them leads.
    pub fn leader(&self) -> usize {
        until("all to serve under one leader", || {
            let modes: Vec<_> = (0..self.size()).map(|id| self.mode(id)).collect::<Option<_>>()?;
            let mut leaders = (0..self.size()).filter(|&id| modes[id] == "leader");
            leaders.next().filter(|_| leaders.next().is_none())
        })
    }

    pub fn resident_bytes(&self, id: usize) -> usize {
        let process = self.servers[id].process.as_ref().unwrap().id();
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        1024 * line.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    }

    fn signal(&self, id: usize, signal: Signal) {
        if let Some(process) = &self.servers[id].process {
            kill_process(Pid::from_child(process), signal).unwrap();
        }
    }

    pub fn freeze(&self, id: usize) {
        self.signal(id, Signal::STOP);
    }

    pub fn kill(&mut self, ids: &[usize]) {
        ids.iter().for_each(|&id| self.signal(id, Signal::KILL));
        for &id in ids {
            self.servers[id].process.take().map(|mut process| process.wait());
        }
    }

    /// Undoes every fault, and waits until all are serving.
    pub fn heal(&mut self) {
        self.relay.heal();
        for id in 0..self.size() {
            self.signal(id, Signal::CONT);
            let Server { directory, process, .. } = &mut self.servers[id];
            process.get_or_insert_with(|| {
                let log = File::options().create(true).append(true).open(directory.join("log"));
                let mut command = Command::new(env!("CARGO_BIN_EXE_zoolet"));
                command.args(["serve", "zoo.cfg"]).current_dir(directory).stderr(log.unwrap());
                command.spawn().unwrap()
            });
        }
        self.leader();
    }

    /// A server that diverged or saw damage would heal itself, and the history might not show it.
    pub fn check_logs(&self) {
        for (id, server) in self.servers.iter().enumerate() {
            let log = fs::read_to_string(server.directory.join("log")).unwrap();
            let alarm =
                log.lines().find(|line| line.contains("ERROR") || line.contains("panicked"));
            assert_eq!(alarm, None, "in the log of server {id}");
        }
    }
}

impl Drop for Ensemble {
    fn drop(&mut self) {
        self.kill(&self.running());
        if std::thread::panicking() {
            self.directory.disable_cleanup(true);
            println!("the servers' data and logs are kept in {:?}", self.directory.path());
        }
    }
}
