//! What a replica tells its clients, kept until its turn is over.

use zoolet::model::{ErrorCode, EventKind, FeedId, Page, Reply, Stat, Tick, Zxid};
use zoolet::replica::{Departure, Grant, Sink};

use zoolet::watch::ClientId;

/// A [`Reply`] that borrows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub stat: Option<Stat>,
    pub data: Option<Vec<u8>>,
    /// Of a znode just created.
    pub path: Option<String>,
    /// In order.
    pub children: Option<Vec<String>>,
    pub parts: Vec<Outcome>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub zxid: Zxid,
    /// A multi that failed gives the code of the part that did.
    pub result: Result<Outcome, ErrorCode>,
}

/// A watch event, or a change on a feed.
#[derive(Clone, Debug, PartialEq)]
pub struct Told {
    pub feed: Option<FeedId>,
    /// None for a watch that fired as it was restored.
    pub zxid: Option<Zxid>,
    pub kind: EventKind,
    pub path: String,
}

#[derive(Debug)]
pub(super) enum Notice {
    Attached(Grant),
    Reply(usize, Answer),
    Told(Told),
    Departed(Departure),
    Lease(Tick),
}

impl Notice {
    /// The latest state that it gives away.
    pub fn shows(&self) -> Zxid {
        match self {
            Self::Reply(_, answer) if answer.result != Err(ErrorCode::ConnectionLoss) => {
                answer.zxid
            }
            Self::Told(told) => told.zxid.unwrap_or_default(),
            _ => Zxid::ZERO,
        }
    }
}

impl Answer {
    pub(super) fn new(zxid: Zxid, result: Result<&Reply<'_>, ErrorCode>) -> Self {
        Self { zxid, result: result.and_then(own) }
    }
}

fn own(reply: &Reply<'_>) -> Result<Outcome, ErrorCode> {
    let with = |stat: &Stat| Outcome { stat: Some(*stat), ..Outcome::default() };
    Ok(match reply {
        Reply::Stat(stat) | Reply::Acl(_, stat) => with(stat),
        Reply::Data(data, stat) => Outcome { data: data.map(<[u8]>::to_vec), ..with(stat) },
        Reply::Created(path, stat) => Outcome { path: Some((*path).into()), ..with(stat) },
        Reply::Children(names, stat) => {
            let mut names: Vec<_> =
                names.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
            names.sort_unstable();
            Outcome { children: Some(names), ..with(stat) }
        }
        Reply::Multi(parts) => Outcome {
            parts: parts.iter().map(own).collect::<Result<_, _>>()?,
            ..Outcome::default()
        },
        Reply::MultiFailed { code, .. } => return Err(*code),
        _ => Outcome::default(),
    })
}

#[derive(Default)]
pub(super) struct Notices(pub Vec<(ClientId, Notice)>);

impl Sink<usize> for Notices {
    fn attached(&mut self, client: ClientId, grant: Grant) {
        self.0.push((client, Notice::Attached(grant)));
    }

    fn reply(
        &mut self,
        client: ClientId,
        call: usize,
        zxid: Zxid,
        result: Result<&Reply<'_>, ErrorCode>,
    ) {
        self.0.push((client, Notice::Reply(call, Answer::new(zxid, result))));
    }

    fn event(&mut self, client: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        self.0.push((client, Notice::Told(Told { feed: None, zxid, kind, path: path.into() })));
    }

    fn page(&mut self, _: ClientId, _: FeedId, _: &Page<'_>) {}

    fn is_backed_up(&self, _: ClientId) -> bool {
        false
    }

    fn departed(&mut self, client: ClientId, why: Departure) {
        self.0.push((client, Notice::Departed(why)));
    }

    fn lease(&mut self, client: ClientId, until: Tick) {
        self.0.push((client, Notice::Lease(until)));
    }

    fn suspended(&mut self, client: ClientId, _: Zxid) {
        self.0.push((client, Notice::Lease(Tick(0))));
    }
}
