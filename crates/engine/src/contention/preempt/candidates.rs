//! All that the rules let one claimant take, or wait for.
//!
//! A group of the index is judged only when a search comes to it, and is priced without a look at its pods if it can only
//! go whole. The verdicts are those that it would have had before the plan took anything.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::candidate::{Candidate, Take, whole_loss};
use super::departures::Scene;
use super::index::VictimIndex;
use super::lots::Bound;
use super::price::{self, Grade, Loss, Work};
use super::rights::{Claimant, Right};
use super::stake::{Scales, Stake};
use super::take_back;
use crate::group::{DemandKind, Group, MemberState, spares};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::model::{Amount, Bill, Cause, Effort, GroupId, Name, Resource, Time, Uid, capped};

/// Everything that a plan may take, for all its variants.
pub struct Candidates<'a> {
    pub scene: Scene<'a>,
    pub scales: Scales,
    own_queue: Name,
    /// See [`Claimant::ahead`].
    ahead: BTreeMap<GroupId, Bill>,
    /// To each queue that has anything to lose, with the priorities of its candidates.
    rights: FxHashMap<Name, (Right<'a>, OnceCell<BTreeSet<i32>>)>,
    index: &'a VictimIndex,
    /// For each position of the index.
    verdicts: Vec<OnceCell<Option<Box<Verdict<'a>>>>>,
    /// The groups that the index cannot speak for, and which of them has each charge.
    others: Vec<Candidate<'a>>,
    by_charge: FxHashMap<ChargeId, usize>,
    /// The charges that can be had one by one, and at no running pod's cost.
    pub loose: FxHashMap<ChargeId, (Take, Loss)>,
    seen: Cell<Seen>,
}

/// A group of the index that may be evicted.
struct Verdict<'a> {
    /// Its loss, and its pods' number, if the index can tell.
    whole: Option<(Loss, usize)>,
    candidate: OnceCell<Option<Box<Candidate<'a>>>>,
}

/// What there is among the groups that have been judged so far.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub has_several_pods: bool,
    pub has_surplus: bool,
    pub has_budgets: bool,
    /// When the next group that is too young to be evicted comes of age, or loses its reprieve.
    pub next_of_age: Option<Time>,
}

impl<'a> Candidates<'a> {
    /// `slow` are the charges that are going, but not promptly. Those of the `hastened` pods have had their chance.
    pub fn find(
        claimant: &Claimant,
        (slow, hastened): (&[ChargeId], &BTreeMap<Uid, Time>),
        index: &'a VictimIndex,
        scene: Scene<'a>,
        ledger: &Ledger,
    ) -> Self {
        let (rights, others, by_charge, loose, seen) = Default::default();
        let mut found = Self {
            scene,
            scales: Scales::new(scene.catalog.now),
            own_queue: claimant.group.queue().clone(),
            ahead: claimant.ahead.clone(),
            rights,
            index,
            verdicts: std::iter::repeat_with(OnceCell::new).take(index.capacity()).collect(),
            others,
            by_charge,
            loose,
            seen,
        };
        index.queues().keys().for_each(|queue| _ = found.right_to(queue, claimant, ledger));
        let with_holds = ledger.running_holders().chain(ledger.spare_holders());
        let others = index.unsettled().iter().chain(with_holds).chain(claimant.ahead.keys());
        for id in BTreeSet::from_iter(others.chain([claimant.group.id()])) {
            index.position(id).inspect(|position| _ = found.verdicts[*position].set(None));
            scene.groups.get(id).inspect(|group| found.judge_group(claimant, group, None, ledger));
        }
        ledger
            .work()
            .spend(Effort::Members, 4 * (found.rights.len() + found.by_charge.len()) + index.capacity() / 16);
        found.judge_borrowers(claimant, ledger);
        found.set_prices(ledger);
        found.judge_holds(claimant, ledger);
        found.judge_spares(claimant, ledger);
        slow.iter().for_each(|id| found.judge_leaver(claimant, *id, hastened, ledger));
        found
    }

    fn right_to(&mut self, queue: &Name, claimant: &Claimant, ledger: &Ledger) -> &Right<'a> {
        let new = || (Right::to(queue, claimant, self.scene.catalog, ledger), OnceCell::new());
        &self.rights.entry(queue.clone()).or_insert_with(new).0
    }

    /// The groups on the nodes of the claimant's spares, unless it has another right to them.
    fn judge_borrowers(&mut self, claimant: &Claimant, ledger: &Ledger) {
        let nodes = take_back::nodes(claimant.group, ledger);
        let charges = nodes.ones().flat_map(|node| &ledger.nodes().get(NodeId(node)).charges);
        let is_candidate = |id: &ChargeId| {
            self.by_charge.contains_key(id)
                || self.index.position_of(*id).is_some_and(|it| self.may_evict(it, ledger))
        };
        let unjudged = charges.filter(|id| !is_candidate(id)).map(|id| ledger.get(*id));
        let holders = unjudged.filter(|it| it.queue.is_some() && !it.is_reserved() && !it.is_spare());
        let borrowers = BTreeSet::from_iter(holders.filter_map(|it| it.occupant.group.as_ref()));
        for group in borrowers
            .into_iter()
            .filter_map(|id| self.scene.groups.get(id))
            .filter(|it| spares::may_borrow(it))
        {
            self.judge_group(claimant, group, Some(&nodes), ledger);
        }
    }

    /// With `spare_nodes`, it is judged as a borrower of the claimant's spares, and is in the way only there.
    fn judge_group(
        &mut self,
        claimant: &Claimant,
        group: &'a Group,
        spare_nodes: Option<&FixedBitSet>,
        ledger: &Ledger,
    ) {
        let catalog = self.scene.catalog;
        if !group.terms().preemptible || group.is_being_evicted() || group.id() == claimant.group.id() {
            return;
        }
        let (is_live, is_being_admitted) =
            (group.members().any(MemberState::is_live), group.is_being_admitted());
        let preparing = if is_being_admitted { self.scene.admissions.preparing(group.id()) } else { None };
        // A gang that has started stays a victim while further members are bound, or a stream of them would shield it.
        let is_growing = || {
            !group.is_cut()
                && self.scene.admissions.binding(group.id()).is_some_and(|it| it != DemandKind::Start)
        };
        let running = match (is_live, is_being_admitted, preparing) {
            (true, true, None) if is_growing() => group.running_since(catalog, ledger),
            (false, false, _) if group.is_restarting() => Some((group.queue(), catalog.now)),
            (_, true, None) | (false, false, _) => None,
            (true, ..) => group.running_since(catalog, ledger),
            (false, ..) => Some((group.queue(), catalog.now)),
        };
        let Some((queue, since)) = running else { return };
        let right = self.right_to(queue, claimant, ledger);
        let cause = match spare_nodes {
            Some(_)
                if take_back::would_be_reclaimed(
                    claimant.group,
                    claimant.bill,
                    (group, queue),
                    catalog,
                    ledger,
                ) =>
            {
                return;
            }
            Some(_) => Cause::SpareTaken,
            None if !right.covers(group.terms().priority) => return,
            None => self.cause_for(queue),
        };
        let stake = Stake::of(group, (queue, since), catalog);
        let candidate = Candidate::new(group, stake, cause, preparing, self.scene, ledger);
        if !self.may_take(&candidate, &Vec::from_iter(candidate.charges().map(|id| ledger.get(id))), ledger)
            || (is_live && !self.is_of_age(&candidate.stake, &self.rights[queue].0))
        {
            return;
        }
        let is_in_the_way = |id: &ChargeId| {
            spare_nodes.is_none_or(|nodes| ledger.get(*id).node.is_some_and(|it| nodes.contains(it.0)))
        };
        self.note(group.id(), candidate.pods.len(), !candidate.parting.is_empty());
        self.by_charge.extend(candidate.charges().filter(is_in_the_way).map(|id| (id, self.others.len())));
        self.others.push(candidate);
    }

    fn cause_for(&self, queue: &Name) -> Cause {
        if *queue == self.own_queue { Cause::Preempted } else { Cause::Reclaimed }
    }

    fn is_of_age(&self, stake: &Stake, right: &Right) -> bool {
        let of_age = (stake.since + right.min_runtime).max(stake.reprieved_until.unwrap_or(stake.since));
        if of_age > self.scene.catalog.now {
            self.seen.update(|seen| Seen { next_of_age: Some(capped(of_age, seen.next_of_age)), ..seen });
        }
        of_age <= self.scene.catalog.now
    }

    /// Notes a candidate, and returns whether a disruption budget may select it.
    fn note(&self, group: &GroupId, pods: usize, has_surplus: bool) -> bool {
        let budgets = &self.scene.catalog.budgets;
        let has_budgets =
            !budgets.is_empty() && price::in_namespace(budgets, &group.namespace).next().is_some();
        self.seen.update(|seen| Seen {
            has_several_pods: seen.has_several_pods || pods > 1,
            has_surplus: seen.has_surplus || has_surplus,
            has_budgets: seen.has_budgets || has_budgets,
            ..seen
        });
        has_budgets
    }

    /// Whether the rules allow the group at this position of the index to be evicted.
    fn may_evict(&self, position: usize, ledger: &Ledger) -> bool {
        ledger.work().spend(Effort::Members, 2);
        let entry = self.index.get(position);
        let (right, _) = &self.rights[&entry.stake.queue];
        !matches!(self.verdicts[position].get(), Some(None))
            && right.covers(entry.stake.priority)
            && right.reached(entry, ledger)
            && self.is_of_age(&entry.stake, right)
    }

    /// Whether the claimant may take these of the candidate's charges, at the use that the ledger now shows.
    pub fn may_take(&self, candidate: &Candidate, charges: &[&Charge], ledger: &Ledger) -> bool {
        candidate.cause == Cause::SpareTaken || self.reaches(&candidate.stake.queue, charges, ledger)
    }

    fn reaches(&self, queue: &Name, charges: &[&Charge], ledger: &Ledger) -> bool {
        let planned = charges.first().and_then(|it| self.ahead.get(it.occupant.group.as_ref()?));
        self.rights[queue].0.reaches(charges, planned.unwrap_or(Bill::NONE), ledger)
    }

    /// A candidate's price depends on who else there is.
    fn set_prices(&mut self, ledger: &Ledger) {
        let mut with_checkpoints = self.index.queues().values().flat_map(|it| &it.with_checkpoints);
        self.scales.has_checkpoints = self.others.iter().any(|it| it.stake.saved.is_some())
            || with_checkpoints.any(|position| self.may_evict(*position, ledger));
        let grades = Vec::from_iter(self.others.iter().map(|it| self.grade_of(&it.stake, ledger)));
        for (candidate, grade) in self.others.iter_mut().zip(grades) {
            candidate.set_prices(grade, (self.scene, &self.scales), ledger);
        }
    }

    fn grade_of(&self, Stake { queue, priority, .. }: &Stake, ledger: &Ledger) -> Grade {
        let priorities = self.rights[queue].1.get_or_init(|| {
            let indexed = self.index.queues().get(queue).into_iter().flat_map(|it| &it.by_priority);
            let indexed = indexed.filter(|(_, groups)| groups.iter().any(|it| self.may_evict(*it, ledger)));
            let others = self.others.iter().filter(|it| it.stake.queue == *queue);
            indexed.map(|(priority, _)| *priority).chain(others.map(|it| it.stake.priority)).collect()
        });
        let priorities_below = priorities.range(..priority).count();
        Grade { own_queue: *queue == self.own_queue, priorities_below, ..Grade::default() }
    }

    fn verdict(&self, position: usize, ledger: &Ledger) -> Option<&Verdict<'a>> {
        if let Some(known) = self.verdicts[position].get() {
            return known.as_deref();
        }
        let verdict = self.may_evict(position, ledger).then(|| {
            let entry = self.index.get(position);
            let (stake, has_budgets) =
                (&entry.stake, self.note(&entry.group, entry.pods.len(), entry.has_surplus));
            let whole = (!entry.has_surplus && !has_budgets).then(|| {
                let grace = stake.kinds().map(|it| it.grace).max().unwrap_or_default();
                let terms = (self.grade_of(stake, ledger), capped(grace, self.rights[&stake.queue].0.grace));
                (whole_loss(stake, terms, (self.scene, &self.scales), ledger), entry.pods.len())
            });
            Box::new(Verdict { whole, candidate: OnceCell::new() })
        });
        self.verdicts[position].get_or_init(|| verdict).as_deref()
    }

    /// What the eviction of the charge's gang loses, and how many pods that has, if it is known to go only whole.
    pub fn whole_price(&self, id: ChargeId, ledger: &Ledger) -> Option<(Loss, usize)> {
        let position = self.index.position_of(id).filter(|_| !self.by_charge.contains_key(&id))?;
        self.verdict(position, ledger)?.whole
    }

    pub fn of(&self, id: ChargeId, ledger: &Ledger) -> Option<&Candidate<'a>> {
        if let Some(other) = self.by_charge.get(&id) {
            return Some(&self.others[*other]);
        }
        let position = self.index.position_of(id)?;
        let (entry, verdict) = (self.index.get(position), self.verdict(position, ledger)?);
        let judge = || {
            let (group, cause) = (self.scene.groups.get(&entry.group)?, self.cause_for(&entry.stake.queue));
            let mut candidate = Candidate::new(group, entry.stake.clone(), cause, None, self.scene, ledger);
            candidate.set_prices(self.grade_of(&entry.stake, ledger), (self.scene, &self.scales), ledger);
            ledger.work().spend(Effort::Members, 4 * entry.pods.len());
            debug_assert!(
                verdict.whole.is_none_or(|(loss, _)| loss == candidate.whole && candidate.parting.is_empty())
            );
            Some(Box::new(candidate))
        };
        verdict.candidate.get_or_init(judge).as_deref()
    }

    /// The least that room for a pod with so much of the resource can lose on each of the nodes. Those where it cannot
    /// be had are left out.
    pub fn least_losses(
        &self,
        nodes: &FixedBitSet,
        (resource, amount): (&Resource, Amount),
        ledger: &Ledger,
    ) -> Vec<(Loss, NodeId)> {
        let nodes = nodes.ones().map(NodeId);
        // Lots are only of GPUs, and a device may be billed under another name than it has on its node.
        if !resource.is_accelerator() || !ledger.devices().aliases().0.is_empty() {
            return nodes.map(|node| (Loss::default(), node)).collect();
        }
        let unindexed = self.by_charge.keys().chain(self.loose.keys());
        let unindexed = FixedBitSet::from_iter(unindexed.filter_map(|id| Some(ledger.get(*id).node?.0)));
        let own_queue =
            self.rights.iter().all(|(queue, (right, _))| *queue == self.own_queue || !right.covers(i32::MIN));
        let mut bound_on =
            self.index.lots().bounds(resource, (self.scene.catalog.now, self.scales.has_checkpoints), ledger);
        let least = |node: NodeId| {
            ledger.work().spend(Effort::Nodes, 1);
            let lacking = amount - ledger.nodes().free(node, resource);
            if lacking <= 0 || unindexed.contains(node.0) {
                return Some((Loss::default(), node));
            }
            let Bound { work, takes_whole_gang } = bound_on(node, lacking)?;
            let grade =
                Grade { whole_gang: takes_whole_gang, is_running: true, own_queue, ..Grade::default() };
            Some((Loss::new(grade, work, Duration::ZERO), node))
        };
        nodes.filter_map(least).collect()
    }

    pub fn seen(&self) -> Seen {
        self.seen.get()
    }

    /// False if there may be something to take.
    pub fn is_empty(&self) -> bool {
        let mut lowest =
            self.index.queues().iter().filter_map(|(queue, it)| Some((queue, it.by_priority.keys().next()?)));
        self.others.is_empty()
            && self.loose.is_empty()
            && !lowest.any(|(queue, it)| self.rights[queue].0.covers(*it))
    }

    /// The charges that may give the claimant quota: all but those of other trees of queues, and those that it has only
    /// a spare's right to. They are in no order, and some are there twice.
    pub fn charges_for_quota(&self, ledger: &Ledger) -> Vec<ChargeId> {
        let root = ledger.lineage(&self.own_queue).last();
        let related =
            self.index.queues().iter().filter(move |(queue, _)| ledger.lineage(queue).last() == root);
        let open = related.flat_map(|(queue, it)| {
            it.by_priority.iter().filter(|(it, _)| self.rights[queue].0.covers(**it))
        });
        let indexed =
            open.flat_map(|(_, groups)| groups).flat_map(|position| &self.index.get(*position).pods);
        let is_for_spare = |id: &ChargeId| {
            self.by_charge.get(id).is_some_and(|it| self.others[*it].cause == Cause::SpareTaken)
        };
        indexed
            .chain(self.by_charge.keys())
            .chain(self.loose.keys())
            .copied()
            .filter(|id| !is_for_spare(id))
            .collect()
    }

    fn judge_holds(&mut self, claimant: &Claimant, ledger: &Ledger) {
        let losing = self.scene.losing_holds(ledger);
        let may_preempt = claimant.group.any_demand().is_some_and(|demand| demand.may_preempt);
        let holders = ledger.running_holders().filter(|holder| may_preempt && !losing.contains(*holder));
        for (id, charge, _) in holders.flat_map(|holder| ledger.held_for(holder)) {
            let (Some(queue), Some(_), true) = (&charge.queue, charge.node, charge.allotments.is_empty())
            else {
                continue;
            };
            if self.right_to(queue, claimant, ledger).moves(&ledger.bill([charge]), ledger) {
                self.loose
                    .insert(id, (Take::Hold, Loss::new(Grade::default(), Work::nominal(1), Duration::ZERO)));
            }
        }
    }

    /// A spare goes on the same grounds as its gang would, and at no cost.
    fn judge_spares(&mut self, claimant: &Claimant, ledger: &Ledger) {
        let losing = self.scene.losing_holds(ledger);
        let holders = ledger.spare_holders().filter(|id| *id != claimant.group.id() && !losing.contains(*id));
        for group in holders.filter_map(|id| self.scene.groups.get(id)).filter(|it| it.terms().preemptible) {
            for (id, charge, _) in ledger.spares_of(group.id()) {
                if self.right_to(group.queue(), claimant, ledger).covers(group.terms().priority)
                    && self.reaches(group.queue(), &[charge], ledger)
                {
                    self.loose.insert(
                        id,
                        (Take::Spare, Loss::new(Grade::default(), Work::nominal(1), Duration::ZERO)),
                    );
                }
            }
        }
    }

    fn judge_leaver(
        &mut self,
        claimant: &Claimant,
        id: ChargeId,
        hastened: &BTreeMap<Uid, Time>,
        ledger: &Ledger,
    ) {
        let (charge, scene) = (ledger.get(id), self.scene);
        let left = scene.time_to_leave(charge);
        let mut shorter = || {
            let (queue, group) = (charge.queue.as_ref()?, scene.groups.get(charge.occupant.group.as_ref()?)?);
            let cap = scene.catalog.queues.caps(queue).grace.filter(|cap| *cap < left)?;
            let may_go = group.terms().preemptible
                && !hastened.contains_key(&charge.occupant.pod?)
                && self.right_to(queue, claimant, ledger).covers(group.terms().priority)
                && self.reaches(queue, &[charge], ledger);
            may_go.then_some(cap)
        };
        let (take, time) = shorter().map_or((Take::Wait, left), |cap| (Take::Grace, cap));
        self.loose.insert(id, (take, Loss::new(Grade::default(), Work::default(), time)));
    }
}
