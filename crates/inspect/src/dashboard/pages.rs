//! The two pages. The template escapes all that is put into it.

use std::collections::BTreeMap;

use http::Uri;
use maud::{DOCTYPE, Markup, html};
use muster_engine::{GroupId, Pod};

use super::map::{self, Tile, Use};
use crate::output::amounts;
use crate::picture::Picture;
use crate::tree;

const REFRESH_SECONDS: u32 = 5;
/// In each table.
const MAX_ROWS: usize = 100;
const BAR_WIDTH: u32 = 240;

pub fn frame(title: &str, behind: &BTreeMap<&str, String>, uri: &Uri, content: &Markup) -> Markup {
    let is_paused = uri.query() == Some("paused");
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if !is_paused { meta http-equiv="refresh" content=(REFRESH_SECONDS); }
                title { (title) " · Muster" }
                link rel="stylesheet" href="/style.css";
            }
            body {
                header {
                    a href="/" { "Muster" }
                    h1 { (title) }
                    @if is_paused { a href="?" { "Resume" } } @else { a href="?paused" { "Pause" } }
                }
                @if let Some((kind, error)) = behind.first_key_value() {
                    section.alarm { "This page is out of date, as " (kind) " cannot be followed: " (error) }
                }
                (content)
            }
        }
    }
}

fn more(count: usize) -> Markup {
    html! { @if count > MAX_ROWS { p.soft { "and " (count - MAX_ROWS) " more" } } }
}

fn group_link(id: &GroupId) -> Markup {
    html! {
        svg width="16" height="10" { rect width="10" height="10" rx="2" fill=(map::colour(id)) {} }
        a href=(map::link(&id.namespace, &id.name)) { (id.namespace) "/" (id.name) }
    }
}

pub fn overview(picture: &Picture) -> Markup {
    let (tiles, line) = (map::tiles(picture), line(picture));
    let total = |gpus: &dyn Fn(&Tile) -> f64| tiles.iter().map(gpus).sum::<f64>().round() as u64;
    let figures = [
        ("GPU nodes", tiles.len() as u64),
        ("GPUs", total(&|tile| tile.gpus)),
        ("in use", total(&|tile| tile.in_use(Use::Bound))),
        ("held", total(&|tile| tile.in_use(Use::Held))),
        ("reserved", total(&|tile| tile.in_use(Use::Reserved))),
        ("groups waiting", line.len() as u64),
    ];
    html! {
        section.figures { @for (words, figure) in figures { div { b { (figure) } span.soft { (words) } } } }
        section #queues { h2 { "Queues" } (queues(picture)) }
        section #nodes { h2 { "Nodes" } (map::key()) (map::draw(&Vec::from_iter(&tiles))) }
        section #line {
            h2 { "Waiting" }
            @if line.is_empty() { p.soft { "Nothing waits." } } @else {
                table {
                    tr { th { "Place" } th { "Group" } th { "Queue" } th { "Reason" } th { "Message" } }
                    @for it in line.iter().take(MAX_ROWS) {
                        tr { td { @if let Some(place) = it.position { (place) } } td.name { (group_link(&it.id)) } td { (it.queue) } td { (it.reason) } td { (it.message) } }
                    }
                }
                (more(line.len()))
            }
        }
    }
}

struct Waiter<'a> {
    id: GroupId,
    position: Option<i32>,
    queue: &'a str,
    reason: &'a str,
    message: &'a str,
}

/// The first of each queue first. Pods that have no PodGroup show only their reason.
fn line(picture: &Picture) -> Vec<Waiter<'_>> {
    let groups = picture.groups.iter().filter(|(_, group)| group.waits()).map(|(id, group)| {
        let [queue, reason, message] = [&group.status.queue, &group.status.reason, &group.status.message]
            .map(|it| it.as_deref().unwrap_or_default());
        Waiter { id: id.clone(), position: group.status.position, queue, reason, message }
    });
    let lone = picture.pods.values().filter(|pod| pod.node.is_none()).filter_map(|pod| {
        let id = pod.group().filter(|id| id.lone.is_some())?;
        Some(Waiter { id, position: None, queue: "", reason: pod.shown_reason.as_deref()?, message: "" })
    });
    let mut line: Vec<_> = groups.chain(lone).collect();
    line.sort_by_key(|it| (it.position.is_none(), it.position, it.queue));
    line
}

fn queues(picture: &Picture) -> Markup {
    let branches = tree::branches(picture, false);
    html! {
        table {
            tr { @for heading in ["Queue", "State", "Waiting", "Running", "Resource", "Use", "Used", "Quota", "Guaranteed", "Borrowed"] { th { (heading) } } }
            @for branch in branches.iter().take(MAX_ROWS) {
                @let head = html! { td.name { (branch.stem) (branch.name) } td { (branch.state) } td { (branch.waiting) } td { (branch.running) } };
                @if branch.bars.is_empty() { tr { (head) td colspan="6" {} } }
                @for (index, bar) in branch.bars.iter().enumerate() {
                    @let [own, borrowed] = bar.parts(BAR_WIDTH);
                    tr {
                        @if index == 0 { (head) } @else { td colspan="4" {} }
                        td { (bar.label) }
                        td { svg width=(BAR_WIDTH) height="12" {
                            rect.free width=(BAR_WIDTH) height="12" {}
                            rect.own width=(own) height="12" {}
                            rect.borrowed x=(own) width=(borrowed) height="12" {}
                        } }
                        @for figure in bar.figures() { td { (figure) } }
                    }
                }
            }
        }
        (more(branches.len()))
    }
}

/// Of a PodGroup, or of a pod that has none.
pub fn group(picture: &Picture, id: &GroupId) -> Option<Markup> {
    let is_member = |pod: &&Pod| {
        pod.template.namespace == id.namespace && *pod.template.group.as_ref().unwrap_or(&pod.name) == id.name
    };
    let mut pods: Vec<_> = picture.pods.values().map(Box::as_ref).filter(is_member).collect();
    pods.sort_by_key(|pod| &pod.name);
    let (group, tiles) = (picture.groups.get(id), map::tiles(picture));
    let facts = group.into_iter().flat_map(|group| {
        let status = &group.status;
        [
            ("Phase", Some(group.phase())),
            ("Job", group.jobs.first().map(|(kind, name)| format!("{kind} {name}"))),
            ("Queue", status.queue.clone()),
            (
                "Members",
                Some(format!(
                    "{} needed, {} waiting, {} bound, {} running, {} succeeded",
                    group.min_member, status.waiting, status.bound, status.running, status.succeeded
                )),
            ),
            ("Charged", Some(amounts(&group.charged())).filter(|it| !it.is_empty())),
            ("Reason", status.reason.clone()),
            ("Message", status.message.clone()),
            ("Place in line", status.position.map(|it| it.to_string())),
            ("Estimated start", status.estimated_start.as_ref().map(|it| it.0.to_string())),
        ]
    });
    let nodes = map::of_group(&tiles, id);
    (group.is_some() || !pods.is_empty()).then(|| html! {
        @if group.is_some() {
            section #facts { table { @for (heading, value) in facts { @if let Some(value) = value { tr { th.name { (heading) } td { (value) } } } } } }
        }
        @if !nodes.is_empty() { section #nodes { h2 { "Nodes" } (map::key()) (map::draw(&nodes)) } }
        section #pods {
            h2 { "Pods" }
            table {
                tr { th { "Pod" } th { "Role" } th { "Phase" } th { "Node" } th { "Requests" } th { "Note" } }
                @for pod in pods.iter().take(MAX_ROWS) {
                    @let [role, node, note] = [pod.template.role.as_ref(), pod.node.as_ref(), pod.trouble.as_ref().or(pod.shown_reason.as_ref())].map(|it| it.map_or("", |it| it));
                    tr { td { (pod.name) } td { (role) } td { (format!("{:?}", pod.phase)) } td { (node) } td { (amounts(&pod.template.shape.requests)) } td { (note) } }
                }
            }
            (more(pods.len()))
        }
    })
}
