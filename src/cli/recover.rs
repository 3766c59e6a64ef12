//! `zoolet recover`: going on after a majority of the voters, or a lone server's data, is damaged or lost.

use std::path::PathBuf;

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

pub fn run(Options { server, force }: &Options) -> Outcome {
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
