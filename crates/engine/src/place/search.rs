//! Backtracking, one pod at a time, for gangs that greedy orders fail to place.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::topology::Scope;
use super::{Gang, Slots, Want, fill, greedy, packing};
use crate::ledger::{Ledger, NodeId};
use crate::rules::{self, Fit};

/// The work that one decision may spend here, in node checks.
pub const BUDGET: u64 = 100_000;
/// What it costs to set up the rules for a want, in the same unit.
const SET_UP_COST: u64 = 16;
/// Bounds the stack.
const MAX_DEPTH: usize = 128;
/// Larger wants are left to the last, when one can be placed all at once.
const SMALL_WANT: u32 = 16;

pub fn place(
    ledger: &mut Ledger,
    gang: &Gang,
    wants: &[Want],
    scope: &Scope,
    budget: &mut u64,
) -> Option<Slots> {
    if *budget == 0 || greedy::short_shape(ledger, wants, scope).is_some() {
        return None;
    }
    let mut usable = FixedBitSet::new();
    wants.iter().for_each(|want| usable.union_with(&scope.candidates(ledger.nodes_mut(), &want.shape)));
    if !packing::adds_up(ledger.nodes(), wants, Vec::from_iter(usable.ones().map(NodeId)).into_iter()) {
        return None;
    }
    let slots = vec![Vec::new(); wants.len()];
    let mut search = Search { gang, wants, scope, slots, seen: FxHashSet::default(), budget };
    search.extend(ledger, 0, 0).map(|()| search.slots)
}

struct Search<'a> {
    gang: &'a Gang<'a>,
    wants: &'a [Want],
    scope: &'a Scope,
    slots: Slots,
    /// Hashes of the partial placements that have been tried, in whatever order they were reached.
    seen: FxHashSet<u64>,
    budget: &'a mut u64,
}

/// The nodes that can take a want's next pod.
struct Options {
    want: usize,
    nodes: Vec<NodeId>,
    is_plain: bool,
    depends_on_order: bool,
}

impl Search<'_> {
    /// Completes the placement, or leaves it as it was.
    fn extend(&mut self, ledger: &mut Ledger, state: u64, depth: usize) -> Option<()> {
        let pending: Vec<_> = (0..self.wants.len()).filter(|&want| self.left(want) > 0).collect();
        if pending.is_empty() {
            return Some(());
        }
        if depth > MAX_DEPTH || !self.seen.insert(state) {
            return None;
        }
        let options = pending.iter().map(|&want| self.options(ledger, want)).collect::<Option<Vec<_>>>()?;
        if let [last] = pending[..] {
            let rest = Want { count: self.left(last), ..self.wants[last].clone() };
            if let Ok(charges) =
                ledger.transact(|ledger| greedy::whole(ledger, self.gang, &rest, self.scope).ok_or(()))
            {
                self.slots[last].extend(charges);
                return Some(());
            }
        }
        self.moves(ledger, options).into_iter().find_map(|(want, node)| {
            let step = BuildHasherDefault::<DefaultHasher>::default().hash_one((want, node));
            let attempt = ledger.transact(|ledger| {
                self.slots[want].push(fill::charge_on(ledger, self.gang, &self.wants[want], node));
                self.extend(ledger, state.wrapping_add(step), depth + 1).ok_or_else(|| self.slots[want].pop())
            });
            attempt.ok()
        })
    }

    fn left(&self, want: usize) -> u32 {
        self.wants[want].count - self.slots[want].len() as u32
    }

    /// `None` if the rest of the want cannot fit, or the budget is spent.
    fn options(&mut self, ledger: &mut Ledger, want: usize) -> Option<Options> {
        *self.budget = self.budget.checked_sub(SET_UP_COST)?;
        let (checks, shape) = (ledger.nodes().checks(), &self.wants[want].shape);
        let fit = Fit::new(ledger, &self.gang.newcomer(&self.wants[want]));
        let depends_on_order = fit.depends_on_order();
        let (mut open, mut room) = (Vec::new(), 0_u32);
        for tier in packing::tiers(ledger.nodes_mut(), shape, self.scope) {
            tier.visit(ledger.nodes(), shape, |node| {
                let at_most = fit.at_most(ledger, node);
                room = room.saturating_add(at_most);
                open.extend((at_most > 0).then_some(node));
                true
            });
        }
        let room = room.min(rules::most_apart(ledger, &self.gang.newcomer(&self.wants[want]), &open));
        let nodes =
            open.into_iter().filter(|node| !depends_on_order || fit.room(ledger, *node) > 0).collect();
        *self.budget = self.budget.saturating_sub(ledger.nodes().checks() - checks);
        (room >= self.left(want)).then_some(Options {
            want,
            nodes,
            is_plain: fit.is_plain(),
            depends_on_order,
        })
    }

    /// The wants and nodes to try next. If the placement can be completed, one of them leads there.
    fn moves(&self, ledger: &Ledger, mut options: Vec<Options>) -> Vec<(usize, NodeId)> {
        options.sort_by_key(|it| (self.left(it.want) > SMALL_WANT, it.nodes.len()));
        // Where only free room matters, nodes that have the same and suit the same wants are interchangeable.
        if options.iter().all(|it| it.is_plain) {
            let suited: Vec<FixedBitSet> =
                options.iter().map(|it| it.nodes.iter().map(|node| node.0).collect()).collect();
            let mut kinds = FxHashSet::default();
            options[0].nodes.retain(|node| {
                let suits: Vec<_> = suited.iter().map(|nodes| nodes.contains(node.0)).collect();
                kinds.insert((&ledger.nodes().get(*node).free, suits))
            });
        }
        if !options.iter().any(|it| it.depends_on_order) {
            options.truncate(1);
        }
        options.into_iter().flat_map(|it| it.nodes.into_iter().map(move |node| (it.want, node))).collect()
    }
}
