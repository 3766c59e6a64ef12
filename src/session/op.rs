//! The parts of a multi, and what they give.

use super::{Call, Session};
use crate::model::{ANY_VERSION, Acl, CreateMode, Query, Read, Reply, Stat, Write};

/// One part of [`Session::multi`].
#[derive(Clone, Debug)]
pub struct Op {
    write: Write<'static>,
    takes_default_acl: bool,
}

impl Op {
    pub(super) fn of(write: Write<'static>) -> Self {
        Self { write, takes_default_acl: false }
    }

    #[inline]
    pub(super) fn into_write(mut self, default_acl: &[Acl]) -> Write<'static> {
        if let (Write::Create { acl, .. }, true) = (&mut self.write, self.takes_default_acl) {
            *acl = default_acl.into();
        }
        self.write
    }

    /// A persistent znode with the session's [default ACL](Session::default_acl).
    pub fn create(path: &str, data: impl Into<Vec<u8>>) -> Self {
        Self::create_as(path, data, CreateMode::Persistent)
    }

    /// With the session's default ACL.
    pub fn create_as(path: &str, data: impl Into<Vec<u8>>, mode: CreateMode) -> Self {
        Self { takes_default_acl: true, ..Self::create_with(path, data, mode, &[]) }
    }

    pub fn create_with(
        path: &str,
        data: impl Into<Vec<u8>>,
        mode: CreateMode,
        acl: &[Acl],
    ) -> Self {
        let (path, data) = (path.to_owned().into(), Some(data.into().into()));
        Self::of(Write::Create { path, data, acl: acl.into(), mode })
    }

    pub fn set(path: &str, data: impl Into<Vec<u8>>) -> Self {
        Self::set_if(path, data, ANY_VERSION)
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn set_if(path: &str, data: impl Into<Vec<u8>>, version: i32) -> Self {
        let (path, data) = (path.to_owned().into(), Some(data.into().into()));
        Self::of(Write::SetData { path, data, version })
    }

    pub fn delete(path: &str) -> Self {
        Self::delete_if(path, ANY_VERSION)
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn delete_if(path: &str, version: i32) -> Self {
        Self::of(Write::Delete { path: path.to_owned().into(), version })
    }

    /// Fails the multi unless the znode exists and its [`Stat::version`] is `version`.
    pub fn check(path: &str, version: i32) -> Self {
        Self::of(Write::Check { path: path.to_owned().into(), version })
    }
}

/// What one [`Op`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OpResult {
    /// The path includes the sequence number, if there is one.
    Created {
        path: String,
        stat: Stat,
    },
    Set(Stat),
    Deleted,
    Checked,
}

impl OpResult {
    pub(super) fn of(reply: &Reply<'_>) -> Option<Self> {
        Some(match *reply {
            Reply::Created(path, stat) => Self::Created { path: path.to_owned(), stat },
            Reply::Stat(stat) => Self::Set(stat),
            Reply::Deleted => Self::Deleted,
            Reply::Checked => Self::Checked,
            _ => return None,
        })
    }
}

/// Writes that are to happen together or not at all, from [`Session::transaction`].
///
/// ```
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// zk.transaction().create("/from", "10").create("/to", "0").commit().wait()?;
/// let error = zk.transaction().set("/to", "5").set_if("/from", "5", 7).commit().wait().unwrap_err();
/// assert_eq!(error.failed_part(), Some(1));
/// assert_eq!(zk.get("/to").wait()?.0, b"0");
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing happens until it is committed"]
pub struct Transaction {
    session: Session,
    ops: Vec<Op>,
}

impl Transaction {
    pub(super) fn new(session: Session) -> Self {
        Self { session, ops: Vec::new() }
    }

    /// Adds any [`Op`]; the other methods add the one of their name.
    pub fn with(mut self, op: Op) -> Self {
        self.ops.push(op);
        self
    }

    pub fn create(self, path: &str, data: impl Into<Vec<u8>>) -> Self {
        self.with(Op::create(path, data))
    }

    pub fn create_as(self, path: &str, data: impl Into<Vec<u8>>, mode: CreateMode) -> Self {
        self.with(Op::create_as(path, data, mode))
    }

    pub fn set(self, path: &str, data: impl Into<Vec<u8>>) -> Self {
        self.with(Op::set(path, data))
    }

    pub fn set_if(self, path: &str, data: impl Into<Vec<u8>>, version: i32) -> Self {
        self.with(Op::set_if(path, data, version))
    }

    pub fn delete(self, path: &str) -> Self {
        self.with(Op::delete(path))
    }

    pub fn delete_if(self, path: &str, version: i32) -> Self {
        self.with(Op::delete_if(path, version))
    }

    pub fn check(self, path: &str, version: i32) -> Self {
        self.with(Op::check(path, version))
    }

    /// As [`Session::multi`].
    pub fn commit(self) -> Call<Vec<OpResult>> {
        self.session.multi(self.ops)
    }
}

/// One part of [`Session::multi_read`].
#[derive(Clone, Debug)]
pub struct ReadOp(pub(super) Read<'static>);

impl ReadOp {
    pub fn get(path: &str) -> Self {
        Self(Read { path: path.to_owned().into(), query: Query::Data { watch: false } })
    }

    pub fn children(path: &str) -> Self {
        Self(Read { path: path.to_owned().into(), query: Query::Children { watch: false } })
    }
}

/// What one [`ReadOp`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadResult {
    Data(Vec<u8>, Stat),
    Children(Vec<String>),
}
