//! The syntax of Java's `Properties.load`. The crate for it would add a regular-expression engine,
//! over a megabyte, to every program that embeds Zoolet.

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

pub(super) struct Property {
    /// Where it begins, from 1.
    pub line: usize,
    pub key: String,
    pub value: String,
}

/// An error is the number of a line with a bad `\u` escape, the only mistake that there can be.
pub(super) fn parse(text: &str) -> Result<Vec<Property>, usize> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut lines = (1..).zip(lines.map(|line| line.trim_start_matches(BLANKS)));
    let mut properties = Vec::new();
    while let Some((line, mut part)) = lines.next() {
        if part.starts_with(['#', '!']) {
            continue;
        }
        let mut whole = String::new();
        while (part.len() - part.trim_end_matches('\\').len()) % 2 == 1 {
            whole.push_str(&part[..part.len() - 1]);
            part = lines.next().map_or("", |(_, next)| next);
        }
        whole.push_str(part);
        if !whole.is_empty() {
            let (key, value) = split(&whole);
            let (key, value) = unescape(key).zip(unescape(value)).ok_or(line)?;
            properties.push(Property { line, key, value });
        }
    }
    Ok(properties)
}

fn split(line: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let ends_key = |letter: char| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && letter == '\\';
        !was_escaped && (letter == '=' || letter == ':' || BLANKS.contains(&letter))
    };
    let (key, rest) = line.split_at(line.find(ends_key).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

/// By way of UTF-16, since two `\u` escapes may be the halves of one character.
fn unescape(text: &str) -> Option<String> {
    let (mut units, mut letters) = (Vec::new(), text.chars());
    while let Some(letter) = letters.next() {
        let letter = match (letter == '\\').then(|| letters.next()).flatten() {
            Some('u') => {
                let digit = |unit: u16, _| Some(unit << 4 | letters.next()?.to_digit(16)? as u16);
                units.push((0..4).try_fold(0, digit)?);
                continue;
            }
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            escaped => escaped.unwrap_or(letter),
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_syntax_is_javas() {
        let text = "# C:\\users \\\na=1\r\n ! b=2\rc : = 3\n\n\td\x0c4\\\n   5\\\\\ne\\ \\=f\n\
            g:\\u00e9\\ud83d\\uDE00\\t\\q\\\n#h\ni=\\";
        let all = parse(text).unwrap();
        let all: Vec<_> = all.iter().map(|it| (it.line, &*it.key, &*it.value)).collect();
        assert_eq!(all[..3], [(2, "a", "1"), (4, "c", "= 3"), (6, "d", "45\\")]);
        assert_eq!(all[3..], [(8, "e =f", ""), (9, "g", "é😀\tq#h"), (11, "i", "")]);
        for bad in ["a=C:\\users", "a=\\u12", "\\u+123=a", "a=\\ud83d"] {
            assert_eq!(parse(&format!("\n{bad}")).err(), Some(2), "{bad}");
        }
    }
}
