//! Gets a volume for every member's PersistentVolumeClaims, or takes back all that was written.

use std::collections::BTreeMap;
use std::time::Duration;

use super::long_wait::LongWait;
use super::step::{Context, Prepare, Readiness};
use crate::group::{Group, World};
use crate::ledger::Storage;
use crate::model::*;

/// How long a gang keeps its room while it waits for volumes.
const PATIENCE: Duration = Duration::from_secs(600);
const RETRY_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Volumes {
    overdue_at: Time,
    wait: LongWait,
    /// The claims that have no volume yet.
    claims: BTreeMap<ObjectKey, Awaited>,
    has_failed: bool,
    blocker: Blocker,
}

#[derive(Clone)]
struct Awaited {
    /// The name of a pod that mounts the claim.
    pod: Name,
    /// `None` if another gang's admission, or an admin, has chosen its volume.
    write: Option<(Provision, WriteState)>,
}

#[derive(Clone, PartialEq)]
enum WriteState {
    New,
    /// An earlier request failed, and the next is due then.
    Retrying(Time),
    Requested,
    /// The write replaced this version of the object.
    Landed(Name),
    /// The watch has shown the write.
    Shown,
    /// It is tried once: a claim that stays tied to a node does no worse than with kube-scheduler.
    Withdrawing,
}

pub fn begin(context: &mut Context) -> Option<Box<dyn Prepare>> {
    let Context { slots, world, .. } = &*context;
    let (storage, mut claims) = (world.ledger().storage(), BTreeMap::new());
    for entry in slots.pods().filter_map(|pod| world.catalog().pods.get(&pod)) {
        for key in entry.pod.identity.claims().filter(|key| !storage.has_volume(key)) {
            let write = selected_earlier(storage, &key).map(|provision| (provision, WriteState::Shown));
            claims.entry(key).or_insert(Awaited { pod: entry.pod.name.clone(), write });
        }
        for provision in entry.charge.iter().flat_map(|id| &world.ledger().get(*id).provisions) {
            claims
                .entry(provision.claim.clone())
                .and_modify(|it| it.write = Some((provision.clone(), WriteState::New)));
        }
    }
    let blocker = first_awaited(&claims)?;
    let wait = LongWait::begin(context, |pod| !pod.identity.mounts.is_empty());
    Some(Box::new(Volumes { overdue_at: world.now() + PATIENCE, wait, claims, has_failed: false, blocker }))
}

impl Prepare for Volumes {
    fn advance(&mut self, context: &mut Context) -> Readiness {
        if self.has_failed || self.wait.must_give_way(context) {
            return Readiness::Failed(None);
        }
        let Context { group, world, .. } = context;
        self.claims.retain(|key, _| !world.ledger().storage().has_volume(key));
        let Some(blocker) = first_awaited(&self.claims) else {
            LongWait::end(context);
            return Readiness::Ready;
        };
        self.blocker = blocker;
        let overdue = (self.overdue_at <= world.now()).then_some(ClaimTrouble::Overdue(PATIENCE));
        for (key, awaited) in &mut self.claims {
            if let Some(trouble) = awaited.go_on(key, group, world).err().or(overdue.clone()) {
                awaited.back_off(key, trouble, world);
                self.has_failed = true;
            }
        }
        if self.has_failed { Readiness::Failed(None) } else { Readiness::Pending }
    }

    fn undo(&mut self, Context { group, slots, world }: &mut Context) -> bool {
        self.claims.retain(|key, Awaited { write, .. }| {
            let Some((provision, state)) = write else { return false };
            let is_under_way = world.steps().pending_for(&Target::VolumeClaim(key.clone())).is_some();
            match state {
                WriteState::Withdrawing => return is_under_way,
                _ if *state == WriteState::New || world.ledger().storage().has_volume(key) => return false,
                // With no pod left the admission ends now, and cannot wait for the answer.
                _ if is_under_way && !slots.is_empty() => {}
                _ => {
                    world.request(group.id(), Verb::Withdraw(Box::new(provision.clone())), None);
                    *state = WriteState::Withdrawing;
                }
            }
            true
        });
        if !self.claims.is_empty() {
            world.wake(group.id(), world.now() + RETRY_AFTER);
        }
        self.claims.is_empty()
    }

    fn deadline(&self) -> Time {
        self.overdue_at.min(self.wait.latest_start)
    }

    fn blocker(&self) -> Option<&Blocker> {
        Some(&self.blocker)
    }

    fn on_outcome(&mut self, verb: Verb, outcome: Outcome, Context { world, .. }: &mut Context) {
        let Verb::Provide { provision, version } = verb else { return };
        let Some(awaited) = self.claims.get_mut(&provision.claim) else { return };
        let Some((_, state @ WriteState::Requested)) = &mut awaited.write else { return };
        match outcome {
            Outcome::Done => *state = WriteState::Landed(version),
            Outcome::Refused(words) => {
                awaited.back_off(&provision.claim, ClaimTrouble::Refused(words), world);
                self.has_failed = true;
            }
            Outcome::Throttled(pause) => *state = WriteState::Retrying(world.now() + pause),
            _ => *state = WriteState::Retrying(world.now() + RETRY_AFTER),
        }
    }
}

impl Awaited {
    fn go_on(&mut self, key: &ObjectKey, group: &Group, world: &mut World) -> Result<(), ClaimTrouble> {
        let storage = world.ledger().storage();
        let claim = match storage.claim(key) {
            Some(claim @ VolumeClaim { state: ClaimState::Unbound, .. }) => claim,
            Some(VolumeClaim { state: ClaimState::Binding | ClaimState::Bound(_), .. }) => return Ok(()),
            _ => return Err(ClaimTrouble::Retracted),
        };
        let Some((provision, state)) = &mut self.write else {
            return storage.source(key, claim).map(drop).ok_or(ClaimTrouble::Retracted);
        };
        let version = match (storage.shown_source(key, claim), &provision.source) {
            // A new volume names its claim a moment before the claim is bound.
            (Some(shown), source) if shown == *source || matches!(shown, Source::Volume(_)) => {
                *state = WriteState::Shown;
                return Ok(());
            }
            (Some(_), _) => None,
            (None, Source::Node(_)) => Some(&claim.version),
            (None, Source::Volume(name)) => {
                storage.volume(name).filter(|it| it.available && it.claim.is_none()).map(|it| &it.version)
            }
        };
        let version = version.ok_or(ClaimTrouble::Retracted)?.clone();
        let is_under_way = world.steps().pending_for(&Target::VolumeClaim(key.clone())).is_some();
        match state {
            // A provisioner that cannot serve the node removes the annotation, to ask for another.
            WriteState::Shown => return Err(ClaimTrouble::Retracted),
            WriteState::Landed(replaced) if *replaced != version => return Err(ClaimTrouble::Retracted),
            WriteState::Retrying(at) if *at > world.now() => world.wake(group.id(), *at),
            WriteState::New | WriteState::Retrying(_) if is_under_way => {
                world.wake(group.id(), world.now() + RETRY_AFTER)
            }
            WriteState::New | WriteState::Retrying(_) => {
                world.request(
                    group.id(),
                    Verb::Provide { provision: Box::new(provision.clone()), version },
                    None,
                );
                *state = WriteState::Requested;
            }
            _ => {}
        }
        Ok(())
    }

    fn back_off(&self, key: &ObjectKey, trouble: ClaimTrouble, world: &mut World) {
        let node = match &self.write {
            Some((Provision { source: Source::Node(node), .. }, _)) => Some(node.clone()),
            _ => None,
        };
        if world.ledger().storage().claim(key).is_some_and(|claim| claim.state == ClaimState::Unbound) {
            let now = world.now();
            world.ledger_mut().backoffs_mut().record(key, trouble, node, now);
            world.note_volume_claim(key.clone());
        }
    }
}

fn first_awaited(claims: &BTreeMap<ObjectKey, Awaited>) -> Option<Blocker> {
    let ((_, claim), awaited) = claims.first_key_value()?;
    Some(Blocker::Claim { pod: awaited.pod.clone(), claim: claim.clone(), trouble: ClaimTrouble::Awaited })
}

/// A node that was selected before a restart is this admission's to take back.
fn selected_earlier(storage: &Storage, key: &ObjectKey) -> Option<Provision> {
    let claim = storage.claim(key)?;
    Some(Provision {
        claim: key.clone(),
        claim_uid: claim.uid.clone(),
        source: Source::Node(claim.selected_node.clone()?),
    })
}
