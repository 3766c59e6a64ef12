use std::fmt;

use subtle::ConstantTimeEq;

/// The reign of one leader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u32);

/// A position in history: an epoch in the high half, a counter from 1 in the low half.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Zxid(pub u64);

impl Zxid {
    /// The position before the first transaction.
    pub const ZERO: Self = Self(0);

    #[doc(hidden)]
    pub const fn new(epoch: Epoch, counter: u32) -> Self {
        Self((epoch.0 as u64) << 32 | counter as u64)
    }

    #[doc(hidden)]
    pub const fn epoch(self) -> Epoch {
        Epoch((self.0 >> 32) as u32)
    }

    #[doc(hidden)]
    pub const fn counter(self) -> u32 {
        self.0 as u32
    }

    /// The position after this one in a history that continues in `epoch`. `None` if `epoch` is
    /// in the past or used up.
    #[doc(hidden)]
    pub fn next_in(self, epoch: Epoch) -> Option<Self> {
        match epoch.cmp(&self.epoch()) {
            std::cmp::Ordering::Less => None,
            std::cmp::Ordering::Equal => Some(Self::new(epoch, self.counter().checked_add(1)?)),
            std::cmp::Ordering::Greater => Some(Self::new(epoch, 1)),
        }
    }
}

/// A session's identity, which its ephemeral znodes show as their owner.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

impl SessionId {
    /// No session: the ensemble itself acts, or a client asks for a new one.
    pub const NONE: Self = Self(0);
}

/// The `N` of a `server.N` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServerId(pub u64);

impl fmt::Display for ServerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Keeps two ensembles from mixing their data: the epoch of founding, and a random number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EnsembleId(pub u64);

impl EnsembleId {
    pub fn new(founded_in: Epoch, random: u32) -> Self {
        Self(u64::from(founded_in.0) << 32 | u64::from(random))
    }

    /// Whether this ensemble proposed `zxid`, rather than started from data that held it.
    pub fn proposed(self, zxid: Zxid) -> bool {
        u64::from(zxid.epoch().0) >= self.0 >> 32
    }
}

/// Drawn at random each time a session is attached to a server. Only the latest one may write.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attachment(pub u64);

/// Tells one client's change feeds apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FeedId(pub u64);

macro_rules! show_as_hex {
    ($($name:ident),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}
show_as_hex!(Zxid, SessionId, EnsembleId, Attachment);

/// What a client shows to resume its session.
#[derive(Clone, Copy, Default, Eq)]
pub struct Password(pub [u8; 16]);

impl PartialEq for Password {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_never_carries_into_the_epoch() {
        let last = Zxid::new(Epoch(3), u32::MAX);
        assert_eq!(last.next_in(Epoch(3)), None);
        assert_eq!(last.next_in(Epoch(2)), None);
        assert_eq!(last.next_in(Epoch(5)), Some(Zxid(0x5_0000_0001)));
        assert_eq!(Zxid(0x3_0000_0007).next_in(Epoch(3)), Some(Zxid(0x3_0000_0008)));
    }
}
