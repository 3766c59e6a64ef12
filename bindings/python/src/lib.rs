//! `zoolet._native`, the extension module behind the Python package. It only translates.

mod callback;
mod convert;
mod fork;
mod records;
mod server;
mod session;
mod status;
mod transaction;
mod wait;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let codes: Vec<_> = zoolet::ErrorCode::ALL.iter().map(|code| code.number()).collect();
    module.add("ERROR_CODES", codes)?;
    module.add_function(wrap_pyfunction!(fork::note_fork, module)?)?;
    module.add_function(wrap_pyfunction!(convert::make_digest_acl_credential, module)?)?;
    module.add_class::<records::Event>()?;
    module.add_class::<records::Stat>()?;
    module.add_class::<server::Config>()?;
    module.add_class::<server::Server>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<session::Watch>()?;
    module.add_class::<status::Member>()?;
    module.add_class::<status::ServerEvent>()?;
    module.add_class::<status::Status>()?;
    module.add_class::<transaction::Transaction>()
}
