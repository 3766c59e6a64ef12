//! What only the leader does: order every server's writes, expire sessions, reap znodes.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{Buf, Bytes};

use super::court::{Court, Motion, Report};
use super::expiry::Expiry;
use super::forward::{self, Author, Intent};
use super::ledger::Ledger;
use super::{Gauge, Options, probes, reconfig};
use crate::model::codec::Reader;
use crate::model::{
    ANY_VERSION, BatchBuilder, Body, Credentials, CredentialsRef, ErrorCode, Membership, Now,
    Reconfig, ServerId, SessionId, Tick, Write, Zxid,
};
use crate::tree::{Draft, Stamp, Tree};
use crate::zab::Zab;

/// A batch is closed at about this size, so that followers can start on it.
const BATCH_BYTES: usize = 512 << 10;
/// Housekeeping is spread out, so that clients' writes get their turn.
const EXPIRIES_PER_BATCH: usize = 256;
const REAPS_PER_PASS: usize = 4096;
const BUSY_REAP_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Proposer {
    draft: Draft,
    court: Court,
    /// A forgetful server waits to see some record committed.
    owes_record: bool,
    inbox: VecDeque<Bytes>,
    expiry: Expiry,
    /// The members to record before all else.
    founders: Option<Membership>,
    next_reap: Tick,
    reap_interval: Duration,
    enforces_quotas: bool,
    pub since: Tick,
    /// Of the transactions proposed, in bytes.
    pub sizes: Gauge,
}

/// One batch in the making.
struct Round<'a> {
    tree: &'a Tree,
    now: Now,
    room: RangeInclusive<u64>,
    batch: BatchBuilder,
    /// It changes the membership, so it ends here: the protocol must see that before the next.
    is_cut: bool,
}

impl Round<'_> {
    #[inline]
    fn has_room(&self) -> bool {
        !self.room.is_empty() && self.batch.size() < BATCH_BYTES && !self.is_cut
    }
}

impl Proposer {
    /// `tree` must hold the whole history that the epoch started with.
    pub fn new(
        tree: &Tree,
        ledger: &Ledger,
        options: &Options,
        is_founded: bool,
        enforces_quotas: bool,
        now: Tick,
    ) -> Self {
        let (stored, configured) = (tree.members(), &options.zab.founders);
        let moved = || {
            reconfig::readdressed(&stored.configuration.members, configured)
                .filter(|_| !stored.requested)
        };

        Self {
            draft: Draft::new(tree).enforcing_quotas(enforces_quotas),
            inbox: VecDeque::new(),
            court: Court::new(ledger, tree.digest_settings()),
            owes_record: false,
            expiry: Expiry::of(tree, now),
            founders: if is_founded { moved() } else { Some(configured.clone()) },
            next_reap: now,
            reap_interval: options.reap_interval,
            enforces_quotas,
            since: now,
            sizes: Gauge::default(),
        }
    }

    pub fn receive(&mut self, requests: Bytes) {
        self.inbox.push_back(requests);
    }

    pub fn keep_alive(&mut self, note: &[u8], now: Tick) {
        for session in probes::sessions_in(note) {
            if let Some(record) = self.draft.session(session) {
                self.expiry.renew(session, record.timeout, now);
            }
        }
    }

    pub fn propose_any_record(&mut self) {
        self.owes_record = true;
    }

    pub fn hear(&mut self, from: ServerId, report: Report) {
        self.court.hear(from, report);
    }

    /// After a verdict or a change of settings, the tree is the only thing to go by.
    pub fn note_applied(&mut self, tree: &Tree, now: Tick) {
        if self.court.adjourns(tree.zxid()) {
            self.draft = Draft::new(tree).enforcing_quotas(self.enforces_quotas);
            self.expiry = Expiry::of(tree, now);
        }
    }

    /// When there is next something to propose. A tree that is not trusted orders no writes.
    pub fn deadline(&self, tree: &Tree, zab: &Zab, is_trusted: bool) -> Tick {
        // Outside a trial even an empty record carries a prediction, which a doubted tree cannot make.
        let may_predict = is_trusted || self.court.is_in_session();
        let may_pay = self.owes_record && may_predict && !self.court.is_awaiting();
        if self.founders.is_some() || may_pay || self.court.motion(zab).is_some() {
            return Tick(0);
        }
        if self.court.is_in_session() || !is_trusted {
            return Tick::NEVER;
        }
        if !self.inbox.is_empty() {
            return Tick(0);
        }
        let may_reap = tree.reapable(i64::MAX).next().is_some();
        self.expiry.deadline().min(if may_reap { self.next_reap } else { Tick::NEVER })
    }

    /// Proposes as much as the protocol has room for.
    pub fn propose(&mut self, tree: &Tree, zab: &mut Zab, is_trusted: bool, now: Now) {
        while let Some(room) =
            zab.proposal_room().filter(|_| self.deadline(tree, zab, is_trusted) <= now.tick)
        {
            self.draft.retire(tree);
            let room = room.start().0..=room.end().0;
            let mut round =
                Round { tree, now, room, batch: BatchBuilder::default(), is_cut: false };
            let waiting: usize = self.inbox.iter().take(64).map(Bytes::len).sum();
            round.batch.reserve(waiting.min(BATCH_BYTES + BATCH_BYTES / 8));
            self.do_business(&mut round, zab);
            if is_trusted && !self.court.is_in_session() {
                self.do_housekeeping(&mut round);
                self.take_requests(&mut round, zab);
            }
            round.batch.finish().into_iter().for_each(|batch| zab.propose(batch));
        }
    }

    /// Proposes the most pressing of the records that concern the ensemble itself.
    fn do_business(&mut self, round: &mut Round<'_>, zab: &Zab) {
        let (nobody, no_rights) = (SessionId::NONE, CredentialsRef::default());
        if let Some(members) = self.founders.take() {
            self.add(round, nobody, no_rights, Body::Members { members, requested: false });
        } else if let Some(motion) = self.court.motion(zab) {
            let zxid = Zxid(*round.room.start());
            self.court.note_proposed(motion, zxid);
            let body = match motion {
                Motion::Challenge { disputed } => Body::Challenge { disputed },
                Motion::Settings(settings) => Body::Digests(settings),
                Motion::Verdict { void_from, digest } => {
                    tracing::warn!(
                        "a majority agrees on digest {digest}; predictions from zxid {void_from} are void"
                    );
                    self.draft.accept_verdict(digest);
                    Body::Verdict { void_from }
                }
            };
            self.add(round, nobody, no_rights, body);
        } else if self.owes_record {
            self.add(round, nobody, no_rights, Body::Nothing);
        }
    }

    fn do_housekeeping(&mut self, round: &mut Round<'_>) {
        for _ in 0..EXPIRIES_PER_BATCH {
            let Some(session) =
                round.has_room().then(|| self.expiry.next_expired(round.now.tick)).flatten()
            else {
                break;
            };
            tracing::debug!("session {session} expired");
            self.add(round, SessionId::NONE, CredentialsRef::default(), Body::EndSession(session));
        }
        if round.now.tick < self.next_reap {
            return;
        }
        let (tree, root) = (round.tree, Credentials::of_super_user());
        self.next_reap = round.now.tick + self.reap_interval;
        for (index, znode) in tree.reapable(round.now.wall).enumerate() {
            if index == REAPS_PER_PASS || !round.has_room() {
                self.next_reap = round.now.tick + BUSY_REAP_INTERVAL;
                break;
            }
            if self.draft.is_reapable(tree, znode.path(), round.now.wall) {
                let delete = Write::Delete { path: znode.path().into(), version: ANY_VERSION };
                self.add(round, SessionId::NONE, root.view(), Body::Write(delete));
            }
        }
    }

    fn take_requests(&mut self, round: &mut Round<'_>, zab: &Zab) {
        while let Some(mut requests) = self.inbox.pop_front_if(|_| round.has_room()) {
            let mut reader = Reader(&requests);
            while !reader.is_empty() && round.has_room() {
                match forward::decode(&mut reader) {
                    Ok((author, intent)) => self.take_request(round, zab, author, intent),
                    Err(error) => {
                        tracing::error!("dropped writes forwarded by a peer: {error}");
                        reader = Reader(&[]);
                    }
                }
            }
            if !reader.is_empty() {
                requests.advance(requests.len() - reader.0.len());
                self.inbox.push_front(requests);
            }
        }
    }

    /// A request that is out of date is dropped: its server learns why from the journal.
    #[inline]
    fn take_request(
        &mut self,
        round: &mut Round<'_>,
        zab: &Zab,
        author: Author<'_>,
        intent: Intent<'_>,
    ) {
        let is_current = match intent {
            Intent::Body(Body::OpenSession { .. }) => true,
            Intent::Body(Body::Attach { session, attachment, .. }) => {
                self.draft.session(session).is_some_and(|record| record.attachment != attachment)
            }
            _ => self.draft.session(author.session).is_some_and(|record| {
                record.attachment == author.attachment && record.writes == author.number
            }),
        };
        if is_current {
            let body = match intent {
                Intent::Body(body) => body,
                Intent::Reconfig(change) => {
                    match self.reconfigure(round.tree, zab, &change, author.credentials) {
                        Ok(members) => Body::Members { members, requested: true },
                        Err(code) => Body::Failed(code),
                    }
                }
            };
            self.add(round, author.session, author.credentials, body);
        }
    }

    fn reconfigure(
        &mut self,
        tree: &Tree,
        zab: &Zab,
        change: &Reconfig,
        who: CredentialsRef<'_>,
    ) -> Result<Membership, ErrorCode> {
        let present = &self.draft.members().configuration;
        if present.members.members().is_empty() {
            return Err(ErrorCode::Unimplemented);
        }
        if zab.is_changing_membership() {
            return Err(ErrorCode::ReconfigInProgress);
        }
        if change.from_version.is_some_and(|version| version != present.version) {
            return Err(ErrorCode::BadVersion);
        }
        let members = reconfig::members_after(&present.members, change)
            .map_err(|_| ErrorCode::BadArguments)?;
        if !zab.could_commit_with(&members) {
            return Err(ErrorCode::NewConfigNoQuorum);
        }
        self.draft.check_reconfig_right(tree, who).map(|()| members)
    }

    #[inline]
    fn add(
        &mut self,
        round: &mut Round<'_>,
        author: SessionId,
        who: CredentialsRef<'_>,
        body: Body<'_>,
    ) {
        let zxid = Zxid(round.room.next().expect("callers check for room"));
        match body {
            Body::OpenSession { timeout, .. } => {
                self.expiry.renew(SessionId(zxid.0), timeout, round.now.tick)
            }
            Body::Attach { session, timeout, .. } => {
                self.expiry.renew(session, timeout, round.now.tick)
            }
            Body::EndSession(session) => self.expiry.forget(session),
            Body::Members { .. } => round.is_cut = true,
            _ => {}
        }
        self.owes_record = false;
        let stamp = Stamp { zxid, time: round.now.wall };
        let transaction = self.draft.prepare(round.tree, stamp, author, who, body);
        let before = round.batch.size();
        round.batch.push(zxid, |out| transaction.encode(out));
        self.sizes.add((round.batch.size() - before) as u64);
    }
}
