//! What each server keeps telling the others: its heartbeat and its ballot in one.

use super::Promises;
use crate::model::codec::{Decoded, Encode, Malformed, Reader};
use crate::model::{EnsembleId, Epoch, ServerId, Zxid};

/// `attempt` tells one bid for leadership from the same server's next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Looking,
    Following { leader: ServerId, attempt: u64, established: bool },
    Leading { attempt: u64, established: bool },
}

impl Stance {
    /// A settled server takes no part in elections, so a flapping peer cannot unseat its leader.
    pub fn is_settled(self) -> bool {
        matches!(
            self,
            Self::Following { established: true, .. } | Self::Leading { established: true, .. }
        )
    }
}

/// It steers elections, but promises nothing: only discovery does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub stance: Stance,
    pub promises: Promises,
    pub last: Zxid,
    pub committed: Zxid,
    /// It reaches a quorum that would follow it.
    pub could_lead: bool,
    /// Its disk has stopped completing writes.
    pub stalled: bool,
}

impl Status {
    /// The server for which this is greatest has every committed record.
    pub fn recency(&self) -> (Epoch, Zxid) {
        (self.promises.current_epoch, self.last)
    }

    /// Whether it belongs to its ensemble for good. A leader proposes only once a quorum has
    /// stored the id, so any record of that ensemble proves that the founding succeeded.
    pub fn is_bound(&self) -> bool {
        self.promises.ensemble.is_some_and(|ensemble| ensemble.proposed(self.last))
    }

    /// Whether it brings data to a founding, as a server does after the operator has recovered it.
    pub fn is_seed(&self) -> bool {
        self.last > Zxid::ZERO && !self.is_bound() && !self.promises.forgetful
    }

    /// Whether taking on `leader`'s history would overwrite no other ensemble's data.
    pub fn may_follow(&self, leader: &Self) -> bool {
        let ours = self.promises.ensemble;
        if self.last == Zxid::ZERO || ours.is_some() && ours == leader.promises.ensemble {
            return true;
        }
        // Damage took its record of which ensemble this is, and only that ensemble can mend it.
        if ours.is_none() && self.promises.forgetful {
            return leader.is_bound();
        }
        // Data that is yet to found an ensemble yields only to a longer copy of itself.
        !self.is_bound() && !leader.is_bound() && leader.last >= self.last
    }

    /// Progress under a settled leader is no news: it waits for the next heartbeat.
    pub(super) fn is_news_after(&self, earlier: &Self) -> bool {
        if self.stance.is_settled() && self.is_bound() == earlier.is_bound() {
            *earlier != Self { last: earlier.last, committed: earlier.committed, ..*self }
        } else {
            earlier != self
        }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        match self.stance {
            Stance::Looking => out.push(0),
            Stance::Following { leader, attempt, established } => {
                out.extend([1, established.into()]);
                out.varint(attempt);
                out.varint(leader.0);
            }
            Stance::Leading { attempt, established } => {
                out.extend([2, established.into()]);
                out.varint(attempt);
            }
        }
        let Promises { accepted_epoch, current_epoch, ensemble, forgetful } = self.promises;
        out.varint(accepted_epoch.0.into());
        out.varint(current_epoch.0.into());
        out.varint(ensemble.map_or(0, |ensemble| ensemble.0));
        out.push(forgetful.into());
        out.varint(self.last.0);
        out.varint(self.committed.0);
        out.extend([self.could_lead, self.stalled].map(u8::from));
    }

    pub(super) fn decode(reader: &mut Reader<'_>) -> Decoded<Self> {
        Ok(Self {
            stance: match reader.byte()? {
                0 => Stance::Looking,
                1 => Stance::Following {
                    established: reader.flag()?,
                    attempt: reader.varint()?,
                    leader: ServerId(reader.varint()?),
                },
                2 => Stance::Leading { established: reader.flag()?, attempt: reader.varint()? },
                _ => return Err(Malformed("unknown stance")),
            },
            promises: Promises {
                accepted_epoch: Epoch(reader.number()?),
                current_epoch: Epoch(reader.number()?),
                ensemble: Some(reader.varint()?).filter(|&id| id != 0).map(EnsembleId),
                forgetful: reader.flag()?,
            },
            last: Zxid(reader.varint()?),
            committed: Zxid(reader.varint()?),
            could_lead: reader.flag()?,
            stalled: reader.flag()?,
        })
    }
}
