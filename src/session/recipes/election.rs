use std::sync::Arc;

use parking_lot::Mutex;

use super::claim::{fired, in_order, watch_existence};
use super::group::Participant;
use super::held::Held;
use super::lock::{Lock, is_contender};
use crate::model::Result;
use crate::session::{Call, Session};

/// Chooses one leader among the programs that stand: the one that has stood longest.
///
/// ```
/// # use zoolet::recipes::Election;
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// let election = Election::new(&zk, "/scheduler");
/// let leadership = election.campaign("host-a:9000").wait()?;
/// assert_eq!(election.leader().wait()?.unwrap().data, b"host-a:9000");
/// // Lead until `leadership.lost()` completes, then release it and stand again.
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Debug)]
pub struct Election {
    lock: Lock,
    /// What [`Election::changed`] last gave.
    known: Arc<Mutex<Option<Option<Participant>>>>,
}

/// A clone follows changes by itself, from where the original stood.
impl Clone for Election {
    fn clone(&self) -> Self {
        Self { known: Arc::new(Mutex::new(self.known.lock().clone())), ..self.share() }
    }
}

impl Election {
    fn share(&self) -> Self {
        Self { lock: self.lock.clone(), known: self.known.clone() }
    }

    pub fn new(session: &Session, path: &str) -> Self {
        Self { lock: Lock::new(session, path), known: Arc::default() }
    }

    /// Stands, and waits until it leads. Others see `data` as the leader's.
    pub fn campaign(&self, data: impl Into<Vec<u8>>) -> Call<Held> {
        self.lock.clone().with_data(data).acquire()
    }

    pub fn leader(&self) -> Call<Option<Participant>> {
        let this = self.share();
        self.lock.queue.zk.steps(async move |_| this.find_leader().await)
    }

    /// The first time, as [`Election::leader`]. After that it waits until there is another leader,
    /// or none, than it last gave.
    pub fn changed(&self) -> Call<Option<Participant>> {
        let this = self.share();
        self.lock.queue.zk.steps(async move |zk| {
            let queue = &this.lock.queue;
            loop {
                let leader = this.find_leader().await?;
                if this.known.lock().replace(leader.clone()).as_ref() != Some(&leader) {
                    return Ok(leader);
                }
                let (is_same, change) = match leader {
                    Some(Participant { name, .. }) => {
                        let (stat, change) = watch_existence(&zk, &queue.child(&name)).await?;
                        (stat.is_some(), change)
                    }
                    None => {
                        let (names, change) = queue.watch_names().await?;
                        (in_order(names, is_contender).is_empty(), change)
                    }
                };
                if is_same {
                    fired(change).await?;
                }
            }
        })
    }

    async fn find_leader(&self) -> Result<Option<Participant>> {
        let queue = &self.lock.queue;
        while let Some(name) = in_order(queue.names().await?, is_contender).into_iter().next() {
            if let found @ Some(_) = Participant::read(queue, name).await? {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
