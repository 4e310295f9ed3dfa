//! Keeps the running gangs' spares on nodes where they could be had back.
//!
//! Invariant: a spare is put only on room that no pod uses, and only groups that may borrow are evicted for it.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use crate::admission;
use crate::group::{Catalog, DemandKind, Group, Groups, MemberState, World, bookings, misplaced, spares};
use crate::ledger::{Changes, Charge, ChargeId, Hold, HoldScope, Ledger, NodeId, Occupant, Purpose};
use crate::model::{GroupId, Resources};
use crate::place::{self, Gang, PodSet};
use crate::queueing::budget::{self, Activity, Budget};
use crate::quota::access;

#[derive(Clone, Default)]
pub struct SpareKeeper {
    /// The gangs whose spares, or whose wish for them, may have changed.
    due: BTreeSet<GroupId>,
    /// The gangs that lack a spare, or would move one if room came free.
    wanting: BTreeSet<GroupId>,
}

impl SpareKeeper {
    pub fn note_review(&mut self, group: &Group, world: &World) {
        // The group may have become a borrower that would be dear to evict.
        if !world.ledger().nodes().with_spares().is_clear() {
            let (pods, ledger) = (group.members().pods(MemberState::is_placed), world.ledger());
            self.note_nodes(pods.filter_map(|uid| world.catalog().charge_of(uid, ledger)?.node), ledger);
        }
        match spares::wanted(group) {
            0 => _ = (self.due.remove(group.id()), self.wanting.remove(group.id())),
            _ => _ = self.due.insert(group.id().clone()),
        }
    }

    pub fn note(&mut self, changes: &Changes, ledger: &Ledger) {
        let touched = changes.nodes.intersection(ledger.nodes().with_spares());
        self.note_nodes(touched.chain(changes.crowded_spares.ones()).map(NodeId), ledger);
        if changes.room {
            self.due.append(&mut self.wanting);
        }
    }

    fn note_nodes(&mut self, nodes: impl Iterator<Item = NodeId>, ledger: &Ledger) {
        let held = nodes.flat_map(|node| &ledger.nodes().get(node).spares);
        self.due.extend(held.filter_map(|id| ledger.get(*id).occupant.group.clone()));
    }

    /// Call it when a queue has paid off its debt.
    pub fn resume(&mut self) {
        self.due.append(&mut self.wanting);
    }

    pub fn is_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Looks after the next gang that is due, and returns it if its spares have changed. The reservations must be fresh.
    pub fn settle_next(
        &mut self,
        groups: &Groups,
        budget: &mut Budget,
        world: &mut World,
    ) -> Option<GroupId> {
        let id = self.due.pop_first()?;
        let ((ledger, catalog), group) = (world.split(), groups.get(&id)?);
        let nodes = |ledger: &Ledger| Vec::from_iter(ledger.spares_of(&id).map(|(_, spare, _)| spare.node));
        let had = nodes(ledger);
        let (before, keeping) = (ledger.work().total(), Keeping { group, groups, catalog });
        keeping.drop_unsound(ledger);
        let is_content = !budget.is_overdrawn(Activity::Trying, group.queue()) && {
            ledger.work().begin_search(budget::usual_search(group, ledger));
            let is_content = keeping.fill(ledger);
            ledger.work().end_search();
            is_content
        };
        let unusual = (ledger.work().total() - before).saturating_sub(budget::usual_start(group, ledger));
        budget.charge(Activity::Trying, group.queue(), unusual, catalog.now);
        _ = if is_content { self.wanting.remove(&id) } else { self.wanting.insert(id.clone()) };
        let has_changed = nodes(ledger) != had;
        if has_changed {
            bookings::wake_for_spares(group, world);
        }
        has_changed.then_some(id)
    }
}

struct Keeping<'a> {
    group: &'a Group,
    groups: &'a Groups,
    catalog: &'a Catalog,
}

impl Keeping<'_> {
    fn drop_unsound(&self, ledger: &mut Ledger) {
        for id in Vec::from_iter(ledger.spares_of(self.group.id()).map(|(id, ..)| id)) {
            if !self.is_sound(id, ledger) {
                ledger.release(id);
            }
        }
    }

    /// A new spare must pass this too, or it would be added and dropped without end.
    fn is_sound(&self, spare: ChargeId, ledger: &mut Ledger) -> bool {
        let closed = self.group.access(DemandKind::Relocate, self.catalog.now, self.catalog, ledger).closed;
        ledger.get(spare).node.is_some_and(|node| {
            !closed.contains(node.0)
                && ledger.is_well_placed(spare)
                && self.is_in_domain(node, ledger)
                && self.could_be_had(spare, node, ledger)
        })
    }

    /// Whether some member, or a hold for one, is in the same required domains as the node.
    fn is_in_domain(&self, node: NodeId, ledger: &Ledger) -> bool {
        let Self { group, catalog, .. } = self;
        let (layout, Some(model)) = (&group.terms().layout, spares::model(group, catalog, ledger)) else {
            return true;
        };
        let of_segment =
            model.occupant.segment.as_ref().and_then(|it| layout.rule_of(it)).map(|rule| &rule.topology);
        let topologies = [Some(&layout.topology), layout.topology_of(&model.occupant.role), of_segment];
        let keys = Vec::from_iter(topologies.into_iter().flatten().flat_map(|it| &it.required));
        let labels = |id: NodeId| ledger.nodes().get(id).node.as_ref().map(|it| &it.labels);
        let pods =
            group.members().pods(MemberState::is_placed).filter_map(|uid| catalog.charge_of(uid, ledger));
        let charges = pods.chain(ledger.held_for(group.id()).map(|(_, charge, _)| charge));
        let mut others = charges.filter_map(|it| labels(it.node?)).peekable();
        others.peek().is_none()
            || labels(node)
                .is_some_and(|own| others.any(|other| keys.iter().all(|key| own.get(key) == other.get(key))))
    }

    /// Whether the node would hold its spares once all that borrow them had gone. A replacement there spends a spare.
    fn could_be_had(&self, spare: ChargeId, node: NodeId, ledger: &Ledger) -> bool {
        let room = room_without(node, ledger, |it| it.occupant.terminating || self.borrower(it).is_some());
        let requests =
            ledger.get(spare).hold().and_then(Hold::lent_shape).map_or(Resources::NONE, |it| &it.requests);
        requests.iter().all(|(resource, _)| room.get(resource) >= 0)
    }

    fn borrower(&self, charge: &Charge) -> Option<&Group> {
        let id =
            charge.occupant.group.as_ref().filter(|id| charge.queue.is_some() && *id != self.group.id())?;
        self.groups.get(id).map(Box::as_ref).filter(|it| spares::may_borrow(it) && !charge.is_spare())
    }

    /// Whether taking the spare back might evict a whole gang for one member.
    fn is_dear(&self, spare: &Charge, ledger: &Ledger) -> bool {
        spare.node.is_some_and(|node| {
            self.has_gang_that_may_borrow(node, ledger)
                && room_without(node, ledger, |_| false).iter().any(|(_, free)| free < 0)
        })
    }

    fn has_gang_that_may_borrow(&self, node: NodeId, ledger: &Ledger) -> bool {
        let charges = ledger.nodes().get(node).charges.iter().map(|id| ledger.get(*id));
        let mut staying = charges.filter(|it| !it.occupant.terminating && !it.is_reserved());
        staying.any(|it| self.borrower(it).is_some_and(|group| group.terms().size.min_member > 1))
    }

    /// Adds the spares that the gang lacks, and moves the dear ones. Returns whether nothing is left to do.
    fn fill(&self, ledger: &mut Ledger) -> bool {
        let Self { group, catalog, .. } = self;
        // Replacements have the first call on room. A review follows when they have had it.
        let is_whole =
            !group.is_short() && !group.is_restarting() && misplaced(group, ledger).next().is_none();
        if !is_whole || group.is_cut() && !group.is_being_admitted() {
            return false;
        }
        let is_open =
            access::is_open(&catalog.queues, group.queue(), group.queued_at().unwrap_or(catalog.now)).is_ok();
        let held = ledger.spares_of(group.id());
        let dear = Vec::from_iter(
            held.clone().filter(|(_, it, _)| self.is_dear(it, ledger)).map(|(id, ..)| Some(id)),
        );
        let lacking = (spares::wanted(group) as usize).saturating_sub(held.count());
        let mut replaced = std::iter::repeat_n(None, lacking).chain(dear);
        replaced.all(|old| is_open && self.add_one(old, ledger).is_some())
    }

    /// Puts a spare on free room, in place of the `old` one. It shares a node with a member only if it must, as a fault
    /// would take both.
    fn add_one(&self, old: Option<ChargeId>, ledger: &mut Ledger) -> Option<()> {
        let Self { group, catalog, .. } = self;
        let model = spares::model(group, catalog, ledger)?.clone();
        let lendable = self.reserved_by_small_borrowers(ledger);
        let has_room = ledger.suppose(|ledger| {
            ledger.release_all(&lendable);
            let is_unreserved = |(resource, amount)| {
                ledger.reserved_anywhere().get(resource) == 0 || amount <= ledger.unreserved(resource)
            };
            model.shape.requests.iter().all(is_unreserved)
                && place::room_for(ledger.nodes_mut(), &model.shape, 1) > 0
        });
        if !has_room {
            return None;
        }
        let allowance = group.allowance(catalog).for_admission(ledger);
        let gang = Gang {
            waiting: Vec::new(),
            ..admission::gang(group, group.terms(), &[], catalog, ledger).spending(&allowance)
        };
        let members =
            group.members().pods(MemberState::is_placed).filter_map(|uid| catalog.charge_of(uid, ledger));
        let shared = FixedBitSet::from_iter(members.filter_map(|it| Some(it.node?.0)));
        let mut open = ledger.nodes_mut().eligible(&model.shape.constraints).all.clone();
        // A move to a place that is as dear would be made again and again.
        if old.is_some() {
            open = open.ones().filter(|id| !self.has_gang_that_may_borrow(NodeId(*id), ledger)).collect();
        }
        let apart = open.difference(&shared).collect();
        let (sets, others) = (
            self.pod_sets(&model, &gang, ledger),
            Vec::from_iter(ledger.spares_of(group.id()).map(|(id, ..)| id)),
        );
        let added = ledger.transact(|ledger| {
            let node = ledger.suppose(|ledger| {
                ledger.release_all(&others);
                ledger.release_all(&lendable);
                // The gang's other spares take their room and quota, as they would once they were used.
                for id in others.iter().filter(|id| Some(**id) != old) {
                    ledger.add(Charge {
                        node: ledger.get(*id).node,
                        ..Charge::new(
                            model.shape.clone(),
                            Some(gang.payer),
                            sets[0].state.clone(),
                            sets[0].occupant.clone(),
                        )
                    });
                }
                [apart, open].into_iter().find_map(|within| {
                    let gang = Gang { within: Some(within), ..gang.clone() };
                    let id = sets.iter().find_map(|set| place::place_some(ledger, &gang, set).pop())?;
                    ledger.get(id).node
                })
            });
            ledger.release_all(old.as_slice());
            let spare = Charge { node: Some(node.ok_or(())?), ..spares::charge(group, &model) };
            let added = allowance.spend(ledger, |ledger| Some(ledger.add(spare)));
            added.filter(|id| self.is_sound(*id, ledger)).ok_or(())
        });
        added.ok().map(drop)
    }

    /// A spare costs a waiting group of one pod nothing but a small risk. Otherwise a busy cluster would have no spares.
    fn reserved_by_small_borrowers(&self, ledger: &Ledger) -> Vec<ChargeId> {
        let holders = ledger.waiting_holders().filter_map(|id| self.groups.get(id));
        let small = holders.filter(|it| spares::may_borrow(it) && it.terms().size.min_member == 1);
        let holds =
            small.flat_map(|it| ledger.reserved_for(it.id())).filter(|(_, charge, _)| charge.node.is_some());
        holds.map(|(id, ..)| id).collect()
    }

    /// One pod like the model. Where each segment must stay in a domain, there is one for each segment: first for those
    /// whose domains have the fewest spares.
    fn pod_sets(&self, model: &Charge, gang: &Gang, ledger: &mut Ledger) -> Vec<PodSet> {
        let hold = Hold::new(self.group.id(), Purpose::LostMember, HoldScope::Node);
        let set = |segment| {
            PodSet::new(
                model.shape.clone(),
                1,
                hold.clone().into(),
                Occupant { segment, ..model.occupant.successor() },
            )
        };
        let rule = model.occupant.segment.as_ref().and_then(|segment| gang.layout.rule_of(segment));
        let Some(rule) = rule.filter(|rule| !rule.topology.required.is_empty()) else {
            return vec![set(model.occupant.segment.clone())];
        };
        let domains = ledger.nodes_mut().domains(&rule.topology.required, &rule.topology.preferred);
        let members =
            gang.members.iter().filter(|it| it.segment.as_ref().is_some_and(|it| it.role == rule.role));
        let segments = BTreeMap::from_iter(members.map(|it| (domains.of(it.node), it.segment.clone())));
        let held =
            Vec::from_iter(ledger.spares_of(self.group.id()).filter_map(|(_, it, _)| domains.of(it.node?)));
        let mut segments = Vec::from_iter(segments);
        segments.sort_by_key(|(domain, _)| held.iter().filter(|it| Some(**it) == *domain).count());
        let sets = Vec::from_iter(segments.into_iter().map(|(_, segment)| set(segment)));
        if sets.is_empty() { vec![set(model.occupant.segment.clone())] } else { sets }
    }
}

/// What the node would have free beside its spares, without the charges that go. Reservations always go, as they move
/// with no news of it for the keeper.
fn room_without(node: NodeId, ledger: &Ledger, goes: impl Fn(&Charge) -> bool) -> Resources {
    let mut room = ledger.free_beside_spares(node, None);
    let charges = ledger.nodes().get(node).charges.iter().map(|id| ledger.get(*id));
    charges.filter(|it| it.is_reserved() || goes(it)).for_each(|it| room.add(&it.shape.requests, 1));
    room
}
