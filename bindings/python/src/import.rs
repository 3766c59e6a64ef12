//! What `zoolet.import_zookeeper`, which is written in Python, is made of.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use parking_lot::Mutex;
use pyo3::prelude::*;
use zoolet::Import;

use crate::host::Keeper;
use crate::package::OrRaise;
use crate::server::{Config, file_path};
use crate::wait::SLICE;

/// The fields of `zoolet.Imported`.
type Report = (u64, usize, usize, Option<PathBuf>, u64, Option<u64>, Vec<String>);

#[pyfunction]
pub fn import_zookeeper(
    keeper: Keeper,
    source: &Bound<'_, PyAny>,
    source_log: Option<&Bound<'_, PyAny>>,
    destination: &Config,
    accept_incomplete_log: bool,
    accept_wrong_digest: bool,
) -> PyResult<Report> {
    let mut import = Import::new(file_path(source, "source")?)
        .accept_incomplete_log(accept_incomplete_log)
        .accept_wrong_digest(accept_wrong_digest);
    if let Some(directory) = source_log {
        import = import.log_dir(file_path(directory, "source_log")?);
    }
    // Ctrl-C stops it, and it leaves the destination as it was before the caller hears.
    let (checked, interruption) = (Mutex::new(Instant::now()), Mutex::new(None));
    let heed_signals = |_| {
        if checked.lock().elapsed() > SLICE {
            *checked.lock() = Instant::now();
            if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                *interruption.lock() = Some(error);
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    };
    let (py, logger) = (source.py(), &keeper.services.logger);
    let done =
        py.detach(|| logger.scope(|| import.run_with_progress(&destination.0, heed_signals)));
    let done = interruption.into_inner().map_or_else(|| done.or_raise(py), Err)?;
    let (zxid, agrees_at) = (done.zxid.0, done.digest_agrees_at.map(|zxid| zxid.0));
    Ok((
        zxid,
        done.znodes,
        done.sessions,
        done.snapshot,
        done.transactions,
        agrees_at,
        done.warnings,
    ))
}
