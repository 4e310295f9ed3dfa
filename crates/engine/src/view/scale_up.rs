//! Which of the pods that wait for nodes may call for more of them.
//!
//! Only those that would fit their quota together, in the order in which they would be served, may.
//! Otherwise an autoscaler would buy nodes for gangs that could not use them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::admission::{added_bill, minimum_pods};
use crate::contention::Earmark;
use crate::group::{Catalog, Group, Groups, Likeness, Member, MemberSet, MemberState, PodEntry, World};
use crate::ledger::{Ledger, Purpose};
use crate::model::{Bill, Blocker, GroupId};
use crate::queueing::Line;

/// A group is judged a moment after it is found to lack nodes, if its queue has a quota.
#[derive(Clone, Default)]
pub struct ScaleUp(FxHashMap<GroupId, BeyondQuota>);

/// The waiting members that more nodes would not help, as their queue could not take them too.
#[derive(Clone)]
struct BeyondQuota {
    /// The oldest such pod of each member set that has any.
    first: Vec<(Likeness, Member)>,
    blocker: Option<Blocker>,
}

impl ScaleUp {
    pub fn forget(&mut self, group: &GroupId) {
        self.0.remove(group);
    }

    /// The group's blocker, unless that would call for nodes that the pod's queue could not use.
    pub fn blocker_of<'a>(
        &'a self,
        pod: &PodEntry,
        group: &'a Group,
        catalog: &Catalog,
    ) -> Option<&'a Blocker> {
        if !is_judged(group, catalog) {
            return group.blocker();
        }
        let beyond = self.0.get(group.id())?;
        let own = (pod.likeness(), Member::of(&pod.pod));
        let is_beyond = beyond.first.iter().any(|(likeness, first)| *likeness == own.0 && *first <= own.1);
        if is_beyond { beyond.blocker.as_ref() } else { group.blocker() }
    }

    /// Returns the groups for which the answer has changed.
    pub fn judge(&mut self, line: &Line, groups: &Groups, world: &mut World) -> Vec<GroupId> {
        let (ledger, catalog) = world.split();
        let short =
            Vec::from_iter(line.groups().filter_map(|id| groups.get(id)).filter(|it| is_judged(it, catalog)));
        ledger.suppose(|ledger| {
            ledger.release_all(&ledger.all_reserved());
            let minimums = Vec::from_iter(short.iter().map(|group| {
                let bill = group.minimum_demand().map(|_| added_bill(group, ledger));
                promise(group, bill.unwrap_or_default(), catalog, ledger)
            }));
            let mut changed = Vec::new();
            for (group, minimum) in short.into_iter().zip(minimums) {
                let new = with_extras(group, minimum, catalog, ledger);
                changed.extend(
                    self.0
                        .get(group.id())
                        .is_none_or(|old| old.first != new.first)
                        .then(|| group.id().clone()),
                );
                self.0.insert(group.id().clone(), new);
            }
            changed
        })
    }
}

fn is_judged(group: &Group, catalog: &Catalog) -> bool {
    group.lacks_nodes() && catalog.queues.has_quota(group.queue())
}

/// Sets the quota aside for the group, if it is there.
fn promise(group: &Group, bill: Bill, catalog: &Catalog, ledger: &mut Ledger) -> Result<(), Blocker> {
    group.allowance(catalog).check(ledger, &bill)?;
    Earmark { bill, ..Earmark::default() }.hold(group, &Purpose::Preemption, ledger);
    Ok(())
}

fn with_extras(
    group: &Group,
    minimum: Result<(), Blocker>,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> BeyondQuota {
    let (allowance, needed, has_minimum) = (group.allowance(catalog), minimum_pods(group), minimum.is_ok());
    let mut beyond = BeyondQuota { first: Vec::new(), blocker: minimum.err() };
    for set in in_order_of_service(group) {
        let (requests, mut within) = (&set.template.shape.requests, 0);
        // The pods of a segment are bound together, so quota for some of them is of no use.
        let step = if set.segment.is_some() { set.size() } else { 1 };
        if has_minimum {
            within =
                needed.iter().find(|(chosen, _)| std::ptr::eq(*chosen, set)).map_or(0, |(_, count)| *count);
            let room = allowance.room_for(ledger, requests);
            let extras = (set.size() - within).min(room - room % step);
            within +=
                promise(group, Bill::of(&requests.times(extras), []), catalog, ledger).map_or(0, |()| extras);
        }
        if let Some(member) = set.pods.iter().nth(within as usize) {
            beyond.first.push((Likeness::clone(set), member.clone()));
            beyond.blocker = beyond
                .blocker
                .or_else(|| allowance.check(ledger, &Bill::of(&requests.times(step), [])).err());
        }
    }
    beyond
}

/// The waiting members: the segments as they would be taken in, and then the rest.
fn in_order_of_service(group: &Group) -> Vec<&MemberSet> {
    let (offers, _) = group.offers();
    let places = BTreeMap::from_iter(offers.iter().map(|offer| &offer.segment).zip(0..));
    let mut sets = Vec::from_iter(group.members().with(MemberState::Waiting));
    sets.sort_by_key(|set| set.segment.as_ref().and_then(|it| places.get(it)).unwrap_or(&usize::MAX));
    sets
}
