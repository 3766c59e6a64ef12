//! What one set of answers shows.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use zoolet::Zxid;
use zoolet::digest::{Camps, Verdict};

use super::ask::Answer;
use crate::report::{self, Names};

pub struct Round {
    /// Each server's latest zxid, or why it could not be checked.
    servers: Vec<Result<Zxid, String>>,
    /// The highest zxid that all who answered have a digest for.
    common: Option<Zxid>,
    divergence: Option<Divergence>,
    odd: BTreeSet<usize>,
    /// Asking again in a moment may settle it.
    pub is_early: bool,
}

struct Divergence {
    /// The last zxid at which these servers were seen to agree.
    after: Option<Zxid>,
    at: Zxid,
    camps: Camps,
}

pub fn latest(answer: &Answer) -> Option<Zxid> {
    answer.as_ref().ok()?.keys().next_back().copied()
}

impl Round {
    /// A server that has not reached `goal` is lagging: agreement on its past proves too little.
    pub fn judge(answers: &[Answer], goal: Zxid) -> Self {
        let mut votes = BTreeMap::<Zxid, Vec<(usize, i64)>>::new();
        for (server, answer) in answers.iter().enumerate() {
            for (&zxid, &digest) in answer.iter().flatten() {
                votes.entry(zxid).or_default().push((server, digest));
            }
        }
        let (mut divergence, mut odd) = (None, BTreeSet::new());
        for (&at, given) in &votes {
            let camps = Camps::of(given.iter().copied());
            odd.extend(camps.outvoted(answers.len()));
            if camps.is_split() && divergence.is_none() {
                // Each side must have had a say.
                let is_shared = |earlier: &[(usize, i64)]| {
                    camps.0.iter().all(|camp| earlier.iter().any(|(one, _)| camp.contains(one)))
                };
                let after = votes.range(..at).rfind(|(_, earlier)| is_shared(earlier));
                divergence = Some(Divergence { after: after.map(|(&zxid, _)| zxid), at, camps });
            }
        }
        let answered = answers.iter().flatten().count();
        let common = votes.iter().rfind(|(_, given)| given.len() == answered && answered > 1);
        let common = common.map(|(&zxid, _)| zxid);
        let is_lagging = answers.iter().filter_map(latest).any(|zxid| zxid < goal);
        let is_early = divergence.is_none() && answered > 1 && (is_lagging || common.is_none());
        let standing = |answer: &Answer| match latest(answer) {
            Some(zxid) if zxid < goal => Err(format!("it lags at zxid {zxid}, behind {goal}")),
            Some(zxid) => Ok(zxid),
            None => Err(answer.clone().err().unwrap_or_default()),
        };
        Self { servers: answers.iter().map(standing).collect(), common, divergence, odd, is_early }
    }

    pub fn verdict(&self) -> Verdict {
        let is_complete = self.common.is_some() && self.servers.iter().all(Result::is_ok);
        Verdict::of(self.divergence.is_some(), is_complete)
    }

    fn obstacle(&self) -> Option<&'static str> {
        (self.common.is_none() && self.divergence.is_none())
            .then_some("there is no zxid that two or more servers, and all that answered, share")
    }

    pub fn as_lines(&self, names: &Names) -> Vec<String> {
        let problem = |(number, server): (usize, &Result<Zxid, String>)| {
            server
                .as_ref()
                .err()
                .map(|why| format!("{}: not checked: {why}", names.list(&[number])))
        };
        let mut lines: Vec<_> = self.servers.iter().enumerate().filter_map(problem).collect();
        lines.extend(self.obstacle().map(|why| format!("not compared: {why}")));
        if let Some(Divergence { after, at, camps }) = &self.divergence {
            let since = after.map(|after| format!("after zxid {after} and ")).unwrap_or_default();
            lines.push(format!("digests parted {since}by zxid {at}: {}", names.sides(camps)));
            lines.push(names.blame(&self.odd));
        }
        lines.push(match (self.verdict(), self.common) {
            (Verdict::Agree, Some(zxid)) => format!("agree at zxid {zxid}"),
            (verdict, _) => report::name(verdict).into(),
        });
        lines
    }

    pub fn as_json(&self, names: &Names) -> Value {
        let servers = self.servers.iter().zip(&names.0).map(|(server, address)| {
            let zxid = server.as_ref().ok().map(Zxid::to_string);
            json!({"address": address, "zxid": zxid, "problem": server.as_ref().err()})
        });
        json!({
            "verdict": report::name(self.verdict()),
            "zxid": self.common.map(|zxid| zxid.to_string()),
            "not_compared": self.obstacle(),
            "odd": names.of(&self.odd),
            "first_difference": self.divergence.as_ref().map(|divergence| json!({
                "after": divergence.after.map(|zxid| zxid.to_string()),
                "zxid": divergence.at.to_string(),
                "sides": names.of_camps(&divergence.camps),
            })),
            "servers": servers.collect::<Value>(),
        })
    }
}
