//! Three candidates lead in turn, each until its session is made to expire.
//!
//!     cargo run --example leader_election

use zoolet::recipes::Election;
use zoolet::testing::Ensemble;
use zoolet::{Op, Result, Session};

fn stand(zk: &Session, name: &str) -> Result<()> {
    let leadership = Election::new(zk, "/election").campaign(name).wait()?;
    // With the check, a write takes effect only while this candidate still leads.
    zk.multi([leadership.check(), Op::set("/orders", format!("from {name}"))]).wait()?;
    leadership.lost().wait()?;
    println!("{name} has lost the lead");
    Ok(())
}

fn main() -> Result<()> {
    let ensemble = Ensemble::start(3)?;
    let observer = zoolet::connect(&ensemble.hosts())?;
    observer.create("/orders", "").wait()?;
    let orders = observer.subscribe("/orders").wait()?;

    let mut candidates = Vec::new();
    for id in ensemble.ids() {
        // Each would be a program of its own, with its server inside it.
        let zk = ensemble.server(id)?.session()?;
        candidates.push(std::thread::spawn(move || stand(&zk, &format!("candidate {id}"))));
    }
    for order in orders.take(candidates.len()) {
        println!("orders {}", String::from_utf8_lossy(&order.data));
        if let Some(leader) = Election::new(&observer, "/election").leader().wait()? {
            let (_, claim) = observer.get(&format!("/election/{}", leader.name)).wait()?;
            ensemble.expire_session(claim.ephemeral_owner)?;
        }
    }
    candidates.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
}
