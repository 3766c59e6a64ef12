//! Passwords and keys are not shown, whatever goes wrong. Each password here has `hunter2` in it.

use zoolet::{Config, Server};

use crate::harness::*;
use crate::pki::{PASSWORD, Pki};

#[test]
fn secrets_reach_no_log_error_or_status_word() {
    let (pki, (log, _capturing)) = (Pki::usual(), Log::capture());
    pki.run(&format!(
        "openssl pkcs12 -export -in server.pem -passout pass:{PASSWORD} -out key.p12"
    ));
    let config = secure(&pki)
        .with("ssl.keyStore.location", pki.path("key.p12"))
        .with("ssl.keyStore.password", PASSWORD)
        .with("ssl.keystore.password", "misspelt-hunter2")
        .with("ssl.quorum.trustStore.password", "unused-hunter2")
        .with("SASLAuthenticationProvider.superPassword", "other-hunter2")
        .with(JAAS, jaas(&pki))
        .with("4lw.commands.whitelist", "*")
        .secret("peer-hunter2");
    let server = Server::start(&config).unwrap();
    let mut shown =
        format!("{config:?} {:?} {server:?} {:?}", config.check().unwrap(), server.warnings());

    let alice =
        as_user(tls_client(&server, &pki, "alice.pem"), "alice").auth("digest", "a:hunter2");
    let zk = open(alice.clone());
    shown += &format!("{alice:?} {zk:?} {:?}", identities(&zk));
    for mistaken in [
        alice.clone().with("sasl.password", "wrong-hunter2"),
        // The password, where the name belongs.
        alice.clone().with("sasl.user", "alice-hunter2"),
        alice.clone().with("sasl.pasword", "alice-hunter2"),
        alice.clone().auth("digets", "a:hunter2"),
        alice
            .with("ssl.keyStore.location", pki.path("key.p12"))
            .with("ssl.keyStore.password", "hunter2"),
    ] {
        shown += &format!("{:?}", mistaken.connect().wait().unwrap_err());
    }

    let key = std::fs::read_to_string(pki.path("server.key")).unwrap();
    let damaged = pki.write("damaged.pem", key.replace("-----END", "hunter2-----END"));
    let file = pki
        .write("zoo.cfg", "ssl.keyStore.password=a-hunter2\nssl.keyStore.password=b-hunter2 #\n");
    for mistaken in [
        config.clone().with("ssl.keyStore.password", "wrong-hunter2"),
        config.clone().with("ssl.keyStore.location", &damaged),
        config.clone().with("ssl.trustStore.location", &damaged),
        config
            .clone()
            .with(JAAS, pki.write("bad.conf", "Server { a.B required user_a=\"hunter2; };")),
        config.clone().with(JAAS, pki.path("server.key")),
        Config::from_file(file).unwrap(),
    ] {
        shown += &format!("{mistaken:?} {:?}", Server::start(&mistaken).unwrap_err());
    }
    for word in ["conf", "cons", "dump", "envi", "mntr", "stat"] {
        shown +=
            str::from_utf8(&exchange(server.client_address().unwrap(), word.as_bytes())).unwrap();
    }

    log.expect("SASL failed: wrong user name or password");
    shown += &log.text();
    let secure_port = server.secure_client_address().unwrap().port();
    assert!(shown.contains(&format!("secureClientPort={secure_port}\n")));
    for secret in ["hunter2", "104, 117, 110", key.lines().nth(2).unwrap()] {
        assert!(!shown.contains(secret), "{shown}");
    }
}
