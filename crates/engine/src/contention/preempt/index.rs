//! The running groups that may be evicted, with what each would lose, so that a plan need not work that out for all.
//!
//! Invariant: after [`VictimIndex::update`], each entry is what its group would give now. Debug builds check that.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use slab::Slab;

use super::lots::Lots;
use super::stake::Stake;
use crate::group::{Catalog, Group, Groups, MemberState, Surplus};
use crate::ledger::{ChargeId, Ledger, NodeId};
use crate::model::{GroupId, Name};

/// The most groups that wait to be indexed. A gang that is reviewed again and again is thus not indexed each time.
const MAX_OUTDATED: usize = 64;

#[derive(Clone, Default)]
pub struct VictimIndex {
    entries: Slab<Entry>,
    by_group: FxHashMap<GroupId, usize>,
    /// One more than the entry of each live pod's charge. It is zero for other charges.
    by_charge: Vec<u32>,
    by_queue: BTreeMap<Name, OfQueue>,
    lots: Lots,
    /// The preemptible groups whose members are coming or going. A plan judges each in full.
    unsettled: BTreeSet<GroupId>,
    outdated: FxHashSet<GroupId>,
}

/// A preemptible group that only runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub group: GroupId,
    pub stake: Stake,
    pub pods: Vec<ChargeId>,
    /// The nodes on which it has lots.
    gpu_nodes: Vec<NodeId>,
    /// Some member may go without its gang.
    pub has_surplus: bool,
    pub has_devices: bool,
}

#[derive(Clone, Default)]
pub struct OfQueue {
    pub by_priority: BTreeMap<i32, BTreeSet<usize>>,
    pub with_checkpoints: BTreeSet<usize>,
}

enum Listing {
    None,
    Unsettled,
    Settled(Entry),
}

impl Listing {
    fn of(group: &Group, catalog: &Catalog, ledger: &Ledger) -> Self {
        let members = group.members();
        if !group.terms().preemptible || !(members.any(MemberState::is_placed) || group.is_restarting()) {
            return Self::None;
        }
        let is_unsettled = group.is_being_admitted()
            || group.is_being_evicted()
            || group.is_restarting()
            || members.any(|state| matches!(state, MemberState::Assumed | MemberState::Leaving));
        let Some(running) = group.running_since(catalog, ledger).filter(|_| !is_unsettled) else {
            return Self::Unsettled;
        };
        let pods = Vec::from_iter(
            members.pods(MemberState::is_live).filter_map(|uid| catalog.pods.get(&uid)?.charge),
        );
        let surplus = Surplus::of(group);
        Self::Settled(Entry {
            group: group.id().clone(),
            stake: Stake::of(group, running, catalog),
            has_surplus: members
                .that(MemberState::is_live)
                .any(|set| surplus.allows(&set.template.role, &set.segment).is_some()),
            gpu_nodes: pods
                .iter()
                .map(|id| ledger.get(*id))
                .filter(|it| it.shape.requests.accelerator().is_some())
                .filter_map(|it| it.node)
                .collect(),
            has_devices: pods.iter().any(|id| !ledger.get(*id).allotments.is_empty()),
            pods,
        })
    }
}

impl VictimIndex {
    pub fn note_review(&mut self, group: &Group) {
        let (id, members) = (group.id(), group.members());
        if members.any(MemberState::is_placed) || group.is_restarting() {
            self.outdated.insert(id.clone());
        } else {
            self.outdated.remove(id);
            self.remove(id);
        }
    }

    pub fn outdate(&mut self, group: &GroupId) {
        if self.by_group.contains_key(group) {
            self.outdated.insert(group.clone());
        }
    }

    pub fn is_far_behind(&self) -> bool {
        self.outdated.len() > MAX_OUTDATED
    }

    pub fn update(&mut self, groups: &Groups, catalog: &Catalog, ledger: &Ledger) {
        let outdated = BTreeSet::from_iter(std::mem::take(&mut self.outdated));
        outdated.iter().for_each(|id| self.remove(id));
        for group in outdated.iter().filter_map(|id| groups.get(id)) {
            match Listing::of(group, catalog, ledger) {
                Listing::None => {}
                Listing::Unsettled => _ = self.unsettled.insert(group.id().clone()),
                Listing::Settled(entry) => self.insert(entry, ledger),
            }
        }
    }

    /// Call it after an update.
    pub fn audit(&self, groups: &Groups, catalog: &Catalog, ledger: &Ledger) {
        for group in groups.values().filter(|it| cfg!(debug_assertions) && !self.unsettled.contains(it.id()))
        {
            let known = self.position(group.id());
            match Listing::of(group, catalog, ledger) {
                Listing::None => assert_eq!(known, None, "{:?} is indexed, and is no victim", group.id()),
                Listing::Unsettled => panic!("{:?} is unsettled, and is not listed so", group.id()),
                Listing::Settled(entry) => {
                    assert!(
                        known.map(|it| self.get(it)) == Some(&entry),
                        "the index is out of date on {:?}",
                        group.id()
                    );
                    assert!(entry.pods.iter().all(|id| self.position_of(*id) == known));
                }
            }
        }
    }

    fn insert(&mut self, entry: Entry, ledger: &Ledger) {
        let (position, Entry { group, stake, pods, .. }) = (self.entries.vacant_key(), &entry);
        self.by_group.insert(group.clone(), position);
        for id in pods {
            self.by_charge.resize(self.by_charge.len().max(id.index() + 1), 0);
            self.by_charge[id.index()] = position as u32 + 1;
            self.lots.add(position, (stake, entry.has_surplus), ledger.get(*id));
        }
        let of_queue = self.by_queue.entry(stake.queue.clone()).or_default();
        of_queue.by_priority.entry(stake.priority).or_default().insert(position);
        of_queue.with_checkpoints.extend(stake.saved.map(|_| position));
        self.entries.insert(entry);
    }

    fn remove(&mut self, group: &GroupId) {
        self.unsettled.remove(group);
        let Some(position) = self.by_group.remove(group) else { return };
        let Entry { stake, pods, gpu_nodes, .. } = self.entries.remove(position);
        gpu_nodes.into_iter().for_each(|node| self.lots.remove(position, node));
        // A charge's number may have gone to another group's pod since.
        for id in pods {
            if self.position_of(id) == Some(position) {
                self.by_charge[id.index()] = 0;
            }
        }
        let Some(of_queue) = self.by_queue.get_mut(&stake.queue) else { return };
        of_queue.with_checkpoints.remove(&position);
        if of_queue
            .by_priority
            .get_mut(&stake.priority)
            .is_some_and(|it| it.remove(&position) && it.is_empty())
        {
            of_queue.by_priority.remove(&stake.priority);
        }
        if of_queue.by_priority.is_empty() {
            self.by_queue.remove(&stake.queue);
        }
    }

    /// Every position is less than this.
    pub fn capacity(&self) -> usize {
        self.entries.capacity()
    }

    pub fn get(&self, position: usize) -> &Entry {
        &self.entries[position]
    }

    pub fn position(&self, group: &GroupId) -> Option<usize> {
        self.by_group.get(group).copied()
    }

    pub fn position_of(&self, id: ChargeId) -> Option<usize> {
        (*self.by_charge.get(id.index())? as usize).checked_sub(1)
    }

    pub fn queues(&self) -> &BTreeMap<Name, OfQueue> {
        &self.by_queue
    }

    pub fn lots(&self) -> &Lots {
        &self.lots
    }

    pub fn unsettled(&self) -> &BTreeSet<GroupId> {
        &self.unsettled
    }

    /// The lowest priority of each queue's groups.
    pub fn lowest_priorities<'a>(&'a self, groups: &'a Groups) -> BTreeMap<&'a Name, i32> {
        let settled =
            self.by_queue.iter().filter_map(|(queue, it)| Some((queue, *it.by_priority.keys().next()?)));
        let mut lowest = BTreeMap::from_iter(settled);
        for group in self.unsettled.iter().filter_map(|id| groups.get(id)) {
            let known = lowest.entry(group.queue()).or_insert(i32::MAX);
            *known = group.terms().priority.min(*known);
        }
        lowest
    }
}
