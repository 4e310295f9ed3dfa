//! The page of one job: all that `muster explain` says, its nodes and its pods.

use std::collections::BTreeSet;

use maud::{Markup, html};
use muster_engine::Pod;

use super::address::{self, Query};
use super::frame::{self, Page};
use super::live::Scene;
use super::map::{self, Map};
use super::paging::page_of;
use crate::explain::{Evidence, Explanation, Line, Subject};
use crate::picture::{is_waiting, maker};
use crate::{Settings, nodes, output};

pub fn page(
    scene: &Scene,
    query: &Query,
    (namespace, subject): (&str, &Subject),
    evidence: &Evidence,
    settings: &Settings,
) -> Page {
    let Scene { snapshot, jobs, .. } = scene;
    let it = Explanation::of(namespace, subject, evidence, snapshot, jobs, settings);
    let (owner, mut pods) = match subject {
        Subject::Job(job) => (Some(job), Vec::new()),
        Subject::Group(_, Some(job)) => (
            Some(job),
            snapshot
                .picture
                .pods()
                .filter(|it| maker(it) == Some(job) || it.template.owner.as_ref() == Some(job))
                .collect(),
        ),
        Subject::Group(id, None) => (None, snapshot.picture.members(id).collect()),
    };
    pods.sort_by(|a, b| {
        a.phase
            .has_ended()
            .cmp(&b.phase.has_ended())
            .then_with(|| alphanumeric_sort::compare_str(&a.name, &b.name))
    });
    let mut own = BTreeSet::from_iter(pods.iter().filter_map(|pod| pod.group()));
    own.extend(if let Subject::Group(id, _) = subject { Some(id.clone()) } else { None });
    let all = nodes::in_order(snapshot);
    let labels = map::labels(&Vec::from_iter(all.iter().filter(|it| !it.gpus.is_empty())));
    let nodes = Vec::from_iter(all.iter().filter(|it| !it.groups.is_disjoint(&own)));
    let (map, (shown, pages)) =
        (Map { jobs, label: map::chosen(&labels, query), own }, page_of(&pods, query));
    let (kind, name) = owner.map_or((&*it.kind, &*it.name), |job| (&job.kind, &job.name));
    let row = jobs
        .all
        .iter()
        .find(|job| (&*job.key.namespace, &*job.key.kind, &*job.key.name) == (namespace, kind, name));
    let content = html! {
        section #facts {
            dl.facts {
                @if (kind, name) != (&it.kind, &it.name) { dt { (it.kind) } dd { (it.name) } }
                @if let Some(queue) = &it.queue { dt { "Queue" } dd { (address::queue_link(queue)) } }
                @if let Some(user) = &it.user { dt { "User" } dd { (address::user_link(user)) } }
                @if let Some(job) = row { dt { "Size" } dd { (job.gpus_text()) " GPUs; " (job.bound) " of " (output::pods(job.bound + job.waiting)) " on nodes" } }
                @for (heading, lines) in it.sections() {
                    dt { (heading) }
                    dd { @for Line { job, words } in lines { div { @if let Some(job) = job { (address::job_link(&job)) " " } (words) } } }
                }
            }
        }
        @if !nodes.is_empty() {
            section #nodes { h2 { "Nodes that it uses, or that are kept for it" } (map.draw(&nodes)) }
        }
        @if !pods.is_empty() { section #pods { h2 { "Pods" } (table(shown)) (pages) } }
    };
    let subtitle = html! { span.soft { (kind) } (frame::badge(row.map_or(&it.phase, |job| job.state))) };
    Page { subtitle, ..Page::new(format!("{namespace}/{name}"), content) }
}

fn table(pods: &[&Pod]) -> Markup {
    let phase = |pod: &Pod| match pod.phase {
        _ if pod.terminating => "Terminating".into(),
        muster_engine::PodPhase::Ready => "Running".into(),
        phase => format!("{phase:?}"),
    };
    let rows = html! {
        @for pod in pods {
            tr data-key=(pod.name) {
                td.grow { (pod.name) }
                td.minor { (pod.template.role.as_deref().unwrap_or_default()) }
                td { (frame::badge(&phase(pod))) }
                td { @if let Some(node) = &pod.node { (address::node_link(node)) } }
                td.minor { (output::amounts(&pod.template.shape.as_asked())) }
                td.minor { (pod.trouble.as_deref().or(pod.told.reason.as_deref().filter(|_| is_waiting(pod))).unwrap_or_default()) }
            }
        }
    };
    frame::table("Pods", &["Pod", "Role~", "Phase", "Node", "Requests~", "Note~"], rows)
}
