//! The two servers under comparison, each alone and on loopback.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use zoolet::{Config, Server};

pub const SUPER_USER: &str = "super:test";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

const SETTINGS: [(&str, &str); 7] = [
    ("DigestAuthenticationProvider.superDigest", "super:D/InIHSb7yEEbrWz8b9l71RjZJU="),
    ("maxClientCnxns", "0"),
    ("minSessionTimeout", "200000"),
    ("maxSessionTimeout", "400000"),
    ("extendedTypesEnabled", "true"),
    ("enforceQuota", "true"),
    ("admin.enableServer", "false"),
];
/// Two servers would not reap at the same point of a program, so neither does.
const REAP_INTERVAL: (&str, i32) = ("znode.container.checkIntervalMs", i32::MAX);

pub fn zoolet() -> Server {
    let config = Config::in_memory().listen("127.0.0.1:0").with(REAP_INTERVAL.0, REAP_INTERVAL.1);
    let config = SETTINGS.iter().fold(config, |config, (key, value)| config.with(key, value));
    let server = Server::start(&config).unwrap();
    await_service(server.client_address().unwrap(), || {});
    server
}

pub struct ZooKeeper {
    pub address: SocketAddr,
    process: Child,
    _home: TempDir,
}

impl ZooKeeper {
    pub fn start() -> Self {
        let jars = Path::new(env!("CARGO_MANIFEST_DIR")).join("build/zookeeper/lib");
        assert!(jars.exists(), "{jars:?} is missing: run make build/zookeeper/ready");
        let home = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let shared = SETTINGS.map(|(key, value)| format!("{key}={value}\n")).concat();
        let own = format!("clientPortAddress={}\nclientPort={}\n", address.ip(), address.port());
        fs::write(home.path().join("zoo.cfg"), shared + &own + "dataDir=data\nforceSync=no\n")
            .unwrap();
        let log = home.path().join("log");
        let process = Command::new("java")
            .args(["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
            // It logs a stack trace for each bad request.
            .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=off")
            .arg(format!("-D{}={}", REAP_INTERVAL.0, REAP_INTERVAL.1))
            .arg("-cp")
            .arg(jars.join("*"))
            .args(["org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"])
            .current_dir(home.path())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .expect("cannot run java");
        let mut server = Self { address, process, _home: home };
        await_service(address, || {
            let status = server.process.try_wait().unwrap();
            assert!(status.is_none(), "ZooKeeper exited: {:?}", fs::read_to_string(&log));
        });
        server
    }
}

impl Drop for ZooKeeper {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn await_service(address: SocketAddr, mut check_alive: impl FnMut()) {
    let ask = || {
        let (mut stream, mut answer) = (TcpStream::connect(address)?, String::new());
        stream.set_read_timeout(Some(Duration::from_secs(2)))?;
        stream.write_all(b"srvr")?;
        stream.read_to_string(&mut answer).map(|_| answer)
    };
    let deadline = Instant::now() + PATIENCE;
    while !ask().is_ok_and(|answer| answer.contains("Mode: standalone")) {
        check_alive();
        assert!(Instant::now() < deadline, "the server at {address} does not serve");
        std::thread::sleep(Duration::from_millis(50));
    }
}
