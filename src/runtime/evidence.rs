//! A short report on each divergence, kept in the data directory for whoever asks why.

use std::fmt::Write as _;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write as _};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::replica::Finding;
use crate::tree::{View, differences};

pub(crate) const FOLDER: &str = "evidence";
const KEPT_REPORTS: usize = 16;
const LISTED_DIFFERENCES: usize = 1000;

/// What was found, and the tree that it was found in.
pub(super) struct Evidence {
    pub finding: Finding,
    pub suspect: View,
}

impl Evidence {
    /// `sound` is the state that has taken the suspect one's place, and `source` where it came from.
    pub fn keep(self, data_directory: &Path, sound: &View, source: &str) {
        let (found, zxid) = (differences(&self.suspect, sound), self.suspect.zxid());
        let mut report = format!("This replica diverged: {}.\n", self.finding);
        let _ = writeln!(
            report,
            "Differences between its memory at zxid {zxid} and {source} at {}: {}",
            sound.zxid(),
            found.len()
        );
        if sound.zxid() != zxid {
            report += "Some may only be changes made between those two.\n";
        }
        found
            .iter()
            .take(LISTED_DIFFERENCES)
            .for_each(|difference| _ = writeln!(report, "  {difference}"));
        match save(&data_directory.join(FOLDER), &report) {
            Ok(file) => tracing::warn!("kept the evidence in {file:?}"),
            Err(error) => tracing::error!("cannot keep the evidence ({error}), which is: {report}"),
        }
    }
}

/// Reports are numbered, not dated, so that the newest are kept whatever the clock does.
fn save(folder: &Path, report: &str) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let file = |number: u64| folder.join(format!("{number:06}.txt"));
    let number =
        |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".txt")?.parse().ok();
    let mut numbers: Vec<u64> = fs::read_dir(folder)?.flatten().filter_map(number).collect();
    numbers.sort_unstable();
    let newest = file(numbers.last().map_or(1, |last| last.saturating_add(1)));
    OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&newest)?
        .write_all(report.as_bytes())?;
    numbers.iter().rev().skip(KEPT_REPORTS - 1).try_for_each(|&old| fs::remove_file(file(old)))?;
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_reports_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let files: Vec<_> = (0..20).map(|n| save(folder.path(), &n.to_string()).unwrap()).collect();
        let kept: Vec<_> = files.iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
        assert_eq!(kept, (4..20).map(|n| n.to_string()).collect::<Vec<_>>());
    }
}
