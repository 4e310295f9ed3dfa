//! Backtracking, one pod at a time, for gangs that greedy orders fail to place.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::fences::Fences;
use super::scope::Scope;
use super::{Gang, Placement, PodSet, fill, greedy, never, packing};
use crate::ledger::{Ledger, NodeId};
use crate::rules::{self, Fit};

/// The most work that one placement spends here. If that finds nothing, the gang is taken not to fit.
pub const MAX_WORK: u64 = 100_000;
/// Bounds the stack.
const MAX_DEPTH: usize = 128;
/// Larger pod sets are left to the last, when one can be placed all at once.
const SMALL_SET: u32 = 16;

pub fn place(
    ledger: &mut Ledger,
    gang: &Gang,
    (sets, fences): (&[PodSet], &Fences),
    scope: &Scope,
    work_left: &mut u64,
) -> Option<Placement> {
    // Behind fences, nearly every pod takes a step of its own.
    let is_too_deep =
        !fences.is_empty() && sets.iter().map(|set| set.count as usize).sum::<usize>() > MAX_DEPTH;
    if *work_left == 0
        || is_too_deep
        || ledger.work().is_half_spent()
        || greedy::short_shape(ledger, sets, scope).is_some()
    {
        return None;
    }
    let mut usable = FixedBitSet::new();
    sets.iter().for_each(|set| usable.union_with(&scope.candidates(ledger.nodes_mut(), &set.shape)));
    if !packing::adds_up(
        ledger.nodes(),
        &packing::demand(sets),
        Vec::from_iter(usable.ones().map(NodeId)).into_iter(),
    ) || never::too_few_domains(ledger, gang, sets, &usable).is_some()
    {
        return None;
    }
    let until = ledger.work().total() + *work_left;
    let slots = vec![Vec::new(); sets.len()];
    let mut search = Search { gang, sets, fences, scope, slots, seen: FxHashSet::default(), until };
    let found = search.extend(ledger, 0, 0).map(|()| search.slots);
    *work_left = until.saturating_sub(ledger.work().total());
    found
}

struct Search<'a> {
    gang: &'a Gang<'a>,
    sets: &'a [PodSet],
    fences: &'a Fences,
    scope: &'a Scope,
    slots: Placement,
    /// Hashes of the partial placements that have been tried, in whatever order they were reached.
    seen: FxHashSet<u64>,
    /// The total of work at which it gives up.
    until: u64,
}

/// The nodes that can take a pod set's next pod.
struct Options {
    set: usize,
    nodes: Vec<NodeId>,
    is_plain: bool,
    depends_on_order: bool,
}

impl Search<'_> {
    /// Completes the placement, or leaves it as it was.
    fn extend(&mut self, ledger: &mut Ledger, state: u64, depth: usize) -> Option<()> {
        let pending: Vec<_> = (0..self.sets.len()).filter(|&set| self.left(set) > 0).collect();
        if pending.is_empty() {
            return Some(());
        }
        if depth > MAX_DEPTH || !self.seen.insert(state) {
            return None;
        }
        let options = pending.iter().map(|&set| self.options(ledger, set)).collect::<Option<Vec<_>>>()?;
        if let [last] = pending[..]
            && let (scope, true) = self.fences.around(last, ledger, &self.slots, self.scope)
        {
            let rest = PodSet { count: self.left(last), ..self.sets[last].clone() };
            if let Ok(charges) =
                ledger.transact(|ledger| greedy::whole(ledger, self.gang, &rest, &scope).ok_or(()))
            {
                self.slots[last].extend(charges);
                return Some(());
            }
        }
        self.moves(ledger, options).into_iter().find_map(|(set, node)| {
            if self.is_spent(ledger) {
                return None;
            }
            let step = BuildHasherDefault::<DefaultHasher>::default().hash_one((set, node));
            let attempt = ledger.transact(|ledger| {
                self.slots[set].push(fill::charge_on(ledger, self.gang, &self.sets[set], node));
                self.extend(ledger, state.wrapping_add(step), depth + 1).ok_or_else(|| self.slots[set].pop())
            });
            attempt.ok()
        })
    }

    fn is_spent(&self, ledger: &Ledger) -> bool {
        ledger.work().total() >= self.until || ledger.work().is_half_spent()
    }

    fn left(&self, set: usize) -> u32 {
        self.sets[set].count - self.slots[set].len() as u32
    }

    /// `None` if the rest of the pod set cannot fit, or the work is spent.
    fn options(&self, ledger: &mut Ledger, set: usize) -> Option<Options> {
        let shape = if self.is_spent(ledger) { return None } else { &self.sets[set].shape };
        let fit = Fit::new(ledger, &self.gang.incoming(&self.sets[set]));
        let depends_on_order = fit.depends_on_order();
        let ((scope, _), mut open) = (self.fences.around(set, ledger, &self.slots, self.scope), Vec::new());
        for tier in packing::tiers(ledger.nodes_mut(), self.gang, shape, &scope) {
            tier.visit(ledger.nodes(), shape, |node| {
                open.extend(Some((node, fit.at_most(ledger, node))).filter(|(_, room)| *room > 0));
                true
            });
        }
        self.fences.keep_roomy(set, self.left(set), &mut open);
        let room = open.iter().fold(0_u32, |sum, (_, room)| sum.saturating_add(*room));
        let open = Vec::from_iter(open.into_iter().map(|(node, _)| node));
        let room = room.min(rules::most_apart(ledger, &self.gang.incoming(&self.sets[set]), &open));
        let nodes =
            open.into_iter().filter(|node| !depends_on_order || fit.room(ledger, *node) > 0).collect();
        (room >= self.left(set)).then_some(Options { set, nodes, is_plain: fit.is_plain(), depends_on_order })
    }

    /// The pod sets and nodes to try next. If the placement can be completed, one of them leads there.
    fn moves(&self, ledger: &Ledger, mut options: Vec<Options>) -> Vec<(usize, NodeId)> {
        options.sort_by_key(|it| (self.left(it.set) > SMALL_SET, it.nodes.len()));
        // Where only free room matters, nodes that have the same and suit the same pod sets are interchangeable.
        if options.iter().all(|it| it.is_plain) {
            let suited: Vec<FixedBitSet> =
                options.iter().map(|it| it.nodes.iter().map(|node| node.0).collect()).collect();
            let mut kinds = FxHashSet::default();
            options[0].nodes.retain(|node| {
                let suits: Vec<_> = suited.iter().map(|nodes| nodes.contains(node.0)).collect();
                kinds.insert((&ledger.nodes().get(*node).free, suits, self.fences.domains_of(*node)))
            });
        }
        if !options.iter().any(|it| it.depends_on_order) {
            options.truncate(1);
        }
        options.into_iter().flat_map(|it| it.nodes.into_iter().map(move |node| (it.set, node))).collect()
    }
}
