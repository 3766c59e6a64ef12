//! `zoolet completions`: scripts for the Tab key of the user's own shell.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Arguments, Outcome};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  zoolet completions bash > ~/.local/share/bash-completion/completions/zoolet
  zoolet completions zsh > ~/.zfunc/_zoolet
  zoolet completions fish > ~/.config/fish/completions/zoolet.fish")]
pub struct Options {
    /// The shell that is to read it
    shell: Shell,
}

pub fn run(options: &Options) -> Outcome {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Arguments::command(), "zoolet", &mut script);
    crate::report::print(String::from_utf8(script)?.trim_end());
    Ok(())
}
