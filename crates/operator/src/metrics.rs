//! Labels name only queues that exist and resources in use, so tenants cannot multiply the series.

use muster_engine::{Cause, HealthNews, Name, Notice, Outcome, Phase, QueueView};
use muster_translate::{eviction_reason, in_base_units};
use prometheus::{
    CounterVec, GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge,
    IntGaugeVec, Opts, Registry, TextEncoder, exponential_buckets,
};
use rustc_hash::FxHashMap;

use crate::hardware_series::HardwareSeries;
use crate::registry::add;
use crate::usage_series::Counters;

const BIND_RESULTS: [&str; 4] = ["bound", "refused", "throttled", "unknown"];

pub struct Metrics {
    registry: Registry,
    groups: IntGaugeVec,
    quota: GaugeVec,
    guaranteed: GaugeVec,
    used: GaugeVec,
    idle: GaugeVec,
    short: GaugeVec,
    oldest_wait: GaugeVec,
    warnings: GaugeVec,
    wait: HistogramVec,
    evictions: IntCounterVec,
    binds: IntCounterVec,
    nodes_avoided: IntCounter,
    bind_duration: Histogram,
    pub decision_duration: Histogram,
    pub api_errors: IntCounterVec,
    pub events_dropped: IntCounter,
    pub leader: IntGauge,
    pub usage: Counters,
    pub hardware: HardwareSeries,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let histogram = |name, help, start, factor, count| {
            exponential_buckets(start, factor, count)
                .map(|buckets| HistogramOpts::new(name, help).buckets(buckets))
        };
        let groups = Opts::new("muster_groups", "Groups, lone pods included, by queue and phase.");
        let quota = Opts::new("muster_queue_quota", "A queue's ceiling, in cores, bytes or devices.");
        let guaranteed = Opts::new(
            "muster_queue_guaranteed",
            "What a queue may reclaim up to, in cores, bytes or devices.",
        );
        let used =
            Opts::new("muster_queue_used", "What a queue's pods and holds take, in cores, bytes or devices.");
        let idle = Opts::new(
            "muster_queue_idle",
            "What is held or reserved on nodes for a queue's groups, in cores, bytes or devices.",
        );
        let short =
            Opts::new("muster_groups_below_minimum", "Groups that started whole, and now lack members.");
        let oldest_wait = Opts::new(
            "muster_queue_oldest_wait_start_seconds",
            "When a queue's longest waiting group began to wait, in Unix time.",
        );
        let warnings =
            Opts::new("muster_queue_warnings", "Things in a queue's spec that are probably not meant.");
        let wait = histogram(
            "muster_group_wait_seconds",
            "From all members being present to the minimum being bound.",
            0.0625,
            4.0,
            12,
        )?;
        let evictions = Opts::new("muster_evictions_total", "Pods that Muster deleted.");
        let binds = Opts::new("muster_binds_total", "Binding requests by result, dry runs left out.");
        let bind =
            histogram("muster_bind_duration_seconds", "Time that one Binding request took.", 0.001, 2.0, 14)?;
        let decision = histogram(
            "muster_decision_duration_seconds",
            "Time that one round of decisions took.",
            0.000_01,
            4.0,
            10,
        )?;
        let errors = Opts::new(
            "muster_api_errors_total",
            "Failed API requests. The code is none when no answer came.",
        );
        let build =
            Opts::new("muster_build_info", "Always 1.").const_label("version", env!("CARGO_PKG_VERSION"));
        add(&registry, IntGauge::with_opts(build))?.set(1);
        let seconds = |name, help: &str| {
            let opts =
                Opts::new(name, format!("{help} With no pool it is for all nodes, and includes the pools."));
            add(&registry, CounterVec::new(opts, &["queue", "pool", "resource"]))
        };
        let metrics = Self {
            usage: [
                seconds(
                    "muster_queue_used_seconds_total",
                    "Resource-seconds of a queue's own pods on nodes.",
                )?,
                seconds(
                    "muster_queue_idle_seconds_total",
                    "Resource-seconds held or reserved for a queue's groups.",
                )?,
                seconds(
                    "muster_queue_lost_seconds_total",
                    "Resource-seconds that evicted pods had run for since their last checkpoint.",
                )?,
            ],
            hardware: HardwareSeries::new(&registry)?,
            groups: add(&registry, IntGaugeVec::new(groups, &["queue", "phase"]))?,
            quota: add(&registry, GaugeVec::new(quota, &["queue", "resource"]))?,
            guaranteed: add(&registry, GaugeVec::new(guaranteed, &["queue", "resource"]))?,
            used: add(&registry, GaugeVec::new(used, &["queue", "resource"]))?,
            idle: add(&registry, GaugeVec::new(idle, &["queue", "resource"]))?,
            short: add(&registry, GaugeVec::new(short, &["queue"]))?,
            oldest_wait: add(&registry, GaugeVec::new(oldest_wait, &["queue"]))?,
            warnings: add(&registry, GaugeVec::new(warnings, &["queue"]))?,
            wait: add(&registry, HistogramVec::new(wait, &["queue"]))?,
            evictions: add(&registry, IntCounterVec::new(evictions, &["queue", "reason"]))?,
            binds: add(&registry, IntCounterVec::new(binds, &["result"]))?,
            bind_duration: add(&registry, Histogram::with_opts(bind))?,
            decision_duration: add(&registry, Histogram::with_opts(decision))?,
            api_errors: add(&registry, IntCounterVec::new(errors, &["verb", "resource", "code"]))?,
            events_dropped: add(
                &registry,
                IntCounter::new("muster_events_dropped_total", "Events that found the queue full."),
            )?,
            nodes_avoided: add(
                &registry,
                IntCounter::new(
                    "muster_nodes_avoided_total",
                    "Times that a node was set aside for rejecting pods.",
                ),
            )?,
            leader: add(&registry, IntGauge::new("muster_leader", "1 on the replica that schedules."))?,
            registry,
        };
        // A counter that first appears at 1 shows no increase.
        BIND_RESULTS.iter().for_each(|result| drop(metrics.binds.with_label_values(&[result])));
        Ok(metrics)
    }

    pub fn render(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }

    pub fn count_bind(&self, outcome: &Outcome, seconds: f64) {
        let [bound, refused, throttled, unknown] = BIND_RESULTS;
        let result = match outcome {
            Outcome::Done => bound,
            Outcome::Refused(_) => refused,
            Outcome::Throttled(_) => throttled,
            _ => unknown,
        };
        self.binds.with_label_values(&[result]).inc();
        self.bind_duration.observe(seconds);
    }

    pub fn count_notice(&self, notice: &Notice) {
        match notice {
            Notice::Started { queue, waited, .. } => {
                self.wait.with_label_values(&[queue]).observe(waited.as_secs_f64())
            }
            Notice::Evicted { queue, cause, .. } => {
                self.evictions.with_label_values(&[queue, eviction_reason(*cause)]).inc()
            }
            Notice::Health(HealthNews::Avoided { .. }) => self.nodes_avoided.inc(),
            Notice::CardsInDoubt { .. }
            | Notice::CheckpointIgnored(..)
            | Notice::Chosen { .. }
            | Notice::Evicting { .. }
            | Notice::Health(_)
            | Notice::Job { .. }
            | Notice::RunEnded(_)
            | Notice::UsageLost { .. }
            | Notice::WrongScheduler { .. } => {}
        }
    }

    /// Only the leader knows these, so a replica that steps down must not keep showing them.
    pub fn step_down(&self) {
        self.leader.set(0);
        self.groups.reset();
        self.hardware.reset();
        self.usage.iter().for_each(CounterVec::reset);
        [
            &self.quota,
            &self.guaranteed,
            &self.used,
            &self.idle,
            &self.short,
            &self.oldest_wait,
            &self.warnings,
        ]
        .iter()
        .for_each(|it| it.reset());
    }
}

/// The resources that each queue has series for, so that the series can end with them.
#[derive(Default)]
pub struct QueueSeries(FxHashMap<Name, Vec<String>>);

impl QueueSeries {
    pub fn update(&mut self, metrics: &Metrics, queue: &Name, view: Option<QueueView>) {
        let shown = self.0.remove(queue).unwrap_or_default();
        let phases = Phase::ALL.map(|phase| (phase, format!("{phase:?}")));
        let Some(view) = view else {
            for resource in &shown {
                let _ = [&metrics.quota, &metrics.guaranteed, &metrics.used, &metrics.idle]
                    .map(|gauge| gauge.remove_label_values(&[&**queue, resource]));
            }
            let _ = phases.map(|(_, phase)| metrics.groups.remove_label_values(&[&**queue, &phase]));
            let _ = Cause::ALL
                .map(|cause| metrics.evictions.remove_label_values(&[queue, eviction_reason(cause)]));
            let _ = [&metrics.short, &metrics.oldest_wait, &metrics.warnings]
                .map(|gauge| gauge.remove_label_values(&[queue]));
            let _ = metrics.wait.remove_label_values(&[queue]);
            return;
        };

        for (phase, name) in &phases {
            metrics.groups.with_label_values(&[&**queue, name]).set(view.groups.in_phase(*phase).into());
        }
        let _ = Cause::ALL.map(|cause| metrics.evictions.with_label_values(&[queue, eviction_reason(cause)]));
        metrics.short.with_label_values(&[queue]).set(view.groups.short.into());
        let is_invalid = matches!(view.state, muster_engine::QueueState::Invalid(_));
        metrics
            .warnings
            .with_label_values(&[queue])
            .set((view.warnings.len() + usize::from(is_invalid)) as f64);
        match view.oldest_wait {
            Some(since) => metrics.oldest_wait.with_label_values(&[queue]).set(since.0 as f64 / 1000.0),
            None => drop(metrics.oldest_wait.remove_label_values(&[queue])),
        }
        let limited = view.overall.quota.iter().chain(&view.overall.guaranteed).map(|(resource, _)| resource);
        let mut resources: Vec<_> = limited
            .chain(view.overall.used.iter().chain(view.idle.iter()).map(|(resource, _)| resource))
            .cloned()
            .collect();
        resources.extend(shown.iter().map(|name| muster_engine::Resource::named(name)));
        resources.sort();
        resources.dedup();
        for resource in &resources {
            let labels = [&**queue, resource.name()];
            metrics
                .used
                .with_label_values(&labels)
                .set(in_base_units(resource, view.overall.used.get(resource)));
            metrics.idle.with_label_values(&labels).set(in_base_units(resource, view.idle.get(resource)));
            for (gauge, limits) in
                [(&metrics.quota, &view.overall.quota), (&metrics.guaranteed, &view.overall.guaranteed)]
            {
                match limits.iter().find(|(limited, _)| limited == resource) {
                    Some((_, limit)) => gauge.with_label_values(&labels).set(in_base_units(resource, *limit)),
                    None => drop(gauge.remove_label_values(&labels)),
                }
            }
        }
        self.0.insert(queue.clone(), resources.iter().map(|resource| resource.name().into()).collect());
    }
}
