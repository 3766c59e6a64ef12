//! `zoolet create`, `set` and `rm`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use zoolet::ErrorCode::{NoNode, NotEmpty, SessionExpired};
use zoolet::model::{ANY_VERSION, path};
use zoolet::{Acl, CreateMode, Error, Session, SessionState};

use super::context::{Context, GLANCE};
use super::failure::{Done, Failure, note, with_hint};
use super::walk::unless;
use super::{acl, show};

/// No session takes more, whatever its server allows.
const MAX_DATA_BYTES: u64 = 256 << 20;

/// Opens a file, or standard input for `-`.
pub fn open_input(cx: &Context, file: &Path) -> Done<Box<dyn Read>> {
    match file.to_str() {
        Some("-") if cx.in_shell() => {
            Err(Failure::Usage("the shell reads commands from standard input: name a file".into()))
        }
        Some("-") => Ok(Box::new(io::stdin())),
        _ => Ok(Box::new(File::open(file).map_err(|cause| unreadable(file, &cause))?)),
    }
}

pub fn unreadable(file: &Path, cause: &io::Error) -> Failure {
    Failure::Other(format!("cannot read {file:?}: {cause}"))
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Data {
    /// The data, or - to read it from standard input
    #[arg(allow_negative_numbers = true)]
    data: Option<OsString>,
    /// Read the data from a file
    #[arg(short, long)]
    file: Option<PathBuf>,
}

impl Data {
    fn read(&self, cx: &Context) -> Done<Option<Vec<u8>>> {
        let file = match (&self.data, &self.file) {
            (Some(data), _) if data != "-" => return Ok(Some(data.as_bytes().to_vec())),
            (Some(dash), _) => Path::new(dash),
            (None, Some(file)) => file,
            (None, None) => return Ok(None),
        };
        let (mut input, mut data) = (open_input(cx, file)?.take(MAX_DATA_BYTES + 1), Vec::new());
        input.read_to_end(&mut data).map_err(|cause| unreadable(file, &cause))?;
        if input.limit() == 0 {
            return Err(Failure::Usage(format!("the data is over {MAX_DATA_BYTES} bytes")));
        }
        Ok(Some(data))
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
It prints the new znode's path. Without --acl, anyone may do anything to the znode.

Examples:
  zoolet create -p /app/config v1
  zoolet create /app/job- --sequential --file job.json
  zoolet create /app/secret - --acl auth::cdrwa --auth digest:ann:pw < key.bin
  zoolet create /app/maintenance --ephemeral")]
pub struct Create {
    /// The new znode
    path: String,
    #[command(flatten)]
    data: Data,
    /// Create missing parents too: empty, and with the same ACL
    #[arg(short, long)]
    parents: bool,
    /// Append a number to its name, which rises with each child of its parent
    #[arg(long)]
    sequential: bool,
    /// It lasts until Ctrl-C ends this command, or until the shell is left
    #[arg(short, long, conflicts_with_all = ["container", "ttl"])]
    ephemeral: bool,
    /// It is deleted once its last child is
    #[arg(long, conflicts_with_all = ["sequential", "ttl"])]
    container: bool,
    /// It is deleted once it has no children and has not been set for this long, such as 90s or 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    ttl: Option<Duration>,
    /// An entry of its ACL, as for `zoolet acl`. Repeat it for more
    #[arg(long, value_name = "SCHEME:ID:PERMS", value_parser = acl::parse)]
    acl: Vec<Acl>,
}

impl Create {
    pub fn run(&self, cx: &Context) -> Done {
        let mut path = cx.path(&self.path);
        // The number may be the whole name.
        if self.sequential && self.path.ends_with('/') && path != "/" {
            path.push('/');
        }
        let (data, zk) = (self.data.read(cx)?.unwrap_or_default(), cx.session()?);
        let acl = if self.acl.is_empty() { zk.default_acl() } else { &self.acl };
        let holds = self.ephemeral && !cx.in_shell();
        if holds {
            cx.interrupt.catch()?;
        }
        let created = cx.wait(match self.parents {
            true => zk.create_all(&path, data, self.mode(), acl),
            false => zk.create_with(&path, data, self.mode(), acl),
        });
        let (path, stat) = created.map_err(|failure| match failure {
            Failure::Refused(e) if e.code() == NoNode => with_hint(&e, "-p creates parents too"),
            other => other,
        })?;
        cx.emit(|| show::path_and_stat(&path, &stat), || path.clone())?;
        if holds { hold(cx, &zk) } else { Ok(()) }
    }

    fn mode(&self) -> CreateMode {
        match (self.ttl, self.sequential) {
            (Some(ttl), false) => CreateMode::Ttl(ttl),
            (Some(ttl), true) => CreateMode::TtlSequential(ttl),
            _ if self.container => CreateMode::Container,
            (_, false) if self.ephemeral => CreateMode::Ephemeral,
            (_, true) if self.ephemeral => CreateMode::EphemeralSequential,
            (_, false) => CreateMode::Persistent,
            (_, true) => CreateMode::PersistentSequential,
        }
    }
}

fn hold(cx: &Context, zk: &Session) -> Done {
    cx.flush()?;
    note("It lasts until Ctrl-C.");
    while !cx.interrupt.is_raised() {
        if zk.state() == SessionState::Expired {
            return Err(Error::new(SessionExpired, "the session expired: the znode is gone").into());
        }
        std::thread::sleep(GLANCE);
    }
    Ok(())
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  zoolet set /app/config v2
  zoolet set /app/config v3 --if-version 1
  zoolet set /app/config - < config.bin")]
pub struct Set {
    /// The znode, which must exist
    path: String,
    #[command(flatten)]
    data: Data,
    /// Only if this is its version; if not, the exit status is 6
    #[arg(long, value_name = "N")]
    if_version: Option<i32>,
}

impl Set {
    pub fn run(&self, cx: &Context) -> Done {
        let no_data = || Failure::Usage("give the data, or --file, or - for standard input".into());
        let path = cx.path_to_change(&self.path)?;
        let data = self.data.read(cx)?.ok_or_else(no_data)?;
        let version = self.if_version.unwrap_or(ANY_VERSION);
        let stat = cx.wait(cx.session()?.set_if(&path, data, version))?;
        cx.emit_json_only(show::path_and_stat(&path, &stat))
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
It stops at the first failure. With -r it is not one transaction, so part may be gone by then.

Examples:
  zoolet rm /app/config
  zoolet rm /app/config --if-version 3
  zoolet rm -rf /app /scratch")]
pub struct Rm {
    /// The znodes
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Delete all that is below them too
    #[arg(short, short_alias = 'R', long)]
    recursive: bool,
    /// Take a znode that does not exist as deleted
    #[arg(short, long)]
    force: bool,
    /// Only if this is its version; if not, the exit status is 6
    #[arg(long, value_name = "N", conflicts_with = "recursive")]
    if_version: Option<i32>,
}

impl Rm {
    pub fn run(&self, cx: &Context) -> Done {
        let paths = self.paths.iter().map(|given| cx.path_to_change(given));
        let paths = paths.collect::<Done<Vec<_>>>()?;
        for path in &paths {
            path::check(path)
                .map_err(|why| Failure::Usage(format!("invalid path {path:?}: {why}")))?;
        }
        let zk = cx.session()?;
        for path in paths {
            let deleted = if self.recursive {
                cx.wait(zk.delete_all(&path))?
            } else {
                let call = zk.delete_if(&path, self.if_version.unwrap_or(ANY_VERSION));
                match unless(NoNode, cx.wait(call)) {
                    Err(Failure::Refused(error)) if error.code() == NotEmpty => {
                        return Err(with_hint(&error, "-r deletes them too"));
                    }
                    outcome => outcome?.iter().count(),
                }
            };
            if deleted == 0 && !self.force {
                return Err(Error::new(NoNode, format!("{NoNode}: {path:?}")).into());
            }
            cx.emit_json_only(json!({"path": path, "deleted": deleted}))?;
        }
        Ok(())
    }
}
