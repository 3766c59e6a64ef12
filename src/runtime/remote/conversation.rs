//! What is said over one connection, with no I/O: requests go out in order, and each reply finds
//! its own.

use std::collections::VecDeque;

use super::target::Chroot;
use crate::model::codec::{Decoded, Malformed};
use crate::model::{ErrorCode, Query, Read, Request, Tick, Zxid};
use crate::runtime::{Errand, Host, Unheeded};
use crate::wire::{self, Tag};

/// Apache ZooKeeper answers these at once, ahead of earlier requests.
const AUTH_XID: i32 = -4;

struct Sent {
    tag: Tag,
    at: Tick,
    errand: Errand,
}

#[derive(Default)]
pub(super) struct Conversation {
    pub output: Vec<u8>,
    is_extended: bool,
    last_xid: i32,
    sent: VecDeque<Sent>,
    auths: VecDeque<Sent>,
    /// When the latest proof that has its answer was sent. The session was alive after that.
    pub confirmed: Tick,
    pub last_proof_sent: Tick,
    /// Watches and feeds have heard of all up to here.
    pub replied: Zxid,
    /// The latest zxid of any kind, which no later server may be behind.
    pub seen: Zxid,
    /// The credentials that the server has accepted.
    pub proved: Vec<Request<'static>>,
    /// Why the session is over, if the server has said that it is.
    pub end: Option<ErrorCode>,
}

impl Conversation {
    pub fn new(is_extended: bool, confirmed: Tick) -> Self {
        Self { is_extended, confirmed, last_proof_sent: confirmed, ..Self::default() }
    }

    pub fn send(&mut self, errand: Errand, chroot: &Chroot, now: Tick) {
        let xid = match &errand.0 {
            Request::Read(Read { query: Query::Feed(_) | Query::Backup(_), .. })
                if !self.is_extended =>
            {
                return errand.1.complete(Err(ErrorCode::Unimplemented));
            }
            Request::Read(Read { query: Query::Ping, .. }) => wire::PING_XID,
            Request::Auth { .. } => AUTH_XID,
            _ => {
                self.last_xid = self.last_xid.checked_add(1).unwrap_or(1);
                self.last_xid
            }
        };
        let encoded = match chroot.is_none() {
            true => wire::encode_request(&mut self.output, xid, &errand.0),
            false => wire::encode_request(&mut self.output, xid, &chroot.request(&errand.0)),
        };
        match encoded {
            Ok(tag) if xid == AUTH_XID => self.auths.push_back(Sent { tag, at: now, errand }),
            Ok(tag) => {
                if self.is_proof(&errand.0) {
                    self.last_proof_sent = now;
                }
                self.sent.push_back(Sent { tag, at: now, errand });
            }
            Err(code) => errand.1.complete(Err(code)),
        }
    }

    /// Whether an answer to `request` shows that the leader is keeping the session. A follower of
    /// Apache ZooKeeper goes on answering reads and pings for a while after it is cut off.
    fn is_proof(&self, request: &Request<'_>) -> bool {
        self.is_extended || !matches!(request, Request::Read(read) if read.query != Query::Sync)
    }

    pub fn ping(&mut self, chroot: &Chroot, now: Tick) {
        let query = if self.is_extended { Query::Ping } else { Query::Sync };
        let ping = Request::Read(Read { path: "/".into(), query });
        self.send((ping, Box::new(Unheeded)), chroot, now);
    }

    pub fn receive(&mut self, frame: &[u8], chroot: &Chroot, host: &dyn Host) -> Decoded<()> {
        let (header, body) = wire::decode_reply_header(frame)?;
        let zxid = header.zxid.unwrap_or_default();
        self.seen = self.seen.max(zxid);
        let queue = match header.xid {
            wire::EVENT_XID => {
                let (kind, path) = wire::decode_event(body)?;
                host.event(header.zxid, kind, chroot.inside(path));
                return Ok(());
            }
            wire::PAGE_XID => {
                let (feed, mut page) = wire::decode_push(body)?;
                if !chroot.is_none() {
                    chroot.page(&mut page);
                }
                host.page(feed, &page);
                return Ok(());
            }
            AUTH_XID => &mut self.auths,
            _ => &mut self.sent,
        };
        let is_next = |sent: &&Sent| sent.tag.xid == header.xid;
        let next = queue.front().filter(is_next).ok_or(Malformed("a reply out of order"))?;
        let mut result = match header.result() {
            Ok(()) => Ok(wire::decode_reply(&next.tag, body)?),
            Err(code) => Err(code),
        };
        let Some(Sent { at, errand: (request, completion), .. }) = queue.pop_front() else {
            return Ok(());
        };
        match (request, &mut result) {
            (Request::Close, _) => self.end = Some(ErrorCode::Closed),
            (_, Err(code @ (ErrorCode::SessionExpired | ErrorCode::AuthRequired))) => {
                self.end = Some(*code);
            }
            (auth @ Request::Auth { .. }, Ok(_)) => self.proved.push(auth),
            (Request::Auth { .. }, _) | (_, Err(ErrorCode::SessionMoved)) => {}
            (request, result) => {
                self.replied = self.replied.max(zxid);
                if self.is_proof(&request) {
                    self.confirmed = at;
                }
                if let Ok(reply) = result
                    && !chroot.is_none()
                {
                    chroot.reply(reply);
                }
            }
        }
        completion.complete(result.as_ref().map_err(|&code| code));
        Ok(())
    }

    /// The connection is lost. Fails the writes that were under way, with the reads before them,
    /// and gives back what can simply be sent again, if it `may_resend`.
    pub fn abandon(mut self, may_resend: bool) -> Vec<Errand> {
        let is_write = |sent: &Sent| !matches!(sent.errand.0, Request::Read(_) | Request::Close);
        let lost = self.sent.iter().rposition(is_write).map_or(0, |last| last + 1);
        let mut again: Vec<_> = self.auths.drain(..).map(|sent| sent.errand).collect();
        for (place, Sent { errand, .. }) in self.sent.into_iter().enumerate() {
            match &errand.0 {
                Request::Close => again.push(errand),
                // These are made afresh for each connection.
                Request::Read(Read { query: Query::Ping | Query::SetWatches(_), .. }) => {
                    errand.1.complete(Err(ErrorCode::ConnectionLoss));
                }
                _ if place < lost || !may_resend => {
                    errand.1.complete(Err(ErrorCode::ConnectionLoss))
                }
                _ => again.push(errand),
            }
        }
        again
    }
}
