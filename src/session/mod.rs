//! [`Session`]: ZooKeeper's operations, and the delivery of callbacks.

mod call;
mod dispatch;
mod feed;
mod local;
mod op;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use self::call::Call;
use self::call::Promise;
pub use self::dispatch::Dispatcher;
use self::feed::Feed;
pub use self::feed::{Event, EventKind};
pub(crate) use self::local::Venue;
use self::local::{Finish, Local};
pub use self::op::{Op, OpResult};
use crate::model::{
    Acl, CreateMode, Credentials, Error, ErrorCode, Query, Reconfig, Reply, Request, Result,
    SessionId, Stat, Write, path,
};

/// A ZooKeeper session with the [`Server`](crate::Server) in this process.
///
/// Every operation gives a [`Call`], to `.wait()` for or to `.await`. Operations take effect in the
/// order in which they were called. A read is answered from this process's memory, on the calling
/// thread, unless the session has writes in flight, which it must see. It may lag behind writes
/// made through other servers; [`Session::sync`] first where that matters.
///
/// The server keeps the session alive, through elections too. It expires only if this server is cut
/// off from the ensemble for the session's timeout, and it stops answering well before that.
///
/// Clones are the same session, and can be used from any thread. It closes when the last is dropped.
#[derive(Clone)]
pub struct Session(Arc<Owner>);

struct Owner(Arc<Local>);

impl Drop for Owner {
    fn drop(&mut self) {
        drop(self.0.close());
    }
}

/// A watch with a callback. It stays armed until it is cancelled or its session ends, even if this
/// handle is dropped.
#[derive(Clone)]
pub struct Watch {
    session: Arc<Local>,
    feed: Arc<Feed>,
}

impl Watch {
    /// Once this returns, the callback is not running and has been dropped. From within the callback
    /// itself it returns at once, and the callback is dropped when it ends.
    pub fn cancel(&self) {
        self.session.cancel_feed(&self.feed);
    }

    pub fn path(&self) -> &str {
        &self.feed.path
    }
}

impl Session {
    pub(crate) fn open(venue: Arc<Venue>, timeout: Duration, credentials: Credentials) -> Opening {
        let session = Self(Arc::new(Owner(Local::new(venue, credentials))));
        let (promise, call) = Promise::new();
        session.local().open(timeout, |opened| promise.keep(opened));
        Opening { session, call }
    }

    #[inline]
    fn local(&self) -> &Arc<Local> {
        &self.0.0
    }

    /// What its ephemeral znodes show as their owner.
    pub fn id(&self) -> SessionId {
        self.local().grant.get().map_or(SessionId::NONE, |grant| grant.session)
    }

    /// As granted: within the server's limits.
    pub fn timeout(&self) -> Duration {
        self.local().grant.get().map_or(Duration::ZERO, |grant| grant.timeout)
    }

    /// Whether the ensemble has heard from the session so recently that it cannot have expired. This
    /// turns false by two thirds of the timeout, so a lock's holder can stop before the lock is lost.
    pub fn is_connected(&self) -> bool {
        self.local().is_leased()
    }

    // Writes. Each is on the disks of a quorum before its call completes.

    /// Creates a persistent znode that anyone may use, and gives its path.
    pub fn create(&self, path: &str, data: impl Into<Vec<u8>>) -> Call<String> {
        self.write(Op::create(path, data).0, created_path)
    }

    /// Gives the new znode's path, which ends in its number if `mode` is sequential.
    pub fn create_with(
        &self,
        path: &str,
        data: impl Into<Vec<u8>>,
        mode: CreateMode,
        acl: &[Acl],
    ) -> Call<String> {
        self.write(Op::create_with(path, data, mode, acl).0, created_path)
    }

    pub fn set(&self, path: &str, data: impl Into<Vec<u8>>) -> Call<Stat> {
        self.write(Op::set(path, data).0, stat)
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn set_if(&self, path: &str, data: impl Into<Vec<u8>>, version: i32) -> Call<Stat> {
        self.write(Op::set_if(path, data, version).0, stat)
    }

    pub fn delete(&self, path: &str) -> Call<()> {
        self.write(Op::delete(path).0, |_| Some(()))
    }

    /// Only if the znode's [`Stat::version`] is `version`; -1 matches any.
    pub fn delete_if(&self, path: &str, version: i32) -> Call<()> {
        self.write(Op::delete_if(path, version).0, |_| Some(()))
    }

    /// Only if the znode's [`Stat::aversion`] is `aversion`; -1 matches any.
    pub fn set_acl(&self, path: &str, acl: &[Acl], aversion: i32) -> Call<Stat> {
        self.write(
            Write::SetAcl { path: path.to_owned().into(), acl: acl.into(), version: aversion },
            stat,
        )
    }

    /// Does all of `ops` in one transaction, or none. An error is that of the first to fail.
    pub fn multi(&self, ops: impl IntoIterator<Item = Op>) -> Call<Vec<OpResult>> {
        let writes: Vec<_> = ops.into_iter().map(|op| op.0).collect();
        if let Err(error) = self.check_writes(&writes) {
            return Call::done(Err(error));
        }
        let paths: Vec<_> = writes.iter().map(|write| write.path().to_owned()).collect();
        self.local().submit(
            String::new(),
            Request::Multi(writes),
            move |answer: Result<&Reply<'_>, ErrorCode>, _: &str| match *answer? {
                Reply::Multi(ref parts) => {
                    parts.iter().map(OpResult::of).collect::<Option<_>>().ok_or(UNEXPECTED.into())
                }
                Reply::MultiFailed { failed, code, .. } => {
                    let path = paths.get(failed).map_or("", String::as_str);
                    Err(Error::new(
                        code,
                        format!("{code}: {path:?} (part {failed} of the multi, from 0)"),
                    ))
                }
                _ => Err(UNEXPECTED.into()),
            },
        )
    }

    fn write<T: Send + 'static>(
        &self,
        write: Write<'static>,
        pick: fn(&Reply<'_>) -> Option<T>,
    ) -> Call<T> {
        match self.check_writes(std::slice::from_ref(&write)) {
            Ok(()) => {
                let (path, is_create) =
                    (write.path().to_owned(), matches!(write, Write::Create { .. }));
                self.local().submit(
                    path,
                    Request::Write(write),
                    move |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
                        // What a create misses is the parent.
                        let missing = path::parent(path)
                            .filter(|_| is_create && answer == Err(ErrorCode::NoNode));
                        picking(pick)(answer, missing.unwrap_or(path))
                    },
                )
            }
            Err(error) => Call::done(Err(error)),
        }
    }

    fn check_writes(&self, writes: &[Write<'_>]) -> Result<()> {
        for write in writes {
            match write {
                Write::Create { path, mode, .. } if mode.is_sequential() => {
                    check_path(&format!("{path}0000000000"))?
                }
                _ => check_path(write.path())?,
            }
        }
        let size: usize = writes.iter().map(Write::size).sum();
        let limit = self.local().venue.max_request_bytes;
        if size > limit {
            let message =
                format!("the request is {size} bytes, but the limit is {limit} (jute.maxbuffer)");
            return Err(Error::new(ErrorCode::BadArguments, message));
        }
        Ok(())
    }

    pub(crate) fn reconfigure(&self, change: Reconfig) -> Call<()> {
        self.local().submit(
            String::new(),
            Request::Reconfig(Box::new(change)),
            picking(|_| Some(())),
        )
    }

    // Reads.

    /// A znode's data and Stat.
    #[inline]
    pub fn get(&self, path: &str) -> Call<(Vec<u8>, Stat)> {
        let pick = |reply: &Reply<'_>| match *reply {
            Reply::Data(data, stat) => Some((data.unwrap_or_default().to_vec(), stat)),
            _ => None,
        };
        self.local().read(path, Query::Data { watch: false }, reading(pick))
    }

    /// A znode's Stat, if it exists.
    pub fn exists(&self, path: &str) -> Call<Option<Stat>> {
        self.local().read(
            path,
            Query::Exists { watch: false },
            |answer: Result<&Reply<'_>, ErrorCode>, path: &str| match answer {
                Err(ErrorCode::NoNode) => check_path(path).map(|()| None),
                _ => reading(stat)(answer, path).map(Some),
            },
        )
    }

    /// The names of a znode's children, in no particular order.
    pub fn children(&self, path: &str) -> Call<Vec<String>> {
        let pick = |reply: &Reply<'_>| match reply {
            Reply::Children(names, _) => {
                Some(names.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
            }
            _ => None,
        };
        self.local().read(path, Query::Children { watch: false }, reading(pick))
    }

    pub fn get_acl(&self, path: &str) -> Call<(Vec<Acl>, Stat)> {
        let pick = |reply: &Reply<'_>| match reply {
            Reply::Acl(acl, stat) => Some((acl.to_vec(), *stat)),
            _ => None,
        };
        self.local().read(path, Query::Acl, reading(pick))
    }

    /// Makes the reads that follow see every write that any client had completed before this call.
    pub fn sync(&self) -> Call<()> {
        self.local().read("", Query::Sync, picking(|_| Some(())))
    }

    /// Adds an identity for ACLs to match: in the `digest` scheme, `secret` is `user:password`.
    pub fn add_auth(&self, scheme: &str, secret: impl Into<Vec<u8>>) -> Call<()> {
        let (local, secret) = (self.local().clone(), secret.into());
        let request =
            Request::Auth { scheme: scheme.to_owned().into(), secret: secret.clone().into() };
        self.local().submit(
            scheme.to_owned(),
            request,
            move |answer: Result<&Reply<'_>, ErrorCode>, scheme: &str| {
                // Reads on the caller's thread use this copy.
                let mut credentials = Credentials::clone(&local.credentials.load());
                let added = answer.and_then(|_| {
                    credentials.authenticate(scheme, &secret, local.venue.super_digest.as_deref())
                });
                local.credentials.store(credentials.into());
                added.map_err(|code| Error::new(code, format!("{code}: scheme {scheme:?}")))
            },
        )
    }

    // Watches.

    /// Calls `callback` for every change to the znode at `path` from now on, in order, with its data
    /// and Stat. The znode need not exist. Changes that the session may not read are left out.
    ///
    /// Callbacks run one at a time, on a thread that does nothing else, and may make any call.
    pub fn watch(&self, path: &str, callback: impl FnMut(Event) + Send + 'static) -> Call<Watch> {
        self.start_feed(path, false, Box::new(callback))
    }

    /// As [`Session::watch`], for `path` and everything below it.
    pub fn watch_tree(
        &self,
        path: &str,
        callback: impl FnMut(Event) + Send + 'static,
    ) -> Call<Watch> {
        self.start_feed(path, true, Box::new(callback))
    }

    fn start_feed(&self, path: &str, recursive: bool, callback: feed::Callback) -> Call<Watch> {
        let session = self.local().clone();
        let feed = match check_path(path).and_then(|()| session.add_feed(path, recursive, callback))
        {
            Ok(feed) => feed,
            Err(error) => return Call::done(Err(error)),
        };
        self.local().read(
            path,
            Query::Feed { id: feed.id, recursive },
            |answer: Result<&Reply<'_>, ErrorCode>, path: &str| match answer {
                Ok(_) => Ok(Watch { session, feed }),
                Err(code) => {
                    session.abandon_feed(&feed);
                    Err(error_at(code, path))
                }
            },
        )
    }

    // Closing.

    /// Ends the session after the calls already made, which deletes its ephemeral znodes. With no
    /// leader to tell, it is left to expire. Events already queued get up to a second to be
    /// delivered; once this returns, none of its callbacks is running or will run.
    ///
    /// Closing again is harmless, and so is closing from a callback.
    pub fn close(&self) {
        let local = self.local();
        let _ = local.close().wait();
        let feeds = local.feeds();
        if !feeds.is_empty() {
            local.venue.dispatcher.flush();
            feeds.iter().for_each(|feed| local.cancel_feed(feed));
        }
        local.venue.dispatcher.outwait(|session, _| session.as_ptr() == Arc::as_ptr(local));
    }

    /// As [`Session::close`], but without waiting for callbacks.
    pub fn close_async(&self) -> Call<()> {
        self.local().close()
    }
}

/// A session that is waiting for a leader: `.await` it or [`Opening::wait_for`] it. Dropping it
/// gives up.
#[derive(Debug)]
#[must_use = "dropping it closes the session"]
pub struct Opening {
    session: Session,
    call: Call<()>,
}

impl Opening {
    /// The session, if it opens within `timeout`; if not, it can be waited for again.
    pub fn wait_for(&mut self, timeout: Duration) -> Option<Result<Session>> {
        Some(self.call.wait_for(timeout)?.map(|()| self.session.clone()))
    }
}

impl Future for Opening {
    type Output = Result<Session>;

    fn poll(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Self::Output> {
        std::pin::Pin::new(&mut self.call).poll(context).map_ok(|()| self.session.clone())
    }
}

const UNEXPECTED: ErrorCode = ErrorCode::MarshallingError;

/// A read's path is checked only if it fails, which costs those that succeed no time.
#[inline]
fn reading<T>(pick: impl FnOnce(&Reply<'_>) -> Option<T> + Send + 'static) -> impl Finish<T> {
    |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
        picking(pick)(answer, path).map_err(|error| check_path(path).err().unwrap_or(error))
    }
}

#[inline]
fn picking<T>(pick: impl FnOnce(&Reply<'_>) -> Option<T> + Send + 'static) -> impl Finish<T> {
    |answer: Result<&Reply<'_>, ErrorCode>, path: &str| {
        answer.and_then(|reply| pick(reply).ok_or(UNEXPECTED)).map_err(|code| error_at(code, path))
    }
}

fn stat(reply: &Reply<'_>) -> Option<Stat> {
    if let Reply::Stat(stat) = *reply { Some(stat) } else { None }
}

fn created_path(reply: &Reply<'_>) -> Option<String> {
    if let Reply::Created(path, _) = *reply { Some(path.to_owned()) } else { None }
}

fn check_path(path: &str) -> Result<()> {
    path::check(path).map_err(|why| {
        let shown: String = path.chars().take(200).collect();
        Error::new(ErrorCode::BadArguments, format!("invalid path {shown:?}: {why}"))
    })
}

#[cold]
fn error_at(code: ErrorCode, path: &str) -> Error {
    if path.is_empty() { code.into() } else { Error::new(code, format!("{code}: {path:?}")) }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.id()).finish()
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watch").field(&self.path()).finish()
    }
}
