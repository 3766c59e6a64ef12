use super::opcode;
use crate::model::ErrorCode;

/// All that must be kept of a request to encode or decode its reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub xid: i32,
    pub opcode: i32,
    /// The parts of a multi that are a plain `create`, whose reply has no stat.
    pub(super) plain_creates: PartSet,
}

// A server keeps one for every pending request.
const _: () = assert!(size_of::<Tag>() <= 24);

impl Tag {
    #[inline]
    pub(super) fn new(xid: i32, opcode: i32) -> Self {
        Self { xid, opcode, plain_creates: PartSet::Few(0) }
    }

    #[inline]
    pub fn authenticates(&self) -> bool {
        matches!(self.opcode, opcode::AUTH | opcode::SASL)
    }

    pub fn is_sasl(&self) -> bool {
        self.opcode == opcode::SASL
    }

    /// Whether the server closes the connection once it has sent this result: after
    /// `closeSession`, an unknown opcode or a failure to authenticate.
    #[inline]
    pub fn closes_connection<T>(&self, result: Result<T, ErrorCode>) -> bool {
        match self.opcode {
            opcode::CLOSE_SESSION => true,
            opcode::AUTH | opcode::SASL => result.is_err(),
            other => !opcode::is_known(other),
        }
    }
}

/// A set of positions in a multi, which allocates only beyond the first 64.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum PartSet {
    Few(u64),
    Many(Box<[u64]>),
}

impl PartSet {
    fn words(&self) -> &[u64] {
        match self {
            Self::Few(word) => std::slice::from_ref(word),
            Self::Many(words) => words,
        }
    }

    pub fn insert(&mut self, part: usize) {
        let (index, bit) = (part / 64, 1 << (part % 64));
        if index >= self.words().len() {
            let mut words = self.words().to_vec();
            words.resize(index * 2, 0);
            *self = Self::Many(words.into());
        }
        match self {
            Self::Few(word) => *word |= bit,
            Self::Many(words) => words[index] |= bit,
        }
    }

    pub fn contains(&self, part: usize) -> bool {
        self.words().get(part / 64).is_some_and(|word| word >> (part % 64) & 1 == 1)
    }
}
