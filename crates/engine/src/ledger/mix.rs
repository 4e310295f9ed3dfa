//! The sizes of the GPU pods that are on nodes, which are the best guess at those to come.

use std::collections::BTreeMap;

use crate::model::{Amount, CardShare, Cards, Resource, Shape};

const MOST_COMMON: usize = 64;
/// The list is drawn up again when this fraction of the pods has changed.
const STALE_AT: u64 = 16;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// GPUs that are not shared count as whole cards.
    pub cards: Cards,
    pub cpu: i64,
    pub memory: i64,
}

impl Size {
    pub fn of(shape: &Shape) -> Option<Self> {
        let whole = || {
            let kind = shape.requests.accelerator()?;
            Some(Cards {
                kind: kind.clone(),
                count: u32::try_from(shape.requests.get(kind)).ok()?,
                each: CardShare::default(),
            })
        };
        let [cpu, memory] = [&Resource::Cpu, &Resource::Memory].map(|it| narrow(shape.requests.get(it)));
        Some(Self { cards: shape.cards.clone().or_else(whole)?, cpu, memory })
    }
}

pub fn narrow(amount: Amount) -> i64 {
    amount.clamp(0, i64::MAX.into()) as i64
}

#[derive(Clone, Default)]
pub struct Mix {
    counts: BTreeMap<Size, i64>,
    total: u64,
    changes: u64,
    common: Vec<(Size, i64)>,
}

impl Mix {
    /// Each with its number of pods.
    pub fn common(&self) -> &[(Size, i64)] {
        &self.common
    }

    pub(super) fn count(&mut self, shape: &Shape, sign: i64) {
        let Some(size) = Size::of(shape) else { return };
        let count = self.counts.get(&size).unwrap_or(&0) + sign;
        _ = if count == 0 { self.counts.remove(&size) } else { self.counts.insert(size, count) };
        (self.total, self.changes) = (self.total.saturating_add_signed(sign), self.changes + 1);
        if self.changes * STALE_AT > self.total {
            self.common = self.counts.iter().map(|(size, count)| (size.clone(), *count)).collect();
            self.common.sort_by_key(|(_, count)| -count);
            self.common.truncate(MOST_COMMON);
            self.changes = 0;
        }
    }
}
