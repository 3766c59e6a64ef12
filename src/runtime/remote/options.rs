//! A remote session's settings, under the names that ZooKeeper's Java client gives them.

use super::target::Target;
use crate::config::security::{SessionKeys, SessionSecurity};
use crate::model::{Error, ErrorCode, Result};

pub struct Options {
    pub(super) target: Target,
    /// Unless the server says.
    pub(super) max_request_bytes: usize,
    pub(super) security: SessionSecurity,
}

impl Options {
    pub fn new(target: Target, settings: &[(String, String)]) -> Result<Self> {
        let (mut max_request_bytes, mut keys) = (0xfffff, SessionKeys::default());
        for (key, value) in settings {
            let bad = |why: &str| Error::new(ErrorCode::BadConfig, format!("{key:?}: {why}"));
            match key.strip_prefix("zookeeper.").unwrap_or(key) {
                "jute.maxbuffer" => {
                    max_request_bytes =
                        value.trim().parse().map_err(|_| bad("expected a number of bytes"))?;
                }
                key if keys.set(key, value).map_err(|why| bad(&why))? => {}
                _ => return Err(bad("a remote session has no such setting")),
            }
        }
        let security = keys.check().map_err(|why| Error::new(ErrorCode::BadConfig, why))?;
        Ok(Self { target, max_request_bytes, security })
    }
}
