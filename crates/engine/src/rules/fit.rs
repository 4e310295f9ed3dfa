//! Applies all the rules to a run of like pods, and counts the pods that have been given a node but not yet charged.

use rustc_hash::FxHashMap;

use super::{LASTING_RULES, RELENTING_RULES};
use crate::inventory::Access;
use crate::ledger::{Charge, Ledger, NodeId, Occupant};
use crate::model::{
    Effort, Layout, Meter, Name, Namespace, Node, Pool, Rejection, Relations, Resources, Shape,
};
use crate::quota::{Allowance, Balance};

const SET_UP_WORK: usize = 16;

/// A pod to be placed, and its like.
#[derive(Clone, Copy)]
pub struct IncomingPod<'a> {
    pub shape: &'a Shape,
    pub occupant: &'a Occupant,
    /// Its pod does not exist yet, and its affinity is taken to select it.
    pub may_be_own_peer: bool,
    pub layout: &'a Layout,
    pub namespaces: &'a FxHashMap<Name, Namespace>,
    pub allowance: Option<&'a Allowance<'a>>,
    pub pools: &'a PoolChoice,
    pub access: &'a Access,
}

impl IncomingPod<'_> {
    /// The node's free room, less the spares that the pod may not borrow.
    pub fn free_on(&self, ledger: &Ledger, node: NodeId) -> Resources {
        match self.access.keeps_off_spares {
            true => ledger.free_beside_spares(node, self.occupant.group.as_ref()),
            false => ledger.nodes().get(node).free.clone(),
        }
    }

    /// The room that the pod would gain if the charge went.
    pub fn gain_from<'c>(&self, charge: &'c Charge) -> &'c Resources {
        let spare = charge.hold().filter(|_| self.access.keeps_off_spares);
        spare.and_then(|hold| hold.kept_from(self.occupant.group.as_ref())).unwrap_or(&charge.shape.requests)
    }

    pub(super) fn balance(&self, ledger: &Ledger) -> Balance {
        self.allowance.map(|allowance| allowance.balance(ledger)).unwrap_or_default()
    }
}

/// The kind of node that a gang's GPU pods must go to: for each of some pools, whether the node is in it.
#[derive(Clone, PartialEq, Eq)]
pub struct PoolChoice(pub Vec<(Pool, bool)>);

impl PoolChoice {
    pub const ANY: Self = Self(Vec::new());

    pub fn only(pool: &Pool) -> Self {
        Self(vec![(pool.clone(), true)])
    }

    pub fn allows(&self, node: &Node) -> bool {
        self.0.iter().all(|(pool, is_in)| pool.matches(&node.labels) == *is_in)
    }
}

/// A node, as a rule sees it.
pub(super) struct Site<'a> {
    pub ledger: &'a Ledger,
    pub id: NodeId,
    pub node: &'a Node,
    /// The incoming pods that it has been given, which are not in the ledger yet.
    pub taken: u32,
}

impl Site<'_> {
    pub fn pool_meters(&self) -> &[Meter] {
        &self.ledger.nodes().get(self.id).pool_meters
    }

    pub fn charges(&self) -> impl Iterator<Item = &Charge> {
        self.ledger.nodes().get(self.id).charges.iter().map(|id| self.ledger.get(*id))
    }
}

pub(super) const ANY_NUMBER: Result<u32, Rejection> = Ok(u32::MAX);

pub(super) trait Rule {
    /// How many more incoming pods the node may take now: at least one, or else why not.
    fn room(&self, site: &Site) -> Result<u32, Rejection>;

    /// The node has been given so many more.
    fn take(&mut self, _site: &Site, _count: u32) {}
}

/// How many incoming pods each eligible node can take, counting those already given out.
pub struct Fit<'a> {
    shape: &'a Shape,
    rules: Vec<Box<dyn Rule>>,
    /// So many of the rules, the first, are lasting ones.
    lasting: usize,
    taken: FxHashMap<NodeId, u32>,
}

impl<'a> Fit<'a> {
    pub fn new(ledger: &mut Ledger, incoming: &IncomingPod<'a>) -> Self {
        let mut fit = Self::by_lasting_rules(ledger, incoming);
        fit.rules.extend(RELENTING_RULES.iter().filter_map(|set_up| set_up(ledger, incoming)));
        fit
    }

    /// Its answers bound what any order of placing the gang's pods could do.
    pub fn by_lasting_rules(ledger: &mut Ledger, incoming: &IncomingPod<'a>) -> Self {
        ledger.work().spend(Effort::Members, SET_UP_WORK);
        let rules: Vec<_> = LASTING_RULES.iter().filter_map(|set_up| set_up(ledger, incoming)).collect();
        Self { shape: incoming.shape, lasting: rules.len(), rules, taken: FxHashMap::default() }
    }

    /// Free room is all that matters.
    pub fn is_plain(&self) -> bool {
        self.rules.is_empty() && self.shape.cards.is_none()
    }

    pub fn depends_on_order(&self) -> bool {
        self.rules.len() > self.lasting
    }

    /// How many may go there now.
    pub fn room(&self, ledger: &Ledger, id: NodeId) -> u32 {
        self.room_by(ledger, id, &self.rules)
    }

    /// No order of placing the gang's pods puts more there.
    pub fn at_most(&self, ledger: &Ledger, id: NodeId) -> u32 {
        self.room_by(ledger, id, &self.rules[..self.lasting])
    }

    /// The first rule that closes the node, free room aside.
    pub fn objection(&self, ledger: &Ledger, id: NodeId) -> Option<Rejection> {
        let (site, entry) = (self.site(ledger, id)?, ledger.nodes().get(id));
        if self.shape.cards.is_some() && entry.holds(self.shape) <= site.taken {
            let is_in_doubt = entry.shared_cards().is_some_and(|cards| entry.cards.is_in_doubt(cards));
            return Some(if is_in_doubt { Rejection::CardsInDoubt } else { Rejection::Cards });
        }
        self.rules.iter().find_map(|rule| rule.room(&site).err())
    }

    pub fn take(&mut self, ledger: &Ledger, id: NodeId, count: u32) {
        let Some(node) = &ledger.nodes().get(id).node else { return };
        let taken = self.taken.entry(id).or_default();
        self.rules.iter_mut().for_each(|rule| rule.take(&Site { ledger, id, node, taken: *taken }, count));
        *taken += count;
    }

    fn room_by(&self, ledger: &Ledger, id: NodeId, rules: &[Box<dyn Rule>]) -> u32 {
        let Some(site) = self.site(ledger, id) else { return 0 };
        let free = ledger.nodes().get(id).holds(self.shape).saturating_sub(site.taken);
        rules
            .iter()
            .fold(free, |room, rule| if room == 0 { 0 } else { room.min(rule.room(&site).unwrap_or(0)) })
    }

    fn site<'l>(&self, ledger: &'l Ledger, id: NodeId) -> Option<Site<'l>> {
        let Relations { affinity, anti_affinity, spread, .. } = &*self.shape.relations;
        ledger.work().spend(Effort::Terms, affinity.len() + anti_affinity.len() + spread.len());
        let node = if ledger.work().is_spent() { return None } else { ledger.nodes().check(id)? };
        Some(Site { ledger, id, node, taken: self.taken.get(&id).copied().unwrap_or(0) })
    }
}
