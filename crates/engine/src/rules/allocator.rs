//! Finds devices on one node for a pod's claims, by backtracking in the order in which they are listed.

use rustc_hash::FxHashSet;

use super::matching;
use crate::ledger::{Devices, Ledger, NodeId, Work};
use crate::model::*;
use crate::quota::Balance;

/// Kubernetes' limit for one claim.
const MAX_DEVICES: usize = 32;
/// The most devices that are tried for one pod on one node, which also bounds the search's depth. It is the same each
/// time, so a pod that was found to fit gets its devices.
const MAX_TRIES: u32 = 4096;

pub struct Offer<'a> {
    devices: &'a Devices,
    work: &'a Work,
    node: &'a Node,
    pool_meters: &'a [Meter],
    all: Vec<(&'a Slice, &'a Shared<Device>)>,
    is_free: Vec<bool>,
    pub balance: Balance,
}

/// The devices that a choice selects: the free ones, or all if it asks for all.
#[derive(Clone, Default)]
struct Selected {
    indexes: Vec<usize>,
    /// Some device has no verdict yet.
    is_unsettled: bool,
}

impl<'a> Offer<'a> {
    pub fn new(
        ledger: &'a Ledger,
        (id, node): (NodeId, &'a Node),
        is_free: impl Fn(&Shared<DeviceId>) -> bool,
        balance: Balance,
    ) -> Self {
        let (devices, work, mut listed) = (ledger.devices(), ledger.work(), FxHashSet::default());
        let all = devices
            .reachable_from(node)
            .flat_map(|slice| slice.devices.iter().map(move |device| (slice, device)));
        let all: Vec<_> = all.filter(|(_, device)| listed.insert(&device.id)).collect();
        let is_free = all.iter().map(|(_, it)| is_free(&it.id)).collect();
        work.spend(Effort::Devices, 8 + all.len());
        Self { devices, work, node, pool_meters: &ledger.nodes().get(id).pool_meters, all, is_free, balance }
    }

    /// Takes devices for all the claims, or for none.
    pub fn take(&mut self, specs: &[Shared<ClaimSpec>]) -> Result<Vec<Allocation>, Rejection> {
        let selected = |choices: &Vec<DeviceChoice>| choices.iter().map(|it| self.selected(it)).collect();
        let selected = Vec::from_iter(specs.iter().map(|it| it.requests.iter().map(selected).collect()));
        if self.are_too_few(specs, &selected) {
            return Err(Rejection::Devices);
        }
        let picks = vec![Vec::new(); specs.len()];
        let mut search =
            Search { offer: self, specs, selected: &selected, picks, tries_left: MAX_TRIES, why_not: None };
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

    fn selected(&self, choice: &DeviceChoice) -> Result<Selected, Rejection> {
        let mut selected = Selected::default();
        let Some(class) = self.devices.class(&choice.class) else { return Ok(selected) };
        let selectors = class.selectors.iter().chain(&choice.selectors);
        let verdicts = Vec::from_iter(selectors.map(|selector| self.devices.verdicts(selector)));
        self.work.spend(Effort::Devices, 2 + self.all.len() * verdicts.len() / 8);
        for (index, (_, device)) in
            self.all.iter().enumerate().filter(|(index, _)| self.is_free[*index] || choice.count.is_none())
        {
            match verdicts.iter().map(|it| it.and_then(|it| it.on(device))).find(|it| *it != Some(Ok(true))) {
                None => selected.indexes.push(index),
                Some(None) => selected.is_unsettled = true,
                Some(Some(Err(error))) => return Err(Rejection::DeviceSelector(error.clone())),
                Some(Some(Ok(_))) => {}
            }
        }
        Ok(selected)
    }

    /// Whether the requests cannot all have devices of their own, whatever else they ask. Backtracking would try
    /// every order before it found that out.
    fn are_too_few(&self, specs: &[Shared<ClaimSpec>], selected: &Selections) -> bool {
        let requests = specs.iter().flat_map(|spec| &spec.requests).zip(selected.iter().flatten());
        if requests.clone().nth(1).is_none() {
            return false;
        }
        let mut wants = Vec::new();
        for (choices, selected) in requests {
            // The search reports errors, and devices that Muster cannot hand out.
            let Ok(selected) = selected.iter().map(Result::as_ref).collect::<Result<Vec<_>, _>>() else {
                return false;
            };
            let usable = Vec::from_iter(selected.into_iter().flat_map(|it| &it.indexes).copied());
            if usable.iter().any(|index| self.all[*index].1.unsupported.is_some()) {
                return false;
            }
            let least = choices.iter().map(|choice| choice.count.unwrap_or(1)).min().unwrap_or(0);
            wants.push((least as usize, usable));
        }
        matching::is_impossible(&wants, self.all.len(), self.work)
    }
}

/// By claim, request and choice.
type Selections = Vec<Vec<Vec<Result<Selected, Rejection>>>>;

struct Search<'s, 'o, 'a> {
    offer: &'o mut Offer<'a>,
    specs: &'s [Shared<ClaimSpec>],
    selected: &'s Selections,
    picks: Vec<Vec<(&'s DeviceChoice, usize)>>,
    tries_left: u32,
    why_not: Option<Rejection>,
}

impl<'s> Search<'s, '_, '_> {
    /// Meets this request of this claim, and all after it.
    fn meet(&mut self, claim: usize, request: usize) -> Result<bool, Rejection> {
        let Some(spec) = self.specs.get(claim) else { return Ok(true) };
        let Some(choices) = spec.requests.get(request) else { return self.meet(claim + 1, 0) };
        for (choice, selected) in choices.iter().zip(&self.selected[claim][request]) {
            let Selected { indexes: mut candidates, is_unsettled } = selected.clone()?;
            self.offer.work.spend(Effort::Devices, 2 + candidates.len() / 16);
            let count = choice.count.map_or(candidates.len().max(1), |count| count as usize);
            if let Some(field) =
                candidates.iter().find_map(|index| self.offer.all[*index].1.unsupported.clone())
            {
                self.why_not = Some(Rejection::DeviceUnsupported(field));
            }
            candidates
                .retain(|index| self.offer.is_free[*index] && self.offer.all[*index].1.unsupported.is_none());
            let is_unsettled = || {
                is_unsettled
                    || self.offer.all.iter().any(|(slice, _)| self.offer.devices.is_incomplete(slice))
            };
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
            self.tries_left = self.tries_left.checked_sub(1).ok_or(Rejection::DevicesTooCostly)?;
            self.offer.work.spend(Effort::Devices, 1 + self.specs[claim].matches.len());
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
