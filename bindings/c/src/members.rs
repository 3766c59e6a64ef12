//! Who is in the ensemble, and changing that.

use std::ffi::{CString, c_char};

use zoolet::{Address, Member, Result};

use crate::ffi::{self, Out};
use crate::server::zoolet_server;
use crate::status::zoolet_status;

/// The servers of an ensemble at one moment, in order of id. It never changes.
pub struct zoolet_members(Vec<Listed>);

struct Listed {
    member: Member,
    peer: CString,
    client: Option<CString>,
}

/// One server of an ensemble.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct zoolet_member {
    /// The caller sets this to the size of the struct.
    pub size: usize,
    pub id: u64,
    /// The "host:port" at which its peers reach it.
    pub peer_address: *const c_char,
    /// Where clients reach it; NULL unless its `server.N` line says so.
    pub client_address: *const c_char,
    /// The second port of that line, which is unused; 0 if it has none.
    pub election_port: u32,
    /// 1 if it follows the leader but counts in no quorum, and otherwise 0.
    pub observer: i32,
}

/// A member to add or replace. This struct never grows.
#[repr(C)]
pub struct zoolet_joiner {
    pub id: u64,
    /// The value of its `server.N` line, such as "host:port" or "host:port:observer".
    pub address: *const c_char,
}

/// Lists the members as this server knows them; a lone server has none. The caller releases `*out`
/// with `zoolet_members_free`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_members(
    server: *const zoolet_server,
    out: *mut *mut zoolet_members,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (server, out) = unsafe { (ffi::borrow(server, "server")?, Out::required(out, "out")?) };
        let text = |address: &Address| ffi::c_string(&address.to_string());
        let list = |member: &Member| Listed {
            member: member.clone(),
            peer: text(&member.peer),
            client: member.client.as_ref().map(text),
        };
        out.give(zoolet_members(
            server.server.status().members.members().iter().map(list).collect(),
        ));
        Ok(())
    })
}

/// How many there are; 0 for NULL. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_members_count(members: *const zoolet_members) -> usize {
    // SAFETY: the conventions.
    unsafe { ffi::borrow(members, "members") }.map_or(0, |members| members.0.len())
}

/// Fills in the caller's `*member`, whose `size` must be set, with the one at `index`, from 0. Its
/// strings are lent until `members` is freed. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_members_get(
    members: *const zoolet_members,
    index: usize,
    member: *mut zoolet_member,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let listed = ffi::item(&unsafe { ffi::borrow(members, "members") }?.0, index)?;
        let value = zoolet_member {
            size: size_of::<zoolet_member>(),
            id: listed.member.id.0,
            peer_address: listed.peer.as_ptr(),
            client_address: ffi::lend(listed.client.as_ref()),
            election_port: listed.member.election_port.map_or(0, u32::from),
            observer: listed.member.observer.into(),
        };
        // SAFETY: the conventions.
        unsafe { ffi::put_sized(member, value, "member") }
    })
}

/// Releases the handle and its strings. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_members_free(members: *mut zoolet_members) {
    // SAFETY: the conventions.
    unsafe { ffi::free(members) }
}

/// Changes the ensemble's members in one step, and blocks until that is committed. A new voter should
/// be running already, with "join" set to "true". `leaving` holds ids. An array may be NULL if its
/// count is 0. Nothing is retained. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_server_reconfigure(
    server: *const zoolet_server,
    joining: *const zoolet_joiner,
    joining_count: usize,
    leaving: *const u64,
    leaving_count: usize,
) -> zoolet_status {
    ffi::guard(|| {
        // SAFETY: the conventions.
        let (server, joining, leaving) = unsafe {
            (
                ffi::borrow(server, "server")?,
                ffi::array(joining, joining_count, "joining")?,
                ffi::array(leaving, leaving_count, "leaving")?,
            )
        };
        let joining = joining.iter().map(|joiner| {
            // SAFETY: the conventions.
            Ok((joiner.id, unsafe { ffi::utf8(joiner.address, "joining[].address") }?))
        });
        server.server.reconfigure(&joining.collect::<Result<Vec<_>>>()?, leaving)
    })
}
