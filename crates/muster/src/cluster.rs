//! The flags that find a cluster, and those that say which of its pods and nodes are Muster's.

use std::path::PathBuf;

use muster_cluster::Connection;
use muster_translate::node_health::{
    DEFAULT_CONDITIONS, DEFAULT_LABELS, HealthSignals, UnhealthyConditions, UnhealthyLabels,
};
use muster_translate::workloads::WorkloadKind;

#[derive(clap::Args)]
pub struct Access {
    /// [default: $KUBECONFIG, then ~/.kube/config, then the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use.
    #[arg(long)]
    context: Option<String>,
}

impl Access {
    pub async fn connect(&self) -> anyhow::Result<Connection> {
        Ok(Connection::new(self.kubeconfig.as_deref(), self.context.clone()).await?)
    }
}

#[derive(clap::Args)]
pub struct Remit {
    /// Muster's pods have this spec.schedulerName. Repeat it for several.
    #[arg(long, value_name = "NAME", default_value = muster_api::keys::SCHEDULER_NAME)]
    pub scheduler_name: Vec<String>,

    /// A further kind of job to infer gangs from, as one row of YAML or JSON. Repeat it for several.
    #[arg(long, value_name = "ROW")]
    pub workload_kind: Vec<WorkloadKind>,
    /// A node that has one of these conditions gets no pods. An empty list names none.
    #[arg(long, value_name = "TYPE=STATUS,...", default_value = DEFAULT_CONDITIONS)]
    unhealthy_conditions: UnhealthyConditions,
    /// A node that has one of these labels gets no pods. An empty list names none.
    #[arg(long, value_name = "KEY=VALUE,...", default_value = DEFAULT_LABELS)]
    unhealthy_labels: UnhealthyLabels,
}

impl Remit {
    pub fn health_signals(&self) -> HealthSignals {
        HealthSignals { conditions: self.unhealthy_conditions.clone(), labels: self.unhealthy_labels.clone() }
    }
}
