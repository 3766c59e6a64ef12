//! `zoolet.Session` and `zoolet.Watch`.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{self, AclEntry, Bytes, TextOrBytes};
use crate::fork::ProcessLocal;
use crate::records::Stat;
use crate::transaction::Transaction;
use crate::{callback, wait};

/// A ZooKeeper session, from Server.session(). Any thread may use it, and so may a callback.
///
/// A write returns once a quorum has it on disk; if Ctrl-C interrupts the wait, it may still happen.
/// A read comes from this process's memory.
#[pyclass(module = "zoolet", frozen)]
pub struct Session {
    session: ProcessLocal<zoolet::Session>,
    /// The `zoolet.Server`, which would close if it were collected.
    _server: Py<PyAny>,
}

impl Session {
    pub fn new(session: zoolet::Session, server: Py<PyAny>) -> Self {
        Self { session: ProcessLocal::new(session), _server: server }
    }

    pub fn inner(&self) -> PyResult<&zoolet::Session> {
        self.session.get()
    }
}

#[pymethods]
impl Session {
    /// What its ephemeral znodes show as their owner.
    #[getter]
    fn id(&self) -> PyResult<u64> {
        Ok(self.session.get()?.id().0)
    }

    /// The session timeout that was granted, in seconds.
    #[getter]
    fn timeout(&self) -> PyResult<f64> {
        Ok(self.session.get()?.timeout().as_secs_f64())
    }

    /// Whether the ensemble has heard from the session so recently that it cannot have expired.
    ///
    /// This turns false by two thirds of the timeout, so a lock's holder can stop in time.
    #[getter]
    fn connected(&self) -> PyResult<bool> {
        Ok(self.session.get()?.is_connected())
    }

    /// Creates a znode, and returns its path. Unless acl is given, anyone may use it.
    ///
    /// An ephemeral znode is deleted when the session ends, and a container once its last child is.
    /// One with a ttl is deleted once it has no children and has not been set for that many seconds.
    /// With sequence, a number is appended to the name.
    #[pyo3(
        signature = (
            path, value = Bytes::default(), acl = None,
            *, ephemeral = false, sequence = false, container = false, ttl = None
        ),
        text_signature = "($self, path, value=b'', acl=None, *, ephemeral=False, sequence=False, container=False, ttl=None)"
    )]
    #[expect(clippy::too_many_arguments, reason = "most are keywords in Python")]
    fn create(
        &self,
        py: Python<'_>,
        path: &str,
        value: Bytes,
        acl: Option<Vec<AclEntry>>,
        ephemeral: bool,
        sequence: bool,
        container: bool,
        ttl: Option<f64>,
    ) -> PyResult<String> {
        let mode = convert::create_mode(ephemeral, sequence, container, ttl)?;
        wait::result(py, self.session.get()?.create_with(path, value.0, mode, &convert::acl(acl)))
            .map(|(path, _)| path)
    }

    /// Returns a znode's data and Stat.
    fn get(&self, py: Python<'_>, path: &str) -> PyResult<(Vec<u8>, Stat)> {
        let (data, stat) = wait::result(py, self.session.get()?.get(path))?;
        Ok((data, Stat(stat)))
    }

    /// Sets a znode's data if it is at this version (-1 matches any), and returns its new Stat.
    #[pyo3(signature = (path, value, version = -1), text_signature = "($self, path, value, version=-1)")]
    fn set(&self, py: Python<'_>, path: &str, value: Bytes, version: i32) -> PyResult<Stat> {
        wait::result(py, self.session.get()?.set_if(path, value.0, version)).map(Stat)
    }

    /// Deletes a znode if it is at this version (-1 matches any).
    #[pyo3(signature = (path, version = -1), text_signature = "($self, path, version=-1)")]
    fn delete(&self, py: Python<'_>, path: &str, version: i32) -> PyResult<()> {
        wait::result(py, self.session.get()?.delete_if(path, version))
    }

    /// Returns a znode's Stat, or None if there is no such znode.
    fn exists(&self, py: Python<'_>, path: &str) -> PyResult<Option<Stat>> {
        Ok(wait::result(py, self.session.get()?.exists(path))?.map(Stat))
    }

    /// Returns the names of a znode's children, in no particular order.
    fn get_children(&self, py: Python<'_>, path: &str) -> PyResult<Vec<String>> {
        wait::result(py, self.session.get()?.children(path))
    }

    /// Returns a znode's list of ACL entries, and its Stat.
    fn get_acls<'py>(
        &self,
        py: Python<'py>,
        path: &str,
    ) -> PyResult<(Vec<Bound<'py, PyAny>>, Stat)> {
        let (acl, stat) = wait::result(py, self.session.get()?.get_acl(path))?;
        Ok((convert::acl_objects(py, &acl)?, Stat(stat)))
    }

    /// Replaces a znode's ACL if its aversion is this version (-1 matches any), and returns its Stat.
    #[pyo3(signature = (path, acls, version = -1), text_signature = "($self, path, acls, version=-1)")]
    fn set_acls(
        &self,
        py: Python<'_>,
        path: &str,
        acls: Vec<AclEntry>,
        version: i32,
    ) -> PyResult<Stat> {
        let acl = convert::acl(Some(acls));
        wait::result(py, self.session.get()?.set_acl(path, &acl, version)).map(Stat)
    }

    /// Adds an identity for ACLs to match. In the "digest" scheme, credential is "user:password".
    fn add_auth(&self, py: Python<'_>, scheme: &str, credential: TextOrBytes) -> PyResult<()> {
        wait::result(py, self.session.get()?.add_auth(scheme, credential.0))
    }

    /// Returns a Transaction, to collect writes that must happen together or not at all.
    fn transaction(this: Py<Self>) -> Transaction {
        Transaction::new(this)
    }

    /// Makes later reads see every write that any client had completed before this call.
    ///
    /// As in ZooKeeper, that holds for the whole tree, whatever the path.
    #[pyo3(signature = (path = "/"))]
    fn sync(&self, py: Python<'_>, path: &str) -> PyResult<()> {
        let _ = path;
        wait::result(py, self.session.get()?.sync())
    }

    /// Calls callback(event) for every change to the znode from now on, in order.
    ///
    /// The znode need not exist. The watch stays armed until it is cancelled or the session ends,
    /// even if the Watch is dropped. A server's callbacks run one at a time, on a daemon thread; an
    /// exception in one is logged.
    fn watch(&self, py: Python<'_>, path: &str, callback: Bound<'_, PyAny>) -> PyResult<Watch> {
        let call = self.session.get()?.watch(path, callback::for_watch(callback)?);
        wait::result(py, call).map(ProcessLocal::new).map(Watch)
    }

    /// As watch, for the znode and everything below it.
    fn watch_tree(
        &self,
        py: Python<'_>,
        path: &str,
        callback: Bound<'_, PyAny>,
    ) -> PyResult<Watch> {
        let call =
            self.session.get()?.watch(zoolet::Feed::tree(path), callback::for_watch(callback)?);
        wait::result(py, call).map(ProcessLocal::new).map(Watch)
    }

    /// Ends the session, which deletes its ephemeral znodes. Closing again is harmless.
    ///
    /// Queued events get up to a second to be delivered; afterwards none of its callbacks runs.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let Some(session) = self.session.here().cloned() else { return Ok(()) };
        wait::aside(py, Duration::MAX, move || session.close()).map(drop)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(py)
    }

    fn __repr__(&self) -> String {
        match self.session.here() {
            Some(session) => format!("<Session {}>", session.id()),
            None => "<Session of another process>".into(),
        }
    }
}

/// The means to cancel a watch. A with block cancels it on leaving.
#[pyclass(module = "zoolet", frozen)]
pub struct Watch(ProcessLocal<zoolet::Watch>);

#[pymethods]
impl Watch {
    /// The znode that is watched.
    #[getter]
    fn path(&self) -> PyResult<&str> {
        Ok(self.0.get()?.path())
    }

    /// Ends the watch. Afterwards its callback is not running, unless that is the caller.
    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        let Some(watch) = self.0.here().cloned() else { return Ok(()) };
        wait::aside(py, Duration::MAX, move || watch.cancel()).map(drop)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.cancel(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(match self.0.here() {
            Some(watch) => format!("<Watch {}>", watch.path().into_pyobject(py)?.repr()?),
            None => "<Watch of another process>".into(),
        })
    }
}
