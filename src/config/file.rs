//! Reading `zoo.cfg` and the files that it leads to.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::properties::{self, Property};
use super::{Config, Secret, bad, bad_value, keys, shown, value};
use crate::model::{Error, Result, ServerId};

const MAX_FILE_BYTES: u64 = 1 << 20;

impl Config {
    /// Applies a file's properties. Of those with one key, only the last counts.
    pub(super) fn load(&mut self, path: &Path, properties: Vec<Property>) -> Result<()> {
        let last: HashMap<_, _> = properties.iter().map(|each| (&each.key, each)).collect();
        let (winners, losers): (Vec<_>, Vec<_>) =
            properties.iter().partition(|each| last[&each.key].line == each.line);
        for Property { line, key, value } in winners {
            check_as_saved(key, value)
                .and_then(|()| self.set(key, value))
                .map_err(|error| at_line(path, *line, error))?;
        }
        for Property { key, value, .. } in losers {
            let winner = last[key];
            if *value != winner.value && keys::is_setting(key) {
                let warning = format!("given more than once; line {} counts", winner.line);
                self.warnings.insert(key.clone(), warning);
            }
        }
        Ok(())
    }

    /// Takes the members from a `dynamicConfigFile`.
    pub(super) fn load_members(&mut self, path: &Path) -> Result<()> {
        if let Some(id) = self.given.members.keys().next() {
            return Err(bad(format!("server.{id} belongs in the dynamicConfigFile, {path:?}")));
        }
        let properties =
            read_properties(path).map_err(|e| bad(format!("dynamicConfigFile: {e}")))?;
        let belongs =
            |key: &str| ["server.", "group.", "weight."].iter().any(|s| key.starts_with(s));
        if let Some(Property { line, key, .. }) = properties.iter().find(|p| !belongs(&p.key)) {
            let why = format!("{}: a dynamicConfigFile holds only server.N lines", shown(key));
            return Err(at_line(path, *line, why));
        }
        if properties.is_empty() {
            // Going on as a lone server would split it from its ensemble.
            return Err(bad(format!("dynamicConfigFile: {path:?} has no server.N line")));
        }
        self.load(path, properties)
    }
}

/// Catches what would otherwise quietly become part of a value, such as a directory's name.
fn check_as_saved(key: &str, value: &str) -> Result<()> {
    let has_comment = value.starts_with('#') || value.contains(" #") || value.contains("\t#");
    if has_comment && keys::is_plain_setting(key) {
        Err(bad_value(key, value, "a comment needs a line of its own"))
    } else if value.contains(char::REPLACEMENT_CHARACTER) && keys::is_setting(key) {
        Err(bad(format!("{}: the value is not UTF-8; save the file as UTF-8", shown(key))))
    } else {
        Ok(())
    }
}

pub(super) fn read_properties(path: &Path) -> Result<Vec<Property>> {
    let text = read_text(path).map_err(|error| cannot_read(path, error))?;
    let parsed = properties::parse(&text)
        .map_err(|line| at_line(path, line, r"bad \u escape; write \\ for a backslash"))?;
    let trim = |Property { line, key, value }| Property {
        line,
        key: keys::bare(key.trim()).into(),
        value: value.trim().into(),
    };
    Ok(parsed.into_iter().map(trim).collect())
}

/// `None` if there is no such file.
pub(super) fn read_myid(path: &Path) -> Result<Option<ServerId>> {
    let text = match read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|error| cannot_read(path, error))?,
    };
    let first_line = text.trim().lines().next().unwrap_or_default().trim();
    let id = value::server_id(first_line);
    id.map(Some).map_err(|why| bad(format!("{path:?} holds \"{}\": {why}", shown(first_line))))
}

pub(super) fn read_secret(path: &Path) -> Result<Secret> {
    let refuse = |why: String| bad(format!("peerSecretFile={path:?}: {why}"));
    let mut bytes = read_bytes(path).map_err(|error| refuse(error.to_string()))?;
    while bytes.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
    value::secret(&bytes).map_err(refuse)
}

/// UTF-8, unless a byte order mark says otherwise, as Windows tools write one.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    Ok(match &read_bytes(path)?[..] {
        [0xff, 0xfe, text @ ..] => utf16(text, u16::from_le_bytes),
        [0xfe, 0xff, text @ ..] => utf16(text, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => String::from_utf8_lossy(text).into_owned(),
    })
}

pub(super) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("the file is larger than 1 MiB"));
    }
    Ok(bytes)
}

fn cannot_read(path: &Path, error: io::Error) -> Error {
    bad(format!("cannot read {path:?}: {error}"))
}

fn at_line(path: &Path, line: usize, why: impl std::fmt::Display) -> Error {
    bad(format!("{path:?}, line {line}: {why}"))
}
