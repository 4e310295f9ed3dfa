//! Picks the nodes for one want.

use super::topology::Scope;
use super::{Gang, Want, leanings, packing};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::rules::{Fit, volume_binding};

/// So many nodes of a tier are passed over for the sake of their GPUs, at the most.
const MAX_PASSED_OVER: usize = 128;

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

/// Where the first pod goes settles where the want's volumes will be, and so where the others may go.
pub fn charge_first_consumer(ledger: &mut Ledger, gang: &Gang, want: &Want, scope: &Scope) -> Vec<ChargeId> {
    if want.count == 0 || !volume_binding::is_undecided(ledger.storage(), &want.occupant.identity) {
        return Vec::new();
    }
    // Best is a node on which none of the claims has failed, and which has room for all who share them.
    let mut untried = scope.candidates(ledger.nodes_mut(), &want.shape);
    let (nodes, setbacks) = (ledger.nodes(), &ledger.storage().setbacks);
    for claim in want.occupant.identity.claims() {
        let shunned = setbacks.shunned(&claim).iter().filter_map(|name| nodes.find(name));
        untried.difference_with(&shunned.map(|id| id.0).collect());
    }
    let holds_all = |id: &usize| nodes.get(NodeId(*id)).free.holds(&want.shape.requests) >= want.count;
    let roomy = (want.count > 1).then(|| untried.ones().filter(holds_all).collect());
    let mut pools = roomy.into_iter().chain([untried]).map(Some).chain([scope.within.clone()]);
    let first = pools.find_map(|within| {
        choose(ledger, gang, want, 1, &Scope { within, near: scope.near.clone() }).nodes.pop()
    });
    first.into_iter().map(|node| charge_on(ledger, gang, want, node)).collect()
}

pub fn charge_on(ledger: &mut Ledger, gang: &Gang, want: &Want, node: NodeId) -> ChargeId {
    ledger.add(Charge {
        node: Some(node),
        provisions: volume_binding::provisions(ledger, &want.occupant.identity, node).into(),
        ..Charge::new(want.shape.clone(), Some(gang.queue.clone()), want.kind, want.occupant.clone())
    })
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
    tier.visit(ledger.nodes(), &want.shape, |node| {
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
    });
    take_all(choice, &mut passed_over);
}
