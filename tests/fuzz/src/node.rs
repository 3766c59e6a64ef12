//! A real replica and journal, on a disk in memory.

use std::time::Duration;

use zoolet::journal::{self, Journal};
use zoolet::model::{
    Connect, Credentials, ErrorCode, EventKind, FeedId, Membership, Now, Page, Reply, ServerId,
    Tick, Zxid,
};
use zoolet::replica::{self, Channel, Departure, Grant, OnDamage, Replica, Sink};
use zoolet::watch::ClientId;
use zoolet::wire::{self, Tag};
use zoolet::zab::{self, Message, Output};

use crate::fake_disk::FakeDisk;

/// So little that a short input outruns it.
pub const HISTORY_BYTES: usize = 2000;

pub fn journal_options(server: ServerId) -> journal::Options {
    journal::Options { server, segment_bytes: 200, retain_snapshots: 2, salt_seed: 7 }
}

pub struct Node {
    pub replica: Replica<Tag>,
    pub journal: Journal<FakeDisk>,
    pub disk: FakeDisk,
    pub clients: Clients,
    now: Now,
}

impl Node {
    pub fn lone() -> Self {
        let mut node = Self::new(ServerId(1), Membership::default());
        node.settle();
        assert!(node.replica.leader().is_some());
        node
    }

    pub fn new(id: ServerId, founders: Membership) -> Self {
        let (disk, now) = (FakeDisk::new(1), Now { tick: Tick(1), wall: 1_000_000 });
        let (journal, mut recovered) = replica::recover_with_history(
            &disk,
            &journal_options(id),
            OnDamage::Refuse,
            HISTORY_BYTES,
        )
        .unwrap();
        recovered.history.page_bytes = 200;
        let options = replica::Options {
            zab: zab::Options { id, founders, join: false, tuning: Default::default() },
            min_session_timeout: Duration::from_secs(2),
            max_session_timeout: Duration::from_secs(40),
            max_watches_per_client: 8,
            snapshot_after_bytes: 1000,
            reap_interval: Duration::from_secs(1),
            digest: Default::default(),
            scrub_interval: None,
            super_digest: Some("super:D/InIHSb7yEEbrWz8b9l71RjZJU=".into()),
        };
        let replica = Replica::new(options, recovered, [id.0 as u8; 32], now);
        Self { replica, journal, disk, clients: Clients::default(), now }
    }

    pub fn pass(&mut self, millis: u32) {
        self.now.tick.0 += u64::from(millis);
        self.now.wall += i64::from(millis);
        self.replica.set_time(self.now);
    }

    pub fn connect(&mut self, client: ClientId, connect: Connect) {
        let credentials = Credentials::of_address([127, 0, 0, 1].into());
        self.replica.connect(client, Channel::Network, connect, credentials);
    }

    /// Takes the body of a request's frame, as the client port would.
    pub fn submit(&mut self, client: ClientId, body: &[u8]) {
        if let Ok((tag, request)) = wire::decode_request(body)
            && self.replica.accepts(client)
        {
            self.replica.submit(client, tag, request, &mut self.clients);
        }
    }

    /// Takes turns until the disk has nothing more to say, and gives what is sent to peers.
    pub fn settle(&mut self) -> Vec<(ServerId, Message)> {
        let mut sent = Vec::new();
        loop {
            self.replica.advance_protocol(&mut self.clients);
            let (mut work, mut events) = (Vec::new(), Vec::new());
            for output in self.replica.outputs() {
                match output {
                    Output::Send { to, message } => sent.push((to, message)),
                    Output::Disk(operation) => work.push(operation),
                    Output::Disconnect(_) => {}
                }
            }
            self.replica.apply(&mut self.clients);
            if let Some(view) = self.replica.next_snapshot() {
                let written = replica::write_snapshot(self.disk.clone(), view, 200, || true);
                self.replica.handle_snapshot(Ok(written.unwrap()), &mut self.clients);
            } else if work.is_empty() && self.replica.deadline() > self.now.tick {
                return sent;
            }
            self.journal.run(work, &mut events).unwrap();
            events.into_iter().for_each(|event| self.replica.handle_disk(event));
        }
    }
}

/// Encodes whatever clients are told, and checks that a client could decode it.
#[derive(Default)]
pub struct Clients {
    pub grants: Vec<Grant>,
    pub replies: Vec<(Tag, Vec<u8>)>,
    pub pushes: Vec<Vec<u8>>,
    pub are_backed_up: bool,
}

impl Sink<Tag> for Clients {
    fn attached(&mut self, _: ClientId, grant: Grant) {
        self.grants.push(grant);
    }

    fn reply(&mut self, _: ClientId, tag: Tag, zxid: Zxid, result: Result<&Reply<'_>, ErrorCode>) {
        let mut frame = Vec::new();
        wire::encode_reply(&mut frame, &tag, zxid, result);
        let (header, body) = wire::decode_reply_header(&frame[4..]).unwrap();
        assert_eq!(header.result().is_ok(), result.is_ok());
        if result.is_ok() {
            wire::decode_reply(&tag, body).unwrap();
        }
        self.replies.push((tag, frame));
    }

    fn event(&mut self, _: ClientId, zxid: Option<Zxid>, kind: EventKind, path: &str) {
        let mut frame = Vec::new();
        wire::encode_event(&mut frame, zxid, kind, path);
        let (_, body) = wire::decode_reply_header(&frame[4..]).unwrap();
        assert_eq!(wire::decode_event(body), Ok((kind, path)));
    }

    fn page(&mut self, _: ClientId, feed: FeedId, page: &Page<'_>) {
        let mut frame = Vec::new();
        wire::encode_push(&mut frame, feed, page);
        let (_, body) = wire::decode_reply_header(&frame[4..]).unwrap();
        assert_eq!(wire::decode_push(body), Ok((feed, page.clone())));
        self.pushes.push(frame);
    }

    fn is_backed_up(&self, _: ClientId) -> bool {
        self.are_backed_up
    }

    fn departed(&mut self, _: ClientId, _: Departure) {}
    fn lease(&mut self, _: ClientId, _: Tick) {}
    fn suspended(&mut self, _: ClientId, _: Zxid) {}
}
