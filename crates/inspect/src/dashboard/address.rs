//! The addresses of pages, and links to them.

use http::Uri;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::jobs::JobKey;

/// An owner reference or a label may put any text in a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// The state that picks the nodes which are on the map.
pub const WITH_GPUS: &str = "with GPUs";

/// All that an address can ask of a page. A form sends an empty field for "any".
#[derive(Serialize, Deserialize, Clone, Default)]
#[serde(default)]
pub struct Query {
    /// Words that must all be found.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub q: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub state: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub queue: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// The node label that the map is grouped by.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub by: String,
    /// One value of that label, after an `=`, so that the nodes which lack it can be asked for too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// From 1.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub page: String,
}

impl Query {
    /// One that cannot be read asks for nothing.
    pub fn of(uri: &Uri) -> Self {
        serde_html_form::from_str(uri.query().unwrap_or_default()).unwrap_or_default()
    }

    /// An empty path is the present page's.
    pub fn on(&self, path: &str) -> String {
        format!("{path}?{}", serde_html_form::to_string(self).unwrap_or_default())
    }

    pub fn finds(&self, text: impl FnOnce() -> String) -> bool {
        self.q.trim().is_empty() || {
            let text = text().to_lowercase();
            self.q.to_lowercase().split_whitespace().all(|word| text.contains(word))
        }
    }
}

fn path(parts: &[&str]) -> String {
    parts.iter().map(|part| format!("/{}", utf8_percent_encode(part, ESCAPED))).collect()
}

pub fn of_job(job: &JobKey) -> String {
    path(&["jobs", &job.namespace, &job.kind.to_lowercase(), &job.name])
}

pub fn of_node(name: &str) -> String {
    path(&["nodes", name])
}

pub fn job_link(job: &JobKey) -> Markup {
    html! { a href=(of_job(job)) { span.soft { (job.namespace) "/" } wbr; (job.name) } }
}

pub fn node_link(name: &str) -> Markup {
    html! { a href=(of_node(name)) { (name) } }
}

pub fn queue_link(name: &str) -> Markup {
    html! { a href=(path(&["queues", name])) { (name) } }
}

pub fn user_link(name: &str) -> Markup {
    html! { a href=(Query { user: name.into(), ..Query::default() }.on("/jobs")) { (name) } }
}
