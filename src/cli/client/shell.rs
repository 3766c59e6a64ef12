//! `zoolet shell`: the client commands over one session, typed or from a script.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use clap::{CommandFactory, Parser, Subcommand};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor};
use zoolet::{Error, ErrorCode};

use super::completion::Completion;
use super::connection::{self, Connection};
use super::context::Context;
use super::failure::{self, Done, Failure, note};
use super::{Command, show};

#[derive(clap::Args)]
#[command(after_help = "\
It takes the client commands without the word zoolet, and cd, pwd, auth, help and exit. Paths may be
relative, and words are quoted as in sh. Tab completes commands, options and paths. Ctrl-C ends a
command, Ctrl-R searches the history, and Ctrl-D leaves.

The history is kept, owner-only, in $XDG_STATE_HOME/zoolet/history or ~/.local/state/zoolet/history.
It leaves out auth, and any line that starts with a space.

From a pipe or a file it runs each line, and stops at the first that fails, with that exit status.

Examples:
  zoolet shell --server a:2181,b:2181
  zoolet shell < setup.txt")]
pub struct Options {
    /// Keep no history on disk
    #[arg(long)]
    no_history: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Parser)]
#[command(multicall = true, help_template = "{subcommands}\n\nFor more, type: help COMMAND")]
struct Line {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    #[command(flatten)]
    Client(Command<Form>),
    /// Go to a znode, where relative paths then start
    Cd {
        #[arg(default_value = "/")]
        path: String,
    },
    /// Print where relative paths start
    Pwd,
    /// Add an identity, such as digest:USER:PASSWORD
    Auth {
        #[arg(value_name = "SCHEME:SECRET")]
        identity: String,
    },
    /// Close the session and leave
    #[command(alias = "quit")]
    Exit,
}

#[derive(clap::Args)]
struct Form {
    /// Print JSON, one value to a line; errors too
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> ExitCode {
    let outcome = Context::new(&options.connection, true).and_then(|cx| {
        cx.session()?;
        let shell = Shell { cx: &cx, is_json: options.connection.json };
        if io::stdin().is_terminal() { shell.converse(options) } else { shell.run_script() }
    });
    outcome.unwrap_or_else(|why| failure::report(Err(why), options.connection.json)).into()
}

struct Shell<'a> {
    cx: &'a Context,
    is_json: bool,
}

impl Shell<'_> {
    fn run_script(&self) -> Done<u8> {
        for line in io::stdin().lines() {
            match self.run_line(&line?) {
                ControlFlow::Continue(0) => {}
                ControlFlow::Continue(status) => return Ok(status),
                ControlFlow::Break(()) => break,
            }
            if self.cx.interrupt.is_raised() {
                return Err(Failure::Interrupted);
            }
        }
        Ok(0)
    }

    fn converse(&self, options: &Options) -> Done<u8> {
        let broken = |error: ReadlineError| Failure::Other(format!("the terminal failed: {error}"));
        let config =
            Config::builder().completion_type(CompletionType::List).history_ignore_space(true);
        let config = config.max_history_size(1000).map_err(broken)?.build();
        let mut editor = Editor::<_, DefaultHistory>::with_config(config).map_err(broken)?;
        editor.set_helper(Some(Completion::new(self.cx, Line::command())));
        let mut history = if options.no_history { None } else { history_file() };
        // There is none at first.
        history.iter().for_each(|file| _ = editor.load_history(file));
        self.cx.interrupt.catch_only_ctrl_c()?;
        note(&format!(
            "Connected to {}. Type help for the commands.",
            self.cx.settings.borrow().hosts
        ));
        loop {
            let line = match editor.readline(&format!("zoolet {}> ", show::line(self.cx.path("."))))
            {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(0),
                Err(error) => return Err(broken(error)),
            };
            // By its words and not its grammar, so that a mistyped line keeps its secret too.
            if !line
                .split_whitespace()
                .any(|word| matches!(word, "auth" | "--auth") || word.starts_with("--auth="))
            {
                editor.add_history_entry(&line).map_err(broken)?;
            }
            if let Some(Err(error)) = history.as_ref().map(|file| editor.append_history(file)) {
                note(&format!("The history is not saved: {error}"));
                history = None;
            }
            self.cx.interrupt.lower();
            if self.run_line(&line).is_break() {
                return Ok(0);
            }
        }
    }

    /// Goes on with the line's exit status, unless the user leaves.
    fn run_line(&self, line: &str) -> ControlFlow<(), u8> {
        let Some(words) = shlex::split(line) else {
            let unclosed = Failure::Usage("a quotation is not closed".into());
            return ControlFlow::Continue(failure::report(Err(unclosed), self.is_json));
        };
        // The help's examples can be pasted as they are.
        let words = words.strip_prefix(&["zoolet".into()]).unwrap_or(&words);
        if words.is_empty() {
            return ControlFlow::Continue(0);
        }
        let verb = match Line::try_parse_from(words) {
            Ok(line) => line.verb,
            Err(help_or_mistake) => {
                let _ = help_or_mistake.print();
                return ControlFlow::Continue(help_or_mistake.exit_code() as u8);
            }
        };
        self.cx.is_json.set(self.is_json);
        let outcome = match verb {
            Verb::Client(command) => command.dispatch(|form, run| {
                self.cx.is_json.set(self.is_json || form.json);
                run(self.cx)
            }),
            Verb::Cd { path } => self.go_to(self.cx.path(&path)),
            Verb::Pwd => self.cx.line(&self.cx.path(".")),
            Verb::Auth { identity } => self.authenticate(&identity),
            Verb::Exit => return ControlFlow::Break(()),
        };
        ControlFlow::Continue(failure::report(outcome.and(self.cx.flush()), self.cx.is_json.get()))
    }

    fn go_to(&self, path: String) -> Done {
        // A znode that may not be read can still have children that may.
        let found =
            super::walk::unless(ErrorCode::NoAuth, self.cx.wait(self.cx.session()?.exists(&path)))?;
        if found == Some(None) {
            let code = ErrorCode::NoNode;
            return Err(Error::new(code, format!("{code}: {path:?}")).into());
        }
        self.cx.directory.as_ref().map(|directory| directory.replace(path));
        Ok(())
    }

    fn authenticate(&self, identity: &str) -> Done {
        let (scheme, secret) = connection::identity(identity)?;
        self.cx.wait(self.cx.session()?.add_auth(&scheme, &*secret))?;
        // For the next session too, should this one expire.
        self.cx.settings.borrow_mut().identities.push((scheme, secret));
        Ok(())
    }
}

fn history_file() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let directory = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("zoolet");
    // If this fails, so does saving, which says why.
    let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory);
    Some(directory.join("history"))
}
