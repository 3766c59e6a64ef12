//! What Java's `long`s stand for. A handle is a place in a table with a count of that place's uses,
//! so one that was released finds nothing, and what a call has found lives until the call is over.
//!
//! Finding takes no lock and writes nothing that threads share, so reads scale with cores.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use arc_swap::{ArcSwapOption, Guard};
use parking_lot::Mutex;
use zoolet::{Error, ErrorCode, Result};

struct Entry {
    handle: i64,
    object: Box<dyn Any + Send + Sync>,
}

type Place = ArcSwapOption<Entry>;

/// Row `n` has the places from `2^n`, so growing moves none. There is no place 0.
static ROWS: [OnceLock<Box<[Place]>>; 32] = [const { OnceLock::new() }; 32];
/// How many places were ever used, and the next handle of each that is free again.
static FREE: Mutex<(u32, Vec<i64>)> = Mutex::new((0, Vec::new()));

const NEXT_USE: i64 = 1 << 32;

#[inline]
fn place(handle: i64) -> Option<&'static Place> {
    let row = (handle as u32).checked_ilog2()?;
    ROWS[row as usize].get()?.get((handle as u32 - (1 << row)) as usize)
}

pub fn insert(object: impl Any + Send + Sync) -> i64 {
    let handle = {
        let (used, free) = &mut *FREE.lock();
        free.pop().unwrap_or_else(|| {
            *used += 1;
            let row = used.ilog2();
            ROWS[row as usize].get_or_init(|| (0..1u32 << row).map(|_| Place::empty()).collect());
            i64::from(*used)
        })
    };
    let entry = Arc::new(Entry { handle, object: Box::new(object) });
    place(handle).expect("its row was made").store(Some(entry));
    handle
}

pub fn release(handle: i64) {
    let Some(place) = place(handle) else { return };
    let mut free = FREE.lock();
    if place.load().as_ref().is_some_and(|entry| entry.handle == handle) {
        let entry = place.swap(None);
        free.1.push(handle.wrapping_add(NEXT_USE));
        // Dropping an object may take long, and may release others.
        drop(free);
        drop(entry);
    }
}

/// A `T` that is kept alive, even if its handle is released meanwhile.
pub struct Found<T>(Guard<Option<Arc<Entry>>>, PhantomData<T>);

#[inline]
pub fn get<T: Any>(handle: i64) -> Result<Found<T>> {
    let is_it = |entry: &Arc<Entry>| entry.handle == handle && entry.object.is::<T>();
    let found = place(handle).map(Place::load).filter(|entry| entry.as_ref().is_some_and(is_it));
    found.map(|entry| Found(entry, PhantomData)).ok_or_else(closed)
}

#[cold]
fn closed() -> Error {
    ErrorCode::Closed.into()
}

impl<T: Any> Deref for Found<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_ref().and_then(|entry| entry.object.downcast_ref()).expect("`get` has checked")
    }
}
