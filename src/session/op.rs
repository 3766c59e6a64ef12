//! The parts of a multi, and what they give.

use crate::model::{ANY_VERSION, Acl, CreateMode, Perms, Reply, Stat, Write};

/// One part of [`Session::multi`](super::Session::multi).
#[derive(Clone, Debug)]
pub struct Op(pub(super) Write<'static>);

impl Op {
    /// A persistent znode that anyone may use.
    pub fn create(path: &str, data: impl Into<Vec<u8>>) -> Self {
        Self::create_with(path, data, CreateMode::Persistent, &[Acl::anyone(Perms::ALL)])
    }

    pub fn create_with(
        path: &str,
        data: impl Into<Vec<u8>>,
        mode: CreateMode,
        acl: &[Acl],
    ) -> Self {
        Self(Write::Create {
            path: path.to_owned().into(),
            data: Some(data.into().into()),
            acl: acl.into(),
            mode,
        })
    }

    pub fn set(path: &str, data: impl Into<Vec<u8>>) -> Self {
        Self::set_if(path, data, ANY_VERSION)
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn set_if(path: &str, data: impl Into<Vec<u8>>, version: i32) -> Self {
        Self(Write::SetData {
            path: path.to_owned().into(),
            data: Some(data.into().into()),
            version,
        })
    }

    pub fn delete(path: &str) -> Self {
        Self::delete_if(path, ANY_VERSION)
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn delete_if(path: &str, version: i32) -> Self {
        Self(Write::Delete { path: path.to_owned().into(), version })
    }

    /// Fails the multi unless the znode exists and its [`Stat::version`] is `version`.
    pub fn check(path: &str, version: i32) -> Self {
        Self(Write::Check { path: path.to_owned().into(), version })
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
