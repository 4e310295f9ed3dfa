//! The nodes as tiles, with a stretch of colour for each gang's GPUs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use maud::{Markup, html};
use muster_engine::{CardShare, GroupId, Name, Node, Resources};
use muster_translate::resources_in;

use crate::picture::Picture;

const WIDTH: f64 = 1200.0;
/// With more nodes than this, tiles are small and have no names.
const MOST_NAMED: usize = 160;
const GREY: &str = "#8a93a1";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Bound,
    Held,
    Reserved,
}

/// A node, and its GPUs by use and group. Other schedulers' pods have no group.
pub struct Tile<'a> {
    node: &'a Node,
    pub gpus: f64,
    stretches: BTreeMap<(Use, Option<GroupId>), f64>,
}

impl Tile<'_> {
    pub fn in_use(&self, kind: Use) -> f64 {
        self.stretches.iter().filter(|((it, _), _)| *it == kind).map(|(_, gpus)| gpus).sum()
    }
}

/// Shared cards are counted by their compute.
fn gpus_in(amounts: &Resources, node: &Node) -> f64 {
    match &node.cards {
        Some(cards) => amounts.get(&cards.kind) as f64 / CardShare::FULL as f64,
        None => amounts.accelerator().map_or(0.0, |kind| amounts.get(kind) as f64),
    }
}

pub fn tiles(picture: &Picture) -> Vec<Tile<'_>> {
    let tile = |node| Tile { node, gpus: gpus_in(&node.allocatable, node), stretches: BTreeMap::new() };
    let mut tiles: BTreeMap<&str, Tile> =
        picture.nodes.iter().map(|(name, node)| (&**name, tile(node))).collect();
    for (node, devices) in picture.slices.values() {
        let tile = tiles.get_mut(&**node).filter(|tile| tile.node.allocatable.accelerator().is_none());
        tile.into_iter().for_each(|tile| tile.gpus += *devices as f64);
    }
    let mut add = |node: &str, kind, group: Option<GroupId>, gpus: &dyn Fn(&Tile) -> f64| {
        if let Some((gpus, tile)) =
            tiles.get_mut(node).map(|tile| (gpus(tile), tile)).filter(|(gpus, _)| *gpus > 0.0)
        {
            *tile.stretches.entry((kind, group)).or_default() += gpus;
        }
    };
    let mut counted = BTreeSet::new();
    for (pod, node) in picture
        .pods
        .values()
        .filter(|pod| !pod.phase.has_ended())
        .filter_map(|pod| Some((pod, pod.node.as_ref()?)))
    {
        let claimed = picture.claimed_gpus(pod, &mut counted) as f64;
        add(node, Use::Bound, pod.group(), &|tile| {
            gpus_in(&pod.template.shape.requests, tile.node) + claimed
        });
    }
    for (id, hold) in
        picture.groups.iter().flat_map(|(id, group)| group.status.holds.iter().map(move |hold| (id, hold)))
    {
        let gpus = |tile: &Tile| gpus_in(&resources_in(&hold.resources), tile.node) * f64::from(hold.count);
        add(hold.node.as_deref().unwrap_or_default(), Use::Held, Some(id.clone()), &gpus);
    }
    for (id, reservation) in
        picture.groups.iter().filter_map(|(id, group)| Some((id, group.status.reservation.as_ref()?)))
    {
        // Status names the nodes, and not how much of each; only what is idle is kept.
        let each = |tile: &Tile| {
            gpus_in(&resources_in(&reservation.resources), tile.node) / reservation.nodes.len() as f64
        };
        let idle = |tile: &Tile| (tile.gpus - tile.stretches.values().sum::<f64>()).min(each(tile));
        reservation.nodes.iter().for_each(|node| add(node, Use::Reserved, Some(id.clone()), &idle));
    }
    tiles.into_values().filter(|tile| tile.gpus > 0.0).collect()
}

pub fn colour(group: &GroupId) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((&group.namespace, &group.name));
    format!("hsl({} 62% {}%)", hash % 360, 42 + hash / 360 % 20)
}

/// Both are names of Kubernetes objects, so they need no escaping in a path.
pub fn link(namespace: &Name, name: &Name) -> String {
    format!("/groups/{namespace}/{name}")
}

pub fn draw(tiles: &[&Tile]) -> Markup {
    let is_named = tiles.len() <= MOST_NAMED;
    let (columns, height, gap, label) = if is_named {
        (8, 24.0, 12.0, 15.0)
    } else {
        (if tiles.len() > 2000 { 60 } else { 30 }, 7.0, 2.0, 0.0)
    };
    let (width, pitch) = ((WIDTH + gap) / columns as f64 - gap, height + gap + label);
    html! {
        svg.map viewBox={"-1 0 " (WIDTH + 2.0) " " (tiles.len().div_ceil(columns) as f64 * pitch)} role="img" aria-label="The GPUs of each node" {
            @for (index, tile) in tiles.iter().enumerate() {
                @let (x, y) = ((index % columns) as f64 * (width + gap), (index / columns) as f64 * pitch + label);
                g.node.closed[tile.node.cordoned] transform=(format!("translate({x:.1} {y})")) {
                    @if is_named { text y="-4" { (tile.node.name.chars().take(24).collect::<String>()) } }
                    (draw_tile(tile, width, height, is_named))
                }
            }
        }
    }
}

fn draw_tile(tile: &Tile, width: f64, height: f64, parts_gpus: bool) -> Markup {
    let scale = width / tile.gpus.max(tile.stretches.values().sum());
    let stretches = tile
        .stretches
        .iter()
        .scan(0.0, |x, (key, gpus)| Some((std::mem::replace(x, *x + gpus * scale), key, gpus)));
    let partings = (1..tile.gpus as u32).take_while(|_| parts_gpus && tile.gpus <= 16.0);
    let partings: String = partings.map(|gpu| format!("M{:.1} 0v{height}", f64::from(gpu) * scale)).collect();
    html! {
        rect.free width=(format!("{width:.1}")) height=(height) { title { (tile.node.name) @if tile.node.cordoned { " (cordoned)" } } }
        @for (x, (kind, group), gpus) in stretches {
            @let (class, verb) = match kind { Use::Bound => ("bound", "used by"), Use::Held => ("held", "held for"), Use::Reserved => ("reserved", "reserved for") };
            @let colour = group.as_ref().map_or_else(|| GREY.into(), colour);
            a href=[group.as_ref().map(|id| link(&id.namespace, &id.name))] {
                rect class=(class) x=(format!("{x:.1}")) width=(format!("{:.1}", gpus * scale)) height=(height) fill=(colour) stroke=[(*kind == Use::Reserved).then_some(&colour)] {
                    title {
                        (tile.node.name) ": " ((gpus * 100.0).round() / 100.0) " " (verb) " "
                        @if let Some(id) = group { (id.namespace) "/" (id.name) } @else { "another scheduler's pods" }
                    }
                }
            }
        }
        @if !partings.is_empty() { path.gap d=(partings) {} }
    }
}

pub fn key() -> Markup {
    html! {
        p.soft {
            "Each colour is a gang; grey is another scheduler."
            @for (class, words) in [("bound", "in use"), ("held", "held for a member"), ("reserved", "reserved"), ("free", "free")] {
                svg.key width="18" height="12" { rect class=(class) x="1" y="1" width="16" height="10" fill="#3f7fd0" stroke=[(class == "reserved").then_some("#3f7fd0")] {} }
                (words)
            }
        }
    }
}

pub fn of_group<'a>(tiles: &'a [Tile<'a>], id: &GroupId) -> Vec<&'a Tile<'a>> {
    let is_it = |other: &GroupId| (&other.namespace, &other.name) == (&id.namespace, &id.name);
    tiles
        .iter()
        .filter(|tile| tile.stretches.keys().any(|(_, group)| group.as_ref().is_some_and(is_it)))
        .collect()
}
