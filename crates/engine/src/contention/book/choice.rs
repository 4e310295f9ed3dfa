//! Chooses one Booking's nodes.

use fixedbitset::FixedBitSet;

use crate::group::{Group, Groups, World};
use crate::inventory::Bookings;
use crate::ledger::NodeId;
use crate::model::{BookingRecord, BookingRefusal, BookingSpec, Effect, GroupId, Health, Name, Node};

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
    pub name: &'a Name,
    pub spec: &'a BookingSpec,
    pub record: &'a BookingRecord,
    /// The accepted ones, with any that have ended since this one's start.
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
    /// Keeps what it can of the nodes that it `had`. A Booking that is accepted makes do with fewer than it asks for.
    pub fn choose(&self, had: &FixedBitSet) -> Result<FixedBitSet, BookingRefusal> {
        let (spec, nodes, is_accepted) = (self.spec, self.world.ledger().nodes(), self.record.is_accepted);
        let matches = |id: &NodeId| self.node(id.0).is_some_and(|node| spec.selector.matches(&node.labels));
        let matching = FixedBitSet::from_iter(nodes.ids().filter(matches).map(|id| id.0));
        let (mut open, mut rival) = (matching.clone(), None);
        let from = if is_accepted { spec.start.max(self.world.now()) } else { spec.start };
        for (name, other) in
            self.others.iter().filter(|(_, it)| it.spec.start < spec.end && from < it.spec.end)
        {
            rival = rival.or((!open.is_disjoint(&other.nodes)).then_some(name));
            open.difference_with(&other.nodes);
        }
        // An active Booking may have been extended into another's time. That one then looks for other nodes.
        if self.record.was_active {
            open.union_with(&(had & &matching));
        }
        let matching = matching.count_ones(..) as u32;
        let needed = spec.count.unwrap_or(matching.max(1));
        match rival {
            _ if is_accepted || open.count_ones(..) as u32 >= needed => {}
            Some(rival) if matching >= needed => return Err(BookingRefusal::Overlap(rival.clone())),
            _ => return Err(BookingRefusal::TooFewNodes { matching, needed }),
        }
        Ok(spec.count.map_or(open.clone(), |count| self.best(count as usize, &open, had)))
    }

    fn best(&self, count: usize, open: &FixedBitSet, had: &FixedBitSet) -> FixedBitSet {
        let is_under_way = self.record.is_accepted && self.spec.start <= self.world.now();
        // Maintenance makes its nodes look broken, and may take them away, so it gets no others once it has begun.
        if is_under_way && self.spec.queues.is_empty() {
            return open.intersection(had).take(count).collect();
        }
        let is_sound = |id: &usize| self.node(*id).is_some_and(|node| !is_broken(node, self.spec));
        let kept = FixedBitSet::from_iter(open.intersection(had).filter(is_sound));
        if kept.count_ones(..) == count {
            return if self.world.now() < self.spec.start { self.with_empty_nodes(kept, open) } else { kept };
        }
        // A node that is taken now is cleared with no notice, which protected work is spared.
        let rank = |id| {
            let harm =
                self.harm(id).filter(|harm| !is_under_way || had.contains(id) || harm.protected == 0)?;
            Some(((harm.is_broken, !had.contains(id)), harm, id))
        };
        let mut ranked = Vec::from_iter(open.ones().filter_map(rank));
        ranked.sort();
        ranked.into_iter().take(count).map(|(.., id)| id).collect()
    }

    /// Gives up nodes on which something is in the way for empty ones, the most harmful first. Any smaller gain would not
    /// be worth going back on what the status has told people.
    fn with_empty_nodes(&self, mut own: FixedBitSet, open: &FixedBitSet) -> FixedBitSet {
        let harms = own.ones().filter_map(|id| Some((self.harm(id)?, id)));
        let mut harmful = Vec::from_iter(harms.filter(|(harm, _)| harm.protected > 0 || harm.members > 0));
        harmful.sort();
        let ledger = self.world.ledger();
        let is_unused = |id: &usize| {
            ledger
                .nodes()
                .get(NodeId(*id))
                .charges
                .iter()
                .map(|id| ledger.get(*id))
                .all(|it| it.queue.is_none() && it.is_pod())
        };
        let is_empty = |id: &usize| {
            self.harm(*id).is_some_and(|it| {
                !it.is_broken
                    && it.protected == 0
                    && harmful.iter().all(|(old, _)| old.lacks_gpus >= it.lacks_gpus)
            })
        };
        let empty =
            Vec::from_iter(open.difference(&own).filter(is_unused).filter(is_empty).take(harmful.len()));
        for (new, (_, old)) in empty.into_iter().zip(harmful.iter().rev()) {
            own.remove(*old);
            own.grow_and_insert(new);
        }
        own
    }

    fn harm(&self, id: usize) -> Option<Harm<'a>> {
        let (ledger, node) = (self.world.ledger(), self.node(id)?);
        let entry = ledger.nodes().get(NodeId(id));
        let charges = entry.charges.iter().map(|id| ledger.get(*id)).filter(|it| {
            it.is_pod() && it.queue.is_some() && it.occupant.gone_by.is_none_or(|time| time > self.spec.start)
        });
        let mut groups =
            Vec::from_iter(charges.filter_map(|it| self.groups.get(it.occupant.group.as_ref()?)));
        let is_own = |group: &Group| {
            group.terms().booking.as_ref() == Some(self.name)
                && ledger.lineage(group.queue()).any(|it| self.spec.queues.contains(it))
        };
        groups.retain(|group| !is_own(group) && group.ends().is_none_or(|end| end > self.spec.start));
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
