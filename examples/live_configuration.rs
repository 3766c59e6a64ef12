//! Counts its own runs: `cargo run --example blocking -- DIRECTORY`

use zoolet::Server;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = Server::open(std::env::args_os().nth(1).ok_or("usage: blocking DIRECTORY")?)?;
    let zk = server.session()?;
    zk.watch("/runs", |event| println!("{:?} at {}", event.kind, event.zxid)).wait()?;
    if zk.exists("/runs").wait()?.is_none() {
        zk.create("/runs", "0").wait()?;
    }
    let (data, stat) = zk.get("/runs").wait()?;
    let runs = String::from_utf8(data)?.parse::<u64>()? + 1;
    zk.set_if("/runs", runs.to_string(), stat.version).wait()?;
    println!("run {runs}");
    Ok(())
}
