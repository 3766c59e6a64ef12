//! What the Tab key offers in the shell.

use std::time::Duration;

use rustyline::completion::{Completer, Pair, Quote, escape, extract_word, unescape};

use super::context::{Context, child_of};
use super::show;

/// Typing must not hang on a server that is gone.
const PATIENCE: Duration = Duration::from_secs(2);
const BACKSLASH: Option<char> = Some('\\');

pub struct Completion<'a> {
    cx: &'a Context,
    grammar: clap::Command,
}

impl<'a> Completion<'a> {
    pub fn new(cx: &'a Context, mut grammar: clap::Command) -> Self {
        grammar.build();
        Self { cx, grammar }
    }

    fn commands(&self, start: &str) -> Vec<Pair> {
        words(self.grammar.get_subcommands().map(|it| it.get_name().to_owned()), start)
    }

    fn options(&self, verb: &str, start: &str) -> Vec<Pair> {
        let all = self.grammar.find_subcommand(verb).into_iter().flat_map(|it| it.get_arguments());
        words(all.filter_map(|option| Some(format!("--{}", option.get_long()?))), start)
    }

    fn paths(&self, typed: &str) -> Option<Vec<Pair>> {
        let (above, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let (zk, parent) = (self.cx.open_session()?, self.cx.path(&format!("{above}.")));
        let mut names = zk.children(&parent).wait_timeout(PATIENCE).ok()?;
        // The editor would print these as they are.
        names.retain(|name| name.starts_with(start) && !name.contains(show::is_unsafe));
        names.sort_unstable();
        let ending = match &names[..] {
            [only] => match zk.exists(&child_of(&parent, only)).wait_timeout(PATIENCE) {
                Ok(Some(stat)) if stat.num_children > 0 => "/",
                _ => " ",
            },
            _ => "",
        };
        let is_special = |character| matches!(character, ' ' | '\\' | '\'' | '"' | '#');
        let pair = |name: String| {
            let path = escape(format!("{above}{name}"), BACKSLASH, is_special, Quote::None);
            Pair { display: name, replacement: path + ending }
        };
        Some(names.into_iter().map(pair).collect())
    }
}

fn words(all: impl Iterator<Item = String>, start: &str) -> Vec<Pair> {
    let matching = all.filter(|word| word.starts_with(start));
    matching.map(|word| Pair { replacement: format!("{word} "), display: word }).collect()
}

impl Completer for Completion<'_> {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, word) = extract_word(line, cursor, BACKSLASH, |character| character == ' ');
        let word = unescape(word, BACKSLASH);
        let candidates = match line[..start].split_whitespace().next() {
            None | Some("help") => self.commands(&word),
            Some(verb) if word.starts_with('-') => self.options(verb, &word),
            // A secret, or a file.
            Some("auth" | "backup" | "load") => Vec::new(),
            Some(_) => self.paths(&word).unwrap_or_default(),
        };
        Ok((start, candidates))
    }
}

impl rustyline::hint::Hinter for Completion<'_> {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completion<'_> {}

impl rustyline::validate::Validator for Completion<'_> {}

impl rustyline::Helper for Completion<'_> {}
