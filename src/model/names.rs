use std::borrow::Cow;

/// The names of a znode's children, each after its length as a big-endian `u32`. That is how the
/// client port sends them, so a listing that the tree has kept is answered with one copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names<'a> {
    count: usize,
    packed: Cow<'a, [u8]>,
}

impl Names<'_> {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn packed(&self) -> &[u8] {
        &self.packed
    }

    pub fn borrowed(&self) -> Names<'_> {
        Names { count: self.count, packed: Cow::Borrowed(&self.packed) }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut rest = self.packed();
        (0..self.count).map(move |_| {
            let (length, tail) = rest.split_first_chunk().expect("packed by `from_iter`");
            let name;
            (name, rest) = tail.split_at(u32::from_be_bytes(*length) as usize);
            name
        })
    }
}

impl<N: AsRef<[u8]>> FromIterator<N> for Names<'_> {
    fn from_iter<I: IntoIterator<Item = N>>(names: I) -> Self {
        let (mut count, mut packed) = (0, Vec::new());
        for name in names {
            count += 1;
            packed.extend((name.as_ref().len() as u32).to_be_bytes());
            packed.extend_from_slice(name.as_ref());
        }
        packed.shrink_to_fit();
        Self { count, packed: packed.into() }
    }
}
