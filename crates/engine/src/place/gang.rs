//! What is to be placed: a gang's pod sets, and what they have in common.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::inventory::Access;
use crate::ledger::{Charge, ChargeId, ChargeState, Ledger, NodeId, Occupant};
use crate::model::{Layout, Name, Namespace, Payer, Segment, Shape, Shared, Terms};
use crate::quota::Allowance;
use crate::rules::{IncomingPod, PoolChoice};

/// Pods that no rule tells apart.
#[derive(Clone, Debug)]
pub struct PodSet {
    pub shape: Shared<Shape>,
    pub count: u32,
    pub state: ChargeState,
    pub occupant: Occupant,
    /// The pods do not exist yet and may be the only peers that their affinity will have, so it is taken to be met.
    pub may_be_own_peer: bool,
}

impl PodSet {
    pub fn new(shape: Shared<Shape>, count: u32, state: ChargeState, occupant: Occupant) -> Self {
        Self { shape, count, may_be_own_peer: !state.is_pod(), state, occupant }
    }

    pub fn like(charge: &Charge, count: u32) -> Self {
        Self::new(charge.shape.clone(), count, charge.state.clone(), charge.occupant.clone())
    }

    /// The pod sets for charges that are to move, with runs of like ones together.
    pub fn runs_of(charges: &[&Charge]) -> Vec<Self> {
        let are_alike =
            |a: &&Charge, b: &&Charge| (&a.shape, &a.state, &a.occupant) == (&b.shape, &b.state, &b.occupant);
        charges.chunk_by(are_alike).map(|run| Self::like(run[0], run.len() as u32)).collect()
    }
}

/// A pod that has a node, or a hold on one.
#[derive(Clone)]
pub struct Anchor {
    pub node: NodeId,
    pub role: Option<Name>,
    pub segment: Option<Segment>,
    pub is_pod: bool,
}

impl Anchor {
    pub fn of(charge: &Charge) -> Option<Self> {
        let Occupant { role, segment, .. } = &charge.occupant;
        Some(Self {
            node: charge.node?,
            role: role.clone(),
            segment: segment.clone(),
            is_pod: charge.is_pod(),
        })
    }
}

/// What the pod sets of one decision have in common.
#[derive(Clone)]
pub struct Gang<'a> {
    pub payer: Payer<'a>,
    pub layout: &'a Layout,
    pub namespaces: &'a FxHashMap<Name, Namespace>,
    /// Those that stay where they are, if the layout has a topology.
    pub members: Vec<Anchor>,
    /// How many of each role wait in all. Those beyond the pod sets will look for room near them.
    pub waiting: Vec<(Option<Name>, u32)>,
    /// How many members it has in all, placed or not.
    pub size: u32,
    /// `None` for all nodes.
    pub within: Option<FixedBitSet>,
    /// Nodes to use before others, if the layout has no preference.
    pub favoured: Option<FixedBitSet>,
    /// `None` to leave out of account the quota whose use depends on the node.
    pub allowance: Option<&'a Allowance<'a>>,
    pub pools: PoolChoice,
    pub access: Access,
}

impl<'a> Gang<'a> {
    /// A gang that has no members on nodes, may go anywhere, and is not held to the quota of pools.
    pub fn new(terms: &'a Terms, namespaces: &'a FxHashMap<Name, Namespace>) -> Self {
        Self {
            payer: terms.payer(),
            layout: &terms.layout,
            namespaces,
            members: Vec::new(),
            waiting: Vec::new(),
            size: terms.size.min_member,
            within: None,
            favoured: None,
            allowance: None,
            pools: PoolChoice::ANY,
            access: Access::default(),
        }
    }

    /// The same gang, held to the allowance wherever it goes.
    pub fn spending(&self, allowance: &'a Allowance) -> Self {
        Self { payer: allowance.payer(), allowance: Some(allowance), ..self.clone() }
    }

    /// Counts the charges as members, so that further ones go to their domains.
    pub fn join(&mut self, charges: &[ChargeId], ledger: &Ledger) {
        if self.layout.has_topology() {
            self.members.extend(charges.iter().filter_map(|id| Anchor::of(ledger.get(*id))));
        }
    }

    /// Whether one of the pod sets that exist is a peer for all the held set's affinity terms.
    pub fn has_peer_among(&self, held: &PodSet, sets: &[PodSet]) -> bool {
        let (terms, incoming) = (&held.shape.relations.affinity, self.incoming(held));
        let is_peer = |it: &PodSet| terms.iter().all(|term| incoming.selects(term, &it.occupant.identity));
        !terms.is_empty() && sets.iter().any(|it| it.state.is_pod() && is_peer(it))
    }

    pub(super) fn incoming<'s>(&'s self, set: &'s PodSet) -> IncomingPod<'s> {
        IncomingPod { may_be_own_peer: set.may_be_own_peer, ..self.incoming_like(&set.shape, &set.occupant) }
    }

    pub(super) fn incoming_like<'s>(&'s self, shape: &'s Shape, occupant: &'s Occupant) -> IncomingPod<'s> {
        let Self { layout, namespaces, allowance, pools, access, .. } = self;
        IncomingPod {
            shape,
            occupant,
            may_be_own_peer: false,
            layout,
            namespaces,
            allowance: *allowance,
            pools,
            access,
        }
    }
}
