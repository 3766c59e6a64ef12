use super::claim::{Claim, Queue, fired, split, watch_existence};
use super::held::Held;
use crate::model::{Error, ErrorCode, Result};
use crate::session::{Call, Session};

/// Lets a number of holders in at once, in the order of asking. A release wakes one waiter.
///
/// ```
/// # use zoolet::recipes::Semaphore;
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// let uploads = Semaphore::new(&zk, "/uploads", 2);
/// let permits = [uploads.acquire().wait()?, uploads.acquire().wait()?];
/// assert!(uploads.try_acquire().wait()?.is_none());
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Semaphore {
    queue: Queue,
    permits: usize,
}

impl Semaphore {
    /// All who use `path` at one time must agree on `permits`; one who does not gets an error.
    pub fn new(session: &Session, path: &str, permits: usize) -> Self {
        Self { queue: Queue::new(session, path), permits }
    }

    /// What its claims' znodes hold, to tell others who is waiting or holding.
    #[must_use]
    pub fn with_data(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.queue.data = data.into().into();
        self
    }

    /// Waits for a permit.
    pub fn acquire(&self) -> Call<Held> {
        let this = self.clone();
        self.queue.zk.steps(async move |zk| {
            let claim = this.stake().await?;
            loop {
                let (names, place) = this.place_of(&claim, this.queue.names().await?)?;
                if place < this.permits {
                    return this.hold(claim, place + 1 < names.len()).await;
                }
                // The first waiter watches the holders; each other one, the waiter ahead.
                let (names, change) = if place == this.permits {
                    this.queue.watch_names().await?
                } else {
                    let ahead = this.queue.child(&names[place - 1]);
                    let (Some(_), change) = watch_existence(&zk, &ahead).await? else { continue };
                    (this.queue.names().await?, change)
                };
                if this.place_of(&claim, names)?.1 == place {
                    fired(change).await?;
                }
            }
        })
    }

    /// `None` if it would have to wait for someone.
    pub fn try_acquire(&self) -> Call<Option<Held>> {
        let this = self.clone();
        self.queue.zk.steps(async move |_| {
            let mut claim = this.stake().await?;
            match this.place_of(&claim, this.queue.names().await?)? {
                (names, place) if place < this.permits => {
                    this.hold(claim, place + 1 < names.len()).await.map(Some)
                }
                _ => claim.withdraw().await.map(|()| None),
            }
        })
    }

    fn label(&self) -> String {
        format!("of-{}-permit-", self.permits)
    }

    async fn stake(&self) -> Result<Claim> {
        if self.permits == 0 {
            return Err(Error::new(
                ErrorCode::BadArguments,
                "a semaphore needs at least one permit",
            ));
        }
        self.queue.stake(&self.label()).await
    }

    fn place_of(&self, claim: &Claim, names: Vec<String>) -> Result<(Vec<String>, usize)> {
        let (names, place) = claim.place_among(names, |label| label.ends_with("-permit-"))?;
        let own = self.label();
        let differs = |name: &&String| split(name).is_some_and(|(label, _)| !label.ends_with(&own));
        if let Some(other) = names[..place].iter().find(differs) {
            let (path, permits) = (&self.queue.path, self.permits);
            let message = format!(
                "the semaphore {path:?} is in use with another number of permits than {permits}, by {other:?}"
            );
            return Err(Error::new(ErrorCode::BadArguments, message));
        }
        Ok((names, place))
    }

    async fn hold(&self, claim: Claim, has_follower: bool) -> Result<Held> {
        if has_follower {
            // That wakes it, to become the first waiter.
            let Queue { zk, data, .. } = &self.queue;
            zk.insist(|| zk.set(claim.path(), &**data)).await?;
        }
        Held::of(claim).await
    }
}
