//! Writes what Java's `Reply` reads. Objects that live on are given a handle here.

use std::net::SocketAddr;
use std::sync::Arc;

use zoolet::recipes::{Election, Group, Held, Participant};
use zoolet::{
    Acl, Address, Dispatcher, Error, Event, Listener, LogRecord, Logger, Member, OpResult,
    ReadResult, Result, Server, ServerEvent, ServerId, Session, SessionState, Stat, Status,
    Subscription, Value, Watch, Zxid,
};

use crate::handles;
use crate::server::Cluster;

/// One of the bytes below, and then what that announces.
pub type Reply = Vec<u8>;

const DONE: u8 = 0;
const FAILED: u8 = 1;
const PENDING: u8 = 2;

pub const STAT_BYTES: usize = 88;

pub fn reply<T: Answer>(result: Result<T>) -> Reply {
    let mut out = Vec::with_capacity(256);
    result.write(&mut out);
    out
}

pub fn answer(value: impl Answer) -> Result<Reply> {
    Ok(reply(Ok(value)))
}

pub fn pending(handle: i64) -> Reply {
    [&[PENDING][..], &handle.to_le_bytes()].concat()
}

pub trait Answer: Send + Sized + 'static {
    fn write(self, out: &mut Vec<u8>);
}

#[inline]
pub fn stat_bytes(stat: &Stat) -> [[u8; 8]; STAT_BYTES / 8] {
    [
        stat.czxid.0 as i64,
        stat.mzxid.0 as i64,
        stat.pzxid.0 as i64,
        stat.ctime,
        stat.mtime,
        stat.version.into(),
        stat.cversion.into(),
        stat.aversion.into(),
        stat.ephemeral_owner.0 as i64,
        stat.data_length.into(),
        stat.num_children.into(),
    ]
    .map(i64::to_le_bytes)
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.reserve(4 + bytes.len() + STAT_BYTES + 2);
    (bytes.len() as i32).write(out);
    out.extend_from_slice(bytes);
}

/// Each is written by the expression that follows it.
macro_rules! written_by {
    ($($kind:ty: |$value:pat_param, $out:ident| $body:expr;)*) => {$(
        impl Answer for $kind {
            fn write(self, $out: &mut Vec<u8>) {
                let $value = self;
                $body
            }
        }
    )*};
}

/// Each is written as the value that follows it.
macro_rules! written_as {
    ($($kind:ty: |$value:ident| $parts:expr;)*) => {
        written_by! { $($kind: |$value, out| $parts.write(out);)* }
    };
}

written_by! {
    (): |(), _out| ();
    bool: |flag, out| out.push(flag.into());
    i32: |number, out| out.extend(number.to_le_bytes());
    i64: |number, out| out.extend(number.to_le_bytes());
    u64: |number, out| out.extend(number.to_le_bytes());
    Vec<u8>: |bytes, out| write_bytes(&bytes, out);
    Value: |bytes, out| write_bytes(&bytes, out);
    String: |text, out| write_bytes(text.as_bytes(), out);
    &'static str: |text, out| write_bytes(text.as_bytes(), out);
    Stat: |stat, out| out.extend_from_slice(stat_bytes(&stat).as_flattened());
    OpResult: |result, out| match result {
        OpResult::Created { path, stat } => (0, path, stat).write(out),
        OpResult::Set(stat) => (1, stat).write(out),
        OpResult::Deleted => 2.write(out),
        OpResult::Checked => 3.write(out),
    };
    ReadResult: |result, out| match result {
        ReadResult::Data(data, stat) => (false, data, stat).write(out),
        ReadResult::Children(names) => (true, names).write(out),
    };
    ServerEvent: |event, out| match event {
        ServerEvent::RoleChanged { role, leader } => ("RoleChanged", role.name(), leader).write(out),
        ServerEvent::Diverged { zxid, description } => ("Diverged", zxid, description).write(out),
        ServerEvent::Repaired { zxid } => ("Repaired", zxid).write(out),
        ServerEvent::Failed(error) => ("Failed", error).write(out),
        ServerEvent::GaveUp(error) => ("GaveUp", error).write(out),
        other => format!("{other:?}").write(out),
    };
}

written_as! {
    usize: |count| count as u64;
    Zxid: |zxid| zxid.0;
    ServerId: |id| id.0;
    SessionState: |state| state as i32;
    Acl: |acl| (acl.perms().0, acl.scheme().to_owned(), acl.id().to_owned());
    Address: |address| (address.host, i32::from(address.port));
    SocketAddr: |address| (address.ip().to_string(), i32::from(address.port()));
    LogRecord: |record| (record.level as i32, record.message);
    Participant: |one| (one.name, one.data, one.token);
    Error: |error| (
        error.code().number(),
        error.to_string(),
        error.failed_part(),
        error.is_outcome_unknown(),
    );
    Event: |event| (
        (event.kind as i32, event.path, event.zxid),
        (event.data, event.stat, event.is_checkpoint),
    );
    Member: |member| (
        (member.id, member.peer, member.election_port.map(i32::from)),
        (member.client, member.observer),
    );
    Status: |status| (
        (status.id, status.role.name(), status.role.is_serving(), status.leader),
        (status.votes, status.members.members().to_vec(), status.zxid, status.digest),
        (status.digest_settings.mode.name(), status.digest_settings.hash.name()),
        (status.divergences, status.repairs, status.failure),
    );
    Session: |zk| (zk.id().0, handles::insert(zk));
    Held: |held| (held.path().to_owned(), held.token(), handles::insert(held));
    Watch: |watch| handles::insert(watch);
    Subscription: |subscription| handles::insert(subscription);
    Listener: |listener| handles::insert(listener);
    Arc<Server>: |server| handles::insert(server);
    Cluster: |cluster| handles::insert(cluster);
    Dispatcher: |dispatcher| handles::insert(dispatcher);
    Logger: |logger| handles::insert(logger);
    Election: |election| handles::insert(election);
    Group: |group| handles::insert(group);
}

impl<T: Answer> Answer for Result<T> {
    fn write(self, out: &mut Vec<u8>) {
        out.push(if self.is_ok() { DONE } else { FAILED });
        match self {
            Ok(value) => value.write(out),
            Err(error) => error.write(out),
        }
    }
}

impl<T: Answer> Answer for Option<T> {
    fn write(self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.into_iter().for_each(|value| value.write(out));
    }
}

impl<T: Answer> Answer for Vec<T> {
    fn write(self, out: &mut Vec<u8>) {
        (self.len() as i32).write(out);
        self.into_iter().for_each(|value| value.write(out));
    }
}

macro_rules! written_in_turn {
    ($(($($part:ident $place:tt),*))*) => {$(
        impl<$($part: Answer),*> Answer for ($($part),*) {
            fn write(self, out: &mut Vec<u8>) {
                $(self.$place.write(out);)*
            }
        }
    )*};
}

written_in_turn!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
