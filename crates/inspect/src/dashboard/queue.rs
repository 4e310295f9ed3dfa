//! The page of one queue, with those below it: its use over time, its users and its line.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use muster_engine::{Amount, DAYS_KEPT, DailySums, Resource, Time};
use muster_translate::{read_usage, timestamp};

use super::address::{self, Query};
use super::frame::{self, Page};
use super::live::Scene;
use super::paging::{PAGE_SIZE, page_of};
use super::{job_list, queue_list};
use crate::jobs::Job;
use crate::output::number;
use crate::tree;

const HOUR: f64 = 3_600_000.0;
const RECENT_DAYS: i64 = 7;
const MOST_CHARTS: usize = 3;

/// What the queues have used: together, and for each user.
#[derive(Default)]
struct Past {
    used: DailySums,
    users: BTreeMap<String, DailySums>,
}

impl Past {
    fn of(scene: &Scene, top: &str) -> Self {
        let (picture, mut past) = (&scene.snapshot.picture, Self::default());
        let statuses = picture.queue_statuses.iter().filter(|(name, _)| picture.is_under(name, top));
        for mut usage in statuses.filter_map(|(_, it)| Some(read_usage(it.usage.as_ref()?).ok()?.usage)) {
            usage.accounts_mut().for_each(|it| it.used.advance_to(scene.snapshot.now));
            past.used.merge(&usage.overall.used);
            usage
                .users
                .iter()
                .for_each(|(user, it)| past.users.entry(user.to_string()).or_default().merge(&it.used));
        }
        past
    }

    /// The kinds of GPU, the most used first.
    fn kinds(&self) -> Vec<Resource> {
        let total = self.used.total_from(0);
        let mut kinds = Vec::from_iter(total.iter().filter(|(it, _)| it.is_accelerator()));
        kinds.sort_by_key(|(kind, amount)| (kind.is_of_class(), std::cmp::Reverse(*amount)));
        kinds.into_iter().take(MOST_CHARTS).map(|(kind, _)| kind.clone()).collect()
    }
}

pub fn page(scene: &Scene, query: &Query, name: &str) -> Option<Page> {
    let (picture, today) = (&scene.snapshot.picture, scene.snapshot.now.day());
    let spec = picture.objects.queues.get(name)?;
    let mut branches = tree::branches(picture, false);
    branches.retain(|it| picture.is_under(it.name, name));
    let (own, past) = (branches.iter().find(|it| **it.name == *name)?, Past::of(scene, name));
    let of_queue = Query { queue: name.into(), ..Query::default() };
    let (jobs, kinds) = (job_list::found(scene, &of_queue), past.kinds());
    let line = Vec::from_iter(jobs.iter().copied().filter(|it| it.waits()));
    let (shown, pages) = page_of(&line, query);
    let content = html! {
        @for fault in &own.faults { p.alarm { (fault) } }
        section #queues { (queue_list::table(&branches[..branches.len().min(PAGE_SIZE)])) }
        div.halves {
            section #history {
                h2 { "Use over time" }
                @if kinds.is_empty() { p.soft { "It has used no GPU of late." } }
                @for kind in &kinds { (chart(&past.used, kind, today)) }
            }
            section #users { h2 { "Users" } (users(&past, &jobs, kinds.first(), today)) }
        }
        section #line {
            h2 { "Line" a href=(Query { state: "running".into(), ..of_queue }.on("/jobs")) { "The jobs that run" } }
            @if line.is_empty() { p.soft { "Nothing waits." } } @else { (job_list::table(shown)) (pages) }
        }
    };
    let subtitle = html! {
        span.soft { "Queue" @if let Some(parent) = &spec.parent { " under " (address::queue_link(parent)) } } (frame::badge(own.state))
    };
    Some(Page { subtitle, ..Page::new(name, content) })
}

fn hours(amount: Amount) -> f64 {
    (amount as f64 / HOUR * 10.0).round() / 10.0
}

fn chart(used: &DailySums, kind: &Resource, today: i64) -> Markup {
    let days = Vec::from_iter(
        (today - DAYS_KEPT + 1..=today).map(|day| (day, used.days.get(&day).map_or(0, |it| it.get(kind)))),
    );
    let most = days.iter().map(|(_, amount)| *amount).fold(HOUR as Amount, Amount::max);
    let date = |day| timestamp(Time::start_of_day(day)).strftime("%-d %b").to_string();
    html! {
        figure {
            figcaption.soft { "Hours of " (kind.name()) " each day, on a scale of 0 to " (number(hours(most))) }
            svg.chart viewBox={"0 0 " (DAYS_KEPT * 10) " 100"} preserveAspectRatio="none" role="img" aria-label="A bar for each day" {
                @for (x, (day, amount)) in (0..).step_by(10).zip(&days) {
                    @let height = (*amount as f64 / most as f64 * 100.0).ceil();
                    rect.used.today[*day == today] x=(x + 1) y=(100.0 - height) width="8" height=(height) { title { (date(*day)) ": " (number(hours(*amount))) } }
                }
            }
            div.axis.soft { span { (date(days[0].0)) } span { "today, so far" } }
        }
    }
}

fn users(past: &Past, jobs: &[&Job], kind: Option<&Resource>, today: i64) -> Markup {
    let names = BTreeSet::from_iter(past.users.keys().chain(jobs.iter().map(|it| &it.user)));
    let mut rows = Vec::from_iter(names.into_iter().map(|user| {
        let recent = past
            .users
            .get(user)
            .zip(kind)
            .map_or(0, |(sums, kind)| sums.total_from(today - RECENT_DAYS).get(kind));
        (recent, user)
    }));
    rows.sort_by_key(|(recent, _)| std::cmp::Reverse(*recent));
    let rows_shown = html! {
        @for (recent, user) in rows.iter().take(PAGE_SIZE) {
            @let own = jobs.iter().filter(|it| it.user == **user);
            tr data-key=(user) {
                td.grow { (address::user_link(user)) }
                td.number { (own.clone().filter(|it| it.bound > 0).count()) }
                td.number { (own.filter(|it| it.waits()).count()) }
                td.number { (number(hours(*recent))) }
            }
        }
    };
    html! {
        @if rows.is_empty() { p.soft { "Nobody has used it of late." } } @else {
            (frame::table("Users", &["User", "#Jobs running", "#Jobs waiting", "#GPU-hours, 7 days"], rows_shown))
            @if rows.len() > PAGE_SIZE { p.soft { "and " (rows.len() - PAGE_SIZE) " more, who have used less" } }
        }
    }
}
