//! The blocked groups, by what they wait for. Only the first of each kind may reserve.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::group::Group;
use crate::model::{Constraints, GroupId, Name, Rank, Resource, Shared};
use crate::place;

/// Groups of one queue that want the same hardware.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub queue: Name,
    pub constraints: Shared<Constraints>,
    pub resource: Resource,
    pub may_borrow: bool,
}

impl Class {
    /// `None` unless the group asks for its minimum.
    pub fn and_rank_of(group: &Group) -> Option<(Self, Rank)> {
        let (demand, main) = (group.minimum_demand()?, group.main_shape()?);
        let (constraints, resource) = (main.constraints.clone(), place::packed_by(main).clone());
        let class = Self {
            queue: group.queue().clone(),
            constraints,
            resource,
            may_borrow: group.terms().preemptible,
        };
        Some((class, demand.rank.clone()))
    }
}

#[derive(Clone, Default)]
pub struct Contenders {
    places: FxHashMap<GroupId, (Class, Rank)>,
    by_class: BTreeMap<Class, BTreeSet<Rank>>,
    /// Groups that could never fit, and the ledger's epoch at the time. They are in no class.
    parked: BTreeSet<(u64, Rank)>,
    parked_at: FxHashMap<GroupId, u64>,
}

impl Contenders {
    /// Returns whether the first of some class has changed.
    pub fn put(&mut self, group: &GroupId, place: Option<(Class, Rank)>) -> bool {
        if self.places.get(group) == place.as_ref() {
            return false;
        }
        let was_first = self.unlist(group);
        self.places.remove(group);
        self.places.extend(place.map(|place| (group.clone(), place)));
        self.list(group) | was_first
    }

    pub fn firsts(&self) -> impl Iterator<Item = (&Class, &Rank)> {
        self.by_class.iter().filter_map(|(class, ranks)| Some((class, ranks.first()?)))
    }

    pub fn park(&mut self, group: &GroupId, epoch: u64) {
        self.unlist(group);
        if let Some((_, rank)) = self.places.get(group) {
            self.parked.insert((epoch, rank.clone()));
            self.parked_at.insert(group.clone(), epoch);
        }
    }

    pub fn was_parked_before(&self, group: &GroupId, epoch: u64) -> bool {
        self.parked_at.get(group).is_some_and(|parked_at| *parked_at < epoch)
    }

    pub fn has_parked_before(&self, epoch: u64) -> bool {
        self.parked.first().is_some_and(|(parked_at, _)| *parked_at < epoch)
    }

    /// Gives so many of the groups that were parked before the epoch another chance. Returns whether the first of some
    /// class has changed.
    pub fn unpark(&mut self, epoch: u64, most: usize) -> bool {
        let due = self.parked.iter().take_while(|(at, _)| *at < epoch).take(most);
        let due = Vec::from_iter(due.map(|(_, rank)| rank.group.clone()));
        due.iter().fold(false, |has_changed, group| self.list(group) | has_changed)
    }

    /// Puts the group back in its class. Returns whether that has made it the first there.
    pub fn list(&mut self, group: &GroupId) -> bool {
        let Some((class, rank)) = self.places.get(group) else { return false };
        if let Some(at) = self.parked_at.remove(group) {
            self.parked.remove(&(at, rank.clone()));
        }
        let ranks = self.by_class.entry(class.clone()).or_default();
        ranks.insert(rank.clone()) && ranks.first() == Some(rank)
    }

    fn unlist(&mut self, group: &GroupId) -> bool {
        let Some((class, rank)) = self.places.get(group) else { return false };
        if let Some(at) = self.parked_at.remove(group) {
            self.parked.remove(&(at, rank.clone()));
        }
        let Some(ranks) = self.by_class.get_mut(class) else { return false };
        let was_first = ranks.first() == Some(rank);
        if ranks.remove(rank) && ranks.is_empty() {
            self.by_class.remove(class);
        }
        was_first
    }
}
