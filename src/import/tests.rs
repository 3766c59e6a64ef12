//! What real servers produce too seldom: every interleaving of a snapshot with writes, and the
//! encodings of rare settings. `tests/import` has the rest.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use fastrand::Rng;

use super::convert::into_tree;
use super::meter::Meter;
use super::state::{CONTAINER_OWNER, State, StoredStat, TTL_OWNER};
use super::transaction::{Change, Transaction};
use crate::model::{Acl, AclList, Perms, Result, SessionId, Zxid, path};
use crate::tree::{CONFIG_PATH, Stamp, Tree};
use crate::wire::jute::Put;

const PATHS: [&str; 8] = ["/a", "/a/a", "/a/a/a", "/a/a/b", "/a/b", "/b", "/b/a", "/c"];

fn new_state() -> State {
    let mut state = State::default();
    state.add_built_ins();
    state
}

fn children(state: &State, parent: &str) -> Vec<&'static str> {
    let is_child = |path: &&str| path::parent(path) == Some(parent);
    PATHS.into_iter().filter(is_child).filter(|path| state.znodes.contains_key(*path)).collect()
}

/// A transaction that a leader could make of `state`.
fn random_change(state: &State, rng: &mut Rng) -> Change<'static> {
    let path = PATHS[rng.usize(..PATHS.len())];
    let data = [None, Some(&b"one"[..]), Some(b"other")][rng.usize(..3)];
    let acl = AclList::from_iter([Acl::anyone(Perms(rng.i32(..)))]);
    let owner = rng.u64(..4).saturating_sub(1);
    let parent = path::parent(path).and_then(|parent| state.znodes.get(parent));
    match (state.znodes.get(path), rng.usize(..5)) {
        (_, 0) if owner != 0 => {
            let is_owned =
                |path: &&str| state.znodes.get(*path).is_some_and(|z| z.stat.owner == owner);
            let ephemerals = PATHS.into_iter().filter(is_owned).collect();
            Change::CloseSession { id: SessionId(owner), ephemerals }
        }
        (Some(znode), 1) => Change::SetData { path, data, version: znode.stat.version + 1 },
        (Some(znode), 2) => Change::SetAcl { path, acl, aversion: znode.stat.aversion + 1 },
        (Some(_), _) if children(state, path).is_empty() => Change::Delete { path },
        (None, _) if let Some(parent) = parent.filter(|parent| parent.stat.owner == 0) => {
            Change::Create { path, data, acl, owner, parent_cversion: parent.stat.cversion + 1 }
        }
        _ => Change::Nothing,
    }
}

type Contents<'a> = BTreeMap<&'a str, (Option<&'a [u8]>, Option<&'a AclList>, StoredStat)>;

fn contents(state: &State) -> Contents<'_> {
    let acl = |index| &state.acls[index as usize];
    let znodes = state.znodes.iter();
    znodes.map(|(path, z)| (path.as_str(), (z.data.as_deref(), z.acl.map(acl), z.stat))).collect()
}

#[test]
fn replay_over_any_fuzzy_snapshot_ends_in_the_exact_state() {
    let mut misfits = 0;
    for seed in 0..3000 {
        let (mut rng, mut live, mut log) = (Rng::with_seed(seed), new_state(), Vec::new());
        let mut write = |live: &mut State, count: usize, rng: &mut Rng| {
            for _ in 0..count {
                let stamp = Stamp { zxid: Zxid(log.len() as u64 + 1), time: rng.i64(..) };
                let change = random_change(live, rng);
                assert!(live.apply(stamp, &change));
                log.push((stamp, change));
            }
        };
        const START: usize = 30;
        write(&mut live, START, &mut rng);

        // As ZooKeeper does it: the ACLs first, then each znode with the children it has just then.
        let (mut loaded, listed_acls, mut pending) = (new_state(), live.acls.len(), vec!["/"]);
        while let Some(path) = pending.pop() {
            write(&mut live, rng.usize(..8), &mut rng);
            let Some(znode) = live.znodes.get(path) else { continue };
            let acl = znode.acl.map(|acl| acl as usize).filter(|&acl| acl < listed_acls);
            let acl = acl.map(|acl| loaded.intern(&live.acls[acl]));
            loaded.put(path, znode.data.as_deref(), acl, znode.stat);
            pending.extend(children(&live, path));
        }

        let replayed = log[START - 1..].iter();
        misfits += replayed.filter(|(stamp, change)| !loaded.apply(*stamp, change)).count();
        assert_eq!(contents(&loaded), contents(&live), "seed {seed}");
        assert_eq!(loaded.digest, live.digest, "seed {seed}");
    }
    assert!(misfits > 1000);
}

#[test]
fn a_closed_session_may_have_a_list_or_a_digest_or_both() {
    // A list of this one path is as long as a digest.
    for paths in [None, Some(&[][..]), Some(&["/abc"]), Some(&["/a", "/b"])] {
        for digest in [None, Some(0), Some(4 << 32 | 0x2f61_6263), Some(77 << 32 | 5)] {
            let mut payload = vec![0; 28];
            payload.int(-11);
            paths.inspect(|paths| payload.list(paths, |out, path| out.text(path)));
            if let Some(sum) = digest {
                payload.int(2);
                payload.long(sum);
            }
            let decoded = Transaction::decode(&payload).unwrap();
            let Change::CloseSession { ephemerals, .. } = decoded.change else { panic!() };
            assert_eq!((&ephemerals[..], decoded.digest), (paths.unwrap_or_default(), digest));
        }
    }
}

fn convert(state: State) -> Result<(Tree, Vec<String>)> {
    let (mut warnings, goes_on) = (Vec::new(), |_| ControlFlow::Continue(()));
    into_tree(state, Zxid(9), &mut warnings, &Meter::new(&goes_on)).map(|tree| (tree, warnings))
}

#[test]
fn an_owner_is_a_session_before_it_is_anything_else() {
    let mut state = new_state();
    let owners = [
        ("/live", TTL_OWNER | 1),
        ("/ttl", TTL_OWNER | 500),
        ("/ttl-of-3.5.3", CONTAINER_OWNER | 700),
        ("/ended", 0x0100_1234_5678_0000),
    ];
    for (path, owner) in owners {
        state.put(path, None, Some(0), StoredStat { owner, ..Default::default() });
    }
    state.sessions.insert(SessionId(TTL_OWNER | 1), 4000);
    let (tree, warnings) = convert(state).unwrap();
    assert_eq!(tree.get("/live").unwrap().stat().ephemeral_owner, SessionId(TTL_OWNER | 1));
    let due = |time| tree.reapable(time).map(|znode| znode.path()).collect::<Vec<_>>();
    assert_eq!(
        [due(500), due(501), due(701)],
        [vec![], vec!["/ttl"], vec!["/ttl", "/ttl-of-3.5.3"]]
    );
    assert!(tree.get("/ended").is_none());
    assert_eq!(warnings, ["ephemeral znodes left out, as their sessions had ended: 1"]);
}

#[test]
fn what_clients_cannot_reach_is_kept_and_the_old_members_are_not() {
    let mut state = new_state();
    let acl = state.intern(&[Acl::new(Perms::ALL, "sasl", "kafka")]);
    state.put("/a\x1f", None, Some(acl), StoredStat::default());
    state.put(CONFIG_PATH, Some(b"server.1=old:2888:3888"), Some(0), StoredStat::default());
    let (tree, warnings) = convert(state).unwrap();
    assert_eq!(tree.get("/a\x1f").unwrap().acl().entries()[0].id(), "kafka");
    assert_eq!(tree.get(CONFIG_PATH).unwrap().data(), Some(&b""[..]));
    assert!(warnings[0].contains("\"sasl\"") && warnings[1].contains(r#""/a\u{1f}""#));
}

#[test]
fn a_znode_with_no_parent_or_no_acl_is_refused_by_name() {
    for (path, acl) in [("/no/parent", Some(0)), ("/no-acl", None)] {
        let mut state = new_state();
        state.put(path, None, acl, StoredStat::default());
        assert!(convert(state).is_err_and(|error| error.to_string().contains(path)));
    }
}

#[test]
fn a_new_servers_znodes_make_the_default_tree() {
    assert_eq!(convert(new_state()).unwrap().0.digest(), Tree::default().digest());
}
