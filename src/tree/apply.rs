//! How a transaction changes the state. The leader runs this on its overlay to predict the digest,
//! and every replica runs it on its tree. It is total: what does not fit changes nothing.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::access::{AccessList, SharedAcl};
use super::meta::{Lifetime, Members, Meta, SessionRecord};
use super::{BUILT_IN, CONFIG_PATH, Tree};
use crate::digest::{Digest, Hasher};
use crate::model::{Acl, Body, Change, ChangeKind, SessionId, Stat, Write, Zxid, path};
use crate::zab::Configuration;

/// When a transaction happens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub zxid: Zxid,
    pub time: i64,
}

/// A place for the state. It only stores: the rules and the digest are this module's.
pub(super) trait Store {
    type Key: Copy;

    fn find(&mut self, path: &str) -> Option<Self::Key>;
    fn meta(&self, key: Self::Key) -> Meta;
    fn acl(&self, key: Self::Key) -> &SharedAcl;
    fn set_meta(&mut self, key: Self::Key, old: &Meta, new: &Meta);
    fn set_data(&mut self, key: Self::Key, data: Option<&[u8]>);
    fn set_acl(&mut self, key: Self::Key, acl: SharedAcl);
    fn insert(
        &mut self,
        parent: Self::Key,
        path: &str,
        data: Option<&[u8]>,
        acl: SharedAcl,
        meta: &Meta,
    );
    fn remove(&mut self, parent: Self::Key, key: Self::Key, meta: &Meta);
    fn intern(&mut self, entries: &[Acl]) -> SharedAcl;
    fn session_mut(&mut self, id: SessionId) -> Option<&mut SessionRecord>;
    fn insert_session(&mut self, id: SessionId, record: SessionRecord);
    /// Also gives the paths of its ephemerals, in any order.
    fn remove_session(&mut self, id: SessionId) -> Option<(SessionRecord, Vec<String>)>;
    fn members_mut(&mut self) -> &mut Members;
    fn hasher(&self) -> Hasher;
    fn digest_mut(&mut self) -> &mut Digest;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Created,
    Deleted,
    DataChanged,
    AclChanged,
}

/// What one step of a transaction did to one znode.
#[derive(Debug)]
pub struct Effect<'a> {
    pub kind: EffectKind,
    pub path: Cow<'a, str>,
    /// The new data, if the step set any.
    pub data: Option<Cow<'a, [u8]>>,
    /// After the step; for a deletion, before it. `data_length` is that of `data`.
    pub stat: Stat,
    acl: SharedAcl,
    parent_acl: Option<SharedAcl>,
}

impl Effect<'_> {
    #[inline]
    pub fn acl(&self) -> &SharedAcl {
        &self.acl
    }

    /// As a feed tells it. `tree` has this step's transaction, and none later.
    #[inline]
    pub fn as_change<'a>(&'a self, tree: &'a Tree) -> Change<'a> {
        let (kind, data) = match self.kind {
            EffectKind::Created => (ChangeKind::Created, self.data.as_deref()),
            EffectKind::Deleted => (ChangeKind::Deleted, None),
            EffectKind::DataChanged => (ChangeKind::DataChanged, self.data.as_deref()),
            // Never part of a multi, so the tree has the data as it was at this step.
            EffectKind::AclChanged => {
                (ChangeKind::AclChanged, tree.get(&self.path).and_then(|znode| znode.data()))
            }
        };
        let (path, data) = (self.path.as_bytes(), data.unwrap_or_default());
        Change { kind, zxid: tree.zxid(), path, data, stat: self.stat }
    }

    /// If the step added or removed a child.
    pub fn parent_acl(&self) -> Option<&AccessList> {
        self.parent_acl.as_deref()
    }
}

pub type Effects<'a> = SmallVec<[Effect<'a>; 1]>;

/// Takes note of effects. The leader's prediction has no use for them, and builds none.
pub(super) trait Observer<'a> {
    fn note(&mut self, effect: impl FnOnce() -> Effect<'a>);
}

impl<'a> Observer<'a> for Effects<'a> {
    #[inline]
    fn note(&mut self, effect: impl FnOnce() -> Effect<'a>) {
        self.push(effect());
    }
}

impl<'a> Observer<'a> for () {
    fn note(&mut self, _: impl FnOnce() -> Effect<'a>) {}
}

#[inline]
pub(super) fn body<'a>(
    store: &mut impl Store,
    stamp: Stamp,
    author: SessionId,
    body: &'a Body<'_>,
    observer: &mut impl Observer<'a>,
) {
    let hasher = store.hasher();
    match *body {
        Body::Write(ref step) => {
            write(store, stamp, author, step, observer);
        }
        Body::Multi(ref steps) => {
            for step in steps {
                write(store, stamp, author, step, observer);
            }
        }
        Body::OpenSession { attachment, timeout, password } => {
            let (id, record) = (
                SessionId(stamp.zxid.0),
                SessionRecord { timeout, password, attachment, writes: 0 },
            );
            store.digest_mut().add(record.hash(hasher, id));
            store.insert_session(id, record);
        }
        Body::Attach { session, attachment, timeout } => {
            if let Some(record) = store.session_mut(session) {
                let new = SessionRecord { timeout, attachment, writes: 0, ..*record };
                let old = std::mem::replace(record, new);
                store.digest_mut().replace(old.hash(hasher, session), new.hash(hasher, session));
            }
        }
        Body::EndSession(session) => end_session(store, stamp, session, observer),
        Body::Members { ref members, requested } => {
            let configuration = Configuration { version: stamp.zxid, members: members.clone() };
            set_members(store, stamp, Members { configuration, requested }, observer);
        }
        // Only the tree takes on new digest settings; the leader then starts a new overlay.
        Body::Digests(_) => {}
        Body::Failed(_)
        | Body::MultiFailed { .. }
        | Body::Challenge { .. }
        | Body::Verdict { .. }
        | Body::Nothing => {}
    }
}

/// Every transaction uses up its author's next number, whether it succeeded or not.
#[inline]
pub(super) fn count_write(store: &mut impl Store, author: SessionId) {
    if let Some(record) = store.session_mut(author) {
        record.writes = record.writes.wrapping_add(1);
        let added = SessionRecord::hash_per_write(store.hasher());
        store.digest_mut().add(added);
    }
}

#[inline]
pub(super) fn write<'a>(
    store: &mut impl Store,
    stamp: Stamp,
    author: SessionId,
    write: &'a Write<'_>,
    observer: &mut impl Observer<'a>,
) -> Option<()> {
    let path = write.path();
    let (kind, data, meta, key) = match write {
        Write::Create { data, acl, mode, .. } => {
            let data = data.as_deref();
            let parent = store.find(path::parent(path)?)?;
            if store.find(path).is_some() {
                return None;
            }
            let acl = store.intern(acl);
            let meta =
                Meta::created(store.hasher(), stamp, Lifetime::of(*mode, author), path, data, &acl);
            observer.note(|| Effect {
                kind: EffectKind::Created,
                path: path.into(),
                data: data.map(Cow::Borrowed),
                stat: meta.stat(data),
                acl: acl.clone(),
                parent_acl: Some(store.acl(parent).clone()),
            });
            store.insert(parent, path, data, acl, &meta);
            store.digest_mut().add(meta.hash());
            update(store, parent, |parent| parent.with_child_added(stamp.zxid));
            return Some(());
        }
        Write::Delete { .. } => return delete(store, stamp, path.into(), observer),
        Write::SetData { data, .. } => {
            let (key, data) = (store.find(path)?, data.as_deref());
            let meta = update(store, key, |meta| meta.with_data(stamp, path, data));
            store.set_data(key, data);
            (EffectKind::DataChanged, data, meta, key)
        }
        Write::SetAcl { acl, .. } => {
            let (key, acl) = (store.find(path)?, store.intern(acl));
            let meta = update(store, key, |meta| meta.with_acl(&acl));
            store.set_acl(key, acl);
            (EffectKind::AclChanged, None, meta, key)
        }
        Write::Check { .. } => return Some(()),
    };
    observer.note(|| changed(kind, path, data.map(Cow::Borrowed), &meta, store.acl(key)));
    Some(())
}

#[inline]
fn changed<'a>(
    kind: EffectKind,
    path: &'a str,
    data: Option<Cow<'a, [u8]>>,
    meta: &Meta,
    acl: &SharedAcl,
) -> Effect<'a> {
    Effect {
        kind,
        path: path.into(),
        stat: meta.stat(data.as_deref()),
        data,
        acl: acl.clone(),
        parent_acl: None,
    }
}

/// The one place where a znode's old hash gives way to its new.
#[inline]
fn update<S: Store>(store: &mut S, key: S::Key, change: impl FnOnce(&Meta) -> Meta) -> Meta {
    let old = store.meta(key);
    let new = change(&old);
    store.digest_mut().replace(old.hash(), new.hash());
    store.set_meta(key, &old, &new);
    new
}

fn delete<'a>(
    store: &mut impl Store,
    stamp: Stamp,
    path: Cow<'a, str>,
    observer: &mut impl Observer<'a>,
) -> Option<()> {
    let (parent, key) = (store.find(path::parent(&path)?)?, store.find(&path)?);
    let meta = store.meta(key);
    if meta.num_children != 0 || BUILT_IN.contains(&&*path) {
        return None;
    }
    observer.note(|| Effect {
        kind: EffectKind::Deleted,
        path,
        data: None,
        stat: meta.stat(None),
        acl: store.acl(key).clone(),
        parent_acl: Some(store.acl(parent).clone()),
    });
    store.remove(parent, key, &meta);
    store.digest_mut().remove(meta.hash());
    update(store, parent, |parent| parent.with_child_removed(stamp.zxid));
    Some(())
}

fn end_session<'a>(
    store: &mut impl Store,
    stamp: Stamp,
    id: SessionId,
    observer: &mut impl Observer<'a>,
) {
    let Some((record, mut ephemerals)) = store.remove_session(id) else { return };
    let hash = record.hash(store.hasher(), id);
    store.digest_mut().remove(hash);
    // Every replica reports the deletions in the same order.
    ephemerals.sort_unstable();
    for path in ephemerals {
        delete(store, stamp, path.into(), observer);
    }
}

fn set_members<'a>(
    store: &mut impl Store,
    stamp: Stamp,
    new: Members,
    observer: &mut impl Observer<'a>,
) {
    let text = new.configuration.members.config_text(stamp.zxid).into_bytes();
    let hasher = store.hasher();
    let new_hash = new.hash(hasher);
    let old = std::mem::replace(store.members_mut(), new);
    store.digest_mut().replace(old.hash(hasher), new_hash);
    // A lone server leaves the znode as ZooKeeper's does: untouched.
    if let Some(key) = store.find(CONFIG_PATH).filter(|_| !text.is_empty()) {
        let set =
            |meta: &Meta| Meta { version: -1, ..meta.with_data(stamp, CONFIG_PATH, Some(&text)) };
        let meta = update(store, key, set);
        store.set_data(key, Some(&text));
        observer.note(|| {
            changed(EffectKind::DataChanged, CONFIG_PATH, Some(text.into()), &meta, store.acl(key))
        });
    }
}
