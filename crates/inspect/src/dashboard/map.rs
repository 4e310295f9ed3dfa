//! The map of the GPU nodes, grouped by a topology label.
//!
//! A few nodes are tiles with names. Of many, each is a small cell in its domain's card, which leads to the tiles.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use maud::{Markup, html};
use muster_engine::{GpuPart, GpuState, GroupId, NodeView};

use super::address::{self, Query};
use super::gpus::{self, Stretch};
use super::paging::PAGE_SIZE;
use crate::jobs::Jobs;
use crate::nodes::{health, state_name};
use crate::output::{number, some_of};

/// With more nodes than this, they have cells in place of tiles.
const MOST_TILES: usize = 120;
/// A label with more values than this is no topology that a page could show.
const MOST_DOMAINS: usize = 700;
const CELLS_PER_ROW: usize = 18;
/// The ends of the labels that name a topology, the narrowest first.
const TOPOLOGIES: [&str; 8] = ["clique", "rack", "leaf", "subblock", "block", "spine", "zone", "gpu.product"];

/// The labels that divide the nodes in a useful way, the likeliest first.
pub fn labels<'a>(nodes: &[&NodeView<'a>]) -> Vec<&'a str> {
    let mut values = BTreeMap::<&str, (usize, BTreeSet<&str>)>::new();
    for label in nodes.iter().flat_map(|it| it.node.labels.iter()) {
        let (count, values) = values.entry(&label.0).or_default();
        *count += 1;
        values.insert(&label.1);
    }
    values.retain(|_, (count, values)| (2..=MOST_DOMAINS).contains(&values.len()) && values.len() < *count);
    let mut labels = Vec::from_iter(values.into_keys());
    labels.sort_by_key(|label| rank(label).unwrap_or(usize::MAX));
    labels
}

fn rank(label: &str) -> Option<usize> {
    TOPOLOGIES.iter().position(|end| label.ends_with(end))
}

/// The one that was asked for, or else a topology.
pub fn chosen<'a>(labels: &[&'a str], query: &Query) -> Option<&'a str> {
    labels.iter().copied().find(|it| if query.by.is_empty() { rank(it).is_some() } else { *it == query.by })
}

pub struct Map<'a> {
    pub jobs: &'a Jobs,
    pub label: Option<&'a str>,
    /// If it is not empty, the GPUs of other groups are drawn pale.
    pub own: BTreeSet<GroupId>,
}

impl Map<'_> {
    /// The nodes must be in order. Many with no label are cut as the pages of the list of nodes are.
    pub fn draw(&self, nodes: &[&NodeView]) -> Markup {
        let (has_tiles, domains) = (nodes.len() <= MOST_TILES, self.domains(nodes));
        html! {
            div.map.cards[!has_tiles] {
                @for (name, query, nodes) in &domains {
                    @let sums = gpus::headline(nodes.iter().copied());
                    div.domain data-key=(name) {
                        @if !has_tiles || self.label.is_some() {
                            h3 {
                                a href=(query.on("/nodes")) { (name) }
                                span.soft { (number(sums.get(GpuState::Free))) " of " (number(sums.total())) " free" }
                            }
                        }
                        @if has_tiles { div.tiles { @for node in nodes { (self.tile(node)) } } } @else { (cells(nodes)) }
                    }
                }
            }
        }
    }

    /// Each has a name, and the query that lists its nodes.
    fn domains<'n>(&self, nodes: &[&'n NodeView<'n>]) -> Vec<(String, Query, Vec<&'n NodeView<'n>>)> {
        let Some(label) = self.label else {
            let size = if nodes.len() <= MOST_TILES { MOST_TILES } else { PAGE_SIZE };
            let run = |(nodes, page): (&[&'n NodeView<'n>], usize)| {
                let query =
                    Query { state: address::WITH_GPUS.into(), page: page.to_string(), ..Query::default() };
                (format!("from {}", nodes[0].node.name), query, nodes.to_vec())
            };
            return nodes.chunks(size).zip(1..).map(run).collect();
        };
        let mut by_value = BTreeMap::<_, Vec<_>>::new();
        nodes.iter().for_each(|it| {
            by_value.entry(it.node.labels.get(label).map_or("", |it| it)).or_default().push(*it)
        });
        let mut domains = Vec::from_iter(by_value);
        domains.sort_by(|(a, _), (b, _)| {
            a.is_empty().cmp(&b.is_empty()).then_with(|| alphanumeric_sort::compare_str(a, b))
        });
        let domain = |(value, nodes): (&str, _)| {
            let query = Query { by: label.into(), domain: Some(format!("={value}")), ..Query::default() };
            (if value.is_empty() { "without the label" } else { value }.to_owned(), query, nodes)
        };
        domains.into_iter().map(domain).collect()
    }

    fn tile(&self, view: &NodeView) -> Markup {
        let names = BTreeSet::from_iter(view.groups.iter().map(|id| self.jobs.key_of(id).name));
        let state = view.outage.map(|_| health(view).0).or(view.bookings.first().map(|_| "Booked"));
        html! {
            a.tile href=(address::of_node(&view.node.name)) data-key=(view.node.name) {
                span.name { (view.node.name) @if let Some(state) = state { " " em { (state) } } }
                (self.bars(view))
                span.jobs { (some_of(names.into_iter(), 2)) }
            }
        }
    }

    /// One for each kind of GPU.
    pub fn bars(&self, view: &NodeView) -> Markup {
        html! {
            @for it in &view.gpus {
                (gpus::bar(it.parts.iter().map(|part| self.stretch(part)), Some(it.total as u32).filter(|it| *it <= 16)))
            }
        }
    }

    fn stretch(&self, part: &GpuPart) -> Stretch {
        let is_pale = !self.own.is_empty() && part.group.as_ref().is_some_and(|it| !self.own.contains(it));
        let whose = part
            .group
            .as_ref()
            .map(|id| self.jobs.key_of(id))
            .map(|it| format!(": {}/{}", it.namespace, it.name));
        let words =
            format!("{} {}{}", number(part.amount), state_name(part.state), whose.unwrap_or_default());
        Stretch { class: if is_pale { "other" } else { state_name(part.state) }, amount: part.amount, words }
    }
}

/// Each cell fills from below, and all that is in one state is one path, which keeps the page small.
fn cells(nodes: &[&NodeView]) -> Markup {
    let mut paths: [String; 6] = Default::default();
    for (index, node) in nodes.iter().enumerate() {
        let (sums, mut bottom, mut so_far) = (gpus::headline([*node]), 10, 0.0);
        let (x, top) = (index % CELLS_PER_ROW * 12, index / CELLS_PER_ROW * 12);
        for (path, amount) in paths.iter_mut().zip(sums.0) {
            so_far += amount;
            let y = 10_usize.saturating_sub((so_far / sums.total() * 10.0).round() as usize);
            if y < bottom {
                _ = write!(path, "M{x} {}h10v{}h-10z", top + y, bottom - y);
                bottom = y;
            }
        }
    }
    html! {
        svg.cells viewBox={"0 0 " (CELLS_PER_ROW * 12 - 2) " " (nodes.len().div_ceil(CELLS_PER_ROW) * 12 - 2)}
            role="img" aria-label={(nodes.len()) " nodes"} data-nodes=(nodes.len()) {
            @for (state, path) in GpuState::ALL.into_iter().zip(&paths).filter(|(_, it)| !it.is_empty()) {
                path.(state_name(state)) d=(path) {}
            }
        }
    }
}
