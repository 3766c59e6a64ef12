use std::fmt;
use std::time::Duration;

use futures_lite::future;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::claim::{Claim, watch_existence};
use crate::model::{ANY_VERSION, Result};
use crate::session::{Call, EventKind, Op, Session};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// A lock, a leadership, a semaphore's permit or a place in a group. Dropping it releases it.
///
/// It is lost if its session is out of touch with the ensemble for two thirds of its timeout, which
/// is before anyone else can get it; or if its znode is deleted. Once lost it stays lost, and should
/// be released. A process can be paused between looking and acting, so only a write that is fenced,
/// by [`Held::check`] or [`Held::token`], is certain never to come from a former holder.
#[must_use = "dropping it releases it"]
pub struct Held {
    zk: Session,
    path: String,
    token: u64,
    tenure: u64,
    lost: CancellationToken,
    claim: Mutex<Option<Claim>>,
}

impl Held {
    /// `claim` has been seen to be entitled.
    pub(super) async fn of(claim: Claim) -> Result<Self> {
        let zk = claim.queue.zk.clone();
        let tenure = zk.core.until(|| zk.core.tenure()).await?.number;
        let (path, lost) = (claim.path().to_owned(), CancellationToken::new());
        zk.in_background(|zk| {
            let (path, notice) = (path.clone(), lost.clone().drop_guard());
            async move {
                future::or(await_deletion(&zk, &path), await_lapse(&zk, tenure)).await;
                drop(notice);
            }
        });
        let token = claim.stat().czxid.0;
        Ok(Self { zk, path, token, tenure, lost, claim: Mutex::new(Some(claim)) })
    }

    /// Its znode.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The fencing token. Whoever holds an exclusive lock has a higher one than all who held that
    /// lock before.
    pub fn token(&self) -> u64 {
        self.token
    }

    /// A part for a multi, which then fails with `NoNode` unless this is still held.
    pub fn check(&self) -> Op {
        Op::check(&self.path, ANY_VERSION)
    }

    /// False from the moment that it is lost or released, even if the process was paused.
    pub fn is_held(&self) -> bool {
        !self.lost.is_cancelled()
            && self.zk.core.tenure().is_some_and(|tenure| tenure.number == self.tenure)
    }

    /// Completes when it is lost or released.
    pub fn lost(&self) -> Call<()> {
        let lost = self.lost.clone();
        Call::of_steps(self.zk.core.venue.timers.clone(), async move {
            lost.cancelled().await;
            Ok(())
        })
    }

    /// Gives it up, whether or not the call is waited for. That completes once the ensemble has
    /// taken note, or the session is over. Releasing again is harmless.
    pub fn release(&self) -> Call<()> {
        self.lost.cancel();
        match self.claim.lock().take() {
            Some(mut claim) => Call::of_steps(self.zk.core.venue.timers.clone(), claim.withdraw()),
            None => Call::done(Ok(())),
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        drop(self.release());
    }
}

/// Or the end of the session.
async fn await_deletion(zk: &Session, path: &str) {
    loop {
        let is_there = match watch_existence(zk, path).await {
            Ok((None, _)) => false,
            Ok((Some(_), change)) => {
                change.receive().await.is_ok_and(|event| event.kind != EventKind::Deleted)
            }
            // With no watch to be had, it is looked at now and then.
            Err(_) => {
                tokio::time::sleep(POLL_INTERVAL).await;
                zk.core.check_alive().is_ok() && zk.exists(path).await != Ok(None)
            }
        };
        if !is_there {
            return;
        }
    }
}

async fn await_lapse(zk: &Session, number: u64) {
    loop {
        let news = zk.core.news.notified();
        let Some(tenure) = zk.core.tenure().filter(|tenure| tenure.number == number) else {
            return;
        };
        future::or(news, tokio::time::sleep(tenure.until.since(zk.core.venue.clock.tick()))).await;
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Held").field("path", &self.path).field("token", &self.token).finish()
    }
}
