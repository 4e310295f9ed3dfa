//! The metrics of the nodes' health, and of Bookings. Their labels come from admins alone.

use muster_engine::{BookingPhase, BookingView, View};
use prometheus::{IntGauge, IntGaugeVec, Opts, Registry};

use crate::registry::add;

pub struct HardwareSeries {
    unhealthy: IntGaugeVec,
    distrusted: IntGaugeVec,
    on_probation: IntGauge,
    booking_ready: IntGaugeVec,
    booking_start: IntGaugeVec,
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
            booking_ready: by(
                "booking",
                "muster_booking_ready",
                "1 if its nodes are free for the Booking, or will be at its start.",
            )?,
            booking_start: by(
                "booking",
                "muster_booking_start_seconds",
                "When a Booking that is in force starts, in Unix time.",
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

    /// A Booking that has ended has no series.
    pub fn update_booking(&self, name: &str, view: Option<&BookingView>) {
        let view = view.filter(|it| it.phase != BookingPhase::Over);
        let (ready, start) =
            (view.map(|it| it.is_ready().into()), view.and_then(|it| Some(it.start?.0 / 1000)));
        for (series, value) in [(&self.booking_ready, ready), (&self.booking_start, start)] {
            match value {
                Some(value) => series.with_label_values(&[name]).set(value),
                None => _ = series.remove_label_values(&[name]),
            }
        }
    }

    pub fn reset(&self) {
        self.booking_ready.reset();
        self.booking_start.reset();
        self.unhealthy.reset();
        self.distrusted.reset();
        self.on_probation.set(0);
    }
}
