//! `muster jobs`.

mod rows;

use anyhow::{Result, ensure};
use muster_translate::{to_time, wire};
pub(crate) use rows::{Job, JobKey, Jobs};
use serde_json::{Value, json};

use crate::output::{self, HEADING, Report, plain, styled};
use crate::reading::{self, Kinds};
use crate::snapshot::Snapshot;
use crate::{Reader, Scope, Settings};

const COLUMNS: [&str; 13] = [
    "NAMESPACE",
    "JOB",
    "USER",
    "QUEUE",
    "GPUS",
    "PODS",
    "STATE",
    "PLACE",
    "START",
    "AGE",
    "REASON",
    "LATEST",
    "MESSAGE",
];
const NARROW: usize = 11;

#[derive(Default)]
pub struct Filter {
    /// With the queues below it.
    pub queue: Option<String>,
    pub user: Option<String>,
}

pub struct Listing {
    jobs: Vec<Job>,
    /// `None` for all.
    namespace: Option<String>,
    /// The caller may not list pods, so lone pods are missing.
    lacks_pods: bool,
}

pub async fn read(
    reader: &Reader,
    settings: &Settings,
    scope: Scope<'_>,
    filter: &Filter,
) -> Result<Listing> {
    let (reading, namespace) = match scope {
        Scope::Cluster => (reading::cluster(reader, settings).await?, None),
        Scope::Namespace(name) => {
            (reading::namespace(reader, settings, name, Kinds::OfJobs).await?, Some(name.into()))
        }
    };
    let snapshot = Snapshot::from(reading);
    let (picture, mut jobs) = (&snapshot.picture, Jobs::of(&snapshot).all);
    if let Some(queue) = &filter.queue {
        jobs.retain(|job| picture.is_under(&job.queue, queue));
        let may_exist =
            picture.objects.queues.contains_key(&**queue) || snapshot.extent.lacks::<wire::Queue>();
        ensure!(may_exist || !jobs.is_empty(), "there is no Queue {queue:?}; muster queues lists them");
    }
    if let Some(name) = namespace.as_ref().filter(|_| jobs.is_empty()) {
        let answer = reader.get(&format!("/api/v1/namespaces/{name}")).await;
        ensure!(!answer.is_err_and(|error| error.code() == Some(404)), "there is no namespace {name}");
    }
    jobs.retain(|job| filter.user.as_ref().is_none_or(|user| *user == job.user));
    Ok(Listing { jobs, namespace, lacks_pods: snapshot.extent.lacks::<wire::Pod>() })
}

impl Report for Listing {
    fn text(&self, wide: bool) -> Result<String> {
        let note = if self.lacks_pods {
            "Jobs that have no PodGroup are missing, as you may not list pods.\n"
        } else {
            ""
        };
        if self.jobs.is_empty() {
            let place = self.namespace.as_ref().map(|it| format!(" in namespace {it}; -A looks in all"));
            return Ok(format!("No such job waits or runs{}.\n{note}", place.unwrap_or_default()));
        }
        let now = to_time(jiff::Timestamp::now());
        let dash = |text: Option<String>| plain(text.as_deref().unwrap_or("-"));
        let rows = self.jobs.iter().map(|job| {
            [
                plain(&job.key.namespace),
                plain(job.key.target()),
                plain(&job.user),
                plain(&job.queue),
                job.gpus_text(),
                job.pods_text(),
                styled(output::phase_style(job.state), job.state),
                dash(job.position.map(|it| it.to_string())),
                dash(job.start_text()),
                output::span((now.0 - to_time(job.created).0) / 1000),
                dash(job.reason.clone()),
                dash(job.forecast.as_ref().and_then(|it| Some(output::until(it.latest.as_ref()?.0)))),
                plain(job.message.as_deref().unwrap_or_default()),
            ]
        });
        let shown = usize::from(self.namespace.is_some())..if wide { COLUMNS.len() } else { NARROW };
        let rows = [COLUMNS.map(|it| styled(HEADING, it))].into_iter().chain(rows);
        Ok(output::table(rows.map(|row| row[shown.clone()].to_vec()))? + note)
    }

    fn value(&self) -> Value {
        json!({"jobs": self.jobs})
    }
}
