//! Every conversion of a raw pointer, and the guard that keeps panics out of the host.

use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use zoolet::{Error, ErrorCode, Result};

use crate::status::{self, ZOOLET_OK, zoolet_status};

/// Turns an error or a panic into a status.
#[inline]
pub fn guard(body: impl FnOnce() -> Result<()>) -> zoolet_status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => ZOOLET_OK,
        Ok(Err(error)) => status::report(&error),
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let why = owned.or(panic.downcast_ref().copied()).unwrap_or("a panic");
            status::report(&Error::new(ErrorCode::SystemError, format!("internal error: {why}")))
        }
    }
}

#[cold]
pub fn bad_argument(name: &str, why: &str) -> Error {
    Error::new(ErrorCode::BadArguments, format!("the argument `{name}` {why}"))
}

/// `handle` is NULL, or valid for `'a`.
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
pub unsafe fn utf8<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    if text.is_null() {
        return Err(bad_argument(name, "is NULL"));
    }
    // SAFETY: as required above.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| bad_argument(name, "is not UTF-8"))
}

/// `data` is NULL, or `length` bytes that are valid for `'a`.
pub unsafe fn bytes<'a>(data: *const c_void, length: usize) -> Result<&'a [u8]> {
    match length {
        0 => Ok(&[]),
        _ if data.is_null() => Err(bad_argument("data", "is NULL, but `length` is not 0")),
        // ZooKeeper's C client takes a length of -1 for no data.
        _ if length > i32::MAX as usize => Err(bad_argument("length", "is negative or over 2 GiB")),
        // SAFETY: as required above.
        _ => Ok(unsafe { std::slice::from_raw_parts(data.cast(), length) }),
    }
}

/// `first` is NULL, or `count` items that are valid for `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(bad_argument(name, "is NULL, but its count is not 0")),
        _ if count > i32::MAX as usize => Err(bad_argument(name, "has a negative or huge count")),
        // SAFETY: as required above.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

pub fn item<T>(items: &[T], index: usize) -> Result<&T> {
    let why = || format!("is {index}, but the count is {}", items.len());
    items.get(index).ok_or_else(|| bad_argument("index", &why()))
}

/// NULL for none.
pub fn lend(text: Option<&CString>) -> *const c_char {
    text.map_or(std::ptr::null(), |text| text.as_ptr())
}

/// A NUL cannot be shown in a C string, so the text ends at the first.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// Where a result goes, if the caller wants it.
pub struct Out<T>(Option<NonNull<T>>);

impl<T> Out<T> {
    /// `place` is NULL, or writable for as long as this lives.
    pub unsafe fn optional(place: *mut T) -> Self {
        Self(NonNull::new(place))
    }

    /// As [`Out::optional`], but refuses NULL.
    pub unsafe fn required(place: *mut T, name: &str) -> Result<Self> {
        let place = NonNull::new(place).ok_or_else(|| bad_argument(name, "is NULL"))?;
        Ok(Self(Some(place)))
    }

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
        if self.0.is_some() {
            self.put(Box::into_raw(Box::new(handle)));
        }
    }
}

/// Fills in a struct that starts with its size, as far as both the caller and this library know it.
/// `place` is NULL, or writable for that size.
pub unsafe fn put_sized<T: Copy>(place: *mut T, value: T, name: &str) -> Result<()> {
    const HEAD: usize = size_of::<usize>();
    // SAFETY: the struct starts with its size.
    let size = *unsafe { borrow(place.cast::<usize>(), name) }?;
    if size <= HEAD {
        return Err(bad_argument(name, "needs its `size` set to the size of the struct"));
    }
    let (from, to) = ((&raw const value).cast::<u8>(), place.cast::<u8>());
    // SAFETY: the range lies within both structs.
    unsafe { from.add(HEAD).copy_to(to.add(HEAD), size.min(size_of::<T>()) - HEAD) };
    Ok(())
}

/// `handle` is NULL, or came from [`Out::give`] and is not used again.
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        guard(|| {
            // SAFETY: as required above.
            drop(unsafe { Box::from_raw(handle) });
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_text() {
        assert_eq!(guard(|| panic!("broken")), status::ZOOLET_SYSTEM_ERROR);
        // SAFETY: the text is lent until this thread's next call.
        let text = unsafe { utf8(status::zoolet_last_error(), "text") };
        assert_eq!(text, Ok("internal error: broken"));
    }
}
