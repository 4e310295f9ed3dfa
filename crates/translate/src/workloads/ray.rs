//! Reads the head and the worker groups of a RayCluster or a RayJob.

use muster_api::Segment;
use muster_engine::{Cost, Fragility, Test};
use serde_json::json;

use super::life::{Life, count_or, end_by_word};
use super::outline::{LiveCopy, Outline, Role, Series};
use crate::convert::field::Field;
use crate::convert::job_mark;
use crate::convert::terms::signed;
use crate::wire::Meta;

const NODE_TYPE: &str = "ray.io/node-type";
const REPLICA_INDEX: &str = "ray.io/worker-group-replica-index";
/// Indexes are used again, and names are not.
const REPLICA_NAME: &str = "ray.io/worker-group-replica-name";

pub fn refine_cluster(cluster: &Field, outline: &mut Outline) -> Result<(), String> {
    add_nodes(&cluster.at("/spec"), outline)
}

pub fn refine_job(job: &Field, outline: &mut Outline) -> Result<(), String> {
    add_nodes(&job.at("/spec/rayClusterSpec"), outline)?;
    let (mode, template) = (job.at("/spec/submissionMode"), job.at("/spec/submitterPodTemplate"));
    // The operator sets no scheduler on the submitter, so one that names none is not Muster's.
    let has_submitter =
        mode.text().is_none_or(|mode| mode == "K8sJobMode") && template.at("/spec/schedulerName").exists();
    if has_submitter {
        let submitter =
            Role::new(Some("submitter"), 1, template.value().clone()).marked(NODE_TYPE, Test::DoesNotExist);
        outline.roles.push(Role { is_late: !outline.roles.is_empty(), ..submitter });
    }
    if job.at("/spec/rayClusterSpec").exists() {
        let name = job.at("/status/rayClusterName").text().map(String::from);
        outline.live_copy = Some(LiveCopy { kind: "RayCluster", name, own_role: "submitter" });
    }
    Ok(())
}

pub fn refine_life(job: &Field, meta: &Meta, life: &mut Life) {
    let (spec, status) = (job.at("/spec"), job.at("/status"));
    // `jobStatus` is of one attempt, and stays as it was when the operator gives up.
    let (deployment, attempt) = (status.at("/jobDeploymentStatus").text(), status.at("/jobStatus").text());
    let word = match deployment {
        Some("Complete") => attempt.filter(|it| ["FAILED", "STOPPED"].contains(it)).or(deployment),
        _ => deployment.or(attempt),
    };
    life.end = word.and_then(|word| end_by_word("RayJob", word, status.at("/message").text()));
    // It loses its workers at no cost, and an attempt with its head.
    let has_retry = count_or(&status.at("/failed"), 0) < count_or(&spec.at("/backoffLimit"), 0);
    life.fragility =
        Fragility { losable_pods: None, whole: if has_retry { Cost::Retry } else { Cost::Life } };

    // KubeRay accepts an invalid suspension, and then never acts on the job again.
    let shuts_down = *spec.at("/shutdownAfterJobFinishes").value() == true;
    let may_shut_down =
        !spec.at("/clusterSelector").exists() && (shuts_down || !spec.at("/deletionStrategy").exists());
    if !may_shut_down || spec.at("/submissionMode").is("InteractiveMode") {
        life.suspend = None;
    }
    if may_shut_down {
        let patches = life.suspend.iter_mut().chain(&mut life.end_patch);
        patches.for_each(|patch| patch["spec"]["shutdownAfterJobFinishes"] = json!(true));
    }
    if !shuts_down || job_mark::has_changed_more(meta) {
        life.resume.iter_mut().for_each(|patch| patch["spec"]["shutdownAfterJobFinishes"] = json!(false));
    }
}

fn add_nodes(cluster: &Field, outline: &mut Outline) -> Result<(), String> {
    if !cluster.exists() {
        return Ok(());
    }
    let head = Role::new(Some("head"), 1, cluster.at("/headGroupSpec/template").value().clone());
    outline.roles.push(head.marked(NODE_TYPE, Test::In(vec!["head".into()])));
    let autoscales = *cluster.at("/enableInTreeAutoscaling").value() == true;
    for group in cluster.at("/workerGroupSpecs").items().filter(|group| *group.at("/suspend").value() != true)
    {
        let (least, most) =
            (group.at("/minReplicas").count()?.unwrap_or(0), group.at("/maxReplicas").count()?);
        let replicas = group.at("/replicas").count()?.unwrap_or(0).max(least).min(most.unwrap_or(u32::MAX));
        let hosts = group.at("/numOfHosts").count()?.unwrap_or(1);
        let template = group.at("/template").value().clone();
        let mut role = Role::new(group.at("/groupName").text(), replicas.saturating_mul(hosts), template);
        if autoscales {
            role.minimum = role.size.min(least.saturating_mul(hosts));
        }
        if hosts > 1 {
            role.segment = Some(Segment::new(signed(hosts)));
            let (number_label, name_label) = (REPLICA_INDEX, Some(REPLICA_NAME));
            role.series = Some(Series { length: hosts, number_label, name_label, may_be_unlabelled: true });
        }
        outline.roles.push(role);
    }
    Ok(())
}
