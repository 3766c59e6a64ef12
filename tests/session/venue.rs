//! Where a test's sessions go. Each test has a znode of its own to work under.

use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use zoolet::testing::Ensemble;
use zoolet::{Call, Client, ErrorCode, Session};

use crate::proxy::Proxy;

/// Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// So long that no busy machine makes a session expire.
pub const LONG: Duration = Duration::from_secs(40);

pub struct Venue {
    /// None for Apache ZooKeeper.
    pub ensemble: Option<Ensemble>,
    pub address: SocketAddr,
    pub root: String,
    is_local: bool,
}

/// The shell outlives this program by a moment, to stop the server and delete its data.
static APACHE: LazyLock<(SocketAddr, Child)> = LazyLock::new(|| {
    let jars = concat!(env!("CARGO_MANIFEST_DIR"), "/build/zookeeper/lib");
    assert!(std::fs::exists(jars).unwrap(), "run `make build/zookeeper/ready` first");
    let free = (0..1000)
        .find_map(|_| TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..32_000))).ok());
    let (address, home) =
        (free.unwrap().local_addr().unwrap(), tempfile::tempdir().unwrap().keep());
    let settings = format!(
        "dataDir=data\nclientPortAddress=127.0.0.1\nclientPort={}\ntickTime=100\nmaxClientCnxns=0\n\
         maxSessionTimeout=60000\nadmin.enableServer=false\nforceSync=no\nextendedTypesEnabled=true\n",
        address.port()
    );
    std::fs::write(home.join("zoo.cfg"), settings).unwrap();
    let script = r#"java -XX:TieredStopAtLevel=1 -Dznode.container.checkIntervalMs=100 -cp "$0/*" \
        org.apache.zookeeper.server.ZooKeeperServerMain zoo.cfg > log 2>&1 < /dev/null &
        read -r line; kill -9 $!; wait; rm -r "$1""#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, jars]).arg(&home).current_dir(&home);
    (
        address,
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    )
});

impl Venue {
    pub fn local() -> Self {
        Self { is_local: true, ..Self::remote() }
    }

    pub fn remote() -> Self {
        let settings =
            [("changeHistoryBytes", "4000000"), ("znode.container.checkIntervalMs", "100")];
        let ensemble = Ensemble::start_with(1, &settings).unwrap();
        Self::at(ensemble.address(1).unwrap(), Some(ensemble))
    }

    pub fn apache() -> Self {
        Self::at(APACHE.0, None)
    }

    fn at(address: SocketAddr, ensemble: Option<Ensemble>) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let root = format!("/test-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let venue = Self { ensemble, address, root, is_local: false };
        venue.session().create(&venue.root, "").get();
        venue
    }

    pub fn path(&self, rest: &str) -> String {
        format!("{}/{rest}", self.root)
    }

    pub fn session(&self) -> Session {
        match self.ensemble.as_ref().filter(|_| self.is_local) {
            Some(ensemble) => ensemble.server(1).unwrap().open_session(LONG, PATIENCE).get(),
            None => connect(&self.address.to_string(), LONG),
        }
    }

    pub fn through_proxy(&self, timeout: Duration) -> (Proxy, Session) {
        let proxy = Proxy::to(&[self.address]);
        let session = connect(&proxy.hosts, timeout);
        (proxy, session)
    }
}

pub fn connect(hosts: &str, timeout: Duration) -> Session {
    Client::new(hosts).session_timeout(timeout).patience(PATIENCE).connect().get()
}

pub trait Outcome<T> {
    fn get(self) -> T;
    fn code(self) -> ErrorCode;
    /// Runs it as far as it goes in a moment, which must not be to its end.
    fn stuck(self) -> Self;
}

impl<T: std::fmt::Debug> Outcome<T> for Call<T> {
    #[track_caller]
    fn get(self) -> T {
        self.wait_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    fn code(self) -> ErrorCode {
        self.wait_timeout(PATIENCE).unwrap_err().code()
    }

    #[track_caller]
    fn stuck(mut self) -> Self {
        let result = self.wait_for(Duration::from_millis(100));
        assert!(result.is_none(), "{result:?}");
        self
    }
}

pub fn recorder<T: Send>() -> (impl FnMut(T) + Clone + Send, Receiver<T>) {
    let (sender, receiver) = channel();
    (move |item| drop(sender.send(item)), receiver)
}

#[track_caller]
pub fn next<T>(items: &Receiver<T>) -> T {
    items.recv_timeout(PATIENCE).unwrap()
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}
