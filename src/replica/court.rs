//! The leader's part in matters of digests: settling a dispute by majority, and changing settings.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::ledger::Ledger;
use crate::digest::Digest;
use crate::model::codec::{Decoded, Encode, Malformed, Reader};
use crate::model::{DigestSettings, ServerId, Zxid};
use crate::zab::Zab;

/// What a replica tells its leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Report {
    /// The settings in its own configuration.
    Configured(DigestSettings),
    /// Rebuilt from its disk, it still disagrees from `since` on, having applied all through `as_of`.
    Dispute {
        since: Zxid,
        as_of: Zxid,
    },
    Testimony {
        challenge: Zxid,
        digest: Digest,
    },
}

impl Report {
    pub fn encode(self) -> Bytes {
        let mut out = Vec::new();
        match self {
            Self::Configured(settings) => {
                out.push(1);
                settings.encode(&mut out);
            }
            Self::Dispute { since, as_of } => {
                out.push(2);
                [since, as_of].iter().for_each(|zxid| out.fixed(zxid.0));
            }
            Self::Testimony { challenge, digest } => {
                out.push(3);
                [challenge.0, digest.0].into_iter().for_each(|number| out.fixed(number));
            }
        }
        out.into()
    }

    pub fn decode(bytes: &[u8]) -> Decoded<Self> {
        let r = &mut Reader(bytes);
        Ok(match r.byte()? {
            1 => Self::Configured(DigestSettings::decode(r)?),
            2 => Self::Dispute { since: Zxid(r.fixed()?), as_of: Zxid(r.fixed()?) },
            3 => Self::Testimony { challenge: Zxid(r.fixed()?), digest: Digest(r.fixed()?) },
            _ => return Err(Malformed("unknown report")),
        })
    }
}

/// A record that the court wants proposed.
#[derive(Clone, Copy)]
pub(super) enum Motion {
    Challenge { disputed: Zxid },
    Verdict { void_from: Zxid, digest: Digest },
    Settings(DigestSettings),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sitting {
    Idle,
    Hearing {
        challenge: Zxid,
    },
    /// A verdict or new settings were proposed. The draft is stale once that is applied.
    Awaiting(Zxid),
}

pub(super) struct Court {
    sitting: Sitting,
    /// The earliest prediction that is disputed.
    disputed: Option<Zxid>,
    last_verdict: Zxid,
    testimonies: BTreeMap<ServerId, Digest>,
    configured: BTreeMap<ServerId, DigestSettings>,
    /// Some server is configured otherwise than the ensemble is set.
    has_dissent: bool,
    settings: DigestSettings,
}

impl Court {
    /// A trial that an earlier leader left open is held again.
    pub fn new(ledger: &Ledger, settings: DigestSettings) -> Self {
        Self {
            sitting: Sitting::Idle,
            disputed: ledger.trial.map(|trial| trial.disputed),
            last_verdict: ledger.last_verdict,
            testimonies: BTreeMap::new(),
            configured: BTreeMap::new(),
            has_dissent: false,
            settings,
        }
    }

    pub fn hear(&mut self, from: ServerId, report: Report) {
        match report {
            Report::Configured(settings) => {
                self.configured.insert(from, settings);
                self.has_dissent |= settings != self.settings;
            }
            Report::Dispute { since, as_of } if as_of >= self.last_verdict => {
                self.disputed = Some(self.disputed.map_or(since, |earlier| earlier.min(since)));
            }
            Report::Testimony { challenge, digest }
                if self.sitting == (Sitting::Hearing { challenge }) =>
            {
                self.testimonies.insert(from, digest);
            }
            // A verdict or a newer challenge is on its way to the sender.
            Report::Dispute { .. } | Report::Testimony { .. } => {}
        }
    }

    /// Whether the state must stay as it is.
    #[inline]
    pub fn is_in_session(&self) -> bool {
        self.sitting != Sitting::Idle || self.disputed.is_some()
    }

    /// Whether the draft is about to be replaced, and so can predict nothing.
    pub fn is_awaiting(&self) -> bool {
        matches!(self.sitting, Sitting::Awaiting(_))
    }

    pub fn motion(&self, zab: &Zab) -> Option<Motion> {
        match (self.sitting, self.disputed) {
            (Sitting::Idle, Some(disputed)) => Some(Motion::Challenge { disputed }),
            (Sitting::Hearing { .. }, Some(void_from)) => {
                majority(zab, &self.testimonies).map(|digest| Motion::Verdict { void_from, digest })
            }
            // One misconfigured server changes nothing, even when it leads.
            (Sitting::Idle, None) if self.has_dissent => majority(zab, &self.configured)
                .filter(|&agreed| agreed != self.settings)
                .map(Motion::Settings),
            _ => None,
        }
    }

    pub fn note_proposed(&mut self, motion: Motion, zxid: Zxid) {
        self.sitting = Sitting::Awaiting(zxid);
        match motion {
            Motion::Challenge { .. } => {
                self.sitting = Sitting::Hearing { challenge: zxid };
                self.testimonies.clear();
            }
            Motion::Verdict { .. } => (self.disputed, self.last_verdict) = (None, zxid),
            Motion::Settings(settings) => self.settings = settings,
        }
    }

    /// True, once, when what it was waiting for has been applied.
    pub fn adjourns(&mut self, applied: Zxid) -> bool {
        let is_over = matches!(self.sitting, Sitting::Awaiting(zxid) if zxid <= applied);
        if is_over {
            self.sitting = Sitting::Idle;
        }
        is_over
    }
}

fn majority<T: Copy + PartialEq>(zab: &Zab, votes: &BTreeMap<ServerId, T>) -> Option<T> {
    votes.values().copied().find(|vote| zab.is_quorum(|server| votes.get(&server) == Some(vote)))
}
