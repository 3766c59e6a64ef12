//! The load that times one change until the last of many watchers has heard of it.

use zoolet::model::EventKind;
use zoolet::wire;

use super::meter::Meter;
use super::pool::Pool;
use super::script::Script;
use crate::Outcome;

/// The last script changes `path`; each of the others sets a watch on it.
pub fn run(pool: &mut Pool, scripts: &[Script], path: &str, meter: &mut Meter) -> Outcome {
    let mut rounds = Rounds { pool, scripts: scripts.to_vec(), ready: vec![], out: vec![] };
    while meter.is_running() {
        rounds.arm()?;
        rounds.fire(path, meter)?;
    }
    Ok(())
}

struct Rounds<'a> {
    pool: &'a mut Pool,
    scripts: Vec<Script>,
    ready: Vec<usize>,
    out: Vec<u8>,
}

impl Rounds<'_> {
    fn watchers(&self) -> usize {
        self.scripts.len() - 1
    }

    fn send(&mut self, link: usize) -> Outcome {
        self.out.clear();
        self.scripts[link].send(&mut self.out);
        self.pool.send(link, &self.out)
    }

    fn arm(&mut self) -> Outcome {
        let mut unarmed = self.watchers();
        (0..unarmed).try_for_each(|link| self.send(link))?;
        while unarmed > 0 {
            self.pool.wait(&mut self.ready)?;
            for &link in &self.ready {
                self.pool.receive(link, |frame| {
                    self.scripts[link].receive(frame).map(|()| unarmed -= 1)
                })?;
            }
        }
        Ok(())
    }

    fn fire(&mut self, path: &str, meter: &mut Meter) -> Outcome {
        let writer = self.watchers();
        let mut told = vec![false; self.watchers()];
        let (mut untold, mut acknowledged) = (told.len(), false);
        let sent = meter.read_clock();
        self.send(writer)?;
        while untold > 0 || !acknowledged {
            self.pool.wait(&mut self.ready)?;
            for &link in &self.ready {
                self.pool.receive(link, |frame| {
                    if link == writer {
                        acknowledged = true;
                        return self.scripts[link].receive(frame);
                    }
                    check_event(frame, path)?;
                    if std::mem::replace(&mut told[link], true) {
                        return Err("a watch fired twice".into());
                    }
                    untold -= 1;
                    if untold == 0 {
                        let now = meter.read_clock();
                        meter.record(sent, now, 1)?;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

fn check_event(frame: &[u8], path: &str) -> Outcome {
    let (header, body) = wire::decode_reply_header(frame)?;
    if header.xid != wire::EVENT_XID {
        return Err(format!("a reply with xid {} came where an event was due", header.xid).into());
    }
    match wire::decode_event(body)? {
        (EventKind::DataChanged, changed) if changed == path => Ok(()),
        (kind, other) => Err(format!("the watch on {path} reported {kind:?} of {other:?}").into()),
    }
}
