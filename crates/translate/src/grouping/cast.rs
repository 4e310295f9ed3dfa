//! The members that a job creates only later. A minimum that counted them as present could never be met.

use muster_api::{PodGroupSpec, Role};
use muster_engine::Name;

use super::{Clues, Lineage};
use crate::foreign::Lookup;
use crate::record::signed;
use crate::workloads::Part;

#[derive(Clone, Debug, PartialEq)]
pub struct Cast {
    /// The UID of the job.
    pub job: Name,
    late: Vec<Role>,
    /// The roles of other stages.
    elsewhere: Vec<Role>,
    /// How many pods come first, and how many there are in all stages.
    early: i32,
    total: i32,
}

impl Cast {
    /// `None` if all the job's `members` come together.
    pub fn of(
        lineage: &Lineage,
        pod: &Clues,
        known: &Lookup,
        is_member: impl Fn(&Part) -> bool,
    ) -> Option<Self> {
        if lineage.parts().iter().all(|part| part.late.is_none() && part.role.stage == 0) {
            return None;
        }
        let stage = lineage.stage_of(pod);
        let (here, elsewhere): (Vec<_>, Vec<_>) = scheduled(lineage, known)
            .filter(|part| is_member(part))
            .partition(|part| part.role.stage == stage);
        let (late, early): (Vec<_>, Vec<_>) = here.into_iter().partition(|part| part.late.is_some());
        let size =
            |parts: &[&Part]| signed(parts.iter().map(|part| part.role.size).fold(0, u32::saturating_add));
        let cast = Self {
            job: lineage.top()?.uid.clone(),
            early: size(&early),
            total: size(&early).saturating_add(size(&late)).saturating_add(size(&elsewhere)),
            late: roles(late.into_iter()),
            elsewhere: roles(elsewhere.into_iter()),
        };
        (!cast.late.is_empty() || !cast.elsewhere.is_empty()).then_some(cast)
    }
}

/// The job's roles, less those that are left to another scheduler.
///
/// If no template names Muster, the operator or a webhook has set the name, and so for all.
pub fn scheduled<'a>(lineage: &Lineage<'a>, known: &Lookup) -> impl Iterator<Item = &'a Part> {
    let names_muster = |part: &Part| part.scheduler.as_ref().is_some_and(|name| known.answers_to(name));
    let any_does = lineage.parts().iter().any(names_muster);
    lineage
        .parts()
        .iter()
        .filter(move |part| if part.scheduler.is_some() || any_does { names_muster(part) } else { true })
}

/// Those that have a name and a minimum, with one role for each name.
pub fn roles<'a>(parts: impl Iterator<Item = &'a Part>) -> Vec<Role> {
    let mut roles = Vec::<Role>::new();
    for (part, name) in
        parts.filter(|part| part.role.minimum > 0).filter_map(|part| Some((part, part.role.name.as_ref()?)))
    {
        let minimum = signed(part.role.minimum);
        match roles.iter_mut().find(|role| role.name == *name) {
            Some(role) => role.min_member = role.min_member.saturating_add(minimum),
            None => {
                let mut role = Role::new(name, minimum);
                role.late = part.late.as_deref().cloned();
                roles.push(role);
            }
        }
    }
    roles
}

/// The spec with the job's late roles, unless it has its own.
pub fn completed(mut spec: PodGroupSpec, cast: Option<&Cast>) -> PodGroupSpec {
    let Some(cast) = cast.filter(|_| spec.roles.iter().all(|role| role.late.is_none())) else { return spec };
    // What is beyond the job's own size must come from other jobs.
    let of_others = spec.min_member.saturating_sub(cast.total).max(0);
    spec.min_member = spec.min_member.min(cast.early).saturating_add(of_others);
    let mut late = cast.late.clone();
    spec.roles.retain(|given| {
        let is_same = |role: &Role| role.name.eq_ignore_ascii_case(&given.name);
        match late.iter_mut().find(|role| is_same(role)) {
            Some(role) => {
                (role.min_member, role.max_pods_per_node) = (given.min_member, given.max_pods_per_node)
            }
            None => return !cast.elsewhere.iter().any(is_same),
        }
        false
    });
    fit_roles(&mut spec);
    if !cast.elsewhere.is_empty() {
        spec.min_resources.clear();
    }
    spec.min_member =
        late.iter().map(|role| role.min_member).fold(spec.min_member, i32::saturating_add).max(1);
    spec.roles.append(&mut late);
    spec
}

/// Lowers the largest roles until their sum is within the minimum, so that a lone master is the last to go.
pub fn fit_roles(spec: &mut PodGroupSpec) {
    let mut room = spec.min_member.max(0);
    let mut smallest_first: Vec<_> = spec.roles.iter_mut().collect();
    smallest_first.sort_by_key(|role| role.min_member);
    for role in smallest_first {
        role.min_member = role.min_member.min(room);
        room -= role.min_member.max(0);
    }
}
