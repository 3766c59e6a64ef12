//! Working out the next membership.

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

    members.check()?;
    Ok(members)
}

/// The stored servers at the addresses that the settings give them, if those differ and the settings
/// name the same servers in the same roles. A lone server that is given a member line of its own
/// counts too: that is how it starts to grow.
pub(super) fn readdressed(stored: &Membership, configured: &Membership) -> Option<Membership> {
    let roles = |members: &Membership| {
        members.members().iter().map(|m| (m.id, m.observer)).collect::<Vec<_>>()
    };
    let is_lone = |members: &Membership| members.members().len() <= 1;
    // A server that calls itself 0.0.0.0 says where it listens, not where it is.
    let locate = |member: &Member| match stored.get(member.id) {
        Some(known) if member.peer.is_wildcard() => {
            Member { peer: known.peer.clone(), ..member.clone() }
        }
        _ => member.clone(),
    };
    let members = Membership::new(configured.members().iter().map(locate).collect());
    let are_the_same = roles(stored) == roles(configured) || is_lone(stored) && is_lone(configured);
    (are_the_same && members != *stored).then_some(members)
}

fn items(list: &Option<String>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

fn parse_id(text: &str) -> Result<ServerId, String> {
    text.parse().map(ServerId).map_err(|_| format!("{text:?} is not a server id"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(hosts: &[&str]) -> Membership {
        let member = |(id, host)| Member::parse(ServerId(id), &format!("{host}:2888")).unwrap();
        Membership::new((1..).zip(hosts).map(member).collect())
    }

    #[test]
    fn settings_change_addresses_but_not_members_and_never_to_a_wildcard() {
        let stored = members(&["0.0.0.0", "b", "c"]);
        let located = members(&["a", "b", "c"]);
        assert_eq!(readdressed(&stored, &members(&["a", "0.0.0.0", "c"])), Some(located.clone()));
        assert_eq!(readdressed(&located, &stored), None);
        assert_eq!(readdressed(&located, &members(&["x", "y"])), None);
    }
}
