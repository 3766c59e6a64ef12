//! Java's login configuration file, from which ZooKeeper takes its SASL users.
//!
//! ```text
//! Server { some.LoginModule required user_bob="password"; };
//! ```
//!
//! The file is full of passwords, so an error gives a line's number and nothing of its text.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use crate::config::file;
use crate::config::value::Parsed;

/// The options of all of a section's modules.
pub(super) type Options = BTreeMap<String, String>;

/// `None` if the file has no section `name`.
pub(super) fn read_section(path: &Path, name: &str) -> Parsed<Option<Options>> {
    let text = file::read_text(path).map_err(|error| error.to_string());
    text.and_then(|text| section(&text, name))
        .map_err(|why| format!("java.security.auth.login.config={path:?}: {why}"))
}

fn section(text: &str, wanted: &str) -> Parsed<Option<Options>> {
    let mut parser = Parser { chars: text.chars().peekable(), line: 1 };
    parser.find(wanted).map_err(|why| format!("line {}: {why}", parser.line))
}

#[derive(PartialEq)]
enum Token {
    Text(String),
    Mark(char),
    End,
}

struct Parser<'a> {
    chars: Peekable<Chars<'a>>,
    line: usize,
}

type Step<T> = Result<T, &'static str>;

impl Parser<'_> {
    fn find(&mut self, wanted: &str) -> Step<Option<Options>> {
        let mut found = None;
        while let Some(name) = self.text_unless(Token::End, "expected the name of a section")? {
            self.mark('{', "expected { after the name of a section")?;
            let mut options = Options::new();
            while let Some(module) = self.text_unless(Token::Mark('}'), "expected a module or }")? {
                if name == wanted && module.ends_with("Krb5LoginModule") {
                    return Err("Krb5LoginModule: Kerberos is not supported, only DIGEST-MD5");
                }
                self.module(&mut options, name == wanted)?;
            }
            self.mark(';', "expected ; after }")?;
            if name == wanted && found.replace(options).is_some() {
                return Err("the section is given twice");
            }
        }
        Ok(found)
    }

    fn module(&mut self, options: &mut Options, is_used: bool) -> Step<()> {
        let flags = ["required", "requisite", "sufficient", "optional"];
        if !matches!(self.token()?, Token::Text(flag) if flags.contains(&&*flag.to_lowercase())) {
            return Err("expected required, requisite, sufficient or optional after the module");
        }
        while let Some(key) = self.text_unless(Token::Mark(';'), "expected an option or ;")? {
            self.mark('=', "expected = after the name of an option")?;
            let Token::Text(value) = self.token()? else { return Err("expected a value after =") };
            // Taken literally, the name of the property would be the password.
            if is_used && value.split_once("${").is_some_and(|(_, rest)| rest.contains('}')) {
                return Err("${...} stands for a property of the JVM; write the value itself");
            }
            options.insert(key, value);
        }
        Ok(())
    }

    fn text_unless(&mut self, end: Token, otherwise: &'static str) -> Step<Option<String>> {
        match self.token()? {
            Token::Text(text) => Ok(Some(text)),
            token if token == end => Ok(None),
            _ => Err(otherwise),
        }
    }

    fn mark(&mut self, mark: char, otherwise: &'static str) -> Step<()> {
        (self.token()? == Token::Mark(mark)).then_some(()).ok_or(otherwise)
    }

    fn next_char(&mut self) -> Option<char> {
        self.chars.next().inspect(|&next| self.line += usize::from(next == '\n'))
    }

    fn token(&mut self) -> Step<Token> {
        let is_word = |next: &char| next.is_alphanumeric() || "$_-*.@".contains(*next);
        loop {
            match self.next_char() {
                None => return Ok(Token::End),
                Some(blank) if blank.is_whitespace() => {}
                Some('/') if self.chars.next_if_eq(&'*').is_some() => {
                    while self.next_char().ok_or("a comment has no end")? != '*'
                        || self.chars.next_if_eq(&'/').is_none()
                    {}
                }
                Some('/') => while self.chars.next_if(|&next| next != '\n').is_some() {},
                Some(quote @ ('"' | '\'')) => return self.quoted(quote).map(Token::Text),
                Some(first) if is_word(&first) => {
                    let rest = std::iter::from_fn(|| self.chars.next_if(is_word));
                    return Ok(Token::Text([first].into_iter().chain(rest).collect()));
                }
                Some(mark) => return Ok(Token::Mark(mark)),
            }
        }
    }

    /// With the escapes of Java's `StreamTokenizer`.
    fn quoted(&mut self, quote: char) -> Step<String> {
        let mut text = String::new();
        let next = |chars: &mut Peekable<Chars<'_>>| {
            chars.next_if(|&next| next != '\n').ok_or("a quoted value has no end")
        };
        loop {
            text.push(match next(&mut self.chars)? {
                end if end == quote => return Ok(text),
                '\\' => match next(&mut self.chars)? {
                    first @ '0'..='7' => {
                        let digits = std::iter::from_fn(|| self.chars.next_if(|it| it.is_digit(8)));
                        let all =
                            [first].into_iter().chain(digits.take(1 + usize::from(first < '4')));
                        all.fold(0, |code, digit| code * 8 + (digit as u8 - b'0')).into()
                    }
                    'a' => '\x07',
                    'b' => '\x08',
                    'f' => '\x0c',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'v' => '\x0b',
                    other => other,
                },
                other => other,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_as_java_reads_them() {
        let text = "/* a * b\n **/ Other { a.Krb5LoginModule optional keyTab=\"${home}\"; };\r\n\
            Server { // users\n a.B REQUIRED user_a=\"x\\\"\\\\;//\\101\\477\" user_b-c = plain\n;\
            c.D required user_d='é'; };";
        let options = section(text, "Server").unwrap().unwrap();
        let pairs: Vec<_> = options.iter().map(|(key, value)| (&**key, &**value)).collect();
        assert_eq!(pairs, [("user_a", "x\"\\;//A'7"), ("user_b-c", "plain"), ("user_d", "é")]);
        assert_eq!(section(text, "Client"), Ok(None));
        assert_eq!(section("", "Server"), Ok(None));
        assert!(section(text, "Other").unwrap_err().contains("Kerberos"));
    }

    #[test]
    fn a_mistake_is_placed_but_not_shown() {
        for (body, why) in [
            ("a.B required user_a=\"hunter2\n;};", "has no end"),
            ("a.B required user_a=\"hunter2\" };", "expected an option or ;"),
            ("a.B required user_a \"hunter2\"; };", "expected ="),
            ("a.B user_a=\"hunter2\"; };", "expected required"),
            ("a.B required user_a=\"${hunter2}\"; };", "property of the JVM"),
            ("a.B required user_a=\"hunter2\"; }", "expected ; after }"),
            ("}; Server { };", "twice"),
        ] {
            let error = section(&format!("Server {{\n{body}"), "Server").unwrap_err();
            assert!(error.starts_with("line 2: ") && error.contains(why), "{error}");
            assert!(!error.contains("hunter2"));
        }
    }
}
