//! What an operation gives.

use std::ffi::{c_char, c_void};

use zoolet::Stat;

use crate::acl::zoolet_acl;
use crate::answer::Answer;
use crate::ffi;
use crate::held::zoolet_held;
use crate::session::zoolet_session;
use crate::status::zoolet_status;
use crate::watch::{zoolet_event, zoolet_subscription, zoolet_watch};

/// A znode's metadata, as ZooKeeper defines it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct zoolet_stat {
    /// The transactions that created it, last set its data, and last added or removed a child.
    pub czxid: u64,
    pub mzxid: u64,
    pub pzxid: u64,
    /// When it was created and last set, in milliseconds since 1970.
    pub ctime: i64,
    pub mtime: i64,
    /// The id of the session that owns it; 0 unless it is ephemeral.
    pub ephemeral_owner: u64,
    /// How often its data, its children and its ACL have changed.
    pub version: i32,
    pub cversion: i32,
    pub aversion: i32,
    pub data_length: i32,
    pub num_children: i32,
}

impl From<Stat> for zoolet_stat {
    #[inline]
    fn from(stat: Stat) -> Self {
        Self {
            czxid: stat.czxid.0,
            mzxid: stat.mzxid.0,
            pzxid: stat.pzxid.0,
            ctime: stat.ctime,
            mtime: stat.mtime,
            ephemeral_owner: stat.ephemeral_owner.0,
            version: stat.version,
            cversion: stat.cversion,
            aversion: stat.aversion,
            data_length: stat.data_length,
            num_children: stat.num_children,
        }
    }
}

/// What an operation gave. Its comment names the fields that it sets; the rest are 0 or NULL. Only
/// the library makes one, and all that it points to lasts as long as it does.
#[repr(C)]
#[derive(Default)]
pub struct zoolet_result {
    pub size: usize,
    /// Other than `ZOOLET_OK` only in a completion, and in the items of a multi-read.
    pub status: zoolet_status,
    /// For operations that may find nothing without failing.
    pub found: bool,
    /// If it failed: why, and in `number` the part of a multi that did, or else -1.
    pub message: *const c_char,
    pub number: i64,
    pub path: *const c_char,
    /// `length` bytes, with no NUL after them.
    pub data: *const c_void,
    pub length: usize,
    pub stat: zoolet_stat,
    /// The length of whichever of `names`, `acl` and `items` is set.
    pub count: usize,
    pub names: *const *const c_char,
    pub acl: *const zoolet_acl,
    pub items: *const *const zoolet_result,
    pub event: *const zoolet_event,
}

/// `result` is NULL, or one that this library gave or lent, and used by nothing else.
unsafe fn take<H: 'static>(result: *mut zoolet_result) -> *mut H {
    // SAFETY: as required above; every result is the first field of an `Answer`.
    unsafe { result.cast::<Answer>().as_mut() }.map_or(std::ptr::null_mut(), Answer::take)
}

/// # Results
///
/// Releases a result that a blocking operation gave, but never one that is lent. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_result_free(result: *mut zoolet_result) {
    // SAFETY: the conventions; every result is the first field of an `Answer`.
    unsafe { ffi::free(result.cast::<Answer>()) }
}

/// Moves all that a completion's result holds into a new one, for the caller to free; NULL for NULL.
/// Nothing is copied, and `result` is left empty. Only on the completion's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_result_keep(result: *mut zoolet_result) -> *mut zoolet_result {
    let keep = |lent| Box::into_raw(Box::new(std::mem::replace(lent, Answer::from(())))).cast();
    // SAFETY: the conventions; every result is the first field of an `Answer`.
    unsafe { result.cast::<Answer>().as_mut() }.map_or(std::ptr::null_mut(), keep)
}

/// Takes the session out of a result, for the caller to free; NULL if there is none. A handle that
/// is not taken is freed with its result. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_result_take_session(
    result: *mut zoolet_result,
) -> *mut zoolet_session {
    // SAFETY: the conventions.
    unsafe { take(result) }
}

/// Likewise a watch, for the caller to free. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_result_take_watch(result: *mut zoolet_result) -> *mut zoolet_watch {
    // SAFETY: the conventions.
    unsafe { take(result) }
}

/// Likewise a subscription, for the caller to free. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_result_take_subscription(
    result: *mut zoolet_result,
) -> *mut zoolet_subscription {
    // SAFETY: the conventions.
    unsafe { take(result) }
}

/// Likewise a lock or its kin, for the caller to free. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_result_take_held(result: *mut zoolet_result) -> *mut zoolet_held {
    // SAFETY: the conventions.
    unsafe { take(result) }
}
