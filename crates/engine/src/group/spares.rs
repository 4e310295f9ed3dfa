//! A running gang's spares: how many it is to have, what each is like, and its right to have one back.
//!
//! Invariant: a spare takes quota and no room, so every search finds its room free unless it keeps off spares.

use std::collections::BTreeMap;

use super::demand::{Demand, DemandKind};
use super::holds;
use super::members::MemberState;
use super::state::Group;
use super::world::{Catalog, World};
use crate::ledger::{Charge, Hold, HoldScope, Ledger, Occupant, Purpose};
use crate::model::{Name, Shape, Shared, Tier};

/// A gang that has spares of its own borrows none, or one gang's repair would end another.
pub fn may_borrow(group: &Group) -> bool {
    group.terms.preemptible && group.terms.spares == 0
}

/// How many the group is to have now.
pub fn wanted(group: &Group) -> u32 {
    let is_entitled = || group.spec().is_some_and(|spec| holds::is_entitled(group, &spec));
    if group.terms.spares > 0 && is_entitled() { group.terms.spares } else { 0 }
}

/// A member of the largest role, or a hold for one: the most numerous shape, and one with GPUs before any other.
pub fn model<'l>(group: &Group, catalog: &Catalog, ledger: &'l Ledger) -> Option<&'l Charge> {
    let sets = group.members.that(|state| state.is_placed() || state == MemberState::Leaving);
    let pods = sets.filter_map(|set| Some((catalog.charge_of(set.pods.first()?.uid, ledger)?, set.size())));
    let holds = ledger.held_for(&group.id).filter(|(.., hold)| hold.scope == HoldScope::Node);
    let mut counts = BTreeMap::new();
    for (charge, count) in pods.chain(holds.map(|(_, charge, _)| (charge, 1))) {
        counts.entry((&charge.shape.requests, &charge.occupant.role)).or_insert((charge, 0)).1 += count;
    }
    let largest = counts
        .into_values()
        .max_by_key(|(charge, count)| (charge.shape.requests.accelerator().is_some(), *count));
    largest.map(|(charge, _)| charge)
}

/// A spare like the model. It has no node yet, and no labels that another pod's rules could select.
pub fn charge(group: &Group, model: &Charge) -> Charge {
    let hold = Hold::new(&group.id, Purpose::Spare, HoldScope::Lent(model.shape.clone()));
    let shape = Shared::new(Shape { constraints: model.shape.constraints.clone(), ..Shape::default() });
    let occupant = Occupant { group: Some(group.id.clone()), ..Occupant::default() };
    Charge::new(shape, Some(group.payer()), hold.into(), occupant)
}

/// Takes up the spares that an earlier leader stored.
pub(super) fn restore(group: &Group, nodes: &[Name], world: &mut World) {
    let Some(model) = model(group, &world.catalog, &world.ledger) else { return };
    let spare = charge(group, model);
    nodes.iter().for_each(|node| _ = world.ledger.add_on(Some(node), spare.clone()));
}

/// Gives up those that are no longer wanted, or would not hold a member.
pub(super) fn settle(group: &Group, world: &mut World) {
    let (catalog, ledger) = (&world.catalog, &world.ledger);
    if ledger.spares_of(&group.id).next().is_none() {
        return;
    }
    let (requests, mut left) = (model(group, catalog, ledger).map(|it| &it.shape.requests), wanted(group));
    let mut is_kept =
        |shape: &Shape| requests == Some(&shape.requests) && super::shortfall::take(&mut left, 1) == 1;
    let unwanted =
        Vec::from_iter(ledger.spares_of(&group.id).filter(|(.., shape)| !is_kept(shape)).map(|(id, ..)| id));
    world.ledger.release_all(&unwanted);
}

/// Whether the demand is for members that the gang has lost, and a spare could take one in.
pub fn may_take_back(group: &Group, demand: &Demand, ledger: &Ledger) -> bool {
    // The room of a restart may be given up before its pods come, and the borrowers would have gone for nothing.
    let is_in_doubt = demand.kind == DemandKind::Relocate
        && (group.is_being_admitted() || group.is_restarting() || group.is_being_evicted());
    demand.rank.tier == Tier::Completion && !is_in_doubt && ledger.spares_of(&group.id).next().is_some()
}
