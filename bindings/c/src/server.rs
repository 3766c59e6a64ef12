//! A replica.

use std::ffi::{CString, c_char};

use zoolet::{DigestHash, DigestMode, Role, Server};

use crate::config::zoolet_config;
use crate::ffi::{self, Out};
use crate::status::zoolet_status;

/// One replica of a znode tree, on threads of its own. Any number of threads may use it at once.
pub struct zoolet_server {
    pub(crate) server: Server,
    client_address: Option<CString>,
    warnings: Option<CString>,
}

/// What a server is doing.
pub type zoolet_role = i32;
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

/// How replicas check their state against each other: the setting "digest.mode".
pub type zoolet_digest_mode = i32;
pub const ZOOLET_DIGEST_REALTIME: zoolet_digest_mode = 0;
pub const ZOOLET_DIGEST_ONLINE: zoolet_digest_mode = 1;
pub const ZOOLET_DIGEST_OFF: zoolet_digest_mode = 2;

/// What digests are made of: the setting "digest.hash".
pub type zoolet_digest_hash = i32;
pub const ZOOLET_HASH_XXH3: zoolet_digest_hash = 0;
pub const ZOOLET_HASH_CRC32: zoolet_digest_hash = 1;
pub const ZOOLET_HASH_SHA256: zoolet_digest_hash = 2;

/// A server's state at one moment.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct zoolet_server_state {
    /// The caller sets this to the size of the struct.
    pub size: usize,
    pub id: u64,
    /// The leader's id, or 0 if there is none.
    pub leader: u64,
    /// The last transaction applied.
    pub zxid: u64,
    /// Of the state at `zxid`. It is the same on every healthy replica.
    pub digest: u64,
    pub role: zoolet_role,
    /// Why it has stopped, or `ZOOLET_OK` if it has not failed.
    pub failure: zoolet_status,
    /// How often since it was opened it has found its digest wrong.
    pub divergences: u64,
    /// How often it has served again after that.
    pub repairs: u64,
    /// The ensemble's, as of `zxid`.
    pub digest_mode: zoolet_digest_mode,
    pub digest_hash: zoolet_digest_hash,
    /// 1 if quorums count on it. A new or damaged server does not vote until it has caught up.
    pub votes: i32,
    /// 1 if its role is one that answers sessions.
    pub is_serving: i32,
}

/// Starts a server. Blocks until its directory and ports are its own, but not for a leader.
/// `config` is not retained. The caller releases `*out` with `zoolet_server_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_open(
    config: *const zoolet_config,
    out: *mut *mut zoolet_server,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (config, out) = unsafe { (ffi::borrow(config, "config")?, Out::required(out, "out")?) };
        let server = Server::start(&config.0)?;
        let client_address = server.client_address().map(|at| ffi::c_string(&at.to_string()));
        let warnings = Some(server.warnings().join("\n"))
            .filter(|text| !text.is_empty())
            .map(|text| ffi::c_string(&text));
        out.give(zoolet_server { server, client_address, warnings });
        Ok(())
    })
}

/// The last resort, for a stopped server whose ensemble has lost a majority of its voters' data, or
/// that is alone and damaged. It keeps what is sound; when next opened, the server founds a new
/// ensemble with the members of `config`, which must start empty and with `join`.
/// Writes that only the lost servers
/// held are gone, even if they were acknowledged.
///
/// Unless `zxid` is NULL, it gets the last transaction kept. `config` is not retained. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_recover(
    config: *const zoolet_config,
    zxid: *mut u64,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (config, zxid) = unsafe { (ffi::borrow(config, "config")?, Out::optional(zxid)) };
        zxid.put(Server::recover(&config.0)?.0);
        Ok(())
    })
}

/// Fills in the caller's `*state`, whose `size` must be set. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_status(
    server: *const zoolet_server,
    state: *mut zoolet_server_state,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let status = unsafe { ffi::borrow(server, "server") }?.server.status();
        let value = zoolet_server_state {
            size: size_of::<zoolet_server_state>(),
            id: status.id.0,
            leader: status.leader.map_or(0, |leader| leader.0),
            zxid: status.zxid.0,
            digest: status.digest,
            role: role_number(status.role),
            failure: status.failure.map_or(0, |failure| failure.code().number()),
            divergences: status.divergences,
            repairs: status.repairs,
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
            votes: status.votes.into(),
            is_serving: status.role.is_serving().into(),
        };
        // SAFETY: the conventions.
        unsafe { ffi::put_sized(state, value, "state") }
    })
}

/// Where it listens for ZooKeeper clients, as "host:port"; NULL if it does not, or `server` is NULL.
/// The string is lent until `server` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_client_address(
    server: *const zoolet_server,
) -> *const c_char {
    // SAFETY: the conventions.
    let server = unsafe { ffi::borrow(server, "server") }.ok();
    ffi::lend(server.and_then(|server| server.client_address.as_ref()))
}

/// The settings that were not understood or not honoured, a line each, for the program to show; or
/// NULL if there are none. The text lasts as long as the handle. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_warnings(server: *const zoolet_server) -> *const c_char {
    // SAFETY: the conventions.
    let server = unsafe { ffi::borrow(server, "server") }.ok();
    ffi::lend(server.and_then(|server| server.warnings.as_ref()))
}

/// Closes its sessions, its ports and its directory. Calls that are waiting fail, and no callback
/// runs afterwards. The handle stays valid. Any thread, even a callback's, any number of times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_close(server: *const zoolet_server) -> zoolet_status {
    // SAFETY: the conventions.
    ffi::guard(|| unsafe { ffi::borrow(server, "server") }.map(|server| server.server.close()))
}

/// Closes the server and releases the handle. Its sessions' handles stay valid, and their calls give
/// `ZOOLET_CLOSED`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_free(server: *mut zoolet_server) {
    // SAFETY: the conventions. Closing comes first, as it waits for the callbacks.
    unsafe {
        if !server.is_null() {
            zoolet_server_close(server);
        }
        ffi::free(server);
    }
}
