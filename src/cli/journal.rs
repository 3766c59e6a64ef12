//! `zoolet journal`: listing a server's transactions.

use std::borrow::Cow;
use std::io::{self, BufWriter, ErrorKind, Write as _};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use zoolet::digest::Digest;
use zoolet::journal::{Inspection, ReadOnlyDisk, RecordInfo};
use zoolet::model::{Body, Transaction, Write};
use zoolet::{Acl, SessionId, Zxid};

use crate::Outcome;
use crate::report::{self, safe_json};

#[derive(clap::Args)]
#[command(after_help = "\
Nothing is created or changed. An entry is uncommitted if this server's files do not show it to be
committed. Session passwords and the hashes in digest ACLs are never shown; znodes' data is.

Examples:
  zoolet journal data
  zoolet journal data --decode --from 0x100000020 --to 0x100000030
  zoolet journal data --log-dir log --decode --json")]
pub struct Options {
    /// The server's dataDir
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Its dataLogDir, if that is separate
    #[arg(long, value_name = "DIR")]
    log_dir: Option<PathBuf>,
    /// Say what each transaction does
    #[arg(long)]
    decode: bool,
    /// The first zxid to list: hexadecimal after 0x, otherwise decimal
    #[arg(long, value_name = "ZXID", value_parser = zxid)]
    from: Option<Zxid>,
    /// The last zxid to list
    #[arg(long, value_name = "ZXID", value_parser = zxid)]
    to: Option<Zxid>,
    /// Print one line of JSON for each entry
    #[arg(long)]
    json: bool,
}

pub fn zxid(text: &str) -> Result<Zxid, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).map(Zxid)
}

pub fn run(options: &Options) -> Outcome {
    let is_closed_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match list(options) {
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => Ok(()),
        outcome => outcome,
    }
}

fn list(options: &Options) -> Outcome {
    let (from, to) = (options.from.unwrap_or_default(), options.to.unwrap_or(Zxid(u64::MAX)));
    if from > to {
        report::misuse("--from is past --to");
    }
    let log = options.log_dir.as_ref().unwrap_or(&options.directory).clone();
    let disk = ReadOnlyDisk { data: options.directory.clone(), log };
    if disk.is_in_use() {
        eprintln!("warning: a server has the directory open, so it may change while it is read");
    }
    let journal = Inspection::open(disk)?;
    let (mut records, mut out) = (journal.records(), BufWriter::new(io::stdout().lock()));
    while let Some(record) = records.advance()?.filter(|record| record.zxid <= to) {
        let RecordInfo { zxid, length, file, offset } = record;
        if zxid < from {
            continue;
        }
        let is_committed = zxid <= journal.committed();
        let decoded = options.decode.then(|| match Transaction::decode(records.payload()) {
            Ok(transaction) => describe(&transaction),
            Err(why) => json!({"type": "undecodable", "why": why.to_string()}),
        });
        if options.json {
            let mut entry = json!({
                "zxid": zxid.to_string(),
                "size": length,
                "committed": is_committed,
                "file": file.to_string(),
                "offset": offset,
            });
            decoded.into_iter().for_each(|decoded| entry["transaction"] = decoded);
            writeln!(out, "{}", safe_json(&entry))?;
        } else {
            let state = if is_committed { "committed" } else { "uncommitted" };
            let detail = decoded.as_ref().map(as_words).unwrap_or_default();
            writeln!(out, "{zxid} {length:>7} bytes  {state}{detail}")?;
        }
    }
    Ok(out.flush()?)
}

fn as_words(decoded: &Value) -> String {
    let mut fields: Vec<_> = decoded.as_object().into_iter().flatten().collect();
    fields.sort_by_key(|(key, _)| (*key != "type", *key != "path"));
    let word = |(key, value): (&String, &Value)| match value.as_str() {
        Some(kind) if key == "type" => format!("  {kind}"),
        _ => format!(" {key}={}", safe_json(value)),
    };
    fields.into_iter().map(word).collect()
}

fn describe(Transaction { body, author, time, digest }: &Transaction<'_>) -> Value {
    let mut value = match body {
        Body::Write(write) => describe_write(write),
        Body::Multi(writes) => {
            json!({"type": "multi", "writes": writes.iter().map(describe_write).collect::<Value>()})
        }
        Body::Failed(code) => json!({"type": "failed", "error": code.to_string()}),
        Body::MultiFailed { parts, failed, code } => {
            json!({"type": "multiFailed", "parts": parts, "failed": failed, "error": code.to_string()})
        }
        Body::OpenSession { timeout, .. } => {
            json!({"type": "openSession", "timeout_ms": timeout.as_millis() as u64})
        }
        Body::Attach { session, timeout, .. } => {
            let (session, timeout) = (session.to_string(), timeout.as_millis() as u64);
            json!({"type": "attach", "session": session, "timeout_ms": timeout})
        }
        Body::EndSession(session) => json!({"type": "endSession", "session": session.to_string()}),
        Body::Members { members, .. } => {
            let each = members.members().iter().map(|member| {
                json!({"id": member.id.0, "peer": member.peer.to_string(), "observer": member.observer})
            });
            json!({"type": "members", "members": each.collect::<Value>()})
        }
        Body::Digests(settings) => {
            json!({"type": "digests", "mode": settings.mode.to_string(), "hash": settings.hash.to_string()})
        }
        Body::Challenge { disputed } => {
            json!({"type": "challenge", "disputed": disputed.to_string()})
        }
        Body::Verdict { void_from } => {
            json!({"type": "verdict", "void_from": void_from.to_string()})
        }
        Body::Nothing => json!({"type": "nothing"}),
    };
    value["time"] = (*time).into();
    if *author != SessionId(0) {
        value["author"] = author.to_string().into();
    }
    if *digest != 0 {
        value["predicted"] = Digest(*digest).to_string().into();
    }
    value
}

fn describe_write(write: &Write<'_>) -> Value {
    let mut value = match write {
        Write::Create { data, acl, mode, .. } => {
            let mode = format!("{mode:?}");
            with_data(json!({"type": "create", "acl": describe_acl(acl), "mode": mode}), data)
        }
        Write::Delete { .. } => json!({"type": "delete"}),
        Write::SetData { data, .. } => with_data(json!({"type": "setData"}), data),
        Write::SetAcl { acl, .. } => json!({"type": "setACL", "acl": describe_acl(acl)}),
        Write::Check { .. } => json!({"type": "check"}),
    };
    value["path"] = write.path().into();
    value
}

fn with_data(mut value: Value, data: &Option<Cow<'_, [u8]>>) -> Value {
    match data.as_deref().map(|bytes| str::from_utf8(bytes).map_err(|_| bytes)).transpose() {
        Ok(text) => value["data"] = text.into(),
        Err(bytes) => value["data_base64"] = BASE64_STANDARD.encode(bytes).into(),
    }
    value
}

fn describe_acl(list: &[Acl]) -> Value {
    let describe = |entry: &Acl| {
        // Masked as ZooKeeper does for a reader without ADMIN.
        let id = match entry.scheme() {
            "digest" => format!("{}:x", entry.id().split(':').next().unwrap_or_default()),
            _ => entry.id().into(),
        };
        json!({"scheme": entry.scheme(), "id": id, "perms": entry.perms().0})
    };
    list.iter().map(describe).collect()
}
