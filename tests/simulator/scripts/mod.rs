//! Known failures of ZooKeeper and its kin, each told as one story. All of the simulator's
//! invariants are checked while a story runs, beside what the story asserts.

mod digests;
mod election;
mod feeds;
mod load;
mod membership;
mod sessions;
mod stage;
mod storage;
mod sync;
mod watches;
