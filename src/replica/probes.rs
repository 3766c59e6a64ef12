//! Round trips to a leader that still has its quorum. One probe serves every client that wants one
//! in a turn: as keep-alive for its session, and as `sync`.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;

use crate::model::codec::{Encode, Reader};
use crate::model::{SessionId, Tick, Zxid};
use crate::watch::ClientId;

/// The leader hears of an active session this often, and allows that much on top of its timeout.
pub(super) fn report_interval(timeout: Duration) -> Duration {
    (timeout / 6).min(Duration::from_secs(1))
}

/// The sessions that a probe's note keeps alive.
pub(super) fn sessions_in(note: &[u8]) -> impl Iterator<Item = SessionId> {
    let mut reader = Reader(note);
    std::iter::from_fn(move || reader.varint().ok().map(SessionId))
}

pub(super) struct Probe {
    number: u64,
    pub sent: Tick,
    pub clients: Vec<(ClientId, SessionId)>,
    /// Once confirmed: what this server must apply to know all that the leader did.
    awaits: Option<Zxid>,
}

#[derive(Default)]
pub(super) struct Probes {
    gathering: Vec<(ClientId, SessionId)>,
    under_way: VecDeque<Probe>,
    last_sent: u64,
    last_done: u64,
}

impl Probes {
    /// The number of the probe that has yet to leave.
    pub fn next(&self) -> u64 {
        self.last_sent + 1
    }

    #[inline]
    pub fn is_done(&self, number: u64) -> bool {
        number <= self.last_done
    }

    pub fn enlist(&mut self, client: ClientId, session: SessionId) {
        self.gathering.push((client, session));
    }

    /// The number and note of the next probe, if anyone wants one.
    pub fn send(&mut self, now: Tick) -> Option<(u64, Bytes)> {
        if self.gathering.is_empty() {
            return None;
        }
        let mut note = Vec::new();
        self.gathering.iter().for_each(|(_, session)| note.varint(session.0));
        self.last_sent += 1;
        let clients = std::mem::take(&mut self.gathering);
        self.under_way.push_back(Probe {
            number: self.last_sent,
            sent: now,
            clients,
            awaits: None,
        });
        Some((self.last_sent, note.into()))
    }

    pub fn confirm(&mut self, number: u64, zxid: Zxid) {
        for probe in self.under_way.iter_mut().take_while(|probe| probe.number <= number) {
            probe.awaits.get_or_insert(zxid);
        }
    }

    pub fn next_done(&mut self, applied: Zxid) -> Option<Probe> {
        let probe = self
            .under_way
            .pop_front_if(|probe| probe.awaits.is_some_and(|zxid| zxid <= applied))?;
        self.last_done = probe.number;
        Some(probe)
    }

    /// The leader changed, so those under way join the next, whose higher number covers them.
    pub fn send_again(&mut self) {
        self.gathering.extend(self.under_way.drain(..).flat_map(|probe| probe.clients));
    }

    /// Without a leader, nothing else would ever empty the list.
    pub fn retain(&mut self, is_present: impl Fn(ClientId) -> bool) {
        self.gathering.retain(|&(client, _)| is_present(client));
    }

    pub fn gathered(&self) -> usize {
        self.gathering.len()
    }
}
