//! `zoolet restore`: making a new ensemble's first server from a backup or a stopped server.

use std::path::PathBuf;

use zoolet::journal::BackupReader;
use zoolet::runtime::offline::{self, Origin};
use zoolet::{ErrorCode, Zxid};

use crate::Outcome;
use crate::client::describe_state;
use crate::interrupt::Interrupt;
use crate::report::print;

#[derive(clap::Args)]
#[command(after_help = "\
Steps for an ensemble:
  1. Stop every server, and move its data aside (keep myid).
  2. Restore on one server, and on no other.
  3. Start that one, and the others on their empty directories with join=true.

All sessions end: their clients are told that they have expired, and their ephemeral znodes go.
The source is only read. A failed restore leaves nothing behind.

Examples:
  zoolet restore nightly.backup /etc/zoolet/zoo.cfg
  zoolet journal old-data --decode
  zoolet restore old-data new-data --to 0x100000020")]
pub struct Options {
    /// A file from `zoolet backup`, or a stopped server's dataDir
    source: PathBuf,
    /// The new server's zoo.cfg, or its data directory. Its id is 1 unless a myid is there
    new_server: PathBuf,
    /// The last transaction to keep, of those in the stopped server's journal [default: all]
    #[arg(long, value_name = "ZXID", value_parser = crate::journal::zxid)]
    to: Option<Zxid>,
    /// The stopped server's dataLogDir, if it had one
    #[arg(long, value_name = "DIR")]
    log_dir: Option<PathBuf>,
}

pub fn run(Options { source, new_server, to, log_dir }: &Options) -> Outcome {
    // Read as a zoo.cfg, its contents would be quoted as unknown keys.
    if new_server.is_file() && BackupReader::open(new_server).is_ok() {
        return Err(
            format!("{new_server:?} is a backup: name it first, then the new server").into()
        );
    }
    let config = crate::import::new_server_config(new_server)?;
    let (origin, interrupt) =
        (Origin { path: source, log_dir: log_dir.as_deref(), to: *to }, Interrupt::default());
    interrupt.catch()?;
    let state = match offline::restore(&config, &origin, || !interrupt.is_raised()) {
        Ok(state) => state,
        Err(error) if error.code() == ErrorCode::Closed => {
            return Err("interrupted; nothing was restored".into());
        }
        Err(error) if log_dir.is_none() && zoolet::runtime::offline::lacks_its_journal(source) => {
            let advice = "If the server had a dataLogDir, name it with --log-dir.";
            return Err(format!("{error}\nNothing was restored. {advice}").into());
        }
        Err(error) => return Err(format!("{error}\nNothing was restored.").into()),
    };
    print(&format!("Restored {}.", describe_state(&state)));
    print(&format!("Sessions ended, with their ephemeral znodes: {}.", state.sessions));
    crate::import::say_how_to_start(&config)
}
