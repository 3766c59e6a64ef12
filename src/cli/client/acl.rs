//! `zoolet acl` and `zoolet hash-password`, and ACLs as text.

use std::io::{self, IsTerminal};

use serde_json::{Value, json};
use zoolet::ErrorCode::NoNode;
use zoolet::model::ANY_VERSION;
use zoolet::{Acl, Perms};

use super::context::Context;
use super::failure::Done;
use super::show;
use super::walk::{each, unless};
use crate::Outcome;

const LETTERS: [(char, Perms); 5] = [
    ('c', Perms::CREATE),
    ('d', Perms::DELETE),
    ('r', Perms::READ),
    ('w', Perms::WRITE),
    ('a', Perms::ADMIN),
];

/// An id may hold colons and commas of its own.
pub fn parse(entry: &str) -> Result<Acl, String> {
    let parts =
        entry.split_once(':').and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once(':')?)));
    let (scheme, (id, letters)) = parts.ok_or("expected SCHEME:ID:PERMS, as world:anyone:r")?;
    let add = |perms, letter| {
        let known = LETTERS.iter().find(|(known, _)| *known == letter);
        known.map(|&(_, more)| perms | more).ok_or("the permissions are letters out of cdrwa")
    };
    Ok(Acl::new(letters.chars().try_fold(Perms(0), add)?, scheme, id))
}

pub fn text(entry: &Acl) -> String {
    let granted = LETTERS.iter().filter(|(_, perms)| entry.perms().intersects(*perms));
    let letters: String = granted.map(|(letter, _)| letter).collect();
    format!("{}:{}:{letters}", entry.scheme(), entry.id())
}

pub fn json(acl: &[Acl]) -> Value {
    acl.iter().map(text).collect()
}

#[derive(clap::Args)]
#[command(after_help = "\
An entry is SCHEME:ID:PERMS. The permissions are letters: c create children, d delete children,
r read, w write, a change the ACL. A znode inherits nothing from its parent.

  world:anyone:r           everybody
  auth::cdrwa              each identity that this command has proved, as with --auth
  digest:USER:HASH:cdrwa   a user with a password; `zoolet hash-password` gives USER:HASH
  ip:10.0.0.0/8:r          clients at these addresses

Examples:
  zoolet acl /app
  zoolet acl /app world:anyone:r auth::cdrwa --auth digest:ann:pw
  zoolet acl -R /app world:anyone:cdrwa --auth digest:ann:pw")]
pub struct Options {
    /// The znode
    path: String,
    /// The whole new list. Without any, the present one is printed
    #[arg(value_name = "SCHEME:ID:PERMS", value_parser = parse)]
    entries: Vec<Acl>,
    /// Give all the znodes below it the same list
    #[arg(short = 'R', short_alias = 'r', long, requires = "entries")]
    recursive: bool,
    /// Only if this is its aversion; if not, the exit status is 6
    #[arg(long, value_name = "N", requires = "entries", conflicts_with = "recursive")]
    if_version: Option<i32>,
}

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        if self.entries.is_empty() {
            let path = cx.path(&self.path);
            let (acl, stat) = cx.wait(cx.session()?.get_acl(&path))?;
            if cx.is_json.get() {
                let stat = show::stat_json(&stat);
                return cx.json(&json!({"path": path, "acl": json(&acl), "stat": stat}));
            }
            return acl.iter().try_for_each(|entry| cx.line(&text(entry)));
        }
        let (path, zk) = (cx.path_to_change(&self.path)?, cx.session()?);
        let set =
            |path: &String| zk.set_acl(path, &self.entries, self.if_version.unwrap_or(ANY_VERSION));
        if !self.recursive {
            return cx.emit_json_only(show::path_and_stat(&path, &cx.wait(set(&path))?));
        }
        // All are found first, since the new list may forbid finding them.
        let found = cx.wait(zk.walk(&path))?.into_iter().map(|(path, _)| path);
        let wanted = found.filter(|below| path != "/" || !super::export::is_built_in(below));
        each(cx, wanted, set, |path, stat| match unless(NoNode, stat)? {
            Some(stat) => cx.emit_json_only(show::path_and_stat(&path, &stat)),
            None => Ok(()),
        })
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
It asks for the password, or reads one line of standard input. The result is the id in a digest ACL,
and the value of DigestAuthenticationProvider.superDigest in zoo.cfg.

Examples:
  zoolet hash-password super
  zoolet hash-password ann < password.txt")]
pub struct HashOptions {
    /// The user's name
    user: String,
}

pub fn hash_password(HashOptions { user }: &HashOptions) -> Outcome {
    if user.contains(':') {
        return Err("a user's name cannot hold a colon".into());
    }
    let password = match io::stdin().is_terminal() {
        true => rpassword::prompt_password("Password: ")?,
        false => io::stdin().lines().next().transpose()?.unwrap_or_default(),
    };
    if password.is_empty() {
        return Err("the password is empty".into());
    }
    crate::report::print(&show::line(Acl::digest(Perms::ALL, user, &password).id()));
    Ok(())
}
