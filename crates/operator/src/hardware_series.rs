//! The metrics of the nodes' health. Their labels come from admins alone.

use muster_engine::View;
use prometheus::{IntGauge, IntGaugeVec, Opts, Registry};

use crate::metrics::add;

pub struct HardwareSeries {
    unhealthy: IntGaugeVec,
    distrusted: IntGaugeVec,
    on_probation: IntGauge,
}

impl HardwareSeries {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let by = |label, name, help| add(registry, IntGaugeVec::new(Opts::new(name, help), &[label]));
        Ok(Self {
            unhealthy: by(
                "signal",
                "muster_nodes_unhealthy",
                "Nodes that get no pods, as this health signal fires on them.",
            )?,
            distrusted: by(
                "signal",
                "muster_health_signal_distrusted",
                "1 while the signal fires on too many nodes to be believed.",
            )?,
            on_probation: add(
                registry,
                IntGauge::new("muster_nodes_on_probation", "Nodes that have recovered from a fault of late."),
            )?,
        })
    }

    pub fn update_health(&self, view: View) {
        for it in view.signals() {
            self.unhealthy.with_label_values(&[it.signal]).set(if it.is_trusted {
                it.nodes as i64
            } else {
                0
            });
            self.distrusted.with_label_values(&[it.signal]).set((!it.is_trusted).into());
        }
        self.on_probation.set(view.nodes_on_probation() as i64);
    }

    pub fn reset(&self) {
        self.unhealthy.reset();
        self.distrusted.reset();
        self.on_probation.set(0);
    }
}
