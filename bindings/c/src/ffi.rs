//! Every conversion of a raw pointer, and the guard that keeps panics out of the host.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Once;
use std::time::Duration;

use zoolet::{Error, ErrorCode, Result};

use crate::status::{self, ZOOLET_OK, zoolet_status};

/// Turns an error or a panic into a status.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result<()>) -> zoolet_status {
    let reported = || body().map_or_else(status::report, |()| ZOOLET_OK);
    catch_unwind(AssertUnwindSafe(reported)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let why = owned.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        status::report(Error::new(ErrorCode::SystemError, format!("internal error: {why}")))
    })
}

/// The whole of a function that makes a handle. `out` is NULL or writable.
pub unsafe fn construct<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> zoolet_status {
    // Rust prints a panic unless told not to. The hook belongs to this library's own copy of the
    // standard library, and nothing can be done here before some handle is made.
    static QUIET: Once = Once::new();
    QUIET.call_once(|| std::panic::set_hook(Box::new(|_| {})));
    guard(|| {
        // SAFETY: as required above.
        let out = unsafe { Out::required(out, "out") }?;
        out.put(Box::into_raw(Box::new(make()?)));
        Ok(())
    })
}

/// `handle` is NULL, or came from a `Box` and is not used again.
#[inline]
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        guard(|| {
            // SAFETY: as required above.
            drop(unsafe { Box::from_raw(handle) });
            Ok(())
        });
    }
}

#[cold]
pub fn bad_argument(name: &str, why: &str) -> Error {
    Error::new(ErrorCode::BadArguments, format!("the argument `{name}` {why}"))
}

/// `handle` is NULL, or valid for `'a`.
#[inline]
pub unsafe fn borrow<'a, T>(handle: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: as required above.
    unsafe { handle.as_ref() }.ok_or_else(|| bad_argument(name, "is NULL"))
}

/// `handle` is NULL, or valid and used by nothing else for `'a`.
pub unsafe fn borrow_mut<'a, T>(handle: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: as required above.
    unsafe { handle.as_mut() }.ok_or_else(|| bad_argument(name, "is NULL"))
}

/// `text` is NULL, or NUL-terminated and valid for `'a`.
#[inline]
pub unsafe fn utf8<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    if text.is_null() {
        return Err(bad_argument(name, "is NULL"));
    }
    // SAFETY: as required above.
    let text = unsafe { CStr::from_ptr(text) }.to_bytes();
    // On a short path, the general check would be most of what the ABI adds to a read.
    if text.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { str::from_utf8_unchecked(text) });
    }
    str::from_utf8(text).map_err(|_| bad_argument(name, "is not UTF-8"))
}

/// `data` is NULL, or `length` bytes that are valid for `'a`.
#[inline]
pub unsafe fn bytes<'a>(data: *const c_void, length: usize) -> Result<&'a [u8]> {
    // SAFETY: as required above.
    unsafe { array(data.cast(), length, "data") }
}

/// `first` is NULL, or `count` items that are valid for `'a`.
#[inline]
pub unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        // ZooKeeper's C client takes a length of -1 for no data.
        _ if count > i32::MAX as usize => Err(bad_argument(name, "has a negative or huge length")),
        _ if first.is_null() => Err(bad_argument(name, "is NULL, but its length is not 0")),
        // SAFETY: as required above.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// A struct that the caller fills in, and that may grow.
///
/// # Safety
/// It starts with its size, has no padding, and is valid when zeroed.
pub unsafe trait Growing: Sized {
    /// Its size when it was first released. This never changes.
    const FIRST_SIZE: usize;
}

/// The caller's struct, with zero in the fields that it does not know; all zero for NULL.
/// `given` is NULL, or readable for the size that it starts with.
pub unsafe fn grown<T: Growing>(given: *const T, name: &str) -> Result<T> {
    // SAFETY: as required above.
    let (value, is_understood) = unsafe { known_part(given, name) }?;
    is_understood.map(|()| value)
}

/// As [`grown`], but it gives the known fields even if later ones are set.
pub unsafe fn known_part<T: Growing>(given: *const T, name: &str) -> Result<(T, Result<()>)> {
    const MAX_SIZE: usize = 4096;
    let (mut value, mut is_understood) = (MaybeUninit::<T>::zeroed(), Ok(()));
    // SAFETY: as required above, and by `Growing`.
    unsafe {
        if let Some(&size) = given.cast::<usize>().as_ref() {
            if !(T::FIRST_SIZE..=MAX_SIZE).contains(&size) {
                return Err(bad_argument(name, "needs its `size` set to the size of the struct"));
            }
            let given = std::slice::from_raw_parts(given.cast::<u8>(), size);
            let (known, newer) = given.split_at(size.min(size_of::<T>()));
            if newer.iter().any(|&byte| byte != 0) {
                let message = format!("`{name}` sets a field that needs a newer libzoolet");
                is_understood = Err(Error::new(ErrorCode::Unimplemented, message));
            }
            known.as_ptr().copy_to_nonoverlapping(value.as_mut_ptr().cast(), known.len());
        }
        Ok((value.assume_init(), is_understood))
    }
}

/// Where C finds `data`. An empty slice's own pointer dangles, which even `memcpy` may not be given.
#[inline(always)]
pub fn lend(data: &[u8]) -> *const c_void {
    if data.is_empty() { c"".as_ptr().cast() } else { data.as_ptr().cast() }
}

/// `None` for 0.
#[inline]
pub fn millis(count: u64) -> Option<Duration> {
    (count != 0).then(|| Duration::from_millis(count))
}

/// A NUL cannot be shown in a C string, so the text ends at the first.
pub fn c_string(text: impl Into<Vec<u8>>) -> CString {
    CString::new(text).unwrap_or_else(|nul| {
        let end = nul.nul_position();
        c_string(&nul.into_vec()[..end])
    })
}

/// Strings that are lent for as long as this lives, wherever it is moved.
#[derive(Default)]
pub struct Texts(Vec<Vec<u8>>);

impl Texts {
    pub fn lend(&mut self, text: impl Into<Vec<u8>>) -> *const c_char {
        let text = c_string(text).into_bytes_with_nul();
        let lent = text.as_ptr().cast();
        self.0.push(text);
        lent
    }
}

/// Where a result goes, if the caller wants it.
pub struct Out<T>(Option<NonNull<T>>);

impl<T> Out<T> {
    /// `place` is NULL, or writable for as long as this lives.
    #[inline]
    pub unsafe fn optional(place: *mut T) -> Self {
        Self(NonNull::new(place))
    }

    /// As [`Out::optional`], but refuses NULL.
    pub unsafe fn required(place: *mut T, name: &str) -> Result<Self> {
        let place = NonNull::new(place).ok_or_else(|| bad_argument(name, "is NULL"))?;
        Ok(Self(Some(place)))
    }

    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn put(self, value: T) {
        if let Some(place) = self.0 {
            // SAFETY: whoever made this vouched for the place.
            unsafe { place.write(value) };
        }
    }
}

impl<T> Out<*mut T> {
    /// The caller releases the handle, through [`free`].
    pub fn give(self, handle: T) {
        if self.is_wanted() {
            self.put(Box::into_raw(Box::new(handle)));
        }
    }
}
