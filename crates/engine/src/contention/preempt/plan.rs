//! Plans whom to evict so that a group can start.
//!
//! Invariant: a plan is returned only if the group's whole demand is granted once its victims are gone, and
//! no one of them can be spared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::nominations::{self, Nominations};
use super::victims::{self, Candidates, Claimant, Loss, Victim, Victims};
use crate::admission::{Selection, as_claimant, joined_devices};
use crate::contention::Earmark;
use crate::group::{Catalog, Group, Groups, will_be_held};
use crate::ledger::Ledger;
use crate::model::{Bill, Cause, GroupId, ObjectKey, Time, Uid};
use crate::place::{self, Clearing};
use crate::quota::{Allowance, guarantee};

pub struct Plan {
    /// The pods to evict, by group. None if a reservation that must yield is all that is in the way.
    pub victims: BTreeMap<GroupId, (Cause, BTreeSet<Uid>)>,
    pub earmark: Earmark,
    /// How many of the victims each PodDisruptionBudget selects.
    pub disrupted: Vec<(ObjectKey, u32)>,
}

/// The error is when a plan may become possible by time alone.
pub fn plan(
    group: &Group,
    nominations: &Nominations,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Result<Plan, Option<Time>> {
    let (selection, demand) = Selection::oldest(group, catalog, ledger).zip(group.demand()).ok_or(None)?;
    let (allowance, applicant) = (group.allowance(catalog), as_claimant(group, demand, catalog, ledger));
    allowance.check_joining(ledger, || joined_devices(group, catalog, ledger)).map_err(|_| None)?;
    let open = ledger.reserved_open_to(&applicant);
    let displaces =
        open.iter().filter_map(|id| ledger.get(*id).hold()).any(|hold| hold.is_outranked_by(&applicant));
    // A queue that will borrow only once its own claimants have started does not borrow yet.
    let queues = catalog.queues.specs.iter();
    let borrowers = queues.filter(|(name, spec)| !guarantee::borrowed(spec, ledger.used(name)).is_empty());
    let borrowers = &borrowers.map(|(name, _)| name).collect();
    let (taken, earmark) = ledger.suppose(|ledger| {
        nominations::fulfil(nominations, groups, ledger);
        ledger.release_all(&open);
        ledger.release_all(&selection.traded);
        ledger.release_leaving(catalog.now, |charge| !will_be_held(charge, groups, catalog));
        let goal = Goal { group, selection: &selection, allowance: &allowance };
        if let Some(earmark) = goal.earmark(ledger) {
            return displaces.then(|| (Vec::new(), earmark)).ok_or(None);
        }
        let mut retry_at = None;
        // A pool's guarantee and quota can be judged only for a gang that goes there whole.
        for pool in allowance.pools().into_iter().map(Some).chain([None]) {
            let confined = pool.map(|pool| selection.confined(ledger, pool));
            let aim = confined.as_ref().unwrap_or(&selection);
            if allowance.is_ever_passed_by(ledger, &aim.bill) {
                continue;
            }
            let candidates =
                Candidates::find(&Claimant { group, bill: &aim.bill, borrowers }, groups, catalog, ledger);
            if let Some(found) = goal.cheapest(aim, ledger, &candidates) {
                return Ok(found);
            }
            retry_at = retry_at.into_iter().chain(candidates.next_of_age).min();
        }
        Err(retry_at)
    })?;
    let mut disrupted = BTreeMap::new();
    victims::within_budgets(
        &catalog.budgets,
        &mut disrupted,
        taken.iter().flat_map(|it| &it.charges).filter(|it| it.is_pod()),
    );
    let disrupted = disrupted.into_iter().map(|(key, count)| (key.clone(), count)).collect();
    let mut plan = Plan { victims: BTreeMap::new(), earmark, disrupted };
    for Victim { group, cause, charges, .. } in taken {
        plan.victims
            .entry(group)
            .or_insert((cause, BTreeSet::new()))
            .1
            .extend(charges.iter().filter_map(|it| it.occupant.pod));
    }
    Ok(plan)
}

/// That the group's whole demand is granted, wherever that is.
struct Goal<'a> {
    group: &'a Group,
    selection: &'a Selection<'a>,
    allowance: &'a Allowance<'a>,
}

impl Goal<'_> {
    fn is_met(&self, ledger: &mut Ledger) -> bool {
        !place::lacks_room(ledger, &self.selection.sets)
            && ledger.suppose(|ledger| self.selection.grant(ledger, self.allowance).is_ok())
    }

    /// Where the demand would be granted.
    fn earmark(&self, ledger: &mut Ledger) -> Option<Earmark> {
        ledger.suppose(|ledger| {
            let grant = self.selection.grant(ledger, self.allowance).ok()?;
            Some(Earmark::of(self.group, self.selection, grant.on_nodes(), ledger))
        })
    }

    /// The victims whose loss is least, and the room that they make. A disruption budget is broken only if there is no other way.
    fn cheapest(
        &self,
        aim: &Selection,
        ledger: &mut Ledger,
        candidates: &Candidates,
    ) -> Option<(Vec<Victim>, Earmark)> {
        let mut cheapest = |may_break_budgets| {
            let variants =
                [false, true].map(|pro_rata| Victims::new(candidates, may_break_budgets, pro_rata));
            let plans = variants
                .into_iter()
                .filter_map(|victims| ledger.suppose(|ledger| self.reach(aim, ledger, candidates, victims)));
            plans.min_by_key(|(taken, _)| taken.iter().fold(Loss::default(), |sum, victim| sum + victim.loss))
        };
        if candidates.is_empty() {
            return None;
        }
        let found = cheapest(false).or_else(|| if candidates.any_guarded() { cheapest(true) } else { None });
        found.filter(|(taken, _)| !taken.is_empty())
    }

    /// Clears room for the `aim`, and then spares every victim that the goal does not need.
    fn reach(
        &self,
        aim: &Selection,
        ledger: &mut Ledger,
        candidates: &Candidates,
        mut victims: Victims,
    ) -> Option<(Vec<Victim>, Earmark)> {
        let Selection { gang, sets, bill, .. } = aim;
        let lacks_quota = self.allowance.first_passed(ledger, bill).is_some();
        let cheapest_first = |ledger: &Ledger, victims: &Victims| {
            let priced = candidates
                .charges()
                .filter_map(|id| Some((victims.price(ledger, id)?, ledger.get(id).occupant.pod, id)));
            BTreeSet::from_iter(priced).into_iter().map(|(.., id)| id)
        };
        let for_quota =
            if lacks_quota { Vec::from_iter(cheapest_first(ledger, &victims)) } else { Vec::new() };
        for id in for_quota {
            let Some((bound, meter, _)) = self.allowance.first_passed(ledger, bill) else { break };
            let charge = ledger.get(id);
            if ledger.is_under(charge, bound.queue) && ledger.bill([charge]).get(meter) > 0 {
                victims.clear(ledger, id);
            }
        }
        self.allowance.check(ledger, bill).ok()?;
        if !self.is_met(ledger) {
            let (slots, _) = place::make_room(ledger, &gang.spending(self.allowance), sets, &mut victims)?;
            slots.into_iter().flatten().for_each(|id| ledger.release(id));
        }
        // Nobody is evicted for what `minResources` asks beyond the pods, as its room would not be held.
        if !self.is_met(ledger) {
            return None;
        }

        // Gangs are spared before single pods, and a pod cannot stay if its gang goes.
        let (mut gangs, pods): (Vec<_>, Vec<_>) = victims.taken.into_iter().partition(|victim| victim.whole);
        gangs = self.spare(ledger, gangs);
        let going = BTreeSet::from_iter(gangs.iter().map(|victim| victim.group.clone()));
        let (with_gangs, alone): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|victim| going.contains(&victim.group));
        let taken: Vec<_> = gangs.into_iter().chain(with_gangs).chain(self.spare(ledger, alone)).collect();
        let earmark = self.earmark(ledger)?;
        // A claim for all devices costs what its node has. A claimant that borrowed by it would be reclaimed in turn.
        let bill = Bill::of(&earmark.bill.part(None), []);
        let is_owed = |victim: &Victim| candidates.is_owed(self.group.queue(), &bill, victim, ledger);
        taken.iter().all(is_owed).then_some((taken, earmark))
    }

    /// Puts back the victims that are not needed, the dearest first, and returns the others.
    fn spare(&self, ledger: &mut Ledger, mut victims: Vec<Victim>) -> Vec<Victim> {
        victims.sort_by_key(|victim| Reverse(victim.loss));
        let (mut batches, mut needed) = (vec![victims], Vec::new());
        // Trying whole batches first costs little more than the number that are needed, however many are not.
        while let Some(mut batch) = batches.pop() {
            let spared = ledger.transact(|ledger| {
                batch
                    .iter()
                    .flat_map(|victim| &victim.charges)
                    .for_each(|charge| _ = ledger.add(charge.clone()));
                (batch.is_empty() || self.is_met(ledger)).then_some(()).ok_or(())
            });
            match (spared, batch.len()) {
                (Ok(()), _) => {}
                (Err(()), 1) => needed.append(&mut batch),
                (Err(()), size) => batches.extend([batch.split_off(size / 2), batch]),
            }
        }
        needed
    }
}
