//! The primitives of Zoolet's own encodings: transactions, snapshots and peer messages.
//! Fixed-width numbers are little-endian; a varint is unsigned LEB128.

use std::time::Duration;

/// Bytes that are not what their writer would have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed encoding: {0}")]
pub struct Malformed(pub &'static str);

pub type Decoded<T> = Result<T, Malformed>;

/// Appends values for a [`Reader`] to take in the same order.
pub trait Encode {
    fn fixed(&mut self, value: u64);
    fn varint(&mut self, value: u64);
    fn bytes(&mut self, value: &[u8]);
    /// ZooKeeper keeps null data apart from empty data.
    fn nullable(&mut self, value: Option<&[u8]>);

    fn int(&mut self, value: i32) {
        self.varint(u64::from(value.cast_unsigned()));
    }

    fn millis(&mut self, value: Duration) {
        self.varint(value.as_millis().try_into().unwrap_or(u64::MAX));
    }

    fn text(&mut self, value: &str) {
        self.bytes(value.as_bytes());
    }
}

impl Encode for Vec<u8> {
    #[inline]
    fn fixed(&mut self, value: u64) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline]
    fn bytes(&mut self, value: &[u8]) {
        self.varint(value.len() as u64);
        self.extend_from_slice(value);
    }

    #[inline]
    fn nullable(&mut self, value: Option<&[u8]>) {
        self.varint(value.map_or(0, |value| value.len() as u64 + 1));
        self.extend_from_slice(value.unwrap_or_default());
    }
}

const CUT_SHORT: Malformed = Malformed("cut short");

/// Takes values off the front of a slice, without copying.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn take(&mut self, length: u64) -> Decoded<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).map_err(|_| CUT_SHORT)?).ok_or(CUT_SHORT)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub fn byte(&mut self) -> Decoded<u8> {
        self.array().map(|[byte]| byte)
    }

    pub fn flag(&mut self) -> Decoded<bool> {
        Ok(self.byte()? != 0)
    }

    #[inline]
    pub fn fixed(&mut self) -> Decoded<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    pub fn varint(&mut self) -> Decoded<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed("varint too long"))
    }

    /// A varint that must fit a narrower type.
    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Decoded<T> {
        T::try_from(self.varint()?).map_err(|_| Malformed("number out of range"))
    }

    #[inline]
    pub fn int(&mut self) -> Decoded<i32> {
        self.number().map(u32::cast_signed)
    }

    pub fn millis(&mut self) -> Decoded<Duration> {
        self.varint().map(Duration::from_millis)
    }

    #[inline]
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    #[inline]
    pub fn nullable(&mut self) -> Decoded<Option<&'a [u8]>> {
        self.varint()?.checked_sub(1).map(|length| self.take(length)).transpose()
    }

    #[inline]
    pub fn text(&mut self) -> Decoded<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| Malformed("text is not UTF-8"))
    }

    /// A count, then that many items. Memory grows with the items read, not with the count claimed.
    pub fn list<T, C: Default + Extend<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Decoded<T>,
    ) -> Decoded<C> {
        let mut items = C::default();
        for _ in 0..self.varint()? {
            items.extend([item(self)?]);
        }
        Ok(items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_and_every_shorter_input_is_refused() {
        let mut out = Vec::new();
        out.varint(u64::MAX);
        out.int(-1);
        out.nullable(None);
        out.nullable(Some(b""));
        out.text("é");
        fn read(bytes: &[u8]) -> Decoded<(u64, i32, bool, bool, &str)> {
            let mut r = Reader(bytes);
            Ok((r.varint()?, r.int()?, r.nullable()?.is_some(), r.nullable()?.is_some(), r.text()?))
        }
        assert_eq!(read(&out), Ok((u64::MAX, -1, false, true, "é")));
        assert!((0..out.len()).all(|length| read(&out[..length]).is_err()));
    }
}
