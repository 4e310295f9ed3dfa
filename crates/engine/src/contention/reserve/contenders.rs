//! The blocked groups, by what they wait for. Only the first of each kind may reserve.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::group::{Catalog, Group};
use crate::ledger::{Change, Ledger};
use crate::model::{Constraints, GroupId, Name, Rank, Resource, Shared};
use crate::place;
use crate::queueing::order::USERS_COMPARED;

/// Only so many classes of one queue may reserve at once: those whose first groups come first.
pub const MAX_CLASSES: usize = 64;
/// So many of a queue's parked groups are judged again at a time.
const UNPARKED_AT_ONCE: usize = 64;

/// Groups of one queue that want the same hardware.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub queue: Name,
    /// Set if its users take turns, or each has a quota.
    pub user: Option<Name>,
    pub constraints: Shared<Constraints>,
    pub resource: Resource,
    pub may_borrow: bool,
    /// The Booking that is their own.
    pub booking: Option<Name>,
}

impl Class {
    /// `None` unless the group asks for its minimum, and can be judged.
    pub fn and_rank_of(group: &Group, catalog: &Catalog) -> Option<(Self, Rank)> {
        if group.is_too_costly() {
            return None;
        }
        let (demand, main) = (group.minimum_demand()?, group.main_shape()?);
        let (constraints, resource) = (main.constraints.clone(), place::packed_by(main).clone());
        let tells_users_apart = catalog.queues.tells_users_apart(group.queue());
        let class = Self {
            queue: group.queue().clone(),
            user: tells_users_apart.then(|| group.terms().user.clone()),
            constraints,
            resource,
            may_borrow: group.terms().preemptible,
            booking: group.own_booking(catalog).map(|(name, _)| name.clone()),
        };
        Some((class, demand.rank.clone()))
    }
}

/// The change that a parked group waits for, and the ledger's count of those when it was parked.
type Parking = (Change, u64);

#[derive(Clone, Default)]
pub struct Contenders {
    places: FxHashMap<GroupId, (Class, Rank)>,
    by_class: BTreeMap<Class, BTreeSet<Rank>>,
    /// The first of each class, by queue.
    firsts: FxHashMap<Name, BTreeMap<Rank, Class>>,
    /// The queues whose firsts have changed since they were last taken.
    changed: BTreeSet<Name>,
    /// The groups that have been listed since they were last checked for whether they could ever fit.
    unchecked: FxHashSet<GroupId>,
    /// Groups that could never fit, by queue. They are in no class.
    parked: BTreeMap<Name, BTreeSet<(Parking, Rank)>>,
    parked_at: FxHashMap<GroupId, Parking>,
    /// The ledger's count of changes to capacity when no parked group was last found due.
    unparked_at: u64,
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

    pub fn is_empty(&self) -> bool {
        self.by_class.is_empty()
    }

    /// The first group of each of the queue's classes that may reserve, by rank. Where users are told apart, only a round
    /// can tell which of them come first.
    pub fn firsts_of(&self, queue: &Name) -> impl Iterator<Item = (&Class, &Rank)> + use<'_> {
        let firsts = self.firsts.get(queue).into_iter().flatten().enumerate();
        let within = firsts.take_while(|(index, (_, it))| {
            *index < if it.user.is_some() { USERS_COMPARED } else { MAX_CLASSES }
        });
        within.map(|(_, (rank, class))| (class, rank))
    }

    /// In order.
    pub fn members_of(&self, class: &Class) -> impl Iterator<Item = &Rank> + use<'_> {
        self.by_class.get(class).into_iter().flatten()
    }

    pub fn take_changed(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.changed)
    }

    /// One of the queue's firsts that is yet to be checked. It counts as checked from now on.
    pub fn take_unchecked(&mut self, queue: &Name) -> Option<GroupId> {
        let group = self
            .firsts_of(queue)
            .map(|(_, rank)| &rank.group)
            .find(|it| self.unchecked.contains(*it))?
            .clone();
        self.unchecked.take(&group)
    }

    /// Takes the group out of its class until the next such change. Returns whether it was the first there.
    pub fn park(&mut self, group: &GroupId, until: Change, ledger: &Ledger) -> bool {
        let (was_first, parking) = (self.unlist(group), (until, ledger.count_of(until)));
        if let Some((class, rank)) = self.places.get(group) {
            self.parked.entry(class.queue.clone()).or_default().insert((parking, rank.clone()));
            self.parked_at.insert(group.clone(), parking);
        }
        was_first
    }

    pub fn is_due(&self, group: &GroupId, ledger: &Ledger) -> bool {
        self.parked_at.get(group).is_some_and(|(change, count)| *count < ledger.count_of(*change))
    }

    pub fn may_have_due(&self, ledger: &Ledger) -> bool {
        !self.parked.is_empty() && self.unparked_at < ledger.count_of(Change::Capacity)
    }

    /// Gives some of each queue's groups that are due another chance, but for the `overdrawn` queues'. Returns whether the
    /// first of some class has changed.
    pub fn unpark(&mut self, overdrawn: &BTreeSet<Name>, ledger: &Ledger) -> bool {
        if !self.may_have_due(ledger) {
            return false;
        }
        let (mut due, mut are_any_left) = (Vec::new(), false);
        for (queue, parked) in &self.parked {
            // Those that wait for capacity come first in the set, and each kind has its oldest first.
            let is_due = |((change, count), _): &&(Parking, Rank)| *count < ledger.count_of(*change);
            let of_capacity = parked.iter().take_while(|it| it.0.0 == Change::Capacity && is_due(it));
            let may_have_hardware = parked.last().is_some_and(|it| it.0.0 == Change::Hardware);
            let of_hardware = parked.iter().take(if may_have_hardware { usize::MAX } else { 0 });
            let of_hardware = of_hardware.skip_while(|it| it.0.0 != Change::Hardware).take_while(is_due);
            let mut all = of_capacity.chain(of_hardware).map(|(_, rank)| rank.group.clone());
            due.extend(all.by_ref().take(if overdrawn.contains(queue) { 0 } else { UNPARKED_AT_ONCE }));
            are_any_left |= all.next().is_some();
        }
        if !are_any_left {
            self.unparked_at = ledger.count_of(Change::Capacity);
        }
        due.iter().fold(false, |has_changed, group| self.list(group) | has_changed)
    }

    /// Puts the group back in its class. Returns whether that has made it the first there.
    pub fn list(&mut self, group: &GroupId) -> bool {
        self.end_parking(group);
        let Some((class, rank)) = self.places.get(group) else { return false };
        self.unchecked.insert(group.clone());
        self.changed.insert(class.queue.clone());
        let ranks = self.by_class.entry(class.clone()).or_default();
        let old = ranks.first().cloned();
        let is_new_first = ranks.insert(rank.clone()) && ranks.first() == Some(rank);
        if is_new_first {
            let firsts = self.firsts.entry(class.queue.clone()).or_default();
            old.iter().for_each(|old| _ = firsts.remove(old));
            firsts.insert(rank.clone(), class.clone());
        }
        is_new_first
    }

    fn unlist(&mut self, group: &GroupId) -> bool {
        self.end_parking(group);
        let Some((class, rank)) = self.places.get(group) else { return false };
        self.unchecked.remove(group);
        let Some(ranks) = self.by_class.get_mut(class) else { return false };
        let was_first = ranks.first() == Some(rank);
        ranks.remove(rank);
        if let (true, Some(firsts)) = (was_first, self.firsts.get_mut(&class.queue)) {
            firsts.remove(rank);
            firsts.extend(ranks.first().map(|next| (next.clone(), class.clone())));
            if firsts.is_empty() {
                self.firsts.remove(&class.queue);
            }
            self.changed.insert(class.queue.clone());
        }
        if ranks.is_empty() {
            self.by_class.remove(class);
        }
        was_first
    }

    fn end_parking(&mut self, group: &GroupId) {
        let Some((parking, (class, rank))) = self.parked_at.remove(group).zip(self.places.get(group)) else {
            return;
        };
        if self
            .parked
            .get_mut(&class.queue)
            .is_some_and(|it| it.remove(&(parking, rank.clone())) && it.is_empty())
        {
            self.parked.remove(&class.queue);
        }
    }
}
