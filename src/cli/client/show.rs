//! Turning what servers and their users say into text that steers no terminal, and into JSON.

use std::fmt::Write;
use std::time::{Duration, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use zoolet::tree::Summary;
use zoolet::{SessionId, Stat};

/// The first that RFC 3339 cannot write, in milliseconds since 1970.
const YEAR_10000: u64 = 253_402_300_800_000;

/// Controls, and the marks that reorder or break the text around them.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(bytes: &[u8], kept: &[char]) -> String {
    let mut shown = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if !is_unsafe(character) || kept.contains(&character) => shown.push(character),
                '\0'..='\x7f' => _ = write!(shown, "{}", (character as u8).escape_ascii()),
                _ => shown.extend(character.escape_unicode()),
            }
        }
        let _ = write!(shown, "{}", chunk.invalid().escape_ascii());
    }
    shown
}

pub fn line(text: impl AsRef<[u8]>) -> String {
    escape(text.as_ref(), &[])
}

/// Keeps line ends and tabs.
pub fn lines(bytes: &[u8]) -> String {
    escape(bytes, &['\n', '\t'])
}

/// Pads each column to its widest cell.
pub fn table(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| {
        // A row's last cell may run on.
        let cells = rows.iter().filter(|row| column + 1 < row.len());
        cells.map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let pad = |row: &Vec<String>| {
        let padded = |(cell, width): (&String, &usize)| {
            cell.clone() + &" ".repeat(width.saturating_sub(cell.chars().count()))
        };
        row.iter().zip(&widths).map(padded).collect::<Vec<_>>().join("  ").trim_end().into()
    };
    rows.iter().map(pad).collect()
}

pub fn time(millis: i64) -> String {
    match u64::try_from(millis) {
        Ok(since @ ..YEAR_10000) => {
            humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(since)).to_string()
        }
        _ => format!("{millis} ms"),
    }
}

pub fn owner(stat: &Stat) -> Option<String> {
    (stat.ephemeral_owner != SessionId::NONE).then(|| stat.ephemeral_owner.to_string())
}

/// Zxids and session ids are strings, since they do not fit the numbers of most JSON readers.
pub fn stat_json(stat: &Stat) -> Value {
    json!({
        "czxid": stat.czxid.to_string(),
        "mzxid": stat.mzxid.to_string(),
        "pzxid": stat.pzxid.to_string(),
        "ctime": stat.ctime,
        "mtime": stat.mtime,
        "version": stat.version,
        "cversion": stat.cversion,
        "aversion": stat.aversion,
        "ephemeral_owner": owner(stat),
        "data_length": stat.data_length,
        "num_children": stat.num_children,
    })
}

pub fn path_and_stat(path: &str, stat: &Stat) -> Value {
    json!({"path": path, "stat": stat_json(stat)})
}

pub fn znode_json(path: &str, data: &[u8], stat: &Stat) -> Value {
    let mut value = path_and_stat(path, stat);
    match str::from_utf8(data) {
        Ok(text) => value["data"] = text.into(),
        Err(_) => value["data_base64"] = BASE64_STANDARD.encode(data).into(),
    }
    value
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn describe_state(Summary { zxid, digest, znodes, .. }: &Summary) -> String {
    format!("{} at zxid {zxid}, with digest {digest}", count(*znodes, "znode"))
}
