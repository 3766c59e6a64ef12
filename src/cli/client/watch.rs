//! `zoolet watch`: a change feed from Zoolet, or the nearest that Apache ZooKeeper has.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use serde_json::json;
use zoolet::ErrorCode::{NoAuth, NoNode, SessionExpired, Unimplemented};
use zoolet::{Error, Event, EventKind, Feed, Session, Stat, WatchMode, Zxid};

use super::context::{Context, GLANCE};
use super::failure::{Done, Failure, note};
use super::show;
use super::walk::{unless, walk};

#[derive(clap::Args)]
#[command(after_help = "\
Each line has the zxid, what happened, the path and the data: created, changed, acl-changed or
deleted. A listing is reset, then present for each znode, then listed. One also comes unasked if the
server no longer has the changes that are due.

Zoolet gives every change once and in order, across lost connections. Apache ZooKeeper says only that
something changed, so the data is read afterwards and may be newer; --after does not work there, and
missed means that changes may have been lost.

Examples:
  zoolet watch /app/config
  zoolet watch -R /app --initial --json
  zoolet watch -R /app --after 0x100000020
  zoolet watch /app/ready --count 1")]
pub struct Options {
    /// The znode, which need not exist
    path: String,
    /// Watch all the znodes below it too
    #[arg(short = 'R', short_alias = 'r', long)]
    recursive: bool,
    /// Start with a listing of what is there
    #[arg(short, long)]
    initial: bool,
    /// Start with the first change after this zxid
    #[arg(long, value_name = "ZXID", value_parser = crate::journal::zxid, conflicts_with = "initial")]
    after: Option<Zxid>,
    /// End after this many changes. A listing does not count
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<u64>,
}

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        cx.interrupt.catch()?;
        match self.follow(cx) {
            Err(Failure::Interrupted) => Ok(()),
            outcome => outcome,
        }
    }

    fn follow(&self, cx: &Context) -> Done {
        let (path, zk) = (cx.path(&self.path), cx.session()?);
        let feed = if self.recursive { Feed::tree(&path) } else { Feed::znode(&path) };
        let feed = match self.after {
            Some(zxid) => feed.after(zxid),
            None if self.initial => feed.with_state(),
            None => feed,
        };
        // Bounded, so that a slow reader holds up the watch instead of filling memory.
        let (sender, events) = mpsc::sync_channel(64);
        let callback = move |event| _ = sender.send(event);
        let (watch, is_feed) = match cx.wait(zk.watch(feed, callback.clone())) {
            Err(failure) if failure.code() == Some(Unimplemented) && self.after.is_none() => {
                let mode =
                    if self.recursive { WatchMode::Recursive } else { WatchMode::Persistent };
                (cx.wait(zk.add_watch(&path, mode, callback))?, false)
            }
            outcome => (outcome?, true),
        };
        if !cx.is_json.get() {
            note(&format!("Watching {path}; Ctrl-C stops."));
        }
        let listed = if self.initial && !is_feed { self.list(cx, &zk, &path) } else { Ok(()) };
        // The receiver goes before the watch is cancelled, which waits for a callback that is held up.
        let outcome = listed.and_then(move |()| self.print(cx, &zk, &events, is_feed));
        watch.cancel();
        outcome
    }

    fn print(&self, cx: &Context, zk: &Session, events: &Receiver<Event>, is_feed: bool) -> Done {
        let (mut left, mut is_listing) = (self.count.unwrap_or(u64::MAX), self.initial && is_feed);
        while left > 0 || is_listing {
            let mut event = next(cx, events)?;
            let (name, is_change) = match event.kind {
                EventKind::Created => ("created", true),
                EventKind::Changed => ("changed", true),
                EventKind::AclChanged => ("acl-changed", true),
                EventKind::Deleted => ("deleted", true),
                EventKind::Reset => ("reset", false),
                EventKind::Present => ("present", false),
                EventKind::Listed => ("listed", false),
                EventKind::Missed => ("missed", false),
                EventKind::Ended => return Err(ended()),
                _ => continue,
            };
            if !is_feed && matches!(event.kind, EventKind::Created | EventKind::Changed) {
                // It may be gone already, or the server may be.
                let found = cx.wait(zk.get(&event.path)).ok();
                (event.data, event.stat) = found.map_or((Vec::new(), None), |f| (f.0, Some(f.1)));
            }
            let znode = event.stat.as_ref().map(|stat| (&event.data[..], stat));
            print_event(cx, name, event.zxid, &event.path, znode, event.is_checkpoint)?;
            is_listing &= event.kind != EventKind::Listed;
            left = left.saturating_sub(is_change.into());
        }
        Ok(())
    }

    /// What stands in for a feed's listing.
    fn list(&self, cx: &Context, zk: &Session, root: &str) -> Done {
        print_event(cx, "reset", Zxid::ZERO, root, None, false)?;
        let ask = |path: &str| (zk.get(path), self.recursive.then(|| zk.children(path)));
        let walked = walk(root, ask, |place, (data, children)| {
            let Some((data, stat)) = unless(NoAuth, cx.wait(data))? else { return Ok(Vec::new()) };
            print_event(cx, "present", Zxid::ZERO, &place.path, Some((&data, &stat)), false)?;
            children.map_or(Ok(Vec::new()), |call| cx.wait(call))
        });
        unless(NoNode, walked)?;
        print_event(cx, "listed", Zxid::ZERO, root, None, false)
    }
}

fn ended() -> Failure {
    Error::new(SessionExpired, "the watch has ended: its session expired, or it was refused").into()
}

fn next(cx: &Context, events: &Receiver<Event>) -> Done<Event> {
    while !cx.interrupt.is_raised() {
        if let Ok(event) = events.try_recv() {
            return Ok(event);
        }
        cx.flush()?;
        match events.recv_timeout(GLANCE) {
            Err(RecvTimeoutError::Timeout) => {}
            event => return event.map_err(|_| ended()),
        }
    }
    Err(Failure::Interrupted)
}

fn print_event(
    cx: &Context,
    name: &str,
    zxid: Zxid,
    path: &str,
    znode: Option<(&[u8], &Stat)>,
    is_checkpoint: bool,
) -> Done {
    let zxid = (zxid != Zxid::ZERO).then(|| zxid.to_string());
    let json = || {
        let whole = znode.map(|(data, stat)| show::znode_json(path, data, stat));
        let mut value = whole.unwrap_or_else(|| json!({"path": path}));
        (value["event"], value["zxid"]) = (name.into(), zxid.clone().into());
        value["checkpoint"] = is_checkpoint.into();
        value
    };
    cx.emit(json, || {
        let data = znode.map(|(data, _)| data).filter(|data| !data.is_empty());
        let data = data.map(|data| format!(" = {}", show::line(data))).unwrap_or_default();
        format!("{} {name} {path}{data}", zxid.as_deref().unwrap_or("-"))
    })
}
