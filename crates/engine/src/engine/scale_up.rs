//! Which of the pods that wait for nodes may call for more of them.
//!
//! Only those that would fit their quota together, in the order in which they would be served, may.
//! Otherwise an autoscaler would buy nodes for gangs that could not use them.

use super::Engine;
use crate::ledger::Ledger;
use crate::lifecycle::{BeyondQuota, Group, Member, Standing, request};
use crate::model::{Blocker, GroupId, Resources};
use crate::policy::quota::Ceiling;
use crate::policy::reservations;

impl Engine {
    pub(super) fn judge_scale_up(&mut self) {
        let Self { groups, line, world, .. } = self;
        let short: Vec<&Group> = line
            .groups()
            .filter_map(|id| groups.get(id).map(Box::as_ref))
            .filter(|group| group.lacks_nodes() && world.queues.has_quota(&group.queue))
            .collect();
        let ceilings: Vec<_> = short
            .iter()
            .map(|it| Ceiling::strict(&it.queue, &world.queues).borrowing(it.preemptible))
            .collect();

        let verdicts: Vec<(GroupId, BeyondQuota)> = world.ledger.suppose(|ledger| {
            world.reservations.all.iter().for_each(|reservation| reservation.lift(ledger));
            let minimums: Vec<_> =
                short.iter().zip(&ceilings).map(|(group, ceiling)| minimum(group, ceiling, ledger)).collect();
            let all = short.iter().zip(&ceilings).zip(minimums);
            all.map(|((group, ceiling), minimum)| {
                (group.id.clone(), with_extras(group, ceiling, minimum, ledger))
            })
            .collect()
        });
        for (id, verdict) in verdicts {
            let Some(group) = self.groups.get_mut(&id) else { continue };
            let is_news = group.beyond_quota.as_ref().is_none_or(|old| old.first != verdict.first);
            group.beyond_quota = Some(Box::new(verdict));
            self.changed_groups.extend(is_news.then_some(id));
        }
    }
}

/// Promises the group its minimum, and returns how many pods of each waiting cohort that is.
fn minimum(group: &Group, ceiling: &Ceiling, ledger: &mut Ledger) -> Result<Vec<u32>, Blocker> {
    let (counts, demand) = request::least_demand(group, ledger);
    ceiling.check(ledger, &demand)?;
    reservations::reserve(ledger, Some(&group.queue), demand);
    Ok(counts)
}

fn with_extras(
    group: &Group,
    ceiling: &Ceiling,
    minimum: Result<Vec<u32>, Blocker>,
    ledger: &mut Ledger,
) -> BeyondQuota {
    let (counts, mut blocker) =
        minimum.map_or_else(|blocker| (None, Some(blocker)), |counts| (Some(counts), None));
    let mut first = Vec::new();
    for (index, cohort) in group.members.with(Standing::Waiting).enumerate() {
        let requests = &cohort.template.shape.requests;
        let within = counts.as_ref().map_or(0, |counts| {
            let extras = (cohort.size() - counts[index]).min(ceiling.room_for(ledger, requests));
            let mut demand = Resources::default();
            demand.add(requests, extras.into());
            reservations::reserve(ledger, Some(&group.queue), demand);
            counts[index] + extras
        });
        if let Some(member) = cohort.pods.iter().nth(within as usize) {
            first.push((cohort.template.clone(), Member::clone(member)));
            blocker = blocker.or_else(|| ceiling.check(ledger, requests).err());
        }
    }
    BeyondQuota { first, blocker }
}
