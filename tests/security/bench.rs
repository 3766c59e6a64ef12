//! `zoolet bench`, against a server that requires both a certificate and a login.

use std::process::Command;

use zoolet::Server;

use crate::harness::*;
use crate::pki::Pki;

#[test]
fn the_load_generator_uses_tls_and_sasl() {
    let pki = Pki::usual();
    let config = secure(&pki).with(JAAS, jaas(&pki)).with("sessionRequireClientSASLAuth", true);
    let server = Server::start(&config).unwrap();
    let bench = |password: &str| {
        let settings = [
            "client.secure=true".into(),
            format!("ssl.keyStore.location={}", pki.path("alice.pem")),
            format!("ssl.trustStore.location={}", pki.path("ca.crt")),
            "sasl.user=bob".into(),
            format!("sasl.password={password}"),
        ];
        Command::new(env!("CARGO_BIN_EXE_zoolet"))
            .args("bench -c 2 -o 20 -k 5 --size 100000 --warmup 0 -t 1 -s".split(' '))
            .arg(server.secure_client_address().unwrap().to_string())
            .args(settings.iter().flat_map(|setting| ["--with", setting]))
            .output()
            .unwrap()
    };
    let run = bench("bob-hunter2");
    assert!(run.status.success(), "{run:?}");
    let run = bench("guess");
    assert!(String::from_utf8_lossy(&run.stderr).contains("refused the SASL login"), "{run:?}");
}
