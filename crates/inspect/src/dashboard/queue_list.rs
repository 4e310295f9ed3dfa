//! The page of all queues, and the table that other pages list queues in.

use maud::{Markup, html};

use super::address::{self, Query};
use super::frame::{self, Page};
use super::gpus::{self, Stretch};
use super::live::Scene;
use super::paging::page_of;
use crate::tree::{self, Bar, Branch};

const BAR_WIDTH: u32 = 200;

pub fn page(scene: &Scene, query: &Query) -> Page {
    let branches = tree::branches(&scene.snapshot.picture, false);
    let (shown, pages) = page_of(&branches, query);
    Page::new("Queues", html! { section #queues { (table(shown)) (pages) } })
}

pub fn table(branches: &[Branch]) -> Markup {
    let headings = [
        "Queue",
        "State~",
        "#Waiting",
        "#Running~",
        "Resource~",
        "Use",
        "#Used",
        "#Quota~",
        "#Guaranteed~",
        "#Borrowed~",
    ];
    let rows = html! {
        @for branch in branches {
            @for index in 0..branch.bars.len().max(1) {
                @let (bar, is_first) = (branch.bars.get(index), index == 0);
                tr data-key={(branch.name) " " (index)} {
                    td.short { @if is_first { span.stem { (branch.stem) } (address::queue_link(branch.name)) } }
                    td.minor.short { @if is_first { (frame::badge(branch.state)) @if !branch.faults.is_empty() { " " span.badge.wary title=(branch.faults.join("; ")) { "Warning" } } } }
                    td.number { @if is_first { (branch.waiting) } }
                    td.number.minor { @if is_first { (branch.running) } }
                    td.minor { (bar.map_or("", |it| &it.label)) }
                    td.gauge { @if let Some(bar) = bar { (draw(bar)) } }
                    @for (column, figure) in bar.map(Bar::figures).unwrap_or_default().iter().enumerate() { td.number.minor[column > 0] { (figure) } }
                }
            }
        }
    };
    html! { @if branches.is_empty() { p.soft { "There is no Queue." } } @else { (frame::table("Queues", &headings, rows)) } }
}

fn draw(bar: &Bar) -> Markup {
    let Some([own, borrowed]) = bar.parts(BAR_WIDTH) else { return html! { span.soft { "no quota" } } };
    let parts = [
        ("used", own, "used"),
        ("borrowed", borrowed, "borrowed"),
        ("free", BAR_WIDTH.saturating_sub(own + borrowed), "left"),
    ];
    let stretch = |(class, cells, words): (_, u32, _)| Stretch {
        class,
        amount: cells.into(),
        words: format!("{}% {words}", cells * 100 / BAR_WIDTH),
    };
    gpus::bar(parts.map(stretch), None)
}
