//! ZooKeeper's reads.

use super::op::{ReadOp, ReadResult};
use super::{Call, Session, UNEXPECTED, check_path, error_at, picking, stat};
use crate::model::{Acl, ErrorCode, Query, Read, Reply, Request, Result, Stat, Value};
use crate::tree::Znode;

/// What a part of a multiRead takes on the wire, beyond its path.
const PART_BYTES: usize = 16;

#[inline]
pub(super) fn data(reply: &Reply<'_>) -> Option<(Vec<u8>, Stat)> {
    match *reply {
        Reply::Data(data, stat) => Some((data.unwrap_or_default().to_vec(), stat)),
        _ => None,
    }
}

pub(super) fn children(reply: &Reply<'_>) -> Option<(Vec<String>, Stat)> {
    match reply {
        Reply::Children(names, stat) => Some((names.iter().map(text).collect(), *stat)),
        _ => None,
    }
}

pub(super) fn existence(answer: Result<&Reply<'_>, ErrorCode>, path: &str) -> Result<Option<Stat>> {
    match answer {
        Err(ErrorCode::NoNode) => check_path(path).map(|()| None),
        _ => picking(stat)(answer, path).map(Some),
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Session {
    /// The short way for the commonest read. Where it fails, the usual way says why.
    #[inline(always)]
    fn look_up<T>(&self, path: &str, take: impl FnOnce(Znode<'_>) -> T) -> Option<T> {
        self.core.at_once((), |state, who, ()| state.readable(path, who).ok().map(take)).ok()?
    }

    /// A znode's data and Stat.
    #[inline]
    pub fn get(&self, path: &str) -> Call<(Vec<u8>, Stat)> {
        let copy = |znode: Znode<'_>| (znode.data().unwrap_or_default().to_vec(), znode.stat());
        match self.look_up(path, copy) {
            Some(found) => Call::done(Ok(found)),
            None => self.core.read(path, Query::Data { watch: false }, picking(data)),
        }
    }

    /// As [`Session::get`], but a local session does not copy the data. That is the quicker way for
    /// large values; for small ones that many threads read, copying is.
    #[inline]
    pub fn get_shared(&self, path: &str) -> Call<(Value, Stat)> {
        if let Some(shared) = self.look_up(path, |znode| (znode.value(), znode.stat())) {
            return Call::done(Ok(shared));
        }
        let pick = |reply: &Reply<'_>| match *reply {
            Reply::Data(data, stat) => Some((data.unwrap_or_default().into(), stat)),
            _ => None,
        };
        self.core.read(path, Query::Data { watch: false }, picking(pick))
    }

    /// A znode's Stat, if it exists.
    #[inline]
    pub fn exists(&self, path: &str) -> Call<Option<Stat>> {
        self.core.read(path, Query::Exists { watch: false }, existence)
    }

    /// The names of a znode's children, in no particular order.
    pub fn children(&self, path: &str) -> Call<Vec<String>> {
        let pick = |reply: &Reply<'_>| children(reply).map(|(names, _)| names);
        self.core.read(path, Query::Children { watch: false }, picking(pick))
    }

    /// As [`Session::children`], with the parent's Stat.
    pub fn children_and_stat(&self, path: &str) -> Call<(Vec<String>, Stat)> {
        self.core.read(path, Query::Children { watch: false }, picking(children))
    }

    pub fn get_acl(&self, path: &str) -> Call<(Vec<Acl>, Stat)> {
        let pick = |reply: &Reply<'_>| match reply {
            Reply::Acl(acl, stat) => Some((acl.to_vec(), *stat)),
            _ => None,
        };
        self.core.read(path, Query::Acl, picking(pick))
    }

    /// How many znodes there are below `path`, at any depth.
    pub fn count_descendants(&self, path: &str) -> Call<usize> {
        let pick = |reply: &Reply<'_>| match *reply {
            Reply::Count(count) => count.try_into().ok(),
            _ => None,
        };
        self.core.read(path, Query::DescendantCount, picking(pick))
    }

    /// The paths of this session's ephemeral znodes that begin with `prefix`, in order.
    pub fn ephemerals(&self, prefix: &str) -> Call<Vec<String>> {
        let pick = |reply: &Reply<'_>| {
            let Reply::Paths(paths) = reply else { return None };
            let mut paths: Vec<_> = paths.iter().copied().map(text).collect();
            paths.sort_unstable();
            Some(paths)
        };
        let prefix = if prefix.is_empty() { "/" } else { prefix };
        if let Err(error) = self.core.check_read(&format!("{prefix}x")) {
            return Call::done(Err(error));
        }
        let read = Read { path: prefix.to_owned().into(), query: Query::Ephemerals };
        self.core.submit(prefix.to_owned(), Request::Read(read), picking(pick))
    }

    /// The scheme and user of each identity that the session has proved.
    pub fn who_am_i(&self) -> Call<Vec<(String, String)>> {
        let pick = |reply: &Reply<'_>| {
            let Reply::Identities(all) = reply else { return None };
            Some(all.iter().map(|&(scheme, user)| (scheme.into(), user.into())).collect())
        };
        self.core.read("/", Query::WhoAmI, picking(pick))
    }

    /// Several reads in one request, each with its own result. Zoolet answers them all from one
    /// state of the tree.
    pub fn multi_read(
        &self,
        ops: impl IntoIterator<Item = ReadOp>,
    ) -> Call<Vec<Result<ReadResult>>> {
        let reads: Vec<_> = ops.into_iter().map(|op| op.0).collect();
        let paths: Vec<_> = reads.iter().map(|read| read.path.to_string()).collect();
        let chroot = self.core.venue.chroot_bytes();
        let size = paths.iter().map(|path| PART_BYTES + chroot + path.len()).sum::<usize>()
            + 2 * PART_BYTES;
        let checked = paths.iter().try_for_each(|path| check_path(path));
        if let Err(error) = checked.and_then(|()| self.core.venue.check_size(size)) {
            return Call::done(Err(error));
        }
        let part = |(answer, path): (&Result<Reply<'_>, ErrorCode>, String)| {
            let result = answer.as_ref().map_err(|&code| code).and_then(|reply| {
                let found = data(reply).map(|(data, stat)| ReadResult::Data(data, stat));
                found.or_else(|| Some(ReadResult::Children(children(reply)?.0))).ok_or(UNEXPECTED)
            });
            result.map_err(|code| error_at(code, &path))
        };
        let pick = move |reply: &Reply<'_>| match reply {
            Reply::MultiRead(parts) => Some(parts.iter().zip(paths).map(part).collect()),
            _ => None,
        };
        self.core.read("/", Query::Multi(reads), picking(pick))
    }

    /// Makes the reads that follow see every write that any client had completed before this call.
    pub fn sync(&self) -> Call<()> {
        let read = Read { path: "/".into(), query: Query::Sync };
        self.core.submit(String::new(), Request::Read(read), picking(|_| Some(())))
    }
}
