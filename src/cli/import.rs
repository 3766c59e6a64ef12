//! `zoolet import`: making a server's directory from Apache ZooKeeper's.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use zoolet::{Config, ErrorCode, Import, ImportProgress, Imported};

use crate::Outcome;
use crate::interrupt::Interrupt;
use crate::report::print;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  zoolet import /var/lib/zookeeper /var/lib/zoolet
  zoolet import /var/lib/zookeeper --log-dir /mnt/txlog /etc/zoolet/zoo.cfg

Steps for an ensemble:
  1. Stop every ZooKeeper server, the leader last.
  2. Import on the machine that led, and on no other.
  3. Start Zoolet there, and on the others with empty directories and join=true.

ZooKeeper's files, from 3.4 to 3.9, are only read. A failed import leaves nothing behind.")]
pub struct Options {
    /// ZooKeeper's dataDir
    zookeeper_dir: PathBuf,
    /// The new server's zoo.cfg, or its data directory. Its id is 1 unless a myid is there
    new_server: PathBuf,
    /// ZooKeeper's dataLogDir, if it had one
    #[arg(long, value_name = "DIR")]
    log_dir: Option<PathBuf>,
    /// Go on although there is no transaction log, or one is cut short. Writes may be lost
    #[arg(long)]
    accept_incomplete_log: bool,
    /// Go on although the znodes differ from ZooKeeper's own digest of them
    #[arg(long)]
    accept_wrong_digest: bool,
}

/// From a zoo.cfg, or a data directory.
pub fn new_server_config(server: &Path) -> zoolet::Result<Config> {
    // A mistyped zoo.cfg must not become a directory of that name.
    let is_config = server.is_file() || server.extension().is_some_and(|ending| ending == "cfg");
    if is_config { Config::from_file(server) } else { Ok(Config::new(server)) }
}

pub fn run(options: &Options) -> Outcome {
    let config = new_server_config(&options.new_server)?;
    let import = Import::new(&options.zookeeper_dir)
        .log_dir(options.log_dir.as_ref().unwrap_or(&options.zookeeper_dir))
        .accept_incomplete_log(options.accept_incomplete_log)
        .accept_wrong_digest(options.accept_wrong_digest);

    let interrupt = Interrupt::default();
    interrupt.catch()?;
    let style = ProgressStyle::with_template("{bar:40} {percent:>3}%  {msg}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let outcome = import.run_with_progress(&config, |progress| {
        show(&bar, progress);
        match interrupt.is_raised() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    drop(bar);
    match outcome {
        Ok(imported) => describe(&imported),
        Err(error) if error.code() == ErrorCode::Closed => {
            return Err("interrupted; nothing was imported".into());
        }
        Err(error) => return Err(format!("{error}\nNothing was imported.").into()),
    }
    say_how_to_start(&config)
}

pub fn say_how_to_start(new_server: &Config) -> Outcome {
    let id = new_server.check()?.id;
    print(&format!("Start server {id} on it, and any others on empty directories with join=true."));
    Ok(())
}

fn show(bar: &ProgressBar, progress: ImportProgress) {
    let (step, done, total) = match progress {
        ImportProgress::Reading { done, total } => ("reading ZooKeeper's files", done, total),
        ImportProgress::Converting { done, total } => ("building the tree", done, total),
        _ => ("writing the new directory", 1, 1),
    };
    bar.set_length(total);
    bar.set_position(done);
    bar.set_message(step);
}

fn describe(imported: &Imported) {
    let Imported { zxid, znodes, sessions, transactions, .. } = imported;
    imported.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    print(&match &imported.snapshot {
        Some(snapshot) => format!("Read {snapshot:?} and {transactions} transactions after it."),
        None => format!("Read {transactions} transactions, and no snapshot."),
    });
    print(&format!("Imported {znodes} znodes and {sessions} sessions, up to zxid {zxid}."));
    print(&match imported.digest_agrees_at {
        Some(zxid) => format!("They agree with ZooKeeper's own digest at zxid {zxid}."),
        None => "No digest of ZooKeeper's confirms them; it stores one from 3.6 on.".into(),
    });
}
