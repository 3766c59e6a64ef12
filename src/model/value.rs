use std::fmt;
use std::ops::Deref;

use triomphe::Arc;

/// A znode's data, shared with the tree rather than copied. Later writes leave it as it is.
#[derive(Clone)]
pub struct Value {
    buffer: Arc<[u8]>,
    start: usize,
}

impl Value {
    #[inline]
    pub(crate) fn tail_of(buffer: Arc<[u8]>, start: usize) -> Self {
        Self { start: start.min(buffer.len()), buffer }
    }
}

impl From<&[u8]> for Value {
    fn from(bytes: &[u8]) -> Self {
        Self::tail_of(bytes.into(), 0)
    }
}

impl Deref for Value {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

impl AsRef<[u8]> for Value {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}
