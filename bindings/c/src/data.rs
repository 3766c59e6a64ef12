//! What reads give.

use std::ffi::{CString, c_char};

use zoolet::Stat;

use crate::ffi;

/// A znode's metadata. ZooKeeper's protocol fixes these fields, so this struct never grows.
#[repr(C)]
pub struct zoolet_stat {
    /// The transaction that created the znode.
    pub czxid: u64,
    /// The transaction that last set its data.
    pub mzxid: u64,
    /// The transaction that last added or removed a child.
    pub pzxid: u64,
    /// When it was created, in milliseconds since 1970.
    pub ctime_ms: i64,
    /// When its data was last set.
    pub mtime_ms: i64,
    /// The session that owns it, or 0 unless it is ephemeral.
    pub ephemeral_owner: u64,
    /// How often its data was set.
    pub version: i32,
    /// How often a child was added or removed.
    pub cversion: i32,
    /// How often its ACL was set.
    pub aversion: i32,
    pub data_length: i32,
    pub num_children: i32,
}

impl From<Stat> for zoolet_stat {
    fn from(stat: Stat) -> Self {
        Self {
            czxid: stat.czxid.0,
            mzxid: stat.mzxid.0,
            pzxid: stat.pzxid.0,
            ctime_ms: stat.ctime,
            mtime_ms: stat.mtime,
            ephemeral_owner: stat.ephemeral_owner.0,
            version: stat.version,
            cversion: stat.cversion,
            aversion: stat.aversion,
            data_length: stat.data_length,
            num_children: stat.num_children,
        }
    }
}

/// Bytes that belong to the caller: a znode's data, or its path. They never change.
pub struct zoolet_data(Vec<u8>);

impl zoolet_data {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        bytes.reserve_exact(1);
        bytes.push(0);
        Self(bytes)
    }

    pub(crate) fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }

    pub(crate) fn length(&self) -> usize {
        self.0.len() - 1
    }
}

/// The bytes, followed by a NUL that their length does not count; "" for NULL.
/// They are lent until `data` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_data_bytes(data: *const zoolet_data) -> *const c_char {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(data, "data") }.map_or(c"".as_ptr(), zoolet_data::as_ptr)
}

/// How many bytes there are; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_data_length(data: *const zoolet_data) -> usize {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(data, "data") }.map_or(0, zoolet_data::length)
}

/// Releases the handle and its bytes. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_data_free(data: *mut zoolet_data) {
    // SAFETY: the conventions.
    unsafe { ffi::free(data) }
}

/// The names of a znode's children. They belong to the caller, and never change.
pub struct zoolet_names(pub(crate) Vec<CString>);

/// How many there are; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_names_count(names: *const zoolet_names) -> usize {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(names, "names") }.map_or(0, |names| names.0.len())
}

/// The name at `index`, from 0; NULL if there is none. It is lent until `names` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_names_get(
    names: *const zoolet_names,
    index: usize,
) -> *const c_char {
    // SAFETY: the conventions.
    ffi::lend(unsafe { ffi::borrow(names, "names") }.ok().and_then(|names| names.0.get(index)))
}

/// Releases the handle and its names. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_names_free(names: *mut zoolet_names) {
    // SAFETY: the conventions.
    unsafe { ffi::free(names) }
}
