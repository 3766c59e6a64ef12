//! Times the Rust interface, for `make bench`. `__init__.py` describes its arguments and output.

use std::collections::VecDeque;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use zoolet::{Call, Role, Server, Session};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const OUTSTANDING: usize = 100;
const PATIENCE: Duration = Duration::from_secs(30);

struct Bench {
    zk: Session,
    blocks: bool,
    time: Duration,
}

impl Bench {
    async fn finish<T>(&self, call: Call<T>) -> Outcome<T> {
        Ok(if self.blocks { call.wait()? } else { call.await? })
    }

    /// Repeats `step`, which returns when its work was done.
    async fn median(&self, mut step: impl AsyncFnMut() -> Outcome<Instant>) -> Outcome<Duration> {
        let (end, mut times) = (Instant::now() + self.time, Vec::new());
        loop {
            let start = Instant::now();
            times.push(step().await? - start);
            if start > end {
                times.sort_unstable();
                return Ok(times[times.len() / 2]);
            }
        }
    }

    async fn pipelined(&self, path: &str, value: &[u8]) -> Outcome<Duration> {
        let start = Instant::now();
        let mut calls: VecDeque<_> = (0..OUTSTANDING).map(|_| self.zk.set(path, value)).collect();
        let mut done = 0;
        while let Some(call) = calls.pop_front() {
            self.finish(call).await?;
            done += 1;
            if start.elapsed() < self.time {
                calls.push_back(self.zk.set(path, value));
            }
        }
        Ok(start.elapsed() / done)
    }

    async fn run(&self, size: usize) -> Outcome {
        let report = |call, time: Duration| println!("{call} {size} {}", time.as_secs_f64() * 1e6);
        let (zk, path) = (&self.zk, &format!("/{size}"));
        let mut value = vec![0; size];
        fastrand::fill(&mut value);
        let value = value.as_slice();
        self.finish(zk.create(path, value)).await?;

        let get = async || {
            std::hint::black_box(self.finish(zk.get(path)).await?);
            Ok(Instant::now())
        };
        report("get", self.median(get).await?);
        let set = async || self.finish(zk.set(path, value)).await.map(|_| Instant::now());
        report("set", self.median(set).await?);
        report("pipelined", self.pipelined(path, value).await?);

        let (sender, arrivals) = mpsc::channel();
        let callback = move |event: zoolet::Event| {
            if event.kind == zoolet::EventKind::Changed {
                // Nobody listens any more once the run has failed.
                let _ = sender.send(Instant::now());
            }
        };
        self.finish(zk.watch(path, callback)).await?;
        let notify = async || {
            self.finish(zk.set(path, value)).await?;
            Ok(arrivals.recv_timeout(PATIENCE)?)
        };
        report("watch", self.median(notify).await?);
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [style, seconds, sizes, configs @ ..] = arguments.as_slice() else {
        return Err("usage: embedded-bench blocking|async SECONDS SIZE,... CONFIG...".into());
    };
    let servers = configs.iter().map(Server::from_config).collect::<Result<Vec<_>, _>>()?;
    // A server that gives a session knows its role.
    for server in &servers {
        server.session()?;
    }
    let server = servers.iter().find(|server| server.status().role != Role::Leader);
    let bench = Bench {
        zk: server.ok_or("no follower")?.session()?,
        blocks: style == "blocking",
        time: Duration::try_from_secs_f64(seconds.parse()?)?,
    };
    for size in sizes.split(',') {
        bench.run(size.parse()?).await?;
    }
    Ok(())
}
