//! Saving one state of the whole tree to a file.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::call::Promise;
use super::{Call, Session, is_passing, picking};
use crate::journal::UnfinishedBackup;
use crate::model::{
    BackupQuery, BackupStep, Error, ErrorCode, FeedId, Query, Read, Reply, Request, Result, Zxid,
};
use crate::replica::{BACKUP_BLOCK_BYTES, check_backup};
use crate::runtime::{sys, system_error};
use crate::tree::{Summary, View};

/// How many blocks are asked for at once: enough to fill a link, and few enough that the server's
/// other clients hardly wait.
const WINDOW: usize = 4;
/// A server forgets a backup with the connection, so it must then start again.
const ATTEMPTS: usize = 3;

impl Session {
    /// Saves the whole tree to `file`, for [`Server::restore`](crate::Server::restore), and gives
    /// the zxid of the state that it holds. That includes every write completed before this call.
    ///
    /// Writes go on meanwhile. The file is owner-only, and gets its name once it has been synced
    /// and its digest checked. It replaces an earlier backup, but no other kind of file. Dropping
    /// the call cancels it. A remote session must be the super user's, and with Zoolet.
    ///
    /// ```
    /// # let scratch = tempfile::tempdir()?;
    /// # let (file, directory) = (scratch.path().join("backup"), scratch.path().join("new"));
    /// use zoolet::{Config, Server};
    ///
    /// let server = Server::in_memory()?;
    /// let zk = server.session()?;
    /// zk.create("/config", "v1").wait()?;
    /// let zxid = zk.backup(&file).wait()?;
    ///
    /// let config = Config::new(directory);
    /// assert_eq!(Server::restore(&config, &file, None)?, zxid);
    /// assert_eq!(Server::start(&config)?.session()?.get("/config").wait()?.0, b"v1");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn backup(&self, file: impl AsRef<Path>) -> Call<Zxid> {
        let call = self.backup_with_summary(file.as_ref());
        self.steps(async move |_| call.await.map(|summary| summary.zxid))
    }

    #[doc(hidden)]
    pub fn backup_with_summary(&self, file: &Path) -> Call<Summary> {
        let destination = file.to_owned();
        self.steps(async move |zk| {
            let random = u64::from_le_bytes(sys::random().map_err(system_error)?);
            let file = UnfinishedBackup::create(&destination, random)?;
            let (promise, call) = Promise::new(zk.core.venue.timers.clone());
            let job = Arc::new(Job { zk, file, is_cancelled: AtomicBool::new(false) });
            let _cancel = CancelOnDrop(job.clone());
            // The disk must hold up neither the caller's executor nor the session's thread.
            sys::spawn("zoolet-backup", move || {
                let outcome = job.run();
                drop(job);
                promise.keep(outcome);
            })?;
            call.await
        })
    }
}

struct Job {
    zk: Session,
    file: UnfinishedBackup,
    is_cancelled: AtomicBool,
}

struct CancelOnDrop(Arc<Job>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
        // The process may end before the thread notices.
        self.0.file.abandon();
    }
}

impl Job {
    fn run(&self) -> Result<Summary> {
        let is_interrupted = |e: &Error| is_passing(e) || e.code() == ErrorCode::NoWatcher;
        let mut outcome = self.attempt();
        for _ in 1..ATTEMPTS {
            if outcome.as_ref().is_err_and(is_interrupted) && self.goes_on() {
                outcome = self.attempt();
            }
        }
        outcome.map_err(explain)?;
        let summary = check_backup(self.file.path(), || self.goes_on())?;
        self.file.publish().map(|()| summary)
    }

    fn goes_on(&self) -> bool {
        !self.is_cancelled.load(Ordering::Relaxed)
    }

    fn attempt(&self) -> Result<()> {
        self.zk.sync().wait()?;
        let Some(engine) = self.zk.core.venue.engine() else {
            let id = self.zk.core.new_watch_id();
            return self.fetch(id).inspect_err(|_| drop(self.ask(id, BackupStep::End)));
        };
        let view = engine.shared.read().map(|state| View::of(&state.tree));
        let mut view = view.ok_or(ErrorCode::NoLeader)?;
        self.save(view.zxid(), |block| {
            let goes_on = view.next_block(block, BACKUP_BLOCK_BYTES);
            goes_on.map_err(|_| ErrorCode::DataInconsistency.into())
        })
    }

    fn fetch(&self, id: FeedId) -> Result<()> {
        let (zxid, first) = self.ask(id, BackupStep::Begin).wait()?;
        let mut asked = VecDeque::from([Call::done(Ok((zxid, first)))]);
        self.save(zxid, |block| {
            asked.resize_with(WINDOW, || self.ask(id, BackupStep::Next));
            *block = asked.pop_front().expect("the window is full").wait()?.1;
            Ok(!block.is_empty())
        })
    }

    fn ask(&self, id: FeedId, step: BackupStep) -> Call<(Zxid, Vec<u8>)> {
        let read = Read { path: "/".into(), query: Query::Backup(BackupQuery { id, step }) };
        let pick = |reply: &Reply<'_>| match reply {
            Reply::Block(zxid, block) => Some((*zxid, block.to_vec())),
            _ => None,
        };
        self.zk.core.submit(String::new(), Request::Read(read), picking(pick))
    }

    fn save(&self, zxid: Zxid, mut next: impl FnMut(&mut Vec<u8>) -> Result<bool>) -> Result<()> {
        let (mut writer, mut block) = (self.file.writer(zxid)?, Vec::new());
        while next(&mut block)? {
            if !self.goes_on() {
                return Err(ErrorCode::Cancelled.into());
            }
            self.zk.core.check_alive()?;
            writer.write_block(&block)?;
        }
        writer.finish()
    }
}

fn explain(error: Error) -> Error {
    use ErrorCode::*;
    let (code, why) = match error.code() {
        NoAuth => (
            NoAuth,
            "only the super user may take one over the network: authenticate as the server's \
             DigestAuthenticationProvider.superDigest",
        ),
        Unimplemented => (Unimplemented, "that needs Zoolet, but this server is Apache ZooKeeper"),
        DataInconsistency => (DataInconsistency, "the server's tree does not hash to its digest"),
        QuotaExceeded => (QuotaExceeded, "this session has too many backups or calls under way"),
        NoWatcher | ConnectionLoss => (ConnectionLoss, "the connection was lost again and again"),
        _ => return error,
    };
    Error::new(code, format!("no backup was made: {why}"))
}
