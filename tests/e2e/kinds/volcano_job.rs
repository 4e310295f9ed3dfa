//! Volcano's Job, whose controller makes a Volcano PodGroup and creates no pod until that is `Inqueue`.

use crate::harness::operators::{child, each_with, naming_group, replicas};
use crate::harness::*;

pub async fn a_task_that_depends_on_another_is_late(cluster: &Cluster) -> Result<()> {
    let job = cluster.submit(&example("kinds/volcano-job")?).await?;
    let name = format!("lammps-{}", job["metadata"]["uid"].as_str().context("no UID")?);
    let spec = json!({"minMember": 3, "minTaskMember": {"worker": 2, "launcher": 1}, "queue": "default"});
    let theirs = cluster.submit(&child(&job, object(VOLCANO, "PodGroup", &name, spec))).await?;
    cluster.shows(&theirs, json!({"phase": "Inqueue"})).await?;

    let [workers, launcher] = [(0, "worker"), (1, "launcher")].map(|(index, role)| {
        let task = json!({"volcano.sh/task-spec": role});
        let pods = replicas(&job, &job["spec"]["tasks"][index], &format!("lammps-{role}"), task.clone());
        let added = json!({"metadata": {"annotations": task}, "spec": {"schedulerName": job["spec"]["schedulerName"]}});
        each_with(pods, with(added, naming_group(&name)))
    });
    let group = cluster.group(&name);
    group.starts_whole(&workers).await?;
    group.needs(3, &["1 late launcher", "2 worker"]).await?;
    cluster.move_to("Running", &workers).await?;
    group.takes_late("launcher", &launcher).await?;
    group.is_owned_by(&job).await?;
    cluster.set_status(&job, json!({"state": {"phase": "Completed"}})).await?;
    group.shows(json!({"phase": "Succeeded"})).await
}
