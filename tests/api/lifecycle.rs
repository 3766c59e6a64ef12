use std::net::TcpListener;
use std::path::Path;

use tempfile::TempDir;
use zoolet::{Acl, Config, CreateMode, ErrorCode, Perms, Role, Server};

use crate::harness::{code, data, free_address, lone};

fn refusal(config: &Config) -> (ErrorCode, String) {
    let error = Server::start(config).unwrap_err();
    (error.code(), error.to_string())
}

#[test]
fn a_directory_opens_again_with_all_it_held_through_snapshots_and_purges() {
    let scratch = TempDir::new().unwrap();
    let config = Config::new(scratch.path().join("data")).log_dir(scratch.path().join("log"));
    let config = config.with("snapSizeLimitInKb", "64");
    for round in 0..3 {
        let server = Server::start(&config).unwrap();
        let zk = server.session().unwrap();
        assert_eq!(server.status().role, Role::Standalone);
        assert_eq!(zk.children("/").wait().unwrap().len(), 1 + round);
        (0..round).for_each(|earlier| {
            assert_eq!(data(&zk, &format!("/{earlier}")), format!("{:999}", 499))
        });
        let path = zk.create(&format!("/{round}"), "").wait().unwrap();
        (0..500).for_each(|n| drop(zk.set(&path, format!("{n:999}"))));
        zk.create_with("/mine", "", CreateMode::Ephemeral, &[Acl::anyone(Perms::ALL)])
            .wait()
            .unwrap();
    }
}

#[test]
fn a_server_closes_under_load_and_every_call_gets_an_answer() {
    let scratch = TempDir::new().unwrap();
    let config = Config::new(scratch.path()).with("snapSizeLimitInKb", "16");
    let server = Server::start(&config).unwrap();
    let zk = server.session().unwrap();
    let acknowledged: Vec<String> = std::thread::scope(|scope| {
        let create = |thread| {
            let zk = &zk;
            (0..).map_while(move |n| zk.create(&format!("/{thread}-{n}"), [0; 100]).wait().ok())
        };
        let writers: Vec<_> =
            (0..16).map(|thread| scope.spawn(move || create(thread).collect::<Vec<_>>())).collect();
        crate::harness::until(|| zk.exists("/0-50").wait().unwrap());
        server.close();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(server.status().role, Role::Stopped);
    assert_eq!(server.session().unwrap_err().code(), ErrorCode::Closed);
    let reopened = Server::start(&config).unwrap();
    let zk = reopened.session().unwrap();
    assert!(acknowledged.iter().all(|path| zk.exists(path).wait().unwrap().is_some()));
}

#[test]
fn a_closed_session_refuses_calls_but_finishes_those_already_made() {
    let (server, zk) = lone();
    let (created, closed, late) = (zk.create("/a", ""), zk.close_async(), zk.get("/a"));
    assert_eq!((created.wait().unwrap(), closed.wait()), ("/a".into(), Ok(())));
    assert_eq!(code(late), ErrorCode::Closed);
    zk.close();
    assert_eq!(data(&server.session().unwrap(), "/a"), "");
}

#[test]
fn what_keeps_a_server_from_opening_is_named() {
    let (scratch, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let first = Server::open(scratch.path()).unwrap();
    let (locked, message) = refusal(&Config::new(scratch.path()));
    assert_eq!(locked, ErrorCode::DirectoryLocked);
    assert!(message.contains(scratch.path().to_str().unwrap()), "{message}");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = listener.local_addr().unwrap().to_string();
    let (in_use, message) = refusal(&Config::new(other.path()).listen(&taken));
    assert_eq!(in_use, ErrorCode::CannotListen);
    assert!(message.contains(&taken) && message.contains("in use"), "{message}");

    let exposed = Config::new(other.path()).id(1).member(1, "0.0.0.0:2888");
    assert!(refusal(&exposed).1.contains("peerSecret"));

    first.session().unwrap().create("/a", "kept").wait().unwrap();
    first.close();
    let grown = (1..=3)
        .fold(Config::new(scratch.path()).id(1), |config, id| config.member(id, free_address()));
    assert!(refusal(&grown).1.contains("belongs to a lone server"));
    assert_eq!(data(&Server::open(scratch.path()).unwrap().session().unwrap(), "/a"), "kept");
}

pub fn flip_a_bit_in(directory: &Path, text: &[u8]) {
    let mut flipped = 0;
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        if let Some(at) = bytes.windows(text.len()).position(|window| window == text) {
            bytes[at] ^= 1;
            std::fs::write(&path, bytes).unwrap();
            flipped += 1;
        }
    }
    assert!(flipped > 0);
}

#[test]
fn a_damaged_lone_server_is_refused_until_the_operator_recovers_it() {
    let scratch = TempDir::new().unwrap();
    let config = Config::new(scratch.path());
    assert!(Server::recover(&config).unwrap_err().to_string().contains("holds no data"));
    let server = Server::start(&config).unwrap();
    let zk = server.session().unwrap();
    for name in ["before", "damaged", "later"] {
        zk.create(&format!("/{name}"), name).wait().unwrap();
    }
    let (kept, newest) = (zk.get("/before").wait().unwrap().1.czxid, server.status().zxid);
    server.close();
    flip_a_bit_in(scratch.path(), b"/damaged");
    let (corrupt, message) = refusal(&config);
    assert_eq!(corrupt, ErrorCode::Corrupt);
    assert!(message.contains("journal-") && message.contains("offset"), "{message}");

    assert_eq!(Server::recover(&config).unwrap(), kept);
    let server = Server::start(&config).unwrap();
    let zk = server.session().unwrap();
    assert_eq!(
        (data(&zk, "/before"), code(zk.get("/later"))),
        ("before".into(), ErrorCode::NoNode)
    );
    assert!(zk.set("/before", "").wait().unwrap().mzxid > newest);
}

#[test]
fn recovering_without_the_log_directory_drops_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let forgetful = zoolet::Config::new(scratch.path().join("data"));
    let config = forgetful.clone().log_dir(scratch.path().join("logs"));
    Server::start(&config).unwrap().session().unwrap().create("/a", "").wait().unwrap();
    let error = Server::recover(&forgetful).unwrap_err();
    assert!(error.to_string().contains("dataLogDir"), "{error}");
    let server = Server::start(&config).unwrap();
    assert!(server.session().unwrap().exists("/a").wait().unwrap().is_some());
}
