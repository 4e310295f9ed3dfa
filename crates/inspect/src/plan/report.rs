//! What `muster plan` prints. The JSON names are a contract with users.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::additions::Remarks;
use super::rehearsal::Eviction;
use crate::output::{self, GOOD, Report, WARY, plain, styled};

const LINES_SHOWN: usize = 20;

/// The least is the worst.
#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    Waits,
    /// Nothing that was checked keeps it from starting.
    Unknown,
    Starts,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// Every group would.
    starts_now: bool,
    /// The worst of the groups'.
    pub outlook: Outlook,
    groups: Vec<Verdict>,
    evictions: Vec<Eviction>,
    warnings: BTreeSet<String>,
    notes: BTreeSet<String>,
    unchecked: BTreeSet<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub namespace: String,
    pub name: String,
    pub queue: String,
    pub starts_now: bool,
    pub outlook: Outlook,
    /// How many of its pods each would get.
    pub nodes: BTreeMap<String, u32>,
    /// How many members beyond the minimum would wait, though it starts.
    pub pods_left_out: u32,
    /// Why it, or those members, would wait.
    pub reason: Option<&'static str>,
    pub message: Option<String>,
    pub advice: Vec<String>,
    pub forecast: Option<muster_api::Forecast>,
}

impl Plan {
    pub(super) fn new(
        groups: Vec<Verdict>,
        evictions: Vec<Eviction>,
        warnings: BTreeSet<String>,
        remarks: Remarks,
    ) -> Self {
        let outlook = groups.iter().map(|it| it.outlook).min().unwrap_or(Outlook::Starts);
        let Remarks { notes, unchecked } = remarks;
        Self {
            starts_now: outlook == Outlook::Starts,
            outlook,
            groups,
            evictions,
            warnings,
            notes,
            unchecked,
        }
    }
}

/// The first lines, and one that counts the rest.
fn at_most(most: usize, what: &str, all: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = all.len().checked_sub(most).filter(|more| *more > 0);
    all.take(most).chain(more.map(|more| format!("  and {more} more {what}; -o wide lists all"))).collect()
}

impl Verdict {
    fn text(&self, most: usize) -> String {
        let placed = self.nodes.values().sum::<u32>();
        let verdict = match (self.outlook, self.pods_left_out) {
            (Outlook::Starts, 0) => styled(GOOD, "would start now"),
            (Outlook::Starts, left_out) => {
                styled(WARY, format!("would start now with only {placed} of its {} pods", placed + left_out))
            }
            (Outlook::Unknown, _) => styled(WARY, "might start"),
            (Outlook::Waits, _) => styled(WARY, "would wait"),
        };
        let mut lines = vec![format!(
            "{} {verdict} in queue {}",
            plain(format!("{}/{}", self.namespace, self.name)),
            plain(&self.queue)
        )];
        let mut nodes = Vec::from_iter(&self.nodes);
        nodes.sort_by(|a, b| alphanumeric_sort::compare_str(a.0, b.0));
        lines.extend(at_most(
            most,
            "nodes",
            nodes.iter().map(|(node, count)| plain(format!("  {} on {node}", output::pods(**count)))),
        ));
        let whom = if self.pods_left_out > 0 { "The others would wait: " } else { "" };
        lines.extend(
            self.reason
                .zip(self.message.as_ref())
                .map(|(reason, message)| plain(format!("  {whom}{reason}: {message}"))),
        );
        lines.extend(self.forecast.as_ref().map(|it| plain(format!("  Forecast: {}", output::forecast(it)))));
        lines.extend(self.advice.iter().map(|it| plain(format!("  To start: {it}"))));
        lines.join("\n")
    }
}

impl Report for Plan {
    fn text(&self, wide: bool) -> Result<String> {
        let (mut waiting_first, most) =
            (Vec::from_iter(&self.groups), if wide { usize::MAX } else { LINES_SHOWN });
        waiting_first.sort_by_key(|group| group.outlook);
        let mut lines = at_most(most, "groups", waiting_first.iter().map(|it| it.text(most)));
        lines.extend((!self.evictions.is_empty()).then(|| styled(WARY, "It would first evict:")));
        let eviction = |it: &Eviction| {
            plain(format!("  {} of {}/{} ({})", output::pods(it.pods), it.namespace, it.name, it.reason))
        };
        lines.extend(at_most(most, "groups", self.evictions.iter().map(eviction)));
        for (heading, all) in
            [("Warning", &self.warnings), ("Not checked", &self.unchecked), ("Note", &self.notes)]
        {
            lines.extend(all.iter().map(|words| plain(format!("{heading}: {words}"))));
        }
        Ok(lines.join("\n") + "\n")
    }

    fn value(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}
