//! The one decision over quota and nodes.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::ask::{Ask, Purpose};
use super::group::Group;
use super::members::{Members, Standing};
use super::pods::Pods;
use super::request::{self, Grant, Refusal, Request};
use super::selection::{self, Selection};
use super::world::World;
use super::{binding, deadlines, devices, holds, models, reserve, wants};
use crate::ledger::Ledger;
use crate::model::{Amount, Blocker, Name, Namespace, Resources, times_in};
use crate::place::{self, Censuses, Gang, PodSet};
use crate::policy::gate::{self, Floor, Gate};
use crate::policy::order::Tier;
use crate::policy::quota::Ceiling;
use crate::policy::reservations::Reservations;

/// Tries to admit what the group asks for. The error is the gate at which it should wait.
pub fn attempt(group: &mut Group, world: &mut World) -> Result<(), Gate> {
    holds::relocate(group, world);
    let World { ledger, censuses, queues, now, pods, namespaces, reservations, terse, .. } = world;
    let Some(ask) = &group.ask else {
        return if holds::any_misplaced(group, ledger) { Err(Gate::any_change(ledger)) } else { Ok(()) };
    };

    let ceiling = Ceiling::new(&group.queue, queues, ledger).borrowing(group.preemptible);
    let completes = ask.rank.tier == Tier::Completion || group.reserve.is_some();
    let open = reservations.open_to(&group.id, ask.runtime.map(|limit| *now + limit), completes);
    // Backfill is best put where the room would otherwise be idle.
    let lent = open
        .iter()
        .map(|index| &reservations.all[*index])
        .filter(|_| !completes && reservations.of(&group.id).is_none());
    let favoured = Some(FixedBitSet::from_iter(lent.flat_map(|it| it.nodes()).map(|node| node.0)))
        .filter(|it| !it.is_clear());
    let decision = Decision { group, ask, pods, namespaces, ceiling: &ceiling, favoured };
    let result = ledger.transact(|ledger| {
        open.iter().for_each(|index| reservations.all[*index].lift(ledger));
        decision.make(ledger)
    });
    match result {
        Ok(grant) => {
            reservations.note_lifted(&open);
            let mut taken_over = holds::taken_over(&group.holds, &ask.need).into_iter();
            group.holds.retain(|_| taken_over.next() == Some(false));
            group.holds.extend(grant.holds);
            group.reserve = grant.reserve;
            binding::begin(group, world, grant.slots);
            Ok(())
        }
        Err(refusal) => {
            // The gauges do not count what the group holds as free, nor what is reserved.
            let gate = match group.holds.is_empty() && !completes {
                true => gate::gate_for(&floor(&group.members, ask), &ceiling, ledger),
                false => Gate::any_change(ledger),
            };
            let blocker = match refusal {
                _ if reservations.of(&group.id).is_some_and(|it| it.firm) => Blocker::Preempting,
                refusal if !*terse => decision.explain(refusal, ledger, censuses, reservations),
                Refusal::Nodes => Blocker::Capacity(Box::default()),
                Refusal::Other(blocker) => *blocker,
            };
            group.blocker = Some(Box::new(blocker));
            if let (Some(patience), Some(run)) = (ask.requeue_after, &mut group.run) {
                let since = *run.no_room_since.get_or_insert(*now);
                group.wake_at(since + patience);
            }
            deadlines::on_blocked(group, world);
            devices::release_strays(group, world);
            Err(gate)
        }
    }
}

pub fn floor(members: &Members, ask: &Ask) -> Floor {
    let mut floor = selection::floor(members, &ask.need);
    for (_, shape, count) in &ask.late {
        floor.resources.add(&shape.requests, (*count).into());
        floor.shapes.push((shape.clone(), *count));
    }
    floor.resources.raise_to(&ask.min_resources);
    floor
}

struct Decision<'a> {
    group: &'a Group,
    ask: &'a Ask,
    pods: &'a Pods,
    namespaces: &'a FxHashMap<Name, Namespace>,
    ceiling: &'a Ceiling<'a>,
    favoured: Option<FixedBitSet>,
}

impl Decision<'_> {
    /// If it fails, the caller must take back what it has released.
    fn make(&self, ledger: &mut Ledger) -> Result<Grant, Refusal> {
        let (members, need) = (&self.group.members, &self.ask.need);
        request::traded_in(self.group).for_each(|charge| ledger.release(charge));
        if self.ask.purpose == Purpose::Extend
            && let Some(grant) = self.as_many_as_fit(ledger)
        {
            return Ok(grant);
        }
        self.request(&selection::oldest(members, need), ledger).grant(ledger, self.ceiling).or_else(
            |refusal| {
                if members.count(|standing| standing == Standing::Waiting) == need.total() {
                    return Err(refusal);
                }
                let smallest = selection::smallest(members, need, |shape| {
                    let quota = self.ceiling.room_for(ledger, &shape.requests);
                    place::room_for(ledger.nodes_mut(), shape, need.total().min(quota))
                });
                smallest
                    .and_then(|selection| self.request(&selection, ledger).grant(ledger, self.ceiling).ok())
                    .ok_or(refusal)
            },
        )
    }

    fn request(&self, selection: &Selection, ledger: &Ledger) -> Request<'_> {
        let mut request = Request::new(self.group, self.ask, selection, self.pods, self.namespaces, ledger);
        request.gang.favoured.clone_from(&self.favoured);
        request
    }

    /// The numbers are those of the cluster without its reservations, which are named only if they alone are in the way.
    fn explain(
        &self,
        refusal: Refusal,
        ledger: &mut Ledger,
        censuses: &mut Censuses,
        reservations: &Reservations,
    ) -> Blocker {
        let request = self.request(&selection::oldest(&self.group.members, &self.ask.need), ledger);
        let mut others = reservations.all.iter().filter(|it| it.rank.group != self.group.id);
        let blocker = if let Refusal::Other(blocker) = &refusal { Some(&**blocker) } else { None };
        let holder = match blocker {
            Some(Blocker::Quota { queue, .. }) => {
                others.find(|it| ledger.lineage(&it.class.queue).any(|name| name == queue))
            }
            _ => others.find(|it| {
                let nodes = it.node_set();
                !it.anywhere.is_empty()
                    || request.wants.iter().any(|want| {
                        !ledger.nodes_mut().eligible(&want.shape.constraints).all.is_disjoint(&nodes)
                    })
            }),
        };
        let of_quota = matches!(blocker, Some(Blocker::Quota { .. }));
        ledger.suppose(|ledger| {
            reservations.all.iter().for_each(|it| it.lift(ledger));
            let refusal = match holder.map(|holder| (holder, ledger.suppose(|ledger| self.make(ledger)))) {
                Some((holder, Ok(_))) => {
                    let (group, queue) = (&holder.rank.group, holder.class.queue.clone());
                    let name = (group.namespace == self.group.id.namespace).then(|| group.name.clone());
                    return Blocker::BehindReservation { group: name, queue, of_quota, until: holder.start };
                }
                Some((_, Err(refusal))) => refusal,
                None => refusal,
            };
            request::traded_in(self.group).for_each(|charge| ledger.release(charge));
            match refusal {
                Refusal::Nodes => Blocker::Capacity(Box::new(
                    place::explain(ledger, censuses, &request.gang, &request.wants).unwrap_or_default(),
                )),
                Refusal::Other(blocker) => *blocker,
            }
        })
    }

    /// `None` if not one fits.
    fn as_many_as_fit(&self, ledger: &mut Ledger) -> Option<Grant> {
        let gang =
            Gang { quota: Some(self.ceiling), ..wants::gang(self.group, self.pods, self.namespaces, ledger) };
        let home = wants::home(self.group, self.pods, ledger);
        let (mut slots, mut reserve) = (Vec::new(), request::to_cover(self.group, self.ask, ledger));
        for cohort in self.group.members.with(Standing::Waiting) {
            let shape = &cohort.template.shape;
            let allowed = |ledger: &Ledger| {
                let reserved = shape
                    .requests
                    .iter()
                    .filter(|(resource, _)| ledger.reserved_anywhere().get(resource) > 0);
                reserved
                    .map(|(it, amount)| times_in(ledger.spare(it), amount))
                    .fold(self.ceiling.room_for(ledger, &shape.requests), u32::min)
            };
            let most = cohort.size().min(allowed(ledger));
            if place::room_for(ledger.nodes_mut(), shape, most) == 0 {
                continue;
            }
            for (want, pods) in wants::of(self.group, &[(cohort, cohort.size())], self.pods, ledger) {
                let want = PodSet { count: want.count.min(allowed(ledger)), ..want };
                let charges = models::place_some(ledger, &gang, &want, home, self.ceiling);
                reserve.add(&shape.requests, -(charges.len() as Amount));
                slots.extend(pods.into_iter().zip(charges));
            }
        }
        let reserve = reserve.less(Resources::NONE);
        (!slots.is_empty()).then(|| Grant {
            slots,
            holds: Vec::new(),
            reserve: reserve::charge(ledger, self.ceiling.queue, reserve),
        })
    }
}
