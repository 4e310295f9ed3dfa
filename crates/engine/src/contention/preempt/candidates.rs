//! All that the rules let one claimant take, or wait for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::departures::Scene;
use super::price::{self, Grade, Loss, Work};
use super::take_back;
use crate::group::{
    DemandKind, Group, MemberSet, MemberState, Surplus, Unit, checkpoints, spares, will_be_held,
};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::model::{Bill, Cause, Effort, GroupId, Name, Segment, Template, Time, Uid, capped};
use crate::quota::guarantee::{Reclaim, Usage};

/// What a plan does to have some room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Take {
    /// Evicts a whole gang, which gives up its holds and its admission too.
    Gang,
    /// Evicts a member beyond its gang's minimum.
    Member,
    /// Evicts a segment beyond its gang's minimum.
    Segment,
    /// Gives up an admission that is still preparing, or the room that is held for a restart. No pod is deleted.
    Admission,
    /// Takes a hold off its node.
    Hold,
    /// Ends a spare, which its gang gets back when room is free.
    Spare,
    /// Shortens a terminating pod's grace period to its queue's cap.
    Grace,
    /// Waits for a pod that is slow to terminate.
    Wait,
}

pub struct Claimant<'a> {
    pub group: &'a Group,
    pub bill: &'a Bill,
    /// The queues that are reclaimable, or above their guarantee.
    pub borrowers: &'a BTreeSet<Name>,
    /// The groups that have members on nodes, or room held for a restart.
    pub running: &'a FxHashSet<GroupId>,
    /// What the ledger charges the claimants that are ahead of it, as if they had started.
    pub ahead: &'a BTreeMap<GroupId, Bill>,
}

/// A group that the rules allow to be evicted.
pub struct Candidate<'a> {
    pub group: &'a Group,
    pub queue: Name,
    pub cause: Cause,
    pub grade: Grade,
    /// How long it has run, and for how much of that its work is not saved.
    run_time: Duration,
    unsaved: Option<Duration>,
    /// The live pods, the youngest first.
    pub pods: Vec<(Uid, ChargeId)>,
    /// What its admission has been granted, or is held for its restart, if the rest of the group does not depend on that.
    pub admission: Vec<ChargeId>,
    /// How long the terminating pods among those take to go.
    pub admission_ends_in: Duration,
    /// All else that goes with the gang: holds, replacements, and terminating pods whose room would be held.
    pub rest: Vec<ChargeId>,
    pub whole: Loss,
    pub surplus: Surplus,
    /// The youngest pods that together are beyond the minimum.
    pub parting: BTreeSet<Uid>,
    /// The live pods of each segment, and what their eviction would lose.
    pub segments: BTreeMap<&'a Segment, (Vec<ChargeId>, Loss)>,
}

/// Everything that a plan may take, found once for all its variants.
pub struct Candidates<'a> {
    pub scene: Scene<'a>,
    /// In no order.
    all: Vec<Candidate<'a>>,
    by_charge: FxHashMap<ChargeId, usize>,
    /// The charges that can be had one by one, and at no running pod's cost.
    pub loose: FxHashMap<ChargeId, (Take, Loss)>,
    /// What may be taken back from each other queue.
    reclaims: BTreeMap<Name, Option<Reclaim<'a>>>,
    /// See [`Claimant::ahead`].
    ahead: BTreeMap<GroupId, Bill>,
    /// When the next group that is too young to be evicted comes of age, or loses its reprieve.
    pub next_of_age: Option<Time>,
}

impl<'a> Candidates<'a> {
    /// `slow` are the charges that are going, but not promptly. Those of the `hastened` pods have had their chance.
    pub fn find(
        claimant: &Claimant,
        slow: &[ChargeId],
        hastened: &BTreeMap<Uid, Time>,
        scene: Scene<'a>,
        ledger: &Ledger,
    ) -> Self {
        let (all, by_charge, loose, reclaims) = Default::default();
        let mut found =
            Self { scene, all, by_charge, loose, reclaims, ahead: claimant.ahead.clone(), next_of_age: None };
        // Each group is judged alone, so their order does not matter.
        if !claimant.borrowers.is_empty()
            || scene.catalog.queues.get(claimant.group.queue()).is_some_and(|it| it.preempts)
        {
            let running = claimant.running.iter().filter_map(|id| scene.groups.get(id));
            running.for_each(|group| found.judge_group(claimant, group, None, ledger));
            ledger.work().spend(Effort::Members, 2 * claimant.running.len() + 4 * found.by_charge.len());
        }
        found.judge_borrowers(claimant, ledger);
        found.set_prices(ledger);
        found.judge_holds(claimant, ledger);
        found.judge_spares(claimant, ledger);
        slow.iter().for_each(|id| found.judge_leaver(claimant, *id, hastened, ledger));
        found
    }

    /// The groups on the nodes of the claimant's spares, unless it has another right to them.
    fn judge_borrowers(&mut self, claimant: &Claimant, ledger: &Ledger) {
        let nodes = take_back::nodes(claimant.group, ledger);
        let charges = nodes.ones().flat_map(|node| &ledger.nodes().get(NodeId(node)).charges);
        let unjudged = charges.filter(|id| !self.by_charge.contains_key(*id)).map(|id| ledger.get(*id));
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
            None if !self.may_lose(claimant, group, queue, ledger) => return,
            None if queue == claimant.group.queue() => Cause::Preempted,
            None => Cause::Reclaimed,
        };
        let grade = Grade { own_queue: queue == claimant.group.queue(), ..Grade::default() };
        let candidate =
            Candidate::new(group, (queue.clone(), since), (cause, grade), preparing, self.scene, ledger);
        if !self.may_take(&candidate, &Vec::from_iter(candidate.charges().map(|id| ledger.get(id))), ledger) {
            return;
        }
        let min_runtime =
            catalog.queues.lineage(queue).map(|(_, it)| it.min_runtime).max().unwrap_or_default();
        let of_age = (since + min_runtime).max(group.reprieved_until().unwrap_or(since));
        if is_live && of_age > catalog.now {
            self.next_of_age = Some(capped(of_age, self.next_of_age));
            return;
        }
        let is_in_the_way = |id: &ChargeId| {
            spare_nodes.is_none_or(|nodes| ledger.get(*id).node.is_some_and(|it| nodes.contains(it.0)))
        };
        self.by_charge.extend(candidate.charges().filter(is_in_the_way).map(|id| (id, self.all.len())));
        self.all.push(candidate);
    }

    /// Whether the claimant outranks the group in its own queue, or is owed something by the group's.
    fn may_lose(&mut self, claimant: &Claimant, group: &Group, queue: &Name, ledger: &Ledger) -> bool {
        let (queues, own) = (&self.scene.catalog.queues, claimant.group.terms());
        if !claimant.group.any_demand().is_some_and(|demand| demand.may_preempt) {
            return false;
        }
        if *queue == own.queue {
            // Members beyond a minimum take nothing from their own queue.
            return group.terms().priority < own.priority
                && claimant.group.any_demand().is_some_and(|demand| demand.is_for_minimum())
                && queues.get(queue).is_some_and(|it| it.preempts);
        }
        queues.lineage(queue).any(|(name, _)| claimant.borrowers.contains(name))
            && self.reclaim(claimant, queue, ledger).is_some()
    }

    fn reclaim(&mut self, claimant: &Claimant, queue: &Name, ledger: &Ledger) -> Option<&Reclaim<'a>> {
        let (queues, usage) = (&self.scene.catalog.queues, Usage::new(claimant.bill));
        let reclaim = || Reclaim::new(queues, ledger, claimant.group.queue(), usage, queue);
        self.reclaims.entry(queue.clone()).or_insert_with(reclaim).as_ref()
    }

    /// Whether the claimant may take these of the candidate's charges, at the use that the ledger now shows.
    pub fn may_take(&self, candidate: &Candidate, charges: &[&Charge], ledger: &Ledger) -> bool {
        candidate.cause == Cause::SpareTaken || self.reaches(&candidate.queue, charges, ledger)
    }

    fn reaches(&self, queue: &Name, charges: &[&Charge], ledger: &Ledger) -> bool {
        self.reclaims.get(queue).and_then(Option::as_ref).is_none_or(|reclaim| {
            let each = charges.iter().map(|charge| ledger.bill([*charge]));
            let planned = charges.first().and_then(|it| self.ahead.get(it.occupant.group.as_ref()?));
            reclaim.reaches(
                ledger,
                each,
                || ledger.bill(charges.iter().copied()),
                planned.unwrap_or(Bill::NONE),
            )
        })
    }

    /// A candidate's price depends on who else there is.
    fn set_prices(&mut self, ledger: &Ledger) {
        let any_reports = self.all.iter().any(|it| it.unsaved.is_some());
        let mut priorities = BTreeMap::<Name, BTreeSet<i32>>::new();
        for it in &self.all {
            priorities.entry(it.queue.clone()).or_default().insert(it.group.terms().priority);
        }
        for it in &mut self.all {
            it.grade.priorities_below = priorities[&it.queue].range(..it.group.terms().priority).count();
            it.unsaved = it.unsaved.or(any_reports.then(|| it.run_time.min(price::ASSUMED_CHECKPOINT)));
            it.set_prices(self.scene, ledger);
        }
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
            if self
                .reclaim(claimant, queue, ledger)
                .is_some_and(|it| it.moves(ledger, &ledger.bill([charge])))
            {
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
                if self.may_lose(claimant, group, group.queue(), ledger)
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
                && self.may_lose(claimant, group, queue, ledger)
                && self.reaches(queue, &[charge], ledger);
            may_go.then_some(cap)
        };
        let (take, time) = shorter().map_or((Take::Wait, left), |cap| (Take::Grace, cap));
        self.loose.insert(id, (take, Loss::new(Grade::default(), Work::default(), time)));
    }

    pub fn of(&self, id: ChargeId) -> Option<&Candidate<'a>> {
        self.by_charge.get(&id).map(|index| &self.all[*index])
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.loose.is_empty()
    }

    pub fn any_has_surplus(&self) -> bool {
        self.all.iter().any(|it| !it.parting.is_empty())
    }

    pub fn any_guarded(&self) -> bool {
        let budgets = &self.scene.catalog.budgets;
        self.all.iter().any(|it| price::in_namespace(budgets, &it.group.id().namespace).next().is_some())
    }

    /// In no order, and some twice.
    pub fn charges(&self) -> impl Iterator<Item = ChargeId> {
        self.by_charge.keys().chain(self.loose.keys()).copied()
    }
}

impl<'a> Candidate<'a> {
    fn new(
        group: &'a Group,
        (queue, since): (Name, Time),
        (cause, grade): (Cause, Grade),
        preparing: Option<DemandKind>,
        scene: Scene,
        ledger: &Ledger,
    ) -> Self {
        let (members, catalog) = (group.members(), scene.catalog);
        let charge_of = |pod: Uid| catalog.pods.get(&pod)?.charge;
        let live =
            members.that(MemberState::is_live).flat_map(|set| set.pods.iter().map(move |it| (it, set)));
        let mut live = Vec::from_iter(live);
        live.sort_by(|(a, _), (b, _)| b.cmp(a));
        let (surplus, mut going) = (Surplus::of(group), BTreeSet::new());
        let mut left = surplus.clone();
        let may_part = |(_, set): &&(_, &'a MemberSet)| {
            let parting = if going.contains(&set.segment) {
                Some(Unit::Segment)
            } else {
                left.take(&set.template.role, &set.segment)
            };
            going.extend((parting == Some(Unit::Segment)).then(|| set.segment.clone()));
            parting.is_some()
        };
        let parting = live.iter().filter(may_part).map(|(member, _)| member.uid).collect();
        let mut segments = BTreeMap::<_, Vec<_>>::new();
        for (member, segment) in live.iter().filter_map(|(member, set)| Some((member, set.segment.as_ref()?)))
        {
            segments.entry(segment).or_default().extend(charge_of(member.uid));
        }
        let pods = Vec::from_iter(live.iter().filter_map(|(it, _)| Some((it.uid, charge_of(it.uid)?))));

        let mut admission =
            Vec::from_iter(members.pods(|state| state == MemberState::Assumed).filter_map(charge_of));
        let holds = ledger.held_for(group.id()).map(|(id, ..)| id);
        let mut rest = Vec::from_iter(holds.chain(ledger.spares_of(group.id()).map(|(id, ..)| id)));
        let leaving = members.pods(|state| state == MemberState::Leaving).filter_map(charge_of);
        let is_held = |charge| will_be_held(charge, scene.groups, catalog) && !charge.is_stuck(catalog.now);
        rest.extend(leaving.filter(|id| is_held(ledger.get(*id))));
        match preparing {
            _ if pods.is_empty() => admission.append(&mut rest),
            Some(DemandKind::Extend) => {}
            _ => rest.append(&mut admission),
        }

        let segments =
            segments.into_iter().map(|(segment, pods)| (segment, (pods, Loss::default()))).collect();
        Self {
            group,
            queue,
            cause,
            grade,
            run_time: catalog.now.since(since),
            unsaved: checkpoints::saved_at(group, catalog).map(|at| catalog.now.since(at.max(since))),
            pods,
            admission_ends_in: admission
                .iter()
                .map(|id| scene.time_to_leave(ledger.get(*id)))
                .max()
                .unwrap_or_default(),
            admission,
            rest,
            whole: Loss::default(),
            surplus,
            parting,
            segments,
        }
    }

    fn set_prices(&mut self, scene: Scene, ledger: &Ledger) {
        self.whole = self.price_whole(scene, ledger);
        for (segment, (pods, _)) in std::mem::take(&mut self.segments) {
            let loss = self.price_part(&pods, scene, ledger);
            self.segments.insert(segment, (pods, loss));
        }
    }

    pub fn charges(&self) -> impl Iterator<Item = ChargeId> {
        self.pods.iter().map(|(_, id)| id).chain(&self.admission).chain(&self.rest).copied()
    }

    fn price_whole(&self, scene: Scene, ledger: &Ledger) -> Loss {
        let pods = || self.pods.iter().map(|(_, id)| ledger.get(*id));
        let live = self.group.members().that(MemberState::is_live);
        let for_good = is_for_good(live.map(|set| (&*set.template, set.size())), scene);
        let breaks_budget = !price::within_budgets(&scene.catalog.budgets, &mut BTreeMap::new(), pods());
        let work = pods().map(|charge| self.work(ledger, charge)).fold(Work::default(), Work::add);
        let slowest = self.charges().map(|id| scene.time_to_leave(ledger.get(id))).max();
        let grade = Grade { breaks_budget, for_good, whole_gang: true, is_running: true, ..self.grade };
        Loss::new(grade, work, slowest.unwrap_or_default())
    }

    /// The loss of live pods that go while their gang runs on.
    pub fn price_part(&self, ids: &[ChargeId], scene: Scene, ledger: &Ledger) -> Loss {
        let pods = || ids.iter().map(|id| ledger.get(*id));
        let victims = pods().filter_map(|charge| scene.catalog.pod(charge.occupant.pod?));
        let for_good = is_for_good(victims.map(|pod| (&*pod.template, 1)), scene);
        let breaks_budget = !price::within_budgets(&scene.catalog.budgets, &mut BTreeMap::new(), pods());
        let grade = Grade { breaks_budget, for_good, is_running: true, ..self.grade };
        let work = pods().map(|charge| self.work(ledger, charge)).fold(Work::default(), Work::add);
        Loss::new(grade, work, pods().map(|charge| scene.time_to_leave(charge)).max().unwrap_or_default())
    }

    fn work(&self, ledger: &Ledger, charge: &Charge) -> Work {
        let requests = charge.shape.under_one_name(ledger.devices().aliases());
        let (share, _) = ledger.nodes().dominant_share(&requests);
        let over = |time: Duration| (share + 1).saturating_mul(i128::from(time.as_secs()) + 1);
        Work { unsaved: over(self.unsaved.unwrap_or(self.run_time)), done: over(self.run_time) }
    }
}

/// Whether so many pods of each template would not come back, or would take the rest of their job with them.
fn is_for_good<'a>(victims: impl Iterator<Item = (&'a Template, u32)>, scene: Scene) -> bool {
    let mut by_maker = BTreeMap::<_, u32>::new();
    victims.for_each(|(template, count)| *by_maker.entry(template.maker()).or_default() += count);
    by_maker.into_iter().any(|(maker, count)| maker.is_none_or(|it| scene.catalog.jobs.is_hurt_by(it, count)))
}
