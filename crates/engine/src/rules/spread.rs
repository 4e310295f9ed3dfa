//! Topology spread.

use std::collections::BTreeMap;

use super::fit::{IncomingPod, Rule, Site};
use super::peers::Domains;
use crate::inventory::node_rules;
use crate::ledger::Ledger;
use crate::model::{Node, Rejection, Spread};

/// The pods that one constraint counts, in every domain that it counts.
pub struct Tally {
    pub domains: Domains,
    /// How many domains have each count, so that the least is known at once.
    by_count: BTreeMap<u32, u32>,
    /// The selector matches the incoming pods.
    selects_own: bool,
    /// The incoming pods add to the counts. An empty selector matches every pod and yet counts none.
    counts_own: bool,
    max_skew: u32,
    min_domains: u32,
}

impl Tally {
    pub fn new(ledger: &mut Ledger, incoming: &IncomingPod, spread: &Spread) -> Self {
        let (constraints, identity) = (&incoming.shape.constraints, &incoming.occupant.identity);
        let same_kind =
            || incoming.shape.relations.spread.iter().filter(|other| other.required == spread.required);
        let is_counted = |node: &Node| {
            same_kind().all(|other| node.labels.get(&other.topology_key).is_some())
                && (!spread.honours_affinity || node_rules::check_affinity(constraints, node).is_ok())
                && (!spread.honours_taints || node_rules::check_taints(constraints, node).is_ok())
        };
        let mut domains = Domains::new(&spread.topology_key);
        let nodes = ledger.nodes();
        nodes
            .ids()
            .take_while(|_| !nodes.work().is_spent())
            .filter_map(|id| nodes.check(id))
            .filter(|node| is_counted(node))
            .for_each(|node| domains.add(node, 0));
        if !spread.pods.0.is_empty() {
            ledger.visit_matching(&spread.pods, |charge, node| {
                let other = &charge.occupant;
                if charge.is_pod()
                    && !other.terminating
                    && other.identity.namespace == identity.namespace
                    && is_counted(node)
                {
                    domains.add(node, 1);
                }
            });
        }
        let mut by_count = BTreeMap::new();
        domains.counts.values().for_each(|count| *by_count.entry(*count).or_default() += 1);
        let selects_own = spread.pods.matches(&identity.labels);
        let counts_own = selects_own && !spread.pods.0.is_empty();
        Self {
            domains,
            by_count,
            selects_own,
            counts_own,
            max_skew: spread.max_skew,
            min_domains: spread.min_domains,
        }
    }

    pub fn take(&mut self, node: &Node, count: u32) {
        let (Some(before), true) = (self.domains.at(node), self.counts_own) else { return };
        self.domains.add(node, count);
        *self.by_count.entry(before + count).or_default() += 1;
        match self.by_count.get_mut(&before) {
            Some(domains @ 2..) => *domains -= 1,
            _ => drop(self.by_count.remove(&before)),
        }
    }

    fn room(&self, node: &Node) -> Option<u32> {
        let enough_domains = self.domains.counts.len() >= self.min_domains as usize;
        let least = if enough_domains { self.by_count.keys().next().copied().unwrap_or(0) } else { 0 };
        let slack = least.saturating_add(self.max_skew).checked_sub(self.domains.at(node)?)?;
        (slack >= u32::from(self.selects_own)).then_some(if self.counts_own { slack } else { u32::MAX })
    }
}

struct Skews(Vec<Tally>);

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let required = incoming.shape.relations.spread.iter().filter(|spread| spread.required);
    let tallies: Vec<_> = required.map(|spread| Tally::new(ledger, incoming, spread)).collect();
    (!tallies.is_empty()).then(|| Box::new(Skews(tallies)) as _)
}

impl Rule for Skews {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        self.0.iter().try_fold(u32::MAX, |room, tally| {
            let own = tally.room(site.node).ok_or_else(|| Rejection::Spread(tally.domains.key.clone()))?;
            Ok(room.min(own))
        })
    }

    fn take(&mut self, &Site { node, .. }: &Site, count: u32) {
        self.0.iter_mut().for_each(|tally| tally.take(node, count));
    }
}
