//! What the charges on one node have taken of each of its shared cards.

use super::{Charge, ChargeState, Purpose};
use crate::model::{CardSet, CardShare, Cards};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CardAccounts {
    /// By index. It may be longer than the node has cards, or shorter.
    used: Vec<Use>,
    /// Pods whose cards are not known. They could be on any.
    unknown: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Use {
    share: CardShare,
    pods: i32,
    /// Those of the pods that have the card to themselves.
    sole: i32,
    /// The waiting groups that keep all that is left of the card.
    reservations: i32,
    /// What claimants are to have of it. Several may share one card, so each keeps only its own part.
    claimed: CardShare,
}

/// What is left of a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FreeCard {
    pub share: CardShare,
    pub is_untouched: bool,
}

impl FreeCard {
    /// How many pods may have this much of it.
    pub fn holds(self, asked: CardShare) -> u32 {
        if asked.is_whole() {
            return self.is_untouched.into();
        }
        let times = |free: i64, asked: i64| if asked == 0 { i64::MAX } else { free.max(0) / asked };
        let least = times(self.share.compute, asked.compute).min(times(self.share.memory, asked.memory));
        u32::try_from(least).unwrap_or(u32::MAX)
    }

    pub fn less(self, asked: CardShare) -> Self {
        let left = CardShare {
            compute: self.share.compute - asked.compute,
            memory: self.share.memory - asked.memory,
        };
        Self { share: if asked.is_whole() { CardShare::default() } else { left }, is_untouched: false }
    }
}

impl CardAccounts {
    pub(super) fn count(&mut self, charge: &Charge, sign: i32) {
        let asked = charge.shape.cards.as_ref().map(|cards| cards.each);
        if asked.is_some() && charge.cards.is_empty() && charge.state == ChargeState::Bound {
            self.unknown += sign;
        }
        for index in charge.cards.indexes() {
            self.used.resize(self.used.len().max(index + 1), Use::default());
            let (card, asked) = (&mut self.used[index], asked.unwrap_or_default());
            if charge.hold().is_some_and(|hold| hold.purpose == Purpose::Preemption) && !asked.is_whole() {
                card.claimed.compute += asked.compute * i64::from(sign);
                card.claimed.memory += asked.memory * i64::from(sign);
                continue;
            }
            if charge.is_reserved() {
                card.reservations += sign;
                continue;
            }
            card.share.compute += asked.compute * i64::from(sign);
            card.share.memory += asked.memory * i64::from(sign);
            card.pods += sign;
            card.sole += sign * i32::from(asked.is_whole());
        }
    }

    /// Whether some pod is on cards that are not known, or that the node does not have.
    pub fn is_in_doubt(&self, cards: &Cards) -> bool {
        self.unknown > 0 || self.used.iter().skip(cards.count as usize).any(|card| card.pods > 0)
    }

    /// By index. None are free while in doubt.
    pub fn free(&self, cards: &Cards) -> impl Iterator<Item = FreeCard> + Clone {
        let (count, each) = (if self.is_in_doubt(cards) { 0 } else { cards.count as usize }, cards.each);
        (0..count).map(move |index| match self.used.get(index).copied().unwrap_or_default() {
            card if card.sole > 0 || card.reservations > 0 => FreeCard::default(),
            Use { share, claimed, pods, .. } => FreeCard {
                share: CardShare {
                    compute: each.compute - share.compute - claimed.compute,
                    memory: each.memory - share.memory - claimed.memory,
                },
                is_untouched: pods == 0 && claimed == CardShare::default(),
            },
        })
    }

    /// Whether the node has these cards, and none of them is overcommitted.
    pub fn can_carry(&self, cards: &Cards, taken: CardSet) -> bool {
        let is_sound = |card: &Use| {
            card.share.compute <= cards.each.compute
                && card.share.memory <= cards.each.memory
                && (card.sole == 0 || card.pods == 1)
        };
        let mut indexes = taken.indexes();
        !taken.is_empty()
            && !self.is_in_doubt(cards)
            && indexes.all(|index| self.used.get(index).is_some_and(is_sound))
    }
}

/// How many pods fit that each need so many different cards.
pub fn pods_on(free: impl Iterator<Item = FreeCard> + Clone, asked: &Cards) -> u32 {
    let (slots, each) = (free.map(|card| u64::from(card.holds(asked.each))), u64::from(asked.count.max(1)));
    let mut pods = slots.clone().sum::<u64>() / each;
    // No card can serve one pod twice.
    loop {
        let served =
            if each == 1 { pods } else { slots.clone().map(|slots| slots.min(pods)).sum::<u64>() / each };
        if served == pods {
            return u32::try_from(pods).unwrap_or(u32::MAX);
        }
        pods = served;
    }
}
