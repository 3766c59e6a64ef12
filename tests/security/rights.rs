//! Everything that a client can ask, asked by one without rights.

use std::io::{Read as _, Write as _};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc::channel;

use zoolet::model::{Connect, Password, Query, Read, Request, SetWatches, WatchKinds};
use zoolet::testing::Ensemble;
use zoolet::wire::digest_md5::Response;
use zoolet::wire::{self, ConnectReply, ConnectRequest};
use zoolet::{
    Acl, Client, CreateMode, ErrorCode, Event, EventKind, Feed, Op, Perms, ReadOp, Server, Session,
    WatchMode, Zxid,
};

use crate::harness::*;
use crate::pki::Pki;

/// In every value, and the name of every child, that strangers must not learn of.
const HIDDEN: &str = "classified";
const VAULT: &str = "/vault";
const CHILD: &str = "/vault/classified";

/// A connection that says what no library would.
struct Raw(TcpStream);

impl Raw {
    fn connect(address: SocketAddr, connect: Connect) -> (Self, ConnectReply) {
        let (mut raw, mut frame) = (Self(TcpStream::connect(address).unwrap()), Vec::new());
        raw.0.set_read_timeout(Some(PATIENCE)).unwrap();
        let connect = Connect { timeout: PATIENCE, ..connect };
        wire::encode_connect(
            &mut frame,
            &ConnectRequest { connect, read_only: Some(true), is_extended: true },
        );
        raw.0.write_all(&frame).unwrap();
        let reply = wire::decode_connect_reply(&raw.frame().unwrap()).unwrap();
        (raw, reply)
    }

    fn open(address: SocketAddr) -> Self {
        Self::connect(address, Connect::default()).0
    }

    fn frame(&mut self) -> Option<Vec<u8>> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).ok()?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut frame).ok().map(|()| frame)
    }

    /// The next frame must be the reply, so no event has come.
    fn send(&mut self, frames: &[u8]) -> (Result<(), ErrorCode>, Vec<u8>) {
        self.0.write_all(frames).unwrap();
        let frame = self.frame().unwrap();
        let (header, body) = wire::decode_reply_header(&frame).unwrap();
        assert_ne!(header.xid, wire::EVENT_XID);
        (header.result(), body.to_vec())
    }

    fn ask(&mut self, path: &str, query: Query) -> Result<(), ErrorCode> {
        self.send(&read_frame(path, query)).0
    }
}

fn read_frame(path: &str, query: Query) -> Vec<u8> {
    let mut frame = Vec::new();
    wire::encode_request(&mut frame, 1, &Request::Read(Read { path: path.into(), query })).unwrap();
    frame
}

fn sasl_frame(token: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    wire::sasl::encode_request(&mut frame, 1, token);
    frame
}

/// Any opcode, with `path` and then zeros for its arguments.
fn opcode_frame(opcode: i32, path: &str) -> Vec<u8> {
    let head = [12 + path.len() as i32 + 32, 1, opcode, path.len() as i32].map(i32::to_be_bytes);
    [head.as_flattened(), path.as_bytes(), &[0; 32]].concat()
}

fn all_opcodes() -> impl Iterator<Item = i32> {
    (-12..=25).chain(99..=110).chain([0x5a4c])
}

fn holds(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

fn is_refused_everything(zk: &Session) {
    let open = [Acl::anyone(Perms::ALL)];
    let ttl = PATIENCE;
    let mut codes = vec![
        code(zk.get(VAULT)),
        code(zk.get_shared(VAULT)),
        code(zk.exists(VAULT)),
        code(zk.children(VAULT)),
        code(zk.children_and_stat(VAULT)),
        code(zk.get_acl(VAULT)),
        code(zk.count_descendants(VAULT)),
        code(zk.get_and_watch(VAULT, |_| panic!("a watch was set"))),
        code(zk.exists_and_watch(VAULT, |_| panic!("a watch was set"))),
        code(zk.children_and_watch(VAULT, |_| panic!("a watch was set"))),
        code(zk.walk(VAULT)),
        code(zk.set(VAULT, "")),
        code(zk.set_acl(VAULT, &open, -1)),
        code(zk.delete(CHILD)),
        code(zk.set("/zookeeper/config", "")),
        code(zk.set_acl("/zookeeper/config", &open, -1)),
        code(zk.reconfigure(&[], &[9], None)),
    ];
    use CreateMode::*;
    let modes = [Persistent, Ephemeral, PersistentSequential, EphemeralSequential, Container];
    for mode in modes.into_iter().chain([Ttl(ttl), TtlSequential(ttl)]) {
        codes.push(code(zk.create_as("/vault/new", "", mode)));
    }
    for op in
        [Op::check(VAULT, 77), Op::set(VAULT, ""), Op::delete(CHILD), Op::create("/vault/new", "")]
    {
        codes.push(code(zk.multi([Op::set("/open", "changed"), op])));
    }
    let reads = zk.multi_read([ReadOp::get(VAULT), ReadOp::children(VAULT)]).wait().unwrap();
    codes.extend(reads.into_iter().map(|read| read.unwrap_err().code()));
    assert!(codes.iter().all(|&code| code == ErrorCode::NoAuth), "{codes:?}");
    assert!(zk.delete_all(VAULT).wait().is_err());
    assert_eq!(zk.ephemerals("/").wait().unwrap(), [""; 0]);
    assert!(!identities(zk).contains(&"super:".into()));
}

/// Watches and feeds of all kinds, which end with the deletion of `/open`.
fn listen(zk: &Session, since: Zxid) -> impl FnOnce() -> Vec<Event> + use<> {
    let (sender, events) = channel();
    let record = || {
        let sender = sender.clone();
        move |event| drop(sender.send(event))
    };
    for path in ["/", VAULT] {
        zk.add_watch(path, WatchMode::Recursive, record()).wait().unwrap();
        for feed in [Feed::tree(path), Feed::tree(path).with_state(), Feed::tree(path).after(since)]
        {
            zk.watch(feed, record()).wait().unwrap();
        }
    }
    zk.add_watch(VAULT, WatchMode::Persistent, record()).wait().unwrap();
    zk.watch(Feed::znode(VAULT).with_state(), record()).wait().unwrap();
    zk.exists_and_watch("/vault/later", record()).wait().unwrap();
    move || {
        let mut all: Vec<Event> = Vec::new();
        while all.iter().filter(|it| it.kind == EventKind::Deleted && it.path == "/open").count()
            < 4
        {
            all.push(events.recv_timeout(PATIENCE).unwrap());
        }
        all
    }
}

#[test]
fn nothing_gives_data_or_rights_to_someone_without_them() {
    let pki = Pki::usual();
    pki.issue("bob", "/O=Example/CN=bob", "");
    let (users, key, trust) = (jaas(&pki), pki.path("server.pem"), pki.path("ca.crt"));
    let ensemble = Ensemble::start_with(
        3,
        &[
            (JAAS, &users),
            SUPER_DIGEST,
            ("superUser", "root"),
            ("reconfigEnabled", "true"),
            ("4lw.commands.whitelist", "*"),
            ("client.portUnification", "true"),
            ("ssl.keyStore.location", &key),
            ("ssl.trustStore.location", &trust),
        ],
    )
    .unwrap();
    // Through a follower, so that rights have to travel to the leader.
    let follower = ensemble.leader().unwrap() % 3 + 1;
    let address = ensemble.address(follower).unwrap();
    let remote = || Client::new(&address.to_string()).patience(PATIENCE);
    let owner = open(as_user(remote(), "alice")).with_default_acl(&[
        Acl::new(Perms::ALL, "sasl", "alice"),
        Acl::new(Perms::ALL, "x509", "CN=alice,O=Example"),
        Acl::digest(Perms::ALL, "alice", "alice-hunter2"),
        Acl::new(Perms::ALL, "ip", "127.0.0.2"),
    ]);
    let anyone = [Acl::anyone(Perms::ALL)];
    let since =
        owner.create_with("/open", "", CreateMode::Persistent, &anyone).wait().unwrap().1.czxid;
    owner.create(VAULT, HIDDEN).wait().unwrap();
    owner.create(CHILD, HIDDEN).wait().unwrap();
    let before = owner.walk("/").wait().unwrap();

    // Operations.
    let strangers = [
        open(remote()),
        open(
            remote()
                .auth("digest", "alice:guess")
                .auth("digest", "super:guess")
                .auth("ip", "127.0.0.2"),
        ),
        open(as_user(tls_client_of(address, &pki, "bob.pem"), "bob")),
        ensemble.server(follower).unwrap().session().unwrap(),
    ];
    strangers.iter().for_each(is_refused_everything);
    for opcode in all_opcodes() {
        for path in [VAULT, CHILD] {
            let (_, body) = Raw::open(address).send(&opcode_frame(opcode, path));
            // `sync` gives back its path.
            assert!(opcode == 9 || !holds(&body, HIDDEN), "opcode {opcode}");
        }
    }
    assert_eq!(owner.walk("/").wait().unwrap(), before);

    // Sessions: the owner's cannot be taken, and rights do not pass to a session's next connection.
    let guess =
        Connect { session: owner.id(), password: Password::default(), ..Connect::default() };
    assert!(Raw::connect(address, guess).1.granted.is_none());
    let (mut first, reply) = Raw::connect(address, Connect::default());
    let mut frame = Vec::new();
    let auth = Request::Auth { scheme: "digest".into(), secret: b"alice:alice-hunter2".into() };
    wire::encode_request(&mut frame, -4, &auth).unwrap();
    first.send(&frame).0.unwrap();
    first.ask(VAULT, Query::Data { watch: false }).unwrap();
    let (session, password, _) = reply.granted.unwrap();
    let (mut second, _) =
        Raw::connect(address, Connect { session, password, ..Connect::default() });
    assert_eq!(second.ask(VAULT, Query::Data { watch: false }), Err(ErrorCode::NoAuth));

    // Watches and feeds.
    let paths = || vec![VAULT.to_owned(), CHILD.to_owned()];
    let (data, exist, children, persistent, recursive) =
        (paths(), paths(), paths(), paths(), paths());
    let held = SetWatches { since, data, exist, children, persistent, recursive };
    second.ask("", Query::SetWatches(held.into())).unwrap();
    second.ask(VAULT, Query::AddWatch(WatchKinds::RECURSIVE)).unwrap();
    let (heard, owner_heard) =
        (strangers.each_ref().map(|zk| listen(zk, since)), listen(&owner, since));
    owner.set(VAULT, HIDDEN).wait().unwrap();
    owner.set_acl(VAULT, owner.default_acl(), -1).wait().unwrap();
    owner.create("/vault/later", HIDDEN).wait().unwrap();
    owner.multi([Op::set(CHILD, HIDDEN), Op::set("/open", ""), Op::delete(CHILD)]).wait().unwrap();
    owner.delete("/open").wait().unwrap();
    let tells = |event: &Event| {
        event.path.starts_with(VAULT) && !matches!(event.kind, EventKind::Reset | EventKind::Listed)
    };
    assert!(owner_heard().iter().any(|event| tells(event) && holds(&event.data, HIDDEN)));
    for heard in heard {
        assert_eq!(heard().into_iter().filter(tells).collect::<Vec<_>>(), []);
    }
    second.ask("/", Query::Sync).unwrap();

    // Status words, even with all of them allowed.
    let words =
        "conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat stmk wchc wchp wchs";
    drop((first, second));
    until(|| !holds(&exchange(address, b"wchp"), CHILD));
    for word in words.split(' ') {
        let answer = exchange(address, word.as_bytes());
        assert!(!answer.is_empty() && !holds(&answer, "whitelist"), "{word}");
        for secret in [HIDDEN, "hunter2", "alice", "D/InIHSb7y"] {
            assert!(!holds(&answer, secret), "{word} shows {secret}");
        }
    }

    // The peer port, where a stranger gets a greeting at most. `peers` has those who know more.
    let peer = ensemble.server(follower).unwrap().status().members.members()[0].peer.to_string();
    let greeting = [&b"ZOOLETP\x01\x09"[..], &[0; 31 + 32]].concat();
    for attempt in [&greeting, &opcode_frame(4, VAULT)] {
        assert!(exchange(peer.parse().unwrap(), attempt).len() <= 40);
    }

    // The same requests do succeed with the rights.
    for root in [remote().auth("digest", "super:test"), as_user(remote(), "root")].map(open) {
        assert_eq!(root.get(VAULT).wait().unwrap().0, HIDDEN.as_bytes());
        root.reconfigure(&[], &[9], None).wait().unwrap();
    }
    open(tls_client_of(address, &pki, "alice.pem")).get(VAULT).wait().unwrap();
}

#[test]
fn reconfig_needs_write_on_the_config_znode() {
    let ensemble = Ensemble::start_with(3, &[SUPER_DIGEST, ("reconfigEnabled", "true")]).unwrap();
    let remote = |who| open(Client::new(&ensemble.hosts()).patience(PATIENCE).auth("digest", who));
    let (operator, port) = (remote("operator:password"), Port::new());
    let add = || operator.reconfigure(&[(9, &format!("{}:observer", port.address()))], &[], None);
    assert_eq!(code(add()), ErrorCode::NoAuth);
    let acl = [Acl::anyone(Perms::READ), Acl::digest(Perms::WRITE, "operator", "password")];
    remote("super:test").set_acl("/zookeeper/config", &acl, -1).wait().unwrap();
    add().wait().unwrap();
}

#[test]
fn where_sasl_is_required_no_opcode_is_served_without_it() {
    let pki = Pki::new();
    let config = plain().with(JAAS, jaas(&pki)).with("sessionRequireClientSASLAuth", true);
    let server = Server::start(&config.with("allowSaslFailedClients", true)).unwrap();
    let address = server.client_address().unwrap();
    for opcode in all_opcodes().filter(|&opcode| opcode != 100) {
        let mut raw = Raw::open(address);
        // Having begun is not enough, and nothing that follows a refusal is served.
        raw.send(&sasl_frame(b"")).0.unwrap();
        let frames = [opcode_frame(opcode, "/"), read_frame("/", Query::Acl)].concat();
        assert_eq!(raw.send(&frames).0, Err(ErrorCode::AuthRequired), "opcode {opcode}");
        assert_eq!(raw.frame(), None);
    }

    // A response that was overheard is of no use on another connection.
    let (mut honest, mut copier) = (Raw::open(address), Raw::open(address));
    let challenge = honest.send(&sasl_frame(b"")).1;
    let response = Response::new(&challenge[4..], "bob", "bob-hunter2", &[0; 24]).unwrap();
    honest.send(&sasl_frame(response.token.as_bytes())).0.unwrap();
    honest.ask("/", Query::Acl).unwrap();
    copier.send(&sasl_frame(b"")).0.unwrap();
    assert_eq!(copier.send(&sasl_frame(response.token.as_bytes())).0, Err(ErrorCode::AuthRequired));
}

#[test]
fn a_client_that_is_kept_after_failing_sasl_is_nobody() {
    let pki = Pki::new();
    let config = plain().with(JAAS, jaas(&pki)).with("allowSaslFailedClients", true);
    let server = Server::start(&config).unwrap();
    let acl = [Acl::new(Perms::ALL, "sasl", "bob")];
    server.session().unwrap().create_with(VAULT, "", CreateMode::Persistent, &acl).wait().unwrap();
    let mut raw = Raw::open(server.client_address().unwrap());
    let mut say = |token: &[u8]| {
        let (result, body) = raw.send(&sasl_frame(token));
        result.map(|()| wire::sasl::decode_reply(&body).unwrap().map(<[u8]>::to_vec)).unwrap()
    };
    let challenge = say(b"").unwrap();
    // Not even the right password, at a second try.
    for password in ["guess", "bob-hunter2"] {
        let response = Response::new(&challenge, "bob", password, &[0; 24]);
        assert_eq!(say(response.unwrap().token.as_bytes()), None);
    }
    assert_eq!(raw.ask(VAULT, Query::Acl), Err(ErrorCode::NoAuth));
}

#[test]
fn a_server_without_a_quorum_is_as_strict() {
    let pki = Pki::new();
    let users = jaas(&pki);
    let settings = [
        (JAAS, &*users),
        ("sessionRequireClientSASLAuth", "true"),
        ("readonlymode.enabled", "true"),
    ];
    let ensemble = Ensemble::start_with(2, &settings).unwrap();
    let acl = [Acl::new(Perms::ALL, "sasl", "alice")];
    let zk = ensemble.server(1).unwrap().session().unwrap();
    zk.create_with(VAULT, HIDDEN, CreateMode::Persistent, &acl).wait().unwrap();
    ensemble.stop(2).unwrap();
    let address = ensemble.address(1).unwrap();
    until(|| exchange(address, b"isro") == b"ro");
    for (user, outcome) in
        [("", Err(ErrorCode::AuthRequired)), ("bob", Err(ErrorCode::NoAuth)), ("alice", Ok(()))]
    {
        let mut raw = Raw::open(address);
        if !user.is_empty() {
            let challenge = raw.send(&sasl_frame(b"")).1;
            let response =
                Response::new(&challenge[4..], user, &format!("{user}-hunter2"), &[0; 24]);
            raw.send(&sasl_frame(response.unwrap().token.as_bytes())).0.unwrap();
        }
        assert_eq!(raw.ask(VAULT, Query::Data { watch: false }), outcome);
    }
}
