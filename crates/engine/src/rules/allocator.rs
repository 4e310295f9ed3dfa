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
    /// The slices of pools that their drivers have not published whole.
    incomplete: Vec<&'a Slice>,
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
        let mut incomplete = Vec::new();
        let all = devices
            .reachable_from(node)
            .inspect(|slice| incomplete.extend(devices.is_incomplete(slice).then_some(*slice)))
            .flat_map(|slice| slice.devices.iter().map(move |device| (slice, device)));
        let all: Vec<_> = all.filter(|(_, device)| listed.insert(&device.id)).collect();
        let is_free = all.iter().map(|(_, it)| is_free(&it.id)).collect();
        work.spend(Effort::Devices, 8 + all.len());
        Self {
            devices,
            work,
            node,
            pool_meters: &ledger.nodes().get(id).pool_meters,
            all,
            is_free,
            incomplete,
            balance,
        }
    }

    /// Takes devices for all the claims, or for none.
    pub fn take(&mut self, specs: &[Shared<ClaimSpec>]) -> Result<Vec<Allocation>, Rejection> {
        let selected = |choices: &Vec<DeviceChoice>| choices.iter().map(|it| self.selected(it)).collect();
        let selected = Vec::from_iter(specs.iter().map(|it| it.requests.iter().map(selected).collect()));
        if self.are_too_few(specs, &selected) {
            return Err(self.shortage(specs, &selected));
        }
        let picks = vec![Vec::new(); specs.len()];
        let mut search = Search { offer: self, specs, selected: &selected, picks, tries_left: MAX_TRIES };
        if !search.meet(0, 0)? {
            return Err(self.shortage(specs, &selected));
        }
        let picks = search.picks;
        Ok(picks.into_iter().map(|picks| self.allocation(&picks)).collect())
    }

    /// Names a closed device that would otherwise have been of use, if there is one.
    fn shortage(&self, specs: &[Shared<ClaimSpec>], selected: &Selections) -> Rejection {
        let choices = specs.iter().flat_map(|spec| &spec.requests).flatten();
        let mut closures = choices.zip(selected.iter().flatten().flatten()).flat_map(|(choice, selected)| {
            selected.iter().flat_map(|it| &it.indexes).filter_map(|index| self.closure(choice, *index))
        });
        closures.next().unwrap_or(Rejection::Devices)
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

    /// Why the choice may not have the device, even if it is free.
    fn closure(&self, choice: &DeviceChoice, index: usize) -> Option<Rejection> {
        let (slice, device) = self.all[index];
        if let Some(field) = &device.unsupported {
            return Some(Rejection::DeviceUnsupported(field.clone()));
        }
        if self.incomplete.iter().any(|it| it.pool == slice.pool) {
            return Some(Rejection::DevicePoolIncomplete);
        }
        let is_tolerated = |taint: &Taint| {
            self.work.spend(Effort::Devices, 1 + choice.tolerations.len() / 4);
            choice.tolerations.iter().any(|it| it.tolerates(&taint.key, &taint.value, taint.effect))
        };
        let taint = self.devices.taints(slice, &device.id).find(|taint| !is_tolerated(taint))?;
        Some(Rejection::DeviceTaint(taint.key.clone()))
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
            // The search reports errors.
            let Ok(selected) = selected.iter().map(Result::as_ref).collect::<Result<Vec<_>, _>>() else {
                return false;
            };
            let all = choices
                .iter()
                .zip(selected)
                .flat_map(|(choice, it)| it.indexes.iter().map(move |it| (choice, *it)));
            let usable = Vec::from_iter(
                all.filter(|(choice, it)| self.closure(choice, *it).is_none()).map(|(_, it)| it),
            );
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
            candidates
                .retain(|index| self.offer.is_free[*index] && self.offer.closure(choice, *index).is_none());
            let is_unsettled = is_unsettled || !self.offer.incomplete.is_empty();
            if candidates.len() < count
                || self.picks[claim].len() + count > MAX_DEVICES
                || (choice.count.is_none() && is_unsettled)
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
        let ClaimSpec { matches, distinctions, .. } = &*self.specs[claim];
        for (position, &index) in
            candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(left))
        {
            self.tries_left = self.tries_left.checked_sub(1).ok_or(Rejection::DevicesTooCostly)?;
            self.offer.work.spend(Effort::Devices, 1 + matches.len() + distinctions.len());
            if !self.meets_the_constraints(claim, choice, index) {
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

    fn meets_the_constraints(&self, claim: usize, choice: &DeviceChoice, index: usize) -> bool {
        let ClaimSpec { matches, distinctions, .. } = &*self.specs[claim];
        let constraints =
            matches.iter().map(|it| (it, true)).chain(distinctions.iter().map(|it| (it, false)));
        constraints.filter(|((choices, _), _)| choices.contains(&choice.name)).all(
            |((choices, attribute), must_match)| {
                let value = |index: usize| self.offer.all[index].1.attribute(attribute);
                let others = self.picks[claim].iter().filter(|(other, _)| choices.contains(&other.name));
                // Devices that match the first match each other.
                let mut others = others.take(if must_match { 1 } else { MAX_DEVICES });
                value(index).is_some()
                    && others.all(|(_, other)| (value(*other) == value(index)) == must_match)
            },
        )
    }
}
