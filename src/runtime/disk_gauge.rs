//! The size of the directories, measured off the engine's thread: the disk may have stalled.

use std::path::Path;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::Duration;

use crate::config::Dirs;
use crate::wire::report::DiskUsage;

/// After this, the figures from the time before have to do.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct DiskGauge {
    known: DiskUsage,
    overdue: Option<Receiver<DiskUsage>>,
}

impl DiskGauge {
    pub fn read(&mut self, dirs: &Dirs) -> DiskUsage {
        match self.overdue.as_ref().map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) => return self.known,
            Some(Ok(usage)) => self.known = usage,
            _ => {}
        }
        let ((sender, receiver), dirs) = (channel(), dirs.clone());
        tokio::task::spawn_blocking(move || sender.send(measure(&dirs)));
        let measured = receiver.recv_timeout(PATIENCE).ok();
        self.overdue = measured.is_none().then_some(receiver);
        self.known = measured.unwrap_or(self.known);
        self.known
    }
}

pub(crate) fn measure(Dirs { data, log }: &Dirs) -> DiskUsage {
    DiskUsage { data: size_of_files(data), log: size_of_files(log) }
}

/// A file that is purged meanwhile counts for nothing.
fn size_of_files(directory: &Path) -> u64 {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.flat_map(|entry| entry.metadata()).filter(|it| it.is_file()).map(|it| it.len()).sum()
}
