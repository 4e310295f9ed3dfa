//! The page of all nodes, and the table that other pages list nodes in.

use std::collections::BTreeSet;

use maud::{Markup, html};
use muster_engine::{GpuState, NodeView};

use super::address::{self, Query, WITH_GPUS};
use super::frame::{self, Page};
use super::gpus;
use super::live::Scene;
use super::map::Map;
use super::paging::page_of;
use crate::nodes::{self, health, health_text};
use crate::output::number;

const STATES: [&str; 5] = [WITH_GPUS, "with free GPUs", "unusable", "on probation", "booked"];
const JOBS_NAMED: usize = 3;

pub fn found<'a>(all: &'a [NodeView<'a>], query: &Query) -> Vec<&'a NodeView<'a>> {
    let is_wanted = |it: &&NodeView| {
        let tests = [
            !it.gpus.is_empty(),
            it.gpus.iter().flat_map(|it| &it.parts).any(|it| it.state == GpuState::Free),
            it.outage.is_some(),
            health(it).0 == "OnProbation",
            !it.bookings.is_empty(),
        ];
        let value = || it.node.labels.get(&query.by).map_or("", |it| it);
        let words = || {
            let labels = it.node.labels.iter().map(|it| format!(" {}={}", it.0, it.1));
            let bookings = it.bookings.iter().map(|(name, _)| format!(" {name}"));
            format!("{} {}{}", it.node.name, health_text(it), String::from_iter(labels.chain(bookings)))
        };
        STATES.iter().zip(tests).all(|(state, passes)| passes || *state != query.state)
            && query.domain.as_ref().is_none_or(|domain| domain.strip_prefix('=') == Some(value()))
            && query.finds(words)
    };
    all.iter().filter(is_wanted).collect()
}

pub fn page(scene: &Scene, query: &Query) -> Page {
    let all = nodes::in_order(&scene.snapshot);
    let nodes = found(&all, query);
    let (shown, pages) = page_of(&nodes, query);
    let content = html! {
        section #nodes {
            form.filters {
                label { "Words" input type="search" name="q" value=(query.q) placeholder="name, label=value or signal"; }
                (frame::choice("State", "state", &query.state, "any", STATES))
                button { "Filter" }
            }
            @if nodes.is_empty() { p.soft { "There is no such node." } } @else { (table(shown, scene)) (pages) }
        }
    };
    let subtitle = html! {
        span #count { (nodes.len()) " of " (all.len()) @if let Some(domain) = &query.domain { ", with " code { (query.by) (domain) } } }
    };
    Page { subtitle, ..Page::new("Nodes", content) }
}

pub fn table(nodes: &[&NodeView], scene: &Scene) -> Markup {
    let map = Map { jobs: &scene.jobs, label: None, own: BTreeSet::new() };
    let rows = html! {
        @for view in nodes {
            @let (sums, jobs) = (gpus::headline([*view]), BTreeSet::from_iter(view.groups.iter().map(|id| scene.jobs.key_of(id))));
            tr data-key=(view.node.name) {
                td.grow { (address::node_link(&view.node.name)) }
                td.gauge { (map.bars(view)) }
                td.number { @if !view.gpus.is_empty() { (number(sums.get(GpuState::Free))) "/" (number(sums.total())) } }
                td title=[health(view).1] { (frame::badge(health(view).0)) }
                td.minor { @for (name, _) in &view.bookings { div { (name) } } }
                td.minor {
                    @for (index, job) in jobs.iter().take(JOBS_NAMED).enumerate() { @if index > 0 { ", " } (address::job_link(job)) }
                    @if jobs.len() > JOBS_NAMED { " and " (jobs.len() - JOBS_NAMED) " more" }
                }
            }
        }
    };
    frame::table("Nodes", &["Node", "GPUs", "#Free", "Health", "Bookings~", "Jobs~"], rows)
}
