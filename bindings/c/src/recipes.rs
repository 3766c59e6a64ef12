//! Elections, groups, barriers and counters.

use std::ffi::{c_char, c_void};

use zoolet::Dispatcher;
use zoolet::recipes::{Barrier, Counter, Election, Group, Rendezvous};

use crate::answer::Answer;
use crate::call::{Handle, operation, zoolet_how};
use crate::ffi;
use crate::held::{holding, zoolet_held};
use crate::result::zoolet_result;
use crate::session::{on_path, target, zoolet_session};
use crate::status::zoolet_status;

/// Chooses one leader among the programs that stand: the one that has stood longest.
pub struct zoolet_election(Election, Dispatcher);

/// The programs that are alive and have joined, each with some data.
pub struct zoolet_group(Group, Dispatcher);

/// Names an election. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_election_new(
    session: *const zoolet_session,
    path: *const c_char,
    out: *mut *mut zoolet_election,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let (zk, path) = target(session, path)?;
            Ok(zoolet_election(Election::new(zk, path), zk.dispatcher().clone()))
        })
    }
}

/// Stands, and waits until it leads. Others see `data`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_election_campaign(
    election: *const zoolet_election,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_held,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let zoolet_election(election, dispatcher) = ffi::borrow(election, "election")?;
            let data = ffi::bytes(data, length)?;
            plan.run_as(dispatcher, || election.campaign(data), holding(dispatcher))
        })
    }
}

/// Gives whether a leader was `found`, with its znode's name as `path`, its `data` and `length`, and
/// its token as `number`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_election_leader(
    election: *const zoolet_election,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let zoolet_election(election, dispatcher) = ffi::borrow(election, "election")?;
            plan.run(dispatcher, || election.leader())
        })
    }
}

/// As `zoolet_election_leader`, but after the first time it waits until the answer differs from the
/// last that it gave. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_election_changed(
    election: *const zoolet_election,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let zoolet_election(election, dispatcher) = ffi::borrow(election, "election")?;
            plan.run(dispatcher, || election.changed())
        })
    }
}

/// Releases the handle. A leadership goes on. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_election_free(election: *mut zoolet_election) {
    // SAFETY: the conventions.
    unsafe { ffi::free(election) }
}

/// Names a group. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_group_new(
    session: *const zoolet_session,
    path: *const c_char,
    out: *mut *mut zoolet_group,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        ffi::construct(out, || {
            let (zk, path) = target(session, path)?;
            Ok(zoolet_group(Group::new(zk, path), zk.dispatcher().clone()))
        })
    }
}

/// Is a member, with `data`, until the caller frees `*out` or the session ends. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_group_join(
    group: *const zoolet_group,
    data: *const c_void,
    length: usize,
    how: *const zoolet_how,
    out: *mut *mut zoolet_held,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, Handle::Required(out), |plan| {
            let zoolet_group(group, dispatcher) = ffi::borrow(group, "group")?;
            let data = ffi::bytes(data, length)?;
            plan.run_as(dispatcher, || group.join(data), holding(dispatcher))
        })
    }
}

/// Gives `items` in the order of joining, each with its znode's name as `path`, its `data` and
/// `length`, and its token as `number`. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_group_members(
    group: *const zoolet_group,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let zoolet_group(group, dispatcher) = ffi::borrow(group, "group")?;
            plan.run_as(dispatcher, || group.members(), Answer::of_items)
        })
    }
}

/// As `zoolet_group_members`, but after the first time it waits until the answer differs from the
/// last that it gave. The caller frees `*out`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_group_changed(
    group: *const zoolet_group,
    how: *const zoolet_how,
    out: *mut *mut zoolet_result,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe {
        operation(how, out, |plan| {
            let zoolet_group(group, dispatcher) = ffi::borrow(group, "group")?;
            plan.run_as(dispatcher, || group.changed(), Answer::of_items)
        })
    }
}

/// Releases the handle. Memberships go on. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_group_free(group: *mut zoolet_group) {
    // SAFETY: the conventions.
    unsafe { ffi::free(group) }
}

/// Holds up all who want to pass, until someone lowers it. It outlasts the session. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_barrier_raise(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (), |zk, path| Barrier::new(zk, path).raise()) }
}

/// Lets them pass. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_barrier_lower(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (), |zk, path| Barrier::new(zk, path).lower()) }
}

/// Waits until the barrier is not raised. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_barrier_pass(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (), |zk, path| Barrier::new(zk, path).pass()) }
}

/// Waits until `parties` have come, this one included. It can be used again at once. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_rendezvous_meet(
    session: *const zoolet_session,
    path: *const c_char,
    parties: usize,
    how: *const zoolet_how,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, (), |zk, path| Rendezvous::new(zk, path, parties).meet()) }
}

/// Gives the `number` that a counter holds. It starts at 0. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_counter_get(
    session: *const zoolet_session,
    path: *const c_char,
    how: *const zoolet_how,
    number: *mut i64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, number, |zk, path| Counter::new(zk, path).get()) }
}

/// Adds to a counter, never twice, and gives the new `number`. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zoolet_counter_add(
    session: *const zoolet_session,
    path: *const c_char,
    amount: i64,
    how: *const zoolet_how,
    number: *mut i64,
) -> zoolet_status {
    // SAFETY: the conventions.
    unsafe { on_path(session, path, how, number, |zk, path| Counter::new(zk, path).add(amount)) }
}
