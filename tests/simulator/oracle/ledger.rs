//! The one true history: all that any leader proposed, and the part that any server committed.

use std::collections::BTreeMap;

use ahash::{HashMap, HashSet};
use bytes::Bytes;
use zoolet::digest::Hasher;
use zoolet::model::{
    Batch, Body, ChangeKind, DigestMode, Epoch, Membership, SessionId, Stat, Transaction, Zxid,
    path,
};
use zoolet::tree::{Effect, EffectKind, Effects, Loader, Tree, View};

use super::access::Readers;
use super::answers::number_in;
use super::{Coverage, Mark};
use crate::world::{Id, MAX_SERVERS};

/// A current epoch and a last zxid.
type Recency = (Epoch, Zxid);

/// What one epoch's leader proposed.
struct Reign {
    leader: Id,
    after: Zxid,
    payloads: Vec<Bytes>,
    /// The last counter that each server has ever had on disk.
    held: [u32; MAX_SERVERS],
    /// The first that it proposed with a corrupt tree.
    faulty_from: Option<Zxid>,
}

pub struct Entry {
    pub zxid: Zxid,
    pub payload: Bytes,
    pub changes: Vec<Step>,
    digest: u64,
    /// The digest that a replica must have here to go on serving, if that is checked.
    pub prediction: Option<u64>,
    pub is_mispredicted: bool,
    /// A wrong prediction or a challenge, here or earlier, awaits its verdict.
    pub is_disputed: bool,
}

/// What a transaction did to one znode.
pub struct Step {
    pub kind: ChangeKind,
    pub path: String,
    pub stat: Stat,
    pub data: u64,
    pub readers: Readers,
    /// If it added or removed a child.
    pub parent_readers: Option<Readers>,
}

/// A znode as of some transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version {
    pub stat: Stat,
    pub data: Option<u64>,
    pub children: u64,
    pub readers: Readers,
}

impl Version {
    pub fn data_or_empty(&self) -> u64 {
        self.data.unwrap_or_else(|| Hasher::Xxh3.bytes(&[]))
    }
}

#[derive(Default)]
pub struct Ledger {
    /// Who established each epoch, and in which attempt.
    leaders: BTreeMap<Epoch, (Id, u64)>,
    /// The history that each epoch started with.
    starts: BTreeMap<Epoch, Zxid>,
    /// To whom each server first promised each epoch, and how recent its history then was.
    votes: BTreeMap<(Epoch, Id), (Id, Recency)>,
    reigns: BTreeMap<Epoch, Reign>,
    entries: Vec<Entry>,
    tree: Tree,
    versions: HashMap<String, Vec<(Zxid, Option<Version>)>>,
    /// The call that each session's latest numbered write came from.
    last_numbers: HashMap<SessionId, usize>,
    expired: HashSet<SessionId>,
    /// The first challenge that has no verdict yet.
    trial: Option<Zxid>,
}

/// Stands for a set of names.
pub fn hash_names<'a>(names: impl Iterator<Item = &'a [u8]>) -> u64 {
    names.map(|bytes| Hasher::Xxh3.bytes(bytes)).fold(0, u64::wrapping_add)
}

/// Invariant 11: the running digest is the one that hashing everything gives.
pub fn recompute_digest(tree: &Tree) {
    let (mut view, mut loader, mut block) = (View::of(tree), Loader::new(tree.zxid()), Vec::new());
    while view.next_block(&mut block, 1 << 16).expect("invariant 11: the digest is right") {
        loader.feed(&block).expect("invariant 11: a snapshot loads");
    }
    let copy = loader.finish().expect("invariant 11: a snapshot loads");
    assert_eq!(copy.digest(), tree.digest(), "invariant 11: a copy differs");
}

impl Ledger {
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn last(&self) -> Zxid {
        self.tree.zxid()
    }

    pub fn digest(&self) -> u64 {
        self.tree.digest().0
    }

    /// Whether a log that ends at `tip` holds `zxid`.
    pub fn descends(&self, mut tip: Zxid, zxid: Zxid) -> bool {
        while tip.epoch() > zxid.epoch() {
            tip = self.reigns[&tip.epoch()].after;
        }
        tip.epoch() == zxid.epoch() && tip >= zxid
    }

    pub fn last_proposed(&self) -> Zxid {
        let latest = self.reigns.last_key_value();
        latest.map_or(Zxid::ZERO, |(&epoch, reign)| Zxid::new(epoch, reign.payloads.len() as u32))
    }

    pub fn note_vote(&mut self, epoch: Epoch, voter: Id, candidate: Id, recency: Recency) {
        self.votes.entry((epoch, voter)).or_insert((candidate, recency));
    }

    /// A forgetful server follows `epoch`. It votes again only once a quorum has committed there
    /// without it, which shows that no later vote it may have forgotten elected anybody.
    pub fn forget_votes_after(&mut self, epoch: Epoch, voter: Id) {
        self.votes.retain(|&(voted, id), _| id != voter || voted <= epoch);
    }

    /// Where `epoch` started. The first to ask is its leader, which a majority of each of
    /// `memberships` must have voted for, none of them with a more recent history.
    pub fn start_of<'a>(
        &mut self,
        epoch: Epoch,
        (id, recency): (Id, Recency),
        mut memberships: impl Iterator<Item = &'a Membership>,
    ) -> Zxid {
        *self.starts.entry(epoch).or_insert_with(|| {
            let backs = |voter: Id| match self.votes.get(&(epoch, voter)) {
                Some(&(candidate, theirs)) => candidate == id && theirs <= recency,
                None => voter == id,
            };
            let is_elected = memberships.all(|members| {
                let voters = members.voters();
                2 * voters.iter().filter(|voter| backs(voter.0 as Id)).count() > voters.len()
            });
            assert!(is_elected, "invariant 1: {id} starts {epoch:?} without a quorum's votes");
            recency.1
        })
    }

    pub fn note_leader(&mut self, id: Id, attempt: u64, epoch: Epoch) {
        let known = *self.leaders.entry(epoch).or_insert((id, attempt));
        assert_eq!(known, (id, attempt), "invariant 1: two leaders in {epoch:?}");
    }

    /// `id`, whose log ended at `after` and whose tree is at `applied`, logs `batch`.
    pub fn note_append(&mut self, id: Id, after: Zxid, applied: Zxid, batch: &Batch) {
        let (first, epoch) = (batch.first(), batch.first().epoch());
        let leads = self.leaders.get(&epoch).is_some_and(|&(leader, _)| leader == id);
        if leads && !self.reigns.contains_key(&epoch) {
            assert_eq!(applied, after, "invariant 6: {id} proposes before applying its history");
            let reign = Reign {
                leader: id,
                after,
                payloads: Vec::new(),
                held: Default::default(),
                faulty_from: None,
            };
            self.reigns.insert(epoch, reign);
        }
        let reign = self.reigns.get_mut(&epoch).expect("invariant 3: an epoch with no leader");
        let before = if first.counter() == 1 { reign.after } else { Zxid(first.0 - 1) };
        assert_eq!(after, before, "invariant 4: {id} logs {first} out of order");
        for (zxid, payload) in batch.iter() {
            match reign.payloads.get(zxid.counter() as usize - 1) {
                Some(known) => assert!(known == payload, "invariant 3: {id} logs another {zxid}"),
                None if leads => reign.payloads.push(batch.bytes().slice_ref(payload)),
                None => panic!("invariant 3: {id} logs {zxid}, which was never proposed"),
            }
        }
    }

    /// `id` logs `zxid` while its tree is corrupt.
    pub fn note_faulty(&mut self, id: Id, zxid: Zxid) {
        if let Some(reign) = self.reigns.get_mut(&zxid.epoch()).filter(|reign| reign.leader == id) {
            reign.faulty_from.get_or_insert(zxid);
        }
    }

    pub fn is_from_faulty_leader(&self, zxid: Zxid) -> bool {
        self.reigns[&zxid.epoch()].faulty_from.is_some_and(|first| first <= zxid)
    }

    pub fn is_disputed(&self) -> bool {
        self.entries.last().is_some_and(|entry| entry.is_disputed)
    }

    /// The log of `id` is on its disk up to `tip`.
    pub fn note_held(&mut self, id: Id, mut tip: Zxid) {
        while let Some(reign) = self.reigns.get_mut(&tip.epoch())
            && reign.held[id] < tip.counter()
        {
            reign.held[id] = tip.counter();
            tip = reign.after;
        }
    }

    /// Some server takes all up to `through` to be committed.
    pub fn commit(&mut self, id: Id, through: Zxid, coverage: &mut Coverage) {
        let last = self.last();
        let is_prefix = self.descends(last.max(through), last.min(through));
        assert!(is_prefix, "invariants 2 and 5: {id} commits {through}, but {last} was committed");
        if through <= last {
            return;
        }
        let after = self.reigns[&through.epoch()].after;
        if after > last {
            self.commit(id, after, coverage);
        }
        if self.starts.last_key_value().is_some_and(|(&epoch, _)| epoch > through.epoch()) {
            coverage.reach(Mark::InheritedTail);
        }
        while self.last() < through {
            let zxid = self.last().next_in(through.epoch()).expect("it was proposed");
            self.apply(zxid, coverage);
        }
    }

    fn apply(&mut self, zxid: Zxid, coverage: &mut Coverage) {
        let payload = self.reigns[&zxid.epoch()].payloads[zxid.counter() as usize - 1].clone();
        let transaction = Transaction::decode(&payload).expect("a sound transaction");
        let (author, body) = (transaction.author, &transaction.body);
        self.check_quorum(zxid, &self.tree.members().configuration.members);
        let is_alive = author == SessionId::NONE || self.tree.session(author).is_some();
        assert!(is_alive, "invariant 12: {zxid} is by {author}, which has ended");
        if let Some(number) = number_in(body) {
            let earlier = self.last_numbers.insert(author, number);
            assert!(earlier < Some(number), "exactly once: call {number} follows {earlier:?}");
        }
        let mut orphans = Vec::new();
        match *body {
            Body::EndSession(session) => {
                self.expired.extend(Some(session).filter(|_| author != session));
                orphans.extend(self.tree.ephemerals(session).map(|znode| znode.path().to_owned()));
            }
            Body::Members { ref members, .. } => {
                self.check_quorum(zxid, members);
                self.mark_change(zxid, members, coverage);
            }
            Body::Write(_) if author == SessionId::NONE => coverage.reach(Mark::Reaped),
            Body::Digests(settings) => coverage.reach(match settings.mode {
                DigestMode::Realtime => Mark::SettingsChange,
                DigestMode::Online => Mark::DigestsOnline,
                DigestMode::Off => Mark::DigestsOff,
            }),
            Body::Challenge { .. } => {
                let has_cause = coverage.has_reached(Mark::CorruptTree);
                assert!(has_cause, "digest: a trial at {zxid}, though nothing was corrupted");
                coverage.reach(Mark::Dispute);
                if self.trial.get_or_insert(zxid).epoch() != zxid.epoch() {
                    coverage.reach(Mark::TrialAcrossElection);
                }
            }
            Body::Verdict { .. } => {
                assert_eq!(
                    self.digest(),
                    transaction.digest,
                    "digest: the verdict {zxid} is wrong"
                );
                coverage.reach(Mark::Verdict);
                self.trial = None;
            }
            _ => {}
        }
        let is_checked =
            self.tree.digest_settings().mode == DigestMode::Realtime && self.trial.is_none();
        let (before, mut effects) = (self.digest(), Effects::new());
        self.tree.apply(zxid, &transaction, &mut effects);
        // A change of settings carries the digest from before it.
        let is_change = matches!(body, Body::Digests(_));
        let is_mispredicted =
            is_checked && transaction.digest != if is_change { before } else { self.digest() };
        if is_mispredicted {
            assert!(self.is_from_faulty_leader(zxid), "invariant 11: {zxid} was mispredicted");
            coverage.reach(Mark::Misprediction);
        }
        let is_disputed = !matches!(body, Body::Verdict { .. })
            && (self.is_disputed() || is_mispredicted || self.trial.is_some());
        let is_left = |path: &String| self.tree.get(path).is_some();
        assert!(!orphans.iter().any(is_left), "invariant 12: an ephemeral outlives its owner");
        let changes = effects.iter().map(|effect| self.step_of(effect, effects.len())).collect();
        let mut touched: Vec<_> = effects.iter().map(|effect| &*effect.path).collect();
        let of_children = effects.iter().filter(|effect| effect.parent_acl().is_some());
        touched.extend(of_children.filter_map(|effect| path::parent(&effect.path)));
        touched.sort_unstable();
        touched.dedup();
        touched.into_iter().for_each(|path| self.record_version(path, zxid));
        self.entries.push(Entry {
            zxid,
            payload: payload.clone(),
            changes,
            digest: self.digest(),
            prediction: (is_checked && !is_change).then_some(transaction.digest),
            is_mispredicted,
            is_disputed,
        });
    }

    /// The tree itself says what a transaction's only step left behind.
    fn step_of(&self, effect: &Effect<'_>, steps: usize) -> Step {
        let kind = match effect.kind {
            EffectKind::Created => ChangeKind::Created,
            EffectKind::Deleted => ChangeKind::Deleted,
            EffectKind::DataChanged => ChangeKind::DataChanged,
            EffectKind::AclChanged => ChangeKind::AclChanged,
        };
        let (stat, data, acl) = match self.tree.get(&effect.path).filter(|_| steps == 1) {
            Some(znode) => (znode.stat(), znode.data(), znode.acl().entries()),
            None => (effect.stat, effect.data.as_deref(), effect.acl().entries()),
        };
        Step {
            kind,
            path: effect.path.to_string(),
            stat,
            data: Hasher::Xxh3.bytes(data.unwrap_or_default()),
            readers: Readers::of(acl),
            parent_readers: effect.parent_acl().map(|acl| Readers::of(acl.entries())),
        }
    }

    /// Who could last read, as of `now`, the znode that `step` changed at `zxid`.
    pub fn latest_readers(&self, step: &Step, zxid: Zxid, now: Zxid) -> Readers {
        let sets_acl = |later: &&Step| {
            later.kind == ChangeKind::AclChanged
                && (later.stat.czxid, &later.path) == (step.stat.czxid, &step.path)
        };
        let mut later = self.between(zxid, now).iter().flat_map(|entry| &entry.changes);
        later.rfind(sets_acl).unwrap_or(step).readers
    }

    /// Every path that ever had a znode, in no order, and some twice.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let built_in = ["/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"];
        self.versions.keys().map(String::as_str).chain(built_in)
    }

    fn check_quorum(&self, zxid: Zxid, members: &Membership) {
        let (held, voters) = (&self.reigns[&zxid.epoch()].held, members.voters());
        let holders = voters.iter().filter(|voter| held[voter.0 as Id] >= zxid.counter()).count();
        assert!(
            voters.is_empty() || 2 * holders > voters.len(),
            "invariant 9: {zxid} is committed, but on the disks of only {holders} of {voters:?}"
        );
    }

    fn mark_change(&self, zxid: Zxid, new: &Membership, coverage: &mut Coverage) {
        let old = &self.tree.members().configuration.members;
        let leader = self.reigns[&zxid.epoch()].leader as u64;
        for member in old.members() {
            match (member.observer, new.get(member.id).map(|member| member.observer)) {
                (_, None) if member.id.0 == leader => coverage.reach(Mark::LeaderRemoved),
                (_, None) => coverage.reach(Mark::MemberRemoved),
                (true, Some(false)) => coverage.reach(Mark::MemberPromoted),
                (false, Some(true)) => coverage.reach(Mark::MemberDemoted),
                _ => {}
            }
        }
        if !old.members().is_empty() && new.members().iter().any(|m| old.get(m.id).is_none()) {
            coverage.reach(Mark::MemberAdded);
        }
        if old.voters().len() == 1 && new.voters().len() > 1 {
            coverage.reach(Mark::LoneServerGrew);
        }
    }

    fn record_version(&mut self, path: &str, zxid: Zxid) {
        let version = version_in(&self.tree, path);
        self.versions.entry(path.into()).or_default().push((zxid, version));
    }

    /// The znode at `path`, once all up to `zxid` was applied.
    pub fn version(&self, path: &str, zxid: Zxid) -> Option<Version> {
        let versions = self.versions.get(path).map_or(&[][..], Vec::as_slice);
        match versions[..versions.partition_point(|&(at, _)| at <= zxid)].last() {
            Some(&(_, version)) => version,
            None if path == "/" || path.starts_with("/zookeeper") => {
                version_in(&Tree::default(), path)
            }
            None => None,
        }
    }

    /// The committed transactions later than `after`, up to `through`.
    pub fn between(&self, after: Zxid, through: Zxid) -> &[Entry] {
        let end_of = |zxid| self.entries.partition_point(|entry| entry.zxid <= zxid);
        &self.entries[end_of(after.min(through))..end_of(through)]
    }

    pub fn entry(&self, zxid: Zxid) -> Option<&Entry> {
        let place = self.entries.binary_search_by_key(&zxid, |entry| entry.zxid);
        place.ok().map(|place| &self.entries[place])
    }

    /// Whether `tree` has the digest that the history gives at its zxid.
    pub fn is_replay(&self, tree: &Tree) -> bool {
        let expected = self.entry(tree.zxid()).map(|entry| entry.digest);
        tree.zxid() == Zxid::ZERO || expected == Some(tree.digest().0)
    }

    pub fn has_expired(&self, session: SessionId) -> bool {
        self.expired.contains(&session)
    }

    pub fn last_number(&self, session: SessionId) -> Option<usize> {
        self.last_numbers.get(&session).copied()
    }
}

fn version_in(tree: &Tree, path: &str) -> Option<Version> {
    tree.get(path).map(|znode| Version {
        stat: znode.stat(),
        data: znode.data().map(|bytes| Hasher::Xxh3.bytes(bytes)),
        children: hash_names(znode.child_names().iter()),
        readers: Readers::of(znode.acl().entries()),
    })
}
