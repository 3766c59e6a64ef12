//! The read-only values that calls and callbacks give.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use zoolet::{SessionId, Zxid};

use crate::package::{event_kind, quoted};
use crate::style::Answer;

/// How much of a znode's data a repr shows.
const SHOWN_BYTES: usize = 60;

/// A Stat's fields in ZooKeeper's order, for pickle and copy.
type Fields = (u64, u64, i64, i64, i32, i32, i32, u64, i32, i32, u64);

/// A znode's metadata, under ZooKeeper's names.
#[pyclass(module = "zoolet", frozen, eq)]
#[derive(PartialEq)]
pub struct Stat(pub zoolet::Stat);

#[pymethods]
impl Stat {
    /// The transaction that created the znode.
    #[getter]
    fn czxid(&self) -> u64 {
        self.0.czxid.0
    }

    /// The transaction that last set its data.
    #[getter]
    fn mzxid(&self) -> u64 {
        self.0.mzxid.0
    }

    /// The transaction that last added or removed a child.
    #[getter]
    fn pzxid(&self) -> u64 {
        self.0.pzxid.0
    }

    /// When it was created, in milliseconds since 1970.
    #[getter]
    fn ctime(&self) -> i64 {
        self.0.ctime
    }

    /// When its data was last set, in milliseconds since 1970.
    #[getter]
    fn mtime(&self) -> i64 {
        self.0.mtime
    }

    /// How often its data was set.
    #[getter]
    fn version(&self) -> i32 {
        self.0.version
    }

    /// How often a child was added or removed.
    #[getter]
    fn cversion(&self) -> i32 {
        self.0.cversion
    }

    /// How often its ACL was set.
    #[getter]
    fn aversion(&self) -> i32 {
        self.0.aversion
    }

    /// The id of the session that owns it, or 0 unless it is ephemeral.
    #[getter(ephemeralOwner)]
    fn ephemeral_owner(&self) -> u64 {
        self.0.ephemeral_owner.0
    }

    /// How many bytes of data it has.
    #[getter(dataLength)]
    fn data_length(&self) -> i32 {
        self.0.data_length
    }

    /// How many children it has.
    #[getter(numChildren)]
    fn num_children(&self) -> i32 {
        self.0.num_children
    }

    #[staticmethod]
    fn _from_fields(fields: Fields) -> Self {
        Self(zoolet::Stat {
            czxid: Zxid(fields.0),
            mzxid: Zxid(fields.1),
            ctime: fields.2,
            mtime: fields.3,
            version: fields.4,
            cversion: fields.5,
            aversion: fields.6,
            ephemeral_owner: SessionId(fields.7),
            data_length: fields.8,
            num_children: fields.9,
            pzxid: Zxid(fields.10),
        })
    }

    fn __reduce__(this: &Bound<'_, Self>) -> Answer {
        let it = this.get().0;
        let fields: Fields = (
            it.czxid.0,
            it.mzxid.0,
            it.ctime,
            it.mtime,
            it.version,
            it.cversion,
            it.aversion,
            it.ephemeral_owner.0,
            it.data_length,
            it.num_children,
            it.pzxid.0,
        );
        (this.get_type().getattr("_from_fields")?, (fields,)).into_py_any(this.py())
    }

    fn __hash__(&self) -> u64 {
        self.0.czxid.0 ^ self.0.mzxid.0.rotate_left(21) ^ self.0.pzxid.0.rotate_left(42)
    }

    fn __repr__(&self) -> String {
        let zoolet::Stat { version, mzxid, data_length, num_children, .. } = self.0;
        format!(
            "<Stat version={version} mzxid={mzxid} dataLength={data_length} numChildren={num_children}>"
        )
    }
}

/// One change to a znode, with all that it left behind.
#[pyclass(module = "zoolet", frozen, eq)]
#[derive(PartialEq)]
pub struct Event(pub zoolet::Event);

#[pymethods]
impl Event {
    /// What happened, as an EventKind.
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        event_kind(py, self.0.kind)
    }

    /// The znode.
    #[getter]
    fn path(&self) -> &str {
        &self.0.path
    }

    /// The transaction; all the events of one have the same. It is 0 where it is not known.
    #[getter]
    fn zxid(&self) -> u64 {
        self.0.zxid.0
    }

    /// Empty unless there is a stat.
    #[getter]
    fn data(&self) -> &[u8] {
        &self.0.data
    }

    /// None unless this is a feed's CREATED, CHANGED, ACL_CHANGED or PRESENT.
    #[getter]
    fn stat(&self) -> Option<Stat> {
        self.0.stat.map(Stat)
    }

    /// Whether this is a feed's last event of its zxid, so that resuming after that misses nothing.
    #[getter]
    fn is_checkpoint(&self) -> bool {
        self.0.is_checkpoint
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let zoolet::Event { path, zxid, data, stat, .. } = &self.0;
        let mut text = format!("<Event {} {}", self.kind(py)?, quoted(py, path)?);
        if let Some(stat) = stat {
            text += &format!(" data={} version={}", abridged(py, data)?, stat.version);
        }
        Ok(format!("{text} zxid={zxid}>"))
    }
}

/// A member of a group, or the leader of an election.
#[pyclass(module = "zoolet", frozen, eq)]
#[derive(PartialEq)]
pub struct Participant(pub zoolet::recipes::Participant);

#[pymethods]
impl Participant {
    /// The name of its znode. No other ever has the same.
    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    /// What it joined or campaigned with.
    #[getter]
    fn data(&self) -> &[u8] {
        &self.0.data
    }

    /// Its fencing token.
    #[getter]
    fn token(&self) -> u64 {
        self.0.token
    }

    fn __hash__(&self) -> u64 {
        self.0.token
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Participant data={} token={}>", abridged(py, &self.0.data)?, self.0.token))
    }
}

fn abridged(py: Python<'_>, data: &[u8]) -> PyResult<String> {
    let shown = PyBytes::new(py, &data[..data.len().min(SHOWN_BYTES)]).repr()?;
    Ok(format!("{shown}{}", if data.len() > SHOWN_BYTES { "..." } else { "" }))
}
