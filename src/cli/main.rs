//! The `zoolet` command.

#![deny(unsafe_code)]

mod audit;
mod bench;
mod client;
mod completions;
mod dev;
mod import;
mod interrupt;
mod journal;
mod recover;
mod report;
mod restore;
mod serve;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An error here is a message for the user.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const FIRST_STEPS: &str = "\
`zoolet COMMAND --help` says more. The commands from ls to shell are clients of Zoolet or of Apache
ZooKeeper, at 127.0.0.1:2181 unless --server or ZOOLET_SERVER says otherwise.

Examples:
  zoolet dev --servers 3
  zoolet create /hello world
  zoolet watch /hello";

/// ZooKeeper as a library, and as this one program.
#[derive(Parser)]
#[command(name = "zoolet", version, max_term_width = 104, after_help = format!("{FIRST_STEPS}\n\n{}", client::EXIT_CODES))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that `serve` does not spend its start and its memory on the others' options.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run one server in the foreground, until SIGTERM or Ctrl-C
    Serve(serve::Options),
    /// Run a whole ensemble on this machine, for development
    Dev(dev::Options),
    #[command(flatten)]
    Client(client::Command<client::Connection>),
    /// Type commands in one session, with history and completion
    Shell(client::shell::Options),
    /// Make a new server's directory from a backup, or from a stopped server's as of a zxid
    Restore(restore::Options),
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
    /// Print the USER:HASH that stands for a password in an ACL or in zoo.cfg
    HashPassword(client::HashOptions),
    /// Print a script that makes bash, zsh or fish complete these commands
    Completions(completions::Options),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Serve(options) => serve::run(&options),
        Command::Dev(options) => dev::run(&options),
        Command::Client(command) => return client::run(&command),
        Command::Shell(options) => return client::shell::run(&options),
        Command::Restore(options) => restore::run(&options),
        Command::HashPassword(options) => client::hash_password(&options),
        Command::Completions(options) => completions::run(&options),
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
