//! Wrong states: in a server's memory, or on its disk under sound checksums.

use zoolet::model::{ANY_VERSION, Body, SessionId, Transaction, Write};
use zoolet::replica::{self, OnDamage};
use zoolet::tree::{Effects, Sabotage, Tree, View};
use zoolet::zab::DiskOp;

use super::params::pick;
use super::{Crash, Id, Sim, Time};
use crate::oracle::{Corruption, Mark};

/// No client writes it, so what is put there stays.
pub(super) const STRAY_PATH: &str = "/zookeeper/quota";

/// Changes a znode behind the journal's back, and the digest with it, so that no scrub can tell.
pub(super) fn write_astray(tree: &mut Tree) {
    let data = Some(b"stray"[..].into());
    let write = Write::SetData { path: STRAY_PATH.into(), data, version: ANY_VERSION };
    let stray =
        Transaction { body: Body::Write(write), author: SessionId::NONE, time: 0, digest: 0 };
    tree.apply(tree.zxid(), &stray, &mut Effects::new());
}

impl Sim {
    /// Fewer than half of the voters are faulty at once. Of one or two, one may be, but only while
    /// it serves and nothing is in dispute, since nobody could outvote it.
    fn may_corrupt(&self, id: Id) -> bool {
        let voters = self.members().voters().len();
        let faulty = self.servers.iter().filter(|server| server.witness.is_faulty()).count();
        let serves = self.servers[id].replica().is_some_and(|replica| replica.leader().is_some());
        !self.servers[id].witness.is_faulty()
            && (2 * (faulty + 1) < voters || faulty == 0 && serves && !self.ledger.is_disputed())
    }

    pub(super) fn corrupt_by_chance(&mut self, id: Id) {
        let Some(replica) = self.servers[id].replica().filter(|_| self.may_corrupt(id)) else {
            return;
        };
        let state = replica.shared().inspect();
        let root = state.tree.get("/").expect("a root");
        let mut paths: Vec<_> = root.subtree().map(|znode| znode.path().to_owned()).collect();
        paths.retain(|path| !path.starts_with("/zookeeper/"));
        let mut sessions: Vec<_> = state.tree.sessions().map(|(session, _)| session).collect();
        drop(state);
        paths.sort_unstable();
        sessions.sort_unstable();
        let path = &paths[self.rng.usize(..paths.len())];
        use Sabotage::*;
        let mut kinds = vec![Data(path), Version(path), Mtime(path), Acl(path), DropNextApply];
        if let Some(session) = self.rng.choice(sessions) {
            kinds.extend([SessionTimeout(session), SessionPassword(session)]);
        }
        let sabotage = pick(&mut self.rng, &kinds);
        self.corrupt(id, sabotage);
    }

    pub fn corrupt(&mut self, id: Id, sabotage: Sabotage<'_>) {
        use Sabotage::*;
        let mut state = self.servers[id].replica().expect("it is running").shared().write();
        state.tree.sabotage(sabotage).expect("it is there to be spoilt");
        let corruption = match sabotage {
            Data(path) | Version(path) | Mtime(path) | Acl(path) => Corruption::Znode(path.into()),
            SessionTimeout(session) | SessionPassword(session) => Corruption::Session(session),
            DropNextApply => {
                self.coverage.reach(Mark::DroppedApply);
                Corruption::DroppedAfter(state.tree.zxid())
            }
        };
        drop(state);
        self.trace(format_args!("{id} suffers {sabotage:?}"));
        self.note_corruption(id, corruption);
    }

    /// Gives its tree a wrong digest at once.
    pub fn misapply(&mut self, id: Id) {
        write_astray(&mut self.servers[id].replica().expect("it is running").shared().write().tree);
        self.note_corruption(id, Corruption::Znode(STRAY_PATH.into()));
    }

    pub(super) fn note_corruption(&mut self, id: Id, corruption: Corruption) {
        self.servers[id].witness.spoilt.extend(corruption.znode().map(str::to_owned));
        self.servers[id].witness.corruption = Some(corruption);
        self.coverage.reach(Mark::CorruptTree);
        if self.leader() == Some(id) {
            let is_alone = self.members().voters().len() == 1;
            self.coverage.reach(if is_alone {
                Mark::CorruptLoneServer
            } else {
                Mark::CorruptLeader
            });
        }
    }

    /// The server will have to give up its files, so the others must be able to do without them.
    pub(super) fn forge_by_chance(&mut self, id: Id, starts_at: Time) {
        let server = &self.servers[id];
        if server.witness.remembers(&server.disk) && self.may_corrupt(id) && self.can_spare(id) {
            self.forge_snapshot(id, starts_at);
        }
    }

    /// Stops the server, and gives it a snapshot of a wrong state with a digest to match. It gets
    /// none at a zxid that is in dispute, where no server would write one.
    pub fn forge_snapshot(&mut self, id: Id, starts_at: Time) {
        self.crash(id, Crash::Kill, starts_at);
        self.update_settings(id);
        let (disk, options) = (self.servers[id].disk.clone(), self.journal_options(id));
        disk.heal();
        let (mut journal, mut recovered) =
            replica::recover(&disk, &options, OnDamage::Refuse).expect("its disk is sound");
        self.inspect_recovery(id, &recovered);
        let zxid = recovered.tree.zxid();
        if self.ledger.entry(zxid).is_none_or(|entry| entry.is_disputed) {
            return;
        }
        write_astray(&mut recovered.tree);
        replica::write_snapshot(disk, View::of(&recovered.tree), 4096, || true)
            .expect("it is consistent");
        let publish = DiskOp::PublishSnapshot { zxid, keep_after: None };
        journal
            .run([publish], &mut Vec::new())
            .and_then(|()| journal.close())
            .expect("a sound disk");
        self.trace(format_args!("{id} has a snapshot forged at {zxid}"));
        let witness = &mut self.servers[id].witness;
        (witness.forged_at, witness.latest_snapshot) =
            (Some(zxid), witness.latest_snapshot.max(zxid));
        self.coverage.reach(Mark::CorruptTree);
        self.coverage.reach(Mark::ForgedSnapshot);
    }
}
