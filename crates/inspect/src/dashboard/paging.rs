//! Cuts a long list into pages.

use maud::{Markup, html};

use super::address::Query;

pub const PAGE_SIZE: usize = 100;

/// The part of the list that the query asks for, and the links to the other parts. A page beyond the end is the last.
pub fn page_of<'a, T>(all: &'a [T], query: &Query) -> (&'a [T], Markup) {
    let last = all.len().div_ceil(PAGE_SIZE).max(1);
    let page = query.page.parse().unwrap_or(1_usize).clamp(1, last);
    let shown = (page - 1) * PAGE_SIZE..all.len().min(page * PAGE_SIZE);
    let steps = [("First", 1), ("Previous", page - 1), ("Next", page + 1), ("Last", last)];
    let links = html! {
        @if last > 1 {
            nav.pages aria-label="Pages" {
                span.soft { (shown.start + 1) " to " (shown.end) " of " (all.len()) }
                @for (words, to) in steps {
                    @if to != page && (1..=last).contains(&to) {
                        a href=(Query { page: to.to_string(), ..query.clone() }.on("")) { (words) }
                    } @else { span.soft { (words) } }
                }
            }
        }
    };
    (&all[shown], links)
}
