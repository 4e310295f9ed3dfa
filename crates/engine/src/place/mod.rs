//! Finds nodes for shapes and counts. It knows nothing of a group's life.
//!
//! [`topology`] picks the nodes to look at, [`greedy`] places the pod sets one after another, and
//! [`search`] backtracks where that fails. For one pod set, [`fill`] picks the nodes.
//! Where there is no room, [`clearing`] finds what would have to go.

mod card_plan;
mod census;
mod choice;
mod clearing;
mod fill;
mod fragmentation;
mod greedy;
mod never;
mod packing;
mod pod_preferences;
mod scope;
mod search;
mod shortlist;
mod topology;

pub use census::{Censuses, explain, explain_by_room};
pub use clearing::{Clearing, make_room};
pub use fill::with_devices;
use fixedbitset::FixedBitSet;
pub use never::never_fits;
pub use packing::{packed_by, room_for};
use rustc_hash::FxHashMap;
use topology::Among;

use crate::ledger::{ChargeId, ChargeState, Ledger, NodeId, Occupant};
use crate::model::{Layout, Name, Namespace, Shape, Shared, Terms};
use crate::quota::Allowance;
use crate::rules::{self, Fit, IncomingPod, PoolChoice};

/// Pods that no rule tells apart.
#[derive(Clone, Debug)]
pub struct PodSet {
    pub shape: Shared<Shape>,
    pub count: u32,
    pub state: ChargeState,
    pub occupant: Occupant,
}

/// What the pod sets of one decision have in common.
#[derive(Clone)]
pub struct Gang<'a> {
    pub queue: &'a Name,
    pub layout: &'a Layout,
    pub namespaces: &'a FxHashMap<Name, Namespace>,
    /// The nodes of the members that have one, if the layout has a topology.
    pub occupied: Vec<NodeId>,
    /// How many members wait in all. Those beyond the pod sets will look for room near them.
    pub waiting: u32,
    /// `None` for all nodes.
    pub within: Option<FixedBitSet>,
    /// Nodes to use before others, if the layout has no preference.
    pub favoured: Option<FixedBitSet>,
    /// `None` to leave out of account the quota whose use depends on the node.
    pub allowance: Option<&'a Allowance<'a>>,
    pub pools: PoolChoice,
    /// The shapes of held room whose affinity is to a member, so that it must go after that one.
    pub followers: Vec<Shared<Shape>>,
}

impl<'a> Gang<'a> {
    /// A gang that has no members on nodes, may go anywhere, and is not held to the quota of pools.
    pub fn new(terms: &'a Terms, namespaces: &'a FxHashMap<Name, Namespace>) -> Self {
        Self {
            queue: &terms.queue,
            layout: &terms.layout,
            namespaces,
            occupied: Vec::new(),
            waiting: 0,
            within: None,
            favoured: None,
            allowance: None,
            pools: PoolChoice::ANY,
            followers: Vec::new(),
        }
    }

    /// The same gang, held to the allowance wherever it goes.
    pub fn spending(&self, allowance: &'a Allowance) -> Self {
        Self { queue: allowance.payer(), allowance: Some(allowance), ..self.clone() }
    }
}

impl Gang<'_> {
    /// `None` if no held room has to follow a member.
    fn with_followers(&self, sets: &[PodSet]) -> Option<Self> {
        let follows = |held: &&PodSet| {
            let (terms, incoming) = (&held.shape.relations.affinity, self.incoming(held));
            let is_peer =
                |it: &PodSet| terms.iter().all(|term| incoming.selects(term, &it.occupant.identity));
            !terms.is_empty() && sets.iter().any(|it| it.state.is_pod() && is_peer(it))
        };
        let held = sets.iter().filter(|set| !set.state.is_pod());
        let followers = Vec::from_iter(held.filter(follows).map(|set| set.shape.clone()));
        (!followers.is_empty()).then(|| Self { followers, ..self.clone() })
    }

    fn incoming<'a>(&'a self, set: &'a PodSet) -> IncomingPod<'a> {
        self.incoming_like(&set.shape, &set.occupant, &set.state)
    }

    fn incoming_like<'a>(
        &'a self,
        shape: &'a Shape,
        occupant: &'a Occupant,
        state: &ChargeState,
    ) -> IncomingPod<'a> {
        IncomingPod {
            shape,
            occupant,
            is_expected: !state.is_pod() && !self.followers.iter().any(|it| **it == *shape),
            layout: self.layout,
            namespaces: self.namespaces,
            allowance: self.allowance,
            pools: &self.pools,
        }
    }
}

/// The charges of each pod set, in the order of the pod sets.
pub type Placement = Vec<Vec<ChargeId>>;

/// Charges room for every pod set, or for none.
pub fn place(ledger: &mut Ledger, gang: &Gang, sets: &[PodSet]) -> Option<Placement> {
    if ledger.work().is_spent() || (sets.len() > 1 && lacks_room(ledger, sets)) {
        return None;
    }
    let with_followers = gang.with_followers(sets);
    let gang = with_followers.as_ref().unwrap_or(gang);
    // The first of pods that attract each other decides for all, so it must go where all fit.
    let implied = match gang.occupied.is_empty() {
        true => sets.iter().find_map(|set| rules::keys_without_peers(ledger, &gang.incoming(set))),
        false => None,
    };
    let near_peers = implied.iter().flat_map(|keys| [(&keys[..], Among::Shortlist), (keys, Among::All)]);
    let greedily = near_peers.chain([(&[][..], Among::Shortlist)]).find_map(|(keys, among)| {
        let scopes = topology::scopes(ledger, gang, sets, keys, among);
        scopes.iter().find_map(|scope| greedy::place(ledger, gang, sets, scope))
    });
    let mut backtracking = search::MAX_WORK;
    greedily.or_else(|| {
        topology::scopes(ledger, gang, sets, &[], Among::All).iter().find_map(|scope| {
            greedy::place(ledger, gang, sets, scope)
                .or_else(|| search::place(ledger, gang, sets, scope, &mut backtracking))
        })
    })
}

/// Whether some shape has too little free room, whatever the rules. That is much cheaper to find than by placing.
pub fn lacks_room(ledger: &mut Ledger, sets: &[PodSet]) -> bool {
    greedy::short_shape(ledger, sets, &scope::Scope::default()).is_some()
}

/// Charges room for as much of the pod set as fits beside the gang's members.
pub fn place_some(ledger: &mut Ledger, gang: &Gang, set: &PodSet) -> Vec<ChargeId> {
    topology::beside_members(ledger, gang, set)
        .map_or_else(Vec::new, |scope| fill::charge(ledger, gang, set, &scope))
}

/// Whether pods and volumes that have come since the charge was placed still let it stay. Affinity and
/// spread bind only at the moment of the decision, as they do for kube-scheduler.
pub fn still_fits(ledger: &mut Ledger, gang: &Gang, id: ChargeId) -> bool {
    let charge = ledger.get(id).clone();
    let Some(node) = charge.node else { return false };
    let set = PodSet { shape: charge.shape, count: 1, state: charge.state, occupant: charge.occupant };
    ledger.suppose(|ledger| {
        ledger.release(id);
        Fit::by_lasting_rules(ledger, &gang.incoming(&set)).room(ledger, node) > 0
    })
}
