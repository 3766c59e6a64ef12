//! Judging a reply against the committed history.

use zoolet::digest::Hasher;
use zoolet::model::ErrorCode::{self, *};
use zoolet::model::{
    ANY_VERSION, Body, Query, Read, Request, SessionId, Transaction, Write, Zxid, path,
};

use super::ledger::hash_names;
use super::{Ledger, User};
use crate::world::{Answer, Call};

const NUMBERED: &[u8] = b"\0#";

/// Data that says which call wrote it, so that a repeat or a reordering shows in the history.
pub fn numbered_data(call: usize, padding: usize) -> Vec<u8> {
    let mut data = [NUMBERED, &(call as u32).to_le_bytes()].concat();
    data.resize(data.len() + padding, b'.');
    data
}

fn data_of<'a>(write: &'a Write<'_>) -> Option<&'a [u8]> {
    match write {
        Write::Create { data, .. } | Write::SetData { data, .. } => data.as_deref(),
        _ => None,
    }
}

fn first_number(writes: &[Write<'_>]) -> Option<usize> {
    let number = writes.iter().find_map(|w| data_of(w)?.strip_prefix(NUMBERED)?.first_chunk());
    number.map(|&bytes| u32::from_le_bytes(bytes) as usize)
}

fn writes_in<'a, 'b>(body: &'a Body<'b>) -> &'a [Write<'b>] {
    match body {
        Body::Write(write) => std::slice::from_ref(write),
        Body::Multi(writes) => writes,
        _ => &[],
    }
}

fn writes_of<'a, 'b>(request: &'a Request<'b>) -> &'a [Write<'b>] {
    match request {
        Request::Write(write) => std::slice::from_ref(write),
        Request::Multi(writes) => writes,
        _ => &[],
    }
}

pub(super) fn number_in(body: &Body<'_>) -> Option<usize> {
    first_number(writes_in(body))
}

impl Ledger {
    /// `seen` is the zxid of the session's previous reply. `spoilt` is a znode that is corrupt on
    /// the server that answers.
    pub fn check_answer(
        &self,
        (session, user): (SessionId, User),
        seen: Zxid,
        call: &Call,
        answer: &Answer,
        spoilt: Option<&str>,
    ) {
        let zxid = answer.zxid;
        let entry = self.entry(zxid).expect("invariant 9: a reply shows what is not committed");
        match &call.request {
            Request::Read(Read { query: Query::Sync, .. }) => {
                let before = call.committed_before;
                assert!(zxid >= before, "sync: answered at {zxid}, but {before} came before it");
            }
            Request::Read(read) if spoilt == Some(&read.path) => {}
            Request::Read(read) => self.check_read(user, read, answer),
            Request::Auth { .. } => {}
            request => {
                let transaction = Transaction::decode(&entry.payload).expect("it was applied");
                let is_own = transaction.author == session && zxid > seen;
                let (asked, done) = (writes_of(request), writes_in(&transaction.body));
                let is_same = match (&transaction.body, &answer.result) {
                    (Body::Failed(code) | Body::MultiFailed { code, .. }, Err(told)) => {
                        code == told
                    }
                    (Body::Failed(_) | Body::MultiFailed { .. }, _) | (_, Err(_)) => false,
                    _ => asked.len() == done.len() && asked.iter().zip(done).all(is_same_write),
                };
                assert!(
                    is_own && is_same,
                    "exactly once: {request:?} got {answer:?}, but that is {transaction:?}"
                );
                if let Request::Write(write) = request {
                    self.check_verdict(write, answer, spoilt);
                }
            }
        }
    }

    /// A write that failed because its session had ended never happened.
    pub fn check_undone(&self, session: SessionId, request: &Request<'_>) {
        let number = first_number(writes_of(request));
        let is_undone = number.is_none() || self.last_number(session) < number;
        assert!(is_undone, "exactly once: {request:?} was refused, yet committed");
    }

    fn check_read(&self, user: User, read: &Read<'_>, answer: &Answer) {
        let (Query::Data { .. } | Query::Exists { .. } | Query::Children { .. }) = read.query
        else {
            return;
        };
        let expected = self.version(&read.path, answer.zxid);
        let is_right = match (&answer.result, expected) {
            (result, Some(version)) if !version.readers.include(user) => *result == Err(NoAuth),
            (Ok(outcome), Some(version)) => {
                let names = outcome.children.iter().flatten().map(String::as_bytes);
                outcome.stat == Some(version.stat)
                    && match read.query {
                        Query::Data { .. } => {
                            outcome.data.as_deref().map(|bytes| Hasher::Xxh3.bytes(bytes))
                                == version.data
                        }
                        Query::Children { .. } => hash_names(names) == version.children,
                        _ => true,
                    }
            }
            (result, expected) => *result == Err(NoNode) && expected.is_none(),
        };
        assert!(is_right, "invariant 11: {read:?} got {answer:?}, not {expected:?}");
    }

    /// The leader judged the write against the state just before it, whatever was still in flight.
    fn check_verdict(&self, write: &Write<'_>, answer: &Answer, spoilt: Option<&str>) {
        let before = |path: &str| self.version(path, Zxid(answer.zxid.0 - 1)).map(|v| v.stat);
        let fits = |asked, actual| asked == ANY_VERSION || asked == actual;
        let expected: Option<ErrorCode> = match (write, before(write.path())) {
            (Write::Create { path, mode, .. }, existing) => {
                match path::parent(path).and_then(before) {
                    None => Some(NoNode),
                    _ if existing.is_some() && !mode.is_sequential() => Some(NodeExists),
                    Some(parent) => (parent.ephemeral_owner != SessionId::NONE)
                        .then_some(NoChildrenForEphemerals),
                }
            }
            (_, None) => Some(NoNode),
            (Write::SetAcl { version, .. }, Some(stat)) => {
                (!fits(*version, stat.aversion)).then_some(BadVersion)
            }
            (Write::Delete { version, .. } | Write::SetData { version, .. }, Some(stat))
                if !fits(*version, stat.version) =>
            {
                Some(BadVersion)
            }
            (Write::Delete { .. }, Some(stat)) => (stat.num_children > 0).then_some(NotEmpty),
            _ => None,
        };
        let told = answer.result.as_ref().err().copied();
        // A corrupt version is the only damage that can sway a leader's decision.
        let is_excused =
            self.is_from_faulty_leader(answer.zxid) && [told, expected].contains(&Some(BadVersion));
        assert!(
            told == expected || is_excused,
            "invariant 11: {write:?} got {answer:?}, not {expected:?}"
        );
        if let Ok(outcome) = &answer.result
            && outcome.stat.is_some()
            && spoilt != Some(write.path())
        {
            let after = self.version(outcome.path.as_deref().unwrap_or(write.path()), answer.zxid);
            assert_eq!(outcome.stat, after.map(|v| v.stat), "invariant 11: the Stat of {write:?}");
        }
    }
}

fn is_same_write((asked, done): (&Write<'_>, &Write<'_>)) -> bool {
    let is_check = matches!(asked, Write::Check { .. });
    std::mem::discriminant(asked) == std::mem::discriminant(done)
        && data_of(asked) == data_of(done)
        && (is_check || done.path().starts_with(asked.path()))
}
