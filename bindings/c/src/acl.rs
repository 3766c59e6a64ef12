//! Access control lists, and the identities that they match.

use std::ffi::{CString, c_char, c_void};

use zoolet::{Acl, Perms};

use crate::data::zoolet_stat;
use crate::ffi::{self, Out};
use crate::session::{target, zoolet_session};
use crate::status::zoolet_status;

/// A set of ZooKeeper's permission bits.
pub type zoolet_perms = i32;
pub const ZOOLET_PERM_READ: zoolet_perms = 1;
pub const ZOOLET_PERM_WRITE: zoolet_perms = 2;
pub const ZOOLET_PERM_CREATE: zoolet_perms = 4;
pub const ZOOLET_PERM_DELETE: zoolet_perms = 8;
pub const ZOOLET_PERM_ADMIN: zoolet_perms = 16;
pub const ZOOLET_PERM_ALL: zoolet_perms = 31;

/// An access control list. Threads may share it while none adds to it.
#[derive(Default)]
pub struct zoolet_acl {
    entries: Vec<Acl>,
    /// The scheme and id of each entry, to lend.
    texts: Vec<[CString; 2]>,
}

impl zoolet_acl {
    fn push(&mut self, entry: Acl) {
        self.texts.push([entry.scheme(), entry.id()].map(ffi::c_string));
        self.entries.push(entry);
    }
}

/// The ACL of a new znode. `acl` is NULL, or valid for `'a`.
pub(crate) unsafe fn or_open<'a>(acl: *const zoolet_acl) -> std::borrow::Cow<'a, [Acl]> {
    // SAFETY: as required above.
    match unsafe { acl.as_ref() } {
        Some(acl) => acl.entries.as_slice().into(),
        None => vec![Acl::anyone(Perms::ALL)].into(),
    }
}

/// Makes an empty list. The caller releases `*out` with `zoolet_acl_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_new(out: *mut *mut zoolet_acl) -> zoolet_status {
    // SAFETY: the conventions.
    ffi::guard(|| unsafe { Out::required(out, "out") }.map(|out| out.give(zoolet_acl::default())))
}

/// Grants `perms` to `id` in `scheme`: "world" (whose id is "anyone"), "auth", "digest" or "ip".
/// Both strings are copied, and checked when the list is used. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_add(
    acl: *mut zoolet_acl,
    perms: zoolet_perms,
    scheme: *const c_char,
    id: *const c_char,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions, and no other thread uses `acl`.
        let (acl, scheme, id) = unsafe {
            (ffi::borrow_mut(acl, "acl")?, ffi::utf8(scheme, "scheme")?, ffi::utf8(id, "id")?)
        };
        acl.push(Acl::new(Perms(perms), scheme, id));
        Ok(())
    })
}

/// Grants `perms` to whoever authenticates in the "digest" scheme as "user:password". Only the
/// password's hash is kept. One thread at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_add_digest(
    acl: *mut zoolet_acl,
    perms: zoolet_perms,
    user: *const c_char,
    password: *const c_char,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions, and no other thread uses `acl`.
        let (acl, user, password) = unsafe {
            (
                ffi::borrow_mut(acl, "acl")?,
                ffi::utf8(user, "user")?,
                ffi::utf8(password, "password")?,
            )
        };
        acl.push(Acl::digest(Perms(perms), user, password));
        Ok(())
    })
}

/// How many entries there are; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_count(acl: *const zoolet_acl) -> usize {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(acl, "acl") }.map_or(0, |acl| acl.entries.len())
}

/// Gives the entry at `index`, from 0. Each output may be NULL. The strings are lent until `acl` is
/// freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_get(
    acl: *const zoolet_acl,
    index: usize,
    perms: *mut zoolet_perms,
    scheme: *mut *const c_char,
    id: *mut *const c_char,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (acl, perms, scheme, id) = unsafe {
            (
                ffi::borrow(acl, "acl")?,
                Out::optional(perms),
                Out::optional(scheme),
                Out::optional(id),
            )
        };
        perms.put(ffi::item(&acl.entries, index)?.perms().0);
        scheme.put(acl.texts[index][0].as_ptr());
        id.put(acl.texts[index][1].as_ptr());
        Ok(())
    })
}

/// Releases the handle and its strings. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_acl_free(acl: *mut zoolet_acl) {
    // SAFETY: the conventions.
    unsafe { ffi::free(acl) }
}

/// Reads a znode's ACL. The caller releases `*acl` with `zoolet_acl_free`. `stat` may be NULL.
/// Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_get_acl(
    session: *const zoolet_session,
    path: *const c_char,
    acl: *mut *mut zoolet_acl,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), acl, stat) =
            unsafe { (target(session, path)?, Out::required(acl, "acl")?, Out::optional(stat)) };
        let found = session.get_acl(path).wait()?;
        let mut list = zoolet_acl::default();
        found.0.into_iter().for_each(|entry| list.push(entry));
        acl.give(list);
        stat.put(found.1.into());
        Ok(())
    })
}

/// Replaces a znode's ACL if that is at `aversion`, or that is `ZOOLET_ANY_VERSION`. Blocks until a
/// quorum has it on disk. `acl` is copied. `stat` may be NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_set_acl(
    session: *const zoolet_session,
    path: *const c_char,
    acl: *const zoolet_acl,
    aversion: i32,
    stat: *mut zoolet_stat,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let ((session, path), acl, stat) =
            unsafe { (target(session, path)?, ffi::borrow(acl, "acl")?, Out::optional(stat)) };
        stat.put(session.set_acl(path, &acl.entries, aversion).wait()?.into());
        Ok(())
    })
}

/// Adds an identity for ACLs to match: in the "digest" scheme, `data` is "user:password". It is
/// copied, and may be NULL if `length` is 0. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_session_add_auth(
    session: *const zoolet_session,
    scheme: *const c_char,
    data: *const c_void,
    length: usize,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (session, scheme, secret) = unsafe {
            (
                ffi::borrow(session, "session")?,
                ffi::utf8(scheme, "scheme")?,
                ffi::bytes(data, length)?,
            )
        };
        session.0.add_auth(scheme, secret).wait()
    })
}
