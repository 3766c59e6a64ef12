//! `zoolet recover`: going on after a majority of the voters, or a lone server's data, is damaged or lost.

use std::path::{Path, PathBuf};

use zoolet::journal::FileName;
use zoolet::runtime::offline;
use zoolet::{Config, ErrorCode, Server};

use crate::Outcome;

#[derive(clap::Args)]
#[command(after_help = "\
Steps:
  1. Stop every server.
  2. Run `zoolet recover zoo.cfg` on each survivor, and choose the one with the highest zxid.
  3. Run `zoolet recover --force zoo.cfg` on that one.
  4. Move the data of all the others aside (keep myid), and give them join=true.
  5. Start them all.

Writes that only the lost servers held are gone, even if they were acknowledged.")]
pub struct Options {
    /// The server's zoo.cfg, or the data directory of a lone server that has no dataLogDir
    server: PathBuf,
    /// Do it. Without this, only say what the server holds
    #[arg(long)]
    force: bool,
}

/// Whether it is a server's dataDir with no segment of the journal, as when those are in a dataLogDir.
pub fn lacks_its_journal(directory: &Path) -> bool {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let names: Vec<_> =
        entries.filter_map(|it| FileName::parse(it.file_name().to_str()?)).collect();
    let is_segment =
        |it: &FileName| matches!(it, FileName::Segment(_) | FileName::DamagedSegment(_));
    names.contains(&FileName::Manifest) && !names.iter().any(is_segment)
}

pub fn run(Options { server, force }: &Options) -> Outcome {
    // Going on would take a sound journal for lost, and drop every write since the last snapshot.
    if lacks_its_journal(server) {
        let advice = "give the server's zoo.cfg, which names its dataLogDir if it has one";
        return Err(format!("{server:?} holds no journal: {advice}").into());
    }
    let config = if server.is_dir() { Config::new(server) } else { Config::from_file(server)? };
    if *force {
        let last = Server::recover(&config)?;
        println!(
            "This server keeps its transactions up to zxid {last}, and will found the ensemble anew."
        );
        if !config.check()?.membership.members().is_empty() {
            println!("Start it, and start any other members on empty directories with join=true.");
        }
        return Ok(());
    }
    match offline::last_zxid(&config) {
        Ok(last) => println!("This server holds transactions up to zxid {last}."),
        Err(damage) if damage.code() == ErrorCode::Corrupt => {
            println!("This server's data is damaged: {damage}");
            println!("Recovering would keep what comes before the damage, and set the rest aside.");
        }
        Err(error) => return Err(error.into()),
    }
    println!("Nothing was recovered. To go on from this server's data, add --force; see --help.");
    Ok(())
}
