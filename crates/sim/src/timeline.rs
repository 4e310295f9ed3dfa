//! Spans of time, and quantities that change over time.

use crate::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Millis,
    pub end: Millis,
}

impl Span {
    pub(crate) fn length(self) -> Millis {
        self.end - self.start
    }
}

/// A quantity that changes in steps, such as the GPUs in use. It is zero before and after them.
pub struct Timeline {
    steps: Vec<Level>,
}

struct Level {
    since: Millis,
    value: i64,
    area_before: i128,
}

impl Timeline {
    /// Each amount counts for as long as its span lasts.
    pub fn sum(parts: impl Iterator<Item = (Span, u64)>) -> Self {
        let changes =
            parts.flat_map(|(span, amount)| [(span.start, amount as i64), (span.end, -(amount as i64))]);
        let mut changes: Vec<_> = changes.collect();
        changes.sort_unstable();
        let mut value = 0;
        Self::from_levels(changes.chunk_by(|a, b| a.0 == b.0).map(|together| {
            value += together.iter().map(|(_, change)| change).sum::<i64>();
            (together[0].0, value)
        }))
    }

    /// One where this is above zero, and else zero.
    pub fn whenever_positive(&self) -> Self {
        Self::from_levels(self.steps.iter().map(|level| (level.since, level.value.min(1))))
    }

    /// The value multiplied by the time for which it holds.
    pub fn area(&self, span: Span) -> f64 {
        (self.area_before(span.end) - self.area_before(span.start)) as f64
    }

    fn area_before(&self, time: Millis) -> i128 {
        let begun = self.steps.partition_point(|level| level.since <= time);
        self.steps[..begun].last().map_or(0, |level| level.area_until(time))
    }

    fn from_levels(levels: impl Iterator<Item = (Millis, i64)>) -> Self {
        let mut steps: Vec<Level> = Vec::new();
        for (since, value) in levels {
            let area_before = steps.last().map_or(0, |last| last.area_until(since));
            steps.push(Level { since, value, area_before });
        }
        Self { steps }
    }
}

impl Level {
    fn area_until(&self, time: Millis) -> i128 {
        self.area_before + i128::from(self.value) * i128::from(time - self.since)
    }
}
