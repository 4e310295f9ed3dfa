//! On a large cluster, picks a few domains in which a gang would lie as close as can be, so that the rules need not judge the others.

use fixedbitset::FixedBitSet;

use super::scope::Scope;
use super::suitability::Suitabilities;
use super::{Gang, PodSet, packing};
use crate::inventory::{Domains, NodePath};
use crate::ledger::Ledger;
use crate::rules::Fit;

/// Up to so many nodes are all looked at.
const SMALL_CLUSTER: usize = 512;
/// No more domains are added to a list that has so many nodes.
const ENOUGH_NODES: usize = 256;

/// Whole domains, so many `steps` down, sorted by path. Each has room for `pods` of the pod set in one narrowest
/// domain, on its most preferred nodes, so no other ranks before it unless by being tighter. There is none for more
/// `copies` than a short list would hold.
pub fn of<'a>(
    ledger: &mut Ledger,
    gang: &Gang,
    (set, pods, copies): (&PodSet, u64, usize),
    (domains, steps): (&'a Domains, usize),
    scope: &Scope,
) -> Vec<&'a NodePath> {
    let is_narrowed = scope.within.is_some() || !scope.near.is_empty();
    let are_many = copies > 1 && copies as u64 * pods > ENOUGH_NODES as u64 / 4;
    if is_narrowed
        || are_many
        || domains.places.len() <= SMALL_CLUSTER
        || domains.places[0].path.len() < steps
    {
        return Vec::new();
    }
    let open = most_preferred(ledger, gang, set);
    let (mut open_nodes, mut narrowest) = (vec![0_u32; domains.places.len()], Vec::new());
    let (nodes, packed_by) = (ledger.nodes(), packing::packed_by(&set.shape));
    nodes.tightest_first(open.clone(), packed_by, set.shape.requests.get(packed_by), |node| {
        if let Some(start) = domains.narrowest_of(node) {
            narrowest.extend((open_nodes[start] == 0).then(|| (nodes.free(node, packed_by), start)));
            open_nodes[start] += 1;
        }
        true
    });
    // Those with the fullest node, and then the fewest open ones, are likely to be the tightest.
    narrowest.sort_unstable_by_key(|(free, start)| (*free, open_nodes[*start], *start));

    let fit = Fit::by_lasting_rules(ledger, &gang.incoming(set));
    let (mut listed, mut nodes) = (Vec::<&[NodePath]>::new(), 0);
    for (_, start) in narrowest {
        let path = &domains.places[start].path[..steps];
        let is_open = |place: &&NodePath| open.contains(place.node.0);
        let places = domains.places[start..].iter().filter(is_open).take(open_nodes[start] as usize);
        if listed.iter().all(|known| known[0].path[..steps] != *path)
            && places.map(|place| u64::from(fit.room(ledger, place.node))).sum::<u64>() >= pods
        {
            listed.push(domains.around(start, steps));
            nodes += listed[listed.len() - 1].len();
        }
        if nodes >= ENOUGH_NODES {
            break;
        }
    }
    listed.sort_by_key(|places| &places[0].path);
    listed.into_iter().flatten().collect()
}

fn most_preferred(ledger: &mut Ledger, gang: &Gang, set: &PodSet) -> FixedBitSet {
    let mut open = ledger.nodes_mut().candidates(&set.shape);
    gang.within.iter().for_each(|within| open.intersect_with(within));
    let by_preference = &ledger.nodes_mut().eligible(&set.shape.constraints).by_preference;
    if let Some(best) = by_preference.values().find(|liked| !liked.is_disjoint(&open)) {
        open.intersect_with(best);
    }
    let parts = Suitabilities::among(&open, ledger.nodes(), gang, &set.shape).split(open);
    parts.into_iter().next().map(|(_, best)| best).unwrap_or_default()
}
