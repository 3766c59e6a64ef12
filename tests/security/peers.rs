//! Who gets through the peer port.

use std::time::Duration;

use tempfile::TempDir;
use zoolet::{Config, ErrorCode, Server, Zxid};

use crate::harness::*;
use crate::pki::{LOOPBACK, Pki};

const DATA: &[u8] = b"classified";

/// Servers 1 to 3 are the members. There is a port for a fourth.
struct Site {
    pki: Pki,
    ports: [Port; 4],
    home: TempDir,
}

impl Site {
    fn new() -> Self {
        Self {
            pki: Pki::usual(),
            ports: [(); 4].map(|()| Port::new()),
            home: TempDir::new().unwrap(),
        }
    }

    fn address(&self, id: u64) -> String {
        self.ports[id as usize - 1].address().to_string()
    }

    fn plain(&self, id: u64) -> Config {
        let config = Config::new(self.home.path().join(id.to_string())).id(id).join(id > 3);
        (1..=id.max(3)).fold(config, |config, id| config.member(id, self.address(id)))
    }

    fn tls(&self, id: u64, store: &str) -> Config {
        (self.plain(id).with("sslQuorum", true))
            .with("ssl.quorum.keyStore.location", self.pki.path(store))
            .with("ssl.quorum.trustStore.location", self.pki.path("ca.crt"))
    }
}

/// Servers 1 and 2, with data.
fn found(config: impl Fn(u64) -> Config) -> [Server; 2] {
    let servers = [1, 2].map(|id| Server::start(&config(id)).unwrap());
    session(&servers[0]).create("/data", DATA).wait().unwrap();
    servers
}

fn session(server: &Server) -> zoolet::Session {
    server.open_session(PATIENCE, PATIENCE).wait().unwrap()
}

#[track_caller]
fn gets_data(server: &Server) {
    let zk = session(server);
    zk.sync().wait().unwrap();
    assert_eq!(zk.get("/data").wait().unwrap().0, DATA);
}

/// The refusal is logged as `why`, and the server learns nothing.
#[track_caller]
fn gets_nothing(config: Config, log: &Log, why: &str) {
    let server = Server::start(&config).unwrap();
    log.expect(why);
    assert_eq!(
        code(server.open_session(PATIENCE, Duration::from_millis(300))),
        ErrorCode::NoLeader
    );
    let status = server.status();
    assert_eq!((status.zxid, status.leader), (Zxid::ZERO, None));
}

#[test]
fn peers_replicate_and_catch_up_over_tls() {
    let site = Site::new();
    let config = |id| site.tls(id, "server.pem").with("snapSizeLimitInKb", 1024);
    let [first, second] = found(config);
    let (zk, value) = (session(&first), vec![7; 500_000]);
    let calls: Vec<_> = (0..20).map(|n| zk.create(&format!("/{n}"), value.clone())).collect();
    calls.into_iter().for_each(|call| drop(call.wait().unwrap()));
    let third = Server::start(&config(3)).unwrap();
    gets_data(&third);
    until(|| third.status().votes);
    drop((zk, first));
    until(|| session(&second).set("/19", "after").wait().is_ok());
    assert!(session(&third).get("/18").wait().unwrap().0 == value);
}

#[test]
fn a_peer_with_a_wrong_certificate_gets_nothing() {
    let (site, (log, _capturing)) = (Site::new(), Log::capture());
    site.pki.self_signed("false-ca", "/CN=Authority");
    site.pki.issue_by("false-ca", "foreign", "/CN=server", LOOPBACK, 2);
    site.pki.issue("elsewhere", "/CN=elsewhere", "subjectAltName=DNS:zk.example");
    let _members = found(|id| site.tls(id, "server.pem"));
    gets_nothing(site.tls(3, "foreign.pem"), &log, "invalid peer certificate");
    // The authority is right, but it vouches for another host. Each side dials in its turn.
    let lenient = site.tls(3, "elsewhere.pem").with("ssl.quorum.hostnameVerification", false);
    gets_nothing(lenient, &log, "of \"CN=elsewhere\", is not for 127.0.0.1");
    gets_data(&Server::start(&site.tls(3, "server.pem")).unwrap());
}

#[test]
fn a_peer_without_tls_gets_nothing() {
    let (site, (log, _capturing)) = (Site::new(), Log::capture());
    let _members = found(|id| site.tls(id, "server.pem"));
    gets_nothing(site.plain(3), &log, "TLS: this port requires it");
    assert_eq!(exchange(site.ports[0].address(), &[b'Z'; 100]), b"");
}

#[test]
fn a_trusted_certificate_does_not_make_a_member() {
    let (site, (log, _capturing)) = (Site::new(), Log::capture());
    let [first, _second] = found(|id| site.tls(id, "server.pem"));
    gets_nothing(site.tls(4, "server.pem"), &log, "it is not a member");
    first.reconfigure(&[(4, &format!("{}:observer", site.address(4)))], &[]).unwrap();
    let fourth = Server::start(&site.tls(4, "server.pem")).unwrap();
    gets_data(&fourth);
    until(|| first.reconfigure(&[(4, &site.address(4))], &[3]).is_ok());
    until(|| fourth.status().votes);
}

#[test]
fn a_peer_with_a_wrong_secret_gets_nothing_with_or_without_tls() {
    for has_tls in [false, true] {
        let (site, (log, _capturing)) = (Site::new(), Log::capture());
        let config = |id| if has_tls { site.tls(id, "server.pem") } else { site.plain(id) };
        let _members = found(|id| config(id).secret("right-hunter2"));
        gets_nothing(config(3).secret("wrong-hunter2"), &log, "the same peerSecret");
        gets_nothing(config(4), &log, "the same peerSecret");
        gets_data(&Server::start(&config(4).secret("right-hunter2")).unwrap());
        assert!(!log.text().contains("hunter2"));
    }
}

#[test]
fn an_ensemble_moves_to_tls_one_server_at_a_time() {
    let site = Site::new();
    let stage = |id, dials, accepts_plain| {
        let config = site.tls(id, "server.pem").secret("secret");
        config.with("sslQuorum", dials).with("portUnification", accepts_plain)
    };
    // Two of three are running, so each needs the other.
    let mut servers = found(|id| stage(id, false, false));
    for (dials, accepts_plain) in [(false, true), (true, true), (true, false)] {
        for (id, server) in (1..).zip(&mut servers) {
            server.close();
            *server = Server::start(&stage(id, dials, accepts_plain)).unwrap();
            gets_data(server);
        }
    }
}

#[test]
fn only_required_certificates_stand_in_for_the_secret() {
    let site = Site::new();
    // The guard comes before the directory, and a broken link in its place stops the server from listening.
    let no_directory = site.pki.path("link");
    std::os::unix::fs::symlink("absent/absent", &no_directory).unwrap();
    let error = |key, value| {
        let config = site.tls(1, "server.pem").with("quorumListenOnAllIPs", true);
        Server::start(&config.with("dataDir", &no_directory).with(key, value))
            .unwrap_err()
            .to_string()
    };
    let unguarded = "whoever reaches it would own the data";
    for (key, value) in
        [("sslQuorum", "false"), ("portUnification", "true"), ("ssl.quorum.clientAuth", "want")]
    {
        assert!(error(key, value).contains(unguarded), "{}", error(key, value));
    }
    assert!(!error("sslQuorum", "true").contains(unguarded));
}
