//! The GPUs that indexed groups have on each node, from which follows the least that room there can cost.
//!
//! Invariant: no bound is above the price that a full look at the node would give. So a plan that prices nodes in the
//! order of their bounds, and stops when none can beat what it has, chooses as if it had priced all.

use std::time::Duration;

use super::price::{ASSUMED_CHECKPOINT, Work};
use super::stake::Stake;
use crate::ledger::{Charge, Ledger, NodeId};
use crate::model::{Amount, Resource, Time};

#[derive(Clone, Default)]
pub struct Lots(Vec<Vec<Lot>>);

/// One pod's GPUs.
#[derive(Clone)]
struct Lot {
    /// Its group's position in the index.
    position: u32,
    has_surplus: bool,
    gpus: u64,
    /// From when its work may be unsaved, and for how long at most. `None` if its share of its gang's loss is not known.
    unsaved: Option<(Time, Duration)>,
}

/// The least that must be lost on a node.
pub struct Bound {
    pub work: Work,
    pub takes_whole_gang: bool,
}

impl Lots {
    pub fn add(&mut self, position: usize, (stake, has_surplus): (&Stake, bool), pod: &Charge) {
        let (Some(node), requests) = (pod.node, &pod.shape.requests) else { return };
        // The largest stands for all kinds, which can only lower a bound.
        let Some(gpus) = requests.iter().filter(|(it, _)| it.is_accelerator()).map(|(_, gpus)| gpus).max()
        else {
            return;
        };
        let has_one_kind = requests.iter().filter(|(it, _)| it.is_accelerator()).count() == 1;
        let unsaved = Some(stake.unsaved_span()).filter(|_| has_one_kind && stake.only_shape().is_some());
        self.0.resize_with(self.0.len().max(node.0 + 1), Vec::new);
        let gpus = u64::try_from(gpus).unwrap_or(u64::MAX);
        self.0[node.0].push(Lot { position: position as u32, has_surplus, gpus, unsaved });
    }

    pub fn remove(&mut self, position: usize, node: NodeId) {
        self.0
            .get_mut(node.0)
            .into_iter()
            .for_each(|lots| lots.retain(|it| it.position as usize != position));
    }

    /// For freeing so many more GPUs of a kind on each node, by evicting indexed groups.
    pub fn bounds<'a>(
        &'a self,
        kind: &Resource,
        (now, has_checkpoints): (Time, bool),
        ledger: &Ledger,
    ) -> impl FnMut(NodeId, Amount) -> Option<Bound> + use<'a> {
        let (share, _) = ledger.nodes().dominant_share(&[(kind.clone(), 1)].into_iter().collect());
        let assumed = if has_checkpoints { ASSUMED_CHECKPOINT } else { Duration::MAX };
        let mut cheapest_first = Vec::new();
        move |node, mut lacking| {
            let lots = self.0.get(node.0).map_or(&[][..], Vec::as_slice);
            let seconds = |lot: &Lot| {
                lot.unsaved.map_or(0, |(from, most)| now.since(from).min(most).min(assumed).as_secs() + 1)
            };
            cheapest_first.clear();
            cheapest_first.extend(lots.iter().map(|lot| (seconds(lot), lot.gpus)));
            cheapest_first.sort_unstable();
            let mut unsaved: Amount = 0;
            for (seconds, gpus) in &cheapest_first {
                let taken = lacking.min((*gpus).into());
                unsaved =
                    unsaved.saturating_add(share.saturating_mul(taken).saturating_mul((*seconds).into()));
                lacking -= taken;
            }
            let takes_whole_gang = !lots.iter().any(|it| it.has_surplus);
            (lacking == 0).then_some(Bound { work: Work { unsaved, done: 0 }, takes_whole_gang })
        }
    }
}
