//! Corruption on request, for this crate's own tests. No release build contains it.

use super::Tree;
use super::apply::Store;
use crate::model::{Acl, Perms, SessionId};

#[derive(Clone, Copy, Debug)]
pub enum Sabotage<'a> {
    /// Flips a bit of the znode's data, or gives it some.
    Data(&'a str),
    Version(&'a str),
    Mtime(&'a str),
    Acl(&'a str),
    SessionTimeout(SessionId),
    SessionPassword(SessionId),
    /// The next transaction is counted as applied, but changes nothing.
    DropNextApply,
}

impl Tree {
    /// Changes the state behind the digest's back. `None` if there is no such znode or session.
    pub fn sabotage(&mut self, sabotage: Sabotage<'_>) -> Option<()> {
        match sabotage {
            Sabotage::Data(path) => {
                let id = self.find(path)?;
                let mut data = self
                    .nodes
                    .get(id)
                    .data()
                    .filter(|data| !data.is_empty())
                    .unwrap_or(&[0])
                    .to_vec();
                data[0] ^= 1;
                self.set_data(id, Some(&data));
            }
            Sabotage::Version(path) | Sabotage::Mtime(path) => {
                let id = self.find(path)?;
                let (old, mut new) = (self.meta(id), self.meta(id));
                match sabotage {
                    Sabotage::Version(_) => new.version ^= 1 << 20,
                    _ => new.mtime ^= 1,
                }
                self.set_meta(id, &old, &new);
            }
            Sabotage::Acl(path) => {
                let id = self.find(path)?;
                let acl =
                    self.intern(&[self.acl(id).entries(), &[Acl::anyone(Perms::ALL)]].concat());
                self.set_acl(id, acl);
            }
            Sabotage::SessionTimeout(id) => self.session_mut(id)?.timeout *= 2,
            Sabotage::SessionPassword(id) => self.session_mut(id)?.password.0[0] ^= 1,
            Sabotage::DropNextApply => self.drops_next_apply = true,
        }
        Some(())
    }
}
