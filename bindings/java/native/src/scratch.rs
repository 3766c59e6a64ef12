//! The quick way for `get` and `exists`. Each call into the JVM costs about as much as a whole read,
//! so the path and the answer lie in memory that both sides see. Java's `Scratch` shares it out.

use std::cell::UnsafeCell;
use std::time::Duration;

use zoolet::{Call, Result, Session, Stat};

use crate::answers::{Answer, STAT_BYTES, stat_bytes};
use crate::arguments::malformed;
use crate::handles;
use crate::jvm::{Bytes, Env};
use crate::request::Mode;

const SLOTS: usize = 64;
const SLOT_BYTES: usize = 4096;

// A slot has one of these in its first byte, which Java has cleared; from `START`, first the path
// and then a Stat and its data.
const FOUND: u8 = 1;
const ABSENT: u8 = 2;
const START: usize = 8;

type Slot = [u8; SLOT_BYTES];

#[repr(align(128))]
struct Memory([UnsafeCell<Slot>; SLOTS]);

// SAFETY: a slot is used only by the thread that has claimed it.
unsafe impl Sync for Memory {}

static MEMORY: Memory = Memory([const { UnsafeCell::new([0; SLOT_BYTES]) }; SLOTS]);

pub fn memory() -> (*mut u8, usize) {
    (MEMORY.0.as_ptr().cast_mut().cast(), size_of::<Memory>())
}

/// # Safety
/// The caller has claimed the slot for `'a`.
#[inline]
pub unsafe fn slot<'a>(number: i32) -> &'a mut Slot {
    // SAFETY: as required above.
    unsafe { &mut *MEMORY.0[number as usize].get() }
}

/// Never waits. Gives the data if the slot is too small for it, or an ordinary reply if the slot
/// says nothing.
#[inline]
pub fn read<'a>(
    env: Env<'a>,
    session: i64,
    slot: &mut Slot,
    path_length: usize,
    wants_data: bool,
) -> Result<Bytes<'a>> {
    let zk = handles::get::<Session>(session)?;
    let path = str::from_utf8(&slot[START..][..path_length]).map_err(|_| malformed())?;
    if !wants_data {
        let call = zk.exists(path);
        if !call.is_immediate() {
            return later(env, call);
        }
        match call.wait()? {
            Some(stat) => put_stat(slot, &stat),
            None => slot[0] = ABSENT,
        }
        return Ok(Bytes::NULL);
    }
    let call = zk.get_shared(path);
    if !call.is_immediate() {
        return later(env, call);
    }
    let (data, stat) = call.wait()?;
    put_stat(slot, &stat);
    let Some(room) = slot[START + STAT_BYTES..].get_mut(..data.len()) else {
        return Ok(env.new_bytes(&data));
    };
    room.copy_from_slice(&data);
    Ok(Bytes::NULL)
}

#[inline]
fn put_stat(slot: &mut Slot, stat: &Stat) {
    slot[0] = FOUND;
    slot[START..][..STAT_BYTES].copy_from_slice(stat_bytes(stat).as_flattened());
}

fn later<T: Answer>(env: Env<'_>, call: Call<T>) -> Result<Bytes<'_>> {
    Mode::Wait(Duration::ZERO).run(|| call).map(|reply| env.new_bytes(&reply))
}
