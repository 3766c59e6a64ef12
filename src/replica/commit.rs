//! Applying one committed transaction: check the digest, then tell watchers, then the author.

use super::client::{Client, Waits};
use super::front::Front;
use super::ledger::Ledger;
use super::shared::State;
use super::{Departure, Sink, feed};
use crate::model::{
    Body, Error, ErrorCode, EventKind, Perms, Reply, SessionId, Transaction, Write, Zxid, path,
};
use crate::tree::{AccessList, CONFIG_PATH, Effect, EffectKind, Effects, Tree};

#[inline]
pub(super) fn decode(zxid: Zxid, payload: &[u8]) -> Result<Transaction<'_>, Error> {
    Transaction::decode(payload)
        .map_err(|error| Error::new(ErrorCode::Corrupt, format!("transaction {zxid}: {error}")))
}

/// False, with nobody told anything, if the tree is not to be trusted afterwards.
#[inline]
pub(super) fn commit<T>(
    state: &mut State,
    ledger: &mut Ledger,
    front: &mut Front<T>,
    zxid: Zxid,
    payload: &[u8],
    sink: &mut impl Sink<T>,
) -> Result<bool, Error> {
    let transaction = decode(zxid, payload)?;
    let author = front.attached.get(&transaction.author).copied();
    if let Some(client) = author.and_then(|id| front.clients.get_mut(&id)) {
        // Reads sent before this write must not see it. Its commit proves all that their probes would.
        client.answer_reads(state, sink, |_| true);
    }
    let mut effects = Effects::new();
    if !ledger.apply(&mut state.tree, zxid, &transaction, &mut effects) {
        state.history = state.history.empty_after(zxid);
        return Ok(false);
    }
    state.history.record(&state.tree, &effects);
    front.told = zxid;
    if !state.watches.get_mut().is_empty() {
        notify(state, front, zxid, &effects, sink);
    }
    if let Some(client) = author.and_then(|id| front.clients.get_mut(&id))
        && let Some(pending) = client.dequeue_if(|_| true)
    {
        if let Waits::Write(chunk) = pending.waits {
            front.outbox.release(chunk);
        }
        let result = reply(&state.tree, &transaction.body, &effects);
        sink.reply(client.id, pending.tag, zxid, result.as_ref().map_err(|&code| code));
        client.answer_reads(state, sink, |probe| front.probes.is_done(probe));
    }
    match transaction.body {
        Body::OpenSession { attachment, .. } => {
            front.on_attached(SessionId::NONE, SessionId(zxid.0), attachment, state, sink);
        }
        Body::Attach { session, attachment, .. } => {
            front.on_attached(session, session, attachment, state, sink)
        }
        Body::Members { ref members, requested: true } => {
            tracing::info!("the members are now {:?}", members.config_text(zxid));
        }
        Body::Digests(settings) => tracing::info!("the ensemble now has {settings}"),
        Body::EndSession(session) => {
            let why =
                if transaction.author == session { Departure::Closed } else { Departure::Expired };
            front.on_ended(session, why, state, sink);
        }
        _ => {}
    }
    Ok(true)
}

#[inline]
fn reply<'a>(
    tree: &'a Tree,
    body: &Body<'_>,
    effects: &'a [Effect<'_>],
) -> Result<Reply<'a>, ErrorCode> {
    let mut effects = effects.iter();
    let mut step = |write: &Write<'_>| {
        if let Write::Check { .. } = write {
            return Ok(Reply::Checked);
        }
        // A step that did not fit the tree has no effect; only a leader with a wrong tree makes one.
        let effect = effects.next().filter(|effect| effect.path == write.path());
        let effect = effect.ok_or(ErrorCode::DataInconsistency)?;
        Ok(match effect.kind {
            EffectKind::Created => Reply::Created(&effect.path, effect.stat),
            EffectKind::Deleted => Reply::Deleted,
            EffectKind::DataChanged => Reply::Stat(effect.stat),
            EffectKind::AclChanged => {
                Reply::Stat(tree.get(&effect.path).map_or(effect.stat, |znode| znode.stat()))
            }
        })
    };
    match *body {
        Body::Write(ref write) => step(write),
        Body::Multi(ref writes) => {
            writes.iter().map(step).collect::<Result<_, _>>().map(Reply::Multi)
        }
        Body::Failed(code) => Err(code),
        Body::MultiFailed { parts, failed, code } => Ok(Reply::MultiFailed { parts, failed, code }),
        Body::Members { .. } => tree
            .get(CONFIG_PATH)
            .map(|config| Reply::Data(config.data(), config.stat()))
            .ok_or(ErrorCode::NoNode),
        _ => Ok(Reply::Done),
    }
}

fn notify<T>(
    state: &mut State,
    front: &Front<T>,
    zxid: Zxid,
    effects: &[Effect<'_>],
    sink: &mut impl Sink<T>,
) {
    let watches = state.watches.get_mut();
    let (mut told, mut owed) = (Vec::new(), Vec::new());
    for (at, effect) in effects.iter().enumerate() {
        let kind = match effect.kind {
            EffectKind::Created => Some(EventKind::Created),
            EffectKind::Deleted => Some(EventKind::Deleted),
            EffectKind::DataChanged => Some(EventKind::DataChanged),
            // Only feeds hear of it.
            EffectKind::AclChanged => None,
        };
        let mut tell = |kind: Option<EventKind>, path: &str, acl: &AccessList| {
            told.clear();
            match kind {
                Some(kind) => watches.trigger(kind, path, &mut told),
                None => watches.add_lasting(path, true, &mut told),
            }
            let may_read =
                |client: &Client<T>| acl.check(Perms::READ, client.credentials.view()).is_ok();
            for &watcher in &told {
                match (watcher.feed, kind) {
                    _ if !front.clients.get(&watcher.client).is_some_and(may_read) => {}
                    (None, Some(kind)) => sink.event(watcher.client, Some(zxid), kind, path),
                    (None, None) | (Some(_), Some(EventKind::ChildrenChanged)) => {}
                    (Some(_), _) => owed.push((watcher, at)),
                }
            }
        };
        tell(kind, &effect.path, effect.acl());
        if let Some((parent, acl)) = path::parent(&effect.path).zip(effect.parent_acl()) {
            tell(Some(EventKind::ChildrenChanged), parent, acl);
        }
    }
    feed::push(state, effects, &mut owed, sink);
}
