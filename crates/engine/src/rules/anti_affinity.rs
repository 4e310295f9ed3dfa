//! Required anti-affinity: the incoming pod's own, and that of the pods on the nodes.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::fit::{IncomingPod, Rule, Site};
use super::peers::Domains;
use crate::ledger::{Ledger, NodeId};
use crate::model::Rejection;

struct AntiAffinity(Vec<Ban>);

struct Ban {
    occupied: Domains,
    /// Each incoming pod closes its domain to the next.
    among_incoming: bool,
    rejection: Rejection,
}

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let own = incoming.shape.relations.anti_affinity.iter().map(|term| Ban {
        occupied: incoming.count_peers(ledger, term, |_| true),
        among_incoming: incoming.selects_itself(term),
        rejection: Rejection::AntiAffinity(term.topology_key.clone()),
    });
    let mut bans: Vec<_> = own.collect();

    let identity = &incoming.occupant.identity;
    let mut by_key = BTreeMap::new();
    for ((term, home), holders) in ledger.peers().anti_affinity_terms(identity, ledger.work()) {
        if incoming.term_selects(term, home, identity) {
            let occupied =
                by_key.entry(&term.topology_key).or_insert_with(|| Domains::new(&term.topology_key));
            holders
                .filter_map(|id| ledger.nodes().get(id).node.as_ref())
                .for_each(|node| occupied.add(node, 1));
        }
    }
    bans.extend(by_key.into_iter().map(|(key, occupied)| Ban {
        occupied,
        among_incoming: false,
        rejection: Rejection::OthersAntiAffinity(key.clone()),
    }));
    (!bans.is_empty()).then(|| Box::new(AntiAffinity(bans)) as _)
}

/// The most incoming pods that these nodes can keep apart from each other.
pub fn most_apart(ledger: &Ledger, incoming: &IncomingPod, nodes: &[NodeId]) -> u32 {
    let own = incoming.shape.relations.anti_affinity.iter().filter(|term| incoming.selects_itself(term));
    let domains = own.filter_map(|term| {
        let values =
            nodes.iter().map(|id| ledger.nodes().get(*id).node.as_ref()?.labels.get(&term.topology_key));
        Some(values.collect::<Option<FxHashSet<_>>>()?.len() as u32)
    });
    domains.min().unwrap_or(u32::MAX)
}

impl Rule for AntiAffinity {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        self.0.iter().try_fold(u32::MAX, |room, ban| match ban.occupied.at(site.node) {
            Some(1..) => Err(ban.rejection.clone()),
            Some(0) if ban.among_incoming => Ok(1),
            _ => Ok(room),
        })
    }

    fn take(&mut self, &Site { node, .. }: &Site, count: u32) {
        self.0.iter_mut().filter(|ban| ban.among_incoming).for_each(|ban| ban.occupied.add(node, count));
    }
}
