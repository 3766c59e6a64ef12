//! Who the odd one out is, when replicas are compared from outside.

/// From best to worst: a divergence that was seen outweighs whatever could not be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Agree,
    CouldNotCheck,
    Diverged,
}

impl Verdict {
    pub fn of(has_diverged: bool, is_complete: bool) -> Self {
        match (has_diverged, is_complete) {
            (true, _) => Self::Diverged,
            (false, false) => Self::CouldNotCheck,
            (false, true) => Self::Agree,
        }
    }
}

/// Replicas, by number, grouped by what they hold. The largest group comes first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Camps(pub Vec<Vec<usize>>);

impl Camps {
    pub fn of<T: PartialEq>(votes: impl IntoIterator<Item = (usize, T)>) -> Self {
        let mut camps: Vec<(T, Vec<usize>)> = Vec::new();
        for (replica, vote) in votes {
            match camps.iter_mut().find(|(held, _)| *held == vote) {
                Some((_, camp)) => camp.push(replica),
                None => camps.push((vote, vec![replica])),
            }
        }
        camps.sort_by_key(|(_, camp)| std::cmp::Reverse(camp.len()));
        Self(camps.into_iter().map(|(_, camp)| camp).collect())
    }

    pub fn is_split(&self) -> bool {
        self.0.len() > 1
    }

    /// Those outside a majority of all `asked`, since the silent might side with anyone. Without
    /// such a majority nobody is blamed.
    pub fn outvoted(&self, asked: usize) -> Vec<usize> {
        match self.0.split_first() {
            Some((largest, others)) if largest.len() > asked / 2 => others.concat(),
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_majority_of_all_who_were_asked_outvotes_anyone() {
        let outvoted = |votes: &str, asked| Camps::of(votes.chars().enumerate()).outvoted(asked);
        assert_eq!(outvoted("baa", 3), [0]);
        assert_eq!(outvoted("abaca", 5), [1, 3]);
        for (votes, asked) in [("aaa", 3), ("ab", 2), ("abc", 3), ("aabb", 4), ("aab", 5), ("", 3)]
        {
            assert!(outvoted(votes, asked).is_empty(), "{votes} of {asked}");
        }
    }
}
