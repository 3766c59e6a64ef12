//! The journal, on a disk that fails in every way that it is meant to survive, and on a real one.

#[path = "../support/fake_disk.rs"]
mod fake_disk;

mod crashes;
mod damage;
mod harness;
mod layout;
mod real_disk;
mod seed;
