//! Argo's Workflow, which has no size.

use crate::harness::operators::pod_of;
use crate::harness::*;

/// A pod of the template at this index.
fn step(workflow: &Value, index: usize, n: u32) -> Value {
    let (spec, name) = (&workflow["spec"], name_of(workflow));
    let template = &spec["templates"][index];
    let container = with(template["container"].clone(), json!({"name": "main"}));
    let template = json!({
        "metadata": template["metadata"],
        "spec": {"schedulerName": spec["schedulerName"], "restartPolicy": "Never", "containers": [container]},
    });
    pod_of(
        workflow,
        &template,
        &format!("{name}-{index}-{n}"),
        json!({"workflows.argoproj.io/workflow": name}),
    )
}

pub async fn steps_are_lone_pods_unless_annotated(cluster: &Cluster) -> Result<()> {
    let workflow = cluster.submit(&example("kinds/argo-workflow")?).await?;
    let prepare = [step(&workflow, 1, 0)];
    cluster.place(&prepare).await?;
    cluster.move_to("Succeeded", &prepare).await?;

    let group = cluster.group("workflow-nightly");
    group.starts_whole(&[0, 1, 2].map(|n| step(&workflow, 2, n))).await?;
    group.needs(3, &[]).await?;
    group.shows(json!({"succeeded": 0})).await?;
    group.is_owned_by(&workflow).await
}

pub async fn a_gang_needs_a_size(cluster: &Cluster) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {"muster.dev/gang": "true"}}});
    let pods = [step(&cluster.submit(&variant("kinds/argo-workflow", "sizeless", patch)?).await?, 1, 0)];
    cluster.submit_in_order(&pods).await?;
    cluster.held_back(&pods, "InvalidSpec", &["Workflow sizeless", "muster.dev/min-member"]).await
}
