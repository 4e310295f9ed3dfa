//! `muster plan`: runs the real engine on a copy of the cluster, with the job added.

pub mod manifests;
mod pods;
mod submission;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use manifests::Manifest;
use muster_engine::{GroupId, Name, Notice, PLAYS, Time};
use muster_testbed::{Observer, Statuses, Testbed};
use muster_translate::workloads::WorkloadKind;
use muster_translate::{Catalog, Observed, eviction_reason, message, status, to_time};
use serde::Serialize;
use submission::Submission;

use crate::output::{self, GOOD, Report, WARY, plain, styled};
use crate::reader::check_name;
use crate::{Reader, picture};

/// Evictions are planned a second after a group is blocked.
const HORIZON: Duration = Duration::from_secs(3);
const LINES_SHOWN: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// Every group would.
    pub starts_now: bool,
    groups: Vec<Verdict>,
    evictions: Vec<Eviction>,
    notes: BTreeSet<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    namespace: String,
    name: String,
    queue: String,
    starts_now: bool,
    /// How many of its pods each would get.
    nodes: BTreeMap<String, u32>,
    /// Why it, or its members beyond the minimum, would wait.
    reason: Option<&'static str>,
    message: Option<String>,
    forecast: Option<muster_api::Forecast>,
}

#[derive(Serialize)]
struct Eviction {
    namespace: String,
    name: String,
    pods: u32,
    reason: &'static str,
}

/// What the cluster's Muster runs with.
pub struct Settings {
    pub scheduler_names: Vec<String>,
    pub health_signals: muster_translate::node_health::HealthSignals,
    pub workload_kinds: Vec<WorkloadKind>,
}

/// Objects that name no namespace go to `namespace`.
pub async fn make(
    reader: &Reader,
    namespace: &str,
    settings: &Settings,
    half_life: Duration,
    mut manifests: Vec<Manifest>,
) -> Result<Plan> {
    for manifest in &mut manifests {
        if manifest.text("/metadata/namespace").is_empty() {
            manifest.object["metadata"]["namespace"] = namespace.into();
        }
        check_name("namespace", manifest.text("/metadata/namespace"))
            .map_err(|error| error.context(manifest.title()))?;
    }
    let mut translator =
        picture::translator(&settings.scheduler_names, Catalog::with(&settings.workload_kinds));
    translator.set_health_signals(settings.health_signals.clone());
    let loaded = muster_cluster::load(reader.connection.clone(), translator).await;
    let (mut translator, observed) = loaded.map_err(|(plural, error)| reader.complaint(plural, &error))?;

    // What the cluster's Muster is about to do anyway is not the job's doing.
    let mut rehearsal = Rehearsal(Testbed::new(to_time(jiff::Timestamp::now()), Evictions::default()));
    rehearsal.0.set_half_life(half_life);
    rehearsal.run(observed)?;
    let (groups, notes) = Default::default();
    let scheduler_names = &settings.scheduler_names;
    let mut submission = Submission {
        reader,
        translator: &mut translator,
        scheduler_names,
        manifests: &manifests,
        groups,
        notes,
    };
    submission.add_all().await?;
    let Submission { groups, mut notes, .. } = submission;
    translator.do_all_chores();
    let evictions = rehearsal.run(translator.take_effects())?;

    let groups = Vec::from_iter(BTreeSet::from_iter(groups));
    rehearsal.forecast(&groups);
    notes.extend(groups.iter().flat_map(|id| rehearsal.notes(id)));
    let groups: Vec<_> = groups.iter().map(|id| rehearsal.verdict(id)).collect();
    Ok(Plan { starts_now: groups.iter().all(|group| group.starts_now), groups, evictions, notes })
}

/// A copy of the cluster in which Muster's writes succeed and its victims go at once.
struct Rehearsal(Testbed<Evictions>);

#[derive(Default)]
struct Evictions(Vec<Eviction>);

impl Observer for Evictions {
    fn announced(&mut self, notices: &[Notice], _: &dyn Fn() -> Statuses, _: Time) {
        for notice in notices {
            if let Notice::Evicting { group, cause, victims } = notice {
                self.0.push(Eviction {
                    namespace: group.namespace.to_string(),
                    name: group.name.to_string(),
                    pods: victims.len() as u32,
                    reason: eviction_reason(*cause),
                });
            }
        }
    }
}

impl Rehearsal {
    /// Returns the evictions that follow from the objects. A gang that waits for its volumes has its nodes.
    fn run(&mut self, observed: Vec<Observed>) -> Result<Vec<Eviction>> {
        let testbed = &mut self.0;
        for observed in observed {
            if let Observed::Fact(fact) = observed {
                testbed.put(fact);
            }
        }
        let end = testbed.now + HORIZON;
        testbed.settle()?;
        while testbed.engine.deadline().is_some_and(|deadline| deadline <= end) {
            testbed.advance_toward(end);
            testbed.settle()?;
        }
        Ok(std::mem::take(&mut testbed.observer.0))
    }

    fn forecast(&mut self, groups: &[GroupId]) {
        let engine = &mut self.0.engine;
        if engine.forecast_due_at().is_some() {
            let plays =
                Vec::from_iter((0..PLAYS).map(|number| engine.clone().play_ahead(Some(groups), number)));
            engine.take_in_plays(&plays);
        }
    }

    fn notes(&self, id: &GroupId) -> Vec<String> {
        let notes = self.0.engine.view().group(id).into_iter().flat_map(|view| status::hardware_notes(&view));
        notes.map(|note| format!("{}/{}: {note}", id.namespace, id.name)).collect()
    }

    fn verdict(&self, id: &GroupId) -> Verdict {
        let (mut nodes, view) = (BTreeMap::new(), self.0.engine.view().group(id));
        self.0
            .engine
            .view()
            .nodes_of(id)
            .for_each(|node: &Name| *nodes.entry(node.to_string()).or_default() += 1);
        let blocker = view.as_ref().and_then(|view| view.blocker.as_ref());
        Verdict {
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
            queue: self.0.engine.view().queue_of(id).map(|queue| queue.to_string()).unwrap_or_default(),
            starts_now: !nodes.is_empty(),
            nodes,
            reason: blocker.map(message::reason),
            message: blocker.map(message::explain),
            forecast: view.as_ref().and_then(|view| status::forecast(view.forecast?)),
        }
    }
}

impl Report for Plan {
    fn text(&self, wide: bool) -> Result<String> {
        let (mut lines, most) = (Vec::new(), if wide { usize::MAX } else { LINES_SHOWN });
        let more = |count: usize, what| {
            count
                .checked_sub(most)
                .filter(|more| *more > 0)
                .map(|more| format!("  and {more} more {what}; -o wide lists all"))
        };
        let mut waiting_first: Vec<_> = self.groups.iter().collect();
        waiting_first.sort_by_key(|group| group.starts_now);
        for Verdict { namespace, name, queue, starts_now, nodes, reason, message, forecast } in
            waiting_first.into_iter().take(most)
        {
            let verdict =
                if *starts_now { styled(GOOD, "would start now") } else { styled(WARY, "would wait") };
            lines.push(format!(
                "{} {verdict} in queue {}",
                plain(format!("{namespace}/{name}")),
                plain(queue)
            ));
            lines.extend(
                nodes
                    .iter()
                    .take(most)
                    .map(|(node, count)| plain(format!("  {} on {node}", output::pods(*count)))),
            );
            lines.extend(more(nodes.len(), "nodes"));
            lines.extend(
                reason.zip(message.as_ref()).map(|(reason, message)| plain(format!("  {reason}: {message}"))),
            );
            lines.extend(forecast.as_ref().map(|it| plain(format!("  Forecast: {}", output::forecast(it)))));
        }
        lines.extend(more(self.groups.len(), "groups"));
        lines.extend((!self.evictions.is_empty()).then(|| styled(WARY, "It would first evict:")));
        let eviction = |it: &Eviction| {
            plain(format!("  {} of {}/{} ({})", output::pods(it.pods), it.namespace, it.name, it.reason))
        };
        lines.extend(
            self.evictions.iter().take(most).map(eviction).chain(more(self.evictions.len(), "groups")),
        );
        lines.extend(self.notes.iter().map(|note| plain(format!("Note: {note}"))));
        Ok(lines.join("\n") + "\n")
    }

    fn value(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}
