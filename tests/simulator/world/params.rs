//! What differs from seed to seed. Each run leaves out some kinds of fault and overdoes others,
//! which finds more than using all of them always (Groce et al., "Swarm Testing").

use fastrand::Rng;
use zoolet::model::{DigestHash, DigestMode, DigestSettings};
use zoolet::watch::PAGE_BYTES;
use zoolet::zab::Tuning;

use super::faults::Fault;
use super::{MS, SECOND, Time};

#[derive(Clone, Debug)]
pub struct Params {
    pub seed: u64,
    pub voters: usize,
    pub observers: usize,
    pub tuning: Tuning,
    pub segment_bytes: u64,
    pub snapshot_after_bytes: u64,
    pub snapshot_block_bytes: usize,
    pub retain_snapshots: usize,
    pub history_bytes: usize,
    pub page_bytes: usize,
    /// Messages cross the network as bytes.
    pub is_framed: bool,
    pub network_delay: Time,
    pub disk_delay: Time,
    pub has_jitter: bool,
    pub clients: usize,
    /// Between two bursts of a client's requests.
    pub think_time: Time,
    pub session_timeout: Time,
    pub faults: Vec<Fault>,
    pub fault_interval: Time,
    /// One step of discovery or sync in this many draws a fault at once.
    pub ambush_odds: u32,
    /// How long faults go on.
    pub storm: Time,
    /// Nothing goes wrong but for elections, so no attached client may notice anything.
    pub is_gentle: bool,
    pub corrupts: bool,
    pub scrub_interval: Option<Time>,
    /// Each time that a server starts, it is configured with one of these.
    pub digests: Vec<DigestSettings>,
}

impl Params {
    /// Default sizes, a fast network and no faults: where a script starts.
    pub fn calm(voters: usize) -> Self {
        Self {
            seed: 1,
            voters,
            observers: 0,
            tuning: Tuning::default(),
            segment_bytes: 16 << 10,
            snapshot_after_bytes: 1 << 40,
            snapshot_block_bytes: 4 << 10,
            retain_snapshots: 3,
            history_bytes: 1 << 20,
            page_bytes: PAGE_BYTES,
            is_framed: false,
            network_delay: MS / 4,
            disk_delay: MS,
            has_jitter: false,
            clients: 0,
            think_time: 100 * MS,
            session_timeout: 10 * SECOND,
            faults: Vec::new(),
            fault_interval: SECOND,
            ambush_odds: u32::MAX,
            storm: 0,
            is_gentle: false,
            corrupts: false,
            scrub_interval: None,
            digests: vec![DigestSettings::default()],
        }
    }

    /// `corrupts` overrides the seed's own choice.
    pub fn from_seed(seed: u64, corrupts: Option<bool>) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let corrupts = corrupts.unwrap_or(rng.u8(..5) < 2);
        let mut harsh = Self {
            seed,
            voters: pick(rng, &[1, 1, 3, 3, 3, 3, 3, 3, 3, 3, 5, 5, 5, 7]),
            observers: pick(rng, &[0, 0, 0, 0, 1, 2]),
            tuning: Tuning {
                window_bytes: pick(rng, &[64, 512, 8 << 20]),
                backlog_bytes: pick(rng, &[64, 1024, 8 << 20]),
                last_counter: pick(rng, &[9, 60, u32::MAX, u32::MAX, u32::MAX, u32::MAX]),
                ..Tuning::default()
            },
            segment_bytes: pick(rng, &[512, 1024, 4096]),
            snapshot_after_bytes: pick(rng, &[1000, 1000, 4000, 16_000, 1 << 40]),
            snapshot_block_bytes: pick(rng, &[40, 400, 4000]),
            retain_snapshots: pick(rng, &[1, 1, 2, 3]),
            is_framed: rng.u8(..4) == 0,
            network_delay: pick(rng, &[MS / 10, MS, 5 * MS, 20 * MS]),
            disk_delay: pick(rng, &[MS / 10, 2 * MS, 20 * MS]),
            has_jitter: rng.bool(),
            clients: rng.usize(1..=5),
            think_time: pick(rng, &[100 * MS, 200 * MS, 500 * MS]),
            session_timeout: pick(rng, &[1200 * MS, 2 * SECOND, 4 * SECOND]),
            faults: Fault::some(rng),
            fault_interval: pick(rng, &[150 * MS, 400 * MS, SECOND]),
            ambush_odds: pick(rng, &[4, 12, 40, u32::MAX]),
            storm: pick(rng, &[3 * SECOND, 5 * SECOND, 8 * SECOND]),
            is_gentle: false,
            corrupts,
            scrub_interval: Some(pick(rng, &[300 * MS, SECOND, 3 * SECOND])),
            digests: (0..rng.u8(1..=3)).map(|_| any_digests(rng, corrupts)).collect(),
            history_bytes: pick(rng, &[0, 1000, 3000, 10_000, 10_000, 1 << 20]),
            page_bytes: pick(rng, &[1, 1, 300, PAGE_BYTES]),
        };
        if corrupts {
            let share = harsh.faults.len().div_ceil(pick(rng, &[1, 2, 4]));
            harsh.faults.extend(vec![Fault::CorruptTree; share]);
            harsh.faults.extend(vec![Fault::ForgeSnapshot; rng.usize(..3)]);
        }
        if corrupts || harsh.voters == 1 || rng.u8(..10) > 0 {
            return harsh;
        }
        Self {
            faults: vec![Fault::LoseLeader],
            is_gentle: true,
            ambush_odds: u32::MAX,
            // A follower that needs a snapshot does lose its clients.
            snapshot_after_bytes: 1 << 40,
            session_timeout: 6 * SECOND,
            has_jitter: false,
            ..harsh
        }
    }
}

/// Only realtime checks promise to catch every kind of corruption.
fn any_digests(rng: &mut Rng, corrupts: bool) -> DigestSettings {
    use {DigestHash::*, DigestMode::*};
    let mode =
        if corrupts { Realtime } else { pick(rng, &[Realtime, Realtime, Realtime, Online, Off]) };
    DigestSettings { mode, hash: pick(rng, &[Xxh3, Xxh3, Crc32, Sha256]) }
}

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
