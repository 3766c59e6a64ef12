//! The read-only values that describe a server.

use pyo3::prelude::*;

use crate::package::{exception, word};

/// A server's state at one moment.
#[pyclass(module = "zoolet", frozen)]
pub struct Status(pub zoolet::Status);

#[pymethods]
impl Status {
    /// The server's own id.
    #[getter]
    fn id(&self) -> u64 {
        self.0.id.0
    }

    /// What it is doing, as a Role.
    #[getter]
    fn role<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        word(py, "Role", self.0.role.name())
    }

    /// The leader's id, if there is one.
    #[getter]
    fn leader(&self) -> Option<u64> {
        self.0.leader.map(|leader| leader.0)
    }

    /// Whether quorums count on it. A new or damaged server does not vote until it has caught up.
    #[getter]
    fn votes(&self) -> bool {
        self.0.votes
    }

    /// Whether its role is one that answers sessions.
    #[getter]
    fn is_serving(&self) -> bool {
        self.0.role.is_serving()
    }

    /// Each Member as of zxid, in order of id. A lone server has none.
    #[getter]
    fn members(&self) -> Vec<Member> {
        self.0.members.members().iter().cloned().map(Member).collect()
    }

    /// The last transaction applied.
    #[getter]
    fn zxid(&self) -> u64 {
        self.0.zxid.0
    }

    /// Of the state at zxid. It is the same on every healthy replica.
    #[getter]
    fn digest(&self) -> u64 {
        self.0.digest
    }

    /// The ensemble's digest.mode, as a DigestMode.
    #[getter]
    fn digest_mode<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        word(py, "DigestMode", self.0.digest_settings.mode.name())
    }

    /// The ensemble's digest.hash, as a DigestHash.
    #[getter]
    fn digest_hash<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        word(py, "DigestHash", self.0.digest_settings.hash.name())
    }

    /// How often since it was opened it has found its digest wrong.
    #[getter]
    fn divergences(&self) -> u64 {
        self.0.divergences
    }

    /// How often it has served again after that.
    #[getter]
    fn repairs(&self) -> u64 {
        self.0.repairs
    }

    /// Why it has stopped, if it has failed.
    #[getter]
    fn failure(&self, py: Python<'_>) -> Option<PyErr> {
        self.0.failure.as_ref().map(|failure| exception(py, failure))
    }

    fn __repr__(&self) -> String {
        let zoolet::Status { id, role, leader, zxid, .. } = &self.0;
        let leader = leader.map_or("None".into(), |leader| leader.to_string());
        format!("<Status id={id} {role} leader={leader} zxid={zxid}>")
    }
}

/// One server of an ensemble.
#[pyclass(module = "zoolet", frozen, eq)]
#[derive(PartialEq)]
pub struct Member(zoolet::Member);

#[pymethods]
impl Member {
    /// The N of its server.N line.
    #[getter]
    fn id(&self) -> u64 {
        self.0.id.0
    }

    /// The "host:port" at which its peers reach it.
    #[getter]
    fn peer_address(&self) -> String {
        self.0.peer.to_string()
    }

    /// Where clients reach it, if its line says so.
    #[getter]
    fn client_address(&self) -> Option<String> {
        self.0.client.as_ref().map(ToString::to_string)
    }

    /// The second port of its line, which is unused.
    #[getter]
    fn election_port(&self) -> Option<u16> {
        self.0.election_port
    }

    /// Whether it follows the leader but counts in no quorum.
    #[getter]
    fn observer(&self) -> bool {
        self.0.observer
    }

    fn __repr__(&self) -> String {
        let zoolet::Member { id, peer, observer, .. } = &self.0;
        format!("<Member id={id} {peer} {}>", if *observer { "observer" } else { "voter" })
    }
}

/// News of a server. Attributes that do not go with its kind are None.
#[pyclass(module = "zoolet", frozen)]
#[derive(Default)]
pub struct ServerEvent {
    kind: &'static str,
    role: Option<zoolet::Role>,
    /// For ROLE_CHANGED, the leader's id, if there is one.
    #[pyo3(get)]
    leader: Option<u64>,
    /// For DIVERGED, where its digest was wrong; for REPAIRED, as of where it agrees.
    #[pyo3(get)]
    zxid: Option<u64>,
    /// For DIVERGED, FAILED and GAVE_UP, what is wrong.
    #[pyo3(get)]
    description: Option<String>,
    failure: Option<zoolet::Error>,
}

impl ServerEvent {
    pub fn of(event: zoolet::ServerEvent) -> Self {
        use zoolet::ServerEvent::*;
        let bare = |kind| Self { kind, ..Self::default() };
        let failed = |kind, error: zoolet::Error| Self {
            description: Some(error.to_string()),
            failure: Some(error),
            ..bare(kind)
        };
        match event {
            RoleChanged { role, leader } => {
                Self { role: Some(role), leader: leader.map(|id| id.0), ..bare("role_changed") }
            }
            Diverged { zxid, description } => {
                Self { zxid: Some(zxid.0), description: Some(description), ..bare("diverged") }
            }
            Repaired { zxid } => Self { zxid: Some(zxid.0), ..bare("repaired") },
            Failed(error) => failed("failed", error),
            GaveUp(error) => failed("gave_up", error),
            other => Self { description: Some(format!("{other:?}")), ..bare("other") },
        }
    }
}

#[pymethods]
impl ServerEvent {
    /// What happened, as a ServerEventKind.
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        word(py, "ServerEventKind", self.kind)
    }

    /// For ROLE_CHANGED, its Role now.
    #[getter]
    fn role<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.role.map(|role| word(py, "Role", role.name())).transpose()
    }

    /// For FAILED and GAVE_UP, why it has stopped.
    #[getter]
    fn failure(&self, py: Python<'_>) -> Option<PyErr> {
        self.failure.as_ref().map(|failure| exception(py, failure))
    }

    fn __repr__(&self) -> String {
        let details = [
            self.role.map(|role| format!(" {role}")),
            self.leader.map(|leader| format!(" leader={leader}")),
            self.zxid.map(|zxid| format!(" zxid={zxid:#x}")),
            self.description.as_ref().map(|description| format!(" {description:?}")),
        ];
        format!("<ServerEvent {}{}>", self.kind, details.into_iter().flatten().collect::<String>())
    }
}
