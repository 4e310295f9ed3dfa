//! The settings that the operator is started with.

use std::net::SocketAddr;
use std::time::Duration;

use muster_translate::node_health::HealthSignals;
use muster_translate::workloads::WorkloadKind;

pub struct Options {
    pub scheduler_names: Vec<String>,
    pub workload_kinds: Vec<WorkloadKind>,
    /// Metrics are served on the first of these that can be bound.
    pub metrics_addresses: Vec<SocketAddr>,
    /// Where the Lease and the Secret are.
    pub namespace: String,
    pub leader_elect: bool,
    pub lease_duration: Duration,
    pub default_queue: bool,
    pub autoscaler_marks: bool,
    pub patch_jobs: bool,
    pub accounting: bool,
    pub fair_share_half_life: Duration,
    pub health_signals: HealthSignals,
    pub probation: Duration,
}
