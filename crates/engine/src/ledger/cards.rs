//! One node's shared cards, each as a [`DeviceAccount`] whose counters are compute and memory.

use super::device_account::{DeviceAccount, Tenure};
use super::{Charge, ChargeState};
use crate::model::{CardSet, CardShare, Cards};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CardAccounts {
    /// By index. It may be longer than the node has cards, or shorter.
    by_card: Vec<DeviceAccount<CardShare>>,
    /// Pods whose cards are not known. They could be on any.
    unknown: i32,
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
        let share = asked.filter(|it| !it.is_whole());
        for index in charge.cards.indexes() {
            self.by_card.resize(self.by_card.len().max(index + 1), DeviceAccount::default());
            self.by_card[index].count(Tenure::of(charge), share.as_ref(), sign);
        }
    }

    /// Whether some pod is on cards that are not known, or that the node does not have.
    pub fn is_in_doubt(&self, cards: &Cards) -> bool {
        self.unknown > 0 || self.by_card.iter().skip(cards.count as usize).any(DeviceAccount::is_used)
    }

    /// By index. None are free while in doubt.
    pub fn free(&self, cards: &Cards) -> impl Iterator<Item = FreeCard> + Clone {
        let (count, each) = (if self.is_in_doubt(cards) { 0 } else { cards.count as usize }, cards.each);
        (0..count).map(move |index| {
            let card = self.by_card.get(index).copied().unwrap_or_default();
            FreeCard { share: card.left_of(&each).unwrap_or_default(), is_untouched: card.is_untouched() }
        })
    }

    /// Whether the node has these cards, and none of them is overcommitted.
    pub fn can_carry(&self, cards: &Cards, taken: CardSet) -> bool {
        let is_sound = |index| {
            self.by_card.get(index).is_some_and(|card: &DeviceAccount<_>| !card.is_overdrawn(&cards.each))
        };
        !taken.is_empty() && !self.is_in_doubt(cards) && taken.indexes().all(is_sound)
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
