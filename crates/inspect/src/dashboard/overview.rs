//! The page of the whole cluster.

use std::collections::BTreeMap;

use maud::{Markup, html};
use muster_engine::{NodeView, Time};
use muster_translate::timestamp;

use super::address::Query;
use super::frame::{self, Page};
use super::live::Scene;
use super::map::{self, Map};
use super::{gpus, job_list, queue_list};
use crate::{nodes, output, tree};

const ROWS_SHOWN: usize = 8;

pub fn page(scene: &Scene, query: &Query) -> Page {
    let (all, branches) = (nodes::in_order(&scene.snapshot), tree::branches(&scene.snapshot.picture, false));
    let with_gpus = Vec::from_iter(all.iter().filter(|it| !it.gpus.is_empty()));
    let labels = map::labels(&with_gpus);
    let map = Map { jobs: &scene.jobs, label: map::chosen(&labels, query), own: Default::default() };
    let mut line = Vec::from_iter(scene.jobs.all.iter().filter(|it| it.waits()));
    line.sort_by_key(|it| (it.position.is_none(), it.position, it.created));
    let running = scene.jobs.all.iter().filter(|it| it.bound > 0).count();
    let content = html! {
        section #gpus { (gpus::figures(&all)) }
        section #line {
            h2 { "Front of the line" a href="/jobs?state=waiting" { "All " (line.len()) " that wait" } }
            @if line.is_empty() { p.soft { "Nothing waits." } } @else { (job_list::table(&line[..line.len().min(ROWS_SHOWN)])) }
        }
        section #queues {
            h2 { "Queues" a href="/queues" { "All " (branches.len()) } }
            (queue_list::table(&branches[..branches.len().min(ROWS_SHOWN)]))
        }
        (bookings(&all, scene.snapshot.now))
        section #nodes {
            h2 { "GPU nodes" a href="/nodes" { "All " (all.len()) " nodes" } }
            @if !labels.is_empty() {
                form.filters {
                    label { "Group by" select name="by" {
                        option value="none" { "nothing" }
                        @for label in &labels { option selected[map.label == Some(label)] { (label) } }
                    } }
                    button { "Show" }
                }
            }
            @if with_gpus.is_empty() { p.soft { "No node has GPUs." } } @else { (map.draw(&with_gpus)) }
        }
    };
    let subtitle = html! {
        span { a href="/jobs?state=running" { (running) " running" } " · " a href="/jobs?state=waiting" { (line.len()) " waiting" } }
    };
    Page { subtitle, ..Page::new("Cluster", content) }
}

fn bookings(nodes: &[NodeView], now: Time) -> Markup {
    let mut all = BTreeMap::<_, usize>::new();
    nodes
        .iter()
        .flat_map(|it| &it.bookings)
        .for_each(|(name, it)| *all.entry((it.start, it.end, *name, &it.queues)).or_default() += 1);
    let rows = html! {
        @for ((start, end, name, queues), nodes) in all.iter().take(ROWS_SHOWN) {
            tr {
                td { a href=(Query { q: name.to_string(), state: "booked".into(), ..Query::default() }.on("/nodes")) { (name) } }
                td { @if queues.is_empty() { "maintenance" } @else { (queues.join(", ")) } }
                td.number { (nodes) }
                td { @if *start <= now { "begun" } @else { (output::until(timestamp(*start))) } }
                td.minor { (output::until(timestamp(*end))) }
            }
        }
    };
    html! {
        @if !all.is_empty() {
            section #bookings {
                h2 { "Bookings" @if all.len() > ROWS_SHOWN { a href="/nodes?state=booked" { "The nodes of all " (all.len()) } } }
                (frame::table("Bookings", &["Booking", "For", "#Nodes", "Starts", "Ends~"], rows))
            }
        }
    }
}
