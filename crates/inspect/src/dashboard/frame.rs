//! What is around every page: the way to the others, the search, and how far its data can be believed.

use axum::response::{Html, IntoResponse, Response};
use http::{StatusCode, Uri};
use maud::{DOCTYPE, Markup, html};
use percent_encoding::percent_decode_str;

use super::address::Query;
use super::live::Freshness;
use crate::leader::{self, Leader};

const SECTIONS: [(&str, &str); 4] =
    [("/", "Cluster"), ("/jobs", "Jobs"), ("/queues", "Queues"), ("/nodes", "Nodes")];

pub struct Page {
    pub title: String,
    /// It stands beside the title.
    pub subtitle: Markup,
    pub content: Markup,
}

impl Page {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), subtitle: html! {}, content }
    }
}

/// `None` is a page that does not exist.
pub fn respond(page: Option<Page>, uri: &Uri, query: &Query, freshness: &Freshness) -> Response {
    let status = if page.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let page = page.unwrap_or_else(|| not_found(uri));
    let is_here = |path: &str| if path == "/" { uri.path() == "/" } else { uri.path().starts_with(path) };
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) " · Muster" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/style.css";
                script type="module" src="/refresh.js" {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header {
                    a.brand href="/" { img src="/icon.svg" alt="" width="22" height="22"; "Muster" }
                    nav aria-label="Sections" {
                        @for (path, name) in SECTIONS { a href=(path) aria-current=[is_here(path).then_some("page")] { (name) } }
                    }
                    form role="search" action="/search" {
                        input #search type="search" name="q" value=[(uri.path() == "/search").then_some(&query.q)]
                            placeholder="Find a job, node or queue ( / )" aria-label="Find a job, node or queue";
                    }
                    button #pause type="button" hidden { "Pause" }
                }
                p.alarm #cut role="alert" hidden { "The connection to muster dashboard is cut, so this page no longer changes." }
                main #content {
                    (alarms(freshness))
                    div.title #title {
                        h1 { (page.title) } (page.subtitle)
                        time.soft #as-of datetime=(format!("{:.0}", freshness.as_of)) { "as of " (freshness.as_of.strftime("%F %T UTC")) }
                    }
                    (page.content)
                }
            }
        }
    };
    (status, Html(document.into_string())).into_response()
}

fn alarms(freshness: &Freshness) -> Markup {
    html! {
        @match (&freshness.trouble, freshness.leader) {
            (Some(trouble), _) => p.alarm #alarm role="alert" { "This page is out of date, as " (trouble) },
            (_, Leader::Absent) => p.alarm #alarm role="alert" { (leader::ABSENT) },
            (_, Leader::NoLease) => p.alarm #alarm role="alert" {
                "No scheduler leads, unless one runs with --leader-elect=false: Muster has no Lease."
            },
            (_, Leader::Unknown) => p.soft #alarm { "Whether a scheduler leads is not known, as the Leases cannot be listed." },
            (_, Leader::Leads) => {},
        }
    }
}

fn not_found(uri: &Uri) -> Page {
    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    let name = Query {
        q: path.rsplit('/').find(|it| !it.is_empty()).unwrap_or_default().into(),
        ..Query::default()
    };
    let content = html! {
        section {
            p { "There is nothing at " code { (path) } ". A job has no page once it has been deleted." }
            p { a href="/" { "Back to the cluster" } ", or " a href=(name.on("/search")) { "search for " (name.q) } "." }
        }
    };
    Page::new("Not found", content)
}

pub fn badge(words: &str) -> Markup {
    let tone = match words {
        "Running" | "Scheduled" | "Succeeded" | "Healthy" | "Open" | "Parent" => "good",
        "Pending" | "OnProbation" | "Paused" | "Suspended" | "Stopping" | "Terminating" => "wary",
        _ => "bad",
    };
    html! { @if !words.is_empty() { span.badge.(tone) { (words) } } }
}

/// A table that scrolls by itself where the page is narrow. A heading that ends in `~` is of a column that is then hidden,
/// and one that begins with `#` is of numbers.
pub fn table(label: &str, headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll role="region" aria-label=(label) tabindex="0" {
            table {
                thead { tr { @for heading in headings {
                    th.minor[heading.ends_with('~')].number[heading.starts_with('#')] scope="col" { (heading.trim_matches(['#', '~'])) }
                } } }
                tbody { (rows) }
            }
        }
    }
}

/// The first choice is "any", and has an empty value.
pub fn choice<'a>(
    label: &str,
    name: &str,
    chosen: &'a str,
    any: &str,
    values: impl IntoIterator<Item = &'a str>,
) -> Markup {
    let mut values = Vec::from_iter(values);
    values.extend(Some(chosen).filter(|it| !it.is_empty() && !values.contains(it)));
    html! {
        label { (label) select name=(name) {
            option value="" { (any) }
            @for value in values { option value=(value) selected[value == chosen] { (value) } }
        } }
    }
}
