//! Whether this replica's tree can be trusted, going by the journal. Replay and the running replica
//! keep the same ledger, so a restart finds the verdict on an old mismatch and raises no alarm.

use std::fmt;

use crate::digest::{Digest, DigestLog};
use crate::model::{Body, DigestMode, Transaction, Zxid};
use crate::tree::{Effects, Tree};

/// Where a digest was not what it should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub zxid: Zxid,
    pub actual: Digest,
    pub expected: Digest,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The leader predicted another digest. Either of the two may be at fault.
    Prediction,
    /// The tree no longer hashes to its own running digest.
    Scrub,
    /// A majority of the voters has another digest.
    Outvoted,
    /// A prediction is disputed, and no majority has agreed on a digest.
    NoMajority,
    /// A prediction is disputed, and this server is the only voter.
    SoleWitness,
    /// A change of digest settings had no effect.
    SettingsNotTaken,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { zxid, actual, expected, cause } = self;
        match cause {
            Cause::Prediction => write!(
                f,
                "its digest at zxid {zxid} is {actual}, but the leader predicted {expected}"
            ),
            Cause::Scrub => {
                write!(f, "its tree at zxid {zxid} hashes to {actual}, but should to {expected}")
            }
            Cause::Outvoted => {
                write!(f, "its digest at zxid {zxid} is {actual}, but the majority's is {expected}")
            }
            Cause::NoMajority => write!(
                f,
                "the digest at zxid {zxid} is disputed, and no majority of the voters agrees on one \
                 (this server's is {actual}); it waits for the other voters"
            ),
            Cause::SoleWitness => write!(
                f,
                "the digest at zxid {zxid} is disputed, and no other voter can check this server's \
                 ({actual})"
            ),
            Cause::SettingsNotTaken => {
                write!(f, "its tree did not take on the digest settings of zxid {zxid}")
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Doubt {
    /// The first transaction after which the tree may have been wrong.
    pub since: Zxid,
    pub finding: Finding,
}

/// A challenge that has no verdict yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Trial {
    pub challenge: Zxid,
    pub disputed: Zxid,
    /// This replica's at the challenge.
    pub digest: Digest,
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// While there is one, transactions are still applied, but nobody is shown the tree.
    pub(super) doubt: Option<Doubt>,
    pub(super) trial: Option<Trial>,
    pub(super) last_verdict: Zxid,
    pub(super) log: DigestLog,
}

impl Ledger {
    /// Applies `transaction`, and says whether its result may be shown.
    #[inline]
    pub fn apply<'a>(
        &mut self,
        tree: &mut Tree,
        zxid: Zxid,
        transaction: &'a Transaction<'_>,
        effects: &mut Effects<'a>,
    ) -> bool {
        let (before, is_predicted) =
            (tree.digest(), tree.digest_settings().mode == DigestMode::Realtime);
        tree.apply(zxid, transaction, effects);
        self.log.record(zxid, tree.digest());
        let actual =
            if matches!(transaction.body, Body::Digests(_)) { before } else { tree.digest() };
        let expected = Digest(transaction.digest);
        match transaction.body {
            Body::Challenge { disputed } => {
                self.trial = Some(Trial { challenge: zxid, disputed, digest: actual })
            }
            Body::Verdict { .. } => {
                // An earlier doubt may have been the leader's fault, and says nothing of this one.
                let finding = Finding { zxid, actual, expected, cause: Cause::Outvoted };
                self.doubt = (actual != expected).then_some(Doubt { since: zxid, finding });
                (self.trial, self.last_verdict) = (None, zxid);
            }
            _ if actual != expected && is_predicted && self.trial.is_none() => {
                let finding = Finding { zxid, actual, expected, cause: Cause::Prediction };
                self.doubt.get_or_insert(Doubt { since: zxid, finding });
            }
            // Its prediction is of the digest before it, and so says nothing of its effect.
            Body::Digests(settings) if settings != tree.digest_settings() => {
                let finding = Finding { zxid, actual, expected, cause: Cause::SettingsNotTaken };
                self.doubt.get_or_insert(Doubt { since: zxid, finding });
            }
            _ => {}
        }
        self.doubt.is_none()
    }

    /// Why the tree is not trusted, if it is not.
    pub fn finding(&self) -> Option<Finding> {
        self.doubt.map(|doubt| doubt.finding)
    }

    /// The trial under way is not ending, so this replica's tree is as suspect as any.
    pub(super) fn doubt_for_lack_of_verdict(&mut self) {
        if let Some(Trial { disputed, digest, .. }) = self.trial {
            let since = self.doubt.map_or(disputed, |doubt| doubt.since.max(disputed));
            let finding = Finding {
                zxid: disputed,
                actual: digest,
                expected: digest,
                cause: Cause::NoMajority,
            };
            self.doubt = Some(Doubt { since, finding });
        }
    }
}
