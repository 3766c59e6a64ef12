//! ZooKeeper's writes. Each is on the disks of a quorum before its call completes.

use super::op::{Op, OpResult, Transaction};
use super::{Call, Session, UNEXPECTED, check_path, picking, reads, stat, unless};
use crate::model::{
    Acl, CreateMode, Error, ErrorCode, Reconfig, Reply, Request, Result, SessionId, Stat, Write,
    Zxid, path,
};

/// ZooKeeper keeps a TTL in 40 bits of milliseconds.
const TTL_MILLIS: std::ops::Range<u128> = 1..1 << 40;

fn created(reply: &Reply<'_>) -> Option<(String, Stat)> {
    if let Reply::Created(path, stat) = *reply { Some((path.to_owned(), stat)) } else { None }
}

impl Session {
    /// Creates a persistent znode with the [default ACL](Session::default_acl), and gives its path.
    pub fn create(&self, path: &str, data: impl Into<Vec<u8>>) -> Call<String> {
        self.create_as(path, data, CreateMode::Persistent)
    }

    /// Gives the new znode's path, which ends in its number if `mode` is sequential.
    pub fn create_as(
        &self,
        path: &str,
        data: impl Into<Vec<u8>>,
        mode: CreateMode,
    ) -> Call<String> {
        self.write(Op::create_as(path, data, mode), |reply| created(reply).map(|(path, _)| path))
    }

    /// Gives the new znode's path and Stat.
    pub fn create_with(
        &self,
        path: &str,
        data: impl Into<Vec<u8>>,
        mode: CreateMode,
        acl: &[Acl],
    ) -> Call<(String, Stat)> {
        self.write(Op::create_with(path, data, mode, acl), created)
    }

    pub fn set(&self, path: &str, data: impl Into<Vec<u8>>) -> Call<Stat> {
        self.write(Op::set(path, data), stat)
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn set_if(&self, path: &str, data: impl Into<Vec<u8>>, version: i32) -> Call<Stat> {
        self.write(Op::set_if(path, data, version), stat)
    }

    /// Replaces a znode's data by what `change` makes of it, calling that again whenever another
    /// write comes between. Gives the new data and Stat, or the error with which `change` gave up.
    ///
    /// A write whose outcome is unknown is not tried again, since it may have happened.
    ///
    /// ```
    /// # let server = zoolet::Server::in_memory()?;
    /// # let zk = server.session()?;
    /// zk.create("/log", "a").wait()?;
    /// let (data, _stat) = zk.update("/log", |old| Ok([old, b"b"].concat())).wait()?;
    /// assert_eq!(data, b"ab");
    /// # Ok::<(), zoolet::Error>(())
    /// ```
    pub fn update(
        &self,
        path: &str,
        mut change: impl FnMut(&[u8]) -> Result<Vec<u8>> + Send + 'static,
    ) -> Call<(Vec<u8>, Stat)> {
        let path = path.to_owned();
        self.steps(async move |zk| {
            loop {
                let (old, stat) = zk.get(&path).await?;
                let new = change(&old)?;
                let written = zk.set_if(&path, new.clone(), stat.version).await;
                if let Some(stat) = unless(ErrorCode::BadVersion, written)? {
                    return Ok((new, stat));
                }
            }
        })
    }

    pub fn delete(&self, path: &str) -> Call<()> {
        self.write(Op::delete(path), |_| Some(()))
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn delete_if(&self, path: &str, version: i32) -> Call<()> {
        self.write(Op::delete_if(path, version), |_| Some(()))
    }

    /// Only if the znode's [`Stat::aversion`] is `aversion`; -1 matches any.
    pub fn set_acl(&self, path: &str, acl: &[Acl], aversion: i32) -> Call<Stat> {
        let (path, acl) = (path.to_owned().into(), acl.into());
        self.write(Op::of(Write::SetAcl { path, acl, version: aversion }), stat)
    }

    /// Does all of `ops` in one transaction, or none. An error is that of the first to fail, which
    /// [`Error::failed_part`] names.
    pub fn multi(&self, ops: impl IntoIterator<Item = Op>) -> Call<Vec<OpResult>> {
        let writes: Vec<_> = ops.into_iter().map(|op| op.into_write(self.default_acl())).collect();
        let in_part = |error: Error, part: usize| {
            let message = format!("{error} (part {part} of the multi, from 0)");
            Error::new(error.code(), message).in_part(part)
        };
        let check = |(part, write)| check_write(write).map_err(|error| in_part(error, part));
        let checked = writes.iter().enumerate().try_for_each(check);
        if let Err(error) = checked.and_then(|()| self.check_writes_size(&writes)) {
            return Call::done(Err(error));
        }
        let paths: Vec<_> = writes.iter().map(|write| write.path().to_owned()).collect();
        let finish = move |answer: Result<&Reply<'_>, ErrorCode>, _: &str| match *answer? {
            Reply::Multi(ref parts) => {
                parts.iter().map(OpResult::of).collect::<Option<_>>().ok_or(UNEXPECTED.into())
            }
            Reply::MultiFailed { failed, code, .. } => {
                let path = paths.get(failed).map_or("", String::as_str);
                Err(in_part(super::error_at(code, path), failed))
            }
            _ => Err(UNEXPECTED.into()),
        };
        self.core.submit(String::new(), Request::Multi(writes), finish)
    }

    /// Collects writes for one [`Session::multi`].
    pub fn transaction(&self) -> Transaction {
        Transaction::new(self.clone())
    }

    /// ZooKeeper's `reconfig`, which needs `reconfigEnabled` and WRITE on `/zookeeper/config`. Each
    /// of `joining` is an id with what its `server.N` line would hold. With `from_version`, it fails
    /// unless that is the version of the present membership. Gives that znode's new data and Stat.
    pub fn reconfigure(
        &self,
        joining: &[(u64, &str)],
        leaving: &[u64],
        from_version: Option<Zxid>,
    ) -> Call<(Vec<u8>, Stat)> {
        let change = Reconfig { from_version, ..Reconfig::of(joining, leaving) };
        let finish = |answer: Result<&Reply<'_>, ErrorCode>, path: &str| match answer {
            Err(code @ ErrorCode::Unimplemented) => {
                Err(Error::new(code, "a lone server has no members to change"))
            }
            _ => picking(reads::data)(answer, path),
        };
        self.core.submit(String::new(), Request::Reconfig(Box::new(change)), finish)
    }

    pub(crate) fn expire(&self, other: SessionId) -> Call<()> {
        self.core.submit(String::new(), Request::Expire(other), picking(|_| Some(())))
    }

    #[inline]
    fn write<T: Send + 'static>(&self, op: Op, pick: fn(&Reply<'_>) -> Option<T>) -> Call<T> {
        let write = op.into_write(self.default_acl());
        let checked = check_write(&write);
        if let Err(error) =
            checked.and_then(|()| self.check_writes_size(std::slice::from_ref(&write)))
        {
            return Call::done(Err(error));
        }
        let (path, is_create) = (write.path().to_owned(), matches!(write, Write::Create { .. }));
        let finish = move |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
            // What a create misses is the parent.
            let is_orphan = is_create && answer == Err(ErrorCode::NoNode);
            picking(pick)(answer, path::parent(path).filter(|_| is_orphan).unwrap_or(path))
        };
        self.core.submit(path, Request::Write(write), finish)
    }

    /// A server drops the connection of a client that sends more, so this must never fall short.
    fn check_writes_size(&self, writes: &[Write<'_>]) -> Result<()> {
        self.core.venue.check_size(self.core.venue.request_bytes(writes))
    }
}

fn check_write(write: &Write<'_>) -> Result<()> {
    let Write::Create { path, mode, .. } = write else { return check_path(write.path()) };
    if let Some(ttl) = mode.to_flags().1.filter(|ttl| !TTL_MILLIS.contains(&ttl.as_millis())) {
        let message = format!("a TTL is from 1 ms to 34 years, not {ttl:?}");
        return Err(Error::new(ErrorCode::BadArguments, message));
    }
    if mode.is_sequential() { check_path(&format!("{path}0000000000")) } else { check_path(path) }
}
