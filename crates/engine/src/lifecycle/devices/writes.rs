//! Writes to claims: reserving them for an admission, and giving back what a failed one got.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Write, note_claim};
use crate::ledger::Allotment;
use crate::lifecycle::group::Group;
use crate::lifecycle::members::Standing;
use crate::lifecycle::volumes::Verdict;
use crate::lifecycle::world::World;
use crate::model::*;

const RETRY_AFTER: Duration = Duration::from_millis(500);
/// How long the watch may take to show a write, and how long a refused one rests.
const SETTLES_WITHIN: Duration = Duration::from_secs(10);

/// An admission's stage in which every member's claims are allocated, and reserved for it.
pub fn prepare(world: &mut World, members: impl Iterator<Item = Uid>) -> Verdict {
    let mut lacking = BTreeMap::<_, (_, Vec<_>)>::new();
    for entry in members.filter_map(|uid| world.pods.get(&uid)) {
        let mut allotments = entry.charge.iter().flat_map(|charge| &world.ledger.get(*charge).allotments);
        for key in entry.pod.identity.device_claims() {
            let (Some(claim), Some(allotment @ Allotment { allocation, .. })) =
                (world.ledger.devices().claim(&key), allotments.next())
            else {
                return Verdict::Failed;
            };
            if claim.trouble.is_some()
                || world.ledger.devices().is_contested(allotment)
                || world.claim_book.releases(&key)
                || world.claim_book.allocation(&key, claim).is_some_and(|it| it.picks != allocation.picks)
            {
                return Verdict::Failed;
            }
            if !claim.consumers.contains(&entry.pod.uid) {
                lacking.entry(key).or_insert((allocation.clone(), Vec::new())).1.push(entry.pod.reference());
            }
        }
    }
    let wakes = lacking.into_iter().map(|(key, (allocation, pods))| {
        let carrier = pods[0].uid;
        write(world, key, carrier, |world, claim| match claim.allocation {
            None if !claim.is_protected => ClaimChange::Protect,
            None => ClaimChange::Reserve { pods, allocation: Some(with_configs(world, claim, allocation)) },
            Some(_) => ClaimChange::Reserve { pods, allocation: None },
        })
    });
    wakes.min().map_or(Verdict::Ready, Verdict::Pending)
}

fn with_configs(world: &World, claim: &DeviceClaim, allocation: Shared<Allocation>) -> NewAllocation {
    let config =
        |pick: &Pick| Some((pick.request.clone(), world.ledger.devices().class(&pick.class)?.config.clone()));
    let mut class_configs: Vec<_> = allocation.picks.iter().filter_map(config).collect();
    class_configs.dedup();
    NewAllocation { allocation, claim_config: claim.config.clone(), class_configs }
}

/// Gives back what the claims of a blocked group's pods got in an admission that failed, or was cut short.
pub fn release_strays(group: &mut Group, world: &mut World) {
    if world.claim_book.users.is_empty() || world.paused {
        return;
    }
    let mut strays = BTreeMap::<_, Vec<_>>::new();
    let waiting = group.members.that(Standing::is_pending).flat_map(|cohort| &cohort.pods);
    for pod in waiting.filter_map(|member| Some(&world.pods.get(&member.uid)?.pod)) {
        let is_reserved = |key: &ObjectKey| {
            world.ledger.devices().claim(key).is_some_and(|claim| claim.consumers.contains(&pod.uid))
        };
        pod.identity
            .device_claims()
            .filter(is_reserved)
            .for_each(|key| strays.entry(key).or_default().push(pod.uid));
    }
    for (key, pods) in strays {
        let wake = write(world, key, pods[0], |_, claim| ClaimChange::Release {
            deallocate: claim.is_protected && claim.consumers.iter().all(|it| pods.contains(it)),
            pods,
        });
        group.wake_at(wake);
    }
}

/// Sends the change as a step of the carrier, unless another is under way. Returns when to look again.
fn write(
    world: &mut World,
    key: ObjectKey,
    carrier: Uid,
    change: impl FnOnce(&World, &DeviceClaim) -> ClaimChange,
) -> Time {
    let (last, later) = (world.claim_book.writes.get(&key), world.now + SETTLES_WITHIN);
    if world.steps.is_pending(carrier) || last.is_some_and(|last| world.steps.is_pending(last.carrier)) {
        return later;
    }
    if let Some(last) = last.filter(|last| last.next_try > world.now) {
        return last.next_try;
    }
    let Some(claim) = world.ledger.devices().claim(&key) else { return later };
    let (version, change) = (claim.version.clone(), change(world, claim));
    let releases = matches!(change, ClaimChange::Release { .. });
    world.claim_book.to_reevaluate.extend(releases.then(|| key.clone()));
    world.claim_book.writes.insert(
        key.clone(),
        Write { version: version.clone(), carrier, next_try: world.now + RETRY_AFTER, releases },
    );
    world.steps.request(carrier, Verb::Claim(Box::new(ClaimWrite { claim: key, version, change })), None);
    later
}

pub fn on_outcome(world: &mut World, sent: &ClaimWrite, outcome: &Outcome) {
    let pause = match outcome {
        Outcome::Done => SETTLES_WITHIN,
        Outcome::Refused(_) if matches!(sent.change, ClaimChange::Release { .. }) => SETTLES_WITHIN,
        Outcome::Throttled(pause) => *pause,
        _ => RETRY_AFTER,
    };
    if let Some(write) =
        world.claim_book.writes.get_mut(&sent.claim).filter(|write| write.version == sent.version)
    {
        write.next_try = world.now + pause;
    }
    let book = &mut world.claim_book;
    let Some(unseen) = book.unseen.get_mut(&sent.claim).filter(|it| it.version == sent.version) else {
        return;
    };
    match outcome {
        Outcome::Done => unseen.until = Time::NEVER,
        Outcome::Refused(_) | Outcome::Throttled(_) if unseen.sends == 1 => {
            book.unseen.remove(&sent.claim);
            note_claim(world, &sent.claim);
        }
        Outcome::Refused(_) | Outcome::Throttled(_) => unseen.sends -= 1,
        _ => {}
    }
}
