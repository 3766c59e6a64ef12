//! The Rust API, used as a program would use it: real threads, files and loopback sockets.

mod backup;
mod ensembles;
mod harness;
mod lifecycle;
mod operations;
#[path = "../support/proxy.rs"]
mod proxy;
mod repair;
mod verify;
mod watches;
