//! `Config`, from code and from files.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use zoolet::config::Settings;
use zoolet::{Address, Config, ErrorCode, Member, Result, ServerId, Zxid};

const THREE: &str = "server.1=a:2888:3888\nserver.2=b:2888:3888\nserver.3=c:2888:3888\n";

/// A data directory, which also holds the files under test.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with_myid(text: &str) -> Self {
        let home = Self::new();
        home.write("myid", text);
        home
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    fn config(&self) -> Config {
        Config::new(self.0.path())
    }

    /// Checks a `zoo.cfg` of a `dataDir` line and then `rest`.
    fn check(&self, rest: &str) -> Result<Settings> {
        let text = format!("dataDir={}\n{rest}", self.0.path().display());
        Config::from_file(self.write("zoo.cfg", text))?.check()
    }
}

#[track_caller]
fn refused(outcome: Result<Settings>, parts: &[&str]) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.code(), ErrorCode::BadConfig);
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message} lacks one of {parts:?}");
    message
}

fn address(text: &str) -> Option<Address> {
    Some(text.parse().unwrap())
}

#[test]
fn a_bare_directory_is_a_lone_server_with_no_socket() {
    let settings = Config::new("no-such-dir").check().unwrap();
    let dirs = settings.dirs.unwrap();
    assert_eq!(dirs.data, std::env::current_dir().unwrap().join("no-such-dir"));
    assert_eq!(dirs.log, dirs.data);
    assert_eq!(settings.id, ServerId(1));
    assert_eq!((settings.peer_listen, settings.client_listen), (None, None));
    assert_eq!(settings.election_timeout, Duration::from_millis(600));
    assert_eq!(settings.min_session_timeout, Duration::from_secs(6));
    assert_eq!(settings.max_session_timeout, Duration::from_secs(60));
    assert_eq!(settings.max_request_bytes, 1_048_575);
    assert_eq!((settings.max_connections_per_address, settings.max_connections), (60, 50_000));
    assert_eq!((settings.snapshot_after_bytes, settings.retain_snapshots), (128 << 20, 2));
    assert_eq!(settings.reap_interval, Duration::from_secs(1));
    assert!(!settings.read_only_mode && !settings.enforce_quota);
    assert!(!settings.join && !settings.reconfig_enabled && settings.warnings.is_empty());
    let allowed =
        ["ruok", "envi", "srvr", "isro", "dump"].map(|w| settings.word_whitelist.allows(w));
    assert_eq!(allowed, [true, true, true, true, false]);
}

#[test]
fn the_builder_describes_an_ensemble() {
    let home = Home::new();
    let config = home.config().id(2).member(1, "a:2888").member(2, "[::1]:2889").join(true);
    let config = config.secret(b"\xff\0 ").listen("127.0.0.1:0").log_dir("/journal");
    let settings = config.election_timeout(Duration::from_secs(2)).check().unwrap();
    assert_eq!(settings.membership.voters(), [ServerId(1), ServerId(2)]);
    assert_eq!(settings.peer_listen, address("[::1]:2889"));
    assert_eq!(settings.client_listen, address("127.0.0.1:0"));
    assert_eq!(settings.secret.unwrap().as_bytes(), b"\xff\0 ");
    assert_eq!(settings.dirs.unwrap().log, PathBuf::from("/journal"));
    assert_eq!(settings.election_timeout, Duration::from_secs(2));
    assert!(settings.join);
}

#[test]
fn builder_mistakes_wait_for_the_check_and_can_be_put_right() {
    let memory = Config::in_memory;
    refused(memory().listen("2181").check(), &["listen=\"2181\"", "host:port"]);
    refused(memory().member(1, "a").check(), &["server.1=\"a\""]);
    refused(memory().secret("").check(), &["peerSecret", "empty"]);
    refused(memory().election_timeout(Duration::ZERO).check(), &["electionTimeoutMs=\"0\""]);
    refused(memory().id(1).member(1, "a:1").member(2, "b:1").check(), &["in memory"]);
    refused(memory().log_dir("log").check(), &["in memory", "dataLogDir"]);
    refused(memory().join(true).check(), &["join"]);
    refused(Config::new("").check(), &["dataDir", "empty"]);
    let mended = memory().listen("x").listen("x:1").with("maxCnxns", "x").with("maxCnxns", 5);
    assert_eq!(mended.check().unwrap().max_connections, 5);
}

#[test]
fn set_refuses_at_once_and_changes_nothing() {
    let mut config = Config::in_memory();
    config.set("zookeeper.jute.maxbuffer", "0x200000").unwrap();
    config.set("clientPort", "2181").unwrap();
    assert_eq!(config.set("jute.maxbuffer", "16M").unwrap_err().code(), ErrorCode::BadConfig);
    let settings = config.check().unwrap();
    assert_eq!(settings.max_request_bytes, 2 << 20);
    assert_eq!(settings.client_listen, address("127.0.0.1:2181"));
}

#[test]
fn each_key_reaches_its_setting() {
    let text = "clientPort=2181\ntickTime=100\nminSessionTimeout=-1\nmaxSessionTimeout=900\n\
        maxClientCnxns=3\nmaxCnxns=4\nmaxWatchesPerClient=5\nsnapSizeLimitInKb=6\n\
        autopurge.snapRetainCount=7\nznode.container.checkIntervalMs=8\n\
        4lw.commands.whitelist=mntr, conf\nquorumListenOnAllIPs=TRUE\n";
    let s = Home::with_myid("2").check(&format!("{text}{THREE}")).unwrap();
    assert_eq!(
        (s.client_listen, s.peer_listen),
        (address("0.0.0.0:2181"), address("0.0.0.0:2888"))
    );
    let times = [s.min_session_timeout, s.max_session_timeout, s.reap_interval];
    assert_eq!(times.map(|time| time.as_millis()), [200, 900, 8]);
    let limits = [s.max_connections_per_address, s.max_connections, s.max_watches_per_client];
    assert_eq!((limits, s.snapshot_after_bytes, s.retain_snapshots), ([3, 4, 5], 6144, 7));
    assert_eq!(["conf", "srvr", "ruok"].map(|w| s.word_whitelist.allows(w)), [true, true, false]);
}

#[test]
fn server_lines_parse_in_every_form() {
    for (spec, printed) in [
        ("a:1", "a:1:1:participant"),
        ("a:1:Observer", "a:1:1:observer"),
        ("zk_1.example:1:2;3", "zk_1.example:1:2:participant;0.0.0.0:3"),
        (" a : 1 : 2 : participant ; b:3 ", "a:1:2:participant;b:3"),
        ("[fe80::1%eth0]:1:2:observer;[::]:3", "[fe80::1%eth0]:1:2:observer;[::]:3"),
    ] {
        for text in [spec, printed] {
            let members = zoolet::Membership::new(vec![Member::parse(ServerId(7), text).unwrap()]);
            assert_eq!(members.config_text(Zxid::ZERO), format!("server.7={printed}\nversion=0"));
        }
    }
    for (spec, why) in [
        ("", "host:port"),
        (":1", "host name"),
        ("a b:1", "host name"),
        ("a:0", "cannot be 0"),
        ("a:65536", "65535"),
        ("a:observer", "host:port"),
        ("a:1:voter", "participant|observer"),
        ("a:1:2:3", "participant|observer"),
        ("a:1;2;3", "clientPort"),
        ("::1:2888", "brackets"),
        ("[::1:2888", "]"),
        ("[::1]é:2888", "host name"),
        ("a:1:2|b:1:2", "several"),
    ] {
        let error = Member::parse(ServerId(1), spec).unwrap_err();
        assert!(error.contains(why), "{spec}: {error}");
    }
}

#[test]
fn the_id_comes_from_the_builder_or_myid() {
    for text in ["2", "2\n", " 2 \r\n\r\n", "\u{feff}2\r\n"] {
        assert_eq!(Home::with_myid(text).check(THREE).unwrap().peer_listen, address("b:2888"));
    }
    refused(Home::new().check(THREE), &["zoo.cfg", "needs an id", "myid"]);
    refused(Home::with_myid("").check(THREE), &["myid\" holds \"\""]);
    refused(Home::with_myid("two").check(""), &["myid\" holds \"two\""]);
    refused(Home::with_myid("4").check(THREE), &["id 4", "myid", "1, 2, 3"]);
    refused(Home::with_myid("2").config().id(1).check(), &["set to 1", "holds 2"]);
}

#[test]
fn one_member_is_an_ensemble_unless_zookeeper_would_run_it_alone() {
    let home = Home::with_myid("1");
    let line = "server.1=localhost:2888:3888;2181\n";
    let alone = home.check(line).unwrap();
    assert!(alone.membership.members().is_empty());
    assert_eq!((alone.peer_listen, alone.client_listen), (None, address("0.0.0.0:2181")));
    for settings in [
        home.check(&format!("{line}standaloneEnabled=false")),
        home.check(&format!("{line}reconfigEnabled=true")),
        home.config().member(1, "localhost:2888").check(),
    ] {
        assert_eq!(settings.unwrap().peer_listen, address("localhost:2888"));
    }
}

#[test]
fn the_narrower_client_address_wins() {
    let home = Home::with_myid("1");
    for text in [
        "server.1=a:1;2181\nclientPort=2181\nclientPortAddress=127.0.0.1",
        "server.1=a:1;127.0.0.1:2181\nclientPort=2181",
        "server.1=a:1;127.0.0.1:2181\nclientPortAddress=0.0.0.0",
    ] {
        assert_eq!(home.check(text).unwrap().client_listen, address("127.0.0.1:2181"), "{text}");
    }
}

#[test]
fn a_bad_file_is_refused_by_name() {
    let home = Home::with_myid("1");
    for (text, why) in [
        ("clientPort=2181 # comment", "line 2: clientPort=\"2181 # comment\": a comment needs"),
        ("dataLogDir=/log # fast disk", "a comment needs"),
        ("dataLogDir=\"/log\"", "without quotes"),
        (r"dataLogDir=C:\temp", "backslash"),
        (r"dataLogDir=C:\users", "line 2: bad \\u escape"),
        ("tickTime=\u{1b}[2J", r"\u{1b}[2J"),
        ("autopurge.snapRetainCount=-2", "from 0 to"),
        ("server.1=a:1:2|b", "host:port"),
        ("4lw.commands.whitelist=ruok stat", "commas"),
        ("maxSessionTimeout=5000", "minSessionTimeout=6000 exceeds maxSessionTimeout=5000"),
        ("clientPortAddress=a", "needs a clientPort"),
        ("server.x=a:1", "the N of server.N"),
        ("server.1=a:1\nserver.2=A:1", "server.1 and server.2 have the same address"),
        ("server.1=a:1:observer\nserver.2=b:1:observer", "needs a voter"),
        ("server.1=a:1;2181\nclientPort=2182", "server.1 says 0.0.0.0:2181"),
        ("server.1=a:1;a:2181\nclientPortAddress=b", "server.1 says a:2181"),
        ("server.1=a:1\nserver.2=b:1\nclientPort=1", "is the peer port"),
    ] {
        refused(home.check(text), &["zoo.cfg", why]);
    }
    let open = |path| Config::from_file(path)?.check();
    refused(open(home.write("empty.cfg", "")), &["empty.cfg", "dataDir is not set"]);
    refused(open(home.write("case.cfg", "datadir=d")), &["unknown keys were ignored: datadir"]);
    refused(open(home.write("latin.cfg", b"dataDir=/donn\xe9es")), &["dataDir", "UTF-8"]);
    refused(open(home.write("huge.cfg", vec![b'#'; 2 << 20])), &["huge.cfg", "1 MiB"]);
    refused(open(home.0.path().join("absent.cfg")), &["cannot read", "absent.cfg"]);
}

#[test]
fn a_safeguard_that_cannot_be_honoured_is_an_error() {
    let home = Home::new();
    for line in [
        "ssl.crl=true",
        "ssl.quorum.ocsp=true",
        "ssl.keyStore.type=BCFKS",
        "ssl.protocol=TLSv1.1",
        "ssl.ciphersuites=TLS_RSA_WITH_AES_128_CBC_SHA",
        "ssl.context.supplier.class=a.B",
        "authProvider.1=com.example.Provider",
        "kerberos.removeHostFromPrincipal=true",
        "java.security.krb5.conf=krb5.conf",
        "sslQuorum=on",
        "quorum.auth.enableSasl=True",
        "quorum.auth.serverRequireSasl=true",
        "sessionRequireClientSASLAuth=true",
        "enforce.auth.enabled=true",
        "requireClientAuthScheme=sasl",
        "DigestAuthenticationProvider.enabled=false",
        "DigestAuthenticationProvider.digestAlg=SHA3-256",
        "group.1=1:2:3",
        "weight.1=2",
    ] {
        let key = line.split('=').next().unwrap();
        refused(home.check(line), &[key]);
        refused(home.check(&format!("zookeeper.{line}")), &[key]);
    }
    let off = "sslQuorum=false\nenforce.auth.enabled=false\nskipACL=no\nadmin.enableServer=false";
    assert_eq!(home.check(off).unwrap().warnings, [""; 0]);
}

#[test]
fn what_is_ignored_is_warned_of() {
    let home = Home::new();
    for (text, warning) in [
        ("clientport=1", "clientport: unknown and ignored; the nearest known key is clientPort"),
        ("maxClientCnxs=1", "nearest known key is maxClientCnxns"),
        ("forceSync=no", "forceSync: Zoolet always syncs"),
        ("skipACL=yes", "every client of this server may do anything"),
        ("ssl.keystore.location=k.jks", "ssl.keystore.location: unknown and ignored"),
        ("ssl.keyStore.location=k.jks", "without secureClientPort"),
        ("tickTime=x\ntickTime=5", "tickTime: given more than once; line 3 counts"),
        ("server.1=a:1\npeerType=observer", "peerType: overruled by server.1"),
    ] {
        let warnings = home.check(text).unwrap().warnings;
        assert!(warnings.len() == 1 && warnings[0].contains(warning), "{warnings:?}");
    }
}

#[test]
fn a_file_as_kazoo_writes_it_opens_with_no_warning() {
    let text = "tickTime=2000\ninitLimit=4\nsyncLimit=2\nclientPort=20000\nmaxClientCnxns=0\n\
        clientPortAddress=127.0.0.1\npeerType=participant\nreconfigEnabled=true\n\
        4lw.commands.whitelist=*\nlocalSessionsEnabled=true\nlocalSessionsUpgradingEnabled=true\n\
        serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\nlog.dir=/log\n\
        root.logger=INFO,CONSOLE\n\
        authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider\n\
        readonlymode.enabled=true\n\
        admin.serverPort=20003\nadmin.serverAddress=127.0.0.1\n\
        DigestAuthenticationProvider.superDigest=super:D/InIHSb7yEEbrWz8b9l71RjZJU=\n";
    let settings = Home::with_myid("3\n").check(&format!("{text}{THREE}")).unwrap();
    assert_eq!(settings.client_listen, address("127.0.0.1:20000"));
    assert_eq!(settings.super_digest.unwrap(), "super:D/InIHSb7yEEbrWz8b9l71RjZJU=");
    assert!(settings.word_whitelist.allows("dump"));
    assert_eq!(settings.http.admin.map(|port| port.address), address("127.0.0.1:20003"));
    assert_eq!(settings.warnings, [""; 0]);
}

#[test]
fn http_is_opened_only_when_asked_for_and_shows_no_more_than_the_client_port() {
    let home = Home::with_myid("1");
    for (text, listens, shows_znodes) in [
        ("clientPort=1", None, false),
        ("clientPort=1\nadmin.enableServer=true", Some("127.0.0.1:8080"), true),
        ("admin.serverPort=2", Some("127.0.0.1:2"), false),
        ("admin.serverPort=2\nadmin.enableServer=false", None, false),
        ("admin.serverPort=2\nadmin.needClientAuth=true", None, false),
        ("clientPort=1\nadmin.serverAddress=0.0.0.0", Some("0.0.0.0:8080"), true),
        ("clientPort=1\nclientPortAddress=::1\nadmin.serverAddress=a", Some("a:8080"), false),
    ] {
        let http = home.check(text).unwrap().http;
        assert_eq!(http.admin.map(|port| port.address), listens.and_then(address), "{text}");
        assert_eq!((http.shows_znodes, http.metrics), (shows_znodes, None), "{text}");
    }
}

#[test]
fn values_that_zookeeper_starts_with_are_taken() {
    let home = Home::with_myid("1");
    let text = "autopurge.snapRetainCount=0\nautopurge.purgeInterval=0\nminSessionTimeout=0\n\
        maxCnxns=-1\nmaxClientCnxns=-1\nsnapSizeLimitInKb=4194304\nenforceQuota=true\n\
        readonlymode.enabled=true\n4lw.commands.whitelist=mntr,\nzookeeper.jute.maxbuffer=0xfffff";
    let s = home.check(text).unwrap();
    assert_eq!((s.retain_snapshots, s.max_connections, s.max_connections_per_address), (2, 0, 0));
    assert_eq!((s.min_session_timeout.as_millis(), s.snapshot_after_bytes), (1, 4 << 30));
    assert!(s.enforce_quota && s.read_only_mode && s.word_whitelist.allows("isro"));
    assert_eq!(s.warnings, [""; 0]);

    let large = home.check("jute.maxbuffer=50000000").unwrap();
    assert_eq!(large.max_request_bytes, 16 << 20);
    assert!(large.warnings[0].starts_with("jute.maxbuffer: requests stay limited to 16777216"));

    let text = "multiAddress.enabled=true\nserver.1=a:1:2|b:3:4:observer;2181\nserver.2=c:1:2";
    let s = home.check(text).unwrap();
    let lines = "server.1=a:1:2:observer;0.0.0.0:2181\nserver.2=c:1:2:participant\nversion=0";
    assert_eq!(s.membership.config_text(Zxid::ZERO), lines);
    assert!(s.warnings[0].contains("only the first"));
}

#[test]
fn what_only_tunes_the_jvm_is_accepted_quietly() {
    let keys = "initLimit syncLimit preAllocSize snapCount commitLogCount globalOutstandingLimit \
        snapshot.trust.empty electionPortBindRetry maxConcurrentSnapSyncs requestThrottleLimit \
        connectionTokenFillTime zookeeper.request_throttle_max_requests observerMaster.sizeLimit \
        learner.asyncSending fsync.warningthresholdms java.net.preferIPv4Stack log4j.rootLogger \
        com.sun.management.jmxremote.port zookeeper.connect clientCnxnSocket jvm.pause.monitor";
    let text: String = keys.split(' ').map(|key| format!("{key}=1\n")).collect();
    assert_eq!(Home::new().check(&text).unwrap().warnings, [""; 0]);
}

/// With the keys that each is known to set.
#[test]
fn files_in_the_shape_of_kafkas_a_container_images_and_a_helm_charts_open_quietly() {
    let kafka = "clientPort=2181\nmaxClientCnxns=0\nadmin.enableServer=false\n";
    let image = "tickTime=2000\ninitLimit=5\nsyncLimit=2\nautopurge.snapRetainCount=3\n\
        autopurge.purgeInterval=0\nmaxClientCnxns=60\nstandaloneEnabled=true\n\
        admin.enableServer=true\nserver.1=localhost:2888:3888;2181\n";
    let chart = "clientPort=2181\npreAllocSize=65536\nsnapCount=100000\nmaxCnxns=0\n\
        reconfigEnabled=false\nquorumListenOnAllIPs=false\nmaxSessionTimeout=40000\n\
        4lw.commands.whitelist=srvr, mntr, ruok\nadmin.serverPort=8080\n\
        server.1=zk-0.zk-headless.default.svc.cluster.local:2888:3888;2181\n\
        server.2=zk-1.zk-headless.default.svc.cluster.local:2888:3888;2181\n\
        server.3=zk-2.zk-headless.default.svc.cluster.local:2888:3888;2181\n";
    for text in [kafka, image, chart] {
        let settings = Home::with_myid("1").check(text).unwrap();
        assert_eq!((settings.client_listen, settings.warnings), (address("0.0.0.0:2181"), vec![]));
    }
}

#[test]
fn a_server_may_name_itself_by_the_wildcard_as_in_containers() {
    let text = "server.0=zk-0.zk.ns.svc.cluster.local.:2888:3888;2181\n\
        server.1=0.0.0.0:2888:3888:participant;0.0.0.0:2181\nserver.2=zk_2:2888:3888;2181";
    let s = Home::with_myid("1").check(text).unwrap();
    assert_eq!(s.peer_listen, address("0.0.0.0:2888"));
    assert_eq!(s.client_listen, address("0.0.0.0:2181"));
}

#[test]
fn files_are_read_as_editors_save_them() {
    let home = Home::new();
    let text = "\u{feff}dataDir = /no/données/数据 \t\r\n# C:\\users\r\n\r\n  ! note\r\n\
        clientPort: 21\\\r\n  81 \r\ntickTime 50\\";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let path = home.write("zoo.cfg", bytes);
        let settings = Config::from_file(&path).unwrap().check().unwrap();
        assert_eq!(settings.dirs.unwrap().data, PathBuf::from("/no/données/数据"));
        assert_eq!(settings.client_listen, address("0.0.0.0:2181"));
        assert_eq!(settings.min_session_timeout, Duration::from_millis(100));
        assert_eq!(settings.warnings, [""; 0]);
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}

#[test]
fn members_may_be_in_a_dynamic_file() {
    let home = Home::with_myid("1");
    let check = |dynamic: &str, rest: &str| {
        let path = home.write("zoo.cfg.dynamic.1a", dynamic);
        home.check(&format!("dynamicConfigFile={}\n{rest}", path.display()))
    };
    assert_eq!(check(THREE, "").unwrap().membership.voters().len(), 3);
    refused(check(THREE, "server.4=d:1"), &["server.4 belongs in the dynamicConfigFile"]);
    refused(check("server.1=a:1\nversion=1a", ""), &["dynamic.1a\", line 2: version"]);
    refused(check("server.1=a", ""), &["dynamic.1a\", line 1: server.1"]);
    refused(check("", ""), &["no server.N line"]);
}

#[test]
fn a_secret_file_loses_only_its_line_end() {
    let home = Home::new();
    let from_file = |text| home.config().with("peerSecretFile", home.write("key", text).display());
    assert_eq!(from_file(" a b \r\n").check().unwrap().secret.unwrap().as_bytes(), b" a b ");
    refused(from_file("\n").check(), &["peerSecretFile", "key", "empty"]);
    refused(from_file("a").secret("b").check(), &["not both"]);
}

#[test]
fn secrets_are_never_shown() {
    let digest = "DigestAuthenticationProvider.superDigest";
    let config = Config::in_memory()
        .secret("hunter2")
        .with("peerSecrt", "hunter2")
        .with("ssl.keyStore.password", "hunter2")
        .with(digest, "hunter2:D/InIHSb7yEEbrWz8b9l71RjZJU=");
    let mistaken = config.clone().with(digest, "super:hunter2");
    let error = refused(mistaken.check(), &[digest]);
    let all = format!("{config:?} {:?} {mistaken:?} {error}", config.check().unwrap());
    assert!(!all.contains("hunter2") && !all.contains("104, 117, 110"), "{all}");
}
