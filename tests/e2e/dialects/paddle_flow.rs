//! PaddleFlow's ElasticResourceQuota.

use crate::harness::operators::job_pods;
use crate::harness::*;

pub async fn a_quota_is_a_queue_for_one_namespace(cluster: &Cluster) -> Result<()> {
    let [namespace, quota, theirs, job] = examples("dialects/paddleflow")?;
    cluster.submit_in_order(&[namespace, quota.clone(), theirs]).await?;
    cluster.group_in("documents", "receipts").starts_whole(&job_pods(&cluster.submit(&job).await?)).await?;
    cluster.shows(&quota, json!({"used": {GPU: "2"}})).await?;

    for (namespace, reason) in [("documents", "QuotaExceeded"), ("default", "QueueNotAllowed")] {
        let metadata =
            json!({"namespace": namespace, "annotations": {"scheduling.volcano.sh/queue-name": "ocr"}});
        let pods = [with(pod(&format!("from-{namespace}"), "", 1), json!({"metadata": metadata}))];
        cluster.submit_in_order(&pods).await?;
        cluster.held_back(&pods, reason, &["ocr"]).await?;
    }
    Ok(())
}
