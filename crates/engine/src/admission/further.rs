//! Admits as many members beyond a minimum as fit: whole segments, and single pods.

use std::collections::{BTreeMap, BTreeSet};

use super::applicant::held_min_resources;
use super::decision::Decision;
use super::selection::{Grant, Selection, hold_min_resources};
use super::{pod_sets, pools};
use crate::group::{Intake, MemberSet, MemberState, Offer, choice, traded_in};
use crate::ledger::{Ledger, Precedence};
use crate::model::{Amount, Relations, Resources, Shape, times_in};
use crate::place::{self, PodSet};

struct Growth<'a> {
    decision: &'a Decision<'a>,
    grant: Grant,
    /// What is left of the held `minResources`.
    uncovered: Resources,
}

/// `None` if not one fits.
pub fn as_many_as_fit(decision: &Decision, ledger: &mut Ledger) -> Option<Grant> {
    let uncovered = held_min_resources(decision.group, ledger).cloned().unwrap_or_default();
    let mut growth = Growth { decision, grant: Grant::default(), uncovered };
    let (offers, whole) = decision.group.offers();
    growth.add_segments(&offers, ledger);
    let (whole, waiting) = (BTreeSet::from_iter(whole), decision.group.members().with(MemberState::Waiting));
    for members in waiting.filter(|set| set.segment.as_ref().is_none_or(|it| whole.contains(it))) {
        growth.add_singles(members, ledger);
    }
    if growth.grant.pods.is_empty() {
        return None;
    }
    hold_min_resources(ledger, decision.demand, growth.uncovered);
    Some(growth.grant)
}

impl Growth<'_> {
    /// Each segment that is mended has a domain of its own. New ones of one kind are tried together, and then by halves.
    fn add_segments(&mut self, offers: &[Offer], ledger: &mut Ledger) {
        // A segment whose pods have volumes, claims or affinities may fail where the next one fits.
        let (mut kinds, mut particular) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for set in self.decision.group.members().with(MemberState::Waiting) {
            let shape = &set.template.shape;
            let kind = (&set.template.role, &shape.requests, &shape.constraints, set.size());
            set.segment.iter().for_each(|segment| kinds.entry(segment).or_default().push(kind));
            let mut pods = set.pods.iter().filter_map(|member| self.decision.catalog.pod(member.uid));
            let has_own_needs = *shape.relations != Relations::default()
                || pods.any(|pod| {
                    !pod.identity.mounts.is_empty() || pod.identity.shared_device_claims().next().is_some()
                });
            particular.extend(set.segment.iter().filter(|_| has_own_needs));
        }
        let are_alike =
            |a: &Offer, b: &Offer| !a.is_mend && !b.is_mend && kinds[&a.segment] == kinds[&b.segment];
        for mut rest in offers.chunk_by(are_alike) {
            let mut count = rest.len();
            while count > 0 && !ledger.work().is_spent() {
                let (batch, later) = rest.split_at(count);
                let is_done = self.add_together(batch, ledger)
                    || (count == 1 && particular.contains(&batch[0].segment));
                (rest, count) = if is_done { (later, count.min(later.len())) } else { (rest, count / 2) };
            }
        }
    }

    /// Returns whether they all fit.
    fn add_together(&mut self, offers: &[Offer], ledger: &mut Ledger) -> bool {
        let Decision { group, catalog, favoured, .. } = self.decision;
        let demand = self.decision.demand.taking(Intake::of(offers.iter()));
        let mut traded = traded_in(group, &demand, ledger);
        traded.retain(|id| {
            ledger
                .get(*id)
                .occupant
                .segment
                .as_ref()
                .is_some_and(|it| demand.shortfall.segments.contains_key(it))
        });
        let choice = choice::oldest(group.members(), &demand.shortfall);
        let mut selection = Selection::new(group, &demand, (&choice, traded), catalog, ledger);
        selection.gang.favoured.clone_from(favoured);
        selection.gang.join(&Vec::from_iter(self.grant.on_nodes()), ledger);

        let mut asked = Resources::default();
        selection.sets.iter().for_each(|set| asked.add(&set.shape.requests, set.count.into()));
        let main = ledger.nodes().main_resource(&asked);
        let is_covered = main.is_some_and(|main| asked.get(main) <= self.uncovered.get(main));
        if self.decision.precedence == Precedence::MinResources && !is_covered {
            return false;
        }
        let Ok(Grant { pods, late }) = self.decision.grant(&selection, ledger) else { return false };
        self.uncovered = self.uncovered.less(&asked);
        self.grant.pods.extend(pods);
        self.grant.late.extend(late);
        true
    }

    fn add_singles(&mut self, members: &MemberSet, ledger: &mut Ledger) {
        let (Decision { group, demand, catalog, allowance, .. }, shape) =
            (self.decision, &members.template.shape);
        let most = members.size().min(self.most_of(shape, ledger));
        if place::room_for(ledger.nodes_mut(), shape, most) == 0 {
            return;
        }
        let mut gang = pod_sets::gang(group, &demand.terms, &[], catalog, ledger).spending(allowance);
        gang.join(&Vec::from_iter(self.grant.on_nodes()), ledger);
        let home = pod_sets::home(group, catalog, ledger);
        for (set, pods) in pod_sets::of(group, &[(members, members.size())], catalog, ledger) {
            let set = PodSet { count: set.count.min(self.most_of(shape, ledger)), ..set };
            // A shared claim that is allocated already comes with devices that no rule has chosen.
            let charges =
                allowance.spend(ledger, |ledger| Some(pools::place_some(ledger, &mut gang, &set, home)));
            let charges = charges.unwrap_or_default();
            self.uncovered = self.uncovered.less(&shape.requests.times(charges.len() as u32));
            self.grant.pods.extend(pods.into_iter().zip(charges));
        }
    }

    /// How many more pods of the shape may go, wherever there is room.
    fn most_of(&self, shape: &Shape, ledger: &Ledger) -> u32 {
        let requests = &shape.requests;
        let reserved = requests.iter().filter(|(resource, _)| ledger.reserved_anywhere().get(resource) > 0);
        let mut limits =
            Vec::<(Amount, Amount)>::from_iter(reserved.map(|(it, amount)| (ledger.unreserved(it), amount)));
        if self.decision.precedence == Precedence::MinResources {
            let main = ledger.nodes().main_resource(requests);
            limits.push(main.map_or((0, 1), |main| (self.uncovered.get(main), requests.get(main))));
        }
        let by_quota = self.decision.allowance.room_for(ledger, requests);
        limits.into_iter().map(|(room, each)| times_in(room, each)).fold(by_quota, u32::min)
    }
}
