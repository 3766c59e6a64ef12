//! What a server is doing, and who is in its ensemble.

use std::ffi::c_char;
use std::ptr::null;

use zoolet::{DigestHash, DigestMode, Member, Role, Status};

use crate::ffi::{self, Texts};
use crate::server::zoolet_server;
use crate::status::{ZOOLET_OK, zoolet_status};

/// A `ZOOLET_ROLE_` constant.
pub type zoolet_role = i32;
/// # What a server is doing: zoolet_role
///
/// Electing a leader, or catching up with one.
pub const ZOOLET_ROLE_LOOKING: zoolet_role = 0;
/// Serving, with no peers.
pub const ZOOLET_ROLE_STANDALONE: zoolet_role = 1;
pub const ZOOLET_ROLE_LEADER: zoolet_role = 2;
pub const ZOOLET_ROLE_FOLLOWER: zoolet_role = 3;
/// Serving, but not a voter.
pub const ZOOLET_ROLE_OBSERVER: zoolet_role = 4;
/// Closed, or failed.
pub const ZOOLET_ROLE_STOPPED: zoolet_role = 5;
/// Not serving while its digest is in doubt.
pub const ZOOLET_ROLE_REPAIRING: zoolet_role = 6;

pub(crate) fn role_number(role: Role) -> zoolet_role {
    match role {
        Role::Standalone => ZOOLET_ROLE_STANDALONE,
        Role::Leader => ZOOLET_ROLE_LEADER,
        Role::Follower => ZOOLET_ROLE_FOLLOWER,
        Role::Observer => ZOOLET_ROLE_OBSERVER,
        Role::Stopped => ZOOLET_ROLE_STOPPED,
        Role::Repairing => ZOOLET_ROLE_REPAIRING,
        _ => ZOOLET_ROLE_LOOKING,
    }
}

/// A `ZOOLET_DIGEST_` constant.
pub type zoolet_digest_mode = i32;
/// # The setting "digest.mode": zoolet_digest_mode
pub const ZOOLET_DIGEST_REALTIME: zoolet_digest_mode = 0;
pub const ZOOLET_DIGEST_ONLINE: zoolet_digest_mode = 1;
pub const ZOOLET_DIGEST_OFF: zoolet_digest_mode = 2;

/// A `ZOOLET_HASH_` constant.
pub type zoolet_digest_hash = i32;
/// # The setting "digest.hash": zoolet_digest_hash
pub const ZOOLET_HASH_XXH3: zoolet_digest_hash = 0;
pub const ZOOLET_HASH_CRC32: zoolet_digest_hash = 1;
pub const ZOOLET_HASH_SHA256: zoolet_digest_hash = 2;

/// One server of an ensemble.
#[repr(C)]
pub struct zoolet_member {
    pub size: usize,
    pub id: u64,
    /// The second port of its `server.N` line, which is unused; 0 if it has none.
    pub election_port: u16,
    /// It follows the leader, but counts in no quorum.
    pub is_observer: bool,
    /// The "host:port" at which its peers reach it.
    pub peer_address: *const c_char,
    /// Where clients reach it; NULL unless that line says so.
    pub client_address: *const c_char,
}

/// A server's state at one moment. Only the library makes one.
#[repr(C)]
pub struct zoolet_server_state {
    pub size: usize,
    pub id: u64,
    /// The leader's id, or 0 if there is none.
    pub leader: u64,
    pub role: zoolet_role,
    /// Whether its role is one that answers sessions.
    pub is_serving: bool,
    /// Whether quorums count on it. A new or damaged server does not until it has caught up.
    pub votes: bool,
    /// The last transaction applied, and the digest then, which all healthy replicas share.
    pub zxid: u64,
    pub digest: u64,
    pub digest_mode: zoolet_digest_mode,
    pub digest_hash: zoolet_digest_hash,
    /// How often since it was opened it has found its digest wrong, and served again after that.
    pub divergences: u64,
    pub repairs: u64,
    /// Why it has stopped; `ZOOLET_OK` and "" if it has not failed.
    pub failure: zoolet_status,
    pub failure_message: *const c_char,
    /// In order of id. A lone server has none.
    pub member_count: usize,
    pub members: *const *const zoolet_member,
}

/// The view, and all that it points to.
#[repr(C)]
struct State(zoolet_server_state, Vec<zoolet_member>, Vec<*const zoolet_member>, Texts);

impl From<Status> for State {
    fn from(status: Status) -> Self {
        let mut texts = Texts::default();
        let member = |member: &Member| zoolet_member {
            size: size_of::<zoolet_member>(),
            id: member.id.0,
            peer_address: texts.lend(member.peer.to_string()),
            client_address: member.client.as_ref().map_or(null(), |at| texts.lend(at.to_string())),
            election_port: member.election_port.unwrap_or(0),
            is_observer: member.observer,
        };
        let members: Vec<_> = status.members.members().iter().map(member).collect();
        let pointers: Vec<_> = members.iter().map(std::ptr::from_ref).collect();
        let failure = status.failure.as_ref();
        let view = zoolet_server_state {
            size: size_of::<zoolet_server_state>(),
            id: status.id.0,
            leader: status.leader.map_or(0, |leader| leader.0),
            role: role_number(status.role),
            is_serving: status.role.is_serving(),
            votes: status.votes,
            zxid: status.zxid.0,
            digest: status.digest,
            digest_mode: match status.digest_settings.mode {
                DigestMode::Realtime => ZOOLET_DIGEST_REALTIME,
                DigestMode::Online => ZOOLET_DIGEST_ONLINE,
                DigestMode::Off => ZOOLET_DIGEST_OFF,
            },
            digest_hash: match status.digest_settings.hash {
                DigestHash::Xxh3 => ZOOLET_HASH_XXH3,
                DigestHash::Crc32 => ZOOLET_HASH_CRC32,
                DigestHash::Sha256 => ZOOLET_HASH_SHA256,
            },
            divergences: status.divergences,
            repairs: status.repairs,
            failure: failure.map_or(ZOOLET_OK, |failure| failure.code().number()),
            failure_message: texts.lend(failure.map(ToString::to_string).unwrap_or_default()),
            member_count: pointers.len(),
            members: pointers.as_ptr(),
        };
        Self(view, members, pointers, texts)
    }
}

/// Gives its role, its position and its ensemble's members. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_status(
    server: *const zoolet_server,
    out: *mut *mut zoolet_server_state,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out.cast(), || {
            Ok(State::from(ffi::borrow(server, "server")?.server.status()))
        })
    }
}

/// Releases the state and all that it points to. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_state_free(state: *mut zoolet_server_state) {
    // SAFETY: the conventions; it is the first field of a `State`.
    unsafe { ffi::free(state.cast::<State>()) }
}
