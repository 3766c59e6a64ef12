//! What each connection sends. It is all encoded before the clock starts.

use std::error::Error;
use std::rc::Rc;

use zoolet::model::{ANY_VERSION, Query, Read, Reply, Request, Write};
use zoolet::wire::{self, Tag};
use zoolet::{CreateMode, Stat, Zxid};

use super::MAX_REPLY;
use super::client::out_of_order;
use super::options::{Options, Workload};
use super::scratch::{Scratch, create, delete, random_value};
use crate::Outcome;

/// The mixed workload's pattern repeats after no fewer requests than this.
const MIXED_PERIOD: usize = 1000;

/// One request, and what its reply must look like.
pub struct Step {
    name: &'static str,
    frame: Vec<u8>,
    tag: Tag,
    /// This covers the size of a value, the names of children and the success of each part of a
    /// multi, at no cost for each of them.
    reply_length: usize,
}

impl Step {
    /// `reply` need only be of the right size.
    pub fn new(name: &'static str, request: &Request<'_>, reply: &Reply<'_>) -> Outcome<Rc<Self>> {
        let (mut frame, mut answer) = (Vec::new(), Vec::new());
        let tag = wire::encode_request(&mut frame, 0, request).map_err(zoolet::Error::from)?;
        wire::encode_reply(&mut answer, &tag, Zxid::ZERO, Ok(reply));
        let reply_length = wire::split_frame(&answer, MAX_REPLY)?.map_or(0, |(body, _)| body.len());
        Ok(Rc::new(Self { name, frame, tag, reply_length }))
    }

    #[cold]
    fn wrong_length(&self, frame: &[u8], body: &[u8]) -> Box<dyn Error> {
        let (name, length, due) = (self.name, frame.len(), self.reply_length);
        match wire::decode_reply(&self.tag, body) {
            Ok(Reply::MultiFailed { failed, code, .. }) => {
                format!("part {failed} of a {name} failed: {code}")
            }
            _ => format!("the reply to a {name} has {length} bytes where {due} were due"),
        }
        .into()
    }
}

/// A place in a cycle of steps, with the xid that belongs there.
#[derive(Clone, Copy)]
struct Cursor {
    step: usize,
    xid: i32,
}

impl Cursor {
    #[inline]
    fn advance(&mut self, steps: usize) {
        self.step = if self.step + 1 == steps { 0 } else { self.step + 1 };
        // Negative xids have meanings of their own.
        self.xid = self.xid.checked_add(1).unwrap_or(1);
    }
}

/// One connection's way round a cycle of steps, which it may share with others.
#[derive(Clone)]
pub struct Script {
    steps: Rc<[Rc<Step>]>,
    sending: Cursor,
    receiving: Cursor,
}

impl Script {
    pub fn new(steps: Rc<[Rc<Step>]>, first: usize) -> Self {
        let cursor = Cursor { step: first, xid: 1 };
        Self { steps, sending: cursor, receiving: cursor }
    }

    /// Appends the next request.
    #[inline]
    pub fn send(&mut self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.steps[self.sending.step].frame);
        wire::set_xid(&mut out[start..], self.sending.xid);
        self.sending.advance(self.steps.len());
    }

    /// Checks that `frame` is the right reply to the oldest request.
    #[inline]
    pub fn receive(&mut self, frame: &[u8]) -> Outcome {
        let step = &self.steps[self.receiving.step];
        let (header, body) = wire::decode_reply_header(frame)?;
        if self.receiving.xid == self.sending.xid {
            return Err(format!("a reply with xid {} answers no request", header.xid).into());
        }
        if header.xid != self.receiving.xid {
            return Err(out_of_order(header.xid, self.receiving.xid));
        }
        if let Err(code) = header.result() {
            return Err(format!("a {} failed: {code} ({})", step.name, header.error).into());
        }
        if frame.len() != step.reply_length {
            return Err(step.wrong_length(frame, body));
        }
        self.receiving.advance(self.steps.len());
        Ok(())
    }
}

/// A script for each connection. The watch workload has one more, the last, for its writer.
pub fn for_connections(options: &Options, scratch: &Scratch) -> Outcome<Vec<Script>> {
    let maker = Maker { options, scratch };
    let (connections, keys) = (options.connections, 0..options.keys);
    let steps: Rc<[_]> = match options.workload {
        Workload::Set => keys.map(|key| maker.set(key)).collect::<Outcome<_>>()?,
        Workload::Get => keys.map(|key| maker.get(key, false)).collect::<Outcome<_>>()?,
        Workload::Multi => keys.map(|index| maker.multi(index)).collect::<Outcome<_>>()?,
        Workload::Mixed => maker.mixed()?.into(),
        Workload::Fill => return Ok(Vec::new()),
        Workload::Children => [maker.children()?].into(),
        Workload::Ephemeral => return (0..connections).map(|key| maker.ephemeral(key)).collect(),
        Workload::Watch => {
            let mut scripts = vec![Script::new([maker.get(0, true)?].into(), 0); connections];
            scripts.push(Script::new([maker.set(0)?].into(), 0));
            return Ok(scripts);
        }
    };
    let spread = |index| Script::new(steps.clone(), index * steps.len() / connections);
    Ok((0..connections).map(spread).collect())
}

struct Maker<'a> {
    options: &'a Options,
    scratch: &'a Scratch,
}

impl Maker<'_> {
    fn write(&self, key: usize) -> Write<'static> {
        let data = Some(random_value(self.options.size).into());
        Write::SetData { path: self.scratch.key(key).into(), data, version: ANY_VERSION }
    }

    fn set(&self, key: usize) -> Outcome<Rc<Step>> {
        Step::new("setData", &Request::Write(self.write(key)), &Reply::Stat(Stat::default()))
    }

    fn get(&self, key: usize, watch: bool) -> Outcome<Rc<Step>> {
        let read = Read { path: self.scratch.key(key).into(), query: Query::Data { watch } };
        let value = vec![0; self.options.size];
        Step::new("getData", &Request::Read(read), &Reply::Data(Some(&value), Stat::default()))
    }

    fn multi(&self, index: usize) -> Outcome<Rc<Step>> {
        let Options { parts, keys, .. } = *self.options;
        let writes = (0..parts).map(|part| self.write((index * parts + part) % keys)).collect();
        let reply = Reply::Multi(vec![Reply::Stat(Stat::default()); parts]);
        Step::new("multi", &Request::Multi(writes), &reply)
    }

    /// Exactly the share of writes asked for, in an order that is random but the same in each run.
    fn mixed(&self) -> Outcome<Vec<Rc<Step>>> {
        let Options { keys, writes, .. } = *self.options;
        let pair = |key| Ok([self.get(key, false)?, self.set(key)?]);
        let pairs = (0..keys).map(pair).collect::<Outcome<Vec<_>>>()?;
        let period = keys.max(MIXED_PERIOD).next_multiple_of(100);
        let mut is_write: Vec<bool> = (0..period).map(|index| index % 100 < writes).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut is_write);
        let steps = pairs.iter().cycle().zip(is_write);
        Ok(steps.map(|(pair, is_write)| pair[usize::from(is_write)].clone()).collect())
    }

    fn children(&self) -> Outcome<Rc<Step>> {
        let query = Query::Children { watch: false };
        let request = Request::Read(Read { path: self.scratch.path().into(), query });
        let names: Vec<_> = (0..self.options.keys).map(Scratch::name).collect();
        let reply = Reply::Children(names.iter().map(String::as_bytes).collect(), Stat::default());
        Step::new("getChildren", &request, &reply)
    }

    fn ephemeral(&self, key: usize) -> Outcome<Script> {
        let path = self.scratch.key(key);
        let request = create(path.clone(), random_value(self.options.size), CreateMode::Ephemeral);
        let created = Step::new("create", &request, &Reply::Created(&path, Stat::default()))?;
        let deleted = Step::new("delete", &delete(path), &Reply::Deleted)?;
        Ok(Script::new([created, deleted].into(), 0))
    }
}

#[cfg(test)]
mod tests {
    use zoolet::ErrorCode;

    use super::*;

    /// What a script that has sent one `request` makes of each of `answers`, in turn.
    fn verdict(
        request: &Request,
        due: &Reply,
        answers: &[(i32, Result<&Reply, ErrorCode>)],
    ) -> String {
        let step = Step::new("request", request, due).unwrap();
        let mut tag = step.tag.clone();
        let mut script = Script::new([step].into(), 0);
        script.send(&mut Vec::new());
        let outcome = answers.iter().try_for_each(|&(xid, result)| {
            let mut frame = Vec::new();
            tag.xid = xid;
            wire::encode_reply(&mut frame, &tag, Zxid(1), result);
            script.receive(&frame[4..])
        });
        outcome.map_or_else(|error| error.to_string(), |()| "right".into())
    }

    #[test]
    fn only_the_reply_that_is_due_passes() {
        let get = Request::Read(Read { path: "/a".into(), query: Query::Data { watch: false } });
        let [due, short] = [&b"ab"[..], b"a"].map(|data| Reply::Data(Some(data), Stat::default()));
        let verdict = |answers| verdict(&get, &due, answers);
        let (right, early, cut) = ((1, Ok(&due)), (2, Ok(&due)), (1, Ok(&short)));
        let cases: [(&[_], _); 5] = [
            (&[right], "right"),
            (&[early], "a reply has xid 2 where 1 was due"),
            (&[right, early], "a reply with xid 2 answers no request"),
            (&[(1, Err(ErrorCode::NoNode))], "a request failed: no such znode (-101)"),
            (&[cut], "the reply to a request has 89 bytes where 90 were due"),
        ];
        for (answers, expected) in cases {
            assert_eq!(verdict(answers), expected);
        }
    }

    #[test]
    fn a_failed_multi_is_noticed_though_its_header_has_no_error() {
        let multi =
            Request::Multi(vec![Write::SetData { path: "/a".into(), data: None, version: 0 }]);
        let due = Reply::Multi(vec![Reply::Stat(Stat::default())]);
        let failed = Reply::MultiFailed { parts: 1, failed: 0, code: ErrorCode::NoNode };
        let verdict = verdict(&multi, &due, &[(1, Ok(&failed))]);
        assert_eq!(verdict, "part 0 of a request failed: no such znode");
    }
}
