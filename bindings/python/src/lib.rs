//! `zoolet._native`, the extension module behind the Python package. It only translates.
//!
//! Each operation is written once, on a base class whose [`style::Style`] decides whether it blocks
//! or gives an awaitable. The base's two subclasses only add `with` or `async with`, and the like.

mod arguments;
mod callback;
mod ensemble;
mod event_loop;
mod fork;
mod held;
mod host;
mod listener;
mod lock;
mod one_shots;
mod package;
mod recipes;
mod records;
mod server;
mod session;
mod session_recipes;
mod status;
mod stream;
mod style;
mod transaction;
mod view;
mod wait;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::make_digest_acl_credential,
        ensemble::Ensemble,
        fork::note_fork,
        held::{AsyncHeld, BaseHeld, Held},
        host::{Host, connect},
        listener::{Listener, Watch},
        lock::{AsyncLock, BaseLock, Lock},
        recipes::{
            AsyncBarrier, AsyncCounter, AsyncElection, AsyncGroup, AsyncRendezvous, Barrier,
            BaseBarrier, BaseCounter, BaseElection, BaseGroup, BaseRendezvous, Counter, Election,
            Group, Rendezvous,
        },
        records::{Event, Participant, Stat},
        server::{Config, Server},
        session::{AsyncSession, BaseSession, Session},
        status::{Member, ServerEvent, Status},
        stream::{AsyncChanges, AsyncSubscription, BaseStream, Changes, Subscription},
        transaction::{AsyncTransaction, BaseTransaction, Transaction},
    };
    use pyo3::prelude::*;

    #[pymodule_init]
    fn add_constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        let codes: Vec<_> = zoolet::ErrorCode::ALL.iter().map(|code| code.number()).collect();
        module.add("ERROR_CODES", codes)
    }
}
