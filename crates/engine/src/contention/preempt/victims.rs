//! Who may be evicted for a group, and at what loss.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use rustc_hash::FxHashMap;

use crate::group::{Catalog, Group, Groups, MemberState, Surplus};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::model::*;
use crate::place::Clearing;
use crate::quota::guarantee::Reclaim;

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
    priorities_below: usize,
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
    queue: Name,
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
    /// What may be taken back from each other queue.
    reclaims: BTreeMap<Name, Option<Reclaim<'a>>>,
    catalog: &'a Catalog,
    /// When the next group that is too young to be evicted comes of age, or loses its reprieve.
    pub next_of_age: Option<Time>,
}

pub struct Claimant<'a> {
    pub group: &'a Group,
    pub bill: &'a Bill,
    /// The queues that are above their guarantee now.
    pub borrowers: &'a BTreeSet<&'a Name>,
}

impl<'a> Candidates<'a> {
    pub fn find(claimant: &Claimant, groups: &'a Groups, catalog: &'a Catalog, ledger: &Ledger) -> Self {
        let (all, by_charge, reclaims) = Default::default();
        let mut found = Self { all, by_charge, reclaims, catalog, next_of_age: None };
        let mut priorities = BTreeMap::<Name, BTreeSet<i32>>::new();
        // Each group is judged alone, so their order does not matter.
        let is_at_rest = |it: &Group| {
            it.members().any(MemberState::is_live) && !it.is_being_admitted() && !it.is_being_evicted()
        };
        for group in groups.values().filter(|it| it.terms().preemptible && is_at_rest(it)) {
            let Some((queue, since)) = group.running_since(catalog, ledger) else { continue };
            if !found.may_go(claimant, group, queue, ledger) {
                continue;
            }
            let of_age =
                since + catalog.queues.lineage(queue).map(|(_, it)| it.min_runtime).max().unwrap_or_default();
            let of_age = of_age.max(group.reprieved_until().unwrap_or(of_age));
            if of_age > catalog.now {
                found.next_of_age = found.next_of_age.into_iter().chain([of_age]).min();
                continue;
            }
            priorities.entry(queue.clone()).or_default().insert(group.terms().priority);
            let grade = Grade { own_queue: queue == claimant.group.queue(), ..Grade::default() };
            let seconds = i128::from(catalog.now.since(since).as_secs()) + 1;
            let mut candidate = Candidate::new(group, queue.clone(), grade, seconds, catalog);
            candidate.price_whole(ledger, &catalog.budgets);
            let holds =
                ledger.held_for(group.id()).filter(|(_, charge, _)| charge.node.is_some()).map(|(id, ..)| id);
            found.by_charge.extend(
                candidate.pods.iter().map(|(_, id)| *id).chain(holds).map(|id| (id, found.all.len())),
            );
            found.all.push(candidate);
        }
        for it in &mut found.all {
            it.grade.priorities_below = priorities[&it.queue].range(..it.group.terms().priority).count();
            it.whole.grade.priorities_below = it.grade.priorities_below;
        }
        found
    }

    /// Whether the rules let the claimant evict the group, which is charged to the queue.
    fn may_go(&mut self, claimant: &Claimant, group: &Group, queue: &Name, ledger: &Ledger) -> bool {
        let (catalog, own) = (self.catalog, claimant.group.terms());
        if *queue == own.queue {
            return group.terms().priority < own.priority
                && catalog.queues.get(queue).is_some_and(|it| it.preempts);
        }
        let reclaim = self.reclaims.entry(queue.clone()).or_insert_with(|| {
            catalog.queues.lineage(queue).find(|(name, _)| claimant.borrowers.contains(name))?;
            Reclaim::new(&catalog.queues, ledger, &own.queue, claimant.bill, queue)
        });
        let Some(reclaim) = reclaim else { return false };
        let live = group
            .members()
            .that(MemberState::is_live)
            .filter(|set| reclaim.may_reach(&set.template.shape.requests));
        let mut charges =
            live.flat_map(|set| &set.pods).filter_map(|member| catalog.charge_of(member.uid, ledger));
        charges.any(|charge| reclaim.reaches(ledger, &ledger.bill([charge])))
    }

    /// Whether the claimant's queue may take the victim's room for this bill. It always may from its own groups.
    pub fn is_owed(&self, queue: &Name, bill: &Bill, victim: &Victim, ledger: &Ledger) -> bool {
        let other = victim.charges.iter().find_map(|charge| charge.queue.as_ref());
        other.is_none_or(|other| Reclaim::new(&self.catalog.queues, ledger, queue, bill, other).is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn any_guarded(&self) -> bool {
        self.all
            .iter()
            .any(|it| in_namespace(&self.catalog.budgets, &it.group.id().namespace).next().is_some())
    }

    /// In no order.
    pub fn charges(&self) -> impl Iterator<Item = ChargeId> {
        self.all.iter().flat_map(|it| &it.pods).map(|(_, charge)| *charge)
    }
}

impl<'a> Candidate<'a> {
    fn new(group: &'a Group, queue: Name, grade: Grade, seconds: i128, catalog: &Catalog) -> Self {
        let live = group.members().that(MemberState::is_live);
        let mut members: Vec<_> =
            live.flat_map(|set| set.pods.iter().map(|it| (it, &set.template.role))).collect();
        members.sort_by(|a, b| b.cmp(a));
        let surplus = Surplus::of(group);
        let mut left = surplus.clone();
        let spare =
            members.iter().filter(|(_, role)| left.take(role)).map(|(member, _)| member.uid).collect();
        let pods =
            members.iter().filter_map(|(it, _)| Some((it.uid, catalog.pods.get(&it.uid)?.charge?))).collect();
        Self { group, queue, grade, seconds, pods, whole: Loss::default(), surplus, spare }
    }

    fn price_whole(&mut self, ledger: &Ledger, budgets: &BTreeMap<ObjectKey, DisruptionBudget>) {
        let charges = || self.pods.iter().map(|(_, id)| ledger.get(*id));
        let for_good =
            self.group.members().that(MemberState::is_live).any(|set| set.template.owner.is_none());
        let breaks_budget = !within_budgets(budgets, &mut BTreeMap::new(), charges());
        let work = charges().map(|charge| self.work(ledger, charge)).fold(0, i128::saturating_add);
        self.whole = Loss { grade: Grade { breaks_budget, for_good, whole_gang: true, ..self.grade }, work };
    }

    fn work(&self, ledger: &Ledger, charge: &Charge) -> i128 {
        (ledger.nodes().dominant_share(&charge.shape.requests).0 + 1).saturating_mul(self.seconds)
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
    pub fn new(candidates: &'a Candidates<'a>, may_break_budgets: bool, pro_rata: bool) -> Self {
        let (surpluses, gone, disrupted) = Default::default();
        Self { candidates, may_break_budgets, pro_rata, surpluses, gone, disrupted, taken: Vec::new() }
    }

    fn candidate(&self, id: ChargeId) -> Option<&'a Candidate<'a>> {
        self.candidates.by_charge.get(&id).map(|index| &self.candidates.all[*index])
    }

    /// The loss if the pod may go alone.
    fn alone(&self, ledger: &Ledger, candidate: &Candidate, charge: &Charge) -> Option<Loss> {
        let uid = charge.occupant.pod.filter(|uid| self.pro_rata || candidate.spare.contains(uid))?;
        self.surpluses
            .get(candidate.group.id())
            .unwrap_or(&candidate.surplus)
            .allows(&charge.occupant.role)
            .then(|| {
                let for_good =
                    self.candidates.catalog.pod(uid).is_none_or(|pod| pod.template.owner.is_none());
                let breaks_budget = !within_budgets(
                    &self.candidates.catalog.budgets,
                    &mut BTreeMap::new(),
                    [charge].into_iter(),
                );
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
        let candidate = if self.gone.contains(&id) { None } else { self.candidate(id) }?;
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
        let mut ids = match alone {
            Some(_) => vec![id],
            None => candidate
                .pods
                .iter()
                .map(|(_, id)| *id)
                .chain(ledger.held_for(group.id()).map(|(id, ..)| id))
                .collect(),
        };
        ids.retain(|id| !self.gone.contains(id));
        let charges: Vec<_> = ids.iter().map(|id| ledger.get(*id).clone()).collect();

        // Earlier victims may have brought the queue back within its guarantee, or used up a budget.
        let reclaim = self.candidates.reclaims.get(&candidate.queue).and_then(Option::as_ref);
        let may_go = reclaim
            .is_none_or(|reclaim| charges.iter().any(|it| reclaim.reaches(ledger, &ledger.bill([it]))));
        let mut disrupted = self.disrupted.clone();
        let breaks_budget = !within_budgets(
            &self.candidates.catalog.budgets,
            &mut disrupted,
            charges.iter().filter(|it| it.is_pod()),
        );
        if !may_go || (breaks_budget && !self.may_break_budgets) {
            return Vec::new();
        }
        self.disrupted = disrupted;
        if alone.is_some() {
            self.surpluses
                .entry(group.id())
                .or_insert_with(|| candidate.surplus.clone())
                .take(&charges[0].occupant.role);
        }
        ledger.release_all(&ids);
        self.gone.extend(ids);
        let nodes = charges.iter().filter_map(|charge| charge.node).collect();
        let cause = if reclaim.is_some() { Cause::Reclaimed } else { Cause::Preempted };
        let (whole, loss) = (alone.is_none(), alone.unwrap_or(candidate.whole));
        self.taken.push(Victim { group: group.id().clone(), cause, whole, loss, charges });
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
    if budgets.is_empty() {
        return true;
    }
    let mut within = true;
    for pod in pods.map(|charge| &charge.occupant.identity) {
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
