//! Picks the nodes for one pod set.

use super::choice::Choice;
use super::scope::Scope;
use super::{Gang, PodSet, fragmentation, packing, pod_preferences};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::rules::{Fit, device_claims, volume_binding};

/// The most nodes of one tier that are passed over because the pod would strand their GPUs.
const MAX_PASSED_OVER: usize = 128;
/// The fullest nodes are compared by the GPU that they would waste, and this bounds their number.
const MAX_COMPARED: usize = 2048;
/// A node of whole GPUs counts as this many toward that bound, as among those the fullest is nearly always the best.
const WHOLE_GPUS_COUNT_AS: usize = 256;

/// Charges room for as much of the pod set as fits.
pub fn charge(ledger: &mut Ledger, gang: &Gang, set: &PodSet, scope: &Scope) -> Vec<ChargeId> {
    let mut charges = charge_first_consumer(ledger, gang, set, scope);
    let nodes = choose(ledger, gang, set, set.count - charges.len() as u32, scope).nodes;
    charges.extend(charge_on_each(ledger, gang, set, nodes));
    charges
}

/// Charges one pod on each of the nodes, or on fewer if the search is cut off.
pub fn charge_on_each(ledger: &mut Ledger, gang: &Gang, set: &PodSet, nodes: Vec<NodeId>) -> Vec<ChargeId> {
    let charge = |node| (!ledger.work().is_spent()).then(|| charge_on(ledger, gang, set, node));
    nodes.into_iter().map_while(charge).collect()
}

/// Where the first pod goes settles where the pod set's volumes and shared devices will be, and so where the others may go.
pub fn charge_first_consumer(ledger: &mut Ledger, gang: &Gang, set: &PodSet, scope: &Scope) -> Vec<ChargeId> {
    let pod = &set.occupant.identity;
    if set.count == 0
        || !(volume_binding::is_undecided(ledger.storage(), pod)
            || device_claims::is_undecided(ledger.devices(), pod))
    {
        return Vec::new();
    }
    // Best is a node on which none of the claims has failed, and which has room for all who share them.
    let mut untried = scope.candidates(ledger.nodes_mut(), &set.shape);
    let (nodes, backoffs) = (ledger.nodes(), &ledger.storage().backoffs);
    for claim in set.occupant.identity.claims() {
        let shunned = backoffs.shunned(&claim).iter().filter_map(|name| nodes.find(name));
        untried.difference_with(&shunned.map(|id| id.0).collect());
    }
    let holds_all = |id: &usize| nodes.get(NodeId(*id)).holds(&set.shape) >= set.count;
    let roomy = (set.count > 1).then(|| untried.ones().filter(holds_all).collect());
    let mut node_sets = roomy.into_iter().chain([untried]).map(Some).chain([scope.within.clone()]);
    let first = node_sets.find_map(|within| {
        choose(ledger, gang, set, 1, &Scope { within, near: scope.near.clone() }).nodes.pop()
    });
    first.into_iter().map(|node| charge_on(ledger, gang, set, node)).collect()
}

pub fn charge_on(ledger: &mut Ledger, gang: &Gang, set: &PodSet, node: NodeId) -> ChargeId {
    // Only a pod's admission writes to a claim, so room for a pod that does not exist settles no volume.
    let provisions =
        set.occupant.pod.map(|_| volume_binding::provisions(ledger, &set.occupant.identity, node));
    let charge = Charge {
        node: Some(node),
        provisions: provisions.unwrap_or_default().into(),
        ..Charge::new(set.shape.clone(), Some(gang.payer), set.state.clone(), set.occupant.clone())
    };
    ledger.add(with_devices(ledger, gang, charge))
}

/// The charge with the cards and devices that it would get on its node.
pub fn with_devices(ledger: &Ledger, gang: &Gang, charge: Charge) -> Charge {
    let Some(node) = charge.node else { return charge };
    let incoming = gang.incoming_like(&charge.shape, &charge.occupant);
    let allotments = device_claims::allotments(ledger, &incoming, node).into();
    Charge { cards: fragmentation::cards_on(ledger, node, &charge.shape), allotments, ..charge }
}

/// Nodes for up to `count` pods of the pod set. Nothing is charged.
pub fn choose<'a>(
    ledger: &mut Ledger,
    gang: &'a Gang,
    set: &'a PodSet,
    count: u32,
    scope: &Scope,
) -> Choice<'a> {
    let incoming = gang.incoming(set);
    let mut choice = Choice { fit: Fit::new(ledger, &incoming), nodes: Vec::new(), wanted: count };
    if count == 0 || ledger.work().is_spent() {
        return choice;
    }
    let tiers = packing::tiers(ledger.nodes_mut(), gang, &set.shape, scope);
    if pod_preferences::any(&set.shape) {
        pod_preferences::choose(ledger, &incoming, tiers, &mut choice);
        return choice;
    }
    for tier in tiers {
        pack(ledger, set, tier, &mut choice);
        if choice.left() == 0 {
            break;
        }
    }
    choice
}

/// Looks at each node once, or twice if it is passed over, so the cost is not that of pods times nodes.
fn pack(ledger: &Ledger, set: &PodSet, tier: packing::Tier, choice: &mut Choice) {
    let mut passed_over = Vec::new();
    let mut patience = MAX_PASSED_OVER;
    let take_all = |choice: &mut Choice, nodes: &mut Vec<NodeId>| {
        nodes.drain(..).for_each(|node| choice.take(ledger, node, choice.room(ledger, node)));
    };
    let mut offer = |choice: &mut Choice, node| {
        let room = choice.room(ledger, node);
        if room > 0 {
            let harmless = packing::harmless(ledger.nodes().get(node), &set.shape, room);
            choice.take(ledger, node, harmless);
            passed_over.extend((harmless < room).then_some(node));
            patience = patience.saturating_sub(usize::from(harmless == 0));
        }
        if patience == 0 {
            take_all(choice, &mut passed_over);
        }
        choice.left() > 0
    };
    let mut offer_best_first = |choice: &mut Choice, nodes: &mut Vec<NodeId>| {
        fragmentation::sort(ledger, &set.shape, nodes);
        nodes.drain(..).all(|node| offer(choice, node))
    };
    let (mut fullest, mut budget) = (Vec::new(), MAX_COMPARED);
    tier.visit(ledger.nodes(), &set.shape, |node| {
        let entry = ledger.nodes().get(node);
        if entry.holds(&set.shape) > 0 {
            fullest.push(node);
            let cost = entry
                .accelerator
                .as_ref()
                .map_or(budget, |_| if entry.shared_cards().is_some() { 1 } else { WHOLE_GPUS_COUNT_AS });
            budget = budget.saturating_sub(cost);
        }
        budget > 0 || (offer_best_first(choice, &mut fullest) && !ledger.work().is_spent())
    });
    offer_best_first(choice, &mut fullest);
    take_all(choice, &mut passed_over);
}
