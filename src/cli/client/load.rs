//! `zoolet load`: creating the znodes that `zoolet export` printed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use zoolet::ErrorCode::{BadVersion, NoAuth, NodeExists, NotEmpty};
use zoolet::model::{ANY_VERSION, path};
use zoolet::{Acl, CreateMode, Error, Perms, Session};

use super::context::Context;
use super::failure::{Done, Failure, with_hint};
use super::walk::{each, unless};
use super::write::{open_input, unreadable};
use super::{acl, show};

/// A megabyte of data takes up to six as JSON; this leaves room for a far higher `jute.maxbuffer`.
const MAX_LINE_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
The whole input is checked first, and nothing is written if a line is wrong or a znode exists. The
writes are not one transaction. If the server refuses to create a znode, those created before it are
deleted again. After any other failure, run it again with --overwrite.

Missing parents are created. Ephemeral znodes are left out. Versions, times and sequence counters
start afresh, and containers and TTL znodes become persistent. `zoolet backup` keeps all these.

Examples:
  zoolet load app.jsonl
  zoolet load app.jsonl --to /staging/app --no-acl
  zoolet load - --overwrite < app.jsonl")]
pub struct Options {
    /// The file, or - for standard input
    file: PathBuf,
    /// Put the first line's znode at this path, and the others below it
    #[arg(long, value_name = "PATH")]
    to: Option<String>,
    /// Replace the data and ACL of a znode that exists, as far as its line gives them
    #[arg(long)]
    overwrite: bool,
    /// Leave a znode that exists as it is
    #[arg(long, conflicts_with = "overwrite")]
    keep: bool,
    /// Ignore the ACLs: anyone may do anything to the new znodes
    #[arg(long)]
    no_acl: bool,
}

struct Znode {
    data: Option<Vec<u8>>,
    acl: Option<Vec<Acl>>,
    is_ephemeral: bool,
}

/// In order of path, which puts parents first.
type Znodes = BTreeMap<String, Znode>;

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        let mut new = self.read(cx)?;
        let ephemeral = new.extract_if(.., |_, znode| znode.is_ephemeral).count();
        let zk = cx.session()?;
        let present = self.find_present(cx, &zk, &new)?;
        let old: Znodes = new.extract_if(.., |path, _| present.contains(path)).collect();
        let parents: BTreeSet<_> = new.keys().filter_map(|path| path::parent(path)).collect();
        for parent in parents.iter().filter(|&&p| !new.contains_key(p) && !present.contains(p)) {
            cx.wait(zk.ensure_path(parent))?;
        }
        create(cx, &zk, &new, &parents)?;
        if self.overwrite {
            let given = old.iter().filter_map(|(path, it)| Some((path, it.data.as_deref()?)));
            each(cx, given, |&(path, data)| zk.set(path, data), |_, stat| stat.map(drop))?;
            set_acls(cx, &zk, old.iter().filter_map(|(path, it)| Some((path, it.acl.as_ref()?))))?;
        }
        let (created, existing) = (new.len(), old.len());
        let (replaced, kept) = if self.overwrite { (existing, 0) } else { (0, existing) };
        let json = || json!({"created": created, "replaced": replaced, "kept": kept, "ephemeral": ephemeral});
        cx.emit(json, || {
            let rest =
                [(replaced, "replaced"), (kept, "kept"), (ephemeral, "ephemeral and left out")];
            let rest = rest.iter().filter(|(count, _)| *count > 0);
            let rest: String = rest.map(|(count, what)| format!("; {count} {what}")).collect();
            format!("Created {}{rest}.", show::count(created, "znode"))
        })
    }

    fn read(&self, cx: &Context) -> Done<Znodes> {
        let mut input = BufReader::new(open_input(cx, &self.file)?);
        let to = self.to.as_deref().map(|to| cx.path_to_change(to)).transpose()?;
        let (mut znodes, mut top, mut line) = (Znodes::new(), None, Vec::new());
        for number in 1_u64.. {
            line.clear();
            let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
            let wrong =
                |why: String| Failure::Other(format!("line {number}: {why}; nothing was loaded"));
            match read.map_err(|cause| unreadable(&self.file, &cause))? as u64 {
                0 => break,
                MAX_LINE_BYTES => return Err(wrong(format!("it is over {MAX_LINE_BYTES} bytes"))),
                _ if line.trim_ascii().is_empty() => continue,
                _ => {}
            }
            let (mut path, mut znode) = parse(&line).map_err(wrong)?;
            if let Some(to) = &to {
                path = moved(&path, top.get_or_insert_with(|| path.clone()), to).map_err(wrong)?;
            }
            znode.acl.take_if(|_| self.no_acl);
            if znodes.insert(path.clone(), znode).is_some() {
                return Err(wrong(format!("{path:?} is given twice")));
            }
        }
        // As when the export before it in a pipe has failed.
        if znodes.is_empty() {
            return Err(Failure::Other("the input is empty; nothing was loaded".into()));
        }
        Ok(znodes)
    }

    fn find_present(&self, cx: &Context, zk: &Session, znodes: &Znodes) -> Done<BTreeSet<String>> {
        let mut present = BTreeSet::new();
        each(
            cx,
            znodes.keys(),
            |path| zk.exists(path),
            |path, stat| {
                if unless(NoAuth, stat)? == Some(None) {
                    return Ok(());
                }
                // The root always exists.
                if !(self.overwrite || self.keep || path == "/") {
                    let message = format!(
                        "{path:?} exists, so nothing was loaded: add --overwrite or --keep"
                    );
                    return Err(Error::new(NodeExists, message).into());
                }
                present.insert(path.clone());
                Ok(())
            },
        )?;
        Ok(present)
    }
}

/// A parent's ACL may not let its children be created, so until they are it also lets in whoever
/// this command has proved to be.
fn create(cx: &Context, zk: &Session, znodes: &Znodes, parents: &BTreeSet<&str>) -> Done {
    let has_identity = cx.settings.borrow().has_identity();
    let is_open =
        |entry: &Acl| entry.scheme() == "world" && entry.perms().intersects(Perms::CREATE);
    let is_widened = |path: &str, acl: &[Acl]| {
        has_identity && parents.contains(path) && !acl.iter().any(is_open)
    };
    let ask = |&(path, znode): &(&String, &Znode)| {
        let mut acl = znode.acl.as_deref().unwrap_or(zk.default_acl()).to_vec();
        if is_widened(path, &acl) {
            acl.push(Acl::new(Perms::CREATE | Perms::DELETE | Perms::ADMIN, "auth", ""));
        }
        let data = znode.data.as_deref().unwrap_or_default();
        zk.create_with(path, data, CreateMode::Persistent, &acl)
    };
    let mut created = Vec::new();
    let outcome = match each(cx, znodes, ask, |it, made| made.map(|_| created.push(it))) {
        // A parent that has its own ACL back might let nobody add the rest, or delete what is there.
        Err(Failure::Refused(error)) if !error.code().is_outcome_unknown() => {
            created = take_back(cx, zk, created);
            Err(match created.len() {
                0 => with_hint(&error, "nothing was loaded"),
                left => with_hint(&error, &format!("{} stayed", show::count(left, "new znode"))),
            })
        }
        outcome => outcome,
    };
    let acls = created.into_iter().filter_map(|(path, it)| Some((path, it.acl.as_ref()?)));
    outcome.and(set_acls(cx, zk, acls.filter(|(path, acl)| is_widened(path, acl))))
}

/// Deletes those that nobody has written to or put children under, and gives the rest.
fn take_back<'a>(
    cx: &Context,
    zk: &Session,
    mut created: Vec<(&'a String, &'a Znode)>,
) -> Vec<(&'a String, &'a Znode)> {
    let (children_first, mut gone) = (created.iter().rev().map(|it| it.0), BTreeSet::new());
    let note = |path, deleted: Done| match deleted {
        Ok(()) => {
            gone.insert(path);
            Ok(())
        }
        Err(failure) if matches!(failure.code(), Some(NoAuth | NotEmpty | BadVersion)) => Ok(()),
        Err(failure) => Err(failure),
    };
    // The first failure is the one to report.
    let _ = each(cx, children_first, |path| zk.delete_if(path, 0), note);
    created.retain(|(path, _)| !gone.contains(path));
    created
}

fn set_acls<'a>(
    cx: &Context,
    zk: &Session,
    acls: impl IntoIterator<Item = (&'a String, &'a Vec<Acl>)>,
) -> Done {
    each(cx, acls, |(path, acl)| zk.set_acl(path, acl, ANY_VERSION), |_, stat| stat.map(drop))
}

fn parse(line: &[u8]) -> Result<(String, Znode), String> {
    let value: Value = serde_json::from_slice(line)
        .map_err(|error| format!("it is not JSON, at column {}", error.column()))?;
    let fields = value.as_object().ok_or("it is not an object")?;
    let known = ["path", "data", "data_base64", "acl", "stat"];
    if let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(format!("a znode has no field {key:?}"));
    }
    let path = value["path"].as_str().ok_or("it has no path")?;
    check_path(path)?;
    let data = match (&value["data"], &value["data_base64"]) {
        (Value::Null, Value::Null) => None,
        (Value::String(text), Value::Null) => Some(text.clone().into_bytes()),
        (Value::Null, Value::String(encoded)) => {
            Some(BASE64_STANDARD.decode(encoded).map_err(|_| "its data_base64 is not Base64")?)
        }
        _ => return Err("it needs one string, as data or as data_base64".into()),
    };
    let entry = |entry: &Value| acl::parse(entry.as_str().unwrap_or_default());
    let acl = match &value["acl"] {
        Value::Null => None,
        Value::Array(list) if !list.is_empty() => {
            Some(list.iter().map(entry).collect::<Result<_, _>>()?)
        }
        _ => return Err("its acl is not a list of entries".into()),
    };
    let is_ephemeral = !value["stat"]["ephemeral_owner"].is_null();
    Ok((path.into(), Znode { data, acl, is_ephemeral }))
}

fn check_path(path: &str) -> Result<(), String> {
    path::check(path).map_err(|why| format!("invalid path {path:?}: {why}"))
}

/// Where `path` goes when `top` goes `to`.
fn moved(path: &str, top: &str, to: &str) -> Result<String, String> {
    let below = path.strip_prefix(top.trim_end_matches('/')).filter(|rest| rest.starts_with('/'));
    let new = match below {
        _ if path == top => to.into(),
        Some(rest) => [to.trim_end_matches('/'), rest].concat(),
        None => return Err(format!("{path:?} is not below the first line's {top:?}")),
    };
    check_path(&new).map(|()| new)
}
