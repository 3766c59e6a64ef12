//! The version, status codes and error text.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use zoolet::{Error, ErrorCode};

use crate::ffi;

/// `ZOOLET_OK`, or a negative code. Those above -1000 are ZooKeeper's own numbers.
pub type zoolet_status = i32;

/// The version of this header, as `zoolet_version_number` counts.
pub const ZOOLET_VERSION_NUMBER: u32 = 1000;

// cbindgen needs literals. A test below fails if these differ from `ErrorCode::ALL`.

/// # Status codes: zoolet_status
///
/// success
pub const ZOOLET_OK: zoolet_status = 0;
/// internal error
pub const ZOOLET_SYSTEM_ERROR: zoolet_status = -1;
/// not attempted, because an earlier part of the multi failed
pub const ZOOLET_RUNTIME_INCONSISTENCY: zoolet_status = -2;
/// this replica's data differs from the leader's
pub const ZOOLET_DATA_INCONSISTENCY: zoolet_status = -3;
/// contact with the ensemble was lost; a write may or may not have happened
pub const ZOOLET_CONNECTION_LOSS: zoolet_status = -4;
/// malformed request
pub const ZOOLET_MARSHALLING_ERROR: zoolet_status = -5;
/// operation not supported
pub const ZOOLET_UNIMPLEMENTED: zoolet_status = -6;
/// timed out; a write may or may not have happened
pub const ZOOLET_OPERATION_TIMEOUT: zoolet_status = -7;
/// invalid argument
pub const ZOOLET_BAD_ARGUMENTS: zoolet_status = -8;
/// the server does not know this session
pub const ZOOLET_UNKNOWN_SESSION: zoolet_status = -12;
/// too few voters of the new membership are connected and up to date
pub const ZOOLET_NEW_CONFIG_NO_QUORUM: zoolet_status = -13;
/// another change of membership is in progress
pub const ZOOLET_RECONFIG_IN_PROGRESS: zoolet_status = -14;
/// no such znode
pub const ZOOLET_NO_NODE: zoolet_status = -101;
/// not permitted by the ACL
pub const ZOOLET_NO_AUTH: zoolet_status = -102;
/// version does not match
pub const ZOOLET_BAD_VERSION: zoolet_status = -103;
/// an ephemeral znode cannot have children
pub const ZOOLET_NO_CHILDREN_FOR_EPHEMERALS: zoolet_status = -108;
/// znode already exists
pub const ZOOLET_NODE_EXISTS: zoolet_status = -110;
/// znode has children
pub const ZOOLET_NOT_EMPTY: zoolet_status = -111;
/// session expired
pub const ZOOLET_SESSION_EXPIRED: zoolet_status = -112;
/// invalid ACL
pub const ZOOLET_INVALID_ACL: zoolet_status = -114;
/// authentication failed
pub const ZOOLET_AUTH_FAILED: zoolet_status = -115;
/// the session has moved to another server; nothing was done
pub const ZOOLET_SESSION_MOVED: zoolet_status = -118;
/// this server is read-only
pub const ZOOLET_NOT_READ_ONLY: zoolet_status = -119;
/// a local session of Apache ZooKeeper cannot own a znode
pub const ZOOLET_EPHEMERAL_ON_LOCAL_SESSION: zoolet_status = -120;
/// no such watch
pub const ZOOLET_NO_WATCHER: zoolet_status = -121;
/// reconfiguration is disabled
pub const ZOOLET_RECONFIG_DISABLED: zoolet_status = -123;
/// the server requires authentication
pub const ZOOLET_AUTH_REQUIRED: zoolet_status = -124;
/// a limit was exceeded
pub const ZOOLET_QUOTA_EXCEEDED: zoolet_status = -125;
/// the server is overloaded; nothing was done
pub const ZOOLET_THROTTLED: zoolet_status = -127;
/// invalid configuration
pub const ZOOLET_BAD_CONFIG: zoolet_status = -1001;
/// data directory is in use
pub const ZOOLET_DIRECTORY_LOCKED: zoolet_status = -1002;
/// cannot listen on the address
pub const ZOOLET_CANNOT_LISTEN: zoolet_status = -1003;
/// disk operation failed
pub const ZOOLET_STORAGE: zoolet_status = -1004;
/// stored data is damaged
pub const ZOOLET_CORRUPT: zoolet_status = -1005;
/// no leader could be reached; nothing was done
pub const ZOOLET_NO_LEADER: zoolet_status = -1006;
/// closed; nothing was done
pub const ZOOLET_CLOSED: zoolet_status = -1007;
/// cancelled; a write may or may not have happened
pub const ZOOLET_CANCELLED: zoolet_status = -1008;

const _: () = assert!(ZOOLET_VERSION_NUMBER == zoolet_version_number());

thread_local! {
    /// The text, and the part of a multi.
    static LAST_ERROR: RefCell<(CString, Option<usize>)> = RefCell::default();
}

/// Keeps the error for this thread, and gives its code.
#[cold]
pub(crate) fn report(error: Error) -> zoolet_status {
    let kept = (ffi::c_string(error.to_string()), error.failed_part());
    // The slot is gone if the host calls from a thread's own destructors.
    let _ = LAST_ERROR.try_with(|last| last.replace(kept));
    error.code().number()
}

pub(crate) fn part_number(part: Option<usize>) -> i64 {
    part.map_or(-1, |part| part as i64)
}

/// # Versions and errors
///
/// The library's version, such as "1.2.3". The string is static. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The same as a number: 1002003 for 1.2.3. Any thread.
#[unsafe(no_mangle)]
pub const extern "C" fn zoolet_version_number() -> u32 {
    const fn number(text: &str) -> u32 {
        let Ok(number) = u32::from_str_radix(text, 10) else { panic!("not a version") };
        number
    }
    const {
        number(env!("CARGO_PKG_VERSION_MAJOR")) * 1_000_000
            + number(env!("CARGO_PKG_VERSION_MINOR")) * 1000
            + number(env!("CARGO_PKG_VERSION_PATCH"))
    }
}

/// Why this thread's latest failed call failed, naming the path, setting or file; "" if none has.
/// The string is lent until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().0.as_ptr()).unwrap_or(c"".as_ptr())
}

/// If this thread's latest failed call was a multi, the part that failed, from 0. Otherwise -1.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_last_failed_part() -> i64 {
    part_number(LAST_ERROR.try_with(|last| last.borrow().1).ok().flatten())
}

/// What a status means, or "unknown status". The string is static. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_status_text(status: zoolet_status) -> *const c_char {
    static TEXTS: LazyLock<Vec<(zoolet_status, CString)>> = LazyLock::new(|| {
        let text = |code: &ErrorCode| (code.number(), ffi::c_string(code.description()));
        ErrorCode::ALL.iter().map(text).chain([(ZOOLET_OK, c"success".into())]).collect()
    });
    let known = TEXTS.iter().find(|(number, _)| *number == status);
    known.map_or(c"unknown status", |(_, text)| text).as_ptr()
}

/// Whether a write that failed with `status` may have happened all the same. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_status_is_outcome_unknown(status: zoolet_status) -> bool {
    ErrorCode::from_number(status).is_some_and(ErrorCode::is_outcome_unknown)
}
