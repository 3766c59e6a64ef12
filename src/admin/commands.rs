//! The commands of ZooKeeper's AdminServer that only read, in the shapes that 3.9 gives.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::site::{Outcome, Reading, Site};
use crate::model::{Address, Member};
use crate::runtime::Role;
use crate::runtime::vitals::{MemberView, Vitals};
use crate::wire::report::{self, ConnectionReport, READ_ONLY, Setup, VERSION};
use crate::wire::{NOT_SERVING, abbreviation};

/// The most sessions, ephemerals or watches that the engine is asked to list.
const MAX_LISTED: u64 = 20_000;

/// Each command's name, and then its aliases.
const COMMANDS: [&[&str]; 20] = [
    &["configuration", "conf", "config"],
    &["connections", "cons"],
    &["dirs"],
    &["dump"],
    &["environment", "env", "envi"],
    &["get_trace_mask", "gtmk"],
    &["hash"],
    &["is_read_only", "isro"],
    &["last_snapshot", "lsnp"],
    &["leader", "lead"],
    &["monitor", "mntr"],
    &["observers", "obsr"],
    &["ruok"],
    &["server_stats", "srvr"],
    &["stats", "stat"],
    &["voting_view"],
    &["watch_summary", "wchs"],
    &["watches", "wchc"],
    &["watches_by_path", "wchp"],
    &["zabstate"],
];

/// ZooKeeper's others, which change something or may show secrets.
const LEFT_OUT: &str = "connection_stat_reset crst observer_connection_stat_reset orst stat_reset \
    srst set_trace_mask stmk snapshot snap restore rest system_properties sysp \
    initial_configuration icfg";

/// `path` has no character that means anything in HTML.
pub(super) fn index(path: &str) -> String {
    COMMANDS.map(|names| format!("<a href=\"{path}/{0}\">{0}</a>\n<br/>\n", names[0])).concat()
}

/// As in ZooKeeper, a command that fails says so in its `error`, and not by its status.
pub(super) async fn run(site: &Site, asked: &str) -> Outcome<Value> {
    let name = COMMANDS.into_iter().find(|names| names.contains(&asked)).map(|names| names[0]);
    let answer = match name {
        Some(name) => {
            let reading = site.read().await?;
            match obstacle(site, name, &reading.vitals) {
                Some(why) => Err(why),
                None => Ok((name, answer(site, name, &reading).await?)),
            }
        }
        None if LEFT_OUT.split(' ').any(|name| name == asked) => {
            Err(format!("Zoolet does not offer {asked} over HTTP"))
        }
        None => Err(format!("Unknown command: {asked}")),
    };
    Ok(match answer {
        Ok((name, mut value)) => {
            (value["command"], value["error"]) = (name.into(), Value::Null);
            value
        }
        Err(why) => json!({ "command": asked, "error": why }),
    })
}

fn obstacle(site: &Site, name: &str, vitals: &Vitals) -> Option<String> {
    let load = &vitals.load;
    // Those that name znodes or clients are as private as their four-letter words.
    let (word, listed) = match name {
        "environment" | "get_trace_mask" | "hash" | "zabstate" => return None,
        _ if vitals.mode.is_none() => return Some(NOT_SERVING.trim_end().into()),
        "leader" if vitals.members.is_empty() => return Some("server is not initialized".into()),
        "watch_summary" => (None, load.watches),
        "connections" => (Some("cons"), vitals.summary.connections),
        "dump" => (Some("dump"), load.sessions + load.ephemerals),
        "watches" => (Some("wchc"), load.watches),
        "watches_by_path" => (Some("wchp"), load.watches),
        _ => return None,
    };
    match word {
        Some(word) if !site.settings.word_whitelist.allows(word) => {
            Some(format!("{word} is not in 4lw.commands.whitelist"))
        }
        Some("dump" | "wchc" | "wchp") if !site.settings.http.shows_znodes => {
            Some("znodes are not shown here unless admin.showZnodes=true".into())
        }
        _ => (listed > MAX_LISTED)
            .then(|| format!("there are {listed} to go through, and HTTP allows {MAX_LISTED}")),
    }
}

async fn answer(site: &Site, name: &str, reading: &Reading) -> Outcome<Value> {
    let (vitals, engine) = (&reading.vitals, &site.engine);
    let (status, allows) = (&vitals.status, |word| site.settings.word_whitelist.allows(word));
    let usage = reading.files.usage.unwrap_or_default();
    Ok(match name {
        "configuration" => configuration(engine.ask(|it, _| it.setup()).await?, allows("conf")),
        "connections" => connections(&engine.ask(|it, _| it.connections()).await?, true),
        "dirs" => json!({ "datadir_size": usage.data, "logdir_size": usage.log }),
        "dump" => {
            let sessions = engine.ask(|it, _| it.sessions()).await?;
            let owners = sessions.into_iter().filter(|session| !session.ephemerals.is_empty());
            let owned: Value = owners.map(|it| (it.id.0.to_string(), it.ephemerals)).collect();
            // ZooKeeper's followers leave the first empty too.
            json!({ "expiry_time_to_session_ids": {}, "session_id_to_ephemeral_paths": owned })
        }
        "environment" => {
            json!({ "zookeeper.version": VERSION, "zoolet.version": env!("CARGO_PKG_VERSION") })
        }
        "get_trace_mask" => json!({ "tracemask": 0 }),
        "hash" => {
            let log = engine.ask(|it, _| it.digests()).await?.into_iter();
            // Version 0 is none of ZooKeeper's, so that nobody compares these with its digests.
            let entries = log.map(|(zxid, digest)| {
                json!({ "zxid": zxid.0, "digest": digest.cast_signed(), "digest_version": 0 })
            });
            json!({ "digests": entries.collect::<Value>() })
        }
        "is_read_only" => json!({ "read_only": vitals.mode == Some(READ_ONLY) }),
        "last_snapshot" => match vitals.tally.last_snapshot {
            Some((zxid, at)) => json!({ "zxid": format!("{:x}", zxid.0), "timestamp": at / 1000 }),
            None => json!({ "zxid": "ffffffffffffffff", "timestamp": -1 }),
        },
        "leader" => json!({
            "is_leader": status.role == Role::Leader,
            "leader_id": status.leader.map(|id| id.0),
            "leader_ip": status.leader.and_then(|id| status.members.get(id)).map(|it| &it.peer.host),
        }),
        "monitor" => monitor(vitals),
        "observers" => {
            let synced = vitals.members.iter().filter(|view| {
                let is_synced = view.report.as_ref().is_some_and(|it| it.role == Role::Observer);
                is_synced && status.role == Role::Leader
            });
            let describe = |MemberView { member, .. }: &MemberView| json!({ "sid": member.id.0, "remote_socket_address": member.peer.to_string() });
            let observers: Vec<_> = synced.map(describe).collect();
            json!({ "synced_observers": observers.len(), "observers": observers })
        }
        "ruok" => json!({}),
        "server_stats" => server_stats(reading),
        "stats" => {
            let mut stats = server_stats(reading);
            if allows("stat") && vitals.summary.connections <= MAX_LISTED {
                let mut lists = connections(&engine.ask(|it, _| it.connections()).await?, false);
                for key in ["connections", "secure_connections"] {
                    stats[key] = lists[key].take();
                }
            }
            stats
        }
        "voting_view" => {
            let voters = status.members.members().iter().filter(|member| !member.observer);
            json!({ "current_config": voters.map(|it| (it.id.to_string(), voter(it))).collect::<Value>() })
        }
        "watch_summary" => {
            let counts = engine.ask(|it, _| it.watch_counts()).await?;
            json!({
                "num_connections": counts.clients,
                "num_paths": counts.paths,
                "num_total_watches": counts.watches,
            })
        }
        "watches" => {
            let watches = engine.ask(|it, _| it.watches()).await?.into_iter();
            json!({ "session_id_to_watched_paths": grouped(watches.map(|(id, path)| (id.0.to_string(), path))) })
        }
        "watches_by_path" => {
            let watches = engine.ask(|it, _| it.watches()).await?.into_iter();
            json!({ "path_to_session_ids": grouped(watches.map(|(id, path)| (path, id.0))) })
        }
        "zabstate" => zab_state(vitals),
        other => unreachable!("{other} is not among the commands"),
    })
}

fn grouped<T: Ord + Into<Value>>(pairs: impl Iterator<Item = (String, T)>) -> Value {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    pairs.for_each(|(key, item)| _ = groups.entry(key).or_default().insert(item));
    groups.into_iter().map(|(key, items)| (key, Value::from_iter(items))).collect()
}

fn configuration(setup: Setup, shows_directories: bool) -> Value {
    let (data, log) = setup.dirs.filter(|_| shows_directories).unzip();
    json!({
        "client_port": setup.client_port.map_or(-1, i32::from),
        "data_dir": data.as_ref().map(|path| path.to_string_lossy()),
        "data_log_dir": log.as_ref().map(|path| path.to_string_lossy()),
        "tick_time": setup.tick.as_millis() as u64,
        "max_client_cnxns": setup.max_connections_per_address,
        "min_session_timeout": setup.min_session_timeout.as_millis() as u64,
        "max_session_timeout": setup.max_session_timeout.as_millis() as u64,
        "server_id": setup.id.0,
        "client_port_listen_backlog": -1,
    })
}

/// All are in the first list, with TLS or without.
fn connections(all: &[ConnectionReport], in_full: bool) -> Value {
    let describe =
        |ConnectionReport { address, outstanding, traffic, session, .. }: &ConnectionReport| {
            let mut value = json!({
                "remote_socket_address": address.to_string(),
                "interest_ops": u8::from(session.is_some()),
                "outstanding_requests": outstanding,
                "packets_received": traffic.received,
                "packets_sent": traffic.sent,
            });
            if let Some(session) = session.as_ref().filter(|_| in_full) {
                value["session_id"] = session.id.0.into();
                value["last_operation"] = session.last_opcode.map_or("SESS", abbreviation).into();
                value["established"] = session.established.into();
                value["session_timeout"] = (session.timeout.as_millis() as u64).into();
                value["last_cxid"] = session.last_xid.into();
                value["last_zxid"] = session.last_zxid.0.into();
                value["last_response_time"] = session.last_reply.into();
                value["last_latency"] = traffic.latency.last.into();
                value["min_latency"] = traffic.latency.least.into();
                value["avg_latency"] = (traffic.latency.mean as u64).into();
                value["max_latency"] = traffic.latency.greatest.into();
            }
            value
        };
    json!({ "connections": all.iter().map(describe).collect::<Value>(), "secure_connections": [] })
}

fn monitor(Vitals { mode, summary, load, .. }: &Vitals) -> Value {
    let mut value: Value = report::counts(summary, load).into_iter().collect();
    (value["version"], value["server_state"]) = (VERSION.into(), (*mode).into());
    value["avg_latency"] = summary.traffic.latency.mean.into();
    if let Some(state) = mode.and_then(report::peer_state) {
        value["peer_state"] = state.into();
    }
    value
}

fn server_stats(Reading { vitals, files, .. }: &Reading) -> Value {
    let (summary, usage) = (&vitals.summary, files.usage.unwrap_or_default());
    let mut value = json!({
        "version": VERSION,
        "read_only": vitals.mode == Some(READ_ONLY),
        "node_count": summary.node_count,
        "server_stats": {
            "packets_sent": summary.traffic.sent,
            "packets_received": summary.traffic.received,
            "provider_null": false,
            "server_state": vitals.mode,
            "outstanding_requests": summary.outstanding,
            "min_latency": summary.traffic.latency.least,
            "avg_latency": summary.traffic.latency.mean,
            "max_latency": summary.traffic.latency.greatest,
            "data_dir_size": usage.data,
            "log_dir_size": usage.log,
            "last_processed_zxid": summary.zxid.0,
            "num_alive_client_connections": summary.connections,
            "uptime": vitals.load.uptime.as_millis() as u64,
        },
    });
    if let Some(sizes) = summary.leadership.as_ref().map(|it| it.proposal_size) {
        value["proposal_stats"] = json!({
            "last_buffer_size": sizes.last,
            "min_buffer_size": sizes.least,
            "max_buffer_size": sizes.greatest,
        });
    }
    value
}

fn election_address(member: &Member) -> Address {
    Address { port: member.election_port.unwrap_or(member.peer.port), ..member.peer.clone() }
}

fn client_address(member: &Member) -> String {
    member.client.as_ref().map(Address::to_string).unwrap_or_default()
}

fn voter(member: &Member) -> Value {
    json!({
        "server_addresses": [member.peer.to_string()],
        "election_addresses": [election_address(member).to_string()],
        "client_address": client_address(member),
        "learner_type": "participant",
    })
}

fn zab_state(Vitals { status, .. }: &Vitals) -> Value {
    let Some(own) = status.members.get(status.id).filter(|_| status.role.is_serving()) else {
        return json!({ "voting": false, "zabstate": "" });
    };
    let addresses = |it: &Address| {
        json!({
            "one": it.to_string(),
            "all_addresses": [it.to_string()],
            "all_host_strings": [it.host],
            "all_ports": [it.port],
        })
    };
    json!({
        "myid": status.id.0,
        "is_leader": status.role == Role::Leader,
        "quorum_address": addresses(&own.peer),
        "election_address": addresses(&election_address(own)),
        "client_address": client_address(own),
        "voting": status.votes,
        "last_zxid": status.zxid.to_string(),
        "zab_epoch": status.zxid.epoch().0,
        "zab_counter": status.zxid.counter(),
        "zabstate": "broadcast",
    })
}
