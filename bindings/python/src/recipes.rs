//! The recipes other than locks.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use zoolet::{Call, recipes};

use crate::arguments::{Amount, Data, Timeout};
use crate::event_loop::Awaitable;
use crate::fork::ProcessLocal;
use crate::held::{BaseHeld, was_in_time};
use crate::package::quoted;
use crate::records::Participant;
use crate::stream::{BaseStream, Source};
use crate::style::{Answer, as_it_is, nothing, twins, within};
use crate::view::View;

/// Declares the base class that holds a `$recipe`, and its twins.
macro_rules! recipe {
    ($(#[$doc:meta])* $base:ident($recipe:ty) => $blocking:ident, $asyncio:ident) => {
        /// The methods of a recipe's blocking and asyncio forms.
        #[pyclass(module = "zoolet._native", frozen, subclass)]
        pub struct $base {
            recipe: ProcessLocal<$recipe>,
            /// Its znode, which is created when it is first needed.
            #[pyo3(get)]
            path: String,
            view: View,
        }

        impl $base {
            pub fn make(py: Python<'_>, view: &View, path: &str, recipe: $recipe) -> Answer {
                let (recipe, path) = (ProcessLocal::new(recipe), path.to_owned());
                Self { recipe, path, view: view.clone() }.wrap(py, view.style)
            }
        }

        twins! { $(#[$doc])* $base::wrap => $blocking, $asyncio }
    };
}

recipe! {
    /// Chooses one leader among the programs that stand: the one that has stood longest.
    BaseElection(recipes::Election) => Election, AsyncElection
}

recipe! {
    /// The programs that are alive and have joined, each with some data, such as its address.
    BaseGroup(recipes::Group) => Group, AsyncGroup
}

recipe! {
    /// A gate, which holds up all who wait at it while its znode exists. It is the same as kazoo's.
    BaseBarrier(recipes::Barrier) => Barrier, AsyncBarrier
}

recipe! {
    /// A barrier that lets a number of parties through together, once all have come. It can be used
    /// again at once, so meeting before and after some work makes a double barrier.
    BaseRendezvous(recipes::Rendezvous) => Rendezvous, AsyncRendezvous
}

recipe! {
    /// A number that many programs add to. It starts at 0, and is kept as kazoo's is.
    BaseCounter(recipes::Counter) => Counter, AsyncCounter
}

pub fn leader(py: Python<'_>, leader: Option<recipes::Participant>) -> Answer {
    leader.map(Participant).into_py_any(py)
}

pub fn members(py: Python<'_>, members: Vec<recipes::Participant>) -> Answer {
    members.into_iter().map(Participant).collect::<Vec<_>>().into_py_any(py)
}

fn hold(py: Python<'_>, view: &View, start: impl FnOnce() -> Call<recipes::Held>) -> Answer {
    let owner = view.clone();
    view.style.open(py, start, |py, held| BaseHeld::keep(held, owner)?.into_object(py))
}

fn describe(this: &Bound<'_, PyAny>, path: &str) -> PyResult<String> {
    Ok(format!("<{} {}>", this.get_type().name()?, quoted(this.py(), path)?))
}

#[pymethods]
impl BaseElection {
    /// Stands, waits until it leads, and returns a Held. Others see data as the leader's.
    ///
    /// After timeout seconds it withdraws and raises OperationTimeoutError.
    #[pyo3(signature = (data = Data(Vec::new()), timeout = None), text_signature = "($self, data=b'', timeout=None)")]
    fn campaign(&self, py: Python<'_>, data: Data, timeout: Option<Timeout>) -> Answer {
        let election = self.recipe.get()?;
        hold(py, &self.view, || within(timeout, election.campaign(data.0)))
    }

    /// Returns the Participant that leads, or None.
    #[pyo3(signature = (timeout = None))]
    fn leader(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let election = self.recipe.get()?;
        self.view.step(py, timeout, || election.leader(), leader)
    }

    /// Returns an iterator of the leader, or None, now and whenever that is another.
    fn changes(&self, py: Python<'_>) -> Answer {
        let source = Source::Leaders(recipes::Election::new(self.view.session.get()?, &self.path));
        BaseStream::new(source, &self.path, self.view.clone()).wrap_changes(py, self.view.style)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        describe(this, &this.get().path)
    }
}

#[pymethods]
impl BaseGroup {
    /// Returns a Held, and is a member until that is released or the session ends.
    #[pyo3(signature = (data = Data(Vec::new()), timeout = None), text_signature = "($self, data=b'', timeout=None)")]
    fn join(&self, py: Python<'_>, data: Data, timeout: Option<Timeout>) -> Answer {
        let group = self.recipe.get()?;
        hold(py, &self.view, || within(timeout, group.join(data.0)))
    }

    /// Returns a Participant for each member, in the order of joining.
    #[pyo3(signature = (timeout = None))]
    fn members(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let group = self.recipe.get()?;
        self.view.step(py, timeout, || group.members(), members)
    }

    /// Returns an iterator of the list of members, now and whenever it differs.
    fn changes(&self, py: Python<'_>) -> Answer {
        let source = Source::Members(recipes::Group::new(self.view.session.get()?, &self.path));
        BaseStream::new(source, &self.path, self.view.clone()).wrap_changes(py, self.view.style)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        describe(this, &this.get().path)
    }
}

#[pymethods]
impl BaseBarrier {
    /// Closes the way, until someone removes the barrier. It outlasts the session.
    #[pyo3(signature = (timeout = None))]
    fn create(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let barrier = self.recipe.get()?;
        self.view.step(py, timeout, || barrier.raise(), nothing)
    }

    /// Opens the way.
    #[pyo3(signature = (timeout = None))]
    fn remove(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let barrier = self.recipe.get()?;
        self.view.step(py, timeout, || barrier.lower(), nothing)
    }

    /// Waits until the way is open and returns True, or returns False after timeout seconds.
    #[pyo3(signature = (timeout = None))]
    fn wait(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let barrier = self.recipe.get()?;
        self.view.style.settle(py, Awaitable::Call, || within(timeout, barrier.pass()), was_in_time)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        describe(this, &this.get().path)
    }
}

#[pymethods]
impl BaseRendezvous {
    /// Waits for the others, or withdraws and raises OperationTimeoutError after timeout seconds.
    #[pyo3(signature = (timeout = None))]
    fn meet(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let rendezvous = self.recipe.get()?;
        self.view.step(py, timeout, || rendezvous.meet(), nothing)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        describe(this, &this.get().path)
    }
}

#[pymethods]
impl BaseCounter {
    /// Returns its value.
    #[pyo3(signature = (timeout = None))]
    fn get(&self, py: Python<'_>, timeout: Option<Timeout>) -> Answer {
        let counter = self.recipe.get()?;
        self.view.step(py, timeout, || counter.get(), as_it_is)
    }

    /// Returns the new value. If the connection is lost, it raises rather than risk adding twice.
    #[pyo3(signature = (amount = Amount(1), timeout = None), text_signature = "($self, amount=1, timeout=None)")]
    fn add(&self, py: Python<'_>, amount: Amount, timeout: Option<Timeout>) -> Answer {
        let counter = self.recipe.get()?;
        self.view.step(py, timeout, || counter.add(amount.0), as_it_is)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        describe(this, &this.get().path)
    }
}
