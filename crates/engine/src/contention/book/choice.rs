//! Chooses one Booking's nodes.

use fixedbitset::FixedBitSet;

use crate::group::{Groups, World};
use crate::inventory::Bookings;
use crate::ledger::NodeId;
use crate::model::{BookingRefusal, BookingSpec, Effect, GroupId, Health, Name, Node};

/// Kubernetes taints a node so while it is not ready, or is under pressure.
const TAINTS_OF_FAULTS: &str = "node.kubernetes.io/";

/// Whether the node is of no use to the Booking. One that is for maintenance expects its nodes to be cordoned.
pub fn is_broken(node: &Node, spec: &BookingSpec) -> bool {
    let is_tainted = || {
        node.taints
            .iter()
            .any(|it| it.key.starts_with(TAINTS_OF_FAULTS) && it.effect != Effect::PreferNoSchedule)
    };
    matches!(node.health, Health::Unhealthy(_) | Health::Avoided)
        || (!spec.queues.is_empty() && (node.cordoned || is_tainted()))
}

pub struct Chooser<'a> {
    pub spec: &'a BookingSpec,
    pub others: &'a Bookings,
    pub groups: &'a Groups,
    pub world: &'a World,
}

/// The harm of booking a node. The least is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Harm<'a> {
    is_broken: bool,
    lacks_gpus: bool,
    /// The groups on it that are not preemptible and that no time limit ends first, and other schedulers' GPU pods.
    protected: usize,
    /// All the members of the groups that no time limit ends first.
    members: u32,
    is_on_probation: bool,
    /// Nodes of one gang come together, so that few gangs are in the way.
    first_group: Option<&'a GroupId>,
    name: &'a Name,
}

impl<'a> Chooser<'a> {
    /// Keeps what it can of the nodes that it `had`. A Booking that `is_accepted` makes do with fewer than it asks for.
    pub fn choose(&self, had: &FixedBitSet, is_accepted: bool) -> Result<FixedBitSet, BookingRefusal> {
        let (spec, nodes) = (self.spec, self.world.ledger().nodes());
        let matches = |id: &NodeId| self.node(id.0).is_some_and(|node| spec.selector.matches(&node.labels));
        let matching = FixedBitSet::from_iter(nodes.ids().filter(matches).map(|id| id.0));
        let (mut open, mut rival) = (matching.clone(), None);
        for (name, other) in
            self.others.iter().filter(|(_, it)| it.spec.start < spec.end && spec.start < it.spec.end)
        {
            rival = rival.or((!open.is_disjoint(&other.nodes)).then_some(name));
            open.difference_with(&other.nodes);
        }
        let matching = matching.count_ones(..) as u32;
        let needed = spec.count.unwrap_or(matching.max(1));
        match rival {
            _ if is_accepted || open.count_ones(..) as u32 >= needed => {}
            Some(rival) if matching >= needed => return Err(BookingRefusal::Overlap(rival.clone())),
            _ => return Err(BookingRefusal::TooFewNodes { matching, needed }),
        }
        Ok(spec.count.map_or(open.clone(), |count| self.best(count as usize, &open, had, is_accepted)))
    }

    fn best(&self, count: usize, open: &FixedBitSet, had: &FixedBitSet, is_accepted: bool) -> FixedBitSet {
        // Maintenance makes its nodes look broken, and may take them away, so it gets no others once it has begun.
        if is_accepted && self.spec.queues.is_empty() && self.spec.start <= self.world.now() {
            return open & had;
        }
        let is_sound = |id: &usize| self.node(*id).is_some_and(|node| !is_broken(node, self.spec));
        let kept = FixedBitSet::from_iter(open.intersection(had).filter(is_sound));
        if kept.count_ones(..) == count {
            return kept;
        }
        let rank = |id| self.harm(id).map(|harm| ((harm.is_broken, !had.contains(id)), harm, id));
        let mut ranked = Vec::from_iter(open.ones().filter_map(rank));
        ranked.sort();
        ranked.into_iter().take(count).map(|(.., id)| id).collect()
    }

    fn harm(&self, id: usize) -> Option<Harm<'a>> {
        let (ledger, node) = (self.world.ledger(), self.node(id)?);
        let entry = ledger.nodes().get(NodeId(id));
        let charges =
            entry.charges.iter().map(|id| ledger.get(*id)).filter(|it| it.is_pod() && it.queue.is_some());
        let mut groups =
            Vec::from_iter(charges.filter_map(|it| self.groups.get(it.occupant.group.as_ref()?)));
        groups.retain(|group| group.ends().is_none_or(|end| end > self.spec.start));
        groups.sort_by_key(|group| group.id());
        groups.dedup_by_key(|group| group.id());
        let foreign =
            entry.charges.iter().map(|id| ledger.get(*id)).filter(|it| it.is_pod() && it.queue.is_none());
        Some(Harm {
            is_broken: is_broken(node, self.spec),
            lacks_gpus: entry.accelerator.is_none(),
            protected: groups.iter().filter(|it| !it.terms().preemptible).count()
                + foreign.filter(|it| it.shape.requests.accelerator().is_some()).count(),
            members: groups.iter().map(|it| it.terms().size.min_member).sum(),
            is_on_probation: node.health == Health::OnProbation,
            first_group: groups.first().map(|it| it.id()),
            name: &node.name,
        })
    }

    fn node(&self, id: usize) -> Option<&'a Node> {
        self.world.ledger().nodes().get(NodeId(id)).node.as_ref()
    }
}
