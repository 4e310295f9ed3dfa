//! An explanation in words, under headings. The terminal and the dashboard show the same.

use anyhow::Result;
use muster_api::{ResourceList, reasons};
use muster_translate::resources_in;
use serde_json::Value;

use super::{Explanation, Need};
use crate::jobs::JobKey;
use crate::output::{self, HEADING, Report, plain, styled};

/// Words, after the job that they are about.
pub struct Line {
    pub job: Option<JobKey>,
    pub words: String,
}

fn lines(all: impl IntoIterator<Item = String>) -> Vec<Line> {
    all.into_iter().map(|words| Line { job: None, words }).collect()
}

fn amounts(list: &ResourceList) -> String {
    output::amounts(&resources_in(list))
}

impl Explanation {
    /// Those that have something to say.
    pub(crate) fn sections(&self) -> Vec<(&'static str, Vec<Line>)> {
        let need = |need: &Need| match amounts(&need.each) {
            each if each.is_empty() => output::pods(need.pods),
            each => format!("{} of {each}", output::pods(need.pods)),
        };
        let owner = self.owner.iter().map(|it| {
            let bound = output::pods(it.bound as i64);
            format!(
                "{} {}, with {bound} on nodes and {} waiting; each starts by itself",
                it.kind, it.name, it.waiting
            )
        });
        let why = self.message.iter().map(|words| {
            self.reason.as_ref().map_or_else(|| words.clone(), |reason| format!("{reason}: {words}"))
        });
        let eviction = self.last_eviction.iter().map(|it| {
            let time = it.time.as_ref().map(|time| format!(" at {}", time.0)).unwrap_or_default();
            format!("{}{time}, {}", it.reason, it.message)
        });
        let spares = (!self.spares.is_empty()).then(|| {
            format!("on {}; its queue pays for them, also while they are lent", self.spares.join(", "))
        });
        let is_permanent = self.shortage.as_ref().is_some_and(|it| it.permanent);
        let forecast = self.forecast.as_ref().filter(|_| !is_permanent);
        let sections = [
            ("Owner", lines(owner)),
            ("Needs", lines(self.needs.iter().map(need))),
            (if self.reason.is_some() { "Blocked by" } else { "Note" }, lines(why)),
            ("Held by", self.held_by()),
            ("Place in line", lines(self.position.filter(|_| !is_permanent).map(|it| it.to_string()))),
            ("Estimated start", lines(self.start())),
            ("Forecast", lines(forecast.map(output::forecast))),
            ("Time limit", lines(self.time_limit_seconds.map(|it| format!("{it} s from its start")))),
            ("Spares", lines(spares)),
            ("Last eviction", lines(eviction)),
            ("Warning", lines(self.warnings.iter().cloned())),
            ("To start", lines(self.advice.iter().cloned())),
        ];
        sections.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }

    fn held_by(&self) -> Vec<Line> {
        let holders = self.holders.iter().map(|it| Line {
            job: Some(it.job.clone()),
            words: format!("has {}{}", amounts(&it.resources), if it.reserved { " reserved" } else { "" }),
        });
        let may_be_more = self.own_namespace_only && self.shortage.as_ref().is_some_and(|it| !it.permanent);
        holders
            .chain(lines(may_be_more.then(|| "(you may not see the jobs of other namespaces)".into())))
            .collect()
    }

    /// Only a group that has a reservation is known to wait for particular pods.
    fn start(&self) -> Option<String> {
        let has_forecast = self.forecast.as_ref().is_some_and(|it| it.start.is_some());
        match self.estimated_start {
            _ if self.reason.as_deref() == Some(reasons::PREEMPTING) => None,
            _ if self.shortage.as_ref().is_some_and(|it| it.permanent) => {
                Some("never, unless the job or the cluster changes".into())
            }
            Some(time) => Some(format!("{time}, when time limits will have freed its room")),
            None => (self.has_reservation && !has_forecast)
                .then(|| "unknown, as not all that it waits for has a time limit".into()),
        }
    }
}

impl Report for Explanation {
    fn text(&self, _: bool) -> Result<String> {
        let phase =
            if self.phase.is_empty() { "not yet seen by Muster; is it running?" } else { &self.phase };
        let queue = self.queue.as_ref().map(|queue| format!(", in queue {queue}")).unwrap_or_default();
        let title = styled(HEADING, format!("{} {}/{}", self.kind, self.namespace, self.name));
        let title =
            format!("{title} is {}{}\n", styled(output::phase_style(&self.phase), phase), plain(queue));
        let rows = self.sections().into_iter().flat_map(|(heading, lines)| {
            lines.into_iter().enumerate().map(move |(index, Line { job, words })| {
                let job = job.map(|it| format!("{}/{} ", it.namespace, it.name)).unwrap_or_default();
                vec![styled(HEADING, if index == 0 { heading } else { "" }), plain(job + &words)]
            })
        });
        Ok(title + &output::table(rows)?)
    }

    fn value(&self) -> Value {
        serde_json::json!(self)
    }
}
