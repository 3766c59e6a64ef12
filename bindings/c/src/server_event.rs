//! News of a server.

use std::ffi::{c_char, c_void};

use zoolet::ServerEvent;

use crate::call::zoolet_destructor;
use crate::ffi::{self, Out};
use crate::host::{self, UserData};
use crate::server::zoolet_server;
use crate::server_state::{role_number, zoolet_role};
use crate::status::{ZOOLET_OK, zoolet_status};
use crate::watch::zoolet_watch;

/// A `ZOOLET_SERVER_` constant. Ignore one that you do not know.
pub type zoolet_server_event_kind = i32;
/// # News of a server: zoolet_server_event_kind
///
/// Its role or its leader has changed: see `role` and `leader`.
pub const ZOOLET_SERVER_ROLE_CHANGED: zoolet_server_event_kind = 1;
/// Its digest was wrong at `zxid`, as `description` says. It is repairing itself, and not answering.
pub const ZOOLET_SERVER_DIVERGED: zoolet_server_event_kind = 2;
/// It serves again, with a state that agrees as of `zxid`.
pub const ZOOLET_SERVER_REPAIRED: zoolet_server_event_kind = 3;
/// It has stopped, and keeps trying to start again: see `failure` and `description`.
pub const ZOOLET_SERVER_FAILED: zoolet_server_event_kind = 4;
/// It has stopped for good: see `failure` and `description`. Open it again once the cause is mended.
pub const ZOOLET_SERVER_GAVE_UP: zoolet_server_event_kind = 5;

/// News of a server. Fields that its kind does not name are 0 or "".
#[repr(C)]
pub struct zoolet_server_event {
    pub size: usize,
    pub kind: zoolet_server_event_kind,
    pub role: zoolet_role,
    pub failure: zoolet_status,
    /// The leader's id, or 0 if there is none.
    pub leader: u64,
    pub zxid: u64,
    pub description: *const c_char,
}

/// `event` is lent until it returns.
pub type zoolet_server_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, event: *const zoolet_server_event)>;

fn lend(event: &ServerEvent, borrower: impl FnOnce(&zoolet_server_event)) {
    let mut lent = zoolet_server_event {
        size: size_of::<zoolet_server_event>(),
        kind: 0,
        role: 0,
        leader: 0,
        zxid: 0,
        description: std::ptr::null(),
        failure: ZOOLET_OK,
    };
    let mut text = String::new();
    lent.kind = match event {
        ServerEvent::RoleChanged { role, leader } => {
            (lent.role, lent.leader) = (role_number(*role), leader.map_or(0, |leader| leader.0));
            ZOOLET_SERVER_ROLE_CHANGED
        }
        ServerEvent::Diverged { zxid, description } => {
            (lent.zxid, text) = (zxid.0, description.clone());
            ZOOLET_SERVER_DIVERGED
        }
        ServerEvent::Repaired { zxid } => {
            lent.zxid = zxid.0;
            ZOOLET_SERVER_REPAIRED
        }
        ServerEvent::Failed(error) => {
            (lent.failure, text) = (error.code().number(), error.to_string());
            ZOOLET_SERVER_FAILED
        }
        ServerEvent::GaveUp(error) => {
            (lent.failure, text) = (error.code().number(), error.to_string());
            ZOOLET_SERVER_GAVE_UP
        }
        _ => return,
    };
    let text = ffi::c_string(text);
    lent.description = text.as_ptr();
    borrower(&lent);
}

/// Calls `callback` with each of the server's events from now until it closes. The caller frees
/// `*watch`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_on_event(
    server: *const zoolet_server,
    callback: zoolet_server_callback,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    watch: *mut *mut zoolet_watch,
) -> zoolet_status {
    let user_data = UserData::new(user_data, destructor);
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            let (server, callback) = (ffi::borrow(server, "server")?, host::required(callback)?);
            let hear = move |event| lend(&event, |lent| callback(user_data.pointer(), lent));
            Out::optional(watch).give(server.server.on_event(hear)?.into());
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use zoolet::{Error, ErrorCode, Role, Zxid};

    use super::*;

    /// A C program cannot bring most of these about.
    #[test]
    fn every_event_is_translated() {
        let error = Error::new(ErrorCode::Storage, "full");
        let diverged = ServerEvent::Diverged { zxid: Zxid(7), description: "differs".into() };
        for (event, expected) in [
            (ServerEvent::RoleChanged { role: Role::Repairing, leader: None }, (1, 6, 0, 0, "")),
            (diverged, (2, 0, 7, 0, "differs")),
            (ServerEvent::Repaired { zxid: Zxid(8) }, (3, 0, 8, 0, "")),
            (ServerEvent::Failed(error.clone()), (4, 0, 0, -1004, "full")),
            (ServerEvent::GaveUp(error), (5, 0, 0, -1004, "full")),
        ] {
            let mut was_lent = false;
            lend(&event, |lent| {
                // SAFETY: the text is lent for this call.
                let text = unsafe { ffi::utf8(lent.description, "text") }.unwrap();
                assert_eq!((lent.kind, lent.role, lent.zxid, lent.failure, text), expected);
                was_lent = true;
            });
            assert!(was_lent);
        }
    }
}
