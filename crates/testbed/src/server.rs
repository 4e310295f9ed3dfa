//! What the API server does with each of the engine's steps.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

#[derive(Clone, Default)]
pub struct Server {
    pub objects: Objects,
    pub kubelets: Kubelets,
    /// The requests that an admission policy denies, by pod.
    pub refusals: BTreeMap<Uid, BTreeSet<Refused>>,
    /// The UIDs of the jobs to which it denies every write.
    pub closed_jobs: BTreeSet<Name>,
    versions: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kubelets {
    /// A pod is Ready as soon as it is bound, and gone as soon as it is deleted.
    #[default]
    Instant,
    /// Whoever drives the testbed starts the pods, and removes the terminating ones.
    Scripted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refused {
    /// The Binding, and its dry run too.
    Bind,
    BindUnlessDryRun,
    Mark,
    Delete,
    DeleteUnlessDryRun,
}

impl Server {
    /// A `resourceVersion` that no object has had.
    pub fn next_version(&mut self) -> Name {
        self.versions += 1;
        format!("v{}", self.versions).into()
    }

    /// The object as the step would leave it. The error is the answer to a step that changes nothing.
    pub(crate) fn effect_of(&mut self, step: &Step, now: Time) -> Result<Fact, Outcome> {
        match &step.verb {
            Verb::Provide { provision, version } => self.provide(provision, version),
            Verb::Withdraw(provision) => self.withdraw(provision),
            Verb::Claim(write) => self.write_claim(write, now),
            Verb::Job(write) => self.write_job(write),
            Verb::DryRun(verb) => {
                let pod = verb.pod().expect("only a write to a pod is tried so").uid;
                self.write_pod(pod, verb, now).and(Err(Outcome::Done))
            }
            verb @ (Verb::Bind { pod, .. }
            | Verb::NameClaim { pod, .. }
            | Verb::Read(pod)
            | Verb::MarkForEviction(pod, _)
            | Verb::Delete(pod, ..)) => {
                let effect = self.write_pod(pod.uid, verb, now)?;
                match verb {
                    Verb::Bind { .. } => self.check_policy(pod.uid, Refused::BindUnlessDryRun)?,
                    Verb::Delete(..) => self.check_policy(pod.uid, Refused::DeleteUnlessDryRun)?,
                    _ => {}
                }
                Ok(effect)
            }
        }
    }

    fn check_policy(&self, pod: Uid, request: Refused) -> Result<(), Outcome> {
        match self.refusals.get(&pod).is_some_and(|it| it.contains(&request)) {
            true => Err(Outcome::Refused("denied by policy".into())),
            false => Ok(()),
        }
    }

    fn write_pod(&mut self, uid: Uid, verb: &Verb, now: Time) -> Result<Fact, Outcome> {
        let Some(pod) = self.objects.pods.get(&uid) else {
            return Err(if matches!(verb, Verb::Bind { .. } | Verb::NameClaim { .. }) {
                conflict()
            } else {
                Outcome::Gone
            });
        };
        let mut pod = pod.clone();
        match verb {
            Verb::Bind { .. } if pod.node.is_some() || pod.terminating => return Err(conflict()),
            Verb::Bind { node, stamp, next_member, cards, .. } => {
                self.check_policy(uid, Refused::Bind)?;
                (pod.node, pod.stamp) = (Some(node.clone()), Some(stamp.clone()));
                pod.next_member = Some(*next_member);
                pod.cards = cards.as_ref().map(|it| it.1).unwrap_or_default();
                if self.kubelets == Kubelets::Instant {
                    pod.phase = PodPhase::Ready;
                }
            }
            Verb::NameClaim { version, .. } if *version != pod.version => return Err(conflict()),
            Verb::NameClaim { claim, .. } => {
                let mut identity = Identity::clone(&pod.identity);
                identity.device_claims.get_or_insert_default().named = Some(claim.name.clone());
                pod.identity = Shared::new(identity);
            }
            Verb::MarkForEviction(_, cause) => {
                self.check_policy(uid, Refused::Mark)?;
                pod.eviction_mark = Some(*cause);
            }
            Verb::Delete(_, _, grace) => {
                self.check_policy(uid, Refused::Delete)?;
                if self.kubelets == Kubelets::Instant {
                    return Ok(Fact::Pod(uid, None));
                }
                // A second deletion can only shorten the grace period, and only if it names one.
                let asked = grace.or(pod.gone_by.is_none().then_some(pod.template.grace)).map(|it| now + it);
                (pod.terminating, pod.gone_by) = (true, pod.gone_by.into_iter().chain(asked).min());
            }
            _ => return Err(Outcome::Found { node: pod.node, terminating: pod.terminating }),
        }
        pod.version = self.next_version();
        Ok(Fact::Pod(uid, Some(pod)))
    }

    fn write_job(&mut self, JobWrite { job: known, change }: &JobWrite) -> Result<Fact, Outcome> {
        let uid = &known.itself.uid;
        let mut job = self.objects.jobs.get(uid).ok_or(Outcome::Gone)?.clone();
        if job.version != known.version {
            return Err(conflict());
        }
        if self.closed_jobs.contains(uid) {
            return Err(Outcome::Refused("denied by policy".into()));
        }
        match *change {
            JobChange::Suspend(cause) => {
                (job.state, job.mark) = (JobState::Suspended, Some(JobMark::Suspended(cause)))
            }
            JobChange::Resume if job.state == JobState::Suspended => {
                (job.state, job.mark) = (JobState::Active, None)
            }
            JobChange::Resume | JobChange::Unmark => job.mark = None,
            JobChange::Excuse(count) => {
                job.fragility.losable_pods.iter_mut().for_each(|spare| *spare += count)
            }
            JobChange::End(ending) => (job.state, job.mark) = (JobState::Over, Some(JobMark::Ended(ending))),
        }
        job.version = self.next_version();
        Ok(Fact::Job(uid.clone(), Some(job)))
    }

    fn provide(&mut self, provision: &Provision, expected: &Name) -> Result<Fact, Outcome> {
        let (version, key) = (self.next_version(), provision.claim.clone());
        let fact = match &provision.source {
            Source::Node(node) => {
                let claim = self.objects.claims.get(&key).filter(|it| it.version == *expected);
                let claim = *claim.ok_or_else(conflict)?.clone();
                let claim = VolumeClaim { version, selected_node: Some(node.clone()), ..claim };
                StorageFact::Claim(key, Some(Box::new(claim)))
            }
            Source::Volume(name) => {
                let volume = self.objects.volumes.get(name).filter(|it| it.version == *expected);
                let claim = Some((key, Some(provision.claim_uid.clone())));
                let volume = Volume { version, claim, ..*volume.ok_or_else(conflict)?.clone() };
                StorageFact::Volume(name.clone(), Some(Box::new(volume)))
            }
        };
        Ok(fact.into())
    }

    fn withdraw(&mut self, provision: &Provision) -> Result<Fact, Outcome> {
        let (version, key) = (self.next_version(), provision.claim.clone());
        let claim = self.objects.claims.get(&key).filter(|claim| claim.state == ClaimState::Unbound);
        let claim = *claim.ok_or_else(conflict)?.clone();
        let fact = match &provision.source {
            Source::Node(node) if claim.selected_node.as_ref() == Some(node) => {
                StorageFact::Claim(key, Some(Box::new(VolumeClaim { version, selected_node: None, ..claim })))
            }
            Source::Node(_) => return Err(conflict()),
            Source::Volume(name) => {
                let volume = *self.objects.volumes.get(name).ok_or_else(conflict)?.clone();
                StorageFact::Volume(name.clone(), Some(Box::new(Volume { version, claim: None, ..volume })))
            }
        };
        Ok(fact.into())
    }

    fn write_claim(
        &mut self,
        ClaimWrite { claim: key, version, change }: &ClaimWrite,
        now: Time,
    ) -> Result<Fact, Outcome> {
        let mut claim = match (self.objects.device_claims.get(key), change) {
            (None, ClaimChange::Create(_)) => Box::default(),
            (Some(claim), _) if claim.version == *version => claim.clone(),
            _ => return Err(conflict()),
        };
        match change {
            ClaimChange::Create(new) => {
                let choice = |it: &ExtendedRequest| {
                    vec![DeviceChoice {
                        name: it.name.clone(),
                        class: it.class.clone(),
                        count: Some(it.count),
                        ..DeviceChoice::default()
                    }]
                };
                claim.spec = Shared::new(ClaimSpec {
                    requests: new.requests.iter().map(choice).collect(),
                    ..ClaimSpec::default()
                });
                (claim.controller, claim.is_extended, claim.is_protected) = (Some(new.pod.uid), true, true);
            }
            ClaimChange::Delete => return Ok(DeviceFact::Claim(key.clone(), None).into()),
            ClaimChange::Protect => claim.is_protected = true,
            ClaimChange::Unprotect => claim.is_protected = false,
            ClaimChange::Reserve { pods, allocation } => {
                if let Some(new) = allocation {
                    claim.allocation = Some(new.allocation.clone());
                    let mut conditions =
                        new.allocation.picks.iter().flat_map(|it| &it.conditions).flat_map(|it| &it.ready);
                    claim.unready = conditions
                        .next()
                        .map(|it| Unready::Awaited { condition: it.clone(), since: Some(now) });
                }
                claim.consumers.retain(|uid| pods.iter().all(|pod| pod.uid != *uid));
                claim.consumers.extend(pods.iter().map(|pod| pod.uid));
            }
            ClaimChange::Release { deallocate: true, .. } => {
                (claim.consumers, claim.allocation, claim.unready) = (vec![], None, None)
            }
            ClaimChange::Release { pods, .. } => claim.consumers.retain(|uid| !pods.contains(uid)),
        }
        claim.version = self.next_version();
        Ok(DeviceFact::Claim(key.clone(), Some(claim)).into())
    }
}

/// The operator reports 404 and 409 so, as an earlier try of the same write may have caused them.
fn conflict() -> Outcome {
    Outcome::Unknown("the object has changed or gone".into())
}
