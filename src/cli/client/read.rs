//! `zoolet ls`, `tree`, `get` and `stat`.

use serde_json::json;
use zoolet::ErrorCode::{NoAuth, NoNode};
use zoolet::{Error, Stat};

use super::context::{Context, child_of};
use super::failure::Done;
use super::show;
use super::walk::{Place, each, unless, walk};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  zoolet ls /
  zoolet ls -l /app
  zoolet ls -R /app | grep lock
  zoolet ls /app --server a:2181,b:2181 --json")]
pub struct Ls {
    /// By default the root, or in the shell the present znode
    path: Option<String>,
    /// Also show each one's bytes of data, children, version, time of change and owner
    #[arg(short, long)]
    long: bool,
    /// List the whole paths of all znodes below it
    #[arg(short = 'R', short_alias = 'r', long)]
    recursive: bool,
}

fn given_or_present(cx: &Context, path: Option<&str>) -> String {
    cx.path(path.unwrap_or(if cx.in_shell() { "." } else { "/" }))
}

impl Ls {
    pub fn run(&self, cx: &Context) -> Done {
        let (root, zk) = (given_or_present(cx, self.path.as_deref()), cx.session()?);
        if self.recursive {
            return list_subtree(cx, &root, usize::MAX, |place, stat| match place.depth {
                0 => Ok(()),
                _ => self.show(cx, &place.path, &place.path, stat),
            });
        }
        let mut names = cx.wait(zk.children(&root))?;
        names.sort_unstable();
        if !self.long {
            return names.iter().try_for_each(|n| self.show(cx, &child_of(&root, n), n, None));
        }
        let ask = |name: &String| zk.exists(&child_of(&root, name));
        each(cx, names, ask, |name, stat| match unless(NoAuth, stat)? {
            Some(None) => Ok(()),
            stat => self.show(cx, &child_of(&root, &name), &name, stat.flatten().as_ref()),
        })
    }

    fn show(&self, cx: &Context, path: &str, name: &str, stat: Option<&Stat>) -> Done {
        if !self.long {
            return cx.emit(|| json!({"path": path}), || name.into());
        }
        let text = || match stat {
            Some(stat @ Stat { data_length, num_children, version, .. }) => {
                let owner = show::owner(stat).map(|owner| format!("  (ephemeral, of {owner})"));
                let (time, owner) = (show::time(stat.mtime), owner.unwrap_or_default());
                format!("{data_length:>7} {num_children:>6} {version:>6}  {time}  {name}{owner}")
            }
            None => format!("{0:>7} {0:>6} {0:>6}  {0:<24}  {name}  (not readable)", "?"),
        };
        cx.emit(|| json!({"path": path, "stat": stat.map(show::stat_json)}), text)
    }
}

/// A znode below the root that may not be read has no Stat, and nothing is known below it.
fn list_subtree(
    cx: &Context,
    root: &str,
    depth: usize,
    mut show: impl FnMut(&Place, Option<&Stat>) -> Done,
) -> Done {
    let zk = cx.session()?;
    walk(
        root,
        |path| zk.children_and_stat(path),
        |place, call| {
            let found = cx.wait(call);
            let found = if place.depth == 0 { Some(found?) } else { unless(NoAuth, found)? };
            show(place, found.as_ref().map(|(_, stat)| stat))?;
            Ok(found.filter(|_| place.depth < depth).unwrap_or_default().0)
        },
    )
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  zoolet tree
  zoolet tree /app --depth 2")]
pub struct Tree {
    /// By default the root, or in the shell the present znode
    path: Option<String>,
    /// Go no more than this many levels down
    #[arg(short, long, value_name = "LEVELS")]
    depth: Option<usize>,
}

impl Tree {
    pub fn run(&self, cx: &Context) -> Done {
        let root = given_or_present(cx, self.path.as_deref());
        // What each ancestor adds to the start of a line.
        let mut margins = Vec::new();
        list_subtree(cx, &root, self.depth.unwrap_or(usize::MAX), |place, stat| {
            let mut line = place.path.clone();
            if place.depth > 0 {
                let (branch, margin) = if place.is_last_sibling {
                    ("└── ", "    ")
                } else {
                    ("├── ", "│   ")
                };
                margins.truncate(place.depth - 1);
                line =
                    margins.concat() + branch + place.path.rsplit('/').next().unwrap_or_default();
                margins.push(margin);
            }
            let remark = match stat {
                None => " (not readable)".into(),
                Some(stat) if show::owner(stat).is_some() => " (ephemeral)".into(),
                Some(stat) if stat.num_children > 0 && Some(place.depth) == self.depth => {
                    format!(" ({} below)", stat.num_children)
                }
                Some(_) => String::new(),
            };
            let json = || json!({"path": place.path, "stat": stat.map(show::stat_json)});
            cx.emit(json, || line + &remark)
        })
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
A pipe or a file gets the exact bytes, with nothing added. A terminal gets control characters, and
bytes that are not UTF-8, as escapes such as \\x1b. In JSON, data that is not UTF-8 is data_base64.

Examples:
  zoolet get /app/config
  zoolet get /app/config > config.bin
  zoolet get /app/config --json")]
pub struct Get {
    /// The znode
    path: String,
}

impl Get {
    pub fn run(&self, cx: &Context) -> Done {
        let path = cx.path(&self.path);
        let (data, stat) = cx.wait(cx.session()?.get(&path))?;
        if cx.is_json.get() {
            return cx.json(&show::znode_json(&path, &data, &stat));
        }
        // In the shell, the next command's output follows.
        if !cx.is_terminal && !cx.in_shell() {
            return cx.raw(&data);
        }
        let text = show::lines(&data);
        cx.raw([text.strip_suffix('\n').unwrap_or(&text), "\n"].concat().as_bytes())
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 5 if there is no such znode.

Examples:
  zoolet stat /app/config
  zoolet stat /app/config --json")]
pub struct StatOptions {
    /// The znode
    path: String,
}

impl StatOptions {
    pub fn run(&self, cx: &Context) -> Done {
        let path = cx.path(&self.path);
        let stat = cx.wait(cx.session()?.exists(&path))?;
        let stat = stat.ok_or_else(|| Error::new(NoNode, format!("{NoNode}: {path:?}")))?;
        if cx.is_json.get() {
            return cx.json(&show::path_and_stat(&path, &stat));
        }
        let fields = [
            ("czxid", stat.czxid.to_string()),
            ("ctime", show::time(stat.ctime)),
            ("mzxid", stat.mzxid.to_string()),
            ("mtime", show::time(stat.mtime)),
            ("pzxid", stat.pzxid.to_string()),
            ("version", stat.version.to_string()),
            ("cversion", stat.cversion.to_string()),
            ("aversion", stat.aversion.to_string()),
            ("ephemeral_owner", show::owner(&stat).unwrap_or("none".into())),
            ("data_length", stat.data_length.to_string()),
            ("num_children", stat.num_children.to_string()),
        ];
        cx.table(&fields.map(|(name, value)| vec![name.into(), value]))
    }
}
