//! What a command works with: a session, a place in the tree, its output, and Ctrl-C.

use std::cell::{Cell, RefCell};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Stdout, Write};
use std::time::Duration;

use serde_json::Value;
use zoolet::{Call, Session, SessionState};

use super::connection::{Connection, Settings};
use super::failure::{Done, Failure, note};
use super::show;
use crate::interrupt::Interrupt;
use crate::report::safe_json;

/// How soon a wait notices Ctrl-C.
pub const GLANCE: Duration = Duration::from_millis(100);

pub struct Context {
    pub settings: RefCell<Settings>,
    /// In the shell, where relative paths start. Elsewhere there are none.
    pub directory: Option<RefCell<String>>,
    pub interrupt: Interrupt,
    pub is_json: Cell<bool>,
    pub is_terminal: bool,
    session: RefCell<Option<Session>>,
    out: RefCell<BufWriter<Stdout>>,
}

impl Context {
    pub fn new(connection: &Connection, in_shell: bool) -> Done<Self> {
        Ok(Self {
            settings: connection.settings()?.into(),
            directory: in_shell.then(|| String::from("/").into()),
            interrupt: Interrupt::default(),
            is_json: connection.json.into(),
            is_terminal: io::stdout().is_terminal(),
            session: RefCell::default(),
            out: BufWriter::new(io::stdout()).into(),
        })
    }

    pub fn in_shell(&self) -> bool {
        self.directory.is_some()
    }

    /// Connects when first asked, so that a mistake in the arguments is reported without waiting.
    pub fn session(&self) -> Done<Session> {
        match self.open_session() {
            Some(zk) if zk.state() != SessionState::Expired => return Ok(zk),
            Some(_) => note("The session has expired, with its ephemeral znodes. Opening another."),
            None => {}
        }
        let settings = self.settings.borrow();
        let zk = self.wait(settings.client(&settings.hosts).connect())?;
        self.session.replace(Some(zk.clone()));
        Ok(zk)
    }

    pub fn open_session(&self) -> Option<Session> {
        self.session.borrow().clone()
    }

    /// Runs `work` with a session that sees the real root, whatever path follows the hosts.
    pub fn at_real_root<T>(&self, work: impl FnOnce(&Session) -> Done<T>) -> Done<T> {
        let settings = self.settings.borrow();
        if !settings.has_chroot() {
            return work(&self.session()?);
        }
        let zk = self.wait(settings.client(settings.hosts_alone()).connect())?;
        let outcome = work(&zk);
        zk.close();
        outcome
    }

    pub fn wait<T>(&self, mut call: Call<T>) -> Done<T> {
        while !self.interrupt.is_raised() {
            if let Some(result) = call.wait_for(GLANCE) {
                return Ok(result?);
            }
        }
        Err(Failure::Interrupted)
    }

    /// The znode that the user means. What is not a path is left for the session to refuse.
    pub fn path(&self, given: &str) -> String {
        match &self.directory {
            Some(directory) if !given.is_empty() => resolve(&directory.borrow(), given),
            _ => given.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(given).into(),
        }
    }

    /// The same, for a znode that is to be overwritten or deleted. A stray slash is forgiven only
    /// at the prompt, where Tab adds one, so that a script's `/app/$unset` does not mean `/app`.
    pub fn path_to_change(&self, given: &str) -> Done<String> {
        let is_typed = self.in_shell() && io::stdin().is_terminal();
        if !is_typed && given != "/" && (given.ends_with('/') || given.contains("//")) {
            return Err(Failure::Usage(format!("invalid path {given:?}: it has an empty name")));
        }
        Ok(self.path(given))
    }

    // Output.

    /// Prints one result in the form that was asked for.
    pub fn emit(&self, json: impl FnOnce() -> Value, text: impl FnOnce() -> String) -> Done {
        if self.is_json.get() { self.json(&json()) } else { self.line(&text()) }
    }

    /// For a change of which there is nothing to say to a person. A reader that has had enough must
    /// not keep the remaining changes from being made.
    pub fn emit_json_only(&self, json: Value) -> Done {
        match self.is_json.get().then(|| self.json(&json)) {
            None | Some(Err(Failure::ClosedPipe)) => Ok(()),
            Some(outcome) => outcome,
        }
    }

    pub fn json(&self, value: &Value) -> Done {
        self.raw((safe_json(value) + "\n").as_bytes())
    }

    /// Whatever it holds, it stays one line and steers no terminal.
    pub fn line(&self, text: &str) -> Done {
        self.raw((show::line(text) + "\n").as_bytes())
    }

    pub fn table(&self, rows: &[Vec<String>]) -> Done {
        show::table(rows).iter().try_for_each(|row| self.line(row))
    }

    pub fn raw(&self, bytes: &[u8]) -> Done {
        self.out.borrow_mut().write_all(bytes).map_err(unwritable)
    }

    pub fn flush(&self) -> Done {
        self.out.borrow_mut().flush().map_err(unwritable)
    }
}

/// The process may end next, and the ensemble should not have to wait for the session to expire.
impl Drop for Context {
    fn drop(&mut self) {
        self.session.take().inspect(Session::close);
    }
}

fn unwritable(cause: io::Error) -> Failure {
    match cause.kind() {
        ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Other(format!("cannot write the output: {cause}")),
    }
}

pub fn resolve(directory: &str, given: &str) -> String {
    let start = if given.starts_with('/') { "" } else { directory };
    let mut names = Vec::new();
    for name in start.split('/').chain(given.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

pub fn child_of(parent: &str, name: &str) -> String {
    format!("{}/{name}", parent.trim_end_matches('/'))
}
