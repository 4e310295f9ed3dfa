use crate::ledger::Ledger;
use crate::model::{Amount, Blocker, Name, QueueSpec, QueueState, Resource, Resources, times_in};

/// The most that a queue may use once one decision is made.
///
/// That is its quota, or its use before the decision if higher: a group that trades its holds for
/// pods takes nothing new, even from a queue whose quota has since been lowered or deleted.
pub struct Ceiling<'a> {
    pub queue: &'a Name,
    spec: Option<&'a QueueSpec>,
    used_before: Resources,
}

impl<'a> Ceiling<'a> {
    pub fn new(queue: &'a Name, spec: Option<&'a QueueSpec>, ledger: &Ledger) -> Self {
        Self { queue, spec, used_before: ledger.used(queue).clone() }
    }

    pub fn check(&self, ledger: &Ledger, demand: &Resources) -> Result<(), Blocker> {
        let exceeds = |(resource, needed): &(&Resource, Amount)| {
            self.headroom(ledger, resource).is_some_and(|headroom| *needed > headroom)
        };
        let Some((resource, needed)) = demand.iter().find(exceeds) else { return Ok(()) };
        let (queue, used) = (self.queue.clone(), ledger.used(self.queue).get(resource));
        Err(match self.spec {
            None => Blocker::QueueNotFound { queue },
            Some(QueueSpec { state: state @ QueueState::Invalid(_), .. }) => {
                Blocker::QueueNotOpen { queue, state: state.clone() }
            }
            Some(spec) => Blocker::Quota {
                resource: resource.clone(),
                needed,
                used: used.min(self.used_before.get(resource)),
                ahead: (used - self.used_before.get(resource)).max(0),
                quota: limit(spec, resource).unwrap_or(0),
                queue,
            },
        })
    }

    /// How many more pods with these requests the queue can take.
    pub fn room_for(&self, ledger: &Ledger, requests: &Resources) -> u32 {
        let times =
            requests.iter().filter_map(|(r, amount)| Some(times_in(self.headroom(ledger, r)?, amount)));
        times.min().unwrap_or(u32::MAX)
    }

    /// `None` where there is no ceiling.
    pub fn headroom(&self, ledger: &Ledger, resource: &Resource) -> Option<Amount> {
        let quota = self.spec.map_or(Some(0), |spec| limit(spec, resource))?;
        Some(quota.max(self.used_before.get(resource)) - ledger.used(self.queue).get(resource))
    }
}

fn limit(spec: &QueueSpec, resource: &Resource) -> Option<Amount> {
    if matches!(spec.state, QueueState::Invalid(_)) {
        return Some(0);
    }
    spec.quota.iter().find(|(limited, _)| limited == resource).map(|(_, amount)| *amount)
}
