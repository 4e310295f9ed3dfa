//! Finds devices on one node for a pod's claims, by backtracking in the order in which they are listed.

use super::matching;
use super::stock::{Account, Stock};
use crate::inventory::Reachable;
use crate::ledger::{Devices, Ledger, NodeId, Work};
use crate::model::*;
use crate::quota::Balance;

/// The most devices that are tried for one pod on one node, which also bounds the search's depth. It is the same each
/// time, so a pod that was found to fit gets its devices.
const MAX_TRIES: u32 = 4096;

pub struct Offer<'a> {
    devices: &'a Devices,
    work: &'a Work,
    node: &'a Node,
    pool_meters: &'a [Meter],
    stock: Stock<'a>,
    pub balance: Balance,
}

/// The devices that a choice selects, and what it would take of each: those with room, or all if it asks for all.
#[derive(Default)]
struct Selected {
    candidates: Vec<Candidate>,
    /// Some device has no verdict yet.
    is_unsettled: bool,
}

/// A device's index in the stock, and a portion of it.
type Candidate = (usize, Portion);

impl<'a> Offer<'a> {
    pub fn new<'b>(
        ledger: &'a Ledger,
        (id, node): (NodeId, &'a Node),
        account_of: impl Fn(&Shared<DeviceId>) -> Option<&'b Account>,
        balance: Balance,
    ) -> Self {
        Self {
            devices: ledger.devices(),
            work: ledger.work(),
            node,
            pool_meters: &ledger.nodes().get(id).pool_meters,
            stock: Stock::new(ledger, node, account_of),
            balance,
        }
    }

    /// Takes devices for all the claims, or for none.
    pub fn take(&mut self, specs: &[Shared<ClaimSpec>]) -> Result<Vec<Allocation>, Rejection> {
        if specs.iter().any(|it| it.is_too_large()) {
            return Err(Rejection::TooManyDevices);
        }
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
        let choices =
            specs.iter().flat_map(|spec| &spec.requests).flatten().zip(selected.iter().flatten().flatten());
        let mut all =
            choices.clone().filter(|(choice, _)| choice.count.is_none()).flat_map(|(_, selected)| selected);
        if all.any(|it| it.candidates.len() > MAX_DEVICES) {
            return Rejection::TooManyDevices;
        }
        let mut closures = choices.flat_map(|(choice, selected)| {
            selected
                .iter()
                .flat_map(|it| &it.candidates)
                .filter_map(|(index, _)| self.closure(choice, *index))
        });
        closures.next().unwrap_or(Rejection::Devices)
    }

    fn allocation(&self, picks: &[(&DeviceChoice, &Candidate)]) -> Allocation {
        let mut reach = NodeTerm::default();
        for Reachable { slice, device, .. } in picks.iter().map(|(_, (index, _))| self.stock.listing(*index))
        {
            let usage = &device.usage;
            if slice.reach.node.is_some() || usage.reach.node.is_some() || usage.binds_to_node {
                reach =
                    NodeTerm { name: vec![Test::In(vec![self.node.name.clone()])], ..NodeTerm::default() };
                break;
            }
            reach.narrow(&slice.reach.term);
            reach.narrow(&usage.reach.term);
        }
        let pick = |(choice, (index, portion)): &(&DeviceChoice, &Candidate)| {
            let device = self.stock.listing(*index).device;
            Pick {
                request: choice.name.clone(),
                class: choice.class.clone(),
                device: device.id.clone(),
                portion: portion.clone(),
                conditions: device.usage.conditions.clone(),
            }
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
        self.work.spend(Effort::Devices, 2 + self.stock.len() * (verdicts.len() + choice.capacity.len()) / 8);
        let wants_taken_ones = choice.count.is_none() || choice.is_admin;
        for index in (0..self.stock.len()).filter(|index| wants_taken_ones || !self.stock.is_gone(*index)) {
            let device = self.stock.listing(index).device;
            let mut on_device = verdicts.iter().map(|it| it.and_then(|it| it.on(device))).enumerate();
            match on_device.find(|(_, it)| *it != Some(Ok(true))) {
                None => selected.candidates.extend(self.candidate(choice, index)),
                Some((_, None)) => selected.is_unsettled = true,
                Some((position, Some(Err(error)))) => {
                    let class = (position < class.selectors.len()).then(|| choice.class.clone());
                    return Err(Rejection::DeviceSelector { class, error: error.clone() });
                }
                Some((_, Some(Ok(_)))) => {}
            }
        }
        Ok(selected)
    }

    /// To kube-scheduler, a device with too little capacity left is not among "all", and one that is taken whole is.
    fn candidate(&self, choice: &DeviceChoice, index: usize) -> Option<Candidate> {
        let portion = self.stock.portion(index, choice)?;
        let is_among_all = portion == Portion::Whole || self.stock.is_gone(index);
        (self.stock.has_room(index, &portion) || (choice.count.is_none() && is_among_all))
            .then_some((index, portion))
    }

    fn may_have(&self, choice: &DeviceChoice, (index, portion): &Candidate) -> bool {
        self.stock.can_give(*index, portion) && self.closure(choice, *index).is_none()
    }

    /// Why the choice may not have the device, even if it is free.
    fn closure(&self, choice: &DeviceChoice, index: usize) -> Option<Rejection> {
        let Reachable { pool, slice, device } = self.stock.listing(index);
        if let Some(field) = &device.usage.unsupported {
            return Some(Rejection::DeviceUnsupported(field.clone()));
        }
        if let Some(fault) = pool.fault {
            return Some(Rejection::DevicePool(fault));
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
                .flat_map(|(choice, it)| it.candidates.iter().map(move |it| (choice, it)));
            // Requests that can share a device need none of their own.
            if all.clone().any(|(_, (_, portion))| *portion != Portion::Whole) {
                continue;
            }
            let usable = all.filter(|(choice, it)| self.may_have(choice, it)).map(|(_, (index, _))| *index);
            let least = choices.iter().map(|choice| choice.count.unwrap_or(1)).min().unwrap_or(0);
            wants.push((least as usize, usable.collect()));
        }
        matching::is_impossible(&wants, self.stock.len(), self.work)
    }
}

/// By claim, request and choice.
type Selections = Vec<Vec<Vec<Result<Selected, Rejection>>>>;

struct Search<'s, 'o, 'a> {
    offer: &'o mut Offer<'a>,
    specs: &'s [Shared<ClaimSpec>],
    selected: &'s Selections,
    picks: Vec<Vec<(&'s DeviceChoice, &'s Candidate)>>,
    tries_left: u32,
}

impl<'s> Search<'s, '_, '_> {
    /// Meets this request of this claim, and all after it.
    fn meet(&mut self, claim: usize, request: usize) -> Result<bool, Rejection> {
        let Some(spec) = self.specs.get(claim) else { return Ok(true) };
        let Some(choices) = spec.requests.get(request) else { return self.meet(claim + 1, 0) };
        for (choice, selected) in choices.iter().zip(&self.selected[claim][request]) {
            let Selected { candidates, is_unsettled } = selected.as_ref().map_err(Rejection::clone)?;
            self.offer.work.spend(Effort::Devices, 2 + candidates.len() / 16);
            let count = choice.count.map_or(candidates.len().max(1), |count| count as usize);
            let candidates = Vec::from_iter(candidates.iter().filter(|it| self.offer.may_have(choice, it)));
            if candidates.len() < count
                || self.picks[claim].len() + count > MAX_DEVICES
                || (choice.count.is_none() && (*is_unsettled || self.offer.stock.is_unsettled()))
            {
                continue;
            }
            let billed = if choice.is_admin { 0 } else { count as Amount };
            let amount = self
                .offer
                .devices
                .aliases()
                .spell_out([(Resource::of_class(&choice.class), billed)].into_iter().collect());
            let before = self.offer.balance.clone();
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
        candidates: &[&'s Candidate],
        left: usize,
    ) -> Result<bool, Rejection> {
        if left == 0 {
            return self.meet(claim, request + 1);
        }
        let ClaimSpec { matches, distinctions, .. } = &*self.specs[claim];
        for (position, &candidate @ (index, portion)) in
            candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(left))
        {
            self.tries_left = self.tries_left.checked_sub(1).ok_or(Rejection::DevicesTooCostly)?;
            self.offer.work.spend(Effort::Devices, 1 + matches.len() + distinctions.len());
            if !self.offer.stock.can_give(*index, portion)
                || self.is_repeated(claim, candidate)
                || !self.meets_the_constraints(claim, choice, *index)
            {
                continue;
            }
            self.offer.stock.give(*index, portion, 1);
            self.picks[claim].push((choice, candidate));
            if self.pick((claim, request), choice, &candidates[position + 1..], left - 1)? {
                return Ok(true);
            }
            self.picks[claim].pop();
            self.offer.stock.give(*index, portion, -1);
        }
        Ok(false)
    }

    /// A claim has a device that cannot be shared only once, even with admin access.
    fn is_repeated(&self, claim: usize, (index, _): &Candidate) -> bool {
        !self.offer.stock.listing(*index).device.usage.is_shareable
            && self.picks[claim].iter().any(|(_, (other, _))| other == index)
    }

    fn meets_the_constraints(&self, claim: usize, choice: &DeviceChoice, index: usize) -> bool {
        let ClaimSpec { matches, distinctions, .. } = &*self.specs[claim];
        let constraints =
            matches.iter().map(|it| (it, true)).chain(distinctions.iter().map(|it| (it, false)));
        constraints.filter(|((choices, _), _)| choices.contains(&choice.name)).all(
            |((choices, attribute), must_match)| {
                let value = |index: usize| self.offer.stock.listing(index).device.attribute(attribute);
                let others = self.picks[claim].iter().filter(|(other, _)| choices.contains(&other.name));
                // Devices that match the first match each other.
                let mut others = others.take(if must_match { 1 } else { MAX_DEVICES });
                value(index).is_some()
                    && others.all(|(_, (other, _))| (value(*other) == value(index)) == must_match)
            },
        )
    }
}
