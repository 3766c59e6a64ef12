//! The figures that take a look at the file system, which may have stalled.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Mutex;

use crate::config::Dirs;
use crate::runtime::{disk_gauge, evidence, figures};
use crate::wire::report::DiskUsage;

/// A look costs as much as there are files and connections, so one serves for this long.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// After this, the figures from the time before have to do.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub(super) struct Files {
    /// None for a server in memory.
    pub usage: Option<DiskUsage>,
    pub open: Option<u64>,
    pub resident_bytes: Option<u64>,
    /// The name and time of each report of a divergence, oldest first. They outlive restarts.
    pub evidence: Vec<(String, SystemTime)>,
}

#[derive(Default)]
pub(super) struct Surveyor {
    known: Arc<parking_lot::Mutex<Files>>,
    /// When the last look ended. It is held during one.
    looked: Arc<Mutex<Option<Instant>>>,
}

impl Surveyor {
    pub async fn files(&self, dirs: &Option<Dirs>) -> Files {
        let looking = async {
            let mut looked = self.looked.clone().lock_owned().await;
            if looked.is_none_or(|at| at.elapsed() > FRESH_FOR) {
                let (known, dirs) = (self.known.clone(), dirs.clone());
                let look = tokio::task::spawn_blocking(move || {
                    let files = look(dirs.as_ref());
                    (*known.lock(), *looked) = (files, Some(Instant::now()));
                });
                let _ = look.await;
            }
        };
        let _ = tokio::time::timeout(PATIENCE, looking).await;
        self.known.lock().clone()
    }
}

fn look(dirs: Option<&Dirs>) -> Files {
    Files {
        usage: dirs.map(disk_gauge::measure),
        open: figures::open_files(),
        resident_bytes: resident_bytes(),
        evidence: dirs.map(|dirs| reports(&dirs.data.join(evidence::FOLDER))).unwrap_or_default(),
    }
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    size.trim().parse().ok().map(|kib: u64| kib << 10)
}

fn reports(folder: &Path) -> Vec<(String, SystemTime)> {
    let report = |entry: std::fs::DirEntry| {
        Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?.modified().ok()?))
    };
    let mut all: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().filter_map(report).collect();
    all.sort_unstable();
    all
}
