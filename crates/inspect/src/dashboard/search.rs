//! The page of what a search has found. An exact name comes first, so any job, node or queue is one link from here.

use maud::html;

use super::address::Query;
use super::frame::Page;
use super::live::Scene;
use super::{job_list, node_list, queue_list};
use crate::{nodes, tree};

const ROWS_SHOWN: usize = 15;

pub fn page(scene: &Scene, query: &Query) -> Page {
    let (query, all_nodes) =
        (Query { q: query.q.trim().into(), ..Query::default() }, nodes::in_order(&scene.snapshot));
    let (mut jobs, mut nodes) = (job_list::found(scene, &query), node_list::found(&all_nodes, &query));
    let mut queues = tree::branches(&scene.snapshot.picture, false);
    queues.retain(|it| query.finds(|| it.name.to_string()));
    queues.iter_mut().for_each(|it| it.stem.clear());
    let name = query.q.rsplit('/').next().unwrap_or_default();
    jobs.sort_by_key(|it| it.key.name != name);
    nodes.sort_by_key(|it| *it.node.name != *name);
    queues.sort_by_key(|it| **it.name != *name);
    // A pod is in no list, so its job is found by the pod's whole name.
    let pods = scene.snapshot.picture.pods().filter(|pod| *pod.name == *name);
    let keys = Vec::from_iter(pods.filter_map(|pod| Some(scene.jobs.key_of(&pod.group()?))));
    let of_pods = Vec::from_iter(
        scene.jobs.all.iter().filter(|it| keys.contains(&it.key) && jobs.iter().all(|job| job.key != it.key)),
    );
    jobs.splice(..0, of_pods);
    let more =
        |count: usize, path| html! { @if count > ROWS_SHOWN { a href=(query.on(path)) { "All " (count) } } };
    let content = html! {
        @if !queues.is_empty() { section #queues { h2 { "Queues" } (queue_list::table(&queues[..queues.len().min(ROWS_SHOWN)])) } }
        @if !jobs.is_empty() {
            section #jobs { h2 { "Jobs" (more(jobs.len(), "/jobs")) } (job_list::table(&jobs[..jobs.len().min(ROWS_SHOWN)])) }
        }
        @if !nodes.is_empty() {
            section #nodes { h2 { "Nodes" (more(nodes.len(), "/nodes")) } (node_list::table(&nodes[..nodes.len().min(ROWS_SHOWN)], scene)) }
        }
        @if jobs.is_empty() && nodes.is_empty() && queues.is_empty() {
            section { p { "No job, node or queue has these words. " a href="/" { "Back to the cluster" } } }
        }
    };
    Page { subtitle: html! { code { (query.q) } }, ..Page::new("Search", content) }
}
