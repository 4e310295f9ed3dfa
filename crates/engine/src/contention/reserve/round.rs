//! Makes the reservations, or keeps them up, for the first blocked group of each class, in the order in which they are served.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contenders::{Class, Contenders, MAX_CLASSES};
use super::found::Found;
use super::owed_use::{OwedUse, Prospect};
use super::roster::Roster;
use super::search::{self, Search};
use super::setbacks::{self, Setbacks};
use super::standing::StandingHolds;
use super::upkeep::{self, Upkeep};
use super::waiting;
use crate::admission::{Selection, added_bill};
use crate::contention::earmark::Earmark;
use crate::group::{Catalog, Group, Groups};
use crate::ledger::{Change, Charge, ChargeId, Hold, HoldScope, Ledger, Purpose, Seat};
use crate::model::{Bill, GroupId, Name, Rank, Resources, Seniority, Time};
use crate::queueing::budget::{self, Activity, Budget};
use crate::queueing::gate::{self, Gate, Gauge};
use crate::queueing::order::{self, Cover};
use crate::rules::PoolChoice;

// Both limits are four times the classes that one queue may have in a round, so no queue can use them up.
/// With so many reservations, no more are made of quota alone.
const MAX_RESERVATIONS: usize = 256;
/// The most classes for which one round looks for nodes among those that others have left.
const MAX_SEARCHES: usize = 256;
/// A class whose first so many groups are all shut out reserves nothing.
const MAX_SHUT_OUT: usize = 16;

#[derive(Clone)]
pub struct Reservation {
    pub class: Class,
    pub rank: Rank,
    pub found: Arc<Found>,
    /// How many holds were made for it.
    pub holds: usize,
    /// The ledger's count of changes to capacity when the group was last found able to fit.
    pub could_fit_at: Option<u64>,
    /// The group may fit with what is reserved for it.
    pub is_worth_a_try: bool,
}

pub struct Round<'a> {
    pub groups: &'a Groups,
    pub catalog: &'a Catalog,
    pub ledger: &'a mut Ledger,
    /// When each running group with a time limit ends.
    pub ends: &'a BTreeSet<(Time, GroupId)>,
    /// The reservations of the last round. Their holds have been released, but for the standing ones.
    pub old: &'a [Reservation],
    pub standing: StandingHolds,
    pub upkeep: &'a mut Upkeep,
    /// The nodes that have changed since the last round.
    pub touched: FixedBitSet,
    /// Since the last round, room has come free, or a group has started in reserved room.
    pub has_room_moved: bool,
    /// Since the last round, time has moved the shares, so the last holders may no longer be first.
    pub have_shares_drifted: bool,
    /// The nodes that claimants are to have.
    pub claimed: FixedBitSet,
    /// The nodes that the holders further ahead want.
    pub spoken_for: FixedBitSet,
    pub seniority: &'a mut FxHashMap<GroupId, Seniority>,
    pub setbacks: &'a mut Setbacks,
    pub found_bills: &'a mut FxHashMap<GroupId, Bill>,
    pub budget: &'a mut Budget,
    pub result: Made,
}

#[derive(Default)]
pub struct Made {
    pub reservations: Vec<Reservation>,
    /// The groups that would not fit even if Muster's other pods all ended, or for which that is too costly to find out.
    pub hopeless: Vec<GroupId>,
    searches: usize,
    /// The work that has gone on each queue.
    spent: FxHashMap<Name, u64>,
    /// How many of each queue's classes have had their turn: of those beyond their user's quota, and of the others.
    turns: FxHashMap<(Name, bool), usize>,
}

#[derive(Clone)]
struct Contender<'a> {
    group: &'a Group,
    class: &'a Class,
    rank: &'a Rank,
    /// What it would add to its queue's use.
    bill: Bill,
    /// What its class had in the last round.
    old: Option<&'a Reservation>,
    seniority: Seniority,
    /// Since when room has been idle for it, as far as that counts.
    idle_since: Time,
}

impl<'a> Round<'a> {
    pub fn reserve_for_firsts(&mut self, queues: &[Name], contenders: &'a Contenders, roster: &mut Roster) {
        let mut all = Vec::new();
        let mut owed_use = OwedUse::new(contenders, self.groups, self.catalog);
        for (class, _) in queues.iter().flat_map(|queue| contenders.firsts_of(queue)) {
            let mut heads = contenders.members_of(class).take(MAX_SHUT_OUT).filter_map(|rank| {
                let group = &**self.groups.get(&rank.group)?;
                let bill = added_bill(group, self.ledger);
                let prospect =
                    owed_use.prospect_of(class, (&bill, self.found_bills.get(group.id())), self.ledger);
                Some((group, rank, bill, prospect))
            });
            let Some((group, rank, bill, prospect)) = heads.find(|(.., it)| *it != Prospect::ShutOut) else {
                continue;
            };
            if self
                .ledger
                .reserved_for(group.id())
                .next()
                .is_some_and(|(.., it)| it.purpose == Purpose::Preemption)
            {
                continue;
            }
            let old = self.old.iter().find(|old| old.class == *class);
            let seniority = self.seniority_of(group, old);
            let turn = order::turn_for(&class.queue, rank, || bill.clone(), self.catalog, self.ledger);
            let idle_since = seniority.since.filter(|_| prospect == Prospect::Fits).unwrap_or(Time::NEVER);
            all.push((
                (turn.standing, idle_since, turn),
                Contender { group, class, rank, bill, old, seniority, idle_since },
            ));
        }
        all.sort_by(|(a, _), (b, _)| a.cmp(b));
        in_order_inside_queues(&mut all, self.catalog, self.ledger);

        let mut in_vain = FxHashMap::<&Name, usize>::default();
        for peers in all.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            // Quota that has been idle for a group is not for its peers to reserve, whatever their turn.
            let kept: Vec<_> = peers.iter().map(|(_, contender)| self.keep_quota(contender)).collect();
            for ((_, contender), kept) in peers.iter().zip(kept) {
                self.ledger.release_all(kept.as_slice());
                if roster.is_crowded() && self.only_waits_its_turn(contender) {
                    roster.note_waiting(contender.class);
                    *in_vain.entry(&contender.class.queue).or_default() += 1;
                } else if self.has_turn_left(contender) {
                    let earlier = self.result.reservations.len();
                    self.reserve_within_budget(contender);
                    self.retry_for_released_holds(earlier);
                }
            }
        }
        in_vain.retain(|queue, classes| contenders.firsts_of(queue).count() == *classes);
        for ((_, idle_since, turn), it) in all.iter().filter(|(_, it)| in_vain.contains_key(&it.class.queue))
        {
            roster.put_to_sleep(it.class, turn, *idle_since, self.catalog);
        }
        self.standing.release(self.ledger);
        self.retry_for_released_holds(self.result.reservations.len());
        let covered =
            |cover| all.iter().filter(move |((standing, ..), _)| standing.1 == cover).map(|(_, it)| it);
        self.note_setbacks(covered(Cover::Owed), covered(Cover::Borrowed));
    }

    /// The first so many reservations were judged while holds stood that may since have gone for good.
    fn retry_for_released_holds(&mut self, earlier: usize) {
        if self.standing.take_has_released() {
            let holders = self.result.reservations.iter_mut().take(earlier);
            holders.for_each(|it| it.is_worth_a_try |= !it.found.nodes.is_clear());
        }
    }

    /// Users who wait for their own quota take no turn from those who do not.
    fn has_turn_left(&mut self, Contender { group, class, bill, .. }: &Contender) -> bool {
        if class.user.is_none() {
            return true;
        }
        let allowance = group.allowance(self.catalog);
        let is_beyond = allowance.passed_user_quota(self.ledger, bill).is_some();
        let turns = self.result.turns.entry((class.queue.clone(), is_beyond)).or_default();
        *turns += 1;
        *turns <= MAX_CLASSES
    }

    /// A borrower that keeps losing its nodes to owed work lets each of the others that are first in a class go once.
    fn note_setbacks<'c>(
        &mut self,
        owed: impl Iterator<Item = &'c Contender<'c>>,
        borrowers: impl Iterator<Item = &'c Contender<'c>> + Clone,
    ) {
        let owed = BTreeSet::from_iter(owed.map(|it| it.group.id()));
        let of_owed = self.result.reservations.iter().filter(|it| owed.contains(&it.rank.group));
        let taken: FixedBitSet = of_owed.flat_map(|it| it.found.earmark.nodes()).map(|node| node.0).collect();
        if taken.is_clear() && self.claimed.is_clear() {
            return;
        }
        // A claimant could start in the room that a borrower gives up, and its victims would have gone for nothing.
        let is_on_claimed = |charge: &Charge| charge.node.is_some_and(|node| self.claimed.contains(node.0));
        let may_yield = !self.ledger.leaving().any(|(_, charge)| is_on_claimed(charge));
        let now = self.catalog.now;
        for Contender { group, class, old, seniority, .. } in borrowers.clone() {
            let Some(old) = old.filter(|old| old.rank.group == *group.id()) else { continue };
            let nodes = &old.found.nodes;
            // Work that only a pool's guarantee covers gets its nodes as a claimant.
            let pools = setbacks::guaranteed_pools(&(nodes & &self.claimed), self.catalog, self.ledger);
            let is_set_back = !pools.is_empty() || !nodes.is_disjoint(&taken);
            if is_set_back && self.setbacks.note(group.id(), &old.found, &pools, self.catalog) && may_yield {
                for other in borrowers.clone().filter(|it| it.class.queue != class.queue) {
                    let since = seniority.since.unwrap_or(now);
                    self.seniority.entry(other.group.id().clone()).or_default().since.get_or_insert(since);
                }
                self.seniority.entry(group.id().clone()).or_default().since = Some(now);
            }
        }
    }

    /// Whether those ahead want all the contender's nodes, and no other queue's use can give it quota to reserve.
    fn only_waits_its_turn(
        &mut self,
        Contender { group, class, bill, old, seniority, .. }: &Contender,
    ) -> bool {
        let (allowance, mut ancestors) =
            (group.allowance(self.catalog), self.catalog.queues.lineage(&class.queue).skip(1));
        old.is_none()
            && !seniority.in_quota
            && class.may_borrow
            && class.booking.is_none()
            && !self.spoken_for.is_clear()
            && search::hardware(class, self.catalog, self.ledger).is_subset(&self.spoken_for)
            && ancestors.all(|(_, spec)| spec.quota.is_empty() && spec.user_quota.is_empty())
            && allowance.pools().is_empty()
            && allowance.first_passed(self.ledger, bill).is_none()
    }

    /// In each round a queue may spend what one search usually takes. More is its debt, and while it is overdrawn it
    /// only keeps up the reservations that it has.
    fn reserve_within_budget(&mut self, contender: &Contender<'a>) {
        let Contender { group, class: Class { queue, .. }, old, .. } = contender;
        let is_overdrawn = self.budget.is_overdrawn(Activity::Reserving, queue);
        let (usual, earlier) =
            (budget::usual_search(group, self.ledger), self.result.spent.get(queue).copied().unwrap_or(0));
        let limit = (usual + if is_overdrawn { 0 } else { budget::OVERDRAFT }).saturating_sub(earlier);
        if limit == 0 || (is_overdrawn && old.is_none_or(|old| old.rank.group != *group.id())) {
            return;
        }
        let (before, hopeless) = (self.ledger.work().total(), self.result.hopeless.len());
        self.ledger.work().begin_search(limit);
        self.reserve(contender);
        if self.ledger.work().end_search().is_some() {
            self.result.hopeless.truncate(hopeless);
            let has_reserved = self.result.reservations.last().is_some_and(|it| it.rank.group == *group.id());
            let had_its_chance = !is_overdrawn && earlier < limit;
            self.result.hopeless.extend((had_its_chance && !has_reserved).then(|| group.id().clone()));
        }
        let spent = earlier + (self.ledger.work().total() - before);
        self.result.spent.insert(queue.clone(), spent);
        self.budget.charge(
            Activity::Reserving,
            queue,
            spent.saturating_sub(usual.max(earlier)),
            self.catalog.now,
        );
    }

    /// A group inherits from the last holder in its class, unless that one has started or gone.
    fn seniority_of(&self, group: &Group, old: Option<&Reservation>) -> Seniority {
        let of = |group| self.seniority.get(group).copied().unwrap_or_default();
        let still_waits =
            |old: &&Reservation| self.groups.get(&old.rank.group).is_some_and(|it| it.demand().is_some());
        let (own, Some(old)) = (of(group.id()), old.filter(still_waits)) else { return of(group.id()) };
        let inherited = of(&old.rank.group);
        let is_idle = || {
            old.found.is_partly_idle(
                &old.class.resource,
                self.standing.nodes_of(&old.rank.group),
                self.ledger,
            )
        };
        let idle_now = || (!self.have_shares_drifted && is_idle()).then_some(self.catalog.now);
        Seniority {
            since: own.since.or(inherited.since).or_else(idle_now),
            in_quota: own.in_quota || inherited.in_quota,
        }
    }

    fn keep_quota(&mut self, contender @ Contender { group, seniority, .. }: &Contender) -> Option<ChargeId> {
        seniority.in_quota.then(|| {
            let hold =
                Hold::new(group.id(), self.purpose(contender), HoldScope::Quota(contender.bill.clone()));
            self.ledger.add(Charge::unplaced(Resources::default(), Some(group.payer()), hold))
        })
    }

    fn reserve(&mut self, contender: &Contender<'a>) {
        let Contender { group, class, seniority, .. } = contender;
        let (bill, allowance) = (contender.bill.clone(), group.allowance(self.catalog));
        let mut with_holds = self.ledger.held_bill(group.id());
        with_holds.add(&bill, 1);
        if allowance.is_ever_passed_by(self.ledger, &with_holds) {
            return self.result.hopeless.push(group.id().clone());
        }
        let kept = self.kept_in_place(contender);
        if let Some(bound) = allowance.passed_user_quota(self.ledger, &bill).filter(|_| kept.is_none()) {
            return self.reserve_user_quota(contender, bill, bound.is_reserved());
        }
        // Nodes that the group could not pay for are left to other queues.
        if kept.is_none() && allowance.first_passed(self.ledger, &bill).is_some() {
            return self.reserve_quota(contender, bill, PoolChoice::ANY);
        }
        let hardware = search::hardware(class, self.catalog, self.ledger);
        let is_uncontested = hardware.is_disjoint(&self.spoken_for) && hardware.is_disjoint(&self.claimed);
        let is_new = kept.is_none();
        if let Some(found) = kept.or_else(|| self.find_nodes(contender, &hardware)) {
            // Only the nodes tell what a claim for all their devices costs, and a claimant's quota is not to be had.
            let passed = allowance.first_passed(self.ledger, &found.earmark.bill);
            if is_new
                && passed.is_some_and(|(bound, meter, _)| self.ledger.claimed(bound.queue).get(meter) > 0)
            {
                return self.reserve_quota(contender, found.earmark.bill.clone(), PoolChoice::ANY);
            }
            self.spoken_for.union_with(&found.nodes);
            self.spoken_for.union_with(&hardware);
            return self.reserve_nodes(contender, found);
        }
        if is_uncontested
            && self.result.searches < MAX_SEARCHES
            && !self.could_ever_fit(contender, PoolChoice::ANY)
        {
            return self.result.hopeless.push(group.id().clone());
        }
        match self.pool_to_wait_for(contender) {
            Some((bill, pool)) => self.reserve_quota(contender, bill, pool),
            None if seniority.in_quota => self.reserve_quota(contender, bill, PoolChoice::ANY),
            None => {}
        }
    }

    /// A pool whose quota alone keeps the group from the nodes that could hold it, and the group's bill there. A gang
    /// that fits in no one pool waits for its part in each.
    fn pool_to_wait_for(&mut self, contender: &Contender<'a>) -> Option<(Bill, PoolChoice)> {
        let allowance = contender.group.allowance(self.catalog);
        allowance.pools().first()?;
        let search = self.search(contender)?;
        let traded = self.ledger.bill(search.selection.traded.iter().map(|id| self.ledger.get(*id)));
        let spent = search.spent_pools(self.ledger);
        let in_one = spent.iter().find_map(|pool| {
            let (bill, pool) =
                (search.selection.bill_in(self.ledger, pool).less(&traded), PoolChoice::only(pool));
            let is_possible = !allowance.is_ever_passed_by(self.ledger, &bill)
                && search.bill_if_alone(pool.clone(), self.ledger).is_some();
            is_possible.then_some((bill, pool))
        });
        if in_one.is_some() || spent.is_empty() {
            return in_one;
        }
        let bill = search.bill_if_alone(PoolChoice::ANY, self.ledger)?;
        allowance.first_passed(self.ledger, &bill).is_some().then_some((bill, PoolChoice::ANY))
    }

    fn reserve_quota(&mut self, contender: &Contender<'a>, bill: Bill, pools: PoolChoice) {
        let Contender { group, seniority, .. } = contender;
        let (mut start, mut in_quota) = (None, seniority.in_quota);
        let allowance = group.allowance(self.catalog);
        if let Some((bound, meter, needed)) = allowance.first_passed(self.ledger, &bill) {
            let is_taken = self.ledger.reserved(bound.queue).get(meter) > 0
                || self.result.reservations.len() >= MAX_RESERVATIONS;
            // To free a guarantee, the queue would have to stop borrowing altogether.
            if allowance.lacks_guarantee(self.ledger, &bill) || (is_taken && !seniority.in_quota) {
                return;
            }
            // A claimant behind the group has evicted for this quota, so the reservation does not grow into it.
            let own = contender.old.filter(|old| old.rank.group == *group.id());
            let grows = own.is_none_or(|old| old.found.earmark.bill.get(meter) < needed);
            if grows && self.ledger.claimed(group.queue()).get(meter) > 0 {
                if let Some(old) = own.filter(|old| old.found.earmark.slots.is_empty()) {
                    self.make(contender, old.found.clone(), in_quota);
                }
                return;
            }
            let lack = (bound.queue, meter, needed - bound.headroom());
            start = waiting::quota_free_at(lack, self.ends, self.groups, self.catalog, self.ledger);
            in_quota |= bound.headroom() > 0;
        }
        if !self.could_ever_fit(contender, pools) {
            return self.result.hopeless.push(group.id().clone());
        }
        self.seniority.insert(group.id().clone(), Seniority { in_quota, ..*seniority });
        let found = Found::of_quota(Earmark { bill, start, ..Earmark::default() });
        self.make(contender, found, seniority.in_quota);
    }

    /// Keeps the user's smaller groups from starving this one.
    fn reserve_user_quota(&mut self, contender: &Contender<'a>, bill: Bill, is_taken: bool) {
        self.seniority.entry(contender.group.id().clone()).and_modify(|it| it.in_quota = false);
        if is_taken || self.result.reservations.len() >= MAX_RESERVATIONS {
            return;
        }
        if !self.could_ever_fit(contender, PoolChoice::ANY) {
            return self.result.hopeless.push(contender.group.id().clone());
        }
        let earmark = Earmark { bill, is_of_user_alone: true, ..Earmark::default() };
        self.make(contender, Found::of_quota(earmark), false);
    }

    fn reserve_nodes(
        &mut self,
        contender @ Contender { group, class, seniority, .. }: &Contender<'a>,
        found: Arc<Found>,
    ) {
        let idle_now = || {
            found
                .is_partly_idle(&class.resource, self.standing.nodes_of(group.id()), self.ledger)
                .then_some(self.catalog.now)
        };
        self.seniority
            .insert(group.id().clone(), Seniority { since: seniority.since.or_else(idle_now), ..*seniority });
        self.found_bills.insert(group.id().clone(), found.earmark.bill.clone());
        let is_all_idle = found.is_all_idle();
        self.make(contender, found, is_all_idle);
    }

    fn make(
        &mut self,
        contender @ Contender { group, class, rank, .. }: &Contender<'a>,
        found: Arc<Found>,
        may_fit: bool,
    ) {
        let is_worth_a_try = may_fit || self.may_fit(contender, &found);
        self.standing.hold(group, &found, &self.purpose(contender), self.ledger);
        self.result.reservations.push(Reservation {
            class: (*class).clone(),
            rank: (*rank).clone(),
            found,
            holds: self.ledger.reserved_for(group.id()).count(),
            could_fit_at: Some(self.ledger.count_of(Change::Capacity)),
            is_worth_a_try,
        });
    }

    /// The group's own gate cannot tell this, as it does not count the group's holds as free.
    fn may_fit(&mut self, contender @ Contender { group, .. }: &Contender<'a>, found: &Found) -> bool {
        if group.has_no_choice() && !self.standing.nodes_of(group.id()).is_clear() && !found.nodes.is_clear()
        {
            return self.search(contender).is_some_and(|search| upkeep::may_fit(&search, found, self.ledger));
        }
        let Some(demand) = group.demand() else { return false };
        match gate::shut_gate(group, demand, self.catalog, self.ledger) {
            Some(Gate { gauge: Gauge::Headroom(..), .. }) => false,
            Some(_) => self.standing.release(self.ledger) && self.may_fit(contender, found),
            None => true,
        }
    }

    fn purpose(&self, Contender { class, rank, .. }: &Contender) -> Purpose {
        let place = self.result.reservations.len();
        Purpose::Reservation(Seat { place, queue: class.queue.clone(), rank: (*rank).clone() })
    }

    fn search(&self, Contender { group, class, .. }: &Contender<'a>) -> Option<Search<'a>> {
        let known = self.upkeep.chosen_pods(group.id(), self.ledger);
        let selection = Selection::oldest_again(group, known, self.catalog, self.ledger)?;
        Some(Search {
            group,
            class,
            selection,
            groups: self.groups,
            catalog: self.catalog,
            passed_over: Vec::new(),
        })
    }

    fn could_ever_fit(&mut self, contender: &Contender<'a>, pools: PoolChoice) -> bool {
        contender.old.is_some_and(|old| self.is_current(old, contender))
            || self.search(contender).is_some_and(|it| it.bill_if_alone(pools, self.ledger).is_some())
    }

    /// While a claimant waits, a reservation moves only for room that has come free, and not off a claimant's node.
    /// Otherwise the claimant could start in the room that it left, and the victims would have gone for nothing.
    fn kept_in_place(&mut self, contender: &Contender) -> Option<Arc<Found>> {
        let old = contender.old.filter(|old| !self.claimed.is_clear() && self.is_current(old, contender))?;
        let nodes = &old.found.nodes;
        let is_shared = !nodes.is_disjoint(&self.claimed);
        if nodes.is_clear() || !nodes.is_disjoint(&self.spoken_for) || (self.has_room_moved && !is_shared) {
            return None;
        }
        self.standing.release_on(nodes, self.ledger);
        let mut found = old.found.clone();
        if is_shared {
            Arc::make_mut(&mut found).earmark.yield_on(&self.claimed);
        }
        Some(found)
    }

    /// Whether the reservation is the contender's own, and neither the group nor the hardware has changed since.
    fn is_current(&self, old: &Reservation, contender: &Contender) -> bool {
        old.rank.group == *contender.group.id()
            && old.could_fit_at == Some(self.ledger.count_of(Change::Capacity))
    }

    /// Claimants' nodes are a last resort, as nobody knows when those will be free again.
    fn find_nodes(&mut self, contender: &Contender<'a>, hardware: &FixedBitSet) -> Option<Arc<Found>> {
        if !self.spoken_for.is_clear() && hardware.is_subset(&self.spoken_for) {
            return None;
        }
        let mut taken = self.spoken_for.clone();
        taken.union_with(&self.claimed);
        if let Some(shunned) = self.setbacks.shunned_nodes(contender.group.id(), self.ledger) {
            let found =
                self.find_nodes_beside(&taken | &shunned, self.search(contender)?, contender, hardware);
            if found.as_ref().is_some_and(|it| !it.longest().is_lasting()) {
                return found;
            }
        }
        let found = self.find_nodes_beside(taken, self.search(contender)?, contender, hardware);
        if found.is_some() || hardware.is_disjoint(&self.claimed) {
            return found;
        }
        let mut passed_over = self.ledger.all_reserved();
        passed_over
            .retain(|id| self.ledger.get(*id).hold().is_some_and(|hold| hold.purpose == Purpose::Preemption));
        let search = Search { passed_over, ..self.search(contender)? };
        let mut found = self.find_nodes_beside(self.spoken_for.clone(), search, contender, hardware)?;
        // Anti-affinity and devices on the network reach a claimant from other nodes too.
        let Found { earmark, nodes, .. } = Arc::make_mut(&mut found);
        earmark.yield_on(nodes);
        Some(found)
    }

    fn find_nodes_beside(
        &mut self,
        taken: FixedBitSet,
        search: Search<'a>,
        contender: &Contender<'a>,
        hardware: &FixedBitSet,
    ) -> Option<Arc<Found>> {
        let mut left = None;
        if !taken.is_clear() {
            if hardware.is_subset(&taken) || self.result.searches >= MAX_SEARCHES {
                return None;
            }
            self.result.searches += 1;
            let mut others = self.ledger.nodes().existing().clone();
            others.difference_with(&taken);
            left = Some(others);
        }
        let affordable = search.affordable(left.clone(), self.ledger);
        let has_spent_pools =
            affordable.as_ref().map(|it| it.count_ones(..)) != left.as_ref().map(|it| it.count_ones(..));
        let found = self.find_nodes_among(affordable, &search, contender);
        if found.is_some() || !has_spent_pools {
            return found;
        }
        // A pool that cannot take the whole gang may still take a part of it.
        let found = self.find_nodes_among(left, &search, contender)?;
        contender.group.allowance(self.catalog).check(self.ledger, &found.earmark.bill).ok().map(|()| found)
    }

    fn find_nodes_among(
        &mut self,
        usable: Option<FixedBitSet>,
        search: &Search<'a>,
        contender: &Contender<'a>,
    ) -> Option<Arc<Found>> {
        let is_own =
            |old: &&Reservation| old.rank.group == *contender.group.id() && !old.found.nodes.is_clear();
        let old = contender.old.filter(is_own).map(|old| &*old.found);
        let mut open = usable.clone().unwrap_or_else(|| self.ledger.nodes().existing().clone());
        open.difference_with(&search.selection.gang.access.closed);
        self.upkeep.find(
            (search, &open),
            |found| old.is_none_or(|old| found.keeps_the_promise_of(old)),
            |ledger| search.afresh(usable, old, &self.touched, ledger),
            (&mut self.standing, self.ledger),
        )
    }
}

/// Each queue keeps its turns, and gives them to its classes by rank. Where its users take turns, the one for whom
/// room has been idle longest goes first, and then the one with the least share.
fn in_order_inside_queues<K>(all: &mut [(K, Contender)], catalog: &Catalog, ledger: &Ledger) {
    if FxHashSet::from_iter(all.iter().map(|(_, it)| &it.class.queue)).len() == all.len() {
        return;
    }
    let (mut by_queue, mut idle_since) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    let party = |it: &Contender| (it.class.queue.clone(), it.rank.user.clone(), it.rank.band());
    for (_, contender) in all.iter() {
        by_queue.entry(&contender.class.queue).or_default().push(contender.clone());
        let earliest = idle_since.entry(party(contender)).or_insert(Time::NEVER);
        *earliest = contender.idle_since.min(*earliest);
    }
    for (queue, classes) in &mut by_queue {
        classes.sort_by_cached_key(|it| {
            Reverse((
                it.rank.band(),
                idle_since[&party(it)],
                order::user_share(queue, it.rank, catalog, ledger),
                it.rank,
            ))
        });
    }
    for (_, contender) in all {
        *contender = by_queue.get_mut(&contender.class.queue).and_then(Vec::pop).unwrap_or(contender.clone());
    }
}
