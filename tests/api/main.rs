//! The Rust API, used as a program would use it: real threads, files and loopback sockets.

mod backup;
mod ensembles;
mod harness;
mod lifecycle;
mod operations;
mod repair;
mod verify;
mod watches;
