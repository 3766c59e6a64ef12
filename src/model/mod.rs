//! The vocabulary that every other layer speaks.

mod acl;
mod backup;
mod batch;
pub mod codec;
mod credentials;
mod digest_settings;
mod error;
mod feed;
mod ids;
mod membership;
mod names;
mod operation;
pub mod path;
mod stat;
mod time;
mod transaction;
mod value;
mod write_codec;

pub use acl::{Acl, AclList, Perms};
pub use backup::{BackupQuery, BackupStep};
pub use batch::{Batch, BatchBuilder};
pub use credentials::{Credentials, CredentialsRef};
pub use digest_settings::{DigestHash, DigestMode, DigestSettings};
pub use error::{Error, ErrorCode, Result};
pub use feed::{Change, ChangeKind, FeedQuery, FeedStep, Page, Sequel};
pub use ids::{Attachment, EnsembleId, Epoch, FeedId, Password, ServerId, SessionId, Zxid};
pub use membership::{Address, Member, Membership};
pub use names::Names;
pub use operation::{
    ANY_VERSION, Connect, CreateMode, EventKind, Query, Read, Reconfig, Reply, Request, SetWatches,
    WatchKinds, Write,
};
pub use stat::Stat;
pub use time::{Now, Tick};
pub use transaction::{Body, Transaction};
pub use value::Value;
