//! Finds nodes for shapes and counts. It knows nothing of a group's life.
//!
//! The pod sets form a [`tree`], and the [`descent`] gives each branch a domain that a [`survey`] has ranked. Inside
//! one, [`greedy`] places the pod sets one after another, and [`fill`] picks the nodes for each. [`search`] backtracks
//! where that fails. Where there is no room, [`clearing`] has the same descent find what would have to go.

mod card_plan;
mod census;
mod choice;
mod clearing;
mod cover;
mod descent;
mod domain_count;
mod fences;
mod fill;
mod fragmentation;
mod gang;
mod greedy;
mod member_order;
mod never;
mod openings;
mod packing;
mod pod_preferences;
mod pricing;
mod scope;
mod search;
mod shortlist;
mod suitability;
mod supply;
mod survey;
mod tree;

pub use census::{Censuses, explain, explain_by_room};
pub use clearing::{is_judged_node_by_node, make_room};
use descent::Descent;
use fences::Fences;
pub use fill::with_devices;
pub use gang::{Anchor, Gang, PodSet};
pub use member_order::arrange;
pub use never::never_fits;
pub use openings::when_empty;
pub use packing::{packed_by, room_for, room_outside};
pub use pricing::{Clearing, ToPrice};
use scope::Scope;
use supply::FreeRoom;
use survey::MAX_DOMAINS;
use survey::{Among, Question};
use tree::Tree;

use crate::ledger::{ChargeId, Ledger};
use crate::model::{Effort, Shape};
use crate::rules::Fit;

/// The charges of each pod set, in the order of the pod sets.
pub type Placement = Vec<Vec<ChargeId>>;

/// Charges room for every pod set, or for none. Booked nodes are borrowed only if no others will do.
pub fn place(ledger: &mut Ledger, gang: &Gang, sets: &[PodSet]) -> Option<Placement> {
    if ledger.work().is_spent() || (sets.len() > 1 && lacks_room(ledger, sets)) {
        return None;
    }
    if !gang.access.lent.is_clear()
        && let Some(slots) =
            place(ledger, &Gang { access: gang.access.without_lent_nodes(), ..gang.clone() }, sets)
    {
        return Some(slots);
    }
    let tree = Tree::new(gang, sets);
    let candidates = |ledger: &mut Ledger, shape: &Shape| ledger.nodes_mut().candidates(shape);
    let free = |ledger: &Ledger, node, shape: &Shape| {
        ledger.work().spend(Effort::Nodes, 1);
        ledger.nodes().get(node).free.holds(&shape.requests)
    };
    if domain_count::too_few(ledger, &tree, candidates, free).is_some() {
        return None;
    }
    let mut descent = Descent::new(ledger, gang, &tree, FreeRoom::for_sets(sets));
    let slots =
        descent.run(ledger).map(|()| descent.supply.slots).or_else(|| backtrack(ledger, gang, &tree))?;
    Some(tree.as_given(slots))
}

fn backtrack(ledger: &mut Ledger, gang: &Gang, tree: &Tree) -> Option<Placement> {
    let (level, sets, everywhere) = (&tree.root, &*tree.sets, Scope::default());
    if ledger.work().is_half_spent() {
        return None;
    }
    let scopes = match level.topology.is_empty() {
        true => vec![everywhere],
        false => {
            let (branch, taken) = (&level.branches[0], &Default::default());
            let question = Question { gang, level, branch, sets, scope: &everywhere, taken, implied: &[] };
            question.scopes(ledger, &FreeRoom::for_sets(&[]), Among::All, 1)
        }
    };
    let (fences, mut work) = (Fences::new(ledger, gang, tree), search::MAX_WORK);
    let mut scopes = scopes.into_iter().take(MAX_DOMAINS).map(|scope| scope.narrowed(gang));
    scopes.find_map(|scope| search::place(ledger, gang, (sets, &fences), &scope, &mut work))
}

/// Whether some shape has too little free room, whatever the rules. That is much cheaper to find than by placing.
pub fn lacks_room(ledger: &mut Ledger, sets: &[PodSet]) -> bool {
    greedy::short_shape(ledger, sets, &Scope::default()).is_some()
}

/// Charges room for as much of the pod set as fits beside the gang's members.
pub fn place_some(ledger: &mut Ledger, gang: &Gang, set: &PodSet) -> Vec<ChargeId> {
    let sets = std::slice::from_ref(set);
    let (tree, taken) = (Tree::new(gang, sets), tree::exclusive_nodes(ledger, gang));
    let (mut next, mut scope) = (Some(&tree.root), Scope { within: gang.within.clone(), near: Vec::new() });
    while let Some(level) = next {
        let branch = &level.branches[0];
        let question = Question { gang, level, branch, sets, scope: &scope, taken: &taken, implied: &[] };
        if question.has_lost_its_domain(ledger) {
            return Vec::new();
        }
        (scope, next) = (question.roomiest(ledger), branch.levels.first());
    }
    fill::charge(ledger, gang, set, &scope)
}

/// Whether pods and volumes that have come since the charge was placed still let it stay. Affinity and
/// spread bind only at the moment of the decision, as they do for kube-scheduler.
pub fn still_fits(ledger: &mut Ledger, gang: &Gang, id: ChargeId) -> bool {
    let Some(node) = ledger.get(id).node else { return false };
    let set = PodSet::like(ledger.get(id), 1);
    ledger.suppose(|ledger| {
        ledger.release(id);
        Fit::by_lasting_rules(ledger, &gang.incoming(&set)).room(ledger, node) > 0
    })
}
