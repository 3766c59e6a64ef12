//! The offline check: each directory against itself, and then against the others.
//!
//! Logs are compared as streams, and only one tree is kept for each state that was found.

use std::collections::BTreeSet;

use ahash::HashSet;

use super::commit::decode;
use super::storage::Rebuild;
use crate::digest::{Camps, Digest, Verdict};
use crate::journal::{Disk, Inspection};
use crate::model::{Body, Error, ErrorCode, Result, ServerId, Zxid, path};
use crate::tree::{Difference, Item, Tree, View, differences};

/// Replicas are numbered by their place in the list that was given.
#[derive(Debug, Default)]
pub struct Report {
    pub replicas: Vec<Examined>,
    /// Why the replicas' states were not compared, if they were not.
    pub obstacle: Option<&'static str>,
    pub compared_at: Option<Zxid>,
    /// The first committed transaction that is not the same in all logs.
    pub fork: Option<(Zxid, Camps)>,
    /// The states at `compared_at`, if they differ.
    pub split: Option<Split>,
    pub odd: BTreeSet<usize>,
}

#[derive(Debug, Default)]
pub struct Examined {
    pub server: Option<ServerId>,
    pub committed: Option<Zxid>,
    /// At [`Report::compared_at`]. Zero with digests off.
    pub digest: Option<Digest>,
    /// Why it takes no part in the comparison.
    pub problems: Vec<Error>,
    /// A mismatch with its leader's prediction, or with a verdict, that nothing has voided.
    pub finding: Option<super::Finding>,
    pub drift: Option<Drift>,
}

/// The first snapshot that is not what the server's own log leads to: its memory had gone wrong.
#[derive(Debug)]
pub struct Drift {
    /// The state was right here.
    pub after: Zxid,
    pub snapshot: Zxid,
    /// The first transaction between the two that wrote to a znode that differs.
    pub suspect: Option<Zxid>,
    pub differences: Vec<Difference>,
}

#[derive(Debug)]
pub struct Split {
    pub camps: Camps,
    /// How each camp after the first differs from the first.
    pub differences: Vec<Vec<Difference>>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        let is_faulty = |replica: &Examined| replica.finding.is_some() || replica.drift.is_some();
        Verdict::of(
            self.fork.is_some() || self.split.is_some() || self.replicas.iter().any(is_faulty),
            self.obstacle.is_none() && self.replicas.iter().all(|one| one.problems.is_empty()),
        )
    }
}

type Numbered<D> = (usize, Inspection<D>);

/// Takes each replica's directories, or the reason why they must not be read.
pub fn verify<D: Disk>(disks: Vec<Result<D>>) -> Result<Report> {
    let (mut report, mut sound) = (Report::default(), Vec::new());
    for (number, disk) in disks.into_iter().enumerate() {
        let mut examined = Examined::default();
        match disk.and_then(|disk| examine(disk, &mut examined)) {
            Ok(journal) if examined.problems.is_empty() => sound.push((number, journal)),
            Ok(_) => {}
            Err(problem) => examined.problems.push(problem),
        }
        report.replicas.push(examined);
    }
    if Camps::of(sound.iter().map(|(number, journal)| (*number, journal.ensemble()))).is_split() {
        report.obstacle = Some("the directories are not all of one ensemble");
        return Ok(report);
    }
    if sound.len() > 1 {
        report.fork = first_fork(&sound)?;
        match highest_common_zxid(&sound) {
            Some(zxid) => compare_states(&sound, zxid, &mut report)?,
            None => report.obstacle = Some("there is no committed zxid that they all can restore"),
        }
    }
    // Two copies of one server are not two witnesses.
    let servers: HashSet<_> = sound.iter().map(|(_, journal)| journal.server()).collect();
    if servers.len() == sound.len() {
        let forked = report.fork.iter().map(|(_, camps)| camps);
        let disputes = forked.chain(report.split.iter().map(|split| &split.camps));
        report.odd = disputes.flat_map(|camps| camps.outvoted(report.replicas.len())).collect();
    }
    Ok(report)
}

/// Replays all that is committed, from the oldest state, and meets each snapshot on the way.
fn examine<D: Disk>(disk: D, examined: &mut Examined) -> Result<Inspection<D>> {
    let journal = Inspection::open(disk)?;
    (examined.server, examined.problems) = (Some(journal.server()), journal.damage());
    if !examined.problems.is_empty() {
        return Ok(journal);
    }
    examined.committed = Some(journal.committed());
    let mut starts = journal.starts().into_iter();
    let no_start = || Error::new(ErrorCode::Corrupt, "no snapshot leads up to its journal");
    let (mut after, mut state) = (starts.next().ok_or_else(no_start)?, Rebuild::default());
    journal.load(after, &mut state)?;
    for snapshot in starts {
        let mut saved = Rebuild::default();
        journal.replay(after, snapshot, &mut state)?;
        journal.load(snapshot, &mut saved)?;
        if examined.drift.is_none()
            && let Some(differences) = contrast(&saved.tree, &state.tree)
        {
            let suspect = first_write_to(&differences, &journal, after, snapshot)?;
            examined.drift = Some(Drift { after, snapshot, suspect, differences });
        }
        (after, state.tree) = (snapshot, saved.tree);
    }
    journal.replay(after, journal.committed(), &mut state)?;
    examined.finding = state.ledger.finding();
    rehash(&state.tree)?;
    Ok(journal)
}

fn rehash(tree: &Tree) -> Result<()> {
    let outcome = View::of(tree).verify(|| true);
    outcome.map_err(|error| Error::new(ErrorCode::DataInconsistency, error.to_string()))
}

/// `None` if they are the same. Contents decide, so this holds with digests off, or colliding.
fn contrast(suspect: &Tree, reference: &Tree) -> Option<Vec<Difference>> {
    let found = differences(&View::of(suspect), &View::of(reference));
    let hashed = |tree: &Tree| (tree.digest(), tree.digest_settings());
    (!found.is_empty() || hashed(suspect) != hashed(reference)).then_some(found)
}

fn first_write_to<D: Disk>(
    differences: &[Difference],
    journal: &Inspection<D>,
    after: Zxid,
    through: Zxid,
) -> Result<Option<Zxid>> {
    let mut paths: HashSet<&str> = HashSet::default();
    for difference in differences {
        if let Item::Znode(path) = &difference.item {
            paths.insert(path);
        }
    }
    // A parent differs whenever a child is missing, and its own writes would then mislead.
    for parent in paths.clone().into_iter().filter(|&path| path != "/").filter_map(path::parent) {
        paths.remove(parent);
    }
    let mut records = journal.records();
    while let Some(record) = records.advance()?.filter(|record| record.zxid <= through) {
        let body = decode(record.zxid, records.payload())?.body;
        let writes = match &body {
            Body::Write(write) => std::slice::from_ref(write),
            Body::Multi(writes) => writes,
            _ => &[],
        };
        if record.zxid > after && writes.iter().any(|write| paths.contains(write.path())) {
            return Ok(Some(record.zxid));
        }
    }
    Ok(None)
}

/// Reads the logs side by side. Each has a say on the zxids from its base to its watermark.
fn first_fork<D: Disk>(journals: &[Numbered<D>]) -> Result<Option<(Zxid, Camps)>> {
    let mut logs = Vec::new();
    for (number, journal) in journals {
        let mut records = journal.records();
        let next = records.advance()?.map(|record| record.zxid);
        logs.push((*number, journal.history().base(), journal.committed(), next, records));
    }
    while let Some(zxid) = logs.iter().filter_map(|(_, _, _, next, _)| *next).min() {
        // An uncommitted record may rightly be absent from the others.
        let is_committed =
            logs.iter().any(|(_, _, end, next, _)| *next == Some(zxid) && zxid <= *end);
        let covering = logs.iter().filter(|(_, base, end, ..)| *base < zxid && zxid <= *end);
        let camps = Camps::of(covering.map(|(number, _, _, next, records)| {
            (*number, (*next == Some(zxid)).then(|| records.payload()))
        }));
        if is_committed && camps.is_split() {
            return Ok(Some((zxid, camps)));
        }
        for (.., next, records) in logs.iter_mut().filter(|(.., next, _)| *next == Some(zxid)) {
            *next = records.advance()?.map(|record| record.zxid);
        }
    }
    Ok(None)
}

fn highest_common_zxid<D: Disk>(journals: &[Numbered<D>]) -> Option<Zxid> {
    let committed = |(_, journal): &Numbered<D>| {
        let mut history = journal.history();
        history.truncate(journal.committed());
        history
    };
    let histories: Vec<_> = journals.iter().map(committed).collect();
    let points = histories.iter().map(|history| history.common_point(&histories[0]));
    let zxid = points.min().flatten().filter(|&zxid| zxid != Zxid::ZERO)?;
    let restores = |(_, journal): &Numbered<D>| journal.starts().iter().any(|&start| start <= zxid);
    (histories.iter().all(|history| history.contains(zxid)) && journals.iter().all(restores))
        .then_some(zxid)
}

/// Each state is restored as its server would: from the newest snapshot that is not past `zxid`.
fn compare_states<D: Disk>(
    journals: &[Numbered<D>],
    zxid: Zxid,
    report: &mut Report,
) -> Result<()> {
    let (mut distinct, mut votes) = (Vec::<Tree>::new(), Vec::new());
    for (number, journal) in journals {
        let start = journal.starts().into_iter().rfind(|&start| start <= zxid).unwrap_or_default();
        let mut state = Rebuild::default();
        journal.load(start, &mut state)?;
        journal.replay(start, zxid, &mut state)?;
        rehash(&state.tree)?;
        report.replicas[*number].digest = Some(state.tree.digest());
        let known = distinct.iter().position(|tree| contrast(&state.tree, tree).is_none());
        votes.push((*number, known.unwrap_or(distinct.len())));
        distinct.extend(known.is_none().then_some(state.tree));
    }
    let camps = Camps::of(votes.iter().copied());
    let tree_of = |camp: &Vec<usize>| {
        votes.iter().find(|(number, _)| camp.contains(number)).map(|&(_, tree)| &distinct[tree])
    };
    let trees: Vec<_> = camps.0.iter().filter_map(tree_of).collect();
    let differences = trees[1..].iter().filter_map(|tree| contrast(tree, trees[0])).collect();
    report.compared_at = Some(zxid);
    report.split = camps.is_split().then_some(Split { camps, differences });
    Ok(())
}
