//! The first stage of an admission: every member's claims get their volumes, or all that was written is
//! taken back. Each review looks at the claims afresh, so no event can be missed.

use std::collections::BTreeMap;
use std::time::Duration;

use super::world::World;
use crate::ledger::{ChargeId, Storage};
use crate::model::*;

/// How long a gang keeps its room while it waits for volumes.
const PATIENCE: Duration = Duration::from_secs(600);
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub struct Preparation {
    deadline: Time,
    /// The claims that have no volume yet.
    claims: BTreeMap<ObjectKey, Awaited>,
    /// It has failed, and the writes that are left are being withdrawn.
    failed: bool,
    blocker: Blocker,
}

struct Awaited {
    /// A pod that mounts it, as whose steps the writes go.
    pod: Uid,
    pod_name: Name,
    /// `None` if another gang's admission, or an admin, has chosen its volume.
    write: Option<(Provision, State)>,
}

enum State {
    Due {
        at: Time,
        tried: bool,
    },
    Sent,
    /// It replaced this version of the object.
    Landed(Name),
    /// The watch has shown it.
    Shown,
}

pub enum Verdict {
    /// Look again by this time.
    Pending(Time),
    Ready,
    Failed,
}

impl Preparation {
    /// `None` if every claim is bound.
    pub fn new(slots: &[(Uid, ChargeId)], world: &World) -> Option<Self> {
        let storage = world.ledger.storage();
        let mut claims = BTreeMap::new();
        for &(pod, charge) in slots {
            let charge = world.ledger.get(charge);
            for key in charge.occupant.identity.claims().filter(|key| !storage.has_volume(key)) {
                let pod_name = world.pods.get(&pod).map(|entry| entry.pod.name.clone()).unwrap_or_default();
                let write = selected_earlier(storage, &key).map(|provision| (provision, State::Shown));
                claims.entry(key).or_insert(Awaited { pod, pod_name, write });
            }
            for provision in &charge.provisions {
                let write = Some((provision.clone(), State::Due { at: world.now, tried: false }));
                claims.entry(provision.claim.clone()).and_modify(|awaited| awaited.write = write);
            }
        }
        let blocker = first_awaited(&claims)?;
        Some(Self { deadline: world.now + PATIENCE, claims, failed: false, blocker })
    }

    pub fn blocker(&self) -> &Blocker {
        &self.blocker
    }

    /// `broken` says that the admission is lost for another cause. `carrier` is a pod that is still in it.
    pub fn advance(&mut self, world: &mut World, broken: bool, carrier: Option<Uid>) -> Verdict {
        self.claims.retain(|key, _| !world.ledger.storage().has_volume(key));
        self.failed |= broken;
        if !self.failed {
            let Some(blocker) = first_awaited(&self.claims) else { return Verdict::Ready };
            let overdue = (self.deadline <= world.now).then_some(ClaimTrouble::Overdue(PATIENCE));
            let mut wake = self.deadline;
            for (key, awaited) in &mut self.claims {
                if let Some(trouble) = awaited.go_on(key, world, &mut wake).err().or(overdue.clone()) {
                    awaited.set_back(key, trouble, world);
                    self.failed = true;
                }
            }
            self.blocker = blocker;
            if !self.failed {
                return Verdict::Pending(wake);
            }
        }

        self.claims.retain(|_, it| {
            it.write.as_ref().is_some_and(|(_, state)| !matches!(state, State::Due { tried: false, .. }))
        });
        let Some(carrier) = carrier.filter(|_| !self.claims.is_empty()) else { return Verdict::Failed };
        for Awaited { pod, write, .. } in self.claims.values() {
            let pod =
                if world.pods.get(pod).is_some_and(|entry| entry.charge.is_some()) { *pod } else { carrier };
            if let Some((provision, _)) = write.as_ref().filter(|_| !world.steps.is_pending(pod)) {
                world.steps.request(pod, Verb::Withdraw(Box::new(provision.clone())), None);
            }
        }
        Verdict::Pending(world.now + PATIENCE)
    }

    pub fn on_outcome(&mut self, world: &mut World, verb: Verb, outcome: Outcome) {
        let (key, version) = match verb {
            Verb::Provide { provision, version } => (provision.claim, version),
            // It is tried once: a claim that stays tied to a node does no worse than with kube-scheduler.
            Verb::Withdraw(provision) => return drop(self.claims.remove(&provision.claim)),
            _ => return,
        };
        let Some(awaited) = self.claims.get_mut(&key) else { return };
        let Some((_, state @ State::Sent)) = &mut awaited.write else { return };
        let again_after = |pause| State::Due { at: world.now + pause, tried: true };
        match outcome {
            Outcome::Done => *state = State::Landed(version),
            Outcome::Refused(words) => {
                awaited.set_back(&key, ClaimTrouble::Refused(words), world);
                self.failed = true;
            }
            Outcome::Throttled(pause) => *state = again_after(pause),
            _ => *state = again_after(RETRY_AFTER),
        }
    }
}

impl Awaited {
    fn go_on(&mut self, key: &ObjectKey, world: &mut World, wake: &mut Time) -> Result<(), ClaimTrouble> {
        let storage = world.ledger.storage();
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
                *state = State::Shown;
                return Ok(());
            }
            (Some(_), _) => None,
            (None, Source::Node(_)) => Some(&claim.version),
            (None, Source::Volume(name)) => {
                storage.volume(name).filter(|it| it.available && it.claim.is_none()).map(|it| &it.version)
            }
        };
        let version = version.ok_or(ClaimTrouble::Retracted)?.clone();
        match state {
            // A provisioner that cannot serve the node removes the annotation, to ask for another.
            State::Shown => return Err(ClaimTrouble::Retracted),
            State::Landed(replaced) if *replaced != version => return Err(ClaimTrouble::Retracted),
            State::Due { at, .. } if *at > world.now => *wake = (*wake).min(*at),
            State::Due { .. } if !world.steps.is_pending(self.pod) => {
                world.steps.request(
                    self.pod,
                    Verb::Provide { provision: Box::new(provision.clone()), version },
                    None,
                );
                *state = State::Sent;
            }
            _ => {}
        }
        Ok(())
    }

    fn set_back(&self, key: &ObjectKey, trouble: ClaimTrouble, world: &mut World) {
        let node = match &self.write {
            Some((Provision { source: Source::Node(node), .. }, _)) => Some(node.clone()),
            _ => None,
        };
        if world.ledger.storage().claim(key).is_some_and(|claim| claim.state == ClaimState::Unbound) {
            world.ledger.backoffs_mut().record(key, trouble, node, world.now);
            world.claims_to_reevaluate.insert(key.clone());
        }
    }
}

fn first_awaited(claims: &BTreeMap<ObjectKey, Awaited>) -> Option<Blocker> {
    let ((_, claim), awaited) = claims.first_key_value()?;
    Some(Blocker::Claim {
        pod: awaited.pod_name.clone(),
        claim: claim.clone(),
        trouble: ClaimTrouble::Awaited,
    })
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
