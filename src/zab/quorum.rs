//! Whose word counts. Membership is data in the journal, and takes effect when it is appended.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::model::{Batch, EnsembleId, Membership, ServerId, Zxid};

/// Tells whether a payload changes the membership, and to what.
pub type MembershipOf = fn(&[u8]) -> Option<Membership>;

/// A membership, and the record that set it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Configuration {
    pub version: Zxid,
    pub members: Membership,
}

/// The last committed configuration in the journal, then those not known to be committed.
pub(super) struct Configurations {
    list: Vec<Configuration>,
    membership_of: MembershipOf,
}

impl Configurations {
    pub fn new(committed: Configuration, membership_of: MembershipOf) -> Self {
        Self { list: vec![committed], membership_of }
    }

    pub fn append(&mut self, batch: &Batch) {
        for (version, payload) in batch.iter() {
            if let Some(members) = (self.membership_of)(payload) {
                self.list.push(Configuration { version, members });
            }
        }
    }

    pub fn commit(&mut self, through: Zxid) {
        while self.list.get(1).is_some_and(|next| next.version <= through) {
            self.list.remove(0);
        }
    }

    pub fn truncate(&mut self, last: Zxid) {
        self.list.retain(|configuration| configuration.version <= last);
    }

    pub fn reset(&mut self, committed: Configuration) {
        self.list = vec![committed];
    }

    pub fn is_changing(&self) -> bool {
        self.list.len() > 1
    }

    /// A leader starts no change before the last is committed, so the latest proves that much.
    pub fn proven(&self) -> Option<Zxid> {
        self.list.iter().nth_back(1).map(|configuration| configuration.version)
    }

    /// The old and the new membership while a change is uncommitted, else the one. A leader starts
    /// no change before the last is committed, so earlier ones no longer matter.
    pub fn in_force(&self, ensemble: Option<EnsembleId>) -> impl Iterator<Item = &Membership> {
        let ours = move |c: &&Configuration| ensemble.is_some_and(|id| id.proposed(c.version));
        self.list.iter().rev().take(2).filter(ours).map(|configuration| &configuration.members)
    }
}

/// The greatest value that a majority of the voters of `members` has reached. The membership of a
/// lone server is empty, and stands for `own_id`.
pub(super) fn majority_value<T: Ord + Copy>(
    members: &Membership,
    own_id: ServerId,
    value_of: impl Fn(ServerId) -> T,
) -> T {
    let voters = members.members().iter().filter(|member| !member.observer);
    let mut values: SmallVec<[T; 8]> = voters.map(|voter| value_of(voter.id)).collect();
    values.sort_unstable_by_key(|&value| Reverse(value));
    values.get(values.len() / 2).copied().unwrap_or_else(|| value_of(own_id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Address, Member};

    #[test]
    fn a_majority_is_more_than_half_of_the_voters() {
        let reached = |voters: u64, observers: u64| {
            let member = |id| Member {
                id: ServerId(id),
                peer: Address { host: String::new(), port: 0 },
                election_port: None,
                client: None,
                observer: id > voters,
            };
            let members = Membership::new((1..=voters + observers).map(member).collect());
            majority_value(&members, ServerId(9), |id| id.0)
        };
        assert_eq!([reached(0, 0), reached(1, 0), reached(2, 0), reached(3, 0)], [9, 1, 1, 2]);
        assert_eq!([reached(4, 0), reached(5, 0), reached(3, 4)], [2, 3, 2]);
    }
}
