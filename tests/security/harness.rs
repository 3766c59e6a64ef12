use std::fmt::Debug;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracing::subscriber::DefaultGuard;
use zoolet::{Call, Client, Config, ErrorCode, Server, Session};

use crate::pki::Pki;

/// Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const JAAS: &str = "java.security.auth.login.config";
pub const SUPER_DIGEST: (&str, &str) =
    ("DigestAuthenticationProvider.superDigest", "super:D/InIHSb7yEEbrWz8b9l71RjZJU=");

/// Each user's password is their name and `-hunter2`.
pub fn jaas(pki: &Pki) -> String {
    let users = ["alice", "bob", "root", "super"].map(|it| format!("user_{it}=\"{it}-hunter2\"\n"));
    let module = "org.apache.zookeeper.server.auth.DigestLoginModule required";
    let client = format!("Client {{ {module} username=\"alice\" password=\"alice-hunter2\"; }};");
    pki.write("jaas.conf", format!("Server {{ {module} {}; }};\n{client}", users.concat()))
}

pub fn plain() -> Config {
    Config::in_memory().listen("127.0.0.1:0")
}

/// With both ports, the key of `server` and trust in `ca`.
pub fn secure(pki: &Pki) -> Config {
    plain()
        .with("secureClientPort", 0)
        .with("ssl.keyStore.location", pki.path("server.pem"))
        .with("ssl.trustStore.location", pki.path("ca.crt"))
}

pub fn client(server: &Server) -> Client {
    Client::new(&server.client_address().unwrap().to_string()).patience(PATIENCE)
}

/// It trusts `ca`, and has the key in `store`, unless that is empty.
pub fn tls_client_of(address: impl ToString, pki: &Pki, store: &str) -> Client {
    Client::new(&address.to_string())
        .patience(PATIENCE)
        .with("zookeeper.client.secure", true)
        .with("zookeeper.ssl.trustStore.location", pki.path("ca.crt"))
        .with("ssl.keyStore.location", if store.is_empty() { "".into() } else { pki.path(store) })
}

pub fn tls_client(server: &Server, pki: &Pki, store: &str) -> Client {
    tls_client_of(server.secure_client_address().unwrap(), pki, store)
}

pub fn as_user(client: Client, user: &str) -> Client {
    client.with("sasl.user", user).with("sasl.password", format!("{user}-hunter2"))
}

#[track_caller]
pub fn open(client: Client) -> Session {
    client.connect().wait().unwrap()
}

/// It gets no session, and is told `why`. A slow machine may need longer to find that out.
#[track_caller]
pub fn refused(client: Client, why: &str) {
    let mut said = String::new();
    for millis in [200, 1000, 10_000] {
        let outcome = client.clone().patience(Duration::from_millis(millis)).connect().wait();
        said = outcome.map(drop).expect_err(why).to_string();
        if said.contains(why) {
            return;
        }
    }
    panic!("expected {why:?} in: {said}");
}

#[track_caller]
pub fn code<T: Debug>(call: Call<T>) -> ErrorCode {
    call.wait().unwrap_err().code()
}

/// Those that it has proved, as `scheme:id`, sorted.
pub fn identities(session: &Session) -> Vec<String> {
    let all = session.who_am_i().wait().unwrap().into_iter().filter(|it| it.0 != "ip");
    let mut all: Vec<_> = all.map(|(scheme, id)| format!("{scheme}:{id}")).collect();
    all.sort();
    all
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends `bytes`, and gives all that comes back until the connection ends.
pub fn exchange(address: SocketAddr, bytes: &[u8]) -> Vec<u8> {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes).unwrap();
    if let Err(error) = stream.read_to_end(&mut answer) {
        assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    }
    answer
}

/// A free port. Until this is dropped only a server that asks for it by number can have it.
pub struct Port(socket2::Socket);

impl Port {
    pub fn new() -> Self {
        let socket =
            socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
        socket.set_reuse_address(true).unwrap();
        socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap().as_socket().unwrap()
    }
}

/// All that is logged by the servers and sessions that this thread opens.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    pub fn capture() -> (Self, DefaultGuard) {
        let log = Self::default();
        let writer = log.clone();
        let lines = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        (log, tracing::subscriber::set_default(lines.with_writer(move || writer.clone()).finish()))
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }

    #[track_caller]
    pub fn expect(&self, words: &str) {
        let start = Instant::now();
        while !self.text().contains(words) {
            assert!(start.elapsed() < PATIENCE, "expected {words:?} in:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
