use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! error_codes {
    ($($name:ident = $number:literal, $text:literal;)*) => {
        /// What went wrong. Numbers above -1000 are ZooKeeper's; the rest are Zoolet's own and
        /// never cross the client port.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(i32)]
        pub enum ErrorCode {
            $(#[doc = $text] $name = $number,)*
        }

        impl ErrorCode {
            /// Every code, for bindings that make a constant or class of each.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn from_number(number: i32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

error_codes! {
    SystemError = -1, "internal error";
    RuntimeInconsistency = -2, "not attempted, because an earlier part of the multi failed";
    DataInconsistency = -3, "this replica's data differs from the leader's";
    ConnectionLoss = -4, "contact with the ensemble was lost; a write may or may not have happened";
    MarshallingError = -5, "malformed request";
    Unimplemented = -6, "operation not supported";
    OperationTimeout = -7, "timed out; a write may or may not have happened";
    BadArguments = -8, "invalid argument";
    UnknownSession = -12, "the server does not know this session";
    NewConfigNoQuorum = -13, "too few voters of the new membership are connected and up to date";
    ReconfigInProgress = -14, "another change of membership is in progress";
    NoNode = -101, "no such znode";
    NoAuth = -102, "not permitted by the ACL";
    BadVersion = -103, "version does not match";
    NoChildrenForEphemerals = -108, "an ephemeral znode cannot have children";
    NodeExists = -110, "znode already exists";
    NotEmpty = -111, "znode has children";
    SessionExpired = -112, "session expired";
    InvalidAcl = -114, "invalid ACL";
    AuthFailed = -115, "authentication failed";
    SessionMoved = -118, "the session has moved to another server; nothing was done";
    NotReadOnly = -119, "this server is read-only";
    EphemeralOnLocalSession = -120, "a local session of Apache ZooKeeper cannot own a znode";
    NoWatcher = -121, "no such watch";
    ReconfigDisabled = -123, "reconfiguration is disabled";
    AuthRequired = -124, "the server requires authentication";
    QuotaExceeded = -125, "a limit was exceeded";
    Throttled = -127, "the server is overloaded; nothing was done";
    BadConfig = -1001, "invalid configuration";
    DirectoryLocked = -1002, "data directory is in use";
    CannotListen = -1003, "cannot listen on the address";
    Storage = -1004, "disk operation failed";
    Corrupt = -1005, "stored data is damaged";
    NoLeader = -1006, "no leader could be reached; nothing was done";
    Closed = -1007, "closed; nothing was done";
    Cancelled = -1008, "cancelled; a write may or may not have happened";
}

impl ErrorCode {
    pub fn number(self) -> i32 {
        self as i32
    }

    /// Whether a write that failed with this may have happened all the same. After any other
    /// error, it did not.
    pub fn is_outcome_unknown(self) -> bool {
        matches!(
            self,
            Self::ConnectionLoss
                | Self::OperationTimeout
                | Self::Cancelled
                | Self::SystemError
                | Self::DataInconsistency
        )
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.description())
    }
}

/// A code to act on, and a message that names the path, setting, file or limit concerned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: ErrorCode,
    message: String,
    failed_part: Option<u32>,
    /// A call of several steps had done some of them.
    is_partial: bool,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), failed_part: None, is_partial: false }
    }

    pub(crate) fn in_part(self, part: usize) -> Self {
        Self { failed_part: part.try_into().ok(), ..self }
    }

    /// Which operation of a multi failed, counting from 0.
    pub fn failed_part(&self) -> Option<usize> {
        self.failed_part.map(|part| part as usize)
    }

    /// `done` says what the call had done before this.
    pub(crate) fn after(self, done: &str) -> Self {
        let message =
            format!("stopped after {done}: {}", self.message.replace("; nothing was done", ""));
        Self { message, is_partial: true, ..self }
    }

    /// Whether the call may have taken effect all the same, in whole or in part. If not, it did not.
    pub fn is_outcome_unknown(&self) -> bool {
        self.is_partial || self.code.is_outcome_unknown()
    }

    pub fn code(&self) -> ErrorCode {
        self.code
    }
}

impl From<ErrorCode> for Error {
    fn from(code: ErrorCode) -> Self {
        Self::new(code, code.description())
    }
}
