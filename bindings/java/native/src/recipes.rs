//! The recipes. One that keeps no state between its calls is made anew for each, and has no handle.

use zoolet::recipes::{Barrier, Counter, Election, Group, Held, Lock, Rendezvous, Semaphore};
use zoolet::{Result, Session};

use crate::answers::{Reply, answer};
use crate::arguments::{Arguments, malformed};
use crate::operation::Operation;
use crate::request::Request;

pub fn on_session(
    operation: Operation,
    mut request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let (zk, path, data) = (&*request.target::<Session>()?, given.text()?, request.data());
    match operation {
        Operation::Lock | Operation::TryLock => {
            let lock = match given.text()? {
                "exclusive" => Lock::new(zk, path),
                "reading" => Lock::for_reading(zk, path),
                "writing" => Lock::for_writing(zk, path),
                _ => return Err(malformed()),
            };
            let lock = if given.flag()? { lock.temporary() } else { lock }.with_data(data);
            match operation {
                Operation::Lock => request.run(|| lock.acquire()),
                _ => request.run(|| lock.try_acquire()),
            }
        }
        Operation::TakePermit | Operation::TryTakePermit => {
            let semaphore = Semaphore::new(zk, path, given.count()?).with_data(data);
            match operation {
                Operation::TakePermit => request.run(|| semaphore.acquire()),
                _ => request.run(|| semaphore.try_acquire()),
            }
        }
        Operation::RaiseBarrier => request.run(|| Barrier::new(zk, path).raise()),
        Operation::LowerBarrier => request.run(|| Barrier::new(zk, path).lower()),
        Operation::PassBarrier => request.run(|| Barrier::new(zk, path).pass()),
        Operation::Meet => {
            let parties = given.count()?;
            request.run(|| Rendezvous::new(zk, path, parties).meet())
        }
        Operation::GetCounter => request.run(|| Counter::new(zk, path).get()),
        Operation::AddToCounter => {
            let amount = given.long()?;
            request.run(|| Counter::new(zk, path).add(amount))
        }
        Operation::NewElection => answer(Election::new(zk, path)),
        Operation::NewGroup => answer(Group::new(zk, path)),
        _ => Err(malformed()),
    }
}

pub fn on_election(
    operation: Operation,
    mut request: Request<'_>,
    _: &mut Arguments<'_>,
) -> Result<Reply> {
    let (election, data) = (request.target::<Election>()?, request.data());
    match operation {
        Operation::Campaign => request.run(|| election.campaign(data)),
        Operation::Leader => request.run(|| election.leader()),
        Operation::LeaderChanged => request.run(|| election.changed()),
        _ => Err(malformed()),
    }
}

pub fn on_group(
    operation: Operation,
    mut request: Request<'_>,
    _: &mut Arguments<'_>,
) -> Result<Reply> {
    let (group, data) = (request.target::<Group>()?, request.data());
    match operation {
        Operation::Join => request.run(|| group.join(data)),
        Operation::Members => request.run(|| group.members()),
        Operation::MembersChanged => request.run(|| group.changed()),
        _ => Err(malformed()),
    }
}

pub fn on_held(operation: Operation, request: Request<'_>, _: &mut Arguments<'_>) -> Result<Reply> {
    let held = request.target::<Held>()?;
    match operation {
        Operation::IsHeld => answer(held.is_held()),
        Operation::Lost => request.run(|| held.lost()),
        Operation::Release => request.run(|| held.release()),
        _ => Err(malformed()),
    }
}
