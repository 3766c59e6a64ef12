//! Going through many znodes with many requests in flight, and few results in memory.

use std::collections::VecDeque;

use zoolet::{Call, ErrorCode};

use super::context::{Context, child_of};
use super::failure::Done;

/// Each of the answers may be a megabyte.
const WINDOW: usize = 128;

pub struct Place {
    pub path: String,
    /// The root's is 0.
    pub depth: usize,
    pub is_last_sibling: bool,
}

/// Goes depth first, parents before their children and siblings in order. `ask` starts the calls
/// for a znode some time ahead; `visit` takes their results and gives the children to go on to.
/// A znode that is deleted meanwhile is left out.
pub fn walk<A>(
    root: &str,
    ask: impl Fn(&str) -> A,
    mut visit: impl FnMut(&Place, A) -> Done<Vec<String>>,
) -> Done {
    let mut stack = vec![(Place { path: root.into(), depth: 0, is_last_sibling: true }, None)];
    loop {
        for (place, asked) in stack.iter_mut().rev().take(WINDOW) {
            asked.get_or_insert_with(|| ask(&place.path));
        }
        let Some((place, Some(asked))) = stack.pop() else { return Ok(()) };
        let mut names = match visit(&place, asked) {
            Err(failure) if failure.code() == Some(ErrorCode::NoNode) && place.depth > 0 => {
                continue;
            }
            names => names?,
        };
        names.sort_unstable();
        stack.extend(names.iter().rev().enumerate().map(|(from_end, name)| {
            let (path, depth) = (child_of(&place.path, name), place.depth + 1);
            (Place { path, depth, is_last_sibling: from_end == 0 }, None)
        }));
    }
}

/// Makes a call for each item, in order, and hands over each result. After a failure it starts no
/// more, but still hands over the results of those that it has started.
pub fn each<I, T>(
    cx: &Context,
    items: impl IntoIterator<Item = I>,
    ask: impl Fn(&I) -> Call<T>,
    mut take: impl FnMut(I, Done<T>) -> Done,
) -> Done {
    let (mut items, mut asked, mut outcome) = (items.into_iter(), VecDeque::new(), Ok(()));
    loop {
        let room = if outcome.is_ok() { WINDOW - asked.len() } else { 0 };
        asked.extend(items.by_ref().take(room).map(|item| (ask(&item), item)));
        let Some((call, item)) = asked.pop_front() else { return outcome };
        outcome = outcome.and(take(item, cx.wait(call)));
    }
}

/// `None` for the failure `code`, which the caller expects.
pub fn unless<T>(code: ErrorCode, outcome: Done<T>) -> Done<Option<T>> {
    match outcome {
        Err(failure) if failure.code() == Some(code) => Ok(None),
        outcome => outcome.map(Some),
    }
}
