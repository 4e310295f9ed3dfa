//! PaddlePaddle's own PaddleJob.

use crate::harness::operators::replicas;
use crate::harness::*;

pub async fn servers_and_workers_are_one_gang(cluster: &Cluster) -> Result<()> {
    let job = cluster.submit(&example("kinds/paddlejob")?).await?;
    let of_role = |role| {
        replicas(&job, &job["spec"][role], &format!("wide-deep-{role}"), json!({"paddle-res-type": role}))
    };
    let group = cluster.group("paddlejob-wide-deep");
    group.starts_whole(&["ps", "worker"].map(of_role).concat()).await?;
    group.needs(4, &["2 ps", "2 worker"]).await?;
    group.is_owned_by(&job).await?;
    cluster.set_status(&job, json!({"phase": "Completed"})).await?;
    group.shows(json!({"phase": "Succeeded"})).await
}
