//! Turns a server's frames into lines in which its own zxids, times and session ids do not show.
//!
//! A zxid becomes the number of the write that it belongs to. A time must be the one that its zxid
//! has had all along, and be near the present. Lists whose order is not promised are sorted.

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::jute::{Reader, op};

pub const EVENT_XID: i32 = -1;

#[derive(Default)]
pub struct Names {
    /// Of the writes that succeeded, in order.
    writes: Vec<i64>,
    times: HashMap<i64, i64>,
    pub sessions: Vec<i64>,
}

impl Names {
    /// Must see each reply before it, or an event that came with it, is described.
    pub fn learn(&mut self, opcode: i32, frame: &[u8]) -> Option<()> {
        let mut reader = Reader(frame);
        let (_xid, zxid, error) = (reader.int()?, reader.long()?, reader.int()?);
        let is_write = match opcode {
            op::CREATE | op::CREATE2 | op::CREATE_CONTAINER | op::CREATE_TTL => true,
            op::DELETE | op::SET_DATA | op::SET_ACL | op::CLOSE => true,
            op::MULTI => reader.int()? != op::ERROR,
            _ => false,
        };
        self.writes.extend((is_write && error == 0).then_some(zxid));
        Some(())
    }

    /// The zxid of the write that was `back` before the latest.
    pub fn recent_zxid(&self, back: usize) -> i64 {
        self.writes.iter().rev().nth(back).copied().unwrap_or(0)
    }

    /// Failed writes and handshakes lie between those that are numbered.
    fn moment(&self, zxid: i64) -> String {
        match zxid {
            ..=0 => zxid.to_string(),
            _ => format!("#{}", self.writes.partition_point(|&write| write <= zxid)),
        }
    }

    fn write(&self, zxid: i64) -> String {
        match self.writes.binary_search(&zxid) {
            Err(1..) => format!("{zxid:#x}, which is no write's"),
            _ => self.moment(zxid),
        }
    }

    fn time(&mut self, zxid: i64, time: i64) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
        let is_recent = now.abs_diff(time) < 86_400_000;
        match *self.times.entry(zxid).or_insert(time) == time && is_recent {
            true => "ok".into(),
            false => time.to_string(),
        }
    }

    fn stat(&mut self, r: &mut Reader<'_>) -> Option<String> {
        let (czxid, mzxid, ctime, mtime) = (r.long()?, r.long()?, r.long()?, r.long()?);
        let (versions, owner) = ([r.int()?, r.int()?, r.int()?], r.long()?);
        let (length, children, pzxid) = (r.int()?, r.int()?, r.long()?);
        let zxids = [czxid, mzxid, pzxid].map(|zxid| self.write(zxid)).join(" ");
        let times = [self.time(czxid, ctime), self.time(mzxid, mtime)].join(" ");
        let known = self.sessions.iter().position(|&session| session == owner);
        let owner = known.map_or(owner.to_string(), |number| format!("session {number}"));
        Some(format!(
            "{{zxids {zxids}, times {times}, versions {versions:?}, owner {owner}, \
             {length} bytes, {children} children}}"
        ))
    }

    /// `opcode` is that of the request that the next reply answers.
    pub fn describe(&mut self, opcode: i32, frame: &[u8]) -> String {
        let mut reader = Reader(frame);
        match self.frame(opcode, &mut reader) {
            Some(line) if reader.0.is_empty() => line,
            _ => format!("malformed: {}", frame.escape_ascii()),
        }
    }

    fn frame(&mut self, opcode: i32, r: &mut Reader<'_>) -> Option<String> {
        let (xid, zxid, error) = (r.int()?, r.long()?, r.int()?);
        if xid == EVENT_XID {
            let (zxid, kind, state, path) = (self.write(zxid), r.int()?, r.int()?, r.text()?);
            return Some(format!("event at {zxid}: {kind} {path}, state {state}, error {error}"));
        }
        if opcode == op::MULTI_READ && error != 0 {
            // ZooKeeper adds the results that it had gathered, which no client reads.
            r.0 = &[];
        }
        let outcome = if error == 0 { self.result(opcode, r)? } else { format!("error {error}") };
        Some(format!("reply {xid} at {}: {outcome}", self.moment(zxid)))
    }

    fn result(&mut self, opcode: i32, r: &mut Reader<'_>) -> Option<String> {
        let sorted = |mut items: Vec<String>| {
            items.sort();
            format!("[{}]", items.join(", "))
        };
        let pair = |r: &mut Reader<'_>| Some(format!("{}:{}", r.text()?, r.text()?));
        Some(match opcode {
            op::CREATE | op::SYNC => r.text()?,
            op::CREATE2 | op::CREATE_CONTAINER | op::CREATE_TTL | op::GET_DATA | op::RECONFIG => {
                r.text()? + &self.stat(r)?
            }
            op::EXISTS | op::SET_DATA | op::SET_ACL => self.stat(r)?,
            op::GET_ACL => {
                let mut entries = r.list(|r| Some((r.int()?, pair(r)?)))?;
                // `auth` stands for a client's identities, in no promised order.
                let is_digest = |id: &str| id.starts_with("\"digest");
                let runs =
                    entries.chunk_by_mut(|a, b| a.0 == b.0 && is_digest(&a.1) && is_digest(&b.1));
                runs.for_each(<[_]>::sort);
                let shown = entries.iter().map(|(perms, id)| format!("{perms}={id} "));
                shown.collect::<String>() + &self.stat(r)?
            }
            op::CHILDREN | op::EPHEMERALS => sorted(r.list(Reader::text)?),
            op::CHILDREN2 => sorted(r.list(Reader::text)?) + &self.stat(r)?,
            op::WHO_AM_I => sorted(r.list(pair)?),
            op::DESCENDANTS | op::ADD_WATCH | op::ERROR => r.int()?.to_string(),
            op::MULTI | op::MULTI_READ => {
                let mut parts = Vec::new();
                loop {
                    let (kind, is_end, error) = (r.int()?, r.flag()?, r.int()?);
                    let result = if is_end { "end".into() } else { self.result(kind, r)? };
                    parts.push(format!("({kind} {error} {result})"));
                    if is_end {
                        break parts.concat();
                    }
                }
            }
            _ => "done".into(),
        })
    }
}
