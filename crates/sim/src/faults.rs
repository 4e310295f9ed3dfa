//! When nodes break, and what a job loses by that.

use std::time::Duration;

use muster_engine::DEFAULT_PROBATION;

use crate::{Millis, Span};

/// A gang of so many pods counts as large.
pub const LARGE_GANG: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outage {
    /// Counted from 0.
    pub node: u32,
    pub span: Span,
}

#[derive(Clone)]
pub struct Faults {
    pub outages: Vec<Outage>,
    /// How long a job that was cut short holds all its GPUs before it gets on with its work.
    pub restart_time: Millis,
    /// Every job saves after so much work. With `None` it starts over.
    pub checkpoint_interval: Option<Millis>,
    pub probation: Duration,
    /// Each large gang asks for so many.
    pub spares: u32,
}

impl Default for Faults {
    fn default() -> Self {
        Self {
            outages: Vec::new(),
            restart_time: 0,
            checkpoint_interval: None,
            probation: DEFAULT_PROBATION,
            spares: 0,
        }
    }
}

impl Faults {
    /// From the start of the clock to the last fault.
    pub fn period(&self) -> Millis {
        self.outages.iter().map(|it| it.span.start).max().unwrap_or(0)
    }

    /// Each time at which a node goes down or comes up, in order. Outages of one node that overlap are one.
    pub(crate) fn changes(&self) -> Vec<Change> {
        let mut outages = self.outages.clone();
        outages.sort_by_key(|it| (it.node, it.span.start));
        outages.dedup_by(|next, last| {
            let is_same = next.node == last.node && next.span.start <= last.span.end;
            last.span.end = if is_same { last.span.end.max(next.span.end) } else { last.span.end };
            is_same
        });
        // An outage of no length must still be seen to begin.
        let both = |Outage { node, span }| {
            [
                Change { at: span.start, node, is_down: true },
                Change { at: span.end.max(span.start + 1), node, is_down: false },
            ]
        };
        let mut changes = Vec::from_iter(outages.into_iter().flat_map(both));
        changes.sort();
        changes
    }

    /// How much of so much work is in a checkpoint.
    pub(crate) fn saved(&self, work: Millis) -> Millis {
        self.checkpoint_interval.map_or(0, |interval| work.max(0) / interval * interval)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Change {
    pub at: Millis,
    pub node: u32,
    pub is_down: bool,
}
