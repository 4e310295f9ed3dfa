//! Picks the nodes for one want.

use super::topology::Scope;
use super::{Gang, Want, fragmentation, leanings, packing};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::rules::{Fit, device_claims, volume_binding};

/// So many nodes of a tier are passed over for the sake of their GPUs, at the most.
const MAX_PASSED_OVER: usize = 128;
/// So many of the fullest nodes with shared cards are compared by the GPU that they would waste.
const MAX_COMPARED: usize = 2048;
/// A node of whole GPUs counts as so many. There the fullest are nearly always the best.
const WHOLE_GPUS_COUNT_AS: usize = 256;

/// The nodes that a want has been given, one for each pod.
pub struct Choice<'a> {
    pub fit: Fit<'a>,
    pub nodes: Vec<NodeId>,
    wanted: u32,
}

impl Choice<'_> {
    pub fn left(&self) -> u32 {
        self.wanted - self.nodes.len() as u32
    }

    pub fn take(&mut self, ledger: &Ledger, node: NodeId, count: u32) {
        if count > 0 {
            self.fit.take(ledger, node, count);
            self.nodes.extend(std::iter::repeat_n(node, count as usize));
        }
    }

    fn room(&self, ledger: &Ledger, node: NodeId) -> u32 {
        if self.left() == 0 { 0 } else { self.fit.room(ledger, node).min(self.left()) }
    }
}

/// Charges room for as much of the want as fits.
pub fn charge(ledger: &mut Ledger, gang: &Gang, want: &Want, scope: &Scope) -> Vec<ChargeId> {
    let mut charges = charge_first_consumer(ledger, gang, want, scope);
    let nodes = choose(ledger, gang, want, want.count - charges.len() as u32, scope).nodes;
    charges.extend(nodes.into_iter().map(|node| charge_on(ledger, gang, want, node)));
    charges
}

/// Where the first pod goes settles where the want's volumes and shared devices will be, and so where the others may go.
pub fn charge_first_consumer(ledger: &mut Ledger, gang: &Gang, want: &Want, scope: &Scope) -> Vec<ChargeId> {
    let pod = &want.occupant.identity;
    if want.count == 0
        || !(volume_binding::is_undecided(ledger.storage(), pod)
            || device_claims::is_undecided(ledger.devices(), pod))
    {
        return Vec::new();
    }
    // Best is a node on which none of the claims has failed, and which has room for all who share them.
    let mut untried = scope.candidates(ledger.nodes_mut(), &want.shape);
    let (nodes, setbacks) = (ledger.nodes(), &ledger.storage().setbacks);
    for claim in want.occupant.identity.claims() {
        let shunned = setbacks.shunned(&claim).iter().filter_map(|name| nodes.find(name));
        untried.difference_with(&shunned.map(|id| id.0).collect());
    }
    let holds_all = |id: &usize| nodes.get(NodeId(*id)).holds(&want.shape) >= want.count;
    let roomy = (want.count > 1).then(|| untried.ones().filter(holds_all).collect());
    let mut pools = roomy.into_iter().chain([untried]).map(Some).chain([scope.within.clone()]);
    let first = pools.find_map(|within| {
        choose(ledger, gang, want, 1, &Scope { within, near: scope.near.clone() }).nodes.pop()
    });
    first.into_iter().map(|node| charge_on(ledger, gang, want, node)).collect()
}

pub fn charge_on(ledger: &mut Ledger, gang: &Gang, want: &Want, node: NodeId) -> ChargeId {
    let charge = Charge {
        node: Some(node),
        provisions: volume_binding::provisions(ledger, &want.occupant.identity, node).into(),
        ..Charge::new(want.shape.clone(), Some(gang.queue.clone()), want.kind, want.occupant.clone())
    };
    ledger.add(with_devices(ledger, gang, charge))
}

/// The charge with the cards and devices that it would get on its node.
pub fn with_devices(ledger: &Ledger, gang: &Gang, charge: Charge) -> Charge {
    let Some(node) = charge.node else { return charge };
    let newcomer = gang.newcomer_like(&charge.shape, &charge.occupant, charge.kind);
    let allotments = device_claims::allotments(ledger, &newcomer, node).into();
    Charge { cards: fragmentation::cards_on(ledger, node, &charge.shape), allotments, ..charge }
}

/// Nodes for up to `count` pods of the want. Nothing is charged.
pub fn choose<'a>(
    ledger: &mut Ledger,
    gang: &'a Gang,
    want: &'a Want,
    count: u32,
    scope: &Scope,
) -> Choice<'a> {
    let newcomer = gang.newcomer(want);
    let mut choice = Choice { fit: Fit::new(ledger, &newcomer), nodes: Vec::new(), wanted: count };
    if count == 0 {
        return choice;
    }
    let tiers = packing::tiers(ledger.nodes_mut(), &want.shape, scope);
    if leanings::any(&want.shape) {
        leanings::choose(ledger, &newcomer, tiers, &mut choice);
        return choice;
    }
    for tier in tiers {
        pack(ledger, want, tier, &mut choice);
        if choice.left() == 0 {
            break;
        }
    }
    choice
}

/// Looks at each node once, or twice if it is passed over, so the cost is not that of pods times nodes.
fn pack(ledger: &Ledger, want: &Want, tier: packing::Tier, choice: &mut Choice) {
    let mut passed_over = Vec::new();
    let mut patience = MAX_PASSED_OVER;
    let take_all = |choice: &mut Choice, nodes: &mut Vec<NodeId>| {
        nodes.drain(..).for_each(|node| choice.take(ledger, node, choice.room(ledger, node)));
    };
    let mut offer = |choice: &mut Choice, node| {
        let room = choice.room(ledger, node);
        if room > 0 {
            let harmless = packing::harmless(ledger.nodes().get(node), &want.shape, room);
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
        fragmentation::sort(ledger, &want.shape, nodes);
        nodes.drain(..).all(|node| offer(choice, node))
    };
    let (mut fullest, mut budget) = (Vec::new(), MAX_COMPARED);
    tier.visit(ledger.nodes(), &want.shape, |node| {
        let entry = ledger.nodes().get(node);
        if entry.holds(&want.shape) > 0 {
            fullest.push(node);
            let cost = entry
                .accelerator
                .as_ref()
                .map_or(budget, |_| if entry.shared_cards().is_some() { 1 } else { WHOLE_GPUS_COUNT_AS });
            budget = budget.saturating_sub(cost);
        }
        budget > 0 || offer_best_first(choice, &mut fullest)
    });
    offer_best_first(choice, &mut fullest);
    take_all(choice, &mut passed_over);
}
