//! SASL, the super users, and servers that require authentication or skip ACLs.

use zoolet::testing::Ensemble;
use zoolet::{Acl, Client, CreateMode, ErrorCode, Perms, Server, Session};

use crate::harness::*;
use crate::pki::Pki;

fn create_for(zk: &Session, path: &str, acl: &[Acl]) {
    zk.create_with(path, "data", CreateMode::Persistent, acl).wait().unwrap();
}

#[test]
fn a_user_is_an_identity_for_acls() {
    let pki = Pki::new();
    let server =
        Server::start(&plain().with(JAAS, jaas(&pki)).with("superUser.ops", "root")).unwrap();
    let alice = open(client(&server).with(JAAS, jaas(&pki)));
    let [bob, root, any] =
        ["bob", "root", "super"].map(|user| open(as_user(client(&server), user)));
    assert_eq!(identities(&alice), ["sasl:alice"]);
    assert_eq!(identities(&root), ["sasl:root", "super:"]);

    let others = (0..20).map(|user| Acl::new(Perms::READ, "sasl", &user.to_string()));
    let long: Vec<_> = others.chain([Acl::new(Perms::READ, "sasl", "alice")]).collect();
    create_for(&alice, "/long", &long);
    create_for(&alice, "/short", &[Acl::new(Perms::READ, "auth", "")]);
    for path in ["/long", "/short"] {
        alice.get(path).wait().unwrap();
        assert_eq!(code(bob.get(path)), ErrorCode::NoAuth);
        // The user `super` has what any user has, and no more.
        any.get(path).wait().unwrap();
        assert_eq!(code(any.set(path, "")), ErrorCode::NoAuth);
        root.set(path, "").wait().unwrap();
    }
    // A digest identity of the same name is someone else.
    let namesake = open(client(&server).auth("digest", "alice:alice-hunter2"));
    assert_eq!(code(namesake.get("/short")), ErrorCode::NoAuth);
    for scheme in ["sasl", "super", ""] {
        assert_eq!(code(open(client(&server)).add_auth(scheme, "root")), ErrorCode::AuthFailed);
        let acl = [Acl::new(Perms::ALL, scheme, "a@b@c")];
        assert_eq!(code(root.set_acl("/short", &acl, -1)), ErrorCode::InvalidAcl);
    }
}

#[test]
fn a_wrong_password_is_refused() {
    let pki = Pki::new();
    let config = plain().with(JAAS, jaas(&pki));
    let overruled = config.clone().with("SASLAuthenticationProvider.superPassword", "other");
    for config in [overruled.clone().with("allowSaslFailedClients", true), overruled, plain()] {
        let server = Server::start(&config).unwrap();
        for (user, password) in
            [("alice", "bob-hunter2"), ("alice", ""), ("nobody", ""), ("super", "super-hunter2")]
        {
            let client = client(&server).with("sasl.user", user).with("sasl.password", password);
            assert_eq!(code(client.connect()), ErrorCode::AuthFailed);
        }
    }
}

#[test]
fn a_session_logs_in_again_on_each_server() {
    let pki = Pki::new();
    let jaas = jaas(&pki);
    let ensemble =
        Ensemble::start_with(3, &[(JAAS, &jaas), ("sessionRequireClientSASLAuth", "true")])
            .unwrap();
    let zk = open(as_user(Client::new(&ensemble.hosts()).patience(PATIENCE), "bob"));
    create_for(&zk, "/his", &[Acl::new(Perms::ALL, "sasl", "bob")]);
    let feed = zk.subscribe("/his").wait().unwrap();
    for id in ensemble.ids() {
        ensemble.stop(id).unwrap();
        until(|| zk.set("/his", id.to_string()).wait().is_ok());
        while feed.receive().wait_timeout(PATIENCE).unwrap().data != id.to_string().as_bytes() {}
        assert_eq!(identities(&zk), ["sasl:bob"]);
        ensemble.restart(id).unwrap();
    }
}

#[test]
fn a_session_whose_password_is_withdrawn_ends() {
    let pki = Pki::new();
    let ensemble = Ensemble::start_with(1, &[(JAAS, &jaas(&pki))]).unwrap();
    let zk = open(as_user(Client::new(&ensemble.hosts()).patience(PATIENCE), "bob"));
    ensemble.stop(1).unwrap();
    pki.write("jaas.conf", "Server { a.B required user_bob=changed; };");
    ensemble.restart(1).unwrap();
    until(|| zk.get("/").wait().unwrap_err().code() == ErrorCode::AuthFailed);
}

#[test]
fn any_one_of_the_enforced_schemes_admits() {
    let pki = Pki::new();
    let config = plain().with(JAAS, jaas(&pki)).with("enforce.auth.enabled", true);
    let server =
        Server::start(&config.clone().with("enforce.auth.schemes", "digest, sasl")).unwrap();
    open(as_user(client(&server), "bob")).create("/a", "").wait().unwrap();
    open(client(&server).auth("digest", "a:b")).get("/a").wait().unwrap();
    assert_eq!(code(open(client(&server).auth("ip", "")).get("/a")), ErrorCode::AuthRequired);
    server.session().unwrap().get("/a").wait().unwrap();

    for (schemes, why) in
        [("", "needs enforce.auth.schemes"), ("x509", "secureClientPort"), ("sals", "schemes are")]
    {
        let error =
            Server::start(&config.clone().with("enforce.auth.schemes", schemes)).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
}

#[test]
fn skip_acl_opens_everything_without_making_anyone_the_super_user() {
    let server = Server::start(&plain().with("skipACL", "yes")).unwrap();
    let acl = [Acl::digest(Perms::READ, "someone", "else")];
    for (zk, path) in [(open(client(&server)), "/remote"), (server.session().unwrap(), "/local")] {
        create_for(&zk, path, &acl);
        zk.set(path, "").wait().unwrap();
        assert_eq!(zk.get_acl(path).wait().unwrap().0, acl);
        assert_eq!(identities(&zk), [""; 0]);
        assert_eq!(
            code(zk.set_acl(path, &[Acl::new(Perms::ALL, "auth", "")], -1)),
            ErrorCode::InvalidAcl
        );
    }
}

#[test]
fn a_value_with_which_zookeeper_checks_acls_does_not_turn_them_off() {
    for value in ["true", "YES"] {
        let error = Server::start(&plain().with("skipACL", value)).unwrap_err();
        assert!(error.to_string().contains("exactly yes"), "{error}");
    }
}

#[test]
fn a_requirement_that_keeps_nobody_out_is_warned_of() {
    let warnings = |config: zoolet::Config| config.check().unwrap().warnings.concat();
    let schemes = |schemes| plain().with("enforce.auth.schemes", schemes);
    assert!(warnings(schemes("sasl")).contains("without enforce.auth.enabled=true"));
    let enabled = schemes("ip").with("enforce.auth.enabled", true);
    assert!(warnings(enabled.clone()).contains("keeps no client out"));
    assert!(warnings(enabled.with("requireClientAuthScheme", "sasl")).contains("overruled"));
}

#[test]
fn a_client_that_names_another_ensemble_is_sent_on() {
    let server = Server::start(&plain().with("ensembleAuthName", "east, west")).unwrap();
    open(client(&server).auth("ensemble", "west")).get("/").wait().unwrap();
    refused(client(&server).auth("ensemble", "north"), "no server gave a session");
}

#[test]
fn kerberos_is_refused_by_name() {
    let pki = Pki::new();
    let module = "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;";
    let file = pki.write("jaas.conf", format!("Server {{ {module} }}; Client {{ {module} }};"));
    let error = Server::start(&plain().with(JAAS, &file)).unwrap_err();
    assert!(error.to_string().contains("Krb5LoginModule: Kerberos is not supported"), "{error}");
    let server = Server::start(&plain()).unwrap();
    refused(client(&server).with(JAAS, &file), "Kerberos is not supported");
    refused(
        client(&server).with("zookeeper.server.principal", "zk/a"),
        "Kerberos is not supported",
    );
}
