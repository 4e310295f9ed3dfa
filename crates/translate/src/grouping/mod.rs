//! Which group a pod belongs to, and what it says of that group: a pure function of the pod, its owners, and
//! other schedulers' objects. Muster's own label wins over a dialect, and a dialect over inference.

mod fields;
mod inferred;
mod job_layout;
mod job_roles;
mod numbering;

pub use job_roles::{JobRoles, completed};
use muster_api::{PodGroupSpec, keys};
use muster_engine::{Declaration, Name, Numbering, Owner, SegmentName, Template};

use crate::convert::group_names::{self, of_stage};
use crate::convert::pod_group;
use crate::dialects::{self, kueue};
use crate::keys::kueue::POD_SET_GROUP;
use crate::lookup::{Clues, Lineage, Lookup, Problem, ROLE_LABELS};
use fields::Fields;

/// Finds also what the other members of a group have said of it.
pub trait GroupLookup: Lookup {
    /// All members must declare the same spec, so each counts what every job in the group adds.
    fn job_roles_of(&self, group: &str, own: Option<&JobRoles>) -> Option<JobRoles>;
}

#[derive(Default)]
pub struct Membership {
    /// `None` for a lone pod.
    pub group: Option<Name>,
    pub role: Option<Name>,
    pub numbering: Numbering,
    /// `None` when the pod leaves the spec to a PodGroup, or to other members.
    pub declaration: Option<Declaration>,
    pub is_snapshot: bool,
    /// A key of another scheduler asks that the pod not be evicted.
    pub is_protected: bool,
    pub user: Option<Name>,
    pub held_by: Option<Name>,
    pub job: Option<Owner>,
    pub replica: Option<u32>,
    pub revision: Option<Name>,
    pub has_own_limits: bool,
    /// One of its owners was not found.
    pub is_orphan: bool,
    /// What should own the generated PodGroup, if not the pod's controller.
    pub workload: Option<Owner>,
    /// What the pod's job adds to a spec that is given elsewhere.
    pub job_roles: Option<JobRoles>,
    /// The other scheduler's PodGroup that it belongs to.
    pub source: Option<Owner>,
    pub unresolved: Option<Name>,
    pub unsupported: Option<Name>,
}

impl Membership {
    /// A pod may outlive an owner between it and its job, as when a RayJob retries. It is then what it was to that job.
    pub fn keep_job_of(&mut self, earlier: &Template) {
        (self.job, self.workload, self.replica) =
            (earlier.job.clone(), earlier.workload.clone(), earlier.replica);
        (self.role, self.numbering) = (earlier.role.clone(), earlier.numbering.clone());
        self.user = earlier.user.clone();
        (self.revision, self.has_own_limits) = (earlier.revision.clone(), earlier.has_own_limits);
    }
}

pub fn of(pod: &Clues, known: &dyn GroupLookup) -> Membership {
    let lineage = Lineage::of(pod, known);
    let replica = lineage.replica_of(pod).and_then(|index| index.parse().ok());
    let mut membership = Membership {
        user: lineage.user(pod),
        held_by: lineage.held_by(pod),
        job: lineage.steered().cloned(),
        replica,
        revision: lineage.revision_of(pod).map(Name::from),
        has_own_limits: lineage.has_own_limits(pod),
        is_orphan: lineage.is_cut,
        ..Membership::default()
    };
    let spec = match pod.label(keys::POD_GROUP) {
        Some(name) => by_label(name, pod, &lineage, known, &mut membership),
        None => without_label(pod, &lineage, known, &mut membership),
    };
    let spec = spec.and_then(|spec| match pod.bound_in {
        Some(_) => Ok(spec),
        None => dialects::check(pod, &lineage).map(|()| spec),
    });
    membership.is_protected = dialects::protects(pod, &lineage);
    let usual = || ROLE_LABELS.iter().find_map(|key| pod.label(key)).map(|role| role.to_lowercase().into());
    membership.role =
        pod.label(keys::ROLE).map(|role| role.to_lowercase().into()).or(membership.role).or_else(usual);
    if membership.group.is_some() {
        membership.is_snapshot |= lineage.is_outdated(pod);
        let (named, of_job) = (pod.label(keys::SEGMENT).map(SegmentName::from), numbering::of(&lineage, pod));
        membership.numbering =
            Numbering { segment: named.or(membership.numbering.segment).or(of_job.segment), ..of_job };
    }
    match spec {
        // A gang that runs stays one, whatever becomes of its job. Its PodGroup keeps the spec.
        _ if pod.bound_in.is_some() && membership.group.is_none() => membership.group = pod.bound_in.cloned(),
        Ok(spec) => membership.declaration = spec.as_ref().map(pod_group::declaration),
        Err(Problem::Invalid(problem)) => membership.declaration = Some(pod_group::invalid(problem)),
        Err(Problem::Unsupported(field)) => membership.unsupported = Some(field.into()),
        Err(Problem::Unresolved(cause)) => membership.unresolved = Some(cause.into()),
    }
    if membership.group.is_none() {
        membership.declaration.get_or_insert_with(|| pod_group::declaration(&PodGroupSpec::new(1)));
    }
    membership
}

type Outcome = Result<Option<PodGroupSpec>, Problem>;

fn by_label(
    name: &str,
    pod: &Clues,
    lineage: &Lineage,
    known: &dyn GroupLookup,
    membership: &mut Membership,
) -> Outcome {
    membership.group = Some(name.into());
    if pod.bound_in.is_none() {
        // The pod names its group, so only an owner that is about to be seen is worth the wait. That owner may name
        // a queue or a user, or be on hold.
        if lineage.is_being_sought() {
            lineage.check_whole()?;
        }
        dialects::native_gangs::check_beside_label(pod, lineage, known)?;
    }
    let parts = job_roles::scheduled(lineage, known).filter(|part| part.group.as_deref() == Some(name));
    membership.job_roles = JobRoles::of(lineage, pod, parts)?.and_then(JobRoles::only_hard_rules);
    if membership.job_roles.is_some() {
        membership.role = lineage.role_of(pod);
    }
    add_own_pod_set(pod, lineage, membership)?;
    if [keys::MIN_MEMBER, keys::SPEC].iter().all(|key| pod.annotations.get(key).is_none()) {
        return Ok(None);
    }
    group_names::check(name)?;
    let spec = Fields::of(pod, lineage, false)?.over(None)?;
    let complete = |spec| completed(spec, known.job_roles_of(name, membership.job_roles.as_ref()).as_ref());
    Ok(spec.map(complete).transpose()?)
}

fn without_label(
    pod: &Clues,
    lineage: &Lineage,
    known: &dyn GroupLookup,
    membership: &mut Membership,
) -> Outcome {
    lineage.check_whole()?;
    let Some(claim) = dialects::claim(pod, lineage, known)? else {
        return inferred::group(pod, lineage, known, membership);
    };
    let is_named_after_job = lineage.top().is_some_and(|job| claim.name == group_names::name_after(job));
    let earlier = lineage.top().filter(|_| is_named_after_job).and_then(|job| known.earlier_group_of(job));
    let name = earlier.cloned().unwrap_or_else(|| of_stage(&claim.name, lineage.stage_of(pod)));
    membership.group = Some(name.clone());
    membership.workload = lineage.top().or(claim.source.as_ref()).cloned();
    membership.source = claim.source;
    membership.is_snapshot = claim.is_snapshot;
    // An operator that makes the gang also names the scheduler, whatever its templates say.
    membership.job_roles = match claim.is_of_job && membership.source.is_some() {
        true => JobRoles::of(lineage, pod, lineage.parts().iter())?,
        false => JobRoles::of(lineage, pod, job_roles::scheduled(lineage, known))?,
    };
    (membership.role, membership.numbering.segment) = (claim.role, claim.segment);
    if membership.role.is_none() && membership.job_roles.is_some() {
        membership.role = lineage.role_of(pod);
    }
    add_own_pod_set(pod, lineage, membership)?;

    let Some(mut spec) = claim.spec else { return Ok(None) };
    dialects::fill_in(&mut spec, pod, lineage)?;
    if membership.source.is_none() {
        spec.topology = dialects::topology(pod, lineage, known)?;
    }
    if claim.is_of_job {
        inferred::fill_in(&mut spec, lineage);
        job_roles::fit_to_job(&mut spec, lineage);
    }
    let spec = Fields::of(pod, lineage, claim.is_of_job)?.over(Some(spec))?;
    let complete = |spec| completed(spec, known.job_roles_of(&name, membership.job_roles.as_ref()).as_ref());
    Ok(spec.map(complete).transpose()?)
}

/// A pod with no template that Muster can read has Kueue's annotations for itself. They are then its role's.
fn add_own_pod_set(pod: &Clues, lineage: &Lineage, membership: &mut Membership) -> Result<(), Problem> {
    let Some(set) = kueue::pod_set(pod, pod.annotations)?.filter(|_| lineage.parts().is_empty()) else {
        return Ok(());
    };
    let named = || ROLE_LABELS.iter().find_map(|key| pod.label(key)).map(str::to_lowercase);
    let own = pod
        .label(keys::ROLE)
        .map(str::to_lowercase)
        .or(membership.role.as_deref().map(String::from))
        .or_else(named);
    if own.is_some() && set.group.is_some() {
        return Err(Problem::Unsupported(format!("the annotation {POD_SET_GROUP} on a pod that has a role")));
    }
    let role = own.unwrap_or_else(|| kueue::role_of(pod, &set));
    (membership.job_roles, membership.role) = (Some(JobRoles::of_pod_set(&role, set)), Some(role.into()));
    Ok(())
}
