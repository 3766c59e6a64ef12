use std::fmt;

use super::outlets::Replica;
use crate::model::{DigestSettings, Error, Membership, ServerId, Zxid};

/// What a server is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Electing a leader, or catching up with one.
    #[default]
    Looking,
    /// Serving, with no peers.
    Standalone,
    Leader,
    Follower,
    /// Serving, but not a voter.
    Observer,
    /// Not serving while its digest is in doubt; [`Status::failure`] says why.
    Repairing,
    /// Closed, or not serving because of [`Status::failure`].
    Stopped,
}

impl Role {
    pub(super) fn of(replica: &Replica, id: ServerId) -> Self {
        let members = || replica.zab().memberships().flat_map(Membership::members);
        match replica.leader() {
            _ if replica.finding().is_some() => Self::Repairing,
            _ if replica.failure().is_some() => Self::Stopped,
            None => Self::Looking,
            Some(_) if members().next().is_none() => Self::Standalone,
            Some(leader) if leader == id => Self::Leader,
            Some(_) if members().any(|member| member.id == id && !member.observer) => {
                Self::Follower
            }
            Some(_) => Self::Observer,
        }
    }

    pub fn is_serving(self) -> bool {
        !matches!(self, Self::Looking | Self::Repairing | Self::Stopped)
    }

    /// In lower case, as ZooKeeper's `srvr` gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Looking => "looking",
            Self::Standalone => "standalone",
            Self::Leader => "leader",
            Self::Follower => "follower",
            Self::Observer => "observer",
            Self::Repairing => "repairing",
            Self::Stopped => "stopped",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A server's state at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    pub id: ServerId,
    pub role: Role,
    pub leader: Option<ServerId>,
    /// Whether quorums count on it. A new or damaged server does not vote until it has caught up.
    pub votes: bool,
    /// As of `zxid`; empty for a lone server.
    pub members: Membership,
    /// The last transaction applied.
    pub zxid: Zxid,
    /// Of the state at `zxid`. It is the same on every healthy replica.
    pub digest: u64,
    /// The ensemble's, as of `zxid`.
    pub digest_settings: DigestSettings,
    /// How often since it was opened it has found its digest wrong, and served again after that.
    pub divergences: u64,
    pub repairs: u64,
    /// Why it has stopped. It keeps trying to start again where that can help, as with a full disk.
    pub failure: Option<Error>,
}

/// News of a server, for [`Server::on_event`](crate::Server::on_event).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// Its role or its leader has changed.
    RoleChanged { role: Role, leader: Option<ServerId> },
    /// Its digest was wrong at `zxid`. It has stopped answering, and is repairing itself.
    Diverged { zxid: Zxid, description: String },
    /// It serves again, with a state that agrees as of `zxid`.
    Repaired { zxid: Zxid },
    /// It has stopped for another reason, such as a full disk, and keeps trying to start again.
    Failed(Error),
    /// It has stopped for good. Close it, and open it again once the cause is mended.
    GaveUp(Error),
}

/// The part of a [`Status`] that only the engine knows.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Standing {
    pub role: Role,
    pub leader: Option<ServerId>,
    pub votes: bool,
    pub divergences: u64,
    pub repairs: u64,
    pub has_given_up: bool,
    pub failure: Option<Error>,
}
