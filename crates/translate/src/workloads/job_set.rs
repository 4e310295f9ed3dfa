//! Reads a JobSet's roles, the order in which they start, and its exclusive topology.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PodAffinityTerm;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use muster_api::{Segment, Topology, keys};

use muster_engine::{Cost, Fragility};

use super::job;
use super::life::{Life, count_or};
use super::outline::{Outline, Role, Series};
use crate::convert::field::Field;
use crate::convert::terms::signed;
use crate::keys::job_set::{BY_NODE_SELECTOR, EXCLUSIVE};

const SET: &str = "jobset.sigs.k8s.io/jobset-name";
const JOB_NAME: &str = "batch.kubernetes.io/job-name";
const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";

pub fn refine(set: &Field, outline: &mut Outline) -> Result<(), String> {
    let in_order = set.at("/spec/startupPolicy/startupPolicyOrder").is("InOrder");
    let replicated = set.at("/spec/replicatedJobs").named_items()?;
    let mut stages = BTreeMap::new();
    outline.late_await_all = true;
    for (name, replicated_job) in &replicated {
        let jobs = replicated_job.at("/replicas").count()?.unwrap_or(1);
        let spec = replicated_job.at("/template/spec");
        let pods = job::pods_at_once(&spec)?;
        let mut role = Role::new(Some(name), jobs.saturating_mul(pods), spec.at("/template").value().clone());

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
            let owners = [replicated_job.at("/template").value(), set.value(), spec.at("/template").value()];
            owners.into_iter().find_map(|owner| owner["metadata"]["annotations"][key].as_str())
        };
        let exclusive = if annotation(BY_NODE_SELECTOR).is_none() { annotation(EXCLUSIVE) } else { None };
        // Muster's labels may put other Jobs of the same index in this role.
        let labels = &role.template["metadata"]["labels"];
        let may_be_mixed = [keys::ROLE, keys::POD_GROUP].iter().any(|key| labels[key].is_string());
        let name_label = exclusive.map(|_| if may_be_mixed { JOB_NAME } else { JOB_INDEX });
        role.series =
            Some(Series { length: pods, number_label: JOB_INDEX, name_label, may_be_unlabelled: false });
        if let Some(domain) = exclusive.filter(|_| pods > 0) {
            // A Job's other pods are refused until its first is bound.
            let mut segment = Segment::new(signed(pods));
            (segment.topology, segment.exclusive, segment.leader_first) =
                (Some(Topology::requiring(domain)), true, true);
            (role.segment, role.shuns) = (Some(segment), Some(of_other_sets(set, domain)));
        }
        outline.roles.push(role);
    }
    Ok(())
}

/// It is as fragile as the weakest of its Jobs, unless it may still restart when one fails.
pub fn refine_life(set: &Field, life: &mut Life) {
    let jobs = set.at("/spec/replicatedJobs");
    // Its status does not say how many pods its Jobs have lost.
    let jobs = Vec::from_iter(jobs.items().map(|it| job::fragility(&it.at("/template/spec"), u32::MAX)));
    life.fragility.losable_pods = jobs.iter().filter_map(|it| it.losable_pods).min();
    life.fragility.whole = jobs.iter().map(|it| it.whole).max().unwrap_or_default();
    if count_or(&set.at("/status/restartsCountTowardsMax"), 0)
        < count_or(&set.at("/spec/failurePolicy/maxRestarts"), 0)
    {
        life.fragility = Fragility { losable_pods: None, whole: life.fragility.whole.min(Cost::Retry) };
    }
}

fn of_other_sets(set: &Field, domain: &str) -> PodAffinityTerm {
    let own = set.at("/metadata/name").text().unwrap_or_default();
    let tests = [("Exists", None), ("NotIn", Some(vec![own.into()]))];
    let test = |(operator, values): (&str, _)| LabelSelectorRequirement {
        key: SET.into(),
        operator: operator.into(),
        values,
    };
    PodAffinityTerm {
        label_selector: Some(LabelSelector {
            match_expressions: Some(tests.map(test).into()),
            match_labels: None,
        }),
        namespace_selector: Some(LabelSelector::default()),
        topology_key: domain.into(),
        ..PodAffinityTerm::default()
    }
}
