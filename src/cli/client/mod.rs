//! The commands that are a client of an ensemble, Zoolet's or Apache ZooKeeper's.

mod acl;
mod backup;
mod completion;
mod connection;
mod context;
mod export;
mod failure;
mod load;
mod members;
mod read;
pub mod shell;
mod show;
mod status;
mod walk;
mod watch;
mod write;

use std::process::ExitCode;

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};

pub use self::acl::{HashOptions, hash_password};
use self::connection::Connection;
use self::context::Context;
use self::failure::Done;
pub use self::failure::EXIT_CODES;
pub use self::show::describe_state;

#[derive(Subcommand)]
enum Command {
    /// List a znode's children
    Ls(read::Ls),
    /// Draw the znodes below a path
    Tree(read::Tree),
    /// Print a znode's data
    Get(read::Get),
    /// Print a znode's versions, times and owner
    Stat(read::StatOptions),
    /// Create a znode
    Create(write::Create),
    /// Replace a znode's data
    Set(write::Set),
    /// Delete znodes
    Rm(write::Rm),
    /// Print or replace a znode's access control list
    Acl(acl::Options),
    /// Print changes as they happen
    Watch(watch::Options),
    /// Print a subtree as JSON lines, for `load`
    Export(export::Options),
    /// Create the znodes that `export` printed
    Load(load::Options),
    /// Show each server's role, lag and digest
    Status(status::Options),
    /// List or change the ensemble's members
    Members(members::Options),
    /// Save one state of a running ensemble to a file, or check such a file
    Backup(backup::Options),
}

impl Command {
    fn run(&self, cx: &Context) -> Done {
        let outcome = match self {
            Self::Ls(options) => options.run(cx),
            Self::Tree(options) => options.run(cx),
            Self::Get(options) => options.run(cx),
            Self::Stat(options) => options.run(cx),
            Self::Create(options) => options.run(cx),
            Self::Set(options) => options.run(cx),
            Self::Rm(options) => options.run(cx),
            Self::Acl(options) => options.run(cx),
            Self::Watch(options) => options.run(cx),
            Self::Export(options) => options.run(cx),
            Self::Load(options) => options.run(cx),
            Self::Status(options) => options.run(cx),
            Self::Members(options) => options.run(cx),
            Self::Backup(options) => options.run(cx),
        };
        outcome.and(cx.flush())
    }
}

/// One of them outside the shell, where each takes the options of a [`Connection`] too.
pub struct Remote {
    command: Command,
    connection: Connection,
}

impl Remote {
    pub fn run(&self) -> ExitCode {
        let outcome = Context::new(&self.connection, false).and_then(|cx| self.command.run(&cx));
        failure::report(outcome, self.connection.json).into()
    }
}

impl Subcommand for Remote {
    fn augment_subcommands(parent: clap::Command) -> clap::Command {
        let bare = Command::augment_subcommands(clap::Command::new(""));
        // Deferred, so that `zoolet serve` does not pay for them as it starts.
        let connected = |one: &clap::Command| one.clone().defer(Connection::augment_args);
        let first = parent.get_subcommands().count();
        let placed = |(one, place)| connected(one).display_order(place);
        parent.subcommands(bare.get_subcommands().zip(first..).map(placed))
    }

    fn augment_subcommands_for_update(parent: clap::Command) -> clap::Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        Command::has_subcommand(name)
    }
}

impl FromArgMatches for Remote {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let own = matches.subcommand().map_or(matches, |(_, own)| own);
        let command = Command::from_arg_matches(matches)?;
        Ok(Self { command, connection: Connection::from_arg_matches(own)? })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
