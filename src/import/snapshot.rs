//! ZooKeeper's snapshot: a header, sessions, numbered ACLs and znodes, then a seal. Since 3.6 a
//! digest follows, and since 3.9 a zxid, each optional and with a seal of its own.

use ahash::HashMap;

use super::digest;
use super::input::Input;
use super::meter::Meter;
use super::source::SourceFile;
use super::state::{AclIndex, State, StoredStat};
use crate::model::codec::{Decoded, Malformed};
use crate::model::{Acl, Perms, Result, SessionId, Zxid};
use crate::tree::CONFIG_PATH;
use crate::wire::jute::Reader;

const MAGIC: &[u8; 4] = b"ZKSN";
/// The path `/`, which is free for this since the root is stored as the empty one.
const END_MARK: &[u8] = b"\0\0\0\x01/";
/// The number of an ACL that lets anyone do anything, which is never listed.
const OPEN_ACL: u64 = u64::MAX;

const SESSION_BYTES: usize = 12;
/// The ACL's number and the Stat.
const ZNODE_TAIL_BYTES: usize = 68;
/// A checksum of all that came before, and the end mark.
const SEAL_BYTES: usize = 13;
const DIGEST_BYTES: usize = 20;
const ZXID_BYTES: usize = 8;

#[derive(Default)]
pub struct Snapshot {
    pub state: State,
    /// The latest transaction that is known to show in it. The log must reach that far.
    pub horizon: Zxid,
    /// ZooKeeper's digest when the snapshot was finished, with the zxid that it had then reached.
    pub digest: Option<StoredDigest>,
}

#[derive(Clone, Copy)]
pub struct StoredDigest {
    pub zxid: Zxid,
    pub sum: u64,
    pub offset: u64,
}

pub fn read(file: &SourceFile, meter: &Meter<'_>) -> Result<Snapshot> {
    let mut loader =
        Loader { file, input: Input::open(file, meter)?, snapshot: Snapshot::default() };
    loader.input.take_header(MAGIC)?;
    loader.sessions()?;
    let acls = loader.acls()?;
    loader.znodes(&acls)?;
    loader.seal()?;
    loader.trailers()?;
    Ok(loader.snapshot)
}

struct Loader<'a> {
    file: &'a SourceFile,
    input: Input<'a>,
    snapshot: Snapshot,
}

impl Loader<'_> {
    fn item<T>(
        &mut self,
        size: usize,
        load: impl FnOnce(&mut Reader<'_>, &mut Snapshot) -> Decoded<T>,
    ) -> Result<T> {
        let offset = self.input.offset();
        let loaded = load(&mut Reader::new(self.input.take(size)?), &mut self.snapshot);
        loaded.map_err(|Malformed(why)| self.file.damage(offset, why))
    }

    fn count(&mut self) -> Result<usize> {
        let count = self.input.length_at(0)?;
        self.input.take(4).map(|_| count)
    }

    /// How far ahead the string or buffer ends that starts `distance` ahead.
    fn end_of_bytes(&mut self, distance: usize) -> Result<usize> {
        Ok(distance + 4 + self.input.length_at(distance)?)
    }

    fn sessions(&mut self) -> Result<()> {
        (0..self.count()?).try_for_each(|_| {
            self.item(SESSION_BYTES, |r, snapshot| {
                snapshot.state.sessions.insert(SessionId(r.long()?), r.int()?);
                Ok(())
            })
        })
    }

    fn acls(&mut self) -> Result<HashMap<u64, AclIndex>> {
        let mut acls = HashMap::default();
        acls.insert(OPEN_ACL, self.snapshot.state.intern(&[Acl::anyone(Perms::ALL)]));
        for _ in 0..self.count()? {
            // A number and a count; then for each entry its permissions, scheme and id.
            let mut size = 12;
            for _ in 0..self.input.length_at(8)? {
                size = self.end_of_bytes(size + 4)?;
                size = self.end_of_bytes(size)?;
            }
            self.item(size, |r, snapshot| {
                acls.insert(r.long()?, snapshot.state.intern(&r.acl()?));
                Ok(())
            })?;
        }
        Ok(acls)
    }

    fn znodes(&mut self, acls: &HashMap<u64, AclIndex>) -> Result<()> {
        while self.input.peek(END_MARK.len())? != END_MARK {
            let path_size = self.end_of_bytes(0)?;
            let size = self.end_of_bytes(path_size)? + ZNODE_TAIL_BYTES;
            self.item(size, |r, snapshot| {
                let path = match r.text()? {
                    "" => "/",
                    path if path.starts_with('/') => path,
                    _ => return Err(Malformed("a path is relative")),
                };
                let (data, acl, stat) = (r.nullable()?, acls.get(&r.long()?), stored_stat(r)?);
                // A server writes that one as it starts, with no transaction.
                if path != CONFIG_PATH {
                    snapshot.horizon = snapshot.horizon.max(stat.mzxid).max(stat.pzxid);
                }
                let is_new = snapshot.state.put(path, data, acl.copied(), stat);
                if is_new { Ok(()) } else { Err(Malformed("a znode is listed twice")) }
            })?;
        }
        self.input.take(END_MARK.len()).map(drop)
    }

    fn seal(&mut self) -> Result<()> {
        let checksum = u64::from(self.input.checksum());
        self.item(SEAL_BYTES, |r, _| match r.long()? == checksum && r.bytes()? == b"/" {
            true => Ok(()),
            false => Err(Malformed("what comes before does not match the checksum here")),
        })
    }

    /// Only their sizes tell which are there.
    fn trailers(&mut self) -> Result<()> {
        let zxid_alone = ZXID_BYTES + SEAL_BYTES;
        if ![0, zxid_alone].contains(&self.input.peek(zxid_alone + 1)?.len()) {
            let offset = self.input.offset();
            self.item(DIGEST_BYTES, |r, snapshot| {
                let (zxid, version, sum) = (Zxid(r.long()?), r.int()?, r.long()?);
                let is_known = zxid != Zxid::ZERO && version == digest::VERSION;
                snapshot.digest = is_known.then_some(StoredDigest { zxid, sum, offset });
                snapshot.horizon = snapshot.horizon.max(zxid);
                Ok(())
            })?;
            self.seal()?;
        }
        if !self.input.peek(1)?.is_empty() {
            self.item(ZXID_BYTES, |r, snapshot| {
                // A new leader calls its state counter 0 of its epoch, which no log holds.
                let reached = r.optional_zxid()?.filter(|zxid| zxid.counter() != 0);
                snapshot.horizon = snapshot.horizon.max(reached.unwrap_or_default());
                Ok(())
            })?;
            self.seal()?;
        }
        match self.input.peek(1)? {
            [] => Ok(()),
            _ => Err(self.input.damage("the snapshot goes on after its end")),
        }
    }
}

fn stored_stat(r: &mut Reader<'_>) -> Decoded<StoredStat> {
    Ok(StoredStat {
        czxid: Zxid(r.long()?),
        mzxid: Zxid(r.long()?),
        ctime: r.long()?.cast_signed(),
        mtime: r.long()?.cast_signed(),
        version: r.int()?,
        cversion: r.int()?,
        aversion: r.int()?,
        owner: r.long()?,
        pzxid: Zxid(r.long()?),
    })
}
