//! The first stage of an admission: every member's claims get their volumes, or all that was written is
//! taken back. Each review looks at the claims afresh, so no event can be missed.

use std::time::Duration;

use super::world::World;
use crate::ledger::{ChargeId, Ledger, Storage};
use crate::model::*;

/// How long a gang keeps its room while it waits for volumes.
const PATIENCE: Duration = Duration::from_secs(600);
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub struct Preparation {
    deadline: Time,
    pods: Vec<Uid>,
    writes: Vec<Write>,
    /// Set once it has failed. What is left in `writes` is then being withdrawn.
    failure: Option<Option<Blocker>>,
    /// The first claim that has no volume.
    awaited: Option<Blocker>,
}

struct Write {
    pod: Uid,
    provision: Provision,
    state: State,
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
    /// With no blocker if the cause was not the volumes.
    Failed(Option<Blocker>),
}

impl Preparation {
    /// `None` if every claim is bound.
    pub fn new(slots: &[(Uid, ChargeId)], world: &World) -> Option<Self> {
        let ledger = &world.ledger;
        let pods = slots.iter().filter(|(_, charge)| unbound_claim(ledger, *charge).is_some());
        let pods = Some(pods.map(|(pod, _)| *pod).collect::<Vec<_>>()).filter(|pods| !pods.is_empty())?;
        let writes = slots.iter().flat_map(|&(pod, charge)| {
            let state = || State::Due { at: world.now, tried: false };
            ledger.get(charge).provisions.iter().map(move |it| Write {
                pod,
                provision: it.clone(),
                state: state(),
            })
        });
        Some(Self {
            deadline: world.now + PATIENCE,
            pods,
            writes: writes.collect(),
            failure: None,
            awaited: None,
        })
    }

    pub fn blocker(&self) -> Option<&Blocker> {
        self.failure.iter().flatten().chain(&self.awaited).next()
    }

    /// `broken` says that the admission is lost for another cause.
    pub fn advance(&mut self, world: &mut World, broken: bool) -> Verdict {
        if self.failure.is_none() {
            match if broken { Err(None) } else { self.go_on(world).map_err(Some) } {
                Ok(verdict) => return verdict,
                Err(blocker) => self.fail(world, blocker),
            }
        }
        // A pod that has gone or lost its room can send no step.
        self.writes.retain(|write| world.pods.get(&write.pod).is_some_and(|entry| entry.charge.is_some()));
        for write in &self.writes {
            if !world.steps.is_pending(write.pod) {
                world.steps.request(write.pod, Verb::Withdraw(Box::new(write.provision.clone())), None);
            }
        }
        match self.writes.is_empty() {
            true => Verdict::Failed(self.failure.clone().flatten()),
            false => Verdict::Pending(world.now + PATIENCE),
        }
    }

    pub fn on_outcome(&mut self, world: &mut World, pod: Uid, verb: Verb, outcome: Outcome) {
        let (provision, version) = match verb {
            Verb::Provide { provision, version } => (provision, version),
            // Whatever came of it: a claim that stays tied to a node does no worse than with kube-scheduler.
            Verb::Withdraw(provision) => return self.writes.retain(|write| write.provision != *provision),
            _ => return,
        };
        let Some(write) = self.writes.iter_mut().find(|write| write.provision == *provision) else { return };
        let again_after = |pause| State::Due { at: world.now + pause, tried: true };
        match outcome {
            Outcome::Refused(words) if self.failure.is_none() => {
                self.fail(world, blocker(world, pod, &provision.claim, ClaimTrouble::Refused(words)));
            }
            _ if matches!(write.state, State::Shown) => {}
            Outcome::Done => write.state = State::Landed(version),
            Outcome::Throttled(pause) => write.state = again_after(pause),
            _ => write.state = again_after(RETRY_AFTER),
        }
    }

    fn fail(&mut self, world: &World, blocker: Option<Blocker>) {
        let storage = world.ledger.storage();
        self.failure = Some(blocker);
        self.writes.retain(|write| {
            !matches!(write.state, State::Due { tried: false, .. })
                && unbound(storage, &write.provision).is_some()
        });
    }

    fn go_on(&mut self, world: &mut World) -> Result<Verdict, Blocker> {
        let mut wake = self.deadline;
        for write in &mut self.writes {
            if let Err(trouble) = write.go_on(world, &mut wake) {
                blocker(world, write.pod, &write.provision.claim, trouble).map_or(Ok(()), Err)?;
            }
        }

        let (ledger, storage) = (&world.ledger, world.ledger.storage());
        let awaits = |pod: &Uid| Some((*pod, unbound_claim(ledger, world.pods.get(pod)?.charge?)?));
        self.pods.retain(|pod| awaits(pod).is_some());
        let Some((pod, first)) = self.pods.iter().find_map(awaits) else { return Ok(Verdict::Ready) };
        // A claim that another gang's admission was providing for may have been let go.
        let is_abandoned = |(_, key): &(Uid, ObjectKey)| {
            storage.claim(key).is_none_or(|claim| match claim.state {
                ClaimState::Unbound => storage.source(key, claim).is_none(),
                _ => !matches!(claim.state, ClaimState::Binding | ClaimState::Bound(_)),
            })
        };
        let failure = match self.pods.iter().filter_map(awaits).find(is_abandoned) {
            Some((pod, claim)) => blocker(world, pod, &claim, ClaimTrouble::Retracted),
            None if self.deadline <= world.now => {
                blocker(world, pod, &first, ClaimTrouble::Overdue(PATIENCE))
            }
            None => None,
        };
        self.awaited = blocker(world, pod, &first, ClaimTrouble::Awaited);
        failure.map_or(Ok(Verdict::Pending(wake)), Err)
    }
}

impl Write {
    fn go_on(&mut self, world: &mut World, wake: &mut Time) -> Result<(), ClaimTrouble> {
        let (storage, Provision { claim: key, source, .. }) = (world.ledger.storage(), &self.provision);
        let Some(claim) = unbound(storage, &self.provision) else { return Ok(()) };
        let version = match (storage.shown_source(key, claim), source) {
            (Some(shown), _) if shown == *source => {
                self.state = State::Shown;
                return Ok(());
            }
            (Some(_), _) => None,
            (None, Source::Node(_)) => Some(&claim.version),
            (None, Source::Volume(name)) => {
                storage.volume(name).filter(|it| it.available && it.claim.is_none()).map(|it| &it.version)
            }
        };
        let version = version.ok_or(ClaimTrouble::Retracted)?.clone();
        match &self.state {
            // A provisioner that cannot serve the node removes the annotation, to ask for another.
            State::Shown => return Err(ClaimTrouble::Retracted),
            State::Landed(replaced) if *replaced != version => return Err(ClaimTrouble::Retracted),
            State::Due { at, .. } if *at > world.now => *wake = (*wake).min(*at),
            State::Due { .. } if !world.steps.is_pending(self.pod) => {
                world.steps.request(
                    self.pod,
                    Verb::Provide { provision: Box::new(self.provision.clone()), version },
                    None,
                );
                self.state = State::Sent;
            }
            _ => {}
        }
        Ok(())
    }
}

/// The claim that the provision is for, while it has no volume.
fn unbound<'a>(storage: &'a Storage, provision: &Provision) -> Option<&'a Claim> {
    storage.claim(&provision.claim).filter(|claim| claim.state == ClaimState::Unbound)
}

/// The first claim of the charge's pod that is not bound to a known volume.
fn unbound_claim(ledger: &Ledger, charge: ChargeId) -> Option<ObjectKey> {
    let storage = ledger.storage();
    let has_volume = |key: &ObjectKey| match storage.claim(key).map(|claim| &claim.state) {
        Some(ClaimState::Bound(volume)) => storage.volume(volume).is_some(),
        _ => false,
    };
    ledger.get(charge).occupant.identity.claims().find(|key| !has_volume(key))
}

fn blocker(world: &World, pod: Uid, claim: &ObjectKey, trouble: ClaimTrouble) -> Option<Blocker> {
    Some(Blocker::Claim { pod: world.pods.get(&pod)?.pod.name.clone(), claim: claim.1.clone(), trouble })
}
