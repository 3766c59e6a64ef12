//! Jute, ZooKeeper's encoding: big-endian numbers, and a length of -1 for null.

use std::borrow::Cow;

use crate::model::codec::{self, Decoded, Malformed};
use crate::model::{Acl, AclList, Perms, SessionId, Stat, Zxid};

const NULL: i32 = -1;
const STAT_SIZE: usize = 68;

/// A size as Jute writes it. One that does not fit becomes negative, which every reader refuses.
#[inline]
pub fn length(size: usize) -> i32 {
    i32::try_from(size).unwrap_or(i32::MIN)
}

/// Appends values for a [`Reader`] to take in the same order.
pub trait Put {
    fn raw(&mut self, bytes: &[u8]);

    #[inline]
    fn flag(&mut self, value: bool) {
        self.raw(&[value.into()]);
    }

    #[inline]
    fn int(&mut self, value: i32) {
        self.raw(&value.to_be_bytes());
    }

    /// Jute's longs are signed, but only the bits matter.
    #[inline]
    fn long(&mut self, value: u64) {
        self.raw(&value.to_be_bytes());
    }

    #[inline]
    fn bytes(&mut self, value: &[u8]) {
        self.int(length(value.len()));
        self.raw(value);
    }

    #[inline]
    fn nullable(&mut self, value: Option<&[u8]>) {
        match value {
            Some(value) => self.bytes(value),
            None => self.int(NULL),
        }
    }

    #[inline]
    fn text(&mut self, value: &str) {
        self.bytes(value.as_bytes());
    }

    #[inline]
    fn list<T>(&mut self, items: &[T], mut item: impl FnMut(&mut Self, &T)) {
        self.int(length(items.len()));
        items.iter().for_each(|each| item(self, each));
    }

    fn acl(&mut self, acl: &[Acl]) {
        self.list(acl, |out, entry| {
            out.int(entry.perms().0);
            out.text(entry.scheme());
            out.text(entry.id());
        });
    }

    #[inline]
    fn stat(&mut self, stat: &Stat) {
        // Gathered first, so that the output's capacity is checked once.
        let mut bytes = [0; STAT_SIZE];
        bytes[0..8].copy_from_slice(&stat.czxid.0.to_be_bytes());
        bytes[8..16].copy_from_slice(&stat.mzxid.0.to_be_bytes());
        bytes[16..24].copy_from_slice(&stat.ctime.to_be_bytes());
        bytes[24..32].copy_from_slice(&stat.mtime.to_be_bytes());
        bytes[32..36].copy_from_slice(&stat.version.to_be_bytes());
        bytes[36..40].copy_from_slice(&stat.cversion.to_be_bytes());
        bytes[40..44].copy_from_slice(&stat.aversion.to_be_bytes());
        bytes[44..52].copy_from_slice(&stat.ephemeral_owner.0.to_be_bytes());
        bytes[52..56].copy_from_slice(&stat.data_length.to_be_bytes());
        bytes[56..60].copy_from_slice(&stat.num_children.to_be_bytes());
        bytes[60..68].copy_from_slice(&stat.pzxid.0.to_be_bytes());
        self.raw(&bytes);
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// Takes values off the front of a slice, without copying.
pub struct Reader<'a>(codec::Reader<'a>);

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(codec::Reader(bytes))
    }

    #[inline]
    pub fn rest(self) -> &'a [u8] {
        self.0.0
    }

    #[inline]
    pub fn flag(&mut self) -> Decoded<bool> {
        self.0.flag()
    }

    #[inline]
    pub fn int(&mut self) -> Decoded<i32> {
        self.0.array().map(i32::from_be_bytes)
    }

    #[inline]
    pub fn long(&mut self) -> Decoded<u64> {
        self.0.array().map(u64::from_be_bytes)
    }

    /// A length or count, or `None` for null.
    #[inline]
    fn length(&mut self) -> Decoded<Option<u64>> {
        match self.int()? {
            NULL => Ok(None),
            length => u64::try_from(length).map(Some).map_err(|_| Malformed("negative length")),
        }
    }

    #[inline]
    pub fn nullable(&mut self) -> Decoded<Option<&'a [u8]>> {
        self.length()?.map(|length| self.0.take(length)).transpose()
    }

    #[inline]
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        self.nullable()?.ok_or(Malformed("null where a value is required"))
    }

    /// A server's text, which is always valid.
    pub fn text(&mut self) -> Decoded<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| Malformed("text is not UTF-8"))
    }

    /// A client's path. Invalid UTF-8 becomes U+FFFD, which no znode's path may hold.
    #[inline]
    pub fn path(&mut self) -> Decoded<Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    pub fn nullable_text(&mut self) -> Decoded<Option<Cow<'a, str>>> {
        Ok(self.nullable()?.map(String::from_utf8_lossy))
    }

    /// Memory grows with the items read, not with the count claimed.
    #[inline]
    fn nullable_list<T, C: Default + Extend<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Decoded<T>,
    ) -> Decoded<Option<C>> {
        let Some(count) = self.length()? else {
            return Ok(None);
        };
        let mut items = C::default();
        for _ in 0..count {
            items.extend([item(self)?]);
        }
        Ok(Some(items))
    }

    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        self.nullable_list(item)?.ok_or(Malformed("null where a list is required"))
    }

    /// A null list, scheme or id is taken as empty, for the tree to judge in its turn.
    pub fn acl(&mut self) -> Decoded<AclList> {
        let entries = self.nullable_list(|reader| {
            let perms = Perms(reader.int()?);
            let scheme = reader.nullable_text()?.unwrap_or_default();
            match reader.nullable_text()? {
                None if scheme == "world" => Err(Malformed("null id in the world scheme")),
                id => Ok(Acl::new(perms, &scheme, &id.unwrap_or_default())),
            }
        })?;
        Ok(entries.unwrap_or_default())
    }

    #[inline]
    pub fn stat(&mut self) -> Decoded<Stat> {
        let mut fields = Self::new(self.0.take(STAT_SIZE as u64)?);
        Ok(Stat {
            czxid: Zxid(fields.long()?),
            mzxid: Zxid(fields.long()?),
            ctime: fields.long()?.cast_signed(),
            mtime: fields.long()?.cast_signed(),
            version: fields.int()?,
            cversion: fields.int()?,
            aversion: fields.int()?,
            ephemeral_owner: SessionId(fields.long()?),
            data_length: fields.int()?,
            num_children: fields.int()?,
            pzxid: Zxid(fields.long()?),
        })
    }

    /// A zxid, where -1 stands for none.
    #[inline]
    pub fn optional_zxid(&mut self) -> Decoded<Option<Zxid>> {
        Ok(Some(Zxid(self.long()?)).filter(|&zxid| zxid != NO_ZXID))
    }

    /// The type of the next part of a multi, or `None` after the last.
    pub fn part(&mut self) -> Decoded<Option<i32>> {
        let (opcode, done, _error) = (self.int()?, self.flag()?, self.int()?);
        Ok((!done).then_some(opcode))
    }
}

/// The -1 that stands where there is no zxid.
pub const NO_ZXID: Zxid = Zxid(u64::MAX);

/// Starts a part of a multi. A request gives -1 as its error.
pub fn start_part(out: &mut Vec<u8>, opcode: i32, error: i32) {
    out.int(opcode);
    out.flag(false);
    out.int(error);
}

/// Follows the last part of a multi.
pub fn end_parts(out: &mut Vec<u8>) {
    out.int(-1);
    out.flag(true);
    out.int(-1);
}
