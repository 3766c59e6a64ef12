//! `zoolet status`: what each server says of itself, by the words `srvr` and `hash`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::net::lookup_host;
use tokio::time::timeout;
use zoolet::digest::Digest;
use zoolet::tree::CONFIG_PATH;
use zoolet::{Address, Error, ErrorCode, Member, ServerId, Zxid};

use super::context::Context;
use super::failure::{Done, Failure, note};
use super::{members, show};
use crate::audit::ask;

const NOT_PLAIN: &str = "no answer to srvr: is it a plain client port?";

#[derive(clap::Args)]
#[command(after_help = "\
It asks the servers that you name, and the members whose client addresses are in /zookeeper/config.
LAG is in transactions behind the leader; they are asked a moment apart, so under load some is normal.
CONNECTIONS includes this command's own.
DIGEST is what the word hash gives for the latest zxid that all of them tell of. Apache ZooKeeper
notes one every 128 transactions, and tells it only if hash is in its 4lw.commands.whitelist.

Exit status: 0 all serve, 1 some do not, 3 digests differ, 4 there is no leader.

Examples:
  zoolet status
  zoolet status --server a:2181,b:2181,c:2181 --json")]
pub struct Options {}

struct Row {
    id: Option<ServerId>,
    address: Option<Address>,
    resolved: Vec<SocketAddr>,
    figures: Result<Figures, String>,
    digests: BTreeMap<Zxid, i64>,
}

struct Figures {
    role: String,
    zxid: Zxid,
    znodes: u64,
    connections: u64,
}

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        let (hosts, patience) = {
            let settings = cx.settings.borrow();
            (settings.hosts_alone().to_owned(), settings.patience)
        };
        let given = hosts.split(',').map(|host| host.parse().or(format!("{host}:2181").parse()));
        let given = given.collect::<Result<Vec<Address>, _>>();
        let given = given.map_err(|why| Failure::Usage(format!("servers {hosts:?}: {why}")))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut rows = runtime.block_on(ask_all(given, patience));
        // Without a leader there can be no session, and so no list of members.
        if rows.iter().any(|row| row.figures.is_ok()) {
            let config = cx.at_real_root(|zk| cx.wait(zk.get(CONFIG_PATH)));
            match config.and_then(|(config, _)| members::parse(&config)) {
                Ok(members) => rows = runtime.block_on(with_members(rows, &members, patience)),
                Err(Failure::Refused(why)) => note(&format!("The members are not known: {why}")),
                Err(Failure::Other(why)) => note(&format!("The members are not known: {why}")),
                Err(other) => return Err(other),
            }
        }
        // A name look-up that hangs cannot be cancelled.
        runtime.shutdown_background();
        Report::of(&rows).print(cx)
    }
}

async fn resolve(address: &Address, patience: Duration) -> Vec<SocketAddr> {
    let found = timeout(patience, lookup_host((address.host.as_str(), address.port))).await;
    found.into_iter().flatten().flatten().collect()
}

async fn ask_all(servers: Vec<Address>, patience: Duration) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let tasks: Vec<_> = servers.into_iter().map(|it| tokio::spawn(ask_one(it, patience))).collect();
    for task in tasks {
        let row = task.await.expect("asking does not panic");
        if !rows.iter().any(|known| known.resolved.iter().any(|it| row.resolved.contains(it))) {
            rows.push(row);
        }
    }
    rows
}

async fn ask_one(address: Address, patience: Duration) -> Row {
    let word = async |word| match timeout(patience, ask::ask(address.clone(), word)).await {
        Ok(Ok((_, reply))) => Ok(reply),
        Ok(Err(error)) if error.kind() == ErrorKind::ConnectionReset => Err(NOT_PLAIN.into()),
        Ok(Err(error)) => Err(format!("unreachable: {error}")),
        Err(_) => Err(format!("no answer in {patience:?}")),
    };
    let (summary, log, resolved) =
        tokio::join!(word("srvr"), word("hash"), resolve(&address, patience));
    let figures = summary.and_then(|reply| parse_summary(&String::from_utf8_lossy(&reply)));
    let digests = log.and_then(|reply| ask::parse(&reply)).unwrap_or_default();
    Row { id: None, address: Some(address), resolved, figures, digests }
}

fn parse_summary(reply: &str) -> Result<Figures, String> {
    if reply.contains("not currently serving") {
        return Err("not serving".into());
    }
    let field = |name: &str| reply.lines().find_map(|line| line.strip_prefix(name));
    let figures = || {
        Some(Figures {
            role: field("Mode: ")?.chars().take(20).collect(),
            zxid: crate::journal::zxid(field("Zxid: ")?).ok()?,
            // ZooKeeper counts the root twice, and Zoolet's answer does the same.
            znodes: field("Node count: ")?.parse::<u64>().ok()?.saturating_sub(1),
            connections: field("Connections: ")?.parse().ok()?,
        })
    };
    figures().ok_or(NOT_PLAIN.into())
}

/// Finds each member among the servers that were named, or adds it, and asks them all at one time.
async fn with_members(named: Vec<Row>, members: &[Member], patience: Duration) -> Vec<Row> {
    let (answering, silent): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|row| row.figures.is_ok());
    let mut addresses: Vec<_> = answering.into_iter().filter_map(|row| row.address).collect();
    let is_silent = |it: &Address| silent.iter().any(|row| row.address.as_ref() == Some(it));
    addresses
        .extend(members.iter().filter_map(members::client_address).filter(|it| !is_silent(it)));
    let mut rows = ask_all(addresses, patience).await;
    rows.extend(silent);
    for member in members {
        let client = members::client_address(member);
        let places = resolve(client.as_ref().unwrap_or(&member.peer), patience).await;
        // With no client address, it is known by its host, if that has only one server.
        let is_there = |at: &SocketAddr| match client {
            Some(_) => places.contains(at),
            None => places.iter().any(|place| place.ip() == at.ip()),
        };
        let is_it = |row: &&mut Row| {
            client.is_some() && row.address == client || row.resolved.iter().any(is_there)
        };
        let shares_host = members.iter().filter(|it| it.peer.host == member.peer.host).count() > 1;
        match rows.iter_mut().find(is_it) {
            Some(row) if client.is_some() || !shares_host => row.id = Some(member.id),
            _ => {}
        }
    }
    let unnamed = members.iter().filter(|it| rows.iter().all(|row| row.id != Some(it.id)));
    let unnamed: Vec<_> = unnamed.map(|member| member.id).collect();
    if unnamed.len() > rows.iter().filter(|row| row.id.is_none()).count() {
        let why = "its client address is not known: name all servers in --server";
        rows.extend(unnamed.into_iter().map(|id| Row {
            id: Some(id),
            address: None,
            resolved: Vec::new(),
            figures: Err(why.into()),
            digests: BTreeMap::new(),
        }));
    }
    rows.sort_by_key(|row| (row.id.is_none(), row.id));
    rows
}

struct Report<'a> {
    rows: &'a [Row],
    leader_zxid: Option<Zxid>,
    compared_at: Option<Zxid>,
}

impl<'a> Report<'a> {
    fn of(rows: &'a [Row]) -> Self {
        let serving = rows.iter().filter_map(|row| row.figures.as_ref().ok());
        let leaders = serving.filter(|it| matches!(&*it.role, "leader" | "standalone"));
        let logs: Vec<_> =
            rows.iter().map(|row| &row.digests).filter(|log| !log.is_empty()).collect();
        let is_common = |zxid: &Zxid| logs.iter().all(|log| log.contains_key(zxid));
        let compared_at = logs.first().and_then(|log| log.keys().copied().rfind(is_common));
        Self { rows, leader_zxid: leaders.map(|it| it.zxid).max(), compared_at }
    }

    /// Transactions cannot be counted across epochs.
    fn lag(&self, figures: &Figures) -> Option<u64> {
        let leader = self.leader_zxid.filter(|leader| leader.epoch() == figures.zxid.epoch())?;
        Some(leader.0.saturating_sub(figures.zxid.0))
    }

    fn digest(&self, row: &Row) -> Option<String> {
        Some(Digest(row.digests.get(&self.compared_at?)?.cast_unsigned()).to_string())
    }

    fn json(&self, row: &Row) -> Value {
        let figures = row.figures.as_ref().ok();
        json!({
            "id": row.id.map(|id| id.0),
            "address": row.address.as_ref().map(Address::to_string),
            "role": figures.map(|it| &it.role),
            "zxid": figures.map(|it| it.zxid.to_string()),
            "lag": figures.and_then(|it| self.lag(it)),
            "znodes": figures.map(|it| it.znodes),
            "connections": figures.map(|it| it.connections),
            "digest": self.digest(row),
            "digest_zxid": self.digest(row).and(self.compared_at).map(|zxid| zxid.to_string()),
            "problem": row.figures.as_ref().err(),
        })
    }

    fn cells(&self, row: &Row) -> Vec<String> {
        let keys: &[_] = match row.figures {
            Ok(_) => &["id", "address", "role", "zxid", "lag", "znodes", "connections", "digest"],
            Err(_) => &["id", "address", "problem"],
        };
        let json = self.json(row);
        let cell = |key: &&str| match &json[*key] {
            Value::Null => "-".into(),
            Value::String(text) => show::line(text),
            number => number.to_string(),
        };
        keys.iter().map(cell).collect()
    }

    fn print(&self, cx: &Context) -> Done {
        let digests: Vec<_> = self.rows.iter().filter_map(|row| self.digest(row)).collect();
        let differ = digests.iter().collect::<BTreeSet<_>>().len() > 1;
        if cx.is_json.get() {
            self.rows.iter().try_for_each(|row| cx.json(&self.json(row)))?;
        } else {
            let heads = ["ID", "ADDRESS", "ROLE", "ZXID", "LAG", "ZNODES", "CONNECTIONS", "DIGEST"];
            let mut table = vec![heads.map(String::from).to_vec()];
            table.extend(self.rows.iter().map(|row| self.cells(row)));
            cx.table(&table)?;
            if let Some(zxid) = self.compared_at.filter(|_| digests.len() > 1 && !differ) {
                cx.line(&format!("The {} digests agree at zxid {zxid}.", digests.len()))?;
            }
        }
        // A server that follows has a leader, even if that was not asked.
        let is_led = |it: &Figures| it.role != "read-only";
        let serving = self.rows.iter().filter(|row| row.figures.as_ref().is_ok_and(is_led)).count();
        let asked = self.rows.iter().filter(|row| row.address.is_some()).count();
        match self.compared_at {
            Some(zxid) if differ => {
                Err(Failure::Diverged(format!("the digests differ at zxid {zxid}")))
            }
            _ if serving == 0 => {
                Err(Error::new(ErrorCode::NoLeader, "no server says that it has a leader").into())
            }
            _ if serving < asked => {
                Err(Failure::Other(format!("only {serving} of {asked} servers serve")))
            }
            _ => Ok(()),
        }
    }
}
