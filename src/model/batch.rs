use bytes::Bytes;

use super::Zxid;
use super::codec::{Decoded, Malformed};

const PREFIX: usize = size_of::<u32>();

/// One or more consecutive transactions of one epoch, in one shared buffer: each is a
/// little-endian `u32` length and an opaque payload. The same bytes go to peers and to disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    first: Zxid,
    last: Zxid,
    bytes: Bytes,
}

impl Batch {
    /// Checks the framing of what [`Batch::bytes`] gave on another server.
    pub fn parse(first: Zxid, bytes: Bytes) -> Decoded<Self> {
        let (mut rest, mut last) = (&bytes[..], None::<Zxid>);
        while !rest.is_empty() {
            take_payload(&mut rest).ok_or(Malformed("batch cut short"))?;
            let next = last.map_or(Some(first), |last| last.next_in(first.epoch()));
            last = Some(next.ok_or(Malformed("batch overruns its epoch"))?);
        }
        let last = last.filter(|_| first.counter() > 0).ok_or(Malformed("empty batch"))?;
        Ok(Self { first, last, bytes })
    }

    pub fn first(&self) -> Zxid {
        self.first
    }

    pub fn last(&self) -> Zxid {
        self.last
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = (Zxid, &[u8])> {
        let mut rest = &self.bytes[..];
        (self.first.0..).map_while(move |zxid| Some((Zxid(zxid), take_payload(&mut rest)?)))
    }

    /// The transactions later than `after` and no later than `through`, if there are any.
    pub fn between(&self, after: Zxid, through: Zxid) -> Option<Self> {
        let first = self.first.max(Zxid(after.0.checked_add(1)?));
        let last = self.last.min(through);
        if first > last {
            return None;
        }
        let size_before = |end: Zxid| -> usize {
            let earlier = self.iter().take_while(|(zxid, _)| *zxid < end);
            earlier.map(|(_, payload)| PREFIX + payload.len()).sum()
        };
        let end = if last == self.last { self.bytes.len() } else { size_before(Zxid(last.0 + 1)) };
        Some(Self { first, last, bytes: self.bytes.slice(size_before(first)..end) })
    }
}

#[inline]
fn take_payload<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, tail) = rest.split_first_chunk()?;
    *rest = tail;
    rest.split_off(..u32::from_le_bytes(*length) as usize)
}

/// Gathers payloads into a [`Batch`].
#[derive(Debug, Default)]
pub struct BatchBuilder {
    span: Option<(Zxid, Zxid)>,
    bytes: Vec<u8>,
}

impl BatchBuilder {
    /// Adds the payload that `encode` appends. `zxid` must follow the last one, in its epoch.
    pub fn push(&mut self, zxid: Zxid, encode: impl FnOnce(&mut Vec<u8>)) {
        let (first, last) = self.span.get_or_insert((zxid, Zxid(zxid.0 - 1)));
        assert!(zxid.0 == last.0 + 1 && zxid.epoch() == first.epoch(), "gap in a batch");
        *last = zxid;
        let start = self.bytes.len() + PREFIX;
        self.bytes.extend_from_slice(&[0; PREFIX]);
        encode(&mut self.bytes);
        let length = u32::try_from(self.bytes.len() - start).expect("requests are limited in size");
        self.bytes[start - PREFIX..start].copy_from_slice(&length.to_le_bytes());
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    /// The bytes gathered so far.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Takes what has gathered, leaving the builder empty.
    pub fn finish(&mut self) -> Option<Batch> {
        let (first, last) = self.span.take()?;
        Some(Batch { first, last, bytes: std::mem::take(&mut self.bytes).into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_sliced_by_zxid_and_checked_on_arrival() {
        let mut builder = BatchBuilder::default();
        for (zxid, payload) in [(5, "a"), (6, ""), (7, "ccc")] {
            builder.push(Zxid(zxid), |out| out.extend(payload.bytes()));
        }
        let batch = builder.finish().unwrap();
        let tail = batch.between(Zxid(5), Zxid(99)).unwrap();
        assert_eq!(tail.iter().collect::<Vec<_>>(), [(Zxid(6), &b""[..]), (Zxid(7), b"ccc")]);
        assert_eq!(batch.between(Zxid(0), Zxid(5)).unwrap().iter().count(), 1);
        assert_eq!(batch.between(Zxid(7), Zxid(99)), None);
        assert_eq!(Batch::parse(Zxid(5), batch.bytes().clone()), Ok(batch.clone()));
        assert!(Batch::parse(Zxid(5), batch.bytes().slice(1..)).is_err());
        assert!(Batch::parse(Zxid(u32::MAX.into()), batch.bytes().clone()).is_err());
    }
}
