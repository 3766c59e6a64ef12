//! ZooKeeper's rules for znode paths.

/// ZooKeeper has neither limit. They bound the work of finding the watches above a znode.
pub const MAX_BYTES: usize = 32 << 10;
pub const MAX_DEPTH: usize = 1000;

/// Why `path` cannot name a znode, if it cannot.
pub fn check(path: &str) -> Result<(), &'static str> {
    let Some(names) = path.strip_prefix('/') else {
        return Err("it must start with /");
    };
    if names.is_empty() {
        return Ok(());
    }
    if names.ends_with('/') {
        return Err("it must not end with /");
    }
    if path.len() > MAX_BYTES {
        return Err("it is longer than the limit of 32768 bytes");
    }
    for (depth, name) in names.as_bytes().split(|&byte| byte == b'/').enumerate() {
        match name {
            _ if depth == MAX_DEPTH => return Err("it is deeper than the limit of 1000 names"),
            b"" => return Err("it has an empty name (//)"),
            b"." | b".." => return Err("it has a relative name (. or ..)"),
            _ => {}
        }
    }
    // ZooKeeper tests UTF-16 units, and so refuses everything beyond U+FFFF as surrogates.
    let allowed = |c| matches!(c, ' '..='~' | '\u{a0}'..='\u{d7ff}' | '\u{f900}'..='\u{ffef}');
    if names.chars().all(allowed) {
        Ok(())
    } else {
        Err("it has a control character, an emoji or another character that ZooKeeper forbids")
    }
}

/// Everything before the last slash, or the root if that is the first. `None` without a slash.
pub fn parent(path: &str) -> Option<&str> {
    let slash = path.bytes().rposition(|byte| byte == b'/')?;
    Some(&path[..slash.max(1)])
}

/// `path` itself, then each ancestor up to the root.
pub fn lineage(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path).filter(|_| *path != "/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_zookeepers_rules() {
        for good in ["/", "/a", "/a/b c", "/...", "/.a", "/é/名"] {
            assert_eq!(check(good), Ok(()), "{good}");
        }
        for bad in ["", "a", "/a/", "//a", "/a/./b", "/..", "/a\0", "/\x7f", "/😀", "/\u{fffd}"] {
            assert!(check(bad).is_err(), "{bad:?}");
        }
        assert_eq!(check(&"/a".repeat(MAX_DEPTH)), Ok(()));
        assert!(check(&"/a".repeat(MAX_DEPTH + 1)).is_err());
        assert!(check(&format!("/{}", "a".repeat(MAX_BYTES))).is_err());
        assert_eq!(lineage("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
    }
}
