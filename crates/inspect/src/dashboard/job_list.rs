//! The page of all jobs, and the table that other pages list jobs in.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::address::{self, Query};
use super::frame::{self, Page};
use super::live::Scene;
use super::paging::page_of;
use crate::jobs::Job;
use crate::output;

pub fn found<'a>(scene: &'a Scene, query: &Query) -> Vec<&'a Job> {
    let is_wanted = |job: &&Job| {
        let Job { key, user, queue, reason, pod_group, .. } = job;
        let [reason, pod_group] = [reason, pod_group].map(|it| it.as_deref().unwrap_or_default());
        let is_in_state = match &*query.state {
            "waiting" => job.waits(),
            "running" => job.bound > 0,
            other => other.is_empty(),
        };
        is_in_state
            && (query.queue.is_empty() || scene.snapshot.picture.is_under(queue, &query.queue))
            && (query.user.is_empty() || *user == query.user)
            && query.finds(|| {
                format!("{}/{} {} {pod_group} {user} {queue} {reason}", key.namespace, key.name, key.target())
            })
    };
    scene.jobs.all.iter().filter(is_wanted).collect()
}

pub fn page(scene: &Scene, query: &Query) -> Page {
    let jobs = found(scene, query);
    let (shown, pages) = page_of(&jobs, query);
    let users = BTreeSet::from_iter(scene.jobs.all.iter().map(|it| &*it.user));
    let content = html! {
        section #jobs {
            form.filters {
                label { "Words" input type="search" name="q" value=(query.q) placeholder="name, namespace or reason"; }
                (frame::choice("State", "state", &query.state, "any", ["waiting", "running"]))
                (frame::choice("Queue", "queue", &query.queue, "any", scene.snapshot.picture.objects.queues.keys().map(|it| &**it)))
                (frame::choice("User", "user", &query.user, "anyone", users))
                button { "Filter" }
            }
            @if jobs.is_empty() { p.soft { "No such job waits or runs." } } @else { (table(shown)) (pages) }
        }
    };
    Page {
        subtitle: html! { span #count { (jobs.len()) " of " (scene.jobs.all.len()) } },
        ..Page::new("Jobs", content)
    }
}

pub fn table(jobs: &[&Job]) -> Markup {
    let (now, headings) = (
        jiff::Timestamp::now(),
        ["Job", "User~", "Queue~", "#GPUs", "#Pods~", "State", "#Place", "Start~", "Age~", "Reason~"],
    );
    let rows = html! {
        @for job in jobs {
            tr data-key=(address::of_job(&job.key)) {
                td.grow { (address::job_link(&job.key)) " " small.soft.minor { (job.key.kind) } }
                td.minor { (address::user_link(&job.user)) }
                td.minor { (address::queue_link(&job.queue)) }
                td.number { (job.gpus_text()) }
                td.number.minor { (job.pods_text()) }
                td { (frame::badge(job.state)) }
                td.number { @if let Some(place) = job.position { (place) } }
                td.minor.short { @if let Some(start) = job.start_text() { (start) } }
                td.minor { (output::span(now.as_second() - job.created.as_second())) }
                td.minor title=[&job.message] { (job.reason.as_deref().unwrap_or_default()) }
            }
        }
    };
    frame::table("Jobs", &headings, rows)
}
