//! `zoolet verify`: the offline check of replicas' directories.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};
use zoolet::journal::ReadOnlyDisk;
use zoolet::replica::verify::{Drift, Examined, Report, verify};
use zoolet::tree::{Difference, How, Item};
use zoolet::{Error, ErrorCode};

use crate::report::{self, EXIT_CODES, Names};

/// The text lists this many differences in each place. JSON has them all.
const LISTED: usize = 20;

#[derive(clap::Args)]
#[command(after_help = format!("\
Nothing is created or changed. Give copies, or the directories of stopped servers.

Examples:
  zoolet verify backup/1 backup/2 backup/3
  zoolet verify data1 data2 --log-dir log1 --log-dir log2
  zoolet verify --json backup/1      One alone: checksums, snapshots and its leader's predictions

{EXIT_CODES}"))]
pub struct Options {
    /// Each replica's dataDir
    #[arg(required = true, value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// A separate dataLogDir: once for each DIR, in the same order
    #[arg(long = "log-dir", value_name = "DIR")]
    log_directories: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Options { directories, log_directories, json }: &Options) -> ExitCode {
    let logs = if log_directories.is_empty() { directories } else { log_directories };
    if logs.len() != directories.len() {
        report::misuse("give --log-dir once for each DIR, or not at all");
    }
    let mut seen = BTreeSet::new();
    if !directories.iter().flat_map(|path| path.canonicalize()).all(|path| seen.insert(path)) {
        report::misuse("the same directory is given twice");
    }
    let disks = directories.iter().zip(logs).map(|(data, log)| {
        let disk = ReadOnlyDisk { data: data.clone(), log: log.clone() };
        let in_use = "a server has it open; stop the server, or verify a copy";
        if disk.is_in_use() {
            Err(Error::new(ErrorCode::DirectoryLocked, in_use))
        } else {
            Ok(disk)
        }
    });
    let found = match verify(disks.collect()) {
        Ok(found) => found,
        Err(error) => return report::give_up(error),
    };
    let names = Names(directories.iter().map(|path| path.display().to_string()).collect());
    report::print(&match json {
        true => report::safe_json(&as_json(&found, &names)),
        false => as_lines(&found, &names).join("\n"),
    });
    report::exit_code(found.verdict())
}

fn as_lines(found: &Report, names: &Names) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, replica) in found.replicas.iter().enumerate() {
        let name = names.list(&[number]);
        if let (Some(server), Some(committed)) = (replica.server, replica.committed) {
            lines.push(format!("{name}: server {server}, committed through zxid {committed}"));
        }
        lines.extend(replica.problems.iter().map(|why| format!("{name}: not checked: {why}")));
        lines.extend(replica.finding.map(|finding| format!("{name}: {finding}")));
        if let Some(Drift { after, snapshot, suspect, differences }) = &replica.drift {
            lines.push(format!(
                "{name}: its snapshot of zxid {snapshot} is not what its journal leads to from {after}"
            ));
            lines.extend(listed(differences));
            lines.extend(suspect.map(|zxid| format!("  the first write to these is zxid {zxid}")));
        }
    }
    if let Some((zxid, camps)) = &found.fork {
        lines.push(format!("the first transaction that differs is {zxid}: {}", names.sides(camps)));
    }
    lines.extend(found.obstacle.map(|why| format!("not compared: {why}")));
    match (found.compared_at, &found.split) {
        (Some(zxid), Some(split)) => {
            let reference = names.list(&split.camps.0[0]);
            for (camp, differences) in split.camps.0[1..].iter().zip(&split.differences) {
                lines.push(format!("at zxid {zxid}, {} against {reference}:", names.list(camp)));
                lines.extend(listed(differences));
            }
        }
        (Some(zxid), None) => lines.push(format!("those compared have one state at zxid {zxid}")),
        (None, _) => {}
    }
    if found.fork.is_some() || found.split.is_some() {
        lines.push(names.blame(&found.odd));
    }
    lines.push(report::name(found.verdict()).into());
    lines
}

fn listed(differences: &[Difference]) -> impl Iterator<Item = String> {
    let unlisted = differences.len().checked_sub(LISTED).filter(|&count| count > 0);
    let first = differences.iter().take(LISTED).map(|difference| format!("  {difference}"));
    first.chain(unlisted.map(|count| format!("  and {count} more, which --json lists")))
}

fn as_json(found: &Report, names: &Names) -> Value {
    let replicas = found.replicas.iter().zip(&names.0).map(|(one, name)| replica_json(one, name));
    let states = found.split.iter().flat_map(|split| {
        split.camps.0[1..].iter().zip(&split.differences).map(|(camp, differences)| {
            json!({
                "replicas": names.of(camp),
                "against": names.of(&split.camps.0[0]),
                "differences": differences_json(differences),
            })
        })
    });
    json!({
        "verdict": report::name(found.verdict()),
        "zxid": text(found.compared_at),
        "not_compared": found.obstacle,
        "odd": names.of(&found.odd),
        "first_difference": found.fork.as_ref().map(|(zxid, camps)| {
            json!({"zxid": zxid.to_string(), "sides": names.of_camps(camps)})
        }),
        "states": states.collect::<Value>(),
        "replicas": replicas.collect::<Value>(),
    })
}

fn replica_json(replica: &Examined, name: &str) -> Value {
    json!({
        "directory": name,
        "server": replica.server.map(|server| server.0),
        "committed": text(replica.committed),
        "digest": text(replica.digest),
        "problems": replica.problems.iter().map(Error::to_string).collect::<Value>(),
        "mismatch": replica.finding.map(|finding| {
            json!({"zxid": finding.zxid.to_string(), "description": finding.to_string()})
        }),
        "wrong_snapshot": replica.drift.as_ref().map(|drift| json!({
            "after": drift.after.to_string(),
            "zxid": drift.snapshot.to_string(),
            "first_write": text(drift.suspect),
            "differences": differences_json(&drift.differences),
        })),
    })
}

fn differences_json(differences: &[Difference]) -> Value {
    let one = |Difference { item, how }: &Difference| {
        let mut value = match how {
            How::Extra => json!({"how": "extra"}),
            How::Missing => json!({"how": "missing"}),
            How::Fields(fields) => json!({"how": "differs", "fields": fields}),
        };
        match item {
            Item::Znode(path) => value["znode"] = path.as_str().into(),
            Item::Session(id) => value["session"] = id.to_string().into(),
            Item::Membership => value["membership"] = true.into(),
        }
        value
    };
    differences.iter().map(one).collect()
}

/// Zxids and digests do not fit the numbers of most JSON readers.
fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}
