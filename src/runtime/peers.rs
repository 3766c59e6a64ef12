//! Keeping one link to every other server. Either side dials, so a server that starts or is new
//! need not wait to be found.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use super::handshake::{Identity, Peer};
use super::link::Link;
use super::mailbox::{Letter, Mailbox, SocketId};
use super::outlets::{Outlets, Replica};
use super::socket::{self, Listener, Socket};
use super::stream::Stream;
use crate::model::{Address, Membership, ServerId, Tick};
use crate::zab::Message;

const FIRST_REDIAL: Duration = Duration::from_millis(10);
const LAST_REDIAL: Duration = Duration::from_millis(500);
/// Two links made within this time are the two sides dialling at once.
const DIAL_RACE: Duration = Duration::from_secs(1);
/// Peers come before clients: a follower busy with many of those must not fall behind.
const READS_PER_TURN: usize = 16;
const MAX_HANDSHAKES: usize = 256;
const REFUSAL_LOG_INTERVAL: Duration = Duration::from_secs(10);

struct Linked {
    link: Link,
    dialler: ServerId,
    instance: u64,
    since: Tick,
    /// When another process that claims its id is to be reported, if this one is still there.
    report_rival_at: Option<Tick>,
}

#[derive(Default)]
struct Dial {
    /// Never, while an attempt is under way.
    next: Tick,
    /// How many links in a row were short-lived, as those to a server with a full disk are.
    brief_links: u32,
    last_linked: Tick,
    failures: u32,
}

fn backoff(failures: u32) -> Duration {
    LAST_REDIAL.min(FIRST_REDIAL * (1 << failures.min(8)))
}

pub(super) struct Peers {
    identity: Identity,
    configured: Membership,
    mailbox: Arc<Mailbox>,
    links: BTreeMap<ServerId, Linked>,
    dials: BTreeMap<ServerId, Dial>,
    next_dial: Tick,
    /// Those that a test has put out of reach.
    unreachable: Vec<ServerId>,
    /// When a certificate that does not fit its server is next worth a warning.
    report_misfit_at: Tick,
}

impl Peers {
    pub fn new(identity: Identity, configured: Membership, mailbox: Arc<Mailbox>) -> Self {
        Self {
            identity,
            configured,
            mailbox,
            links: BTreeMap::new(),
            dials: BTreeMap::new(),
            next_dial: Tick::NEVER,
            unreachable: Vec::new(),
            report_misfit_at: Tick(0),
        }
    }

    pub fn listen(&self, listener: Listener) {
        tokio::spawn(accept_peers(listener, self.identity.clone(), self.mailbox.clone()));
    }

    pub fn deadline(&self) -> Tick {
        self.next_dial
    }

    /// Dials each member that has no link, if it is time to.
    pub fn dial(&mut self, replica: &Replica, now: Tick) {
        self.next_dial = Tick::NEVER;
        if replica.failure().is_some() {
            return;
        }
        let members =
            || replica.zab().memberships().chain([&self.configured]).flat_map(Membership::members);
        for id in members().map(|member| member.id) {
            if id == self.identity.id || self.links.contains_key(&id) {
                continue;
            }
            let dial = self.dials.entry(id).or_default();
            if dial.next <= now {
                // The journal and the settings may name different addresses; each gets its turn.
                let addresses =
                    members().filter(|member| member.id == id).map(|member| &member.peer);
                let mut addresses: Vec<_> = addresses.collect();
                // A server may call itself 0.0.0.0, which from here is this host.
                if !addresses.iter().all(|address| address.is_wildcard()) {
                    addresses.retain(|address| !address.is_wildcard());
                }
                let address = addresses[dial.failures as usize % addresses.len()].clone();
                dial.next = Tick::NEVER;
                tokio::spawn(dial_peer(id, address, self.identity.clone(), self.mailbox.clone()));
            }
            self.next_dial = self.next_dial.min(dial.next);
        }
    }

    pub fn on_dial_failed(&mut self, peer: ServerId, error: &io::Error, now: Tick) {
        let Some(dial) = self.dials.get_mut(&peer) else { return };
        dial.failures = dial.failures.wrapping_add(1);
        dial.next = now + backoff(dial.failures);
        // Servers never start at quite the same time, and a long outage is not news each time.
        if dial.failures >= 8 && dial.failures.is_power_of_two() {
            tracing::warn!(id = %self.identity.id, "cannot reach server {peer} at {error}");
        }
    }

    pub fn on_linked(
        &mut self,
        Peer { id: peer, instance }: Peer,
        dialler: ServerId,
        stream: Stream,
        now: Tick,
        replica: &mut Replica,
        outlets: &mut Outlets,
    ) {
        if dialler == peer && !self.admits(peer, &stream, replica, now) {
            return;
        }
        let dial = self.dials.entry(peer).or_default();
        let was_brief = now.since(dial.last_linked) < 2 * LAST_REDIAL;
        let brief_links = if was_brief { dial.brief_links.saturating_add(1) } else { 0 };
        let head_start = if peer < self.identity.id { Duration::ZERO } else { 4 * FIRST_REDIAL };
        let next = now + backoff(brief_links) + head_start;
        *dial = Dial { next, brief_links, last_linked: now, failures: 0 };
        // Two disks under one id would break every quorum. A server that has merely restarted gets in
        // once its former link is seen to be dead.
        if let Some(held) = self.links.get_mut(&peer).filter(|held| held.instance != instance) {
            if *held.report_rival_at.get_or_insert(now + self.identity.timeout) <= now {
                held.report_rival_at = Some(now + REFUSAL_LOG_INTERVAL);
                let from = origin(&stream);
                tracing::error!(id = %self.identity.id, "two servers have the id {peer}; refusing the later one, at {from}");
            }
            return;
        }
        // Both sides must keep the same one of two: the one that the higher id dialled.
        let loses = self
            .links
            .get(&peer)
            .is_some_and(|held| held.dialler > dialler && now.since(held.since) < DIAL_RACE);
        if !loses && !self.unreachable.contains(&peer) && replica.failure().is_none() {
            let link = Link::new(Socket::new(stream, self.mailbox.waker(SocketId::Peer(peer))));
            self.links.insert(
                peer,
                Linked { link, dialler, instance, since: now, report_rival_at: None },
            );
            replica.handle_link_opened(peer, outlets);
        }
    }

    fn admits(&mut self, peer: ServerId, stream: &Stream, replica: &Replica, now: Tick) -> bool {
        let memberships = replica.zab().memberships().chain([&self.configured]);
        let addresses = memberships.filter_map(|members| Some(&members.get(peer)?.peer));
        let Err(why) = self.identity.check_caller(stream, addresses) else { return true };
        if self.report_misfit_at <= now {
            self.report_misfit_at = now + REFUSAL_LOG_INTERVAL;
            tracing::warn!(id = %self.identity.id, "refused server {peer} at {}: {why}", origin(stream));
        }
        false
    }

    pub fn read(&mut self, peer: ServerId, replica: &mut Replica, outlets: &mut Outlets) {
        let Some(Linked { link, .. }) = self.links.get_mut(&peer) else { return };
        let mut read = || {
            for _ in 0..READS_PER_TURN {
                if !link.read()? {
                    break;
                }
                replica.handle_traffic(peer);
                while let Some(message) = link.next_message()? {
                    replica.handle_message(peer, message, outlets);
                }
            }
            Ok(())
        };
        if let Err(error) = read() {
            self.lose(peer, &error, replica, outlets);
        }
    }

    pub fn send(&mut self, to: ServerId, message: &Message) {
        if let Some(linked) = self.links.get_mut(&to) {
            linked.link.send(message);
        }
    }

    /// False if a link broke, which the replica must then act on.
    pub fn flush(&mut self, replica: &mut Replica, outlets: &mut Outlets) -> bool {
        let flushed = self.links.iter_mut().map(|(&peer, linked)| (peer, linked.link.flush()));
        let broken: Vec<_> =
            flushed.filter_map(|(peer, result)| Some((peer, result.err()?))).collect();
        broken.iter().for_each(|(peer, error)| self.lose(*peer, error, replica, outlets));
        broken.is_empty()
    }

    fn lose(
        &mut self,
        peer: ServerId,
        error: &io::Error,
        replica: &mut Replica,
        outlets: &mut Outlets,
    ) {
        // A link that keeps breaking is not news each time.
        let count = self.dials.get(&peer).map_or(0, |dial| dial.brief_links);
        if count < 4 || count.is_power_of_two() {
            tracing::info!(id = %self.identity.id, "lost the link to server {peer}: {error}");
        }
        self.close(peer);
        replica.handle_link_closed(peer, outlets);
    }

    pub fn cut_off(&mut self, peers: Vec<ServerId>, replica: &mut Replica, outlets: &mut Outlets) {
        for peer in &peers {
            if self.links.contains_key(peer) {
                self.lose(*peer, &io::Error::other("partitioned"), replica, outlets);
            }
        }
        // Dials that were turned away are no reason to be slow about the next.
        for dial in self.dials.values_mut().filter(|dial| dial.next != Tick::NEVER) {
            *dial = Dial::default();
        }
        self.unreachable = peers;
    }

    pub fn close(&mut self, peer: ServerId) {
        self.links.remove(&peer);
    }

    pub fn close_all(&mut self) {
        self.links.clear();
    }
}

fn origin(stream: &Stream) -> String {
    stream.tcp.peer_addr().map_or("elsewhere".into(), |from| from.ip().to_string())
}

async fn dial_peer(peer: ServerId, address: Address, identity: Identity, mailbox: Arc<Mailbox>) {
    let dial = async {
        let connect = TcpStream::connect((address.host.as_str(), address.port));
        let tcp = tokio::time::timeout(identity.timeout, connect).await??;
        identity.shake_hands(tcp, Some((peer, &address))).await
    };
    mailbox.post(match dial.await {
        Ok((peer, stream)) => Letter::Linked { peer, dialler: identity.id, stream },
        Err(error) => Letter::DialFailed(peer, io::Error::other(format!("{address}: {error}"))),
    });
}

async fn accept_peers(listener: Listener, identity: Identity, mailbox: Arc<Mailbox>) {
    let places = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    let last_logged = Arc::new(Mutex::new(None::<Instant>));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (tcp, from) = socket::accept(&listener).await;
        let (identity, mailbox, last_logged) =
            (identity.clone(), mailbox.clone(), last_logged.clone());
        tokio::spawn(async move {
            match identity.shake_hands(tcp, None).await {
                Ok((peer, stream)) => {
                    drop(mailbox.post(Letter::Linked { peer, dialler: peer.id, stream }))
                }
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    let mut last = last_logged.lock();
                    if last.is_none_or(|last| last.elapsed() > REFUSAL_LOG_INTERVAL) {
                        *last = Some(Instant::now());
                        tracing::warn!(id = %identity.id, "refused {from} on the peer port: {error}");
                    }
                }
                Err(error) => tracing::debug!("no handshake with {from} on the peer port: {error}"),
            }
            drop(place);
        });
    }
}
