//! Backups, and restoring from them and from a stopped server's directory.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use zoolet::journal::{Inspection, ReadOnlyDisk};
use zoolet::runtime::offline::{self, Origin};
use zoolet::testing::Ensemble;
use zoolet::tree::Sabotage;
use zoolet::{
    Acl, Client, Config, CreateMode, ErrorCode, EventKind, Feed, Perms, Server, Session,
    SessionState, Zxid, model,
};

use crate::proxy::{Mode, Proxy};

const SUPER: (&str, &str) =
    ("DigestAuthenticationProvider.superDigest", "super:D/InIHSb7yEEbrWz8b9l71RjZJU=");
const PATIENCE: Duration = Duration::from_secs(60);

fn as_super(hosts: &str) -> Session {
    Client::new(hosts).auth("digest", "super:test").connect().wait().unwrap()
}

fn fill(zk: &Session, count: usize) {
    let create = |number| zk.create(&format!("/n{number}"), vec![number as u8; 1000]);
    (0..count).map(create).collect::<Vec<_>>().into_iter().for_each(|c| drop(c.wait().unwrap()));
}

fn names(directory: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    fs::read_dir(directory).unwrap().map(|entry| name(entry).unwrap()).collect()
}

/// What the leader said that the digest would be, going by the journal.
fn predicted(directory: &Path, zxid: Zxid) -> u64 {
    let disk = ReadOnlyDisk { data: directory.into(), log: directory.into() };
    let journal = Inspection::open(disk).unwrap();
    let mut records = journal.records();
    while records.advance().unwrap().unwrap().zxid != zxid {}
    model::Transaction::decode(records.payload()).unwrap().digest
}

#[test]
fn a_backup_taken_under_load_restores_to_the_same_digest() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name: &str| scratch.path().join(name);
    let config = Config::new(at("old")).listen("127.0.0.1:0").with(SUPER.0, SUPER.1);
    let server = Server::start(&config).unwrap();
    let local = server.session().unwrap();
    let remote = as_super(&server.client_address().unwrap().to_string());
    fill(&local, 3000);
    let is_done = AtomicBool::new(false);
    let taken = std::thread::scope(|scope| {
        // The first znode and the last always agree, and are saved far apart.
        scope.spawn(|| {
            for round in (0..20_000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let both = local.transaction().set("/n0", format!("{round}"));
                both.set("/n2999", format!("{round}")).commit().wait().unwrap();
            }
        });
        while local.get("/n0").wait().unwrap().1.version == 0 {}
        let taken = [("remote", &remote), ("local", &local)].map(|(name, zk)| {
            // A busy machine may give the writer no turn.
            let overlapping = (0..50).find_map(|_| {
                let zxid = zk.backup(at(name)).wait().unwrap();
                (local.get("/n0").wait().unwrap().1.mzxid > zxid).then_some(zxid)
            });
            (name, overlapping.expect("a write during a backup"))
        });
        is_done.store(true, Ordering::Relaxed);
        taken
    });
    server.close();
    for (name, zxid) in taken {
        assert_eq!(fs::metadata(at(name)).unwrap().permissions().mode() & 0o777, 0o600);
        let config = Config::new(at(&format!("from-{name}")));
        let origin = Origin { path: &at(name), log_dir: None, to: None };
        let found = offline::restore(&config, &origin, || true).unwrap();
        assert_eq!((found.zxid, found.znodes), (zxid, 3004));
        assert_eq!(found.digest.0, predicted(&at("old"), zxid));
        let new = Server::start(&config).unwrap();
        let zk = new.session().unwrap();
        let (first, last) = (zk.get("/n0").wait().unwrap(), zk.get("/n2999").wait().unwrap());
        assert_eq!((first.0, first.1.mzxid), (last.0, zxid));
    }
}

#[test]
fn old_sessions_expire_and_old_feeds_reset() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name: &str| scratch.path().join(name);
    let old = Server::start(&Config::new(at("old")).listen("127.0.0.1:0")).unwrap();
    let address = old.client_address().unwrap();
    let client = zoolet::connect(&address.to_string()).unwrap();
    client.create("/a", "then").wait().unwrap();
    client.create_as("/lock", "", CreateMode::Ephemeral).wait().unwrap();
    let saved = old.session().unwrap().backup(at("backup")).wait().unwrap();
    let later = client.set("/a", "now").wait().unwrap().mzxid;
    let (tell, states) = std::sync::mpsc::channel();
    client.on_state(move |state| _ = tell.send(state)).unwrap();
    let config = Config::new(at("new")).listen(address);
    Server::restore(&config, at("backup"), None).unwrap();
    old.close();

    let new = Server::start(&config).unwrap();
    let heard = [(); 3].map(|()| states.recv_timeout(PATIENCE).unwrap());
    assert_eq!(heard, [SessionState::Connected, SessionState::Suspended, SessionState::Expired]);
    let zk = new.session().unwrap();
    assert_eq!(zk.get("/a").wait().unwrap().0, b"then");
    assert_eq!(zk.exists("/lock").wait().unwrap(), None);
    assert!(zk.set("/a", "").wait().unwrap().mzxid > later);
    for seen in [saved, later] {
        let feed = zk.subscribe(Feed::tree("/").after(seen)).wait().unwrap();
        assert_eq!(feed.receive().wait().unwrap().kind, EventKind::Reset);
    }
}

#[test]
fn an_ensembles_backup_founds_another_that_knows_nothing_of_its_members() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name: &str| scratch.path().join(name);
    let old = Ensemble::start_with(3, &[SUPER]).unwrap();
    let follower = old.ids().find(|&id| id != old.leader().unwrap()).unwrap();
    let zk = as_super(&old.address(follower).unwrap().to_string());
    let acl = [Acl::digest(Perms::ALL, "ann", "secret")];
    let (_, stat) = zk.create_with("/a", [0, 255], CreateMode::Persistent, &acl).wait().unwrap();
    zk.backup(at("backup")).wait().unwrap();

    Server::restore(&Config::new(at("lone")), at("backup"), None).unwrap();
    let lone = Server::open(at("lone")).unwrap();
    assert_eq!(lone.session().unwrap().get("/zookeeper/config").wait().unwrap().0, b"");

    Server::restore(&Config::new(at("three/1")).id(1), at("backup"), None).unwrap();
    let new = Ensemble::start_at(Some(&at("three")), &[(0, 0); 3], &[]).unwrap();
    for id in new.ids() {
        let server = new.server(id).unwrap();
        let zk = server.session().unwrap();
        zk.add_auth("digest", "ann:secret").wait().unwrap();
        assert_eq!(zk.get("/a").wait().unwrap(), (vec![0, 255], stat));
        assert_eq!(zk.get_acl("/a").wait().unwrap().0, acl);
        let config = String::from_utf8(zk.get("/zookeeper/config").wait().unwrap().0).unwrap();
        assert!(config.contains(&new.address(1).unwrap().to_string()), "{config}");
    }
}

#[test]
fn a_directory_is_restored_to_any_zxid_in_its_journal() {
    let scratch = tempfile::tempdir().unwrap();
    let (old, new) = (scratch.path().join("old"), Config::new(scratch.path().join("new")));
    let mut zxids = Vec::new();
    for run in 0..2 {
        let server = Server::open(&old).unwrap();
        let zk = server.session().unwrap();
        zk.ensure_path("/a").wait().unwrap();
        zxids.extend([0, 1].map(|step| zk.set("/a", [2 * run + step]).wait().unwrap().mzxid));
        let in_use = Server::restore(&new, &old, None).unwrap_err();
        assert_eq!(in_use.code(), ErrorCode::DirectoryLocked);
    }
    for absent in [Zxid(zxids[1].0 + 1000), Zxid(u64::MAX)] {
        let error = Server::restore(&new, &old, Some(absent)).unwrap_err();
        assert_eq!(error.code(), ErrorCode::BadArguments, "{error}");
    }
    assert_eq!(names(scratch.path()), ["old"]);
    let over_itself = Server::restore(&Config::new(&old), &old, None).unwrap_err();
    assert_eq!(over_itself.code(), ErrorCode::BadConfig);
    for (to, value) in zxids.into_iter().map(Some).zip(0..).chain([(None, 3)]) {
        let config = Config::new(scratch.path().join(format!("{to:?}")));
        let restored = Server::restore(&config, &old, to).unwrap();
        assert!(to.is_none_or(|to| to == restored));
        let server = Server::start(&config).unwrap();
        assert_eq!(server.session().unwrap().get("/a").wait().unwrap().0, [value]);
    }
}

#[test]
fn any_damage_to_a_backup_is_refused_and_leaves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("backup");
    let server = Server::in_memory().unwrap();
    server.session().unwrap().backup(&file).wait().unwrap();
    let sound = fs::read(&file).unwrap();
    let flipped = (0..sound.len()).map(|at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 1 << (at % 8);
        bytes
    });
    let cut = (0..sound.len()).map(|length| sound[..length].to_vec());
    for (number, bytes) in flipped.chain(cut).chain([sound.repeat(2)]).enumerate() {
        fs::write(&file, bytes).unwrap();
        let error = zoolet::replica::check_backup(&file, || true).unwrap_err();
        assert_eq!(error.code(), ErrorCode::Corrupt, "{error}");
        if number % 50 == 0 {
            let config = Config::new(scratch.path().join("new"));
            assert_eq!(Server::restore(&config, &file, None), Err(error));
            assert_eq!(names(scratch.path()), ["backup"]);
        }
    }
}

#[test]
fn a_backup_that_fails_changes_no_file() {
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("backup");
    let config = Config::in_memory().listen("127.0.0.1:0").with(SUPER.0, SUPER.1);
    let server = Server::start(&config).unwrap();
    let (local, hosts) = (server.session().unwrap(), server.client_address().unwrap().to_string());
    let (remote, stranger) = (as_super(&hosts), zoolet::connect(&hosts).unwrap());
    fill(&local, 300);
    let code = |zk: &Session, file: &Path| zk.backup(file).wait().unwrap_err().code();

    fs::write(&file, "somebody's notes").unwrap();
    assert_eq!(code(&local, &file), ErrorCode::BadArguments);
    assert_eq!(code(&local, scratch.path()), ErrorCode::BadArguments);
    assert_eq!(code(&local, &scratch.path().join("no/such")), ErrorCode::Storage);
    fs::remove_file(&file).unwrap();

    remote.backup(&file).wait().unwrap();
    assert_eq!(code(&stranger, &file), ErrorCode::NoAuth);
    let mut cancelled = remote.backup(&file);
    let _ = cancelled.wait_for(Duration::ZERO);
    drop(cancelled);
    assert_eq!(names(scratch.path()), ["backup"]);
    let earlier = fs::read(&file).unwrap();
    server.sabotage(Sabotage::Data("/n7")).unwrap();
    assert_eq!(code(&remote, &file), ErrorCode::DataInconsistency);
    assert_eq!(code(&local, &file), ErrorCode::DataInconsistency);
    assert_eq!(names(scratch.path()), ["backup"]);
    assert!(fs::read(&file).unwrap() == earlier);
}

#[test]
fn a_stalled_backup_holds_up_no_write_and_starts_again_on_a_new_connection() {
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("backup");
    let config = Config::in_memory().listen("127.0.0.1:0").with(SUPER.0, SUPER.1);
    let server = Server::start(&config).unwrap();
    let (local, proxy) =
        (server.session().unwrap(), Proxy::to(&[server.client_address().unwrap()]));
    fill(&local, 10_000);
    let remote = as_super(&proxy.hosts);
    let has_begun =
        |name: &String| fs::metadata(scratch.path().join(name)).is_ok_and(|f| f.len() > 0);
    // A busy machine may let one run to its end before the relay is frozen.
    let was_restarted = (0..10).any(|_| {
        let mut call = remote.backup(&file);
        let early = call.wait_for(Duration::ZERO);
        while !names(scratch.path()).iter().any(has_begun) {}
        proxy.set(Mode::Frozen);
        let meanwhile = local.set("/n0", "meanwhile").wait().unwrap().mzxid;
        proxy.cut(Mode::Open);
        let zxid = early.unwrap_or_else(|| call.wait()).unwrap();
        let found = zoolet::replica::check_backup(&file, || true).unwrap();
        assert_eq!((found.zxid, found.znodes), (zxid, 10_004));
        fs::remove_file(&file).unwrap();
        zxid >= meanwhile
    });
    assert!(was_restarted);
}

#[test]
fn going_back_starts_from_a_sound_snapshot_and_stops_at_what_was_purged() {
    let scratch = tempfile::tempdir().unwrap();
    let (old, new) = (scratch.path().join("old"), |name| Config::new(scratch.path().join(name)));
    let snapshots = || {
        let mut all = names(&old);
        all.retain(|name| name.starts_with("snapshot-") && !name.contains('.'));
        all.sort();
        all
    };
    let (mut written, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
    // Each start begins a segment, which is what purging removes.
    while seen.len() < 4 {
        let server = Server::start(&Config::new(&old).with("snapSizeLimitInKb", 16)).unwrap();
        let zk = server.session().unwrap();
        zk.ensure_path("/a").wait().unwrap();
        written.extend((0..20).map(|_| zk.set("/a", [0; 1000]).wait().unwrap()));
        server.close();
        seen.extend(snapshots());
    }
    let purged = Server::restore(&new("purged"), &old, Some(written[0].mzxid)).unwrap_err();
    assert!(purged.to_string().contains("it reaches from"), "{purged}");

    fs::write(old.join(snapshots().last().unwrap()), "damaged").unwrap();
    let wanted = written[written.len() - 1];
    Server::restore(&new("new"), &old, Some(wanted.mzxid)).unwrap();
    let server = Server::start(&new("new")).unwrap();
    assert_eq!(server.session().unwrap().exists("/a").wait().unwrap(), Some(wanted));
}
