//! GPUs that several pods share, each with a part of the compute and of the memory.

use super::{Amount, Resource};

/// So many cards, and what each has or is asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cards {
    /// The resource that their compute is counted in, which also names their model.
    pub kind: Resource,
    pub count: u32,
    pub each: CardShare,
}

/// In a request, nothing at all means the whole card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CardShare {
    pub compute: i64,
    pub memory: i64,
}

impl CardShare {
    /// The compute of one card.
    pub const FULL: i64 = 100;

    pub fn is_whole(self) -> bool {
        self == Self::default()
    }
}

impl Cards {
    /// The compute that they are charged as.
    pub fn compute(&self) -> Amount {
        Amount::from(if self.each.is_whole() { CardShare::FULL } else { self.each.compute })
            * Amount::from(self.count)
    }
}

/// Some of a node's cards, by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CardSet(u64);

impl CardSet {
    /// The most cards on one node.
    pub const CAPACITY: u32 = u64::BITS;

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it names a card that is not among these.
    pub(crate) fn is_beyond(self, all: &Cards) -> bool {
        self.indexes().any(|index| index >= all.count as usize)
    }

    pub fn indexes(self) -> impl Iterator<Item = usize> {
        (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |index| self.0 >> index & 1 == 1)
    }
}

impl FromIterator<usize> for CardSet {
    fn from_iter<I: IntoIterator<Item = usize>>(indexes: I) -> Self {
        let within = indexes.into_iter().filter(|index| *index < Self::CAPACITY as usize);
        Self(within.fold(0, |bits, index| bits | 1 << index))
    }
}
