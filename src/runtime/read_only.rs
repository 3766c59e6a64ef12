//! Read-only mode: a server with no quorum shows its last state to the clients that accept that.
//!
//! Such a client is a guest. Its session is known to no replica, owns nothing and grants nothing.

use std::time::Duration;

use super::client_port::ClientPort;
use super::outlets::Replica;
use crate::model::{Credentials, ErrorCode, Query, Read, Reply, Request, SessionId, Tick, Zxid};
use crate::replica::{Grant, Reader};
use crate::watch::ClientId;
use crate::wire::{self, ConnectRequest};

/// The top byte of a guest's session id. Other ids are zxids, whose epochs never get so far.
const GUEST_MARK: u64 = 0x7f;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub(super) enum ReadOnly {
    #[default]
    Off,
    /// An ordinary election is over sooner than this.
    Due(Tick),
    On {
        zxid: Zxid,
        next_sweep: Tick,
    },
}

impl ReadOnly {
    pub fn is_on(self) -> bool {
        matches!(self, Self::On { .. })
    }

    pub fn deadline(self) -> Tick {
        match self {
            Self::Off => Tick::NEVER,
            Self::Due(tick) | Self::On { next_sweep: tick, .. } => tick,
        }
    }
}

/// The zxid of a state that may be shown though there is no leader. One that is empty, or may lack
/// what this server once had, would be more than stale.
fn showable(replica: &Replica) -> Option<Zxid> {
    let is_cut_off = replica.leader().is_none() && replica.failure().is_none();
    let is_whole = || replica.zab().is_founded() && !replica.zab().status().promises.forgetful;
    let zxid = || replica.shared().read().map(|state| state.tree.zxid());
    (is_cut_off && is_whole()).then(zxid)?.filter(|&zxid| zxid != Zxid::ZERO)
}

impl ClientPort<'_> {
    /// Enters or leaves the mode, and drops the guests that have fallen silent.
    pub fn tend_read_only(&mut self) {
        if !self.settings.read_only_mode {
            return;
        }
        let (now, before) = (self.outlets.connections.now, self.state.read_only);
        let next_sweep = now + SWEEP_INTERVAL;
        self.state.read_only = match (before, showable(self.replica)) {
            (_, None) => ReadOnly::Off,
            // Guests' watches have missed the change, so they must go.
            (ReadOnly::On { zxid, .. }, Some(latest)) if zxid != latest => ReadOnly::Off,
            (ReadOnly::Off, _) => ReadOnly::Due(now + self.settings.election_timeout * 2),
            _ if now < before.deadline() => return,
            (_, Some(zxid)) => ReadOnly::On { zxid, next_sweep },
        };
        let (id, is_on) = (self.settings.id, self.state.read_only.is_on());
        match (before.is_on(), is_on) {
            (false, false) => return,
            (false, true) => tracing::warn!(%id, "no quorum: serving read-only clients"),
            (true, false) => tracing::info!(%id, "no longer serving read-only clients"),
            (true, true) => {}
        }
        let connections = &mut self.outlets.connections;
        let guests = connections.iter().filter(|(_, connection)| connection.guest.is_some());
        let leaving = guests.filter(|(_, guest)| {
            !is_on || guest.activity.is_none_or(|it| now >= it.last_reply + it.timeout)
        });
        for id in leaving.map(|(id, _)| id).collect::<Vec<_>>() {
            connections.drain(id);
        }
    }

    /// Any other client is sent away with no reply, so that it tries the next server. That includes
    /// one with an ordinary session, which nobody here can keep alive.
    pub(super) fn admit_guest(&mut self, id: ClientId, request: ConnectRequest, who: Credentials) {
        let (connect, connections) = (request.connect, &mut self.outlets.connections);
        let tree = &self.replica.shared().inspect().tree;
        let session = match connect.session {
            SessionId::NONE => SessionId(GUEST_MARK << 56 | id.0),
            resumed => resumed,
        };
        let is_guest = session.0 >> 56 == GUEST_MARK && tree.session(session).is_none();
        if request.read_only != Some(true) || !is_guest || connect.last_seen > tree.zxid() {
            return connections.drain(id);
        }
        let (least, most) = (self.settings.min_session_timeout, self.settings.max_session_timeout);
        connections.get_mut(id).into_iter().for_each(|it| it.guest = Some(who.clone()));
        let timeout = connect.timeout.clamp(least, most);
        connections.attached(id, Grant { session, password: connect.password, timeout });
    }

    pub(super) fn answer_guest(&mut self, id: ClientId, tag: &wire::Tag, request: Request<'_>) {
        let connections = &mut self.outlets.connections;
        let Some(state) = self.replica.shared().read() else { return connections.drain(id) };
        let Some(mut who) = connections.get_mut(id).and_then(|it| it.guest.take()) else { return };
        let (now, zxid) = (connections.timings.turn, state.tree.zxid());
        match request {
            Request::Read(read) if !needs_leader(&read) => {
                let reader =
                    Reader { client: id, session: SessionId::NONE, credentials: who.view() };
                let mut fire = |kind, path: &str| connections.event(id, None, kind, path);
                let result = state.answer(reader, &read, &mut fire);
                connections.reply(id, tag, now, zxid, result.as_ref().map_err(|&code| code));
            }
            Request::Auth { scheme, secret } => {
                let super_digest = self.settings.super_digest.as_deref();
                let result = who.authenticate(&scheme, &secret, super_digest);
                connections.reply(id, tag, now, zxid, result.map(|()| &Reply::Done));
            }
            Request::Close => connections.reply(id, tag, now, zxid, Ok(&Reply::Done)),
            _ => connections.reply(id, tag, now, zxid, Err(ErrorCode::NotReadOnly)),
        }
        if let Some(connection) = connections.get_mut(id) {
            connection.guest = Some(who);
        }
    }
}

fn needs_leader(read: &Read<'_>) -> bool {
    matches!(read.query, Query::Sync | Query::Feed(_) | Query::Backup(_))
}
