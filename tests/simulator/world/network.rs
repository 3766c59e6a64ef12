//! Links between servers. As with TCP, a partition holds messages back, and only the end of a link
//! loses them. Dialling follows `runtime::peers`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use bytes::BytesMut;
use zoolet::model::{Membership, ServerId};
use zoolet::runtime::link::{put_frame, take_frame};
use zoolet::zab::Message;

use super::server::{Letter, Process};
use super::{Id, MAX_SERVERS, MS, NEVER, SECOND, Sim, Time};

const FIRST_REDIAL: Time = 10 * MS;
const LAST_REDIAL: Time = 500 * MS;
const DIAL_RACE: Time = SECOND;
const DIAL_TIMEOUT: Time = 1200 * MS;

pub type Filter = fn(&Message) -> bool;

/// Each table is by sender, then receiver.
#[derive(Default)]
pub struct Network {
    pub blocked_until: [[Time; MAX_SERVERS]; MAX_SERVERS],
    /// The first message that matches waits, with all behind it.
    pub holds: [[Option<Filter>; MAX_SERVERS]; MAX_SERVERS],
    /// If kept: every message sent but for heartbeats.
    pub sent: Option<Vec<(Id, Id, Message)>>,
}

/// One direction of a link. `None` is its end.
#[derive(Default)]
struct Pipe {
    packets: VecDeque<(Time, Option<Message>)>,
    is_severed: bool,
}

pub(super) struct Link {
    inbound: Rc<RefCell<Pipe>>,
    outbound: Rc<RefCell<Pipe>>,
    dialler: Id,
    since: Time,
}

/// One server's dealings with one other.
#[derive(Default)]
pub(super) struct Peer {
    link: Option<Link>,
    /// Never, while an attempt is under way.
    next_dial: Time,
    failures: u32,
    brief_links: u32,
    last_linked: Time,
}

fn backoff(failures: u32) -> Time {
    LAST_REDIAL.min(FIRST_REDIAL << failures.min(8))
}

impl Sim {
    pub(super) fn send(&mut self, from: Id, process: &Process, to: Id, mut message: Message) {
        let Some(link) = &process.peers[to].link else { return };
        // A copy of a forged snapshot would make the faulty servers more than the model allows,
        // so the sender is held up until another leads.
        if matches!(message, Message::Snapshot { .. })
            && self.servers[from].witness.forged_at.is_some()
        {
            // A candidate may yet win with those that need no snapshot, so it is paused less often.
            if process.replica.zab().service().is_some() || self.one_in(8) {
                self.servers[from].paused_until = self.now + 2 * SECOND;
            }
            return self.hang_up(link, to);
        }
        if self.params.is_framed {
            message = through_frame(&message);
        }
        if !matches!(message, Message::Status(_)) {
            self.network.sent.iter_mut().for_each(|sent| sent.push((from, to, message.clone())));
        }
        self.transmit(link, to, Some(message));
    }

    fn transmit(&mut self, link: &Link, to: Id, packet: Option<Message>) {
        let mut pipe = link.outbound.borrow_mut();
        if !pipe.is_severed {
            let arrival = match pipe.packets.back() {
                Some(&(last, _)) if last > self.now && self.rng.bool() => last,
                _ => self.now + self.delay(self.params.network_delay),
            };
            pipe.packets.push_back((arrival, packet));
            self.servers[to].wake(arrival);
        }
    }

    pub(super) fn close_link(&mut self, process: &mut Process, peer: Id) {
        if let Some(link) = process.peers[peer].link.take() {
            self.hang_up(&link, peer);
        }
    }

    pub(super) fn hang_up(&mut self, link: &Link, peer: Id) {
        self.transmit(link, peer, None);
    }

    /// Loses all that is on its way over one link. Each end finds out when given, or by silence.
    pub fn sever(&mut self, ends: [Id; 2], noticed_at: [Time; 2]) {
        let [near, far] = ends;
        let process = self.servers[near].process.as_ref();
        let Some(link) = process.and_then(|process| process.peers[far].link.as_ref()) else {
            return;
        };
        for (pipe, at) in [&link.inbound, &link.outbound].into_iter().zip(noticed_at) {
            *pipe.borrow_mut() = Pipe { packets: [(at, None)].into(), is_severed: true };
        }
        ends.into_iter().zip(noticed_at).for_each(|(id, at)| self.servers[id].wake(at));
    }

    /// When the next packet from `peer` can be read.
    fn next_arrival(&self, id: Id, peer: Id, link: &Link) -> Time {
        let is_held = |message| self.network.holds[peer][id].is_some_and(|holds| holds(message));
        match link.inbound.borrow().packets.front() {
            None => NEVER,
            Some((_, Some(message))) if is_held(message) => NEVER,
            Some(&(at, _)) => at.max(self.network.blocked_until[peer][id]),
        }
    }

    /// Whether anything had arrived.
    pub(super) fn read_links(&mut self, id: Id, process: &mut Process) -> bool {
        let (count, mut has_read) = (self.servers.len(), false);
        let first = self.rng.usize(..count);
        for peer in (first..count).chain(0..first) {
            while let Some(link) = &process.peers[peer].link
                && self.next_arrival(id, peer, link) <= self.now
            {
                has_read = true;
                let packet = link.inbound.borrow_mut().packets.pop_front();
                let from = ServerId(peer as u64);
                match packet.and_then(|(_, packet)| packet) {
                    Some(message) => {
                        process.replica.handle_message(from, message, &mut process.notices)
                    }
                    None => {
                        self.trace(format_args!("{id} loses its link to {peer}"));
                        process.peers[peer].link = None;
                        process.replica.handle_link_closed(from, &mut process.notices);
                    }
                }
            }
        }
        has_read
    }

    /// Dials each member that has no link, and says when the network next needs this server.
    pub(super) fn tend_links(&mut self, id: Id, process: &mut Process) -> Time {
        let mut wanted = [false; MAX_SERVERS];
        if process.replica.failure().is_none() {
            let memberships = process.replica.zab().memberships();
            let members = memberships.chain([&self.servers[id].configured]);
            members.flat_map(Membership::members).for_each(|m| wanted[m.id.0 as usize] = true);
        }
        let mut due = NEVER;
        for other in (0..self.servers.len()).filter(|&other| other != id) {
            let peer = &mut process.peers[other];
            if let Some(link) = &peer.link {
                due = due.min(self.next_arrival(id, other, link));
            } else if wanted[other] {
                if peer.next_dial <= self.now {
                    peer.next_dial = NEVER;
                    self.dial(id, other);
                }
                due = due.min(peer.next_dial);
            }
        }
        due
    }

    fn dial(&mut self, dialler: Id, peer: Id) {
        let blocked = &self.network.blocked_until;
        let clear = blocked[dialler][peer].max(blocked[peer][dialler]);
        let clear = clear.max(self.servers[peer].paused_until).max(self.now);
        let shaken = clear.saturating_add(self.delay(3 * self.params.network_delay));
        if shaken > self.now + DIAL_TIMEOUT || self.servers[peer].process.is_none() {
            let failed = shaken.min(self.now + DIAL_TIMEOUT);
            return self.servers[dialler].post(failed, Letter::DialFailed(peer));
        }
        let pipes: [Rc<RefCell<Pipe>>; 2] = Default::default();
        for (side, (id, other)) in [(dialler, peer), (peer, dialler)].into_iter().enumerate() {
            let since = shaken + self.delay(self.params.network_delay);
            let (inbound, outbound) = (pipes[side].clone(), pipes[1 - side].clone());
            let link = Link { inbound, outbound, dialler, since };
            self.servers[id].post(since, Letter::Linked(other, link));
        }
    }

    pub(super) fn on_dial_failed(&self, peer: &mut Peer) {
        peer.failures += 1;
        peer.next_dial = self.now + backoff(peer.failures);
    }

    pub(super) fn on_linked(&mut self, id: Id, process: &mut Process, other: Id, link: Link) {
        let peer = &mut process.peers[other];
        let was_brief = self.now < peer.last_linked + 2 * LAST_REDIAL;
        peer.brief_links = if was_brief { peer.brief_links + 1 } else { 0 };
        let head_start = if other < id { 0 } else { 4 * FIRST_REDIAL };
        peer.next_dial = self.now + backoff(peer.brief_links) + head_start;
        (peer.failures, peer.last_linked) = (0, self.now);
        let wins = |held: &Link| held.dialler > link.dialler && self.now < held.since + DIAL_RACE;
        if peer.link.as_ref().is_some_and(wins) || process.replica.failure().is_some() {
            return self.hang_up(&link, other);
        }
        self.trace(format_args!("{id} links to {other}"));
        self.close_link(process, other);
        process.peers[other].link = Some(link);
        process.replica.handle_link_opened(ServerId(other as u64), &mut process.notices);
    }
}

fn through_frame(message: &Message) -> Message {
    let mut head = Vec::new();
    let bulk = put_frame(message, &mut head);
    let mut bytes = BytesMut::from(&head[..]);
    bytes.extend_from_slice(bulk.map_or(&[], |bulk| bulk));
    let decoded = take_frame(&mut bytes).expect("a sound frame").expect("a whole frame");
    assert!(decoded == *message && bytes.is_empty(), "{message:?} arrived as {decoded:?}");
    decoded
}
