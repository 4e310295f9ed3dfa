//! Follows a collection from now on, and keeps a summary of what has happened to it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures::{AsyncBufReadExt, TryStreamExt};
use muster_local::{Api, wait_for};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub labels: std::collections::BTreeMap<String, String>,
    resource_version: String,
}

#[derive(Deserialize)]
pub struct Object<T> {
    pub metadata: Metadata,
    #[serde(flatten)]
    pub rest: T,
}

#[derive(Deserialize)]
struct Change<T> {
    #[serde(rename = "type")]
    kind: String,
    object: Object<T>,
}

pub trait Summary: Send + Sync + 'static {
    /// The fields that it reads, other than the metadata.
    type Fields: DeserializeOwned + Send;

    /// An error ends the run.
    fn note(&mut self, object: Object<Self::Fields>, is_deleted: bool) -> Result<()>;
}

pub struct Watch<S> {
    summary: watch::Receiver<S>,
    task: AbortOnDropHandle<Result<()>>,
}

impl<S: Summary> Watch<S> {
    pub async fn start(api: &Api, path: &str, field_selector: &str, empty: S) -> Result<Self> {
        // The server refuses this until it has filled its cache, which must not count against a scheduler.
        let from_cache = format!("{path}?resourceVersion=0&fieldSelector=metadata.name=none");
        let list = wait_for(path, Duration::from_secs(300), async || api.get(&from_cache).await).await?;
        let version = list["metadata"]["resourceVersion"].as_str().context("the list has no version")?;
        let (sender, summary) = watch::channel(empty);
        let path = format!("{path}?watch=1&fieldSelector={field_selector}");
        let task = tokio::spawn(follow(api.clone(), path, version.into(), sender));
        Ok(Self { summary, task: AbortOnDropHandle::new(task) })
    }

    /// Returns whether it came about by the deadline.
    pub async fn until(&mut self, deadline: Instant, holds: impl FnMut(&S) -> bool) -> Result<bool> {
        let waited = async { self.summary.wait_for(holds).await.map(drop) };
        match tokio::time::timeout_at(deadline.into(), waited).await {
            Ok(Ok(())) => Ok(true),
            Ok(Err(_)) => Err((&mut self.task).await?.err().unwrap_or_else(|| anyhow!("the watch ended"))),
            Err(_) => Ok(false),
        }
    }

    pub fn summary(&self) -> watch::Ref<'_, S> {
        self.summary.borrow()
    }
}

async fn follow<S: Summary>(
    api: Api,
    path: String,
    mut version: String,
    summary: watch::Sender<S>,
) -> Result<()> {
    // The server drops a watch that falls behind.
    loop {
        let request = http::Request::get(format!("{path}&resourceVersion={version}")).body(Vec::new())?;
        let mut lines = Box::pin(api.client.request_stream(request).await?.lines());
        while let Ok(Some(line)) = lines.try_next().await {
            let Change { kind, object } = serde_json::from_str::<Change<S::Fields>>(&line)
                .with_context(|| format!("the watch sent {line}"))?;
            anyhow::ensure!(kind != "ERROR", "the watch failed: {line}");
            version.clone_from(&object.metadata.resource_version);
            let mut noted = Ok(());
            summary.send_modify(|summary| noted = summary.note(object, kind == "DELETED"));
            noted?;
        }
    }
}
