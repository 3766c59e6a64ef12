//! Why a command failed, as a message and as an exit status that a script can act on.

use std::io::{self, Write};

use serde_json::json;
use zoolet::{Error, ErrorCode};

use super::show;
use crate::report::safe_json;

pub const EXIT_CODES: &str = "\
Exit status:
  0  done                    4  no server or no leader; nothing was done
  1  any other failure       5  no such znode
  2  wrong usage             6  the znode exists, has children or has another version
  3  replicas have diverged  7  not permitted
                             8  a write may or may not have happened";

pub type Done<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    Refused(Error),
    Usage(String),
    Diverged(String),
    Other(String),
    Interrupted,
    /// Whoever reads the output has had enough, as `head` does.
    ClosedPipe,
}

impl Failure {
    pub fn code(&self) -> Option<ErrorCode> {
        if let Self::Refused(error) = self { Some(error.code()) } else { None }
    }

    fn exit_status(&self) -> u8 {
        use ErrorCode::*;
        match self {
            Self::ClosedPipe => 0,
            Self::Other(_) => 1,
            Self::Usage(_) => 2,
            Self::Diverged(_) => 3,
            Self::Interrupted => 130,
            Self::Refused(error) => match error.code() {
                BadArguments | BadConfig | InvalidAcl => 2,
                NoLeader | SessionExpired => 4,
                NoNode => 5,
                NodeExists | NotEmpty | BadVersion => 6,
                NoAuth | AuthFailed | AuthRequired => 7,
                code if code.is_outcome_unknown() => 8,
                _ => 1,
            },
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// The same error, with more said.
pub fn with_hint(error: &Error, hint: &str) -> Failure {
    Error::new(error.code(), format!("{error}; {hint}")).into()
}

/// Tells of a failure on standard error, and gives the exit status.
pub fn report(outcome: Done, as_json: bool) -> u8 {
    let Err(failure) = outcome else { return 0 };
    let (kind, message) = match &failure {
        Failure::ClosedPipe => return failure.exit_status(),
        Failure::Refused(error) => (format!("{:?}", error.code()), error.to_string()),
        Failure::Usage(message) => ("Usage".into(), message.clone()),
        Failure::Diverged(message) => ("Diverged".into(), message.clone()),
        Failure::Other(message) => ("Other".into(), message.clone()),
        Failure::Interrupted => ("Interrupted".into(), "interrupted".into()),
    };
    note(&match as_json {
        true => safe_json(&json!({"error": kind, "message": message})),
        false => format!("error: {message}"),
    });
    failure.exit_status()
}

/// A line for the user that is no part of the output.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", show::line(line));
}
