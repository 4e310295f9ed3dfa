//! Where pods are bound and when, as a watch sees it. A bind that is not legal ends the run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use muster_local::Api;
use muster_local::objects::PODS;
use serde::Deserialize;

use super::job::JOB_LABEL;
use super::watch::{Object, Summary, Watch};
use super::{GPUS_PER_NODE, node_name};

#[derive(Deserialize)]
pub struct Pod {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    #[serde(rename = "nodeName")]
    node: String,
}

pub struct Placements {
    /// Of every bind so far.
    pub times: Vec<Instant>,
    /// How many pods each job now has on nodes, if any.
    pub by_job: BTreeMap<String, usize>,
    by_node: HashMap<String, usize>,
    bound: HashSet<String>,
}

impl Placements {
    pub async fn watch(api: &Api, nodes: usize) -> Result<Watch<Self>> {
        Watch::start(api, PODS, "spec.nodeName!=", Self::on(nodes)).await
    }

    fn on(nodes: usize) -> Self {
        let by_node = (0..nodes).map(|n| (node_name(n), 0)).collect();
        Self { times: Vec::new(), by_job: BTreeMap::new(), by_node, bound: HashSet::new() }
    }

    pub fn jobs_bound_in_part(&self, size: usize) -> usize {
        self.by_job.values().filter(|bound| **bound < size).count()
    }
}

impl Summary for Placements {
    type Fields = Pod;

    /// GPUs are what runs out first, so a node that has enough of them has enough of all else.
    fn note(&mut self, Object { metadata, rest }: Object<Pod>, is_deleted: bool) -> Result<()> {
        let (pod, node) = (metadata.name, rest.spec.node);
        let job = metadata.labels.get(JOB_LABEL).with_context(|| format!("pod {pod} is of no job"))?;
        let on_node = self
            .by_node
            .get_mut(&node)
            .with_context(|| format!("pod {pod} is on {node}, which is no node"))?;
        let of_job = self.by_job.entry(job.clone()).or_default();
        if is_deleted && self.bound.remove(&pod) {
            (*on_node, *of_job) = (*on_node - 1, *of_job - 1);
        } else if !is_deleted && self.bound.insert(pod) {
            // Before the bind counts, or the last one of a run would go unchecked.
            ensure!(*on_node < GPUS_PER_NODE, "{node} was given more pods than it has GPUs");
            (*on_node, *of_job) = (*on_node + 1, *of_job + 1);
            self.times.push(Instant::now());
        }
        if *of_job == 0 {
            self.by_job.remove(job);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn note(placements: &mut Placements, pod: usize, node: &str, is_deleted: bool) -> Result<()> {
        let metadata =
            json!({"name": format!("pod-{pod}"), "labels": {JOB_LABEL: format!("job-{}", pod / 4)}});
        placements.note(
            serde_json::from_value(json!({"metadata": metadata, "spec": {"nodeName": node}}))?,
            is_deleted,
        )
    }

    #[test]
    fn a_full_or_unknown_node_and_a_job_bound_in_part_are_found() -> Result<()> {
        let mut placements = Placements::on(1);
        (0..8).chain([7]).try_for_each(|pod| note(&mut placements, pod, "node-0", false))?;
        assert_eq!((placements.times.len(), placements.jobs_bound_in_part(4)), (8, 0));
        note(&mut placements, 0, "node-0", true)?;
        note(&mut placements, 8, "node-0", false)?;
        assert_eq!(placements.jobs_bound_in_part(4), 2);
        assert!(note(&mut placements, 9, "node-0", false).is_err());
        assert!(note(&mut placements, 10, "node-1", false).is_err());
        assert_eq!(placements.times.len(), 9);
        Ok(())
    }
}
