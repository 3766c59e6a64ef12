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

use clap::{Args, Subcommand};

pub use self::acl::{HashOptions, hash_password};
pub use self::connection::Connection;
use self::context::Context;
use self::failure::Done;
pub use self::failure::EXIT_CODES;
pub use self::show::describe_state;

// `C` is the options that all of them take, of which the shell has fewer.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command<C: Args> {
    /// List a znode's children
    Ls(With<read::Ls, C>),
    /// Draw the znodes below a path
    Tree(With<read::Tree, C>),
    /// Print a znode's data
    Get(With<read::Get, C>),
    /// Print a znode's versions, times and owner
    Stat(With<read::StatOptions, C>),
    /// Create a znode
    Create(With<write::Create, C>),
    /// Replace a znode's data
    Set(With<write::Set, C>),
    /// Delete znodes
    Rm(With<write::Rm, C>),
    /// Print or replace a znode's access control list
    Acl(With<acl::Options, C>),
    /// Print changes as they happen
    Watch(With<watch::Options, C>),
    /// Print a subtree as JSON lines, for `load`
    Export(With<export::Options, C>),
    /// Create the znodes that `export` printed
    Load(With<load::Options, C>),
    /// Show each server's role, lag and digest
    Status(With<status::Options, C>),
    /// List or change the ensemble's members
    Members(With<members::Options, C>),
    /// Save one state of a running ensemble to a file, or check such a file
    Backup(With<backup::Options, C>),
}

#[derive(Args)]
#[group(skip)]
pub struct With<T: Args, C: Args> {
    #[command(flatten)]
    own: T,
    #[command(flatten)]
    common: C,
}

impl<C: Args> Command<C> {
    /// Hands `host` the common options, and the command to run once it has a context for them.
    fn dispatch<R>(&self, host: impl FnOnce(&C, &dyn Fn(&Context) -> Done) -> R) -> R {
        match self {
            Self::Ls(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Tree(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Get(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Stat(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Create(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Set(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Rm(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Acl(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Watch(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Export(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Load(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Status(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Members(it) => host(&it.common, &|cx| it.own.run(cx)),
            Self::Backup(it) => host(&it.common, &|cx| it.own.run(cx)),
        }
    }
}

pub fn run(command: &Command<Connection>) -> ExitCode {
    command.dispatch(|connection, run| {
        let outcome = Context::new(connection, false).and_then(|cx| run(&cx).and(cx.flush()));
        failure::report(outcome, connection.json).into()
    })
}
