//! What goes wrong, and when.

use fastrand::Rng;
use zoolet::journal::{Area, FileName};
use zoolet::model::{Body, Transaction, Zxid};
use zoolet::zab::{DiskOp, Message, Output};

use super::params::pick;
use super::{Crash, Id, MS, NEVER, SECOND, Sim, Time};
use crate::oracle::Mark;

/// Without a limit, some runs would never get past discovery.
const MOST_AMBUSHES: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    SeverLink,
    DelayLink,
    Isolate,
    /// One server hears nobody, or nobody hears it.
    IsolateOneWay,
    /// The others notice at once that they have lost it, and it does not.
    Desert,
    Split,
    PartialPartition,
    Crash,
    CrashAll,
    /// At one of the next few operations on its disk.
    CrashAtDisk,
    FailSync,
    FillDisk,
    StallDisk,
    FlipBit,
    Wipe,
    Pause,
    JumpClock,
    CorruptTree,
    ForgeSnapshot,
    Reconfigure,
    /// Only while all else is well.
    LoseLeader,
}

impl Fault {
    /// Repeats make a fault more likely.
    pub(super) fn some(rng: &mut Rng) -> Vec<Self> {
        use Fault::*;
        let network =
            [SeverLink, DelayLink, Isolate, IsolateOneWay, Desert, Split, PartialPartition];
        let machine = [Crash, CrashAll, CrashAtDisk, CrashAtDisk, Pause, JumpClock];
        let rest = [FailSync, FillDisk, StallDisk, FlipBit, Wipe, Reconfigure, Reconfigure];
        let all = [&network[..], &machine, &rest].concat();
        let kinds: Vec<_> = (0..rng.u8(2..10)).map(|_| pick(rng, &all)).collect();
        kinds.into_iter().flat_map(|kind| vec![kind; rng.usize(1..4)]).collect()
    }
}

pub(super) struct Nemesis {
    pub due: Time,
    victim: Option<Id>,
    ambushes: u32,
    /// When each disk that was filled has room again.
    full_disks: Vec<(Time, Id)>,
}

impl Default for Nemesis {
    fn default() -> Self {
        Self { due: NEVER, victim: None, ambushes: 0, full_disks: Vec::new() }
    }
}

impl Sim {
    /// Sometimes brings the next fault forward, to strike in the middle of a delicate step.
    pub(super) fn lie_in_wait(&mut self, id: Id, output: &Output) {
        use Message::*;
        let other = match output {
            Output::Send { to, message } => match message {
                NewEpoch { .. } | AckEpoch { .. } | Diff { .. } | Snapshot { .. } => to.0 as Id,
                NewLeader | AckNewLeader | UpToDate | Reinstate => to.0 as Id,
                _ => return,
            },
            Output::Disk(DiskOp::Truncate(_) | DiskOp::InstallSnapshot) => id,
            Output::Disk(DiskOp::Append(batch)) => {
                let changes = |(_, payload)| {
                    use Body::*;
                    let body = Transaction::decode(payload).map(|transaction| transaction.body);
                    matches!(
                        body,
                        Ok(Members { .. } | Digests(_) | Challenge { .. } | Verdict { .. })
                    )
                };
                if !batch.iter().any(changes) {
                    return;
                }
                id
            }
            _ => return,
        };
        let is_armed = self.nemesis.due != NEVER && self.nemesis.ambushes < MOST_AMBUSHES;
        if is_armed && self.one_in(self.params.ambush_odds) {
            let moment = self.params.network_delay + self.params.disk_delay;
            self.nemesis.due = self.now + self.rng.u64(..2 * moment);
            self.nemesis.victim = Some(pick(&mut self.rng, &[id, other]));
            self.nemesis.ambushes += 1;
        }
    }

    /// The leader of the latest epoch, among the servers that think they lead.
    pub fn leader(&self) -> Option<Id> {
        let leads = |&id: &Id| {
            self.servers[id].replica().and_then(|r| r.leader()).is_some_and(|l| l.0 == id as u64)
        };
        let epoch = |&id: &Id| self.servers[id].status().map(|s| s.promises.current_epoch);
        (0..self.servers.len()).filter(leads).max_by_key(epoch)
    }

    /// The end of a fault that starts now.
    fn some_time_on(&mut self) -> Time {
        let most =
            pick(&mut self.rng, &[20 * MS, 300 * MS, SECOND, SECOND, 2 * SECOND, 4 * SECOND]);
        self.now + self.rng.u64(most / 4..most)
    }

    pub(super) fn crash_by_chance(&mut self, id: Id) {
        let how = pick(&mut self.rng, &[Crash::Kill, Crash::PowerLoss, Crash::PowerLoss]);
        let starts_at = self.some_time_on();
        self.crash(id, how, starts_at);
        if self.params.faults.contains(&Fault::CrashAtDisk) && self.is_storming() && self.one_in(3)
        {
            self.servers[id].disk.crash_after(self.rng.u64(..12));
        }
    }

    pub(super) fn is_storming(&self) -> bool {
        self.nemesis.due != NEVER
    }

    pub(super) fn start_storm(&mut self) {
        self.nemesis.due = self.now + self.rng.u64(..2 * self.params.fault_interval);
    }

    pub(super) fn strike(&mut self) {
        let now = self.now;
        self.nemesis.due = now + self.rng.u64(1..2 * self.params.fault_interval);
        for (_, id) in self.nemesis.full_disks.extract_if(.., |(until, _)| *until <= now) {
            self.servers[id].disk.set_free_space(None);
        }
        let fault = pick(&mut self.rng, &self.params.faults);
        let count = self.servers.len();
        let leader = self.leader().filter(|_| self.rng.bool());
        let victim = self.nemesis.victim.take().or(leader).unwrap_or(self.rng.usize(..count));
        let (other, until) = (self.rng.usize(..count), self.some_time_on());
        self.trace(format_args!("FAULT {fault:?} on {victim} and {other} until {}", until / MS));
        let (sides, pairs) = (self.rng.u32(..), self.rng.u128(..));
        let server = &mut self.servers[victim];
        match fault {
            Fault::SeverLink => {
                let noticed = [(); 2].map(|()| pick(&mut self.rng, &[now, until, NEVER]));
                self.sever([victim, other], noticed);
            }
            Fault::DelayLink => self.block(until, |from, to| (from, to) == (victim, other)),
            Fault::Isolate => self.block(until, |from, to| from == victim || to == victim),
            Fault::IsolateOneWay => self.block(until, |from, to| [from, to][other % 2] == victim),
            Fault::Desert => {
                (0..count).for_each(|other| self.sever([other, victim], [now, NEVER]));
                self.block(until, |_, to| to == victim);
            }
            Fault::Split => self.block(until, |from, to| (sides >> from ^ sides >> to) & 1 == 1),
            Fault::PartialPartition => self
                .block(until, |from, to| pairs >> (from.min(to) * count + from.max(to)) & 1 == 1),
            Fault::Crash => self.crash_by_chance(victim),
            Fault::CrashAll => (0..count).for_each(|id| self.crash_by_chance(id)),
            Fault::CrashAtDisk => {
                let most = pick(&mut self.rng, &[4, 12, 40]);
                server.disk.crash_after(self.rng.u64(..most));
            }
            Fault::FailSync => server.disk.fail_sync_after(self.rng.u64(..6)),
            Fault::FillDisk => {
                server.disk.set_free_space(Some(self.rng.u64(..1500)));
                self.nemesis.full_disks.push((until, victim));
            }
            Fault::StallDisk => server.stalled_until = until + self.rng.u64(..2) * 3 * SECOND,
            Fault::FlipBit => self.flip_bit(victim),
            Fault::Wipe => self.destroy(victim, until),
            Fault::Pause => server.paused_until = until,
            Fault::JumpClock => server.wall_offset += self.rng.i64(-3_600_000..3_600_000),
            Fault::CorruptTree => self.corrupt_by_chance(victim),
            Fault::ForgeSnapshot => self.forge_by_chance(victim, until),
            Fault::Reconfigure => self.operate(),
            Fault::LoseLeader => self.lose_leader(until),
        }
    }

    /// Holds back what `is_cut` senders send to its receivers.
    pub fn block(&mut self, until: Time, is_cut: impl Fn(Id, Id) -> bool) {
        for (from, row) in self.network.blocked_until.iter_mut().enumerate() {
            row.iter_mut().enumerate().filter(|(to, _)| is_cut(from, *to)).for_each(|(_, at)| {
                *at = until;
            });
        }
        self.servers.iter_mut().for_each(|server| server.wake(self.now));
    }

    fn destroy(&mut self, id: Id, starts_at: Time) {
        let server = &self.servers[id];
        let has_records = server.storage.is_marked() && server.witness.durable.last > Zxid::ZERO;
        match self.can_spare(id) {
            true if has_records && self.one_in(3) => self.lose_manifest(id, starts_at),
            true => self.wipe(id, starts_at),
            false => {}
        }
    }

    /// It holds the server's promises, and the list of its files.
    pub fn lose_manifest(&mut self, id: Id, starts_at: Time) {
        self.coverage.reach(Mark::LostManifest);
        self.crash(id, Crash::Kill, starts_at);
        self.update_settings(id);
        self.servers[id].disk.delete(Area::Data, &FileName::Manifest.to_string());
        self.servers[id].witness.note_lost_file();
    }

    pub fn wipe(&mut self, id: Id, starts_at: Time) {
        self.coverage.reach(Mark::Wipe);
        self.crash(id, Crash::Kill, starts_at);
        self.update_settings(id);
        self.servers[id].disk.wipe();
        self.servers[id].witness.note_wipe();
    }

    /// Damage past the last mark cannot be told from a torn write, so none is done there.
    fn flip_bit(&mut self, id: Id) {
        if !self.servers[id].storage.is_marked() || !self.can_spare(id) {
            return;
        }
        self.update_settings(id);
        let server = &mut self.servers[id];
        if let Some((area, name, bit)) = server.disk.flip_random_bit() {
            server.witness.note_flip(&server.disk, area, &name, bit);
            self.trace(format_args!("{id} has bit {bit} of {name} flipped"));
            if self.rng.bool() {
                self.crash_by_chance(id);
            }
        }
    }

    fn lose_leader(&mut self, until: Time) {
        let is_served =
            |server: &super::Server| server.replica().and_then(|r| r.leader()).is_some();
        if let Some(leader) = self.leader().filter(|_| self.servers.iter().all(is_served)) {
            self.coverage.reach(Mark::InvisibleElection);
            let how = pick(&mut self.rng, &[Crash::Kill, Crash::PowerLoss]);
            self.crash(leader, how, until);
            self.nemesis.due += 1500 * MS;
        }
    }

    /// Ends every fault, and starts every server that is down.
    pub fn heal(&mut self) {
        self.trace(format_args!("HEAL"));
        self.nemesis = Nemesis::default();
        self.network.holds = Default::default();
        self.block(0, |_, _| true);
        for server in &mut self.servers {
            (server.paused_until, server.stalled_until, server.misapplies) = (0, 0, false);
            server.due = self.now;
            server.disk.heal();
        }
    }
}
