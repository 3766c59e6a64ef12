use super::{SessionId, Zxid};

/// A znode's metadata, as ZooKeeper defines it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    /// The transaction that created the znode.
    pub czxid: Zxid,
    /// The transaction that last set its data.
    pub mzxid: Zxid,
    /// The transaction that last added or removed a child.
    pub pzxid: Zxid,
    /// When it was created, in milliseconds since 1970 on the leader's clock.
    pub ctime: i64,
    /// When its data was last set.
    pub mtime: i64,
    /// How often its data was set.
    pub version: i32,
    /// How often a child was added or removed.
    pub cversion: i32,
    /// How often its ACL was set.
    pub aversion: i32,
    /// [`SessionId::NONE`] unless the znode is ephemeral.
    pub ephemeral_owner: SessionId,
    pub data_length: i32,
    pub num_children: i32,
}
