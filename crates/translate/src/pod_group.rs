//! Checks a PodGroup's spec. The schema refuses most of this too, but annotations have none.

use muster_api::PodGroupSpec;
use muster_api::limits::{MAX_MEMBERS, MAX_ROLES};
use muster_engine::{Declaration, GroupSpec, Name, RoleSpec};

pub fn declaration(spec: &PodGroupSpec) -> Declaration {
    match (checked(spec), serde_json::to_string(spec)) {
        (Ok(spec), Ok(source)) => Declaration { spec: Ok(spec), source: source.into() },
        (Err(problem), _) => invalid(problem),
        (_, Err(error)) => invalid(format!("spec: {error}")),
    }
}

/// The source is a spec that the schema takes, so that a PodGroup can be generated to show the problem.
pub fn invalid(problem: String) -> Declaration {
    Declaration { spec: Err(problem.into()), source: r#"{"minMember":1}"#.into() }
}

fn checked(spec: &PodGroupSpec) -> Result<GroupSpec, String> {
    let mut group = GroupSpec::new(count("spec.minMember", spec.min_member, 1)?);
    group.queue = spec.queue.as_deref().map(|queue| name("spec.queue", queue, 253)).transpose()?;
    group.priority_class = spec
        .priority_class_name
        .as_deref()
        .map(|class| name("spec.priorityClassName", class, 253))
        .transpose()?;

    if spec.roles.len() > MAX_ROLES {
        return Err(format!("spec.roles: has {} roles; the limit is {MAX_ROLES}", spec.roles.len()));
    }
    for (index, role) in spec.roles.iter().enumerate() {
        let field = format!("spec.roles[{index}]");
        let name = name(&format!("{field}.name"), &role.name.to_lowercase(), 63)?;
        if group.roles.iter().any(|earlier| earlier.name == name) {
            return Err(format!("{field}.name: {:?} is given twice; letter case does not count", role.name));
        }
        let min_member = count(&format!("{field}.minMember"), role.min_member, 0)?;
        group.roles.push(RoleSpec { name, min_member });
    }
    let by_role: u32 = group.roles.iter().map(|role| role.min_member).sum();
    if by_role > group.min_member {
        return Err(format!(
            "spec.roles: their minimums add up to {by_role}, above minMember {}",
            group.min_member
        ));
    }
    Ok(group)
}

fn count(field: &str, value: i32, least: u32) -> Result<u32, String> {
    let count = u32::try_from(value).ok().filter(|count| (least..=MAX_MEMBERS).contains(count));
    count.ok_or_else(|| format!("{field}: is {value}, and must be from {least} to {MAX_MEMBERS}"))
}

fn name(field: &str, value: &str, longest: usize) -> Result<Name, String> {
    match (1..=longest).contains(&value.len()) {
        true => Ok(value.into()),
        false => Err(format!("{field}: must have from 1 to {longest} characters")),
    }
}
