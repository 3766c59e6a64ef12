//! The kinds of value that settings take. An error says what was expected, never what was given.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Secret, WordWhitelist};
use crate::model::ServerId;

pub(super) type Parsed<T> = Result<T, String>;

/// The most that ZooKeeper's settings and its protocol's timeouts can hold.
pub(super) const INT_MAX: u64 = i32::MAX as u64;

/// Decimal, or hexadecimal after `0x`, as `jute.maxbuffer` is often written.
pub(super) fn number<T: TryFrom<u64>>(text: &str, range: RangeInclusive<u64>) -> Parsed<T> {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let within = parsed.ok().filter(|number| range.contains(number));
    within
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
}

pub(super) fn millis(text: &str, range: RangeInclusive<u64>) -> Parsed<Duration> {
    number(text, range).map(Duration::from_millis).map_err(|why| why + " (milliseconds)")
}

/// As in ZooKeeper, -1 asks for the default.
pub(super) fn session_timeout(text: &str) -> Parsed<Option<Duration>> {
    (text != "-1").then(|| millis(text, 1..=INT_MAX)).transpose()
}

/// Here 0 means no bound; a timeout of 0 would tell a client that its session has expired.
pub(super) fn least_session_timeout(text: &str) -> Parsed<Option<Duration>> {
    session_timeout(if text == "0" { "1" } else { text })
}

/// As in ZooKeeper, -1 means unlimited, like 0.
pub(super) fn connection_limit(text: &str) -> Parsed<usize> {
    if text == "-1" { Ok(0) } else { number(text, 0..=INT_MAX) }
}

/// Files that turn ZooKeeper's purging off often say 0 here too, which means the default.
pub(super) fn retain_count(text: &str) -> Parsed<Option<usize>> {
    number(text, 0..=INT_MAX).map(|count| Some(count).filter(|&count| count != 0))
}

/// KiB, as bytes. With 0 or -1 ZooKeeper takes no snapshots by size; here they mean the default.
pub(super) fn snapshot_size(text: &str) -> Parsed<Option<u64>> {
    let bytes = || number(text, 1..=INT_MAX).map(|kib: u64| kib << 10);
    (!matches!(text, "0" | "-1")).then(bytes).transpose()
}

pub(super) fn server_id(text: &str) -> Parsed<ServerId> {
    number(text, 0..=i64::MAX as u64).map(ServerId)
}

pub(super) fn flag(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" => Ok(true),
        "false" | "no" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

pub(super) fn is_observer(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "observer" => Ok(true),
        "participant" => Ok(false),
        _ => Err("expected participant or observer".into()),
    }
}

pub(super) fn path(text: &str) -> Parsed<PathBuf> {
    if text.is_empty() {
        Err("expected a path".into())
    } else if text.contains(char::is_control) {
        Err("the path holds a control character; in a file, write \\\\ for a backslash".into())
    } else if text.starts_with(['"', '\'']) {
        Err("write the path without quotes".into())
    } else {
        Ok(text.into())
    }
}

pub(super) fn secret(bytes: &[u8]) -> Parsed<Secret> {
    if bytes.is_empty() { Err("the secret is empty".into()) } else { Ok(Secret(bytes.to_vec())) }
}

pub(super) fn digest_identity(text: &str) -> Parsed<Secret> {
    let is_sha1 = |hash| BASE64_STANDARD.decode(hash).is_ok_and(|hash| hash.len() == 20);
    match text.split_once(':') {
        Some((_, hash)) if is_sha1(hash) => secret(text.as_bytes()),
        _ => Err("expected user:hash, the hash being the base64 SHA-1 of user:password".into()),
    }
}

pub(super) fn words(text: &str) -> Parsed<WordWhitelist> {
    let is_word = |word: &str| word == "*" || word.bytes().all(|byte| byte.is_ascii_lowercase());
    if text.split(',').map(str::trim).all(is_word) {
        Ok(WordWhitelist::new(text))
    } else {
        Err("expected * or lower-case words with commas between them".into())
    }
}
