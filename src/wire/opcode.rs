//! ZooKeeper's numbers for its operations and their arguments.

use crate::model::WatchKinds;

pub const CREATE: i32 = 1;
pub const DELETE: i32 = 2;
pub const EXISTS: i32 = 3;
pub const GET_DATA: i32 = 4;
pub const SET_DATA: i32 = 5;
pub const GET_ACL: i32 = 6;
pub const SET_ACL: i32 = 7;
pub const GET_CHILDREN: i32 = 8;
pub const SYNC: i32 = 9;
pub const PING: i32 = 11;
pub const GET_CHILDREN2: i32 = 12;
pub const CHECK: i32 = 13;
pub const MULTI: i32 = 14;
pub const CREATE2: i32 = 15;
pub const RECONFIG: i32 = 16;
pub const CHECK_WATCHES: i32 = 17;
pub const REMOVE_WATCHES: i32 = 18;
pub const CREATE_CONTAINER: i32 = 19;
pub const CREATE_TTL: i32 = 21;
pub const MULTI_READ: i32 = 22;
pub const AUTH: i32 = 100;
pub const SET_WATCHES: i32 = 101;
pub const SASL: i32 = 102;
pub const GET_EPHEMERALS: i32 = 103;
pub const GET_ALL_CHILDREN_NUMBER: i32 = 104;
pub const SET_WATCHES2: i32 = 105;
pub const ADD_WATCH: i32 = 106;
pub const WHO_AM_I: i32 = 107;
/// Zoolet's own.
pub const FEED: i32 = 0x5a4c;
pub const BACKUP: i32 = 0x5a4d;
pub const CLOSE_SESSION: i32 = -11;
/// The type of a part of a multi's reply that holds an error.
pub const ERROR: i32 = -1;

/// Whether a client may send this as a request of its own. `check` belongs in a multi, and
/// `deleteContainer` (20) to the server's reaper.
pub fn is_known(opcode: i32) -> bool {
    matches!(
        opcode,
        CREATE..=SYNC
            | PING
            | GET_CHILDREN2
            | MULTI..=CREATE_CONTAINER
            | CREATE_TTL
            | MULTI_READ
            | AUTH..=WHO_AM_I
            | FEED
            | BACKUP
 | CLOSE_SESSION)
}

/// The modes of `addWatch`.
pub const WATCH_MODES: &[(i32, WatchKinds)] =
    &[(0, WatchKinds::PERSISTENT), (1, WatchKinds::RECURSIVE)];

/// The types of `checkWatches` and `removeWatches`.
pub const WATCH_TYPES: &[(i32, WatchKinds)] = &[
    (1, WatchKinds::CHILDREN),
    (2, WatchKinds::DATA),
    (3, WatchKinds::ANY),
    (4, WatchKinds::PERSISTENT),
    (5, WatchKinds::RECURSIVE),
];
