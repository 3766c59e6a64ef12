//! Times the Rust calls that are quick enough for the C ABI's cost to show, as `harness.h` does.

use std::hint::black_box;
use std::time::{Duration, Instant};

use zoolet::{Call, CreateMode, Op, Role, Server};

fn measure<T>(call: &str, size: usize, time: Duration, step: impl Fn() -> Call<T>) {
    let (end, mut times, mut batch) = (Instant::now() + time, Vec::new(), 1);
    while times.len() < 3 || Instant::now() < end {
        let start = Instant::now();
        (0..batch).for_each(|_| drop(black_box(step().wait().expect("the read works"))));
        match start.elapsed().as_secs_f64() {
            ..50e-6 => batch *= 2,
            time => times.push(time / f64::from(batch)),
        }
    }
    times.sort_by(f64::total_cmp);
    println!("{call} {size} {}", times[times.len() / 2] * 1e6);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (seconds, configs) = arguments.split_first().ok_or("usage: DRIVER SECONDS CONFIG...")?;
    let time = Duration::try_from_secs_f64(seconds.parse()?)?;
    let servers = configs.iter().map(Server::from_config).collect::<Result<Vec<_>, _>>()?;
    // A server that gives a session knows its role.
    servers.iter().try_for_each(|server| server.session().map(drop))?;
    let server = servers.iter().rfind(|server| server.status().role != Role::Leader);
    let zk = server.ok_or("no follower")?.session()?;
    let root = format!("/{}", std::process::id());
    zk.create(&root, "").wait()?;
    for size in [100, 100_000] {
        let path = &zk.create(&format!("{root}/{size}"), vec![1; size]).wait()?;
        measure("get", size, time, || zk.get(path));
        measure("get-shared", size, time, || zk.get_shared(path));
        if size == 100 {
            measure("exists", size, time, || zk.exists(path));
            measure("get-acl", size, time, || zk.get_acl(path));
        }
    }
    for size in [10, 1000] {
        let path = &zk.create(&format!("{root}/{size}"), "").wait()?;
        let child = |n| Op::create_as(&format!("{path}/child-{n}"), "", CreateMode::Ephemeral);
        zk.multi((0..size).map(child)).wait()?;
        measure("children", size, time, || zk.children_and_stat(path));
        measure("count", size, time, || zk.count_descendants(path));
    }
    Ok(())
}
