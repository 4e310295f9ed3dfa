//! Keeps a gang's GPU pods on one kind of node, as its queue's pools tell them apart, and within a guarantee if it can.

use super::request::Request;
use crate::ledger::{ChargeId, Ledger, NodeId};
use crate::model::{Selector, Shared};
use crate::place::{self, Gang, PodSet, Slots};
use crate::policy::quota::Ceiling;
use crate::rules::allowance::Model;

pub fn model_of(ledger: &Ledger, node: NodeId, pools: &[Shared<Selector>]) -> Model {
    let labels = ledger.nodes().get(node).node.as_ref().map(|node| &node.labels);
    pools.iter().map(|pool| (pool.clone(), labels.is_some_and(|labels| pool.matches(labels)))).collect()
}

pub fn place(ledger: &mut Ledger, request: &Request, gang: &Gang, ceiling: &Ceiling) -> Option<Slots> {
    let pools = ceiling.pools();
    if pools.is_empty() || !gang.model.is_empty() {
        return place::place(ledger, gang, &request.wants);
    }
    // Where it would go by its own preferences. If it fits nowhere so, it fits on no one model.
    let mut free_choice: Vec<_> = ledger.suppose(|ledger| {
        let slots = place::place(ledger, gang, &request.wants)?;
        let with_gpus = slots
            .iter()
            .flatten()
            .map(|id| ledger.get(*id))
            .filter(|it| it.shape.requests.accelerator().is_some());
        Some(with_gpus.filter_map(|charge| Some(model_of(ledger, charge.node?, &pools))).collect())
    })?;
    free_choice.dedup();

    let only = |pool: &Shared<Selector>| vec![(pool.clone(), true)];
    let has_preferences = request.wants.iter().any(|want| !want.shape.constraints.preferred.is_empty());
    let owed = pools.iter().filter(|pool| {
        !has_preferences && ceiling.is_owed_in(ledger, pool, &request.demand_in(ledger, pool))
    });
    let mut models = Vec::from_iter(request.home.map(|node| model_of(ledger, node, &pools)));
    models.extend(owed.map(only).chain(free_choice.into_iter().take(1)).chain(pools.iter().map(only)));
    models.extend([pools.iter().map(|pool| (pool.clone(), false)).collect(), Model::new()]);
    models.into_iter().find_map(|model| place::place(ledger, &Gang { model, ..gang.clone() }, &request.wants))
}

/// As much of the want as fits within the quota, on the model of the node `home` first.
pub fn place_some(
    ledger: &mut Ledger,
    gang: &Gang,
    want: &PodSet,
    home: Option<NodeId>,
    ceiling: &Ceiling,
) -> Vec<ChargeId> {
    let (at_home, before) =
        (home.map(|node| model_of(ledger, node, &ceiling.pools())), ledger.used(ceiling.queue).clone());
    let placed = ledger.transact(|ledger| {
        let mut charges = Vec::new();
        for model in at_home.filter(|model| !model.is_empty()).into_iter().chain([Model::new()]) {
            let rest = PodSet { count: want.count - charges.len() as u32, ..want.clone() };
            charges.extend(place::place_some(ledger, &Gang { model, ..gang.clone() }, &rest));
        }
        // A shared claim that is allocated already comes with devices that no rule has chosen.
        (!ceiling.is_passed_in(ledger, &ledger.used(ceiling.queue).less(&before)))
            .then_some(charges)
            .ok_or(())
    });
    placed.unwrap_or_default()
}
