//! From ZooKeeper's state to a tree, with what ZooKeeper itself puts right when it starts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::meter::{ImportProgress, Meter};
use super::state::{CONTAINER_OWNER, State, StoredStat, TTL_OWNER};
use crate::model::{Attachment, Error, ErrorCode, Password, Result, SessionId, Zxid, path};
use crate::tree::{Builder, CONFIG_PATH, GivenZnode, Lifetime, SessionRecord, Stamp, Tree};

const TTL_MILLIS: u64 = (1 << 40) - 1;
/// What ZooKeeper offers with no authentication provider added.
const STOCK_SCHEMES: [&str; 3] = ["world", "digest", "ip"];
const ZNODES_PER_REPORT: usize = 1 << 14;

pub fn into_tree(
    mut state: State,
    zxid: Zxid,
    warnings: &mut Vec<String>,
    meter: &Meter<'_>,
) -> Result<Tree> {
    state.add_built_ins();
    forget_members(&mut state);
    warnings.extend(delete_abandoned_ephemerals(&mut state, zxid));
    warnings.extend(foreign_schemes(&state));
    warnings.extend(unreachable_paths(&state));

    let State { znodes, acls, sessions, .. } = state;
    let total = znodes.len() as u64;
    let mut builder = Builder::new(zxid, znodes.len());
    let acls: Vec<_> = acls.iter().map(|acl| builder.add_acl(acl)).collect();
    for (&id, &timeout_ms) in &sessions {
        let timeout = Duration::from_millis(timeout_ms.max(1) as u64);
        let (password, attachment) = (password_of(id), Attachment::default());
        let record = SessionRecord { timeout, password, attachment, writes: 0 };
        builder.add_session(id, record).map_err(no_tree)?;
    }
    // Each is freed as it goes, so that the data is never in memory twice.
    for (done, (path, znode)) in znodes.into_iter().enumerate() {
        if done.is_multiple_of(ZNODES_PER_REPORT) {
            meter.report(ImportProgress::Converting { done: done as u64, total })?;
        }
        let no_acl = || no_tree(format!("neither has the ACL of the znode {path:?}"));
        let stat = znode.stat;
        let given = GivenZnode {
            path: &path,
            data: znode.data.as_deref(),
            acl: acls[znode.acl.ok_or_else(no_acl)? as usize],
            lifetime: lifetime(stat.owner, &sessions),
            created: Stamp { zxid: stat.czxid, time: stat.ctime },
            modified: Stamp { zxid: stat.mzxid, time: stat.mtime },
            pzxid: stat.pzxid,
            version: stat.version,
            aversion: stat.aversion,
            children_created: stat.cversion,
        };
        builder.add_znode(&given).map_err(no_tree)?;
    }
    builder.finish().map_err(no_tree)
}

fn no_tree(why: String) -> Error {
    Error::new(ErrorCode::Corrupt, format!("the snapshot and the log make no tree: {why}"))
}

/// Which meanings ZooKeeper gave an owner depends on its settings, but a live session is never
/// anything else. Release 3.5.3 put a TTL in the low bits of a container's owner.
fn lifetime(owner: u64, sessions: &BTreeMap<SessionId, i32>) -> Lifetime {
    match owner {
        0 => Lifetime::Persistent,
        CONTAINER_OWNER => Lifetime::Container,
        _ if matches!(owner & !TTL_MILLIS, TTL_OWNER | CONTAINER_OWNER)
            && !sessions.contains_key(&SessionId(owner)) =>
        {
            Lifetime::Ttl { millis: owner & TTL_MILLIS }
        }
        _ => Lifetime::Ephemeral(SessionId(owner)),
    }
}

/// Clients that track the membership must not be sent to the old servers. This znode is also the
/// one whose Stat differs between them.
fn forget_members(state: &mut State) {
    if let Some(config) = state.znodes.get(CONFIG_PATH) {
        let stat = StoredStat { mzxid: Zxid::ZERO, mtime: 0, version: 0, ..config.stat };
        state.put(CONFIG_PATH, Some(b""), config.acl, stat);
    }
}

fn delete_abandoned_ephemerals(state: &mut State, zxid: Zxid) -> Option<String> {
    let is_over = |id: &SessionId| {
        !state.sessions.contains_key(id)
            && lifetime(id.0, &state.sessions) == Lifetime::Ephemeral(*id)
    };
    let over: Vec<_> = state.owners().map(SessionId).filter(is_over).collect();
    let count: usize = over.into_iter().map(|id| state.close_session(id, zxid)).sum();
    (count > 0).then(|| format!("ephemeral znodes left out, as their sessions had ended: {count}"))
}

fn foreign_schemes(state: &State) -> impl Iterator<Item = String> {
    let mut is_used = vec![false; state.acls.len()];
    state
        .znodes
        .values()
        .filter_map(|znode| znode.acl)
        .for_each(|acl| is_used[acl as usize] = true);
    let entries = state.acls.iter().zip(is_used).filter(|(_, used)| *used).flat_map(|(acl, _)| acl);
    let mut schemes: Vec<_> = entries.map(|entry| entry.scheme()).collect();
    schemes.sort_unstable();
    schemes.dedup();
    schemes.into_iter().filter(|scheme| !STOCK_SCHEMES.contains(scheme)).map(|scheme| {
        format!(
            "ACL entries in the scheme {scheme:?} are kept, but grant nothing unless clients can \
             authenticate to Zoolet in that scheme"
        )
    })
}

fn unreachable_paths(state: &State) -> Option<String> {
    let mut refused = state.znodes.keys().filter_map(|path| Some((path, path::check(path).err()?)));
    let (first, why) = refused.next()?;
    let (start, count) = (first.chars().take(200).collect::<String>(), refused.count() + 1);
    Some(format!(
        "znodes that are kept, but that no client can name: {count}; as for {start:?}, {why}"
    ))
}

/// ZooKeeper stores no password: it takes 16 bytes from a `java.util.Random` seeded with the id.
fn password_of(session: SessionId) -> Password {
    const ZOOKEEPERS_SECRET: u64 = 0xb341_5c00;
    const MULTIPLIER: u64 = 0x5_deec_e66d;
    let mut seed = session.0 ^ ZOOKEEPERS_SECRET ^ MULTIPLIER;
    let mut password = Password::default();
    for word in password.0.as_chunks_mut().0 {
        seed = seed.wrapping_mul(MULTIPLIER).wrapping_add(11);
        *word = ((seed >> 16) as u32).to_le_bytes();
    }
    password
}
