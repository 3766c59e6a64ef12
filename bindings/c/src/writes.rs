//! Writes.

use std::ffi::{c_char, c_void};

use zoolet::{Acl, CreateMode, Error, ErrorCode, Result, Session, Zxid};

use crate::acl::{entries, zoolet_acl};
use crate::call::{operation, zoolet_destructor, zoolet_how};
use crate::ffi::{self, Growing};
use crate::host::{self, UserData};
use crate::result::{zoolet_result, zoolet_stat};
use crate::server::{joiners, zoolet_joiner};
use crate::session::{self, on_path, target, zoolet_session};
use crate::status::{ZOOLET_OK, zoolet_status};

/// As a znode's expected version, this matches every version.
pub const ZOOLET_ANY_VERSION: i32 = -1;

/// `ZOOLET_PERSISTENT`, or a constant after it.
pub type zoolet_create_mode = i32;
/// # How long a znode lives, and whether its name gets a number: zoolet_create_mode
pub const ZOOLET_PERSISTENT: zoolet_create_mode = 0;
/// Deleted when its session ends.
pub const ZOOLET_EPHEMERAL: zoolet_create_mode = 1;
pub const ZOOLET_PERSISTENT_SEQUENTIAL: zoolet_create_mode = 2;
pub const ZOOLET_EPHEMERAL_SEQUENTIAL: zoolet_create_mode = 3;
/// Deleted once its last child is.
pub const ZOOLET_CONTAINER: zoolet_create_mode = 4;
/// Deleted once it has no children and has not been set for `ttl_ms`.
pub const ZOOLET_TTL: zoolet_create_mode = 5;
pub const ZOOLET_TTL_SEQUENTIAL: zoolet_create_mode = 6;

/// What kind of znode to create. NULL, like all zeroes, is a persistent one with the session's
/// default ACL. See `ZOOLET_CREATE`.
#[repr(C)]
pub struct zoolet_create {
    pub size: usize,
    pub mode: zoolet_create_mode,
    /// Unless 0, missing parents are created first: empty, persistent and with the same ACL.
    pub parents: i32,
    /// For the TTL modes, and only for them.
    pub ttl_ms: u64,
    /// NULL for the default.
    pub acl: *const zoolet_acl,
    pub acl_count: usize,
}

// SAFETY: its two small fields are together, and all may be zero.
unsafe impl Growing for zoolet_create {
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, acl_count) + size_of::<usize>();
}

pub(crate) struct Creation {
    pub mode: CreateMode,
    pub parents: bool,
    pub acl: Option<Vec<Acl>>,
}

impl Creation {
    /// `create` keeps the conventions.
    pub unsafe fn read(create: *const zoolet_create) -> Result<Self> {
        // SAFETY: as required above.
        let create = unsafe { ffi::grown(create, "create") }?;
        let is_default = create.acl.is_null() && create.acl_count == 0;
        // SAFETY: as required above.
        let acl = (!is_default).then(|| unsafe { entries(create.acl, create.acl_count) });
        let mode =
            CreateMode::from_flags(create.mode, ffi::millis(create.ttl_ms)).map_err(|_| {
                ffi::bad_argument(
                    "create",
                    "needs a known `mode`, with `ttl_ms` if it is a TTL mode",
                )
            })?;
        Ok(Self { mode, parents: create.parents != 0, acl: acl.transpose()? })
    }
}

/// Where a `zoolet_change` puts the new data.
pub struct zoolet_buffer(Vec<u8>);

/// Appends the new data to `buffer`, which starts empty; or gives up, with any status but
/// `ZOOLET_OK`. Both pointers are lent until it returns.
pub type zoolet_change = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        old: *const c_void,
        length: usize,
        buffer: *mut zoolet_buffer,
    ) -> zoolet_status,
>;

/// # Writes
///
/// Creates a znode, and gives its `path` and `stat`. Like every write, it copies `data` and
/// completes once a quorum has it on disk. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_create(
    session: *const zoolet_session,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    create: *const zoolet_create,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let ((zk, path), data) = (target(session, path)?, ffi::bytes(data, length)?);
            let Creation { mode, parents, acl } = Creation::read(create)?;
            let acl = acl.as_deref().unwrap_or(zk.default_acl());
            let create = if parents { Session::create_all } else { Session::create_with };
            plan.run(zk.dispatcher(), || create(zk, path, data, mode, acl))
        })
    }
}

/// Creates whichever of `path` and its parents are missing. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_ensure_path(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (), Session::ensure_path) }
}

/// Replaces a znode's data if that is at `version`, and gives the new `stat`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_set(
    session: *const zoolet_session,
    path: *const c_char,
    data: *const c_void,
    length: usize,
    version: i32,
    how: *const zoolet_how,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, stat, |plan| {
            let ((zk, path), data) = (target(session, path)?, ffi::bytes(data, length)?);
            plan.run(zk.dispatcher(), || zk.set_if(path, data, version))
        })
    }
}

/// Replaces a znode's data by what `change` makes of it, calling that again whenever another write
/// comes between: on this thread, or with a completion on the dispatcher's. Gives the new `data`,
/// `length` and `stat`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_update(
    session: *const zoolet_session,
    path: *const c_char,
    change: zoolet_change,
    user_data: *mut c_void,
    destructor: zoolet_destructor,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    let user_data = UserData::new(user_data, destructor);
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let ((zk, path), change) = (target(session, path)?, host::required(change)?);
            let change = move |old: &[u8]| {
                let mut new = zoolet_buffer(Vec::new());
                match change(user_data.pointer(), ffi::lend(old), old.len(), &raw mut new) {
                    ZOOLET_OK => Ok(new.0),
                    status => Err(Error::new(
                        ErrorCode::from_number(status).unwrap_or(ErrorCode::BadArguments),
                        format!("the update gave up, with the status {status}"),
                    )),
                }
            };
            plan.run(zk.dispatcher(), || zk.update(path, change))
        })
    }
}

/// Copies `data` to the end of `buffer`. Only on the thread of the `zoolet_change` that was lent it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_buffer_append(
    buffer: *mut zoolet_buffer,
    data: *const c_void,
    length: usize,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::guard(|| {
            ffi::borrow_mut(buffer, "buffer")?.0.extend_from_slice(ffi::bytes(data, length)?);
            Ok(())
        })
    }
}

/// Deletes a znode if its data is at `version`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_delete(
    session: *const zoolet_session,
    path: *const c_char,
    version: i32,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (), |zk, path| zk.delete_if(path, version)) }
}

/// Deletes a znode, if there is one, and all below it, and gives the `number` of them. It is not one
/// transaction: after an error, part may be gone. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_delete_all(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    number: *mut i64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, number, Session::delete_all) }
}

/// ZooKeeper's `reconfig`, which needs "reconfigEnabled" and WRITE on /zookeeper/config. Unless
/// `from_version` is `ZOOLET_ANY_VERSION`, it must be that of the present membership. Gives that
/// znode's new `data`, `length` and `stat`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_reconfigure(
    session: *const zoolet_session,
    joining: *const zoolet_joiner,
    joining_count: usize,
    leaving: *const u64,
    leaving_count: usize,
    from_version: i64,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let (zk, joining) = (session::borrow(session)?, joiners(joining, joining_count)?);
            let leaving = ffi::array(leaving, leaving_count, "leaving")?;
            let is_any = from_version == i64::from(ZOOLET_ANY_VERSION);
            let from = (!is_any).then_some(Zxid(from_version.cast_unsigned()));
            plan.run(zk.dispatcher(), || zk.reconfigure(&joining, leaving, from))
        })
    }
}
