//! Election and synchronisation.

use super::stage::create;
use crate::world::Sim;

#[test]
fn commit_waits_for_a_durable_quorum() {
    let (mut sim, [leader, slow, lost]) = Sim::elected();
    let client = sim.session(leader);
    sim.isolate(lost);
    sim.stall_disk(slow);
    let write = sim.call(client, create("/lock"));
    sim.breathe();
    assert!(!sim.is_answered(write), "only one of three disks holds it");
    sim.resume_disk(slow);
    sim.wait(write).unwrap();
}
