//! Reads a JobSet's roles, the order in which they start, and its exclusive topology.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PodAffinityTerm;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use muster_api::limits::MAX_ROLES;
use muster_engine::Test;

use super::job;
use super::outline::{Outline, Role};
use crate::convert::field::Field;
use crate::keys::job_set::{BY_NODE_SELECTOR, EXCLUSIVE};

const REPLICATED_JOB: &str = "jobset.sigs.k8s.io/replicatedjob-name";
const SET: &str = "jobset.sigs.k8s.io/jobset-name";
const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";

pub fn refine(set: &Field, outline: &mut Outline) -> Result<(), String> {
    let in_order = set.at("/spec/startupPolicy/startupPolicyOrder").is("InOrder");
    let replicated = set.at("/spec/replicatedJobs").named_items()?;
    let mut stages = BTreeMap::new();
    outline.late_await_all = true;
    for (name, replicated_job) in &replicated {
        let jobs = replicated_job.at("/replicas").count()?.unwrap_or(1);
        let spec = replicated_job.at("/template/spec");
        let size = jobs.saturating_mul(job::pods_at_once(&spec)?);
        let mut role = Role::new(Some(name), size, spec.at("/template").value().clone());

        // A job depends only on those listed before it.
        let stage_of =
            |need: &Field| stages.get(need.at("/name").text().unwrap_or_default()).copied().unwrap_or(0);
        let depends_on = replicated_job.at("/dependsOn");
        let after = |need: Field| stage_of(&need) + u32::from(need.at("/status").is("Complete"));
        role.stage = depends_on.items().map(after).max().unwrap_or(0);
        role.is_late = depends_on.items().any(|need| stage_of(&need) == role.stage)
            || in_order && outline.roles.iter().any(|earlier| earlier.size > 0);
        stages.insert(name.as_str(), role.stage);

        let annotation = |key: &str| {
            let owners = [replicated_job.at("/template").value(), set.value()];
            owners.into_iter().find_map(|owner| owner["metadata"]["annotations"][key].as_str())
        };
        let exclusive = if annotation(BY_NODE_SELECTOR).is_none() { annotation(EXCLUSIVE) } else { None };
        match exclusive {
            // A Job's other pods are refused until its first is bound.
            Some(domain) => {
                outline.settings.domain = (jobs == 1 && replicated.len() == 1).then(|| domain.into());
                let role = role.marked(REPLICATED_JOB, Test::In(vec![name.as_str().into()]));
                let [leaders, followers] =
                    role.split(job::INDEX, "0", jobs, [name, &format!("{name}-followers")]);
                // Held room has no labels to follow, and each Job takes a role.
                let can_follow = outline.settings.domain.is_none()
                    && !leaders.is_late
                    && outline.roles.len() + (jobs as usize) <= MAX_ROLES / 2;
                outline.roles.push(leaders);
                match can_follow {
                    true => outline.roles.extend(
                        (0..jobs).map(|index| of_one_job(&followers, set, name, index, jobs, domain)),
                    ),
                    false => outline.roles.push(followers),
                }
            }
            None => outline.roles.push(role),
        }
    }
    Ok(())
}

/// That Job's part of the followers, which go to the domain of its first pod.
fn of_one_job(all: &Role, set: &Field, replicated_job: &str, index: u32, jobs: u32, domain: &str) -> Role {
    let (index, size) = (index.to_string(), all.size / jobs);
    let labels = [
        (SET, set.at("/metadata/name").text().unwrap_or_default()),
        (REPLICATED_JOB, replicated_job),
        (JOB_INDEX, &index),
    ];
    let match_labels = Some(labels.map(|(key, value)| (key.into(), value.into())).into());
    let term = PodAffinityTerm {
        label_selector: Some(LabelSelector { match_labels, match_expressions: None }),
        topology_key: domain.into(),
        ..PodAffinityTerm::default()
    };
    let follows = Some((replicated_job.to_lowercase(), term));
    let name = all.name.as_ref().map(|name| format!("{name}-{index}"));
    Role { name, size, minimum: size, follows, ..all.clone() }
        .marked(JOB_INDEX, Test::In(vec![index.as_str().into()]))
}
