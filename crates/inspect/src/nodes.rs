//! `muster nodes`, and what it shares with the dashboard: the order of nodes, their sums, and their health in words.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use muster_engine::{GpuState, Gpus, Health, NodeView, Outage, Resource};
use muster_translate::timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::jobs::{JobKey, Jobs};
use crate::output::{self, BAD, GOOD, HEADING, Report, WARY, plain, styled};
use crate::snapshot::Snapshot;
use crate::{Reader, Settings, reading};

const COLUMNS: [&str; 12] = [
    "NODE", "RESOURCE", "GPUS", "USED", "HELD", "RESERVED", "BOOKED", "UNUSABLE", "FREE", "HEALTH",
    "BOOKINGS", "JOBS",
];
const JOBS_NAMED: usize = 2;

/// So many GPUs in each state, in the order of [`GpuState::ALL`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums(pub [f64; 6]);

impl Sums {
    pub fn of<'a>(gpus: impl IntoIterator<Item = &'a Gpus>) -> Self {
        let mut sums = Self::default();
        gpus.into_iter().flat_map(|it| &it.parts).for_each(|part| sums.0[part.state as usize] += part.amount);
        sums
    }

    pub fn by_kind<'a>(nodes: impl IntoIterator<Item = &'a NodeView<'a>>) -> BTreeMap<&'a Resource, Self> {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        nodes
            .into_iter()
            .flat_map(|it| &it.gpus)
            .for_each(|it| by_kind.entry(&it.kind).or_default().push(it));
        by_kind.into_iter().map(|(kind, gpus)| (kind, Self::of(gpus))).collect()
    }

    pub fn get(&self, state: GpuState) -> f64 {
        self.0[state as usize]
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }
}

pub(crate) fn state_name(state: GpuState) -> &'static str {
    match state {
        GpuState::Used => "used",
        GpuState::Held => "held",
        GpuState::Reserved => "reserved",
        GpuState::Booked => "booked",
        GpuState::Unusable => "unusable",
        GpuState::Free => "free",
    }
}

/// In natural order, so that n2 comes before n10.
pub(crate) fn in_order(snapshot: &Snapshot) -> Vec<NodeView<'_>> {
    let mut nodes = snapshot.engine.view().nodes();
    nodes.sort_by(|a, b| alphanumeric_sort::compare_str(&a.node.name, &b.node.name));
    nodes
}

/// One word, and the signal or the taint behind it.
pub(crate) fn health<'a>(view: &NodeView<'a>) -> (&'static str, Option<&'a str>) {
    match view.outage {
        Some(Outage::Unhealthy(signal)) => ("Unhealthy", Some(signal)),
        Some(Outage::Tainted(key)) => ("Tainted", Some(key)),
        Some(Outage::Cordoned) => ("Cordoned", None),
        Some(Outage::Avoided) => ("Avoided", None),
        None if view.node.health == Health::OnProbation => ("OnProbation", None),
        None => ("Healthy", None),
    }
}

pub(crate) fn health_text(view: &NodeView) -> String {
    let (word, cause) = health(view);
    cause.map_or_else(|| word.into(), |cause| format!("{word} ({cause})"))
}

pub struct Nodes(Vec<Row>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    /// By resource, and then by state, with the `total`.
    gpus: BTreeMap<String, BTreeMap<&'static str, f64>>,
    health: &'static str,
    health_cause: Option<String>,
    bookings: Vec<Booking>,
    jobs: BTreeSet<JobKey>,
}

#[derive(Serialize)]
struct Booking {
    name: String,
    start: Timestamp,
    end: Timestamp,
}

pub async fn read(reader: &Reader, settings: &Settings) -> Result<Nodes> {
    let snapshot = Snapshot::from(reading::cluster(reader, settings).await?);
    let jobs = Jobs::of(&snapshot);
    let row = |view: &NodeView| {
        let figures = |gpus: &Gpus| {
            let by_state = GpuState::ALL.map(state_name).into_iter().zip(Sums::of([gpus]).0);
            (gpus.kind.name().into(), by_state.chain([("total", gpus.total)]).collect())
        };
        let bookings = view.bookings.iter().map(|(name, spec)| Booking {
            name: name.to_string(),
            start: timestamp(spec.start),
            end: timestamp(spec.end),
        });
        let (health, cause) = health(view);
        Row {
            name: view.node.name.to_string(),
            gpus: view.gpus.iter().map(figures).collect(),
            health,
            health_cause: cause.map(String::from),
            bookings: bookings.collect(),
            jobs: view.groups.iter().map(|id| jobs.key_of(id)).collect(),
        }
    };
    Ok(Nodes(in_order(&snapshot).iter().map(row).collect()))
}

impl Row {
    /// A line for each kind of GPU.
    fn lines(&self, wide: bool) -> Vec<Vec<String>> {
        let style = match self.health {
            "Healthy" => GOOD,
            "OnProbation" => WARY,
            _ => BAD,
        };
        let health = self
            .health_cause
            .as_ref()
            .map_or_else(|| self.health.into(), |it| format!("{} ({it})", self.health));
        let bookings = self.bookings.iter().map(|it| match it.start <= Timestamp::now() {
            true => format!("{} (ends {})", it.name, output::until(it.end)),
            false => format!("{} (starts {})", it.name, output::until(it.start)),
        });
        let jobs = self.jobs.iter().map(|it| format!("{}/{}", it.namespace, it.name));
        let [bookings, jobs] = [
            output::some_of(bookings, usize::MAX),
            output::some_of(jobs, if wide { usize::MAX } else { JOBS_NAMED }),
        ]
        .map(|it| plain(if it.is_empty() { "-" } else { &it }));
        let mut figures = Vec::from_iter(self.gpus.iter().map(|(kind, by_state)| {
            let names = ["total"].into_iter().chain(GpuState::ALL.map(state_name));
            Vec::from_iter([plain(kind)].into_iter().chain(names.map(|it| output::number(by_state[it]))))
        }));
        if figures.is_empty() {
            figures.push(vec!["-".into(); 8]);
        }
        let mut ends = Some((plain(&self.name), [styled(style, health), bookings, jobs]));
        let line = |figures: Vec<String>| {
            let (name, rest) = ends.take().unwrap_or_default();
            [name].into_iter().chain(figures).chain(rest).collect()
        };
        figures.into_iter().map(line).collect()
    }
}

impl Report for Nodes {
    fn text(&self, wide: bool) -> Result<String> {
        if self.0.is_empty() {
            return Ok("The cluster has no nodes.\n".into());
        }
        let titles = COLUMNS.map(|it| styled(HEADING, it)).to_vec();
        output::table([titles].into_iter().chain(self.0.iter().flat_map(|row| row.lines(wide))))
    }

    fn value(&self) -> Value {
        json!({"nodes": self.0})
    }
}
