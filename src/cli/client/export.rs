//! `zoolet export`: a subtree as JSON lines.

use zoolet::ErrorCode::NoAuth;
use zoolet::{Acl, Error};

use super::context::{Context, child_of};
use super::failure::Done;
use super::walk::walk;
use super::{acl, show};

#[derive(clap::Args)]
#[command(after_help = "\
Each line is one znode, parents first: path, data (data_base64 unless it is UTF-8), acl and stat.
A znode that may not be read is an error, never a gap. An export of / leaves out /zookeeper.

Others may write meanwhile, so this is not one state of the tree. `zoolet backup` is.

Examples:
  zoolet export /app > app.jsonl
  zoolet export /app --server old:2181 | zoolet load - --server new:2181")]
pub struct Options {
    /// The top of the subtree
    path: String,
    /// Leave out the ACLs
    #[arg(long)]
    no_acl: bool,
}

/// `/zookeeper` and all below it belong to one ensemble.
pub fn is_built_in(path: &str) -> bool {
    path.strip_prefix("/zookeeper").is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        let (root, zk) = (cx.path(&self.path), cx.session()?);
        let is_real_root = root == "/" && !cx.settings.borrow().has_chroot();
        let ask = |path: &str| {
            (zk.get(path), zk.children(path), (!self.no_acl).then(|| zk.get_acl(path)))
        };
        walk(&root, ask, |place, (data, children, acl)| {
            let ((data, stat), mut children) = (cx.wait(data)?, cx.wait(children)?);
            let mut line = show::znode_json(&place.path, &data, &stat);
            if let Some(acl) = acl {
                let (acl, _) = cx.wait(acl)?;
                check_unmasked(&place.path, &acl)?;
                line["acl"] = acl::json(&acl);
            }
            cx.json(&line)?;
            children.retain(|name| !(is_real_root && is_built_in(&child_of(&place.path, name))));
            Ok(children)
        })
    }
}

/// A reader without ADMIN is shown `x` for each hash, and loading that would lock its user out.
fn check_unmasked(path: &str, acl: &[Acl]) -> Done {
    if acl.iter().any(|entry| entry.scheme() == "digest" && entry.id().ends_with(":x")) {
        let message = format!(
            "the ACL of {path:?} is shown in full only to its admins: use --auth, or --no-acl"
        );
        return Err(Error::new(NoAuth, message).into());
    }
    Ok(())
}
