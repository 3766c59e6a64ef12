//! Times every operation of the Rust interface, for `benches/sessions.py`.
//!
//! With `local`, it opens a server for each zoo.cfg and its sessions on one that does not lead. It
//! prints lines of `NAME<tab>MICROSECONDS`.

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use zoolet::recipes::{Counter, Lock};
use zoolet::{CreateMode, Feed, Op, ReadOp, Result, Role, Server, Session, WatchMode};

const OUTSTANDING: usize = 100;
const SIZES: [(usize, &str); 2] = [(100, "100 B"), (100_000, "100 KB")];

struct Bench {
    zk: Session,
    other: Session,
    time: Duration,
}

fn report(name: &str, time: Duration, count: usize) {
    println!("{name}\t{}", time.as_secs_f64() * 1e6 / count as f64);
}

fn random_bytes(size: usize) -> Vec<u8> {
    std::iter::repeat_with(|| fastrand::u8(..)).take(size).collect()
}

impl Bench {
    /// `step` times itself.
    fn median_of(
        &self,
        name: &str,
        count: usize,
        mut step: impl FnMut() -> Result<Duration>,
    ) -> Result<()> {
        let (end, mut times) = (Instant::now() + self.time, vec![step()?]);
        while Instant::now() < end {
            times.push(step()?);
        }
        times.sort_unstable();
        report(name, times[times.len() / 2], count);
        Ok(())
    }

    /// Calls too quick for the clock are timed a hundred at a time.
    fn median<T>(&self, name: &str, mut call: impl FnMut() -> Result<T>) -> Result<()> {
        let mut repeat = |count| {
            let start = Instant::now();
            (0..count).try_for_each(|_| call().map(|result| drop(black_box(result))))?;
            Ok(start.elapsed())
        };
        repeat(3)?;
        let count = if repeat(3)? < Duration::from_micros(10) { 100 } else { 1 };
        self.median_of(name, count, || repeat(count))
    }

    fn values(&self, size: usize, label: &str) -> Result<()> {
        let (zk, path, value) = (&self.zk, &format!("/{size}"), &random_bytes(size)[..]);
        let name = |call| format!("{call}, {label}");
        zk.create(path, value).wait()?;
        self.median(&name("get"), || zk.get(path).wait())?;
        self.median(&name("get, awaited"), || futures_lite::future::block_on(zk.get(path)))?;
        self.median(&name("get_shared"), || zk.get_shared(path).wait())?;
        self.median(&name("multi_read of ten"), || {
            zk.multi_read([(); 10].map(|()| ReadOp::get(path))).wait()
        })?;
        self.median(&name("set"), || zk.set(path, value).wait())?;
        self.median(&name("multi of ten sets"), || {
            zk.multi([(); 10].map(|()| Op::set(path, value))).wait()
        })?;
        self.median(&name("update"), || zk.update(path, |old| Ok(old.to_vec())).wait())?;
        self.median(&name("create, then delete"), || {
            zk.delete(&zk.create_as("/brief", value, CreateMode::EphemeralSequential).wait()?)
                .wait()
        })?;
        self.pipelined(&name("pipelined set"), || zk.set(path, value))?;
        self.pipelined(&name("pipelined get"), || zk.get(path))?;

        // Apache ZooKeeper has no feed, and its watch gives no data.
        let (sender, arrivals) = mpsc::channel();
        let callback = move |_| _ = sender.send(Instant::now());
        let watch = zk.watch(path, callback.clone()).wait();
        let watch =
            watch.or_else(|_| zk.add_watch(path, WatchMode::Persistent, callback).wait())?;
        self.median_of(&name("set, to the callback"), 1, || {
            let start = Instant::now();
            zk.set(path, value).wait()?;
            Ok(arrivals.recv().expect("the watch is armed") - start)
        })?;
        watch.cancel();
        Ok(())
    }

    fn pipelined<T>(&self, name: &str, call: impl Fn() -> zoolet::Call<T>) -> Result<()> {
        let (start, mut done) = (Instant::now(), 0);
        let mut calls: VecDeque<_> = (0..OUTSTANDING).map(|_| call()).collect();
        while let Some(oldest) = calls.pop_front() {
            oldest.wait()?;
            done += 1;
            calls.extend((start.elapsed() < self.time).then(&call));
        }
        report(name, start.elapsed(), done);
        Ok(())
    }

    /// All on one session and one znode, which is the worst case.
    fn readers(&self, threads: usize) -> Result<()> {
        let start = Instant::now();
        let read = || {
            let mut count = 0;
            while start.elapsed() < 2 * self.time {
                (0..100).try_for_each(|_| {
                    self.zk.get("/100").wait().map(|found| drop(black_box(found)))
                })?;
                count += 100;
            }
            Ok(count)
        };
        let count = thread::scope(|scope| {
            let readers: Vec<_> = (0..threads).map(|_| scope.spawn(read)).collect();
            readers.into_iter().map(|one| one.join().expect("no panic")).sum::<Result<usize>>()
        })?;
        report(&format!("get, 100 B, all of {threads} threads"), start.elapsed(), count);
        Ok(())
    }

    fn others(&self) -> Result<()> {
        let zk = &self.zk;
        self.median("exists", || zk.exists("/100").wait())?;
        self.median("get_acl", || zk.get_acl("/100").wait())?;
        self.median("set_acl", || zk.set_acl("/100", zk.default_acl(), -1).wait())?;
        self.median("sync", || zk.sync().wait())?;
        self.median("Counter::add", || Counter::new(zk, "/counter").add(1).wait())?;
        self.median("lock and release", || {
            Lock::new(zk, "/lock").acquire().wait()?.release().wait()
        })
    }

    /// From just before the release to the return of a waiter that was already asleep.
    fn hand_over(&self) -> Result<()> {
        let locks = [&self.zk, &self.other].map(|zk| Lock::new(zk, "/lock"));
        let (mut held, mut turn) = (locks[0].acquire().wait()?, 0);
        self.median_of("lock hand-over", 1, || {
            turn ^= 1;
            let call = locks[turn].acquire();
            let waiter = thread::spawn(|| call.wait().map(|held| (held, Instant::now())));
            while self.zk.children("/lock").wait()?.len() < 2 {
                thread::sleep(Duration::from_micros(100));
            }
            thread::sleep(Duration::from_millis(1));
            let start = Instant::now();
            held.release().wait()?;
            let (next, at) = waiter.join().expect("no panic")?;
            held = next;
            Ok(at - start)
        })
    }

    fn children(&self, count: usize) -> Result<()> {
        let (zk, parent) = (&self.zk, &format!("/of-{count}"));
        let once = |name, call: &dyn Fn() -> Result<usize>| {
            let start = Instant::now();
            assert!(call()? >= count);
            report(&format!("{name}, each of {count} children"), start.elapsed(), count);
            Ok::<_, zoolet::Error>(())
        };
        zk.create(parent, "").wait()?;
        once("create", &|| {
            let calls: Vec<_> =
                (0..count).map(|n| zk.create(&format!("{parent}/{n}"), "")).collect();
            calls.into_iter().map(|call| call.wait().map(|_| 1)).sum()
        })?;
        once("children", &|| Ok(zk.children(parent).wait()?.len()))?;
        once("walk", &|| Ok(zk.walk(parent).wait()?.len()))?;
        if zk.subscribe(parent).wait().is_ok() {
            let feed = || zk.subscribe(Feed::tree(parent).with_state()).wait();
            once("a feed's listing", &|| {
                Ok(feed()?.take_while(|event| !event.is_checkpoint).count())
            })?;
        }
        once("delete_all", &|| zk.delete_all(parent).wait())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [seconds, kind, places @ ..] = arguments.as_slice() else {
        return Err("usage: sessions-bench SECONDS (local CONFIG... | remote HOSTS)".into());
    };
    let configs = places.iter().filter(|_| kind == "local");
    let servers = configs.map(Server::from_config).collect::<Result<Vec<_>>>()?;
    // A server that gives a session knows its role.
    servers.iter().try_for_each(|server| server.session().map(drop))?;
    let open = || match servers.iter().find(|server| server.status().role != Role::Leader) {
        Some(server) => server.session(),
        None => zoolet::connect(&places.join(",")),
    };
    let time = Duration::try_from_secs_f64(seconds.parse()?)?;
    let bench = Bench { zk: open()?, other: open()?, time };
    SIZES.into_iter().try_for_each(|(size, label)| bench.values(size, label))?;
    [1, 2].into_iter().try_for_each(|threads| bench.readers(threads))?;
    bench.others()?;
    bench.hand_over()?;
    Ok([10_000, 100_000].into_iter().try_for_each(|count| bench.children(count))?)
}
