//! Naming what differs between two states.

use std::fmt;

use ahash::HashMap;

use super::chunk::Node;
use super::{SessionRecord, View};
use crate::digest::Hasher;
use crate::model::SessionId;

/// A part of the replicated state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Znode(String),
    Session(SessionId),
    Membership,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum How {
    /// Only the suspect state has it.
    Extra,
    /// Only the reference has it.
    Missing,
    /// Never the values: they may be secret.
    Fields(Vec<&'static str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub item: Item,
    pub how: How,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.item {
            Item::Znode(path) => write!(f, "znode {path:?}")?,
            Item::Session(id) => write!(f, "session {id}")?,
            Item::Membership => write!(f, "the membership")?,
        }
        match &self.how {
            How::Extra => write!(f, " should not be there"),
            How::Missing => write!(f, " is missing"),
            How::Fields(fields) => write!(f, " differs in {}", fields.join(", ")),
        }
    }
}

/// How `suspect` differs from `reference`, in order of item. If the reference is of a later zxid,
/// the sessions and the znodes known to have changed since are left out.
pub fn differences(suspect: &View, reference: &View) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut note = |item: &dyn Fn() -> Item, how| match how {
        How::Fields(fields) if fields.is_empty() => {}
        how => found.push(Difference { item: item(), how }),
    };
    let znode = |node: Node<'_>| Item::Znode(String::from_utf8_lossy(node.path()).into_owned());
    let is_later = reference.zxid() > suspect.zxid();
    let has_changed =
        |node: Node<'_>| is_later && node.stat().mzxid.max(node.stat().pzxid) > suspect.zxid();
    let mut unmatched: HashMap<_, _> = reference.nodes().map(|node| (node.path(), node)).collect();
    for node in suspect.nodes() {
        match unmatched.remove(node.path()) {
            Some(other) if has_changed(other) => {}
            Some(other) => note(&|| znode(node), How::Fields(znode_fields(node, other))),
            None => note(&|| znode(node), How::Extra),
        }
    }
    unmatched
        .into_values()
        .filter(|&node| !has_changed(node))
        .for_each(|node| note(&|| znode(node), How::Missing));
    if !is_later {
        let mut unmatched: HashMap<_, _> = reference.sessions.iter().copied().collect();
        for (id, record) in &suspect.sessions {
            let how = unmatched
                .remove(id)
                .map_or(How::Extra, |other| How::Fields(session_fields(record, &other)));
            note(&|| Item::Session(*id), how);
        }
        unmatched.into_keys().for_each(|id| note(&|| Item::Session(id), How::Missing));
        note(
            &|| Item::Membership,
            How::Fields(named([("members", suspect.members != reference.members)])),
        );
    }
    found.sort_by(|a, b| a.item.cmp(&b.item));
    found
}

fn named<const N: usize>(fields: [(&'static str, bool); N]) -> Vec<&'static str> {
    fields.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

fn znode_fields(first: Node<'_>, second: Node<'_>) -> Vec<&'static str> {
    let (a, b) = (first.meta(Hasher::Off), second.meta(Hasher::Off));
    named([
        ("data", first.data() != second.data()),
        ("acl", first.acl().entries() != second.acl().entries()),
        ("czxid", a.czxid != b.czxid),
        ("mzxid", a.mzxid != b.mzxid),
        ("pzxid", a.pzxid != b.pzxid),
        ("ctime", a.ctime != b.ctime),
        ("mtime", a.mtime != b.mtime),
        ("version", a.version != b.version),
        ("cversion", a.children_created != b.children_created),
        ("aversion", a.aversion != b.aversion),
        ("numChildren", a.num_children != b.num_children),
        ("ephemeralOwner", a.lifetime != b.lifetime),
    ])
}

fn session_fields(a: &SessionRecord, b: &SessionRecord) -> Vec<&'static str> {
    named([
        ("timeout", a.timeout != b.timeout),
        ("password", a.password != b.password),
        ("attachment", a.attachment != b.attachment),
        ("writes", a.writes != b.writes),
    ])
}
