//! The `zoolet` command.

#![deny(unsafe_code)]

mod audit;
mod bench;
mod import;
mod journal;
mod recover;
mod report;
mod serve;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An error here is a message for the user.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// ZooKeeper as a library, and as this one program.
#[derive(Parser)]
#[command(name = "zoolet", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run one server in the foreground, until SIGTERM or Ctrl-C
    Serve(serve::Options),
    /// Make a new server's directory from the data of a stopped Apache ZooKeeper server
    Import(import::Options),
    /// Go on from one server's data, after a majority of the ensemble has lost theirs
    Recover(recover::Options),
    /// Check copies of replicas' directories, and compare them with each other
    Verify(verify::Options),
    /// Compare the digests of running servers, Zoolet's or Apache ZooKeeper's
    Audit(audit::Options),
    /// List the transactions in a server's journal
    Journal(journal::Options),
    /// Measure the throughput and latency of any ZooKeeper-compatible server
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Serve(options) => serve::run(&options),
        Command::Import(options) => import::run(&options),
        Command::Recover(options) => recover::run(&options),
        Command::Verify(options) => return verify::run(&options),
        Command::Audit(options) => return audit::run(&options),
        Command::Journal(options) => journal::run(&options),
        Command::Bench(options) => bench::run(options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
