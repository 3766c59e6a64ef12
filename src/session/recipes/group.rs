use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::claim::{Queue, fired, in_order};
use super::held::Held;
use crate::model::{ErrorCode, Result};
use crate::session::{Call, Session, unless};

const LABEL: &str = "member-";

/// A member of a [`Group`], or the leader of an [`Election`](super::Election).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Participant {
    /// Of its znode. No other ever has the same.
    pub name: String,
    pub data: Vec<u8>,
    /// Its [`Held::token`].
    pub token: u64,
}

impl Participant {
    /// `None` if it has gone.
    pub(super) async fn read(queue: &Queue, name: String) -> Result<Option<Self>> {
        let path = queue.child(&name);
        let found = unless(ErrorCode::NoNode, queue.zk.insist(|| queue.zk.get(&path)).await)?;
        Ok(found.map(|(data, stat)| Self { name, data, token: stat.czxid.0 }))
    }
}

/// The programs that are alive and have joined, each with some data, such as its address.
///
/// ```
/// # use zoolet::recipes::Group;
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// let workers = Group::new(&zk, "/workers");
/// let membership = workers.join("10.0.0.7:8080").wait()?;
/// assert_eq!(workers.changed().wait()?[0].data, b"10.0.0.7:8080");
/// drop(membership);
/// assert_eq!(workers.changed().wait()?, []);
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Debug)]
pub struct Group {
    queue: Queue,
    /// What [`Group::changed`] last gave.
    known: Arc<Mutex<Option<Vec<Participant>>>>,
}

/// A clone follows changes by itself, from where the original stood.
impl Clone for Group {
    fn clone(&self) -> Self {
        Self { known: Arc::new(Mutex::new(self.known.lock().clone())), ..self.share() }
    }
}

impl Group {
    fn share(&self) -> Self {
        Self { queue: self.queue.clone(), known: self.known.clone() }
    }

    pub fn new(session: &Session, path: &str) -> Self {
        Self { queue: Queue::new(session, path), known: Arc::default() }
    }

    /// Is a member until the result is released or the session ends.
    pub fn join(&self, data: impl Into<Vec<u8>>) -> Call<Held> {
        let queue = Queue { data: data.into().into(), ..self.queue.clone() };
        self.queue.zk.steps(async move |_| Held::of(queue.stake(LABEL).await?).await)
    }

    /// In the order of joining.
    pub fn members(&self) -> Call<Vec<Participant>> {
        let this = self.share();
        self.queue.zk.steps(async move |_| this.read(this.queue.names().await?).await)
    }

    /// The first time, as [`Group::members`]. After that it waits until they differ from what it
    /// last gave.
    pub fn changed(&self) -> Call<Vec<Participant>> {
        let this = self.share();
        self.queue.zk.steps(async move |_| {
            loop {
                let (names, change) = this.queue.watch_names().await?;
                let members = this.read(names).await?;
                if this.known.lock().replace(members.clone()).as_ref() != Some(&members) {
                    return Ok(members);
                }
                fired(change).await?;
            }
        })
    }

    /// A member's data never changes, so only newcomers are read, and those all at once.
    async fn read(&self, names: Vec<String>) -> Result<Vec<Participant>> {
        let names = in_order(names, |label| label.ends_with(LABEL));
        let known = self.known.lock().clone().unwrap_or_default();
        let mut known: HashMap<_, _> =
            known.into_iter().map(|one| (one.name.clone(), one)).collect();
        let ask = |name: String| {
            let member =
                known.remove(&name).ok_or_else(|| self.queue.zk.get(&self.queue.child(&name)));
            (name, member)
        };
        let mut members = Vec::new();
        for (name, member) in names.into_iter().map(ask).collect::<Vec<_>>() {
            members.extend(match member {
                Ok(member) => Some(member),
                Err(call) => match call.await {
                    Ok((data, stat)) => Some(Participant { name, data, token: stat.czxid.0 }),
                    Err(_) => Participant::read(&self.queue, name).await?,
                },
            });
        }
        Ok(members)
    }
}
