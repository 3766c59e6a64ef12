//! A client follows the instances of a service as they come and go. It is asynchronous, and works
//! with any Zoolet or Apache ZooKeeper; without an argument it starts a server of its own.
//!
//!     cargo run --example service_discovery -- [HOST:PORT,...]

use zoolet::recipes::Group;
use zoolet::testing::Ensemble;
use zoolet::{Client, Result};

async fn show_next(service: &Group) -> Result<()> {
    let members = service.changed().await?;
    let addresses: Vec<_> = members.iter().map(|one| String::from_utf8_lossy(&one.data)).collect();
    println!("instances: {addresses:?}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (hosts, _own) = match std::env::args().nth(1) {
        Some(hosts) => (hosts, None),
        None => Ensemble::start(1).map(|own| (own.hosts(), Some(own)))?,
    };
    let client = Client::new(&hosts);
    let zk = client.connect().await?;
    let service = Group::new(&zk, "/services/search");
    show_next(&service).await?;

    let mut instances = Vec::new();
    for address in ["10.0.0.1:9200", "10.0.0.2:9200"] {
        let session = client.connect().await?;
        let membership = Group::new(&session, "/services/search").join(address).await?;
        instances.push((session, membership));
        show_next(&service).await?;
    }
    // An instance is gone when its session is, whether it closes or crashes.
    for (session, _membership) in instances {
        session.close_async().await?;
        show_next(&service).await?;
    }
    zk.close_async().await
}
