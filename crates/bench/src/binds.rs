//! Times binds as a watch sees them, and checks the result.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{AsyncBufReadExt, TryStreamExt};
use muster_local::Api;
use muster_local::objects::PODS;
use serde::Deserialize;

#[derive(Deserialize)]
struct Change {
    object: Pod,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Named,
    spec: Placed,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Placed {
    #[serde(rename = "nodeName")]
    node: Option<String>,
}

/// Starts watching. The future gives pods per second, from the first bind to the last.
pub async fn watch(
    api: &Api,
    pods: usize,
    pods_per_node: usize,
) -> Result<impl Future<Output = Result<f64>> + use<>> {
    let list = api.get(&format!("{PODS}?limit=1")).await?;
    let version = list["metadata"]["resourceVersion"].as_str().context("the list has no version")?;
    let request = http::Request::get(format!("{PODS}?watch=1&resourceVersion={version}")).body(Vec::new())?;
    let mut lines = Box::pin(api.client.request_stream(request).await?.lines());
    Ok(async move {
        let (mut first, mut bound, mut by_node) = (None, HashSet::new(), BTreeMap::new());
        while bound.len() < pods {
            let line = tokio::time::timeout(Duration::from_secs(120), lines.try_next()).await;
            let line =
                line.with_context(|| format!("binding stopped at {} of {pods} pods", bound.len()))??;
            let pod = serde_json::from_str::<Change>(&line.context("the watch ended")?)?.object;
            if let Some(node) = pod.spec.node.filter(|_| bound.insert(pod.metadata.name)) {
                first.get_or_insert_with(Instant::now);
                *by_node.entry(node).or_insert(0) += 1;
            }
        }
        let seconds = first.context("nothing was bound")?.elapsed().as_secs_f64();
        ensure!(
            by_node.values().all(|count| *count <= pods_per_node),
            "a node was given more pods than it has GPUs"
        );
        Ok(pods as f64 / seconds)
    })
}
