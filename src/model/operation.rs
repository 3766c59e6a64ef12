//! What a client asks and is told, whether it sits in this process or behind a socket.
//! These types borrow from the buffer they were decoded from, or from the tree.

use std::borrow::Cow;
use std::ops::BitOr;
use std::time::Duration;

use super::{
    Acl, AclList, BackupQuery, ErrorCode, FeedQuery, Names, Page, Password, SessionId, Stat, Zxid,
};

/// As an expected version, matches every version.
pub const ANY_VERSION: i32 = -1;

/// How long a new znode lives, and whether a sequence number is appended to its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CreateMode {
    #[default]
    Persistent,
    PersistentSequential,
    /// Deleted when the session that created it ends.
    Ephemeral,
    EphemeralSequential,
    /// Deleted once its last child is.
    Container,
    /// Deleted once it has no children and its data has not been set for this long.
    Ttl(Duration),
    TtlSequential(Duration),
}

impl CreateMode {
    pub fn is_sequential(self) -> bool {
        matches!(
            self,
            Self::PersistentSequential | Self::EphemeralSequential | Self::TtlSequential(_)
        )
    }

    /// From ZooKeeper's number for a mode. `ttl` must be given for the TTL modes, and only for them.
    pub fn from_flags(flags: i32, ttl: Option<Duration>) -> Result<Self, ErrorCode> {
        Ok(match (flags, ttl) {
            (0, None) => Self::Persistent,
            (1, None) => Self::Ephemeral,
            (2, None) => Self::PersistentSequential,
            (3, None) => Self::EphemeralSequential,
            (4, None) => Self::Container,
            (5, Some(ttl)) => Self::Ttl(ttl),
            (6, Some(ttl)) => Self::TtlSequential(ttl),
            _ => return Err(ErrorCode::BadArguments),
        })
    }

    /// The reverse of [`CreateMode::from_flags`].
    pub fn to_flags(self) -> (i32, Option<Duration>) {
        match self {
            Self::Persistent => (0, None),
            Self::Ephemeral => (1, None),
            Self::PersistentSequential => (2, None),
            Self::EphemeralSequential => (3, None),
            Self::Container => (4, None),
            Self::Ttl(ttl) => (5, Some(ttl)),
            Self::TtlSequential(ttl) => (6, Some(ttl)),
        }
    }
}

/// An operation that the leader must order. Nothing in it has been checked yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Write<'a> {
    Create {
        path: Cow<'a, str>,
        data: Option<Cow<'a, [u8]>>,
        acl: AclList,
        mode: CreateMode,
    },
    Delete {
        path: Cow<'a, str>,
        version: i32,
    },
    SetData {
        path: Cow<'a, str>,
        data: Option<Cow<'a, [u8]>>,
        version: i32,
    },
    SetAcl {
        path: Cow<'a, str>,
        acl: AclList,
        version: i32,
    },
    /// Only within a multi.
    Check {
        path: Cow<'a, str>,
        version: i32,
    },
}

impl Write<'_> {
    /// About what it takes on the client port.
    pub fn size(&self) -> usize {
        let (data, acl) = match self {
            Self::Create { data, acl, .. } => (data.as_deref(), &acl[..]),
            Self::SetData { data, .. } => (data.as_deref(), &[][..]),
            Self::SetAcl { acl, .. } => (None, &acl[..]),
            Self::Delete { .. } | Self::Check { .. } => (None, &[][..]),
        };
        let acl_size: usize =
            acl.iter().map(|entry| 12 + entry.scheme().len() + entry.id().len()).sum();
        24 + self.path().len() + data.map_or(0, <[u8]>::len) + acl_size
    }

    pub fn path(&self) -> &str {
        match self {
            Self::Create { path, .. }
            | Self::Delete { path, .. }
            | Self::SetData { path, .. }
            | Self::SetAcl { path, .. }
            | Self::Check { path, .. } => path,
        }
    }
}

/// A set of the kinds of watch that ZooKeeper has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WatchKinds(pub u8);

impl WatchKinds {
    pub const NONE: Self = Self(0);
    /// Set by `exists` and `getData`; fires once.
    pub const DATA: Self = Self(1);
    /// Set by `getChildren`; fires once.
    pub const CHILDREN: Self = Self(2);
    pub const PERSISTENT: Self = Self(4);
    pub const RECURSIVE: Self = Self(8);
    pub const ANY: Self = Self(15);

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The one-shot kinds that `event` sets off.
    pub fn used_up_by(event: EventKind) -> Self {
        match event {
            EventKind::Created | EventKind::DataChanged => Self::DATA,
            EventKind::Deleted => Self::DATA | Self::CHILDREN,
            EventKind::ChildrenChanged => Self::CHILDREN,
        }
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for WatchKinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What one of ZooKeeper's watches reports, by its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Created = 1,
    Deleted = 2,
    DataChanged = 3,
    ChildrenChanged = 4,
}

/// An operation that this server answers by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Read<'a> {
    /// Empty where the query takes none.
    pub path: Cow<'a, str>,
    pub query: Query,
}

impl Read<'_> {
    pub fn into_owned(self) -> Read<'static> {
        Read { path: self.path.into_owned().into(), query: self.query }
    }
}

/// The kinds of [`Read`], each with the [`Reply`] it gets.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// [`Reply::Stat`]
    Exists { watch: bool },
    /// [`Reply::Data`]
    Data { watch: bool },
    /// [`Reply::Children`]
    Children { watch: bool },
    /// [`Reply::Acl`]
    Acl,
    /// [`Reply::Count`]
    DescendantCount,
    /// [`Reply::Paths`]: the session's ephemerals whose paths start with this one.
    Ephemerals,
    /// [`Reply::Identities`]
    WhoAmI,
    /// [`Reply::Done`]
    AddWatch(WatchKinds),
    /// [`Reply::Done`]
    CheckWatches(WatchKinds),
    /// [`Reply::Done`]
    RemoveWatches(WatchKinds),
    /// [`Reply::Done`]
    SetWatches(Box<SetWatches>),
    /// [`Reply::Page`]
    Feed(Box<FeedQuery>),
    /// [`Reply::Block`]
    Backup(BackupQuery),
    /// [`Reply::MultiRead`]. Holds `Data` and `Children` queries that set no watch.
    Multi(Vec<Read<'static>>),
    /// [`Reply::Synced`], once this server has all that was committed when the request arrived.
    Sync,
    /// [`Reply::Done`]
    Ping,
    /// A request that was refused on arrival; the error waits its turn among the replies.
    Refused(ErrorCode),
}

/// The watches that a client held on its previous connection.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SetWatches {
    /// The last zxid it saw there.
    pub since: Zxid,
    pub data: Vec<String>,
    pub exist: Vec<String>,
    pub children: Vec<String>,
    pub persistent: Vec<String>,
    pub recursive: Vec<String>,
}

/// A change of membership, in ZooKeeper's words: each list is separated by commas.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reconfig {
    /// `server.N=...` for each member to add or replace.
    pub joining: Option<String>,
    /// The ids of members to remove.
    pub leaving: Option<String>,
    /// The whole new membership, instead of the two lists above.
    pub members: Option<String>,
    /// Only if this is the version of the present membership.
    pub from_version: Option<Zxid>,
}

impl Reconfig {
    pub fn of(joining: &[(u64, &str)], leaving: &[u64]) -> Self {
        let list = |items: Vec<String>| Some(items.join(",")).filter(|list| !list.is_empty());
        Self {
            joining: list(joining.iter().map(|(id, spec)| format!("server.{id}={spec}")).collect()),
            leaving: list(leaving.iter().map(u64::to_string).collect()),
            ..Self::default()
        }
    }
}

/// Anything that a client sends within a session.
#[derive(Clone, Debug, PartialEq)]
pub enum Request<'a> {
    Read(Read<'a>),
    /// Answered by [`Reply::Created`], [`Reply::Deleted`] or [`Reply::Stat`].
    Write(Write<'a>),
    /// Answered by [`Reply::Multi`] or [`Reply::MultiFailed`].
    Multi(Vec<Write<'a>>),
    /// Answered by [`Reply::Done`].
    Auth {
        scheme: Cow<'a, str>,
        secret: Cow<'a, [u8]>,
    },
    /// Answered by [`Reply::Data`], with the new contents of `/zookeeper/config`.
    Reconfig(Box<Reconfig>),
    /// Ends the session. Answered by [`Reply::Done`].
    Close,
    /// Ends another session. Only the program that runs the server can ask. Answered by
    /// [`Reply::Done`].
    Expire(SessionId),
}

impl<'a> Request<'a> {
    pub fn writes(&self) -> &[Write<'a>] {
        match self {
            Self::Write(write) => std::slice::from_ref(write),
            Self::Multi(writes) => writes,
            _ => &[],
        }
    }
}

/// A successful answer. Names and paths from the tree are UTF-8, lent as bytes.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply<'a> {
    Done,
    Stat(Stat),
    Data(Option<&'a [u8]>, Stat),
    Children(Names<'a>, Stat),
    Acl(Cow<'a, [Acl]>, Stat),
    Count(i32),
    Paths(Vec<&'a [u8]>),
    /// The scheme and user of each identity.
    Identities(Vec<(&'a str, &'a str)>),
    Synced(&'a str),
    Created(&'a str, Stat),
    Deleted,
    Checked,
    /// Holds `Created`, `Deleted`, `Stat` and `Checked`, one for each part.
    Multi(Vec<Reply<'a>>),
    /// Part `failed` of `parts` gave `code`, so none was applied.
    MultiFailed {
        parts: usize,
        failed: usize,
        code: ErrorCode,
    },
    MultiRead(Vec<Result<Reply<'a>, ErrorCode>>),
    Page(Page<'a>),
    /// Part of a backup of the state at this zxid.
    Block(Zxid, Cow<'a, [u8]>),
}

/// A client's request for a new session, or for the one it had.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Connect {
    /// [`SessionId::NONE`] for a new one.
    pub session: SessionId,
    pub password: Password,
    pub timeout: Duration,
    /// The client must never be shown anything older.
    pub last_seen: Zxid,
}
