//! What the console's first page shows, as JSON. It works out the rates itself.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::site::Reading;
use crate::model::Error;
use crate::model::ErrorCode::DataInconsistency;
use crate::runtime::timings::BOUNDS;
use crate::runtime::vitals::{MemberReport, MemberView};
use crate::runtime::{Role, ServerEvent};

pub(super) fn of(Reading { vitals, files, annals }: &Reading) -> Value {
    let (status, load, tally) = (&vitals.status, &vitals.load, &vitals.tally);
    let [reads, writes, local] = vitals.latency.map(|histogram| histogram.counts);
    let report = |(name, time): &(String, _)| json!({ "file": name, "time": millis(*time) });
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "id": status.id.to_string(),
        "role": status.role.name(),
        "serving": status.role.is_serving(),
        "failure": status.failure.as_ref().map(describe),
        "uptime": load.uptime.as_millis() as u64,
        "zxid": status.zxid.to_string(),
        "znodes": vitals.summary.node_count - 1,
        "dataBytes": load.data_bytes,
        "ephemerals": load.ephemerals,
        "sessions": load.sessions,
        "connections": vitals.summary.connections,
        "watches": load.watches,
        "outstanding": vitals.summary.outstanding,
        "diskBytes": files.usage.map(|usage| json!({ "data": usage.data, "log": usage.log })),
        "transactions": tally.transactions,
        "bounds": BOUNDS,
        "latency": { "read": reads, "write": writes, "local": local, "sync": vitals.syncs.counts },
        "members": vitals.members.iter().map(member).collect::<Value>(),
        "digest": {
            "mode": status.digest_settings.mode.name(),
            "hash": status.digest_settings.hash.name(),
            "fingerprint": format!("{:016x}", vitals.fingerprint),
            "checks": tally.digest_checks,
            "scrubs": tally.scrubs,
            "divergences": status.divergences,
            "repairs": status.repairs,
            "evidence": files.evidence.iter().map(report).collect::<Value>(),
        },
        "roles": annals.roles.iter().map(event).collect::<Value>(),
        "incidents": annals.incidents.iter().map(event).collect::<Value>(),
    })
}

fn millis(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// A failure's own text may hold a file's path or a bare digest, which are for the log.
fn describe(failure: &Error) -> String {
    match failure.code() {
        DataInconsistency => "its state is in doubt".into(),
        code => Error::from(code).to_string(),
    }
}

fn member(MemberView { member, report }: &MemberView) -> Value {
    let report = report.as_ref().map(|MemberReport { role, zxid, votes, is_disk_stalled, lag }| {
        json!({
            "role": role.name(),
            "zxid": zxid.to_string(),
            "votes": votes,
            "diskStalled": is_disk_stalled,
            "lag": lag,
        })
    });
    json!({
        "id": member.id.to_string(),
        "address": member.peer.to_string(),
        "observer": member.observer,
        "report": report,
    })
}

fn event((time, event): &(SystemTime, ServerEvent)) -> Value {
    let (kind, text) = match event {
        ServerEvent::RoleChanged { role, leader: Some(leader) } if role.is_serving() => {
            let follows = matches!(role, Role::Follower | Role::Observer);
            let under = if follows { format!(" of server {leader}") } else { String::new() };
            ("serving", format!("Serving as {role}{under}"))
        }
        ServerEvent::RoleChanged { role, .. } => ("paused", format!("Not serving: {role}")),
        ServerEvent::Diverged { zxid, .. } => ("failed", format!("Diverged at zxid {zxid}")),
        ServerEvent::Repaired { zxid } => ("repaired", format!("Repaired at zxid {zxid}")),
        ServerEvent::Failed(why) => ("failed", format!("Stopped: {}", describe(why))),
        ServerEvent::GaveUp(why) => ("failed", format!("Stopped for good: {}", describe(why))),
    };
    json!({ "time": millis(*time), "kind": kind, "text": text })
}
