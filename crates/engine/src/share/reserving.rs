//! Makes the reservations afresh: first for the groups that have evicted others, then for the first blocked
//! group of each class, in the order in which they would be served.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::waiting::{self, Waiting};
use super::{Groups, idle_room, leaving};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::lifecycle::request::{self, Request};
use crate::lifecycle::{Group, Standing, World};
use crate::model::{GroupId, Limit, Resources, Time};
use crate::place::{self, Gang};
use crate::policy::contenders::{Class, Contenders};
use crate::policy::order::{self, Rank};
use crate::policy::quota::Ceiling;
use crate::policy::reservations::{self, Investment, Reservation, Wait};

/// With so many reservations, no more are made of quota alone.
const MAX_RESERVATIONS: usize = 256;
/// The most classes for which one round looks for nodes among those that others have left.
const MAX_SEARCHES: usize = 64;

pub struct Round<'a> {
    pub groups: &'a Groups,
    pub world: &'a mut World,
    /// When each running group with a time limit ends.
    pub ends: &'a BTreeSet<(Time, GroupId)>,
    /// The reservations of the last round, with their charges released.
    pub old: &'a [Reservation],
    /// The nodes that have changed since.
    pub touched: FixedBitSet,
    pub findings: Findings,
}

#[derive(Default)]
pub struct Findings {
    /// Groups that may fit with what is reserved for them.
    pub to_try: Vec<GroupId>,
    /// Groups that would not fit even if Muster's other pods all ended.
    pub hopeless: Vec<GroupId>,
    /// Groups that have evicted others, and will not fit when those are gone.
    pub let_down: Vec<GroupId>,
    pub searches: usize,
    pub invested: Vec<(GroupId, Investment)>,
}

#[derive(Clone)]
struct Contender<'a> {
    group: &'a Group,
    class: &'a Class,
    rank: &'a Rank,
    /// What its class had in the last round.
    old: Option<&'a Reservation>,
    invested: Investment,
}

impl<'a> Round<'a> {
    pub fn reserve_for_preemptors(&mut self, preemptors: impl Iterator<Item = &'a GroupId>) {
        let World { ledger, pods, namespaces, queues, now, reservations, .. } = &mut *self.world;
        let mut groups: Vec<&Group> =
            preemptors.filter_map(|id| self.groups.get(id).map(Box::as_ref)).collect();
        if groups.is_empty() {
            return;
        }
        groups.sort_by_key(|group| group.run.as_ref().map(|run| run.preempted_at));
        let made: Vec<_> = ledger.suppose(|ledger| {
            leaving::release_all(ledger, *now);
            let reserve = |group: &&Group| {
                let mut request = Request::of(group, pods, namespaces, ledger)?;
                request::traded_in(group).for_each(|charge| ledger.release(charge));
                let ceiling = Ceiling::strict(&group.queue, queues).borrowing(group.preemptible);
                let planned = self
                    .old
                    .iter()
                    .find(|old| old.rank.group == group.id && old.firm)
                    .map(Reservation::node_set);
                let planned = planned.or_else(|| {
                    Some(
                        group
                            .run
                            .as_ref()?
                            .planned_nodes
                            .iter()
                            .filter_map(|name| Some(ledger.nodes().find(name)?.0))
                            .collect(),
                    )
                });
                let grant = planned.map(Some).into_iter().chain([None]).find_map(|within| {
                    request.gang.within = within;
                    request.grant(ledger, &ceiling).ok()
                })?;
                let (class, rank) = group.contention()?;
                let slots = copies(ledger, grant.on_nodes());
                Some(Reservation {
                    firm: true,
                    slots,
                    anywhere: request.reserve,
                    ..blank(&class, &rank, new_demand(group, ledger))
                })
            };
            groups.iter().map(reserve).collect()
        });
        for (group, reservation) in groups.into_iter().zip(made) {
            let Some(mut reservation) = reservation else {
                self.findings.let_down.push(group.id.clone());
                continue;
            };
            idle_room::charge(ledger, &mut reservation, std::iter::empty());
            reservations.all.push(reservation);
            self.findings.to_try.push(group.id.clone());
        }
    }

    pub fn reserve_for_firsts(&mut self, contenders: &'a Contenders) {
        let World { ledger, queues, now, reservations, .. } = &*self.world;
        let mut all = Vec::new();
        for (class, rank) in contenders.firsts().filter(|(_, rank)| reservations.of(&rank.group).is_none()) {
            let Some(group) = self.groups.get(&rank.group) else { continue };
            let old = self.old.iter().find(|old| old.class == *class && !old.firm);
            // What was idle for a group that has started or gone gives the next no claim.
            let mut invested = group.invested;
            if let Some((old, holder)) = old
                .and_then(|old| Some((old, self.groups.get(&old.rank.group)?)))
                .filter(|(_, it)| it.ask.is_some())
            {
                invested.quota |= holder.invested.quota;
                invested.nodes = invested
                    .nodes
                    .or(holder.invested.nodes)
                    .or(idle_room::is_partly_idle(ledger, old).then_some(*now));
            }
            let turn = order::turn(queues, ledger, &class.queue, rank, || new_demand(group, ledger));
            all.push((
                (turn.precedence, invested.nodes.unwrap_or(Time::NEVER), turn),
                Contender { group, class, rank, old, invested },
            ));
        }
        all.sort_by(|(a, _), (b, _)| a.cmp(b));
        by_rank_inside_queues(&mut all);

        let mut spoken_for: FixedBitSet =
            reservations.all.iter().flat_map(Reservation::nodes).map(|node| node.0).collect();
        for peers in all.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            // Quota that has been idle for a group is not for its peers to reserve, whatever their turn.
            let kept: Vec<_> = peers.iter().map(|(_, it)| self.keep_quota(it)).collect();
            for ((_, contender), kept) in peers.iter().zip(kept) {
                kept.into_iter().for_each(|charge| self.world.ledger.release(charge));
                self.reserve(contender, kept.is_some(), &mut spoken_for);
            }
        }
    }

    fn keep_quota(&mut self, Contender { group, invested, .. }: &Contender) -> Option<ChargeId> {
        invested.quota.then_some(())?;
        let demand = new_demand(group, &self.world.ledger);
        reservations::reserve(&mut self.world.ledger, Some(&group.queue), demand)
    }

    fn reserve(&mut self, contender: &Contender, keeps_quota: bool, spoken_for: &mut FixedBitSet) {
        let (Contender { group, class, rank, invested, .. }, World { ledger, queues, now, reservations, .. }) =
            (contender, &mut *self.world);
        let ceiling = Ceiling::strict(&group.queue, queues).borrowing(group.preemptible);
        let mut reservation = blank(class, rank, new_demand(group, ledger));
        if ceiling.is_ever_passed_by(&reservation.demand) {
            return self.findings.hopeless.push(group.id.clone());
        }
        let now = *now;

        // Nodes that it could not pay for are left to other queues.
        if let Some((bound, resource, needed)) = ceiling.first_passed(ledger, &reservation.demand) {
            // To free a guarantee, its queue would have to stop borrowing altogether.
            let is_taken =
                ledger.reserved(bound.queue).get(resource) > 0 || reservations.all.len() >= MAX_RESERVATIONS;
            if bound.limit == Limit::Guarantee || (is_taken && !keeps_quota) {
                return;
            }
            let headroom = bound.headroom(ledger, resource);
            reservation.start = waiting::quota_free_at(
                self.groups,
                self.ends,
                ledger,
                (bound.queue, resource),
                needed - headroom,
            );
            self.findings
                .invested
                .push((group.id.clone(), Investment { quota: keeps_quota || headroom > 0, ..*invested }));
            reservation.epoch = ledger.epoch();
            let is_known =
                contender.old.is_some_and(|old| old.rank.group == group.id && old.epoch == reservation.epoch);
            if !is_known && self.is_hopeless(contender) {
                return self.findings.hopeless.push(group.id.clone());
            }
            self.findings.to_try.extend((keeps_quota || may_choose_pods(group)).then(|| group.id.clone()));
            return self.make(reservation, &[]);
        }

        let hardware = hardware(ledger, class);
        let found = if spoken_for.is_clear() {
            self.find_nodes(contender, None, false)
        } else if hardware.is_subset(spoken_for) || self.findings.searches >= MAX_SEARCHES {
            None
        } else {
            self.findings.searches += 1;
            let rest = ledger.nodes().ids().map(|id| id.0).filter(|id| !spoken_for.contains(*id)).collect();
            self.find_nodes(contender, Some(rest), false)
        };
        let Some(Found { slots, anywhere, awaited, longest }) = found else {
            if hardware.is_disjoint(spoken_for)
                && self.findings.searches < MAX_SEARCHES
                && self.is_hopeless(contender)
            {
                self.findings.hopeless.push(group.id.clone());
            } else if keeps_quota {
                self.findings.to_try.push(group.id.clone());
                self.make(reservation, &[]);
            }
            return;
        };

        let nodes: FixedBitSet = slots.iter().filter_map(|slot| Some(slot.node?.0)).collect();
        let awaited: Vec<_> = awaited
            .into_iter()
            .filter(|(it, _)| it.node.is_some_and(|node| nodes.contains(node.0)))
            .collect();
        let total = awaited.iter().fold(Wait::default(), |total, (_, wait)| total + *wait);
        reservation = Reservation {
            slots,
            longest,
            start: (total.open_ended == 0 && !awaited.is_empty() && anywhere.is_empty())
                .then_some(total.until),
            anywhere,
            ..reservation
        };
        let since =
            invested.nodes.or(idle_room::is_partly_idle(&self.world.ledger, &reservation).then_some(now));
        self.findings.invested.push((group.id.clone(), Investment { nodes: since, ..*invested }));
        self.findings.to_try.extend((awaited.is_empty() || may_choose_pods(group)).then(|| group.id.clone()));
        spoken_for.union_with(&nodes);
        spoken_for.union_with(&hardware);
        self.make(reservation, &awaited);
    }

    fn make(&mut self, mut reservation: Reservation, awaited: &[(Charge, Wait)]) {
        idle_room::charge(&mut self.world.ledger, &mut reservation, awaited.iter().map(|(charge, _)| charge));
        self.world.reservations.all.push(reservation);
    }

    fn is_hopeless(&mut self, contender: &Contender) -> bool {
        self.find_nodes(contender, None, true).is_none()
    }

    /// The room that should come free soonest, beside the other reservations or `alone`.
    fn find_nodes(&mut self, contender: &Contender, pool: Option<FixedBitSet>, alone: bool) -> Option<Found> {
        let (
            Contender { group, class, old, .. },
            World { ledger, pods, namespaces, now, reservations, queues, .. },
        ) = (contender, &mut *self.world);
        let request = Request::of(group, pods, namespaces, ledger)?;
        let ceiling = Ceiling::strict(&group.queue, queues).borrowing(group.preemptible);
        let pool = if alone { pool } else { affordable(ledger, &request, &ceiling, pool) };
        let mut search = |within: Option<FixedBitSet>| {
            ledger.suppose(|ledger| {
                reservations.all.iter().filter(|_| alone).for_each(|it| it.lift(ledger));
                if request
                    .reserve
                    .iter()
                    .any(|(resource, _)| request.demand.get(resource) > ledger.spare_at_best(resource))
                {
                    return None;
                }
                request::traded_in(group).for_each(|charge| ledger.release(charge));
                leaving::release_claims(ledger, *now);
                let mut waiting = Waiting {
                    groups: self.groups,
                    waiter: &group.id,
                    resource: &class.resource,
                    now: *now,
                    awaited: Vec::new(),
                };
                let gang = Gang { within, ..request.gang.clone() };
                let (slots, longest) = match place::place(ledger, &gang, &request.wants) {
                    Some(slots) => (slots, Wait::default()),
                    None => place::make_room(ledger, &gang, &request.wants, &mut waiting)?,
                };
                Some(Found {
                    slots: copies(ledger, slots.into_iter().flatten()),
                    anywhere: request.reserve.clone(),
                    awaited: waiting.awaited,
                    longest,
                })
            })
        };
        // A node that has not changed is no better than it was when others were chosen over it.
        let own = old.filter(|old| {
            old.rank.group == group.id && !old.slots.is_empty() && group.layout.required.is_empty()
        });
        let among_changed = own.and_then(|old| {
            let mut nodes = old.node_set();
            nodes.union_with(&self.touched);
            pool.iter().for_each(|pool| nodes.intersect_with(pool));
            search(Some(nodes)).filter(|found| found.longest <= old.longest)
        });
        among_changed.or_else(|| search(pool))
    }
}

struct Found {
    slots: Vec<Charge>,
    anywhere: Resources,
    awaited: Vec<(Charge, Wait)>,
    longest: Wait,
}

/// Leaves out of `nodes` those of the pools whose quota could not take the whole gang.
fn affordable(
    ledger: &Ledger,
    request: &Request,
    ceiling: &Ceiling,
    nodes: Option<FixedBitSet>,
) -> Option<FixedBitSet> {
    let mut spent = ceiling.pools();
    spent.retain(|pool| ceiling.first_passed(ledger, &request.demand_in(ledger, pool)).is_some());
    if spent.is_empty() {
        return nodes;
    }
    let all = ledger.nodes().ids().filter(|id| nodes.as_ref().is_none_or(|nodes| nodes.contains(id.0)));
    let is_affordable = |id: &NodeId| {
        ledger.nodes().check(*id).is_some_and(|node| spent.iter().all(|pool| !pool.matches(&node.labels)))
    };
    Some(all.filter(is_affordable).map(|id| id.0).collect())
}

/// Each queue keeps its turns, and gives them to its classes in the order of their ranks.
fn by_rank_inside_queues<K>(all: &mut [(K, Contender)]) {
    let mut by_queue = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|(_, it)| by_queue.entry(&it.class.queue).or_default().push(it.clone()));
    by_queue.values_mut().for_each(|classes| classes.sort_by_key(|it| Reverse(it.rank)));
    for (_, contender) in all {
        *contender = by_queue.get_mut(&contender.class.queue).and_then(Vec::pop).unwrap_or(contender.clone());
    }
}

/// The nodes that a class wants. Those behind it reserve only elsewhere.
fn hardware(ledger: &mut Ledger, class: &Class) -> FixedBitSet {
    let mut nodes = ledger.nodes_mut().eligible(&class.constraints).all.clone();
    if class.resource.is_accelerator() {
        nodes.intersect_with(&ledger.nodes().having(&class.resource));
    } else if !nodes.is_subset(ledger.nodes().with_accelerators()) {
        nodes.difference_with(ledger.nodes().with_accelerators());
    }
    nodes
}

/// It has more pods than it needs, so others than those reserved for may fit.
fn may_choose_pods(group: &Group) -> bool {
    group.ask.as_ref().is_some_and(|ask| group.members.count(Standing::is_pending) > ask.need.total())
}

fn new_demand(group: &Group, ledger: &Ledger) -> Resources {
    request::least_demand(group, ledger).1
}

fn copies(ledger: &Ledger, charges: impl Iterator<Item = ChargeId>) -> Vec<Charge> {
    charges.map(|id| Charge { provisions: Box::default(), ..ledger.get(id).clone() }).collect()
}

fn blank(class: &Class, rank: &Rank, demand: Resources) -> Reservation {
    Reservation {
        rank: rank.clone(),
        class: class.clone(),
        firm: false,
        slots: Vec::new(),
        anywhere: Resources::default(),
        demand,
        start: None,
        longest: Wait::default(),
        epoch: 0,
        charges: Vec::new(),
    }
}
