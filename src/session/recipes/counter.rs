use crate::model::{Error, ErrorCode, Result};
use crate::session::{Call, Session, unless};

/// A number that many programs add to. It starts at 0, and is kept as decimal text, as kazoo's is.
///
/// ```
/// # use zoolet::recipes::Counter;
/// # let server = zoolet::Server::in_memory()?;
/// # let zk = server.session()?;
/// let orders = Counter::new(&zk, "/counters/orders");
/// assert_eq!((orders.add(5).wait()?, orders.add(-2).wait()?), (5, 3));
/// # Ok::<(), zoolet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Counter {
    zk: Session,
    path: String,
}

impl Counter {
    pub fn new(session: &Session, path: &str) -> Self {
        Self { zk: session.clone(), path: path.to_owned() }
    }

    pub fn get(&self) -> Call<i64> {
        let path = self.path.clone();
        self.zk.steps(async move |zk| {
            let found = unless(ErrorCode::NoNode, zk.insist(|| zk.get(&path)).await)?;
            found.map_or(Ok(0), |(data, _)| parse(&path, &data))
        })
    }

    /// Gives the new value. If the connection is lost meanwhile, it fails with the outcome unknown
    /// rather than risk adding twice.
    pub fn add(&self, amount: i64) -> Call<i64> {
        let path = self.path.clone();
        self.zk.steps(async move |zk| {
            zk.insist(|| zk.ensure_path(&path)).await?;
            let name = path.clone();
            let add = move |old: &[u8]| {
                let sum = parse(&name, old)?.checked_add(amount).ok_or_else(|| {
                    Error::new(
                        ErrorCode::BadArguments,
                        format!("the counter {name:?} would overflow"),
                    )
                })?;
                Ok(sum.to_string().into())
            };
            parse(&path, &zk.update(&path, add).await?.0)
        })
    }
}

fn parse(path: &str, data: &[u8]) -> Result<i64> {
    let text = String::from_utf8_lossy(data.trim_ascii());
    let number = if text.is_empty() { Ok(0) } else { text.parse() };
    number.map_err(|_| {
        let message = format!("the counter {path:?} holds something other than a whole number");
        Error::new(ErrorCode::BadArguments, message)
    })
}
