//! Status codes and error text.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use zoolet::{Error, ErrorCode};

use crate::ffi;

/// `ZOOLET_OK`, or a negative code. Those above -1000 are ZooKeeper's own numbers.
pub type zoolet_status = i32;

// cbindgen needs literals. tests/c/test_c.py fails if these differ from `ErrorCode::ALL`.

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
/// no such watch
pub const ZOOLET_NO_WATCHER: zoolet_status = -121;
/// reconfiguration is disabled
pub const ZOOLET_RECONFIG_DISABLED: zoolet_status = -123;
/// a limit was exceeded
pub const ZOOLET_QUOTA_EXCEEDED: zoolet_status = -125;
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

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Keeps the error's text for this thread, and gives its code.
#[cold]
pub(crate) fn report(error: &Error) -> zoolet_status {
    // The slot is gone if the host calls from a thread's own destructors.
    let _ = LAST_ERROR.try_with(|last| last.replace(ffi::c_string(&error.to_string())));
    error.code().number()
}

/// Why this thread's latest failed call failed, naming the path, setting or file; "" if none has.
/// The string is lent until this thread's next call to the library.
#[unsafe(no_mangle)]
pub extern "C" fn zoolet_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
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
