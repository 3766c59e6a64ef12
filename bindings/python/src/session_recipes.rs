//! The methods by which a session gives its recipes.

use pyo3::prelude::*;
use zoolet::recipes;

use crate::arguments::{Identifier, MaxLeases, Parties, Path, Temporary};
use crate::lock::{BaseLock, Kind};
use crate::recipes::{BaseBarrier, BaseCounter, BaseElection, BaseGroup, BaseRendezvous};
use crate::session::BaseSession;
use crate::style::Answer;

impl BaseSession {
    fn lock(
        &self,
        py: Python<'_>,
        make: fn(&zoolet::Session, &str) -> recipes::Lock,
        (path, identifier, temporary): (Path<'_>, Option<Identifier>, Temporary),
    ) -> Answer {
        let lock = make(self.0.session.get()?, path.0).with_data(or_empty(identifier));
        let lock = if temporary.0 { lock.temporary() } else { lock };
        BaseLock::make(py, &self.0, path.0, Kind::Lock(lock))
    }
}

fn or_empty(identifier: Option<Identifier>) -> Vec<u8> {
    identifier.map_or(Vec::new(), |identifier| identifier.0)
}

#[pymethods]
impl BaseSession {
    /// Returns an exclusive Lock. Its claims' znodes hold identifier, to say who is waiting.
    ///
    /// A temporary lock's znode is deleted whenever nobody holds or wants it.
    #[pyo3(
        name = "Lock",
        signature = (path, identifier = None, *, temporary = Temporary(false)),
        text_signature = "($self, path, identifier=None, *, temporary=False)"
    )]
    fn exclusive_lock(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        identifier: Option<Identifier>,
        temporary: Temporary,
    ) -> Answer {
        self.lock(py, recipes::Lock::new, (path, identifier, temporary))
    }

    /// As Lock, but the shared half of a read-write lock.
    #[pyo3(
        name = "ReadLock",
        signature = (path, identifier = None, *, temporary = Temporary(false)),
        text_signature = "($self, path, identifier=None, *, temporary=False)"
    )]
    fn read_lock(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        identifier: Option<Identifier>,
        temporary: Temporary,
    ) -> Answer {
        self.lock(py, recipes::Lock::for_reading, (path, identifier, temporary))
    }

    /// As Lock, but the exclusive half of a read-write lock.
    #[pyo3(
        name = "WriteLock",
        signature = (path, identifier = None, *, temporary = Temporary(false)),
        text_signature = "($self, path, identifier=None, *, temporary=False)"
    )]
    fn write_lock(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        identifier: Option<Identifier>,
        temporary: Temporary,
    ) -> Answer {
        self.lock(py, recipes::Lock::for_writing, (path, identifier, temporary))
    }

    /// Returns a Lock that lets max_leases holders in at once. All its users must agree on that.
    #[pyo3(
        name = "Semaphore",
        signature = (path, identifier = None, max_leases = MaxLeases(1)),
        text_signature = "($self, path, identifier=None, max_leases=1)"
    )]
    fn semaphore(
        &self,
        py: Python<'_>,
        path: Path<'_>,
        identifier: Option<Identifier>,
        max_leases: MaxLeases,
    ) -> Answer {
        let made = recipes::Semaphore::new(self.0.session.get()?, path.0, max_leases.0.try_into()?);
        BaseLock::make(py, &self.0, path.0, Kind::Semaphore(made.with_data(or_empty(identifier))))
    }

    /// Returns an Election, which chooses one leader among those who campaign.
    #[pyo3(name = "Election")]
    fn election(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        let made = recipes::Election::new(self.0.session.get()?, path.0);
        BaseElection::make(py, &self.0, path.0, made)
    }

    /// Returns a Group, which lists the programs that are alive and have joined it.
    #[pyo3(name = "Group")]
    fn group(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        BaseGroup::make(py, &self.0, path.0, recipes::Group::new(self.0.session.get()?, path.0))
    }

    /// Returns a Barrier, which holds up all who wait at it while its znode exists.
    #[pyo3(name = "Barrier")]
    fn barrier(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        BaseBarrier::make(py, &self.0, path.0, recipes::Barrier::new(self.0.session.get()?, path.0))
    }

    /// Returns a Rendezvous, which lets that many parties through together.
    #[pyo3(name = "Rendezvous")]
    fn rendezvous(&self, py: Python<'_>, path: Path<'_>, parties: Parties) -> Answer {
        let made = recipes::Rendezvous::new(self.0.session.get()?, path.0, parties.0.try_into()?);
        BaseRendezvous::make(py, &self.0, path.0, made)
    }

    /// Returns a Counter, a number that many programs add to.
    #[pyo3(name = "Counter")]
    fn counter(&self, py: Python<'_>, path: Path<'_>) -> Answer {
        BaseCounter::make(py, &self.0, path.0, recipes::Counter::new(self.0.session.get()?, path.0))
    }
}
