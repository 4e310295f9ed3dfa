//! Checks a PodGroup's spec. The schema refuses most of this too, but annotations have none.

use std::time::Duration;

use muster_api::limits::{MAX_ROLES, MAX_SPARES};
use muster_api::{self as api, PodGroupSpec};
use muster_engine::{Declaration, GroupSpec, OnMaxWait, Recovery, RoleSpec};

use super::bounds::{count, name, resources, seconds};
use super::{late, layout};

const DEFAULT_HOLD: Duration = Duration::from_secs(120);
const DEFAULT_RESTART_HOLD: Duration = Duration::from_secs(30);
const DEFAULT_RECOVERY_TIMEOUT: Duration = Duration::from_secs(600);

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

    group.protected = spec.preemptible == Some(false);
    group.min_resources = resources("spec.minResources", &spec.min_resources)?;
    group.max_runtime = seconds("spec.maxRuntimeSeconds", spec.max_runtime_seconds, 1)?;
    group.max_wait = seconds("spec.maxWaitSeconds", spec.max_wait_seconds, 1)?;
    group.checkpoint_interval = seconds("spec.checkpointSeconds", spec.checkpoint_seconds, 1)?;
    group.booking = spec.booking.as_deref().map(|booking| name("spec.booking", booking, 253)).transpose()?;
    group.on_max_wait = match spec.on_max_wait {
        None | Some(api::OnMaxWait::Wait) => OnMaxWait::Wait,
        Some(api::OnMaxWait::Fail) => OnMaxWait::Fail,
        Some(api::OnMaxWait::Relax) => OnMaxWait::Relax,
        Some(_) => return Err("spec.onMaxWait: must be Wait, Fail or Relax".into()),
    };
    group.recovery = recovery(&spec.recovery.clone().unwrap_or_default())?;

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
        let late =
            role.late.as_ref().map(|given| late::checked(&format!("{field}.late"), given)).transpose()?;
        group.roles.push(RoleSpec { name, min_member, late });
    }
    let by_role: u32 = group.roles.iter().map(|role| role.min_member).sum();
    if by_role > group.min_member {
        return Err(format!(
            "spec.roles: their minimums add up to {by_role}, above minMember {}",
            group.min_member
        ));
    }
    group.layout = layout::of(spec, &group)?;
    Ok(group)
}

fn recovery(given: &api::Recovery) -> Result<Recovery, String> {
    let hold = seconds("spec.recovery.holdSeconds", given.hold_seconds, 0)?.unwrap_or(DEFAULT_HOLD);
    let restart_hold = seconds("spec.recovery.restartHoldSeconds", given.restart_hold_seconds, 0)?
        .unwrap_or(DEFAULT_RESTART_HOLD);
    let timeout = seconds("spec.recovery.timeoutSeconds", given.timeout_seconds, 0)?
        .unwrap_or(DEFAULT_RECOVERY_TIMEOUT);
    let requeue_after = match given.on_timeout {
        None | Some(api::OnTimeout::Keep) => None,
        Some(api::OnTimeout::Requeue) => Some(timeout),
        Some(_) => return Err("spec.recovery.onTimeout: must be Keep or Requeue".into()),
    };
    let ready_within = seconds("spec.recovery.readyTimeoutSeconds", given.ready_timeout_seconds, 1)?;
    let spares = given.spares.unwrap_or(0);
    let spares = u32::try_from(spares)
        .ok()
        .filter(|it| *it <= MAX_SPARES)
        .ok_or_else(|| format!("spec.recovery.spares: is {spares}, and must be from 0 to {MAX_SPARES}"))?;
    Ok(Recovery { hold, restart_hold, requeue_after, ready_within, spares })
}
