//! A new leader infers the same gangs.

use crate::harness::operators::{mpi_launcher, mpi_workers, tf_job};
use crate::harness::*;

pub async fn inferred_gangs_are_kept(cluster: &Cluster, muster: Muster) -> Result<()> {
    let job = cluster.submit(&variant("kinds/mpijob-v2beta1", "holding", json!({}))?).await?;
    let (holding, workers) = (cluster.group("mpijob-holding"), mpi_workers(&job));
    holding.starts_whole(&workers).await?;
    holding.holds("launcher", 1).await?;
    let (partial, (_, pods)) = (cluster.group("tfjob-partial"), tf_job(cluster, "partial", json!({})).await?);
    cluster.submit(&pods[0]).await?;
    partial.waits_with(&pods[..1]).await?;

    // Those of the earlier cases too, some of which have ended and have no pods left.
    let groups = async || {
        let summary = |group: &Value| {
            let (uid, status) = (&group["metadata"]["uid"], &group["status"]);
            let run = [&status["phase"], &status["run"]["admittedAt"]];
            format!("{} {uid} {} {}", name_of(group), group["spec"], json!(run))
        };
        let groups = cluster.api.list(POD_GROUPS).await?;
        Ok::<_, anyhow::Error>(std::collections::BTreeSet::from_iter(groups.iter().map(summary)))
    };
    let before = groups().await?;
    let _muster = cluster.restart(muster).await?;

    cluster.submit(&pods[1]).await?;
    partial.waits_with(&pods[..2]).await?;
    holding.takes_late("launcher", &mpi_launcher(cluster, &job).await?).await?;
    assert_same(Vec::from_iter(groups().await?.symmetric_difference(&before)), [""; 0])?;
    cluster.submit(&pods[2]).await?;
    cluster.all_bound(&pods).await.map(drop)
}
