//! The program's `user_data`, and when it is let go.

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::Mutex;
use zoolet::Result;

use crate::call::zoolet_destructor;
use crate::ffi;

/// Dropping it calls the destructor. Make it first, so that a refused call drops it too.
pub struct UserData {
    pointer: *mut c_void,
    destructor: zoolet_destructor,
}

// SAFETY: the conventions say that callbacks and destructors may run on another thread.
unsafe impl Send for UserData {}

impl UserData {
    #[inline]
    pub fn new(pointer: *mut c_void, destructor: zoolet_destructor) -> Self {
        Self { pointer, destructor }
    }

    pub fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for UserData {
    #[inline]
    fn drop(&mut self) {
        if let Some(destructor) = self.destructor {
            // SAFETY: the caller gave both for this, and it happens once.
            unsafe { destructor(self.pointer) };
        }
    }
}

pub fn required<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| ffi::bad_argument("callback", "is NULL"))
}

/// The `user_data` of a watch that is being set. A call that times out or is cancelled may arm its
/// watch all the same, but the program has no handle for it, and must hear nothing. So dropping
/// this lets the `user_data` go, unless it was confirmed.
pub struct Provisional {
    user_data: Arc<Mutex<Option<UserData>>>,
    is_confirmed: bool,
}

impl Provisional {
    pub fn new(user_data: UserData) -> Self {
        Self { user_data: Arc::new(Mutex::new(Some(user_data))), is_confirmed: false }
    }

    /// Calls `callback` for as long as there is a `user_data` to give it.
    pub fn gate<E, F: Fn(*mut c_void, E)>(&self, callback: F) -> impl Fn(E) + use<E, F> {
        let user_data = self.user_data.clone();
        move |event| {
            if let Some(user_data) = &*user_data.lock() {
                callback(user_data.pointer(), event);
            }
        }
    }

    pub fn confirm(mut self) {
        self.is_confirmed = true;
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        if !self.is_confirmed {
            let user_data = self.user_data.lock().take();
            drop(user_data);
        }
    }
}
