use std::fmt;

use super::outlets::Replica;
use crate::model::{Error, Membership, ServerId, Zxid};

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
    /// Closed, or not serving because of [`Status::failure`].
    Stopped,
}

impl Role {
    pub(super) fn of(replica: &Replica, id: ServerId) -> Self {
        let members = || replica.zab().memberships().flat_map(Membership::members);
        match replica.leader() {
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
        !matches!(self, Self::Looking | Self::Stopped)
    }

    /// In lower case, as ZooKeeper's `srvr` gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Looking => "looking",
            Self::Standalone => "standalone",
            Self::Leader => "leader",
            Self::Follower => "follower",
            Self::Observer => "observer",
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
    /// Why it has stopped. It keeps trying to start again where that can help, as with a full disk.
    pub failure: Option<Error>,
}

/// The part of a [`Status`] that only the engine knows.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Standing {
    pub role: Role,
    pub leader: Option<ServerId>,
    pub votes: bool,
    pub failure: Option<Error>,
}
