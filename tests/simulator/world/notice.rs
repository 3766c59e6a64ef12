//! What a replica tells its clients, kept until its turn is over.

use std::collections::BTreeSet;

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
    pub page: Option<Page<'static>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub zxid: Zxid,
    /// A multi that failed gives the code of the part that did.
    pub result: Result<Outcome, ErrorCode>,
}

/// A watch event.
#[derive(Clone, Debug, PartialEq)]
pub struct Told {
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
    Page(FeedId, Page<'static>),
    Suspended(Zxid),
}

impl Notice {
    /// The latest state that it gives away.
    pub fn shows(&self) -> Zxid {
        match self {
            Self::Reply(_, answer) if answer.result != Err(ErrorCode::ConnectionLoss) => {
                answer.zxid
            }
            Self::Told(told) => told.zxid.unwrap_or_default(),
            Self::Page(_, page) => page.through,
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
        Reply::Page(page) => Outcome { page: Some(own_page(page)), ..Outcome::default() },
        Reply::MultiFailed { code, .. } => return Err(*code),
        _ => Outcome::default(),
    })
}

fn own_page(page: &Page<'_>) -> Page<'static> {
    page.check().expect("feed: a page decodes");
    Page { through: page.through, sequel: page.sequel, changes: page.changes.to_vec().into() }
}

#[derive(Default)]
pub(super) struct Notices {
    pub queue: Vec<(ClientId, Notice)>,
    pub backed_up: Vec<ClientId>,
    /// Their requests wait until they have had the chance to restore their watches.
    pub suspended: BTreeSet<ClientId>,
}

impl Sink<usize> for Notices {
    fn attached(&mut self, client: ClientId, grant: Grant) {
        self.queue.push((client, Notice::Attached(grant)));
    }

    fn reply(
        &mut self,
        client: ClientId,
        call: usize,
        zxid: Zxid,
        result: Result<&Reply<'_>, ErrorCode>,
    ) {
        self.queue.push((client, Notice::Reply(call, Answer::new(zxid, result))));
    }

    fn event(&mut self, client: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        self.queue.push((client, Notice::Told(Told { zxid, kind, path: path.into() })));
    }

    fn page(&mut self, client: ClientId, feed: FeedId, page: &Page<'_>) {
        self.queue.push((client, Notice::Page(feed, own_page(page))));
    }

    fn is_backed_up(&self, client: ClientId) -> bool {
        self.backed_up.contains(&client)
    }

    fn departed(&mut self, client: ClientId, why: Departure) {
        self.queue.push((client, Notice::Departed(why)));
    }

    fn lease(&mut self, client: ClientId, until: Tick) {
        self.queue.push((client, Notice::Lease(until)));
    }

    fn suspended(&mut self, client: ClientId, seen: Zxid) {
        self.suspended.insert(client);
        self.queue.push((client, Notice::Suspended(seen)));
    }
}
