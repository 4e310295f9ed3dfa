//! The flags that find a cluster, and those that say which of its pods are Muster's.

use std::path::PathBuf;

use muster_cluster::Connection;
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
}
