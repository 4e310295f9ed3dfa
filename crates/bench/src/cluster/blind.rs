//! The binder that decides nothing, and so shows the API server's limit.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use muster_local::Api;
use muster_local::objects::PODS;
use serde_json::json;

use super::job::Job;
use super::{GPUS_PER_NODE, node_name};

const CONNECTIONS: usize = 32;

/// Fills the nodes in order, after the first `gpus_taken`.
pub async fn bind(api: &Api, jobs: impl Iterator<Item = Job>, gpus_taken: usize) -> Result<()> {
    let pods = jobs.flat_map(|job| (0..job.size).map(move |index| job.pod_name(index)));
    let bind = async |(pod, gpu): (String, usize)| {
        let binding = json!({"metadata": {"name": pod}, "target": {"name": node_name(gpu / GPUS_PER_NODE)}});
        api.create(&format!("{PODS}/{pod}/binding"), &binding).await.map(drop)
    };
    futures::stream::iter(pods.zip(gpus_taken..)).map(bind).buffer_unordered(CONNECTIONS).try_collect().await
}
