//! `zoolet.Session` and `zoolet.AsyncSession`.

use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use zoolet::{Call, ErrorCode, ReadResult, WatchMode, Zxid};

use crate::arguments::{self, *};
use crate::event_loop::Awaitable;
use crate::listener::{Listener, Watch};
use crate::package::{OrRaise, acl_objects, exception, invoke, session_state};
use crate::records::{Event, Stat};
use crate::server::file_path;
use crate::stream::{BaseStream, Source};
use crate::style::{Answer, Convert, Style, as_it_is, context_managers, nothing, twins};
use crate::transaction::BaseTransaction;
use crate::view::View;

/// The methods of Session and AsyncSession.
#[pyclass(module = "zoolet._native", frozen, subclass, weakref)]
pub struct BaseSession(pub View);

twins! {
    /// A ZooKeeper session, with a server in this process or across the network. Any thread may use
    /// it, and so may a callback. It closes on leaving a with block, at exit, or when collected.
    ///
    /// Single reads and writes take effect in the order in which they were made. A write is done once
    /// a quorum has it on disk; if the wait is interrupted or cancelled, it may still happen. A local
    /// session's read comes from this process's memory.
    BaseSession::wrap => Session, AsyncSession
}

context_managers!(Session, AsyncSession, enter, exit);

pub fn event(py: Python<'_>, event: zoolet::Event) -> Answer {
    Event(event).into_py_any(py)
}

fn stat(py: Python<'_>, stat: zoolet::Stat) -> Answer {
    Stat(stat).into_py_any(py)
}

#[inline]
fn data_and_stat(py: Python<'_>, (data, stat): (impl AsRef<[u8]>, zoolet::Stat)) -> Answer {
    (PyBytes::new(py, data.as_ref()), Stat(stat)).into_py_any(py)
}

/// As kazoo's `include_data`.
fn perhaps_with_stat<T>(include: bool) -> impl Convert<(T, zoolet::Stat)>
where
    T: for<'py> IntoPyObject<'py>,
{
    move |py: Python<'_>, (value, stat): (T, _)| match include {
        true => (value, Stat(stat)).into_py_any(py),
        false => value.into_py_any(py),
    }
}

type Hearer = Box<dyn Fn(zoolet::Event) + Send>;

impl BaseSession {
    fn enter(&self, this: &Bound<'_, PyAny>) -> Answer {
        self.0.style.ready(this.py(), Ok(this.clone().unbind()))
    }

    fn exit(&self, py: Python<'_>, _raised: bool) -> Answer {
        self.0.close(py)
    }

    #[inline(never)]
    fn read_and_watch<T: Send + 'static>(
        &self,
        py: Python<'_>,
        path: &str,
        OneShot(callable): OneShot,
        start: impl FnOnce(&zoolet::Session, Hearer) -> Call<(T, zoolet::Watch)>,
        convert: impl Convert<T>,
    ) -> Answer {
        let (zk, recipient) = self.0.recipient(py, callable.clone_ref(py))?;
        let one_shots = &self.0.shared.get()?.one_shots;
        let ticket = Arc::new(one_shots.list(path, callable, recipient.provisional()));
        let (hear, listed) = (recipient.hearing(event), ticket.clone());
        let hear = move |event| {
            let _until_it_fires_or_ends = &listed;
            hear(event);
        };
        self.0.call(
            py,
            |_| start(&zk, Box::new(hear)),
            move |py, (found, watch)| {
                ticket.keep(py, watch);
                convert(py, found)
            },
        )
    }

    fn arm(
        &self,
        py: Python<'_>,
        Callback(callable): Callback,
        start: impl FnOnce(&zoolet::Session, Hearer) -> Call<zoolet::Watch>,
    ) -> Answer {
        let (zk, recipient) = self.0.recipient(py, callable)?;
        let (provisional, view) = (recipient.provisional(), self.0.clone());
        let start = || self.0.limited(start(&zk, Box::new(recipient.hearing(event))));
        self.0.style.open(py, start, move |py, watch| {
            provisional.confirm();
            Watch::wrap(py, watch, view)
        })
    }
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "most are keywords in Python")]
impl BaseSession {
    /// What its ephemeral znodes show as their owner.
    #[getter]
    fn id(&self) -> PyResult<u64> {
        Ok(self.0.session.get()?.id().0)
    }

    /// The session timeout that was granted, in seconds.
    #[getter]
    fn timeout(&self) -> PyResult<f64> {
        Ok(self.0.session.get()?.timeout().as_secs_f64())
    }

    /// Its SessionState.
    #[getter]
    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        session_state(py, self.0.session.get()?.state())
    }

    /// Whether the ensemble has heard from the session so recently that it cannot have expired.
    ///
    /// This turns false by two thirds of the timeout, so a lock's holder can stop in time.
    #[getter]
    fn connected(&self) -> PyResult<bool> {
        Ok(self.0.session.get()?.is_connected())
    }

    /// What znodes get where no ACL is given, those of recipes too.
    #[getter]
    fn default_acl(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        acl_objects(py, self.0.session.get()?.default_acl())
    }

    /// Returns the same session, but znodes created through the result get acl by default.
    fn with_default_acl(&self, py: Python<'_>, acl: NewAcl) -> Answer {
        self.0.clone().opened(py, Some(acl))
    }

    /// Returns the same session, but reads and writes through the result raise
    /// OperationTimeoutError after timeout seconds. A write may still happen after that.
    fn with_call_timeout(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        View { call_timeout: timeout.map(|timeout| timeout.0), ..self.0.clone() }.opened(py, None)
    }

    /// Returns the same session as an AsyncSession.
    fn as_async(&self, py: Python<'_>) -> Answer {
        View { style: Style::Asyncio, ..self.0.clone() }.opened(py, None)
    }

    /// Returns the same session as a Session, whose calls block.
    fn as_blocking(&self, py: Python<'_>) -> Answer {
        View { style: Style::Blocking, ..self.0.clone() }.opened(py, None)
    }

    /// Waits until it is connected and returns True, or returns False after timeout seconds.
    #[pyo3(signature = (timeout = None))]
    fn wait_connected(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let call = crate::style::within(timeout, self.0.session.get()?.connected());
        self.0.style.settle(py, Awaitable::Call, || call, crate::held::was_in_time)
    }

    /// Calls callback(state) with the present SessionState and each new one. Returns a Listener.
    fn add_listener(&self, py: Python<'_>, callback: Callback) -> PyResult<Listener> {
        let (zk, recipient) = self.0.recipient(py, callback.0)?;
        let hear = recipient.hearing(|py, state| session_state(py, state).map(Bound::unbind));
        Ok(Listener::new(zk.on_state(hear).or_raise(py)?, self.0.style, Some(self.0.clone())))
    }

    /// Adds an identity for ACLs to match. In the "digest" scheme, credential is "user:password".
    fn add_auth(&self, py: Python<'_>, scheme: Scheme, credential: Credential) -> Answer {
        self.0.call(py, |zk| zk.add_auth(&scheme.0, credential.0), nothing)
    }

    /// Returns the (scheme, user) of each identity that the session has proved.
    fn who_am_i(&self, py: Python<'_>) -> Answer {
        self.0.read(py, |zk| zk.who_am_i(), as_it_is)
    }

    /// Returns a znode's data and Stat.
    ///
    /// watch(event) is called once, with no data, when the znode is next set or is deleted.
    #[pyo3(signature = (path, watch = None))]
    fn get(&self, py: Python<'_>, path: Path<'_>, watch: Option<OneShot>) -> Answer {
        let Some(watch) = watch else {
            return self.0.read(py, |zk| zk.get_shared(path.0), data_and_stat);
        };
        self.read_and_watch(
            py,
            path.0,
            watch,
            |zk, hear| zk.get_and_watch(path.0, hear),
            data_and_stat,
        )
    }

    /// Returns a znode's Stat, or None if there is no such znode.
    ///
    /// watch(event) is called once, with no data, when the znode is next created, set or deleted.
    #[pyo3(signature = (path, watch = None))]
    fn exists(&self, py: Python<'_>, path: Path<'_>, watch: Option<OneShot>) -> Answer {
        let convert = |py: Python<'_>, found: Option<zoolet::Stat>| found.map(Stat).into_py_any(py);
        let Some(watch) = watch else { return self.0.read(py, |zk| zk.exists(path.0), convert) };
        self.read_and_watch(
            py,
            path.0,
            watch,
            |zk, hear| zk.exists_and_watch(path.0, hear),
            convert,
        )
    }

    /// Returns the names of a znode's children in no order; with include_data, those and its Stat.
    ///
    /// watch(event) is called once, when a child next comes or goes or the znode is deleted.
    #[pyo3(
        signature = (path, watch = None, include_data = IncludeData(false)),
        text_signature = "($self, path, watch=None, include_data=False)"
    )]
    fn get_children(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        watch: Option<OneShot>,
        include_data: IncludeData,
    ) -> Answer {
        let convert = perhaps_with_stat(include_data.0);
        let Some(watch) = watch else {
            return self.0.read(py, |zk| zk.children_and_stat(path.0), convert);
        };
        self.read_and_watch(
            py,
            path.0,
            watch,
            |zk, hear| zk.children_and_watch(path.0, hear),
            convert,
        )
    }

    /// Cancels the one-shot watches that watch= set on path: all, or those that call watch.
    ///
    /// Afterwards their callbacks are not running, unless one is the caller. It is not awaited.
    #[pyo3(signature = (path, watch = None))]
    fn cancel_one_shots(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        watch: Option<OneShot>,
    ) -> PyResult<()> {
        let Some(shared) = self.0.shared.here() else { return Ok(()) };
        let watches = shared.one_shots.take(path.0, watch.as_ref().map(|only| only.0.bind(py)))?;
        self.0.style.end_callback(py, move || watches.iter().for_each(zoolet::Watch::cancel))
    }

    /// Returns a znode's list of ACL entries, and its Stat.
    fn get_acls(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        let convert = |py: Python<'_>, (acl, stat): (Vec<_>, _)| {
            (acl_objects(py, &acl)?, Stat(stat)).into_py_any(py)
        };
        self.0.read(py, |zk| zk.get_acl(path.0), convert)
    }

    /// Returns how many znodes there are below path, at any depth.
    fn count_descendants(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        self.0.read(py, |zk| zk.count_descendants(path.0), as_it_is)
    }

    /// Returns the paths of this session's ephemeral znodes that begin with prefix, in order.
    #[pyo3(signature = (prefix = Prefix("/".into())), text_signature = "($self, prefix='/')")]
    fn get_ephemerals(&self, py: Python<'_>, prefix: Prefix) -> Answer {
        self.0.read(py, |zk| zk.ephemerals(&prefix.0), as_it_is)
    }

    /// Does reads such as ("get", path) and ("get_children", path) on one state of the tree.
    ///
    /// Returns a list with what each call would have returned, or the exception it would have raised.
    fn multi_read(&self, py: Python<'_>, reads: Reads) -> Answer {
        let convert = |py: Python<'_>, parts: Vec<_>| {
            let part = |part: zoolet::Result<_>| match part {
                Ok(ReadResult::Data(data, stat)) => data_and_stat(py, (data, stat)),
                Ok(ReadResult::Children(names)) => names.into_py_any(py),
                Err(error) => Ok(exception(py, &error).into_value(py).into_any()),
            };
            parts.into_iter().map(part).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
        };
        self.0.read(py, |zk| zk.multi_read(reads.0), convert)
    }

    /// Returns the (path, stat) of a znode and of all below it: level by level, siblings in order.
    ///
    /// Others may write meanwhile. For one state of the tree, subscribe with initial=True.
    fn walk(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        let convert = |py: Python<'_>, found: Vec<(String, _)>| {
            let found = found.into_iter().map(|(path, stat)| (path, Stat(stat)));
            found.collect::<Vec<_>>().into_py_any(py)
        };
        self.0.call(py, |zk| zk.walk(path.0), convert)
    }

    /// Makes later reads see every write that any client had completed before this call.
    ///
    /// As in ZooKeeper, that holds for the whole tree, whatever the path.
    #[pyo3(signature = (path = Path("/")), text_signature = "($self, path='/')")]
    fn sync(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        let _ = path;
        self.0.call(py, |zk| zk.sync(), nothing)
    }

    /// Saves the whole tree to a file, for Server.restore, and returns the zxid of the state in it.
    ///
    /// Writes go on meanwhile. The file is verified and owner-only, and replaces an earlier backup
    /// but no other kind of file. A remote session must be the super user's, and with Zoolet.
    fn backup(&self, py: Python<'_>, file: &Bound<'_, PyAny>) -> Answer {
        let file = file_path(file, "file")?;
        self.0.call(py, |zk| zk.backup(file), |py: Python<'_>, zxid: Zxid| zxid.0.into_py_any(py))
    }

    /// Creates a znode and returns its path; with include_data, that and its Stat.
    ///
    /// An ephemeral znode is deleted when the session ends, and a container once its last child is.
    /// One with a ttl is deleted once it has no children and has not been set for that many seconds.
    /// With sequence, a number is appended to the name. With makepath, missing parents are created.
    #[pyo3(
        signature = (
            path, value = Value(Vec::new()), acl = None, ephemeral = Ephemeral(false),
            sequence = Sequence(false), makepath = Makepath(false), *,
            include_data = IncludeData(false), container = Container(false), ttl = None
        ),
        text_signature = "($self, path, value=b'', acl=None, ephemeral=False, sequence=False, makepath=False, *, include_data=False, container=False, ttl=None)"
    )]
    fn create(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        value: Value,
        acl: Option<NewAcl>,
        ephemeral: Ephemeral,
        sequence: Sequence,
        makepath: Makepath,
        include_data: IncludeData,
        container: Container,
        ttl: Option<Ttl>,
    ) -> Answer {
        let mode = arguments::create_mode(ephemeral, sequence, container, ttl)?;
        let start = |zk: &zoolet::Session| {
            let acl = acl.as_ref().map_or(zk.default_acl(), |acl| &acl.0);
            match makepath.0 {
                true => zk.create_all(path.0, value.0, mode, acl),
                false => zk.create_with(path.0, value.0, mode, acl),
            }
        };
        self.0.call(py, start, perhaps_with_stat(include_data.0))
    }

    /// Creates whichever of path and its parents are missing, empty, and with acl if it is given.
    #[pyo3(signature = (path, acl = None))]
    fn ensure_path(&self, py: Python<'_>, path: Path<'_>, acl: Option<NewAcl>) -> Answer {
        let start = |zk: &zoolet::Session| match acl {
            Some(NewAcl(acl)) => zk.with_default_acl(&acl).ensure_path(path.0),
            None => zk.ensure_path(path.0),
        };
        self.0.call(py, start, nothing)
    }

    /// Sets a znode's data if it is at this version (-1 matches any), and returns its new Stat.
    #[pyo3(signature = (path, value, version = Version(-1)), text_signature = "($self, path, value, version=-1)")]
    fn set(&self, py: Python<'_>, path: Path<'_>, value: Value, version: Version) -> Answer {
        self.0.call(py, |zk| zk.set_if(path.0, value.0, version.0), stat)
    }

    /// Sets a znode's data to change(data), and returns the new data and Stat.
    ///
    /// change is called again whenever another write comes between. If it raises, so does this.
    fn update(&self, py: Python<'_>, path: Path<'_>, change: Change) -> Answer {
        let (zk, raised) = (self.0.session.get()?, Arc::new(Mutex::new(None)));
        let failure = raised.clone();
        let change = move |old: &[u8]| {
            let new = Python::try_attach(|py| {
                let new = invoke(change.0.bind(py), (old,));
                let new = new.and_then(|new| arguments::bytes(&new, "what change returns"));
                new.map_err(|error| *failure.lock() = Some(error)).ok()
            });
            new.flatten().ok_or_else(|| ErrorCode::Cancelled.into())
        };
        let convert = move |py: Python<'_>, result: zoolet::Result<(Vec<u8>, _)>| {
            let raised = raised.lock().take();
            raised.map_or_else(|| data_and_stat(py, result.or_raise(py)?), Err)
        };
        let start = || self.0.limited(zk.update(path.0, change));
        self.0.style.settle(py, Awaitable::Call, start, convert)
    }

    /// Deletes a znode if it is at this version (-1 matches any), and returns how many it deleted.
    ///
    /// With recursive, all below it goes too, not in one transaction, and it need not exist.
    #[pyo3(
        signature = (path, version = Version(-1), recursive = Recursive(false)),
        text_signature = "($self, path, version=-1, recursive=False)"
    )]
    fn delete(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        version: Version,
        recursive: Recursive,
    ) -> Answer {
        match (recursive.0, version.0) {
            (false, version) => {
                self.0.call(py, |zk| zk.delete_if(path.0, version), |py, ()| as_it_is(py, 1))
            }
            (true, -1) => self.0.call(py, |zk| zk.delete_all(path.0), as_it_is),
            (true, _) => Err(PyValueError::new_err("give only one of version and recursive")),
        }
    }

    /// Replaces a znode's ACL if its aversion is this version (-1 matches any), and returns its Stat.
    #[pyo3(signature = (path, acls, version = Version(-1)), text_signature = "($self, path, acls, version=-1)")]
    fn set_acls(&self, py: Python<'_>, path: Path<'_>, acls: Acls, version: Version) -> Answer {
        self.0.call(py, |zk| zk.set_acl(path.0, &acls.0, version.0), stat)
    }

    /// Returns a Transaction, to collect writes that must happen together or not at all.
    fn transaction(&self, py: Python<'_>) -> Answer {
        BaseTransaction::new(self.0.clone()).wrap(py, self.0.style)
    }

    /// ZooKeeper's reconfig, which needs reconfigEnabled and WRITE on /zookeeper/config.
    ///
    /// joining maps ids to what their server.N lines would hold. With from_version, it fails unless
    /// that is the present membership's. Returns that znode's new data and Stat.
    #[pyo3(signature = (joining = None, leaving = None, from_version = None))]
    fn reconfigure(
        &self,
        py: Python<'_>,
        joining: Option<Joining>,
        leaving: Option<Leaving>,
        from_version: Option<FromVersion>,
    ) -> Answer {
        let joining = joining.as_ref().map_or(Vec::new(), Joining::borrowed);
        let leaving = leaving.map_or(Vec::new(), |leaving| leaving.0);
        let version = from_version.map(|version| version.0);
        self.0.call(py, |zk| zk.reconfigure(&joining, &leaving, version), data_and_stat)
    }

    /// Calls callback(event) for every change to the znode, once and in order. Returns a Watch.
    ///
    /// The znode need not exist. With recursive, those below it are followed too. With initial, the
    /// present state comes first; with after, the changes since that zxid do. It stays armed until
    /// it is cancelled or the session ends, even if the Watch is dropped. Callbacks run one at a
    /// time, on a daemon thread or in the event loop, and an exception in one is logged.
    ///
    /// Apache ZooKeeper has no such feed: see add_watch.
    #[pyo3(
        signature = (path, callback, *, recursive = Recursive(false), initial = Initial(false), after = None),
        text_signature = "($self, path, callback, *, recursive=False, initial=False, after=None)"
    )]
    fn watch(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        callback: Callback,
        recursive: Recursive,
        initial: Initial,
        after: Option<After>,
    ) -> Answer {
        let feed = arguments::feed(path, recursive, initial, after)?;
        self.arm(py, callback, |zk, hear| zk.watch(feed, hear))
    }

    /// As watch, but returns a Subscription, which is an iterator of the events.
    #[pyo3(
        signature = (path, *, recursive = Recursive(false), initial = Initial(false), after = None),
        text_signature = "($self, path, *, recursive=False, initial=False, after=None)"
    )]
    fn subscribe(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        recursive: Recursive,
        initial: Initial,
        after: Option<After>,
    ) -> Answer {
        let (feed, zk) = (arguments::feed(path, recursive, initial, after)?, self.0.session.get()?);
        let (view, style) = (self.0.clone(), self.0.style);
        let convert = move |py: Python<'_>, feed: zoolet::Subscription| {
            let path = feed.path().to_owned();
            BaseStream::new(Source::Feed(feed), &path, view).wrap_subscription(py, style)
        };
        style.open(py, || self.0.limited(zk.subscribe(feed)), convert)
    }

    /// Sets ZooKeeper's persistent watch, on a znode and its list of children or on all below it.
    ///
    /// Its events have no data, and those that happen while the session is suspended are replaced
    /// by one MISSED. Returns a Watch.
    #[pyo3(
        signature = (path, callback, *, recursive = Recursive(false)),
        text_signature = "($self, path, callback, *, recursive=False)"
    )]
    fn add_watch(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        callback: Callback,
        recursive: Recursive,
    ) -> Answer {
        let mode = if recursive.0 { WatchMode::Recursive } else { WatchMode::Persistent };
        self.arm(py, callback, |zk, hear| zk.add_watch(path.0, mode, hear))
    }

    /// Ends the session, which deletes its ephemeral znodes. Closing again is harmless.
    ///
    /// Queued events get up to a second to be delivered; afterwards none of its callbacks runs.
    fn close(&self, py: Python<'_>) -> Answer {
        self.0.close(py)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let name = this.get_type().name()?;
        Ok(match this.get().0.session.here() {
            Some(zk) => format!("<{name} {} {}>", zk.id(), session_state(this.py(), zk.state())?),
            None => format!("<{name} of another process>"),
        })
    }
}
