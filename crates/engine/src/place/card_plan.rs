//! Which pods must leave a node's shared cards for others to fit, as freeing enough in all frees no one card.

use std::ops::Add;

use crate::ledger::{ChargeId, FreeCard, Ledger, NodeEntry};
use crate::model::{Cards, Shape};

pub struct CardPlan<'a> {
    asked: &'a Cards,
    empty: FreeCard,
    /// By card, the charges that are still on it, and how many incoming pods it has been given.
    cards: Vec<(Vec<ChargeId>, u32)>,
    entry: &'a NodeEntry,
}

impl<'a> CardPlan<'a> {
    pub fn new(entry: &'a NodeEntry, shape: &'a Shape) -> Option<Self> {
        let (asked, all) = shape.cards.as_ref().zip(entry.shared_cards())?;
        let empty = FreeCard { share: all.each, is_untouched: true };
        Some(Self { asked, empty, cards: Vec::new(), entry })
    }

    /// Takes out of `movable`, which is sorted, the cheapest that make room for one more pod.
    pub fn free_one_more<P: Copy + Ord + Default + Add<Output = P>>(
        &mut self,
        ledger: &Ledger,
        movable: &mut Vec<(P, ChargeId)>,
    ) -> Option<Vec<(P, ChargeId)>> {
        if self.cards.is_empty() {
            self.cards = vec![Default::default(); self.entry.shared_cards()?.count as usize];
            for id in &self.entry.charges {
                ledger
                    .get(*id)
                    .cards
                    .indexes()
                    .for_each(|index| self.cards.get_mut(index).into_iter().for_each(|(on, _)| on.push(*id)));
            }
        }
        let (mut chosen, mut cleared) = (Vec::new(), Vec::new());
        for _ in 0..self.asked.count {
            let others = (0..self.cards.len()).filter(|index| !chosen.contains(index));
            let priced = others.filter_map(|index| Some((self.in_the_way(ledger, index, movable)?, index)));
            let (going, index) = priced
                .min_by_key(|(going, _)| going.iter().fold(P::default(), |sum, (price, _)| sum + *price))?;
            movable.retain(|(_, id)| going.iter().all(|(_, gone)| gone != id));
            going.iter().for_each(|(_, id)| self.note_gone(*id));
            self.cards[index].1 += 1;
            chosen.push(index);
            cleared.extend(going);
        }
        Some(cleared)
    }

    /// Call it too for a charge that goes for the sake of another resource.
    pub fn note_gone(&mut self, id: ChargeId) {
        self.cards.iter_mut().for_each(|(on, _)| on.retain(|it| *it != id));
    }

    fn in_the_way<P: Copy>(
        &self,
        ledger: &Ledger,
        index: usize,
        movable: &[(P, ChargeId)],
    ) -> Option<Vec<(P, ChargeId)>> {
        let (mut on, incoming) = self.cards[index].clone();
        let (mut going, mut cheapest_first) = (Vec::new(), movable.iter());
        loop {
            let share =
                |id: &ChargeId| ledger.get(*id).shape.cards.as_ref().map(|it| it.each).unwrap_or_default();
            if on.iter().map(share).fold(self.empty, FreeCard::less).holds(self.asked.each) > incoming {
                return Some(going);
            }
            let next = *cheapest_first.find(|(_, id)| on.contains(id))?;
            on.retain(|id| *id != next.1);
            going.push(next);
        }
    }
}
