//! The secure client port, and remote sessions over TLS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use zoolet::config::security::SessionKeys;
use zoolet::{Acl, Client, CreateMode, ErrorCode, Perms, Server};

use crate::harness::*;
use crate::pki::{LOOPBACK, Pki};

const ALICE: &str = "x509:CN=alice,O=Example";

#[test]
fn a_certificate_is_an_identity_for_acls() {
    let pki = Pki::usual();
    pki.issue("bob", "/CN=bob", "");
    pki.issue("root", "/CN=root", LOOPBACK);
    let config = secure(&pki).with("X509AuthenticationProvider.superUser", "CN=root");
    let server = Server::start(&config).unwrap();
    let [alice, bob, root] =
        ["alice.pem", "bob.pem", "root.pem"].map(|it| open(tls_client(&server, &pki, it)));
    assert_eq!(identities(&alice), [ALICE]);
    assert_eq!(identities(&root), ["super:", "x509:CN=root"]);

    let acl = [Acl::new(Perms::ALL, "auth", ""), Acl::new(Perms::READ, "x509", "CN=bob")];
    alice.create_with("/a", "hers", CreateMode::Persistent, &acl).wait().unwrap();
    let stored = alice.get_acl("/a").wait().unwrap().0;
    assert_eq!(stored[0], Acl::new(Perms::ALL, "x509", "CN=alice,O=Example"));
    assert_eq!(bob.get("/a").wait().unwrap().0, b"hers");
    assert_eq!(code(bob.set("/a", "his")), ErrorCode::NoAuth);
    root.set("/a", "theirs").wait().unwrap();
    assert_eq!(
        code(alice.set_acl("/a", &[Acl::new(Perms::ALL, "x509", "bob")], -1)),
        ErrorCode::InvalidAcl
    );

    // Saying so proves nothing.
    bob.add_auth("x509", "CN=root").wait().unwrap();
    assert_eq!(identities(&bob), ["x509:CN=bob"]);
    let stranger = open(client(&server));
    assert_eq!(code(stranger.add_auth("x509", "CN=root")), ErrorCode::AuthFailed);
    assert_eq!(code(stranger.get("/a")), ErrorCode::NoAuth);
}

#[test]
fn a_client_with_a_wrong_certificate_is_refused() {
    let pki = Pki::usual();
    // The same name as the real authority, but another key.
    pki.self_signed("false-ca", "/CN=Authority");
    pki.issue_by("false-ca", "foreign", "/CN=alice", LOOPBACK, 2);
    pki.issue_by("false-ca", "foreign-v1", "/CN=alice", "", 2);
    pki.issue_by("ca", "expired", "/CN=alice", LOOPBACK, -1);
    pki.issue_by("ca", "expired-v1", "/CN=alice", "", -1);
    pki.issue("for-servers", "/CN=alice", "extendedKeyUsage=serverAuth");
    pki.self_signed("self-made", "/CN=alice");
    for (name, extensions) in [("by-alice", LOOPBACK), ("by-alice-v1", "")] {
        pki.issue_by("alice", name, "/CN=root", extensions, 2);
        pki.join(&format!("{name}.pem"), &[&format!("{name}.pem"), "alice.crt"]);
    }
    let server = Server::start(&secure(&pki)).unwrap();
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        let client = |store| tls_client(&server, &pki, store).with("ssl.protocol", protocol);
        assert_eq!(identities(&open(client("alice.pem"))), [ALICE]);
        let wrong = ["", "foreign.pem", "foreign-v1.pem", "expired.pem", "expired-v1.pem"];
        let more = ["for-servers.pem", "self-made.pem", "by-alice.pem", "by-alice-v1.pem"];
        std::thread::scope(|scope| {
            for store in wrong.into_iter().chain(more) {
                let client = client(store);
                scope.spawn(move || refused(client, "TLS: received fatal alert"));
            }
        });
    }
    let address = server.secure_client_address().unwrap();
    refused(Client::new(&address.to_string()), "if it wants TLS");
    assert_eq!(exchange(address, b"ruok"), b"");
}

#[test]
fn only_an_authority_in_the_trust_store_vouches_for_others() {
    let pki = Pki::usual();
    pki.issue("no-authority", "/CN=bob", "basicConstraints=CA:FALSE");
    pki.issue("no-signer", "/CN=carol", "basicConstraints=CA:TRUE\nkeyUsage=digitalSignature");
    let trust = pki.join("trust.pem", &["alice.crt", "no-authority.crt", "no-signer.crt"]);
    let server = Server::start(&secure(&pki).with("ssl.trustStore.location", trust)).unwrap();
    for holder in ["alice", "no-authority", "no-signer"] {
        open(tls_client(&server, &pki, &format!("{holder}.pem")));
        for extensions in [LOOPBACK, ""] {
            pki.issue_by(holder, "forged", "/CN=root", extensions, 2);
            refused(tls_client(&server, &pki, "forged.pem"), "fatal alert");
        }
    }

    // An old authority's certificate cannot say what it is.
    pki.issue("old", "/CN=Old", "");
    pki.issue_by("old", "dave", "/CN=dave", LOOPBACK, 2);
    let is_version_1 = pki.run_with("openssl x509 -text -in old.crt", &[]).contains("Version: 1");
    let config = secure(&pki).with("ssl.trustStore.location", pki.path("old.crt"));
    let server = Server::start(&config).unwrap();
    assert_eq!(tls_client(&server, &pki, "dave.pem").connect().wait().is_ok(), is_version_1);
}

#[test]
fn a_certificate_that_every_host_rejects_ends_the_wait() {
    let pki = Pki::usual();
    pki.self_signed("self-made", "/CN=alice");
    let servers = [(); 2].map(|()| Server::start(&secure(&pki)).unwrap());
    let [a, b] = servers.each_ref().map(|it| it.secure_client_address().unwrap());
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        for (hosts, store, why) in [
            (format!("{a},{b}"), "self-made.pem", "fatal alert"),
            (format!("localhost:{}", a.port()), "alice.pem", "not valid for name"),
        ] {
            let client = tls_client_of(&hosts, &pki, store).with("ssl.protocol", protocol);
            let error = client.connect().wait().map(drop).unwrap_err();
            assert_eq!(error.code(), ErrorCode::AuthFailed, "{error}");
            assert_eq!(error.to_string().matches(why).count(), hosts.split(',').count(), "{error}");
        }
    }

    // While one host has not said no, it is waited for.
    let (port, (log, _capturing)) = (Port::new(), Log::capture());
    let trust = pki.join("trust.pem", &["self-made.crt"]);
    let hosts = format!("{a},{}", port.address());
    let connecting = tls_client_of(hosts, &pki, "self-made.pem").connect();
    until(|| log.text().matches("fatal alert").count() > 2);
    let late = secure(&pki).with("secureClientPort", port.address().port());
    let _late = Server::start(&late.with("ssl.trustStore.location", trust)).unwrap();
    connecting.wait().unwrap();
}

/// Sends `ruok`, with `alice`'s certificate and the key in `key`.
fn ask_with_key(server: &Server, pki: &Pki, key: &str, protocol: &str) -> std::io::Result<String> {
    let (mut keys, roots) = (SessionKeys::default(), pki.path("ca.crt"));
    for setting in
        [("client.secure", "true"), ("ssl.trustStore.location", &roots), ("ssl.protocol", protocol)]
    {
        keys.set(setting.0, setting.1).unwrap();
    }
    let mut config = (*keys.check().unwrap().tls.unwrap().configs().client.unwrap()).clone();
    let key = PrivateKeyDer::from_pem_file(pki.path(key)).unwrap();
    let key = config.crypto_provider().key_provider.load_private_key(key).unwrap();
    let chain = vec![CertificateDer::from_pem_file(pki.path("alice.crt")).unwrap()];
    config.client_auth_cert_resolver =
        Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)));
    let tls =
        rustls::ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
    let tcp = TcpStream::connect(server.secure_client_address().unwrap())?;
    let (mut stream, mut answer) = (rustls::StreamOwned::new(tls, tcp), String::new());
    stream.write_all(b"ruok")?;
    stream.read_to_string(&mut answer).map(|_| answer)
}

#[test]
fn a_certificate_is_of_no_use_without_its_key() {
    let pki = Pki::usual();
    let server = Server::start(&secure(&pki)).unwrap();
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        assert_eq!(ask_with_key(&server, &pki, "alice.key", protocol).unwrap(), "imok");
        assert!(ask_with_key(&server, &pki, "server.key", protocol).is_err());
    }
}

#[test]
fn a_session_checks_the_servers_certificate_and_name() {
    let pki = Pki::usual();
    pki.self_signed("false-ca", "/CN=Authority");
    pki.issue_by("false-ca", "foreign", "/CN=server", LOOPBACK, 2);
    pki.issue_by("ca", "expired", "/CN=server", LOOPBACK, -1);
    pki.issue("elsewhere", "/CN=127.0.0.1", "subjectAltName=DNS:zk.example");
    pki.issue("common-name", "/CN=127.0.0.1", "");
    let serve = |store| {
        Server::start(&secure(&pki).with("ssl.keyStore.location", pki.path(store))).unwrap()
    };
    let client = |server: &Server| tls_client(server, &pki, "alice.pem");
    let unchecked = |server: &Server| client(server).with("ssl.hostnameVerification", false);

    refused(unchecked(&serve("foreign.pem")), "invalid peer certificate");
    refused(client(&serve("expired.pem")), "Expired");
    refused(client(&serve("alice.pem")), "InvalidPurpose");
    let elsewhere = serve("elsewhere.pem");
    refused(client(&elsewhere), "not valid for name \"127.0.0.1\"");
    open(unchecked(&elsewhere));
    open(client(&serve("common-name.pem")));
    // The system's authorities do not know ours.
    let server = serve("server.pem");
    refused(client(&server).with("ssl.trustStore.location", ""), "UnknownIssuer");
    refused(tls_client_of(server.client_address().unwrap(), &pki, ""), "a port without TLS");
    let forgetful =
        crate::harness::client(&server).with("ssl.trustStore.location", pki.path("ca.crt"));
    refused(forgetful, "without client.secure=true");
}

#[test]
fn a_certificate_may_be_optional_or_not_asked_for() {
    let (pki, (log, _capturing)) = (Pki::usual(), Log::capture());
    pki.self_signed("self-made", "/CN=alice");
    let want = Server::start(&secure(&pki).with("ssl.clientAuth", "want")).unwrap();
    assert_eq!(identities(&open(tls_client(&want, &pki, "alice.pem"))), [ALICE]);
    assert_eq!(identities(&open(tls_client(&want, &pki, ""))), [""; 0]);
    refused(tls_client(&want, &pki, "self-made.pem"), "fatal alert");

    let none = secure(&pki).with("ssl.clientAuth", "none").with("ssl.trustStore.location", "");
    let none = Server::start(&none).unwrap();
    assert_eq!(identities(&open(tls_client(&none, &pki, "self-made.pem"))), [""; 0]);

    let named = Server::start(&secure(&pki).with("ssl.clientHostnameVerification", true)).unwrap();
    open(tls_client(&named, &pki, "server.pem"));
    let _connecting = tls_client(&named, &pki, "alice.pem").connect();
    log.expect("its certificate is not for its address");
}

#[test]
fn one_port_takes_both_and_a_certificate_can_be_required_on_it() {
    let pki = Pki::usual();
    let config = secure(&pki).with("client.portUnification", true);
    let config = config.with("enforce.auth.enabled", true).with("enforce.auth.schemes", "x509");
    let server = Server::start(&config).unwrap();
    let address = server.client_address().unwrap();
    assert_eq!(identities(&open(tls_client_of(address, &pki, "alice.pem"))), [ALICE]);
    assert_eq!(exchange(address, b"ruok"), b"imok");
    assert_eq!(code(open(client(&server)).get("/")), ErrorCode::AuthRequired);
}

#[test]
fn protocols_and_cipher_suites_can_be_narrowed() {
    let pki = Pki::usual();
    let config = secure(&pki).with("ssl.enabledProtocols", "TLSv1.1,TLSv1.3");
    let server =
        Server::start(&config.with("ssl.ciphersuites", "TLS_AES_256_GCM_SHA384, OTHER")).unwrap();
    let client = || tls_client(&server, &pki, "alice.pem");
    open(client());
    refused(client().with("ssl.protocol", "TLSv1.2"), "fatal alert");
    refused(client().with("ssl.ciphersuites", "TLS_AES_128_GCM_SHA256"), "fatal alert");
}

#[test]
fn values_of_every_size_pass_in_both_directions_at_once() {
    let pki = Pki::usual();
    let server = Server::start(&secure(&pki)).unwrap();
    let (zk, mut random) =
        (open(tls_client(&server, &pki, "alice.pem")), fastrand::Rng::with_seed(1));
    zk.create("/a", "").wait().unwrap();
    let noise: Vec<_> = (0..1_000_000).map(|_| random.u8(..)).collect();
    let calls: Vec<_> = (0..400)
        .map(|round| {
            let value = &noise[..random.usize(..noise.len() >> (round % 16))];
            (value, zk.set("/a", value), zk.get("/a"))
        })
        .collect();
    for (value, set, get) in calls {
        set.wait().unwrap();
        assert!(get.wait().unwrap().0 == value);
    }
}

#[test]
fn handshakes_that_stall_hold_up_nobody_and_are_limited() {
    let (pki, (log, _capturing)) = (Pki::usual(), Log::capture());
    let server = Server::start(&secure(&pki).with("maxClientCnxns", 20)).unwrap();
    let stall = |_| {
        let mut stream = TcpStream::connect(server.secure_client_address().unwrap()).unwrap();
        stream.write_all(&[0x16, 3, 1, 2]).unwrap();
        stream
    };
    let mut stalled: Vec<_> = (0..19).map(stall).collect();
    let zk = open(tls_client(&server, &pki, "alice.pem"));
    stalled.extend((0..2).map(stall));
    log.expect("too many handshakes");
    zk.create("/a", "").wait().unwrap();
    drop(stalled);
    open(tls_client(&server, &pki, "alice.pem"));
}

#[test]
fn changed_stores_are_read_again_and_broken_ones_are_not() {
    let (pki, (log, _capturing)) = (Pki::usual(), Log::capture());
    pki.self_signed("carol", "/CN=carol");
    let trust = pki.join("trust.pem", &["ca.crt"]);
    let config =
        secure(&pki).with("ssl.trustStore.location", trust).with("client.certReload", true);
    let server = Server::start(&config).unwrap();
    let client = |store| tls_client(&server, &pki, store);
    refused(client("carol.pem"), "fatal alert");

    pki.write("trust.pem", "half written");
    let alice = open(client("alice.pem"));
    log.expect("keeping the former key store");
    pki.join("trust.pem", &["carol.crt"]);
    assert_eq!(identities(&open(client("carol.pem"))), ["x509:CN=carol"]);
    refused(client("alice.pem"), "fatal alert");
    assert_eq!(identities(&alice), [ALICE]);
}
