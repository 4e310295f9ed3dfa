//! Who may be evicted for a group, and at what loss.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use rustc_hash::FxHashMap;

use super::Groups;
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::lifecycle::pods::Pods;
use crate::lifecycle::{Group, Standing, surplus::Surplus};
use crate::model::*;
use crate::place::Clearing;
use crate::policy::guarantee::Claim;
use crate::policy::order;
use crate::policy::tree::Queues;

/// The least is the least harm. The grade of a set of victims is that of its worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    grade: Grade,
    /// Share of the cluster times run time.
    work: i128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Grade {
    breaks_budget: bool,
    /// No controller will make the pods again.
    for_good: bool,
    whole_gang: bool,
    /// Borrowers go before the group's own queue.
    own_queue: bool,
    /// How many lower priorities are running in its queue. Priorities themselves do not compare across queues.
    seniority: usize,
}

impl Add for Loss {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { grade: self.grade.max(other.grade), work: self.work.saturating_add(other.work) }
    }
}

/// A running group that the rules allow to be evicted.
struct Candidate<'a> {
    group: &'a Group,
    grade: Grade,
    seconds: i128,
    /// The pods, the youngest first.
    pods: Vec<(Uid, ChargeId)>,
    whole: Loss,
    surplus: Surplus,
    /// The youngest pods that together are beyond the minimum.
    spare: BTreeSet<Uid>,
}

/// Everything that a plan may take, found once for all its variants.
pub struct Candidates<'a> {
    /// In no order.
    all: Vec<Candidate<'a>>,
    /// The charges of their pods and their holds.
    by_charge: FxHashMap<ChargeId, usize>,
    claims: BTreeMap<&'a Name, Option<Claim<'a>>>,
    budgets: &'a BTreeMap<ObjectKey, DisruptionBudget>,
    /// When the next group that is too young to be evicted comes of age.
    pub next_of_age: Option<Time>,
}

pub struct Claimant<'a> {
    pub group: &'a Group,
    pub demand: &'a Resources,
    /// The queues that are above their guarantee now.
    pub borrowers: BTreeSet<&'a Name>,
    pub now: Time,
}

impl<'a> Candidates<'a> {
    pub fn find(
        claimant: &Claimant,
        groups: &'a Groups,
        pods: &Pods,
        queues: &'a Queues,
        budgets: &'a BTreeMap<ObjectKey, DisruptionBudget>,
        ledger: &Ledger,
    ) -> Self {
        let own_queue = &claimant.group.queue;
        let preempts = queues.get(own_queue).is_some_and(|queue| queue.preempts);
        let (all, by_charge, claims) = Default::default();
        let mut found = Self { all, by_charge, claims, budgets, next_of_age: None };
        let mut priorities = BTreeMap::<&Name, BTreeSet<i32>>::new();
        // Each group is judged alone, so their order does not matter.
        for group in
            groups.values().filter(|it| it.preemptible && it.admission.is_none() && it.eviction.is_none())
        {
            let Some(start) = group.run.as_ref().and_then(|run| run.start.as_ref()) else { continue };
            let may_go = match group.queue == *own_queue {
                true => preempts && group.priority < claimant.group.priority,
                false => {
                    let borrows =
                        || queues.lineage(&group.queue).any(|(name, _)| claimant.borrowers.contains(name));
                    let claim = || {
                        Claim::new(queues, ledger, own_queue, claimant.demand, &group.queue)
                            .filter(|_| borrows())
                    };
                    let claim = found.claims.entry(&group.queue).or_insert_with(claim).as_ref();
                    claim.is_some_and(|claim| {
                        let live = group.members.that(Standing::is_live);
                        let live = live
                            .filter(|it| claim.may_reach(&it.template.shape.requests))
                            .flat_map(|it| &it.pods);
                        let mut charges = live.filter_map(|member| pods.get(&member.uid)?.charge);
                        charges.any(|it| claim.reaches(ledger, &ledger.billed(ledger.get(it))))
                    })
                }
            };
            if !may_go || !group.members.any(Standing::is_live) {
                continue;
            }
            let of_age = start.at
                + queues.lineage(&group.queue).map(|(_, it)| it.min_runtime).max().unwrap_or_default();
            if of_age > claimant.now {
                found.next_of_age = found.next_of_age.into_iter().chain([of_age]).min();
                continue;
            }
            priorities.entry(&group.queue).or_default().insert(group.priority);
            let grade = Grade { own_queue: group.queue == *own_queue, ..Grade::default() };
            let seconds = i128::from(claimant.now.since(start.at).as_secs()) + 1;
            let mut candidate = Candidate::new(group, grade, seconds, pods);
            candidate.price_whole(ledger, budgets);
            let charges =
                candidate.pods.iter().map(|(_, id)| *id).chain(group.holds.iter().map(|hold| hold.charge));
            found.by_charge.extend(charges.map(|id| (id, found.all.len())));
            found.all.push(candidate);
        }
        priorities.retain(|_, all| all.len() > 1);
        for it in found.all.iter_mut().filter(|_| !priorities.is_empty()) {
            it.grade.seniority =
                priorities.get(&it.group.queue).map_or(0, |all| all.range(..it.group.priority).count());
            it.whole.grade.seniority = it.grade.seniority;
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn any_guarded(&self) -> bool {
        !self.budgets.is_empty()
            && self.all.iter().any(|it| in_namespace(self.budgets, &it.group.id.namespace).next().is_some())
    }

    /// In no order.
    pub fn charges(&self) -> impl Iterator<Item = ChargeId> {
        self.all.iter().flat_map(|it| &it.pods).map(|(_, charge)| *charge)
    }
}

impl<'a> Candidate<'a> {
    fn new(group: &'a Group, grade: Grade, seconds: i128, pods: &Pods) -> Self {
        let live = group.members.that(Standing::is_live);
        let mut members: Vec<_> =
            live.flat_map(|cohort| cohort.pods.iter().map(|it| (it, &cohort.template.role))).collect();
        members.sort_by(|a, b| b.cmp(a));
        let surplus = Surplus::of(group);
        let mut left = surplus.clone();
        let spare =
            members.iter().filter(|(_, role)| left.take(role)).map(|(member, _)| member.uid).collect();
        let pods = members.iter().filter_map(|(it, _)| Some((it.uid, pods.get(&it.uid)?.charge?))).collect();
        Self { group, grade, seconds, pods, whole: Loss::default(), surplus, spare }
    }

    fn price_whole(&mut self, ledger: &Ledger, budgets: &BTreeMap<ObjectKey, DisruptionBudget>) {
        let charges = || self.pods.iter().map(|(_, id)| ledger.get(*id));
        let for_good =
            self.group.members.that(Standing::is_live).any(|cohort| cohort.template.owner.is_none());
        let breaks_budget = !within_budgets(budgets, &mut BTreeMap::new(), charges());
        let work = charges().map(|charge| self.work(ledger, charge)).fold(0, i128::saturating_add);
        self.whole = Loss { grade: Grade { breaks_budget, for_good, whole_gang: true, ..self.grade }, work };
    }

    fn work(&self, ledger: &Ledger, charge: &Charge) -> i128 {
        (order::share_of_cluster(ledger, &charge.shape.requests) + 1).saturating_mul(self.seconds)
    }
}

/// A whole gang, or one pod beyond its gang's minimum.
pub struct Victim {
    pub group: GroupId,
    pub cause: Cause,
    pub whole: bool,
    pub loss: Loss,
    pub charges: Vec<Charge>,
}

/// One way of choosing among the candidates.
pub struct Victims<'a> {
    candidates: &'a Candidates<'a>,
    pods: &'a Pods,
    may_break_budgets: bool,
    /// Prices a gang's pod at its part of the gang's loss, which suits a gang that needs many nodes, and lets
    /// any pod be the one beyond the minimum. Otherwise each pod costs the whole, and only the youngest are spare.
    pro_rata: bool,
    surpluses: BTreeMap<&'a GroupId, Surplus>,
    gone: BTreeSet<ChargeId>,
    disrupted: BTreeMap<&'a ObjectKey, u32>,
    pub taken: Vec<Victim>,
}

impl<'a> Victims<'a> {
    pub fn new(
        candidates: &'a Candidates<'a>,
        pods: &'a Pods,
        may_break_budgets: bool,
        pro_rata: bool,
    ) -> Self {
        let (surpluses, gone, disrupted) = Default::default();
        Self { candidates, pods, may_break_budgets, pro_rata, surpluses, gone, disrupted, taken: Vec::new() }
    }

    fn candidate(&self, id: ChargeId) -> Option<&'a Candidate<'a>> {
        self.candidates.by_charge.get(&id).map(|index| &self.candidates.all[*index])
    }

    /// The loss if the pod may go alone.
    fn alone(&self, ledger: &Ledger, candidate: &Candidate, charge: &Charge) -> Option<Loss> {
        let uid = charge.occupant.pod.filter(|uid| self.pro_rata || candidate.spare.contains(uid))?;
        self.surpluses
            .get(&candidate.group.id)
            .unwrap_or(&candidate.surplus)
            .allows(&charge.occupant.role)
            .then(|| {
                let for_good = self.pods.get(&uid).is_none_or(|entry| entry.pod.template.owner.is_none());
                let breaks_budget =
                    !within_budgets(self.candidates.budgets, &mut BTreeMap::new(), [charge].into_iter());
                Loss {
                    grade: Grade { breaks_budget, for_good, ..candidate.grade },
                    work: candidate.work(ledger, charge),
                }
            })
    }
}

impl Clearing for Victims<'_> {
    type Price = Loss;
    const NODES_PRICED: usize = usize::MAX;

    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Loss> {
        let candidate = self.candidate(id).filter(|_| !self.gone.contains(&id))?;
        let charge = Some(ledger.get(id)).filter(|it| it.occupant.gone_by.is_none() && it.queue.is_some())?;
        let parts = if self.pro_rata { candidate.pods.len().max(1) as i128 } else { 1 };
        let loss = self
            .alone(ledger, candidate, charge)
            .unwrap_or(Loss { work: candidate.whole.work / parts, ..candidate.whole });
        (self.may_break_budgets || !loss.grade.breaks_budget).then_some(loss)
    }

    fn may_clear_all(&self, ledger: &mut Ledger, ids: &[ChargeId]) -> bool {
        let (surpluses, gone, disrupted) =
            (self.surpluses.clone(), self.gone.clone(), self.disrupted.clone());
        let mut trial = Victims { surpluses, gone, disrupted, taken: Vec::new(), ..*self };
        ledger.suppose(|ledger| {
            ids.iter().all(|id| trial.gone.contains(id) || !trial.clear(ledger, *id).is_empty())
        })
    }

    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId> {
        let Some(candidate) = self.price(ledger, id).and_then(|_| self.candidate(id)) else {
            return Vec::new();
        };
        let (group, alone) = (candidate.group, self.alone(ledger, candidate, ledger.get(id)));
        let held = group.holds.iter().map(|hold| hold.charge).chain(group.reserve);
        let mut ids = match alone {
            Some(_) => vec![id],
            None => candidate.pods.iter().map(|(_, id)| *id).chain(held).collect(),
        };
        ids.retain(|id| !self.gone.contains(id));
        let charges: Vec<_> = ids.iter().map(|id| ledger.get(*id).clone()).collect();

        // Earlier victims may have brought the queue back within its guarantee, or used up a budget.
        let claim = self.candidates.claims.get(&group.queue).and_then(Option::as_ref);
        let may_go =
            claim.is_none_or(|claim| charges.iter().any(|it| claim.reaches(ledger, &ledger.billed(it))));
        let mut disrupted = self.disrupted.clone();
        let breaks_budget =
            !within_budgets(self.candidates.budgets, &mut disrupted, charges.iter().filter(|it| it.is_pod()));
        if !may_go || (breaks_budget && !self.may_break_budgets) {
            return Vec::new();
        }
        self.disrupted = disrupted;
        if alone.is_some() {
            self.surpluses
                .entry(&group.id)
                .or_insert_with(|| candidate.surplus.clone())
                .take(&charges[0].occupant.role);
        }
        ids.iter().for_each(|id| ledger.release(*id));
        self.gone.extend(ids);
        let nodes = charges.iter().filter_map(|charge| charge.node).collect();
        let cause = if claim.is_some() { Cause::Reclaimed } else { Cause::Preempted };
        let (whole, loss) = (alone.is_none(), alone.unwrap_or(candidate.whole));
        self.taken.push(Victim { group: group.id.clone(), cause, whole, loss, charges });
        nodes
    }
}

fn in_namespace<'a>(
    budgets: &'a BTreeMap<ObjectKey, DisruptionBudget>,
    namespace: &Name,
) -> impl Iterator<Item = (&'a ObjectKey, &'a DisruptionBudget)> {
    budgets.range((namespace.clone(), Name::default())..).take_while(move |((own, _), _)| own == namespace)
}

/// Counts the pods against the budgets that select them. Returns whether every one allows that many.
pub fn within_budgets<'a, 'c>(
    budgets: &'a BTreeMap<ObjectKey, DisruptionBudget>,
    disrupted: &mut BTreeMap<&'a ObjectKey, u32>,
    pods: impl Iterator<Item = &'c Charge>,
) -> bool {
    let mut within = true;
    for pod in pods.take_while(|_| !budgets.is_empty()).map(|charge| &charge.occupant.identity) {
        for (key, budget) in
            in_namespace(budgets, &pod.namespace).filter(|(_, it)| it.pods.matches(&pod.labels))
        {
            let count = disrupted.entry(key).or_default();
            *count += 1;
            within &= *count <= budget.allowed;
        }
    }
    within
}
