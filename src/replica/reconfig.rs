//! Working out the membership that a reconfig request asks for.

use std::collections::BTreeMap;

use crate::model::{Member, Membership, Reconfig, ServerId};

/// The members after `change`, or why it makes no sense.
pub fn members_after(present: &Membership, change: &Reconfig) -> Result<Membership, String> {
    let mut members = BTreeMap::new();
    if change.members.is_none() {
        members.extend(present.members().iter().map(|member| (member.id, member.clone())));
        for id in items(&change.leaving) {
            members.remove(&parse_id(id)?);
        }
    }
    for line in items(if change.members.is_some() { &change.members } else { &change.joining }) {
        let (key, spec) =
            line.split_once('=').ok_or_else(|| format!("{line:?} is not server.N=host:port"))?;
        let id = parse_id(key.trim().strip_prefix("server.").unwrap_or(key))?;
        members.insert(id, Member::parse(id, spec.trim())?);
    }
    // An empty membership would make every server a lone one.
    if members.is_empty() {
        return Err("no member would be left; an ensemble needs a voter".into());
    }
    let members = Membership::new(members.into_values().collect());
    if members.members().is_empty() {
        // That is a lone server's membership: each server would go on by itself.
        return Err("no server would be left".into());
    }
    members.check()?;
    Ok(members)
}

fn items(list: &Option<String>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

fn parse_id(text: &str) -> Result<ServerId, String> {
    text.parse().map(ServerId).map_err(|_| format!("{text:?} is not a server id"))
}
