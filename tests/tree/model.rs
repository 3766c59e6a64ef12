//! ZooKeeper's rules for writes, as plainly as they can be put. It shares no logic with the tree.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use zoolet::ErrorCode::{self, *};
use zoolet::model::{Acl, CreateMode, Perms, SessionId, Stat, Write, Zxid};
use zoolet::tree::{EffectKind, Stamp};

#[derive(Clone, Default)]
pub struct Identity {
    pub address: Option<Ipv4Addr>,
    /// As in an ACL.
    pub digests: Vec<String>,
    pub is_super_user: bool,
}

/// All that can be read of a znode.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub data: Option<Vec<u8>>,
    pub stat: Stat,
    pub acl: Vec<Acl>,
    pub children: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Change {
    pub kind: EffectKind,
    pub path: String,
    pub data: Option<Vec<u8>>,
    pub stat: Stat,
    pub acl: Vec<Acl>,
    pub parent_acl: Option<Vec<Acl>>,
}

/// The changes, or the step that failed and why.
pub type Outcome = Result<Vec<Change>, (usize, ErrorCode)>;

#[derive(Clone)]
struct Node {
    seen: Seen,
    mode: CreateMode,
    sequence: i32,
}

#[derive(Clone)]
pub struct Model(BTreeMap<String, Node>);

fn ensure(holds: bool, otherwise: ErrorCode) -> Result<(), ErrorCode> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn validate(path: &str) -> Result<(), ErrorCode> {
    let forbidden = |unit| matches!(unit, 0..=0x1f | 0x7f..=0x9f | 0xd800..=0xf8ff | 0xfff0..);
    let has_good_names = path.split('/').skip(1).all(|name| !["", ".", ".."].contains(&name));
    let has_shape = path == "/" || path.starts_with('/') && has_good_names;
    ensure(has_shape && !path.encode_utf16().any(forbidden), BadArguments)
}

fn split(path: &str) -> Result<(&str, &str), ErrorCode> {
    ensure(!path.contains('\0'), BadArguments)?;
    let (parent, name) = path.rsplit_once('/').ok_or(BadArguments)?;
    Ok((if parent.is_empty() { "/" } else { parent }, name))
}

/// The address and its mask.
fn network(id: &str) -> Option<(u32, u32)> {
    let (address, bits) = id.split_once('/').unwrap_or((id, "32"));
    let mask = u32::MAX.unbounded_shl(32u32.checked_sub(bits.parse().ok()?)?);
    Some((address.parse::<Ipv4Addr>().ok()?.into(), mask))
}

fn fix_up(given: &[Acl], who: &Identity) -> Result<Vec<Acl>, ErrorCode> {
    ensure(!given.is_empty(), InvalidAcl)?;
    let mut fixed = Vec::new();
    for (_, entry) in given.iter().enumerate().filter(|&(at, entry)| !given[..at].contains(entry)) {
        let mut parts: Vec<_> = entry.id().split(':').collect();
        while parts.pop_if(|last| last.is_empty()).is_some() {}
        match entry.scheme() {
            "auth" if !who.digests.is_empty() => {
                fixed.extend(who.digests.iter().map(|id| Acl::new(entry.perms(), "digest", id)));
            }
            "world" if entry.id() == "anyone" => fixed.push(entry.clone()),
            "digest" if parts.len() == 2 => fixed.push(entry.clone()),
            "ip" if network(entry.id()).is_some() => fixed.push(entry.clone()),
            _ => return Err(InvalidAcl),
        }
    }
    Ok(fixed)
}

impl Model {
    pub fn new() -> Self {
        let node = |path: &str, perms, aversion, children: &[&str]| {
            let count = children.len() as i32;
            let seen = Seen {
                data: Some(vec![]),
                stat: Stat { aversion, cversion: -count, num_children: count, ..Stat::default() },
                acl: vec![Acl::anyone(perms)],
                children: children.iter().map(|&name| name.into()).collect(),
            };
            (path.to_owned(), Node { seen, mode: CreateMode::Persistent, sequence: 0 })
        };
        Self(BTreeMap::from([
            node("/", Perms::ALL, 0, &["zookeeper"]),
            node("/zookeeper", Perms::ALL, 0, &["config", "quota"]),
            node("/zookeeper/quota", Perms::ALL, 0, &[]),
            node("/zookeeper/config", Perms::READ, -1, &[]),
        ]))
    }

    pub fn contents(&self) -> BTreeMap<String, Seen> {
        self.0.iter().map(|(path, node)| (path.clone(), node.seen.clone())).collect()
    }

    pub fn paths(&self) -> Vec<String> {
        self.paths_where(|_| true)
    }

    pub fn ephemerals(&self, session: SessionId) -> Vec<String> {
        self.paths_where(|node| node.seen.stat.ephemeral_owner == session)
    }

    pub fn reapable(&self, time: i64) -> Vec<String> {
        self.paths_where(|node| match node.mode {
            _ if !node.seen.children.is_empty() => false,
            CreateMode::Container => node.sequence > 0,
            CreateMode::Ttl(ttl) | CreateMode::TtlSequential(ttl) => {
                time - node.seen.stat.mtime > ttl.as_millis() as i64
            }
            _ => false,
        })
    }

    fn paths_where(&self, holds: impl Fn(&Node) -> bool) -> Vec<String> {
        self.0.iter().filter(|(_, node)| holds(node)).map(|(path, _)| path.clone()).collect()
    }

    pub fn end_session(&mut self, zxid: Zxid, session: SessionId) -> Vec<Change> {
        self.ephemerals(session).iter().map(|path| self.remove(zxid, path)).collect()
    }

    pub fn write_all(
        &mut self,
        stamp: Stamp,
        session: SessionId,
        who: &Identity,
        writes: &[Write<'_>],
    ) -> Outcome {
        let (mut trial, mut changes) = (self.clone(), Vec::new());
        for (index, write) in writes.iter().enumerate() {
            changes.extend(trial.write(stamp, session, who, write).map_err(|code| (index, code))?);
        }
        *self = trial;
        Ok(changes)
    }

    fn open(&mut self, path: &str, needs: Perms, who: &Identity) -> Result<&mut Node, ErrorCode> {
        let node = self.0.get_mut(path).ok_or(NoNode)?;
        let names_them = |entry: &Acl| match (entry.scheme(), network(entry.id()), who.address) {
            ("ip", Some((address, mask)), Some(theirs)) => (address ^ theirs.to_bits()) & mask == 0,
            ("digest", ..) => who.digests.iter().any(|id| id == entry.id()),
            (scheme, ..) => scheme == "world",
        };
        let is_granted =
            node.seen.acl.iter().any(|entry| entry.perms().0 & needs.0 != 0 && names_them(entry));
        ensure(is_granted || who.is_super_user, NoAuth).map(|()| node)
    }

    fn write(
        &mut self,
        Stamp { zxid, time }: Stamp,
        session: SessionId,
        who: &Identity,
        write: &Write<'_>,
    ) -> Result<Option<Change>, ErrorCode> {
        let expect = |given: &i32, actual| ensure([-1, actual].contains(given), BadVersion);
        Ok(Some(match write {
            Write::Create { path, data, acl, mode } => {
                let (flags, ttl) = mode.to_flags();
                ensure(ttl.is_none_or(|t| (1..1 << 40).contains(&t.as_millis())), BadArguments)?;
                let (parent, _) = split(path)?;
                let acl = fix_up(acl, who)?;
                let Node { sequence, seen, .. } = self.open(parent, Perms::CREATE, who)?.clone();
                let path = match flags {
                    2 | 3 | 6 => format!("{path}{sequence:010}"),
                    _ => path.to_string(),
                };
                validate(&path)?;
                ensure(!self.0.contains_key(&path), NodeExists)?;
                ensure(seen.stat.ephemeral_owner == SessionId::NONE, NoChildrenForEphemerals)?;
                let data = data.as_deref().map(<[u8]>::to_vec);
                let stat = Stat {
                    czxid: zxid,
                    mzxid: zxid,
                    pzxid: zxid,
                    ctime: time,
                    mtime: time,
                    ephemeral_owner: if matches!(flags, 1 | 3) { session } else { SessionId::NONE },
                    data_length: data.as_ref().map_or(0, Vec::len) as i32,
                    ..Stat::default()
                };
                let seen = Seen { data, stat, acl, children: vec![] };
                self.0.insert(path.clone(), Node { seen, mode: *mode, sequence: 0 });
                self.0.get_mut(parent).unwrap().sequence += 1;
                self.toggle_child(zxid, &path);
                self.change(EffectKind::Created, &path)
            }
            Write::Delete { path, version } => {
                let built_in = ["/", "/zookeeper", "/zookeeper/quota", "/zookeeper/config"];
                ensure(!built_in.contains(&&**path), BadArguments)?;
                self.open(split(path)?.0, Perms::DELETE, who)?;
                let seen = &self.0.get(&**path).ok_or(NoNode)?.seen;
                expect(version, seen.stat.version)?;
                ensure(seen.children.is_empty(), NotEmpty)?;
                self.remove(zxid, path)
            }
            Write::SetData { path, data, version } => {
                validate(path)?;
                let Seen { stat, data: held, .. } = &mut self.open(path, Perms::WRITE, who)?.seen;
                expect(version, stat.version)?;
                *held = data.as_deref().map(<[u8]>::to_vec);
                stat.data_length = held.as_ref().map_or(0, Vec::len) as i32;
                (stat.version, stat.mzxid, stat.mtime) = (stat.version + 1, zxid, time);
                self.change(EffectKind::DataChanged, path)
            }
            Write::SetAcl { path, acl, version } => {
                validate(path)?;
                let acl = fix_up(acl, who)?;
                let seen = &mut self.open(path, Perms::ADMIN, who)?.seen;
                expect(version, seen.stat.aversion)?;
                (seen.acl, seen.stat.aversion) = (acl, seen.stat.aversion + 1);
                self.change(EffectKind::AclChanged, path)
            }
            Write::Check { path, version } => {
                validate(path)?;
                expect(version, self.open(path, Perms::READ, who)?.seen.stat.version)?;
                return Ok(None);
            }
        }))
    }

    fn remove(&mut self, zxid: Zxid, path: &str) -> Change {
        let change = self.change(EffectKind::Deleted, path);
        self.0.remove(path);
        self.toggle_child(zxid, path);
        change
    }

    fn toggle_child(&mut self, zxid: Zxid, path: &str) {
        let (parent, name) = split(path).unwrap();
        let Seen { children, stat, .. } = &mut self.0.get_mut(parent).unwrap().seen;
        match children.binary_search(&name.to_owned()) {
            Ok(at) => drop(children.remove(at)),
            Err(at) => children.insert(at, name.into()),
        }
        (stat.pzxid, stat.num_children) = (zxid, children.len() as i32);
        stat.cversion += 1;
    }

    fn change(&self, kind: EffectKind, path: &str) -> Change {
        let Seen { mut data, mut stat, acl, .. } = self.0[path].seen.clone();
        if matches!(kind, EffectKind::Deleted | EffectKind::AclChanged) {
            (data, stat.data_length) = (None, 0);
        }
        let parent_acl = matches!(kind, EffectKind::Created | EffectKind::Deleted)
            .then(|| self.0[split(path).unwrap().0].seen.acl.clone());
        Change { kind, path: path.into(), data, stat, acl, parent_acl }
    }
}
