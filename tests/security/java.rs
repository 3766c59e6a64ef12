//! Both clients with both servers: ours and Apache ZooKeeper's.

use std::fs::File;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};

use zoolet::{Config, ErrorCode, Server};

use crate::harness::*;
use crate::pki::{LOOPBACK, PASSWORD, Pki};

/// It has all that makes a name hard to write as Java does.
const SUBJECT: &str = r#"/DC=org/C=DE/ST= a b /L=Köln/O=A, B \+ C/OU=#x=y;<z>"\\+UID=7/CN=carol/emailAddress=c@example.org/serialNumber=12"#;

fn java(pki: &Pki) -> Command {
    let jars = Path::new(env!("CARGO_MANIFEST_DIR")).join("build/zookeeper/lib");
    assert!(jars.exists(), "{jars:?} is missing: run make build/zookeeper/ready");
    let mut command = Command::new("java");
    command
        .args(["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"])
        .args(["-Dzookeeper.fips-mode=false", &format!("-D{JAAS}={}", pki.path("jaas.conf"))])
        .arg("-cp")
        .arg(jars.join("*"));
    command
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What both servers are given.
fn zoo_cfg(pki: &Pki, name: &str, port: u16) -> String {
    let (data, key, trust) = (pki.path(name), pki.path("server.p12"), pki.path("ca.crt"));
    let text = format!(
        "dataDir={data}\nsecureClientPort={port}\nsecureClientPortAddress=127.0.0.1\n\
         serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n\
         ssl.keyStore.location={key}\nssl.keyStore.password={PASSWORD}\n\
         ssl.trustStore.location={trust}\nssl.trustStore.type=PEM\n\
         authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider\n\
         sessionRequireClientSASLAuth=true\nsuperUser=root\nadmin.enableServer=false\n"
    );
    pki.write(&format!("{name}.cfg"), text)
}

#[test]
fn either_client_gets_the_same_from_either_server() {
    let pki = Pki::usual();
    pki.issue("carol", SUBJECT, LOOPBACK);
    for name in ["server", "carol"] {
        pki.run(&format!(
            "openssl pkcs12 -export -in {name}.pem -passout pass:{PASSWORD} -out {name}.p12"
        ));
    }
    let users = jaas(&pki);
    let theirs = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let zookeeper = java(&pki)
        .args([
            "org.apache.zookeeper.server.ZooKeeperServerMain",
            &zoo_cfg(&pki, "theirs", theirs.port()),
        ])
        .stderr(File::create(pki.path("log")).unwrap())
        .spawn();
    let _zookeeper = Running(zookeeper.expect("cannot run java"));
    let config = Config::from_file(zoo_cfg(&pki, "ours", 0)).unwrap();
    let zoolet = Server::start(&config.clone().with(JAAS, &users)).unwrap();
    assert_eq!(zoolet.warnings(), [""; 0]);
    let ours = zoolet.secure_client_address().unwrap();

    let carol =
        |address| tls_client_of(address, &pki, "carol.p12").with("ssl.keyStore.password", PASSWORD);
    let known_as = identities(&open(carol(theirs).with(JAAS, &users)));
    assert!(known_as[0] == "sasl:alice" && known_as[1].contains("CN=carol"), "{known_as:?}");
    for address in [theirs, ours] {
        for protocol in ["TLSv1.2", "TLSv1.3"] {
            let client = carol(address).with(JAAS, &users).with("ssl.protocol", protocol);
            assert_eq!(identities(&open(client)), known_as);
        }
        assert_eq!(code(as_user(carol(address), "nobody").connect()), ErrorCode::AuthFailed);
        assert_eq!(code(open(carol(address)).get("/")), ErrorCode::AuthRequired);
    }

    // A third server knows other passwords.
    let others = pki.write("others.conf", "Server { a.B required user_alice=other; };");
    let other = config.with(JAAS, others).with("dataDir", pki.path("other"));
    let other = Server::start(&other).unwrap();
    let output = java(&pki)
        .args(["-Dzookeeper.client.secure=true", "-Dzookeeper.ssl.trustStore.type=PEM"])
        .arg("-Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty")
        .arg(format!("-Dzookeeper.ssl.keyStore.location={}", pki.path("carol.p12")))
        .arg(format!("-Dzookeeper.ssl.keyStore.password={PASSWORD}"))
        .arg(format!("-Dzookeeper.ssl.trustStore.location={}", pki.path("ca.crt")))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/security/WhoAmI.java"))
        .args([theirs, ours, other.secure_client_address().unwrap()].map(|it| it.to_string()))
        .output()
        .unwrap();
    let (said, all) = (
        String::from_utf8(output.stdout).unwrap(),
        format!("ip:127.0.0.1 | {}", known_as.join(" | ")),
    );
    let log = String::from_utf8_lossy(&output.stderr);
    assert_eq!(said, format!("{all}\n{all}\nrefused\n"), "{log}");
    assert!(log.contains("SASL authentication failed"), "{log}");

    for address in [theirs, ours] {
        assert_eq!(
            code(open(as_user(tls_client_of(address, &pki, "alice.pem"), "bob")).get("/java")),
            ErrorCode::NoAuth
        );
        let root = open(as_user(tls_client_of(address, &pki, "alice.pem"), "root"));
        assert_eq!(root.get("/java").wait().unwrap().0.len(), 900_000);
    }
}
