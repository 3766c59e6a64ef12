//! One client of this server: where its session stands, and its unanswered requests in order.

use std::collections::VecDeque;
use std::time::Duration;

use super::Sink;
use super::forward::ChunkId;
use super::probes::{Probes, report_interval};
use super::shared::{Reader, State};
use crate::model::{Attachment, Connect, Credentials, Read, Tick};
use crate::watch::ClientId;

/// How a client reaches this server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// It keeps its own session alive, and reconnects if it is dropped.
    Network,
    /// In this process. The replica keeps its session alive and attaches it again as needed.
    Embedded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Its session, or the zxid it last saw, is unknown here. A probe will tell if that is only lag.
    Checking,
    Attaching,
    Attached,
    /// It has asked to end its session.
    Closing,
}

pub(super) struct Pending<T> {
    pub tag: T,
    /// What it counts for against the client's limit.
    pub weight: usize,
    pub waits: Waits,
}

pub(super) enum Waits {
    /// For its turn, and for this probe.
    Read {
        read: Read<'static>,
        probe: u64,
    },
    Write(ChunkId),
}

pub(super) struct Client<T> {
    pub id: ClientId,
    pub channel: Channel,
    pub stage: Stage,
    pub connect: Connect,
    /// The timeout that it asked for, which `connect` has within this server's limits.
    pub asked_timeout: Duration,
    pub credentials: Credentials,
    pub attachment: Attachment,
    pub writes_sent: u64,
    pub queue: VecDeque<Pending<T>>,
    pub queued_weight: usize,
    /// The size of its largest unanswered write, roughly: a read behind it may return as much.
    pub largest_write: usize,
    /// The leader has heard of the session since this time, and had its quorum then.
    pub confirmed: Tick,
    /// The latest probe that it is part of.
    pub probe: u64,
    /// Since when it has been waiting to hear from the leader.
    pub waiting_since: Tick,
    /// The earliest entry that it has in the timer queue.
    pub timer: Tick,
}

impl<T> Client<T> {
    pub fn new(id: ClientId, channel: Channel, connect: Connect, credentials: Credentials) -> Self {
        Self {
            id,
            channel,
            stage: Stage::Checking,
            connect,
            asked_timeout: connect.timeout,
            credentials,
            attachment: Attachment::default(),
            writes_sent: 0,
            queue: VecDeque::new(),
            queued_weight: 0,
            largest_write: 0,
            confirmed: Tick::default(),
            probe: 0,
            waiting_since: Tick::default(),
            timer: Tick::NEVER,
        }
    }

    fn timeout(&self) -> Duration {
        self.connect.timeout
    }

    pub fn report_due(&self) -> Tick {
        self.confirmed + report_interval(self.timeout())
    }

    /// A stock client gives up two thirds of its timeout after it last heard from us. So that this
    /// is before its session can expire, it hears nothing later than this without a confirmation.
    pub fn fresh_until(&self) -> Tick {
        self.confirmed + self.timeout() / 3
    }

    pub fn lease_until(&self) -> Tick {
        self.confirmed + self.timeout() * 2 / 3
    }

    /// One that was silent for long itself still gets the time for a round trip.
    pub fn gives_up_at(&self) -> Tick {
        self.lease_until().max(self.waiting_since + self.timeout() / 3)
    }

    pub fn join_next_probe(&mut self, probes: &mut Probes, now: Tick) {
        if probes.is_done(self.probe) {
            self.waiting_since = now;
        }
        if std::mem::replace(&mut self.probe, probes.next()) != probes.next() {
            probes.enlist(self.id, self.connect.session);
        }
    }

    #[inline]
    pub fn enqueue(&mut self, tag: T, size: usize, waits: Waits) {
        let weight = size + size_of::<Pending<T>>();
        self.queued_weight += weight;
        if let Waits::Write(_) = waits {
            self.largest_write = self.largest_write.max(weight);
        }
        self.queue.push_back(Pending { tag, weight, waits });
    }

    #[inline]
    pub fn dequeue_if(&mut self, is_ready: impl FnOnce(&Waits) -> bool) -> Option<Pending<T>> {
        let pending = self.queue.pop_front_if(|pending| is_ready(&pending.waits))?;
        self.queued_weight -= pending.weight;
        if matches!(pending.waits, Waits::Write(_)) && pending.weight >= self.largest_write {
            self.largest_write = 0;
        }
        Some(pending)
    }

    /// Answers the reads at the head of the queue whose probe satisfies `is_done`.
    #[inline]
    pub fn answer_reads(
        &mut self,
        state: &State,
        sink: &mut impl Sink<T>,
        is_done: impl Fn(u64) -> bool,
    ) {
        let is_ready =
            |waits: &Waits| matches!(*waits, Waits::Read { probe, .. } if is_done(probe));
        while let Some(Pending { tag, waits: Waits::Read { read, .. }, .. }) =
            self.dequeue_if(is_ready)
        {
            self.answer(state, tag, &read, sink);
        }
    }

    #[inline]
    pub fn answer(&self, state: &State, tag: T, read: &Read<'_>, sink: &mut impl Sink<T>) {
        let who = Reader {
            client: self.id,
            session: self.connect.session,
            credentials: self.credentials.view(),
        };
        let result =
            state.answer(who, read, &mut |kind, path| sink.event(self.id, None, kind, path));
        sink.reply(self.id, tag, state.tree.zxid(), result.as_ref().map_err(|&code| code));
    }
}
