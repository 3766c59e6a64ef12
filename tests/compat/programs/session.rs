//! A remote Zoolet session that takes commands, a line each, and answers each with a line.

use std::io::stdin;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use zoolet::recipes::{Barrier, Counter, Election, Held, Lock};
use zoolet::{
    Acl, CreateMode, ErrorCode, Event, Op, Perms, ReadOp, Result, Session, Watch, WatchMode,
};

struct Program {
    zk: Session,
    held: Option<Held>,
    watches: Vec<(Watch, Receiver<Event>)>,
}

fn main() -> Result<()> {
    let zk = zoolet::connect(&std::env::args().nth(1).expect("the hosts"))?;
    let mut program = Program { zk, held: None, watches: Vec::new() };
    println!("ready");
    for line in stdin().lines() {
        match program.obey(&line.unwrap().split(' ').collect::<Vec<_>>()) {
            Ok(answer) => println!("{answer}"),
            Err(error) => println!("{:?}: {error}", error.code()),
        }
    }
    program.zk.close();
    Ok(())
}

fn ok<T>(_: T) -> String {
    "ok".to_owned()
}

fn text(data: Vec<u8>) -> String {
    String::from_utf8(data).unwrap()
}

impl Program {
    fn obey(&mut self, command: &[&str]) -> Result<String> {
        let zk = &self.zk;
        Ok(match *command {
            ["get", path] => text(zk.get(path).wait()?.0),
            ["set", path, data] => ok(zk.set(path, data).wait()?),
            ["acquire", kind, path] => {
                let claim = match kind {
                    "lock" => Lock::new(zk, path).acquire(),
                    "temporary" => Lock::new(zk, path).temporary().acquire(),
                    "read" => Lock::for_reading(zk, path).acquire(),
                    "write" => Lock::for_writing(zk, path).acquire(),
                    "election" => Election::new(zk, path).campaign("zoolet"),
                    _ => panic!("unknown kind of lock: {kind}"),
                };
                ok(self.held.insert(claim.wait()?))
            }
            ["release"] => ok(self.held.take().unwrap().release().wait()?),
            ["leader", path] => {
                Election::new(zk, path).leader().wait()?.map_or("none".into(), |it| text(it.data))
            }
            ["raise", path] => ok(Barrier::new(zk, path).raise().wait()?),
            ["lower", path] => ok(Barrier::new(zk, path).lower().wait()?),
            ["pass", path] => ok(Barrier::new(zk, path).pass().wait()?),
            ["add", path, amount] => {
                Counter::new(zk, path).add(amount.parse().unwrap()).wait()?.to_string()
            }
            ["sync"] => ok(zk.sync().wait()?),
            ["who"] => format!("{:?}", zk.who_am_i().wait()?),
            ["subscribe", path] => ok(zk.subscribe(path).wait()?),
            ["calls", path] => ok(make_each_call(zk, path)?),
            ["watch", kind, path] => {
                let (sender, events) = channel();
                let note = move |event| drop(sender.send(event));
                let watch = match kind {
                    "once" => zk.get_and_watch(path, note).wait()?.1,
                    "persistent" => zk.add_watch(path, WatchMode::Persistent, note).wait()?,
                    "recursive" => zk.add_watch(path, WatchMode::Recursive, note).wait()?,
                    _ => panic!("unknown kind of watch: {kind}"),
                };
                self.watches.push((watch, events));
                (self.watches.len() - 1).to_string()
            }
            ["cancel", number] => {
                self.watches[number.parse::<usize>().unwrap()].0.cancel();
                ok(zk.sync().wait()?)
            }
            ["events", number] => {
                // The dispatcher gives this result after every event that came before it.
                let (sender, synced) = channel();
                zk.dispatcher().submit(|| zk.sync(), move |result| drop(sender.send(result)))?;
                synced.recv().unwrap()?;
                let events = self.watches[number.parse::<usize>().unwrap()].1.try_iter();
                let each = events.map(|event| format!("{:?} {}", event.kind, event.path));
                each.collect::<Vec<_>>().join(", ")
            }
            _ => panic!("unknown command: {command:?}"),
        })
    }
}

fn make_each_call(zk: &Session, root: &str) -> Result<()> {
    let [a, b, mine, boxed, brief] =
        ["a", "a/b", "mine", "box", "brief"].map(|name| format!("{root}/{name}"));
    zk.ensure_path(&a).wait()?;
    assert_eq!(zk.create(&b, "1").wait()?, b);
    assert_eq!(zk.set_if(&b, "2", 0).wait()?.version, 1);
    assert_eq!(zk.set_if(&b, "3", 0).wait().unwrap_err().code(), ErrorCode::BadVersion);
    assert_eq!(zk.update(&b, |old| Ok([old, b"!"].concat())).wait()?.0, b"2!");
    assert_eq!(zk.children(&a).wait()?, ["b"]);

    let refused = zk.multi([Op::delete(&b), Op::delete(&mine)]).wait().unwrap_err();
    assert_eq!(refused.code(), ErrorCode::NoNode);
    assert_eq!(zk.multi([Op::delete(&b), Op::create(&b, "4")]).wait()?.len(), 2);
    let found = zk.multi_read([ReadOp::get(&b), ReadOp::get(&mine)]).wait()?;
    assert_eq!([found[0].is_ok(), found[1].is_ok()], [true, false]);

    zk.create_as(&mine, "", CreateMode::Ephemeral).wait()?;
    zk.create_as(&boxed, "", CreateMode::Container).wait()?;
    zk.create_as(&brief, "", CreateMode::Ttl(Duration::from_secs(3600))).wait()?;
    assert_eq!(zk.ephemerals(root).wait()?, [mine]);
    assert_eq!(zk.count_descendants(root).wait()?, 5);

    zk.add_auth("digest", "user:password").wait()?;
    zk.set_acl(&b, &[Acl::new(Perms::ALL, "auth", "")], 0).wait()?;
    assert_eq!(zk.get_acl(&b).wait()?.0[0].scheme(), "digest");
    assert_eq!(zk.get(&b).wait()?.0, b"4");
    assert_eq!(zk.delete_all(root).wait()?, 6);
    assert_eq!(zk.exists(root).wait()?, None);
    Ok(())
}
