//! A remote session's settings, under the names that ZooKeeper's Java client gives them.

use super::target::Target;
use crate::model::{Error, ErrorCode, Result};

pub struct Options {
    pub(super) target: Target,
    /// Unless the server says.
    pub(super) max_request_bytes: usize,
}

impl Options {
    pub fn new(target: Target, settings: &[(String, String)]) -> Result<Self> {
        let mut options = Self { target, max_request_bytes: 0xfffff };
        for (key, value) in settings {
            let bad = |why: &str| Error::new(ErrorCode::BadConfig, format!("{key:?}: {why}"));
            match key.strip_prefix("zookeeper.").unwrap_or(key) {
                "jute.maxbuffer" => {
                    options.max_request_bytes =
                        value.trim().parse().map_err(|_| bad("expected a number of bytes"))?;
                }
                _ => return Err(bad("a remote session has no such setting")),
            }
        }
        Ok(options)
    }
}
