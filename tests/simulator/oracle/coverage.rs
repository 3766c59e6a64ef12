//! Which rare branches a run has reached. A check that is never exercised proves nothing.

use std::fmt;

macro_rules! marks {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mark { $($name),* }

        const MARKS: &[Mark] = &[$(Mark::$name),*];
    };
}

marks! {
    Diff Trunc Snap SnapInstalled ReadFromDisk ReadOfPurged Purge Rollover InheritedTail
    EpochAcceptedTwice QuorumRound StalledDisk InvisibleElection
    CrashInAppend CrashInSync CrashInSnapshot CrashInRecovery Reopen Salvage Wipe Reinstate
    LostManifest Scrub SettingsChange DigestsOnline DigestsOff
    MemberAdded MemberRemoved MemberPromoted MemberDemoted LeaderRemoved LoneServerGrew
    SessionResumed SessionMoved SessionClosed SessionExpired ClientLostToSnapshot
    ClientLostToSilence LocalRead WatchFired RestoredWatchFired EmbeddedWatchesRestored Reaped
    FeedChange FeedReplayed ReplayOfPages FeedReset PushRefused FeedBackedUp ListingOfPages
    HeldBehindListing ListingInterrupted EventHidden ChangeHidden HiddenByLaterAcl SubtreeHidden
    CorruptTree CorruptLeader CorruptLoneServer DroppedApply ForgedSnapshot CorruptionGone
    ScrubAlarm Rebuild Misprediction Dispute Verdict Outvoted Refetch NoMajority TrialAcrossElection
}

impl Mark {
    /// Whether a seed with corruption, or one without, can reach it.
    pub fn is_possible(self, corrupts: bool) -> bool {
        match self {
            Self::InvisibleElection | Self::DigestsOnline | Self::DigestsOff => !corrupts,
            _ => corrupts || (self as usize) < Self::CorruptTree as usize,
        }
    }
}

/// For each mark, how many runs reached it.
#[derive(Clone)]
pub struct Coverage([u64; MARKS.len()]);

impl Default for Coverage {
    fn default() -> Self {
        Self([0; MARKS.len()])
    }
}

impl Coverage {
    pub fn reach(&mut self, mark: Mark) {
        self.0[mark as usize] = 1;
    }

    pub fn has_reached(&self, mark: Mark) -> bool {
        self.0[mark as usize] > 0
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours += theirs);
    }

    pub fn missed(&self) -> Vec<Mark> {
        MARKS.iter().copied().filter(|&mark| !self.has_reached(mark)).collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        MARKS.iter().zip(self.0).try_for_each(|(mark, runs)| writeln!(f, "{runs:>9} {mark:?}"))
    }
}
