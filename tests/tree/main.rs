//! The tree and the watch table, against naive models and against ZooKeeper's own examples.

mod digests;
mod examples;
mod harness;
mod model;
mod quotas;
mod random;
mod scale;
mod watches;
