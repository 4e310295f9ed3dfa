//! Nodes whose kubelets keep rejecting pods, which would otherwise swallow every retry.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::{Name, Time};

pub const STRIKES: u32 = 3;
/// Strikes are forgotten, and an avoided node is tried again, this long after the last one.
pub const MEMORY: Duration = Duration::from_secs(600);

#[derive(Clone)]
struct Record {
    strikes: u32,
    until: Time,
    /// The ledger's version at the last strike.
    version: u64,
}

#[derive(Clone, Default)]
pub struct Strikes(BTreeMap<Name, Record>);

impl Strikes {
    /// Returns whether the node is to be avoided from now on.
    ///
    /// Only a pod placed after the last strike counts, so a gang that loses one race is one strike.
    pub fn strike(&mut self, node: &Name, placed_at: u64, version: u64, now: Time) -> bool {
        let record = self.0.entry(node.clone()).or_insert(Record { strikes: 0, until: now, version: 0 });
        if placed_at <= record.version {
            return false;
        }
        *record = Record { strikes: record.strikes + 1, until: now + MEMORY, version };
        record.strikes == STRIKES
    }

    pub fn is_avoided(&self, node: &str) -> bool {
        self.0.get(node).is_some_and(|record| record.strikes >= STRIKES)
    }

    /// Returns the nodes that have been forgiven.
    pub fn forgive(&mut self, now: Time) -> Vec<Name> {
        self.0.extract_if(.., |_, record| record.until <= now).map(|(node, _)| node).collect()
    }

    pub fn deadline(&self) -> Option<Time> {
        self.0.values().map(|record| record.until).min()
    }
}
