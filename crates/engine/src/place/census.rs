//! Says, with numbers, why a gang found no place.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::descent::{Descent, Ranking};
use super::scope::Scope;
use super::supply::FreeRoom;
use super::survey::Question;
use super::tree::{Branch, Level, Tree};
use super::{Gang, PodSet, fill, greedy, packing};
use crate::inventory::node_rules;
use crate::ledger::{Ledger, NodeId};
use crate::model::{Census, Lack, Name, Node, Rejection, SegmentShortage, Shape, Shared, Shortage};
use crate::rules::Fit;

/// Remembers censuses while the nodes stand still, so a backlog of like groups pays for one.
#[derive(Clone, Default)]
pub struct Censuses {
    revision: u64,
    by_shape: FxHashMap<Shared<Shape>, Census>,
}

impl Censuses {
    fn of(&mut self, ledger: &Ledger, shape: &Shared<Shape>) -> Census {
        if self.revision != ledger.nodes().revision() || self.by_shape.len() >= 1024 {
            *self = Self { revision: ledger.nodes().revision(), by_shape: FxHashMap::default() };
        }
        self.by_shape
            .entry(shape.clone())
            .or_insert_with(|| count(ledger, shape, |_, _| None, |_| None))
            .clone()
    }
}

/// Finds the shortage that made [`super::place`] fail. It is `None` only if there are no pod sets.
pub fn explain(
    ledger: &mut Ledger,
    censuses: &mut Censuses,
    gang: &Gang,
    sets: &[PodSet],
) -> Option<Shortage> {
    let tree = Tree::new(gang, sets);
    let mut descent = Descent::new(ledger, gang, &tree, FreeRoom::for_sets(sets));
    let everywhere = (&Scope::default(), &[][..]);
    let shortage =
        ledger.suppose(|ledger| of_branch(ledger, censuses, &mut descent, (&tree.root, 0), everywhere));
    shortage.or_else(|| explain_by_room(ledger, censuses, sets))
}

/// The shortage in the domain that comes nearest to holding the branch. The levels above require the `keys`.
fn of_branch<'a>(
    ledger: &mut Ledger,
    censuses: &mut Censuses,
    descent: &mut Descent<'a, FreeRoom>,
    (level, index): (&'a Level, usize),
    (scope, keys): (&Scope, &[Name]),
) -> Option<Shortage> {
    let (gang, tree, branch) = (descent.gang, descent.tree, &level.branches[index]);
    let sets = &tree.sets[branch.all.clone()];
    let scope = match level.topology.required.is_empty() {
        true => scope.clone(),
        false => Question { gang, level, branch, sets, scope, taken: &descent.taken, implied: &[] }
            .roomiest(ledger),
    };
    let place = (&scope, &[keys, &level.topology.required].concat()[..]);
    for inner in &branch.levels {
        let mut ranking = Ranking::default();
        let mut indexes = 0..inner.branches.len();
        let Some(short) =
            indexes.find(|it| descent.branch(ledger, (inner, *it), &scope, &mut ranking).is_none())
        else {
            continue;
        };
        let mut shortage = of_branch(ledger, censuses, descent, (inner, short), place)?;
        shortage.role = shortage.role.or(inner.role.cloned());
        if let Branch { segment: Some(segment), occupied, .. } = &inner.branches[short] {
            shortage.segments = Some(SegmentShortage {
                needed: inner.branches.len() as u32,
                fit: short as u32,
                tied: (!occupied.is_empty()).then(|| segment.name.clone()),
                has_no_domain_left: inner.is_exclusive()
                    && shortage.domain.is_empty()
                    && !descent.taken.is_clear(),
            });
        }
        return Some(shortage);
    }
    of_sets(ledger, censuses, gang, &tree.sets[branch.own.clone()], place)
}

/// The scope is one domain of the `keys`.
fn of_sets(
    ledger: &mut Ledger,
    censuses: &mut Censuses,
    gang: &Gang,
    sets: &[PodSet],
    (scope, keys): (&Scope, &[Name]),
) -> Option<Shortage> {
    let mut order = greedy::most_constrained_first(ledger, sets, scope);
    if let Some((shape, needed)) = greedy::short_shape(ledger, sets, scope) {
        let mut alike = sets.iter().filter(|set| set.shape == *shape);
        if scope.within.is_none() && alike.all(|set| Fit::new(ledger, &gang.incoming(set)).is_plain()) {
            return Some(by_room(ledger, censuses, shape, needed));
        }
        let has_peerless = sets.iter().any(|set| !set.shape.relations.affinity.is_empty());
        order.sort_by_key(|&index| !has_peerless && sets[index].shape != *shape);
    }

    ledger.suppose(|ledger| {
        for (position, &index) in order.iter().enumerate() {
            let set = &sets[index];
            let first = fill::charge_first_consumer(ledger, gang, set, scope).len() as u32;
            let choice = fill::choose(ledger, gang, set, set.count - first, scope);
            if choice.left() == 0 && position + 1 < order.len() {
                fill::charge_on_each(ledger, gang, set, choice.nodes);
                continue;
            }
            let alike = |indexes: &[usize]| {
                indexes
                    .iter()
                    .map(|index| &sets[*index])
                    .filter(|it| it.shape == set.shape)
                    .map(|it| it.count)
                    .sum::<u32>()
            };
            let outside = |id: NodeId, node: &Node| outside(keys, scope, id, node);
            return Some(Shortage {
                shape: set.shape.clone(),
                needed: alike(&order),
                fit: alike(&order[..=position]) - choice.left(),
                beside_others: order[..position].iter().any(|index| sets[*index].shape != set.shape),
                domain: domain(ledger, keys, scope),
                census: count(ledger, &set.shape, outside, |id| choice.fit.objection(ledger, id)),
                ..Shortage::default()
            });
        }
        None
    })
}

/// The shortage of the largest pod set as free room alone shows it, for when the rules are too costly to go through.
pub fn explain_by_room(ledger: &mut Ledger, censuses: &mut Censuses, sets: &[PodSet]) -> Option<Shortage> {
    sets.iter().max_by_key(|set| set.count).map(|set| by_room(ledger, censuses, &set.shape, set.count))
}

fn by_room(ledger: &mut Ledger, censuses: &mut Censuses, shape: &Shared<Shape>, needed: u32) -> Shortage {
    let (fit, census) = (packing::room_for(ledger.nodes_mut(), shape, needed), censuses.of(ledger, shape));
    Shortage { shape: shape.clone(), needed, fit, census, ..Shortage::default() }
}

fn outside(keys: &[Name], scope: &Scope, id: NodeId, node: &Node) -> Option<Rejection> {
    scope.within.as_ref().filter(|within| !within.contains(id.0))?;
    let lacked = keys.iter().find(|key| node.labels.get(key).is_none());
    Some(lacked.map_or(Rejection::OtherDomain, |key| Rejection::NoDomain(key.clone())))
}

fn domain(ledger: &Ledger, keys: &[Name], scope: &Scope) -> Vec<(Name, Name)> {
    let node = scope.within.as_ref().and_then(|within| ledger.nodes().check(NodeId(within.minimum()?)));
    let label = |key: &Name| Some((key.clone(), node?.labels.get(key)?.clone()));
    keys.iter().filter_map(label).collect()
}

fn count(
    ledger: &Ledger,
    shape: &Shape,
    outside: impl Fn(NodeId, &Node) -> Option<Rejection>,
    objection: impl Fn(NodeId) -> Option<Rejection>,
) -> Census {
    let nodes = ledger.nodes();
    let mut census = Census::default();
    let mut rejected = BTreeMap::new();
    let mut lacking = BTreeMap::new();
    for (id, node) in nodes.ids().filter_map(|id| Some((id, nodes.check(id)?))) {
        census.nodes += 1;
        let free = &nodes.get(id).free;
        let withheld = node.withheld.as_ref().filter(|(resource, _)| shape.requests.get(resource) > 0);
        let broken_rule = node_rules::check(&shape.constraints, node).err();
        if broken_rule.is_none() {
            census.capacity = census.capacity.saturating_add(node.allocatable.holds(&shape.requests));
        }
        let closed = outside(id, node)
            .or(broken_rule)
            .or_else(|| withheld.map(|(_, cause)| Rejection::Withheld(cause.clone())));
        let lacked = shape.requests.iter().find(|(resource, amount)| free.get(resource) < *amount);
        if let (Some((resource, _)), None) = (lacked, &closed) {
            let lack = lacking.entry(resource).or_insert_with(|| Lack {
                resource: resource.clone(),
                nodes: 0,
                most_free: 0,
                total_free: 0,
            });
            let free = free.get(resource).max(0);
            lack.nodes += 1;
            lack.most_free = lack.most_free.max(free);
            lack.total_free += free;
        } else if let Some(rejection) = closed.or_else(|| objection(id)) {
            *rejected.entry(rejection).or_default() += 1;
        }
    }
    census.lacking.extend(lacking.into_values());
    census.rejected.extend(rejected);
    census
}
