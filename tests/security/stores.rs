//! Key stores and trust stores, in the forms that operators have.

use zoolet::{Config, ErrorCode, Server};

use crate::harness::*;
use crate::pki::{LOOPBACK, PASSWORD, Pki};

fn with_stores(pki: &Pki, key: &str, trust: &str) -> Config {
    secure(pki)
        .with("ssl.keyStore.location", pki.path(key))
        .with("ssl.keyStore.password", PASSWORD)
        .with("ssl.trustStore.location", pki.path(trust))
        .with("ssl.trustStore.passwordPath", pki.write("password", format!("{PASSWORD}\n")))
}

#[track_caller]
fn bad(config: Config, words: &[&str]) {
    let error = Server::start(&config).unwrap_err();
    assert_eq!(error.code(), ErrorCode::BadConfig);
    let text = error.to_string();
    assert!(words.iter().all(|it| text.contains(it)) && !text.contains("hunter2"), "{text}");
}

#[test]
fn every_form_opens_with_its_password_and_no_other() {
    let pki = Pki::usual();
    // The client trusts only the root, so the store must give the whole chain.
    pki.issue("middle", "/CN=Middle", "basicConstraints=CA:TRUE");
    pki.issue_by("middle", "server", "/CN=server", LOOPBACK, 2);
    let export = format!(
        "openssl pkcs12 -export -in server.pem -certfile middle.crt -passout pass:{PASSWORD}"
    );
    pki.run(&format!("{export} -out key.p12"));
    pki.run(&format!("{export} -legacy -out legacy.pfx"));
    pki.run(&format!(
        "openssl pkcs8 -topk8 -in server.key -passout pass:{PASSWORD} -out locked.key"
    ));
    pki.join("locked.pem", &["server.crt", "locked.key", "middle.crt"]);
    pki.run("openssl ec -in server.key -out sec1.key");
    pki.join("sec1.pem", &["sec1.key", "server.crt", "middle.crt"]);
    pki.keytool(&format!(
        "-importkeystore -srckeystore key.p12 -srcstorepass {PASSWORD} -deststoretype JKS -destkeystore key.jks"
    ));
    pki.keytool("-importcert -file ca.crt -storetype JKS -keystore trust.jks");
    pki.keytool("-importcert -file ca.crt -storetype PKCS12 -keystore pkcs12.jks");

    for (key, trust) in [
        ("key.jks", "trust.jks"),
        ("key.p12", "pkcs12.jks"),
        ("legacy.pfx", "ca.crt"),
        ("locked.pem", "ca.crt"),
        ("sec1.pem", "ca.crt"),
    ] {
        let server = Server::start(&with_stores(&pki, key, trust)).unwrap();
        open(tls_client(&server, &pki, "alice.pem"));
        if key != "sec1.pem" {
            let config = with_stores(&pki, key, trust).with("ssl.keyStore.password", "hunter2");
            bad(config, &["ssl.keyStore.location", key, "password is wrong"]);
        }
    }
    bad(with_stores(&pki, "trust.jks", "ca.crt"), &["no private key"]);
    // The issuers of a key are not trusted for being in its store.
    let server = Server::start(&with_stores(&pki, "key.p12", "key.jks")).unwrap();
    pki.issue_by("middle", "cousin", "/CN=cousin", LOOPBACK, 2);
    refused(tls_client(&server, &pki, "cousin.pem"), "fatal alert");

    for name in ["key.jks", "key.p12", "locked.pem"] {
        let whole = std::fs::read(pki.path(name)).unwrap();
        for length in [0, 3, 10, 30, whole.len() / 2] {
            pki.write("cut", &whole[..length]);
            bad(with_stores(&pki, "cut", "ca.crt"), &["ssl.keyStore.location"]);
        }
    }
}

#[test]
fn the_self_signed_stores_of_zookeepers_manual_work() {
    let pki = Pki::new();
    pki.keytool(&format!(
        "-genkeypair -alias localhost -keyalg RSA -keysize 2048 -dname cn=localhost \
         -keypass {PASSWORD} -storetype JKS -keystore keystore.jks"
    ));
    let server = Server::start(&with_stores(&pki, "keystore.jks", "keystore.jks")).unwrap();
    let port = server.secure_client_address().unwrap().port();
    let client = |host| {
        tls_client_of(format!("{host}:{port}"), &pki, "keystore.jks")
            .with("ssl.keyStore.password", PASSWORD)
            .with("ssl.trustStore.location", pki.path("keystore.jks"))
            .with("ssl.trustStore.password", PASSWORD)
    };
    assert_eq!(identities(&open(client("localhost"))), ["x509:CN=localhost"]);
    refused(client("127.0.0.1"), "CN=localhost");
}

#[test]
fn elliptic_curve_keys_need_not_hold_their_public_half() {
    let pki = Pki::usual();
    for (bits, store) in [(256, "JKS"), (384, "PKCS12")] {
        pki.keytool(&format!(
            "-genkeypair -keyalg EC -keysize {bits} -dname cn=127.0.0.1 -keypass {PASSWORD} \
             -storetype {store} -keystore {store}"
        ));
        let server = Server::start(&with_stores(&pki, store, "ca.crt")).unwrap();
        let client = tls_client(&server, &pki, "alice.pem")
            .with("ssl.trustStore.location", pki.path(store))
            .with("ssl.trustStore.password", PASSWORD);
        open(client);
    }
    pki.run("openssl ec -in server.key -no_public -out bare.key");
    pki.join("bare.pem", &["bare.key", "server.crt"]);
    let server = Server::start(&with_stores(&pki, "bare.pem", "ca.crt")).unwrap();
    open(tls_client(&server, &pki, "alice.pem"));
    pki.join("mixed.pem", &["bare.key", "alice.crt"]);
    bad(with_stores(&pki, "mixed.pem", "ca.crt"), &["that of its first certificate"]);
}

#[test]
fn a_store_that_cannot_serve_is_named_with_the_reason() {
    let pki = Pki::usual();
    pki.join("mixed.pem", &["alice.key", "server.crt"]);
    pki.run(
        "openssl req -x509 -newkey rsa:1024 -nodes -subj /CN=weak -keyout weak.key -out weak.crt",
    );
    pki.join("weak.pem", &["weak.key", "weak.crt"]);
    pki.run(&format!("openssl ec -in server.key -aes128 -passout pass:{PASSWORD} -out old.key"));
    for (key, why) in [
        ("absent", "No such file"),
        ("server.crt", "no private key"),
        ("server.key", "no private key with its certificate"),
        ("extensions", "not PEM, JKS or PKCS12"),
        ("mixed.pem", "that of its first certificate"),
        ("weak.pem", "2048"),
        ("old.key", "openssl pkcs8"),
    ] {
        bad(with_stores(&pki, key, "ca.crt"), &["ssl.keyStore.location", key, why]);
    }
    bad(with_stores(&pki, "server.pem", "ca.key"), &["ssl.trustStore.location", "no trusted"]);
    bad(secure(&pki).with("ssl.trustStore.location", ""), &["ssl.trustStore.location is not set"]);
    bad(plain().with("secureClientPort", 0), &["ssl.keyStore.location is not set"]);
}
