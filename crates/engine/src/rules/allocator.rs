//! Finds devices on one node for a pod's claims, by backtracking in the order in which they are listed.

use rustc_hash::FxHashSet;

use crate::ledger::Devices;
use crate::model::*;
use crate::quota::Balance;

/// Kubernetes' limit for one claim.
const MAX_DEVICES: usize = 32;
/// The most devices that one search tries, which also bounds its depth.
const BUDGET: u32 = 4096;

pub struct Offer<'a> {
    devices: &'a Devices,
    node: &'a Node,
    pool_meters: &'a [Meter],
    all: Vec<(&'a Slice, &'a Shared<Device>)>,
    is_free: Vec<bool>,
    pub balance: Balance,
}

impl<'a> Offer<'a> {
    /// `given_out` are taken too, though the ledger does not know it yet.
    pub fn new(
        devices: &'a Devices,
        node: &'a Node,
        pool_meters: &'a [Meter],
        given_out: &FxHashSet<Shared<DeviceId>>,
        balance: Balance,
    ) -> Self {
        let mut listed = FxHashSet::default();
        let all = devices
            .reachable_from(node)
            .flat_map(|slice| slice.devices.iter().map(move |device| (slice, device)));
        let all: Vec<_> = all.filter(|(_, device)| listed.insert(&device.id)).collect();
        let is_free =
            all.iter().map(|(_, it)| devices.is_free(&it.id) && !given_out.contains(&it.id)).collect();
        Self { devices, node, pool_meters, all, is_free, balance }
    }

    /// Takes devices for all the claims, or for none.
    pub fn take(&mut self, specs: &[Shared<ClaimSpec>]) -> Result<Vec<Allocation>, Rejection> {
        let mut search = Search {
            offer: self,
            specs,
            picks: vec![Vec::new(); specs.len()],
            budget: BUDGET,
            why_not: None,
        };
        if !search.meet(0, 0)? {
            return Err(search.why_not.unwrap_or(Rejection::Devices));
        }
        let picks = search.picks;
        Ok(picks.into_iter().map(|picks| self.allocation(&picks)).collect())
    }

    fn allocation(&self, picks: &[(&DeviceChoice, usize)]) -> Allocation {
        let mut reach = NodeTerm::default();
        for (slice, _) in picks.iter().map(|(_, index)| self.all[*index]) {
            if slice.node.is_some() {
                reach =
                    NodeTerm { name: vec![Test::In(vec![self.node.name.clone()])], ..NodeTerm::default() };
                break;
            }
            reach.narrow(&slice.reach);
        }
        let pick = |(choice, index): &(&DeviceChoice, usize)| Pick {
            request: choice.name.clone(),
            class: choice.class.clone(),
            device: self.all[*index].1.id.clone(),
        };
        Allocation {
            picks: picks.iter().map(pick).collect(),
            reach: (reach != NodeTerm::default()).then(|| vec![reach]),
        }
    }

    /// The indexes of the devices that the choice selects: the free ones, or all if it asks for all.
    fn selected(&self, choice: &DeviceChoice) -> Result<Vec<usize>, Rejection> {
        let Some(class) = self.devices.class(&choice.class) else { return Ok(Vec::new()) };
        let mut selected = Vec::new();
        for (index, (_, device)) in
            self.all.iter().enumerate().filter(|(index, _)| self.is_free[*index] || choice.count.is_none())
        {
            let mut verdicts = class.tests.iter().chain(&choice.tests).map(|test| (test.run)(device));
            if verdicts
                .find(|verdict| *verdict != Ok(true))
                .transpose()
                .map_err(Rejection::DeviceSelector)?
                .is_none()
            {
                selected.push(index);
            }
        }
        Ok(selected)
    }
}

struct Search<'s, 'o, 'a> {
    offer: &'o mut Offer<'a>,
    specs: &'s [Shared<ClaimSpec>],
    picks: Vec<Vec<(&'s DeviceChoice, usize)>>,
    budget: u32,
    why_not: Option<Rejection>,
}

impl<'s> Search<'s, '_, '_> {
    /// Meets this request of this claim, and all after it.
    fn meet(&mut self, claim: usize, request: usize) -> Result<bool, Rejection> {
        let Some(spec) = self.specs.get(claim) else { return Ok(true) };
        let Some(choices) = spec.requests.get(request) else { return self.meet(claim + 1, 0) };
        for choice in choices {
            let mut candidates = self.offer.selected(choice)?;
            let count = choice.count.map_or(candidates.len().max(1), |count| count as usize);
            if let Some(field) =
                candidates.iter().find_map(|index| self.offer.all[*index].1.unsupported.clone())
            {
                self.why_not = Some(Rejection::DeviceUnsupported(field));
            }
            candidates
                .retain(|index| self.offer.is_free[*index] && self.offer.all[*index].1.unsupported.is_none());
            let is_unsettled =
                || self.offer.all.iter().any(|(slice, _)| self.offer.devices.is_incomplete(slice));
            if candidates.len() < count
                || self.picks[claim].len() + count > MAX_DEVICES
                || (choice.count.is_none() && is_unsettled())
            {
                continue;
            }
            let (amount, before) = (
                Resources::from_iter([(Resource::of_class(&choice.class), count as Amount)]),
                self.offer.balance.clone(),
            );
            if before.holds(&amount, self.offer.pool_meters) == 0 {
                continue;
            }
            self.offer.balance.spend(&amount, self.offer.pool_meters, 1);
            if self.pick((claim, request), choice, &candidates, count)? {
                return Ok(true);
            }
            self.offer.balance = before;
        }
        Ok(false)
    }

    fn pick(
        &mut self,
        (claim, request): (usize, usize),
        choice: &'s DeviceChoice,
        candidates: &[usize],
        left: usize,
    ) -> Result<bool, Rejection> {
        if left == 0 {
            return self.meet(claim, request + 1);
        }
        for (position, &index) in
            candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(left))
        {
            self.budget = self.budget.checked_sub(1).ok_or(Rejection::Devices)?;
            if !self.matches_the_others(claim, choice, index) {
                continue;
            }
            self.offer.is_free[index] = false;
            self.picks[claim].push((choice, index));
            if self.pick((claim, request), choice, &candidates[position + 1..], left - 1)? {
                return Ok(true);
            }
            self.picks[claim].pop();
            self.offer.is_free[index] = true;
        }
        Ok(false)
    }

    fn matches_the_others(&self, claim: usize, choice: &DeviceChoice, index: usize) -> bool {
        self.specs[claim].matches.iter().filter(|(choices, _)| choices.contains(&choice.name)).all(
            |(choices, attribute)| {
                let value = |index: usize| self.offer.all[index].1.attribute(attribute);
                let first = self.picks[claim].iter().find(|(other, _)| choices.contains(&other.name));
                value(index).is_some() && first.is_none_or(|(_, first)| value(*first) == value(index))
            },
        )
    }
}
