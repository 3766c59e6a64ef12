//! `zoolet backup`.

use std::path::PathBuf;

use serde_json::json;
use zoolet::replica::check_backup;

use super::context::Context;
use super::failure::Done;
use super::show::describe_state;

#[derive(clap::Args)]
#[command(after_help = "\
The backup is the whole tree at one zxid, with every Stat, ACL and sequence counter. Writes go on
meanwhile. The file is owner-only, and gets its name once it has been synced and its digest checked.
It replaces an earlier backup, but no other kind of file. `zoolet restore` makes a server of it.

It needs Zoolet, and the super user: put DigestAuthenticationProvider.superDigest in zoo.cfg, with
what `zoolet hash-password super` prints, and give digest:super:PASSWORD as the identity.

Examples:
  zoolet backup nightly.backup --settings /etc/zoolet/super.properties
  zoolet backup --check nightly.backup")]
pub struct Options {
    /// The backup
    file: PathBuf,
    /// Take none, but check that the file is whole and that its digest is right
    #[arg(long)]
    check: bool,
}

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        let (verb, state) = if self.check {
            ("Checked", check_backup(&self.file, || !cx.interrupt.is_raised())?)
        } else {
            let zk = cx.session()?;
            cx.interrupt.catch()?;
            ("Saved", cx.wait(zk.backup_with_summary(&self.file))?)
        };
        let (zxid, digest) = (state.zxid.to_string(), state.digest.to_string());
        let json = || json!({"zxid": zxid, "digest": digest, "znodes": state.znodes, "sessions": state.sessions});
        cx.emit(json, || format!("{verb} {}.", describe_state(&state)))
    }
}
