//! Access control lists, and the identities that they match.

use std::ffi::{c_char, c_void};

use zoolet::{Acl, Perms, Result, Session};

use crate::answer::Answer;
use crate::call::{operation, zoolet_how};
use crate::ffi;
use crate::result::{zoolet_result, zoolet_stat};
use crate::session::{self, on_path, target, zoolet_session};
use crate::status::zoolet_status;

/// A set of `ZOOLET_PERM_` bits.
pub type zoolet_perms = i32;
/// # ZooKeeper's permissions: zoolet_perms
pub const ZOOLET_PERM_READ: zoolet_perms = 1;
pub const ZOOLET_PERM_WRITE: zoolet_perms = 2;
pub const ZOOLET_PERM_CREATE: zoolet_perms = 4;
pub const ZOOLET_PERM_DELETE: zoolet_perms = 8;
pub const ZOOLET_PERM_ADMIN: zoolet_perms = 16;
pub const ZOOLET_PERM_ALL: zoolet_perms = 31;

/// One entry of an access control list.
#[repr(C)]
pub struct zoolet_acl {
    pub perms: zoolet_perms,
    /// Such as "world" (whose id is "anyone"), "auth", "digest" or "ip".
    pub scheme: *const c_char,
    pub id: *const c_char,
}

/// `acl` is NULL, or `count` valid entries.
pub(crate) unsafe fn entries(acl: *const zoolet_acl, count: usize) -> Result<Vec<Acl>> {
    // SAFETY: as required above.
    unsafe {
        let entry = |entry: &zoolet_acl| {
            let scheme = ffi::utf8(entry.scheme, "acl[].scheme")?;
            Ok(Acl::new(Perms(entry.perms), scheme, ffi::utf8(entry.id, "acl[].id")?))
        };
        ffi::array(acl, count, "acl")?.iter().map(entry).collect()
    }
}

/// # Access control
///
/// Gives an `acl` of one entry, which grants `perms` to whoever authenticates in the "digest" scheme
/// as "user:password". It holds only the password's hash. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_digest(
    perms: zoolet_perms,
    user: *const c_char,
    password: *const c_char,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out.cast(), || {
            let (user, password) = (ffi::utf8(user, "user")?, ffi::utf8(password, "password")?);
            Ok(Answer::from(vec![Acl::digest(Perms(perms), user, password)]))
        })
    }
}

/// Gives a znode's `acl` and `stat`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_get_acl(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, out, Session::get_acl) }
}

/// Replaces a znode's ACL if that is at `aversion`, and gives the new `stat`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_set_acl(
    session: *const zoolet_session,
    path: *const c_char,
    acl: *const zoolet_acl,
    count: usize,
    aversion: i32,
    how: *const zoolet_how,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, stat, |plan| {
            let ((zk, path), acl) = (target(session, path)?, entries(acl, count)?);
            plan.run(zk.dispatcher(), || zk.set_acl(path, &acl, aversion))
        })
    }
}

/// Adds an identity for ACLs to match: in the "digest" scheme, `data` is "user:password". It is
/// copied. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_add_auth(
    session: *const zoolet_session,
    scheme: *const c_char,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, (), |plan| {
            let (zk, scheme) = (session::borrow(session)?, ffi::utf8(scheme, "scheme")?);
            let secret = ffi::bytes(data, length)?;
            plan.run(zk.dispatcher(), || zk.add_auth(scheme, secret))
        })
    }
}

/// Gives as `acl`, with no `perms`, the scheme and user of each identity that the session has
/// proved. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_who_am_i(
    session: *const zoolet_session,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let zk = session::borrow(session)?;
            plan.run_as(zk.dispatcher(), || zk.who_am_i(), Answer::of_identities)
        })
    }
}

/// Gives the `acl` that znodes get where none is given, those of recipes too. At first it lets
/// anyone do anything. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_default_acl(
    session: *const zoolet_session,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out.cast(), || {
            Ok(Answer::from(session::borrow(session)?.default_acl().to_vec()))
        })
    }
}

/// Gives a second handle to the session, whose default is a copy of `acl`. The caller frees `*out`,
/// which does not close the session. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_with_default_acl(
    session: *const zoolet_session,
    acl: *const zoolet_acl,
    count: usize,
    out: *mut *mut zoolet_session,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let zk = session::borrow(session)?;
            Ok(zoolet_session::sharing(zk.with_default_acl(&entries(acl, count)?)))
        })
    }
}
