//! What the checking commands share: exit codes, and output that is safe for a terminal.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Write as _};
use std::process::ExitCode;

use serde_json::Value;
use zoolet::digest::{Camps, Verdict};

pub const EXIT_CODES: &str = "Exit status: 0 agree, 3 diverged, 4 could not check, 2 wrong usage.";

pub fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Agree => 0,
        Verdict::Diverged => 3,
        Verdict::CouldNotCheck => 4,
    })
}

pub fn name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Agree => "agree",
        Verdict::Diverged => "diverged",
        Verdict::CouldNotCheck => "could not check",
    }
}

/// Ends the command when the check itself has failed.
pub fn give_up(error: impl std::fmt::Display) -> ExitCode {
    eprintln!("error: {error}");
    exit_code(Verdict::CouldNotCheck)
}

pub fn misuse(message: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{message}\n")).exit()
}

/// False if the line could not be written. A closed pipe needs no message.
pub fn print(line: &str) -> bool {
    let outcome = writeln!(io::stdout(), "{line}");
    if let Some(error) = outcome.as_ref().err().filter(|e| e.kind() != ErrorKind::BrokenPipe) {
        eprintln!("error: cannot write the report: {error}");
    }
    outcome.is_ok()
}

/// JSON itself lets DEL, the C1 controls and direction marks through.
pub fn safe_json(value: &Value) -> String {
    let mut safe = String::new();
    for character in value.to_string().chars() {
        if character <= '~' || character.escape_debug().len() == 1 {
            safe.push(character);
        } else {
            let mut units = [0; 2];
            character.encode_utf16(&mut units).iter().for_each(|u| _ = write!(safe, "\\u{u:04x}"));
        }
    }
    safe
}

/// The replicas' names, by their numbers.
pub struct Names(pub Vec<String>);

impl Names {
    pub fn of<'a>(&self, numbers: impl IntoIterator<Item = &'a usize>) -> Vec<&str> {
        numbers.into_iter().map(|&number| self.0[number].as_str()).collect()
    }

    pub fn of_camps(&self, camps: &Camps) -> Vec<Vec<&str>> {
        camps.0.iter().map(|camp| self.of(camp)).collect()
    }

    pub fn list<'a>(&self, numbers: impl IntoIterator<Item = &'a usize>) -> String {
        let names = self.of(numbers).into_iter().map(|name| name.escape_debug().to_string());
        names.collect::<Vec<_>>().join(", ")
    }

    pub fn sides(&self, camps: &Camps) -> String {
        camps.0.iter().map(|camp| self.list(camp)).collect::<Vec<_>>().join(" against ")
    }

    pub fn blame<'a>(&self, odd: impl IntoIterator<Item = &'a usize>) -> String {
        match self.list(odd) {
            none if none.is_empty() => "there is no majority, so no odd one out".into(),
            odd => format!("odd one out: {odd}"),
        }
    }
}
