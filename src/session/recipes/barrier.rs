use super::claim::{Queue, fired, in_order, watch_existence};
use crate::model::{Error, ErrorCode};
use crate::session::{Call, EventKind, Op, Session, is_passing, unless};

/// A gate, which holds up all who wait at it while its znode exists. Curator's `DistributedBarrier`
/// and kazoo's `Barrier` are the same.
///
/// ```
/// # use zoolet::recipes::Barrier;
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// let maintenance = Barrier::new(&zk, "/maintenance");
/// maintenance.raise().wait()?;
/// let worker = std::thread::spawn({
///     let passed = maintenance.pass();
///     move || passed.wait()
/// });
/// maintenance.lower().wait()?;
/// worker.join().unwrap()?;
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Barrier {
    zk: Session,
    path: String,
}

impl Barrier {
    pub fn new(session: &Session, path: &str) -> Self {
        Self { zk: session.clone(), path: path.to_owned() }
    }

    /// Closes the way, until someone lowers it. It outlasts the session.
    pub fn raise(&self) -> Call<()> {
        let path = self.path.clone();
        self.zk.steps(async move |zk| {
            // What this server shows may be from before someone lowered it.
            zk.insist(|| zk.sync()).await?;
            zk.insist(|| zk.ensure_path(&path)).await
        })
    }

    pub fn lower(&self) -> Call<()> {
        let path = self.path.clone();
        self.zk.steps(async move |zk| {
            zk.insist(|| zk.sync()).await?;
            let raised = || async {
                Ok::<_, Error>(zk.insist(|| zk.exists(&path)).await?.map(|stat| stat.czxid))
            };
            let Some(first) = raised().await? else { return Ok(()) };
            loop {
                let error = match unless(ErrorCode::NoNode, zk.delete(&path).await) {
                    Err(error) if is_passing(&error) => error,
                    result => return result.map(drop),
                };
                // If it was lowered after all, someone may have raised it again.
                let now = async { zk.insist(|| zk.sync()).await.and(raised().await) };
                if now.await.map_err(|_| error)? != Some(first) {
                    return Ok(());
                }
            }
        })
    }

    /// Waits until it is not raised.
    pub fn pass(&self) -> Call<()> {
        let path = self.path.clone();
        self.zk.steps(async move |zk| {
            zk.insist(|| zk.sync()).await?;
            while let (Some(_), change) = watch_existence(&zk, &path).await?
                && change.receive().await?.kind != EventKind::Deleted
            {}
            Ok(())
        })
    }
}

/// A barrier that lets a number of parties through together, once all have come. It can be used
/// again at once, so meeting before and after some work makes a double barrier.
///
/// ```
/// # use zoolet::recipes::Rendezvous;
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// let start = Rendezvous::new(&zk, "/start", 3);
/// let parties = [(); 3].map(|()| start.meet()).map(|call| std::thread::spawn(|| call.wait()));
/// parties.into_iter().try_for_each(|party| party.join().unwrap())?;
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rendezvous {
    queue: Queue,
    parties: usize,
}

impl Rendezvous {
    pub fn new(session: &Session, path: &str, parties: usize) -> Self {
        Self { queue: Queue::new(session, path), parties }
    }

    /// Waits for the others. One whose session ends while it waits no longer counts.
    pub fn meet(&self) -> Call<()> {
        let Self { queue, parties } = self.clone();
        if parties == 0 {
            let message = "a rendezvous needs at least one party";
            return Call::done(Err(Error::new(ErrorCode::BadArguments, message)));
        }
        self.queue.zk.steps(async move |zk| {
            let claim = queue.stake("party-").await?;
            // Whoever finds enough lets them through, by deleting their claims in one transaction.
            while let Some(met) =
                in_order(queue.names().await?, |label| label.ends_with("party-")).get(..parties)
            {
                match zk.multi(met.iter().map(|name| Op::delete(&queue.child(name)))).await {
                    Err(error) if error.code() != ErrorCode::NoNode && !is_passing(&error) => {
                        return Err(error);
                    }
                    Err(error) if is_passing(&error) => zk.core.recover().await?,
                    _ => {}
                }
            }
            while let (Some(_), change) = watch_existence(&zk, claim.path()).await? {
                fired(change).await?;
            }
            // The claim also goes when the session expires, which is no meeting.
            zk.insist(|| zk.sync()).await?;
            claim.forget();
            Ok(())
        })
    }
}
