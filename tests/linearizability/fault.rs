use fastrand::Rng;

use crate::ensemble::{Ensemble, until};
use crate::relay::Cut;

/// All but `KillAll` leave a majority that can reach each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillOne,
    KillLeader,
    KillAll,
    /// SIGSTOP, most often of the leader.
    Freeze,
    /// A minority, with or without the leader, is cut off from the rest.
    FullPartition,
    /// The leader is cut off from some followers, which still reach the others.
    PartialPartition,
    /// The leader only hears, or is only heard.
    OneWayPartition,
}

impl Fault {
    pub const ALL: [Self; 7] = [
        Self::KillOne,
        Self::KillLeader,
        Self::KillAll,
        Self::Freeze,
        Self::FullPartition,
        Self::PartialPartition,
        Self::OneWayPartition,
    ];

    pub fn inflict(self, ensemble: &mut Ensemble, random: &mut Rng) {
        let size = ensemble.size();
        if self == Self::KillOne {
            return ensemble.kill(&[random.choice(ensemble.running()).unwrap()]);
        }
        let leader = ensemble.leader();
        let mut order: Vec<_> = (0..size).filter(|&server| server != leader).collect();
        random.shuffle(&mut order);
        order.insert(0, leader);
        let followers = &order[1..];
        let how = if random.u8(..3) == 0 { Cut::Reset } else { Cut::Blackhole };
        let cut = |senders: &[usize], receivers: &[usize]| {
            for &from in senders {
                receivers.iter().for_each(|&to| ensemble.relay.cut(from, to, how));
            }
        };
        let severed = match self {
            Self::KillOne | Self::KillLeader => return ensemble.kill(&[leader]),
            Self::KillAll => return ensemble.kill(&order),
            Self::Freeze => return ensemble.freeze(order[usize::from(random.u8(..4) == 0)]),
            Self::FullPartition => {
                let minority = random.usize(1..=size / 2);
                let with_leader = if random.u8(..4) == 0 { size - minority } else { minority };
                let (near, far) = order.split_at(with_leader);
                cut(near, far);
                cut(far, near);
                far
            }
            Self::PartialPartition => {
                let far = &followers[..random.usize(1..followers.len())];
                cut(&[leader], far);
                cut(far, &[leader]);
                far
            }
            Self::OneWayPartition => {
                let ends = [&[leader][..], followers];
                let sender = random.usize(..2);
                cut(ends[sender], ends[1 - sender]);
                followers
            }
        };
        // With a way round the relay, they would go on following it.
        until("the partition to bite", || {
            let is_deposed = ensemble.mode(leader).as_deref() != Some("leader");
            let are_lost = || severed.iter().all(|&server| ensemble.mode(server).is_none());
            (is_deposed || are_lost()).then_some(())
        });
    }
}
