//! Has many writes in flight at once: `cargo run --example asynchronous -- DIRECTORY`

use zoolet::{Server, Session};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = Server::open(std::env::args_os().nth(1).ok_or("usage: asynchronous DIRECTORY")?)?;
    let zk = server.open_session(Session::DEFAULT_TIMEOUT, Session::DEFAULT_TIMEOUT).await?;
    if zk.exists("/progress").await?.is_none() {
        zk.create("/progress", "").await?;
    }
    // A call starts when it is made, so these share a few disk syncs.
    let calls: Vec<_> =
        (1..=100).map(|percent| zk.set("/progress", format!("{percent}%"))).collect();
    for call in calls {
        call.await?;
    }
    let (data, stat) = zk.get("/progress").await?;
    println!("{} at version {}", String::from_utf8(data)?, stat.version);
    Ok(())
}
